//! One expression, field by field as `rtl.def` describes it.

use super::cursor::{Cursor, Parsed, Problem, is_word_byte};
use super::{MAX_DEPTH, MAX_NODES};
use crate::names::FLAG_LETTERS;
use crate::{Arena, Code, Flags, Mode, Names, Rtx, Str};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) type Elements = SmallVec<[Rtx; 16]>;

/// What the dump says about the outermost insn, apart from the node itself.
#[derive(Clone, Copy, Default)]
pub(super) struct Listing {
    pub previous: u32,
    pub next: u32,
    pub block: Option<u32>,
    pub pattern_name: Str,
}

pub(super) struct Parser<'a> {
    pub input: Cursor<'a>,
    pub arena: &'a mut Arena,
    pub names: &'a Names,
    /// The labels of the function, by uid.
    pub labels: &'a mut FxHashMap<u32, Rtx>,
    pub listing: Listing,
    pub in_whole_insn: bool,
    pub depth: usize,
    /// With each `repeated` counted in full.
    pub nodes: usize,
    /// The address of the insn's first `(mem:BLK (scratch))`.
    pub any_address: Option<Rtx>,
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Parsed<Rtx> {
        if self.input.eat_text("(nil)") {
            return Ok(Rtx::NULL);
        }
        self.input.expect(b'(')?;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return self.input.fail(Problem::OverLimit(format!("RTL is nested more than {MAX_DEPTH} deep")));
        }
        self.count_nodes(1)?;
        let name = self.input.word();
        let Some(code) = self.arena.codes.by_name(name).filter(|&code| code != Code::UNKNOWN) else {
            return self.input.unknown("an RTL code", name);
        };
        let flags = self.flags()?;
        let mode = self.mode(code)?;
        let x = match code {
            Code::REG => self.reg(mode, flags)?,
            Code::CONST_INT => self.const_int()?,
            Code::CONST_WIDE_INT => self.const_wide_int()?,
            Code::CONST_POLY_INT => self.const_poly_int(mode)?,
            Code::CONST_DOUBLE => self.const_double(mode)?,
            Code::CONST_VECTOR => self.const_vector(mode)?,
            Code::PC | Code::RETURN | Code::SIMPLE_RETURN => self.arena.node(code, Mode::VOID, &[]),
            _ => {
                let x = self.unshared(code, mode)?;
                self.arena.set_flags(x, flags);
                x
            }
        };
        self.input.expect(b')')?;
        self.depth -= 1;
        Ok(x)
    }

    /// An expression that cannot be `(nil)`.
    pub fn operand(&mut self) -> Parsed<Rtx> {
        match self.expression()? {
            Rtx::NULL => self.input.malformed("`(nil)` cannot be an operand"),
            x => Ok(x),
        }
    }

    fn count_nodes(&mut self, count: usize) -> Parsed<()> {
        self.nodes = self.nodes.saturating_add(count);
        if self.nodes > MAX_NODES {
            return self.input.fail(Problem::OverLimit(format!("an insn has more than {MAX_NODES} parts")));
        }
        Ok(())
    }

    fn flags(&mut self) -> Parsed<Flags> {
        let mut flags = Flags::NONE;
        while self.input.eat_adjacent(b'/') {
            let word = self.input.take_while(is_word_byte);
            match FLAG_LETTERS.iter().find(|(letter, _)| word == [*letter]) {
                Some(&(_, flag)) => flags = flags | flag,
                None => return self.input.unknown("an RTL flag", word),
            }
        }
        Ok(flags)
    }

    /// A list of notes has the note's kind in place of a mode.
    fn mode(&mut self, code: Code) -> Parsed<Mode> {
        if !self.input.eat_adjacent(b':') {
            return Ok(Mode::VOID);
        }
        let name = self.input.take_while(is_word_byte);
        let note = || self.names.reg_notes.number(name).map(|kind| Mode(kind as u16));
        let mode = if code.is_list() { note() } else { None }.or_else(|| self.arena.modes.by_name(name));
        mode.map_or_else(|| self.input.unknown("a mode", name), Ok)
    }

    fn unshared(&mut self, code: Code, mode: Mode) -> Parsed<Rtx> {
        match code {
            Code::MEM => self.mem(mode),
            Code::SYMBOL_REF => self.symbol_ref(mode),
            Code::LABEL_REF => self.label_ref(mode),
            Code::SUBREG => self.subreg(mode),
            _ if code.is_in_chain() => self.chain_member(code, mode),
            _ => {
                let x = self.arena.alloc(code, mode);
                for index in 0..self.arena.codes.format(code).len() {
                    let word = self.field(code, index)?;
                    self.arena.set_field(x, index, word);
                }
                if code == Code::VAR_LOCATION && self.input.eat_text("[uninit]") {
                    self.arena.set_u2(x, 1);
                }
                Ok(x)
            }
        }
    }

    fn field(&mut self, code: Code, index: usize) -> Parsed<u64> {
        Ok(match (self.arena.codes.format(code)[index], code) {
            (b'e', _) if code.is_list() || code == Code::VAR_LOCATION => self.expression()?.address(),
            (b'e', _) | (b'0', Code::ENTRY_VALUE) => self.operand()?.address(),
            (b'E' | b'V', _) => {
                let elements = self.vector()?;
                self.arena.rtvec(&elements).0.into()
            }
            (b'i' | b'L', _) if code.location_field() == Some(index) => {
                let location = self.input.asm_location()?;
                if location.is_empty() { 0 } else { self.arena.intern(location).0.into() }
            }
            (b'i', Code::UNSPEC | Code::UNSPEC_VOLATILE) => self.unspec_number(code)?.into(),
            (b'i' | b'n' | b'L', _) => (self.input.number::<i32>()? as u32).into(),
            (b'w', _) => self.wide_field()? as u64,
            (b's' | b'S' | b'T', _) => self.string(code, index)?.0.into(),
            (b'u', _) => match self.input.uid()? {
                0 => 0,
                uid => self.label(uid).address(),
            },
            (b't', Code::VAR_LOCATION) => {
                let decl = self.input.until(b'(')?;
                self.arena.annotation(decl.trim_ascii()).0.into()
            }
            (b't', _) | (b'0', Code::VALUE | Code::DEBUG_EXPR) => {
                let text = self.input.until(b')')?;
                self.arena.intern(text.trim_ascii()).0.into()
            }
            _ => 0,
        })
    }

    /// An integer that may be followed by its hexadecimal form.
    pub fn wide_field(&mut self) -> Parsed<i64> {
        let value = self.input.integer()?;
        self.input.bracketed()?;
        Ok(value)
    }

    fn vector(&mut self) -> Parsed<Elements> {
        self.input.expect(b'[')?;
        let elements = self.elements()?;
        self.input.expect(b']')?;
        Ok(elements)
    }

    pub fn elements(&mut self) -> Parsed<Elements> {
        let mut elements = Elements::new();
        while self.input.peek() == Some(b'(') {
            let nodes_before = self.nodes;
            let element = self.operand()?;
            elements.push(element);
            if self.input.eat_text("repeated") {
                self.input.expect(b'x')?;
                let more = usize::from(self.input.number::<u16>()?).saturating_sub(1);
                self.count_nodes(more * (self.nodes - nodes_before))?;
                elements.extend(std::iter::repeat_n(element, more));
            }
        }
        Ok(elements)
    }

    fn unspec_number(&mut self, code: Code) -> Parsed<u32> {
        if self.input.at_digit() || self.input.peek() == Some(b'-') {
            return Ok(self.input.number::<i32>()? as u32);
        }
        let name = self.input.word();
        let (plain, volatile) = (&self.names.unspecs, &self.names.volatile_unspecs);
        let (first, second) = if code == Code::UNSPEC { (plain, volatile) } else { (volatile, plain) };
        let number = first.number(name).or_else(|| second.number(name));
        number.map_or_else(|| self.input.unknown("an unspec", name), Ok)
    }

    /// The text of an `asm` can hold `")`, so its end is told by the fields that come after it.
    pub fn string(&mut self, code: Code, index: usize) -> Parsed<Str> {
        let follows = |mut after: Cursor| match (code, index) {
            (Code::ASM_INPUT, _) => after.asm_location().is_ok(),
            (Code::ASM_OPERANDS, 0) => {
                after.eat_text("(\"")
                    && after.until(b'"').is_ok()
                    && after.eat_text("\")")
                    && after.at_digit()
            }
            _ => true,
        };
        Ok(match self.input.string(follows)? {
            None => Str(0),
            Some(text) if text.contains(&b'\r') => {
                self.arena.intern(String::from_utf8_lossy(text).replace("\r\n", "\n"))
            }
            Some(text) => self.arena.intern(text),
        })
    }
}
