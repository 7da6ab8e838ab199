//! Functions that the host puts together itself, for one machine. They go through the same tiers as C++, and
//! are checked like it.

use crate::ir::{Body, Case, FunctionId, Insn, Op, Operand, Pure, Reg, Test};
use crate::operator::{Arithmetic, Relation};
use crate::scalar::Scalar;
use crate::source::Loc;

/// A 64-bit constant or variable of a routine.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Value(Operand);

impl From<u64> for Value {
    fn from(bits: u64) -> Value {
        Value(Operand::Const(bits))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Label(crate::ir::Label);

pub struct Routine {
    pub(crate) body: Body,
    pub(crate) may_be_inlined: bool,
}

impl Routine {
    /// An empty routine and its parameters.
    pub fn new<const PARAMETERS: usize>() -> (Routine, [Value; PARAMETERS]) {
        let body = Body { parameters: PARAMETERS as u32, ..Body::default() };
        let mut routine = Routine { body, may_be_inlined: true };
        let parameters = std::array::from_fn(|_| routine.variable());
        (routine, parameters)
    }

    /// For one that will be replaced.
    pub fn never_inlined(self) -> Routine {
        Routine { may_be_inlined: false, ..self }
    }

    fn push(&mut self, op: Op) {
        self.body.code.push(Insn { op, loc: Loc::NONE });
    }

    fn compute(&mut self, pure: Pure) -> Value {
        let result = self.body.new_register();
        self.push(Op::Set(result, pure));
        Value(Operand::Reg(result))
    }

    pub fn variable(&mut self) -> Value {
        Value(Operand::Reg(self.body.new_register()))
    }

    /// # Panics
    /// If `variable` is a constant.
    pub fn set(&mut self, variable: Value, value: Value) {
        let Operand::Reg(register) = variable.0 else { panic!("a constant is set") };
        self.push(Op::Set(register, Pure::Move(value.0)));
    }

    pub fn load(&mut self, ty: Scalar, address: Value, offset: u32) -> Value {
        self.compute(Pure::Load { ty, address: address.0, offset })
    }

    /// A store to a variable of the program that a reset does not undo.
    pub fn assign(&mut self, ty: Scalar, variable: u64, value: Value) {
        let address = Operand::Const(crate::vm::pointer::to_assigned(variable));
        self.push(Op::Store { ty, address, offset: 0, value: value.0 });
    }

    /// Unsigned arithmetic.
    pub fn apply(&mut self, operation: Arithmetic, a: Value, b: impl Into<Value>) -> Value {
        self.compute(Pure::Arithmetic { operation, ty: Scalar::U64, a: a.0, b: b.into().0 })
    }

    pub fn call(&mut self, function: FunctionId, arguments: &[Value]) -> Value {
        let result: Reg = self.body.new_register();
        let arguments = arguments.iter().map(|argument| argument.0).collect();
        self.push(Op::Call { result, callee: Operand::Const(function.address()), arguments });
        Value(Operand::Reg(result))
    }

    pub fn label(&mut self) -> Label {
        Label(self.body.new_label())
    }

    pub fn place(&mut self, label: Label) {
        self.push(Op::Label(label.0));
    }

    pub fn jump(&mut self, target: Label) {
        self.push(Op::Jump(target.0));
    }

    /// The comparison is unsigned.
    pub fn jump_if(&mut self, a: Value, relation: Relation, b: impl Into<Value>, target: Label) {
        self.push(Op::Branch(Test { relation, ty: Scalar::U64, a: a.0, b: b.into().0 }, target.0));
    }

    /// No value may have two cases.
    pub fn switch(&mut self, value: Value, cases: impl IntoIterator<Item = (u64, Label)>, default: Label) {
        let case =
            |(value, target): (u64, Label)| Case { low: value as i64, high: value as i64, target: target.0 };
        let cases: Box<[Case]> = cases.into_iter().map(case).collect();
        if cases.len() > 2 {
            return self.push(Op::Switch { value: value.0, cases, default: default.0 });
        }
        cases
            .iter()
            .for_each(|case| self.jump_if(value, Relation::Equal, case.low as u64, Label(case.target)));
        self.jump(default);
    }

    pub fn finish(&mut self, result: impl Into<Value>) {
        self.push(Op::Return(result.into().0));
    }
}
