//! Running a program. A function starts as it was lowered; once it has been called often it is optimized
//! for this machine's frozen variables, and at last compiled to machine code.

mod budget;
mod executable;
mod format;
mod interpret;
#[cfg(feature = "jit")]
mod jit;
mod memory;
pub(crate) mod pointer;
mod statics;
mod tiers;
pub mod trace;

pub use budget::Budget;
pub use memory::Access;

use crate::error::{Details, Result};
use crate::ir::FunctionId;
use crate::scalar::Scalar;
use crate::sema::{Definition, Program, Variable};
use memory::{Memory, put};
use std::cell::RefCell;
use std::rc::Rc;

/// Bytes that are mostly too few to need the heap.
pub type Text = smallvec::SmallVec<[u8; 128]>;

pub const BRANCH_COUNTERS: usize = 1 << 15;

/// Branches and calls that one evaluation may take between resets.
const STEP_LIMIT: u64 = 2_000_000;

/// What the host does for one evaluation takes about as long as so many steps.
const STEPS_PER_RESET: u64 = 8;

/// The state of one run of a program. Several machines can share a program.
pub struct Machine {
    program: Rc<RefCell<Program>>,
    memory: Memory,
    globals: Vec<statics::State>,
    functions: Vec<tiers::Entry>,
    /// The table that is not in force: that of [`Evaluate::plainly`], or while that runs the usual one.
    other_functions: Vec<tiers::Entry>,
    routines: rustc_hash::FxHashMap<FunctionId, tiers::Defined>,
    is_plain: bool,
    /// Only the interpreter keeps the branch counters.
    is_counting: bool,
    pub budget: Budget,
    #[cfg(feature = "jit")]
    jit: jit::State,
    start_up: statics::StartUp,
    counters: Box<[u8; BRANCH_COUNTERS]>,
    steps: u64,
    step_limit: u64,
    depth: u32,
    /// The first overflow or oversized shift since the last reset.
    undefined: Option<crate::Error>,
    tracer: Option<trace::Tracer>,
}

impl Machine {
    pub fn new(program: Rc<RefCell<Program>>) -> Machine {
        let counters = Box::new([0; BRANCH_COUNTERS]);
        Machine {
            program,
            memory: Memory::default(),
            globals: Vec::new(),
            functions: Vec::new(),
            other_functions: Vec::new(),
            routines: Default::default(),
            is_plain: false,
            is_counting: false,
            budget: Budget::default(),
            #[cfg(feature = "jit")]
            jit: Default::default(),
            start_up: Default::default(),
            counters,
            steps: 0,
            step_limit: STEP_LIMIT,
            depth: 0,
            undefined: None,
            tracer: None,
        }
    }

    pub fn program(&self) -> &Rc<RefCell<Program>> {
        &self.program
    }

    /// Undoes the program's changes to its variables, frees its heap and renews its budget. So no
    /// evaluation depends on those before it.
    #[inline]
    pub fn reset(&mut self) {
        self.memory.reset();
        self.renew_budget();
        if self.undefined.is_some() {
            self.undefined = None;
        }
    }

    /// Signed overflow and oversized shifts do not stop the program, which goes on with what an x86-64
    /// would compute. This gives the first of them.
    #[inline]
    pub fn take_undefined(&mut self) -> Option<crate::Error> {
        self.undefined.take()
    }

    #[inline]
    pub fn renew_budget(&mut self) {
        self.budget.earn(std::mem::take(&mut self.steps) + STEPS_PER_RESET);
    }

    /// Whether machine code may run now. It knows nothing of the special states, and routines are no use in them.
    #[inline(always)]
    pub fn runs_machine_code(&self) -> bool {
        let memory = &self.memory;
        let is_special = memory.lasting_changes | memory.sealed | self.is_counting | self.is_plain;
        cfg!(feature = "jit") && !(is_special | self.undefined.is_some() | self.tracer.is_some())
    }

    /// A frozen object, which lasts.
    pub fn add_constant(&mut self, bytes: &[u8]) -> Result<u64> {
        self.memory.add_constant(bytes)
    }

    pub fn add_routine(&mut self, routine: crate::Routine) -> FunctionId {
        let function = self.program.borrow_mut().routine(self.routines.len());
        self.replace_routine(function, routine);
        function
    }

    /// Only while [`Machine::runs_machine_code`].
    pub fn replace_routine(&mut self, function: FunctionId, routine: crate::Routine) {
        tiers::define(self, function, routine);
    }

    /// Returns the limit that there was.
    pub fn limit_steps(&mut self, limit: u64) -> u64 {
        std::mem::replace(&mut self.step_limit, limit)
    }

    /// Whether what is changed and made now outlasts a reset.
    #[inline]
    pub fn is_lasting(&self) -> bool {
        self.memory.lasting_changes
    }

    /// The branches and calls taken since the last reset. Outside [`Evaluate::plainly`], that depends on how
    /// far each function has been optimized.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// How often each way of each branch was taken, by a hash of its place. The counts wrap. Machine code
    /// keeps none, so from now on none runs until [`Machine::stop_counting`].
    pub fn branch_counters(&mut self) -> &mut [u8; BRANCH_COUNTERS] {
        self.is_counting = true;
        &mut self.counters
    }

    pub fn stop_counting(&mut self) {
        self.is_counting = false;
    }

    /// The place of a variable that has been touched already, for [`Machine::read`] and [`Machine::write`].
    pub fn locate(&self, address: u64) -> Option<Location> {
        let (pointer::Target::Global(index), offset) = pointer::target(address) else { return None };
        let range = self.memory.globals.get(index)?.range();
        (offset < range.len())
            .then(|| Location { start: (range.start + offset) as u32, end: range.end as u32 })
    }

    /// Element `index` of an array of scalars, which must be in its variable.
    #[inline(always)]
    pub fn read(&self, array: Location, ty: Scalar, index: usize) -> u64 {
        let bytes = self.memory.statics.get(array.element(ty, index)..array.end as usize);
        bytes.and_then(|bytes| memory::get(bytes, ty)).expect("the index is in the variable")
    }

    /// A store by the host, which a reset does not undo.
    #[inline(always)]
    pub fn write(&mut self, array: Location, ty: Scalar, index: usize, value: u64) {
        let bytes = self.memory.statics.get_mut(array.element(ty, index)..array.end as usize);
        put(
            bytes
                .and_then(|bytes| bytes.get_mut(..ty.size() as usize))
                .expect("the index is in the variable"),
            value,
        );
    }

    /// A scalar in an object of the machine's own that has been touched already.
    #[inline]
    pub fn peek(&self, address: u64, ty: Scalar) -> Option<u64> {
        self.memory.load(&[], address, ty)
    }

    /// A zeroed heap object, which the next reset frees.
    pub fn allocate(&mut self, size: usize) -> Result<u64> {
        self.memory.allocate(size)
    }
}

/// The bytes from a member of a variable to the variable's end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Location {
    start: u32,
    end: u32,
}

impl Location {
    #[inline(always)]
    fn element(self, ty: Scalar, index: usize) -> usize {
        self.start as usize + index * ty.size() as usize
    }
}

/// What a machine runs inside.
pub trait Host: Sized + 'static {
    /// The machine, and the host's own memory. A pointer below 2^32 is an offset in that.
    fn parts(&mut self) -> (&mut Machine, &mut [u8]);

    /// Runs a function that the environment declared as native. A `...` arrives as the address of an
    /// array of words, and where to put a class result comes last.
    fn call_native(&mut self, native: u32, arguments: &[u64]) -> Result<u64>;

    /// The value of a variable of namespace scope, if the host has it. It is frozen.
    fn supply(&mut self, variable: &Variable) -> Result<Option<Vec<u8>>>;

    /// Whether any other variable may be used with the value that its definition gives it.
    fn admit(&mut self, definition: &Definition) -> Result<Access>;

    #[inline(always)]
    fn machine(&mut self) -> &mut Machine {
        self.parts().0
    }
}

/// What a host can do with its machine.
pub trait Evaluate: Host {
    #[inline(always)]
    fn call(&mut self, function: FunctionId, arguments: &[u64]) -> Result<u64> {
        tiers::call(self, function, arguments)
    }

    #[inline]
    fn call_pointer(&mut self, address: u64, arguments: &[u64]) -> Result<u64> {
        match pointer::function(address) {
            Some(function) => self.call(function, arguments),
            None if address == pointer::UNKNOWN => {
                Err(Details::unsupported("a function that only the compiler knows"))
            }
            None => Err(Details::undefined("a call through a pointer that is not to a function")),
        }
    }

    /// Optimizes a function now, without waiting for it to be called often.
    fn optimize(&mut self, function: FunctionId) {
        tiers::optimize_now(self, function);
    }

    /// The function's result, if nothing but frozen variables can affect it.
    fn constant_result(&mut self, function: FunctionId) -> Result<Option<u64>> {
        tiers::constant_result(self, function)
    }

    /// The integers that a function and those it calls compare values with.
    fn compared_constants(&mut self, function: FunctionId) -> Vec<i64> {
        crate::optimize::compared_constants(&mut self.machine().program.borrow_mut(), function)
    }

    /// Runs `action` on functions as they were lowered, so that its steps depend on nothing that ran before.
    fn plainly<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> T {
        let switch = |machine: &mut Machine, is_plain: bool| {
            if machine.is_plain != is_plain {
                std::mem::swap(&mut machine.functions, &mut machine.other_functions);
            }
            std::mem::replace(&mut machine.is_plain, is_plain)
        };
        let before = switch(self.machine(), true);
        let outcome = action(self);
        switch(self.machine(), before);
        outcome
    }

    /// Runs `action` so that its changes and allocations outlast every reset.
    fn lastingly<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.machine().memory.lasting_changes, true);
        let outcome = action(self);
        self.machine().memory.lasting_changes = before;
        outcome
    }

    /// Runs code again whose effects on the frozen variables they already show, for its other effects.
    fn replay(&mut self, function: FunctionId) -> Result<u64> {
        let outer = self.machine().memory.thawed.replace(Vec::new());
        let outcome = self.lastingly(|host| host.call(function, &[]));
        let memory = &mut self.machine().memory;
        for (index, bytes) in std::mem::replace(&mut memory.thawed, outer).into_iter().flatten() {
            let extent = &mut memory.globals[index];
            memory.statics[extent.range()].copy_from_slice(&bytes);
            extent.allow(Access::Frozen);
        }
        outcome
    }

    /// Says that the variable at `address` gets its value in `main`. The initializers of the program's
    /// variables, which run before that, will see it as zero.
    fn set_in_main(&mut self, address: u64) -> Result<()> {
        statics::touch(self, address)?;
        statics::set_in_main(self.machine(), address);
        Ok(())
    }

    /// Forbids further changes to the variable at `address`.
    fn freeze(&mut self, address: u64) -> Result<()> {
        statics::touch(self, address)?;
        statics::freeze(self.machine(), address);
        Ok(())
    }

    #[inline(always)]
    fn load(&mut self, address: u64, ty: Scalar) -> Result<u64> {
        let (machine, own) = self.parts();
        match machine.memory.load(own, address, ty) {
            Some(value) => Ok(value),
            None => statics::load_untouched(self, address, ty),
        }
    }

    #[inline(always)]
    fn store(&mut self, address: u64, ty: Scalar, value: u64) -> Result<()> {
        let stored = statics::write(self, address, ty.size() as usize, true, |bytes| put(bytes, value));
        // Code may turn off for a moment an option that is off already.
        stored.or_else(
            |error| if self.load(address, ty).ok() == Some(ty.wrap(value)) { Ok(()) } else { Err(error) },
        )
    }

    /// A store by the host, which a reset does not undo.
    #[inline(always)]
    fn assign(&mut self, address: u64, ty: Scalar, value: u64) -> Result<()> {
        statics::write(self, address, ty.size() as usize, false, |bytes| put(bytes, value))
    }

    /// The bytes from `address` to the end of its object, which are at least `length`.
    #[inline]
    fn bytes_from(&mut self, address: u64, length: usize) -> Result<&[u8]> {
        let (machine, own) = self.parts();
        if machine.memory.rest(own, address).is_none_or(<[u8]>::is_empty) {
            statics::touch(self, address)?;
        }
        let (machine, own) = self.parts();
        machine
            .memory
            .rest(own, address)
            .filter(|rest| rest.len() >= length)
            .ok_or_else(|| statics::refusal(machine, own, address, length))
    }

    fn write_bytes(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        statics::write(self, address, bytes.len(), true, |place| place.copy_from_slice(bytes))
    }

    fn fill_bytes(&mut self, address: u64, byte: u8, length: usize) -> Result<()> {
        statics::write(self, address, length, true, |place| place.fill(byte))
    }

    fn copy_bytes(&mut self, to: u64, from: u64, length: usize) -> Result<()> {
        let mut bytes = Text::new();
        bytes.extend_from_slice(&self.bytes_from(from, length)?[..length]);
        self.write_bytes(to, &bytes)
    }

    /// A C string, without its terminator.
    #[inline]
    fn string(&mut self, address: u64) -> Result<&[u8]> {
        let bytes = self.bytes_from(address, 1)?;
        memchr::memchr(0, bytes)
            .map(|end| &bytes[..end])
            .ok_or_else(|| Details::undefined("a string without its terminator"))
    }

    /// Adds a C string to `out`, without its terminator.
    #[inline(always)]
    fn append_string(&mut self, address: u64, out: &mut Vec<u8>) -> Result<()> {
        // Most are the names of registers and the like, for which a search and a copy cost more than this loop.
        const SHORT: usize = 8;
        let ((machine, own), length) = (self.parts(), out.len());
        for &byte in machine.memory.rest(own, address).unwrap_or_default().iter().take(SHORT) {
            if byte == 0 {
                return Ok(());
            }
            out.push(byte);
        }
        out.truncate(length);
        self.string(address).map(|text| out.extend_from_slice(text))
    }

    /// A C string on the heap.
    fn new_string(&mut self, bytes: &[u8]) -> Result<u64> {
        let address = self.machine().allocate(bytes.len() + 1)?;
        statics::write(self, address, bytes.len(), false, |place| place.copy_from_slice(bytes))
            .map(|()| address)
    }

    /// Adds to `out` what `printf` would print, given the address of its `...`.
    fn format(&mut self, format: u64, arguments: u64, out: &mut Vec<u8>) -> Result<()> {
        format::format(self, format, arguments, out)
    }
}

impl<H: Host> Evaluate for H {}
