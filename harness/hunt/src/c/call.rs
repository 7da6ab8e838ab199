//! Calls of builtins with boundary, memory and constant arguments, and operands of inline assembly.

use std::rc::Rc;

use super::function::{Expr, Storage};
use super::maker::Maker;
use super::types::Type;
use super::vocabulary::Builtin;

/// What most immediates may be: a lane, a scale, a rounding or a memory model.
const SMALL: [i64; 10] = [0, 0, 0, 1, 1, 2, 3, 4, 4, 8];
const MODIFIERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

impl Maker<'_> {
    pub fn call(&mut self, builtin: &Builtin, depth: u32) -> Expr {
        // Nothing says which arguments must be constants, so in some calls all the integers are.
        let is_immediate = self.dice.one_in(2);
        self.function.calls_target_builtin |= builtin.is_targets;
        let argument = |ty: &Type| match ty {
            Type::Integer { .. } if is_immediate || self.dice.one_in(3) => {
                let value = if self.dice.one_in(3) { self.number() } else { self.dice.pick(&SMALL) };
                self.integer(ty, value)
            }
            Type::Pointer(target) => self.address(target),
            Type::Opaque(_) if depth > 0 && self.dice.one_in(4) => {
                self.call_for(ty, depth - 1).unwrap_or_else(|| self.variable(ty))
            }
            _ if depth > 0 && self.dice.one_in(8) => self.expression(ty, 1),
            _ => self.operand(ty),
        };
        Expr::call(&builtin.result, &builtin.name, builtin.parameters.iter().map(argument).collect())
    }

    /// A call of some builtin that returns `ty`.
    pub fn call_for(&mut self, ty: &Type, depth: u32) -> Option<Expr> {
        let builtins = self.words.by_result.get(ty)?;
        // Those with few parameters make constants and undefined values, which other calls have seldom met.
        let builtin =
            (0..4).filter_map(|_| self.choose(builtins)).min_by_key(|builtin| builtin.parameters.len())?;
        Some(self.call(builtin, depth))
    }

    pub fn call_among(&mut self, families: &[Vec<Rc<Builtin>>]) -> Option<Expr> {
        let family = self.choose(families)?;
        let builtin = self.choose(family)?;
        Some(self.call(builtin, 1))
    }

    fn address(&mut self, target: &Type) -> Expr {
        // The type behind a `void *` tells the alignment.
        let target = if *target == Type::Void { self.any_integer_type() } else { target.clone() };
        match self.dice.below(8) {
            0..=2 => self.parameter(&target.pointer()),
            3 => self.constant(&target.pointer()),
            4 => Expr::form(&target.pointer(), "&$0", [self.object(&target, Storage::Local)]),
            _ => Expr::form(&target.pointer(), "&$0", [self.memory(&target)]),
        }
    }

    /// An operand that does not suit its modifier is the user's mistake, and deserves an ordinary error.
    pub fn inline_assembly(&mut self) -> Expr {
        let constraint = match self.choose(&self.words.constraints).filter(|_| self.dice.one_in(2)) {
            Some(own) => own,
            None => self.dice.pick(&["r", "m", "i"]),
        };
        let ty = if self.dice.one_in(4) { self.any_vector_type() } else { self.any_scalar_type() };
        let operand = if constraint == "i" { self.constant(&ty) } else { self.operand(&ty) };
        let modifier = Some(char::from(self.dice.pick(MODIFIERS))).filter(|_| !self.dice.one_in(4));
        let modifier = modifier.map(String::from).unwrap_or_default();
        Expr::statement(
            format!("__asm__ volatile (\"/* %{modifier}0 */\" : : \"{constraint}\" ($0))"),
            [operand],
        )
    }
}
