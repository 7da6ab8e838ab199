//! Runs the port's C++ on the engine's RTL. The evaluator's view of GCC is the tree's own headers and
//! sources, with the files of `prelude/` in place of those that are about memory management or that the
//! evaluator could not read.

mod fault;
mod functions;
mod hooks;
mod library;
mod macro_calls;
mod natives;
mod sources;
mod start;
mod tree;
mod variables;

use std::rc::Rc;

use insnfuzz_cxx::{self as cxx, Access, Definition, ErrorKind, Evaluate, FunctionId, Host, Machine, Scalar};
use insnfuzz_rtl::Snapshot;

pub use fault::Fault;
pub use functions::{Functions, ReadError, ReadFile, listed};
pub use hooks::Hook;
pub use insnfuzz_cxx::BRANCH_COUNTERS;
pub(crate) use macro_calls::macro_calls;
pub use sources::Sources;

use crate::Engine;

/// The branches and calls that the middle end's set-up may take.
const SET_UP_STEPS: u64 = 200_000_000;

/// What GCC's build would have made from the machine description.
pub struct Generated {
    /// By include name.
    pub headers: Vec<(String, String)>,
    pub declare: Declare,
}

/// Asked once for each global name that the C++ looks up.
pub type Declare = Box<dyn Fn(&str) -> Option<Declaration>>;

pub struct Declaration {
    /// C++; may be empty if the tree declares the name.
    pub text: String,
    /// Runs in place of any body that the tree has.
    pub native: Option<Native>,
}

#[derive(Clone, Copy)]
pub struct Native {
    /// Gets `data` and the call's arguments.
    pub run: fn(&mut Engine, u32, &[u64]) -> Result<u64, Fault>,
    pub data: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Body {
    Expression,
    Block,
}

/// A piece of C++ that can be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fragment(u32);

/// A scalar of the C++, or an array of them, that Rust reads and writes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Variable {
    address: u64,
    location: cxx::Location,
    ty: Scalar,
}

impl Variable {
    pub(crate) fn address(self) -> u64 {
        self.address
    }

    /// Makes a routine set element `index`, as [`Engine::set`] does.
    pub(crate) fn assign_in(self, code: &mut cxx::Routine, index: usize, value: cxx::Value) {
        code.assign(self.ty, self.address + index as u64 * u64::from(self.ty.size()), value);
    }

    /// For one that is known to be of 64 bits, which saves a test at each access.
    #[inline(always)]
    pub(crate) fn as_word(self) -> Self {
        Self { ty: Scalar::U64, ..self }
    }
}

/// Rust of another crate that C++ reaches as `__call_back`, with four words.
pub type Callback = Rc<dyn Fn(&mut Engine, &[u64]) -> Result<u64, Fault>>;

/// The state of the port's C++ under one set of flags.
pub struct Runtime {
    pub callback: Option<Callback>,
    /// What was written to the assembly file.
    pub text: Vec<u8>,
    pub(crate) machine: Machine,
    snapshot: Rc<Snapshot>,
    /// Copies of what `Sources` has, to be had without a borrow.
    functions: Vec<Option<FunctionId>>,
    natives: Vec<Native>,
    /// The address of the prelude's bit for each of `ASSUMPTIONS`.
    assumed: u64,
    placed_fault: Option<Fault>,
    /// How it went when the port's option code was run again for the static variables that it sets.
    replay: Option<cxx::Result<()>>,
    /// The variables of the snapshot that were left to that code.
    replayed_variables: Vec<String>,
}

impl Runtime {
    pub fn new(sources: &Sources, snapshot: &Snapshot) -> Self {
        Self {
            callback: None,
            text: Vec::new(),
            machine: Machine::new(sources.program.clone()),
            snapshot: Rc::new(snapshot.clone()),
            functions: Vec::new(),
            natives: Vec::new(),
            assumed: 0,
            placed_fault: None,
            replay: None,
            replayed_variables: Vec::new(),
        }
    }

    /// The facts whose defaults this query has read.
    pub fn assumed(&self) -> Vec<&'static str> {
        let bits = self.assumed_bits();
        let read = natives::ASSUMPTIONS.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0);
        if bits == 0 { Vec::new() } else { read.map(|(_, &(_, fact))| fact).collect() }
    }

    #[inline]
    fn assumed_bits(&self) -> u64 {
        self.machine.peek(self.assumed, Scalar::U32).unwrap_or(0)
    }
}

impl Host for Engine {
    #[inline(always)]
    fn parts(&mut self) -> (&mut Machine, &mut [u8]) {
        (&mut self.runtime.machine, bytemuck::cast_slice_mut(self.rtl.words_mut()))
    }

    #[inline(always)]
    fn call_native(&mut self, native: u32, arguments: &[u64]) -> cxx::Result<u64> {
        if native as usize >= self.runtime.natives.len() {
            self.learn_natives();
        }
        let Native { run, data } = self.runtime.natives[native as usize];
        let result = run(self, data, arguments);
        if self.runtime.machine.is_lasting() {
            self.rtl.keep();
        }
        result.map_err(|fault| fault.into_error(&mut self.runtime.placed_fault))
    }

    fn supply(&mut self, variable: &cxx::Variable) -> cxx::Result<Option<Vec<u8>>> {
        self.snapshot_value(variable)
    }

    fn admit(&mut self, definition: &Definition) -> cxx::Result<Access> {
        self.access_to(definition)
    }
}

impl Engine {
    /// Undoes what the last query changed in the C++'s variables, and forgets its text and assumptions.
    #[inline]
    pub fn begin_query(&mut self) {
        self.runtime.machine.reset();
        self.runtime.text.clear();
    }

    #[cold]
    fn learn_natives(&mut self) {
        self.runtime.natives.clone_from(&self.port.cxx.natives.borrow());
    }

    /// Takes an error of the evaluator for a fault of the port's code.
    #[inline(always)]
    pub(crate) fn checked<T>(&mut self, work: impl FnOnce(&mut Self) -> cxx::Result<T>) -> Result<T, Fault> {
        work(self).map_err(|error| self.fault(error))
    }

    /// The first overflow or oversized shift of this query, which evaluation has gone past.
    #[inline]
    pub(crate) fn undefined_arithmetic(&mut self) -> Option<Fault> {
        let error = self.runtime.machine.take_undefined()?;
        Some(self.fault(error))
    }

    #[cold]
    #[inline(never)]
    #[expect(clippy::boxed_local, reason = "unboxing would be inlined into every call of C++")]
    fn fault(&mut self, mut error: cxx::Error) -> Fault {
        // What was left null for want of knowing better is not the port's fault.
        if error.kind == ErrorKind::NullAccess {
            if let Some(Err(stopped)) = &self.runtime.replay {
                error.message =
                    format!("state that the option code sets, which stops at {}", stopped.message);
                error.kind = ErrorKind::Unsupported;
            } else if self.runtime.assumed_bits() & 1 != 0 {
                (error.kind, error.message) =
                    (ErrorKind::Unsupported, "state that only the compiler has".to_owned());
            }
        }
        let place = self
            .port
            .cxx
            .program
            .borrow()
            .place(error.loc)
            .filter(|place| !place.path.to_string_lossy().starts_with('<'));
        Fault::of_error(*error, place, self.runtime.placed_fault.take())
    }

    #[inline(always)]
    fn function(&mut self, fragment: Fragment) -> cxx::Result<FunctionId> {
        match self.runtime.functions.get(fragment.0 as usize) {
            Some(&Some(function)) => Ok(function),
            _ => self.find_function(fragment),
        }
    }

    #[cold]
    fn find_function(&mut self, fragment: Fragment) -> cxx::Result<FunctionId> {
        let index = fragment.0 as usize;
        let function = self.port.cxx.function(fragment)?;
        self.runtime.functions.resize(self.runtime.functions.len().max(index + 1), None);
        Ok(*self.runtime.functions[index].insert(function))
    }

    pub(crate) fn function_of(&mut self, fragment: Fragment) -> Result<FunctionId, Fault> {
        self.checked(|engine| engine.function(fragment))
    }

    /// An rtx is passed as its address, a mode or a code as its number, and an integer extended to 64 bits.
    #[inline(always)]
    pub fn run(&mut self, fragment: Fragment, arguments: &[u64]) -> Result<u64, Fault> {
        let result = match self.function(fragment) {
            Ok(function) => Evaluate::call(self, function, arguments),
            Err(error) => Err(error),
        };
        result.map_err(|error| self.fault(error))
    }

    /// The same, for changes that later queries must see.
    pub(crate) fn run_lastingly(&mut self, fragment: Fragment, arguments: &[u64]) -> Result<u64, Fault> {
        self.for_good(|engine| engine.run(fragment, arguments))
    }

    /// Runs `work` so that what it changes and makes outlasts every query. Only what it assumes is forgotten.
    pub(crate) fn for_good<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let assumed = self.runtime.assumed_bits();
        let outcome = self.lastingly(work);
        // This fails only before the variable is found.
        _ = self.assign(self.runtime.assumed, Scalar::U32, assumed);
        outcome
    }

    /// Runs set-up code, for good and with a budget to suit.
    pub fn run_at_length(&mut self, fragment: Fragment) -> Result<(), Fault> {
        let limit = self.runtime.machine.limit_steps(SET_UP_STEPS);
        let outcome = self.run_lastingly(fragment, &[]);
        self.runtime.machine.limit_steps(limit);
        outcome.map(drop)
    }

    /// The address of a global function, as C++ holds it.
    pub(crate) fn function_address(&mut self, name: &str) -> Result<u64, Fault> {
        self.checked(|engine| engine.port.cxx.program.borrow_mut().function_named(name))
            .map(FunctionId::address)
    }

    /// The same, for one that is static in its file.
    pub(crate) fn private_function_address(&mut self, name: &str) -> Result<u64, Fault> {
        self.checked(|engine| engine.port.cxx.program.borrow_mut().function_anywhere(name))
            .map(FunctionId::address)
    }

    /// For a query that is made of many, each of which may take as many steps as one.
    pub fn renew_budget(&mut self) {
        self.runtime.machine.renew_budget();
    }

    /// The fragment's value, if that depends on the flags alone.
    pub fn constant(&mut self, fragment: Fragment) -> Result<Option<u64>, Fault> {
        self.checked(|engine| {
            let function = engine.function(fragment)?;
            engine.constant_result(function)
        })
    }

    /// The integers that the fragment, and the functions that it calls, compare values with.
    pub fn compared_constants(&mut self, fragment: Fragment) -> Vec<i64> {
        self.function(fragment)
            .map(|function| Evaluate::compared_constants(self, function))
            .unwrap_or_default()
    }

    /// How often each way of each branch in the C++ was taken, by a hash of its place. From now on all of it
    /// is interpreted, until [`Engine::stop_counting`].
    pub fn branch_counters(&mut self) -> &mut [u8; BRANCH_COUNTERS] {
        self.runtime.machine.branch_counters()
    }

    pub fn stop_counting(&mut self) {
        self.runtime.machine.stop_counting();
    }

    /// Compiles all that runs at once, whatever that costs, so that a short test reaches the fast paths.
    pub fn compile_eagerly(&mut self) {
        self.runtime.machine.budget.compile_eagerly();
    }

    /// It grows for as long as the engine finds things to compile.
    pub fn spent_on_compiling(&self) -> u64 {
        self.runtime.machine.budget.spent()
    }

    /// The branches and calls that `work` takes in C++ that is not optimized, which no earlier query affects.
    /// It is stopped after `most`.
    pub(crate) fn steps_of<T>(&mut self, most: u64, work: impl FnOnce(&mut Self) -> T) -> u64 {
        let before = self.runtime.machine.steps();
        let limit = self.runtime.machine.limit_steps(before + most);
        self.plainly(work);
        self.runtime.machine.limit_steps(limit);
        self.runtime.machine.steps() - before
    }

    /// Finds a variable or a member of one, such as `recog_data.operand`.
    pub fn variable(&mut self, lvalue: &str) -> Result<Variable, Fault> {
        let address = self.value_of(&format!("&{lvalue}"))?;
        let ty = match self.value_of(&format!("__scalar_size ({lvalue})"))? as i64 {
            -1 => Scalar::I8,
            1 => Scalar::U8,
            -2 => Scalar::I16,
            2 => Scalar::U16,
            -4 => Scalar::I32,
            4 => Scalar::U32,
            _ => Scalar::U64,
        };
        self.checked(|engine| engine.load(address, ty))?;
        let location = self.runtime.machine.locate(address);
        Ok(Variable { address, location: location.ok_or_else(|| Fault::unsupported(lvalue))?, ty })
    }

    /// Element `index` of an array, or with 0 a scalar. The index must be in range.
    #[inline(always)]
    pub fn get(&self, variable: Variable, index: usize) -> u64 {
        self.runtime.machine.read(variable.location, variable.ty, index)
    }

    /// A change that outlasts the query.
    #[inline(always)]
    pub fn set(&mut self, variable: Variable, index: usize, value: u64) {
        self.runtime.machine.write(variable.location, variable.ty, index, value);
    }

    pub fn c_string(&mut self, address: u64) -> Result<String, Fault> {
        self.checked(|engine| Ok(String::from_utf8_lossy(engine.string(address)?).into_owned()))
    }

    #[inline]
    pub(crate) fn read_string(&mut self, address: u64, out: &mut cxx::Text) -> Result<(), Fault> {
        out.clear();
        self.checked(|engine| engine.string(address).map(|bytes| out.extend_from_slice(bytes)))
    }

    /// A string that lasts until the next query; null if the heap is full.
    pub fn new_c_string(&mut self, text: &str) -> u64 {
        self.new_string(text.as_bytes()).unwrap_or(0)
    }
}
