//! The predicates that GCC defines for every port. No question is asked during register allocation, so
//! what they allow only then is left out.

use insnfuzz_md::StandardPredicate::{self, *};
use insnfuzz_rtl::{Code, CodeClass, Flags, Mode, ModeClass, Poly, Rtx};

use super::{PredicateId, Shape, mode_fits};
use crate::helper::{Global, Helper, Word};
use crate::{Engine, Fault};

impl Engine {
    #[inline]
    pub(crate) fn is_constant(&self, code: Code) -> bool {
        self.rtl.codes().class(code) == CodeClass::Constant
    }

    pub(crate) fn is_integer_or_modeless(&self, mode: Mode) -> bool {
        mode == Mode::VOID || self.rtl.modes().class(mode).is_scalar_int()
    }

    /// The half of each predicate that needs only the operand's shape.
    #[inline]
    pub(crate) fn standard_verdict(
        &self,
        which: StandardPredicate,
        shape: Shape,
        mode: Mode,
    ) -> Option<bool> {
        let Shape { code, mode: found, unusable } = shape;
        let same_mode = mode_fits(found, mode, false);
        let constant_fits = || same_mode || found == Mode::VOID && self.is_integer_or_modeless(mode);
        let only_if = |possible: bool| (!possible).then_some(false);
        match (which, code) {
            (General | Register | Nonimmediate | Nonmemory, Code::REG) => Some(same_mode && !unusable),
            (General | Register | Nonimmediate | Nonmemory | Memory | Indirect, Code::SUBREG)
            | (General | Nonimmediate | Memory | Indirect | Push | Pop, Code::MEM)
            | (Scratch, Code::REG) => only_if(same_mode),
            (General | Immediate | Nonmemory, _) => only_if(self.is_constant(code) && constant_fits()),
            (Address, _) => only_if(self.is_integer_or_modeless(found)),
            (PmodeRegister, _) => self.standard_verdict(Register, shape, self.rtl.registers().pointer_mode),
            (Scratch, Code::SCRATCH) => Some(same_mode),
            (ConstInt | ConstScalarInt, Code::CONST_INT) | (ConstScalarInt, Code::CONST_WIDE_INT) => {
                (mode == Mode::VOID).then_some(true)
            }
            (ConstDouble, _) if self.target.supports_wide_int => {
                Some(code == Code::CONST_DOUBLE && same_mode)
            }
            (ConstDouble, Code::CONST_DOUBLE | Code::CONST_INT) => Some(constant_fits()),
            (OrderedComparison | Comparison, _) => {
                Some(same_mode && self.predicate_codes(PredicateId(which as u16)).contains(code))
            }
            _ => Some(false),
        }
    }

    pub(crate) fn standard_holds(
        &mut self,
        which: StandardPredicate,
        x: Rtx,
        mode: Mode,
    ) -> Result<bool, Fault> {
        let shape = self.shape(x);
        if let Some(verdict) = self.standard_verdict(which, shape, mode) {
            return Ok(verdict);
        }
        match (which, shape.code) {
            (Address, _) => self.ask(Helper::IsAddress, &[mode.word(), x.word(), 0]),
            (Scratch, _) => {
                Ok(self.rtl.regno(x).is_some_and(|regno| self.target.classified_registers.contains(regno)))
            }
            (ConstInt | ConstScalarInt, _) => self.integer_fits(x, mode),
            (Push, _) => self.is_push(x, mode),
            (Pop, _) => self.steps_stack(self.rtl.xexp(x, 0), Helper::PopCode),
            (Indirect, _) => self.is_indirect(x),
            (_, Code::SUBREG) => self.is_valid_subreg(which, x),
            (_, Code::MEM) => self.is_valid_memory(x),
            _ => {
                let mode = if mode == Mode::VOID { shape.mode } else { mode };
                Ok((shape.code != Code::CONST_INT || mode == Mode::VOID || self.integer_fits(x, mode)?)
                    && self.ask(Helper::IsLegitimateConstant, &[mode.word(), x.word()])?)
            }
        }
    }

    /// Whether a `const_int` or `const_wide_int` is sign-extended from the precision of `mode`.
    fn integer_fits(&mut self, x: Rtx, mode: Mode) -> Result<bool, Fault> {
        let info = self.rtl.modes().info(mode);
        match *self.rtl.wide_int(x).unwrap_or_default() {
            [value] if info.class == ModeClass::Int && info.precision.0 > 1 => {
                Ok(self.rtl.modes().truncate(value, mode) == value)
            }
            // The tree decides about single bits, and whether an odd mode aborts.
            [value] => Ok(self.call(Helper::Truncate, &[value as u64, mode.word()])? == value as u64),
            ref words => {
                let spare_bits = -info.precision.0 & 63;
                let extended = words.last().is_some_and(|top| top << spare_bits >> spare_bits == *top);
                Ok(words.len() as i64 * 8 <= info.size.0 && extended)
            }
        }
    }

    fn is_valid_memory(&mut self, mem: Rtx) -> Result<bool, Fault> {
        if self.rtl.flags(mem).contains(Flags::VOLATILE) && self.global(Global::VolatileOk, 0) == 0 {
            return Ok(false);
        }
        let space = self.rtl.mem_attrs(mem).map_or(0, |attrs| attrs.address_space);
        self.ask(Helper::IsAddress, &[self.rtl.mode(mem).word(), self.rtl.xexp(mem, 0).word(), space.into()])
    }

    fn is_valid_subreg(&mut self, which: StandardPredicate, x: Rtx) -> Result<bool, Fault> {
        let inner = self.rtl.xexp(x, 0);
        let (mode, inner_mode) = (self.rtl.mode(x), self.rtl.mode(inner));
        let (outside, inside) = (self.rtl.modes().info(mode), self.rtl.modes().info(inner_mode));
        let paradoxical =
            outside.precision.0 > inside.precision.0 || outside.precision.1 > inside.precision.1;
        let splits_complex = matches!(inside.class, ModeClass::ComplexInt | ModeClass::ComplexFloat);
        if paradoxical && outside.class.is_scalar_float() {
            return Ok(false);
        }
        match (self.rtl.regno(inner), self.rtl.code(inner)) {
            (Some(_), _) if which == Memory => Ok(false),
            (Some(regno), _) if regno >= self.rtl.registers().first_pseudo => Ok(true),
            (Some(regno), _) => {
                // LRA marks the subregs that it has made itself.
                let exempt = splits_complex || self.rtl.flags(x).contains(Flags::JUMP);
                let changes =
                    self.ask(Helper::CanChangeMode, &[regno.into(), inner_mode.word(), mode.word()])?;
                Ok((changes || exempt) && !self.shape(inner).unusable)
            }
            // Reload turns a subreg of memory into a register, so until then it counts as one.
            (None, Code::MEM) if self.after_reload() => {
                Ok(matches!(which, General | Nonimmediate | Memory) && self.is_valid_memory(inner)?)
            }
            (None, Code::MEM) => {
                let odd =
                    self.rtl.subreg_byte(x) != Some(Poly(0, 0)) || paradoxical && self.port.md.has_scheduling;
                Ok(which != Memory && !odd && self.is_valid_memory(inner)?)
            }
            _ => Ok(false),
        }
    }

    fn is_stack_pointer(&self, x: Rtx) -> bool {
        let registers = self.rtl.registers();
        self.rtl.shared_reg(registers.pointer_mode, registers.stack_pointer) == Some(x)
    }

    fn steps_stack(&mut self, address: Rtx, code: Helper) -> Result<bool, Fault> {
        Ok(u64::from(self.rtl.code(address).0) == self.call(code, &[])?
            && self.is_stack_pointer(self.rtl.xexp(address, 0)))
    }

    /// A push that the port pads must spell out how far the stack pointer moves.
    fn is_push(&mut self, mem: Rtx, mode: Mode) -> Result<bool, Fault> {
        let address = self.rtl.xexp(mem, 0);
        let padded = self.call(Helper::PushedBytes, &[mode.word()])? as i64;
        if padded == 0 {
            return self.steps_stack(address, Helper::PushCode);
        }
        let rtl = &self.rtl;
        Ok(rtl.code(address) == Code::PRE_MODIFY && {
            let sum = rtl.xexp(address, 1);
            rtl.code(sum) == Code::PLUS
                && rtl.int(rtl.xexp(sum, 1)) == Some(padded)
                && [address, sum].iter().all(|&x| self.is_stack_pointer(rtl.xexp(x, 0)))
        })
    }

    fn is_indirect(&mut self, x: Rtx) -> Result<bool, Fault> {
        let (inner, pointer_mode) = (self.rtl.xexp(x, 0), self.rtl.registers().pointer_mode);
        let Some(byte) = self.rtl.subreg_byte(x) else {
            return Ok(self.is_valid_memory(x)? && self.standard_holds(General, inner, pointer_mode)?);
        };
        if self.after_reload() || self.rtl.code(inner) != Code::MEM {
            return Ok(false);
        }
        let address = self.rtl.xexp(inner, 0);
        let offset = (self.rtl.code(address) == Code::PLUS)
            .then(|| self.rtl.poly_int(self.rtl.xexp(address, 1)))
            .flatten();
        let base = if offset.is_some() { self.rtl.xexp(address, 0) } else { address };
        Ok(offset.unwrap_or_default() == Poly(-byte.0, -byte.1)
            && self.standard_holds(General, base, pointer_mode)?)
    }
}
