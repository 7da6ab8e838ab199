//! Constraining with a bit for each alternative. It must answer as [`Engine::first_fit_plainly`] does.
//!
//! An operand's code, mode and register settle most letters, and what they settle is kept. The rest are tested
//! in the order of their alternatives, up to the one that fits, so the same C++ runs and meets the same aborts.

use std::cell::OnceCell;
use std::rc::Rc;

use insnfuzz_md::StandardPredicate;
use insnfuzz_rtl::{Code, Rtx};
use smallvec::SmallVec;

use super::fit::{Subject, Trial};
use super::registers::ForRegisters;
use super::{Alternative, InsnConstraints, Letter, Meaning, Strictness};
use crate::predicate::CODE_AND_MODE;
use crate::runtime::Fragment;
use crate::table::Table;
use crate::{Engine, Fault};

/// A pattern with more is constrained plainly.
const OPERANDS: usize = 32;

/// Past this, new classes are constrained plainly, so that a long campaign stays in bounded memory.
const MAX_BYTES: usize = 64 << 20;

/// A constraint string, letter by letter.
pub(crate) struct Letters {
    /// Its group in the table of verdicts.
    pub number: u32,
    pub alternatives: Rc<[Alternative]>,
    /// Each letter once, with the alternatives that have it: the digits, and the others.
    pub ties: SmallVec<[(u8, u64); 1]>,
    pub(super) others: Box<[(Letter, u64)]>,
    /// The alternatives that take anything.
    pub(super) free: u64,
    pub early_clobbers: u64,
    pub(super) for_registers: OnceCell<Option<ForRegisters>>,
}

impl Letters {
    pub fn new(number: u32, alternatives: Rc<[Alternative]>) -> Self {
        let mut distinct: Vec<(Letter, u64)> = Vec::new();
        let (mut free, mut early_clobbers) =
            (u64::MAX.checked_shl(alternatives.len() as u32).unwrap_or(0), 0);
        for (index, alternative) in alternatives.iter().enumerate().take(64) {
            free |= u64::from(alternative.unconstrained) << index;
            early_clobbers |= u64::from(alternative.early_clobber) << index;
            for &letter in &alternative.letters {
                match distinct.iter_mut().find(|known| known.0 == letter) {
                    Some(known) => known.1 |= 1 << index,
                    None => distinct.push((letter, 1 << index)),
                }
            }
        }
        let tie = |&(letter, having): &(Letter, u64)| {
            if let Letter::Same(other) = letter { Some((other, having)) } else { None }
        };
        let ties = distinct.iter().filter_map(tie).collect();
        distinct.retain(|letter| tie(letter).is_none());
        Self {
            number,
            alternatives,
            ties,
            others: distinct.into(),
            free,
            early_clobbers,
            for_registers: OnceCell::new(),
        }
    }
}

/// What a constraint string says of one class of operands.
#[derive(Clone, Copy, Default)]
pub(super) struct Verdict {
    /// The alternatives that they fit.
    pub fits: u64,
    /// A range of [`Verdicts::open`].
    pub first_open: u32,
    pub open_count: u32,
}

/// A letter that is still to be tested.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Open {
    pub alternatives: u64,
    pub letter: Letter,
    /// The one piece of C++ that decides it, if it comes down to that.
    pub test: Option<Fragment>,
}

#[derive(Default)]
pub(super) struct Verdicts {
    table: Table<Verdict>,
    open: Vec<Open>,
}

impl Verdicts {
    pub fn add(&mut self, letters: &Letters, fits: u64, open: Vec<Open>) -> Verdict {
        let tie = |&(other, alternatives)| Open { alternatives, letter: Letter::Same(other), test: None };
        self.open.extend(letters.ties.iter().map(tie));
        let verdict = Verdict { fits, first_open: self.open.len() as u32, open_count: open.len() as u32 };
        self.open.extend(open);
        verdict
    }
}

/// An insn with more letters to test is constrained plainly.
const PENDING: usize = 32;

/// The bits up to the lowest that is set; all if none is.
#[inline]
pub(super) fn up_to_first(bits: u64) -> u64 {
    bits ^ bits.wrapping_sub(1)
}

impl Engine {
    /// The first alternative among `mask` that fits. Matching operands may be replaced, as in GCC.
    #[inline(always)]
    pub(crate) fn first_fit(
        &mut self,
        insn: &InsnConstraints,
        operands: &mut [Rtx],
        strictness: Strictness,
        mask: u64,
    ) -> Result<Option<u8>, Fault> {
        if insn.alternatives == 0 {
            return Ok(Some(0));
        }
        match self.fitting(insn, operands, strictness, mask) {
            Some(0) if strictness != Strictness::Loose => Ok(None),
            Some(0) => self.first_reloadable(insn, operands, mask),
            Some(fitting) => Ok(Some(fitting.trailing_zeros() as u8)),
            None => self.first_fit_plainly(insn, operands, strictness, mask),
        }
    }

    #[inline(never)]
    fn first_reloadable(
        &mut self,
        insn: &InsnConstraints,
        operands: &mut [Rtx],
        mask: u64,
    ) -> Result<Option<u8>, Fault> {
        self.first_fit(insn, operands, Strictness::Reloadable, mask)
    }

    /// Some alternatives that fit, the first among them. `None` after a fault or a replacement.
    #[inline(always)]
    fn fitting(
        &mut self,
        insn: &InsnConstraints,
        operands: &[Rtx],
        strictness: Strictness,
        mask: u64,
    ) -> Option<u64> {
        (operands.len() <= OPERANDS).then_some(())?;
        let (mut fits, mut sure, mut open) = ([0; OPERANDS], mask & insn.all, 0);
        // Each has an index in `Verdicts::open`, and its operand's number in the low byte.
        let (mut pending, mut count) = ([0u32; PENDING], 0);
        for (number, (operand, &x)) in insn.operands.iter().zip(operands).enumerate() {
            let letters = &*operand.letters;
            let Verdict { fits: mut fit, first_open, open_count } =
                self.known_verdict(letters, x, strictness)?;
            for index in first_open..first_open + open_count {
                open |= self.constraints.verdicts.open[index as usize].alternatives;
                *pending.get_mut(count)? = index << 8 | number as u32;
                count += 1;
            }
            // Their letters come just before the others.
            for (index, &(other, alternatives)) in
                (first_open - letters.ties.len() as u32..).zip(&*letters.ties)
            {
                match operands.get(usize::from(other)).and_then(|&original| self.is_same(original, x)) {
                    Some(is_same) if strictness != Strictness::Reloadable => {
                        fit |= if is_same { alternatives } else { 0 }
                    }
                    _ => {
                        open |= alternatives;
                        *pending.get_mut(count)? = index << 8 | number as u32;
                        count += 1;
                    }
                }
            }
            (fits[number % OPERANDS], sure) = (fit, sure & fit);
        }
        let early_clobbers = if strictness == Strictness::Strict { insn.early_clobbers } else { 0 };
        let mut left = mask & insn.all;
        loop {
            let wanted = open & left & up_to_first(sure);
            if wanted != 0 {
                let (next, before) = (wanted & up_to_first(wanted), std::mem::take(&mut count));
                open = 0;
                for at in 0..before {
                    let entry = pending[at % PENDING];
                    let (index, number) = ((entry >> 8) as usize, entry as usize % OPERANDS);
                    let Open { alternatives, test, .. } = self.constraints.verdicts.open[index];
                    if alternatives & next == 0 {
                        (open, pending[count % PENDING], count) = (open | alternatives, entry, count + 1);
                        continue;
                    }
                    let holds = match test {
                        Some(test) => self
                            .run_operand_test(test, operands[number], self.rtl.mode(operands[number]))
                            .ok()?,
                        None => self.test_letter(insn, operands, strictness, number, index)?,
                    };
                    fits[number] |= if holds { alternatives } else { 0 };
                }
            } else if sure & up_to_first(sure) & early_clobbers == 0
                || self.spares_inputs(insn, operands, sure.trailing_zeros() as usize).ok()?
            {
                return Some(sure);
            } else {
                left &= !up_to_first(sure);
            }
            sure =
                fits.iter().take(insn.operands.len().min(operands.len())).fold(left, |sure, fit| sure & fit);
        }
    }

    #[inline(always)]
    fn known_verdict(&mut self, letters: &Letters, x: Rtx, strictness: Strictness) -> Option<Verdict> {
        if let Some(regno) = self.hard_regno(x).filter(|_| strictness != Strictness::Reloadable)
            && let Some(verdict) = self.register_verdict(letters, regno, self.rtl.mode(x))
        {
            return Some(verdict);
        }
        let known = self.constraints.verdicts.table.get(letters.number, self.class(x, strictness));
        known.copied().or_else(|| self.find_verdict(letters, x, strictness))
    }

    #[inline(never)]
    fn test_letter(
        &mut self,
        insn: &InsnConstraints,
        operands: &[Rtx],
        strictness: Strictness,
        number: usize,
        index: usize,
    ) -> Option<bool> {
        let letter = self.constraints.verdicts.open[index].letter;
        let (subject, mut trial) =
            (self.subject(operands[number]).ok()?, Trial::new(insn, operands, strictness));
        self.fits_letter(&mut trial, number, subject, letter).ok().filter(|_| !trial.has_replacements())
    }

    /// All that a verdict depends on, for an operand that is its own subject. The pseudos are one class.
    #[inline(always)]
    fn class(&self, x: Rtx, strictness: Strictness) -> u64 {
        let words = self.rtl.words();
        let (header, first) = (words[x.word_index()], words.get(x.word_index() + 1).copied().unwrap_or(0));
        let most = if Code(header as u8) == Code::REG { self.rtl.registers().first_pseudo } else { 0 };
        header & CODE_AND_MODE | (strictness as u64) << 8 | u64::from((first as u32).min(most)) << 32
    }

    /// The alternatives that an operand fits, and the letters but for digits that it must be tested against.
    pub(super) fn verdict_of(
        &mut self,
        letters: &Letters,
        x: Rtx,
        strictness: Strictness,
    ) -> Option<(u64, Vec<Open>)> {
        let Verdict { fits, first_open, open_count } = self.known_verdict(letters, x, strictness)?;
        Some((fits, self.constraints.verdicts.open[first_open as usize..][..open_count as usize].to_vec()))
    }

    /// For a new class, or for an operand with another subject inside it.
    #[inline(never)]
    fn find_verdict(&mut self, letters: &Letters, x: Rtx, strictness: Strictness) -> Option<Verdict> {
        let (subject, mut class) = (self.subject(x).ok()?, self.class(x, strictness));
        let is_inner = self.has_inner_subject(x);
        if is_inner {
            // The free bits of a class take the mark, the outer mode and the offset.
            let offset = u64::try_from(subject.offset + 32).ok().filter(|&offset| offset < 64)?;
            class =
                self.class(subject.x, strictness) | 1 << 47 | u64::from(subject.mode.0) << 48 | offset << 10;
        }
        let Verdicts { table, open } = &self.constraints.verdicts;
        if let Some(&verdict) = table.get(letters.number, class) {
            return Some(verdict);
        }
        (table.bytes() + size_of_val(&open[..]) < MAX_BYTES).then_some(())?;
        let (mut fits, mut open) = (letters.free, Vec::new());
        for &(letter, alternatives) in &*letters.others {
            match self.letter_verdict(letter, subject, strictness) {
                Some(holds) => fits |= if holds { alternatives } else { 0 },
                None => {
                    let test = self
                        .deciding_test(letter, x)
                        .filter(|_| !is_inner && strictness != Strictness::Reloadable);
                    open.push(Open { alternatives, letter, test });
                }
            }
        }
        let verdict = self.constraints.verdicts.add(letters, fits, open);
        self.constraints.verdicts.table.insert(letters.number, class, verdict);
        Some(verdict)
    }

    /// What a letter says of each operand of this class, if that takes no C++.
    fn letter_verdict(&mut self, letter: Letter, subject: Subject, strictness: Strictness) -> Option<bool> {
        let (shape, reloadable) = (self.shape(subject.x), strictness == Strictness::Reloadable);
        match letter {
            Letter::General if reloadable => Some(true),
            Letter::General if shape.code == Code::REG => self.is_general_register(subject).ok(),
            Letter::General => self.standard_verdict(StandardPredicate::General, shape, subject.mode),
            Letter::Named(id) => match &*self.meaning(id).ok()? {
                Meaning::Test(kind, check) => Some(
                    self.check_verdict(check, shape, shape.mode)?
                        || reloadable && self.could_reload(*kind, shape.code).ok()?,
                ),
                _ => self.fits_named(id, subject, strictness).ok(),
            },
            Letter::Same(_) | Letter::Address | Letter::HardRegister(_) => None,
        }
    }

    fn deciding_test(&mut self, letter: Letter, x: Rtx) -> Option<Fragment> {
        let Letter::Named(id) = letter else { return None };
        let meaning = self.meaning(id).ok()?;
        let Meaning::Test(_, check) = &*meaning else { return None };
        self.only_test(check, self.shape(x))
    }
}
