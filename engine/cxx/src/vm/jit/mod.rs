//! The last tier: machine code, made with Cranelift.
//!
//! The interpreter first watches a hot function, and only what it saw is compiled: the blocks that ran, and
//! for each access the kinds of memory that it reached. Everything else, every failed check included, is an
//! exit: the interpreter finishes the call. So machine code words no error, and cannot word one differently.

mod access;
mod arithmetic;
mod boundary;
mod calls;
mod code_space;
mod liveness;
mod profile;
mod switch;
mod translate;

pub(super) use boundary::enter;

use super::executable::Executable;
use super::{Host, Machine, interpret, tiers};
use crate::error::Result;
use crate::ir::{Body, FunctionId};
use crate::optimize::inline_chosen;
use profile::Profile;
use std::cell::Cell;
use std::num::NonZeroUsize;
use std::rc::Rc;

/// After so many calls a function is watched, and after as many more its calls are inlined or it is compiled.
const CALLS_PER_STAGE: u32 = 128;

/// So many exits are borne before the first recompilation.
const EXITS: u32 = 128;

/// Tables and the like, which are not worth it.
const MAX_LENGTH: usize = 20_000;

/// A call is hot if it is made at least once in this many calls of its function.
const CALLS_PER_HOT_CALL: u32 = 16;
const MAX_INLININGS: u32 = 2;
const MAX_REACHED_TO_INLINE: usize = 160;
const MAX_LENGTH_AFTER_INLINING: usize = 6000;

/// For functions that are not known yet. A call through a pointer to one beyond these is left to the interpreter.
const SPARE_ENTRIES: usize = 1024;

/// In the unit of a [`Budget`](super::Budget).
const COST_TO_OPTIMIZE_INSTRUCTION: u64 = 200;
const COST_TO_COMPILE_INSTRUCTION: u64 = 1500;
const COST_TO_COMPILE_FUNCTION: u64 = 20_000;

/// What a machine keeps for this tier.
#[derive(Default)]
pub(super) struct State {
    shared: boundary::Shared,
    compiler: Option<Box<code_space::Compiler>>,
    /// What machine code jumps to in order to call each function.
    entries: Vec<usize>,
    /// Machine code refers to these, and code that has been replaced may still be running.
    kept: Vec<Rc<Hot>>,
    exits: Vec<Rc<boundary::Exit>>,
}

/// What a machine keeps for one function.
#[derive(Default)]
pub(super) struct Slot {
    pub entry: Option<NonZeroUsize>,
    hot: Option<Rc<Hot>>,
    calls: u32,
}

/// A function that is being watched, or that has been compiled.
struct Hot {
    function: FunctionId,
    body: Rc<Body>,
    code: Executable,
    profile: Profile,
    /// How often its hot calls have been inlined, each time after it was watched anew.
    inlinings: u32,
    exits: Cell<u32>,
    compilations: Cell<u32>,
}

impl Machine {
    pub(super) fn drop_machine_code(&mut self, function: FunctionId) {
        tiers::entry(self, function).jit = Slot::default();
        if let Some(entry) = self.jit.entries.get_mut(function.0 as usize) {
            *entry = self.jit.shared.call_out;
        }
    }

    /// Where machine code finds the function. The table is made to cover the others that have been called, too.
    fn link(&mut self, function: FunctionId) -> &mut usize {
        let length = self.functions.len().max(function.0 as usize + 1);
        if self.jit.entries.len() < length {
            self.jit.entries.resize(length + SPARE_ENTRIES, self.jit.shared.call_out);
            self.memory.moved = true;
        }
        &mut self.jit.entries[function.0 as usize]
    }
}

/// Counts a call of a function without machine code, and runs it if it is being watched.
#[inline]
pub(super) fn call<H: Host>(host: &mut H, function: FunctionId, arguments: &[u64]) -> Option<Result<u64>> {
    let machine = host.machine();
    let slot = &mut machine.functions[function.0 as usize].jit;
    slot.calls = slot.calls.saturating_add(1);
    if machine.budget.is_due(slot.calls, CALLS_PER_STAGE, 0) {
        slot.calls = 0;
        advance(host, function);
    }
    let slot = &host.machine().functions[function.0 as usize].jit;
    let hot = slot.hot.clone()?;
    Some(match slot.entry {
        Some(entry) => enter(host, entry, arguments),
        None => watch(host, &hot, arguments),
    })
}

fn watch<H: Host>(host: &mut H, hot: &Hot, arguments: &[u64]) -> Result<u64> {
    interpret::run_watched(host, &hot.code, arguments, hot.profile.watcher(&hot.code))
}

#[cold]
fn advance<H: Host>(host: &mut H, function: FunctionId) {
    let watched = host.machine().functions[function.0 as usize].jit.hot.clone();
    let (body, optimized) = match &watched {
        None => match tiers::best_body(host, function) {
            Some(best) => best,
            None => return,
        },
        Some(hot) => match with_hot_calls_inlined(host.machine(), hot) {
            Some(body) => tiers::optimize_again(host, &body),
            None => return compile::<H>(host.machine(), hot),
        },
    };
    let machine = host.machine();
    machine.budget.spend(COST_TO_OPTIMIZE_INSTRUCTION * optimized as u64);
    if body.code.len() <= MAX_LENGTH || watched.is_some() {
        let code = Executable::new(&body);
        let (profile, exits, compilations) = (Profile::new(&code), Cell::new(0), Cell::new(0));
        let inlinings = watched.map_or(0, |hot| hot.inlinings + 1);
        let hot = Rc::new(Hot { function, body, code, profile, inlinings, exits, compilations });
        machine.functions[function.0 as usize].jit.hot = Some(hot);
    }
}

/// Only what runs is compiled, so a callee counts for the part of it that has run.
fn with_hot_calls_inlined(machine: &Machine, hot: &Hot) -> Option<Body> {
    if hot.inlinings == MAX_INLININGS {
        return None;
    }
    let mut length = hot.body.code.len();
    inline_chosen(&hot.body, |position, function| {
        let callee = machine.functions.get(function.0 as usize)?.jit.hot.as_ref()?;
        let is_chosen = hot.profile.hits(position) >= hot.profile.hits(0).div_ceil(CALLS_PER_HOT_CALL)
            && function != hot.function
            && machine.routines.get(&function).is_none_or(|routine| routine.may_be_inlined)
            && callee.profile.reached() <= MAX_REACHED_TO_INLINE
            && length + callee.body.code.len() <= MAX_LENGTH_AFTER_INLINING;
        length += if is_chosen { callee.body.code.len() } else { 0 };
        is_chosen.then(|| callee.body.clone())
    })
}

/// Compiles a function again if its code is often left, and the interpreter has since seen something new.
fn count_exit<H: Host>(machine: &mut Machine, hot: &Hot) {
    hot.exits.set(hot.exits.get().saturating_add(1));
    let versions = hot.compilations.get().saturating_sub(1);
    if machine.budget.is_due(hot.exits.get(), EXITS, versions) && machine.runs_machine_code() {
        let current = machine.functions[hot.function.0 as usize].jit.hot.clone();
        if let Some(current) = current.filter(|current| std::ptr::eq(&**current, hot)) {
            compile::<H>(machine, &current);
        }
    }
}

/// A function that cannot be compiled goes on in the interpreter.
#[cold]
fn compile<H: Host>(machine: &mut Machine, hot: &Rc<Hot>) {
    hot.exits.set(0);
    if !hot.profile.take_news() {
        return;
    }
    machine.jit.shared.serve::<H>();
    machine
        .budget
        .spend(COST_TO_COMPILE_FUNCTION + COST_TO_COMPILE_INSTRUCTION * hot.profile.reached() as u64);
    let Some(mut compiler) = machine.jit.compiler.take().or_else(code_space::Compiler::new) else { return };
    let entry = compiler.compile(|builder| translate::translate(builder, machine, hot));
    machine.jit.compiler = Some(compiler);
    if let Some(entry) = entry {
        if hot.compilations.replace(hot.compilations.get() + 1) == 0 {
            machine.jit.kept.push(hot.clone());
        }
        machine.functions[hot.function.0 as usize].jit.entry = Some(entry);
        *machine.link(hot.function) = entry.get();
    }
}
