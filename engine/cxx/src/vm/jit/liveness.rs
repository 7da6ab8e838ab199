//! Which registers the interpreter needs in order to go on from each position.

use crate::ir::{Op, Operand, Reg};
use smallvec::SmallVec;

pub(super) type Live = SmallVec<[Reg; 8]>;

/// `positions` gives the position of each label, which may be the one after the last of `ops`.
pub(super) fn live_registers(ops: &mut [Op], positions: &[u32]) -> Vec<Live> {
    let mut before: Vec<SmallVec<[u32; 2]>> = vec![SmallVec::new(); ops.len() + 1];
    let mut uses = Vec::new();
    for (at, op) in (0..).zip(ops.iter_mut()) {
        if op.falls_through() {
            before[at as usize + 1].push(at);
        }
        op.for_targets(|label| before[positions[label.0 as usize] as usize].push(at));
        op.for_operands(|operand| {
            if let Operand::Reg(register) = *operand {
                uses.push((register.0, at));
            }
        });
    }
    // One register is finished before the next, so a position that has it has it last.
    uses.sort_unstable();
    let (mut live, mut pending) = (vec![Live::new(); ops.len() + 1], Vec::new());
    for (register, at) in uses.into_iter().map(|(register, at)| (Reg(register), at)) {
        pending.push(at);
        while let Some(at) = pending.pop().map(|at| at as usize) {
            if live[at].last() != Some(&register) {
                live[at].push(register);
                pending.extend(before[at].iter().filter(|&&at| ops[at as usize].result() != Some(register)));
            }
        }
    }
    live
}
