//! Constraining with a bit for each alternative. It must answer as [`Engine::first_fit_plainly`] does.
//!
//! An operand's code, mode and register settle most letters, and what they settle is kept. The rest are tested
//! in the plain order, up to the alternative that fits, so the same C++ runs and meets the same aborts.

use insnfuzz_md::StandardPredicate;
use insnfuzz_rtl::{Code, Rtx};
use smallvec::SmallVec;

use super::fit::{Subject, Trial};
use super::{Alternative, InsnConstraints, Letter, Meaning, Strictness};
use crate::{Engine, Fault};

/// A constraint string, letter by letter.
pub(crate) struct Letters {
    /// Its group in the table of verdicts.
    number: u32,
    pub alternatives: std::rc::Rc<[Alternative]>,
    /// Each letter once, with the alternatives that have it.
    distinct: Vec<(Letter, u64)>,
    /// The digits among those: the letter's index, and the operand that it names.
    ties: Vec<(usize, usize)>,
    /// The alternatives that take anything.
    free: u64,
    pub early_clobbers: u64,
}

impl Letters {
    pub fn new(number: u32, alternatives: std::rc::Rc<[Alternative]>) -> Self {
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
        let tie = |(index, &(letter, _)): (usize, &(Letter, u64))| match letter {
            Letter::Same(other) => Some((index, other.into())),
            _ => None,
        };
        let ties = distinct.iter().enumerate().filter_map(tie).collect();
        Self { number, alternatives, distinct, ties, free, early_clobbers }
    }

    /// Whether a word has a bit for each letter.
    pub fn is_short(&self) -> bool {
        self.distinct.len() <= 64
    }

    fn having(&self, letters: u64) -> u64 {
        bits(letters).fold(0, |all, index| all | self.distinct[index].1)
    }
}

/// What is known of one operand.
#[derive(Clone, Copy, Default)]
pub(super) struct Verdict {
    /// The alternatives that it fits.
    fits: u64,
    /// The letters that are still to be tested, and the alternatives that have those.
    open_letters: u64,
    open: u64,
}

impl Verdict {
    #[inline]
    fn settle(&mut self, letters: &Letters, index: usize, fits: bool) {
        self.fits |= if fits { letters.distinct[index].1 } else { 0 };
        self.open_letters &= !(1 << index);
        self.open = letters.having(self.open_letters);
    }
}

#[inline]
fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        lowest
    })
}

/// Past this the verdicts are dropped, so that a long campaign stays in bounded memory.
const MAX_BYTES: usize = 32 << 20;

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
        let (mut sure, mut open) = (mask & insn.all, 0);
        let mut verdicts: SmallVec<[Verdict; 16]> = SmallVec::new();
        for (operand, &x) in insn.operands.iter().zip(&*operands) {
            let (letters, subject) = (&*operand.letters, self.subject(x)?);
            let mut verdict =
                match self.constraints.verdicts.get(letters.number, self.class(subject, strictness)) {
                    Some(&verdict) => verdict,
                    None if letters.is_short() => self.work_out_verdict(letters, subject, strictness),
                    None => return self.first_fit_plainly(insn, operands, strictness, mask),
                };
            for &(index, other) in &letters.ties {
                if let Some(is_same) = operands.get(other).and_then(|&original| self.is_same(original, x))
                    && verdict.open_letters >> index & 1 != 0
                {
                    verdict.settle(letters, index, is_same);
                }
            }
            (sure, open) = (sure & verdict.fits, open | verdict.open);
            verdicts.push(verdict);
        }
        if strictness == Strictness::Strict {
            open |= sure & insn.early_clobbers;
        }
        let up_to_first = sure ^ sure.wrapping_sub(1);
        if open & mask & up_to_first == 0 && (sure != 0 || strictness != Strictness::Loose) {
            return Ok((sure != 0).then(|| sure.trailing_zeros() as u8));
        }
        self.test_open_letters(insn, operands, strictness, mask, &mut verdicts)
    }

    fn test_open_letters(
        &mut self,
        insn: &InsnConstraints,
        operands: &mut [Rtx],
        strictness: Strictness,
        mask: u64,
        verdicts: &mut [Verdict],
    ) -> Result<Option<u8>, Fault> {
        let mut left = mask & insn.all;
        loop {
            let (sure, open) =
                verdicts.iter().fold((left, 0), |(sure, open), v| (sure & v.fits, open | v.open));
            let Some(alternative) = bits((sure | open) & left).next() else { break };
            let (bit, mut all_fit) = (1 << alternative, true);
            left &= !(bit | (bit - 1));
            for (number, verdict) in verdicts.iter_mut().enumerate() {
                let letters = &*insn.operands[number].letters;
                if verdict.open & bit != 0 {
                    for &letter in &letters.alternatives[alternative].letters {
                        let Some(index) =
                            bits(verdict.open_letters).find(|&at| letters.distinct[at].0 == letter)
                        else {
                            continue;
                        };
                        let subject = self.subject(operands[number])?;
                        let mut trial = Trial::new(insn, operands, strictness);
                        verdict.settle(
                            letters,
                            index,
                            self.fits_letter(&mut trial, number, subject, letter)?,
                        );
                        if trial.has_replacements() {
                            drop(trial);
                            return self.first_fit_plainly(insn, operands, strictness, mask);
                        }
                    }
                }
                all_fit &= verdict.fits & bit != 0;
            }
            let checks_clobbers = strictness == Strictness::Strict && insn.early_clobbers & bit != 0;
            if all_fit && (!checks_clobbers || self.spares_inputs(insn, operands, alternative)?) {
                return Ok(Some(alternative as u8));
            }
        }
        match strictness {
            Strictness::Loose => self.first_reloadable(insn, operands, mask),
            _ => Ok(None),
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

    /// All that a verdict depends on. The pseudos are one class.
    #[inline(always)]
    fn class(&self, Subject { x, mode, offset }: Subject, strictness: Strictness) -> u64 {
        let regno = self.rtl.regno(x).map_or(0, |regno| regno.min(self.rtl.registers().first_pseudo));
        let shape = u64::from(self.rtl.code(x).0) | u64::from(self.rtl.mode(x).0) << 16;
        // A register's number has 9 bits at most, and an offset that does not fit in 13 leads to no register.
        let offset = (offset.clamp(-1024, 1024) + 1024) as u64;
        shape
            | (strictness as u64) << 8
            | u64::from(mode.0) << 32
            | u64::from(regno) << 48
            | (offset & 0x3f) << 10
            | offset >> 6 << 57
    }

    #[cold]
    fn work_out_verdict(&mut self, letters: &Letters, subject: Subject, strictness: Strictness) -> Verdict {
        let mut verdict = Verdict { fits: letters.free, ..Verdict::default() };
        for (index, &(letter, alternatives)) in letters.distinct.iter().enumerate() {
            match self.letter_verdict(letter, subject, strictness) {
                Some(fits) => verdict.fits |= if fits { alternatives } else { 0 },
                None => verdict.open_letters |= 1 << index,
            }
        }
        verdict.open = letters.having(verdict.open_letters);
        if self.constraints.verdicts.bytes() > MAX_BYTES {
            self.constraints.verdicts = Default::default();
        }
        self.constraints.verdicts.insert(letters.number, self.class(subject, strictness), verdict);
        verdict
    }

    /// What a letter says of each operand of this class, if that takes no C++.
    fn letter_verdict(&mut self, letter: Letter, subject: Subject, strictness: Strictness) -> Option<bool> {
        let (shape, reloadable) = (self.shape(subject.x), strictness == Strictness::Reloadable);
        match letter {
            Letter::Same(_) | Letter::General if reloadable => Some(true),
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
}
