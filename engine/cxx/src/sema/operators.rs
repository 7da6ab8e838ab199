//! What operators do to values, built in or overloaded.

use super::Program;
use super::convert::{Conversions, Rank};
use super::scope::{Entities, Space};
use super::types::{Type, TypeKind};
use super::value::{Form, Value};
use crate::error::Result;
use crate::ir::{Code, Op, Operand, Pure, Test};
use crate::operator::{Arithmetic, Infix, Relation};
use crate::scalar::Scalar;
use crate::symbol::{Symbol, sym};

/// The outcome of looking for an overloaded operator.
pub(super) enum Overloaded {
    Called(Value),
    /// There is none; here are the operands back.
    BuiltIn(Vec<Value>),
}

impl Program {
    pub(super) fn is_class_value(&self, value: &Value) -> bool {
        self.types.class(value.ty).is_some()
    }

    pub(super) fn overloaded(&mut self, name: Symbol, mut operands: Vec<Value>) -> Result<Overloaded> {
        let given: Vec<&Value> = operands.iter().collect();
        let members = self.members_named(given[0].ty, name);
        let mut free = Entities::new();
        if name != sym::ASSIGN {
            let namespace = self.scopes.namespace_around(self.cursor.scope);
            free = self.lookup_from(namespace, name, Space::Ordinary);
            self.add_associated(&mut free, name, &given);
        }
        let member = self.choose(&members, &[], Some(given[0]), &given[1..], Conversions::Any);
        // An operator that takes every class operand by a conversion is meant for other types.
        let free = self.choose(&free, &[], None, &given, Conversions::Any).filter(|choice| {
            given
                .iter()
                .zip(&choice.ranks)
                .any(|(operand, &rank)| self.is_class_value(operand) && rank < Rank::USER)
        });
        Ok(match (member, free) {
            (Some(member), free) if free.as_ref().is_none_or(|free| member.cost() <= free.cost()) => {
                let object = operands.remove(0);
                Overloaded::Called(self.call(member.function, Some(object), operands)?)
            }
            (_, Some(free)) => Overloaded::Called(self.call(free.function, None, operands)?),
            _ => Overloaded::BuiltIn(operands),
        })
    }

    /// Applies the operator `name`: an overloaded one if there is one, else `built_in`.
    pub(super) fn operator<const N: usize>(
        &mut self,
        name: Symbol,
        operands: [Value; N],
        built_in: impl FnOnce(&mut Self, [Value; N]) -> Result<Value>,
    ) -> Result<Value> {
        if !operands.iter().any(|operand| self.is_class_value(operand)) {
            return built_in(self, operands);
        }
        match self.overloaded(name, operands.into())? {
            Overloaded::Called(value) => Ok(value),
            Overloaded::BuiltIn(operands) => {
                built_in(self, operands.try_into().map_err(|_| self.error("an operator"))?)
            }
        }
    }

    pub(super) fn binary(&mut self, operator: Infix, left: Value, right: Value) -> Result<Value> {
        let (left, right) = (self.operand(left)?, self.operand(right)?);
        let (relation, operation) = match operator {
            Infix::Compare(relation) => (Some(relation), Arithmetic::And),
            Infix::Arithmetic(operation) => (None, operation),
            Infix::And | Infix::Or => return Err(self.error("a logical operator here")),
        };
        let (left_pointer, right_pointer) = (self.types.pointee(left.ty), self.types.pointee(right.ty));
        match (relation, operation, left_pointer, right_pointer) {
            (None, Arithmetic::Subtract, Some(element), Some(_)) => {
                return self.pointer_difference(left, right, element);
            }
            (None, Arithmetic::Add | Arithmetic::Subtract, Some(_), None) => {
                return self.advance_pointer(operation, left, right);
            }
            (None, Arithmetic::Add, None, Some(_)) => return self.advance_pointer(operation, right, left),
            _ => {}
        }
        let shifts = relation.is_none() && operation.is_shift();
        let ty = if shifts {
            self.promoted(left.ty)?
        } else {
            self.promoted(left.ty)?.max(self.promoted(right.ty)?)
        };
        let mut left = self.convert_scalar(left, Type::scalar(ty))?;
        let mut right = if shifts { right } else { self.convert_scalar(right, Type::scalar(ty))? };
        left.code.append(&mut right.code);
        let (a, b) = (left.at, right.at);
        let (result, pure) = match relation {
            Some(relation) => (Type::BOOL, Pure::Compare(Test { relation, ty, a, b })),
            None => (Type::scalar(ty), Pure::Arithmetic { operation, ty, a, b }),
        };
        let at = self.compute(&mut left.code, pure);
        Ok(Value::scalar(result, left.code, at))
    }

    fn advance_pointer(
        &mut self,
        operation: Arithmetic,
        mut pointer: Value,
        mut count: Value,
    ) -> Result<Value> {
        let size = self.size_of(self.types.pointee(pointer.ty).unwrap_or(Type::VOID))?;
        pointer.code.append(&mut count.code);
        let b = self.bitwise(&mut pointer.code, Arithmetic::Multiply, count.at, size.into());
        pointer.at = self
            .compute(&mut pointer.code, Pure::Arithmetic { operation, ty: Scalar::U64, a: pointer.at, b });
        Ok(pointer)
    }

    fn pointer_difference(&mut self, left: Value, right: Value, element: Type) -> Result<Value> {
        let size = Value::constant(Type::LONG, self.size_of(element)?.into());
        let bytes = self.binary(
            Infix::Arithmetic(Arithmetic::Subtract),
            Value { ty: Type::SIZE, ..left },
            Value { ty: Type::SIZE, ..right },
        )?;
        self.binary(Infix::Arithmetic(Arithmetic::Divide), Value { ty: Type::LONG, ..bytes }, size)
    }

    pub(super) fn subscript(&mut self, mut array: Value, index: Value) -> Result<Value> {
        let mut index = self.operand(index)?;
        // A length of one is the old idiom for an array that goes on past its struct.
        if let TypeKind::Array(_, Some(length @ 2..)) = self.types.kind(array.ty) {
            index.at = self.compute(&mut index.code, Pure::Bound { index: index.at, length });
        }
        array = self.binary(Infix::Arithmetic(Arithmetic::Add), array, index)?;
        self.dereference(array)
    }

    pub(super) fn dereference(&mut self, pointer: Value) -> Result<Value> {
        let pointer = self.operand(pointer)?;
        let ty = self
            .types
            .pointee(pointer.ty)
            .ok_or_else(|| self.error(format!("`*` of {}", self.describe(pointer.ty))))?;
        Ok(Value::object(ty, pointer.code, pointer.at))
    }

    pub(super) fn address_of(&mut self, value: Value) -> Result<Value> {
        match value.form {
            Form::Object { .. } => Ok(Value::scalar(self.types.pointer(value.ty), value.code, value.at)),
            Form::Functions(_) => Ok(value),
            _ => Err(self.error("the address of a value")),
        }
    }

    pub(super) fn prefix(&mut self, operator: Symbol, value: Value) -> Result<Value> {
        if operator == sym::STAR {
            return self.dereference(value);
        }
        let value = self.operand(value)?;
        let ty = Type::scalar(self.promoted(value.ty)?);
        let zero = Value::constant(ty, 0);
        match operator {
            sym::NOT => self.binary(Infix::Compare(Relation::Equal), value, zero),
            sym::MINUS => self.binary(Infix::Arithmetic(Arithmetic::Subtract), zero, value),
            sym::TILDE => self.binary(
                Infix::Arithmetic(Arithmetic::Xor),
                value,
                Value::constant(ty, self.scalar(ty)?.wrap(!0)),
            ),
            _ => self.convert_scalar(value, ty),
        }
    }

    pub(super) fn assign(&mut self, mut place: Value, value: Value) -> Result<Value> {
        let mut value = self.convert(value, place.ty.plain())?;
        value.code.append(&mut place.code);
        if self.is_class_value(&place) {
            self.fill_object(&mut value.code, &place, Some(value.at))?;
        } else {
            self.store(&mut value.code, &place, value.at)?;
        }
        Ok(place.after(value.code))
    }

    /// `place OPERATION= amount`; the result is the place, and its value before.
    pub(super) fn modify(
        &mut self,
        operation: Arithmetic,
        mut place: Value,
        amount: Value,
    ) -> Result<(Value, Operand)> {
        let mut amount = self.operand(amount)?;
        let mut code = std::mem::take(&mut amount.code);
        code.append(&mut place.code);
        let old = self.rvalue(place.again())?;
        let before = old.at;
        let new = self.binary(Infix::Arithmetic(operation), old, amount)?;
        Ok((self.assign(place, new)?.after(code), before))
    }

    /// `left && right` or `left || right`, of two `bool`s.
    pub(super) fn logical(&mut self, is_or: bool, left: Value, right: Value) -> Value {
        if let Some(bits) = left.at.constant() {
            return if (bits != 0) == is_or { left } else { right.after(left.code) };
        }
        let (result, decided, end) = (self.frame.body.new_register(), self.new_label(), self.new_label());
        let mut code = self.branch_if(left, is_or, decided);
        code.append(&mut self.branch_if(right, is_or, decided));
        let outcome = |value: bool| Op::Set(result, Pure::Move(Operand::Const(value.into())));
        for op in [outcome(!is_or), Op::Jump(end), Op::Label(decided), outcome(is_or), Op::Label(end)] {
            self.emit(&mut code, op);
        }
        Value::scalar(Type::BOOL, code, Operand::Reg(result))
    }

    /// `test ? then : otherwise`.
    pub(super) fn select(&mut self, test: Value, then: Value, otherwise: Value) -> Result<Value> {
        let (then, otherwise) = self.in_common_type(then, otherwise)?;
        if let Some(bits) = test.at.constant() {
            return Ok(if bits != 0 { then } else { otherwise }.after(test.code));
        }
        let form = match then.form {
            Form::Object { .. } => Form::Object { temporary: false, known: None },
            _ => Form::Scalar,
        };
        let (ty, result, second, end) =
            (then.ty, self.frame.body.new_register(), self.new_label(), self.new_label());
        let mut code: Code = self.branch_if(test, false, second);
        for (mut arm, rest) in
            [(then, vec![Op::Jump(end), Op::Label(second)]), (otherwise, vec![Op::Label(end)])]
        {
            code.append(&mut arm.code);
            for op in [Op::Set(result, Pure::Move(arm.at))].into_iter().chain(rest) {
                self.emit(&mut code, op);
            }
        }
        Ok(Value { ty, code, at: Operand::Reg(result), form })
    }

    fn in_common_type(&mut self, mut a: Value, mut b: Value) -> Result<(Value, Value)> {
        // An arm that could not be understood traps, and takes on the other's type.
        match (&a.form, &b.form) {
            (Form::Failed(error), _) => {
                b = self.rvalue(b)?;
                return Ok((b.again().after(self.trap(error.clone()).code), b));
            }
            (_, Form::Failed(_)) => return self.in_common_type(b, a).map(|(b, a)| (a, b)),
            (Form::Object { known: None, .. }, Form::Object { known: None, .. })
                if a.ty.plain() == b.ty.plain() && (self.is_class_value(&a) || self.wants_place()) =>
            {
                return Ok((a, b));
            }
            _ => {}
        }
        if let Some((first, second)) = self.plain_lambda(a.ty).zip(self.plain_lambda(b.ty)) {
            return Ok((self.lambda_pointer(first), self.lambda_pointer(second)));
        }
        (a, b) = (self.rvalue(a)?, self.rvalue(b)?);
        if a.ty == Type::VOID || b.ty == Type::VOID {
            return Ok((Value::void(a.code), Value::void(b.code)));
        }
        let ty = if a.ty != b.ty && self.is_arithmetic(a.ty) && self.is_arithmetic(b.ty) {
            Type::scalar(self.promoted(a.ty)?.max(self.promoted(b.ty)?))
        } else {
            match (
                self.rank(&a, b.ty.plain(), Conversions::Any),
                self.rank(&b, a.ty.plain(), Conversions::Any),
            ) {
                (Some(_), None) => b.ty,
                (None, Some(_)) => a.ty,
                (Some(_), Some(_)) => {
                    if self.is_class_value(&a) {
                        a.ty
                    } else {
                        b.ty
                    }
                }
                (None, None) if self.is_class_value(&a) || self.is_class_value(&b) => {
                    (a, b) = (self.operand(a)?, self.operand(b)?);
                    return self.in_common_type(a, b);
                }
                // Two pointers, each of which has something that the other lacks.
                (None, None) => a.ty,
            }
        };
        Ok((self.convert(a, ty)?, self.convert(b, ty)?))
    }

    /// Whether a `?:` of two scalar objects must stay an object. That keeps both in memory, so it is done
    /// only where it is assigned to or where a reference is returned.
    fn wants_place(&self) -> bool {
        let assigned =
            self.peek() == sym::RPAREN && (sym::INC..=sym::SHR_ASSIGN).contains(&self.peek_ahead(1));
        assigned || self.types.referent(self.frame.result).is_some()
    }
}
