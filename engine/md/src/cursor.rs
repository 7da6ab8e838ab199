//! The tokens of a `.md` file: punctuation, names, and quoted or braced strings.

use crate::source::{Checked, FileId, Span};

/// A string of the source. C escapes such as `\t` are still spelled out, as its text may be C++.
#[derive(Clone, Debug, Default)]
pub(crate) struct Literal {
    pub text: Box<str>,
    pub span: Span,
}

pub(crate) struct Cursor<'a> {
    text: &'a str,
    file: FileId,
    at: usize,
    line: u32,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, file: FileId) -> Self {
        Self { text, file, at: 0, line: 1 }
    }

    pub fn here(&self) -> Span {
        Span { file: self.file, start: self.at as u32, end: self.at as u32, line: self.line }
    }

    pub fn since(&self, start: Span) -> Span {
        Span { end: self.at as u32, ..start }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn advance(&mut self, bytes: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.rest()[..bytes]).count() as u32;
        self.at += bytes;
    }

    /// The first byte after white space and comments.
    pub fn peek(&mut self) -> Checked<Option<u8>> {
        loop {
            match self.rest() {
                [b'\n', ..] => (self.at, self.line) = (self.at + 1, self.line + 1),
                [b' ' | b'\t' | b'\x0c' | b'\r', ..] => self.at += 1,
                rest @ [b';', ..] => self.at += memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                [b'/', b'*', comment @ ..] => match memchr::memmem::find(comment, b"*/") {
                    Some(length) => self.advance(length + 4),
                    None => return self.here().refuse("this comment is never closed"),
                },
                rest => return Ok(rest.first().copied()),
            }
        }
    }

    pub fn accept(&mut self, byte: u8) -> Checked<bool> {
        let found = self.peek()? == Some(byte);
        self.at += usize::from(found);
        Ok(found)
    }

    pub fn expect(&mut self, byte: u8) -> Checked<()> {
        if self.accept(byte)? { Ok(()) } else { self.unexpected(&format!("`{}`", char::from(byte))) }
    }

    pub fn unexpected<T>(&self, wanted: &str) -> Checked<T> {
        let found = match self.text.get(self.at..).and_then(|rest| rest.chars().next()) {
            Some(character) => format!("`{}`", character.escape_debug()),
            None => "the end of the file".to_owned(),
        };
        self.here().refuse(format!("expected {wanted}, found {found}"))
    }

    /// Skips flags such as the `/v` of `mem/v`, which no generated matcher tests.
    pub fn skip_flags(&mut self) {
        while let [b'/', b's' | b'v' | b'u' | b'f' | b'j' | b'c' | b'i', ..] = self.rest() {
            self.at += 2;
        }
    }

    /// A name or number. Between angle brackets only white space ends it, as in `<GPR:mode>`.
    pub fn name(&mut self) -> Checked<(&'a str, Span)> {
        self.peek()?;
        let start = self.here();
        let mut depth = 0usize;
        for &byte in self.rest() {
            match byte {
                b'<' => depth += 1,
                b'>' => depth = depth.saturating_sub(1),
                b' ' | b'\n' | b'\t' | b'\x0c' | b'\r' => break,
                b':' | b'(' | b')' | b'[' | b']' | b'"' | b'/' if depth == 0 => break,
                _ => {}
            }
            self.at += 1;
        }
        match &self.text[start.start as usize..self.at] {
            "" => self.unexpected("a name or a number"),
            name if name.len() > 255 => start.refuse("this name is longer than 255 bytes"),
            name => Ok((name, self.since(start))),
        }
    }

    /// A string, perhaps in parentheses. A braced one keeps its braces and gets `braced_prefix`.
    pub fn string(&mut self, braced_prefix: &str) -> Checked<Literal> {
        let parenthesized = self.accept(b'(')?;
        let opening = self.peek()?;
        let start = self.here();
        let text = match opening {
            Some(b'"') => self.delimited(String::new(), None)?,
            Some(b'{') => self.delimited(format!("{braced_prefix}{{"), Some(1))?,
            _ if parenthesized && self.rest().starts_with(b"nil") => {
                self.at += 3;
                String::new()
            }
            _ => return self.unexpected("a string"),
        };
        let span = self.since(start);
        if parenthesized {
            self.expect(b')')?;
        }
        Ok(Literal { text: text.into(), span })
    }

    /// Reads to the closing quote, or with `open_braces` to the brace that closes them all.
    fn delimited(&mut self, mut text: String, mut open_braces: Option<usize>) -> Checked<String> {
        let start = self.here();
        self.at += 1;
        loop {
            let stop = match open_braces {
                Some(_) => memchr::memchr3(b'{', b'}', b'\\', self.rest()),
                None => memchr::memchr2(b'"', b'\\', self.rest()),
            };
            let Some(stop) = stop else { return start.refuse("this string is never closed") };
            text.push_str(&self.text[self.at..self.at + stop]);
            let delimiter = self.rest()[stop];
            self.advance(stop + 1);
            match (delimiter, &mut open_braces) {
                (b'\\', _) => self.escape(&mut text),
                (_, None) => return Ok(text),
                (brace, Some(open)) => {
                    text.push(char::from(brace));
                    *open = if brace == b'{' { *open + 1 } else { *open - 1 };
                    if *open == 0 {
                        return Ok(text);
                    }
                }
            }
        }
    }

    fn escape(&mut self, text: &mut String) {
        let Some(character) = self.text[self.at..].chars().next() else { return };
        self.advance(character.len_utf8());
        match character {
            '\n' => {}
            '\\' | '"' | '\'' => text.push(character),
            ';' => text.push_str("\\n\\t"),
            _ => text.extend(['\\', character]),
        }
    }
}
