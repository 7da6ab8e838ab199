//! What GCC's build generates from the machine description for the port's C++ to use.
//!
//! The headers hold only enums and macros. Functions and insn codes, of which a port can have a hundred
//! thousand, are declared when C++ first names them.

mod emitting;
mod headers;
mod natives;

use std::cell::OnceCell;
use std::rc::Rc;

use insnfuzz_md::{Description, Symbol, limits};
use insnfuzz_rtl::Icode;
use rustc_hash::FxHashMap;

use crate::PredicateId;
use crate::extract::insn_code;
use crate::optab::Optabs;
use crate::runtime::{Declaration, Generated};

/// The sizes of the arrays in `recog_data`. GCC's fit its port exactly; these fit any that the reader takes.
pub(crate) const MAX_RECOG_OPERANDS: usize = limits::OPERANDS;
pub(crate) const MAX_DUP_OPERANDS: usize = 100;

pub(crate) fn for_description(
    md: &Rc<Description>,
    optabs: &Optabs,
    patterns: &Rc<PatternNames>,
) -> Generated {
    let declarer = Declarer { md: md.clone(), patterns: patterns.clone() };
    Generated { headers: headers::all(md, optabs), declare: Box::new(move |name| declarer.declare(name)) }
}

/// The patterns by name.
pub(crate) struct PatternNames {
    md: Rc<Description>,
    icodes: OnceCell<FxHashMap<Symbol, Icode>>,
}

impl PatternNames {
    pub fn new(md: Rc<Description>) -> Self {
        Self { md, icodes: OnceCell::new() }
    }

    pub fn get(&self, name: Symbol) -> Option<Icode> {
        let all = || self.md.numbered_patterns().map(|(icode, pattern)| (pattern.name, icode)).collect();
        self.icodes.get_or_init(all).get(&name).copied()
    }

    pub fn find(&self, name: &str) -> Option<Icode> {
        self.get(self.md.pool.find_symbol(name)?)
    }
}

/// How a constraint's name is spelled in an identifier.
fn mangle(name: &str) -> String {
    match name {
        "TARGET_MEM_CONSTRAINT" => "m".to_owned(),
        _ => name.replace('_', "__").replace('<', "_l").replace('>', "_g").replace(':', "_c"),
    }
}

struct Declarer {
    md: Rc<Description>,
    patterns: Rc<PatternNames>,
}

impl Declarer {
    fn declare(&self, name: &str) -> Option<Declaration> {
        if let Some(id) = PredicateId::named(&self.md, name) {
            return Some(natives::predicate(name, id));
        }
        natives::fixed(name)
            .or_else(|| self.constraint(name))
            .or_else(|| self.attribute(name))
            .or_else(|| emitting::fixed(name))
            .or_else(|| self.pattern(name))
            .or_else(|| self.overloaded(name))
    }

    fn constraint(&self, name: &str) -> Option<Declaration> {
        let mangled = name.strip_prefix("satisfies_constraint_")?;
        Some(natives::constraint(
            name,
            self.md.constraints.keys().position(|known| mangle(known) == mangled)?,
        ))
    }

    fn attribute(&self, name: &str) -> Option<Declaration> {
        let (id, _, attribute) = self.md.attributes.get_full(name.strip_prefix("get_attr_")?)?;
        Some(natives::attribute(name, id, attribute))
    }

    fn pattern(&self, name: &str) -> Option<Declaration> {
        let named = |prefix| self.patterns.find(name.strip_prefix(prefix)?);
        let constant = |text| Declaration { text, native: None };
        let code = named("CODE_FOR_")
            .map(|icode| format!("const insn_code {name} = (insn_code) {};", insn_code(icode)));
        let have =
            || named("HAVE_").map(|icode| format!("const bool {name} = __have ({});", insn_code(icode)));
        let has_overloads =
            || self.md.overloads.iter().any(|overload| name.strip_prefix("gen_") == Some(&overload.name));
        let generator = || {
            named("gen_").filter(|_| !has_overloads()).map(|icode| emitting::generator(&self.md, name, icode))
        };
        code.or_else(have).map(constant).or_else(generator)
    }

    fn overloaded(&self, name: &str) -> Option<Declaration> {
        let prefix = ["maybe_code_for_", "code_for_", "maybe_gen_", "gen_"]
            .into_iter()
            .find(|prefix| name.starts_with(prefix))?;
        let named = self
            .md
            .overloads
            .iter()
            .enumerate()
            .filter(|(_, overload)| overload.name == name[prefix.len()..]);
        let definitions = named.map(|(index, overload)| {
            emitting::overloaded(prefix, index, overload, || {
                let icodes =
                    overload.instances.iter().filter_map(|instance| self.patterns.get(instance.pattern_name));
                let counts = icodes.map(|icode| self.md.operands(self.md.pattern(icode)).generator_arguments);
                counts.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
            })
        });
        let mut declaration =
            Declaration { text: definitions.reduce(|all, more| all + &more)?, native: None };
        // A plain pattern may have the same name.
        if let Some(icode) = self.patterns.find(&name[prefix.len()..]).filter(|_| prefix == "gen_") {
            declaration.text += &emitting::plain_overload(&self.md, name, icode);
        }
        Some(declaration)
    }
}
