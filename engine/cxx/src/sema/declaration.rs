//! Declarations in namespaces and classes.

use super::Program;
use super::cursor::Cursor;
use super::declarator::Declarator;
use super::scope::{Entity, ScopeKind, Space};
use super::specifiers::Specifiers;
use super::unit::DeclarationId;
use crate::error::Result;
use crate::source::{FileId, Loc};
use crate::symbol::sym;

impl Program {
    pub(super) fn parse_declaration(&mut self, id: DeclarationId) -> Result<()> {
        let declaration = self.declaration(id);
        if let Some(outcome) = &declaration.outcome {
            return outcome.clone();
        }
        declaration.outcome = Some(Ok(()));
        let cursor = declaration.cursor;
        let is_template = !declaration.outline.headers.is_empty();
        let outcome = self.within(cursor, |program| match program.peek() {
            _ if is_template => program.template_declaration(id),
            sym::USING => program.using_declaration(),
            _ => program.simple_declaration(id),
        });
        self.declaration(id).outcome = Some(outcome.clone());
        outcome
    }

    fn simple_declaration(&mut self, id: DeclarationId) -> Result<()> {
        let outline = self.declaration(id).outline.clone();
        let specifiers = self.specifiers_of(outline.untyped)?;
        if outline.anonymous {
            self.declare_anonymous_member(id, specifiers.ty);
        }
        while self.peek() != sym::END {
            let declarator = self.declarator(specifiers.ty)?;
            let in_class = matches!(self.scopes.kind(self.cursor.scope), ScopeKind::Class(_));
            if specifiers.has(sym::TYPEDEF) {
                self.declare_typedef(&declarator);
            } else if self.types.signature(declarator.ty).is_some() {
                self.declare_function(id, &specifiers, declarator)?;
            } else if in_class && !specifiers.has(sym::STATIC) {
                if !outline.data {
                    return Err(self.unexpected("a parameter"));
                }
                self.declare_field(id, declarator)?;
            } else {
                self.declare_global(&specifiers, declarator)?;
            }
            if !self.eat(sym::COMMA) {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn declare_typedef(&mut self, declarator: &Declarator) {
        if let Some(name) = &declarator.name {
            let only = self.private_unit(declarator.loc);
            self.scopes.bind_in(
                self.cursor.scope,
                name.symbol,
                Space::Ordinary,
                Entity::Type(declarator.ty),
                only,
            );
        }
    }

    /// `using name = type` or `using scope::name`.
    pub(super) fn using_declaration(&mut self) -> Result<()> {
        self.advance();
        if self.eat(sym::NAMESPACE) {
            return self.using_namespace();
        }
        if self.peek_ahead(1) == sym::ASSIGN {
            let name = self.advance().symbol();
            self.advance();
            let ty = self.type_id()?;
            self.scopes.bind(self.cursor.scope, name, Entity::Type(ty));
            return Ok(());
        }
        self.eat(sym::TYPENAME);
        let mut name = self.name()?;
        if let Some(base) = name.qualifier.filter(|&scope| self.scope_name(scope) == Some(name.symbol)) {
            (name.symbol, name.entities) =
                (sym::CONSTRUCTOR, self.lookup_in(base, sym::CONSTRUCTOR, Space::Ordinary));
        }
        for entity in name.entities {
            self.scopes.bind(self.cursor.scope, name.symbol, entity);
        }
        Ok(())
    }

    /// The main file, if `loc` is in that file itself and the name is declared in a namespace.
    pub(super) fn private_unit(&self, loc: Loc) -> Option<FileId> {
        let in_namespace = matches!(self.scopes.kind(self.declaring_scope()), ScopeKind::Namespace(_));
        let sources = &self.text.sources;
        self.cursor
            .unit
            .filter(|&unit| in_namespace && sources.file_of(loc) == Some(unit) && !sources.is_library(loc))
    }

    /// The main file that alone sees a function or variable.
    pub(super) fn static_unit(&self, specifiers: &Specifiers, loc: Loc) -> Option<FileId> {
        self.private_unit(loc).filter(|_| specifiers.has(sym::STATIC))
    }

    /// Skips `= value`, `(arguments)` or `{elements}`, and returns a cursor over it.
    pub(super) fn skip_initializer(&mut self) -> Option<Cursor> {
        let start = self.cursor;
        if !matches!(self.peek(), sym::ASSIGN | sym::LPAREN | sym::LBRACE | sym::GROUP) {
            return None;
        }
        loop {
            self.skip_until(&[sym::COMMA, sym::SEMI]);
            // A comma inside template arguments is not followed by another declarator.
            let closes = |program: &Self, ahead| matches!(program.peek_ahead(ahead), sym::GT | sym::SHR);
            if self.peek() != sym::COMMA || !(closes(self, 2) || closes(self, 3)) {
                return Some(start.over(crate::preprocess::Range { start: start.at, end: self.cursor.at }));
            }
            self.advance();
        }
    }
}
