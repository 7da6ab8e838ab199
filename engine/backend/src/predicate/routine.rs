//! Predicates and constraints as routines, for one mode or for any.

use insnfuzz_cxx::{Arithmetic, FunctionId, Host, Label, Relation, Routine, Scalar, Value};
use insnfuzz_rtl::{Code, Mode, ModeClass, Rtx};
use rustc_hash::FxHashMap;

use super::write::Writer;
use super::{Check, PredicateId};
use crate::constraint::Meaning;
use crate::helper::{Helper, Word};
use crate::{ConstraintId, Engine, Fault};

/// The bits of a node's header that have its code and mode.
pub(crate) const CODE_AND_MODE: u64 = 0xffff_00ff;

pub(crate) fn code_of(code: &mut Routine, x: Value) -> Value {
    code.load(Scalar::U8, x, 0)
}

pub(crate) fn mode_of(code: &mut Routine, x: Value) -> Value {
    code.load(Scalar::U16, x, 2)
}

pub(crate) fn field_of(code: &mut Routine, x: Value, index: u32) -> Value {
    code.load(Scalar::U64, x, 8 * (index + 1))
}

pub(crate) fn shape_of(code: &mut Routine, x: Value) -> Value {
    let header = code.load(Scalar::U32, x, 0);
    code.apply(Arithmetic::And, header, CODE_AND_MODE)
}

pub(crate) fn regno_of(code: &mut Routine, x: Value) -> Value {
    code.load(Scalar::U32, x, 8)
}

#[derive(Default)]
pub(crate) struct Routines {
    predicates: FxHashMap<(PredicateId, Option<Mode>), FunctionId>,
    constraints: FxHashMap<(ConstraintId, Mode), FunctionId>,
    tables: Option<Tables>,
    /// How often C++ has called each predicate, until it is replaced.
    calls: Vec<Option<u32>>,
    equality: Option<FunctionId>,
}

/// The addresses of arrays of bytes.
#[derive(Clone, Copy)]
pub(super) struct Tables {
    /// By mode and hard register: whether an operand may use it.
    usable: u64,
    /// By mode: whether it is a scalar float's.
    pub is_float: u64,
    /// By mode: the highest bit of an integer that counts, or 0 if it is not so simple.
    pub top_bit: u64,
}

/// After so many calls, a routine takes the place of the function that C++ knows a predicate by.
const CALLS_TO_REPLACE: u32 = 256;

/// Where to go if a test holds, and where if not.
pub(super) type Ways = [Label; 2];

/// Ends a routine with the two labels that make it return 1 and 0.
fn finish(code: &mut Routine, [yes, no]: Ways) {
    for (label, result) in [(yes, 1), (no, 0)] {
        code.place(label);
        code.finish(result);
    }
}

pub(super) fn branch(code: &mut Routine, a: Value, relation: Relation, b: u64, [yes, no]: Ways) {
    code.jump_if(a, relation, b, yes);
    code.jump(no);
}

impl Engine {
    /// It takes the operand, and the mode if that is not given here.
    pub(crate) fn predicate_routine(
        &mut self,
        id: PredicateId,
        known: Option<Mode>,
    ) -> Result<FunctionId, Fault> {
        if let Some(&routine) = self.routines.predicates.get(&(id, known)) {
            return Ok(routine);
        }
        let (mut code, [x, mode]) = Routine::new();
        let (mode, tables) = (known.map_or(mode, |mode| mode.word().into()), self.tables()?);
        let (ways, predicates) = ([code.label(), code.label()], self.predicates.0.clone());
        self.nested(|engine| {
            let mut writer = Writer { engine, code: &mut code, x, mode, known, tables };
            match &predicates[usize::from(id.0)].check {
                check if has_inner_code(check) => writer.ask_engine(id, ways),
                check => writer.check(check, ways),
            }
        })?;
        finish(&mut code, ways);
        let routine = self.machine().add_routine(code);
        self.routines.predicates.insert((id, known), routine);
        Ok(routine)
    }

    /// It takes an operand of this mode.
    pub(crate) fn constraint_routine(
        &mut self,
        id: ConstraintId,
        mode: Mode,
    ) -> Result<Option<FunctionId>, Fault> {
        if let Some(&routine) = self.routines.constraints.get(&(id, mode)) {
            return Ok(Some(routine));
        }
        let (meaning, (mut code, [x])) = (self.meaning(id)?, Routine::new());
        let Meaning::Test(_, check) = &*meaning else { return Ok(None) };
        if has_inner_code(check) {
            return Ok(None);
        }
        let (ways, tables) = ([code.label(), code.label()], self.tables()?);
        Writer { engine: self, code: &mut code, x, mode: mode.word().into(), known: Some(mode), tables }
            .check(check, ways)?;
        finish(&mut code, ways);
        let routine = self.machine().add_routine(code);
        self.routines.constraints.insert((id, mode), routine);
        Ok(Some(routine))
    }

    /// Counts a call of a predicate by its name.
    #[inline]
    pub(crate) fn count_predicate_call(&mut self, id: PredicateId) {
        let (calls, machine) = (&mut self.routines.calls, &self.runtime.machine);
        calls.resize(calls.len().max(usize::from(id.0) + 1), Some(0));
        let Some(count) = calls[usize::from(id.0)].as_mut().filter(|_| machine.runs_machine_code()) else {
            return;
        };
        *count = count.saturating_add(1);
        if machine.budget.is_due(*count, CALLS_TO_REPLACE, 0) {
            calls[usize::from(id.0)] = None;
            // Without a routine, the function stays as it is.
            _ = self.replace_predicate(id);
        }
    }

    #[cold]
    fn replace_predicate(&mut self, id: PredicateId) -> Result<(), Fault> {
        let (port, routine) = (self.port.clone(), self.predicate_routine(id, None)?);
        let function = self.checked(|engine| {
            engine.machine().program().borrow_mut().function_named(port.predicate_name(id))
        })?;
        let (mut code, [x, mode]) = Routine::new();
        // The engine words what is wrong with the arguments.
        let (is_odd, above) = (code.label(), code.apply(Arithmetic::Subtract, x, Rtx::PC.address()));
        code.jump_if(above, Relation::Greater, u64::from(i32::MAX.unsigned_abs()), is_odd);
        code.jump_if(mode, Relation::GreaterOrEqual, self.rtl.modes().len() as u64, is_odd);
        let holds = code.call(routine, &[x, mode]);
        code.finish(holds);
        code.place(is_odd);
        let holds = code.call(self.helper_function(Helper::Holds)?, &[u64::from(id.0).into(), x, mode]);
        code.finish(holds);
        self.machine().replace_routine(function, code);
        Ok(())
    }

    fn tables(&mut self) -> Result<Tables, Fault> {
        if let Some(tables) = self.routines.tables {
            return Ok(tables);
        }
        let (modes, hard) = (self.rtl.modes().clone(), 0..self.rtl.registers().first_pseudo);
        let pairs = modes.iter().flat_map(|(mode, _)| hard.clone().map(move |regno| (regno, mode)));
        let usable: Vec<u8> = pairs.map(|(regno, mode)| self.is_usable(regno, mode).into()).collect();
        let is_float: Vec<u8> = modes.iter().map(|(_, info)| info.class.is_scalar_float().into()).collect();
        let top_bits = modes.iter().map(|(mode, info)| match info.class {
            _ if mode == Mode::VOID => 63,
            ModeClass::Int => info.precision.0.clamp(1, 64) as u8 - 1,
            _ => 0,
        });
        let [usable, is_float, top_bit] = [usable, is_float, top_bits.collect()]
            .map(|bytes| self.checked(|engine| engine.machine().add_constant(&bytes)));
        Ok(*self.routines.tables.insert(Tables { usable: usable?, is_float: is_float?, top_bit: top_bit? }))
    }

    /// It takes two rtxes, and tells what `Arena::equal` does.
    pub(crate) fn equality_routine(&mut self) -> Result<FunctionId, Fault> {
        if let Some(routine) = self.routines.equality {
            return Ok(routine);
        }
        let (mut code, both @ [a, b]) = Routine::new();
        let (ways @ [yes, no], other) = ([code.label(), code.label()], code.label());
        code.jump_if(a, Relation::Equal, b, yes);
        let [first, second] = both.map(|x| shape_of(&mut code, x));
        code.jump_if(first, Relation::NotEqual, second, no);
        let found = code_of(&mut code, a);
        code.jump_if(found, Relation::NotEqual, u64::from(Code::REG.0), other);
        let [first, second] = both.map(|x| regno_of(&mut code, x));
        code.jump_if(first, Relation::Equal, second, yes);
        code.jump(no);
        code.place(other);
        let is_equal = code.call(self.helper_function(Helper::IsEqual)?, &both);
        code.finish(is_equal);
        finish(&mut code, ways);
        let routine = self.machine().add_routine(code);
        Ok(*self.routines.equality.insert(routine))
    }

    /// Tests whether an operand may use the register `x`, whose mode is `mode`.
    pub(crate) fn write_register_test(
        &mut self,
        code: &mut Routine,
        x: Value,
        mode: Value,
        ways @ [usable, _]: Ways,
    ) -> Result<(), Fault> {
        let (first_pseudo, regno) = (u64::from(self.rtl.registers().first_pseudo), regno_of(code, x));
        code.jump_if(regno, Relation::GreaterOrEqual, first_pseudo, usable);
        let row = code.apply(Arithmetic::Multiply, mode, first_pseudo);
        let index = code.apply(Arithmetic::Add, row, regno);
        let is_usable = look_up(code, self.tables()?.usable, index);
        branch(code, is_usable, Relation::NotEqual, 0, ways);
        Ok(())
    }
}

pub(super) fn look_up(code: &mut Routine, table: u64, index: Value) -> Value {
    let address = code.apply(Arithmetic::Add, index, table);
    code.load(Scalar::U8, address, 0)
}

/// Such a test can be a fault, which only [`Engine::holds`] words.
fn has_inner_code(check: &Check) -> bool {
    match check {
        Check::InnerCode(..) => true,
        Check::Not(inner) => has_inner_code(inner),
        Check::And(both) | Check::Or(both) => both.iter().any(has_inner_code),
        Check::If(all) => all.iter().any(has_inner_code),
        Check::Standard(_) | Check::Code(_) | Check::Mode { .. } | Check::Call(..) | Check::Cxx(_) => false,
    }
}
