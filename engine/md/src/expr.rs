//! RTL templates. Equal strings, expressions and lists are stored once, so ids compare as contents do.

use std::ops::Index;

use insnfuzz_rtl::{Code, Mode};
use smallvec::SmallVec;

use crate::unique::Unique;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExprId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ListId(u32);

impl Symbol {
    pub const EMPTY: Self = Self(0);
}

impl ExprId {
    /// A number below [`Pool::expr_count`], for tables beside the pool.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl ListId {
    pub const EMPTY: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatchKind {
    Operand,
    Scratch,
    Operator,
    Parallel,
}

/// `match_operand`, `match_scratch`, `match_operator` or `match_parallel`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Match {
    pub kind: MatchKind,
    pub number: u8,
    pub mode: Mode,
    /// Empty if anything matches; `scratch_operand` for a scratch.
    pub predicate: Symbol,
    /// Without white space.
    pub constraint: Symbol,
    /// The operands of an operator, or the first elements of a parallel.
    pub parts: ListId,
}

/// `match_dup` (as [`MatchKind::Operand`]), `match_op_dup` or `match_par_dup`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dup {
    pub kind: MatchKind,
    pub number: u8,
    pub mode: Mode,
    pub parts: ListId,
}

/// A field of an rtx. They come in the order of the code's format, without its `0` fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Expr(ExprId),
    Vector(ListId),
    /// An integer, a register number or a subreg's offset.
    Int(i64),
    Text(Symbol),
    /// An operand that the source leaves out, as expanders that never emit their template do.
    Missing,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Match(Match),
    Dup(Dup),
    /// `(const_double_zero)` is a `const_double` without fields.
    Rtx {
        code: Code,
        mode: Mode,
        fields: SmallVec<[Field; 3]>,
    },
}

impl Expr {
    pub fn mode(&self) -> Mode {
        match *self {
            Self::Match(Match { mode, .. }) | Self::Dup(Dup { mode, .. }) | Self::Rtx { mode, .. } => mode,
        }
    }

    /// The fields, if this is an rtx with that code.
    pub fn fields_of(&self, wanted: Code) -> Option<&[Field]> {
        match self {
            Self::Rtx { code, fields, .. } if *code == wanted => Some(fields),
            _ => None,
        }
    }
}

/// Where strings, expressions and lists live; index it with their ids.
#[derive(Debug)]
pub struct Pool {
    strings: Unique<Box<str>>,
    string_bytes: usize,
    exprs: Unique<Expr>,
    /// For each expression, its size as a tree.
    sizes: Vec<u32>,
    lists: Unique<Box<[ExprId]>>,
}

impl Index<Symbol> for Pool {
    type Output = str;
    #[inline]
    fn index(&self, symbol: Symbol) -> &str {
        self.strings.get(symbol.0)
    }
}

impl Index<ExprId> for Pool {
    type Output = Expr;
    #[inline]
    fn index(&self, id: ExprId) -> &Expr {
        self.exprs.get(id.0)
    }
}

impl Index<ListId> for Pool {
    type Output = [ExprId];
    #[inline]
    fn index(&self, id: ListId) -> &[ExprId] {
        self.lists.get(id.0)
    }
}

impl Pool {
    pub(crate) fn new() -> Self {
        let (strings, exprs, lists) = (Unique::new(), Unique::new(), Unique::new());
        let mut pool = Self { strings, string_bytes: 0, exprs, sizes: Vec::new(), lists };
        assert_eq!((pool.symbol(""), pool.list(&[])), (Symbol::EMPTY, ListId::EMPTY));
        pool
    }

    pub fn expr_count(&self) -> usize {
        self.exprs.len()
    }

    pub fn find_symbol(&self, text: &str) -> Option<Symbol> {
        self.strings.find(text).ok().map(Symbol)
    }

    pub(crate) fn symbol(&mut self, text: &str) -> Symbol {
        Symbol(self.strings.find(text).unwrap_or_else(|hash| {
            self.string_bytes += text.len();
            self.strings.add(hash, text.into())
        }))
    }

    pub(crate) fn string_bytes(&self) -> usize {
        self.string_bytes
    }

    pub(crate) fn expr(&mut self, expr: Expr) -> ExprId {
        self.exprs.find(&expr).map(ExprId).unwrap_or_else(|hash| {
            let id = ExprId(self.exprs.add(hash, expr));
            let size = self.children(id).map(|child| self.size(child)).fold(1, u32::saturating_add);
            self.sizes.push(size);
            id
        })
    }

    pub(crate) fn rtx(&mut self, code: Code, mode: Mode, fields: &[Field]) -> ExprId {
        self.expr(Expr::Rtx { code, mode, fields: fields.into() })
    }

    pub(crate) fn list(&mut self, elements: &[ExprId]) -> ListId {
        ListId(self.lists.find(elements).unwrap_or_else(|hash| self.lists.add(hash, elements.into())))
    }

    /// The one element of `list`, or a `parallel` of them all.
    pub(crate) fn implicit_parallel(&mut self, list: ListId) -> ExprId {
        match self[list] {
            [only] => only,
            _ => self.rtx(Code::PARALLEL, Mode::VOID, &[Field::Vector(list)]),
        }
    }

    pub(crate) fn size(&self, id: ExprId) -> u32 {
        self.sizes[id.0 as usize]
    }

    /// The direct subexpressions, left to right.
    pub fn children(&self, id: ExprId) -> impl Iterator<Item = ExprId> {
        let (parts, fields) = match &self[id] {
            Expr::Match(Match { parts, .. }) | Expr::Dup(Dup { parts, .. }) => (*parts, &[][..]),
            Expr::Rtx { fields, .. } => (ListId::EMPTY, &fields[..]),
        };
        let in_fields = fields.iter().flat_map(|field| match field {
            Field::Expr(child) => std::slice::from_ref(child),
            Field::Vector(list) => &self[*list],
            Field::Int(_) | Field::Text(_) | Field::Missing => &[],
        });
        self[parts].iter().chain(in_fields).copied()
    }

    /// Visits an expression and then its subexpressions, left to right.
    pub fn walk<'a>(&'a self, id: ExprId, visit: &mut impl FnMut(&'a Expr)) {
        visit(&self[id]);
        self.children(id).for_each(|child| self.walk(child, visit));
    }

    /// Rebuilds an expression from the top. Vectors are visited from their last element, which is the
    /// order in which `define_subst` numbers operands.
    pub(crate) fn rewrite(
        &mut self,
        id: ExprId,
        step: &mut impl FnMut(&mut Self, Expr) -> Rewrite,
    ) -> ExprId {
        let original = self[id].clone();
        let mut expr = match step(self, original) {
            Rewrite::Replace(replacement) => return replacement,
            Rewrite::Descend(expr) => expr,
        };
        match &mut expr {
            Expr::Match(Match { parts, .. }) | Expr::Dup(Dup { parts, .. }) => {
                *parts = self.rewrite_list(*parts, step)
            }
            Expr::Rtx { fields, .. } => {
                for field in fields {
                    match field {
                        Field::Expr(child) => *child = self.rewrite(*child, step),
                        Field::Vector(list) => *list = self.rewrite_list(*list, step),
                        Field::Int(_) | Field::Text(_) | Field::Missing => {}
                    }
                }
            }
        }
        self.expr(expr)
    }

    pub(crate) fn rewrite_list(
        &mut self,
        list: ListId,
        step: &mut impl FnMut(&mut Self, Expr) -> Rewrite,
    ) -> ListId {
        if list == ListId::EMPTY {
            return list;
        }
        let mut elements: SmallVec<[ExprId; 8]> = self[list].into();
        for element in elements.iter_mut().rev() {
            *element = self.rewrite(*element, step);
        }
        self.list(&elements)
    }

    /// Rebuilds an expression with each of its matches changed.
    pub(crate) fn map_matches(
        &mut self,
        id: ExprId,
        mut change: impl FnMut(&mut Self, &mut Match),
    ) -> ExprId {
        self.rewrite(id, &mut |pool, mut expr| {
            if let Expr::Match(operand) = &mut expr {
                change(pool, operand);
            }
            Rewrite::Descend(expr)
        })
    }
}

pub(crate) enum Rewrite {
    /// Use this, and leave its subexpressions alone.
    Replace(ExprId),
    /// Use this, with its subexpressions rewritten.
    Descend(Expr),
}
