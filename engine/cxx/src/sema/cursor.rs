//! Where the parser is: in which tokens, and in which scope.

use super::Program;
use super::scope::ScopeId;
use crate::error::{Details, Error, Result};
use crate::index::skip_balanced;
use crate::preprocess::Range;
use crate::preprocess::lexer::{Kind, Token};
use crate::source::{FileId, Loc};
use crate::symbol::{Symbol, sym};

/// Bounds the parser's recursion, through nested constructs and through declarations that need others.
const MAX_DEPTH: u32 = 256;

/// Bounds the nested constructs that are read for one function, since templates can multiply them.
const MAX_WORK: u64 = 1_000_000;

#[derive(Clone, Copy, Default, Debug)]
pub(super) struct Cursor {
    pub at: u32,
    pub end: u32,
    /// The first `>` of the `>>` at `at` has been read.
    half: bool,
    pub scope: ScopeId,
    /// The main file, whose `static` names are visible.
    pub unit: Option<FileId>,
    /// A `>` ends the expression.
    pub in_angles: bool,
    /// Template parameters are unbound, as in a pattern to deduce from.
    pub in_pattern: bool,
}

impl Cursor {
    pub fn new(tokens: Range, scope: ScopeId, unit: Option<FileId>) -> Cursor {
        Cursor { at: tokens.start, end: tokens.end, scope, unit, ..Cursor::default() }
    }

    pub fn over(self, tokens: Range) -> Cursor {
        Cursor { in_pattern: self.in_pattern, ..Cursor::new(tokens, self.scope, self.unit) }
    }

    pub fn in_scope(self, scope: ScopeId) -> Cursor {
        Cursor { scope, ..self }
    }
}

impl Program {
    pub(super) fn token(&self, ahead: u32) -> Token {
        let at = self.cursor.at + ahead;
        if at < self.cursor.end {
            return self.text.tokens[at as usize];
        }
        let last = self.text.tokens.get(self.cursor.end.wrapping_sub(1) as usize);
        Token::new(Kind::End, 0, last.map_or(Loc::NONE, |token| token.loc))
    }

    pub(super) fn peek(&self) -> Symbol {
        if self.cursor.half { sym::GT } else { self.token(0).symbol() }
    }

    pub(super) fn peek_ahead(&self, ahead: u32) -> Symbol {
        self.token(ahead).symbol()
    }

    pub(super) fn advance(&mut self) -> Token {
        let token = self.token(0);
        self.cursor.at = (self.cursor.at + 1).min(self.cursor.end);
        self.cursor.half = false;
        self.here = token.loc;
        token
    }

    pub(super) fn eat(&mut self, symbol: Symbol) -> bool {
        if symbol == sym::GT && self.peek() == sym::SHR {
            self.cursor.half = true;
            return true;
        }
        let found = self.peek() == symbol;
        if found {
            self.advance();
        }
        found
    }

    pub(super) fn expect(&mut self, symbol: Symbol) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{}`", self.spelling(symbol)))) }
    }

    pub(super) fn identifier(&mut self) -> Option<Symbol> {
        self.token(0).is_identifier().then(|| self.advance().symbol())
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Error {
        Details::unsupported(message).at(self.here)
    }

    pub(super) fn unexpected(&self, wanted: &str) -> Error {
        Details::unsupported(format!("C++ with `{}` in place of {wanted}", self.spelling(self.peek())))
            .at(self.token(0).loc)
    }

    /// Skips one token, or a bracket with all that it holds.
    pub(super) fn skip(&mut self) {
        self.cursor.at = skip_balanced(&self.text.tokens, self.cursor.at, self.cursor.end);
        self.cursor.half = false;
    }

    /// Skips to one of `stops` or to a closing bracket, and returns a cursor over what it skipped.
    pub(super) fn skip_until(&mut self, stops: &[Symbol]) -> Cursor {
        let start = self.cursor.at;
        while !matches!(self.peek(), sym::END | sym::RPAREN | sym::RBRACKET | sym::RBRACE)
            && !stops.contains(&self.peek())
        {
            self.skip();
        }
        self.cursor.over(Range { start, end: self.cursor.at })
    }

    pub(super) fn skip_attributes(&mut self) {
        while self.peek() == sym::LBRACKET && self.peek_ahead(1) == sym::LBRACKET {
            self.skip();
        }
    }

    pub(super) fn at_braces(&self) -> bool {
        matches!(self.peek(), sym::LBRACE | sym::GROUP)
    }

    /// Reads a pair of braces and returns a cursor over their content.
    pub(super) fn braces(&mut self) -> Result<Cursor> {
        let (token, start) = (self.token(0), self.cursor.at + 1);
        if !self.at_braces() {
            return Err(self.unexpected("`{`"));
        }
        self.skip();
        let inside = match token.kind {
            Kind::Group => self.text.expand_group(token)?,
            _ => Range { start, end: (self.cursor.at - 1).max(start) },
        };
        Ok(self.cursor.over(inside))
    }

    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(self.error(format!("C++ that nests more than {MAX_DEPTH} deep")));
        }
        self.work = if self.depth == 0 { 0 } else { self.work + 1 };
        if self.work > MAX_WORK {
            return Err(self.error("C++ that takes too long to read"));
        }
        self.depth += 1;
        let outcome = parse(self);
        self.depth -= 1;
        outcome
    }

    /// Parses somewhere else, and comes back.
    pub(super) fn within<T>(
        &mut self,
        cursor: Cursor,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (saved, here) = (std::mem::replace(&mut self.cursor, cursor), self.here);
        let outcome = self.nested(parse);
        (self.cursor, self.here) = (saved, here);
        outcome
    }

    /// Parses on, but goes back to the start if that fails.
    pub(super) fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let start = self.cursor;
        let outcome = self.nested(parse);
        if outcome.is_err() {
            self.cursor = start;
        }
        outcome
    }

    /// Parses what is between `open` and its closing bracket.
    pub(super) fn bracketed<T>(
        &mut self,
        open: Symbol,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.expect(open)?;
        let outer = std::mem::replace(&mut self.cursor.in_angles, open == sym::LT);
        let outcome = self.nested(parse);
        self.cursor.in_angles = outer;
        let inside = outcome?;
        self.expect(match open {
            sym::LPAREN => sym::RPAREN,
            sym::LBRACKET => sym::RBRACKET,
            _ => sym::GT,
        })?;
        Ok(inside)
    }

    /// Items separated by commas, up to a closing bracket or the end.
    pub(super) fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !matches!(self.peek(), sym::END | sym::RPAREN | sym::RBRACKET | sym::GT | sym::SHR) {
            items.push(item(self)?);
            if !self.eat(sym::COMMA) {
                break;
            }
        }
        Ok(items)
    }
}
