//! What GCC does between reading its options and compiling a function.

use insnfuzz_cxx::{Evaluate, Scalar};

use super::{Body, Fault};
use crate::Engine;

impl Engine {
    /// Works out the register tables and sets up the function that insns are taken to be in.
    pub(crate) fn start_runtime(&mut self) -> Result<(), Fault> {
        self.runtime.assumed = self.value_of("&__assumed")?;
        let options = self.value_of("&global_options")?;
        self.checked(|engine| engine.set_in_main(options))?;
        self.run_once("__start_function ()")?;
        let has_machine = self.start_machine_function();
        self.start_registers()?;
        let entered = has_machine.and_then(|()| {
            self.checked(|engine| {
                let function = engine.port.cxx.program.borrow_mut().function_named("__enter_function")?;
                engine.replay(function).map(drop)
            })
        });
        if entered.is_err() {
            // The port's state for a function stays unknown, and any use of it is refused.
            self.run_once("__function.machine = (machine_function *) __UNKNOWN_POINTER")?;
        }
        self.checked(|engine| engine.assign(engine.runtime.assumed, Scalar::U32, 0))?;
        let registers = self.value_of("&default_target_hard_regs")?;
        self.checked(|engine| engine.freeze(registers))
    }

    fn start_registers(&mut self) -> Result<(), Fault> {
        self.run_once("__start_registers ()")?;
        // These flags leave no trace among the options.
        let usages = [("-ffixed-", "1, 1"), ("-fcall-used-", "0, 1"), ("-fcall-saved-", "0, 0")];
        for flag in &self.runtime.snapshot.clone().flags {
            if let Some((name, usage)) =
                usages.iter().find_map(|(start, usage)| Some((flag.strip_prefix(start)?, usage)))
            {
                self.run_once(&format!("fix_register ({name:?}, {usage})"))?;
            }
        }
        self.run_once("__finish_registers ()")
    }

    fn start_machine_function(&mut self) -> Result<(), Fault> {
        let Some(name) = self.port.cxx.tree.assigned_function("init_machine_status") else { return Ok(()) };
        let address = self.checked(|engine| {
            let function = engine.port.cxx.program.borrow_mut().function_anywhere(&name)?;
            engine.lastingly(|engine| Evaluate::call(engine, function, &[]))
        })?;
        self.run_once(&format!("__function.machine = (machine_function *) {address}ul"))
    }

    fn run_once(&mut self, expression: &str) -> Result<(), Fault> {
        self.value_of(&format!("{expression}, 0")).map(drop)
    }

    pub(super) fn value_of(&mut self, expression: &str) -> Result<u64, Fault> {
        let fragment =
            self.port.cxx.own_fragment("long ()", Body::Expression, &format!("(long) ({expression})"));
        self.begin_query();
        self.run_lastingly(fragment, &[])
    }
}
