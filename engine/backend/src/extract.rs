//! Shows the operands of a recognized insn to the port's C++ as `recog_data`.

use insnfuzz_rtl::{Code, Icode, Mode, Rtx, field};
use smallvec::SmallVec;

use crate::engine::abort;
use crate::generated::MAX_DUP_OPERANDS;
use crate::helper::{Global, Helper, Word};
use crate::paths::Slot;
use crate::recog::Request;
use crate::{Engine, Fault};

/// What C++ sees as an insn's `INSN_CODE`; 0 is `CODE_FOR_nothing`.
pub(crate) fn insn_code(icode: Icode) -> u64 {
    u64::from(icode.0) + 1
}

pub(crate) const NO_ALTERNATIVE: u64 = -1i64 as u64;

impl Engine {
    pub(crate) fn icode_of(&self, insn_code: u64) -> Option<Icode> {
        let index = u32::try_from(insn_code as i32).ok()?.checked_sub(1)?;
        ((index as usize) < self.port.md.patterns.len()).then_some(Icode(index))
    }

    /// GCC's `recog_memoized`, except that it leaves no code behind in an insn that the caller owns.
    pub(crate) fn recognized(&mut self, insn: Rtx) -> Result<Option<Icode>, Fault> {
        if !self.rtl.code(insn).is_real_insn() {
            return Err(Fault::Invalid { what: "an insn was expected".into(), place: String::new() });
        }
        match self.icode_of(self.rtl.field(insn, field::INSN_CODE)) {
            Some(icode) => Ok(Some(icode)),
            None => Ok(self
                .search_tree(Request { allows_clobbers: false, ..Request::for_insn(&self.rtl, insn) })?
                .map(|recognized| recognized.icode)),
        }
    }

    pub(crate) fn extract_insn(&mut self, insn: Rtx) -> Result<(), Fault> {
        let icode = self.recognized(insn)?;
        match icode {
            Some(icode) => self.publish(insn, icode)?,
            None => {
                let pattern = self.rtl.pattern(insn);
                if !matches!(self.rtl.code(pattern), Code::USE | Code::CLOBBER | Code::ASM_INPUT) {
                    let is_asm = self.ask(Helper::IsAsm, &[pattern.word()])?;
                    return Err(if is_asm {
                        Fault::unsupported("operands of inline asm")
                    } else {
                        abort("unrecognizable insn")
                    });
                }
                for count in [Global::OperandCount, Global::AlternativeCount, Global::DupCount] {
                    self.set_global(count, 0, 0);
                }
            }
        }
        self.constraints.extracted = icode;
        self.set_global(Global::CachedInsn, 0, 0);
        self.set_global(Global::Alternative, 0, NO_ALTERNATIVE);
        Ok(())
    }

    fn publish(&mut self, insn: Rtx, icode: Icode) -> Result<(), Fault> {
        let places = self.places(insn, icode)?;
        let slots: SmallVec<[Slot; 16]> = places.operands().collect();
        let dups: SmallVec<[(u8, Slot); 4]> = places.dups().collect();
        let shape = self.insn_constraints(icode)?;
        self.limit_operands(shape.operands.len());
        for (number, operand) in shape.operands.iter().enumerate() {
            let slot = slots.get(number).copied().unwrap_or_default();
            let x = slot.get(&self.rtl);
            let mode = if operand.mode == Mode::VOID { self.rtl.mode(x) } else { operand.mode };
            self.set_global(Global::Operand, number, x.word());
            self.set_global(Global::OperandLocation, number, slot.0.into());
            self.set_global(Global::OperandConstraint, number, operand.text);
            self.set_global(Global::OperandIsOperator, number, operand.is_operator.into());
            self.set_global(Global::OperandMode, number, mode.word());
            self.set_global(Global::OperandType, number, operand.direction as u64);
        }
        if dups.len() > MAX_DUP_OPERANDS {
            return Err(Fault::unsupported(format!("a pattern with more than {MAX_DUP_OPERANDS} dups")));
        }
        for (index, &(number, slot)) in dups.iter().enumerate() {
            self.set_global(Global::DupLocation, index, slot.0.into());
            self.set_global(Global::DupNumber, index, number.into());
        }
        self.set_global(Global::OperandCount, 0, shape.operands.len() as u64);
        self.set_global(Global::AlternativeCount, 0, shape.alternatives as u64);
        self.set_global(Global::DupCount, 0, dups.len() as u64);
        Ok(())
    }

    /// Clears what earlier insns left beyond the first `count` operands. GCC leaves it there, which hides
    /// the mistake of reading an operand that a pattern does not have.
    #[inline]
    pub(crate) fn limit_operands(&mut self, count: usize) {
        for number in count..self.global(Global::OperandsInUse, 0) as usize {
            self.set_global(Global::Operand, number, 0);
        }
        self.set_global(Global::OperandsInUse, 0, count as u64);
    }

    pub(crate) fn extract_insn_cached(&mut self, insn: Rtx) -> Result<(), Fault> {
        if self.global(Global::CachedInsn, 0) != insn.address() {
            self.extract_insn(insn)?;
            self.set_global(Global::CachedInsn, 0, insn.address());
        }
        Ok(())
    }

    pub(crate) fn current_operand(&self, number: usize) -> Rtx {
        Rtx::from_address(self.global(Global::Operand, number))
    }

    pub(crate) fn missing_operand(&self, user: &str, number: usize) -> Fault {
        let place = self.constraints.extracted.map(|icode| self.port.place(self.port.md.pattern(icode).span));
        Fault::Invalid {
            what: format!("{user} operand {number}, which is not set"),
            place: place.unwrap_or_default(),
        }
    }

    pub(crate) fn current_alternative(&self) -> Option<usize> {
        usize::try_from(self.global(Global::Alternative, 0) as i32).ok()
    }
}
