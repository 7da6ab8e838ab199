//! Runs a text on its own, with no includes and no natives: for tests and for fuzzing.

use crate::{
    Access, Definition, Details, Environment, ErrorKind, Evaluate, Host, Machine, Needed, Program, Result,
    Source, Supplied,
};
use std::cell::RefCell;
use std::rc::Rc;

/// Enough for an eager machine to watch a function, compile it and run it.
const RUNS_TO_COMPILE: usize = 9;

struct Nothing;

impl Environment for Nothing {
    fn include(&mut self, _: &str, _: &std::path::Path) -> Option<Source> {
        None
    }

    fn declare(&mut self, _: &str) -> Option<Supplied> {
        None
    }

    fn definer(&mut self, _: &str, _: Needed) -> Option<Source> {
        None
    }
}

struct Bare(Machine);

impl Host for Bare {
    fn parts(&mut self) -> (&mut Machine, &mut [u8]) {
        (&mut self.0, &mut [])
    }

    fn call_native(&mut self, _: u32, _: &[u64]) -> Result<u64> {
        Err(Details::unsupported("a native function"))
    }

    fn supply(&mut self, _: &crate::Variable) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    fn admit(&mut self, definition: &Definition) -> Result<Access> {
        Ok(if definition.is_const { Access::Frozen } else { Access::Mutable })
    }
}

fn load(text: &str) -> Result<(Rc<RefCell<Program>>, Bare)> {
    let mut program = Program::new(Nothing);
    program.add(Source::new("text.cc", text))?;
    let program = Rc::new(RefCell::new(program));
    Ok((program.clone(), Bare(Machine::new(program))))
}

/// The result of `main ()`. Panics if the optimized code or the machine code does not give the same as the plain code.
pub fn evaluate_text(text: &str) -> Result<u64> {
    let (program, mut host) = load(text)?;
    let main = program.borrow_mut().function_named("main")?;
    let run = |host: &mut Bare| {
        host.call(main, &[]).and_then(|value| host.0.take_undefined().map_or(Ok(value), Err))
    };
    let plain = run(&mut host);
    host.0.reset();
    host.optimize(main);
    let optimized = run(&mut host);
    let outcome = |result: &Result<u64>| result.clone().map_err(|error| error.kind);
    assert_eq!(outcome(&plain), outcome(&optimized), "optimization changed the result");
    if !cfg!(feature = "jit") {
        return plain;
    }
    host.0.budget.compile_eagerly();
    for _ in 0..RUNS_TO_COMPILE {
        host.0.reset();
        let compiled = run(&mut host);
        assert_eq!(outcome(&plain), outcome(&compiled), "machine code changed the result");
        // Where a budget runs out depends on the tier.
        if let (Err(plain), Err(compiled)) = (&plain, &compiled)
            && plain.kind != ErrorKind::Unsupported
        {
            assert_eq!((&plain.message, plain.loc), (&compiled.message, compiled.loc));
        }
    }
    plain
}

/// Compiles every function of `text`, and runs each before and after optimization. Must not panic or hang.
pub fn check_text(text: &str) -> Result<()> {
    let (program, mut host) = load(text)?;
    let functions = program.borrow_mut().compile_all();
    for function in functions.into_iter().take(16) {
        for _ in 0..2 {
            host.0.reset();
            host.0.limit_steps(10_000);
            // Any outcome is fine, since the text is arbitrary.
            let _ = host.call(function, &[]);
            host.optimize(function);
        }
    }
    Ok(())
}
