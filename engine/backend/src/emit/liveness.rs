//! Which hard registers the insns of one block read and write.

use insnfuzz_rtl::{Arena, Code, Rtx, field};

use crate::RegisterSet;

#[derive(Default, Clone, Copy)]
pub(super) struct Effects {
    pub reads: RegisterSet,
    pub writes: RegisterSet,
    /// The writes that leave nothing of the old value.
    kills: RegisterSet,
}

pub(super) fn registers(rtl: &Arena, x: Rtx) -> RegisterSet {
    let (first, count) = (rtl.regno(x).unwrap_or(0), rtl.nregs(x).unwrap_or(0));
    (first..first.saturating_add(count).min(rtl.registers().first_pseudo)).collect()
}

impl Effects {
    /// `clobbered` is what a call destroys.
    pub fn of(rtl: &Arena, insn: Rtx, clobbered: RegisterSet) -> Self {
        let mut effects = Self::default();
        effects.visit(rtl, rtl.pattern(insn));
        if rtl.code(insn) == Code::CALL_INSN {
            effects.visit(rtl, rtl.xexp(insn, field::CALL_USAGE));
            (effects.writes, effects.kills) = (effects.writes | clobbered, effects.kills | clobbered);
        }
        effects
    }

    pub fn live_before(&self, after: RegisterSet) -> RegisterSet {
        after.without(self.kills) | self.reads
    }

    fn visit(&mut self, rtl: &Arena, x: Rtx) {
        match if x.is_null() { Code::PC } else { rtl.code(x) } {
            Code::PC => {}
            Code::REG => self.reads = self.reads | registers(rtl, x),
            Code::SET | Code::CLOBBER => {
                self.store(rtl, rtl.xexp(x, 0), true);
                rtl.children(x).skip(1).for_each(|source| self.visit(rtl, source));
            }
            code => {
                if rtl.codes().class(code) == insnfuzz_rtl::CodeClass::AutoIncrement {
                    self.store(rtl, rtl.xexp(x, 0), false);
                }
                rtl.children(x).for_each(|child| self.visit(rtl, child));
            }
        }
    }

    fn store(&mut self, rtl: &Arena, destination: Rtx, whole: bool) {
        match rtl.code(destination) {
            Code::REG => {
                let written = registers(rtl, destination);
                self.writes = self.writes | written;
                if whole { self.kills = self.kills | written } else { self.reads = self.reads | written }
            }
            Code::SUBREG => self.store(rtl, rtl.xexp(destination, 0), whole),
            Code::STRICT_LOW_PART | Code::ZERO_EXTRACT => {
                self.store(rtl, rtl.xexp(destination, 0), false);
                rtl.children(destination).skip(1).for_each(|part| self.visit(rtl, part));
            }
            _ => self.visit(rtl, destination),
        }
    }
}
