//! Adding files to the program.

use super::Program;
use super::cursor::Cursor;
use super::layout::FieldId;
use super::scope::{Entity, ScopeId, ScopeKind, Space};
use crate::error::{Details, Error, Result};
use crate::index::{Declared, Indexer, Item, Outline};
use crate::ir::FunctionId;
use crate::preprocess::Range;
use crate::source::Source;
use crate::symbol::Symbol;
use crate::{Needed, Supplied};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct DeclarationId(u32);

impl DeclarationId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub(super) struct Declaration {
    pub outline: Outline,
    pub cursor: Cursor,
    /// Set as soon as parsing starts, so that a declaration may mention its own name.
    pub outcome: Option<std::result::Result<(), Error>>,
    pub fields: Vec<FieldId>,
    pub function: Option<FunctionId>,
}

impl Program {
    /// Reads a main file. Its declarations are parsed when something needs them.
    pub fn add(&mut self, source: Source) -> Result<()> {
        let (file, tokens) = self.text.read(source)?;
        self.index(Cursor::new(tokens, ScopeId::GLOBAL, Some(file)), None).map(drop)
    }

    /// Adds a function from its `signature`, such as `int (int a)`, and its body without the braces.
    pub fn add_function(&mut self, signature: &str, body: Source) -> Result<FunctionId> {
        self.fragments += 1;
        let name = format!("__fragment_{}", self.fragments);
        let (result, parameters) = signature.split_at(signature.find('(').unwrap_or(0));
        let directive = if body.text.trim_start_matches([' ', '\t']).starts_with('#') { "\n" } else { "" };
        let text = format!("{result} {name} {parameters} {{ {directive}{}\n}}", body.text);
        self.add(Source { text: text.into(), ..body })?;
        self.function_named(&name)
    }

    /// The first global function of this name.
    pub fn function_named(&mut self, name: &str) -> Result<FunctionId> {
        let name = self.text.names.intern(name);
        match self.lookup_in(ScopeId::GLOBAL, name, Space::Ordinary).first() {
            Some(&Entity::Function(function)) => Ok(function),
            _ => Err(self.unknown(ScopeId::GLOBAL, name)),
        }
    }

    /// A global function of this name, even one that is static in a file not read yet.
    pub fn function_anywhere(&mut self, name: &str) -> Result<FunctionId> {
        let name = self.text.names.intern(name);
        loop {
            self.lookup_in(ScopeId::GLOBAL, name, Space::Ordinary);
            if let Some(Entity::Function(function)) = self.scopes.bound_for_any_unit(name) {
                return Ok(function);
            }
            if !self.add_definer(ScopeId::GLOBAL, name, Needed::Function)? {
                return Err(self.unknown(ScopeId::GLOBAL, name));
            }
        }
    }

    pub(super) fn unknown(&self, scope: ScopeId, name: Symbol) -> Error {
        let unknown = || Details::unsupported(format!("`{}`", self.spelling(name))).at(self.here);
        self.scopes.failure(scope, name).unwrap_or_else(unknown)
    }

    pub(super) fn declare_from_environment(&mut self, name: Symbol) {
        if let Some(Supplied { text, native }) = self.text.environment.declare(self.text.names.text(name)) {
            // A text that cannot be read leaves the name unknown, and its use reports that.
            let _ = self.add(Source::library(self.spelling(name), text));
            self.natives.extend(native.map(|native| (name, native)));
        }
    }

    /// Adds the next file that may define `name`; says whether there was one.
    pub(super) fn add_definer(&mut self, scope: ScopeId, name: Symbol, needed: Needed) -> Result<bool> {
        let name = self.full_name(scope, name);
        match self.text.environment.definer(&name, needed) {
            Some(source) => self.add(source).map(|()| true),
            None => Ok(false),
        }
    }

    pub(super) fn declaration(&mut self, id: DeclarationId) -> &mut Declaration {
        &mut self.declarations[id.index()]
    }

    /// Notes the declarations under `cursor` by name, and returns them in order.
    pub(super) fn index(&mut self, cursor: Cursor, class: Option<Symbol>) -> Result<Vec<DeclarationId>> {
        let mut ids = Vec::new();
        for item in Indexer::items(&mut self.text, Range { start: cursor.at, end: cursor.end }, class) {
            match item {
                Item::Namespace(name, tokens) => {
                    let scope = name.map_or(cursor.scope, |name| self.namespace(cursor.scope, name));
                    self.nested(|program| program.index(cursor.over(tokens).in_scope(scope), None))?;
                }
                // A namespace of the system headers is unknown, and has nothing to show.
                Item::UsingNamespace(tokens) => drop(self.within(cursor.over(tokens), Self::using_namespace)),
                Item::Declaration(outline, names) => ids.push(self.defer(cursor, outline, &names)),
            }
        }
        Ok(ids)
    }

    fn defer(&mut self, cursor: Cursor, outline: Outline, names: &[Declared]) -> DeclarationId {
        let id = DeclarationId(self.declarations.len() as u32);
        let scope = if outline.friend { self.scopes.namespace_around(cursor.scope) } else { cursor.scope };
        let first = self.text.tokens.get(outline.tokens.start as usize);
        let library = first.is_some_and(|token| self.text.sources.is_library(token.loc));
        for &declared in names {
            match declared {
                Declared::Tag(_) | Declared::Member { .. } if outline.friend => {}
                Declared::Ordinary(name) => {
                    self.scopes.defer(scope, name, Space::Ordinary, id, library && !self.is_class(scope))
                }
                Declared::Tag(name) => {
                    self.scopes.defer(scope, name, Space::Tag, id, library && !self.is_class(scope))
                }
                Declared::Member { owner, name } => self.outside.entry((owner, name)).or_default().push(id),
            }
        }
        let cursor = cursor.over(outline.tokens);
        self.declarations.push(Declaration {
            outline,
            cursor,
            outcome: None,
            fields: Vec::new(),
            function: None,
        });
        id
    }

    fn is_class(&self, scope: ScopeId) -> bool {
        matches!(self.scopes.kind(scope), ScopeKind::Class(_))
    }

    fn namespace(&mut self, parent: ScopeId, name: Symbol) -> ScopeId {
        if let Some(&Entity::Namespace(scope)) =
            self.scopes.bound(parent, name, Space::Ordinary, None).first()
        {
            return scope;
        }
        let scope = self.scopes.open(ScopeKind::Namespace(name), parent);
        self.scopes.bind(parent, name, Entity::Namespace(scope));
        scope
    }

    pub(super) fn using_namespace(&mut self) -> Result<()> {
        let name = self.name()?;
        let Some(&Entity::Namespace(visible)) = name.entities.first() else {
            return Err(self.unexpected("a namespace"));
        };
        self.scopes.show(visible, self.cursor.scope);
        Ok(())
    }

    /// The definitions of `name` that stand outside `scope`.
    pub(super) fn outside_definitions(&self, scope: ScopeId, name: Symbol) -> Vec<DeclarationId> {
        self.scope_name(scope).and_then(|owner| self.outside.get(&(owner, name))).cloned().unwrap_or_default()
    }

    /// Parses every declaration and compiles every function; returns those that have a body.
    pub fn compile_all(&mut self) -> Vec<FunctionId> {
        for (scope, name) in self.scopes.names() {
            self.lookup_in(scope, name, Space::Ordinary);
        }
        (0..self.functions.len() as u32)
            .map(FunctionId)
            .filter(|&function| self.compiled(function).is_ok())
            .collect()
    }
}
