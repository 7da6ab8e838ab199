//! Registers, memory, symbols and constants, which dumps print in forms of their own.

use super::cursor::{Cursor, Parsed, shown};
use super::expression::Parser;
use crate::names::VIRTUAL_REGISTERS;
use crate::{Code, Flags, MemAttrs, Mode, ModeClass, Poly, Real, RealClass, Rtx, Str};
use smallvec::SmallVec;

/// No mode is wider.
const MAX_WIDE_INT_WORDS: usize = 128;

impl<'a> Parser<'a> {
    /// `10 a0 [orig:149 x ] [149]`, where a hard register needs only its number or its name.
    pub fn reg(&mut self, mode: Mode, flags: Flags) -> Parsed<Rtx> {
        let regno = self.regno()?;
        let (mut attrs, mut original) = (None, regno);
        while let Some(text) = self.input.bracketed()? {
            match Cursor::new(text).number() {
                Ok(number) if text.iter().all(u8::is_ascii_digit) => original = number,
                _ => attrs = Some(text),
            }
        }
        // Once it is eliminated, a frame pointer is a register like any other. In a dump, what tells the
        // shared node from such a use is `/f`; bare RTL may leave that out.
        let is_plain = attrs.is_none() && original == regno;
        let is_pointer = flags == Flags::FRAME_RELATED
            || !self.in_whole_insn
            || regno == self.arena.registers.stack_pointer;
        if let Some(shared) = self.arena.shared_reg(mode, regno).filter(|_| is_plain && is_pointer) {
            return Ok(shared);
        }
        let reg = self.arena.unshared_reg(mode, regno);
        self.arena.set_flags(reg, flags);
        self.arena.set_u2(reg, original);
        if let Some(text) = attrs {
            let text = self.arena.annotation(text);
            self.arena.set_field(reg, 1, text.0.into());
        }
        Ok(reg)
    }

    fn regno(&mut self) -> Parsed<u32> {
        let first_pseudo = self.arena.registers.first_pseudo;
        if self.input.eat(b'<') {
            let offset = self.input.number::<u16>()?;
            self.input.expect(b'>')?;
            return Ok(self.arena.registers.first_real_pseudo() + u32::from(offset));
        }
        let number = if self.input.at_digit() { Some(self.input.number::<i32>()? as u32) } else { None };
        let name = self.register_name();
        let Some(regno) = number else {
            let virtuals = (first_pseudo..).zip(VIRTUAL_REGISTERS);
            let as_virtual =
                || virtuals.clone().find(|(_, known)| known.as_bytes() == name).map(|found| found.0);
            let regno = self.names.registers.number(name).or_else(as_virtual);
            return regno.map_or_else(|| self.input.unknown("a register", name), Ok);
        };
        match self.names.register(regno, first_pseudo) {
            _ if name.is_empty() => Ok(regno),
            Some(known) if known.as_bytes() == name => Ok(regno),
            None if regno < first_pseudo => Ok(regno),
            known => {
                self.input.at -= name.len();
                let (known, name) = (known.unwrap_or("a pseudo"), shown(name));
                self.input.malformed(format!(
                    "register {regno} is {known} here, not `{name}`: is this RTL from another compiler?"
                ))
            }
        }
    }

    /// A name can have parentheses, as in `st(1)`.
    fn register_name(&mut self) -> &'a [u8] {
        self.input.peek();
        let start = self.input.at;
        let name = self.input.take_while(|byte| byte > b' ' && !matches!(byte, b')' | b'['));
        if name.contains(&b'(') {
            self.input.eat_adjacent(b')');
        }
        &self.input.text[start..self.input.at]
    }

    pub fn subreg(&mut self, mode: Mode) -> Parsed<Rtx> {
        let inner = self.operand()?;
        let byte = self.input.poly()?;
        if u16::try_from(byte.0).is_err() || u16::try_from(byte.1).is_err() {
            return self.input.malformed("a subreg's offset must be from 0 to 65535");
        }
        Ok(self.arena.subreg(mode, inner, byte))
    }

    /// The address, then `[alias-set expression+offset Ssize Aalignment ASspace]`.
    pub fn mem(&mut self, mode: Mode) -> Parsed<Rtx> {
        let mut address = self.operand()?;
        // A memory barrier repeats this `mem` with `match_dup`, which takes only the very same `scratch`.
        // Dumps do not show that it is shared.
        if mode == Mode::BLK && self.arena.code(address) == Code::SCRATCH {
            let first = *self.any_address.get_or_insert(address);
            address = if self.arena.mode(first) == self.arena.mode(address) { first } else { address };
        }
        let mem = self.arena.mem(mode, address);
        let Some(mut text) = self.input.bracketed()? else { return Ok(mem) };
        let address_space = take_last(&mut text, b"AS").map_or(0, |space| space.0 as u8);
        let alignment = take_last(&mut text, b"A").map_or(1, |bits| bits.0 as u32);
        let size = take_last(&mut text, b"S");
        let offset = take_last(&mut text, b"+");
        let mut head = Cursor::new(text);
        let digits = head.take_while(|byte| byte.is_ascii_digit() || byte == b'-');
        let alias_set = if digits.is_empty() { 0 } else { Cursor::new(digits).number().unwrap_or(0) };
        let expr = head.rest().trim_ascii();
        let expr = if expr.is_empty() { Str(0) } else { self.arena.annotation(expr) };
        self.arena.set_mem_attrs(mem, MemAttrs { alias_set, expr, offset, size, alignment, address_space });
        Ok(mem)
    }

    /// `("f") [flags 0x41] <function_decl 0x7f00 f>`
    pub fn symbol_ref(&mut self, mode: Mode) -> Parsed<Rtx> {
        let Some(name) = self.input.string(|_| true)? else {
            return self.input.malformed("a symbol needs a name");
        };
        let mut flags = 0;
        if self.input.eat(b'[') {
            if !self.input.eat_text("flags") {
                return self.input.expected("`flags`");
            }
            flags = self.input.number()?;
            self.input.expect(b']')?;
        }
        let symbol = self.arena.symbol_ref(mode, name, flags);
        if self.input.peek() == Some(b'<') {
            let start = self.input.at;
            self.input.until_followed_by(b'>', |after| after.rest().trim_ascii_start().starts_with(b")"))?;
            self.input.at += 1;
            let decl = self.arena.annotation(&self.input.text[start..self.input.at]);
            self.arena.set_field(symbol, 1, decl.0.into());
        }
        Ok(symbol)
    }

    /// `12`, `[12 deleted]`, or an expression that stands where a label is yet to come.
    pub fn label_ref(&mut self, mode: Mode) -> Parsed<Rtx> {
        if self.input.peek() == Some(b'(') {
            let target = self.operand()?;
            return Ok(self.arena.label_ref(mode, target));
        }
        let is_deleted = self.input.eat(b'[');
        let uid = self.input.uid()?;
        let label = self.label(uid);
        if is_deleted {
            self.input.until(b']')?;
            self.input.expect(b']')?;
            self.mark_deleted(label);
        }
        Ok(self.arena.label_ref(mode, label))
    }

    pub fn const_int(&mut self) -> Parsed<Rtx> {
        let value = self.wide_field()?;
        Ok(self.arena.const_int(value))
    }

    pub fn const_poly_int(&mut self, mode: Mode) -> Parsed<Rtx> {
        let value = self.input.poly()?;
        Ok(self.arena.const_poly_int(mode, value))
    }

    /// Sixteen digits to a word; the top word carries the sign.
    pub fn const_wide_int(&mut self) -> Parsed<Rtx> {
        self.input.eat_text("0x");
        let digits = self.input.take_while(|byte| byte.is_ascii_hexdigit());
        if digits.is_empty() || digits.len() > MAX_WIDE_INT_WORDS * 16 {
            self.input.at -= digits.len();
            return self.input.expected(&format!("a hexadecimal number of up to {MAX_WIDE_INT_WORDS} words"));
        }
        let value = |digit: &u8| i64::from(char::from(*digit).to_digit(16).unwrap_or(0));
        let word = |digits: &[u8]| digits.iter().fold(0, |word, digit| word << 4 | value(digit));
        let words: SmallVec<[i64; 8]> = digits.rchunks(16).map(word).collect();
        Ok(self.arena.const_wide_int(&words))
    }

    /// `1.0e+0 [0x0.8p+1]`, where the second form is the exact one.
    pub fn const_double(&mut self, mode: Mode) -> Parsed<Rtx> {
        if mode == Mode::VOID {
            // A port without `const_wide_int` keeps a double-word integer here.
            let mut words = [0; 4];
            for word in &mut words {
                *word = if self.input.peek() == Some(b')') { 0 } else { self.wide_field()? as u64 };
            }
            return Ok(self.arena.const_double_of_words(mode, words));
        }
        self.input.peek();
        let mut start = self.input;
        let first = self.input.take_while(|byte| byte > b' ' && !matches!(byte, b')' | b'['));
        let exact = self.input.bracketed()?.map(<[u8]>::trim_ascii).filter(|text| text != b"N/A");
        let info = self.arena.modes.info(mode);
        let Some(value) = Real::parse(&String::from_utf8_lossy(exact.unwrap_or(first)), info) else {
            return start.expected("a floating-point number");
        };
        if exact.is_some()
            && info.class == ModeClass::Float
            && let Ok(rounded) = String::from_utf8_lossy(first).parse::<f64>()
            && (rounded - value.to_f64()).abs() > rounded.abs() * 1e-6 + f64::MIN_POSITIVE
        {
            return start.malformed("the number in brackets has another value; correct it or leave it out");
        }
        Ok(self.arena.const_double(mode, value))
    }

    /// `[a b]`, or for a scalable vector `repeat [a b]`, `[a repeat [b]]` or `[a stepped (interleave 1) [b c]]`.
    pub fn const_vector(&mut self, mode: Mode) -> Parsed<Rtx> {
        let start = self.input;
        let is_duplicate = self.input.eat_text("repeat");
        self.input.expect(b'[')?;
        let mut elements = self.elements()?;
        let (patterns, mut rounds) = (elements.len(), 1);
        if self.input.eat_text("repeat") {
            rounds = 2;
        } else if self.input.eat_text("stepped") {
            rounds = 3;
            self.input.until(b'[')?;
        }
        if rounds > 1 {
            self.input.expect(b'[')?;
            elements.extend(self.elements()?);
            self.input.expect(b']')?;
        }
        self.input.expect(b']')?;

        // A constant that was made before a `target` attribute made its mode scalable keeps all its elements.
        if is_duplicate && elements.chunks(patterns.max(1)).all(|round| *round == elements[..patterns]) {
            elements.truncate(patterns);
            rounds = 1;
        }
        let is_encoded = is_duplicate || rounds > 1;

        let info = self.arena.modes.info(mode);
        let divides = |count: i64| count.checked_rem(patterns as i64) == Some(0);
        let fits = match info.nunits {
            Poly(length, 0) if !is_encoded => length == patterns as i64,
            Poly(length, factor) => divides(length) && divides(factor) && elements.len() == patterns * rounds,
        };
        if !info.class.is_vector() || !fits || patterns == 0 {
            let (count, name) = (elements.len(), &info.name);
            return start.malformed(format!("{count} elements do not make a vector of mode {name}"));
        }
        let is_constant = |&element: &Rtx| self.arena.code(element) != Code::CONST_VECTOR;
        if !elements.iter().all(is_constant) {
            return start.malformed("a const_vector cannot hold another");
        }
        // A dump does not show a NaN's payload. A vector of negative ones is nearly always a mask.
        let is_mask = |&element: &Rtx| {
            self.arena
                .real(element)
                .is_some_and(|real| real.class == RealClass::Nan && real.negative && !real.signalling)
        };
        let mask = elements.iter().all(is_mask).then(|| self.arena.float_vector_of_ones(mode)).flatten();
        Ok(mask.unwrap_or_else(|| self.arena.const_vector_encoded(mode, patterns, &elements)))
    }
}

/// Takes `prefix` and a number from the end of `text`, if they are there. A prefix of letters must start a word.
fn take_last(text: &mut &[u8], prefix: &[u8]) -> Option<Poly> {
    let trimmed = text.trim_ascii_end();
    let start = match trimmed.last()? {
        b']' => memchr::memrchr(b'[', trimmed)?,
        b'0'..=b'9' => trimmed.iter().rposition(|byte| !byte.is_ascii_digit() && *byte != b'-')? + 1,
        _ => return None,
    };
    let before = trimmed[..start].strip_suffix(prefix)?;
    if prefix != b"+" && !before.last().is_none_or(u8::is_ascii_whitespace) {
        return None;
    }
    let value = Cursor::new(&trimmed[start..]).poly().ok()?;
    *text = before;
    Some(value)
}
