//! The single tests that recog is made of, and traces of them, for whoever has to say why one failed.

use std::path::Path;

use insnfuzz_cxx::Host;
use insnfuzz_cxx::trace::Event;
use insnfuzz_md::{Clause, Cxx, Test};
use insnfuzz_rtl::{Mode, Phase, Rtx};

use crate::fragments::Role;
use crate::predicate::{Check, compile_test};
use crate::{Engine, Fault};

impl Engine {
    /// Records the calls that `work` makes in C++, and the tests in the port's own code. It is slow, so
    /// whatever is set up once should have been before.
    pub fn traced<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Vec<Event>) {
        let is_port = |path: &Path| path.starts_with("gcc/config") || path.ends_with("common.md");
        self.machine().start_trace(is_port);
        let outcome = work(self);
        (outcome, self.machine().end_trace())
    }

    /// One part of the definition of a predicate or a constraint.
    pub fn test_part(&mut self, test: &Test, x: Rtx, mode: Mode, phase: Phase) -> Result<bool, Fault> {
        self.begin(phase)?;
        self.passes(&compile_test(&self.port, test), x, mode)
    }

    /// The statements of a predicate.
    pub fn test_block(&mut self, block: &Cxx, x: Rtx, mode: Mode, phase: Phase) -> Result<bool, Fault> {
        self.begin(phase)?;
        self.passes(&Check::Cxx(self.port.fragment(Role::OperandBlock, &block.text, block.span)), x, mode)
    }

    /// One clause of a condition, with these operands by number.
    pub fn test_clause(
        &mut self,
        clause: Clause,
        operands: &[Rtx],
        insn: Rtx,
        phase: Phase,
    ) -> Result<bool, Fault> {
        self.begin(phase)?;
        self.run_clause(self.port.clause_fragment(clause), operands.iter().copied(), insn)
    }
}
