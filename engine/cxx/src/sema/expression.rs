//! Expressions, from the comma down to the prefix operators.

use super::Program;
use super::initialize::Initializer;
use super::types::{Type, TypeKind};
use super::value::{Form, Overloads, Value};
use crate::error::Result;
use crate::ir::{Op, Pure};
use crate::operator::{Arithmetic, Infix, infix};
use crate::symbol::{Symbol, sym};
use crate::vm::trace::Role;

/// The operator that `symbol` joins with `=`.
fn compound_assignment(symbol: Symbol) -> Option<Arithmetic> {
    use Arithmetic::*;
    let position = symbol.0.checked_sub(sym::PLUS_ASSIGN.0)? as usize;
    [Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor, ShiftLeft, ShiftRight].get(position).copied()
}

impl Program {
    pub(super) fn expression(&mut self) -> Result<Value> {
        let mut value = self.assignment()?;
        while self.eat(sym::COMMA) {
            value = self.assignment()?.after(value.code);
        }
        Ok(value)
    }

    /// An expression or a braced list.
    pub(super) fn initializer_clause(&mut self) -> Result<Value> {
        if self.at_braces() { Ok(Value::of_form(Form::List(self.braced_list()?))) } else { self.assignment() }
    }

    pub(super) fn braced_list(&mut self) -> Result<Vec<Value>> {
        let inside = self.braces()?;
        self.within(inside, |program| {
            let elements =
                program.list(|program| Ok(program.or_failed(&[sym::COMMA], Self::initializer_clause)))?;
            if program.peek() == sym::END { Ok(elements) } else { Err(program.unexpected("`}`")) }
        })
    }

    /// Parses an operand; if that fails, skips it up to one of `ends` and keeps the error as its value.
    fn or_failed(&mut self, ends: &[Symbol], parse: impl FnOnce(&mut Self) -> Result<Value>) -> Value {
        self.attempt(parse).unwrap_or_else(|error| {
            self.skip_until(ends);
            Value::of_form(Form::Failed(error))
        })
    }

    pub(super) fn assignment(&mut self) -> Result<Value> {
        let left = self.conditional()?;
        let (symbol, compound) = (self.peek(), compound_assignment(self.peek()));
        if symbol != sym::ASSIGN && compound.is_none() {
            return Ok(left);
        }
        let loc = self.advance().loc;
        let right = self.nested(Self::initializer_clause)?;
        self.here = loc;
        if symbol == sym::ASSIGN
            && left.ty.plain() == right.ty.plain()
            && !self.has_copy_function(left.ty, sym::ASSIGN)
        {
            return self.assign(left, right);
        }
        self.operator(symbol, [left, right], |program, [place, value]| match compound {
            Some(operation) => Ok(program.modify(operation, place, value)?.0),
            None => program.assign(place, value),
        })
    }

    pub(super) fn conditional(&mut self) -> Result<Value> {
        let start = self.cursor.at;
        let test = self.binary_from(0)?;
        if !self.eat(sym::QUESTION) {
            return Ok(test);
        }
        let loc = self.here;
        let test = self.truth(test)?;
        let test = self.probed(Role::Condition, start, test)?;
        let then = match self.peek() {
            sym::COLON => return Err(self.error("`?:` without a middle")),
            _ => self.or_failed(&[sym::COLON, sym::SEMI], Self::expression),
        };
        self.expect(sym::COLON)?;
        let otherwise = self.or_failed(&[sym::COLON, sym::COMMA, sym::SEMI], Self::assignment);
        self.here = loc;
        self.select(test, then, otherwise)
    }

    fn binary_from(&mut self, weakest: u8) -> Result<Value> {
        let (start, mut is_logical) = (self.cursor.at, false);
        let mut left = self.unary()?;
        while let Some((operator, strength)) = infix(self.peek()) {
            if strength < weakest || (self.cursor.in_angles && matches!(self.peek(), sym::GT | sym::SHR)) {
                break;
            }
            let token = self.advance();
            left = if let Infix::And | Infix::Or = operator {
                let mut left = self.truth(left)?;
                if !std::mem::replace(&mut is_logical, true) {
                    left = self.probed(Role::Clause, start, left)?;
                }
                self.logical_tail(token.symbol(), strength, left)?
            } else {
                let second = self.cursor.at;
                let mut right = self.binary_from(strength + 1)?;
                if let Infix::Compare(_) = operator {
                    left = self.probed(Role::Operand, start, left)?;
                    right = self.probed(Role::Operand, second, right)?;
                }
                self.here = token.loc;
                self.operator(token.symbol(), [left, right], |program, [a, b]| {
                    program.binary(operator, a, b)
                })?
            };
        }
        Ok(left)
    }

    fn logical_tail(&mut self, symbol: Symbol, strength: u8, left: Value) -> Result<Value> {
        let start = self.cursor.at;
        let ends = [symbol, sym::OR, sym::QUESTION, sym::COLON, sym::COMMA, sym::SEMI];
        let right = self.or_failed(&ends, |program| program.binary_from(strength + 1));
        let right = self.truth(right).and_then(|right| self.probed(Role::Clause, start, right));
        let right = right.unwrap_or_else(|error| self.trap(error));
        Ok(self.logical(symbol == sym::OR, left, right))
    }

    pub(super) fn unary(&mut self) -> Result<Value> {
        let symbol = self.peek();
        match symbol {
            sym::NOT | sym::MINUS | sym::PLUS | sym::TILDE | sym::STAR | sym::AMP | sym::INC | sym::DEC => {
                let loc = self.advance().loc;
                let value = self.nested(Self::unary)?;
                self.here = loc;
                match symbol {
                    sym::AMP => self.address_of_operand(value),
                    sym::INC | sym::DEC => {
                        self.operator(symbol, [value], |program, [place]| Ok(program.step(symbol, place)?.0))
                    }
                    _ => self.operator(symbol, [value], |program, [value]| program.prefix(symbol, value)),
                }
            }
            sym::SIZEOF => {
                self.advance();
                let ty = match self.parenthesized_type() {
                    Some(ty) => self.types.referent(ty).unwrap_or(ty),
                    None => self.nested(Self::unary)?.ty,
                };
                Ok(Value::constant(Type::SIZE, self.size_of(ty)?.into()))
            }
            sym::NEW => self.new_expression(),
            sym::DELETE => {
                self.advance();
                self.skip_until_operand();
                Ok(Value::void(self.nested(Self::unary)?.code))
            }
            _ => match self.parenthesized_type() {
                Some(ty) => {
                    let value =
                        if self.at_braces() { self.initializer_clause()? } else { self.nested(Self::unary)? };
                    self.cast(value, ty)
                }
                None => self.postfix(),
            },
        }
    }

    fn skip_until_operand(&mut self) {
        if self.peek() == sym::LBRACKET {
            self.skip();
        }
    }

    fn parenthesized_type(&mut self) -> Option<Type> {
        let start = self.cursor;
        self.cursor.in_angles = false;
        let ty = if self.eat(sym::LPAREN) { self.type_before(&[sym::RPAREN]) } else { None };
        self.cursor.in_angles = start.in_angles;
        match ty {
            Some(_) => drop(self.advance()),
            None => self.cursor = start,
        }
        ty
    }

    fn address_of_operand(&mut self, mut value: Value) -> Result<Value> {
        // `&array[length]` is allowed.
        if self.text.tokens[self.cursor.at as usize - 1].symbol() == sym::RBRACKET {
            let bounds = value.code.iter_mut().rev().take(3).find_map(|insn| match &mut insn.op {
                Op::Set(_, Pure::Bound { length, .. }) => Some(length),
                _ => None,
            });
            bounds.into_iter().for_each(|length| *length = length.saturating_add(1));
        }
        self.address_of(value)
    }

    /// `++place` or `--place`, and the value before.
    pub(super) fn step(&mut self, symbol: Symbol, place: Value) -> Result<(Value, crate::ir::Operand)> {
        self.modify(
            if symbol == sym::INC { Arithmetic::Add } else { Arithmetic::Subtract },
            place,
            Value::constant(Type::INT, 1),
        )
    }

    /// `new T (arguments)`, `new (address) T (arguments)` or `new T[count]`.
    fn new_expression(&mut self) -> Result<Value> {
        self.advance();
        let placement = if self.peek() == sym::LPAREN { self.arguments()?.pop() } else { None };
        let base = self.specifiers()?.ty;
        let ty = self.pointer_operators(base);
        let mut size = Value::constant(Type::SIZE, self.size_of(ty)?.into());
        let is_array = self.peek() == sym::LBRACKET;
        if is_array {
            let count = self.bracketed(sym::LBRACKET, Self::expression)?;
            size = self.binary(Infix::Arithmetic(Arithmetic::Multiply), size, count)?;
            if matches!(self.types.kind(ty), TypeKind::Class(class) if !self.constructors(class).is_empty()) {
                return Err(self.error("`new` of an array of objects with constructors"));
            }
        }
        let address = match placement {
            Some(address) => address,
            None => {
                let entities = self.lookup(sym::ALLOCATE);
                let allocate = Overloads {
                    name: sym::ALLOCATE,
                    entities,
                    arguments: None,
                    object: None,
                    qualified: true,
                };
                self.call_overloaded(allocate, vec![size])?
            }
        };
        let mut address = self.rvalue(address)?;
        let initializer = if self.peek() == sym::ASSIGN { Initializer::Default } else { self.initializer()? };
        if !is_array {
            address
                .code
                .append(&mut self.initialize(Value::object(ty, Vec::new(), address.at), initializer)?);
        }
        Ok(Value { ty: self.types.pointer(ty), ..address })
    }
}
