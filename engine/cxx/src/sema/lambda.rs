//! Lambdas. A closure holds the address of each variable that its body uses; for a capture by value, the
//! address of a copy in the frame that made it. So a closure must not outlive that frame.

use super::Program;
use super::frame::LocalId;
use super::function::{Compiled, Written};
use super::initialize::Initializer;
use super::layout::Layout;
use super::scope::Entity;
use super::types::{Signature, Type};
use super::value::Value;
use crate::error::Result;
use crate::ir::{Body, Code, FunctionId, Insn, Op, Operand, Pure, Reg};
use crate::scalar::Scalar;
use crate::source::Loc;
use crate::symbol::sym;
use std::rc::Rc;

impl Program {
    pub(super) fn capture(&mut self, local: LocalId) -> Result<Value> {
        let Some(captures) = &mut self.frame.captures else {
            return Err(self.error("a variable of another function"));
        };
        let index = captures.iter().position(|&other| other == local).unwrap_or_else(|| {
            captures.push(local);
            captures.len() - 1
        });
        let mut code = Code::new();
        let address = self.compute(
            &mut code,
            Pure::Load { ty: Scalar::U64, address: Operand::Reg(Reg(0)), offset: 8 * index as u32 },
        );
        Ok(Value::object(self.local(local).ty, code, address))
    }

    /// For the type of a lambda that captures nothing, its function.
    pub(super) fn plain_lambda(&mut self, ty: Type) -> Option<FunctionId> {
        let class = self.types.class(ty).filter(|&class| self.class(class).name == sym::ANONYMOUS)?;
        let Some(&Entity::Function(function)) = self.members_named(ty, sym::CALL).first() else {
            return None;
        };
        (self.layout(class).ok()?.size == 0).then_some(function)
    }

    /// A function that calls such a lambda's without a closure.
    pub(super) fn lambda_pointer(&mut self, lambda: FunctionId) -> Value {
        let (ty, scope) = (self.function(lambda).ty, self.function(lambda).scope);
        let parameters = self.function(lambda).signature.parameters.len() as u32 + 1;
        let arguments = [Operand::ZERO]
            .into_iter()
            .chain((0..parameters).map(|number| Operand::Reg(Reg(number))))
            .collect();
        let result = Reg(parameters);
        let ops = [
            Op::Call { result, callee: Operand::Const(lambda.address()), arguments },
            Op::Return(Operand::Reg(result)),
        ];
        let code = ops.into_iter().map(|op| Insn { op, loc: Loc::NONE }).collect();
        let function = self.new_function(sym::ANONYMOUS, scope, ty, None);
        let body = Body { code, parameters, registers: parameters + 1, ..Body::default() };
        self.function_mut(function).compiled = Some(Ok(Compiled::Body(Rc::new(body))));
        Value::constant(self.types.pointer(ty), function.address())
    }

    pub(super) fn lambda(&mut self) -> Result<Value> {
        let (mut by_reference, mut exceptions) = (false, Vec::new());
        self.bracketed(sym::LBRACKET, |program| {
            program.list(|program| {
                let reference = program.eat(sym::AMP);
                match program.peek() {
                    sym::COMMA | sym::RBRACKET => by_reference = true,
                    _ => {
                        let name = program.advance().symbol();
                        exceptions.extend(program.lookup(name).first().map(|&entity| (entity, reference)));
                    }
                }
                Ok(())
            })
        })?;
        exceptions.splice(0..0, self.lookup(sym::THIS).first().map(|&this| (this, true)));
        let (ty, parameters) = match self.peek() {
            sym::LPAREN => self.function_suffix(Type::AUTO)?,
            _ => (
                self.types.function(Signature {
                    result: Type::AUTO,
                    parameters: Vec::new(),
                    variadic: false,
                    constant: false,
                }),
                Vec::new(),
            ),
        };
        let class = self.new_class(sym::ANONYMOUS, self.cursor.scope);
        let scope = self.class(class).scope;
        let function = self.new_function(sym::CALL, scope, ty, Some(class));
        self.scopes.bind(scope, sym::CALL, Entity::Function(function));
        if !self.at_braces() {
            return Err(self.unexpected("a lambda's body"));
        }
        let frame = self.compile(function, &Written { cursor: self.cursor, parameters }, Some(Vec::new()))?;
        self.skip();
        self.function_mut(function).compiled = Some(Ok(Compiled::Body(Rc::new(frame.body))));
        let captures = frame.captures.unwrap_or_default();
        let layout = Layout { size: 8 * captures.len() as u32, alignment: 8, ..Layout::default() };
        self.class_mut(class).members = Some(Rc::new([]));
        self.class_mut(class).layout = Some(Ok(Rc::new(layout)));
        let ty = self.class(class).ty;
        let mut closure = Value::temporary(ty, Code::new(), self.new_object(ty)?);
        for (index, local) in captures.into_iter().enumerate() {
            let mut variable = self.local_value(local)?;
            let listed = exceptions.iter().find(|(entity, _)| *entity == Entity::Local(local));
            if !listed.map_or(by_reference, |&(_, reference)| reference) {
                let copy = self.construct(variable.ty, Initializer::Value(variable))?;
                variable = self.materialize(copy)?;
            }
            closure.code.append(&mut variable.code);
            self.emit(
                &mut closure.code,
                Op::Store {
                    ty: Scalar::U64,
                    address: closure.at,
                    offset: 8 * index as u32,
                    value: variable.at,
                },
            );
        }
        Ok(closure)
    }
}
