//! The interpreter's loop.

use super::executable::{Branch, Executable, MAX_ARGUMENTS, Step};
use super::{BRANCH_COUNTERS, Evaluate, Host, pointer};
use crate::error::{Details, Error, Result};
use crate::operator::Arithmetic;
use crate::scalar::Scalar;

pub(super) const MAX_CALL_DEPTH: u32 = 200;

/// Copying or clearing this much counts as a step.
const BYTES_PER_STEP: u32 = 256;

pub(super) fn run<H: Host>(host: &mut H, code: &Executable, arguments: &[u64]) -> Result<u64> {
    run_watched(host, code, arguments, |_, _| ())
}

/// `watch` is shown the position and the registers before each step.
#[inline(always)]
pub(super) fn run_watched<H: Host>(
    host: &mut H,
    code: &Executable,
    arguments: &[u64],
    watch: impl Fn(usize, &[u64]),
) -> Result<u64> {
    let machine = host.machine();
    if machine.depth >= MAX_CALL_DEPTH {
        return Err(too_deep());
    }
    let frame = machine.memory.push_frame(code.frame_size)?;
    machine.depth += 1;
    in_frame(host, code, frame, |host, registers| {
        for (register, &argument) in registers[..code.parameters].iter_mut().zip(arguments) {
            *register = argument;
        }
        execute(host, code, registers, 0, watch)
    })
}

/// Where machine code has left a call, whose frame is the topmost.
#[cfg(feature = "jit")]
pub(super) struct Resumption<'a> {
    pub position: usize,
    pub registers: &'a mut dyn Iterator<Item = (u32, u64)>,
    /// The error of the step before.
    pub failure: Option<Error>,
}

#[cfg(feature = "jit")]
pub(super) fn resume<H: Host>(
    host: &mut H,
    code: &Executable,
    Resumption { position, registers: given, failure }: Resumption,
    watch: impl Fn(usize, &[u64]),
) -> Result<u64> {
    let frame = host.machine().memory.stack_top - code.frame_size;
    in_frame(host, code, frame, |host, registers| {
        if let Some(error) = failure {
            return Err(error.at(code.locs[position - 1]));
        }
        if host.machine().depth > MAX_CALL_DEPTH {
            return Err(too_deep());
        }
        // Machine code does not start once there is any, so this has come from the call before.
        if let Some(error) = &mut host.machine().undefined {
            error.loc = error.loc.or(code.locs[position - 1]);
        }
        given.for_each(|(register, value)| registers[register as usize] = value);
        execute(host, code, registers, position, watch)
    })
}

/// Lends `work` the registers of a call, and then ends the call.
#[inline(always)]
fn in_frame<H: Host>(
    host: &mut H,
    code: &Executable,
    frame: usize,
    work: impl FnOnce(&mut H, &mut [u64]) -> Result<u64>,
) -> Result<u64> {
    let mut registers = code.spare.take();
    if registers.is_empty() {
        registers.clone_from(&code.initial);
    }
    for slot in &code.slots {
        registers[slot.register as usize] =
            pointer::to_stack(frame + slot.start, slot.size) + u64::from(slot.offset);
    }
    let outcome = work(host, &mut registers);
    code.spare.set(registers);
    let machine = host.machine();
    machine.depth -= 1;
    machine.memory.stack_top = frame;
    outcome
}

pub(super) fn copy<H: Host>(host: &mut H, to: u64, from: u64, size: u32) -> Result<()> {
    host.machine().steps += u64::from(size / BYTES_PER_STEP);
    host.copy_bytes(to, from, size as usize)
}

pub(super) fn clear<H: Host>(host: &mut H, to: u64, size: u32) -> Result<()> {
    host.machine().steps += u64::from(size / BYTES_PER_STEP);
    host.fill_bytes(to, 0, size as usize)
}

/// Notes undefined arithmetic, and gives the value to go on with if there is one.
#[cold]
fn go_on<H: Host>(host: &mut H, error: Error, value: Option<u64>) -> Result<u64> {
    let Some(value) = value else { return Err(error) };
    host.machine().undefined.get_or_insert(error);
    Ok(value)
}

#[cold]
fn too_deep() -> Error {
    Details::unsupported(format!("calls that nest more than {MAX_CALL_DEPTH} deep"))
}

#[cold]
fn out_of_steps() -> Error {
    Details::unsupported("an evaluation that does not end within its budget")
}

#[inline(always)]
fn execute<H: Host>(
    host: &mut H,
    code: &Executable,
    registers: &mut [u64],
    mut next: usize,
    watch: impl Fn(usize, &[u64]),
) -> Result<u64> {
    loop {
        let at = next;
        watch(at, registers);
        next += 1;
        macro_rules! reg {
            ($register:expr) => {
                registers[$register as usize]
            };
        }
        macro_rules! checked {
            ($result:expr) => {
                match $result {
                    Ok(value) => value,
                    Err(error) => return Err(Details::at(error, code.locs[at])),
                }
            };
        }
        macro_rules! load {
            ($ty:expr, $to:expr, $a:expr, $offset:expr) => {
                reg!($to) = checked!(host.load(reg!($a).wrapping_add($offset.into()), $ty))
            };
        }
        macro_rules! arithmetic {
            ($operation:expr, $ty:expr, $to:expr, $a:expr, $b:expr) => {
                reg!($to) = match $operation.apply($ty, reg!($a), reg!($b)) {
                    Ok(value) => value,
                    Err(error) => {
                        go_on(host, error.at(code.locs[at]), $operation.regardless($ty, reg!($a), reg!($b)))?
                    }
                }
            };
        }
        // Every loop and every recursion passes here, so this is where steps are counted.
        macro_rules! pass {
            ($counter:expr) => {{
                let machine = host.machine();
                let counter = &mut machine.counters[$counter % BRANCH_COUNTERS];
                *counter = counter.wrapping_add(1);
                machine.steps += 1;
                if machine.steps > machine.step_limit {
                    checked!(Err(out_of_steps()))
                }
            }};
        }
        macro_rules! branch {
            ($branch:expr, $ty:ty, $relation:tt) => {{
                let Branch { a, b, to, site } = $branch;
                if (reg!(a) as $ty) $relation (reg!(b) as $ty) {
                    pass!(site as usize ^ 1);
                    next = to as usize;
                } else {
                    pass!(site as usize);
                }
            }};
        }
        match code.steps[at] {
            Step::Move { to, a } => reg!(to) = reg!(a),
            Step::Add { to, a, b } => reg!(to) = reg!(a).wrapping_add(reg!(b)),
            Step::And { to, a, b } => reg!(to) = reg!(a) & reg!(b),
            Step::Multiply { to, a, b } => reg!(to) = reg!(a).wrapping_mul(reg!(b)),
            Step::AddInt { to, a, b } => arithmetic!(Arithmetic::Add, Scalar::I32, to, a, b),
            Step::Subtract { to, a, b } => reg!(to) = reg!(a).wrapping_sub(reg!(b)),
            Step::Or { to, a, b } => reg!(to) = reg!(a) | reg!(b),
            Step::ShiftRight { to, a, count } => reg!(to) = reg!(a).wrapping_shr(count.into()),
            Step::Truncate { to, a, unused, signed } => {
                let (top, unused) = (reg!(a).wrapping_shl(unused.into()), u32::from(unused));
                reg!(to) =
                    if signed { (top as i64).wrapping_shr(unused) as u64 } else { top.wrapping_shr(unused) };
            }
            Step::Arithmetic { operation, ty, to, a, b } => arithmetic!(operation, ty, to, a, b),
            Step::Compare { relation, ty, to, a, b } => {
                reg!(to) = relation.holds(ty, reg!(a), reg!(b)).into()
            }
            Step::Convert { from, ty, to, a } => reg!(to) = ty.convert(from, reg!(a)),
            Step::Bound { to, a, length } => reg!(to) = checked!(bound(reg!(a), length)),
            Step::LoadByte { to, a, offset } => load!(Scalar::U8, to, a, offset),
            Step::LoadHalf { to, a, offset } => load!(Scalar::U16, to, a, offset),
            Step::LoadInt { to, a, offset } => load!(Scalar::I32, to, a, offset),
            Step::LoadUnsigned { to, a, offset } => load!(Scalar::U32, to, a, offset),
            Step::LoadWord { to, a, offset } => load!(Scalar::U64, to, a, offset),
            Step::Load { ty, to, a, offset } => load!(ty, to, a, offset),
            Step::StoreWord { a, offset, b } => {
                checked!(host.store(reg!(a).wrapping_add(offset.into()), Scalar::U64, reg!(b)))
            }
            Step::Store { ty, a, offset, b } => {
                checked!(host.store(reg!(a).wrapping_add(offset.into()), ty, reg!(b)))
            }
            Step::CopyBytes { to, from, size } => checked!(copy(host, reg!(to), reg!(from), size)),
            Step::ZeroBytes { to, size } => checked!(clear(host, reg!(to), size)),
            Step::Call { to, callee, first, count } => {
                pass!(0);
                let sources = &code.arguments[first as usize..][..count as usize];
                reg!(to) = checked!(match count {
                    0..=6 => call::<H, 6>(host, reg!(callee), sources, registers),
                    _ => call::<H, MAX_ARGUMENTS>(host, reg!(callee), sources, registers),
                });
                if let Some(error) = &mut host.machine().undefined {
                    error.loc = error.loc.or(code.locs[at]);
                }
            }
            Step::Jump(to) => {
                if to as usize <= at {
                    pass!(0);
                }
                next = to as usize;
            }
            Step::IfEqual(test) => branch!(test, u64, ==),
            Step::IfUnequal(test) => branch!(test, u64, !=),
            Step::IfLess(test) => branch!(test, i64, <),
            Step::IfNotLess(test) => branch!(test, i64, >=),
            Step::IfBelow(test) => branch!(test, u64, <),
            Step::IfNotBelow(test) => branch!(test, u64, >=),
            Step::Switch { a, table, site } => {
                let (table, value) = (&code.tables[table as usize], reg!(a) as i64);
                let case = table
                    .cases
                    .get(table.cases.partition_point(|case| case.high < value))
                    .filter(|case| case.low <= value);
                next = case.map_or(table.default, |case| case.target.0) as usize;
                pass!(site as usize + next);
            }
            Step::Return(a) => return Ok(reg!(a)),
            Step::Trap(index) => checked!(Err(code.traps[index as usize].clone())),
        }
    }
}

#[inline(always)]
fn call<H: Host, const MOST: usize>(
    host: &mut H,
    callee: u64,
    sources: &[u32],
    registers: &[u64],
) -> Result<u64> {
    let mut arguments = [0; MOST];
    for (argument, &source) in arguments.iter_mut().zip(sources) {
        *argument = registers[source as usize];
    }
    host.call_pointer(callee, &arguments[..sources.len()])
}

#[inline(always)]
fn bound(index: u64, length: u32) -> Result<u64> {
    #[cold]
    fn outside(index: i64, length: u32) -> Error {
        Details::undefined(format!("index {index} in an array of {length}"))
    }
    if index < u64::from(length) { Ok(index) } else { Err(outside(index as i64, length)) }
}
