//! The questions about a port's tables and hooks that the engine and the real compiler both answer.

use crate::{Code, Rtx};

/// C++ that looks a [`Fact`] up in GCC's own macros and tables. As with [`OPERATIONS`](crate::OPERATIONS), the
/// real compiler compiles the text and the engine evaluates it.
pub const FACTS: &str = include_str!("port-facts.h");

/// A table of numbers by subject, row and column. Each says which of the three it uses, the column last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    /// How many hard registers, classes and internal functions there are.
    Count,
    /// By register: a C string.
    RegisterName,
    /// By class: a C string.
    ClassName,
    /// By class and register.
    InClass,
    /// By register: `REGNO_REG_CLASS`.
    ClassOf,
    /// By register.
    Fixed,
    /// By register.
    CallUsed,
    /// By register and mode: how many registers a value takes from there, or 0 if it may not start there.
    Holds,
    /// By register: it can hold an argument.
    Argument,
    /// By register: it can hold a function's value.
    Returns,
    /// By register, for alias analysis: 1 for the base that arguments share, 2 for a base of its own.
    BaseValue,
    /// The stack, frame, hard frame and argument pointers.
    Pointer,
    /// By the register to replace and its replacement: twice the place in `ELIMINABLE_REGS`, from 1, plus
    /// one if the port allows it.
    Elimination,
    /// `HAVE_PRE_INCREMENT` and its seven relatives.
    AutoIncrement,
    /// By store (0) or load (1), class and mode: twice the intermediate class, plus one for a reload pattern.
    SecondaryReload,
    /// The same: the insn code of that pattern, in the numbering of whoever answers.
    ReloadPattern,
    /// By mode.
    HasMove,
    /// By internal function: a C string.
    FunctionName,
    /// By a subject that is four times an internal function.
    IsDirect,
    /// By the same subject, plus 1 for unsigned types and 2 if they may differ, and by the modes of the two types.
    FunctionWorks,
}

/// A part of a fact's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sheet {
    pub fact: Fact,
    pub subject: u32,
    pub rows: u32,
    pub columns: u32,
}

/// An entry of a [`Sheet`]. Lists of them leave out the zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub row: u32,
    pub column: u32,
    pub value: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookArgument {
    /// An integer, a truth value, a mode, a class or another enumerator.
    Number(i64),
    /// A constant `poly_int`.
    Poly(i64),
    Code(Code),
    Rtx(Rtx),
    /// A pointer to zeroed memory, for the hook to store a result in.
    Place,
}

/// What a hook returned, and the first word of each [`HookArgument::Place`] afterwards.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HookResult {
    pub value: u64,
    pub stored: Vec<u64>,
}
