//! The parts of C that reach a port's calling convention, frames, jump tables and block moves.

use super::function::{Expr, Storage};
use super::maker::Maker;
use super::types::Type;

impl Maker<'_> {
    pub fn construct(&mut self) -> Expr {
        let ty = self.any_passed_type();
        let callback = self.parameter(&Type::Callback(Type::Void.pointer().into()));
        match self.dice.below(9) {
            0 => self.variable(&ty),
            1 => Expr::statement("$0 = ($U) { 0 }", [self.memory(&ty)]),
            2 => Expr::form(
                &ty,
                "__builtin_va_arg (*$0, $T)",
                [self.parameter(&Type::Opaque("__builtin_va_list".into()).pointer())],
            ),
            3 => {
                let types: Vec<Type> =
                    (0..self.dice.pick(&[1, 2, 9])).map(|_| self.any_passed_type()).collect();
                let arguments = types.iter().map(|ty| self.operand(ty)).chain([callback]).collect::<Vec<_>>();
                let callee = format!("(($T (*) ($U, ...)) ${}) (", types.len());
                Expr::list(&ty, [&callee, ")"], arguments)
            }
            4 => {
                let (length, alignment) = (self.operand(&self.words.int()), 1 << self.dice.below(13));
                Expr::statement(
                    format!("{{ char r[$0] __attribute__ ((aligned ({alignment}))); $1 (r); }}"),
                    [length, callback],
                )
            }
            5 => {
                let frame = self.words.integer(8, true).array(1 + self.number().unsigned_abs() % (1 << 31));
                Expr::statement("$0 ($1)", [callback, self.object(&frame, Storage::Local)])
            }
            6 => {
                let (first, selector) = (self.number() >> 1, self.any_integer_type());
                let cases: String =
                    (0..7).map(|case| format!("case {}: $1 (0); ", first + case * 3 / 2)).collect();
                Expr::statement(format!("switch ($0) {{ {cases}}}"), [self.variable(&selector), callback])
            }
            _ => {
                let complex = self.complex_type();
                let form = self.dice.pick(&[
                    "$0 + $1",
                    "$0 * $1",
                    "$0 - ~$1",
                    "$0 == $1 ? -$0 : $1",
                    "$0 * $1 + $0",
                ]);
                Expr::form(&complex, form, [self.variable(&complex), self.variable(&complex)])
            }
        }
    }

    fn complex_type(&mut self) -> Type {
        match self.any_scalar_type() {
            Type::Integer { name, .. } | Type::Float { name, .. } => {
                Type::Opaque(format!("_Complex {name}").into())
            }
            other => other,
        }
    }

    fn any_passed_type(&mut self) -> Type {
        let member = |maker: &mut Self| match maker.dice.below(8) {
            0..=2 => maker.any_scalar_type(),
            3..=4 => maker.any_vector_type(),
            5 => maker.complex_type(),
            _ => maker.any_scalar_type().array(1 + maker.number().unsigned_abs() % 300),
        };
        match member(self) {
            ty if !matches!(ty, Type::Array(..)) && self.dice.one_in(2) => ty,
            first => {
                let others: Vec<Type> = (0..self.dice.below(3)).map(|_| member(self)).collect();
                Type::Struct {
                    members: [first].into_iter().chain(others).map(|ty| (ty, None)).collect(),
                    is_packed: self.dice.one_in(6),
                }
            }
        }
    }
}
