//! Global objects get their values on first access, which is the slow path of every load and store.

use super::executable::Executable;
use super::memory::{Access, Extent};
use super::pointer::{self, Target};
use super::{Evaluate, Host, Machine, interpret};
use crate::error::{Error, Result};
use crate::ir::GlobalId;
use crate::scalar::Scalar;
use crate::sema::Variable;

/// An initializer runs once, and may fill a table by register and mode.
const INITIALIZER_STEPS: u64 = 20_000_000;

#[derive(Default, Clone)]
pub(super) enum State {
    #[default]
    Untouched,
    Ready,
    Failed(Error),
}

/// The state of the machine that is not in force: as it is before `main`, or as it is after.
#[derive(Default)]
pub(super) struct StartUp {
    before_main: bool,
    variables: Vec<(GlobalId, Vec<u8>)>,
    /// Optimized code has the values of those variables in it.
    functions: Vec<super::tiers::Entry>,
}

pub(super) fn set_in_main(machine: &mut Machine, address: u64) {
    if let Some(id) = global(address) {
        let zeros = vec![0; extent(machine, id).size as usize];
        machine.start_up.variables.push((id, zeros));
    }
}

/// Goes to the time before `main` or to that after, and says which it was.
fn travel(machine: &mut Machine, before_main: bool) -> bool {
    let other = &mut machine.start_up;
    if other.before_main != before_main {
        std::mem::swap(&mut machine.functions, &mut other.functions);
        for (id, bytes) in &mut other.variables {
            machine.memory.statics[machine.memory.globals[id.0 as usize].range()].swap_with_slice(bytes);
        }
    }
    std::mem::replace(&mut other.before_main, before_main)
}

fn global(address: u64) -> Option<GlobalId> {
    if let (Target::Global(index), _) = pointer::target(address) {
        Some(GlobalId(index as u32))
    } else {
        None
    }
}

fn extent(machine: &mut Machine, id: GlobalId) -> &mut Extent {
    machine.memory.global(id.0 as usize)
}

fn state(machine: &mut Machine, id: GlobalId) -> &mut State {
    if machine.globals.len() <= id.0 as usize {
        machine.globals.resize_with(id.0 as usize + 1, State::default);
    }
    &mut machine.globals[id.0 as usize]
}

pub(super) fn freeze(machine: &mut Machine, address: u64) {
    if let Some(id) = global(address) {
        extent(machine, id).allow(Access::Frozen);
        // Machine code may have stores to it, with no check.
        #[cfg(feature = "jit")]
        (0..machine.functions.len() as u32).for_each(|id| machine.drop_machine_code(crate::FunctionId(id)));
    }
}

/// Initializes the object at `address`, if it is a global that needs it.
pub(super) fn touch<H: Host>(host: &mut H, address: u64) -> Result<()> {
    let Some(id) = global(address) else { return Ok(()) };
    match host.machine().globals.get(id.0 as usize) {
        Some(State::Ready) => return Ok(()),
        Some(State::Failed(error)) => return Err(error.clone()),
        _ => {}
    }
    let Some(variable) = host.machine().program.borrow_mut().global_variable(id) else { return Ok(()) };
    // What an initializer costs or touches has nothing to do with the evaluation that happens to need it.
    let machine = host.machine();
    let (sealed, steps) = (std::mem::take(&mut machine.memory.sealed), std::mem::take(&mut machine.steps));
    let undefined = machine.undefined.take();
    let step_limit = machine.step_limit;
    machine.step_limit = step_limit.max(INITIALIZER_STEPS);
    let time = travel(machine, false);
    let outcome = host.lastingly(|host| initialize(host, id, &variable));
    travel(host.machine(), time);
    let machine = host.machine();
    (machine.memory.sealed, machine.steps, machine.undefined) = (sealed, steps, undefined);
    machine.step_limit = step_limit;
    if let Err(error) = &outcome {
        *extent(machine, id) = Extent::default();
        *state(machine, id) = State::Failed(error.clone());
    }
    outcome
}

fn initialize<H: Host>(host: &mut H, id: GlobalId, variable: &Variable) -> Result<()> {
    let program = host.machine().program.clone();
    let text = program.borrow_mut().global_text(id);
    let given = match text {
        Some(text) => Some(text.to_vec()),
        None if variable.is_local || variable.in_library => None,
        None => host.supply(variable)?,
    };
    if let Some(bytes) = given {
        host.machine()
            .memory
            .place_global(id.0 as usize, bytes.len(), Access::Frozen)?
            .copy_from_slice(&bytes);
        *state(host.machine(), id) = State::Ready;
        return Ok(());
    }
    let definition = program.borrow_mut().global_definition(id)?;
    let access = host.admit(&definition)?;
    if let State::Ready = state(host.machine(), id) {
        // The host ran code that needed the variable too.
        return Ok(());
    }
    let (initializer, size) = program.borrow_mut().global_initializer(id)?;
    host.machine().memory.place_global(id.0 as usize, size as usize, Access::Mutable)?;
    *state(host.machine(), id) = State::Ready;
    travel(host.machine(), !variable.is_local && !definition.variable.in_library);
    interpret::run(host, &Executable::new(&initializer), &[])?;
    extent(host.machine(), id).allow(access);
    Ok(())
}

#[cold]
pub(super) fn refusal(machine: &Machine, own: &[u8], address: u64, length: usize) -> Error {
    let name = global(address).and_then(|id| machine.program.borrow_mut().global_variable(id));
    machine.memory.refusal(own, address, length, name.map(|variable| variable.name))
}

#[cold]
#[inline(never)]
pub(super) fn load_untouched<H: Host>(host: &mut H, address: u64, ty: Scalar) -> Result<u64> {
    touch(host, address)?;
    let (machine, own) = host.parts();
    machine.memory.load(own, address, ty).ok_or_else(|| refusal(machine, own, address, ty.size() as usize))
}

#[inline(always)]
pub(super) fn write<H: Host>(
    host: &mut H,
    address: u64,
    length: usize,
    journaled: bool,
    change: impl FnOnce(&mut [u8]),
) -> Result<()> {
    let (machine, own) = host.parts();
    match machine.memory.bytes_mut(own, address, length, journaled) {
        Some(bytes) => change(bytes),
        None => change(untouched_bytes(host, address, length, journaled)?),
    }
    Ok(())
}

#[cold]
#[inline(never)]
fn untouched_bytes<H: Host>(host: &mut H, address: u64, length: usize, journaled: bool) -> Result<&mut [u8]> {
    let touched = touch(host, address);
    let (machine, own) = host.parts();
    let memory = &mut machine.memory;
    if let (Some(thawed), Some(GlobalId(index))) = (&mut memory.thawed, global(address)) {
        if touched.is_err() {
            memory.discarded.resize(length.min(1 << 20), 0);
            return Ok(&mut machine.memory.discarded);
        }
        if let Some(extent) = memory.globals.get_mut(index as usize).filter(|extent| extent.is_frozen()) {
            thawed.push((index as usize, memory.statics[extent.range()].to_vec()));
            extent.allow(Access::Mutable);
        }
    }
    touched?;
    let refused = refusal(machine, own, address, length);
    machine.memory.bytes_mut(own, address, length, journaled).ok_or(refused)
}

/// The value at `address`, if that is in a frozen variable that has been initialized.
pub(super) fn frozen_value(machine: &Machine, address: u64, ty: Scalar) -> Option<u64> {
    let extent = match pointer::target(address).0 {
        Target::Global(index) => machine.memory.globals.get(index)?,
        Target::Lasting(index) => machine.memory.lasting.get(index)?,
        _ => return None,
    };
    machine.memory.load(&[], address, ty).filter(|_| extent.is_frozen())
}
