//! One use of an optab as a `__GIMPLE` function, which reaches expansion as it is written.

use insnfuzz_rtl::{Arena, Code, Rtx};
use regex::Regex;

use super::OptabUse;
use super::types::Type;
use super::vocabulary::Vocabulary;

/// The optabs that a tree code asks for.
const STATEMENTS: &[(&str, &str)] = &[
    ("mov", "$0"),
    ("neg", "-$0"),
    ("one_cmpl", "~$0"),
    ("abs", "__ABS $0"),
    ("add", "$0 + $1"),
    ("sub", "$0 - $1"),
    ("smul", "$0 * $1"),
    ("sdiv udiv", "$0 / $1"),
    ("smod umod", "$0 % $1"),
    ("and", "$0 & $1"),
    ("ior", "$0 | $1"),
    ("xor", "$0 ^ $1"),
    ("ashl vashl", "$0 << $1"),
    ("ashr lshr vashr vlshr", "$0 >> $1"),
    ("smin umin", "__MIN ($0, $1)"),
    ("smax umax", "__MAX ($0, $1)"),
    ("convert sext zext trunc sfix ufix sfloat ufloat", "(result) $0"),
];

/// The internal function that `internal-fn.def` gives an optab.
fn internal_function(definitions: &str, optab: &str) -> Option<String> {
    let defined = |kind: &str, optab: &str| {
        let line = Regex::new(&format!(r"(?m)^DEF_INTERNAL_{kind}_FN \((\w+),[^()]*\b{optab},")).ok()?;
        Some(line.captures(definitions)?[1].to_owned())
    };
    let conditional = || Some(format!("COND_{}", defined(r"\w*COND", optab.strip_prefix("cond_")?)?));
    defined(r"(?:\w*OPTAB|FLT\w*|INT\w*)", optab).or_else(conditional)
}

#[derive(Default)]
struct Text {
    types: String,
    parameters: Vec<String>,
    locals: String,
    body: String,
}

impl Text {
    fn define(&mut self, name: &str, ty: &Type) {
        let (Type::Integer { name: element, .. } | Type::Float { name: element, .. }) = ty.element() else {
            return;
        };
        let size = ty.lanes().map(|_| format!(" __attribute__ ((vector_size ({})))", ty.bits() / 8));
        self.types += &format!("typedef {element} {name}{};\n", size.unwrap_or_default());
    }

    /// An expression for operand `number`, whose type is called `t` and that number.
    fn operand(&mut self, words: &Vocabulary, arena: &Arena, number: usize, x: Rtx) -> Option<String> {
        let literal = |x: Rtx| {
            arena
                .int(x)
                .map(|value| value.to_string())
                .or_else(|| Some(format!("{:?}", arena.real(x)?.to_f64())))
        };
        let (parameter, source) = match arena.code(x) {
            Code::REG => {
                self.parameters.push(format!("t{number} a{number}"));
                return Some(format!("a{number}"));
            }
            Code::MEM => (format!("t{number} *a{number}"), format!("*a{number}")),
            Code::SUBREG => {
                let whole = words.of_mode(arena.mode(arena.xexp(x, 0)), true)?;
                self.define(&format!("whole{number}"), &whole);
                let is_integer = whole.is_integer() && arena.modes().class(arena.mode(x)).is_scalar_int();
                let source = if is_integer {
                    format!("(t{number}) a{number}")
                } else {
                    format!("__VIEW_CONVERT <t{number}> (a{number})")
                };
                (format!("whole{number} a{number}"), source)
            }
            Code::CONST_VECTOR => {
                let lanes: Option<Vec<String>> = arena
                    .elements(x, 0)
                    .map(|lane| {
                        Some(format!("_Literal (__typeof__ ((t{number}) {{ 0 }}[0])) {}", literal(lane)?))
                    })
                    .collect();
                return Some(format!("_Literal (t{number}) {{ {} }}", lanes?.join(", ")));
            }
            _ => return Some(format!("_Literal (t{number}) {}", literal(x)?)),
        };
        self.parameters.push(parameter);
        self.locals += &format!("  t{number} _{};\n", number + 1);
        self.body += &format!("  _{} = {source};\n", number + 1);
        Some(format!("_{}", number + 1))
    }
}

impl Vocabulary {
    /// `definitions` is the text of `internal-fn.def`. `None` if GIMPLE has no such statement or type.
    pub fn gimple(&self, arena: &Arena, used: &OptabUse, definitions: &str) -> Option<String> {
        let is_signed = !used.optab.trim_start_matches("cond_").starts_with(['u', 'z', 'l']);
        let (result, mut text) = (self.of_mode(used.mode, is_signed)?, Text::default());
        text.define("result", &result);
        let mut arguments = Vec::new();
        if used.optab.starts_with("cond_") {
            text.define("lanes", &self.integer_like(&result, true));
            text.types += "typedef lanes mask __attribute__ ((vector_mask));\n";
            text.parameters.push("mask m".into());
            arguments.push("m".into());
        }
        for (number, &x) in used.operands.iter().enumerate() {
            text.define(
                &format!("t{number}"),
                &self.of_mode(arena.mode(x), is_signed).unwrap_or(result.element().clone()),
            );
            arguments.push(text.operand(self, arena, number, x)?);
        }
        let form = STATEMENTS.iter().find(|(optabs, _)| optabs.split(' ').any(|optab| optab == used.optab));
        let statement = match form {
            Some((_, form)) => arguments
                .iter()
                .zip(["$0", "$1"])
                .fold(form.to_string(), |form, (value, place)| form.replace(place, value)),
            None => format!(".{} ({})", internal_function(definitions, &used.optab)?, arguments.join(", ")),
        };
        let Text { types, parameters, locals, body } = text;
        let parameters: String = parameters.iter().map(|parameter| format!(", {parameter}")).collect();
        Some(format!(
            "{types}\nvoid __GIMPLE (startwith (\"optimized\"))\nf (result *out{parameters})\n{{\n{locals}  result _99;\n\n\
             {body}  _99 = {statement};\n  *out = _99;\n  return;\n}}\n"
        ))
    }
}
