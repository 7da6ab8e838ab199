//! Constant and copy propagation, with reuse of values that were computed or tested before. One pass in
//! program order: what is known at a label is what all jumps to it agree on, and nothing at a loop's head.

use super::Context;
use super::facts::{Facts, mentions};
use crate::ir::{Body, Insn, Label, Op, Operand, Pure, Reg, Test, case_target};
use crate::operator::{Arithmetic, Relation};
use crate::scalar::Scalar;

struct Pass<'a, C> {
    context: &'a mut C,
    definitions: Vec<u32>,
    /// For a register that is set once, what it is a copy of.
    copies: Vec<Option<Operand>>,
    /// For each label, what the forward jumps to it agree on.
    arriving: Vec<Option<Facts>>,
}

pub(super) fn propagate(body: &mut Body, context: &mut impl Context) {
    let mut definitions = vec![0; body.registers as usize];
    definitions[..body.parameters as usize].fill(1);
    let (mut placed, mut heads_loop) = (vec![false; body.labels as usize], vec![false; body.labels as usize]);
    for insn in &mut body.code {
        if let Some(register) = insn.op.result() {
            definitions[register.0 as usize] += 1;
        }
        if let Op::Label(label) = insn.op {
            placed[label.0 as usize] = true;
        }
        insn.op.for_targets(|label| heads_loop[label.0 as usize] |= placed[label.0 as usize]);
    }
    let mut pass = Pass {
        context,
        copies: vec![None; definitions.len()],
        definitions,
        arriving: vec![None; placed.len()],
    };
    let mut facts = Some(Facts::default());
    for Insn { op, loc } in std::mem::take(&mut body.code) {
        if let Op::Label(label) = op {
            if let Some(facts) = &facts {
                pass.arrive(label, facts);
            }
            facts = if heads_loop[label.0 as usize] {
                Some(Facts::default())
            } else {
                pass.arriving[label.0 as usize].take()
            };
        }
        if let Some(op) = facts.as_mut().and_then(|facts| pass.simplify(op, facts)) {
            facts = facts.filter(|_| op.falls_through());
            body.code.push(Insn { op, loc });
        }
    }
}

impl<C: Context> Pass<'_, C> {
    fn arrive(&mut self, label: Label, facts: &Facts) {
        match &mut self.arriving[label.0 as usize] {
            Some(agreed) => agreed.agree_with(facts),
            none => *none = Some(facts.clone()),
        }
    }

    fn arrive_assuming(&mut self, label: Label, facts: &Facts, test: Test) {
        let mut facts = facts.clone();
        facts.assume(test);
        self.arrive(label, &facts);
    }

    fn resolve(&self, mut operand: Operand, facts: &Facts) -> Operand {
        if let Operand::Reg(register) = operand {
            operand = self.copies[register.0 as usize].unwrap_or(operand);
        }
        if let Operand::Reg(_) = operand {
            facts.get(Pure::Move(operand)).unwrap_or(operand)
        } else {
            operand
        }
    }

    fn simplify(&mut self, mut op: Op, facts: &mut Facts) -> Option<Op> {
        op.for_operands(|operand| *operand = self.resolve(*operand, facts));
        match op {
            Op::Set(result, pure) => return self.set(result, pure, facts),
            Op::Store { ty, address, offset, value } => {
                let (address, offset) = fold_offset(address, offset, facts);
                facts.forget_memory(Some(address));
                facts.add(Pure::Load { ty, address, offset }, value);
                return Some(Op::Store { ty, address, offset, value });
            }
            Op::CopyBytes { to, .. } | Op::ZeroBytes { to, .. } => facts.forget_memory(Some(to)),
            Op::Call { result, .. } => {
                facts.forget_memory(None);
                facts.forget_register(result);
            }
            Op::Branch(test, target) => {
                let test = simplify_test(test, facts);
                op = match facts.outcome(test) {
                    Some(true) => Op::Jump(target),
                    Some(false) => return None,
                    None => {
                        self.arrive_assuming(target, facts, test);
                        facts.assume(Test { relation: test.relation.negated(), ..test });
                        Op::Branch(test, target)
                    }
                };
            }
            Op::Switch { value: Operand::Const(bits), ref cases, default } => {
                op = Op::Jump(case_target(cases, default, bits))
            }
            Op::Switch { value, ref cases, default } => {
                for case in cases {
                    let relation =
                        if case.low == case.high { Relation::Equal } else { Relation::GreaterOrEqual };
                    self.arrive_assuming(
                        case.target,
                        facts,
                        Test { relation, ty: Scalar::I64, a: value, b: Operand::Const(case.low as u64) },
                    );
                }
                self.arrive(default, facts);
            }
            _ => {}
        }
        if let Op::Jump(target) = op {
            self.arrive(target, facts);
        }
        Some(op)
    }

    fn set(&mut self, result: Reg, mut pure: Pure, facts: &mut Facts) -> Option<Op> {
        match &mut pure {
            Pure::Load { address, offset, .. } => (*address, *offset) = fold_offset(*address, *offset, facts),
            Pure::Compare(test) => *test = simplify_test(*test, facts),
            _ => {}
        }
        let known = pure.folded().or_else(|| match (pure, facts.get(pure)) {
            (_, Some(value)) => Some(self.resolve(value, facts)),
            (Pure::Load { ty, address: Operand::Const(address), .. }, _) => {
                self.context.frozen_value(address, ty).map(Operand::Const)
            }
            (Pure::Compare(test), _) if test.ty != Scalar::F64 => {
                facts.outcome(test).map(|holds| Operand::Const(holds.into()))
            }
            (Pure::Convert { to, a, .. }, _) => match facts.source(a)? {
                Pure::Load { ty, .. } | Pure::Convert { to: ty, .. }
                    if to.contains(ty) && to != Scalar::F64 =>
                {
                    Some(a)
                }
                Pure::Compare(_) if to != Scalar::F64 => Some(a),
                _ => None,
            },
            _ => None,
        });
        if known == Some(Operand::Reg(result)) {
            return None;
        }
        facts.forget_register(result);
        let is_stable = |operand| !matches!(operand, Operand::Reg(register) if self.definitions[register.0 as usize] != 1);
        match known {
            Some(value) if is_stable(Operand::Reg(result)) && is_stable(value) => {
                self.copies[result.0 as usize] = Some(value)
            }
            Some(value) => facts.add(Pure::Move(Operand::Reg(result)), value),
            None if !mentions(pure, result) => facts.add(pure, Operand::Reg(result)),
            None => {}
        }
        Some(Op::Set(result, known.map_or(pure, Pure::Move)))
    }
}

/// Moves a constant that was added to an address into the access.
fn fold_offset(address: Operand, offset: u32, facts: &Facts) -> (Operand, u32) {
    if let Some(Pure::Arithmetic { operation: Arithmetic::Add, ty: Scalar::U64, a, b: Operand::Const(added) }) =
        facts.source(address)
        && let Some(total) = u32::try_from(added).ok().and_then(|added| added.checked_add(offset))
    {
        return (a, total);
    }
    address.displaced(offset.into()).map_or((address, offset), |moved| (moved, 0))
}

/// Looks through a test of a `bool` to the comparison that made it.
fn simplify_test(mut test: Test, facts: &Facts) -> Test {
    if matches!(test.relation, Relation::Equal | Relation::NotEqual) && test.ty != Scalar::F64 {
        test.ty = Scalar::U64;
        let inner = match facts.source(test.a).filter(|_| test.b == Operand::ZERO) {
            Some(Pure::Compare(inner)) if inner.ty != Scalar::F64 => inner,
            Some(Pure::Convert { from, to: Scalar::Bool, a }) if from != Scalar::F64 => {
                Test::against_zero(Relation::NotEqual, a)
            }
            _ => return test,
        };
        return Test {
            relation: if test.relation == Relation::Equal {
                inner.relation.negated()
            } else {
                inner.relation
            },
            ..inner
        };
    }
    test
}
