//! Registers and memory.

use std::hash::BuildHasher;

use insnfuzz_rtl::{Arena, Rtx};
use rustc_hash::FxBuildHasher;

use crate::value::{Bits, Value};

/// Symbols and the registers that point at frames get addresses of their own from here on.
pub const FIRST_MADE_UP: u64 = 0x4000_0000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub address: u64,
    pub bytes: u32,
}

/// A register that was never written is unknown. Memory starts with [`State::background`].
#[derive(Clone, Debug, Default)]
pub struct State {
    registers: Vec<(u32, Value)>,
    /// The latest last.
    stores: Vec<(Access, Value)>,
    /// `None` for one at an unknown address.
    pub accesses: Vec<Option<Access>>,
    /// The number of the label, outside what was run, that a jump went to.
    pub exit: Option<u64>,
    /// Some step had no defined result, so that a machine may do anything: a division by zero, an oversized shift of a
    /// scalar, a field out of range.
    pub is_undefined: bool,
}

pub(crate) fn made_up_address(name: impl std::hash::Hash) -> u64 {
    FIRST_MADE_UP + (FxBuildHasher.hash_one(name) >> 32) % 0x3000 * 0x1_0000
}

impl State {
    pub fn background(address: u64) -> u8 {
        (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8
    }

    pub fn register(&self, regno: u32) -> Option<&Value> {
        self.registers.iter().find(|(known, _)| *known == regno).map(|(_, value)| value)
    }

    pub fn registers(&self) -> impl Iterator<Item = (u32, &Value)> {
        self.registers.iter().map(|(regno, value)| (*regno, value))
    }

    pub fn set_register(&mut self, regno: u32, value: Value) {
        match self.registers.iter_mut().find(|(known, _)| *known == regno) {
            Some((_, old)) => *old = value,
            None => self.registers.push((regno, value)),
        }
    }

    /// The registers that hold a `reg`, and the bytes that each has of it.
    pub fn pieces(arena: &Arena, reg: Rtx) -> (std::ops::Range<u32>, u32) {
        let (first, count) = (arena.regno(reg).unwrap_or(0), arena.nregs(reg).unwrap_or(1).max(1));
        (first..first + count, (arena.modes().info(arena.mode(reg)).size.0 as u32).div_ceil(count))
    }

    pub fn read(&self, arena: &Arena, reg: Rtx) -> Value {
        let ((regnos, bytes), mut whole) = (State::pieces(arena, reg), Value::UNKNOWN);
        for (index, regno) in (0..).zip(regnos) {
            match self.register(regno) {
                Some(piece) => whole.copy(index * bytes, piece, 0, bytes),
                None if arena.is_shared_reg(reg) => {
                    whole = Bits::exact(made_up_address(regno).into(), 8 * bytes).into()
                }
                None => {}
            }
        }
        whole
    }

    /// What the mode does not cover of each register becomes unknown.
    pub fn write(&mut self, arena: &Arena, reg: Rtx, value: &Value) {
        let (regnos, bytes) = State::pieces(arena, reg);
        (0..)
            .zip(regnos)
            .for_each(|(index, regno)| self.set_register(regno, value.slice(index * bytes, bytes)));
    }

    pub fn load(&self, Access { address, bytes }: Access) -> Value {
        let byte = |address: u64| {
            let holds =
                |(access, _): &&(Access, Value)| address.wrapping_sub(access.address) < access.bytes.into();
            match self.stores.iter().rev().find(holds) {
                Some((access, value)) => value.lane(address.wrapping_sub(access.address) as u32, 8),
                None => Bits::exact(State::background(address).into(), 8),
            }
        };
        Value::of_lanes(8, (0..bytes).map(|offset| byte(address.wrapping_add(offset.into()))))
    }

    pub fn store(&mut self, access: Access, value: Value) {
        self.stores.push((access, value));
    }

    pub fn stored(&self) -> impl Iterator<Item = Access> {
        self.stores.iter().map(|&(access, _)| access)
    }
}
