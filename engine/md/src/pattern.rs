//! Patterns and splits after expansion, and their operands.

use insnfuzz_rtl::{Code, Mode};

use crate::cond_exec::Predication;
use crate::expr::{Expr, ExprId, ListId, Match, MatchKind, Pool, Symbol};
use crate::iterators::IteratorKind;
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatternKind {
    Insn,
    Expand,
    /// The old `define_peephole`.
    Peephole,
}

/// One C++ expression of a condition. A condition holds when all its clauses do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Clause {
    pub text: Symbol,
    pub span: Span,
}

impl Clause {
    pub(crate) fn new(pool: &mut Pool, text: &str, span: Span) -> Option<Self> {
        (!text.trim().is_empty()).then(|| Self { text: pool.symbol(text), span })
    }
}

/// Joins conditions, leaving out repeated clauses.
pub(crate) fn conjoin<'a>(clauses: impl IntoIterator<Item = &'a Clause>) -> Vec<Clause> {
    let mut joined: Vec<Clause> = Vec::new();
    for clause in clauses {
        if joined.iter().all(|earlier| earlier.text != clause.text) {
            joined.push(*clause);
        }
    }
    joined
}

/// Which instance of which definition something is. Long strings are substituted from it on demand.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instance {
    pub definition: u32,
    pub number: u32,
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    /// As GCC names it: `*movsi_internal`, or `*riscv.md:123` for an unnamed insn. An unnamed expander
    /// and a `define_peephole` have the empty name.
    pub name: Symbol,
    /// As the source spells it: `*mov<mode>_internal`, or `riscv.md:123` if it has no name.
    pub spelled_name: Symbol,
    /// The whole definition.
    pub span: Span,
    /// The RTL template as written.
    pub rtl: ListId,
    /// What an insn must match: the only element of `rtl`, or a `parallel` of them.
    pub body: ExprId,
    pub condition: Vec<Clause>,
    /// For a `define_insn_and_split` or `_and_rewrite`, its index in [`crate::Description::splits`].
    pub split: Option<u32>,
    pub(crate) instance: Instance,
    /// How many times substs have repeated the alternatives that the source lists.
    pub(crate) repeats: u8,
    pub(crate) predication: Option<Predication>,
}

/// A `define_split`, the second half of a `define_insn_and_split`, or a `define_peephole2`.
#[derive(Clone, Debug)]
pub struct Split {
    pub spelled_name: Symbol,
    pub span: Span,
    /// The parts of one insn, or for a peephole a sequence of insns. Any constraints in it mean nothing.
    pub rtl: ListId,
    /// The only element of `rtl`, or a `parallel` of them.
    pub body: ExprId,
    pub condition: Vec<Clause>,
    pub replacement: ListId,
    pub(crate) instance: Instance,
}

/// The patterns that share an `@` name, which C++ selects by mode, code or integer.
#[derive(Clone, Debug)]
pub struct Overload {
    /// The name without its attributes, as in `code_for_NAME` and `gen_NAME`.
    pub name: String,
    pub parameters: Vec<IteratorKind>,
    pub instances: Vec<OverloadInstance>,
}

#[derive(Clone, Debug)]
pub struct OverloadInstance {
    /// Mode numbers, code numbers and integers.
    pub arguments: Vec<i64>,
    pub pattern_name: Symbol,
}

/// What GCC's `insn_data` says of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub kind: MatchKind,
    pub mode: Mode,
    pub predicate: Symbol,
    pub constraint: Symbol,
    pub strict_low: bool,
}

impl Operand {
    /// What stands for a number that the pattern skips.
    const UNUSED: Self = Self {
        kind: MatchKind::Operand,
        mode: Mode::VOID,
        predicate: Symbol::EMPTY,
        constraint: Symbol::EMPTY,
        strict_low: false,
    };

    pub fn is_operator(&self) -> bool {
        matches!(self.kind, MatchKind::Operator | MatchKind::Parallel)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Operands {
    /// By operand number.
    pub operands: Vec<Operand>,
    /// How many arguments `gen_NAME` takes: the operands up to the last that is not a scratch.
    pub generator_arguments: usize,
    pub dups: usize,
    /// As in `insn_data`: 0 if no operand has a constraint.
    pub alternatives: usize,
}

/// How many alternatives a constraint string has; the empty string has one.
pub(crate) fn alternatives_in(constraint: &str) -> usize {
    constraint.bytes().filter(|&byte| byte == b',').count() + 1
}

impl Operands {
    pub fn of(pool: &Pool, body: ExprId) -> Self {
        let mut found = Self::default();
        let mut strict_low = false;
        pool.walk(body, &mut |expr| {
            match *expr {
                Expr::Match(Match { kind, number, mode, predicate, constraint, .. }) => {
                    let count = usize::from(number) + 1;
                    if found.operands.len() < count {
                        found.operands.resize(count, Operand::UNUSED);
                    }
                    let strict_low = strict_low && kind == MatchKind::Operand;
                    let operand = Operand { kind, mode, predicate, constraint, strict_low };
                    found.operands[count - 1] = operand;
                    if kind != MatchKind::Scratch {
                        found.generator_arguments = found.generator_arguments.max(count);
                    }
                    if constraint != Symbol::EMPTY {
                        found.alternatives = found.alternatives.max(alternatives_in(&pool[constraint]));
                    }
                }
                Expr::Dup(_) => found.dups += 1,
                Expr::Rtx { .. } => {}
            }
            strict_low = expr.fields_of(Code::STRICT_LOW_PART).is_some();
        });
        found
    }
}
