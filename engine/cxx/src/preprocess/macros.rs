//! The macro table. It keeps every definition with the time at which it was made, so that a function's
//! body can be expanded long after it was read.

use super::lexer::{Kind, Lexer, Token};
use crate::symbol::{Interner, Symbol, sym};
use smallvec::SmallVec;
use std::cell::OnceCell;
use std::rc::Rc;

/// Counts changes to the macro table.
pub(super) type Clock = u32;

pub(super) struct Macro {
    /// The text after the name. Most macros are never used, so it is read on demand.
    text: Lexer,
    parsed: OnceCell<Replacement>,
}

pub(super) struct Replacement {
    /// `None` for an object-like macro.
    pub parameters: Option<usize>,
    pub variadic: bool,
    pub body: Vec<Token>,
}

impl Macro {
    pub fn new(text: Lexer) -> Rc<Macro> {
        Rc::new(Macro { text, parsed: OnceCell::new() })
    }

    pub fn replacement(&self, names: &mut Interner) -> &Replacement {
        self.parsed.get_or_init(|| {
            let mut body = self.text.clone().collect(names);
            if !self.text.remaining().starts_with('(') {
                return Replacement { parameters: None, variadic: false, body };
            }
            let close = body.iter().position(|token| token.symbol() == sym::RPAREN).unwrap_or(0);
            let list: Vec<Symbol> = body.drain(..=close).map(Token::symbol).collect();
            let parameters: Vec<Symbol> = (list.get(1..close).unwrap_or(&[]).split(|&s| s == sym::COMMA))
                .filter_map(|words| words.first())
                .map(|&name| if name == sym::ELLIPSIS { sym::VA_ARGS } else { name })
                .collect();
            for token in body.iter_mut().filter(|token| token.kind == Kind::Name) {
                if let Some(index) = parameters.iter().position(|&name| name == token.symbol()) {
                    (token.kind, token.value) = (Kind::Parameter, index as u32);
                }
            }
            Replacement { parameters: Some(parameters.len()), variadic: list.contains(&sym::ELLIPSIS), body }
        })
    }
}

#[derive(Default)]
struct History {
    versions: SmallVec<[(Clock, Option<Rc<Macro>>); 1]>,
    pinned: bool,
    expanding: bool,
}

#[derive(Default)]
pub(super) struct Macros {
    by_name: Vec<History>,
    pub now: Clock,
}

impl Macros {
    pub fn get(&self, name: Symbol, at: Clock) -> Option<&Rc<Macro>> {
        let history = self.by_name.get(name.0 as usize)?;
        history.versions.iter().rev().find(|(since, _)| *since <= at)?.1.as_ref()
    }

    /// Defines or undefines `name`. Once `pin` was given, only another `pin` changes it.
    pub fn set(&mut self, name: Symbol, definition: Option<Rc<Macro>>, pin: bool) {
        let index = name.0 as usize;
        if index >= self.by_name.len() {
            self.by_name.resize_with(index + 1, History::default);
        }
        let history = &mut self.by_name[index];
        if pin || !history.pinned {
            self.now += 1;
            history.pinned = pin;
            history.versions.push((self.now, definition));
        }
    }

    pub fn is_expanding(&self, name: Symbol) -> bool {
        self.by_name.get(name.0 as usize).is_some_and(|history| history.expanding)
    }

    /// Whether the expansion of `name`, which must have been defined, is being rescanned.
    pub fn expanding(&mut self, name: Symbol) -> &mut bool {
        &mut self.by_name[name.0 as usize].expanding
    }
}
