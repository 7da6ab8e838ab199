//! `optabs.def`: the operations that the middle end asks for, and the names of the patterns that serve them.

use insnfuzz_rtl::{Code, Codes, Mode, ModeClass, Modes};
use rustc_hash::FxHashMap;

/// A position in [`Optabs::all`](super::Optabs::all). C++ knows it as this number plus one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OptabId(pub u16);

/// The groups of GCC's `optab` enum, in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Group {
    ConversionWithLibcall,
    Conversion,
    WithLibcall,
    Direct,
}

#[derive(Clone, Debug)]
pub struct Optab {
    /// Without `_optab`.
    pub name: String,
    /// The first form of its patterns' names, such as `add$P$a3`.
    pub pattern: Option<String>,
    /// It has two modes.
    pub is_conversion: bool,
    /// The rtx code that it computes.
    pub code: Option<Code>,
    pub(crate) group: Group,
    /// It is the optab to use for its code, and not a variant such as one that traps.
    pub(crate) serves_code: bool,
    /// As C++: the base of its library functions' names, any suffix, and the function that makes them.
    pub(crate) libcall: Vec<String>,
}

/// The optabs in the order of GCC's enum, and each form of a name with its optab in the order of the file.
pub(super) fn parse(text: &str, codes: &Codes) -> (Vec<Optab>, Vec<(String, OptabId)>) {
    let (mut optabs, mut forms) = (Vec::new(), Vec::new());
    for (kind, arguments) in crate::runtime::macro_calls(text, "OPTAB_") {
        let [name, pattern, rest @ ..] = &arguments[..] else { continue };
        let name = name.trim_end_matches("_optab").to_owned();
        let pattern = pattern.strip_prefix('"').map(|quoted| quoted.trim_end_matches('"').to_owned());
        forms.extend(pattern.clone().map(|pattern| (pattern, name.clone())));
        let group = match kind {
            "CL" => Group::ConversionWithLibcall,
            "CD" => Group::Conversion,
            "NL" | "NC" | "VL" | "VC" => Group::WithLibcall,
            "DC" | "D" => Group::Direct,
            // The others add a form to an optab that is defined already.
            _ => continue,
        };
        let code = rest.first().and_then(|code| codes.by_name(code.to_ascii_lowercase()));
        optabs.push(Optab {
            name,
            pattern,
            is_conversion: group <= Group::Conversion,
            code,
            group,
            serves_code: matches!(kind, "NL" | "NC" | "DC"),
            libcall: rest.get(1..).unwrap_or_default().to_vec(),
        });
    }
    optabs.sort_by_key(|optab| optab.group);
    let id =
        |name: &str| optabs.iter().position(|optab| optab.name == name).map(|index| OptabId(index as u16));
    let forms = forms.into_iter().filter_map(|(form, name)| Some((form, id(&name)?))).collect();
    (optabs, forms)
}

/// The modes, by their names in lower case.
pub(super) struct ModeNames<'a> {
    modes: &'a Modes,
    by_name: FxHashMap<String, Mode>,
    longest: usize,
}

impl<'a> ModeNames<'a> {
    pub fn new(modes: &'a Modes) -> Self {
        let by_name: FxHashMap<_, _> =
            modes.iter().map(|(mode, info)| (info.name.to_ascii_lowercase(), mode)).collect();
        Self { modes, longest: by_name.keys().map(String::len).max().unwrap_or(0), by_name }
    }

    /// The modes `$a` and `$b`, if `name` has the `form`. `$I`, `$P`, `$F` and `$Q` restrict the next mode.
    pub fn fit(&self, mut form: &str, mut name: &str) -> Option<[Mode; 2]> {
        let (mut found, mut restrictions) = ([Mode::VOID; 2], Vec::new());
        while let Some((literal, rest)) = form.split_once('$') {
            name = name.strip_prefix(literal)?;
            let letter = *rest.as_bytes().first()?;
            form = rest.get(1..)?;
            if !matches!(letter, b'a' | b'b') {
                restrictions.push(letter);
                continue;
            }
            // Where one mode's name starts another's, GCC takes the later mode, and never goes back on it.
            let starts = (1..=self.longest)
                .filter_map(|length| Some((*self.by_name.get(name.get(..length)?)?, length)));
            let allowed = |&(mode, _): &(Mode, usize)| {
                restrictions.iter().all(|&kind| is_of_kind(self.modes.class(mode), kind))
            };
            let (mode, length) = starts.filter(allowed).max()?;
            (found[usize::from(letter - b'a')], name) = (mode, &name[length..]);
            restrictions.clear();
        }
        (form == name).then_some(found)
    }
}

fn is_of_kind(class: ModeClass, kind: u8) -> bool {
    use ModeClass::*;
    match kind {
        b'I' => matches!(class, Int | VectorInt),
        b'P' => matches!(class, Int | PartialInt | VectorInt),
        b'F' => matches!(class, Float | DecimalFloat | ComplexFloat | VectorFloat),
        b'Q' => matches!(
            class,
            Fract | Ufract | Accum | Uaccum | VectorFract | VectorUfract | VectorAccum | VectorUaccum
        ),
        _ => true,
    }
}
