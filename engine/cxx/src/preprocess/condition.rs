//! The expression of an `#if`.

use super::Preprocessor;
use super::lexer::{Kind, Lexer, Token};
use crate::error::{Details, Result};
use crate::literal;
use crate::operator::{Infix, infix};
use crate::scalar::Scalar;
use crate::symbol::{Interner, sym};

const MAX_NESTING: u32 = 200;

impl Preprocessor {
    pub(super) fn is_defined(&self, name: crate::symbol::Symbol) -> bool {
        self.macros.get(name, self.macros.now).is_some()
            || self.environment.stands_for_macro(self.names.text(name))
    }

    pub(super) fn condition(&mut self, line: Lexer) -> Result<bool> {
        let mut tokens = line.collect(&mut self.names);
        // `defined` may also come out of a macro, so its operands are only protected here.
        for at in 0..tokens.len() {
            if tokens[at].symbol() == sym::DEFINED
                && let Some(name) = tokens[at + 1..].iter_mut().take(2).find(|token| token.kind == Kind::Name)
            {
                name.kind = Kind::Painted;
            }
        }
        let tokens = self.expand_all(tokens, self.macros.now, 0)?;
        let defined = |token: Token| self.is_defined(token.symbol());
        let mut reader = Reader { tokens: &tokens, names: &self.names, defined: &defined };
        Ok(reader.conditional(0)? != 0)
    }
}

struct Reader<'a> {
    tokens: &'a [Token],
    names: &'a Interner,
    defined: &'a dyn Fn(Token) -> bool,
}

impl Reader<'_> {
    fn next(&mut self) -> Result<Token> {
        self.tokens.split_off_first().copied().ok_or_else(|| Details::unsupported("an #if ends too soon"))
    }

    fn eat(&mut self, symbol: crate::symbol::Symbol) -> bool {
        self.tokens.first().is_some_and(|token| token.symbol() == symbol) && self.next().is_ok()
    }

    fn conditional(&mut self, depth: u32) -> Result<u64> {
        let test = self.binary(0, depth)?;
        if !self.eat(sym::QUESTION) {
            return Ok(test);
        }
        let then = self.conditional(depth + 1)?;
        self.eat(sym::COLON);
        let otherwise = self.conditional(depth + 1)?;
        Ok(if test != 0 { then } else { otherwise })
    }

    fn binary(&mut self, weakest: u8, depth: u32) -> Result<u64> {
        let mut left = self.unary(depth)?;
        while let Some((operator, strength)) = self.tokens.first().and_then(|token| infix(token.symbol())) {
            if strength < weakest {
                break;
            }
            self.next()?;
            let right = self.binary(strength + 1, depth + 1)?;
            left = match operator {
                Infix::And => u64::from(left != 0 && right != 0),
                Infix::Or => u64::from(left != 0 || right != 0),
                Infix::Compare(relation) => u64::from(relation.holds(Scalar::I64, left, right)),
                // Both sides of `&&` are computed here, so one that is undefined must not stop us.
                Infix::Arithmetic(operation) => operation.apply(Scalar::I64, left, right).unwrap_or(0),
            };
        }
        Ok(left)
    }

    fn unary(&mut self, depth: u32) -> Result<u64> {
        if depth > MAX_NESTING {
            return Err(Details::unsupported("an #if nests too deeply"));
        }
        let token = self.next()?;
        Ok(match token.symbol() {
            sym::NOT => u64::from(self.unary(depth + 1)? == 0),
            sym::MINUS => self.unary(depth + 1)?.wrapping_neg(),
            sym::PLUS => self.unary(depth + 1)?,
            sym::TILDE => !self.unary(depth + 1)?,
            sym::TRUE => 1,
            sym::LPAREN => {
                let value = self.conditional(depth + 1)?;
                self.eat(sym::RPAREN);
                value
            }
            sym::DEFINED => {
                let parenthesized = self.eat(sym::LPAREN);
                let name = self.next()?;
                if parenthesized {
                    self.eat(sym::RPAREN);
                }
                u64::from((self.defined)(name))
            }
            symbol => match token.kind {
                Kind::Number => literal::number(self.names.text(symbol))?.0,
                Kind::Character => literal::character(self.names.text(symbol))?,
                Kind::Name | Kind::Painted => 0,
                _ => return Err(Details::unsupported(format!("`{}` in an #if", self.names.text(symbol)))),
            },
        })
    }
}
