//! Calls, subscripts, member access, `++` and `--` after an operand.

use super::Program;
use super::name::Purpose;
use super::scope::{Entity, Space};
use super::types::Type;
use super::value::Value;
use crate::error::Result;
use crate::symbol::sym;

impl Program {
    pub(super) fn postfix(&mut self) -> Result<Value> {
        let mut value = self.primary()?;
        loop {
            let (symbol, loc) = (self.peek(), self.token(0).loc);
            value = match symbol {
                sym::LPAREN => {
                    let arguments = self.arguments()?;
                    self.here = loc;
                    self.apply(value, arguments)?
                }
                sym::LBRACKET => {
                    let index = self.bracketed(sym::LBRACKET, Self::expression)?;
                    if self.members_named(value.ty, sym::SUBSCRIPT).is_empty() {
                        self.subscript(value, index)?
                    } else {
                        self.call_member(value, sym::SUBSCRIPT, vec![index])?
                    }
                }
                sym::DOT | sym::ARROW => {
                    self.advance();
                    if symbol == sym::ARROW {
                        if self.is_class_value(&value) {
                            value = self.call_member(value, sym::ARROW, Vec::new())?;
                        }
                        value = self.dereference(value)?;
                    }
                    self.member(value)?
                }
                sym::INC | sym::DEC => {
                    self.advance();
                    self.operator(symbol, [value, Value::constant(Type::INT, 0)], |program, [place, _]| {
                        let (place, before) = program.step(symbol, place)?;
                        Ok(Value::scalar(place.ty, place.code, before))
                    })?
                }
                _ => return Ok(value),
            };
        }
    }

    fn member(&mut self, mut object: Value) -> Result<Value> {
        if self.is_arithmetic(object.ty) {
            object = self.as_integer_class(object)?;
        }
        let class = self
            .types
            .class(object.ty)
            .ok_or_else(|| self.error(format!("a member of {}", self.describe(object.ty))))?;
        self.require_members(class)?;
        let scope = self.class(class).scope;
        let mut name = self.name_for(Purpose::Member(scope))?;
        if name.entities.is_empty() {
            name.qualifier = Some(scope);
        }
        self.named_value(name, Some(object))
    }

    /// One program stands for files in which the same macro gives an integer or a class that wraps one.
    /// So an integer has the members of the library's `__integer_class<T>`.
    fn as_integer_class(&mut self, value: Value) -> Result<Value> {
        let found = self.lookup_in(super::scope::ScopeId::GLOBAL, sym::INTEGER_CLASS, Space::Ordinary);
        let Some(&Entity::TypeTemplate(template)) = found.first() else {
            return Err(self.error("a member of a number"));
        };
        let ty = self.instantiate_type(template, vec![value.ty.plain()])?;
        self.convert(value, ty)
    }
}
