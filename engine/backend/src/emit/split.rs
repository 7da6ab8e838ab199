//! `define_split`. The first that matches decides, even if it then fails.

use insnfuzz_md::{Description, Split};
use insnfuzz_rtl::{Phase, Rtx};

use super::generator::Maker;
use crate::helper::Global;
use crate::recog::{Request, Subjects};
use crate::{Engine, Failure, Fault};

/// A definition that replaces insns, by its position in the description.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Rewrite {
    Split(usize),
    Peephole2(usize),
}

impl Rewrite {
    pub fn definition(self, md: &Description) -> &Split {
        match self {
            Self::Split(index) => &md.splits[index],
            Self::Peephole2(index) => &md.peephole2s[index],
        }
    }
}

impl Engine {
    /// GCC's `split_insns`: the first of the new insns, or null.
    pub(crate) fn split_insn(&mut self, pattern: Rtx, insn: Rtx) -> Result<Rtx, Fault> {
        match self.search(Subjects::Splits, Request { pattern, insn, allows_clobbers: false })? {
            Some(found) => self.rewrite(Rewrite::Split(found.icode.index()), insn),
            None => Ok(Rtx::NULL),
        }
    }

    /// Emits the replacement for the operands that have just matched.
    pub(super) fn rewrite(&mut self, rewrite: Rewrite, insn: Rtx) -> Result<Rtx, Fault> {
        self.emitter.last_split.get_or_insert(rewrite);
        let operands = self.globals[Global::Operand as usize].address();
        let made = self.nested(|engine| engine.prepare_and_emit(Maker::Rewrite(rewrite), operands, insn));
        made.map_err(|fault| fault.or_at(|| self.port.place(rewrite.definition(&self.port.md).span)))
    }

    /// Matches the split at `index` of the description, whether or not an earlier one would win.
    pub fn match_split(
        &mut self,
        index: usize,
        insn: Rtx,
        phase: Phase,
    ) -> Result<Result<(), Failure>, Fault> {
        self.begin(phase)?;
        self.try_split(&self.port.md.clone().splits[index], self.rtl.pattern(insn), insn)
    }

    /// The first split or peephole2 that the last request ran.
    pub fn last_split(&self) -> Option<&Split> {
        self.emitter.last_split.map(|rewrite| rewrite.definition(&self.port.md))
    }
}
