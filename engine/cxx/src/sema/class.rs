//! Classes: their definitions, bases and members.

use super::Program;
use super::cursor::Cursor;
use super::layout::Layout;
use super::name::Purpose;
use super::scope::{Entity, ScopeId, ScopeKind, Space};
use super::template::TemplateId;
use super::types::{Type, TypeKind};
use super::unit::DeclarationId;
use crate::Needed;
use crate::error::{Error, Result};
use crate::source::FileId;
use crate::symbol::{Symbol, sym};
use smallvec::SmallVec;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct ClassId(u32);

pub(super) struct Instance {
    pub template: TemplateId,
    pub arguments: Vec<Type>,
    /// The values of the parameters of the partial specialization that was chosen, or the arguments.
    pub bindings: Vec<Type>,
}

pub(super) struct Class {
    pub name: Symbol,
    pub ty: Type,
    pub scope: ScopeId,
    pub is_union: bool,
    pub instance: Option<Instance>,
    /// At the base clause or the braces.
    pub definition: Option<Cursor>,
    /// `None` until the definition was read.
    pub members: Option<Rc<[DeclarationId]>>,
    pub bases: SmallVec<[ClassId; 2]>,
    /// Unnamed unions and structs, whose members are found like those of a base.
    pub anonymous: SmallVec<[ClassId; 1]>,
    pub failure: Option<Error>,
    pub layout: Option<Result<Rc<Layout>>>,
}

impl Program {
    pub(super) fn class(&self, id: ClassId) -> &Class {
        &self.classes[id.0 as usize]
    }

    pub(super) fn class_mut(&mut self, id: ClassId) -> &mut Class {
        &mut self.classes[id.0 as usize]
    }

    pub(super) fn new_class(&mut self, name: Symbol, outer: ScopeId) -> ClassId {
        let id = ClassId(self.classes.len() as u32);
        let ty = self.types.make(TypeKind::Class(id));
        let scope = self.scopes.open(ScopeKind::Class(id), outer);
        self.scopes.bind_in(scope, name, Space::Tag, Entity::Type(ty), None);
        self.classes.push(Class {
            name,
            ty,
            scope,
            is_union: false,
            instance: None,
            definition: None,
            members: None,
            bases: SmallVec::new(),
            anonymous: SmallVec::new(),
            failure: None,
            layout: None,
        });
        id
    }

    fn at_class_body(&self, ahead: u32) -> bool {
        matches!(self.peek_ahead(ahead), sym::LBRACE | sym::GROUP | sym::COLON)
            || (self.peek_ahead(ahead) == sym::FINAL && self.at_class_body(ahead + 1))
    }

    pub(super) fn class_specifier(&mut self) -> Result<Type> {
        let key = self.advance();
        let declares = self.at_class_body(0)
            || self.at_class_body(1)
            || matches!(self.peek_ahead(1), sym::END | sym::SEMI);
        let id = if declares {
            let name = self.identifier();
            let only = self.private_unit(key.loc).filter(|_| self.at_class_body(0));
            self.declare_class(name, self.declaring_scope(), only)
        } else {
            let name = self.name_for(Purpose::Use(Space::Tag))?;
            match (name.ty(), name.qualifier) {
                (Some(ty), _) if !self.at_class_body(0) => return Ok(ty),
                (Some(ty), _) => self.types.class(ty).ok_or_else(|| self.unexpected("a class"))?,
                // A class that is first mentioned in passing belongs to the namespace.
                (None, None) => self.declare_class(
                    Some(name.symbol),
                    self.scopes.namespace_around(self.cursor.scope),
                    None,
                ),
                (None, Some(_)) => return Err(self.unknown_name(&name)),
            }
        };
        if self.at_class_body(0) {
            let definition = self.cursor;
            self.skip_until(&[sym::LBRACE, sym::GROUP]);
            self.skip();
            let class = self.class_mut(id);
            if class.definition.is_none() {
                (class.definition, class.is_union) = (Some(definition), key.symbol() == sym::UNION);
            }
        }
        Ok(self.class(id).ty)
    }

    /// `defining` is the main file that holds the definition, which is private only if its name is taken.
    fn declare_class(&mut self, name: Option<Symbol>, outer: ScopeId, defining: Option<FileId>) -> ClassId {
        let Some(name) = name else { return self.new_class(sym::ANONYMOUS, outer) };
        let mut only = None;
        if let Some(&Entity::Type(ty)) = self.declared_in(outer, name, Space::Tag).first()
            && let Some(id) = self.types.class(ty)
        {
            let is_library =
                |cursor: Cursor| self.text.sources.is_library(self.text.tokens[cursor.at as usize].loc);
            if defining.is_none() || self.class(id).definition.is_none_or(is_library) {
                return id;
            }
            only = defining;
        }
        let id = self.new_class(name, outer);
        self.scopes.bind_in(outer, name, Space::Tag, Entity::Type(self.class(id).ty), only);
        id
    }

    /// Looks for the definition among declarations that were not parsed yet, and in other files.
    fn find_definition(&mut self, id: ClassId, load: bool) -> Result<()> {
        let (name, scope) = (self.class(id).name, self.class(id).scope);
        let outer = self.scopes.parent(scope).unwrap_or(ScopeId::GLOBAL);
        if self.class(id).instance.is_some() {
            return self.choose_definition(id);
        }
        loop {
            self.declared_in(outer, name, Space::Tag);
            for declaration in self.outside_definitions(outer, name) {
                self.parse_declaration(declaration)?;
            }
            if self.class(id).definition.is_some()
                || !load
                || !self.add_definer(outer, name, Needed::Class)?
            {
                return Ok(());
            }
        }
    }

    /// Makes the bases and the names of the members known, if the class is defined.
    pub(super) fn read_members(&mut self, id: ClassId) {
        if self.class(id).members.is_none()
            && self.class(id).failure.is_none()
            && let Err(error) = self.nested(|program| program.read_definition(id, false))
        {
            self.class_mut(id).failure = Some(error);
        }
    }

    /// The same, where the program cannot do without the definition.
    pub(super) fn require_members(&mut self, id: ClassId) -> Result<Rc<[DeclarationId]>> {
        self.read_members(id);
        if let Some(error) = &self.class(id).failure {
            return Err(error.clone());
        }
        if self.class(id).members.is_none() {
            self.nested(|program| program.read_definition(id, true))?;
        }
        let class = self.class(id);
        class.members.clone().ok_or_else(|| self.error(format!("the class `{}`", self.spelling(class.name))))
    }

    fn read_definition(&mut self, id: ClassId, load: bool) -> Result<()> {
        if self.class(id).definition.is_none() {
            self.find_definition(id, load)?;
        }
        let class = self.class_mut(id);
        let (Some(definition), None) = (class.definition, &class.members) else { return Ok(()) };
        class.members = Some(Rc::new([]));
        let (name, scope) = (class.name, class.scope);
        if self.scopes.kind(definition.scope) == ScopeKind::Template {
            self.scopes.move_into(scope, definition.scope);
        }
        self.within(definition, |program| {
            program.skip_until(&[sym::COLON, sym::LBRACE, sym::GROUP]);
            let clause = program.eat(sym::COLON).then(|| program.skip_until(&[sym::LBRACE, sym::GROUP]));
            let inside = program.braces()?.in_scope(scope);
            let members: Rc<[_]> = program.index(inside, Some(name))?.into();
            program.class_mut(id).members = Some(members.clone());
            if let Some(clause) = clause {
                program.class_mut(id).bases =
                    program.within(clause, |program| program.list(|program| program.base_class(id)))?.into();
            }
            for &member in members.iter() {
                if program.declaration(member).outline.anonymous {
                    program.parse_declaration(member)?;
                }
            }
            Ok(())
        })
    }

    fn base_class(&mut self, derived: ClassId) -> Result<ClassId> {
        while matches!(self.peek(), sym::PUBLIC | sym::PRIVATE | sym::PROTECTED) {
            self.advance();
        }
        let ty = self.specifiers()?.ty;
        let base = self.types.class(ty).filter(|&base| self.derivation(base, derived).is_none());
        base.ok_or_else(|| self.unexpected("a base class"))
    }

    /// The classes whose members are also this one's.
    pub(super) fn bases(&mut self, id: ClassId) -> SmallVec<[ClassId; 2]> {
        self.read_members(id);
        let class = self.class(id);
        class.bases.iter().chain(&class.anonymous).copied().collect()
    }

    /// `derived` and all its bases, each with its number of steps, the nearest first.
    pub(super) fn ancestry(&mut self, derived: ClassId) -> SmallVec<[(ClassId, u8); 4]> {
        let mut found: SmallVec<[(ClassId, u8); 4]> = smallvec::smallvec![(derived, 0)];
        let mut next = 0;
        while let Some(&(class, steps)) = found.get(next).filter(|_| found.len() < 64) {
            found.extend(self.bases(class).into_iter().map(|base| (base, steps + 1)));
            next += 1;
        }
        found
    }

    pub(super) fn derivation(&mut self, derived: ClassId, base: ClassId) -> Option<u8> {
        if derived == base {
            return Some(0);
        }
        self.ancestry(derived).into_iter().find(|&(class, _)| class == base).map(|(_, steps)| steps)
    }
}
