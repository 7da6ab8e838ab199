//! Scopes, and what names mean in them. The order of declarations in a namespace or class is ignored.

use super::Program;
use super::class::ClassId;
use super::frame::LocalId;
use super::layout::FieldId;
use super::template::TemplateId;
use super::types::Type;
use super::unit::DeclarationId;
use crate::error::Error;
use crate::ir::{FunctionId, GlobalId};
use crate::source::FileId;
use crate::symbol::{Symbol, sym};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub(super) struct ScopeId(u32);

impl ScopeId {
    pub const GLOBAL: ScopeId = ScopeId(0);
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum ScopeKind {
    Namespace(Symbol),
    Class(ClassId),
    /// Holds template parameters; declarations made in it belong to the scope around it.
    Template,
    Block,
}

struct Scope {
    kind: ScopeKind,
    parent: Option<ScopeId>,
    /// Scopes whose names are visible here as well.
    also: SmallVec<[ScopeId; 1]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Entity {
    Type(Type),
    Namespace(ScopeId),
    Constant(Type, u64),
    Global(GlobalId),
    Local(LocalId),
    Field(FieldId),
    Function(FunctionId),
    FunctionTemplate(TemplateId),
    /// A class template or an alias template.
    TypeTemplate(TemplateId),
}

pub(super) type Entities = SmallVec<[Entity; 2]>;

/// `struct x` and a variable `x` can both exist.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Space {
    Ordinary,
    Tag,
}

#[derive(Default)]
struct Binding {
    unparsed: SmallVec<[DeclarationId; 2]>,
    /// Each with the only main file that sees it, if it is private to one.
    entities: SmallVec<[(Entity, Option<FileId>); 1]>,
    failure: Option<Error>,
}

pub(super) struct Scopes {
    scopes: Vec<Scope>,
    bindings: FxHashMap<(ScopeId, Symbol, Space), Binding>,
    /// Global names that the environment was asked to declare.
    offered: FxHashSet<Symbol>,
}

impl Scopes {
    pub fn new() -> Scopes {
        let global =
            Scope { kind: ScopeKind::Namespace(sym::ANONYMOUS), parent: None, also: SmallVec::new() };
        Scopes { scopes: vec![global], bindings: FxHashMap::default(), offered: FxHashSet::default() }
    }

    pub fn open(&mut self, kind: ScopeKind, parent: ScopeId) -> ScopeId {
        self.scopes.push(Scope { kind, parent: Some(parent), also: SmallVec::new() });
        ScopeId(self.scopes.len() as u32 - 1)
    }

    pub fn kind(&self, scope: ScopeId) -> ScopeKind {
        self.scopes[scope.0 as usize].kind
    }

    pub fn parent(&self, scope: ScopeId) -> Option<ScopeId> {
        self.scopes[scope.0 as usize].parent
    }

    /// The innermost scope, from `scope` outwards, of a kind that `wanted` accepts; else the global one.
    pub fn enclosing(&self, scope: ScopeId, wanted: impl Fn(ScopeKind) -> bool) -> ScopeId {
        let mut chain = std::iter::successors(Some(scope), |&scope| self.parent(scope));
        chain.find(|&scope| wanted(self.kind(scope))).unwrap_or(ScopeId::GLOBAL)
    }

    pub fn namespace_around(&self, scope: ScopeId) -> ScopeId {
        self.enclosing(scope, |kind| matches!(kind, ScopeKind::Namespace(_)))
    }

    /// Puts the scope of a template's instance inside the scope of its parameters.
    pub fn move_into(&mut self, scope: ScopeId, parent: ScopeId) {
        self.scopes[scope.0 as usize].parent = Some(parent);
    }

    pub fn show(&mut self, visible: ScopeId, scope: ScopeId) {
        let also = &mut self.scopes[scope.0 as usize].also;
        if visible != scope && !also.contains(&visible) {
            also.push(visible);
        }
    }

    pub fn bind(&mut self, scope: ScopeId, name: Symbol, entity: Entity) {
        self.bind_in(scope, name, Space::Ordinary, entity, None);
    }

    pub fn bind_in(
        &mut self,
        scope: ScopeId,
        name: Symbol,
        space: Space,
        entity: Entity,
        only: Option<FileId>,
    ) {
        self.bindings.entry((scope, name, space)).or_default().entities.push((entity, only));
    }

    /// Notes a declaration to parse when `name` is looked up. The first to be parsed wins a conflict.
    pub fn defer(
        &mut self,
        scope: ScopeId,
        name: Symbol,
        space: Space,
        declaration: DeclarationId,
        first: bool,
    ) {
        let unparsed = &mut self.bindings.entry((scope, name, space)).or_default().unparsed;
        unparsed.insert(if first { 0 } else { unparsed.len() }, declaration);
    }

    /// What has been bound so far: the names private to `unit`, then the shared ones.
    pub fn bound(&self, scope: ScopeId, name: Symbol, space: Space, unit: Option<FileId>) -> Entities {
        let Some(binding) = self.bindings.get(&(scope, name, space)) else { return Entities::new() };
        let private = binding.entities.iter().filter(|(_, only)| only.is_some() && *only == unit);
        private
            .chain(binding.entities.iter().filter(|(_, only)| only.is_none()))
            .map(|&(entity, _)| entity)
            .collect()
    }

    pub fn bound_for_any_unit(&self, name: Symbol) -> Option<Entity> {
        Some(self.bindings.get(&(ScopeId::GLOBAL, name, Space::Ordinary))?.entities.first()?.0)
    }

    /// Why a declaration of `name`, in or around `scope`, could not be read.
    pub fn failure(&self, scope: ScopeId, name: Symbol) -> Option<Error> {
        std::iter::successors(Some(scope), |&scope| self.parent(scope))
            .find_map(|scope| self.bindings.get(&(scope, name, Space::Ordinary))?.failure.clone())
    }

    pub fn names(&self) -> Vec<(ScopeId, Symbol)> {
        let mut names: Vec<_> = self.bindings.keys().map(|&(scope, name, _)| (scope, name)).collect();
        names.sort_by_key(|&(scope, name)| (scope.0, name));
        names
    }
}

impl Program {
    /// The meanings that `scope` itself gives to `name`.
    pub(super) fn declared_in(&mut self, scope: ScopeId, name: Symbol, space: Space) -> Entities {
        if scope == ScopeId::GLOBAL && self.scopes.offered.insert(name) {
            self.declare_from_environment(name);
        }
        let key = (scope, name, space);
        let Some(binding) = self.scopes.bindings.get_mut(&key) else { return Entities::new() };
        for declaration in std::mem::take(&mut binding.unparsed) {
            if let Err(error) = self.parse_declaration(declaration) {
                self.scopes.bindings.entry(key).or_default().failure.get_or_insert(error);
            }
        }
        self.scopes.bound(scope, name, space, self.cursor.unit)
    }

    fn declared_in_any_space(&mut self, scope: ScopeId, name: Symbol, space: Space) -> Entities {
        let found = self.declared_in(scope, name, space);
        if found.is_empty() && space == Space::Ordinary {
            self.declared_in(scope, name, Space::Tag)
        } else {
            found
        }
    }

    /// The meanings of `scope::name`, which may come from base classes or from namespaces in use.
    pub(super) fn lookup_in(&mut self, scope: ScopeId, name: Symbol, space: Space) -> Entities {
        if let ScopeKind::Class(class) = self.scopes.kind(scope) {
            self.read_members(class);
        }
        let mut found = self.declared_in_any_space(scope, name, space);
        let overloads = |found: &Entities| {
            matches!(found.first(), None | Some(Entity::Function(_) | Entity::FunctionTemplate(_)))
        };
        match self.scopes.kind(scope) {
            ScopeKind::Class(class) if !matches!(name, sym::CONSTRUCTOR | sym::DESTRUCTOR) => {
                for base in self.bases(class) {
                    if found.is_empty() || name == sym::CONVERSION {
                        let scope = self.class(base).scope;
                        found.extend(
                            self.nested(|program| Ok(program.lookup_in(scope, name, space)))
                                .unwrap_or_default(),
                        );
                    }
                }
            }
            _ => {
                for other in self.scopes.scopes[scope.0 as usize].also.clone() {
                    if overloads(&found) {
                        found.extend(self.declared_in_any_space(other, name, space));
                    }
                }
            }
        }
        found
    }

    pub(super) fn lookup_from(&mut self, scope: ScopeId, name: Symbol, space: Space) -> Entities {
        let mut next = Some(scope);
        while let Some(scope) = next {
            let found = self.lookup_in(scope, name, space);
            if !found.is_empty() {
                return found;
            }
            next = self.scopes.parent(scope);
        }
        Entities::new()
    }

    pub(super) fn lookup(&mut self, name: Symbol) -> Entities {
        self.lookup_from(self.cursor.scope, name, Space::Ordinary)
    }

    /// The scope that a declaration made here belongs to.
    pub(super) fn declaring_scope(&self) -> ScopeId {
        self.scopes.enclosing(self.cursor.scope, |kind| kind != ScopeKind::Template)
    }

    pub(super) fn scope_name(&self, scope: ScopeId) -> Option<Symbol> {
        match self.scopes.kind(scope) {
            ScopeKind::Namespace(name) if scope != ScopeId::GLOBAL => Some(name),
            ScopeKind::Class(class) => Some(self.class(class).name),
            _ => None,
        }
    }

    /// `name` with the class or namespace that holds it.
    pub(super) fn full_name(&self, scope: ScopeId, name: Symbol) -> String {
        let owner = self.scope_name(scope).map(|owner| self.spelling(owner));
        let name = match (name, owner) {
            (sym::CONSTRUCTOR, Some(owner)) => owner,
            _ => self.spelling(name),
        };
        owner.map_or_else(|| name.to_owned(), |owner| format!("{owner}::{name}"))
    }
}
