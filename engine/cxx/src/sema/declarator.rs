//! Declarators: the `*name[3]` and `name (int a)` of a declaration.

use super::Program;
use super::cursor::Cursor;
use super::name::{Name, Purpose};
use super::scope::{Entity, ScopeKind};
use super::types::{Signature, Type};
use crate::error::Result;
use crate::source::Loc;
use crate::symbol::{Symbol, sym};

pub(super) struct Declarator {
    pub ty: Type,
    pub name: Option<Name>,
    /// Those of the function that is declared.
    pub parameters: Vec<Parameter>,
    pub loc: Loc,
}

#[derive(Clone)]
pub(super) struct Parameter {
    pub name: Option<Symbol>,
    pub default: Option<Cursor>,
}

impl Program {
    pub(super) fn pointer_operators(&mut self, mut ty: Type) -> Type {
        loop {
            ty = match self.peek() {
                sym::STAR => self.types.pointer(ty),
                sym::AMP | sym::AND => self.types.reference(ty, self.peek() == sym::AND),
                sym::CONST => self.types.qualified(ty, true),
                sym::VOLATILE => ty,
                _ => return ty,
            };
            self.advance();
        }
    }

    /// After a qualified name the cursor stays in that name's scope, for the initializer or body.
    pub(super) fn declarator(&mut self, base: Type) -> Result<Declarator> {
        let mut ty = self.pointer_operators(base);
        let loc = self.token(0).loc;
        if self.at_inner_declarator() {
            // What follows the parentheses applies first.
            let inner = self.cursor;
            self.skip();
            let (outer, parameters) = self.suffixes(ty)?;
            let mut declarator =
                self.within(inner, |program| program.bracketed(sym::LPAREN, |p| p.declarator(outer)))?;
            if declarator.ty == outer {
                declarator.parameters = parameters;
            }
            return Ok(declarator);
        }
        let name = if self.at_name() || self.peek() == sym::TILDE {
            Some(self.name_for(Purpose::Declare)?)
        } else {
            None
        };
        if let Some(name) = &name {
            ty = name.conversion.unwrap_or(ty);
            if let Some(owner) = name.qualifier {
                let scope = self.scopes.open(ScopeKind::Template, owner);
                if self.scopes.kind(self.cursor.scope) == ScopeKind::Template {
                    self.scopes.show(self.cursor.scope, scope);
                }
                self.cursor.scope = scope;
            }
        }
        let (ty, parameters) = self.suffixes(ty)?;
        Ok(Declarator { ty, name, parameters, loc })
    }

    fn at_inner_declarator(&self) -> bool {
        let redundant = self.token(1).is_identifier()
            && (self.peek_ahead(2), self.peek_ahead(3)) == (sym::RPAREN, sym::LPAREN);
        self.peek() == sym::LPAREN && (matches!(self.peek_ahead(1), sym::STAR | sym::AMP) || redundant)
    }

    fn suffixes(&mut self, base: Type) -> Result<(Type, Vec<Parameter>)> {
        self.skip_attributes();
        match self.peek() {
            sym::LBRACKET => Ok((self.array_suffix(base)?, Vec::new())),
            sym::LPAREN => {
                let start = self.cursor;
                self.advance();
                let has_parameters = matches!(self.peek(), sym::RPAREN | sym::ELLIPSIS) || self.at_type();
                self.cursor = start;
                match has_parameters.then(|| self.attempt(|program| program.function_suffix(base))) {
                    Some(Ok(function)) => Ok(function),
                    Some(Err(error)) if self.scopes.kind(self.cursor.scope) != ScopeKind::Block => Err(error),
                    // The parentheses hold a constructor's arguments.
                    _ => Ok((base, Vec::new())),
                }
            }
            _ => Ok((base, Vec::new())),
        }
    }

    fn array_suffix(&mut self, base: Type) -> Result<Type> {
        let length = self.bracketed(sym::LBRACKET, |program| {
            if program.peek() == sym::RBRACKET {
                return Ok(None);
            }
            if program.cursor.in_pattern && program.peek_ahead(1) == sym::RBRACKET && program.at_type() {
                return Ok(Some(Err(program.type_id()?)));
            }
            let length = program.constant_expression()?.1;
            u32::try_from(length).map(|length| Some(Ok(length))).map_err(|_| program.error("a huge array"))
        })?;
        let element = self.nested(|program| program.suffixes(base))?.0;
        Ok(match length.transpose() {
            Ok(length) => self.types.array(element, length),
            Err(length) => self.types.make(super::types::TypeKind::SizedBy(element, length)),
        })
    }

    pub(super) fn function_suffix(&mut self, mut result: Type) -> Result<(Type, Vec<Parameter>)> {
        let mut signature = Signature { result, parameters: Vec::new(), variadic: false, constant: false };
        let mut parameters = Vec::new();
        self.bracketed(sym::LPAREN, |program| {
            program.list(|program| {
                if program.peek() != sym::ELLIPSIS {
                    let (ty, parameter) = program.parameter()?;
                    if ty != Type::VOID {
                        signature.parameters.push(ty);
                        parameters.push(parameter);
                    }
                }
                signature.variadic |= program.eat(sym::ELLIPSIS);
                Ok(())
            })
        })?;
        loop {
            match self.peek() {
                sym::CONST => signature.constant = true,
                sym::NOEXCEPT | sym::THROW if self.peek_ahead(1) == sym::LPAREN => {
                    self.advance();
                }
                sym::NOEXCEPT | sym::VOLATILE | sym::FINAL | sym::OVERRIDE | sym::MUTABLE => {}
                sym::ARROW => {
                    result = self.trailing_result(&signature, &parameters)?;
                    continue;
                }
                _ => break,
            }
            self.skip();
        }
        Ok((self.types.function(Signature { result, ..signature }), parameters))
    }

    fn trailing_result(&mut self, signature: &Signature, parameters: &[Parameter]) -> Result<Type> {
        self.advance();
        let outer = self.cursor.scope;
        self.cursor.scope = self.scopes.open(ScopeKind::Template, outer);
        for (&ty, parameter) in signature.parameters.iter().zip(parameters) {
            let local = self.new_local(ty, crate::ir::Operand::ZERO);
            self.scopes.bind(
                self.cursor.scope,
                parameter.name.unwrap_or(sym::ANONYMOUS),
                Entity::Local(local),
            );
        }
        let result = self.type_id();
        self.cursor.scope = outer;
        result
    }

    fn parameter(&mut self) -> Result<(Type, Parameter)> {
        let base = self.specifiers()?.ty;
        let declarator = self.declarator(base)?;
        let default = self.eat(sym::ASSIGN).then(|| self.skip_until(&[sym::COMMA]));
        Ok((
            self.types.decayed(declarator.ty),
            Parameter { name: declarator.name.map(|name| name.symbol), default },
        ))
    }
}
