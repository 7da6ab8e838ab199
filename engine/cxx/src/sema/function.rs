//! Functions: declaring them, finding their definitions, compiling their bodies.

use super::Program;
use super::class::ClassId;
use super::cursor::Cursor;
use super::declarator::{Declarator, Parameter};
use super::initialize::Initializer;
use super::scope::{Entity, ScopeId, ScopeKind, Space};
use super::specifiers::Specifiers;
use super::statement::Flow;
use super::template::{TemplateId, TemplateKind};
use super::types::{Signature, Type};
use super::unit::DeclarationId;
use super::value::{Form, Value};
use crate::Needed;
use crate::error::{Details, Error, Result};
use crate::ir::{Body, Code, FunctionId, Op, Operand, Reg};
use crate::source::Loc;
use crate::symbol::{Symbol, sym};
use std::rc::Rc;

#[derive(Clone)]
pub(crate) enum Compiled {
    Body(Rc<Body>),
    Native(u32),
}

#[derive(Clone)]
pub(super) struct Written {
    /// At the body, or at a constructor's `:`.
    pub cursor: Cursor,
    pub parameters: Vec<Parameter>,
}

pub(super) struct Function {
    pub name: Symbol,
    pub scope: ScopeId,
    pub ty: Type,
    pub signature: Rc<Signature>,
    /// The class of `this`.
    pub class: Option<ClassId>,
    pub defaults: Vec<Option<Cursor>>,
    pub is_explicit: bool,
    pub is_defaulted: bool,
    instance: Option<(TemplateId, Vec<Type>)>,
    pub written: Option<Written>,
    pub compiled: Option<Result<Compiled>>,
}

/// A function's declaration up to its body.
pub(super) struct Head {
    pub name: Symbol,
    pub scope: ScopeId,
    pub ty: Type,
    pub parameters: Vec<Parameter>,
    pub specifiers: Specifiers,
}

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
    id: u32,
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
    pub(super) fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.0 as usize]
    }

    pub(super) fn function_mut(&mut self, id: FunctionId) -> &mut Function {
        &mut self.functions[id.0 as usize]
    }

    pub fn function_name(&self, id: FunctionId) -> String {
        self.full_name(self.function(id).scope, self.function(id).name)
    }

    pub(super) fn at_function_body(&self) -> bool {
        self.at_braces() || self.peek() == sym::COLON
    }

    pub(super) fn function_head(&mut self, declaration: DeclarationId) -> Result<Head> {
        let untyped = self.declaration(declaration).outline.untyped;
        let specifiers = self.specifiers_of(untyped)?;
        let declarator = self.declarator(specifiers.ty)?;
        self.head_of(untyped, specifiers, declarator)
    }

    fn head_of(&mut self, untyped: bool, specifiers: Specifiers, declarator: Declarator) -> Result<Head> {
        let name = declarator.name.filter(|_| self.types.signature(declarator.ty).is_some());
        let name = name.ok_or_else(|| self.unexpected("a function"))?;
        let scope = match self.declaring_scope() {
            scope if specifiers.has(sym::FRIEND) || self.scopes.kind(scope) == ScopeKind::Block => {
                self.scopes.namespace_around(scope)
            }
            scope => scope,
        };
        let constructs = untyped && !matches!(name.symbol, sym::DESTRUCTOR | sym::CONVERSION);
        let name = if constructs { sym::CONSTRUCTOR } else { name.symbol };
        Ok(Head { name, scope, ty: declarator.ty, parameters: declarator.parameters, specifiers })
    }

    pub(super) fn new_function(
        &mut self,
        name: Symbol,
        scope: ScopeId,
        ty: Type,
        class: Option<ClassId>,
    ) -> FunctionId {
        let none = || {
            Rc::new(Signature {
                result: Type::VOID,
                parameters: Vec::new(),
                variadic: false,
                constant: false,
            })
        };
        let signature = self.types.signature(ty).unwrap_or_else(none);
        self.functions.push(Function {
            name,
            scope,
            ty,
            defaults: vec![None; signature.parameters.len()],
            signature,
            class,
            is_explicit: false,
            is_defaulted: false,
            instance: None,
            written: None,
            compiled: None,
        });
        FunctionId(self.functions.len() as u32 - 1)
    }

    /// A function that raises `error` when it is called.
    pub(super) fn failed_function(&mut self, error: Error) -> FunctionId {
        let id = self.new_function(sym::ANONYMOUS, ScopeId::GLOBAL, Type::VOID, None);
        self.function_mut(id).compiled = Some(Err(error));
        id
    }

    fn function_for(&mut self, head: &Head) -> FunctionId {
        let class = match self.scopes.kind(head.scope) {
            ScopeKind::Class(class) if !head.specifiers.has(sym::STATIC) => Some(class),
            _ => None,
        };
        self.new_function(head.name, head.scope, head.ty, class)
    }

    /// Takes what a declaration adds: default arguments, a body, `= default`.
    fn absorb(&mut self, id: FunctionId, head: Head) {
        let (cursor, has_body) = (self.cursor, self.at_function_body());
        let is_defaulted = self.peek() == sym::ASSIGN && self.peek_ahead(1) == sym::DEFAULT;
        let function = self.function_mut(id);
        function.is_explicit |= head.specifiers.has(sym::EXPLICIT);

        function.is_defaulted |= is_defaulted;
        for (default, parameter) in function.defaults.iter_mut().zip(&head.parameters) {
            *default = default.or(parameter.default);
        }
        if has_body && function.written.is_none() {
            function.written = Some(Written { cursor, parameters: head.parameters });
        }
    }

    pub(super) fn declare_function(
        &mut self,
        declaration: DeclarationId,
        specifiers: &Specifiers,
        declarator: Declarator,
    ) -> Result<()> {
        let untyped = self.declaration(declaration).outline.untyped;
        let only = self.static_unit(specifiers, declarator.loc);
        let head = self.head_of(untyped, specifiers.clone(), declarator)?;
        if self.peek() == sym::ASSIGN && self.peek_ahead(1) == sym::DELETE {
            return Ok(());
        }
        let signature = self.types.signature(head.ty).ok_or_else(|| self.unexpected("a function"))?;
        let earlier =
            self.scopes.bound(head.scope, head.name, Space::Ordinary, self.cursor.unit).into_iter().find_map(
                |entity| {
                    let Entity::Function(id) = entity else { return None };
                    let known = &self.function(id).signature;
                    let same = known.same_overload(&signature)
                        && (head.name != sym::CONVERSION || known.result == signature.result);
                    // A static function is not the shared one of the same name that another file defines.
                    let shared =
                        self.scopes.bound(head.scope, head.name, Space::Ordinary, None).contains(&entity);
                    (same && (only.is_none() || !shared || self.is_library_function(id))).then_some(id)
                },
            );
        let id = earlier.unwrap_or_else(|| {
            let id = self.function_for(&head);
            self.scopes.bind_in(head.scope, head.name, Space::Ordinary, Entity::Function(id), only);
            id
        });
        self.declaration(declaration).function = Some(id);
        if let Some(&native) = self.natives.get(&head.name).filter(|_| head.scope == ScopeId::GLOBAL) {
            self.function_mut(id).compiled = Some(Ok(Compiled::Native(native)));
        }
        self.absorb(id, head);
        Ok(())
    }

    /// Whether the library defines the function, in place of the program.
    pub(crate) fn is_library_function(&self, id: FunctionId) -> bool {
        let Some(function) = self.functions.get(id.0 as usize) else { return false };
        matches!(function.compiled, Some(Ok(Compiled::Native(_))))
            || function.written.as_ref().is_some_and(|written| self.is_library_cursor(written.cursor))
    }

    pub(super) fn is_library_cursor(&self, cursor: Cursor) -> bool {
        self.text.tokens.get(cursor.at as usize).is_some_and(|token| self.text.sources.is_library(token.loc))
    }

    pub(super) fn new_instance(
        &mut self,
        declaration: DeclarationId,
        template: TemplateId,
        arguments: Vec<Type>,
    ) -> Result<FunctionId> {
        let head = self.function_head(declaration)?;
        let id = self.function_for(&head);
        self.function_mut(id).instance = Some((template, arguments));
        self.absorb(id, head);
        Ok(id)
    }

    /// Takes the body from a declaration elsewhere, if that is of this function.
    fn try_definition(&mut self, id: FunctionId, declaration: DeclarationId) -> Result<()> {
        let function = self.function(id);
        let class =
            if let ScopeKind::Class(class) = self.scopes.kind(function.scope) { Some(class) } else { None };
        let of_class = class
            .and_then(|class| self.class(class).instance.as_ref())
            .map(|instance| instance.bindings.clone());
        let of_function = function.instance.as_ref().map(|(_, arguments)| arguments.clone());
        let (headers, cursor) =
            (self.declaration(declaration).outline.headers.clone(), self.declaration(declaration).cursor);
        let scope = self.scopes.open(ScopeKind::Template, cursor.scope);
        for (&tokens, values) in headers.iter().rev().zip(of_function.into_iter().chain(of_class)) {
            let header = self.header(cursor, tokens)?;
            self.bind_header(&header, &values.into_iter().map(Some).collect::<Vec<_>>(), scope)?;
        }
        self.within(cursor.in_scope(scope), |program| {
            let head = program.function_head(declaration)?;
            let function = program.function(id);
            let same = |signature: Rc<Signature>| {
                signature.same_overload(&function.signature)
                    && (head.name != sym::CONVERSION || signature.result == function.signature.result)
            };
            if head.scope == function.scope && program.types.signature(head.ty).is_some_and(same) {
                program.absorb(id, head);
            }
            Ok(())
        })
    }

    fn find_body(&mut self, id: FunctionId) -> Result<Written> {
        let (scope, name) = (self.function(id).scope, self.function(id).name);
        loop {
            self.declared_in(scope, name, Space::Ordinary);
            let mut candidates = self.outside_definitions(scope, name);
            // Explicit specializations come before the general definition.
            candidates.sort_by_key(|&candidate| {
                self.declaration(candidate).outline.headers.iter().map(|h| h.end - h.start - 1).sum::<u32>()
            });
            if let Some((template, _)) = self.function(id).instance
                && let TemplateKind::Function { definition: Some(pattern), .. } =
                    &self.template(template).kind
            {
                candidates.push(pattern.declaration);
            }
            for candidate in candidates {
                if self.function(id).written.is_none() {
                    // A candidate that cannot be read with these arguments is of another function.
                    let _ = self.try_definition(id, candidate);
                }
            }
            if let Some(written) = self.function(id).written.clone() {
                return Ok(written);
            }
            if !self.add_definer(scope, name, Needed::Function)? {
                return Err(Details::unsupported(format!("the function `{}`", self.function_name(id))));
            }
        }
    }

    /// The function's code, compiled on first use.
    pub(crate) fn compiled(&mut self, id: FunctionId) -> Result<Compiled> {
        let function = self
            .functions
            .get(id.0 as usize)
            .ok_or_else(|| Details::undefined("a call through a wild pointer"))?;
        if let Some(compiled) = &function.compiled {
            return compiled.clone();
        }
        self.function_mut(id).compiled = Some(Err(self.error("a function that needs its own result type")));
        let compiled = self.find_body(id).and_then(|written| self.compile(id, &written, None));
        let compiled = compiled.map(|frame| Compiled::Body(Rc::new(frame.body)));
        self.function_mut(id).compiled = Some(compiled.clone());
        compiled
    }

    /// The code of a function that has run already, or that is too small to be worth waiting for.
    pub(crate) fn compiled_cheaply(&mut self, id: FunctionId) -> Option<Rc<Body>> {
        const SMALL: u32 = 40;
        let function = self.functions.get(id.0 as usize)?;
        let small = function.written.as_ref().is_some_and(|w| {
            self.text.tokens[w.cursor.at as usize].symbol() != sym::GROUP
                && w.cursor.end - w.cursor.at < SMALL
        });
        match (small || function.compiled.is_some()).then(|| self.compiled(id)) {
            Some(Ok(Compiled::Body(body))) => Some(body),
            _ => None,
        }
    }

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
        if declared.result != frame.result {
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

    /// Where the function is defined, once that is known.
    pub fn function_loc(&self, id: FunctionId) -> Loc {
        self.function(id)
            .written
            .as_ref()
            .map_or(Loc::NONE, |written| self.text.tokens[written.cursor.at as usize].loc)
    }
}
