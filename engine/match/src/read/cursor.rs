//! A place among the tokens of `match.pd`.

use std::rc::Rc;

use insnfuzz_cxx::Word;

use super::{ReadError, Result};
use crate::FILE;

/// Of parentheses outside C++.
const MAX_DEPTH: u32 = 100;

pub(super) struct Cursor<'a> {
    words: &'a [Word],
    next: usize,
    depth: u32,
}

pub(super) fn is_name(word: &Word) -> bool {
    word.text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

pub(super) fn error_at(line: u32, message: String) -> ReadError {
    ReadError { file: FILE.into(), line, message }
}

impl<'a> Cursor<'a> {
    pub fn new(words: &'a [Word]) -> Self {
        Self { words, next: 0, depth: 0 }
    }

    pub fn is_at_end(&self) -> bool {
        self.next == self.words.len()
    }

    pub fn ahead(&self, count: usize) -> &'a str {
        self.words.get(self.next + count).map_or("", |word| &word.text)
    }

    pub fn is_at(&self, text: &str) -> bool {
        self.ahead(0) == text
    }

    pub fn is_at_name(&self) -> bool {
        self.words.get(self.next).is_some_and(is_name)
    }

    /// Of the next token, or at the end of the last.
    pub fn line(&self) -> u32 {
        self.words.get(self.next).or(self.words.last()).map_or(0, |word| word.line)
    }

    pub fn take(&mut self) -> Result<&'a Word> {
        let word =
            self.words.get(self.next).ok_or_else(|| self.behind("the file ends inside a rule".into()))?;
        self.next += 1;
        Ok(word)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.is_at(text) && self.take().is_ok()
    }

    /// Takes `text` only if no space comes before it.
    pub fn eat_joined(&mut self, text: &str) -> bool {
        self.words.get(self.next).is_some_and(|word| !word.is_spaced) && self.eat(text)
    }

    /// An error at the token that was taken last.
    pub fn behind(&self, message: String) -> ReadError {
        error_at(self.words[..self.next].last().map_or(0, |word| word.line), message)
    }

    pub fn require(&self, holds: bool, message: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.behind(message.into())) }
    }

    fn expect(&mut self, what: &str, fits: impl Fn(&Word) -> bool) -> Result<&'a Word> {
        let word = self.take()?;
        let shown: String = word.text.chars().take(40).collect();
        self.require(fits(word), &format!("expected {what}, not `{shown}`")).map(|()| word)
    }

    pub fn name(&mut self) -> Result<Rc<str>> {
        Ok(self.expect("a name", is_name)?.text.clone())
    }

    /// Takes `(` and gives its line.
    pub fn open(&mut self) -> Result<u32> {
        let line = self.expect("`(`", |word| &*word.text == "(")?.line;
        self.depth += 1;
        self.require(self.depth <= MAX_DEPTH, "parentheses nest more than 100 deep").map(|()| line)
    }

    pub fn close(&mut self) -> Result<()> {
        self.depth -= 1;
        self.expect("`)`", |word| &*word.text == ")").map(drop)
    }

    /// The C++ between two brackets.
    pub fn bracketed(&mut self, open: &str, close: &str) -> Result<&'a [Word]> {
        let line = self.expect(&format!("`{open}`"), |word| &*word.text == open)?.line;
        let (start, mut depth) = (self.next, 1);
        while depth > 0 {
            let word = self.take().map_err(|_| error_at(line, format!("this `{open}` is never closed")))?;
            depth += i32::from(&*word.text == open) - i32::from(&*word.text == close);
        }
        Ok(&self.words[start..self.next - 1])
    }
}
