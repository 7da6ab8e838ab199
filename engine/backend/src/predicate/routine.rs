//! Predicates as routines, each for one mode. They decide the common operands of the standard predicates
//! themselves, and ask [`Engine::holds`] about the rest.

use insnfuzz_cxx::{Arithmetic, FunctionId, Host, Label, Relation, Routine, Scalar, Value};
use insnfuzz_md::StandardPredicate::{self, *};
use insnfuzz_rtl::{Code, Flags, Mode, ModeClass};
use rustc_hash::FxHashMap;

use super::{Check, PredicateId, Shape};
use crate::helper::{Global, Helper, Word};
use crate::{Engine, Fault};

/// The bits of a node's header that a [`Shape`] has.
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

fn regno_of(code: &mut Routine, x: Value) -> Value {
    code.load(Scalar::U32, x, 8)
}

#[derive(Default)]
pub(crate) struct Routines {
    predicates: FxHashMap<(PredicateId, Mode), FunctionId>,
    equality: Option<FunctionId>,
}

/// Where to go if a test holds, and where if not.
type Ways = [Label; 2];

/// Ends a routine with the two labels that make it return 1 and 0.
fn finish(code: &mut Routine, [yes, no]: Ways) {
    for (label, result) in [(yes, 1), (no, 0)] {
        code.place(label);
        code.finish(result);
    }
}

fn branch(code: &mut Routine, a: Value, relation: Relation, b: u64, [yes, no]: Ways) {
    code.jump_if(a, relation, b, yes);
    code.jump(no);
}

impl Engine {
    /// It takes the operand.
    pub(crate) fn predicate_routine(&mut self, id: PredicateId, mode: Mode) -> Result<FunctionId, Fault> {
        if let Some(&routine) = self.routines.predicates.get(&(id, mode)) {
            return Ok(routine);
        }
        let (mut code, [x]) = Routine::new();
        let (ways, predicates) = ([code.label(), code.label()], self.predicates.0.clone());
        let check = &predicates[usize::from(id.0)].check;
        if has_inner_code(check) {
            Writer { engine: self, code: &mut code, x, mode }.ask_engine(id, ways)?;
        } else {
            self.nested(|engine| Writer { engine, code: &mut code, x, mode }.check(check, ways))?;
        }
        finish(&mut code, ways);
        let routine = self.machine().add_routine(code);
        self.routines.predicates.insert((id, mode), routine);
        Ok(routine)
    }

    /// It takes two rtxes, and tells what `Arena::equal` does.
    pub(crate) fn equality_routine(&mut self) -> Result<FunctionId, Fault> {
        if let Some(routine) = self.routines.equality {
            return Ok(routine);
        }
        let (mut code, both @ [a, b]) = Routine::new();
        let (ways @ [yes, no], other) = ([code.label(), code.label()], code.label());
        code.jump_if(a, Relation::Equal, b, yes);
        let [first, second] = both.map(|x| {
            let header = code.load(Scalar::U32, x, 0);
            code.apply(Arithmetic::And, header, CODE_AND_MODE)
        });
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
        &self,
        code: &mut Routine,
        x: Value,
        mode: Mode,
        [usable, unusable]: Ways,
    ) {
        let first_pseudo = self.rtl.registers().first_pseudo;
        let ruled_out = (0..first_pseudo).filter(|&regno| !self.is_usable(regno, mode));
        let Some(lowest) = ruled_out.clone().next() else { return code.jump(usable) };
        let regno = regno_of(code, x);
        let above = code.apply(Arithmetic::Subtract, regno, u64::from(lowest));
        code.jump_if(above, Relation::GreaterOrEqual, u64::from(first_pseudo - lowest), usable);
        code.switch(regno, ruled_out.map(|regno| (regno.into(), unusable)), usable);
    }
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

struct Writer<'a> {
    engine: &'a mut Engine,
    code: &'a mut Routine,
    x: Value,
    mode: Mode,
}

impl Writer<'_> {
    fn call(&mut self, function: FunctionId, arguments: &[Value], ways: Ways) {
        let result = self.code.call(function, arguments);
        branch(self.code, result, Relation::NotEqual, 0, ways);
    }

    fn ask(&mut self, helper: Helper, arguments: &[Value], ways: Ways) -> Result<(), Fault> {
        self.engine.helper_function(helper).map(|function| self.call(function, arguments, ways))
    }

    fn ask_engine(&mut self, id: PredicateId, ways: Ways) -> Result<(), Fault> {
        self.ask(Helper::Holds, &[u64::from(id.0).into(), self.x, self.mode.word().into()], ways)
    }

    fn check(&mut self, check: &Check, ways @ [yes, no]: Ways) -> Result<(), Fault> {
        let (x, next) = (self.x, self.code.label());
        match check {
            Check::Standard(which) => self.standard(*which, ways)?,
            Check::Code(codes) => {
                let found = code_of(self.code, x);
                self.code.switch(found, codes.iter().map(|code| (code.0.into(), yes)), no);
            }
            Check::InnerCode(..) => unreachable!("such a predicate is left to the engine"),
            Check::Mode { .. } if self.mode == Mode::VOID => self.code.jump(yes),
            Check::Mode { or_modeless } => {
                let (found, modeless) = (mode_of(self.code, x), or_modeless.then_some(Mode::VOID));
                self.code.switch(
                    found,
                    [self.mode].into_iter().chain(modeless).map(|mode| (mode.word(), yes)),
                    no,
                );
            }
            Check::Call(id, own) => {
                let routine =
                    self.engine.predicate_routine(*id, if *own == Mode::VOID { self.mode } else { *own })?;
                self.call(routine, &[x], ways);
            }
            Check::Cxx(fragment) => {
                let (function, integer) = (self.engine.function_of(*fragment)?, self.code.variable());
                self.code.set(integer, 0.into());
                let found = code_of(self.code, x);
                self.code.jump_if(found, Relation::NotEqual, u64::from(Code::CONST_INT.0), next);
                let value = field_of(self.code, x, 0);
                self.code.set(integer, value);
                self.code.place(next);
                self.call(function, &[x, self.mode.word().into(), integer], ways);
            }
            Check::Not(inner) => self.check(inner, [no, yes])?,
            Check::And(both) | Check::Or(both) => {
                self.check(&both[0], if matches!(check, Check::And(_)) { [next, no] } else { [yes, next] })?;
                self.code.place(next);
                self.check(&both[1], ways)?;
            }
            Check::If(all) => {
                let branches = [next, self.code.label()];
                self.check(&all[0], branches)?;
                for (label, check) in branches.into_iter().zip(&all[1..]) {
                    self.code.place(label);
                    self.check(check, ways)?;
                }
            }
        }
        Ok(())
    }

    fn standard(&mut self, which: StandardPredicate, ways @ [yes, no]: Ways) -> Result<(), Fault> {
        let (x, mode, id) = (self.x, self.mode, PredicateId(which as u16));
        if !matches!(
            which,
            General | Register | Nonimmediate | Nonmemory | Memory | Immediate | ConstInt | ConstScalarInt
        ) {
            return self.ask_engine(id, ways);
        }
        let [register, subreg, memory, integer, other] = [(); 5].map(|()| self.code.label());
        let way = |code| match code {
            Code::REG if mode != Mode::VOID => register,
            Code::SUBREG if mode != Mode::VOID => subreg,
            Code::MEM => memory,
            Code::CONST_INT => integer,
            _ => other,
        };
        let found = code_of(self.code, x);
        self.code.switch(
            found,
            self.engine.predicate_codes(id).iter().map(|code| (code.0.into(), way(code))),
            no,
        );

        self.begin_in_mode(register, no);
        self.engine.write_register_test(self.code, x, mode, ways);

        self.begin_in_mode(subreg, no);
        if which != Memory && !self.engine.rtl.modes().class(mode).is_scalar_float() {
            let inner = field_of(self.code, x, 0);
            let found = code_of(self.code, inner);
            self.code.jump_if(found, Relation::NotEqual, u64::from(Code::REG.0), other);
            let (regno, first_pseudo) =
                (regno_of(self.code, inner), self.engine.rtl.registers().first_pseudo);
            self.code.jump_if(regno, Relation::GreaterOrEqual, u64::from(first_pseudo), yes);
        }
        self.code.jump(other);

        self.begin_in_mode(memory, no);
        self.memory(ways)?;

        self.code.place(integer);
        self.integer(which, ways, other)?;

        self.code.place(other);
        self.ask_engine(id, ways)
    }

    fn begin_in_mode(&mut self, label: Label, no: Label) {
        self.code.place(label);
        if self.mode != Mode::VOID {
            let found = mode_of(self.code, self.x);
            self.code.jump_if(found, Relation::NotEqual, self.mode.word(), no);
        }
    }

    fn memory(&mut self, ways @ [_, no]: Ways) -> Result<(), Fault> {
        let (x, code) = (self.x, &mut *self.code);
        let (is_allowed, has_space, space) = (code.label(), code.label(), code.variable());
        let flags = code.load(Scalar::U8, x, 1);
        let is_volatile = code.apply(Arithmetic::And, flags, u64::from(Flags::VOLATILE.0));
        code.jump_if(is_volatile, Relation::Equal, 0, is_allowed);
        let volatile_ok = self.engine.globals[Global::VolatileOk as usize].address();
        let volatile_ok = code.load(Scalar::U32, volatile_ok.into(), 0);
        code.jump_if(volatile_ok, Relation::Equal, 0, no);
        code.place(is_allowed);
        code.set(space, 0.into());
        let attributes = field_of(code, x, 1);
        code.jump_if(attributes, Relation::Equal, 0, has_space);
        let stored = code.load(Scalar::U8, attributes, insnfuzz_rtl::MemAttrs::ADDRESS_SPACE_BYTE);
        code.set(space, stored);
        code.place(has_space);
        let mode = if self.mode == Mode::VOID { mode_of(code, x) } else { self.mode.word().into() };
        let address = field_of(code, x, 0);
        self.ask(Helper::IsAddress, &[mode, address, space], ways)
    }

    fn integer(
        &mut self,
        which: StandardPredicate,
        ways @ [yes, no]: Ways,
        other: Label,
    ) -> Result<(), Fault> {
        let (x, mode) = (self.x, self.mode);
        let found = mode_of(self.code, x);
        self.code.jump_if(found, Relation::NotEqual, Mode::VOID.word(), other);
        let shape = Shape { code: Code::CONST_INT, mode: Mode::VOID, unusable: false };
        if let Some(holds) = self.engine.standard_verdict(which, shape, mode) {
            self.code.jump(if holds { yes } else { no });
            return Ok(());
        }
        let info = self.engine.rtl.modes().info(mode);
        let narrow = match (info.class, info.precision.0) {
            _ if mode == Mode::VOID => None,
            (ModeClass::Int, 64..) => None,
            (ModeClass::Int, 32) => Some(Scalar::I32),
            (ModeClass::Int, 16) => Some(Scalar::I16),
            (ModeClass::Int, 8) => Some(Scalar::I8),
            _ => {
                self.code.jump(other);
                return Ok(());
            }
        };
        if let Some(narrow) = narrow {
            let value = field_of(self.code, x, 0);
            let extended = self.code.wrap(narrow, value);
            self.code.jump_if(value, Relation::NotEqual, extended, no);
        }
        if matches!(which, ConstInt | ConstScalarInt) {
            self.code.jump(yes);
            return Ok(());
        }
        self.ask(Helper::IsLegitimateConstant, &[mode.word().into(), x], ways)
    }
}
