//! One failure under one compiler, tree and set of flags.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, ensure};
use insnfuzz_backend::Engine;
use insnfuzz_harness::session::Workspace;
use insnfuzz_oracle::process::{Command, Output};
use insnfuzz_oracle::watch::{Watch, Watched};
use insnfuzz_oracle::{Compiler, Stock};
use insnfuzz_rtl::{Phase, Rtx};

use crate::explanation::Explanation;
use crate::insn::{self, Subject};
use crate::kind;
use crate::log::{Failure, Kind};
use crate::sources::Sources;

/// What makes the real compiler fail again.
#[derive(Clone, Debug)]
pub enum Reproducer {
    /// It is compiled with the case's flags. The assembler is the toolchain's own unless one is named.
    Source { path: PathBuf, assembler: Option<PathBuf> },
    /// A command of the driver, such as a link with LTO.
    Command(Vec<String>),
}

impl Reproducer {
    pub fn source(path: impl Into<PathBuf>) -> Reproducer {
        Reproducer::Source { path: path.into(), assembler: None }
    }

    /// The log is the output's `stderr`.
    pub fn run(&self, compiler: &Compiler, flags: &[String]) -> Result<Output> {
        Ok(match self {
            Reproducer::Source { path, assembler } => {
                Stock { assembler: assembler.as_deref(), ..compiler.stock(flags) }.compile(path)?
            }
            Reproducer::Command(_) => self.command(compiler, flags).output()?,
        })
    }

    fn command(&self, compiler: &Compiler, flags: &[String]) -> Command {
        match self {
            Reproducer::Source { path, .. } => compiler.stock(flags).command(path),
            Reproducer::Command(words) => {
                Command::new(words.first().map_or("", String::as_str)).args(words.iter().skip(1))
            }
        }
    }
}

/// Diagnoses failures against one workspace. It keeps what does not depend on the failure.
pub struct Explainer<'a> {
    workspace: &'a Workspace,
    sources: OnceCell<Rc<Sources>>,
    /// That of the last flags.
    engine: Option<(Vec<String>, Engine)>,
}

pub(crate) struct Case<'a> {
    pub workspace: &'a Workspace,
    pub engine: &'a mut Engine,
    pub flags: &'a [String],
    pub failure: &'a Failure,
    pub reproducer: Option<&'a Reproducer>,
    /// Whether more is wanted than the cause.
    pub is_thorough: bool,
    sources: &'a OnceCell<Rc<Sources>>,
}

impl<'a> Explainer<'a> {
    pub fn new(workspace: &'a Workspace) -> Explainer<'a> {
        Explainer { workspace, sources: OnceCell::new(), engine: None }
    }

    pub fn explain(
        &mut self,
        failure: &Failure,
        flags: &[String],
        reproducer: Option<&Reproducer>,
    ) -> Result<Explanation> {
        self.case(failure, flags, reproducer, true)?.diagnose()
    }

    /// The same title and cause, without the reasons, the emitters and the remedies. It is much quicker.
    pub fn identify(
        &mut self,
        failure: &Failure,
        flags: &[String],
        reproducer: Option<&Reproducer>,
    ) -> Result<Explanation> {
        self.case(failure, flags, reproducer, false)?.diagnose()
    }

    pub(crate) fn case<'b>(
        &'b mut self,
        failure: &'b Failure,
        flags: &'b [String],
        reproducer: Option<&'b Reproducer>,
        is_thorough: bool,
    ) -> Result<Case<'b>> {
        let engine = match self.engine.take().filter(|(known, _)| known == flags) {
            Some(known) => known,
            None => (flags.to_vec(), self.workspace.engine(flags)?),
        };
        let (workspace, sources, engine) = (self.workspace, &self.sources, &mut self.engine.insert(engine).1);
        Ok(Case { workspace, engine, flags, failure, reproducer, is_thorough, sources })
    }
}

/// The nearest patterns to an insn that nothing recognizes, and the tests that they fail. It starts no process.
pub fn unrecognized(engine: &mut Engine, insn: Rtx, phase: Phase) -> Explanation {
    let (subject, md) = (Subject::new(&engine.rtl, insn, phase), engine.port.md.clone());
    kind::unrecognized::nearest_patterns(engine, &md, &subject, false).explanation
}

impl Case<'_> {
    pub fn sources(&self) -> Rc<Sources> {
        self.sources.get_or_init(|| Rc::new(Sources::of(&self.engine.port))).clone()
    }

    /// The failure's insn, and whether another release seems to have printed it.
    pub fn subject(&mut self) -> Result<Option<(Subject, bool)>> {
        let Some(logged) = &self.failure.insn else { return Ok(None) };
        let (insn, is_foreign) = insn::read(self.engine, logged)?;
        let phase = match self.failure.kind {
            Kind::Constraints | Kind::Split => insn::phase_of(&self.engine.rtl, insn, None),
            _ => insn::phase_of(&self.engine.rtl, insn, self.failure.pass_name()),
        };
        Ok(Some((Subject::new(&self.engine.rtl, insn, phase), is_foreign)))
    }

    /// Runs the reproducer under the watcher. An error says why nothing could be seen.
    pub fn watch(&self, caller: Option<(u64, String)>) -> Option<Result<Watched>> {
        let reproducer = self.reproducer?;
        let (uid, function) =
            (self.failure.insn.as_ref().and_then(|insn| insn.uid), self.failure.function.clone());
        let watch = Watch { uid, function: function.unwrap_or_default(), caller };
        let run = || {
            let compiler = self.workspace.compiler()?;
            let watched = compiler.watch(reproducer.command(compiler, self.flags), &watch)?;
            watched.ok_or_else(|| anyhow::anyhow!("it had no internal error with the plugin loaded"))
        };
        Some(run())
    }

    fn diagnose(mut self) -> Result<Explanation> {
        ensure!(
            !self.failure.is_cut_short,
            "the log is cut short: it ends before the insn does; paste it up to the `internal compiler error` line"
        );
        let subject = self.subject()?;
        let mut explanation = match (self.failure.kind, &subject) {
            (Kind::Assembler, _) => kind::assembler::explain(&mut self)?,
            (Kind::Unrecognizable | Kind::Constraints | Kind::Split | Kind::Spill, Some((subject, _))) => {
                kind::rejected(&mut self, subject)?
            }
            (_, subject) => kind::crash::explain(&mut self, subject.as_ref().map(|(subject, _)| subject)),
        };
        if let Some((subject, is_foreign)) = subject {
            explanation.insn = Some(insn::tidy(self.engine, subject.nodes[0]));
            let renumbered =
                "the log's registers were renumbered, since it comes from another release of GCC";
            explanation.assumed.extend(is_foreign.then(|| renumbered.to_owned()));
        }
        Ok(explanation)
    }
}
