//! Text to preprocessing tokens.

use crate::source::Loc;
use crate::symbol::{Interner, Symbol, sym};
use std::rc::Rc;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Kind {
    Name,
    /// A name met inside its own expansion, which is never expanded again.
    Painted,
    Number,
    String,
    Character,
    Punctuator,
    /// A pair of braces whose content is expanded on first use; `value` numbers it.
    Group,
    /// In a macro's body, parameter number `value`.
    Parameter,
    /// The end of the expansion of the macro `value`.
    EndOfMacro,
    /// In a group, the tokens after this see the macros as of clock `value`.
    Clock,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub spaced: bool,
    pub starts_line: bool,
    pub value: u32,
    pub loc: Loc,
}

impl Token {
    pub fn new(kind: Kind, value: u32, loc: Loc) -> Token {
        Token { kind, spaced: false, starts_line: false, value, loc }
    }

    pub fn symbol(self) -> Symbol {
        match self.kind {
            Kind::Group => sym::GROUP,
            Kind::Parameter | Kind::EndOfMacro | Kind::Clock | Kind::End => sym::END,
            _ => Symbol(self.value),
        }
    }

    pub fn is_identifier(self) -> bool {
        matches!(self.kind, Kind::Name | Kind::Painted) && !self.symbol().is_keyword()
    }
}

#[derive(Clone)]
pub(crate) struct Lexer {
    text: Rc<str>,
    base: u32,
    pub position: usize,
    end: usize,
    at_line_start: bool,
}

fn is_name_byte(byte: u8) -> bool {
    static IN_NAME: [bool; 256] = {
        let (mut table, mut byte) = ([true; 256], 0u8);
        while byte < 0x80 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
            byte += 1;
        }
        table
    };
    IN_NAME[usize::from(byte)]
}

/// Finds the next byte that may end a line, or start a comment, a literal or a line splice.
static IN_LINE: LazyLock<Stops> = LazyLock::new(|| Stops::of(b"\n/\\\"'"));
/// The same for braces and directives.
static IN_BRACES: LazyLock<Stops> = LazyLock::new(|| Stops::of(b"#{}/\"'"));

struct Stops([bool; 256]);

impl Stops {
    fn of(bytes: &[u8]) -> Stops {
        Stops(std::array::from_fn(|byte| bytes.contains(&(byte as u8))))
    }

    /// The position of the first stop from `at` on, or the end.
    #[inline]
    fn next(&self, bytes: &[u8], mut at: usize) -> usize {
        let is_stop = |byte: &u8| self.0[usize::from(*byte)];
        // Eight tests without a branch between them take no longer than two with one.
        while bytes[at..]
            .first_chunk::<8>()
            .is_some_and(|chunk| !chunk.iter().fold(false, |any, byte| any | is_stop(byte)))
        {
            at += 8;
        }
        bytes[at..].iter().position(is_stop).map_or(bytes.len(), |offset| at + offset)
    }
}

impl Lexer {
    pub fn new(text: Rc<str>, base: u32) -> Lexer {
        let position = if text.starts_with('\u{feff}') { 3 } else { 0 };
        Lexer { end: text.len(), text, base, position, at_line_start: true }
    }

    /// A lexer for the text from `start` to this one's position.
    pub fn since(&self, start: usize) -> Lexer {
        Lexer { position: start, end: self.position, at_line_start: false, ..self.clone() }
    }

    pub fn remaining(&self) -> &str {
        &self.text[self.position..self.end]
    }

    fn bytes(&self) -> &[u8] {
        &self.text.as_bytes()[..self.end]
    }

    fn byte(&self, at: usize) -> u8 {
        self.bytes().get(at).copied().unwrap_or(0)
    }

    /// Where the comment, literal or line splice at `at` ends, if one starts there.
    fn opaque_end(&self, at: usize) -> Option<usize> {
        let bytes = self.bytes();
        match (bytes[at], self.byte(at + 1)) {
            (b'/', b'*') => {
                let body = &bytes[at + 2..];
                let close = memchr::memchr_iter(b'/', body).find(|&i| i > 0 && body[i - 1] == b'*');
                Some(close.map_or(self.end, |i| at + 3 + i))
            }
            (b'/', b'/') => Some(memchr::memchr(b'\n', &bytes[at..]).map_or(self.end, |i| at + i)),
            (b'\\', b'\n') => Some(at + 2),
            (b'\\', b'\r') if self.byte(at + 2) == b'\n' => Some(at + 3),
            (quote @ (b'"' | b'\''), _) => {
                let mut i = at + 1;
                while i < self.end && bytes[i] != quote && bytes[i] != b'\n' {
                    i += match (bytes[i], self.byte(i + 1)) {
                        (b'\\', b'\r') => 3,
                        (b'\\', _) => 2,
                        _ => 1,
                    };
                }
                // An unmatched quote, as in the prose of an `#if 0`, stands for itself.
                Some(if self.byte(i) == quote { i + 1 } else { at + 1 })
            }
            _ => None,
        }
    }

    /// Moves to the newline that ends the logical line.
    pub fn skip_line(&mut self) {
        let stops = &*IN_LINE;
        loop {
            self.position = stops.next(self.bytes(), self.position);
            if self.position == self.end || self.byte(self.position) == b'\n' {
                return;
            }
            self.position = self.opaque_end(self.position).unwrap_or(self.position + 1);
        }
    }

    /// Having read `{`, moves past the matching `}` and returns the text between. Gives up, without
    /// moving, at a directive.
    pub fn skip_plain_braces(&mut self) -> Option<Lexer> {
        let (start, mut at, mut depth) = (self.position, self.position, 1u32);
        let stops = &*IN_BRACES;
        loop {
            at = stops.next(self.bytes(), at);
            match self.bytes().get(at)? {
                b'#' => return None,
                b'{' => depth += 1,
                b'}' if depth == 1 => {
                    self.position = at;
                    let inside = self.since(start);
                    self.position += 1;
                    return Some(inside);
                }
                b'}' => depth -= 1,
                _ => at = self.opaque_end(at).map_or(at, |end| end - 1),
            }
            at += 1;
        }
    }

    fn skip_space(&mut self) {
        while self.position < self.end {
            match self.bytes()[self.position] {
                b'\n' => self.at_line_start = true,
                b' ' | b'\t' | b'\r' | 0x0b | 0x0c => {}
                b'/' | b'\\' => match self.opaque_end(self.position) {
                    Some(end) => self.position = end - 1,
                    None => return,
                },
                _ => return,
            }
            self.position += 1;
        }
    }

    pub fn next(&mut self, names: &mut Interner) -> Token {
        let before = self.position;
        self.skip_space();
        let start = self.position;
        let loc = Loc(self.base + start as u32);
        if start >= self.end {
            return Token::new(Kind::End, 0, loc);
        }
        let first = self.byte(start);
        let mut end = start + 1;
        let kind = if first.is_ascii_digit() || (first == b'.' && self.byte(end).is_ascii_digit()) {
            while is_name_byte(self.byte(end))
                || self.byte(end) == b'.'
                || (b"+-".contains(&self.byte(end)) && b"eEpP".contains(&self.byte(end - 1)))
            {
                end += 1;
            }
            Kind::Number
        } else if is_name_byte(first) {
            end += self.bytes()[end..].iter().take_while(|&&byte| is_name_byte(byte)).count();
            Kind::Name
        } else if first == b'"' || first == b'\'' {
            end = self.opaque_end(start).unwrap_or(end);
            match first {
                _ if end == start + 1 => Kind::Punctuator,
                b'"' => Kind::String,
                _ => Kind::Character,
            }
        } else {
            end = start + punctuator_length(first, self.byte(start + 1), self.byte(start + 2));
            Kind::Punctuator
        };
        self.position = end;
        let value = names.intern(&self.text[start..end]).0;
        Token {
            kind,
            spaced: start != before,
            starts_line: std::mem::take(&mut self.at_line_start),
            value,
            loc,
        }
    }

    pub fn collect(mut self, names: &mut Interner) -> Vec<Token> {
        std::iter::from_fn(|| Some(self.next(names)).filter(|token| token.kind != Kind::End)).collect()
    }
}

fn punctuator_length(first: u8, second: u8, third: u8) -> usize {
    match (first, second, third) {
        (b'.', b'.', b'.') | (b'<', b'<', b'=') | (b'>', b'>', b'=') => 3,
        (b'-', b'>', _) => 2,
        (b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'=' | b'!', b'=', _) => 2,
        (b'+' | b'-' | b'&' | b'|' | b'<' | b'>' | b':' | b'#', ..) if first == second => 2,
        _ => 1,
    }
}
