//! Which code a call runs, and when it is optimized.

use super::executable::Executable;
use super::trace::{self, Callee};
use super::{Host, Machine, interpret, statics};
use crate::error::{Details, Result};
use crate::ir::{Body, FunctionId, Op, Operand};
use crate::optimize::{Context, optimize};
use crate::scalar::Scalar;
use crate::sema::Compiled;
use std::rc::Rc;

/// A function is optimized with what has run by then, and once more much later. Optimizing takes time in
/// proportion to its length, so these are calls for each of its instructions.
const THRESHOLDS: [u32; 2] = [4, 400];

/// A callee that is longer than this before optimization will hardly be short enough to inline after it.
const MAX_CALLEE: usize = 600;

/// Optimizing a function first optimizes its callees, this deep.
const MAX_NESTING: u32 = 12;

#[derive(Default)]
pub(super) struct Entry {
    code: Code,
    calls_left: u32,
    length: u32,
    optimized: Option<Rc<Body>>,
    /// How many times it was optimized.
    tier: usize,
    #[cfg(feature = "jit")]
    pub jit: super::jit::Slot,
}

#[derive(Default)]
enum Code {
    #[default]
    Unresolved,
    Native(u32),
    Interpreted(Rc<Executable>),
    Traced(Callee),
    Probe,
}

/// A routine.
pub(super) struct Defined {
    body: Rc<Body>,
    pub may_be_inlined: bool,
}

pub(super) fn define(machine: &mut Machine, function: FunctionId, routine: crate::Routine) {
    #[cfg(feature = "jit")]
    machine.drop_machine_code(function);
    *entry(machine, function) = Entry::default();
    machine
        .routines
        .insert(function, Defined { body: Rc::new(routine.body), may_be_inlined: routine.may_be_inlined });
}

pub(super) fn entry(machine: &mut Machine, function: FunctionId) -> &mut Entry {
    if machine.functions.len() <= function.0 as usize {
        machine.functions.resize_with(function.0 as usize + 1, Entry::default);
    }
    &mut machine.functions[function.0 as usize]
}

#[inline(always)]
pub(super) fn call<H: Host>(host: &mut H, function: FunctionId, arguments: &[u64]) -> Result<u64> {
    let machine = host.machine();
    match machine.functions.get(function.0 as usize) {
        #[cfg(feature = "jit")]
        Some(&Entry { jit: super::jit::Slot { entry: Some(entry), .. }, .. })
            if machine.runs_machine_code() =>
        {
            super::jit::enter(host, entry, arguments)
        }
        _ => call_interpreted(host, function, arguments),
    }
}

/// The same, for a caller that would have gone to machine code itself.
#[cfg(feature = "jit")]
#[inline(always)]
pub(super) fn call_likely_native<H: Host>(
    host: &mut H,
    function: FunctionId,
    arguments: &[u64],
) -> Result<u64> {
    match host.machine().functions.get(function.0 as usize) {
        Some(&Entry { code: Code::Native(native), .. }) => host.call_native(native, arguments),
        _ => call(host, function, arguments),
    }
}

#[inline(never)]
fn call_interpreted<H: Host>(host: &mut H, function: FunctionId, arguments: &[u64]) -> Result<u64> {
    loop {
        let machine = host.machine();
        match machine.functions.get_mut(function.0 as usize) {
            Some(Entry { code: Code::Interpreted(code), calls_left: calls_left @ 1.., .. }) => {
                let code = code.clone();
                *calls_left -= u32::from(!machine.is_plain);
                #[cfg(feature = "jit")]
                if machine.runs_machine_code()
                    && let Some(result) = super::jit::call(host, function, arguments)
                {
                    return result;
                }
                return interpret::run(host, &code, arguments);
            }
            Some(&mut Entry { code: Code::Native(native), .. }) if !machine.memory.sealed => {
                return host.call_native(native, arguments);
            }
            _ if machine.tracer.is_some() => return call_traced(host, function, arguments),
            _ => prepare(host, function)?,
        }
    }
}

/// Nothing is optimized while a trace is taken.
#[cold]
#[inline(never)]
fn call_traced<H: Host>(host: &mut H, function: FunctionId, arguments: &[u64]) -> Result<u64> {
    let machine = host.machine();
    if !matches!(entry(machine, function).code, Code::Traced(_) | Code::Probe) {
        entry(machine, function).code = traced_code(machine, function)?;
    }
    let sealed = machine.memory.sealed;
    match &entry(machine, function).code {
        Code::Traced(Callee::Native(_)) if sealed => {
            Err(Details::unsupported("a value that is not constant"))
        }
        Code::Traced(callee) => {
            let callee = callee.clone();
            trace::call(host, function, callee, arguments)
        }
        _ => trace::probe(machine, arguments),
    }
}

fn traced_code(machine: &Machine, function: FunctionId) -> Result<Code> {
    let mut program = machine.program.borrow_mut();
    if function == program.probe_function() {
        return Ok(Code::Probe);
    }
    let mut compiled = program.compiled(function)?;
    let place = program.body_start(function).and_then(|loc| program.place(loc));
    if place.zip(machine.tracer.as_ref()).is_some_and(|(place, tracer)| (tracer.probes)(&place.path)) {
        compiled = program.compiled_with_probes(function)?;
    }
    Ok(Code::Traced(match compiled {
        Compiled::Native(native) => Callee::Native(native),
        Compiled::Body(body) => Callee::Code(Rc::new(Executable::new(&body))),
    }))
}

#[cold]
#[inline(never)]
fn prepare<H: Host>(host: &mut H, function: FunctionId) -> Result<()> {
    let machine = host.machine();
    let compiled = match machine.routines.get(&function).filter(|_| !machine.is_plain) {
        Some(routine) => Compiled::Body(routine.body.clone()),
        None => machine.program.borrow_mut().compiled(function)?,
    };
    let is_plain = machine.is_plain;
    let entry = entry(machine, function);
    match (compiled, &entry.code) {
        (Compiled::Native(native), Code::Unresolved) => entry.code = Code::Native(native),
        (Compiled::Native(_), _) => return Err(Details::unsupported("a value that is not constant")),
        (Compiled::Body(body), Code::Unresolved) => {
            entry.code = Code::Interpreted(Rc::new(Executable::new(
                entry.optimized.as_ref().filter(|_| !is_plain).unwrap_or(&body),
            )));
            entry.length = body.code.len() as u32 + 32;
            entry.calls_left = entry.length.saturating_mul(THRESHOLDS[0]);
        }
        (Compiled::Body(_), _) => optimize_now(host, function),
    }
    Ok(())
}

pub(super) fn optimize_now<H: Host>(host: &mut H, function: FunctionId) {
    let tier = (entry(host.machine(), function).tier + 1).min(THRESHOLDS.len());
    if let Some(body) = Optimizer::new(host, tier, false).optimized(function) {
        let entry = entry(host.machine(), function);
        entry.code = Code::Interpreted(Rc::new(Executable::new(&body)));
    }
    let entry = entry(host.machine(), function);
    entry.calls_left =
        THRESHOLDS.get(tier).map_or(u32::MAX, |&calls| calls.saturating_mul(entry.length.max(1)));
}

/// The function's code at the last tier, and how many instructions were optimized to get it.
#[cfg(feature = "jit")]
pub(super) fn best_body<H: Host>(host: &mut H, function: FunctionId) -> Option<(Rc<Body>, usize)> {
    let mut optimizer = Optimizer::new(host, THRESHOLDS.len(), false);
    Some((optimizer.optimized(function)?, optimizer.instructions))
}

/// The same for code that has changed since it was optimized.
#[cfg(feature = "jit")]
pub(super) fn optimize_again<H: Host>(host: &mut H, body: &Body) -> (Rc<Body>, usize) {
    let mut optimizer = Optimizer { nesting: 1, ..Optimizer::new(host, THRESHOLDS.len(), false) };
    (Rc::new(optimize(body, &mut optimizer)), optimizer.instructions + body.code.len())
}

pub(super) fn constant_result<H: Host>(host: &mut H, function: FunctionId) -> Result<Option<u64>> {
    let Compiled::Body(body) = host.machine().program.borrow_mut().compiled(function)? else {
        return Ok(None);
    };
    let mut body = optimize(&body, &mut Optimizer::new(host, 1, true));
    let mut results = body.code.iter().filter_map(|insn| match insn.op {
        Op::Return(value) => Some(value.constant()),
        Op::Trap(_) => Some(None),
        _ => None,
    });
    if let Some(Some(first)) = results.next()
        && results.all(|other| other == Some(first))
    {
        return Ok(Some(first));
    }
    let (parameters, mut uses_parameters) = (body.parameters, false);
    for insn in &mut body.code {
        insn.op.for_operands(|operand| {
            uses_parameters |= matches!(operand, Operand::Reg(reg) if reg.0 < parameters)
        });
    }
    if uses_parameters {
        return Ok(None);
    }
    let machine = host.machine();
    let (sealed, steps) =
        (std::mem::replace(&mut machine.memory.sealed, true), std::mem::take(&mut machine.steps));
    let result = interpret::run(host, &Executable::new(&body), &[]);
    (host.machine().memory.sealed, host.machine().steps) = (sealed, steps);
    Ok(result.ok())
}

struct Optimizer<'a, H> {
    host: &'a mut H,
    tier: usize,
    /// Whether variables that nothing has touched yet are initialized to learn their values.
    eager: bool,
    nesting: u32,
    instructions: usize,
}

impl<'a, H> Optimizer<'a, H> {
    fn new(host: &'a mut H, tier: usize, eager: bool) -> Self {
        Optimizer { host, tier, eager, nesting: 0, instructions: 0 }
    }
}

impl<H: Host> Context for Optimizer<'_, H> {
    fn frozen_value(&mut self, address: u64, ty: Scalar) -> Option<u64> {
        if self.eager {
            statics::touch(self.host, address).ok()?;
        }
        statics::frozen_value(self.host.machine(), address, ty)
    }

    fn optimized(&mut self, function: FunctionId) -> Option<Rc<Body>> {
        let machine = self.host.machine();
        let plain = match machine.routines.get(&function) {
            Some(routine) => (routine.may_be_inlined || self.nesting == 0).then(|| routine.body.clone())?,
            None => machine.program.borrow_mut().compiled_cheaply(function)?,
        };
        let known = entry(self.host.machine(), function);
        if known.tier >= self.tier
            || self.nesting >= MAX_NESTING
            || (self.nesting > 0 && plain.code.len() > MAX_CALLEE)
        {
            return known.optimized.clone();
        }
        // Set first, so that a recursive function finds its older code or none.
        known.tier = self.tier;
        self.nesting += 1;
        let body = Rc::new(optimize(&plain, self));
        self.nesting -= 1;
        self.instructions += plain.code.len() + body.code.len();
        entry(self.host.machine(), function).optimized = Some(body.clone());
        Some(body)
    }
}
