//! The words before a declarator: `static const unsigned long`.

use super::Program;
use super::types::Type;
use super::value::Form;
use crate::error::Result;
use crate::scalar::Scalar;
use crate::symbol::{Symbol, sym};
use smallvec::SmallVec;

#[derive(Clone)]
pub(super) struct Specifiers {
    pub ty: Type,
    words: SmallVec<[Symbol; 4]>,
}

impl Specifiers {
    pub fn has(&self, word: Symbol) -> bool {
        self.words.contains(&word)
    }

    fn arithmetic_type(&self) -> Option<Type> {
        let pick =
            |signed, unsigned| Some(Type::scalar(if self.has(sym::UNSIGNED) { unsigned } else { signed }));
        match () {
            _ if self.has(sym::VOID) => Some(Type::VOID),
            _ if self.has(sym::AUTO) => Some(Type::AUTO),
            _ if self.has(sym::BOOL) => Some(Type::BOOL),
            _ if self.has(sym::FLOAT) || self.has(sym::DOUBLE) => Some(Type::scalar(Scalar::F64)),
            _ if self.has(sym::CHAR) => pick(Scalar::I8, Scalar::U8),
            _ if self.has(sym::SHORT) => pick(Scalar::I16, Scalar::U16),
            _ if self.has(sym::LONG) => pick(Scalar::I64, Scalar::U64),
            _ if self.has(sym::INT) || self.has(sym::SIGNED) || self.has(sym::UNSIGNED) => {
                pick(Scalar::I32, Scalar::U32)
            }
            _ => None,
        }
    }
}

impl Program {
    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        self.specifiers_of(false)
    }

    /// With `untyped`, as for a constructor, the first name is the declarator's and the type is `void`.
    pub(super) fn specifiers_of(&mut self, untyped: bool) -> Result<Specifiers> {
        let mut specifiers = Specifiers { ty: Type::VOID, words: SmallVec::new() };
        let mut named = untyped.then_some(Type::VOID);
        loop {
            self.skip_attributes();
            match self.peek() {
                sym::STRUCT | sym::CLASS | sym::UNION => named = Some(self.class_specifier()?),
                sym::ENUM => named = Some(self.enum_specifier()?),
                sym::DECLTYPE | sym::TYPEOF => named = Some(self.type_of()?),
                word if word.is_specifier() => specifiers.words.push(self.advance().symbol()),
                _ if named.is_none() && self.at_name() && specifiers.arithmetic_type().is_none() => {
                    let name = self.name()?;
                    named = Some(name.ty().ok_or_else(|| self.unknown_name(&name))?);
                }
                _ => break,
            }
        }
        let ty = named.or(specifiers.arithmetic_type()).ok_or_else(|| self.unexpected("a type"))?;
        specifiers.ty = self.types.qualified(ty, specifiers.has(sym::CONST));
        Ok(specifiers)
    }

    fn type_of(&mut self) -> Result<Type> {
        let keeps_references = self.advance().symbol() == sym::DECLTYPE;
        if self.cursor.in_pattern {
            self.skip();
            return Ok(Type::DEPENDENT);
        }
        self.bracketed(sym::LPAREN, |program| {
            if let Some(ty) = program.type_before(&[sym::RPAREN]) {
                return Ok(ty);
            }
            let is_name = program.token(0).is_identifier();
            let value = program.expression()?;
            let lvalue = matches!(value.form, Form::Object { temporary: false, .. });
            Ok(if keeps_references && lvalue && !is_name {
                program.types.reference(value.ty, false)
            } else {
                value.ty
            })
        })
    }

    /// A type without a name: `const char *[2]`.
    pub(super) fn type_id(&mut self) -> Result<Type> {
        let base = self.specifiers()?.ty;
        let declarator = self.declarator(base)?;
        if declarator.name.is_some() { Err(self.unexpected("a type")) } else { Ok(declarator.ty) }
    }

    /// Reads a type if one stands here and one of `followers` comes after it.
    pub(super) fn type_before(&mut self, followers: &[Symbol]) -> Option<Type> {
        if !self.at_type() {
            return None;
        }
        let parse = |program: &mut Self| {
            let ty = program.type_id()?;
            // `T ()` is a value, since nothing here could want a function type.
            let fits = followers.contains(&program.peek()) && program.types.signature(ty).is_none();
            if fits { Ok(ty) } else { Err(program.unexpected("the end of a type")) }
        };
        self.attempt(parse).ok()
    }
}
