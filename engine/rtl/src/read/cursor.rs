//! The tokens of RTL text. GCC escapes nothing in strings and annotations, so where one ends depends on its place.

use crate::Poly;

#[derive(Debug)]
pub(super) enum Problem {
    /// The text ended first; more of it may complete the expression.
    Unfinished,
    Malformed(String),
    OverLimit(String),
}

#[derive(Debug)]
pub(super) struct Failure {
    pub at: usize,
    pub problem: Problem,
}

pub(super) type Parsed<T> = Result<T, Box<Failure>>;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    pub text: &'t [u8],
    pub at: usize,
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0;
        while byte < 256 {
            table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_';
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// The start of `text`, safe to show in a message.
pub(super) fn shown(text: &[u8]) -> String {
    String::from_utf8_lossy(&text[..text.len().min(40)]).escape_default().to_string()
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t [u8]) -> Cursor<'t> {
        Cursor { text, at: 0 }
    }

    pub fn rest(&self) -> &'t [u8] {
        &self.text[self.at..]
    }

    #[cold]
    pub fn fail<T>(&self, problem: Problem) -> Parsed<T> {
        Err(Box::new(Failure { at: self.at, problem }))
    }

    #[cold]
    pub fn malformed<T>(&self, message: impl Into<String>) -> Parsed<T> {
        self.fail(Problem::Malformed(message.into()))
    }

    /// Blames `word`, which was just read.
    #[cold]
    pub fn unknown<T>(&mut self, what: &str, word: &[u8]) -> Parsed<T> {
        self.at -= word.len();
        if word.is_empty() {
            return self.expected(&format!("the name of {what}"));
        }
        self.malformed(format!("`{}` is not {what} of this compiler", shown(word)))
    }

    #[cold]
    pub fn expected<T>(&mut self, what: &str) -> Parsed<T> {
        if self.peek().is_none() {
            return self.fail(Problem::Unfinished);
        }
        let found = self.rest().split(u8::is_ascii_whitespace).next().unwrap_or_default();
        self.malformed(format!("expected {what}, found `{}`", shown(found)))
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.get(self.at)?;
            if byte > b' ' && byte != b';' {
                return Some(byte);
            } else if byte == b';' {
                self.at += memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len());
            } else if byte.is_ascii_whitespace() {
                self.at += 1;
            } else {
                return Some(byte);
            }
        }
    }

    #[inline]
    pub fn at_digit(&mut self) -> bool {
        self.peek().is_some_and(|byte| byte.is_ascii_digit())
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        self.peek();
        self.eat_adjacent(byte)
    }

    #[inline]
    pub fn eat_adjacent(&mut self, byte: u8) -> bool {
        let found = self.text.get(self.at) == Some(&byte);
        self.at += usize::from(found);
        found
    }

    #[inline]
    pub fn eat_text(&mut self, text: &str) -> bool {
        let found = self.peek().is_some() && self.rest().starts_with(text.as_bytes());
        self.at += if found { text.len() } else { 0 };
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Parsed<()> {
        if self.eat(byte) { Ok(()) } else { self.expected(&format!("`{}`", char::from(byte))) }
    }

    #[inline]
    fn take(&mut self, length: usize) -> &'t [u8] {
        self.at += length;
        &self.text[self.at - length..self.at]
    }

    #[inline]
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'t [u8] {
        let rest = self.rest();
        self.take(rest.iter().position(|&byte| !wanted(byte)).unwrap_or(rest.len()))
    }

    #[inline]
    pub fn word(&mut self) -> &'t [u8] {
        self.peek();
        self.take_while(is_word_byte)
    }

    /// Decimal or hexadecimal. Values up to `u64::MAX` wrap, as GCC prints negative ones in hexadecimal.
    #[inline]
    pub fn integer(&mut self) -> Parsed<i64> {
        self.peek();
        let start = self.at;
        let negative = self.eat_adjacent(b'-');
        let word = self.take_while(is_word_byte);
        let (digits, radix) = word.strip_prefix(b"0x").map_or((word, 10), |digits| (digits, 16));
        let add = |value: u64, &digit| {
            value.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
        };
        match digits.iter().try_fold(0, add).filter(|_| !digits.is_empty()) {
            Some(value) if !negative => Ok(value as i64),
            Some(value) if value <= 1 << 63 => Ok((value as i64).wrapping_neg()),
            _ => {
                self.at = start;
                self.expected("an integer of at most 64 bits")
            }
        }
    }

    #[inline]
    pub fn number<T: TryFrom<i64>>(&mut self) -> Parsed<T> {
        self.peek();
        let start = *self;
        T::try_from(self.integer()?).or_else(|_| start.malformed("this number is out of range"))
    }

    /// An insn's uid. `-fdump-unnumbered` prints `#` for every one but the 0 that stands for no insn.
    #[inline]
    pub fn uid(&mut self) -> Parsed<u32> {
        if self.eat(b'#') { Ok(1) } else { self.number() }
    }

    /// `4` or `[4, 4]`.
    pub fn poly(&mut self) -> Parsed<Poly> {
        if !self.eat(b'[') {
            return self.integer().map(Poly::from);
        }
        let constant = self.integer()?;
        let factor = if self.eat(b',') { self.integer()? } else { 0 };
        self.expect(b']')?;
        Ok(Poly(constant, factor))
    }

    /// The text before the next `end`, which is left unread.
    pub fn until(&mut self, end: u8) -> Parsed<&'t [u8]> {
        self.until_followed_by(end, |_| true)
    }

    /// The text before the first `end` after which `follows` holds.
    pub fn until_followed_by(&mut self, end: u8, follows: impl Fn(Cursor<'t>) -> bool) -> Parsed<&'t [u8]> {
        let is_end = |offset: &usize| follows(Cursor { text: self.text, at: self.at + offset + 1 });
        match memchr::memchr_iter(end, self.rest()).find(is_end) {
            Some(length) => Ok(self.take(length)),
            None => self.fail(Problem::Unfinished),
        }
    }

    /// The inside of `[...]`, if that comes next. It can hold C expressions, with brackets and strings of their own.
    #[inline]
    pub fn bracketed(&mut self) -> Parsed<Option<&'t [u8]>> {
        if !self.eat(b'[') {
            return Ok(None);
        }
        let (rest, mut length, mut depth, mut in_string) = (self.rest(), 0, 0u32, false);
        while let Some(&byte) = rest.get(length) {
            match byte {
                b'\\' if in_string => length += 1,
                b'"' => in_string = !in_string,
                b'[' if !in_string => depth += 1,
                b']' if !in_string && depth > 0 => depth -= 1,
                b']' if !in_string => {
                    self.at += length + 1;
                    return Ok(Some(&rest[..length]));
                }
                _ => {}
            }
            length += 1;
        }
        self.fail(Problem::Unfinished)
    }

    /// `("text")`, `"text"` or, as `None`, `(nil)`. It ends at the first `")` after which `follows` holds.
    pub fn string(&mut self, follows: impl Fn(Cursor<'t>) -> bool) -> Parsed<Option<&'t [u8]>> {
        if self.eat_text("(nil)") {
            return Ok(None);
        }
        let in_parentheses = self.eat(b'(');
        self.expect(b'"')?;
        let is_end = |mut after: Cursor<'t>| !in_parentheses || after.eat_adjacent(b')') && follows(after);
        let text = self.until_followed_by(b'"', is_end)?;
        self.at += 1 + usize::from(in_parentheses);
        Ok(Some(text))
    }

    /// The `file:line` that ends an `asm_input` or `asm_operands`. It has no quote, and may be empty.
    pub fn asm_location(&mut self) -> Parsed<&'t [u8]> {
        if self.peek() == Some(b')') {
            return Ok(b"");
        }
        let rest = self.rest();
        for end in memchr::memchr2_iter(b')', b'"', rest) {
            let location = rest[..end].trim_ascii_end();
            let line_digits = location.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
            if rest[end] == b'"' {
                return self.expected("`file:line` or `)`");
            } else if line_digits > 0 && location[..location.len() - line_digits].ends_with(b":") {
                return Ok(self.take(location.len()));
            }
        }
        self.fail(Problem::Unfinished)
    }
}
