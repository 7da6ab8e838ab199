//! Conversions: how good each is, and its code.

use super::Program;
use super::class::ClassId;
use super::initialize::Initializer;
use super::scope::{Entity, Space};
use super::types::{Type, TypeKind};
use super::value::{Form, Value};
use crate::error::Result;
use crate::ir::{Code, FunctionId, Operand, Pure};
use crate::scalar::Scalar;
use crate::symbol::sym;

/// The cost of an implicit conversion; the lower, the better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) struct Rank(pub u32);

impl Rank {
    pub const EXACT: Rank = Rank(0);
    const PROMOTION: Rank = Rank(0x10);
    const CONVERSION: Rank = Rank(0x20);
    pub const USER: Rank = Rank(0x100);
    pub const ELLIPSIS: Rank = Rank(0x1000);

    fn plus(self, cost: impl Into<u32>) -> Rank {
        Rank(self.0 + cost.into())
    }
}

/// Whether a constructor or conversion function may be used; at most one ever is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Conversions {
    Standard,
    Any,
}

impl Program {
    pub(super) fn is_arithmetic(&self, ty: Type) -> bool {
        matches!(self.types.kind(ty), TypeKind::Scalar(_) | TypeKind::Enum(_))
    }

    pub(super) fn promoted(&self, ty: Type) -> Result<Scalar> {
        match self.types.kind(ty) {
            TypeKind::Enum(id) => Ok(self.enumeration(id).promoted),
            _ => Ok(self.scalar(ty)?.max(Scalar::I32)),
        }
    }

    fn is_null(&self, value: &Value) -> bool {
        value.ty == Type::NULL
            || (value.as_constant() == Some(0) && matches!(self.types.kind(value.ty), TypeKind::Scalar(_)))
    }

    pub(super) fn rank(&mut self, from: &Value, to: Type, allowed: Conversions) -> Option<Rank> {
        if let TypeKind::Reference { to, rvalue } = self.types.kind(to) {
            if let Some(steps) = self.related(from, to) {
                let binds = if rvalue { !from.is_lvalue() } else { from.is_lvalue() || to.is_const() };
                let rank = if steps == 0 { Rank::EXACT } else { Rank::CONVERSION.plus(2 * steps) };
                return (binds && (to.is_const() || !from.ty.is_const()))
                    .then(|| rank.plus(to.is_const() != from.ty.is_const()));
            }
            return self
                .rank(from, to.plain(), allowed)
                .filter(|_| rvalue || to.is_const() || from.ty == Type::VOID);
        }
        if let Some(rank) = self.standard_rank(from, to.plain()) {
            return Some(rank);
        }
        if allowed == Conversions::Standard {
            return None;
        }
        let constructs = |program: &mut Self, class| {
            program.nested(|p| Ok(p.converting_constructor(class, from))).ok().flatten()
        };
        if self.types.class(to).is_some_and(|class| constructs(self, class).is_some()) {
            return Some(Rank::USER);
        }
        self.conversion_function(from, to.plain()).map(|(_, rank)| Rank::USER.plus(rank.0))
    }

    /// If a reference to `to` could be bound to `from` itself, the number of derivations between them.
    fn related(&mut self, from: &Value, to: Type) -> Option<u8> {
        match (self.types.kind(from.ty), self.types.kind(to)) {
            _ if matches!(from.form, Form::Bits { .. } | Form::Functions(_)) => None,
            (TypeKind::Class(derived), TypeKind::Class(base)) => self.derivation(derived, base),
            (TypeKind::Array(a, m), TypeKind::Array(b, n)) => (a.plain() == b.plain() && m == n).then_some(0),
            _ => (from.ty.plain() == to.plain()).then_some(0),
        }
    }

    fn standard_rank(&mut self, from: &Value, to: Type) -> Option<Rank> {
        match &from.form {
            Form::List(elements) => return self.list_rank(elements, to),
            Form::Functions(_) => {
                return (self.types.pointee(to).is_some() || to == Type::BOOL).then_some(Rank::EXACT);
            }
            _ => {}
        }
        let ty = self.types.decayed(from.ty);
        match (self.types.kind(ty), self.types.kind(to)) {
            _ if ty == to => Some(Rank::EXACT),
            (TypeKind::Enum(id), TypeKind::Scalar(_)) if self.enumeration(id).scoped => None,
            (TypeKind::Scalar(_) | TypeKind::Enum(_), TypeKind::Scalar(target)) => {
                Some(if self.promoted(ty).ok() == Some(target) { Rank::PROMOTION } else { Rank::CONVERSION })
            }
            (TypeKind::Pointer(_), TypeKind::Scalar(Scalar::Bool)) => Some(Rank::CONVERSION.plus(0x40u8)),
            (_, TypeKind::Pointer(_)) if self.is_null(from) => Some(Rank::CONVERSION),
            (TypeKind::Class(_), TypeKind::Pointer(_)) => self.plain_lambda(ty).map(|_| Rank::USER),
            (TypeKind::Pointer(a), TypeKind::Pointer(b)) => self.pointer_rank(a, b),
            (TypeKind::Class(derived), TypeKind::Class(base)) => {
                Some(Rank::CONVERSION.plus(2 * self.derivation(derived, base)?))
            }
            _ => None,
        }
    }

    fn list_rank(&mut self, elements: &[Value], to: Type) -> Option<Rank> {
        match (self.types.kind(to), elements) {
            (TypeKind::Class(class), _) => {
                let arguments: Vec<&Value> = elements.iter().collect();
                let constructors = self.constructors(class);
                let fits = constructors.is_empty()
                    || self.list_element(to).is_some()
                    || self.choose(&constructors, &[], None, &arguments, Conversions::Any).is_some();
                fits.then_some(Rank::USER)
            }
            (TypeKind::Array(..), _) | (_, []) => Some(Rank::CONVERSION),
            (_, [only]) => self.rank(only, to, Conversions::Any),
            _ => None,
        }
    }

    fn pointer_rank(&mut self, from: Type, to: Type) -> Option<Rank> {
        let adds_const = u8::from(to.is_const() != from.is_const());
        match (self.types.kind(from), self.types.kind(to)) {
            _ if from.is_const() && !to.is_const() => None,
            _ if from.plain() == to.plain() => Some(Rank::EXACT.plus(adds_const)),
            (_, TypeKind::Void) => Some(Rank::CONVERSION.plus(0x20 + adds_const)),
            (TypeKind::Class(derived), TypeKind::Class(base)) => {
                Some(Rank::CONVERSION.plus(2 * self.derivation(derived, base)? + adds_const))
            }
            (TypeKind::Pointer(a), TypeKind::Pointer(b)) => {
                (a.plain() == b.plain() && b.is_const()).then_some(Rank::EXACT.plus(2u8))
            }
            _ => None,
        }
    }

    fn converting_constructor(&mut self, class: ClassId, from: &Value) -> Option<FunctionId> {
        let constructors = self.constructors(class);
        let choice = self.choose(&constructors, &[], None, &[from], Conversions::Standard)?;
        Some(choice.function).filter(|&function| !self.function(function).is_explicit)
    }

    /// The conversion functions of a class object, each with its result type.
    fn conversion_functions(&mut self, from: &Value) -> Vec<(FunctionId, Type)> {
        let Some(class) = self.types.class(from.ty) else { return Vec::new() };
        let entities = self.lookup_in(self.class(class).scope, sym::CONVERSION, Space::Ordinary);
        let functions =
            entities.into_iter().filter_map(|e| if let Entity::Function(id) = e { Some(id) } else { None });
        let result = |id| self.function(id).signature.result;
        functions.map(|id| (id, self.types.referent(result(id)).unwrap_or(result(id)))).collect()
    }

    fn conversion_function(&mut self, from: &Value, to: Type) -> Option<(FunctionId, Rank)> {
        let functions = self.conversion_functions(from);
        let ranked = functions.into_iter().filter_map(|(function, result)| {
            let sample = Value::scalar(result, Code::new(), Operand::Const(1));
            Some((function, self.standard_rank(&sample, to)?))
        });
        ranked.min_by_key(|&(_, rank)| rank)
    }

    /// The value of an operand of a built-in operator: a class object turns into the scalar that it can.
    pub(super) fn operand(&mut self, value: Value) -> Result<Value> {
        if self.types.class(value.ty).is_none() {
            return self.rvalue(value);
        }
        let functions = self.conversion_functions(&value);
        let Some(&(function, _)) = functions.iter().find(|&&(_, result)| self.types.class(result).is_none())
        else {
            return Err(self.error(format!("{} as a number", self.describe(value.ty))));
        };
        let converted = self.call(function, Some(value), Vec::new())?;
        self.rvalue(converted)
    }

    pub(super) fn truth(&mut self, value: Value) -> Result<Value> {
        self.convert(value, Type::BOOL)
    }

    /// An implicit conversion. For a reference type the result is the object that is referred to.
    pub(super) fn convert(&mut self, value: Value, to: Type) -> Result<Value> {
        if let Some(referent) = self.types.referent(to) {
            let direct = self.related(&value, referent).is_some();
            let value =
                if direct { value } else { self.nested(|program| program.convert(value, referent.plain()))? };
            let object = self.materialize(value)?;
            return self.adjust_object(object, referent);
        }
        match (self.types.class(to), value.form) {
            (_, Form::List(elements)) => self.construct(to, Initializer::List(elements)),
            (None, Form::Functions(overloads)) => {
                let pointer = self.function_pointer(*overloads, self.types.pointee(to))?;
                self.convert_scalar(pointer, to)
            }
            (Some(class), form) => self.convert_to_class(Value { form, ..value }, class),
            (None, form) => {
                let mut value = Value { form, ..value };
                if let Some(lambda) = self.plain_lambda(value.ty) {
                    value = self.lambda_pointer(lambda);
                } else if let Some((function, _)) = self.conversion_function(&value, to.plain()) {
                    value = self.call(function, Some(value), Vec::new())?;
                }
                let value = self.operand(value)?;
                self.convert_scalar(value, to)
            }
        }
    }

    fn convert_to_class(&mut self, value: Value, class: ClassId) -> Result<Value> {
        let to = self.class(class).ty;
        if self.related(&value, to).is_some() {
            return self.adjust_object(value, to);
        }
        if let Some(constructor) = self.converting_constructor(class, &value) {
            let object = Value::temporary(to, Code::new(), self.new_object(to)?);
            let code = self.call(constructor, Some(object.again()), vec![value])?.code;
            return Ok(object.after(code));
        }
        let Some((function, _)) = self.conversion_function(&value, to) else {
            return Err(self.error(format!(
                "a conversion from {} to {}",
                self.describe(value.ty),
                self.describe(to)
            )));
        };
        let converted = self.call(function, Some(value), Vec::new())?;
        self.adjust_object(converted, to)
    }

    /// The same object seen as `to`, which may be a base or a derived class.
    pub(super) fn adjust_object(&mut self, mut object: Value, to: Type) -> Result<Value> {
        object.at = self.adjust_address(&mut object.code, object.at, object.ty, to)?;
        object.ty = to;
        Ok(object)
    }

    fn adjust_address(&mut self, code: &mut Code, address: Operand, from: Type, to: Type) -> Result<Operand> {
        let (Some(from), Some(to)) = (self.types.class(from), self.types.class(to)) else {
            return Ok(address);
        };
        let bytes = match self.base_offset(from, to)? {
            Some(offset) => u64::from(offset),
            None => u64::from(self.base_offset(to, from)?.unwrap_or(0)).wrapping_neg(),
        };
        Ok(self.compute(code, Pure::add_address(address, Operand::Const(bytes))))
    }

    pub(super) fn convert_scalar(&mut self, mut value: Value, to: Type) -> Result<Value> {
        let at = match (self.types.pointee(value.ty), self.types.pointee(to)) {
            (Some(from), Some(to)) => self.adjust_address(&mut value.code, value.at, from, to)?,
            _ => {
                let convert =
                    Pure::Convert { from: self.scalar(value.ty)?, to: self.scalar(to)?, a: value.at };
                self.compute(&mut value.code, convert)
            }
        };
        Ok(Value::scalar(to, value.code, at))
    }

    /// An explicit conversion, of any of the kinds.
    pub(super) fn cast(&mut self, value: Value, to: Type) -> Result<Value> {
        match self.types.kind(to) {
            TypeKind::Void => Ok(Value::void(value.code)),
            TypeKind::Reference { to, rvalue }
                if matches!(value.form, Form::Object { .. })
                    && (!to.is_const() || self.related(&value, to).is_some()) =>
            {
                let object = self.adjust_object(value, to)?;
                Ok(Value { form: Form::Object { temporary: rvalue, known: None }, ..object })
            }
            TypeKind::Class(_) => self.construct(to, Initializer::Arguments(vec![value])),
            _ => self.convert(value, to),
        }
    }
}
