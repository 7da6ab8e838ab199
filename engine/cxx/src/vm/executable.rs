//! A function's code in the form that the interpreter runs. Every operand is a register: constants have
//! registers of their own, which keep their values from call to call.

use super::BRANCH_COUNTERS;
use super::pointer::MAX_SLOT_SIZE;
use crate::error::{Details, Error};
use crate::ir::{Body, Case, Label, Op, Operand, Pure, Test};
use crate::operator::{Arithmetic, Relation};
use crate::scalar::Scalar;
use crate::source::Loc;
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::hash::BuildHasher;

/// Jumps to `to` if its test of registers `a` and `b` holds. `site` picks its pair of coverage counters.
#[derive(Clone, Copy)]
pub(super) struct Branch {
    pub a: u32,
    pub b: u32,
    pub to: u32,
    pub site: u16,
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    Move {
        to: u32,
        a: u32,
    },
    Add {
        to: u32,
        a: u32,
        b: u32,
    },
    And {
        to: u32,
        a: u32,
        b: u32,
    },
    AddInt {
        to: u32,
        a: u32,
        b: u32,
    },
    Subtract {
        to: u32,
        a: u32,
        b: u32,
    },
    Or {
        to: u32,
        a: u32,
        b: u32,
    },
    /// Of an unsigned value, by a count that is in range.
    ShiftRight {
        to: u32,
        a: u32,
        count: u8,
    },
    /// Cuts a value to a width: moves it up by `unused` bits, and down again.
    Truncate {
        to: u32,
        a: u32,
        unused: u8,
        signed: bool,
    },
    Multiply {
        to: u32,
        a: u32,
        b: u32,
    },
    Arithmetic {
        operation: Arithmetic,
        ty: Scalar,
        to: u32,
        a: u32,
        b: u32,
    },
    Compare {
        relation: Relation,
        ty: Scalar,
        to: u32,
        a: u32,
        b: u32,
    },
    Convert {
        from: Scalar,
        ty: Scalar,
        to: u32,
        a: u32,
    },
    Bound {
        to: u32,
        a: u32,
        length: u32,
    },
    LoadByte {
        to: u32,
        a: u32,
        offset: u32,
    },
    LoadHalf {
        to: u32,
        a: u32,
        offset: u32,
    },
    LoadInt {
        to: u32,
        a: u32,
        offset: u32,
    },
    LoadUnsigned {
        to: u32,
        a: u32,
        offset: u32,
    },
    LoadWord {
        to: u32,
        a: u32,
        offset: u32,
    },
    Load {
        ty: Scalar,
        to: u32,
        a: u32,
        offset: u32,
    },
    StoreWord {
        a: u32,
        offset: u32,
        b: u32,
    },
    Store {
        ty: Scalar,
        a: u32,
        offset: u32,
        b: u32,
    },
    CopyBytes {
        to: u32,
        from: u32,
        size: u32,
    },
    ZeroBytes {
        to: u32,
        size: u32,
    },
    Call {
        to: u32,
        callee: u32,
        first: u32,
        count: u8,
    },
    Jump(u32),
    IfEqual(Branch),
    IfUnequal(Branch),
    IfLess(Branch),
    IfNotLess(Branch),
    IfBelow(Branch),
    IfNotBelow(Branch),
    Switch {
        a: u32,
        table: u32,
        site: u16,
    },
    Return(u32),
    Trap(u32),
}

pub(super) const MAX_ARGUMENTS: usize = 32;

/// Cases in ascending order; their targets, and the default, are positions of steps.
pub(super) struct Table {
    pub cases: Box<[Case]>,
    pub default: u32,
}

/// A register that holds the address of a byte in a slot of the frame.
#[derive(Clone, Copy)]
pub(super) struct SlotAddress {
    pub register: u32,
    pub start: usize,
    pub size: u32,
    pub offset: u32,
}

#[derive(Default)]
pub(super) struct Executable {
    pub steps: Vec<Step>,
    pub locs: Vec<Loc>,
    pub parameters: usize,
    pub arguments: Vec<u32>,
    pub tables: Vec<Table>,
    pub traps: Vec<Error>,
    pub slots: Vec<SlotAddress>,
    pub frame_size: usize,
    /// The registers as a call finds them.
    pub initial: Vec<u64>,
    /// The registers of the last call, for the next one.
    pub spare: Cell<Vec<u64>>,
    /// The step that each label stands before.
    pub positions: Vec<u32>,
    pub registers: FxHashMap<Operand, u32>,
}

struct Assembler<'a> {
    body: &'a Body,
    out: Executable,
    slot_starts: FxHashMap<u32, usize>,
}

impl Executable {
    pub fn new(body: &Body) -> Executable {
        let mut positions = vec![u32::MAX; body.labels as usize];
        let mut count = 0;
        for insn in &body.code {
            match insn.op {
                Op::Label(label) => positions[label.0 as usize] = count,
                _ => count += 1,
            }
        }
        // A label that was never placed leads to the trap at the end.
        positions.iter_mut().for_each(|position| *position = count.min(*position));
        let out = Executable { parameters: body.parameters as usize, positions, ..Executable::default() };
        let mut assembler = Assembler { body, out, slot_starts: FxHashMap::default() };
        for parameter in 0..body.parameters {
            assembler.register(Operand::Reg(crate::ir::Reg(parameter)));
        }
        let end = Op::Trap(Details::unsupported("a jump into code that was not read"));
        for (op, loc) in body.code.iter().map(|insn| (&insn.op, insn.loc)).chain([(&end, Loc::NONE)]) {
            if let Some(step) = assembler.step(op, loc) {
                assembler.out.steps.push(step);
                assembler.out.locs.push(loc);
            }
        }
        if body.slot_sizes.iter().any(|&size| size > MAX_SLOT_SIZE) {
            assembler.out.steps[0] = assembler.trap(Details::unsupported("a local variable of over 512 KiB"));
        }
        assembler.out
    }
}

impl Assembler<'_> {
    fn register(&mut self, operand: Operand) -> u32 {
        *self.out.registers.entry(operand).or_insert_with(|| {
            let register = self.out.initial.len() as u32;
            self.out.initial.push(operand.constant().unwrap_or(0));
            if let Operand::Slot { slot, offset } = operand {
                let size = self.body.slot_sizes.get(slot as usize).map_or(0, |&size| size.min(MAX_SLOT_SIZE));
                let start = *self.slot_starts.entry(slot).or_insert_with(|| {
                    let start = self.out.frame_size;
                    self.out.frame_size += size.next_multiple_of(8) as usize;
                    start
                });
                self.out.slots.push(SlotAddress { register, start, size, offset });
            }
            register
        })
    }

    fn position(&self, label: Label) -> u32 {
        self.out.positions[label.0 as usize]
    }

    fn trap(&mut self, error: Error) -> Step {
        self.out.traps.push(error);
        Step::Trap(self.out.traps.len() as u32 - 1)
    }

    fn step(&mut self, op: &Op, loc: Loc) -> Option<Step> {
        Some(match *op {
            Op::Label(_) => return None,
            Op::Set(result, pure) => self.pure(Operand::Reg(result), pure),
            Op::Store { ty: Scalar::U64 | Scalar::I64, address, offset, value } => {
                Step::StoreWord { a: self.register(address), offset, b: self.register(value) }
            }
            Op::Store { ty, address, offset, value } => {
                Step::Store { ty, a: self.register(address), offset, b: self.register(value) }
            }
            Op::CopyBytes { to, from, size } => {
                Step::CopyBytes { to: self.register(to), from: self.register(from), size }
            }
            Op::ZeroBytes { to, size } => Step::ZeroBytes { to: self.register(to), size },
            Op::Call { ref arguments, .. } if arguments.len() > MAX_ARGUMENTS => {
                self.trap(Details::unsupported(format!("a call with over {MAX_ARGUMENTS} arguments")))
            }
            Op::Call { result, callee, ref arguments } => {
                let first = self.out.arguments.len() as u32;
                for &argument in arguments {
                    let register = self.register(argument);
                    self.out.arguments.push(register);
                }
                Step::Call {
                    to: self.register(Operand::Reg(result)),
                    callee: self.register(callee),
                    first,
                    count: arguments.len() as u8,
                }
            }
            Op::Jump(label) => Step::Jump(self.position(label)),
            Op::Branch(test, label) => self.branch(test, label, loc),
            Op::Switch { value, ref cases, default } => {
                let mut cases: Box<[Case]> = cases
                    .iter()
                    .map(|&case| Case { target: Label(self.position(case.target)), ..case })
                    .collect();
                cases.sort_by_key(|case| case.low);
                self.out.tables.push(Table { cases, default: self.position(default) });
                Step::Switch {
                    a: self.register(value),
                    table: self.out.tables.len() as u32 - 1,
                    site: site(loc, None),
                }
            }
            Op::Return(value) => Step::Return(self.register(value)),
            Op::Trap(ref error) => self.trap(error.clone()),
        })
    }

    fn pure(&mut self, result: Operand, pure: Pure) -> Step {
        let to = self.register(result);
        match pure {
            Pure::Move(a) => Step::Move { to, a: self.register(a) },
            Pure::Arithmetic {
                operation: Arithmetic::ShiftRight,
                ty: Scalar::U32 | Scalar::U64,
                a,
                b: Operand::Const(count @ ..32),
            } => Step::ShiftRight { to, a: self.register(a), count: count as u8 },
            Pure::Convert { from, to: ty, a }
                if from != Scalar::F64 && !matches!(ty, Scalar::Bool | Scalar::F64) =>
            {
                Step::Truncate {
                    to,
                    a: self.register(a),
                    unused: 64 - 8 * ty.size() as u8,
                    signed: ty.is_signed(),
                }
            }
            Pure::Arithmetic { operation, ty, a, b } => {
                let (a, b) = (self.register(a), self.register(b));
                match (operation, ty) {
                    (Arithmetic::Add, Scalar::U64) => Step::Add { to, a, b },
                    (Arithmetic::Add, Scalar::I32) => Step::AddInt { to, a, b },
                    (Arithmetic::Subtract, Scalar::U64) => Step::Subtract { to, a, b },
                    (Arithmetic::Or, _) if ty != Scalar::F64 => Step::Or { to, a, b },
                    (Arithmetic::Multiply, Scalar::U64) => Step::Multiply { to, a, b },
                    (Arithmetic::And, _) if ty != Scalar::F64 => Step::And { to, a, b },
                    _ => Step::Arithmetic { operation, ty, to, a, b },
                }
            }
            Pure::Compare(Test { relation, ty, a, b }) => {
                Step::Compare { relation, ty, to, a: self.register(a), b: self.register(b) }
            }
            Pure::Convert { from, to: ty, a } => Step::Convert { from, ty, to, a: self.register(a) },
            Pure::Bound { index, length } => Step::Bound { to, a: self.register(index), length },
            Pure::Load { ty, address, offset } => {
                let a = self.register(address);
                match ty {
                    Scalar::U8 | Scalar::Bool => Step::LoadByte { to, a, offset },
                    Scalar::U16 => Step::LoadHalf { to, a, offset },
                    Scalar::I32 => Step::LoadInt { to, a, offset },
                    Scalar::U32 => Step::LoadUnsigned { to, a, offset },
                    Scalar::U64 | Scalar::I64 => Step::LoadWord { to, a, offset },
                    _ => Step::Load { ty, to, a, offset },
                }
            }
        }
    }

    fn branch(&mut self, test: Test, label: Label, loc: Loc) -> Step {
        let (a, b) = (self.register(test.a), self.register(test.b));
        let straight = Branch { a, b, to: self.position(label), site: site(loc, test.b.constant()) };
        let swapped = Branch { a: b, b: a, ..straight };
        let less = if test.ty == Scalar::U64 { Step::IfBelow } else { Step::IfLess };
        let not_less = if test.ty == Scalar::U64 { Step::IfNotBelow } else { Step::IfNotLess };
        match test.relation {
            Relation::Equal => Step::IfEqual(straight),
            Relation::NotEqual => Step::IfUnequal(straight),
            Relation::Less => less(straight),
            Relation::GreaterOrEqual => not_less(straight),
            Relation::Greater => less(swapped),
            Relation::LessOrEqual => not_less(swapped),
        }
    }
}

/// All tests in one use of a macro share a place, so the constant that is compared with tells them apart.
fn site(loc: Loc, constant: Option<u64>) -> u16 {
    (rustc_hash::FxBuildHasher.hash_one((loc, constant)) as usize % BRANCH_COUNTERS) as u16
}
