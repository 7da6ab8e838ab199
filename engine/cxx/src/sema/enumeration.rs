//! Enumerations.

use super::Program;
use super::name::Purpose;
use super::scope::{Entity, ScopeId, ScopeKind, Space};
use super::types::{Type, TypeKind};
use crate::error::Result;
use crate::preprocess::lexer::Kind;
use crate::scalar::Scalar;
use crate::symbol::{Symbol, sym};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct EnumId(u32);

#[derive(Clone, Copy)]
pub(super) struct Enum {
    pub name: Option<Symbol>,
    pub scope: ScopeId,
    pub storage: Scalar,
    /// What arithmetic on it is done in.
    pub promoted: Scalar,
    pub scoped: bool,
}

impl Program {
    pub(super) fn enumeration(&self, id: EnumId) -> Enum {
        self.enums[id.0 as usize]
    }

    pub(super) fn enum_specifier(&mut self) -> Result<Type> {
        let loc = self.advance().loc;
        let scoped = self.eat(sym::CLASS) || self.eat(sym::STRUCT);
        let has_base = |program: &Self, ahead| {
            program.peek_ahead(ahead) == sym::COLON && program.token(ahead + 1).kind != Kind::Number
        };
        let declares = matches!(self.peek_ahead(1), sym::LBRACE | sym::GROUP) || has_base(self, 1) || scoped;
        if self.at_name() && !declares {
            let name = self.name_for(Purpose::Use(Space::Tag))?;
            return name.ty().ok_or_else(|| self.unknown_name(&name));
        }
        let name = self.identifier();
        let fixed = if has_base(self, 0) {
            self.advance();
            let base = self.specifiers()?.ty;
            Some(self.scalar(base)?)
        } else {
            scoped.then_some(Scalar::I32)
        };
        let only = self.private_unit(loc).filter(|_| self.at_braces());
        let (id, ty) = self.declare_enum(name, scoped, only);
        if let Some(storage) = fixed {
            self.enums[id.0 as usize] =
                Enum { storage, promoted: storage.max(Scalar::I32), ..self.enumeration(id) };
        }
        if self.at_braces() {
            let (outer, inside) = (self.declaring_scope(), self.braces()?);
            let mut counter = Counter { next: 0, least: 0, greatest: 0 };
            self.within(inside.in_scope(self.enumeration(id).scope), |program| {
                program.list(|program| {
                    let (name, value) = program.enumerator(&mut counter)?;
                    let constant = Entity::Constant(ty, value);
                    program.scopes.bind(program.cursor.scope, name, constant);
                    if !scoped {
                        program.scopes.bind_in(outer, name, Space::Ordinary, constant, only);
                    }
                    if fixed.is_none() {
                        let described = &mut program.enums[id.0 as usize];
                        (described.storage, described.promoted) = counter.types();
                    }
                    Ok(())
                })
            })?;
        }
        Ok(ty)
    }

    fn declare_enum(
        &mut self,
        name: Option<Symbol>,
        scoped: bool,
        only: Option<crate::source::FileId>,
    ) -> (EnumId, Type) {
        let outer = self.declaring_scope();
        if let Some(&Entity::Type(ty)) =
            name.and_then(|name| self.scopes.bound(outer, name, Space::Tag, only).first().copied()).as_ref()
            && let TypeKind::Enum(id) = self.types.kind(ty)
        {
            return (id, ty);
        }
        let id = EnumId(self.enums.len() as u32);
        let scope = self.scopes.open(ScopeKind::Block, self.cursor.scope);
        self.enums.push(Enum { name, scope, storage: Scalar::U32, promoted: Scalar::I32, scoped });
        let ty = self.types.make(TypeKind::Enum(id));
        if let Some(name) = name {
            self.scopes.bind_in(outer, name, Space::Tag, Entity::Type(ty), only);
        }
        (id, ty)
    }

    fn enumerator(&mut self, counter: &mut Counter) -> Result<(Symbol, u64)> {
        let name = self.identifier().ok_or_else(|| self.unexpected("an enumerator"))?;
        if self.eat(sym::ASSIGN) {
            let (ty, bits) = self.constant_expression()?;
            counter.next =
                if self.scalar(ty)?.is_signed() { i128::from(bits as i64) } else { i128::from(bits) };
        }
        let value = counter.next;
        *counter = Counter {
            next: value + 1,
            least: counter.least.min(value),
            greatest: counter.greatest.max(value),
        };
        Ok((name, value as u64))
    }
}

struct Counter {
    next: i128,
    least: i128,
    greatest: i128,
}

impl Counter {
    /// The storage and the promoted type that hold all values so far.
    fn types(&self) -> (Scalar, Scalar) {
        let fits = |low: i128, high: i128| low <= self.least && self.greatest <= high;
        let promoted = match () {
            _ if fits(i32::MIN.into(), i32::MAX.into()) => Scalar::I32,
            _ if fits(0, u32::MAX.into()) => Scalar::U32,
            _ if fits(i64::MIN.into(), i64::MAX.into()) => Scalar::I64,
            _ => Scalar::U64,
        };
        match promoted {
            Scalar::I32 if self.least >= 0 => (Scalar::U32, promoted),
            Scalar::I64 if self.least >= 0 => (Scalar::U64, promoted),
            _ => (promoted, promoted),
        }
    }
}
