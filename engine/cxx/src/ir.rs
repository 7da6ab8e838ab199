//! The one typed form that functions are lowered to: a list of three-address instructions with labels.
//! An object lives in a slot of the frame; a class value travels as the address of its object.

use crate::error::Error;
use crate::operator::{Arithmetic, Relation};
use crate::scalar::Scalar;
use crate::source::Loc;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Reg(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Label(pub u32);

/// A function of the program.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct FunctionId(pub(crate) u32);

impl FunctionId {
    /// A pointer to the function.
    pub fn address(self) -> u64 {
        crate::vm::pointer::to_function(self)
    }
}

/// An object of static storage: a variable or a string literal.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct GlobalId(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Operand {
    Reg(Reg),
    Const(u64),
    /// The address of a byte of a frame slot.
    Slot {
        slot: u32,
        offset: u32,
    },
}

impl Operand {
    pub const ZERO: Operand = Operand::Const(0);

    pub fn constant(self) -> Option<u64> {
        if let Operand::Const(value) = self { Some(value) } else { None }
    }

    /// This address moved by `bytes`, if that needs no instruction.
    pub fn displaced(self, bytes: u64) -> Option<Operand> {
        match self {
            _ if bytes == 0 => Some(self),
            Operand::Const(address) => Some(Operand::Const(address.wrapping_add(bytes))),
            Operand::Slot { slot, offset } => {
                let offset = u64::from(offset).wrapping_add(bytes);
                (offset < 1 << 20).then_some(Operand::Slot { slot, offset: offset as u32 })
            }
            Operand::Reg(_) => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Test {
    pub relation: Relation,
    pub ty: Scalar,
    pub a: Operand,
    pub b: Operand,
}

impl Test {
    pub fn against_zero(relation: Relation, a: Operand) -> Test {
        Test { relation, ty: Scalar::U64, a, b: Operand::ZERO }
    }
}

/// A computation of one value, with no effect but that it may be undefined.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Pure {
    Move(Operand),
    Arithmetic {
        operation: Arithmetic,
        ty: Scalar,
        a: Operand,
        b: Operand,
    },
    Compare(Test),
    Convert {
        from: Scalar,
        to: Scalar,
        a: Operand,
    },
    Load {
        ty: Scalar,
        address: Operand,
        offset: u32,
    },
    /// `index`, checked to be below `length`.
    Bound {
        index: Operand,
        length: u32,
    },
}

impl Pure {
    pub fn add_address(a: Operand, b: Operand) -> Pure {
        Pure::Arithmetic { operation: Arithmetic::Add, ty: Scalar::U64, a, b }
    }

    /// The result, if it is known without running anything. What is undefined is left to run.
    pub fn folded(self) -> Option<Operand> {
        use Arithmetic::*;
        use Operand::Const;
        match self {
            Pure::Move(a) => Some(a),
            Pure::Arithmetic { operation, ty, a: Const(a), b: Const(b) } => {
                operation.apply(ty, a, b).ok().map(Const)
            }
            Pure::Arithmetic { ty: Scalar::F64, .. } => None,
            Pure::Arithmetic { operation, ty, a, b: Const(b) } => match (operation, b) {
                (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight, 0) | (Multiply | Divide, 1) => Some(a),
                (And | Multiply, 0) => Some(Operand::ZERO),
                (Add, _) if ty == Scalar::U64 => a.displaced(b),
                _ => None,
            },
            Pure::Compare(Test { relation, ty, a: Const(a), b: Const(b) }) => {
                Some(Const(relation.holds(ty, a, b).into()))
            }
            Pure::Compare(Test { relation, ty, a: Operand::Slot { .. }, b: Const(0) }) => {
                Some(Const(relation.holds(ty, 1, 0).into()))
            }
            Pure::Convert { from, to, a: Const(a) } => Some(Const(to.convert(from, a))),
            Pure::Convert { from, to, a } if to.contains(from) => Some(a),
            Pure::Bound { index: Const(index), length } if index < u64::from(length) => Some(Const(index)),
            _ => None,
        }
    }

    pub fn for_operands(&mut self, mut visit: impl FnMut(&mut Operand)) {
        match self {
            Pure::Move(a)
            | Pure::Convert { a, .. }
            | Pure::Load { address: a, .. }
            | Pure::Bound { index: a, .. } => visit(a),
            Pure::Arithmetic { a, b, .. } | Pure::Compare(Test { a, b, .. }) => {
                visit(a);
                visit(b);
            }
        }
    }
}

/// The values `low..=high`, compared as signed, go to `target`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Case {
    pub low: i64,
    pub high: i64,
    pub target: Label,
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    Set(Reg, Pure),
    Store {
        ty: Scalar,
        address: Operand,
        offset: u32,
        value: Operand,
    },
    CopyBytes {
        to: Operand,
        from: Operand,
        size: u32,
    },
    ZeroBytes {
        to: Operand,
        size: u32,
    },
    Call {
        result: Reg,
        callee: Operand,
        arguments: Box<[Operand]>,
    },
    Label(Label),
    Jump(Label),
    Branch(Test, Label),
    Switch {
        value: Operand,
        cases: Box<[Case]>,
        default: Label,
    },
    Return(Operand),
    /// Code that could not be compiled, or that must not be reached.
    Trap(Error),
}

impl Op {
    pub fn for_operands(&mut self, mut visit: impl FnMut(&mut Operand)) {
        match self {
            Op::Set(_, pure) => pure.for_operands(visit),
            Op::Store { address: a, value: b, .. }
            | Op::CopyBytes { to: a, from: b, .. }
            | Op::Branch(Test { a, b, .. }, _) => {
                visit(a);
                visit(b);
            }
            Op::ZeroBytes { to: a, .. } | Op::Switch { value: a, .. } | Op::Return(a) => visit(a),
            Op::Call { callee, arguments, .. } => {
                std::iter::once(callee).chain(arguments.iter_mut()).for_each(visit)
            }
            Op::Label(_) | Op::Jump(_) | Op::Trap(_) => {}
        }
    }

    pub fn for_targets(&mut self, mut visit: impl FnMut(&mut Label)) {
        match self {
            Op::Jump(target) | Op::Branch(_, target) => visit(target),
            Op::Switch { cases, default, .. } => {
                cases.iter_mut().for_each(|case| visit(&mut case.target));
                visit(default);
            }
            _ => {}
        }
    }

    pub fn result(&self) -> Option<Reg> {
        if let Op::Set(result, _) | Op::Call { result, .. } = self { Some(*result) } else { None }
    }

    pub fn falls_through(&self) -> bool {
        !matches!(self, Op::Jump(_) | Op::Switch { .. } | Op::Return(_) | Op::Trap(_))
    }
}

pub(crate) fn case_target(cases: &[Case], default: Label, value: u64) -> Label {
    let case = cases.iter().find(|case| (case.low..=case.high).contains(&(value as i64)));
    case.map_or(default, |case| case.target)
}

#[derive(Clone, Debug)]
pub(crate) struct Insn {
    pub op: Op,
    pub loc: Loc,
}

pub(crate) type Code = Vec<Insn>;

/// A function's code. Its arguments arrive in the first registers: where to put a class result, `this`,
/// the parameters, and the address of the arguments that `...` took.
#[derive(Clone, Debug, Default)]
pub(crate) struct Body {
    pub code: Code,
    pub parameters: u32,
    pub registers: u32,
    pub labels: u32,
    pub slot_sizes: Vec<u32>,
}

impl Body {
    pub fn new_register(&mut self) -> Reg {
        self.registers += 1;
        Reg(self.registers - 1)
    }

    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub fn new_slot(&mut self, size: u32) -> Operand {
        self.slot_sizes.push(size);
        Operand::Slot { slot: self.slot_sizes.len() as u32 - 1, offset: 0 }
    }
}
