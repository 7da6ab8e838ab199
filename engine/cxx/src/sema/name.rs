//! Names: `a::b<c>::d`, operator names, and what they refer to.

use super::Program;
use super::scope::{Entities, Entity, ScopeId, Space};
use super::template::TemplateId;
use super::types::{Type, TypeKind};
use crate::error::Result;
use crate::index::operator_name;
use crate::symbol::{Symbol, sym};
use smallvec::smallvec;

pub(super) struct Name {
    pub symbol: Symbol,
    pub qualifier: Option<ScopeId>,
    pub entities: Entities,
    /// Template arguments that were written and that did not make a type.
    pub arguments: Option<Vec<Type>>,
    /// For `operator T`, that type.
    pub conversion: Option<Type>,
}

impl Name {
    pub fn ty(&self) -> Option<Type> {
        if let Some(&Entity::Type(ty)) = self.entities.first() { Some(ty) } else { None }
    }
}

/// How the last part of a name is looked up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Use(Space),
    /// After `.` or `->` on an object of this class.
    Member(ScopeId),
    Declare,
}

impl Program {
    pub(super) fn at_name(&self) -> bool {
        self.token(0).is_identifier() || matches!(self.peek(), sym::SCOPE | sym::OPERATOR)
    }

    pub(super) fn name(&mut self) -> Result<Name> {
        self.name_for(Purpose::Use(Space::Ordinary))
    }

    pub(super) fn name_for(&mut self, purpose: Purpose) -> Result<Name> {
        let mut qualifier = self.eat(sym::SCOPE).then_some(ScopeId::GLOBAL);
        let mut dependent = false;
        loop {
            let is_template = self.eat(sym::TEMPLATE);
            let (symbol, conversion) = self.unqualified_name()?;
            let mut name = Name { symbol, qualifier, entities: Entities::new(), arguments: None, conversion };
            if dependent {
                name.entities = smallvec![Entity::Type(Type::DEPENDENT)];
            } else if purpose != Purpose::Declare || matches!(self.peek(), sym::SCOPE | sym::LT) {
                name.entities = self.meanings(symbol, qualifier, purpose);
            }
            if self.peek() == sym::LT {
                self.apply_arguments(&mut name, is_template)?;
            }
            if self.peek() != sym::SCOPE || self.peek_ahead(1) == sym::STAR {
                return Ok(name);
            }
            dependent = name.ty().is_some_and(|ty| self.is_dependent(ty));
            if !dependent {
                qualifier = Some(self.scope_named(&name)?);
            }
            self.advance();
        }
    }

    fn meanings(&mut self, symbol: Symbol, qualifier: Option<ScopeId>, purpose: Purpose) -> Entities {
        let qualifies = self.peek() == sym::SCOPE;
        let space =
            if let (Purpose::Use(space), false) = (purpose, qualifies) { space } else { Space::Ordinary };
        match (qualifier, purpose) {
            (Some(scope), _) => self.lookup_in(scope, symbol, space),
            (None, Purpose::Member(scope)) => {
                let found = self.lookup_in(scope, symbol, space);
                if found.is_empty() && qualifies { self.lookup(symbol) } else { found }
            }
            (None, _) => self.lookup_from(self.cursor.scope, symbol, space),
        }
    }

    fn unqualified_name(&mut self) -> Result<(Symbol, Option<Type>)> {
        if self.eat(sym::TILDE) {
            self.advance();
            return Ok((sym::DESTRUCTOR, None));
        }
        if !self.eat(sym::OPERATOR) {
            return Ok((self.identifier().ok_or_else(|| self.unexpected("a name"))?, None));
        }
        let (symbol, length) = operator_name(self.peek(), self.peek_ahead(1));
        self.cursor.at += length;
        if symbol != sym::CONVERSION {
            return Ok((symbol, None));
        }
        let base = self.specifiers()?.ty;
        Ok((symbol, Some(self.pointer_operators(base))))
    }

    /// The template that `<` after this entity would give arguments to.
    fn type_template(&self, name: &Name) -> Option<TemplateId> {
        match *name.entities.first()? {
            Entity::TypeTemplate(template) => Some(template),
            // Inside a class template its bare name is the class, yet it may take arguments.
            Entity::Type(ty) => {
                let class = self.class(self.types.class(ty)?);
                class
                    .instance
                    .as_ref()
                    .filter(|_| class.name == name.symbol)
                    .map(|instance| instance.template)
            }
            _ => None,
        }
    }

    fn apply_arguments(&mut self, name: &mut Name, is_template: bool) -> Result<()> {
        if let Some(template) = self.type_template(name) {
            let arguments = self.template_arguments()?;
            name.entities = smallvec![Entity::Type(self.instantiate_type(template, arguments)?)];
        } else if is_template
            || name.entities.iter().any(|entity| matches!(entity, Entity::FunctionTemplate(_)))
        {
            name.arguments = Some(self.template_arguments()?);
        }
        Ok(())
    }

    fn scope_named(&mut self, name: &Name) -> Result<ScopeId> {
        match (name.entities.first(), name.ty().map(|ty| self.types.kind(ty))) {
            (Some(&Entity::Namespace(scope)), _) => Ok(scope),
            (_, Some(TypeKind::Class(class))) => Ok(self.class(class).scope),
            (_, Some(TypeKind::Enum(id))) => Ok(self.enumeration(id).scope),
            (None, _) => Err(self.unknown_name(name)),
            _ => Err(self.error(format!("`{}` has no members", self.spelling(name.symbol)))),
        }
    }

    pub(super) fn unknown_name(&self, name: &Name) -> crate::Error {
        match name.qualifier {
            Some(scope) => (self.scopes.failure(scope, name.symbol))
                .unwrap_or_else(|| self.error(format!("`{}`", self.full_name(scope, name.symbol)))),
            None => self.unknown(self.cursor.scope, name.symbol),
        }
    }

    /// Whether a type, and not an expression, starts here.
    pub(super) fn at_type(&mut self) -> bool {
        if self.peek().is_specifier() {
            return true;
        }
        self.at_name() && self.within(self.cursor, Self::name).is_ok_and(|name| name.ty().is_some())
    }
}
