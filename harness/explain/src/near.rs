//! The patterns that come nearest to an insn, each with every test that it fails.
//!
//! Recog stops at a pattern's first failure, which says little about how near it was. Here a template is
//! laid over the whole insn, and each difference has a cost. Structure is compared for all patterns, and the
//! port's C++ runs only for the nearest.

use insnfuzz_backend::Engine;
use insnfuzz_md::{Clause, Description, Expr, ExprId, Field, Match, MatchKind, Span, Symbol};
use insnfuzz_rtl::{Code, Icode, Mode, Poly, Rtx};
use rustc_hash::FxHashSet;

use crate::insn::{Position, Subject};

/// A pattern whose structure costs more is no use as a hint.
const FARTHEST: u32 = 150;
/// C++ runs for this many patterns at most.
const MAX_EVALUATED: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    Code(Code),
    Mode(Mode),
    Length(usize),
    /// A constant, or the number of a register or an unspec.
    Integer(i64),
    Predicate(Match),
    /// It must equal this operand.
    Duplicate(u8),
    /// The insn lacks this element of the pattern's `parallel`.
    Missing,
    /// The pattern lacks this element of the insn's.
    Extra,
    Condition {
        clause: Clause,
        is_flags: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Miss {
    pub test: Test,
    pub at: Position,
    pub template: ExprId,
    pub cost: u32,
}

/// A `define_insn` or a split.
#[derive(Clone, Copy)]
pub(crate) struct Shape<'a> {
    /// An insn code, or an index of the splits.
    pub number: usize,
    pub name: Symbol,
    pub span: Span,
    pub body: ExprId,
    pub condition: &'a [Clause],
}

/// How a template lies over an insn.
#[derive(Clone, Default)]
pub(crate) struct Overlay {
    pub misses: Vec<Miss>,
    pub operands: Vec<(Match, ExprId, Position)>,
    pub dups: Vec<(u8, ExprId, Position)>,
    /// How many codes and numbers agree.
    pub agreed: u32,
    cost: u32,
    limit: u32,
}

#[derive(Clone)]
pub(crate) struct Near<'a> {
    pub shape: Shape<'a>,
    pub overlay: Overlay,
}

impl Near<'_> {
    pub fn icode(&self) -> Icode {
        Icode(self.shape.number as u32)
    }
}

pub(crate) fn insn_shapes(md: &Description) -> impl Iterator<Item = Shape<'_>> {
    md.insns().map(|(icode, insn)| Shape {
        number: icode.index(),
        name: insn.spelled_name,
        span: insn.span,
        body: insn.body,
        condition: &insn.condition,
    })
}

pub(crate) fn split_shapes(md: &Description) -> impl Iterator<Item = Shape<'_>> {
    md.splits.iter().enumerate().map(|(number, split)| Shape {
        number,
        name: split.spelled_name,
        span: split.span,
        body: split.body,
        condition: &split.condition,
    })
}

/// The best instance of each definition, the nearest first.
pub(crate) fn nearest<'a>(
    engine: &mut Engine,
    subject: &Subject,
    shapes: impl Iterator<Item = Shape<'a>>,
) -> Vec<Near<'a>> {
    const SPREAD: u32 = 60;
    let (mut found, mut limit) = (Vec::new(), FARTHEST);
    for shape in shapes {
        if let Some(overlay) = Overlay::of(engine, subject, shape.body, limit) {
            limit = limit.min(overlay.cost + SPREAD);
            found.push(Near { shape, overlay });
        }
    }
    found.retain(|near| near.overlay.cost <= limit);
    found.sort_by_key(|near| near.overlay.cost);
    found.truncate(MAX_EVALUATED);
    let (mut best, mut evaluated) = (u32::MAX, Vec::new());
    for mut near in found {
        if near.overlay.cost <= best.saturating_add(SPREAD / 2) {
            near.overlay.evaluate(engine, subject, near.shape);
            best = best.min(near.overlay.cost);
            evaluated.push(near);
        }
    }
    evaluated
        .sort_by_key(|near| (near.overlay.cost, std::cmp::Reverse(near.overlay.agreed), near.shape.number));
    let mut seen = FxHashSet::default();
    evaluated.retain(|near| seen.insert(near.shape.span));
    evaluated
}

/// An operand mostly stands for a leaf, so the more of the insn it refuses, the less its pattern has to do with it.
fn swallowing(subject: &Subject, at: Position) -> u32 {
    30 + 8 * subject.size(at).min(12) as u32
}

impl Overlay {
    /// `None` if the structure alone costs more than `limit`.
    pub fn of(engine: &Engine, subject: &Subject, template: ExprId, limit: u32) -> Option<Overlay> {
        let mut overlay = Overlay { limit, ..Overlay::default() };
        overlay.whole(engine, subject, template)?;
        Some(overlay)
    }

    pub fn cost(&self) -> u32 {
        self.cost
    }

    /// By number, with null for a number that is skipped.
    pub fn operand_values(&self, subject: &Subject) -> Vec<Rtx> {
        let count =
            self.operands.iter().map(|(operand, ..)| usize::from(operand.number) + 1).max().unwrap_or(0);
        (0..count).map(|number| self.position_of(number).map_or(Rtx::NULL, |at| subject.nodes[at])).collect()
    }

    pub fn position_of(&self, number: usize) -> Option<Position> {
        self.operands.iter().find(|(operand, ..)| usize::from(operand.number) == number).map(|&(.., at)| at)
    }

    fn miss(&mut self, test: Test, at: Position, template: ExprId, cost: u32) -> Option<()> {
        self.cost += cost;
        (self.cost <= self.limit).then(|| self.misses.push(Miss { test, at, template, cost }))
    }

    /// A side effect more or less is a small difference, and so the elements of a `parallel` are paired loosely.
    fn whole(&mut self, engine: &Engine, subject: &Subject, template: ExprId) -> Option<()> {
        let (pool, rtl) = (&engine.port.md.pool, &engine.rtl);
        let is_list = rtl.code(subject.nodes[0]) == Code::PARALLEL;
        let templates = match (&pool[template], pool[template].fields_of(Code::PARALLEL)) {
            (_, Some(&[Field::Vector(list)])) => &pool[list],
            (Expr::Rtx { .. }, _) if is_list => std::slice::from_ref(&template),
            _ => return self.part(engine, subject, template, 0),
        };
        let positions: Vec<Position> = if is_list { subject.children(0).collect() } else { vec![0] };
        let is_side_effect = |code| matches!(code, Code::CLOBBER | Code::USE);
        let code_of =
            |template: ExprId| if let Expr::Rtx { code, .. } = pool[template] { code } else { Code::UNKNOWN };
        let (mut templates, mut positions) = (templates, &positions[..]);
        loop {
            let (wanted, found) = (
                templates.first().map(|&first| code_of(first)),
                positions.first().map(|&at| rtl.code(subject.nodes[at])),
            );
            let cost = |code| if is_side_effect(code) { 22 } else { 70 };
            match (wanted, found) {
                (None, None) => return Some(()),
                (Some(code), _)
                    if templates.len() > positions.len()
                        && (found.is_none() || wanted != found && is_side_effect(code)) =>
                {
                    self.miss(Test::Missing, 0, templates[0], cost(code))?;
                    templates = &templates[1..];
                }
                (_, Some(code))
                    if positions.len() > templates.len()
                        && (wanted.is_none() || wanted != found && is_side_effect(code)) =>
                {
                    self.miss(Test::Extra, positions[0], template, cost(code))?;
                    positions = &positions[1..];
                }
                _ => {
                    self.part(engine, subject, templates[0], positions[0])?;
                    (templates, positions) = (&templates[1..], &positions[1..]);
                }
            }
        }
    }

    fn part(&mut self, engine: &Engine, subject: &Subject, template: ExprId, at: Position) -> Option<()> {
        let (pool, rtl, x) = (&engine.port.md.pool, &engine.rtl, subject.nodes[at]);
        let (code, mode, fields) = match &pool[template] {
            Expr::Rtx { code, mode, fields } => (*code, *mode, fields),
            Expr::Match(operand) => return self.operand(engine, subject, *operand, template, at),
            Expr::Dup(dup) => {
                self.dups.push((dup.number, template, at));
                return Some(());
            }
        };
        if rtl.code(x) != code {
            let is_like = rtl.codes().format(code) == rtl.format(x)
                && rtl.codes().class(code) == rtl.codes().class(rtl.code(x));
            self.miss(
                Test::Code(code),
                at,
                template,
                if at == 0 {
                    FARTHEST + 1
                } else {
                    60 + 4 * subject.size(at).min(10) as u32 * u32::from(!is_like)
                },
            )?;
            if !is_like {
                return Some(());
            }
        } else {
            self.agreed += 1;
        }
        if mode != Mode::VOID && rtl.mode(x) != mode {
            self.miss(Test::Mode(mode), at, template, 26)?;
        }
        for (index, field) in fields.iter().enumerate() {
            match *field {
                Field::Int(wanted) => {
                    let (holds, cost) = match code {
                        Code::REG => (rtl.regno(x) == Some(wanted as u32), 40),
                        Code::SUBREG => (rtl.subreg_byte(x) == Some(Poly(wanted, 0)), 30),
                        Code::CONST_INT => (rtl.int(x) == Some(wanted), 30),
                        _ => (rtl.try_xint(x, index) == Some(wanted as i32), 80),
                    };
                    if holds {
                        self.agreed += 1
                    } else {
                        self.miss(Test::Integer(wanted), at, template, cost)?
                    }
                }
                Field::Vector(list) if pool[list].len() != rtl.xveclen(x, index) => {
                    // The pattern of the same unspec is the one that was meant.
                    if fields.last() == rtl.try_xint(x, 1).map(|number| Field::Int(number.into())).as_ref() {
                        return self.miss(Test::Length(pool[list].len()), at, template, 40);
                    }

                    return self.miss(Test::Length(pool[list].len()), at, template, swallowing(subject, at));
                }
                _ => {}
            }
        }
        pool.children(template)
            .zip(subject.children(at))
            .try_for_each(|(part, child)| self.part(engine, subject, part, child))
    }

    fn operand(
        &mut self,
        engine: &Engine,
        subject: &Subject,
        operand: Match,
        template: ExprId,
        at: Position,
    ) -> Option<()> {
        let (pool, rtl, x) = (&engine.port.md.pool, &engine.rtl, subject.nodes[at]);
        self.operands.push((operand, template, at));
        if operand.mode != Mode::VOID && rtl.mode(x) != Mode::VOID && rtl.mode(x) != operand.mode {
            self.miss(Test::Mode(operand.mode), at, template, 26)?;
        }
        // A constant has no mode to agree in, but the pattern is likelier meant if it wants one that the insn has.
        self.agreed += u32::from(
            rtl.mode(x) == Mode::VOID
                && operand.mode != Mode::VOID
                && subject.nodes.iter().any(|&other| rtl.mode(other) == operand.mode),
        );
        let parts = &pool[operand.parts];
        let is_parallel = rtl.code(x) == Code::PARALLEL;
        let has_parts = subject.children(at).count() >= parts.len()
            && is_parallel == (operand.kind == MatchKind::Parallel);
        if matches!(operand.kind, MatchKind::Operator | MatchKind::Parallel) && !has_parts {
            return self.miss(
                Test::Predicate(operand),
                at,
                template,
                if at == 0 { FARTHEST + 1 } else { 80 },
            );
        }
        if subject.is_computation(rtl, at) {
            let predicate = engine.port.predicate(&pool[operand.predicate]);
            if predicate.is_some_and(|id| !engine.predicate_codes(id).contains(rtl.code(x))) {
                self.miss(
                    Test::Predicate(operand),
                    at,
                    template,
                    if parts.is_empty() { swallowing(subject, at) } else { 36 },
                )?;
            }
        }
        parts
            .iter()
            .zip(subject.children(at))
            .try_for_each(|(&part, child)| self.part(engine, subject, part, child))
    }

    /// Adds the predicates, the dups and the condition.
    fn evaluate(&mut self, engine: &mut Engine, subject: &Subject, shape: Shape) {
        let port = engine.port.clone();
        self.limit = u32::MAX;
        for (operand, template, at) in self.operands.clone() {
            let (x, earlier) = (
                subject.nodes[at],
                self.misses.iter().position(|miss| (miss.at, miss.template) == (at, template)),
            );
            let predicate = port.predicate(&port.md.pool[operand.predicate]);
            let mut holds = |mode| {
                predicate.is_none_or(|id| engine.test_predicate(id, x, mode, subject.phase).unwrap_or(false))
            };
            match earlier {
                // Some predicates ignore the mode.
                Some(index) if holds(operand.mode) => self.cost -= self.misses.remove(index).cost,
                Some(index) if self.misses[index].test == Test::Predicate(operand) || holds(Mode::VOID) => {}
                None if holds(operand.mode) => {}
                _ => {
                    let codes = predicate.map(|id| engine.predicate_codes(id)).unwrap_or_default();
                    let cost = match codes.contains(engine.rtl.code(x)) {
                        _ if subject.is_computation(&engine.rtl, at)
                            && operand.kind == MatchKind::Operand
                            && engine.rtl.code(x) != Code::PARALLEL =>
                        {
                            swallowing(subject, at)
                        }
                        true => 20,
                        false => 24,
                    };
                    self.miss(Test::Predicate(operand), at, template, cost);
                }
            }
        }
        for (number, template, at) in self.dups.clone() {
            if self
                .position_of(number.into())
                .is_some_and(|first| !engine.rtl.equal(subject.nodes[first], subject.nodes[at]))
            {
                self.miss(Test::Duplicate(number), at, template, 27);
            }
        }
        // A condition may take for granted that all else has matched.
        let (operands, is_runnable) = (self.operand_values(subject), self.misses.is_empty());
        let mut cost = 25;
        for &clause in shape.condition {
            let is_flags = !engine.may_hold(&[clause]);
            if is_flags
                || is_runnable
                    && cost == 25
                    && !engine.test_clause(clause, &operands, subject.insn, subject.phase).unwrap_or(false)
            {
                self.miss(
                    Test::Condition { clause, is_flags },
                    0,
                    shape.body,
                    if is_flags { cost } else { 20 },
                );
                cost = 8;
            }
        }
    }
}
