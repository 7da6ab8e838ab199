//! The ways from Rust into machine code, and back. All of the evaluator's `unsafe` is here.
//!
//! Machine code takes the machine and its first arguments in registers, and returns a [`Returned`]. It reaches
//! memory through the addresses in [`Shared`], which are brought up to date whenever Rust has run.
#![allow(unsafe_code)]

use super::Hot;
use crate::error::{Details, Error, Result};
use crate::vm::executable::MAX_ARGUMENTS;
use crate::vm::pointer::NULL_PAGE;
use crate::vm::{Evaluate, Host, Machine, interpret, tiers};
use std::any::{Any, TypeId};
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

pub(super) const REGISTER_ARGUMENTS: usize = 5;

/// One check of a pointer into the host's memory serves for so many bytes. The last ones are left to the interpreter.
pub(super) const HOST_WINDOW: u32 = 128;

/// The most registers that an exit can hand over.
pub(super) const MAX_LIVE: usize = 256;

/// The position of an exit that is taken before the function has a frame.
pub(super) const BEFORE_ENTRY: usize = u32::MAX as usize;

/// What Rust does for machine code takes about as long as so many steps.
const STEPS_PER_CALL_OUT: u64 = 4;

type Entry = unsafe extern "C" fn(*mut Machine, u64, u64, u64, u64, u64) -> Returned;

#[repr(C)]
pub(super) struct Returned {
    value: u64,
    /// Not 0 after an error or undefined arithmetic, which only the interpreter deals with.
    is_unusual: u64,
}

/// The address and the length of an array.
#[derive(Clone, Copy, Default)]
pub(super) struct Array {
    pub start: usize,
    pub length: usize,
}

impl Array {
    fn of<T>(items: &mut [T]) -> Array {
        Array { start: items.as_mut_ptr() as usize, length: items.len() }
    }
}

pub(super) struct Shared {
    /// The host's memory from the end of the null page on.
    pub host_memory: usize,
    /// How many offsets in that have a [`HOST_WINDOW`] after them.
    pub host_limit: usize,
    pub statics: usize,
    pub scratch_bytes: usize,
    pub stack: Array,
    pub globals: Array,
    pub lasting: Array,
    pub scratch: usize,
    pub journal: Array,
    /// By function: the code that a call through a pointer goes to.
    pub entries: Array,
    /// For a call that Rust may have to make: the function's number, and above it the number of arguments.
    pub callee: u64,
    /// The arguments that are not in registers, at their own indices; or the registers at an exit.
    pub words: [u64; MAX_LIVE],
    /// The addresses of the functions below, for the type of the host.
    pub call_out: usize,
    pub exit: usize,
    pub copy: usize,
    pub clear: usize,
    host: usize,
    host_type: TypeId,
    failure: Option<Error>,
    /// A panic cannot unwind through machine code, so it travels as an error.
    panic: Option<Box<dyn Any + Send>>,
}

impl Default for Shared {
    fn default() -> Shared {
        let none = Array::default();
        Shared {
            host_memory: 0,
            host_limit: 0,
            statics: 0,
            scratch_bytes: 0,
            stack: none,
            globals: none,
            lasting: none,
            scratch: 0,
            journal: none,
            entries: none,
            callee: 0,
            words: [0; MAX_LIVE],
            call_out: 0,
            exit: 0,
            copy: 0,
            clear: 0,
            host: 0,
            host_type: TypeId::of::<()>(),
            failure: None,
            panic: None,
        }
    }
}

impl Shared {
    /// Ties the machine to one type of host.
    pub fn serve<H: Host>(&mut self) {
        if self.call_out == 0 {
            self.host_type = TypeId::of::<H>();
            (self.call_out, self.exit) =
                (call_out::<H> as *const () as usize, exit::<H> as *const () as usize);
            (self.copy, self.clear) = (copy::<H> as *const () as usize, clear::<H> as *const () as usize);
        }
    }
}

#[inline(always)]
fn refresh(machine: &mut Machine, own: &mut [u8]) {
    let shared = &mut machine.jit.shared;
    shared.host_memory = own.as_mut_ptr() as usize + NULL_PAGE as usize;
    shared.host_limit = own.len().saturating_sub(NULL_PAGE as usize + HOST_WINDOW as usize);
    if machine.memory.moved {
        refresh_buffers(machine);
    }
}

#[cold]
fn refresh_buffers(machine: &mut Machine) {
    let (shared, memory) = (&mut machine.jit.shared, &mut machine.memory);
    shared.statics = memory.statics.as_mut_ptr() as usize;
    shared.scratch_bytes = memory.scratch_bytes.as_mut_ptr() as usize;
    shared.scratch = memory.scratch.as_mut_ptr() as usize;
    (shared.stack, shared.journal) = (Array::of(&mut memory.stack), Array::of(&mut memory.journal));
    (shared.globals, shared.lasting) = (Array::of(&mut memory.globals), Array::of(&mut memory.lasting));
    shared.entries = Array::of(&mut machine.jit.entries);
    memory.moved = false;
}

#[inline(always)]
pub(in crate::vm) fn enter<H: Host>(host: &mut H, entry: NonZeroUsize, arguments: &[u64]) -> Result<u64> {
    let address = std::ptr::from_mut(host) as usize;
    let (machine, own) = host.parts();
    refresh(machine, own);
    let shared = &mut machine.jit.shared;
    assert!(shared.host_type == TypeId::of::<H>(), "a machine has one type of host");
    shared.host = address;
    if arguments.len() > REGISTER_ARGUMENTS {
        shared.words[..arguments.len()].copy_from_slice(arguments);
    }
    let [a, b, c, d, e] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    // SAFETY: `entry` is code that `translate` made for this machine with this signature, and it lives as long
    // as the machine. It checks each access against the addresses that have just been refreshed.
    let returned = unsafe { std::mem::transmute::<usize, Entry>(entry.get())(machine, a, b, c, d, e) };
    if returned.is_unusual == 0 { Ok(returned.value) } else { unusual_result(host.machine(), returned.value) }
}

#[cold]
fn unusual_result(machine: &mut Machine, value: u64) -> Result<u64> {
    if let Some(panic) = machine.jit.shared.panic.take() {
        resume_unwind(panic);
    }
    machine.jit.shared.failure.take().map_or(Ok(value), Err)
}

/// Does `work` for machine code.
///
/// # Safety
/// `machine` must be the one that [`enter`] passed to the code that calls this, with a host of type `H`.
#[inline(always)]
unsafe fn serve<H: Host>(machine: *mut Machine, work: impl FnOnce(&mut H) -> Result<u64>) -> Returned {
    // SAFETY: `enter` has the host borrowed mutably, and does not touch it until the machine code returns.
    let host = unsafe { &mut *((*machine).jit.shared.host as *mut H) };
    let result = catch_unwind(AssertUnwindSafe(|| work(host)));
    let (machine, own) = host.parts();
    refresh(machine, own);
    machine.budget.earn(STEPS_PER_CALL_OUT);
    let error = match result {
        Ok(Ok(value)) => return Returned { value, is_unusual: machine.undefined.is_some().into() },
        Ok(Err(error)) => error,
        Err(panic) => {
            machine.jit.shared.panic = Some(panic);
            Details::unsupported("a panic")
        }
    };
    machine.jit.shared.failure = Some(error);
    Returned { value: 0, is_unusual: 1 }
}

/// Stands in for each function that has no machine code.
unsafe extern "C" fn call_out<H: Host>(
    machine: *mut Machine,
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    e: u64,
) -> Returned {
    let call = |host: &mut H| {
        let shared = &host.machine().jit.shared;
        let (function, count) = (crate::FunctionId(shared.callee as u32), (shared.callee >> 32) as usize);
        if count <= REGISTER_ARGUMENTS {
            return tiers::call_likely_native(host, function, &[a, b, c, d, e][..count]);
        }
        let mut arguments = [0; MAX_ARGUMENTS];
        arguments[..count].copy_from_slice(&shared.words[..count]);
        arguments[..REGISTER_ARGUMENTS].copy_from_slice(&[a, b, c, d, e]);
        host.call(function, &arguments[..count])
    };
    // SAFETY: only machine code calls this, with the machine that it was given.
    unsafe { serve(machine, call) }
}

unsafe extern "C" fn copy<H: Host>(machine: *mut Machine, to: u64, from: u64, size: usize) -> Returned {
    // SAFETY: as for `call_out`.
    unsafe { serve(machine, |host: &mut H| interpret::copy(host, to, from, size as u32).map(|()| 0)) }
}

unsafe extern "C" fn clear<H: Host>(machine: *mut Machine, to: u64, size: usize) -> Returned {
    // SAFETY: as for `call_out`.
    unsafe { serve(machine, |host: &mut H| interpret::clear(host, to, size as u32).map(|()| 0)) }
}

/// Finishes a call in the interpreter, and gives up its frame. [`Shared::words`] has the live registers.
unsafe extern "C" fn exit<H: Host>(machine: *mut Machine, hot: *const Hot, exit: *const Exit) -> Returned {
    // SAFETY: the machine keeps both for as long as it has the code that refers to them.
    let (hot, exit) = unsafe { (&*hot, &*exit) };
    let finish = |host: &mut H| {
        let machine = host.machine();
        let words: smallvec::SmallVec<[u64; 32]> = machine.jit.shared.words[..exit.registers.len()].into();
        let result = if exit.position == BEFORE_ENTRY {
            super::watch(host, hot, &words)
        } else {
            machine.depth += u32::from(!exit.has_counted_depth);
            let place = interpret::Resumption {
                position: exit.position,
                registers: &mut exit.registers.iter().copied().zip(words),
                failure: machine.jit.shared.failure.take(),
            };
            interpret::resume(host, &hot.code, place, hot.profile.watcher(&hot.code))
        };
        super::count_exit::<H>(host.machine(), hot);
        result
    };
    // SAFETY: as for `call_out`.
    unsafe { serve(machine, finish) }
}

/// A place where machine code hands over to the interpreter.
pub(super) struct Exit {
    pub position: usize,
    /// The interpreter's registers for the words that are handed over.
    pub registers: Box<[u32]>,
    pub has_counted_depth: bool,
}
