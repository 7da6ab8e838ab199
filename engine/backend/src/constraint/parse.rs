//! Constraint strings, taken apart.

use std::rc::Rc;

use insnfuzz_md::Symbol;
use smallvec::SmallVec;

use super::ConstraintId;
use crate::helper::Helper;
use crate::{Engine, Fault};

/// One way for an operand to fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Letter {
    /// A constraint of the description, `common.md` included.
    Named(ConstraintId),
    /// A digit: the same as that operand.
    Same(u8),
    /// `g`
    General,
    /// `p`
    Address,
    /// `{name}`
    HardRegister(u32),
}

/// What one alternative asks of one operand.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Alternative {
    /// Any one of them will do.
    pub letters: SmallVec<[Letter; 3]>,
    /// There is no text at all, so anything fits. A modifier such as `=` counts as text.
    pub unconstrained: bool,
    pub early_clobber: bool,
}

impl Engine {
    /// The constraint that `text` starts with, and the length of its name.
    pub fn constraint_at(&self, text: &str) -> Option<(ConstraintId, usize)> {
        let constraints = &self.port.md.constraints;
        let general_memory = (text.as_bytes().first() == Some(&self.target.memory_letter))
            .then_some(("TARGET_MEM_CONSTRAINT", 1));
        let prefixes = (1..=text.len()).filter_map(|length| Some((text.get(..length)?, length)));
        let find = |(name, length)| Some((ConstraintId(constraints.get_index_of(name)? as u16), length));
        general_memory.into_iter().chain(prefixes).find_map(find)
    }

    /// The alternatives of an operand's constraint string. The empty string has none, and fits anything.
    pub fn alternatives(&mut self, constraint: Symbol) -> Result<Rc<[Alternative]>, Fault> {
        if let Some(known) = self.constraints.parsed.get(&constraint) {
            return Ok(known.clone());
        }
        let md = self.port.md.clone();
        let texts = md.pool[constraint].split(',').filter(|_| constraint != Symbol::EMPTY);
        let parsed: Rc<[Alternative]> =
            texts.map(|text| self.parse_alternative(text)).collect::<Result<_, _>>()?;
        self.constraints.parsed.insert(constraint, parsed.clone());
        Ok(parsed)
    }

    fn parse_alternative(&mut self, mut text: &str) -> Result<Alternative, Fault> {
        let mut alternative = Alternative { unconstrained: text.is_empty(), ..Alternative::default() };
        while let Some(first) = text.chars().next().filter(|&first| first != '#') {
            let (letter, length) = match first {
                '0'..='9' => {
                    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
                    (Some(Letter::Same(text[..digits].parse().unwrap_or(u8::MAX))), digits)
                }
                'g' => (Some(Letter::General), 1),
                'p' => (Some(Letter::Address), 1),
                '{' if let Some((name, _)) = text[1..].split_once('}') => {
                    let address = self.new_c_string(name);
                    let regno = self.call(Helper::NamedRegister, &[address])? as i32;
                    (u32::try_from(regno).ok().map(Letter::HardRegister), name.len() + 2)
                }
                '=' | '+' | '%' | '&' | '?' | '!' | '*' | '^' | '$' => (None, 1),
                _ => match self.constraint_at(text) {
                    Some((id, length)) => (Some(Letter::Named(id)), length),
                    None => return Err(Fault::unsupported(format!("unknown constraint `{text}`"))),
                },
            };
            alternative.early_clobber |= first == '&';
            alternative.letters.extend(letter);
            text = &text[length..];
        }
        Ok(alternative)
    }
}
