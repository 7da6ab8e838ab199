//! Which alternative an insn's operands fit: GCC's `constrain_operands`.

use insnfuzz_md::{ConstraintKind, StandardPredicate};
use insnfuzz_rtl::{Code, CodeClass, Icode, Mode, Rtx};
use smallvec::SmallVec;

use super::{Alternative, Direction, InsnConstraints, Letter, Meaning};
use crate::engine::abort;
use crate::extract::NO_ALTERNATIVE;
use crate::helper::{Global, Helper, Word};
use crate::paths::NO_NODES;
use crate::{ConstraintId, Engine, Fault};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strictness {
    /// Whatever reloading could make fit.
    Reloadable,
    /// Pseudos and scratches stand for any register. If nothing fits, `Reloadable` is tried.
    Loose,
    Strict,
}

/// An operand as its constraints see it: without a subreg, but in the mode that it had with it.
#[derive(Clone, Copy)]
pub(super) struct Subject {
    pub x: Rtx,
    pub mode: Mode,
    /// What the subreg adds to a hard register's number.
    pub offset: i32,
}

/// How an insn's operands fare in one alternative.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fit {
    /// By operand number.
    pub operands: Vec<bool>,
    /// An operand that is written early is also read.
    pub clobbers_input: bool,
}

/// The state of one search through the alternatives.
pub(super) struct Trial<'a> {
    insn: &'a InsnConstraints,
    operands: &'a [Rtx],
    strictness: Strictness,
    /// Pairs that match only through a side effect of the first, which then replaces the second.
    replacements: Vec<(usize, usize)>,
}

impl<'a> Trial<'a> {
    #[inline]
    pub fn new(insn: &'a InsnConstraints, operands: &'a [Rtx], strictness: Strictness) -> Self {
        Trial { insn, operands, strictness, replacements: Vec::new() }
    }

    pub fn has_replacements(&self) -> bool {
        !self.replacements.is_empty()
    }
}

/// GCC stopped looking through unary operators in constraints with this release.
const LAST_VERSION_THAT_STRIPS_UNARY: u32 = 13;

impl Engine {
    #[inline]
    pub(crate) fn strictness(&self) -> Strictness {
        if self.after_reload() { Strictness::Strict } else { Strictness::Loose }
    }

    /// Constrains the operands in `recog_data` and sets `which_alternative`.
    pub(crate) fn constrain_current(&mut self, strictness: Strictness, mask: u64) -> Result<bool, Fault> {
        let Some(icode) = self.constraints.extracted else {
            self.set_global(Global::Alternative, 0, 0);
            return Ok(true);
        };
        let insn = self.insn_constraints(icode)?;
        let mut nodes = NO_NODES;
        let operands = &mut nodes[..insn.operands.len()];
        operands.iter_mut().enumerate().for_each(|(number, x)| *x = self.current_operand(number));
        let alternative = self.first_fit(&insn, operands, strictness, mask)?;
        for (number, x) in operands.iter().enumerate() {
            self.set_global(Global::Operand, number, x.word());
        }
        self.set_global(Global::Alternative, 0, alternative.map_or(NO_ALTERNATIVE, u64::from));
        Ok(alternative.is_some())
    }

    /// Makes sure that `insn` is in `recog_data` with its alternative chosen, and returns that.
    pub(crate) fn extract_and_constrain(&mut self, insn: Rtx) -> Result<usize, Fault> {
        self.extract_insn_cached(insn)?;
        if self.current_alternative().is_none() {
            let mask = self.constraints.extracted.map_or(Ok(u64::MAX), |icode| self.enabled_mask(icode))?;
            self.constrain_current(self.strictness(), mask)?;
        }
        self.current_alternative().ok_or_else(|| abort("insn does not satisfy its constraints"))
    }

    /// One alternative after another.
    #[inline(never)]
    pub(crate) fn first_fit_plainly(
        &mut self,
        insn: &InsnConstraints,
        operands: &mut [Rtx],
        strictness: Strictness,
        mask: u64,
    ) -> Result<Option<u8>, Fault> {
        if insn.alternatives == 0 {
            return Ok(Some(0));
        }
        let mut subjects: SmallVec<[Subject; 16]> = SmallVec::new();
        for &x in operands.iter() {
            subjects.push(self.subject(x)?);
        }
        let mut trial = Trial::new(insn, operands, strictness);
        for alternative in (0..insn.alternatives.min(64)).filter(|alternative| mask >> alternative & 1 != 0) {
            trial.replacements.clear();
            if self.fits_alternative(&mut trial, &subjects, alternative)? {
                trial.replacements.into_iter().rev().for_each(|(from, to)| operands[to] = operands[from]);
                return Ok(Some(alternative as u8));
            }
        }
        match strictness {
            Strictness::Loose => self.first_fit_plainly(insn, operands, Strictness::Reloadable, mask),
            _ => Ok(None),
        }
    }

    /// Tests each operand against each alternative, enabled or not, as strictly as after reload.
    pub fn fits(&mut self, icode: Icode, operands: &[Rtx]) -> Result<Vec<Fit>, Fault> {
        self.begin(insnfuzz_rtl::Phase::AfterReload)?;
        let insn = self.insn_constraints(icode)?;
        let subjects: Vec<Subject> = operands.iter().map(|&x| self.subject(x)).collect::<Result<_, _>>()?;
        let mut trial = Trial::new(&insn, operands, Strictness::Strict);
        let count = insn.operands.len().min(operands.len());
        let fit = |alternative| {
            Ok(Fit {
                operands: (0..count)
                    .map(|number| self.fits_operand(&mut trial, number, subjects[number], alternative))
                    .collect::<Result<_, _>>()?,
                // Whether pseudos overlap is not known until they are allocated.
                clobbers_input: matches!(self.spares_inputs(&insn, operands, alternative), Ok(false)),
            })
        };
        (0..insn.alternatives).map(fit).collect()
    }

    #[inline]
    fn is_stripped_unary(&self, x: Rtx) -> bool {
        self.port.major_version <= LAST_VERSION_THAT_STRIPS_UNARY
            && self.rtl.codes().class(self.rtl.code(x)) == CodeClass::Unary
    }

    pub(super) fn has_inner_subject(&self, x: Rtx) -> bool {
        self.rtl.code(x) == Code::SUBREG || self.is_stripped_unary(x)
    }

    pub(super) fn subject(&mut self, mut x: Rtx) -> Result<Subject, Fault> {
        let (mode, mut offset) = (self.rtl.mode(x), 0);
        if self.is_stripped_unary(x) {
            // An operator around memory is kept, for constraints that describe broadcasts.
            let only_operand = |&x: &Rtx| (self.rtl.format(x) == b"e").then(|| self.rtl.xexp(x, 0));
            if std::iter::successors(Some(x), only_operand).all(|inner| self.rtl.code(inner) != Code::MEM) {
                x = self.rtl.xexp(x, 0);
            }
        }
        if self.rtl.code(x) == Code::SUBREG {
            if self.hard_regno(self.rtl.xexp(x, 0)).is_some() {
                offset = self.call(Helper::SubregOffset, &[x.word()])? as i32;
            }
            x = self.rtl.xexp(x, 0);
        }
        Ok(Subject { x, mode, offset })
    }

    #[inline]
    pub(super) fn hard_regno(&self, x: Rtx) -> Option<u32> {
        self.rtl.regno(x).filter(|&regno| regno < self.rtl.registers().first_pseudo)
    }

    /// Like GCC, this tries every letter of every operand, so that it meets the same aborts.
    fn fits_alternative(
        &mut self,
        trial: &mut Trial,
        subjects: &[Subject],
        alternative: usize,
    ) -> Result<bool, Fault> {
        let (mut all_fit, mut any_early_clobber) = (true, false);
        for (number, (operand, &subject)) in trial.insn.operands.iter().zip(subjects).enumerate() {
            all_fit &= self.fits_operand(trial, number, subject, alternative)?;
            any_early_clobber |=
                operand.letters.alternatives.get(alternative).is_some_and(|wanted| wanted.early_clobber);
        }
        let checks_clobbers = any_early_clobber && trial.strictness == Strictness::Strict;
        Ok(all_fit && (!checks_clobbers || self.spares_inputs(trial.insn, trial.operands, alternative)?))
    }

    fn fits_operand(
        &mut self,
        trial: &mut Trial,
        number: usize,
        subject: Subject,
        alternative: usize,
    ) -> Result<bool, Fault> {
        let Some(wanted) = trial.insn.operands[number].letters.alternatives.get(alternative) else {
            return Ok(true);
        };
        let mut fits = wanted.unconstrained;
        for &letter in &wanted.letters {
            fits |= self.fits_letter(trial, number, subject, letter)?;
        }
        Ok(fits)
    }

    #[inline]
    pub(super) fn fits_letter(
        &mut self,
        trial: &mut Trial,
        number: usize,
        subject: Subject,
        letter: Letter,
    ) -> Result<bool, Fault> {
        let strictness = trial.strictness;
        let Subject { x, mode, .. } = subject;
        match letter {
            Letter::Named(id) => self.fits_named(id, subject, strictness),
            Letter::Same(_) | Letter::General if strictness == Strictness::Reloadable => Ok(true),
            Letter::Same(other) => {
                let other = usize::from(other);
                let original = *trial
                    .operands
                    .get(other)
                    .ok_or_else(|| Fault::unsupported("a constraint that names a missing operand"))?;
                let stripped = |x| if self.is_stripped_unary(x) { self.rtl.xexp(x, 0) } else { x };
                let likeness = self.likeness(stripped(original), stripped(trial.operands[number]))?;
                if likeness == 2 && strictness == Strictness::Strict {
                    trial.replacements.push((number, other));
                }
                Ok(likeness != 0)
            }
            Letter::General if self.rtl.code(x) == Code::REG => self.is_general_register(subject),
            Letter::General => self.standard_holds(StandardPredicate::General, x, mode),
            Letter::Address => {
                let declared = trial.insn.modes[number];
                let mode = if declared == Mode::VOID { mode } else { declared };
                Ok(self.is_integer_or_modeless(self.rtl.mode(x))
                    && (strictness < Strictness::Strict
                        || self.ask(Helper::IsStrictAddress, &[mode.word(), x.word()])?))
            }
            Letter::HardRegister(regno) => Ok(!self.after_reload() || self.rtl.regno(x) == Some(regno)),
        }
    }

    pub(super) fn is_general_register(&mut self, subject: Subject) -> Result<bool, Fault> {
        let general = self.general_registers()?;
        Ok(self.call(Helper::GeneralClass, &[])? == self.call(Helper::AllClass, &[])?
            || self.first_register(subject).is_some_and(|regno| self.fits_set(&general, regno, subject.mode)))
    }

    fn first_register(&self, subject: Subject) -> Option<u32> {
        self.hard_regno(subject.x)?.checked_add_signed(subject.offset)
    }

    pub(super) fn fits_named(
        &mut self,
        id: ConstraintId,
        subject: Subject,
        strictness: Strictness,
    ) -> Result<bool, Fault> {
        let (x, code) = (subject.x, self.rtl.code(subject.x));
        let reloadable = strictness == Strictness::Reloadable;
        Ok(match &*self.meaning(id)? {
            Meaning::Nothing => false,
            Meaning::Registers { members, starts, .. } => match self.first_register(subject) {
                _ if reloadable => true,
                Some(regno) => starts.contains(regno) && self.fits_set(members, regno, subject.mode),
                None => {
                    strictness == Strictness::Loose
                        && (code == Code::SCRATCH || code == Code::REG && self.hard_regno(x).is_none())
                }
            },
            Meaning::Test(kind, check) => {
                self.passes(check, x, self.rtl.mode(x))? || reloadable && self.could_reload(*kind, code)?
            }
        })
    }

    pub(super) fn could_reload(&mut self, kind: ConstraintKind, code: Code) -> Result<bool, Fault> {
        Ok(match kind {
            ConstraintKind::Address => true,
            ConstraintKind::RelaxedMemory if self.port.major_version < 14 => false,
            ConstraintKind::Memory | ConstraintKind::RelaxedMemory => {
                code == Code::MEM
                    || self.is_constant(code)
                    || code == Code::REG && self.ask(Helper::UsesLra, &[])?
            }
            ConstraintKind::FixedForm | ConstraintKind::SpecialMemory => false,
        })
    }

    /// GCC's `operands_match_p`: 0 for no, 1 for yes, 2 for yes through a side effect of `y`.
    fn likeness(&mut self, x: Rtx, y: Rtx) -> Result<u64, Fault> {
        match self.is_same(x, y) {
            Some(is_same) => Ok(is_same.into()),
            None => self.call(Helper::OperandsMatch, &[x.word(), y.word()]),
        }
    }

    /// The same, where that is plain to see. Unary operators around the two would make no difference.
    #[inline(always)]
    pub(super) fn is_same(&self, x: Rtx, y: Rtx) -> Option<bool> {
        match (self.rtl.regno(x), self.rtl.regno(y)) {
            _ if x == y => Some(true),
            (Some(a), Some(b)) if self.rtl.mode(x) == self.rtl.mode(y) => Some(a == b),
            (Some(_), None) if matches!(self.rtl.code(y), Code::MEM | Code::CONST_INT | Code::UNSPEC) => {
                Some(false)
            }
            (None, Some(_)) if self.rtl.code(x) == Code::MEM => Some(false),
            _ => None,
        }
    }

    /// Whether no register that is written early is also read, other than as the operand tied to it.
    pub(super) fn spares_inputs(
        &mut self,
        insn: &InsnConstraints,
        operands: &[Rtx],
        alternative: usize,
    ) -> Result<bool, Fault> {
        let count = operands.len().min(insn.operands.len());
        let wanted = |number: usize| insn.operands[number].letters.alternatives.get(alternative);
        for early in (0..count).filter(|&number| wanted(number).is_some_and(|wanted| wanted.early_clobber)) {
            let clobbered = operands[early];
            if self.rtl.code(clobbered) != Code::REG {
                continue;
            }
            for number in (0..count).filter(|&number| number != early && wanted(number).is_some()) {
                let x = operands[number];
                let is_read =
                    self.rtl.code(x) == Code::MEM || insn.operands[number].direction != Direction::Out;
                if is_read
                    && !self.are_apart(x, clobbered)
                    && !(tied_to(number, count, wanted) == Some(early) && self.likeness(x, clobbered)? != 0)
                    && self.overlaps(x, clobbered)?
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Whether it is plain to see that two operands do not overlap.
    fn are_apart(&self, x: Rtx, clobbered: Rtx) -> bool {
        self.rtl.code(x) == Code::CONST_INT || self.registers_overlap(x, clobbered) == Some(false)
    }

    fn registers_overlap(&self, x: Rtx, y: Rtx) -> Option<bool> {
        let (a, b) = (self.hard_regno(x)?, self.hard_regno(y)?);
        let end = |regno, reg| regno + self.hard_regno_nregs(regno, self.rtl.mode(reg));
        Some(a < end(b, y) && b < end(a, x))
    }

    fn overlaps(&mut self, x: Rtx, clobbered: Rtx) -> Result<bool, Fault> {
        match self.registers_overlap(x, clobbered) {
            Some(overlap) => Ok(overlap),
            _ if matches!(self.rtl.code(x), Code::CONST_INT | Code::CONST_VECTOR | Code::CONST_DOUBLE) => {
                Ok(false)
            }
            _ => Ok(!self.ask(Helper::IsSafeFromEarlyClobber, &[x.word(), clobbered.word()])?),
        }
    }
}

/// The operand that a digit ties `number` to, in either direction. The last such digit counts.
fn tied_to<'a>(
    number: usize,
    count: usize,
    wanted: impl Fn(usize) -> Option<&'a Alternative>,
) -> Option<usize> {
    let letters = (0..count).filter_map(|owner| Some((owner, wanted(owner)?)));
    let ties = letters.flat_map(|(owner, wanted)| wanted.letters.iter().map(move |letter| (owner, *letter)));
    ties.rev().find_map(|tie| match tie {
        (owner, Letter::Same(other)) if owner == number => Some(other.into()),
        (owner, Letter::Same(other)) if usize::from(other) == number => Some(owner),
        _ => None,
    })
}
