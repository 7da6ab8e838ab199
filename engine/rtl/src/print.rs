//! RTL as text, in the form of GCC's dumps, which the reader takes back.

use crate::names::FLAG_LETTERS;
use crate::{Arena, Code, Mode, Names, Rtx, Str, field};
use std::fmt::{self, Write};

/// Prints on one line with `{}`, and indented as in a dump with `{:#}`.
pub struct DisplayRtx<'a> {
    arena: &'a Arena,
    names: &'a Names,
    x: Rtx,
}

impl Arena {
    pub fn display<'a>(&'a self, x: Rtx, names: &'a Names) -> DisplayRtx<'a> {
        DisplayRtx { arena: self, names, x }
    }
}

impl fmt::Display for DisplayRtx<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        Printer { arena: self.arena, names: self.names, out, depth: 0, after_close: false }.expression(self.x)
    }
}

struct Printer<'a, 'f> {
    arena: &'a Arena,
    names: &'a Names,
    out: &'a mut fmt::Formatter<'f>,
    depth: usize,
    /// An expression that follows another starts a new line.
    after_close: bool,
}

impl Printer<'_, '_> {
    fn separate(&mut self) -> fmt::Result {
        if std::mem::take(&mut self.after_close) && self.out.alternate() {
            write!(self.out, "\n{:1$}", "", self.depth * 4)
        } else {
            self.out.write_char(' ')
        }
    }

    fn operand(&mut self, x: Rtx) -> fmt::Result {
        self.separate()?;
        self.expression(x)
    }

    fn text(&mut self, before: &str, word: u64, after: &str) -> fmt::Result {
        match self.arena.bytes(Str(word as u32)) {
            b"" => Ok(()),
            text => write!(self.out, "{before}{}{after}", String::from_utf8_lossy(text)),
        }
    }

    fn expression(&mut self, x: Rtx) -> fmt::Result {
        if x.is_null() {
            self.after_close = true;
            return self.out.write_str("(nil)");
        }
        let (arena, code, mode) = (self.arena, self.arena.code(x), self.arena.mode(x));
        write!(self.out, "({}", arena.codes.name(code))?;
        for (letter, _) in FLAG_LETTERS.into_iter().filter(|&(_, flag)| arena.flags(x).contains(flag)) {
            write!(self.out, "/{}", char::from(letter))?;
        }
        // A call's list of used registers has true modes where other lists have kinds of note.
        let is_usage = || {
            arena.try_xexp(x, 0).is_some_and(|first| matches!(arena.code(first), Code::USE | Code::CLOBBER))
        };
        let note = self.names.reg_notes.name(mode.0.into()).filter(|_| code.is_list() && !is_usage());
        if let Some(name) =
            note.or_else(|| Some(&*arena.modes.get(mode).filter(|_| mode != Mode::VOID)?.name))
        {
            write!(self.out, ":{name}")?;
        } else if mode != Mode::VOID {
            write!(self.out, ":{}", self.names.reg_notes.name(mode.0.into()).unwrap_or("?"))?;
        }
        self.depth += 1;
        self.fields(x, code)?;
        self.depth -= 1;
        self.after_close = true;
        self.out.write_char(')')
    }

    fn fields(&mut self, x: Rtx, code: Code) -> fmt::Result {
        let arena = self.arena;
        match code {
            Code::REG => self.reg(x),
            Code::MEM => self.mem(x),
            Code::CONST_VECTOR => self.const_vector(x),
            Code::CONST_POLY_INT => write!(self.out, " {}", arena.poly_int(x).unwrap_or_default()),
            Code::CONST_DOUBLE if arena.mode(x) != Mode::VOID => {
                let real = arena.real(x).unwrap_or_default();
                write!(self.out, " {real} [{}]", real.hexadecimal())
            }
            Code::CONST_WIDE_INT => {
                let mut words = arena.wide_int(x).unwrap_or_default().iter().rev();
                write!(self.out, " {:#x}", words.next().unwrap_or(&0))?;
                words.try_for_each(|word| write!(self.out, "{word:016x}"))
            }
            Code::SYMBOL_REF => {
                self.field(x, 0)?;
                if arena.u2(x) != 0 {
                    write!(self.out, " [flags {:#x}]", arena.u2(x))?;
                }
                self.text(" ", arena.field(x, 1), "")
            }
            Code::LABEL_REF => match (arena.code(arena.xexp(x, 0)), arena.xexp(x, 0)) {
                (Code::NOTE, note) => write!(self.out, " [{} deleted]", arena.u2(note)),
                (Code::CODE_LABEL | Code::UNKNOWN, _) => self.field(x, 0),
                (_, target) => self.operand(target),
            },
            _ if code.is_in_chain() => self.chain_member(x, code),
            _ => {
                (0..arena.format(x).len()).try_for_each(|index| self.field(x, index))?;
                self.out.write_str(if code == Code::VAR_LOCATION && arena.u2(x) != 0 {
                    " [uninit]"
                } else {
                    ""
                })
            }
        }
    }

    fn field(&mut self, x: Rtx, index: usize) -> fmt::Result {
        let (arena, code, word) = (self.arena, self.arena.code(x), self.arena.field(x, index));
        match (arena.format(x)[index], code) {
            (b'e', _) | (b'0', Code::ENTRY_VALUE) => self.operand(Rtx::from_address(word)),
            (b'E' | b'V', _) => self.vector(arena.vec_words(arena.xvec(x, index)), |_| Ok(())),
            (b'i' | b'L', _) if code.location_field() == Some(index) => self.text(" ", word, ""),
            (b'i', Code::UNSPEC | Code::UNSPEC_VOLATILE) => {
                let volatile = self.names.volatile_unspecs.name(word as u32).filter(|_| code != Code::UNSPEC);
                match volatile.or(self.names.unspecs.name(word as u32)) {
                    Some(name) => write!(self.out, " {name}"),
                    None => write!(self.out, " {}", word as i32),
                }
            }
            (b'i' | b'n' | b'L', _) => write!(self.out, " {}", word as i32),
            (b'w', _) if word == 0 => self.out.write_str(" 0 [0]"),
            (b'w', _) => write!(self.out, " {} [{word:#x}]", word as i64),
            (b'p', _) => write!(self.out, " {}", arena.subreg_byte(x).unwrap_or_default()),
            (b'u', _) => write!(self.out, " {}", arena.u2(Rtx::from_address(word))),
            (b's' | b'S' | b'T', _) if word == 0 => self.out.write_str(" (nil)"),
            (b's' | b'S' | b'T', _) => {
                write!(self.out, " (\"{}\")", String::from_utf8_lossy(arena.bytes(Str(word as u32))))
            }
            (b't', _) | (b'0', Code::VALUE | Code::DEBUG_EXPR) => self.text(" ", word, ""),
            _ => Ok(()),
        }
    }

    fn vector(&mut self, elements: &[u64], tail: impl FnOnce(&mut Self) -> fmt::Result) -> fmt::Result {
        self.separate()?;
        self.out.write_char('[')?;
        self.depth += 1;
        for run in elements.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(u16::MAX.into())) {
            self.after_close = true;
            self.operand(Rtx::from_address(run[0]))?;
            if run.len() > 1 {
                write!(self.out, " repeated x{}", run.len())?;
            }
        }
        tail(self)?;
        self.depth -= 1;
        if !elements.is_empty() {
            self.separate()?;
        }
        self.after_close = true;
        self.out.write_char(']')
    }

    fn const_vector(&mut self, x: Rtx) -> fmt::Result {
        let elements = self.arena.vec_words(self.arena.xvec(x, 0));
        let is_scalable = self.arena.modes.info(self.arena.mode(x)).nunits.constant().is_none();
        let Some(encoding) = self.arena.vector_encoding(x).filter(|_| is_scalable) else {
            return self.field(x, 0);
        };
        let (first, rest) = elements.split_at(encoding.patterns.min(elements.len()));
        if rest.is_empty() {
            self.out.write_str(" repeat")?;
            return self.field(x, 0);
        }
        self.vector(first, |printer| {
            printer.separate()?;
            match (encoding.elements_per_pattern, encoding.patterns) {
                (2, _) => printer.out.write_str("repeat")?,
                (_, 1) => printer.out.write_str("stepped")?,
                (_, patterns) => write!(printer.out, "stepped (interleave {patterns})")?,
            }
            printer.vector(rest, |_| Ok(()))
        })
    }

    fn reg(&mut self, x: Rtx) -> fmt::Result {
        let regno = self.arena.regno(x).unwrap_or_default();
        write!(self.out, " {regno}")?;
        if let Some(name) = self.names.register(regno, self.arena.registers.first_pseudo) {
            write!(self.out, " {name}")?;
        }
        self.text(" [", self.arena.field(x, 1), "]")?;
        if self.arena.u2(x) != regno {
            write!(self.out, " [{}]", self.arena.u2(x))?;
        }
        Ok(())
    }

    fn mem(&mut self, x: Rtx) -> fmt::Result {
        self.field(x, 0)?;
        let Some(attrs) = self.arena.mem_attrs(x) else { return Ok(()) };
        write!(self.out, " [{} ", attrs.alias_set)?;
        self.text("", attrs.expr.0.into(), "")?;
        attrs.offset.map_or(Ok(()), |offset| write!(self.out, "+{offset}"))?;
        attrs.size.map_or(Ok(()), |size| write!(self.out, " S{size}"))?;
        if attrs.alignment != 1 {
            write!(self.out, " A{}", attrs.alignment)?;
        }
        if attrs.address_space != 0 {
            write!(self.out, " AS{}", attrs.address_space)?;
        }
        self.out.write_char(']')
    }

    fn chain_member(&mut self, x: Rtx, code: Code) -> fmt::Result {
        let arena = self.arena;
        write!(self.out, " {}", arena.u2(x))?;
        self.field(x, field::PREVIOUS)?;
        self.field(x, field::NEXT)?;
        match code {
            Code::BARRIER => Ok(()),
            Code::JUMP_TABLE_DATA => self.field(x, field::PATTERN),
            Code::CODE_LABEL => {
                self.field(x, field::LABEL_NUMBER)?;
                self.field(x, field::LABEL_NAME)?;
                write!(self.out, " [{} uses]", arena.field(x, field::LABEL_USES) as i32)
            }
            Code::NOTE => {
                self.text(" ", arena.field(x, field::NOTE_DATA), "")?;
                let kind = self.names.insn_notes.name(arena.field(x, field::NOTE_KIND) as u32);
                write!(self.out, " {}", kind.unwrap_or("?"))?;
                if arena.field(x, field::LABEL_NUMBER) == 0 {
                    Ok(())
                } else {
                    self.field(x, field::LABEL_NUMBER)
                }
            }
            _ => {
                self.field(x, field::PATTERN)?;
                self.text(" ", arena.field(x, field::LOCATION), "")?;
                self.field(x, field::INSN_CODE)?;
                self.field(x, field::NOTES)?;
                match code {
                    Code::CALL_INSN => self.field(x, field::CALL_USAGE),
                    Code::JUMP_INSN => self.jump_target(Rtx::from_address(arena.field(x, field::JUMP_LABEL))),
                    _ => Ok(()),
                }
            }
        }
    }

    fn jump_target(&mut self, target: Rtx) -> fmt::Result {
        match target {
            Rtx::NULL => Ok(()),
            Rtx::RETURN => self.out.write_str(" -> return"),
            Rtx::SIMPLE_RETURN => self.out.write_str(" -> simple_return"),
            label => write!(self.out, " -> {}", self.arena.u2(label)),
        }
    }
}
