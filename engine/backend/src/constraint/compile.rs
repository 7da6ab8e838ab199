//! Extracting and strictly constraining the insns of a busy pattern, as a routine. It does what [`super::quick`]
//! does, for the codes and modes that each operand has been seen with, and leaves all else to that.

use std::cell::{Cell, RefCell};

use insnfuzz_cxx::{Arithmetic, Evaluate, FunctionId, Host, Label, Relation, Routine, Scalar, Value};
use insnfuzz_md::StandardPredicate;
use insnfuzz_rtl::{Code, Icode, Mode, Rtx};

use super::quick::{Letters, Open, up_to_first};
use super::{InsnConstraints, Letter, Strictness};
use crate::helper::{Helper, Word};
use crate::paths::NO_NODES;
use crate::predicate::{CODE_AND_MODE, code_of, field_of, regno_of, shape_of};
use crate::{Engine, Fault, PredicateId};

/// A routine returns some alternatives that fit, the first among them, or this.
const MISSED: u64 = 1 << 63;

/// So many misses are borne before a routine is first written.
const MISSES: u32 = 256;

/// Only a pattern that one in so many insns has gets a routine. The code of rarer ones would not stay in the cache.
const RAREST: u64 = 800;

/// Constraining without a routine takes as long as so many of the evaluator's steps.
const WORK_PER_MISS: u64 = 16;

/// What is done to an insn besides constraining it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Verdict,
    /// Its operands go into `recog_data`, and must have no subregs.
    Output,
}

/// What one pattern keeps for its routines.
#[derive(Default)]
pub(super) struct Compiled {
    /// By [`Purpose`].
    versions: [Cell<Version>; 2],
    seen: RefCell<Vec<Seen>>,
}

#[derive(Clone, Copy, Default)]
struct Version {
    routine: Option<FunctionId>,
    misses: u32,
    number: u32,
    /// How many insns had been constrained when the misses were last 0.
    since: u64,
    /// How much had been seen when it was written.
    seen: usize,
}

/// What is known of one operand when it has one code and mode.
#[derive(Clone)]
struct Seen {
    operand: usize,
    shape: u64,
    fits: u64,
    open: Vec<Open>,
}

/// A letter to test if `variable` has `value`.
struct Test {
    operand: usize,
    letter: Open,
    variable: Value,
    value: u64,
}

impl Engine {
    /// The first alternative that an insn fits after reload, if a routine can tell.
    #[inline(always)]
    pub(crate) fn fit_compiled(&mut self, insn: Rtx, icode: Icode, purpose: Purpose) -> Option<Option<u8>> {
        let constraints = self.constraints.insns[icode.index()].as_deref().filter(|_| self.after_reload())?;
        if !self.runtime.machine.runs_machine_code() {
            return None;
        }
        let early_clobbers = constraints.early_clobbers;
        self.constraints.constrained += 1;
        let fitting = match constraints.compiled.versions[purpose as usize].get().routine {
            // The other way meets the fault again.
            Some(routine) => Evaluate::call(self, routine, &[insn.word()]).ok()?,
            None => MISSED,
        };
        if fitting == MISSED {
            self.count_unfit(insn, icode, purpose);
            return None;
        }
        (fitting & up_to_first(fitting) & early_clobbers == 0)
            .then(|| (fitting != 0).then(|| fitting.trailing_zeros() as u8))
    }

    #[inline(never)]
    fn count_unfit(&mut self, insn: Rtx, icode: Icode, purpose: Purpose) {
        let Some(constraints) = self.constraints.insns[icode.index()].clone() else { return };
        self.runtime.machine.budget.earn(WORK_PER_MISS);
        let cell = &constraints.compiled.versions[purpose as usize];
        let mut version = Version { misses: cell.get().misses.saturating_add(1), ..cell.get() };
        if self.constraints.constrained - version.since > RAREST * (u64::from(version.misses) + 2) {
            return cell.set(Version { misses: 0, since: self.constraints.constrained, ..version });
        }
        // Shapes are noted only in the second half of the wait, so that a rare pattern costs nothing.
        if self.runtime.machine.budget.is_due(version.misses, MISSES / 2, version.number) {
            self.note_shapes(insn, icode, &constraints);
        }
        if self.runtime.machine.budget.is_due(version.misses, MISSES, version.number) {
            let seen = constraints.compiled.seen.borrow().len();
            (version.misses, version.since, version.number) =
                (0, self.constraints.constrained, version.number + 1);
            if (version.routine.is_none() || version.seen < seen)
                && let Some(code) = self.write_fit(icode, &constraints, purpose)
            {
                match version.routine {
                    Some(routine) => self.machine().replace_routine(routine, code),
                    None => version.routine = Some(self.machine().add_routine(code)),
                }
                version.seen = seen;
            }
        }
        cell.set(version);
    }

    fn note_shapes(&mut self, insn: Rtx, icode: Icode, constraints: &InsnConstraints) -> Option<()> {
        let mut nodes = NO_NODES;
        let count = self.find_operands(insn, icode, &mut nodes).ok()?;
        for (operand, (wanted, &x)) in constraints.operands.iter().zip(&nodes[..count]).enumerate() {
            let shape = self.rtl.words()[x.word_index()] & CODE_AND_MODE;
            let is_known = constraints
                .compiled
                .seen
                .borrow()
                .iter()
                .any(|seen| (seen.operand, seen.shape) == (operand, shape));
            if !is_known && !x.is_null() && !self.has_inner_subject(x) {
                let (fits, open) = self.verdict_of(&wanted.letters, x, Strictness::Strict)?;
                constraints.compiled.seen.borrow_mut().push(Seen { operand, shape, fits, open });
            }
        }
        Some(())
    }

    /// The address of an array with what each hard register fits.
    fn register_table(&mut self, letters: &Letters, seen: &Seen) -> Option<u64> {
        if let Some(&known) = self.constraints.register_tables.get(&(letters.number, seen.shape)) {
            return known;
        }
        let (mark, mode) = (self.rtl.mark(), Mode((seen.shape >> 16) as u16));
        let hard = self.rtl.registers().first_pseudo;
        let fits = |regno| {
            let register = self.rtl.unshared_reg(mode, regno);
            let (fits, open) = self.verdict_of(letters, register, Strictness::Strict)?;
            (open == seen.open).then_some(fits)
        };
        let table: Option<Vec<u64>> = (0..hard).map(fits).collect();
        self.rtl.release(mark);
        let table = table.and_then(|table| self.machine().add_constant(bytemuck::cast_slice(&table)).ok());
        *self.constraints.register_tables.entry((letters.number, seen.shape)).or_insert(table)
    }

    #[cold]
    fn write_fit(
        &mut self,
        icode: Icode,
        constraints: &InsnConstraints,
        purpose: Purpose,
    ) -> Option<Routine> {
        let enabled = constraints.masks[super::Preference::Enabled as usize]
            .get()
            .filter(|_| constraints.all < MISSED)?;
        let (mut code, [insn]) = Routine::new();
        let missed = code.label();
        let found = self.paths[icode.index()].as_deref()?.write(&mut code, insn, missed);
        let operands: Vec<Value> =
            found.operands.iter().map(|operand| Some(operand.as_ref()?.x)).collect::<Option<_>>()?;
        (operands.len() == constraints.operands.len()).then_some(())?;
        let mut writer =
            Writer { engine: self, code, missed, operands, enabled, fits: Vec::new(), tests: Vec::new() };
        if purpose == Purpose::Output {
            for x in writer.operands.clone().into_iter().chain(found.dups.iter().map(|(_, dup)| dup.x)) {
                writer.refuse_subregs(x).ok()?;
            }
            writer.engine.write_publishing(&mut writer.code, &found, constraints).ok()?;
        }
        if constraints.alternatives == 0 {
            writer.code.finish(1);
        } else {
            writer.constrain(constraints).ok()?;
        }
        writer.code.place(missed);
        writer.code.finish(MISSED);
        Some(writer.code.never_inlined())
    }
}

struct Writer<'a> {
    engine: &'a mut Engine,
    code: Routine,
    missed: Label,
    operands: Vec<Value>,
    enabled: u64,
    /// For each operand, the variable with the alternatives that it is known to fit.
    fits: Vec<Value>,
    tests: Vec<Test>,
}

impl Writer<'_> {
    fn refuse_subregs(&mut self, x: Value) -> Result<(), Fault> {
        let (found, [other, next]) = (code_of(&mut self.code, x), [(); 2].map(|()| self.code.label()));
        self.code.switch(found, [Code::REG, Code::CONST_INT].map(|leaf| (leaf.0.into(), next)), other);
        self.code.place(other);
        let has_one = self.code.call(self.engine.helper_function(Helper::HasSubreg)?, &[x]);
        self.code.jump_if(has_one, Relation::NotEqual, 0, self.missed);
        self.code.place(next);
        Ok(())
    }

    fn add(&mut self, variable: Value, bits: u64) {
        let more = self.code.apply(Arithmetic::Or, variable, bits);
        self.code.set(variable, more);
    }

    fn set_to_fitting(&mut self, sure: Value) {
        let all = self
            .fits
            .iter()
            .fold(self.enabled.into(), |all, &fits| self.code.apply(Arithmetic::And, fits, all));
        self.code.set(sure, all);
    }

    fn constrain(&mut self, constraints: &InsnConstraints) -> Result<(), Fault> {
        let (open, sure, done) = (self.code.variable(), self.code.variable(), self.code.label());
        self.code.set(open, 0.into());
        let shapes: Vec<Value> = self.operands.iter().map(|&x| shape_of(&mut self.code, x)).collect();
        for (operand, wanted) in constraints.operands.iter().enumerate() {
            let seen: Vec<Seen> = constraints
                .compiled
                .seen
                .borrow()
                .iter()
                .filter(|seen| seen.operand == operand)
                .cloned()
                .collect();
            self.classify(operand, shapes[operand], &wanted.letters, &seen, open);
        }
        for (operand, wanted) in constraints.operands.iter().enumerate() {
            for &(other, alternatives) in &*wanted.letters.ties {
                self.tie(operand, other, alternatives, &shapes, open);
            }
        }
        self.set_to_fitting(sure);
        let below = self.code.apply(Arithmetic::Subtract, sure, 1);
        let tried = self.code.apply(Arithmetic::Xor, sure, below);
        let wanted = self.code.apply(Arithmetic::And, open, tried);
        self.code.jump_if(wanted, Relation::Equal, 0, done);

        let (mut tests, enabled) = (std::mem::take(&mut self.tests), self.enabled);
        tests.retain(|test| test.letter.alternatives & enabled != 0);
        tests.sort_by_key(|test| ((test.letter.alternatives & enabled).trailing_zeros(), test.operand));
        for test in tests {
            let next = self.code.label();
            self.code.jump_if(test.variable, Relation::NotEqual, test.value, next);
            let earlier =
                self.code.apply(Arithmetic::And, sure, up_to_first(test.letter.alternatives & enabled) >> 1);
            self.code.jump_if(earlier, Relation::NotEqual, 0, done);
            if let Some(holds) = self.test(&test)? {
                self.code.jump_if(holds, Relation::Equal, 0, next);
                self.add(self.fits[test.operand], test.letter.alternatives);
                self.set_to_fitting(sure);
            } else {
                self.code.jump(self.missed);
            }
            self.code.place(next);
        }
        self.code.place(done);
        self.code.finish(sure);
        Ok(())
    }

    fn classify(&mut self, operand: usize, shape: Value, letters: &Letters, seen: &[Seen], open: Value) {
        let (fits, next, x) = (self.code.variable(), self.code.label(), self.operands[operand]);
        let cases: Vec<_> = seen.iter().map(|seen| (seen.shape, self.code.label())).collect();
        self.code.switch(shape, cases.iter().copied(), self.missed);
        for (seen, (_, label)) in seen.iter().zip(cases) {
            self.code.place(label);
            if Code(seen.shape as u8) != Code::REG || letters.alternatives.is_empty() {
                self.code.set(fits, seen.fits.into());
            } else if let Some(table) = self.engine.register_table(letters, seen) {
                let (regno, pseudo) = (regno_of(&mut self.code, x), self.engine.rtl.registers().first_pseudo);
                self.code.jump_if(regno, Relation::GreaterOrEqual, u64::from(pseudo), self.missed);
                let offset = self.code.apply(Arithmetic::ShiftLeft, regno, 3);
                let address = self.code.apply(Arithmetic::Add, offset, table);
                let found = self.code.load(Scalar::U64, address, 0);
                self.code.set(fits, found);
            } else {
                self.code.jump(self.missed);
            }
            self.add(open, seen.open.iter().fold(0, |all, letter| all | letter.alternatives) & self.enabled);
            self.tests.extend(seen.open.iter().map(|&letter| Test {
                operand,
                letter,
                variable: shape,
                value: seen.shape,
            }));
            self.code.jump(next);
        }
        self.code.place(next);
        self.fits.push(fits);
    }

    fn tie(&mut self, operand: usize, other: u8, alternatives: u64, shapes: &[Value], open: Value) {
        let (x, Some(&original)) = (self.operands[operand], self.operands.get(usize::from(other))) else {
            return self.code.jump(self.missed);
        };
        let (is_open, [unlike, same, next]) = (self.code.variable(), [(); 3].map(|()| self.code.label()));
        self.code.set(is_open, 0.into());
        self.code.jump_if(shapes[operand], Relation::NotEqual, shapes[usize::from(other)], unlike);
        let found = self.code.apply(Arithmetic::And, shapes[operand], 0xff);
        self.code.jump_if(found, Relation::NotEqual, u64::from(Code::REG.0), unlike);
        let [a, b] = [x, original].map(|x| regno_of(&mut self.code, x));
        self.code.jump_if(a, Relation::Equal, b, same);
        self.code.jump(next);
        self.code.place(unlike);
        self.code.jump_if(x, Relation::Equal, original, same);
        self.code.set(is_open, 1.into());
        self.add(open, alternatives & self.enabled);
        self.code.jump(next);
        self.code.place(same);
        self.add(self.fits[operand], alternatives);
        self.code.place(next);
        let letter = Open { alternatives, letter: Letter::Same(other), test: None };
        self.tests.push(Test { operand, letter, variable: is_open, value: 1 });
    }

    /// `None` for a letter that routines leave alone.
    fn test(&mut self, test: &Test) -> Result<Option<Value>, Fault> {
        let (x, code, mode) =
            (self.operands[test.operand], Code(test.value as u8), Mode((test.value >> 16) as u16));
        let routine = match (test.letter.test, test.letter.letter) {
            (Some(fragment), _) => {
                let integer = if code == Code::CONST_INT { field_of(&mut self.code, x, 0) } else { 0.into() };
                return Ok(Some(
                    self.code.call(self.engine.function_of(fragment)?, &[x, mode.word().into(), integer]),
                ));
            }
            (_, Letter::Same(other)) => {
                let both = [self.operands[usize::from(other)], x];
                let likeness = self.code.call(self.engine.helper_function(Helper::OperandsMatch)?, &both);
                // A match through a side effect replaces an operand.
                self.code.jump_if(likeness, Relation::Greater, 1, self.missed);
                return Ok(Some(likeness));
            }
            (_, Letter::Named(id)) => self.engine.constraint_routine(id, mode)?,
            (_, Letter::General) if code != Code::REG => Some(
                self.engine.predicate_routine(PredicateId(StandardPredicate::General as u16), Some(mode))?,
            ),
            _ => None,
        };
        Ok(routine.map(|routine| self.code.call(routine, &[x])))
    }
}
