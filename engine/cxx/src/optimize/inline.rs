//! Replacing calls by their callees' code.

use super::Context;
use crate::ir::{Body, FunctionId, Insn, Label, Op, Operand, Pure, Reg};
use crate::source::Loc;
use crate::vm::pointer;

/// A callee this short is always worth it.
const SHORT: usize = 24;
/// A longer one is inlined while the caller stays under the budget.
const MEDIUM: usize = 200;
const BUDGET: usize = 800;

/// `earlier` lists what past rounds inlined: a call to one of those may be its own recursion.
pub(super) fn inline_calls(
    body: &mut Body,
    context: &mut impl Context,
    earlier: &mut Vec<FunctionId>,
) -> bool {
    let (code, known) = (std::mem::take(&mut body.code), earlier.len());
    let mut length = code.len();
    for insn in code {
        if let Op::Call { result, callee: Operand::Const(address), arguments } = &insn.op
            && let Some(function) = pointer::function(*address)
            && !earlier[..known].contains(&function)
            && let Some(callee) = context.optimized(function)
            && length < super::MAX_LENGTH
            && (callee.code.len() <= SHORT
                || (callee.code.len() <= MEDIUM && length + callee.code.len() <= BUDGET))
        {
            length += callee.code.len();
            earlier.push(function);
            splice(body, &callee, *result, arguments, insn.loc);
        } else {
            body.code.push(insn);
        }
    }
    earlier.len() > known
}

/// Inlines the calls for which `chosen` gives code. It gets a call's position, which does not count labels.
#[cfg(feature = "jit")]
pub(crate) fn inline_chosen(
    body: &Body,
    mut chosen: impl FnMut(usize, FunctionId) -> Option<std::rc::Rc<Body>>,
) -> Option<Body> {
    let (mut inlined, mut position) =
        (Body { code: Vec::new(), slot_sizes: body.slot_sizes.clone(), ..*body }, 0);
    for insn in &body.code {
        if let Op::Call { result, callee: Operand::Const(address), arguments } = &insn.op
            && let Some(callee) = pointer::function(*address).and_then(|function| chosen(position, function))
        {
            splice(&mut inlined, &callee, *result, arguments, insn.loc);
        } else {
            inlined.code.push(insn.clone());
        }
        position += usize::from(!matches!(insn.op, Op::Label(_)));
    }
    (inlined.code.len() > body.code.len()).then_some(inlined)
}

fn splice(body: &mut Body, callee: &Body, result: Reg, arguments: &[Operand], call: Loc) {
    let end = body.new_label();
    let (registers, labels, slots) = (body.registers, body.labels, body.slot_sizes.len() as u32);
    body.registers += callee.registers;
    body.labels += callee.labels;
    body.slot_sizes.extend(&callee.slot_sizes);
    let mut put = |op, loc: Loc| body.code.push(Insn { op, loc: loc.or(call) });
    for (parameter, &argument) in (0..callee.parameters).zip(arguments) {
        put(Op::Set(Reg(registers + parameter), Pure::Move(argument)), call);
    }
    for Insn { mut op, loc } in callee.code.iter().cloned() {
        op.for_operands(|operand| match operand {
            Operand::Reg(reg) => reg.0 += registers,
            Operand::Slot { slot, .. } => *slot += slots,
            Operand::Const(_) => {}
        });
        op.for_targets(|Label(label)| *label += labels);
        match &mut op {
            Op::Set(reg, _) | Op::Call { result: reg, .. } => reg.0 += registers,
            Op::Label(label) => label.0 += labels,
            Op::Return(value) => {
                put(Op::Set(result, Pure::Move(*value)), loc);
                op = Op::Jump(end);
            }
            _ => {}
        }
        put(op, loc);
    }
    put(Op::Label(end), call);
}
