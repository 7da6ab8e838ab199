//! `match.pd` as it is written.

use std::ops::RangeInclusive;
use std::rc::Rc;

use crate::{Operator, Vocabulary};

pub struct Rules {
    pub vocabulary: Rc<Vocabulary>,
    /// Every `simplify` and `match`, in the order of the file.
    pub all: Vec<Rule>,
    pub predicates: Vec<Predicate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RuleId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PredicateId(pub usize);

pub struct Predicate {
    pub name: Rc<str>,
    /// How many operands a `match` gives.
    pub arity: usize,
    /// Its `match` rules; none if it is a C++ function.
    pub definitions: Vec<RuleId>,
}

pub struct Rule {
    pub lines: RangeInclusive<u32>,
    /// For a `match`: what it defines, and the captures that are its operands.
    pub defines: Option<(PredicateId, Vec<usize>)>,
    pub pattern: Pattern,
    /// Without the `@`.
    pub captures: Vec<Rc<str>>,
    /// Each `for` around it, the outermost first, and last one for the operator lists that it names.
    pub(crate) loops: Vec<Vec<usize>>,
    pub(crate) variables: Vec<Rc<Variable>>,
    pub(crate) body: Body,
}

/// An operator of a `for`, or a list. `None` is `null`.
pub(crate) struct Variable {
    pub name: Rc<str>,
    pub values: Vec<Option<Operator>>,
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub line: u32,
    /// The outermost first.
    pub captures: Vec<Capture>,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug)]
pub struct Capture {
    pub index: usize,
    /// `@@`: its operands need the same value, but not the same type.
    pub by_value: bool,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Any,
    /// A predicate without parentheses.
    Predicate(PredicateId),
    Operation {
        name: Name,
        flags: Flags,
        operands: Vec<Pattern>,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Name {
    Fixed(Operator),
    /// `is_swapped` once `:c` has made the operands change places.
    Variable {
        index: usize,
        is_swapped: bool,
    },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Flags {
    /// `:c` or `:C`.
    pub commutes: bool,
    /// `:s`.
    pub wants_single_use: bool,
    /// `?`: the operations of one group are there, or are missing, together.
    pub optional_group: Option<u8>,
}

/// All that follows the pattern, with the conditions around the rule.
#[derive(Default)]
pub(crate) struct Body {
    /// C++ that runs the conditions and `with` blocks. It gives the number of the leaf that it reaches, from 1,
    /// having put what that leaf needs of C++ in `__values`.
    pub code: String,
    pub first_line: u32,
    pub clauses: Vec<Clause>,
    pub leaves: Vec<Leaf>,
    pub most_values: usize,
}

/// An operand of the outermost `&&`s of a condition.
pub(crate) struct Clause {
    pub line: u32,
    pub text: String,
    pub captures: Vec<usize>,
}

pub(crate) struct Leaf {
    /// What dumps name.
    pub line: u32,
    /// `None` in a `match`.
    pub result: Option<Expression>,
}

pub(crate) enum Expression {
    Capture(usize),
    /// An index into `__values`.
    Value(usize),
    Operation {
        name: Name,
        /// `:type`, as an index into `__values`.
        ty: Option<usize>,
        /// `!`: it must simplify to an operand.
        must_vanish: bool,
        capture: Option<usize>,
        operands: Vec<Expression>,
    },
}

impl Rules {
    pub fn get(&self, id: RuleId) -> &Rule {
        &self.all[id.0]
    }

    /// The `simplify` rules.
    pub fn simplifications(&self) -> impl Iterator<Item = RuleId> {
        (0..self.all.len()).map(RuleId).filter(|&id| self.get(id).defines.is_none())
    }

    /// As `match.pd` usually spells it.
    pub fn spelling(&self, operator: Operator) -> String {
        match (operator, self.vocabulary.name(operator)) {
            (Operator::Predicate(id), _) => self.predicates[id.0].name.to_string(),
            (_, "NOP_EXPR") => "convert".into(),
            (_, name) => name
                .strip_suffix("_EXPR")
                .filter(|_| name != "ADDR_EXPR")
                .map_or(name.into(), str::to_ascii_lowercase),
        }
    }
}

impl Rule {
    /// The lines that dumps name it by, one for each result.
    pub fn result_lines(&self) -> impl Iterator<Item = u32> {
        self.body.leaves.iter().map(|leaf| leaf.line)
    }
}

impl Pattern {
    pub fn operands(&self) -> &[Pattern] {
        if let Shape::Operation { operands, .. } = &self.shape { operands } else { &[] }
    }

    /// Itself and all below it, in preorder.
    pub fn visit<'a>(&'a self, see: &mut impl FnMut(&'a Pattern)) {
        see(self);
        self.operands().iter().for_each(|operand| operand.visit(see));
    }

    pub(crate) fn visit_mut(&mut self, change: &mut impl FnMut(&mut Pattern)) {
        change(self);
        if let Shape::Operation { operands, .. } = &mut self.shape {
            operands.iter_mut().for_each(|operand| operand.visit_mut(change));
        }
    }
}
