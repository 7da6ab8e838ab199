//! What is known at one point of a function: computations, with the operands that hold their values.

use crate::ir::{Operand, Pure, Reg, Test};
use crate::operator::Relation;
use crate::vm::pointer;
use std::hash::BuildHasher;

const MAX_FACTS: usize = 32;

/// `Move(r)` says what register `r` holds.
#[derive(Clone, Copy)]
struct Fact {
    /// Of `pure`, so that a search compares words.
    hash: u64,
    /// A bit for each register that is mentioned, by its number modulo 64.
    registers: u64,
    pure: Pure,
    value: Operand,
}

#[derive(Clone, Default)]
pub(super) struct Facts(Vec<Fact>);

fn hash(pure: Pure) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(pure)
}

fn bit(operand: Operand) -> u64 {
    if let Operand::Reg(Reg(number)) = operand { 1 << (number % 64) } else { 0 }
}

pub(super) fn mentions(mut pure: Pure, register: Reg) -> bool {
    let mut found = false;
    pure.for_operands(|operand| found |= *operand == Operand::Reg(register));
    found
}

impl Facts {
    pub fn get(&self, pure: Pure) -> Option<Operand> {
        self.find(hash(pure), pure)
    }

    fn find(&self, hash: u64, pure: Pure) -> Option<Operand> {
        self.0.iter().rev().find(|fact| fact.hash == hash && fact.pure == pure).map(|fact| fact.value)
    }

    pub fn add(&mut self, mut pure: Pure, value: Operand) {
        if self.0.len() == MAX_FACTS {
            self.0.drain(..MAX_FACTS / 4);
        }
        let mut registers = bit(value);
        pure.for_operands(|operand| registers |= bit(*operand));
        self.0.push(Fact { hash: hash(pure), registers, pure, value });
    }

    /// Keeps what `other` knows as well.
    pub fn agree_with(&mut self, other: &Facts) {
        self.0.retain(|fact| other.find(fact.hash, fact.pure) == Some(fact.value));
    }

    pub fn forget_register(&mut self, register: Reg) {
        let operand = Operand::Reg(register);
        self.0.retain(|fact| {
            fact.registers & bit(operand) == 0 || (fact.value != operand && !mentions(fact.pure, register))
        });
    }

    /// Forgets the loads that a write to `address` could change; any, if that is not known.
    pub fn forget_memory(&mut self, address: Option<Operand>) {
        self.0.retain(|fact| match (fact.pure, address) {
            (
                Pure::Load { address: Operand::Slot { slot: a, .. }, .. },
                Some(Operand::Slot { slot: b, .. }),
            ) => a != b,
            (Pure::Load { address: Operand::Const(_), .. }, Some(Operand::Slot { .. })) => true,
            (Pure::Load { address: Operand::Const(a), .. }, Some(Operand::Const(b))) => {
                pointer::are_apart(a, b)
            }
            (Pure::Load { address: Operand::Slot { .. }, .. }, Some(Operand::Const(b))) => {
                !pointer::is_to_stack(b)
            }
            (Pure::Load { .. }, _) => false,
            _ => true,
        });
    }

    pub fn assume(&mut self, test: Test) {
        match test {
            Test { relation: Relation::Equal, a: a @ Operand::Reg(_), b: b @ Operand::Const(_), .. } => {
                self.add(Pure::Move(a), b)
            }
            _ => self.add(Pure::Compare(test), Operand::Const(1)),
        }
    }

    pub fn outcome(&self, test: Test) -> Option<bool> {
        let opposite = Test { relation: test.relation.negated(), ..test };
        match Pure::Compare(test).folded().or_else(|| self.get(Pure::Compare(test))) {
            Some(Operand::Const(bits)) => Some(bits != 0),
            _ => (self.get(Pure::Compare(opposite)) == Some(Operand::Const(1))).then_some(false),
        }
    }

    /// The computation whose value `operand` holds.
    pub fn source(&self, operand: Operand) -> Option<Pure> {
        let is_source = |fact: &&Fact| {
            fact.registers & bit(operand) != 0 && fact.value == operand && !matches!(fact.pure, Pure::Move(_))
        };
        self.0.iter().rev().find(is_source).map(|fact| fact.pure)
    }
}
