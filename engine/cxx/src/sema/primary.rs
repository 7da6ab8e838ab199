//! Literals, names and the other operands that operators apply to.

use super::Program;
use super::initialize::Initializer;
use super::name::Name;
use super::scope::Entity;
use super::types::Type;
use super::value::{Form, Overloads, Value};
use crate::error::Result;
use crate::literal;
use crate::preprocess::lexer::Kind;
use crate::symbol::sym;

impl Program {
    pub(super) fn primary(&mut self) -> Result<Value> {
        let token = self.token(0);
        match (token.kind, self.peek()) {
            (Kind::Number, symbol) => {
                self.advance();
                let (bits, ty) =
                    literal::number(self.spelling(symbol)).map_err(|error| error.at(token.loc))?;
                Ok(Value::constant(Type::scalar(ty), bits))
            }
            (Kind::Character, symbol) => {
                self.advance();
                Ok(Value::constant(
                    Type::CHAR,
                    literal::character(self.spelling(symbol)).map_err(|error| error.at(token.loc))?,
                ))
            }
            (Kind::String, _) => {
                let mut bytes = Vec::new();
                while self.token(0).kind == Kind::String {
                    let symbol = self.advance().symbol();
                    bytes.extend(literal::string(self.spelling(symbol)));
                }
                Ok(self.string_literal(bytes))
            }
            (_, sym::TRUE | sym::FALSE) => {
                Ok(Value::constant(Type::BOOL, (self.advance().symbol() == sym::TRUE).into()))
            }
            (_, sym::NULLPTR) => {
                self.advance();
                Ok(Value::constant(Type::NULL, 0))
            }
            (_, sym::THIS) => {
                self.advance();
                let object = self.this().ok_or_else(|| self.error("`this` outside a member function"))?;
                self.address_of(object)
            }
            (_, sym::LPAREN) if self.peek_ahead(1) == sym::LBRACE => {
                self.bracketed(sym::LPAREN, Self::statement_expression)
            }
            (_, sym::LPAREN) => self.bracketed(sym::LPAREN, Self::expression),
            (_, sym::LBRACKET) => self.lambda(),
            (_, sym::STATIC_CAST | sym::CONST_CAST | sym::REINTERPRET_CAST) => {
                self.advance();
                let ty = self.bracketed(sym::LT, Self::type_id)?;
                let value = self.bracketed(sym::LPAREN, Self::expression)?;
                self.cast(value, ty)
            }
            (_, word) if word.is_specifier() => {
                let ty = self.specifiers()?.ty;
                self.functional_cast(ty)
            }
            _ if self.at_name() => {
                let name = self.name()?;
                match name.ty() {
                    Some(ty) => self.functional_cast(ty),
                    None => self.named_value(name, None),
                }
            }
            _ => Err(self.unexpected("an expression")),
        }
    }

    /// `T (arguments)` or `T {elements}`.
    fn functional_cast(&mut self, ty: Type) -> Result<Value> {
        if self.peek() != sym::LPAREN && !self.at_braces() {
            return Err(self.unexpected("`(` after a type"));
        }
        match self.initializer()? {
            Initializer::Arguments(mut arguments) if arguments.len() == 1 => {
                self.cast(arguments.remove(0), ty)
            }
            initializer => self.construct(ty, initializer),
        }
    }

    /// The object of the member function being compiled.
    pub(super) fn this(&mut self) -> Option<Value> {
        let Some(&Entity::Local(local)) = self.lookup(sym::THIS).first() else { return None };
        self.local_value(local).ok()
    }

    /// What a name stands for, as a member of `object` if there is one.
    pub(super) fn named_value(&mut self, name: Name, object: Option<Value>) -> Result<Value> {
        let before = |value: Value, object: Option<Value>| {
            value.after(object.map(|object| object.code).unwrap_or_default())
        };
        match name.entities.first().copied() {
            Some(Entity::Constant(ty, bits)) => Ok(before(Value::constant(ty, bits), object)),
            Some(Entity::Global(global)) => Ok(before(self.global_value(global)?, object)),
            Some(Entity::Local(local)) => self.local_value(local),
            Some(Entity::Field(field)) => {
                // Without an object, as in `sizeof (member)`, only the type matters.
                let owner = self.class(self.field(field).owner).ty;
                let object = object.or_else(|| self.this()).unwrap_or(Value::object(
                    owner,
                    Vec::new(),
                    crate::ir::Operand::ZERO,
                ));
                self.field_value(object, field)
            }
            Some(first @ (Entity::Function(_) | Entity::FunctionTemplate(_))) => {
                let scope = match first {
                    Entity::Function(function) => self.function(function).scope,
                    Entity::FunctionTemplate(template) => self.template(template).pattern.cursor.scope,
                    _ => self.cursor.scope,
                };
                let is_member = matches!(self.scopes.kind(scope), super::scope::ScopeKind::Class(_));
                let object = object.or_else(|| if is_member { self.this() } else { None });
                Ok(self.overloads(name, object))
            }
            // The arguments' namespaces may yet have a function of this name.
            None if name.qualifier.is_none() && self.peek() == sym::LPAREN => Ok(self.overloads(name, None)),
            _ => Err(self.unknown_name(&name)),
        }
    }

    fn overloads(&mut self, name: Name, object: Option<Value>) -> Value {
        let qualified = name.qualifier.is_some();
        let overloads = Overloads {
            name: name.symbol,
            entities: name.entities,
            arguments: name.arguments,
            object,
            qualified,
        };
        Value::of_form(Form::Functions(Box::new(overloads)))
    }
}
