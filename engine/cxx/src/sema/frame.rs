//! Compiling one function: its frame, its parameters and its local variables.

use super::Program;
use super::cursor::Cursor;
use super::declarator::Parameter;
use super::function::{Compiled, Written};
use super::initialize::Initializer;
use super::scope::{Entity, ScopeId, ScopeKind, Space};
use super::statement::Flow;
use super::types::{Signature, Type};
use super::value::{Form, Value};
use crate::error::Result;
use crate::ir::{Body, Code, FunctionId, Op, Operand, Reg};
use crate::symbol::{Symbol, sym};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct LocalId(u32);

#[derive(Clone, Copy)]
pub(super) struct Local {
    pub ty: Type,
    pub address: Operand,
    pub known: Option<u64>,
    frame: u32,
}

/// The function being compiled.
pub(super) struct Frame {
    pub id: u32,
    pub body: Body,
    pub result: Type,
    /// Where a class result goes.
    pub destination: Operand,
    pub blames_caller: bool,
    pub flow: Flow,
    /// In a lambda, the variables of the functions around it that it uses.
    pub captures: Option<Vec<LocalId>>,
}

impl Default for Frame {
    fn default() -> Frame {
        Frame {
            id: 0,
            body: Body::default(),
            result: Type::VOID,
            destination: Operand::ZERO,
            blames_caller: false,
            flow: Flow::default(),
            captures: None,
        }
    }
}

impl Program {
    /// Runs `lower` with a frame of its own, and returns that frame.
    pub(super) fn in_new_frame(
        &mut self,
        cursor: Cursor,
        lower: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Frame> {
        self.frames += 1;
        let first = self.text.tokens.get(cursor.at as usize);
        let blames_caller = first.is_some_and(|token| self.text.sources.blames_caller(token.loc));
        let frame = Frame { id: self.frames, blames_caller, ..Frame::default() };
        let outer = std::mem::replace(&mut self.frame, frame);
        let outcome = self.within(cursor, lower);
        let frame = std::mem::replace(&mut self.frame, outer);
        outcome.map(|()| frame)
    }

    /// With `captures`, the function is a lambda's, and its `this` is the list of their addresses.
    pub(super) fn compile(
        &mut self,
        id: FunctionId,
        written: &Written,
        captures: Option<Vec<LocalId>>,
    ) -> Result<Frame> {
        let scope = self.scopes.open(ScopeKind::Block, written.cursor.scope);
        let frame = self.in_new_frame(written.cursor.in_scope(scope), |program| {
            program.frame.captures = captures;
            program.here = program.token(0).loc;
            program.receive_arguments(id, &written.parameters)?;
            if program.function(id).name == sym::CONSTRUCTOR {
                program.member_initializers()?;
            }
            program.function_body()
        })?;
        let declared = self.function(id).signature.clone();
        if declared.result != frame.result || self.has_auto(frame.result) {
            let result = if self.has_auto(frame.result) { Type::VOID } else { frame.result };
            let ty = self.types.function(Signature {
                result,
                parameters: declared.parameters.clone(),
                ..*declared
            });
            (self.function_mut(id).ty, self.function_mut(id).signature) =
                (ty, self.types.signature(ty).unwrap_or(declared));
        }
        Ok(frame)
    }

    fn receive_arguments(&mut self, id: FunctionId, parameters: &[Parameter]) -> Result<()> {
        let (signature, class) = (self.function(id).signature.clone(), self.function(id).class);
        let count = u32::from(class.is_some())
            + signature.parameters.len() as u32
            + u32::from(signature.variadic)
            + 1;
        (self.frame.body.parameters, self.frame.body.registers, self.frame.result) =
            (count, count, signature.result);
        let mut arriving = (0..).map(|number| Operand::Reg(Reg(number)));
        let mut next = || arriving.next().unwrap_or(Operand::ZERO);
        if let Some(class) = class {
            let (ty, address) = (self.types.qualified(self.class(class).ty, signature.constant), next());
            if self.frame.captures.is_none() {
                self.bind_local(sym::THIS, ty, address);
            }
        }
        let extra =
            signature.variadic.then(|| (self.types.pointer(Type::LONG), Some(sym::VARIADIC_ARGUMENTS)));
        for (ty, name) in signature
            .parameters
            .iter()
            .zip(parameters)
            .map(|(&ty, parameter)| (ty, parameter.name))
            .chain(extra)
        {
            let mut address = next();
            if self.types.referent(ty).is_none() && self.types.class(ty).is_none() {
                let copy = self.materialize(Value::scalar(ty, Code::new(), address))?;
                address = copy.at;
                self.frame.body.code.extend(copy.code);
            }
            self.bind_local(name.unwrap_or(sym::ANONYMOUS), ty, address);
        }
        self.frame.destination = next();
        Ok(())
    }

    fn member_initializers(&mut self) -> Result<()> {
        let object = self.this().ok_or_else(|| self.error("a constructor outside a class"))?;
        let class = self.types.class(object.ty).map_or(ScopeId::GLOBAL, |class| self.class(class).scope);
        let (mut bases, mut fields, mut code) = (Vec::new(), Vec::new(), Code::new());
        while self.eat(sym::COLON) || self.eat(sym::COMMA) {
            // A parameter may have the name of the member that it initializes.
            let field = self.lookup_in(class, self.peek(), Space::Ordinary).first().copied();
            if let Some(Entity::Field(field)) = field {
                self.advance();
                fields.push((field, self.initializer()?));
            } else {
                let ty = self.specifiers()?.ty;
                bases.push((ty, self.initializer()?));
            }
        }
        match bases.pop_if(|(ty, _): &mut (Type, Initializer)| *ty == object.ty) {
            Some((_, delegated)) => code = self.initialize(object, delegated)?,
            None => self.initialize_parts(&mut code, object, bases, fields)?,
        }
        self.frame.body.code.append(&mut code);
        Ok(())
    }

    /// The destructor of a class, if it does anything.
    pub(super) fn destructor(&mut self, ty: Type) -> Option<FunctionId> {
        let Some(&Entity::Function(id)) = self.members_named(ty, sym::DESTRUCTOR).first() else {
            return None;
        };
        let is_empty = |body: &Body| body.code.iter().all(|insn| matches!(insn.op, Op::Return(_)));
        let trivial = self.function(id).is_defaulted
            || matches!(self.compiled(id), Ok(Compiled::Body(body)) if is_empty(&body));
        (!trivial).then_some(id)
    }

    /// A variable at `address`; for a reference type, that is the address of what it refers to.
    pub(super) fn new_local(&mut self, ty: Type, address: Operand) -> LocalId {
        let ty = self.types.referent(ty).unwrap_or(ty);
        self.locals.push(Local { ty, address, known: None, frame: self.frame.id });
        LocalId(self.locals.len() as u32 - 1)
    }

    pub(super) fn bind_local(&mut self, name: Symbol, ty: Type, address: Operand) -> LocalId {
        let local = self.new_local(ty, address);
        self.scopes.bind(self.cursor.scope, name, Entity::Local(local));
        local
    }

    pub(super) fn local(&mut self, id: LocalId) -> &mut Local {
        &mut self.locals[id.0 as usize]
    }

    pub(super) fn local_value(&mut self, id: LocalId) -> Result<Value> {
        let Local { ty, address, known, frame } = *self.local(id);
        match known {
            _ if frame == self.frame.id => Ok(Value {
                form: Form::Object { temporary: false, known },
                ..Value::object(ty, Code::new(), address)
            }),
            Some(bits) => Ok(Value::constant(ty, bits)),
            None => self.capture(id),
        }
    }
}
