//! `define_subst`: rewriting a pattern's RTL by example.

use insnfuzz_rtl::Mode;
use smallvec::SmallVec;

use crate::expr::{Dup, Expr, ExprId, ListId, Match, MatchKind, Pool, Rewrite, Symbol};
use crate::limits;
use crate::pattern::{Clause, Pattern, PatternKind, alternatives_in, conjoin};
use crate::source::{Checked, Span};

pub(crate) struct Subst {
    pub name: Symbol,
    pub span: Span,
    pub input: ListId,
    pub condition: Vec<Clause>,
    pub output: ListId,
}

/// What the operands of a subst's input stand for.
type Captures = [Option<ExprId>; limits::OPERANDS];

/// Applies the substs that a pattern asks for, in the order of their definitions. Returns false if one
/// of them fits in none of its instances, which drops the pattern.
pub(crate) fn apply_all(
    substs: &[Subst],
    pattern: &mut Pattern,
    mut wanted: SmallVec<[Symbol; 4]>,
    pool: &mut Pool,
) -> Checked<bool> {
    if wanted.is_empty() {
        return Ok(true);
    }
    for subst in substs {
        let Some(index) = wanted.iter().position(|&name| name == subst.name) else { continue };
        let mut captures = [None; limits::OPERANDS];
        if lists_match(pool, &pool[pattern.rtl], &pool[subst.input], &mut captures) {
            subst.apply(pattern, &captures, pool)?;
            wanted.remove(index);
        }
    }
    Ok(wanted.iter().all(|&name| substs.iter().all(|subst| subst.name != name)))
}

fn lists_match(pool: &Pool, exprs: &[ExprId], inputs: &[ExprId], captures: &mut Captures) -> bool {
    exprs.len() == inputs.len()
        && exprs.iter().zip(inputs).all(|(&expr, &input)| matches(pool, expr, input, captures))
}

/// Only operands of the input test modes, and nothing tests integers.
fn matches(pool: &Pool, id: ExprId, input: ExprId, captures: &mut Captures) -> bool {
    let expr = &pool[id];
    let children_match = |captures: &mut Captures| {
        let list = |id| pool.children(id).collect::<SmallVec<[ExprId; 8]>>();
        lists_match(pool, &list(id), &list(input), captures)
    };
    match pool[input] {
        Expr::Match(wanted) => {
            let is_operand = wanted.kind == MatchKind::Operand;
            let mode_fits = wanted.mode == Mode::VOID
                || wanted.mode == expr.mode()
                || is_operand && matches!(expr, Expr::Dup(_));
            let predicate_fits = match expr {
                Expr::Match(found) if found.kind == wanted.kind => {
                    [Symbol::EMPTY, found.predicate].contains(&wanted.predicate)
                }
                _ => true,
            };
            let fits = mode_fits && predicate_fits && (is_operand || children_match(captures));
            captures[usize::from(wanted.number)] = Some(id);
            fits
        }
        Expr::Rtx { code, .. } => expr.fields_of(code).is_some() && children_match(captures),
        Expr::Dup(_) => false,
    }
}

/// The number of alternatives in the first operand that has a constraint.
fn alternatives(pool: &Pool, list: ListId) -> usize {
    let mut count = None;
    for &element in &pool[list] {
        pool.walk(element, &mut |expr| match *expr {
            Expr::Match(Match { kind: MatchKind::Operand, constraint, .. })
                if constraint != Symbol::EMPTY =>
            {
                count.get_or_insert(alternatives_in(&pool[constraint]));
            }
            _ => {}
        });
    }
    count.unwrap_or(1)
}

#[derive(Clone, Copy)]
enum Repeat {
    /// `a,b` becomes `a,a,b,b`.
    Each(usize),
    /// `a,b` becomes `a,b,a,b`.
    All(usize),
}

fn repeat_constraints(pool: &mut Pool, id: ExprId, repeat: Repeat) -> ExprId {
    if let Repeat::Each(1) | Repeat::All(1) = repeat {
        return id;
    }
    pool.map_matches(id, |pool, operand| {
        let text = &pool[operand.constraint];
        if !text.is_empty() {
            let (modifier, list) = text.split_at(usize::from(text.starts_with(['=', '+', '%'])));
            let repeated: Vec<&str> = match repeat {
                Repeat::Each(times) => {
                    list.split(',').flat_map(|one| std::iter::repeat_n(one, times)).collect()
                }
                Repeat::All(times) => vec![list; times],
            };
            let text = format!("{modifier}{}", repeated.join(","));
            operand.constraint = pool.symbol(&text);
        }
    })
}

impl Subst {
    fn apply(&self, pattern: &mut Pattern, captures: &Captures, pool: &mut Pool) -> Checked<()> {
        let (own, added) = (alternatives(pool, pattern.rtl), alternatives(pool, self.output));
        if own.max(pattern.repeats.into()) * added > limits::ALTERNATIVES {
            return pattern
                .span
                .refuse(format!("substs give this pattern more than {} alternatives", limits::ALTERNATIVES));
        }
        let (mut taken, mut seen) = (0u64, 0u64);
        let mut elements: SmallVec<[ExprId; 4]> = pool[self.output].into();
        for element in &mut elements {
            let mut new = repeat_constraints(pool, *element, Repeat::Each(own));
            new = self.renumber(pool, new, captures, &mut taken)?;
            new = pool.rewrite(new, &mut |pool, expr| match expr {
                Expr::Dup(Dup { number, .. }) if let Some(captured) = captures[usize::from(number)] => {
                    Rewrite::Replace(repeat_constraints(pool, captured, Repeat::All(added)))
                }
                expr => Rewrite::Descend(expr),
            });
            crate::build::check_size(pool, new, pattern.span)?;
            *element = pool.rewrite(new, &mut |_, expr| Rewrite::Descend(first_or_dup(expr, &mut seen)));
            if pattern.kind == PatternKind::Expand {
                *element = pool.map_matches(*element, |_, operand| operand.constraint = Symbol::EMPTY);
            }
        }
        pattern.rtl = pool.list(&elements);
        pattern.body = pool.implicit_parallel(pattern.rtl);
        pattern.condition = conjoin(self.condition.iter().chain(&pattern.condition));
        pattern.repeats *= added as u8;
        crate::build::check_size(pool, pattern.body, pattern.span)
    }

    /// Gives the subst's own operands the lowest numbers that the captured ones leave free.
    fn renumber(
        &self,
        pool: &mut Pool,
        element: ExprId,
        captures: &Captures,
        taken: &mut u64,
    ) -> Checked<ExprId> {
        pool.walk(element, &mut |expr| {
            if let Expr::Dup(Dup { kind: MatchKind::Operand, number, .. }) = *expr
                && let Some(captured) = captures[usize::from(number)]
            {
                pool.walk(captured, &mut |expr| match expr {
                    Expr::Match(operand) if operand.kind != MatchKind::Scratch => {
                        *taken |= 1 << operand.number
                    }
                    _ => {}
                });
            }
        });
        let mut exhausted = false;
        let renumbered = pool.map_matches(element, |_, operand| {
            if let MatchKind::Operand | MatchKind::Operator = operand.kind {
                exhausted |= *taken == u64::MAX;
                operand.number = taken.trailing_ones().min(63) as u8;
                *taken |= 1 << operand.number;
            }
        });
        if exhausted {
            return self
                .span
                .refuse(format!("this subst gives a pattern more than {} operands", limits::OPERANDS));
        }
        Ok(renumbered)
    }
}

/// A captured operand that the output uses twice is matched once and repeated by `match_dup`.
fn first_or_dup(expr: Expr, seen: &mut u64) -> Expr {
    let Expr::Match(Match { kind: kind @ MatchKind::Operand, number, .. }) = expr else { return expr };
    let repeated = *seen & 1 << number != 0;
    *seen |= 1 << number;
    if repeated { Expr::Dup(Dup { kind, number, mode: Mode::VOID, parts: ListId::EMPTY }) } else { expr }
}

/// The replacement of a `define_insn_and_rewrite`: its own pattern, with dups for operands.
pub(crate) fn rewrite_replacement(pool: &mut Pool, body: ExprId) -> ListId {
    let copy = pool.rewrite(body, &mut |_, expr| match expr {
        Expr::Match(Match {
            kind: kind @ (MatchKind::Operand | MatchKind::Operator), number, parts, ..
        }) => Rewrite::Descend(Expr::Dup(Dup { kind, number, mode: Mode::VOID, parts })),
        expr => Rewrite::Descend(expr),
    });
    pool.list(&[copy])
}
