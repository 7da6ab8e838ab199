//! A predicate's tests in a routine. The common operands of the standard predicates are decided there, and
//! [`Engine::holds`] is asked about the rest.

use insnfuzz_cxx::{Arithmetic, FunctionId, Label, Relation, Routine, Scalar, Value};
use insnfuzz_md::StandardPredicate::{self, *};
use insnfuzz_rtl::{Code, Flags, Mode};

use super::routine::{Tables, Ways, branch, code_of, field_of, look_up, mode_of, regno_of};
use super::{Check, PredicateId};
use crate::helper::{Global, Helper, Word};
use crate::{Engine, Fault};

pub(super) struct Writer<'a> {
    pub engine: &'a mut Engine,
    pub code: &'a mut Routine,
    pub x: Value,
    pub mode: Value,
    pub known: Option<Mode>,
    pub tables: Tables,
}

impl Writer<'_> {
    fn call(&mut self, function: FunctionId, arguments: &[Value], ways: Ways) {
        let result = self.code.call(function, arguments);
        branch(self.code, result, Relation::NotEqual, 0, ways);
    }

    fn ask(&mut self, helper: Helper, arguments: &[Value], ways: Ways) -> Result<(), Fault> {
        self.engine.helper_function(helper).map(|function| self.call(function, arguments, ways))
    }

    pub fn ask_engine(&mut self, id: PredicateId, ways: Ways) -> Result<(), Fault> {
        self.ask(Helper::Holds, &[u64::from(id.0).into(), self.x, self.mode], ways)
    }

    pub fn check(&mut self, check: &Check, ways @ [yes, no]: Ways) -> Result<(), Fault> {
        let (x, next) = (self.x, self.code.label());
        match check {
            Check::Standard(which) => self.standard(*which, ways)?,
            Check::Code(codes) => {
                let found = code_of(self.code, x);
                self.code.switch(found, codes.iter().map(|code| (code.0.into(), yes)), no);
            }
            Check::InnerCode(..) => unreachable!("such a predicate is left to the engine"),
            Check::Mode { or_modeless } => {
                self.code.jump_if(self.mode, Relation::Equal, Mode::VOID.word(), yes);
                let found = mode_of(self.code, x);
                self.code.jump_if(found, Relation::Equal, self.mode, yes);
                branch(
                    self.code,
                    found,
                    Relation::Equal,
                    Mode::VOID.word(),
                    [if *or_modeless { yes } else { no }, no],
                );
            }
            Check::Call(id, own) => {
                let routine = self
                    .engine
                    .predicate_routine(*id, if *own == Mode::VOID { self.known } else { Some(*own) })?;
                self.call(routine, &[x, self.mode], ways);
            }
            Check::Cxx(fragment) => {
                let (function, integer) = (self.engine.function_of(*fragment)?, self.code.variable());
                self.code.set(integer, 0.into());
                let found = code_of(self.code, x);
                self.code.jump_if(found, Relation::NotEqual, u64::from(Code::CONST_INT.0), next);
                let value = field_of(self.code, x, 0);
                self.code.set(integer, value);
                self.code.place(next);
                self.call(function, &[x, self.mode, integer], ways);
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
        let (x, id) = (self.x, PredicateId(which as u16));
        if !matches!(
            which,
            General | Register | Nonimmediate | Nonmemory | Memory | Immediate | ConstInt | ConstScalarInt
        ) {
            return self.ask_engine(id, ways);
        }
        let [register, subreg, memory, integer, other] = [(); 5].map(|()| self.code.label());
        let way = |code| match code {
            Code::REG => register,
            Code::SUBREG => subreg,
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

        let mode = self.begin_in_mode(register, no);
        self.engine.write_register_test(self.code, x, mode, ways)?;

        let mode = self.begin_in_mode(subreg, no);
        if which != Memory {
            let is_float = look_up(self.code, self.tables.is_float, mode);
            self.code.jump_if(is_float, Relation::NotEqual, 0, other);
            let inner = field_of(self.code, x, 0);
            let found = code_of(self.code, inner);
            self.code.jump_if(found, Relation::NotEqual, u64::from(Code::REG.0), other);
            let (regno, first_pseudo) =
                (regno_of(self.code, inner), self.engine.rtl.registers().first_pseudo);
            self.code.jump_if(regno, Relation::GreaterOrEqual, u64::from(first_pseudo), yes);
        }
        self.code.jump(other);

        let mode = self.begin_in_mode(memory, no);
        self.memory(mode, ways)?;

        self.code.place(integer);
        self.integer(which, ways, other)?;

        self.code.place(other);
        self.ask_engine(id, ways)
    }

    /// Goes on if the operand's mode will do, and gives that.
    fn begin_in_mode(&mut self, label: Label, no: Label) -> Value {
        self.code.place(label);
        let (found, fits) = (mode_of(self.code, self.x), self.code.label());
        self.code.jump_if(self.mode, Relation::Equal, Mode::VOID.word(), fits);
        self.code.jump_if(found, Relation::NotEqual, self.mode, no);
        self.code.place(fits);
        found
    }

    fn memory(&mut self, mode: Value, ways @ [_, no]: Ways) -> Result<(), Fault> {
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
        let top = look_up(self.code, self.tables.top_bit, mode);
        self.code.jump_if(top, Relation::Equal, 0, other);
        // A value fits if adding half the range leaves nothing above the top bit.
        let (value, half) =
            (field_of(self.code, x, 0), self.code.apply(Arithmetic::ShiftLeft, 1.into(), top));
        let moved = self.code.apply(Arithmetic::Add, value, half);
        let rest = self.code.apply(Arithmetic::ShiftRight, moved, top);
        self.code.jump_if(rest, Relation::Greater, 1, no);
        if matches!(which, ConstInt | ConstScalarInt) {
            self.code.jump(yes);
            return Ok(());
        }
        self.ask(Helper::IsLegitimateConstant, &[mode, x], ways)
    }
}
