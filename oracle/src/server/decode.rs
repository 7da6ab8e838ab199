//! Reads the RTL that `plugin/send-rtl.h` writes.

use std::collections::HashMap;

use insnfuzz_rtl::read::MAX_DEPTH;
use insnfuzz_rtl::{Arena, Code, Flags, MemAttrs, Mode, Outcome, PoolConstant, Rtx, Sequence, Unsupported};

use super::encode::{NO_NODE, UnspecMap};
use super::wire::Reader;

/// cc1's number of a code that we cannot build. A reply that a wild write damaged ends this way too.
pub(super) struct Unreadable(pub u8);

impl Unreadable {
    /// `codes` has the name and the format of each of cc1's codes.
    pub fn outcome<T>(&self, codes: &[(String, String)]) -> Outcome<T> {
        let name = codes.get(usize::from(self.0)).map_or("?", |(name, _)| name);
        let what = format!("receiving a `{name}` from the compiler");
        Outcome::Unsupported(Box::new(Unsupported { what, place: String::new() }))
    }
}

pub(super) struct Decoder<'a, 'r> {
    pub arena: &'a mut Arena,
    pub codes: &'a [Option<Code>; 256],
    pub unspecs: &'a UnspecMap,
    /// Labels that are to get other numbers.
    pub labels: &'a HashMap<u32, u32>,
    pub reply: Reader<'r>,
    pub pool: Vec<PoolConstant>,
}

impl Decoder<'_, '_> {
    pub fn sequence(mut self) -> Result<Option<Sequence>, Unreadable> {
        if !self.reply.flag() {
            return Ok(None);
        }
        let mut insns = Vec::new();
        while !self.reply.is_empty() {
            insns.push(self.node(0)?);
        }
        Ok(Some(Sequence { insns, pool: self.pool }))
    }

    fn node(&mut self, depth: usize) -> Result<Rtx, Unreadable> {
        let header = self.reply.word();
        if header == NO_NODE {
            return Ok(Rtx::NULL);
        }
        let (number, flags) = (header as u8, Flags((header >> 8) as u8));
        let (mode, extra) = (Mode((header >> 16) as u16), (header >> 32) as u32);
        let is_sound = depth < MAX_DEPTH && self.arena.modes().get(mode).is_some();
        let code = self.codes[usize::from(number)].filter(|_| is_sound).ok_or(Unreadable(number))?;
        let Decoder { arena, reply, .. } = self;
        let x = match code {
            Code::PC | Code::RETURN | Code::SIMPLE_RETURN => return Ok(arena.node(code, mode, &[])),
            Code::CODE_LABEL => return Ok(arena.label(*self.labels.get(&extra).unwrap_or(&extra))),
            Code::CONST_INT => return Ok(arena.const_int(reply.word() as i64)),
            Code::CONST_POLY_INT => return Ok(arena.const_poly_int(mode, reply.poly())),
            Code::CONST_WIDE_INT => {
                let words: Vec<i64> = (0..extra as u8).map(|_| reply.word() as i64).collect();
                return Ok(arena.const_wide_int(&words));
            }
            Code::CONST_DOUBLE => {
                return Ok(arena.const_double_of_words(mode, std::array::from_fn(|_| reply.word())));
            }
            Code::CONST_VECTOR => {
                let patterns = usize::from(extra as u16);
                let elements = self.nodes(patterns * (extra >> 16 & 3) as usize, depth)?;
                if elements.is_empty() {
                    return Err(Unreadable(number));
                }
                return Ok(self.arena.const_vector_encoded(mode, patterns, &elements));
            }
            Code::REG => match arena.shared_reg(mode, extra) {
                Some(shared) => return Ok(shared),
                None => arena.unshared_reg(mode, extra),
            },
            Code::BARRIER => arena.alloc(code, mode),
            Code::INSN | Code::JUMP_INSN | Code::CALL_INSN | Code::JUMP_TABLE_DATA => {
                let pattern = self.node(depth + 1)?;
                self.arena.insn(code, 1, pattern)
            }
            Code::SYMBOL_REF => {
                let symbol = arena.symbol_ref(mode, reply.bytes(), extra);
                if flags.contains(Flags::UNCHANGING) {
                    let (mode, value) = (Mode(reply.word() as u16), self.node(depth + 1)?);
                    self.pool.push(PoolConstant { symbol, mode, value });
                }
                symbol
            }
            Code::MEM => {
                let address = self.node(depth + 1)?;
                let (alignment, address_space) = (self.reply.word() as u32, self.reply.word() as u8);
                let mem = self.arena.mem(mode, address);
                self.arena.set_mem_attrs(mem, MemAttrs { alignment, address_space, ..MemAttrs::default() });
                mem
            }
            Code::SUBREG => {
                let inner = self.node(depth + 1)?;
                self.arena.subreg(mode, inner, self.reply.poly())
            }
            _ if code.is_in_chain() => return Err(Unreadable(number)),
            _ => self.fields(code, mode, depth)?,
        };
        self.arena.set_flags(x, flags);
        Ok(x)
    }

    fn nodes(&mut self, count: usize, depth: usize) -> Result<Vec<Rtx>, Unreadable> {
        (0..count.min(self.reply.0.len())).map(|_| self.node(depth + 1)).collect()
    }

    fn fields(&mut self, code: Code, mode: Mode, depth: usize) -> Result<Rtx, Unreadable> {
        let x = self.arena.alloc(code, mode);
        for index in 0..self.arena.format(x).len() {
            let word = match self.arena.format(x)[index] {
                b'e' | b'u' => self.node(depth + 1)?.address(),
                b'E' => {
                    let count = self.reply.word() as usize;
                    let elements = self.nodes(count, depth)?;
                    self.arena.rtvec(&elements).0.into()
                }
                b'i' if matches!(code, Code::UNSPEC | Code::UNSPEC_VOLATILE) => {
                    self.unspecs.source_number(code, self.reply.word())
                }
                b'i' => self.reply.word(),
                b's' => self.arena.intern(self.reply.bytes()).0.into(),
                _ => continue,
            };
            self.arena.set_field(x, index, word);
        }
        Ok(x)
    }
}
