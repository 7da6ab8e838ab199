//! One pattern at a time, straight from its RTL template.
//!
//! As in the tree, all structure is tested first, then predicates by operand number, dups and the condition.

use insnfuzz_md::{Clause, Description, Expr, ExprId, Field, Match, MatchKind, Span, Split, Symbol};
use insnfuzz_rtl::{Code, Icode, Mode, Phase, Poly, Rtx};

use super::{Form, Recognized, Request, forms};
use crate::{Engine, Fault, PredicateId};

/// The first test that an insn fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    pub reason: Reason,
    /// The part of the insn that was tested; the whole pattern for a condition.
    pub found: Rtx,
    /// How many tests had passed, for telling near misses from far ones.
    pub passed: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Code(Code),
    Mode(Mode),
    /// A vector must have this many elements.
    Length(usize),
    /// A `match_parallel` needs at least this many.
    MinimumLength(usize),
    /// A constant, a register's number, an unspec's number or a subreg's offset must be this.
    Integer(i64),
    /// This `match_operator` needs a code that its predicate lists, with enough operands.
    Operator {
        operand: u8,
    },
    Predicate {
        operand: u8,
        predicate: PredicateId,
        mode: Mode,
    },
    /// It must equal this operand.
    Duplicate {
        operand: u8,
    },
    Condition(Clause),
    /// The template has something that GCC's matchers cannot test.
    Unmatchable,
}

#[derive(Default)]
struct Attempt {
    operands: Vec<(Match, Rtx)>,
    dups: Vec<(u8, Rtx)>,
    passed: u32,
}

impl Attempt {
    /// The operands, with null for a number that the template skips.
    fn by_number(&self) -> Vec<Rtx> {
        let mut operands =
            vec![
                Rtx::NULL;
                self.operands.iter().map(|(operand, _)| usize::from(operand.number) + 1).max().unwrap_or(0)
            ];
        self.operands.iter().for_each(|&(operand, x)| operands[usize::from(operand.number)] = x);
        operands
    }

    fn require(&mut self, holds: bool, reason: Reason, found: Rtx) -> Result<(), Failure> {
        if !holds {
            return Err(Failure { reason, found, passed: self.passed });
        }
        self.passed += 1;
        Ok(())
    }

    fn form(&mut self, engine: &Engine, form: Form, x: Rtx) -> Result<(), Failure> {
        match form {
            Form::Whole(template) => self.structure(engine, template, x)?,
            Form::Elements(templates) => {
                self.require(engine.rtl.code(x) == Code::PARALLEL, Reason::Code(Code::PARALLEL), x)?;
                self.vector(engine, templates, x, 0)?;
            }
        }
        self.operands.sort_by_key(|(operand, _)| operand.number);
        Ok(())
    }

    fn vector(&mut self, engine: &Engine, templates: &[ExprId], x: Rtx, index: usize) -> Result<(), Failure> {
        self.require(engine.rtl.xveclen(x, index) == templates.len(), Reason::Length(templates.len()), x)?;
        self.each(engine, templates, engine.rtl.elements(x, index))
    }

    fn each(
        &mut self,
        engine: &Engine,
        templates: &[ExprId],
        parts: impl Iterator<Item = Rtx>,
    ) -> Result<(), Failure> {
        templates.iter().zip(parts).try_for_each(|(&template, part)| self.structure(engine, template, part))
    }

    fn structure(&mut self, engine: &Engine, template: ExprId, x: Rtx) -> Result<(), Failure> {
        let (pool, rtl) = (&engine.port.md.pool, &engine.rtl);
        let (code, mode, fields) = match &pool[template] {
            Expr::Rtx { code, mode, fields } => (*code, *mode, fields),
            Expr::Match(operand) => return self.operand(engine, *operand, x),
            Expr::Dup(dup) => {
                self.dups.push((dup.number, x));
                return Ok(());
            }
        };
        self.require(rtl.code(x) == code, Reason::Code(code), x)?;
        self.require(mode == Mode::VOID || rtl.mode(x) == mode, Reason::Mode(mode), x)?;
        fields.iter().enumerate().try_for_each(|(index, field)| match *field {
            Field::Expr(child) => self.structure(engine, child, rtl.xexp(x, index)),
            Field::Vector(list) => self.vector(engine, &pool[list], x, index),
            Field::Int(wanted) => {
                let holds = match code {
                    Code::REG => rtl.regno(x) == Some(wanted as u32),
                    Code::SUBREG => rtl.subreg_byte(x) == Some(Poly(wanted, 0)),
                    _ => rtl
                        .try_xint(x, index)
                        .map_or(rtl.field(x, index) == wanted as u64, |found| found == wanted as i32),
                };
                self.require(holds, Reason::Integer(wanted), x)
            }
            Field::Text(_) | Field::Missing => self.require(false, Reason::Unmatchable, x),
        })
    }

    fn operand(&mut self, engine: &Engine, operand: Match, x: Rtx) -> Result<(), Failure> {
        let (pool, rtl) = (&engine.port.md.pool, &engine.rtl);
        let parts = &pool[operand.parts];
        self.operands.push((operand, x));
        match operand.kind {
            MatchKind::Operand | MatchKind::Scratch => Ok(()),
            MatchKind::Operator => {
                let predicate = engine.port.predicate(&pool[operand.predicate]);
                let holds = engine.is_operator(predicate, rtl.code(x), parts.len());
                self.require(holds, Reason::Operator { operand: operand.number }, x)?;
                self.each(engine, parts, (0..parts.len()).map(|index| rtl.xexp(x, index)))
            }
            MatchKind::Parallel => {
                self.require(rtl.code(x) == Code::PARALLEL, Reason::Code(Code::PARALLEL), x)?;
                self.require(rtl.xveclen(x, 0) >= parts.len(), Reason::MinimumLength(parts.len()), x)?;
                self.each(engine, parts, rtl.elements(x, 0))
            }
        }
    }
}

impl Engine {
    pub(super) fn is_operator(&self, predicate: Option<PredicateId>, code: Code, operands: usize) -> bool {
        let format = self.port.codes.format(code);
        predicate.is_none_or(|id| self.predicate_codes(id).contains(code))
            && format
                .get(..operands)
                .is_some_and(|letters| letters.iter().all(|letter| b"eu".contains(letter)))
    }

    /// Matches one pattern, whether or not an earlier one would win. If the pattern fails both with its
    /// clobbers and without, the failure is the one that got further.
    pub fn match_pattern(
        &mut self,
        icode: Icode,
        insn: Rtx,
        phase: Phase,
    ) -> Result<Result<Recognized, Failure>, Fault> {
        self.begin(phase)?;
        self.try_pattern(&self.port.md.clone(), icode, Request::for_insn(&self.rtl, insn))
    }

    /// For an insn that has the pattern's structure, whatever its other operands are.
    pub(crate) fn fault_of_any_predicate(&mut self, icode: Icode, insn: Rtx) -> Option<Fault> {
        let md = self.port.md.clone();
        forms(&md, md.pattern(icode)).find_map(|(form, _)| {
            let mut attempt = Attempt::default();
            attempt.form(self, form, self.rtl.pattern(insn)).ok()?;
            attempt.operands.iter().find_map(|&(Match { mode, predicate, .. }, x)| {
                self.holds(self.port.predicate(&md.pool[predicate])?, x, mode).err()
            })
        })
    }

    pub(crate) fn search_plainly(&mut self, request: Request) -> Result<Option<Recognized>, Fault> {
        self.search_among(self.port.md.clone().insns().map(|(icode, _)| icode), request)
    }

    pub(super) fn search_among(
        &mut self,
        candidates: impl Iterator<Item = Icode>,
        request: Request,
    ) -> Result<Option<Recognized>, Fault> {
        let md = self.port.md.clone();
        for icode in candidates {
            let has_shape = |(form, _)| Attempt::default().form(self, form, request.pattern).is_ok();
            if forms(&md, md.pattern(icode)).any(has_shape)
                && self.may_match(icode)
                && let Ok(recognized) = self.try_pattern(&md, icode, request)?
            {
                return Ok(Some(recognized));
            }
        }
        Ok(None)
    }

    fn try_pattern(
        &mut self,
        md: &Description,
        icode: Icode,
        request: Request,
    ) -> Result<Result<Recognized, Failure>, Fault> {
        let mut furthest: Option<Failure> = None;
        let allowed = |&(_, clobbers): &(Form, u8)| clobbers == 0 || request.allows_clobbers;
        for (form, clobbers_to_add) in forms(md, md.pattern(icode)).filter(allowed) {
            let mut attempt = Attempt::default();
            let failure = match attempt.form(self, form, request.pattern) {
                Ok(()) => {
                    let pattern = md.pattern(icode);
                    self.first_failure((&pattern.condition, pattern.span), request, &attempt)?
                }
                Err(failure) => Some(failure),
            };
            let Some(failure) = failure else { return Ok(Ok(Recognized { icode, clobbers_to_add })) };
            furthest = furthest.filter(|earlier| earlier.passed >= failure.passed).or(Some(failure));
        }
        Ok(Err(furthest.expect("a pattern has at least one form")))
    }

    /// The first of these splits that matches.
    pub(super) fn split_among(
        &mut self,
        candidates: impl Iterator<Item = Icode>,
        request: Request,
    ) -> Result<Option<Recognized>, Fault> {
        let md = self.port.md.clone();
        for icode in candidates {
            if self.try_split(&md.splits[icode.index()], request.pattern, request.insn)?.is_ok() {
                return Ok(Some(Recognized { icode, clobbers_to_add: 0 }));
            }
        }
        Ok(None)
    }

    /// On success the operands are in `recog_data`.
    pub(crate) fn try_split(
        &mut self,
        split: &Split,
        pattern: Rtx,
        insn: Rtx,
    ) -> Result<Result<(), Failure>, Fault> {
        let (md, mut attempt) = (self.port.md.clone(), Attempt::default());
        match attempt.form(self, Form::of_split(&md, split), pattern) {
            Ok(()) => self.finish_rewrite(split, Request { pattern, insn, allows_clobbers: false }, &attempt),
            failure => Ok(failure),
        }
    }

    /// The same for a peephole, which has a template for each insn.
    pub(crate) fn try_sequence(
        &mut self,
        peephole: &Split,
        templates: &[ExprId],
        insns: &[Rtx],
    ) -> Result<bool, Fault> {
        let mut attempt = Attempt::default();
        let has_shape =
            attempt.each(self, templates, insns.iter().map(|&insn| self.rtl.pattern(insn))).is_ok();
        Ok(has_shape
            && self.finish_rewrite(peephole, Request::for_insn(&self.rtl, insns[0]), &attempt)?.is_ok())
    }

    fn finish_rewrite(
        &mut self,
        split: &Split,
        request: Request,
        attempt: &Attempt,
    ) -> Result<Result<(), Failure>, Fault> {
        let off = split.condition.iter().rev().find(|&&clause| self.fold(clause) == Some(false));
        let failure = match off {
            Some(&clause) => Some(Failure {
                reason: Reason::Condition(clause),
                found: request.pattern,
                passed: attempt.passed,
            }),
            None => self.first_failure((&split.condition, split.span), request, attempt)?,
        };
        if failure.is_none() {
            self.publish_operands(attempt.by_number().into_iter());
        }
        Ok(failure.map_or(Ok(()), Err))
    }

    /// The tests that remain once the structure has matched. A predicate's fault counts only if the other
    /// predicates and the dups pass, since only then must GCC have run it, in whatever order it tests.
    fn first_failure(
        &mut self,
        (condition, span): (&[Clause], Span),
        request: Request,
        attempt: &Attempt,
    ) -> Result<Option<Failure>, Fault> {
        let mut tests = attempt.passed..;
        let mut failed = |holds: bool, reason, found| {
            tests.next().filter(|_| !holds).map(|passed| Failure { reason, found, passed })
        };
        let mut fault = None;
        for &(Match { number, mode, predicate, .. }, x) in &attempt.operands {
            if predicate != Symbol::EMPTY {
                let predicate = self.port.required_predicate(predicate, span)?;
                let reason = Reason::Predicate { operand: number, predicate, mode };
                let holds = self.holds(predicate, x, mode).unwrap_or_else(|found| {
                    fault.get_or_insert(found);
                    true
                });
                if let Some(failure) = failed(holds, reason, x) {
                    return Ok(Some(failure));
                }
            }
        }
        let operands = || attempt.operands.iter().map(|(operand, x)| (operand.number, *x));
        for &(operand, x) in &attempt.dups {
            let equal = operands().any(|(number, original)| number == operand && self.rtl.equal(x, original));
            if let Some(failure) = failed(equal, Reason::Duplicate { operand }, x) {
                return Ok(Some(failure));
            }
        }
        fault.map_or(Ok(()), Err)?;
        let by_number = attempt.by_number();
        for &clause in condition {
            let holds =
                self.run_clause(self.port.clause_fragment(clause), by_number.iter().copied(), request.insn)?;
            if let Some(failure) = failed(holds, Reason::Condition(clause), request.pattern) {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }
}
