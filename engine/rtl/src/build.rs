//! Constructors, which share what GCC shares.

use crate::arena::header;
use crate::{Arena, Code, Mode, ModeClass, Poly, Real, RealClass, Rtvec, Rtx, Str};
use smallvec::SmallVec;

/// What a dump shows in the brackets of a `mem`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemAttrs {
    pub alias_set: i32,
    /// The text of the tree that is accessed; null if there is none.
    pub expr: Str,
    pub offset: Option<Poly>,
    pub size: Option<Poly>,
    /// In bits.
    pub alignment: u32,
    pub address_space: u8,
}

impl MemAttrs {
    /// Where the address space is in the words that a `mem` points to.
    pub const ADDRESS_SPACE_BYTE: u32 = 4;

    pub(crate) fn to_words(self) -> [u64; 6] {
        let (offset, size) = (self.offset.unwrap_or_default(), self.size.unwrap_or_default());
        let small_fields = u64::from(self.expr.0)
            | u64::from(self.address_space) << 32
            | u64::from(self.offset.is_some()) << 40
            | u64::from(self.size.is_some()) << 41;
        let alias_and_alignment = u64::from(self.alias_set as u32) | u64::from(self.alignment) << 32;
        [small_fields, alias_and_alignment, offset.0 as u64, offset.1 as u64, size.0 as u64, size.1 as u64]
    }

    pub(crate) fn from_words(words: [u64; 6]) -> MemAttrs {
        let poly = |bit: u32, at: usize| {
            (words[0] >> bit & 1 != 0).then_some(Poly(words[at] as i64, words[at + 1] as i64))
        };
        MemAttrs {
            alias_set: words[1] as i32,
            expr: Str(words[0] as u32),
            offset: poly(40, 2),
            size: poly(41, 4),
            alignment: (words[1] >> 32) as u32,
            address_space: (words[0] >> 32) as u8,
        }
    }
}

/// The fields of insns and labels, by their place in the format.
pub mod field {
    pub const PREVIOUS: usize = 0;
    pub const NEXT: usize = 1;
    pub const PATTERN: usize = 3;
    /// The text of the location, as a string.
    pub const LOCATION: usize = 4;
    pub const INSN_CODE: usize = 5;
    pub const NOTES: usize = 6;
    pub const JUMP_LABEL: usize = 7;
    pub const CALL_USAGE: usize = 7;
    /// What a dump shows of a note's contents, as a string.
    pub const NOTE_DATA: usize = 3;
    pub const NOTE_KIND: usize = 4;
    pub const LABEL_USES: usize = 4;
    pub const LABEL_NUMBER: usize = 5;
    pub const LABEL_NAME: usize = 6;
}

impl Arena {
    /// A new node whose fields are all zero. It is never shared, whatever its code.
    #[inline]
    pub fn alloc(&mut self, code: Code, mode: Mode) -> Rtx {
        let fields = if code == Code::REG { 2 } else { self.codes.format(code).len() };
        let node = Rtx(self.alloc_words(1 + fields));
        self.words[node.word_index()] = header(code, mode, 0);
        node
    }

    /// A node of a code whose fields are all expressions, such as `set`, `plus` or `pc`.
    #[inline]
    pub fn node(&mut self, code: Code, mode: Mode, operands: &[Rtx]) -> Rtx {
        debug_assert_eq!(self.codes.format(code).len(), operands.len(), "{code:?}");
        match code {
            Code::PC => Rtx::PC,
            Code::RETURN => Rtx::RETURN,
            Code::SIMPLE_RETURN => Rtx::SIMPLE_RETURN,
            _ => self.push_nodes(header(code, mode, 0), operands),
        }
    }

    pub fn rtvec(&mut self, elements: &[Rtx]) -> Rtvec {
        Rtvec(self.push_nodes(elements.len() as u64, elements).0)
    }

    pub fn parallel(&mut self, mode: Mode, elements: &[Rtx]) -> Rtx {
        let vector = self.rtvec(elements);
        self.push(&[header(Code::PARALLEL, mode, 0), vector.0.into()])
    }

    /// `code` is `UNSPEC` or `UNSPEC_VOLATILE`.
    pub fn unspec(&mut self, code: Code, mode: Mode, elements: &[Rtx], number: i32) -> Rtx {
        let vector = self.rtvec(elements);
        self.push(&[header(code, mode, 0), vector.0.into(), (number as u32).into()])
    }

    #[inline]
    pub fn const_int(&mut self, value: i64) -> Rtx {
        Rtx::small_int(value)
            .unwrap_or_else(|| self.constant(&[header(Code::CONST_INT, Mode::VOID, 0), value as u64]))
    }

    /// The integer with these two's-complement words, least significant first: a `const_int` if it fits.
    pub fn const_wide_int(&mut self, mut words: &[i64]) -> Rtx {
        while let [.., below, top] = words
            && *top == *below >> 63
        {
            words = &words[..words.len() - 1];
        }
        if words.len() < 2 {
            return self.const_int(words.first().copied().unwrap_or(0));
        }
        let mut node = SmallVec::<[u64; 8]>::new();
        node.push(header(Code::CONST_WIDE_INT, Mode::VOID, words.len() as u32));
        node.extend_from_slice(bytemuck::cast_slice(words));
        self.constant(&node)
    }

    /// A `const_int` if `value` is constant.
    pub fn const_poly_int(&mut self, mode: Mode, value: Poly) -> Rtx {
        match value.constant() {
            Some(value) => self.const_int(value),
            None => self.constant(&[header(Code::CONST_POLY_INT, mode, 0), value.0 as u64, value.1 as u64]),
        }
    }

    pub fn const_double(&mut self, mode: Mode, value: Real) -> Rtx {
        self.const_double_of_words(mode, value.to_words())
    }

    /// The vector of IEEE singles or doubles in which every bit is set. Comparisons give it, and masks use it.
    pub fn float_vector_of_ones(&mut self, mode: Mode) -> Option<Rtx> {
        let inner = self.modes().info(mode).inner;
        let info = self.modes().info(inner);
        let digits = match (info.class, info.size.0) {
            (ModeClass::Float, 4) => f32::MANTISSA_DIGITS,
            (ModeClass::Float, 8) => f64::MANTISSA_DIGITS,
            _ => return None,
        };
        let significand = [0, 0, ((1 << (digits - 1)) - 1) << (u64::BITS - digits)];
        let nan = self.const_double(
            inner,
            Real { class: RealClass::Nan, negative: true, significand, ..Real::default() },
        );
        Some(self.const_vector_duplicate(mode, nan))
    }

    pub fn const_double_of_words(&mut self, mode: Mode, [head, low, middle, high]: [u64; 4]) -> Rtx {
        self.constant(&[header(Code::CONST_DOUBLE, mode, 0), head, low, middle, high])
    }

    fn constant(&mut self, words: &[u64]) -> Rtx {
        self.share(words, |arena| arena.push(words))
    }

    /// `value` in an integer, float or vector mode; for 0 this is GCC's `CONST0_RTX`.
    pub fn small_constant(&mut self, mode: Mode, value: i8) -> Rtx {
        let (class, inner) = (self.modes.class(mode), self.modes.info(mode).inner);
        if class.is_vector() {
            let element = self.small_constant(inner, value);
            self.const_vector_duplicate(mode, element)
        } else if class.is_scalar_float() {
            self.const_double(mode, Real::from_f64(value.into()))
        } else {
            self.const_int(value.into())
        }
    }

    /// The shared node if the register has one in this mode.
    #[inline]
    pub fn reg(&mut self, mode: Mode, regno: u32) -> Rtx {
        self.shared_reg(mode, regno).unwrap_or_else(|| self.unshared_reg(mode, regno))
    }

    #[inline]
    pub fn shared_reg(&self, mode: Mode, regno: u32) -> Option<Rtx> {
        let shared = *self.shared_registers.get(regno as usize)?;
        (mode == self.registers.pointer_mode && !shared.is_null()).then_some(shared)
    }

    /// GCC's `gen_raw_REG`.
    #[inline]
    pub fn unshared_reg(&mut self, mode: Mode, regno: u32) -> Rtx {
        let nregs = self.registers.nregs.get(regno as usize * self.modes.len() + mode.index());
        let nregs = u64::from(nregs.copied().unwrap_or(1));
        self.push(&[header(Code::REG, mode, regno), u64::from(regno) | nregs << 32, 0])
    }

    pub fn subreg(&mut self, mode: Mode, inner: Rtx, byte: Poly) -> Rtx {
        let byte = u64::from(byte.0 as u16) | u64::from(byte.1 as u16) << 16;
        self.push(&[header(Code::SUBREG, mode, 0), inner.address(), byte])
    }

    /// A `mem` without attributes of its own.
    pub fn mem(&mut self, mode: Mode, address: Rtx) -> Rtx {
        self.push(&[header(Code::MEM, mode, 0), address.address(), 0])
    }

    pub fn set_mem_attrs(&mut self, mem: Rtx, attrs: MemAttrs) {
        debug_assert_eq!(self.code(mem), Code::MEM);
        let record = self.push(&attrs.to_words());
        self.set_field(mem, 1, record.address());
    }

    /// `flags` is GCC's `SYMBOL_REF_FLAGS`.
    pub fn symbol_ref(&mut self, mode: Mode, name: impl AsRef<[u8]>, flags: u32) -> Rtx {
        let name = self.intern(name);
        self.push(&[header(Code::SYMBOL_REF, mode, flags), name.0.into(), 0])
    }

    /// The one `code_label` with this uid. Its number, which assembly shows, starts as the uid.
    pub fn label(&mut self, uid: u32) -> Rtx {
        self.share(&[header(Code::CODE_LABEL, Mode::VOID, uid)], |arena| arena.unshared_label(uid))
    }

    /// A new `code_label`, whose number starts as its uid.
    pub fn unshared_label(&mut self, uid: u32) -> Rtx {
        let label = self.alloc(Code::CODE_LABEL, Mode::VOID);
        self.set_u2(label, uid);
        self.set_field(label, field::LABEL_NUMBER, uid.into());
        label
    }

    pub fn label_ref(&mut self, mode: Mode, label: Rtx) -> Rtx {
        self.push(&[header(Code::LABEL_REF, mode, 0), label.address()])
    }

    /// An insn that is not yet recognized. `code` is `INSN`, `JUMP_INSN` or `CALL_INSN`.
    pub fn insn(&mut self, code: Code, uid: u32, pattern: Rtx) -> Rtx {
        let insn = self.alloc(code, Mode::VOID);
        self.set_u2(insn, uid);
        self.set_field(insn, field::PATTERN, pattern.address());
        self.set_field(insn, field::INSN_CODE, u32::MAX.into());
        insn
    }

    /// The kind of insn that `pattern` calls for, with the uid 1.
    pub fn insn_for(&mut self, pattern: Rtx) -> Rtx {
        let code = match self.code(pattern) {
            Code::PARALLEL => {
                let kinds = self.elements(pattern, 0).map(|part| self.insn_code_for(part));
                kinds.max().unwrap_or(Code::INSN)
            }
            _ => self.insn_code_for(pattern),
        };
        self.insn(code, 1, pattern)
    }

    fn insn_code_for(&self, part: Rtx) -> Code {
        match self.code(part) {
            Code::CALL => Code::CALL_INSN,
            Code::RETURN | Code::SIMPLE_RETURN | Code::EH_RETURN => Code::JUMP_INSN,
            Code::SET if self.xexp(part, 0) == Rtx::PC => Code::JUMP_INSN,
            Code::SET if self.code(self.xexp(part, 1)) == Code::CALL => Code::CALL_INSN,
            _ => Code::INSN,
        }
    }

    /// A new node with the header and fields of `x`.
    #[inline]
    pub fn shallow_copy(&mut self, x: Rtx) -> Rtx {
        let (start, count) = (x.word_index(), 1 + self.field_count(x));
        let copy = self.take_words(count);
        for index in 0..count {
            self.words[copy.word_index() + index] = self.words[start + index];
        }
        copy
    }
}
