//! Which generated patterns say all that they do, and keep the rules that GCC's passes keep.

use std::ops::Range;

use insnfuzz_meaning::State;
use insnfuzz_rtl::{Arena, Code, CodeClass, Phase, Rtx};

use crate::inputs::{is_condition_register, nodes};
use crate::port::PortFacts;

/// The registers of a place, if it is in any.
fn registers(arena: &Arena, x: Rtx) -> Range<u32> {
    match arena.code(x) {
        Code::REG => State::pieces(arena, x).0,
        Code::SUBREG | Code::STRICT_LOW_PART | Code::ZERO_EXTRACT => registers(arena, arena.xexp(x, 0)),
        _ => 0..0,
    }
}

impl PortFacts {
    pub fn is_plausible(&self, arena: &Arena, pattern: Rtx, phase: Phase) -> bool {
        let (all, is_early) = (nodes(arena, &[pattern]), phase == Phase::BeforeReload);
        let overlap = |a: Rtx, b: Rtx| registers(arena, a).any(|regno| registers(arena, b).contains(&regno));
        let is_alone = |place: Rtx| {
            all.iter().filter(|&&x| arena.code(x) == Code::REG && overlap(x, place)).count() <= 1
        };
        let first = |x| arena.xexp(x, 0);
        let is_sound = |&x: &Rtx| match arena.code(x) {
            // The result depends on these in a way that is not stated.
            Code::UNSPEC | Code::UNSPEC_VOLATILE => false,
            Code::USE => arena.int(first(x)).is_some(),
            Code::REG
                if is_condition_register(arena, x)
                    || arena.regno(x) == Some(arena.registers().stack_pointer) =>
            {
                true
            }
            Code::REG if is_early && arena.nregs(x) > Some(1) => false,
            Code::REG => !registers(arena, x).any(|regno| self.is_fixed.get(regno as usize) == Some(&true)),
            Code::SUBREG => arena.code(first(x)) != Code::SUBREG,
            Code::MEM => arena.int(first(x)).is_none(),
            // Combine offers a split a register that nothing else in the insn uses.
            Code::CLOBBER if is_early => is_condition_register(arena, first(x)) || is_alone(first(x)),
            Code::PRE_MODIFY | Code::POST_MODIFY => {
                all.iter().filter(|&&other| arena.equal(other, first(x))).count() == 2
            }
            code if arena.codes().class(code) == CodeClass::AutoIncrement => is_alone(first(x)),
            _ => true,
        };
        let writes = all.iter().filter(|&&x| matches!(arena.code(x), Code::SET | Code::CLOBBER));
        let places: Vec<Rtx> =
            writes.map(|&x| first(x)).filter(|&place| !is_condition_register(arena, place)).collect();
        all.iter().all(is_sound)
            && (0..places.len()).all(|last| !places[..last].iter().any(|&place| overlap(place, places[last])))
    }
}
