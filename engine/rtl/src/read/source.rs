//! A window on the input that always ends at the end of a line, so that no token is cut in two.

use super::{MAX_INSN_BYTES, ReadError};
use std::io::Read;

const CHUNK_BYTES: usize = 256 << 10;

pub(super) struct Source<R> {
    input: R,
    buffer: Vec<u8>,
    /// The window is `buffer[start..end]`.
    start: usize,
    end: usize,
    at_end: bool,
    /// The place of the window's first byte, from 1.
    pub line: u64,
    pub column: usize,
}

impl<R: Read> Source<R> {
    pub fn new(input: R) -> Source<R> {
        Source { input, buffer: Vec::new(), start: 0, end: 0, at_end: false, line: 1, column: 1 }
    }

    pub fn window(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    fn place(&self, offset: usize) -> (u64, usize) {
        let before = &self.buffer[self.start..][..offset];
        match memchr::memrchr(b'\n', before) {
            Some(last) => (self.line + memchr::memchr_iter(b'\n', before).count() as u64, offset - last),
            None => (self.line, self.column + offset),
        }
    }

    pub fn advance(&mut self, length: usize) {
        (self.line, self.column) = self.place(length);
        self.start += length;
    }

    pub fn error(&self, offset: usize, message: impl Into<String>) -> ReadError {
        let (line, column) = self.place(offset);
        ReadError { line, column, message: message.into() }
    }

    /// Lengthens the window, unless the input is used up. It at least doubles, so that reading an
    /// expression again after each call takes linear time in all.
    pub fn extend(&mut self) -> Result<bool, ReadError> {
        let old_length = self.end - self.start;
        self.buffer.drain(..self.start);
        (self.start, self.end) = (0, old_length);
        while self.end == old_length && !self.at_end {
            let known = self.buffer.len();
            if known >= MAX_INSN_BYTES {
                let megabytes = MAX_INSN_BYTES >> 20;
                return Err(self.error(0, format!("this insn or line does not end within {megabytes} MB")));
            }
            let wanted = CHUNK_BYTES.max(known);
            self.buffer.reserve(wanted);
            let read = self.input.by_ref().take(wanted as u64).read_to_end(&mut self.buffer);
            self.at_end = read.map_err(|error| self.error(known, error.to_string()))? < wanted;
            if let Some(offset) = memchr::memchr(0, &self.buffer[known..]) {
                let message = "this is binary data or UTF-16, not RTL text: it holds a NUL byte";
                return Err(self.error(known + offset, message));
            }
            let after_last_line = memchr::memrchr(b'\n', &self.buffer).map_or(0, |last| last + 1);
            self.end = if self.at_end { self.buffer.len() } else { after_last_line.max(old_length) };
        }
        Ok(self.end > old_length)
    }
}
