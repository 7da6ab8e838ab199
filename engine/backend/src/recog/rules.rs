//! Each form of each `define_insn`, and each `define_split`, as a flat list of tests on positions in the insn.

use std::collections::VecDeque;
use std::ops::Range;

use indexmap::IndexSet;
use insnfuzz_md::{Clause, Expr, ExprId, Field, Match, MatchKind, Span, Symbol};
use insnfuzz_rtl::{Code, Icode, Mode};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Form, Recognized, forms};
use crate::{Fault, Port, PredicateId};

/// A path from the root of an insn's pattern. Rules share their positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Position(pub u32);

/// The last step of a path. A vector has a position too, and its elements lie in it as fields do in an rtx.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub parent: Position,
    pub index: u16,
    pub is_vector: bool,
}

/// Where a rule's operands are, by number.
pub(super) type Layout = Box<[Position]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Test {
    /// `Mode::VOID` stands for any mode.
    Rtx {
        at: Position,
        code: Code,
        mode: Mode,
    },
    Operator {
        at: Position,
        predicate: Option<PredicateId>,
        operands: u8,
    },
    /// Always passes. Looking at the operand first often settles its predicate.
    Look {
        at: Position,
    },
    Length {
        at: Position,
        length: u32,
        or_more: bool,
    },
    /// The word in `field`, or its low half if not `wide`.
    Integer {
        at: Position,
        field: u8,
        wide: bool,
        value: u64,
    },
    Predicate {
        at: Position,
        predicate: PredicateId,
        mode: Mode,
    },
    Duplicate {
        at: Position,
        original: Position,
    },
    ClobbersAllowed,
    /// Indices into [`Rules::clauses`] and [`Rules::layouts`].
    Clause {
        clause: u32,
        layout: u32,
    },
    /// Reports an unknown predicate, by its index in [`Rules::faults`].
    Fault(u32),
    Never,
}

/// What a set of rules tells apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subjects {
    Insns,
    /// The `icode` of a result is then the index of a split.
    Splits,
}

pub(super) struct Rule {
    pub result: Recognized,
    pub layout: u32,
    tests: Range<u32>,
}

pub(crate) struct Rules {
    pub(super) subjects: Subjects,
    pub(super) rules: Vec<Rule>,
    tests: Vec<Test>,
    /// By position; the first two mean nothing.
    pub(super) places: Vec<Place>,
    pub(super) layouts: IndexSet<Layout, FxBuildHasher>,
    pub(super) clauses: IndexSet<Clause, FxBuildHasher>,
    pub(super) faults: Vec<Fault>,
}

impl Position {
    pub const ROOT: Self = Self(0);
    /// Where an operand is that a rule lacks; it always holds null.
    pub const NOWHERE: Self = Self(1);
}

impl Port {
    pub(crate) fn required_predicate(&self, name: Symbol, span: Span) -> Result<PredicateId, Fault> {
        let name = &self.md.pool[name];
        self.predicate(name).ok_or_else(|| self.refuse(format!("unknown predicate `{name}`"), span))
    }
}

impl Rules {
    pub(crate) fn new(port: &Port, subjects: Subjects) -> Self {
        let rules = Self {
            subjects,
            rules: Vec::new(),
            // Room that stays empty costs nothing, and growing would touch twice the memory.
            tests: Vec::with_capacity(128 * port.md.patterns.len()),
            places: vec![Place { parent: Position::NOWHERE, index: 0, is_vector: false }; 2],
            layouts: IndexSet::default(),
            clauses: IndexSet::default(),
            faults: Vec::new(),
        };
        let mut builder = Builder {
            port,
            rules,
            children: vec![Vec::new(); 2],
            pending: VecDeque::new(),
            predicates: FxHashMap::default(),
            operands: Vec::new(),
            dups: Vec::new(),
        };
        match subjects {
            Subjects::Insns => {
                for (icode, pattern) in port.md.insns() {
                    for (form, clobbers) in forms(&port.md, pattern) {
                        builder.add(icode, (&pattern.condition, pattern.span), form, clobbers);
                    }
                }
            }
            Subjects::Splits => {
                for (index, split) in (0..).zip(&port.md.splits) {
                    builder.add(
                        Icode(index),
                        (&split.condition, split.span),
                        Form::of_split(&port.md, split),
                        0,
                    );
                }
            }
        }
        builder.rules
    }

    #[inline]
    pub(super) fn tests(&self, rule: u32) -> &[Test] {
        let range = &self.rules[rule as usize].tests;
        &self.tests[range.start as usize..range.end as usize]
    }

    #[inline]
    pub(super) fn place(&self, position: Position) -> Place {
        self.places[position.0 as usize]
    }
}

struct Builder<'a> {
    port: &'a Port,
    rules: Rules,
    /// For each position, those one step below it.
    children: Vec<Vec<Position>>,
    predicates: FxHashMap<Symbol, Option<PredicateId>>,
    /// The rest describe the rule that is being built. Its structure is tested level by level, because what
    /// tells patterns apart is mostly near the top: vector patterns all begin with the same deep `unspec`.
    pending: VecDeque<(ExprId, Position)>,
    operands: Vec<(Match, Position)>,
    dups: Vec<(u8, Position)>,
}

impl Builder<'_> {
    fn add(&mut self, icode: Icode, (condition, span): (&[Clause], Span), form: Form, clobbers_to_add: u8) {
        let start = self.rules.tests.len() as u32;
        self.operands.clear();
        self.dups.clear();
        match form {
            Form::Whole(template) => self.structure(template, Position::ROOT),
            Form::Elements(templates) => {
                self.push(Test::Rtx { at: Position::ROOT, code: Code::PARALLEL, mode: Mode::VOID });
                self.vector(templates, Position::ROOT, 0, false);
            }
        }
        while let Some((template, at)) = self.pending.pop_front() {
            self.structure(template, at);
        }
        self.operands.sort_by_key(|(operand, _)| operand.number);
        let mut layout = Vec::new();
        for index in 0..self.operands.len() {
            let (operand, at) = self.operands[index];
            self.predicate_tests(operand, at, span);
            layout.resize(operand.number.into(), Position::NOWHERE);
            layout.push(at);
        }
        for &(number, at) in &self.dups {
            let original = layout.get(usize::from(number)).filter(|&&original| original != Position::NOWHERE);
            self.rules.tests.push(original.map_or(Test::Never, |&original| Test::Duplicate { at, original }));
        }
        if clobbers_to_add > 0 {
            self.push(Test::ClobbersAllowed);
        }
        let layout = self.rules.layouts.insert_full(layout.into()).0 as u32;
        for &clause in condition {
            let clause = self.rules.clauses.insert_full(clause).0 as u32;
            self.push(Test::Clause { clause, layout });
        }
        let tests = start..self.rules.tests.len() as u32;
        self.rules.rules.push(Rule { result: Recognized { icode, clobbers_to_add }, layout, tests });
    }

    fn push(&mut self, test: Test) {
        self.rules.tests.push(test);
    }

    fn predicate(&mut self, name: Symbol) -> Option<PredicateId> {
        *self.predicates.entry(name).or_insert_with(|| self.port.predicate(&self.port.md.pool[name]))
    }

    fn predicate_tests(&mut self, operand: Match, at: Position, span: Span) {
        if let MatchKind::Operand | MatchKind::Scratch = operand.kind {
            self.push(Test::Look { at });
        }
        if let Some(predicate) = self.predicate(operand.predicate) {
            self.push(Test::Predicate { at, predicate, mode: operand.mode });
        } else if operand.predicate != Symbol::EMPTY {
            self.push(Test::Fault(self.rules.faults.len() as u32));
            self.rules.faults.extend(self.port.required_predicate(operand.predicate, span).err());
        }
    }

    fn below(&mut self, parent: Position, index: usize, is_vector: bool) -> Position {
        let place = Place { parent, index: index as u16, is_vector };
        let siblings = &mut self.children[parent.0 as usize];
        if let Some(&known) = siblings.iter().find(|&&sibling| self.rules.place(sibling) == place) {
            return known;
        }
        let position = Position(self.rules.places.len() as u32);
        siblings.push(position);
        self.rules.places.push(place);
        self.children.push(Vec::new());
        position
    }

    fn enqueue(&mut self, templates: &[ExprId], parent: Position, first_index: usize) {
        for (index, &template) in (first_index..).zip(templates) {
            let position = self.below(parent, index, false);
            self.pending.push_back((template, position));
        }
    }

    fn vector(&mut self, templates: &[ExprId], owner: Position, field: usize, or_more: bool) {
        let at = self.below(owner, field, true);
        self.push(Test::Length { at, length: templates.len() as u32, or_more });
        self.enqueue(templates, at, 0);
    }

    fn structure(&mut self, template: ExprId, at: Position) {
        let pool = &self.port.md.pool;
        match pool[template] {
            Expr::Dup(dup) => self.dups.push((dup.number, at)),
            Expr::Match(operand) => self.operand(operand, at),
            Expr::Rtx { code, mode, ref fields } => {
                self.push(Test::Rtx { at, code, mode });
                // From the last field, since an unspec's number tells more than its vector.
                for (index, field) in fields.iter().enumerate().rev() {
                    match *field {
                        Field::Expr(child) => self.enqueue(&[child], at, index),
                        Field::Vector(list) => self.vector(&pool[list], at, index, false),
                        Field::Int(value) => {
                            let wide = self.port.codes.format(code)[index] == b'w';
                            let value = if wide { value as u64 } else { (value as u32).into() };
                            self.push(Test::Integer { at, field: index as u8, wide, value });
                        }
                        Field::Text(_) | Field::Missing => self.push(Test::Never),
                    }
                }
            }
        }
    }

    fn operand(&mut self, operand: Match, at: Position) {
        let parts = &self.port.md.pool[operand.parts];
        self.operands.push((operand, at));
        match operand.kind {
            MatchKind::Operand | MatchKind::Scratch => {}
            MatchKind::Operator => {
                let predicate = self.predicate(operand.predicate);
                self.push(Test::Operator {
                    at,
                    predicate,
                    operands: parts.len().try_into().unwrap_or(u8::MAX),
                });
                self.enqueue(parts, at, 0);
            }
            MatchKind::Parallel => {
                self.push(Test::Rtx { at, code: Code::PARALLEL, mode: Mode::VOID });
                self.vector(parts, at, 0, true);
            }
        }
    }
}
