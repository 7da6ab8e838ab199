//! Shortening chains of jumps, and removing what never runs or is never used.

use crate::ir::{Body, Insn, Label, Op, Operand, Pure, Reg, case_target};

/// How far a jump is followed.
const MAX_WALK: usize = 12;

fn label_positions(body: &Body) -> Vec<usize> {
    let mut positions = vec![body.code.len(); body.labels as usize];
    for (position, insn) in body.code.iter().enumerate() {
        if let Op::Label(label) = insn.op {
            positions[label.0 as usize] = position;
        }
    }
    positions
}

/// Where a constant is put in a register only to be tested or returned, goes straight to the outcome.
pub(super) fn thread_jumps(body: &mut Body) -> bool {
    let positions = label_positions(body);
    let code = std::mem::take(&mut body.code);
    let mut new_labels: Vec<Option<Label>> = vec![None; code.len() + 1];
    let mut tails: Vec<Vec<Op>> = vec![Vec::new(); code.len()];
    for (position, insn) in code.iter().enumerate() {
        if let Op::Set(register, Pure::Move(value)) = insn.op
            && matches!(code.get(position + 1), Some(Insn { op: Op::Jump(_) | Op::Label(_), .. }))
            && let Some((copies, end)) = follow(&code, &positions, position + 1, register, value)
        {
            let last = end.unwrap_or_else(|target| {
                Op::Jump(*new_labels[target].get_or_insert_with(|| body.new_label()))
            });
            tails[position] = copies
                .into_iter()
                .map(|(register, value)| Op::Set(register, Pure::Move(value)))
                .chain([last])
                .collect();
        }
    }
    let changed = tails.iter().any(|tail| !tail.is_empty());
    for ((insn, label), tail) in code.into_iter().zip(new_labels).zip(tails) {
        let loc = insn.loc;
        body.code.extend(label.map(|label| Insn { op: Op::Label(label), loc }));
        body.code.push(insn);
        body.code.extend(tail.into_iter().map(|op| Insn { op, loc }));
    }
    changed
}

/// The copies passed on the way, and a return to make or a position to jump to.
type Shortcut = (Vec<(Reg, Operand)>, Result<Op, usize>);

fn follow(
    code: &[Insn],
    positions: &[usize],
    mut at: usize,
    register: Reg,
    value: Operand,
) -> Option<Shortcut> {
    let mut known = vec![(register, value)];
    for _ in 0..MAX_WALK {
        let mut op = code.get(at)?.op.clone();
        op.for_operands(|operand| {
            *operand = known
                .iter()
                .rev()
                .find(|(register, _)| *operand == Operand::Reg(*register))
                .map_or(*operand, |known| known.1);
        });
        let target = |label: Label| positions[label.0 as usize];
        let end = match op {
            Op::Label(_) => {
                at += 1;
                continue;
            }
            Op::Jump(label) => {
                at = target(label);
                continue;
            }
            // What is known must stay true, so a register that it was copied from is left alone.
            Op::Set(result, pure) if known.iter().all(|&(_, value)| value != Operand::Reg(result)) => {
                known.push((result, pure.folded()?));
                at += 1;
                continue;
            }
            Op::Branch(test, label) => {
                Err(if Pure::Compare(test).folded()? == Operand::ZERO { at + 1 } else { target(label) })
            }
            Op::Switch { value, cases, default } => {
                Err(target(case_target(&cases, default, value.constant()?)))
            }
            Op::Return(_) => Ok(op),
            _ => return None,
        };
        return Some((known.split_off(1), end));
    }
    None
}

pub(super) fn remove_dead_code(body: &mut Body) {
    shorten_jumps(body);
    remove_unreachable(body);
    while remove_unused_values(body) {}
    remove_needless_jumps(body);
}

fn shorten_jumps(body: &mut Body) {
    let mut onward: Vec<Label> = (0..body.labels).map(Label).collect();
    for pair in body.code.windows(2) {
        if let (Op::Label(label), Op::Jump(next) | Op::Label(next)) = (&pair[0].op, &pair[1].op) {
            onward[label.0 as usize] = *next;
        }
    }
    for insn in &mut body.code {
        insn.op.for_targets(|label| (0..MAX_WALK).for_each(|_| *label = onward[label.0 as usize]));
    }
}

fn remove_unreachable(body: &mut Body) {
    let positions = label_positions(body);
    let (mut reached, mut pending) = (vec![false; body.code.len()], vec![0]);
    while let Some(mut at) = pending.pop() {
        while at < reached.len() && !std::mem::replace(&mut reached[at], true) {
            let op = &mut body.code[at].op;
            op.for_targets(|label| pending.push(positions[label.0 as usize]));
            at = if op.falls_through() { at + 1 } else { reached.len() };
        }
    }
    let mut reached = reached.into_iter();
    body.code.retain(|_| reached.next() == Some(true));
}

fn can_fail(pure: Pure) -> bool {
    match pure {
        Pure::Arithmetic { operation, ty, b: Operand::Const(count), .. } if operation.is_shift() => {
            count >= u64::from(8 * ty.size())
        }
        Pure::Arithmetic { operation, ty, .. } => operation.can_fail(ty),
        Pure::Load { .. } | Pure::Bound { .. } => true,
        Pure::Move(_) | Pure::Compare(_) | Pure::Convert { .. } => false,
    }
}

fn remove_unused_values(body: &mut Body) -> bool {
    let mut uses = vec![0u32; body.registers as usize];
    let count = |uses: &mut [u32], op: &mut Op, step: i32| {
        op.for_operands(|operand| {
            if let Operand::Reg(register) = operand {
                uses[register.0 as usize] = uses[register.0 as usize].wrapping_add_signed(step);
            }
        });
    };
    body.code.iter_mut().for_each(|insn| count(&mut uses, &mut insn.op, 1));
    let before = body.code.len();
    body.code.reverse();
    body.code.retain_mut(|insn| {
        let unused =
            matches!(insn.op, Op::Set(result, pure) if uses[result.0 as usize] == 0 && !can_fail(pure));
        if unused {
            count(&mut uses, &mut insn.op, -1);
        }
        !unused
    });
    body.code.reverse();
    body.code.len() != before
}

fn remove_needless_jumps(body: &mut Body) {
    remove_unused_labels(body);
    let mut code: Vec<Insn> = Vec::with_capacity(body.code.len());
    for insn in std::mem::take(&mut body.code) {
        if let Op::Label(here) = insn.op {
            while code
                .pop_if(|last| matches!(last.op, Op::Jump(target) | Op::Branch(_, target) if target == here))
                .is_some()
            {}
            // A branch over a jump becomes the opposite branch.
            if let [.., Insn { op: Op::Branch(test, over), .. }, Insn { op: Op::Jump(target), .. }] =
                &mut code[..]
                && *over == here
            {
                (test.relation, *over) = (test.relation.negated(), *target);
                code.pop();
            }
        }
        code.push(insn);
    }
    body.code = code;
    remove_unused_labels(body);
}

fn remove_unused_labels(body: &mut Body) {
    let mut used = vec![false; body.labels as usize];
    body.code.iter_mut().for_each(|insn| insn.op.for_targets(|label| used[label.0 as usize] = true));
    body.code.retain(|insn| !matches!(insn.op, Op::Label(label) if !used[label.0 as usize]));
}
