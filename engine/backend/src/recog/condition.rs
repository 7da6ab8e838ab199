//! The conditions of patterns.

use insnfuzz_md::Clause;
use insnfuzz_rtl::{Icode, Rtx};

use crate::helper::{Global, Word};
use crate::runtime::Fragment;
use crate::{Engine, Fault};

/// A condition that runs for longer is searching for something, and its steps say nothing of how near it came.
const MOST_PROGRESS: u64 = 2000;

impl Engine {
    /// The value of a clause if the flags alone decide it. One that cannot be compiled counts as open, so
    /// its fault is reported when an insn gets that far.
    pub(super) fn fold(&mut self, clause: Clause) -> Option<bool> {
        if let Some(&known) = self.matcher.folded.get(&clause.text) {
            return known;
        }
        let value = self.constant(self.port.clause_fragment(clause)).ok().flatten().map(|value| value != 0);
        self.matcher.folded.insert(clause.text, value);
        value
    }

    /// False if the flags alone make the pattern's condition false.
    pub(super) fn may_match(&mut self, icode: Icode) -> bool {
        self.may_be_true(&self.port.md.clone().pattern(icode).condition)
    }

    pub(super) fn may_be_true(&mut self, condition: &[Clause]) -> bool {
        // The iterators' clauses come last, and are the ones that most patterns share.
        condition.iter().rev().all(|&clause| self.fold(clause) != Some(false))
    }

    /// Whether some insn could match the pattern under these flags, as far as its condition goes.
    pub fn is_enabled(&mut self, icode: Icode) -> bool {
        self.begin_query();
        self.may_match(icode)
    }

    /// False if the flags alone make a condition false.
    pub fn may_hold(&mut self, condition: &[Clause]) -> bool {
        self.begin_query();
        condition.iter().all(|&clause| self.fold(clause) != Some(false))
    }

    /// The constants that a condition compares with, in its callees too. They are sorted.
    pub fn condition_constants(&mut self, condition: &[Clause]) -> Vec<i64> {
        let (port, clauses) = (self.port.clone(), condition.iter());
        let mut constants: Vec<i64> =
            clauses.flat_map(|&clause| self.compared_constants(port.clause_fragment(clause))).collect();
        constants.sort_unstable();
        constants.dedup();
        constants
    }

    /// How far the clause that `insn` has just failed gets before it fails, in branches and calls.
    pub fn progress_in(&mut self, clause: Clause, insn: Rtx) -> u64 {
        if self.fold(clause).is_some() {
            return 0;
        }
        self.set_global(Global::CachedInsn, 0, 0);
        self.steps_of(MOST_PROGRESS, |engine| engine.run(engine.port.clause_fragment(clause), &[insn.word()]))
    }

    #[inline]
    pub(crate) fn run_clause(
        &mut self,
        fragment: Fragment,
        operands: impl ExactSizeIterator<Item = Rtx>,
        insn: Rtx,
    ) -> Result<bool, Fault> {
        self.publish_operands(operands);
        Ok(self.run(fragment, &[insn.word()])? != 0)
    }

    /// Puts operands in `recog_data`.
    #[inline]
    pub(super) fn publish_operands(&mut self, operands: impl ExactSizeIterator<Item = Rtx>) {
        self.limit_operands(operands.len());
        for (number, x) in operands.enumerate() {
            self.set_global(Global::Operand, number, x.word());
        }
        self.set_global(Global::CachedInsn, 0, 0);
    }
}
