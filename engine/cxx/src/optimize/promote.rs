//! Moving variables from frame slots into registers, member by member, where no address escapes.

use crate::ir::{Body, Op, Operand, Pure, Reg};
use crate::scalar::Scalar;
use smallvec::SmallVec;

const MAX_MEMBERS: usize = 16;

/// The parts of a slot that are accessed; `None` once it has to stay in memory.
type Members = Option<SmallVec<[(u32, Scalar, Reg); 2]>>;

/// The slot, offset and type of a direct load or store.
fn direct_access(op: &Op) -> Option<(usize, u32, Scalar)> {
    match *op {
        Op::Set(_, Pure::Load { ty, address: Operand::Slot { slot, offset: base }, offset })
        | Op::Store { ty, address: Operand::Slot { slot, offset: base }, offset, .. } => {
            Some((slot as usize, base.saturating_add(offset), ty))
        }
        _ => None,
    }
}

pub(super) fn promote_slots(body: &mut Body) -> bool {
    let mut slots: Vec<Members> = vec![Some(SmallVec::new()); body.slot_sizes.len()];
    let mut code = std::mem::take(&mut body.code);
    for insn in &mut code {
        let mut is_address = false;
        if let Some((slot, offset, ty)) = direct_access(&insn.op) {
            is_address = true;
            note_access(&mut slots[slot], offset, ty, body.slot_sizes[slot], body);
        }
        // The address is the first operand of an access.
        insn.op.for_operands(|operand| {
            if let (Operand::Slot { slot, .. }, false) = (operand, std::mem::take(&mut is_address)) {
                slots[*slot as usize] = None;
            }
        });
    }
    let mut changed = false;
    for insn in &mut code {
        let member = direct_access(&insn.op)
            .and_then(|(slot, offset, _)| slots[slot].as_ref()?.iter().find(|m| m.0 == offset));
        let Some(&(_, _, register)) = member else { continue };
        changed = true;
        match insn.op {
            Op::Store { value, .. } => insn.op = Op::Set(register, Pure::Move(value)),
            Op::Set(result, _) => insn.op = Op::Set(result, Pure::Move(Operand::Reg(register))),
            _ => {}
        }
    }
    body.code = code;
    changed
}

fn note_access(members: &mut Members, offset: u32, ty: Scalar, size: u32, body: &mut Body) {
    let Some(known) = members else { return };
    let end = offset.saturating_add(ty.size());
    match known.iter().find(|&&(start, other, _)| start < end && offset < start + other.size()) {
        Some(&(start, other, _)) if start == offset && other.contains(ty) && ty.contains(other) => {}
        None if end <= size && known.len() < MAX_MEMBERS => known.push((offset, ty, body.new_register())),
        _ => *members = None,
    }
}
