//! Predicates: GCC's standard ones in Rust, and the port's as trees with C++ at their leaves.

mod compile;
mod routine;
mod standard;
mod write;

use std::rc::Rc;

use insnfuzz_md::{Description, Span, StandardPredicate, Step};
use insnfuzz_rtl::{Code, Mode, Phase, Rtx};

use crate::helper::Word;
use crate::runtime::Fragment;
use crate::{CodeSet, Engine, Fault, Port};

pub(crate) use compile::compile_test;
pub(crate) use routine::{CODE_AND_MODE, Routines, code_of, field_of, mode_of, regno_of, shape_of};

/// The standard predicates come first, and then the port's in the order of their definitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PredicateId(pub(crate) u16);

impl PredicateId {
    const STANDARD: usize = StandardPredicate::ALL.len();

    pub(crate) fn named(md: &Description, name: &str) -> Option<Self> {
        let standard = || StandardPredicate::ALL.iter().position(|(_, known)| *known == name);
        let index = md.predicates.get_index_of(name).map(|index| index + Self::STANDARD).or_else(standard)?;
        index.try_into().ok().map(Self)
    }

    pub(crate) fn standard(self) -> Option<StandardPredicate> {
        StandardPredicate::ALL.get(usize::from(self.0)).map(|(predicate, _)| *predicate)
    }

    fn definition(self, md: &Description) -> Option<&insnfuzz_md::Predicate> {
        Some(&md.predicates[usize::from(self.0).checked_sub(Self::STANDARD)?])
    }
}

impl Port {
    pub fn predicate(&self, name: &str) -> Option<PredicateId> {
        PredicateId::named(&self.md, name)
    }

    pub fn predicate_name(&self, id: PredicateId) -> &str {
        id.definition(&self.md)
            .map_or_else(|| StandardPredicate::ALL[usize::from(id.0)].1, |predicate| &predicate.name)
    }

    /// A standard predicate has none.
    pub fn predicate_span(&self, id: PredicateId) -> Option<Span> {
        id.definition(&self.md).map(|predicate| predicate.span)
    }
}

/// The body of a predicate or a constraint.
pub(crate) enum Check {
    Standard(StandardPredicate),
    Code(CodeSet),
    /// The code of a part of the operand.
    InnerCode(CodeSet, Box<[Step]>, Span),
    /// The test that GCC adds to predicates that are not special.
    Mode {
        or_modeless: bool,
    },
    /// Without a mode of its own, the call passes on the caller's.
    Call(PredicateId, Mode),
    Cxx(Fragment),
    Not(Box<Check>),
    And(Box<[Check; 2]>),
    Or(Box<[Check; 2]>),
    If(Box<[Check; 3]>),
}

pub(crate) struct Predicate {
    pub check: Check,
    /// The codes that GCC's generators believe it can accept.
    pub codes: CodeSet,
}

#[derive(Default)]
pub(crate) struct Predicates(Rc<[Predicate]>);

impl Predicates {
    pub fn get(&self, id: PredicateId) -> &Predicate {
        &self.0[usize::from(id.0)]
    }
}

/// What the decision tree knows of an operand from one look at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub code: Code,
    pub mode: Mode,
    /// A hard register that the flags rule out for operands.
    pub unusable: bool,
}

impl Engine {
    #[inline(always)]
    pub(crate) fn shape(&self, x: Rtx) -> Shape {
        let mode = self.rtl.mode(x);
        let unusable = self.rtl.regno(x).is_some_and(|regno| !self.is_usable(regno, mode));
        Shape { code: self.rtl.code(x), mode, unusable }
    }

    #[inline(always)]
    pub(crate) fn is_usable(&self, regno: u32, mode: Mode) -> bool {
        regno >= self.rtl.registers().first_pseudo
            || self.fits_set(&self.target.operand_registers, regno, mode)
    }

    pub fn test_predicate(
        &mut self,
        id: PredicateId,
        x: Rtx,
        mode: Mode,
        phase: Phase,
    ) -> Result<bool, Fault> {
        self.begin(phase)?;
        self.holds(id, x, mode)
    }

    /// The codes that a predicate can accept.
    pub fn predicate_codes(&self, id: PredicateId) -> CodeSet {
        self.predicates.get(id).codes
    }

    /// The constants that a predicate's C++ compares with, in its callees too. They are sorted.
    pub fn predicate_constants(&mut self, id: PredicateId) -> Vec<i64> {
        let predicates = self.predicates.0.clone();
        self.constants_in(&predicates[usize::from(id.0)].check)
    }

    pub(crate) fn constants_in(&mut self, check: &Check) -> Vec<i64> {
        let mut constants = match check {
            Check::Cxx(fragment) => self.compared_constants(*fragment),
            Check::Call(id, _) => self.predicate_constants(*id),
            Check::Not(inner) => self.constants_in(inner),
            Check::And(both) | Check::Or(both) => {
                both.iter().flat_map(|check| self.constants_in(check)).collect()
            }
            Check::If(all) => all.iter().flat_map(|check| self.constants_in(check)).collect(),
            Check::Standard(_) | Check::Code(_) | Check::InnerCode(..) | Check::Mode { .. } => Vec::new(),
        };
        constants.sort_unstable();
        constants.dedup();
        constants
    }

    pub(crate) fn holds(&mut self, id: PredicateId, x: Rtx, mode: Mode) -> Result<bool, Fault> {
        match id.standard() {
            Some(standard) => self.standard_holds(standard, x, mode),
            None => self.passes(&self.predicates.0.clone()[usize::from(id.0)].check, x, mode),
        }
    }

    pub(crate) fn passes(&mut self, check: &Check, x: Rtx, mode: Mode) -> Result<bool, Fault> {
        Ok(match check {
            Check::Standard(standard) => self.standard_holds(*standard, x, mode)?,
            Check::Code(codes) => codes.contains(self.rtl.code(x)),
            Check::InnerCode(codes, path, span) => {
                codes.contains(self.rtl.code(self.follow(x, path, *span)?))
            }
            Check::Mode { or_modeless } => mode_fits(self.rtl.mode(x), mode, *or_modeless),
            Check::Call(id, own) => self.holds(*id, x, if *own == Mode::VOID { mode } else { *own })?,
            Check::Cxx(fragment) => self.run_operand_test(*fragment, x, mode)?,
            Check::Not(inner) => !self.passes(inner, x, mode)?,
            Check::And(both) => self.passes(&both[0], x, mode)? && self.passes(&both[1], x, mode)?,
            Check::Or(both) => self.passes(&both[0], x, mode)? || self.passes(&both[1], x, mode)?,
            Check::If(all) => {
                let branch = if self.passes(&all[0], x, mode)? { 1 } else { 2 };
                self.passes(&all[branch], x, mode)?
            }
        })
    }

    #[inline(always)]
    pub(crate) fn run_operand_test(&mut self, test: Fragment, x: Rtx, mode: Mode) -> Result<bool, Fault> {
        Ok(self.run(test, &[x.word(), mode.word(), self.rtl.int(x).unwrap_or(0) as u64])? != 0)
    }

    /// The piece of C++ that a check comes down to for operands of this shape, in their own mode.
    pub(crate) fn only_test(&self, check: &Check, shape: Shape) -> Option<Fragment> {
        let (both, neutral) = match check {
            Check::Cxx(fragment) => return Some(*fragment),
            Check::And(both) => (both, true),
            Check::Or(both) => (both, false),
            _ => return None,
        };
        let settled =
            both.iter().position(|check| self.check_verdict(check, shape, shape.mode) == Some(neutral))?;
        self.only_test(&both[1 - settled], shape)
    }

    fn follow(&self, x: Rtx, path: &[Step], span: Span) -> Result<Rtx, Fault> {
        path.iter().try_fold(x, |x, &step| {
            let part = match step {
                Step::Operand(index) => self.rtl.try_xexp(x, index.into()),
                Step::Element(index) => {
                    self.rtl.try_xvec(x, 0).and_then(|_| self.rtl.elements(x, 0).nth(index.into()))
                }
            };
            part.ok_or_else(|| Fault::Invalid {
                what: format!(
                    "match_code looks for a part that a {} lacks",
                    self.port.codes.name(self.rtl.code(x))
                ),
                place: self.port.place(span),
            })
        })
    }

    /// What a predicate says of every operand of this shape, if that is settled without running C++.
    pub(crate) fn verdict(&self, id: PredicateId, shape: Shape, mode: Mode) -> Option<bool> {
        self.check_verdict(&self.predicates.get(id).check, shape, mode)
    }

    /// It goes no further than the first unsettled test, whose C++ might crash in the real compiler.
    pub(crate) fn check_verdict(&self, check: &Check, shape: Shape, mode: Mode) -> Option<bool> {
        let of = |check| self.check_verdict(check, shape, mode);
        Some(match check {
            Check::Standard(standard) => self.standard_verdict(*standard, shape, mode)?,
            Check::Code(codes) => codes.contains(shape.code),
            Check::InnerCode(..) | Check::Cxx(_) => return None,
            Check::Mode { or_modeless } => mode_fits(shape.mode, mode, *or_modeless),
            Check::Call(id, own) => self.verdict(*id, shape, if *own == Mode::VOID { mode } else { *own })?,
            Check::Not(inner) => !of(inner)?,
            Check::And(both) => of(&both[0])? && of(&both[1])?,
            Check::Or(both) => of(&both[0])? || of(&both[1])?,
            Check::If(all) => of(&all[if of(&all[0])? { 1 } else { 2 }])?,
        })
    }
}

#[inline]
fn mode_fits(found: Mode, wanted: Mode, or_modeless: bool) -> bool {
    wanted == Mode::VOID || found == wanted || or_modeless && found == Mode::VOID
}
