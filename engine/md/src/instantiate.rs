//! Turns the RTL and conditions of a definition into those of one instance.

use std::borrow::Cow;

use insnfuzz_rtl::{Code, Mode};
use smallvec::SmallVec;

use crate::cursor::Literal;
use crate::expr::{Dup, Expr, ExprId, Field, ListId, Match, MatchKind, Pool, Symbol};
use crate::iterators::{Binding, IteratorKind};
use crate::memo::Memo;
use crate::pattern::{Clause, conjoin};
use crate::source::{Checked, Span};
use crate::syntax::{Form, Head, Item, Keyword};

pub(crate) struct Instantiator<'a> {
    pub binding: &'a Binding<'a>,
    pub pool: &'a mut Pool,
    /// What a compact template says of the operands' constraints.
    pub constraints: &'a [(u8, String)],
    pub memos: &'a mut Memos,
}

/// What earlier instances of the definition have made.
#[derive(Default)]
pub(crate) struct Memos {
    exprs: Memo<ExprId>,
    strings: Memo<Symbol>,
}

impl Instantiator<'_> {
    fn remembered<T: Copy>(
        &mut self,
        memo: impl Fn(&mut Memos) -> &mut Memo<T>,
        part: Span,
        make: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        // A compact template's constraints have iterators of their own.
        if self.binding.bound.is_empty() || !self.constraints.is_empty() {
            return make(self);
        } else if let Some(value) = memo(self.memos).get(self.binding, part) {
            return Ok(value);
        }
        let outer = self.binding.consulted.take();
        let value = make(self)?;
        let own = self.binding.consulted.get();
        self.binding.consulted.set(outer | own);
        memo(self.memos).put(self.binding, part, own, value);
        Ok(value)
    }

    /// The symbol of what `tidy` makes of a string. Each string is always tidied the same way.
    fn tidied(&mut self, literal: &Literal, tidy: fn(&str) -> Cow<str>) -> Checked<Symbol> {
        if literal.text.is_empty() {
            return Ok(Symbol::EMPTY);
        }
        let make = |this: &mut Self| Ok(this.pool.symbol(&tidy(&this.binding.text(literal)?)));
        self.remembered(|memos| &mut memos.strings, literal.span, make)
    }

    pub fn symbol(&mut self, literal: &Literal) -> Checked<Symbol> {
        self.tidied(literal, |text| text.into())
    }

    /// The condition in `literal`, and then those of the iterators' values.
    pub fn condition(&mut self, literal: &Literal) -> Checked<Vec<Clause>> {
        let text = self.tidied(literal, |text| if text.trim().is_empty() { "" } else { text }.into())?;
        let own = (text != Symbol::EMPTY).then_some(Clause { text, span: literal.span });
        Ok(conjoin(own.iter().chain(self.binding.bound.iter().flat_map(|bound| &bound.choice.condition))))
    }

    pub fn list(&mut self, forms: &[Form]) -> Checked<ListId> {
        let mut elements: SmallVec<[ExprId; 16]> = SmallVec::new();
        for form in forms {
            elements.push(self.expr(form)?);
        }
        Ok(self.pool.list(&elements))
    }

    pub fn expr(&mut self, form: &Form) -> Checked<ExprId> {
        self.remembered(|memos| &mut memos.exprs, form.span, |this| this.new_expr(form))
    }

    fn new_expr(&mut self, form: &Form) -> Checked<ExprId> {
        let mode = self.binding.mode(form)?;
        let expr = match &form.head {
            Head::Rtx(code) => self.rtx(self.binding.code(code)?, mode, form)?,
            Head::Keyword(Keyword::ConstDoubleZero) => {
                Expr::Rtx { code: Code::CONST_DOUBLE, mode, fields: SmallVec::new() }
            }
            Head::Keyword(Keyword::MatchOperand) => self.operand(MatchKind::Operand, mode, form)?,
            Head::Keyword(Keyword::MatchScratch) => self.operand(MatchKind::Scratch, mode, form)?,
            Head::Keyword(Keyword::MatchOperator) => self.operand(MatchKind::Operator, mode, form)?,
            Head::Keyword(Keyword::MatchParallel) => self.operand(MatchKind::Parallel, mode, form)?,
            Head::Keyword(Keyword::MatchDup) => self.dup(MatchKind::Operand, mode, form)?,
            Head::Keyword(Keyword::MatchOpDup) => self.dup(MatchKind::Operator, mode, form)?,
            Head::Keyword(Keyword::MatchParDup) => self.dup(MatchKind::Parallel, mode, form)?,
            Head::Keyword(_) => return form.span.refuse("this cannot be used in an RTL template"),
            Head::Nil => return form.span.refuse("an operand is missing here"),
        };
        Ok(self.pool.expr(expr))
    }

    fn rtx(&mut self, code: Code, mode: Mode, form: &Form) -> Checked<Expr> {
        let mut fields: SmallVec<[Field; 3]> = SmallVec::new();
        for item in &form.items {
            fields.push(match item {
                Item::Form(Form { head: Head::Nil, .. }) => Field::Missing,
                Item::Form(form) => Field::Expr(self.expr(form)?),
                Item::Vector(forms) => Field::Vector(self.list(forms)?),
                Item::Number(slot) => Field::Int(self.binding.number(IteratorKind::Int, slot)?),
                Item::Text(literal) => Field::Text(self.symbol(literal)?),
            });
        }
        while matches!(code, Code::AND | Code::IOR) && fields.len() > 2 {
            let first = fields.len() - 2;
            fields[first] = Field::Expr(self.pool.rtx(code, mode, &fields[first..]));
            fields.pop();
        }
        Ok(Expr::Rtx { code, mode, fields })
    }

    fn operand(&mut self, kind: MatchKind, mode: Mode, form: &Form) -> Checked<Expr> {
        let number = self.binding.operand_number(form)?;
        let (predicate, constraint) = match kind {
            MatchKind::Operand => (self.predicate(form)?, self.constraint(number, form.text(2))?),
            MatchKind::Scratch => {
                (self.pool.symbol("scratch_operand"), self.constraint(number, form.text(1))?)
            }
            MatchKind::Operator | MatchKind::Parallel => (self.predicate(form)?, Symbol::EMPTY),
        };
        Ok(Expr::Match(Match { kind, number, mode, predicate, constraint, parts: self.parts(form)? }))
    }

    /// GCC pastes the name into C++, so stray spaces around it do no harm.
    fn predicate(&mut self, form: &Form) -> Checked<Symbol> {
        self.tidied(form.text(1), |text| text.trim().into())
    }

    fn dup(&mut self, kind: MatchKind, mode: Mode, form: &Form) -> Checked<Expr> {
        Ok(Expr::Dup(Dup {
            kind,
            number: self.binding.operand_number(form)?,
            mode,
            parts: self.parts(form)?,
        }))
    }

    fn parts(&mut self, form: &Form) -> Checked<ListId> {
        if let Some(Item::Vector(forms)) = form.items.last() { self.list(forms) } else { Ok(ListId::EMPTY) }
    }

    fn constraint(&mut self, number: u8, literal: &Literal) -> Checked<Symbol> {
        match self.constraints.iter().find(|(operand, _)| *operand == number) {
            Some(_) if !literal.text.is_empty() => {
                literal.span.refuse("the compact template also constrains this operand")
            }
            Some((_, constraint)) => Ok(self.pool.symbol(constraint)),
            None => self.tidied(literal, |text| text.split_ascii_whitespace().collect::<String>().into()),
        }
    }
}
