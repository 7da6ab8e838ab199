//! Integer computations in machine code. What is undefined, and floating point, is left to the interpreter.

use super::translate::Translator;
use crate::ir::{Operand, Pure, Test};
use crate::operator::{Arithmetic, Relation};
use crate::scalar::Scalar;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Type, Value};

pub(super) fn integer_type(ty: Scalar) -> Type {
    Type::int_with_byte_size(ty.size() as u16).expect("a scalar has the size of an integer")
}

impl Translator<'_, '_> {
    /// From the type's own width to 64 bits.
    pub fn extend(&mut self, ty: Scalar, narrow: Value) -> Value {
        match ty.size() {
            8 => narrow,
            _ if ty.is_signed() => self.b.ins().sextend(I64, narrow),
            _ => self.b.ins().uextend(I64, narrow),
        }
    }

    pub fn reduce(&mut self, ty: Scalar, value: Value) -> Value {
        if ty.size() == 8 { value } else { self.b.ins().ireduce(integer_type(ty), value) }
    }

    fn wrap(&mut self, ty: Scalar, value: Value) -> Value {
        let narrow = self.reduce(ty, value);
        self.extend(ty, narrow)
    }

    pub fn test(&mut self, Test { relation, ty, a, b }: Test) -> Value {
        let signed = match relation {
            Relation::Equal => IntCC::Equal,
            Relation::NotEqual => IntCC::NotEqual,
            Relation::Less => IntCC::SignedLessThan,
            Relation::LessOrEqual => IntCC::SignedLessThanOrEqual,
            Relation::Greater => IntCC::SignedGreaterThan,
            Relation::GreaterOrEqual => IntCC::SignedGreaterThanOrEqual,
        };
        let (a, b) = (self.value(a), self.value(b));
        self.b.ins().icmp(if ty == Scalar::U64 { signed.unsigned() } else { signed }, a, b)
    }

    pub fn pure(&mut self, pure: Pure) -> Option<Value> {
        use Scalar::F64;
        Some(match pure {
            Pure::Arithmetic { ty: F64, .. }
            | Pure::Compare(Test { ty: F64, .. })
            | Pure::Convert { from: F64, .. }
            | Pure::Convert { to: F64, .. } => return None,
            Pure::Move(a) => self.value(a),
            Pure::Arithmetic { operation, ty, a, b } => self.arithmetic(operation, ty, a, b),
            Pure::Compare(test) => {
                let holds = self.test(test);
                self.b.ins().uextend(I64, holds)
            }
            Pure::Convert { to: Scalar::Bool, a, .. } => {
                self.pure(Pure::Compare(Test::against_zero(Relation::NotEqual, a)))?
            }
            Pure::Convert { to, a, .. } => {
                let a = self.value(a);
                self.wrap(to, a)
            }
            Pure::Load { ty, address, offset } => self.load(ty, address, offset)?,
            Pure::Bound { index, length } => {
                self.require_of(index, Relation::Less, length.into());
                self.value(index)
            }
        })
    }

    /// The comparison is unsigned.
    fn require_of(&mut self, a: Operand, relation: Relation, limit: u64) {
        let test = Test { relation, ty: Scalar::U64, a, b: Operand::Const(limit) };
        if Pure::Compare(test).folded() != Some(Operand::Const(1)) {
            let holds = self.test(test);
            self.require(holds);
        }
    }

    fn arithmetic(&mut self, operation: Arithmetic, ty: Scalar, a: Operand, b: Operand) -> Value {
        use Arithmetic::*;
        let signed = ty.is_signed();
        match operation {
            ShiftLeft | ShiftRight => self.require_of(b, Relation::Less, (8 * ty.size()).into()),
            Divide | Remainder => {
                self.require_of(b, Relation::NotEqual, 0);
                if signed {
                    self.require_of(b, Relation::NotEqual, u64::MAX);
                }
            }
            _ => {}
        }
        let (x, y) = (self.value(a), self.value(b));
        let ins = self.b.ins();
        let result = match (operation, signed) {
            (And, _) => return ins.band(x, y),
            (Or, _) => return ins.bor(x, y),
            (Xor, _) => return ins.bxor(x, y),
            (ShiftRight, true) => return ins.sshr(x, y),
            (ShiftRight, false) => return ins.ushr(x, y),
            (Divide, true) => return ins.sdiv(x, y),
            (Divide, false) => return ins.udiv(x, y),
            (Remainder, true) => return ins.srem(x, y),
            (Remainder, false) => return ins.urem(x, y),
            (Add | Subtract | Multiply, true) if ty.size() == 8 => {
                let (result, overflows) = match operation {
                    Add => ins.sadd_overflow(x, y),
                    Subtract => ins.ssub_overflow(x, y),
                    _ => ins.smul_overflow(x, y),
                };
                let fits = self.b.ins().icmp_imm_u(IntCC::Equal, overflows, 0);
                self.require(fits);
                return result;
            }
            (Add, _) => ins.iadd(x, y),
            (Subtract, _) => ins.isub(x, y),
            (Multiply, _) => ins.imul(x, y),
            (ShiftLeft, _) => ins.ishl(x, y),
        };
        let wrapped = self.wrap(ty, result);
        if signed && operation != ShiftLeft {
            let fits = self.b.ins().icmp(IntCC::Equal, wrapped, result);
            self.require(fits);
            return result;
        }
        wrapped
    }
}
