//! The preprocessor. Reading a file runs all its directives but expands only what lies outside braces;
//! each outermost pair of braces becomes one group token, expanded when something needs its content.

mod condition;
mod directives;
mod expand;
pub(crate) mod lexer;
mod macros;

use crate::Environment;
use crate::error::{Details, Result};
use crate::source::{FileId, Source, SourceMap};
use crate::symbol::{Interner, Symbol, sym};
use directives::OpenFile;
use expand::Input;
use lexer::{Kind, Lexer, Token};
use macros::{Clock, Macro, Macros};
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use std::rc::Rc;

/// Tokens that one file or group may cost: this much, and a multiple of the length of its text.
const BASE_BUDGET: usize = 2_000_000;
const BUDGET_PER_BYTE: usize = 400;

/// A run of expanded tokens in `Preprocessor::tokens`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) struct Range {
    pub start: u32,
    pub end: u32,
}

enum Group {
    Text(Lexer, Clock),
    Tokens(Vec<Token>, Clock),
    Expanded(Result<Range>),
}

pub(crate) struct Preprocessor {
    pub names: Interner,
    pub sources: SourceMap,
    pub tokens: Vec<Token>,
    pub environment: Box<dyn Environment>,
    macros: Macros,
    groups: Vec<Group>,
    open_files: Vec<OpenFile>,
    guards: FxHashMap<PathBuf, Symbol>,
    /// What the main file's own directives replaced; the next main file must not see those.
    shadowed: Vec<(Symbol, Option<Rc<Macro>>)>,
    budget: usize,
}

impl Preprocessor {
    pub fn new(environment: Box<dyn Environment>) -> Self {
        Preprocessor {
            names: Interner::new(),
            sources: SourceMap::default(),
            tokens: Vec::new(),
            environment,
            macros: Macros::default(),
            groups: Vec::new(),
            open_files: Vec::new(),
            guards: FxHashMap::default(),
            shadowed: Vec::new(),
            budget: 0,
        }
    }

    fn spend(&mut self, tokens: usize) -> Result<()> {
        self.budget =
            self.budget.checked_sub(tokens).ok_or_else(|| Details::unsupported("macros expand too far"))?;
        Ok(())
    }

    /// Reads a main file and all that it includes.
    pub fn read(&mut self, source: Source) -> Result<(FileId, Range)> {
        self.budget = BASE_BUDGET + source.text.len() * BUDGET_PER_BYTE;
        let file = self.open(source);
        let start = self.tokens.len();
        let mut input = Input::files();
        let outcome = self.read_open_files(&mut input, start);
        self.abandon(input);
        self.open_files.clear();
        while let Some((name, definition)) = self.shadowed.pop() {
            self.macros.set(name, definition, false);
        }
        outcome.map(|()| (file, Range { start: start as u32, end: self.tokens.len() as u32 }))
    }

    fn read_open_files(&mut self, input: &mut Input, start: usize) -> Result<()> {
        // Braces that a macro opened stay as they are, with all inside them.
        let mut plain_depth = 0u32;
        loop {
            let mut token = self.next_expanded(input)?;
            match token.symbol() {
                sym::END => return Ok(()),
                sym::LBRACE if plain_depth == 0 && opens_namespace(&self.tokens[start..]) => {}
                sym::LBRACE if plain_depth == 0 && input.is_drained() => {
                    let group = self.capture_group().map_err(|error| error.at(token.loc))?;
                    token = Token::new(Kind::Group, self.groups.len() as u32, token.loc);
                    self.groups.push(group);
                }
                sym::LBRACE => plain_depth += 1,
                sym::RBRACE => plain_depth = plain_depth.saturating_sub(1),
                _ => {}
            }
            self.tokens.push(token);
        }
    }

    fn capture_group(&mut self) -> Result<Group> {
        let opened = self.macros.now;
        if let Some(text) = self.open_files.last_mut().and_then(|file| file.lexer.skip_plain_braces()) {
            return Ok(Group::Text(text, opened));
        }
        let (mut tokens, mut depth, mut clock) = (Vec::new(), 1u32, opened);
        loop {
            let token = self.next_from_files()?;
            match token.symbol() {
                sym::END => return Err(Details::unsupported("a `{` is never closed")),
                sym::LBRACE => depth += 1,
                sym::RBRACE if depth == 1 => return Ok(Group::Tokens(tokens, opened)),
                sym::RBRACE => depth -= 1,
                _ => {}
            }
            if clock != self.macros.now {
                clock = self.macros.now;
                tokens.push(Token::new(Kind::Clock, clock, token.loc));
            }
            tokens.push(token);
        }
    }

    /// The expanded tokens between the braces of a group token.
    pub fn expand_group(&mut self, group: Token) -> Result<Range> {
        let index = group.value as usize;
        let (tokens, clock) = match &mut self.groups[index] {
            Group::Expanded(outcome) => return outcome.clone(),
            Group::Text(text, clock) => (text.clone().collect(&mut self.names), *clock),
            Group::Tokens(tokens, clock) => (std::mem::take(tokens), *clock),
        };
        self.budget = BASE_BUDGET + tokens.len() * BUDGET_PER_BYTE;
        let outcome = self.expand_all(tokens, clock, 0).map(|expanded| {
            let start = self.tokens.len() as u32;
            self.tokens.extend(expanded);
            Range { start, end: self.tokens.len() as u32 }
        });
        self.groups[index] = Group::Expanded(outcome.clone());
        outcome
    }
}

/// Whether a `{` after these tokens holds more declarations of the same kind.
fn opens_namespace(before: &[Token]) -> bool {
    match before {
        [.., last] if last.symbol() == sym::NAMESPACE => true,
        [.., first, last] => {
            first.symbol() == sym::NAMESPACE || (first.symbol() == sym::EXTERN && last.kind == Kind::String)
        }
        _ => false,
    }
}
