//! Functions: declaring them and finding their definitions.

use super::Program;
use super::class::ClassId;
use super::cursor::Cursor;
use super::declarator::{Declarator, Parameter};
use super::scope::{Entity, ScopeId, ScopeKind, Space};
use super::specifiers::Specifiers;
use super::template::{TemplateId, TemplateKind};
use super::types::{Signature, Type};
use super::unit::DeclarationId;
use crate::Needed;
use crate::error::{Details, Error, Result};
use crate::ir::{Body, FunctionId};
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
}
