//! Reading nodes. An accessor that returns an `Option` checks the node's code or format. The others are for
//! callers that have just tested the code, and check it in debug builds only.

use crate::{Arena, Code, Flags, MemAttrs, Mode, Poly, Real, Rtvec, Rtx, Str, field};

impl Arena {
    #[inline]
    fn header(&self, x: Rtx) -> u64 {
        self.words[x.word_index()]
    }

    #[inline]
    fn set_header_bits(&mut self, x: Rtx, shift: u32, mask: u64, value: u64) {
        let header = &mut self.words[x.word_index()];
        *header = *header & !(mask << shift) | value << shift;
    }

    /// `UNKNOWN` for null.
    #[inline]
    pub fn code(&self, x: Rtx) -> Code {
        Code(self.header(x) as u8)
    }

    #[inline]
    pub fn mode(&self, x: Rtx) -> Mode {
        Mode((self.header(x) >> 16) as u16)
    }

    #[inline]
    pub fn flags(&self, x: Rtx) -> Flags {
        Flags((self.header(x) >> 8) as u8)
    }

    /// An insn's uid, a register's original number or a symbol's flags.
    #[inline]
    pub fn u2(&self, x: Rtx) -> u32 {
        (self.header(x) >> 32) as u32
    }

    pub fn set_code(&mut self, x: Rtx, code: Code) {
        self.set_header_bits(x, 0, 0xff, code.0.into());
    }

    pub fn set_mode(&mut self, x: Rtx, mode: Mode) {
        self.set_header_bits(x, 16, 0xffff, mode.0.into());
    }

    #[inline]
    pub fn set_flags(&mut self, x: Rtx, flags: Flags) {
        self.set_header_bits(x, 8, 0xff, flags.0.into());
    }

    #[inline]
    pub fn set_u2(&mut self, x: Rtx, value: u32) {
        self.set_header_bits(x, 32, 0xffff_ffff, value.into());
    }

    #[inline]
    pub fn format(&self, x: Rtx) -> &[u8] {
        self.codes.format(self.code(x))
    }

    /// The number of words after the header.
    #[inline]
    pub fn field_count(&self, x: Rtx) -> usize {
        match self.code(x) {
            Code::REG | Code::CONST_POLY_INT => 2,
            Code::CONST_WIDE_INT => self.u2(x) as usize,
            _ => self.format(x).len(),
        }
    }

    /// The raw word of a field.
    #[inline]
    pub fn field(&self, x: Rtx, index: usize) -> u64 {
        debug_assert!(index < self.field_count(x), "field {index} of {:?}", self.code(x));
        self.words[x.word_index() + 1 + index]
    }

    #[inline]
    pub fn set_field(&mut self, x: Rtx, index: usize, value: u64) {
        debug_assert!(index < self.field_count(x), "field {index} of {:?}", self.code(x));
        self.words[x.word_index() + 1 + index] = value;
    }

    #[inline]
    fn field_of_kind(&self, x: Rtx, index: usize, letters: &[u8]) -> Option<u64> {
        letters.contains(self.format(x).get(index)?).then(|| self.field(x, index))
    }

    #[inline]
    pub fn try_xexp(&self, x: Rtx, index: usize) -> Option<Rtx> {
        self.field_of_kind(x, index, b"eu").map(Rtx::from_address)
    }

    #[inline]
    pub fn xexp(&self, x: Rtx, index: usize) -> Rtx {
        debug_assert!(self.try_xexp(x, index).is_some(), "XEXP {index} of {:?}", self.code(x));
        Rtx::from_address(self.field(x, index))
    }

    #[inline]
    pub fn try_xint(&self, x: Rtx, index: usize) -> Option<i32> {
        self.field_of_kind(x, index, b"inL").map(|word| word as i32)
    }

    #[inline]
    pub fn xint(&self, x: Rtx, index: usize) -> i32 {
        debug_assert!(self.try_xint(x, index).is_some(), "XINT {index} of {:?}", self.code(x));
        self.field(x, index) as i32
    }

    pub fn try_xstr(&self, x: Rtx, index: usize) -> Option<Str> {
        self.field_of_kind(x, index, b"sST").map(|word| Str(word as u32))
    }

    #[inline]
    pub fn try_xvec(&self, x: Rtx, index: usize) -> Option<Rtvec> {
        self.field_of_kind(x, index, b"EV").map(|word| Rtvec(word as u32))
    }

    #[inline]
    pub fn xvec(&self, x: Rtx, index: usize) -> Rtvec {
        debug_assert!(self.try_xvec(x, index).is_some(), "XVEC {index} of {:?}", self.code(x));
        Rtvec(self.field(x, index) as u32)
    }

    /// The elements as addresses; none for a null vector.
    #[inline]
    pub fn vec_words(&self, vector: Rtvec) -> &[u64] {
        let start = vector.0 as usize / 8;
        &self.words[start + 1..][..self.words[start] as u32 as usize]
    }

    #[inline]
    pub fn xveclen(&self, x: Rtx, index: usize) -> usize {
        self.vec_words(self.xvec(x, index)).len()
    }

    #[inline]
    pub fn xvecexp(&self, x: Rtx, index: usize, element: usize) -> Rtx {
        Rtx::from_address(self.vec_words(self.xvec(x, index))[element])
    }

    #[inline]
    pub fn elements(&self, x: Rtx, index: usize) -> impl ExactSizeIterator<Item = Rtx> + Clone {
        self.vec_words(self.xvec(x, index)).iter().map(|&word| Rtx::from_address(word))
    }

    #[inline]
    fn fields_of(&self, x: Rtx, code: Code) -> Option<&[u64]> {
        (self.code(x) == code).then(|| &self.words[x.word_index() + 1..])
    }

    /// The value of a `const_int`.
    #[inline]
    pub fn int(&self, x: Rtx) -> Option<i64> {
        Some(self.fields_of(x, Code::CONST_INT)?[0] as i64)
    }

    /// The words of a `const_int` or `const_wide_int`, least significant first.
    #[inline]
    pub fn wide_int(&self, x: Rtx) -> Option<&[i64]> {
        let fields = self.fields_of(x, Code::CONST_INT).or(self.fields_of(x, Code::CONST_WIDE_INT))?;
        Some(bytemuck::cast_slice(&fields[..self.field_count(x)]))
    }

    /// The value of a `const_int` or `const_poly_int`.
    pub fn poly_int(&self, x: Rtx) -> Option<Poly> {
        match self.fields_of(x, Code::CONST_POLY_INT) {
            Some(fields) => Some(Poly(fields[0] as i64, fields[1] as i64)),
            None => self.int(x).map(Poly::from),
        }
    }

    pub fn real(&self, x: Rtx) -> Option<Real> {
        Some(Real::from_words(*self.fields_of(x, Code::CONST_DOUBLE)?.first_chunk()?))
    }

    #[inline]
    pub fn regno(&self, x: Rtx) -> Option<u32> {
        Some(self.fields_of(x, Code::REG)?[0] as u32)
    }

    #[inline]
    pub fn nregs(&self, x: Rtx) -> Option<u32> {
        Some(((self.fields_of(x, Code::REG)?[0] >> 32) as u8).into())
    }

    /// Whether `x` is one of the nodes that GCC calls `stack_pointer_rtx`, `frame_pointer_rtx` and so on.
    #[inline]
    pub fn is_shared_reg(&self, x: Rtx) -> bool {
        self.regno(x).is_some_and(|regno| self.shared_reg(self.mode(x), regno) == Some(x))
    }

    #[inline]
    pub fn subreg_byte(&self, x: Rtx) -> Option<Poly> {
        let word = self.fields_of(x, Code::SUBREG)?[1];
        Some(Poly((word as u16).into(), ((word >> 16) as u16).into()))
    }

    /// `None` also for a `mem` that has only the defaults of its mode.
    #[inline]
    pub fn mem_attrs(&self, x: Rtx) -> Option<MemAttrs> {
        let record = self.fields_of(x, Code::MEM)?[1] as usize / 8;
        let words = self.words.get(record..).filter(|_| record != 0)?;
        Some(MemAttrs::from_words(*words.first_chunk()?))
    }

    pub fn symbol_name(&self, x: Rtx) -> Option<&[u8]> {
        Some(self.bytes(Str(self.fields_of(x, Code::SYMBOL_REF)?[0] as u32)))
    }

    /// What a dump showed of a symbol's decl, such as `<var_decl 0x7f00 x>`, if it has one.
    pub fn symbol_decl(&self, x: Rtx) -> Option<&[u8]> {
        let decl = Str(self.fields_of(x, Code::SYMBOL_REF)?[1] as u32);
        (decl.0 != 0).then(|| self.bytes(decl))
    }

    #[inline]
    pub fn pattern(&self, insn: Rtx) -> Rtx {
        self.xexp(insn, field::PATTERN)
    }
}
