//! What GCC's build generates from the machine description for the port's C++ to use.
//!
//! The headers hold only enums and macros. Functions and insn codes, of which a port can have a hundred
//! thousand, are declared when C++ first names them.

mod headers;
mod natives;

use std::cell::OnceCell;
use std::rc::Rc;

use insnfuzz_md::{Description, Symbol, limits};
use insnfuzz_rtl::Icode;
use rustc_hash::FxHashMap;

use crate::PredicateId;
use crate::extract::insn_code;
use crate::runtime::{Declaration, Generated};

/// The sizes of the arrays in `recog_data`. GCC's fit its port exactly; these fit any that the reader takes.
pub(crate) const MAX_RECOG_OPERANDS: usize = limits::OPERANDS;
pub(crate) const MAX_DUP_OPERANDS: usize = 100;

pub(crate) fn for_description(md: &Rc<Description>) -> Generated {
    let declarer = Declarer { md: md.clone(), patterns: OnceCell::new() };
    Generated { headers: headers::all(md), declare: Box::new(move |name| declarer.declare(name)) }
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
    patterns: OnceCell<FxHashMap<Symbol, Icode>>,
}

impl Declarer {
    fn declare(&self, name: &str) -> Option<Declaration> {
        if let Some(id) = PredicateId::named(&self.md, name) {
            return Some(natives::predicate(name, id));
        }
        natives::fixed(name)
            .or_else(|| self.constraint(name))
            .or_else(|| self.attribute(name))
            .or_else(|| self.insn_code(name))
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

    fn insn_code(&self, name: &str) -> Option<Declaration> {
        let symbol = self.md.pool.find_symbol(name.strip_prefix("CODE_FOR_")?)?;
        let patterns = self.patterns.get_or_init(|| {
            self.md.numbered_patterns().map(|(icode, pattern)| (pattern.name, icode)).collect()
        });
        let text = format!("const insn_code {name} = (insn_code) {};", insn_code(*patterns.get(&symbol)?));
        Some(Declaration { text, native: None })
    }
}
