//! Objects of static storage. Each is initialized when it is first touched.

use super::Program;
use super::cursor::Cursor;
use super::declarator::Declarator;
use super::initialize::Initializer;
use super::scope::{Entity, ScopeId, ScopeKind, Space};
use super::specifiers::Specifiers;
use super::types::{Type, TypeKind};
use super::value::{Form, Value};
use crate::Needed;
use crate::error::{Details, Result};
use crate::ir::{Body, Code, GlobalId, Op, Operand};
use crate::source::{Loc, Place};
use crate::symbol::{Symbol, sym};
use crate::vm::pointer;
use std::rc::Rc;

pub(super) struct Global {
    name: Symbol,
    scope: ScopeId,
    ty: Type,
    /// Where it is defined, and its initializer, which is empty if there is none.
    definition: Option<(Loc, Cursor)>,
    is_private: bool,
    text: Option<Rc<[u8]>>,
    compiled: Option<Result<Initial>>,
}

#[derive(Clone)]
struct Initial {
    body: Rc<Body>,
    known: Option<u64>,
}

/// What a declaration says of a variable.
#[derive(Debug, Default)]
pub struct Variable {
    /// With its class or namespace.
    pub name: String,
    /// It is a function's own.
    pub is_local: bool,
    /// It is a pointer, or has one among its parts.
    pub holds_pointers: bool,
    pub in_library: bool,
}

/// What a host is told about a variable before its initializer runs.
#[derive(Debug)]
pub struct Definition {
    pub variable: Variable,
    pub place: Option<Place>,
    pub is_const: bool,
    /// Only its own file can name it.
    pub is_private: bool,
    pub has_initializer: bool,
}

impl Program {
    fn global(&mut self, id: GlobalId) -> &mut Global {
        &mut self.globals[id.0 as usize]
    }

    fn new_global(&mut self, name: Symbol, scope: ScopeId, ty: Type) -> GlobalId {
        self.globals.push(Global {
            name,
            scope,
            ty,
            definition: None,
            is_private: false,
            text: None,
            compiled: None,
        });
        GlobalId(self.globals.len() as u32 - 1)
    }

    pub(super) fn string_literal(&mut self, mut bytes: Vec<u8>) -> Value {
        bytes.push(0);
        let element = self.types.qualified(Type::CHAR, true);
        let ty = self.types.array(element, Some(bytes.len() as u32));
        let id = self.strings.get(&bytes).copied().unwrap_or_else(|| {
            let id = self.new_global(sym::ANONYMOUS, ScopeId::GLOBAL, ty);
            self.global(id).text = Some(bytes.as_slice().into());
            self.strings.insert(bytes, id);
            id
        });
        Value::object(ty, Code::new(), Operand::Const(pointer::to_global(id)))
    }

    pub(super) fn declare_global(&mut self, specifiers: &Specifiers, declarator: Declarator) -> Result<()> {
        let name = declarator.name.ok_or_else(|| self.unexpected("a name"))?.symbol;
        let ty = self.types.qualified(declarator.ty, specifiers.has(sym::CONSTEXPR));
        let mut scope = self.declaring_scope();
        let in_block = self.scopes.kind(scope) == ScopeKind::Block;
        if in_block && specifiers.has(sym::EXTERN) {
            scope = self.scopes.namespace_around(scope);
            self.declared_in(scope, name, Space::Ordinary);
        }
        let only = self.static_unit(specifiers, declarator.loc);
        let shared = self.scopes.bound(scope, name, Space::Ordinary, None);
        let id = match self.scopes.bound(scope, name, Space::Ordinary, self.cursor.unit).first() {
            Some(entity @ &Entity::Global(id)) if only.is_none() || !shared.contains(entity) => id,
            _ => {
                let id = self.new_global(name, scope, ty);
                self.global(id).is_private = only.is_some();
                self.scopes.bind_in(scope, name, Space::Ordinary, Entity::Global(id), only);
                id
            }
        };
        let only_declares =
            specifiers.has(sym::EXTERN) || matches!(self.scopes.kind(self.cursor.scope), ScopeKind::Class(_));
        let initializer =
            self.skip_initializer().or_else(|| (!only_declares).then(|| self.skip_until(&[self.peek()])));
        let unsized_ = matches!(self.types.kind(self.globals[id.0 as usize].ty), TypeKind::Array(_, None));
        let global = self.global(id);
        if unsized_ {
            global.ty = ty;
        }
        global.definition = global.definition.or(initializer.map(|cursor| (declarator.loc, cursor)));
        Ok(())
    }

    fn find_global(&mut self, id: GlobalId) -> Result<(Loc, Cursor)> {
        let (scope, name) = (self.global(id).scope, self.global(id).name);
        loop {
            self.declared_in(scope, name, Space::Ordinary);
            for declaration in self.outside_definitions(scope, name) {
                if self.global(id).definition.is_none() {
                    self.parse_declaration(declaration)?;
                }
            }
            if let Some(definition) = self.global(id).definition {
                return Ok(definition);
            }
            if !self.add_definer(scope, name, Needed::Variable)? {
                return Err(Details::unsupported(format!("the variable `{}`", self.full_name(scope, name))));
            }
        }
    }

    fn initial(&mut self, id: GlobalId) -> Result<Initial> {
        if let Some(initial) = &self.global(id).compiled {
            return initial.clone();
        }
        let (loc, cursor) = self.find_global(id)?;
        self.global(id).compiled =
            Some(Err(Details::unsupported("a variable that needs its own value").at(loc)));
        let mut known = None;
        let frame = self.in_new_frame(cursor, |program| {
            program.here = loc;
            let initializer = program.initializer()?;
            let declared = program.global(id).ty;
            let ty = program.complete_type(declared, &initializer)?;
            program.global(id).ty = ty;
            let place = Value::object(ty, Code::new(), Operand::Const(pointer::to_global(id)));
            let mut code = match initializer {
                Initializer::Default if program.zero_suffices(ty) => Code::new(),
                _ => program.initialize(place, initializer)?,
            };
            known = stored_constant(&code);
            program.emit(&mut code, Op::Return(Operand::ZERO));
            program.frame.body.code = code;
            Ok(())
        });
        let initial = frame.map(|frame| Initial { body: Rc::new(frame.body), known });
        self.global(id).compiled = Some(initial.clone());
        initial
    }

    fn zero_suffices(&mut self, ty: Type) -> bool {
        self.needs_construction(ty).is_ok_and(|needed| !needed)
    }

    pub(super) fn global_value(&mut self, id: GlobalId) -> Result<Value> {
        let (mut ty, defined) = (self.global(id).ty, self.global(id).definition.is_some());
        let constant = defined && ty.is_const() && (self.is_arithmetic(ty) || ty.plain() == Type::AUTO);
        let mut known = None;
        if constant
            || self.has_auto(ty)
            || (defined && matches!(self.types.kind(ty), TypeKind::Array(_, None)))
        {
            known = self.initial(id).ok().and_then(|initial| initial.known).filter(|_| constant);
            ty = self.global(id).ty;
        }
        let mut value = self.variable(ty, Code::new(), Operand::Const(pointer::to_global(id)));
        value.form = Form::Object { temporary: false, known };
        Ok(value)
    }

    /// The bytes of a string literal.
    pub(crate) fn global_text(&mut self, id: GlobalId) -> Option<Rc<[u8]>> {
        self.globals.get(id.0 as usize)?.text.clone()
    }

    fn holds_pointers(&mut self, ty: Type) -> bool {
        let parts: Vec<Type> = match self.types.kind(ty) {
            TypeKind::Array(element, _) => vec![element],
            TypeKind::Class(class) => self
                .layout(class)
                .iter()
                .flat_map(|layout| &layout.fields)
                .map(|&id| self.field(id).ty)
                .collect(),
            kind => return matches!(kind, TypeKind::Pointer(_)),
        };
        self.nested(|program| Ok(parts.into_iter().any(|part| program.holds_pointers(part)))).unwrap_or(false)
    }

    pub(crate) fn global_variable(&mut self, id: GlobalId) -> Option<Variable> {
        let holds_pointers = self.holds_pointers(self.globals.get(id.0 as usize)?.ty);
        let global = &self.globals[id.0 as usize];
        Some(Variable {
            name: self.full_name(global.scope, global.name),
            is_local: self.scopes.kind(global.scope) == ScopeKind::Block,
            holds_pointers,
            in_library: global.definition.is_some_and(|(loc, _)| self.text.sources.is_library(loc)),
        })
    }

    pub(crate) fn global_definition(&mut self, id: GlobalId) -> Result<Definition> {
        let (loc, cursor) = self.find_global(id)?;
        let variable = self.global_variable(id).unwrap_or_default();
        let ty = self.global(id).ty;
        Ok(Definition {
            variable,
            place: self.place(loc),
            is_const: ty.is_const() || self.types.referent(ty).is_some(),
            is_private: self.global(id).is_private,
            has_initializer: cursor.at < cursor.end,
        })
    }

    /// The code that initializes a variable, and the variable's size.
    pub(crate) fn global_initializer(&mut self, id: GlobalId) -> Result<(Rc<Body>, u32)> {
        let body = self.initial(id)?.body;
        let ty = self.global(id).ty;
        Ok((body, self.size_of(ty)?))
    }

    /// The address of the global variable `name`.
    pub fn variable_named(&mut self, name: &str) -> Result<u64> {
        let name = self.text.names.intern(name);
        match self.lookup_in(ScopeId::GLOBAL, name, Space::Ordinary).first() {
            Some(&Entity::Global(id)) => Ok(pointer::to_global(id)),
            _ => Err(self.unknown(ScopeId::GLOBAL, name)),
        }
    }
}

/// The constant, if all that `code` does is store one.
pub(super) fn stored_constant(code: &Code) -> Option<u64> {
    match &code[..] {
        [only] => match only.op {
            Op::Store { value, .. } => value.constant(),
            _ => None,
        },
        _ => None,
    }
}
