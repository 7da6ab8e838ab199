//! RTL templates as text, in the syntax of a machine description.

use std::fmt::{self, Display, Formatter};

use insnfuzz_rtl::Mode;

use crate::Description;
use crate::expr::{Expr, ExprId, Field, ListId, MatchKind, Symbol};

pub(crate) struct Printed<'a>(pub &'a Description, pub ExprId);

impl Printed<'_> {
    fn head(&self, f: &mut Formatter, name: &str, mode: Mode) -> fmt::Result {
        write!(f, "({name}")?;
        if mode == Mode::VOID { Ok(()) } else { write!(f, ":{}", self.0.vocabulary().modes.name(mode)) }
    }

    fn field(&self, f: &mut Formatter, field: Field) -> fmt::Result {
        match field {
            Field::Expr(child) => write!(f, " {}", Self(self.0, child)),
            Field::Int(value) => write!(f, " {value}"),
            Field::Text(text) => write!(f, " \"{}\"", &self.0.pool[text]),
            Field::Vector(ListId::EMPTY) | Field::Missing => Ok(()),
            Field::Vector(list) => {
                let elements: Vec<String> =
                    self.0.pool[list].iter().map(|&id| Self(self.0, id).to_string()).collect();
                write!(f, " [{}]", elements.join(" "))
            }
        }
    }
}

impl Display for Printed<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let expr = &self.0.pool[self.1];
        let (name, fields) = match expr {
            Expr::Rtx { code, fields, .. } => (self.0.vocabulary().codes.name(*code), fields.to_vec()),
            Expr::Match(operand) => {
                let name = match operand.kind {
                    MatchKind::Operand => "match_operand",
                    MatchKind::Scratch => "match_scratch",
                    MatchKind::Operator => "match_operator",
                    MatchKind::Parallel => "match_parallel",
                };
                let mut fields = vec![Field::Int(operand.number.into())];
                fields.extend((operand.kind != MatchKind::Scratch).then_some(Field::Text(operand.predicate)));
                fields
                    .extend((operand.constraint != Symbol::EMPTY).then_some(Field::Text(operand.constraint)));
                fields.push(Field::Vector(operand.parts));
                (name, fields)
            }
            Expr::Dup(dup) => {
                let name = match dup.kind {
                    MatchKind::Operand | MatchKind::Scratch => "match_dup",
                    MatchKind::Operator => "match_op_dup",
                    MatchKind::Parallel => "match_par_dup",
                };
                (name, vec![Field::Int(dup.number.into()), Field::Vector(dup.parts)])
            }
        };
        self.head(f, name, expr.mode())?;
        fields.into_iter().try_for_each(|field| self.field(f, field))?;
        f.write_str(")")
    }
}
