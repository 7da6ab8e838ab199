//! What one set of flags makes of the port's registers and macros, worked out from the tree.

use insnfuzz_rtl::{Mode, NameTable, Registers};
use rustc_hash::FxHashMap;

use crate::helper::{Helper, Word};
use crate::{Engine, Fault, RegisterSet};

#[derive(Default)]
pub(crate) struct Target {
    /// The hard registers that an operand may use.
    pub operand_registers: RegisterSet,
    /// The hard registers whose class is not `NO_REGS`.
    pub classified_registers: RegisterSet,
    pub supports_wide_int: bool,
    pub memory_letter: u8,
    /// Which `{a|b}` to print, if the port has dialects.
    pub dialect: Option<u32>,
    pub has_opcode_hook: bool,
    classes: FxHashMap<u64, RegisterSet>,
}

impl Engine {
    pub(crate) fn learn_target(&mut self) -> Result<(), Fault> {
        let first_pseudo = self.call(Helper::FirstPseudo, &[])? as u32;
        if first_pseudo > RegisterSet::CAPACITY {
            return Err(Fault::unsupported(format!("more than {} hard registers", RegisterSet::CAPACITY)));
        }
        let (mut names, mut nregs, mut shared) = (Vec::new(), Vec::new(), Vec::new());
        for regno in 0..first_pseudo {
            let name = self.call(Helper::RegisterName, &[regno.into()])?;
            names.push(self.c_string(name)?);
            shared.extend(self.ask(Helper::IsSharedRegister, &[regno.into()])?.then_some(regno));
            for mode in 0..self.rtl.modes().len() as u64 {
                nregs.push(self.call(Helper::RegisterCount, &[regno.into(), mode])? as u8);
            }
        }
        let pointer_mode = Mode(self.call(Helper::PointerMode, &[])? as u16);
        let stack_pointer = self.call(Helper::StackPointer, &[])? as u32;
        self.rtl.set_registers(Registers { first_pseudo, pointer_mode, stack_pointer, shared, nregs });
        self.names.registers = NameTable::new(names);
        self.target = Target {
            operand_registers: self
                .registers_where(|engine, regno| engine.ask(Helper::IsOperandRegister, &[regno]))?,
            classified_registers: self
                .registers_where(|engine, regno| engine.ask(Helper::HasClass, &[regno]))?,
            supports_wide_int: self.ask(Helper::SupportsWideInt, &[])?,
            memory_letter: self.call(Helper::MemoryLetter, &[])? as u8,
            dialect: u32::try_from(self.call(Helper::Dialect, &[])? as i32).ok(),
            has_opcode_hook: self.ask(Helper::HasOpcodeHook, &[])?,
            classes: FxHashMap::default(),
        };
        Ok(())
    }

    pub(crate) fn registers_where(
        &mut self,
        mut test: impl FnMut(&mut Self, u64) -> Result<bool, Fault>,
    ) -> Result<RegisterSet, Fault> {
        let hard_registers = 0..self.rtl.registers().first_pseudo;
        hard_registers
            .filter_map(|regno| test(self, regno.into()).map(|yes| yes.then_some(regno)).transpose())
            .collect()
    }

    /// The registers of the `reg_class` with this number.
    pub fn class_registers(&mut self, class: u64) -> Result<RegisterSet, Fault> {
        if let Some(&registers) = self.target.classes.get(&class) {
            return Ok(registers);
        }
        let registers =
            self.registers_where(|engine, regno| engine.ask(Helper::IsInClass, &[regno, class]))?;
        self.target.classes.insert(class, registers);
        Ok(registers)
    }

    /// The hard registers that the flags leave for operands, GCC's `operand_reg_set`.
    pub fn operand_registers(&self) -> RegisterSet {
        self.target.operand_registers
    }

    /// Whether an integer of several words is a `const_wide_int`, and not a `const_double`.
    pub fn supports_wide_int(&self) -> bool {
        self.target.supports_wide_int
    }

    /// The port's `TARGET_HARD_REGNO_MODE_OK`.
    pub fn hard_regno_mode_ok(&mut self, regno: u32, mode: Mode) -> Result<bool, Fault> {
        self.begin_query();
        self.ask(Helper::ModeFitsRegister, &[regno.into(), mode.word()])
    }

    /// How many registers a value of `mode` takes from the hard register `regno` on.
    #[inline]
    pub fn hard_regno_nregs(&self, regno: u32, mode: Mode) -> u32 {
        self.rtl.registers().nregs[regno as usize * self.rtl.modes().len() + mode.index()].into()
    }

    /// Whether `regno` is a hard register and `set` has all that a value of `mode` takes from there.
    #[inline]
    pub(crate) fn fits_set(&self, set: &RegisterSet, regno: u32, mode: Mode) -> bool {
        // GCC keeps the count in a byte, so that of a huge mode can be 0, and then the last register is -1.
        set.contains(regno) && {
            let end = regno + self.hard_regno_nregs(regno, mode);
            end > 0 && (regno + 1..end).all(|next| set.contains(next))
        }
    }
}
