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
use profile::Profile;
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::num::NonZeroUsize;
use std::rc::Rc;

/// A function is considered each time that it has been called this often.
const CALLS_PER_REVIEW: u32 = 128;

/// So many exits are borne before the first recompilation, and twice as many before each further one.
const EXITS: u32 = 64;

/// Tables and the like, which are not worth it.
const MAX_LENGTH: usize = 20_000;

/// Costs are in the steps that evaluation could take in the same time, which is some 5 ns each. Compiling is
/// paid for by the steps taken so far, so it never takes much longer than the work that it speeds up.
const COST_TO_OPTIMIZE_INSTRUCTION: u64 = 300;
const COST_TO_COMPILE_INSTRUCTION: u64 = 1500;
const COST_TO_COMPILE_FUNCTION: u64 = 20_000;

/// What a machine keeps for this tier.
#[derive(Default)]
pub(super) struct State {
    shared: boundary::Shared,
    compiler: Option<Box<code_space::Compiler>>,
    /// What machine code jumps to in order to call each function.
    links: FxHashMap<FunctionId, Box<Cell<usize>>>,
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
    exits: Cell<u32>,
    compilations: Cell<u32>,
}

impl Machine {
    pub(super) fn drop_machine_code(&mut self, function: FunctionId) {
        tiers::entry(self, function).jit = Slot::default();
        if let Some(link) = self.jit.links.get(&function) {
            link.set(self.jit.shared.call_out);
        }
    }
}

/// Counts a call of a function without machine code, and runs it if it is being watched.
#[inline]
pub(super) fn call<H: Host>(host: &mut H, function: FunctionId, arguments: &[u64]) -> Option<Result<u64>> {
    let machine = host.machine();
    let period = if machine.is_eager { 2 } else { CALLS_PER_REVIEW };
    let slot = &mut machine.functions[function.0 as usize].jit;
    slot.calls += 1;
    if slot.calls >= period {
        slot.calls = 0;
        review(host, function);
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
fn review<H: Host>(host: &mut H, function: FunctionId) {
    if !host.machine().can_afford_to_compile() {
        return;
    }
    if let Some(hot) = host.machine().functions[function.0 as usize].jit.hot.clone() {
        return compile::<H>(host.machine(), &hot);
    }
    let Some((body, optimized)) = tiers::best_body(host, function) else { return };
    let machine = host.machine();
    machine.spent += COST_TO_OPTIMIZE_INSTRUCTION * optimized as u64;
    if body.code.len() <= MAX_LENGTH {
        let code = Executable::new(&body);
        let (profile, exits, compilations) = (Profile::new(&code), Cell::new(0), Cell::new(0));
        let hot = Rc::new(Hot { function, body, code, profile, exits, compilations });
        machine.functions[function.0 as usize].jit.hot = Some(hot);
    }
}

/// Compiles a function again if its code is often left, and the interpreter has since seen something new.
fn count_exit<H: Host>(machine: &mut Machine, hot: &Hot) {
    hot.exits.set(hot.exits.get().saturating_add(1));
    let borne = if machine.is_eager { 1 } else { EXITS } << hot.compilations.get().min(16);
    if hot.exits.get() >= borne && machine.can_afford_to_compile() && machine.runs_machine_code() {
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
    machine.spent += COST_TO_COMPILE_FUNCTION + COST_TO_COMPILE_INSTRUCTION * hot.profile.reached() as u64;
    let Some(mut compiler) = machine.jit.compiler.take().or_else(code_space::Compiler::new) else { return };
    let entry = compiler.compile(|builder| translate::translate(builder, machine, hot));
    machine.jit.compiler = Some(compiler);
    if let Some(entry) = entry {
        if hot.compilations.replace(hot.compilations.get() + 1) == 0 {
            machine.jit.kept.push(hot.clone());
        }
        machine.functions[hot.function.0 as usize].jit.entry = Some(entry);
        machine.jit.link(hot.function).set(entry.get());
    }
}

impl State {
    fn link(&mut self, function: FunctionId) -> &Cell<usize> {
        self.links.entry(function).or_insert_with(|| Box::new(Cell::new(self.shared.call_out)))
    }
}
