//! Finds the operands of a recognized insn and shows them to the port's C++ as `recog_data`.

use insnfuzz_md::{Expr, ExprId, Field, MatchKind, Pool};
use insnfuzz_rtl::{Arena, Code, Icode, Mode, Rtx, field};
use smallvec::SmallVec;

use crate::engine::abort;
use crate::generated::MAX_DUP_OPERANDS;
use crate::helper::{Global, Helper, Word};
use crate::recog::Request;
use crate::{Engine, Fault};

/// The word of the arena that holds an rtx, by its byte offset. To C++ it is an `rtx *`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Slot(pub u32);

impl Slot {
    pub fn of_field(x: Rtx, index: usize) -> Self {
        Self(x.0 + 8 * (index as u32 + 1))
    }

    fn of_element(rtl: &Arena, x: Rtx, index: usize, element: usize) -> Self {
        Self(rtl.xvec(x, index).0 + 8 * (element as u32 + 1))
    }

    pub fn get(self, rtl: &Arena) -> Rtx {
        Rtx::from_address(rtl.words()[self.0 as usize / 8])
    }

    pub fn set(self, rtl: &mut Arena, x: Rtx) {
        rtl.words_mut()[self.0 as usize / 8] = x.address();
    }
}

/// Operand numbers with where they are.
#[derive(Default)]
pub(crate) struct Places {
    pub operands: SmallVec<[(u8, Slot); 16]>,
    pub dups: SmallVec<[(u8, Slot); 4]>,
}

impl Places {
    /// Returns `None` where the RTL lacks the template's shape, which C++ can bring about by changing an
    /// insn and keeping its code.
    fn collect(&mut self, pool: &Pool, rtl: &Arena, template: ExprId, slot: Slot) -> Option<()> {
        let x = slot.get(rtl);
        let operand = |index| rtl.try_xexp(x, index).map(|_| Slot::of_field(x, index));
        let element = |index, element| {
            (element < rtl.vec_words(rtl.try_xvec(x, index)?).len())
                .then(|| Slot::of_element(rtl, x, index, element))
        };
        let (kind, parts) = match &pool[template] {
            Expr::Match(found) => {
                self.operands.push((found.number, slot));
                (found.kind, found.parts)
            }
            Expr::Dup(dup) => {
                self.dups.push((dup.number, slot));
                (dup.kind, dup.parts)
            }
            Expr::Rtx { fields, .. } => {
                return fields.iter().enumerate().try_for_each(|(index, field)| match *field {
                    Field::Expr(child) => self.collect(pool, rtl, child, operand(index)?),
                    Field::Vector(list) => (pool[list].iter().enumerate().rev())
                        .try_for_each(|(at, &child)| self.collect(pool, rtl, child, element(index, at)?)),
                    _ => Some(()),
                });
            }
        };
        pool[parts].iter().enumerate().rev().try_for_each(|(at, &child)| {
            self.collect(
                pool,
                rtl,
                child,
                if kind == MatchKind::Operator { operand(at)? } else { element(0, at)? },
            )
        })
    }
}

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

    pub(crate) fn places(&self, insn: Rtx, icode: Icode) -> Result<Places, Fault> {
        let (md, mut places) = (&self.port.md, Places::default());
        let pattern = md.pattern(icode);
        match places.collect(&md.pool, &self.rtl, pattern.body, Slot::of_field(insn, field::PATTERN)) {
            Some(()) => Ok(places),
            None => Err(Fault::Invalid {
                what: "an insn no longer has the shape of its pattern".into(),
                place: self.port.place(pattern.span),
            }),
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
        self.cached_insn = Rtx::NULL;
        self.set_global(Global::Alternative, 0, NO_ALTERNATIVE);
        Ok(())
    }

    fn publish(&mut self, insn: Rtx, icode: Icode) -> Result<(), Fault> {
        let places = self.places(insn, icode)?;
        let shape = self.insn_constraints(icode)?;
        self.limit_operands(shape.operands.len());
        for (number, operand) in shape.operands.iter().enumerate() {
            let slot = places
                .operands
                .iter()
                .find(|(found, _)| usize::from(*found) == number)
                .map(|&(_, slot)| slot);
            let x = slot.map_or(Rtx::NULL, |slot| slot.get(&self.rtl));
            let mode = if operand.mode == Mode::VOID { self.rtl.mode(x) } else { operand.mode };
            let constraint = self.rtl.intern(&self.port.md.pool[operand.constraint]);
            self.set_global(Global::Operand, number, x.word());
            self.set_global(Global::OperandLocation, number, slot.unwrap_or_default().0.into());
            self.set_global(Global::OperandConstraint, number, constraint.0.into());
            self.set_global(Global::OperandIsOperator, number, operand.is_operator.into());
            self.set_global(Global::OperandMode, number, mode.word());
            self.set_global(Global::OperandType, number, operand.direction as u64);
        }
        if places.dups.len() > MAX_DUP_OPERANDS {
            return Err(Fault::unsupported(format!("a pattern with more than {MAX_DUP_OPERANDS} dups")));
        }
        for (index, &(number, slot)) in places.dups.iter().enumerate() {
            self.set_global(Global::DupLocation, index, slot.0.into());
            self.set_global(Global::DupNumber, index, number.into());
        }
        self.set_global(Global::OperandCount, 0, shape.operands.len() as u64);
        self.set_global(Global::AlternativeCount, 0, shape.alternatives as u64);
        self.set_global(Global::DupCount, 0, places.dups.len() as u64);
        Ok(())
    }

    /// Clears what earlier insns left beyond the first `count` operands. GCC leaves it there, which hides
    /// the mistake of reading an operand that a pattern does not have.
    #[inline]
    pub(crate) fn limit_operands(&mut self, count: usize) {
        for number in count..std::mem::replace(&mut self.operands_in_use, count) {
            self.set_global(Global::Operand, number, 0);
        }
    }

    pub(crate) fn extract_insn_cached(&mut self, insn: Rtx) -> Result<(), Fault> {
        if self.cached_insn != insn {
            self.extract_insn(insn)?;
            self.cached_insn = insn;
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
