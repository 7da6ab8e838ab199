//! Shows the operands of a recognized insn to the port's C++ as `recog_data`.

use insnfuzz_cxx::{Relation, Routine, Scalar, Value};
use insnfuzz_rtl::{Code, Icode, Mode, Rtx, field};

use crate::constraint::{InsnConstraints, OperandConstraints};
use crate::engine::abort;
use crate::generated::{MAX_DUP_OPERANDS, MAX_RECOG_OPERANDS};
use crate::helper::{Global, Helper, Word};
use crate::paths::{Found, Place, Places};
use crate::predicate::mode_of;
use crate::recog::Request;
use crate::{Engine, Fault};

/// What C++ sees as an insn's `INSN_CODE`; 0 is `CODE_FOR_nothing`.
pub(crate) fn insn_code(icode: Icode) -> u64 {
    u64::from(icode.0) + 1
}

pub(crate) const NO_ALTERNATIVE: u64 = -1i64 as u64;

impl OperandConstraints {
    #[inline(always)]
    fn facts(&self) -> [(Global, u64); 3] {
        [
            (Global::OperandConstraint, self.text),
            (Global::OperandIsOperator, self.is_operator.into()),
            (Global::OperandType, self.direction as u64),
        ]
    }
}

impl InsnConstraints {
    #[inline(always)]
    fn counts(&self, dups: usize) -> [(Global, u64); 3] {
        [
            (Global::OperandCount, self.operands.len() as u64),
            (Global::AlternativeCount, self.alternatives as u64),
            (Global::DupCount, dups as u64),
        ]
    }
}

#[inline]
fn limited<T>(dups: &[T]) -> Result<&[T], Fault> {
    if dups.len() > MAX_DUP_OPERANDS {
        return Err(Fault::unsupported(format!("a pattern with more than {MAX_DUP_OPERANDS} dups")));
    }
    Ok(dups)
}

impl Engine {
    #[inline]
    pub(crate) fn icode_of(&self, insn_code: u64) -> Option<Icode> {
        let index = u32::try_from(insn_code as i32).ok()?.checked_sub(1)?;
        ((index as usize) < self.port.md.patterns.len()).then_some(Icode(index))
    }

    /// GCC's `recog_memoized`, except that it leaves no code behind in an insn that the caller owns.
    #[inline(always)]
    pub(crate) fn recognized(&mut self, insn: Rtx) -> Result<Option<Icode>, Fault> {
        if !self.rtl.code(insn).is_real_insn() {
            return Err(Fault::Invalid { what: "an insn was expected".into(), place: String::new() });
        }
        match self.icode_of(self.rtl.field(insn, field::INSN_CODE)) {
            Some(icode) => Ok(Some(icode)),
            None => self.recognize_as_it_is(insn),
        }
    }

    fn recognize_as_it_is(&mut self, insn: Rtx) -> Result<Option<Icode>, Fault> {
        let request = Request { allows_clobbers: false, ..Request::for_insn(&self.rtl, insn) };
        Ok(self.search_tree(request)?.map(|recognized| recognized.icode))
    }

    pub(crate) fn extract_insn(&mut self, insn: Rtx) -> Result<(), Fault> {
        let icode = self.recognized(insn)?;
        match icode {
            Some(icode) => {
                let mut places = Places::new();
                self.find_places(insn, icode, &mut places)?;
                let constraints = self.insn_constraints(icode)?;
                self.publish(&places, &constraints)?;
            }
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

    pub(crate) fn publish(&mut self, places: &Places, shape: &InsnConstraints) -> Result<(), Fault> {
        let (slots, dups) = (places.operands(), &places.dups);
        self.limit_operands(shape.operands.len());
        for (number, (operand, &mode)) in shape.operands.iter().zip(&shape.modes).enumerate() {
            let slot = slots.get(number).copied().unwrap_or_default();
            let x = slot.get(&self.rtl);
            let mode = if mode == Mode::VOID { self.rtl.mode(x) } else { mode };
            self.set_global(Global::Operand, number, x.word());
            self.set_global(Global::OperandLocation, number, slot.0.into());
            self.set_global(Global::OperandMode, number, mode.word());
            for (global, value) in operand.facts() {
                self.set_global(global, number, value);
            }
        }
        for (index, &(number, slot)) in limited(dups)?.iter().enumerate() {
            self.set_global(Global::DupLocation, index, slot.0.into());
            self.set_global(Global::DupNumber, index, number.into());
        }
        for (global, value) in shape.counts(dups.len()) {
            self.set_global(global, 0, value);
        }
        Ok(())
    }

    /// Makes a routine do what [`Engine::publish_operands`] does.
    pub(crate) fn write_operands(&mut self, code: &mut Routine, operands: &[Value]) -> Result<(), Fault> {
        // With a few more that are null, most insns have the same count, and need not clear those of the last.
        let count = operands.len().next_multiple_of(4).min(MAX_RECOG_OPERANDS);
        let in_use = self.globals[Global::OperandsInUse as usize].address();
        let (before, is_limited) = (code.load(Scalar::U64, in_use.into(), 0), code.label());
        code.jump_if(before, Relation::Equal, count as u64, is_limited);
        code.call(self.helper_function(Helper::LimitOperands)?, &[(count as u64).into()]);
        code.place(is_limited);
        for number in 0..count {
            self.write_global(
                code,
                Global::Operand,
                number,
                operands.get(number).copied().unwrap_or(0.into()),
            );
        }
        self.write_global(code, Global::CachedInsn, 0, 0);
        Ok(())
    }

    /// Makes a routine do what [`Engine::publish`] does, for a pattern that skips no operand.
    pub(crate) fn write_publishing(
        &mut self,
        code: &mut Routine,
        found: &Found,
        shape: &InsnConstraints,
    ) -> Result<(), Fault> {
        let places: Vec<Place> = found.operands.iter().flatten().copied().collect();
        self.write_operands(code, &places.iter().map(|place| place.x).collect::<Vec<_>>())?;
        for (number, (operand, place)) in shape.operands.iter().zip(places).enumerate() {
            let mode = match shape.modes[number] {
                Mode::VOID => mode_of(code, place.x),
                mode => mode.word().into(),
            };
            self.write_global(code, Global::OperandLocation, number, place.slot);
            self.write_global(code, Global::OperandMode, number, mode);
            operand
                .facts()
                .into_iter()
                .for_each(|(global, value)| self.write_global(code, global, number, value));
        }
        for (index, &(number, place)) in limited(&found.dups)?.iter().enumerate() {
            self.write_global(code, Global::DupLocation, index, place.slot);
            self.write_global(code, Global::DupNumber, index, u64::from(number));
        }
        shape
            .counts(found.dups.len())
            .into_iter()
            .for_each(|(global, value)| self.write_global(code, global, 0, value));
        Ok(())
    }

    fn write_global(&self, code: &mut Routine, global: Global, index: usize, value: impl Into<Value>) {
        self.globals[global as usize].assign_in(code, index, value.into());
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

    #[inline(always)]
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

    #[inline(always)]
    pub(crate) fn current_alternative(&self) -> Option<usize> {
        usize::try_from(self.global(Global::Alternative, 0) as i32).ok()
    }
}
