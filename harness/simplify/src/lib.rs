//! `match.pd` on C files, on statements made from its own rules, and against the real compiler.

mod check;
pub mod fuzz;
mod generate;

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use insnfuzz_backend::{Engine, Fault};
use insnfuzz_gimple::Function;
use insnfuzz_harness::session::Workspace;
use insnfuzz_match::{Attempt, RuleId, Simplifier};
use insnfuzz_oracle::{Compiler, Export, FIRST_IN_SSA, Moment};

pub use check::{Coverage, Report};
pub use generate::Generator;

/// The rules of a tree in an engine, with the compiler that turns C into GIMPLE.
pub struct Bench {
    pub engine: Engine,
    pub simplifier: Simplifier,
    /// The pass before which functions are taken, if not as soon as they are in SSA form.
    pub pass: Option<String>,
    compiler: Compiler,
    flags: Vec<String>,
}

impl Bench {
    /// Rules are for optimized code, so `-O2` holds unless `flags` give another level.
    pub fn open(workspace: &Workspace, flags: &[String]) -> Result<Bench> {
        let compiler = workspace.compiler()?.clone();
        let level = (!flags.iter().any(|flag| flag.starts_with("-O"))).then(|| "-O2".to_owned());
        let mut flags: Vec<String> = level.into_iter().chain(flags.iter().cloned()).collect();
        let mut engine = workspace.engine(&flags)?;
        let rules = Rc::new(Simplifier::read_rules(&engine)?);
        let simplifier = Simplifier::new(&mut engine, rules)?;
        flags.extend(["-fgimple", "-fkeep-static-functions"].map(String::from));
        Ok(Bench { engine, simplifier, pass: None, compiler, flags })
    }

    /// A bench under the options that attributes or pragmas give to a function of `source`, if it has any.
    fn for_function(&self, source: &Path, function: &Function) -> Result<Option<Bench>, Fault> {
        if !function.has_own_options {
            return Ok(None);
        }
        let refusal = |error: &dyn std::fmt::Display| {
            Fault::unsupported(format!("the function's own options: {error}"))
        };
        let entered = self.compiler.enter_function(&self.flags, source, &function.assembler_name, None);
        let (_, snapshot) = entered.map_err(|error| refusal(&error))?;
        let mut engine = Engine::new(self.engine.port.clone(), &snapshot).map_err(|error| refusal(&error))?;
        let simplifier = Simplifier::new(&mut engine, self.simplifier.rules.clone())?;
        Ok(Some(Bench {
            engine,
            simplifier,
            pass: None,
            compiler: self.compiler.clone(),
            flags: self.flags.clone(),
        }))
    }

    /// Simplifies a function of `source` statement by statement.
    pub fn simplify<'a>(
        &mut self,
        source: &Path,
        function: &'a Function,
        asked: Option<RuleId>,
    ) -> Result<Vec<Attempt<'a>>, Fault> {
        let mut own = self.for_function(source, function)?;
        let Bench { engine, simplifier, .. } = own.as_mut().unwrap_or(self);
        simplifier.in_turn(engine, function, asked)
    }

    fn pass(&self) -> &str {
        self.pass.as_deref().unwrap_or(FIRST_IN_SSA)
    }

    /// The functions of a file as the chosen pass sees them, or else before any rule has changed them. The front
    /// end applies rules as it parses, and is then kept from that. The flag says that the file needed them
    /// after all, as a constant initializer can.
    pub fn functions(&self, source: &Path) -> Result<(Export, bool)> {
        let export =
            |flags: &[String]| self.compiler.gimple(flags, source, Moment::Before(self.pass()))?.or_failure();
        let unfolded =
            self.pass.is_none().then(|| export(&[&self.flags[..], &["-fdbg-cnt=match:0".into()]].concat()));
        match unfolded {
            Some(Ok(export)) => Ok((export, false)),
            _ => Ok((export(&self.flags)?, unfolded.is_some())),
        }
    }
}
