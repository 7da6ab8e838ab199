//! Opens a compiler, its source tree and the engine together.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use insnfuzz_backend::{Engine, Port};
use insnfuzz_oracle::targets::targets;
use insnfuzz_oracle::{Cache, Compiler, Dumps, Oracle, Server, SourceTree, load_snapshot};
use insnfuzz_rtl::{Answer, Icode, Outcome, Query, Snapshot};

use crate::compare::{Verdict, compare};
use crate::finding::anchor;
use crate::source_check::SourceCheck;

/// Stands for a pattern of the compiler that the source tree lacks.
pub const NOT_IN_SOURCE: Icode = Icode(u32::MAX);

/// The way to the real compiler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Route {
    #[default]
    Server,
    Dumps,
}

impl FromStr for Route {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Route> {
        match name {
            "server" => Ok(Route::Server),
            "dumps" => Ok(Route::Dumps),
            _ => bail!("expected `server` or `dumps`"),
        }
    }
}

/// What the user chose. Each thread opens its own [`Workspace`] from it.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// A toolchain's name or a driver.
    pub gcc: Option<String>,
    pub source: Option<PathBuf>,
    pub snapshot: Option<PathBuf>,
    pub route: Route,
    pub flags: Vec<String>,
    /// Goes on although the tree has options or modes that the compiler was not built with.
    pub ignore_rebuild: bool,
}

impl Setup {
    /// From `INSNFUZZ_GCC`, `INSNFUZZ_SOURCE`, `INSNFUZZ_ORACLE` and `INSNFUZZ_FLAGS`.
    pub fn from_environment() -> Result<Setup> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let route =
            variable("INSNFUZZ_ORACLE").map(|name| name.parse()).transpose().context("INSNFUZZ_ORACLE")?;
        Ok(Setup {
            gcc: variable("INSNFUZZ_GCC"),
            source: variable("INSNFUZZ_SOURCE").map(PathBuf::from),
            route: route.unwrap_or_default(),
            flags: variable("INSNFUZZ_FLAGS")
                .unwrap_or_default()
                .split_whitespace()
                .map(String::from)
                .collect(),
            ..Setup::default()
        })
    }

    pub fn for_compiler(gcc: &str) -> Setup {
        Setup { gcc: Some(gcc.into()), ..Setup::default() }
    }

    pub fn compiler(&self) -> Result<Compiler> {
        Ok(Compiler::open(&Cache::of_user()?, self.gcc.as_ref().unwrap_or(&targets().default_toolchain))?)
    }
}

/// A compiler, or a snapshot of one, with a source tree: all that does not depend on flags.
pub struct Workspace {
    pub setup: Setup,
    pub tree: SourceTree,
    compiler: Option<Compiler>,
    saved: Option<Snapshot>,
    port: OnceCell<Rc<Port>>,
    check: OnceCell<SourceCheck>,
}

impl Workspace {
    pub fn open(setup: &Setup) -> Result<Workspace> {
        let saved = setup.snapshot.as_deref().map(load_snapshot).transpose()?;
        let compiler = (saved.is_none() || setup.gcc.is_some()).then(|| setup.compiler()).transpose()?;
        let tree = match (&compiler, &setup.source) {
            (Some(compiler), chosen) => compiler.source(chosen.as_deref())?,
            (None, Some(root)) => SourceTree::open(root)?,
            (None, None) => bail!("--snapshot needs a source tree: name it with --source"),
        };
        Ok(Workspace {
            setup: setup.clone(),
            tree,
            compiler,
            saved,
            port: OnceCell::new(),
            check: OnceCell::new(),
        })
    }

    /// For a run that makes up more sets of flags than the cache should hold.
    pub fn keep_no_snapshots(&mut self) {
        self.compiler.iter_mut().for_each(|compiler| compiler.keeps_snapshots = false);
    }

    pub fn compiler(&self) -> Result<&Compiler> {
        self.compiler
            .as_ref()
            .context("this needs the real compiler, not just a snapshot: name it with --gcc")
    }

    pub fn snapshot(&self, flags: &[String]) -> Result<Snapshot> {
        let mut snapshot = match &self.saved {
            Some(saved) => {
                let taken_with = saved.flags.join(" ");
                ensure!(
                    flags.is_empty() || flags == saved.flags,
                    "the snapshot is for the flags `{taken_with}` only"
                );
                saved.clone()
            }
            None => self.compiler()?.snapshot(flags)?,
        };
        self.tree.complete(&mut snapshot)?;
        if !self.setup.ignore_rebuild {
            self.tree.check_built_in(&snapshot)?;
        }
        Ok(snapshot)
    }

    pub fn engine(&self, flags: &[String]) -> Result<Engine> {
        self.engine_of(&self.snapshot(flags)?)
    }

    fn engine_of(&self, snapshot: &Snapshot) -> Result<Engine> {
        let port = once(&self.port, || Ok(Port::open(&self.tree.root, snapshot)?))?;
        Ok(Engine::new(port.clone(), snapshot)?)
    }

    /// How the tree differs from the compiler, as far as the engine's flags show it.
    pub fn source_check(&self, engine: &mut Engine) -> Result<SourceCheck> {
        let port = engine.port.clone();
        let mut check = once(&self.check, || SourceCheck::of(self.compiler()?, &port.md))?.clone();
        check.apply_conditions(&port.md, |icode| engine.is_enabled(icode));
        Ok(check)
    }

    /// The route to the compiler, for insns of `engine`.
    pub fn oracle(&self, flags: &[String], engine: &Engine) -> Result<Box<dyn Oracle>> {
        Ok(match self.setup.route {
            Route::Server => for_engine(Server::start(self.compiler()?, flags)?, engine)?,
            Route::Dumps => Box::new(Dumps::new(self.compiler()?, flags, engine.names.clone())?),
        })
    }

    pub fn session(&self, flags: &[String]) -> Result<Session> {
        let (compiler, snapshot) = (self.compiler()?.clone(), self.snapshot(flags)?);
        let flags = self.saved.as_ref().map_or(flags, |saved| &saved.flags).to_vec();
        let route = self.setup.route;
        let (engine, server) = std::thread::scope(|scope| {
            let server = scope.spawn(|| (route == Route::Server).then(|| Server::start(&compiler, &flags)));
            (
                self.engine_of(&snapshot),
                server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            )
        });
        let mut engine = engine?;
        let oracle = match server.transpose()? {
            Some(server) => for_engine(server, &engine)?,
            None => self.oracle(&flags, &engine)?,
        };
        let (check, has_chosen_tree) = (self.source_check(&mut engine)?, self.setup.source.is_some());
        Ok(Session {
            engine,
            compiler,
            flags,
            check,
            has_chosen_tree,
            oracle,
            snapshot,
            spare: None,
            anchors: RefCell::default(),
        })
    }
}

fn for_engine(mut server: Server, engine: &Engine) -> Result<Box<dyn Oracle>> {
    server.match_unspecs_by_name(&engine.names)?;
    Ok(Box::new(server))
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

/// The engine and the real compiler under one set of flags. Insns live in the engine's arena.
pub struct Session {
    pub engine: Engine,
    pub compiler: Compiler,
    pub flags: Vec<String>,
    pub check: SourceCheck,
    /// The user named the tree, so a mismatch is what the tree changes.
    pub has_chosen_tree: bool,
    oracle: Box<dyn Oracle>,
    snapshot: Snapshot,
    spare: Option<Engine>,
    anchors: RefCell<HashMap<String, String>>,
}

impl Session {
    /// Does work with a second engine in place of the session's own, and frees the RTL that it made.
    ///
    /// The generator steers by how many steps the engine takes, which changes as the engine optimizes what has run.
    /// So work that depends on what other jobs have found, as shrinking does, must leave that engine alone.
    pub fn aside<T>(&mut self, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let spare =
            self.spare.take().map_or_else(|| Engine::new(self.engine.port.clone(), &self.snapshot), Ok)?;
        let (mark, own) = (spare.rtl.mark(), std::mem::replace(&mut self.engine, spare));
        let result = work(self);
        self.engine.rtl.release(mark);
        self.spare = Some(std::mem::replace(&mut self.engine, own));
        result
    }

    /// Whether functions are instrumented, as with `-pg`.
    pub fn is_profiled(&self) -> bool {
        self.snapshot.integer_option("profile_flag").is_some_and(|flag| flag != 0)
            || self.flags.iter().any(|flag| flag.contains("instrument"))
    }

    /// What the assembly calls a function. A name with a star is one that the program chose, and gets no prefix.
    pub fn label_of(&self, assembler_name: &str) -> String {
        let has_prefix = self.snapshot.integer_option("flag_leading_underscore") == Some(1);
        format!("{}{assembler_name}", if has_prefix && !assembler_name.starts_with('*') { "_" } else { "" })
    }

    /// [`anchor`], remembered: a run meets the same fault many times.
    pub fn anchor(&self, place: &str) -> String {
        let anchors = &mut *self.anchors.borrow_mut();
        anchors.entry(place.into()).or_insert_with(|| anchor(&self.engine.port, place)).clone()
    }

    /// A session under the options that attributes or pragmas give to one function of a C file.
    /// `earlier` is the one for the function before, whose compiler can go on.
    pub fn inside_function(
        &self,
        source: &Path,
        assembler_name: &str,
        earlier: Option<Session>,
    ) -> Result<Session> {
        let earlier =
            earlier.and_then(|session| Some(*(session.oracle as Box<dyn Any>).downcast::<Server>().ok()?));
        let (server, snapshot) =
            self.compiler.enter_function(&self.flags, source, assembler_name, earlier)?;
        let (port, compiler) = (self.engine.port.clone(), self.compiler.clone());
        let mut engine = Engine::new(port.clone(), &snapshot)?;
        let mut check = SourceCheck::of(&compiler, &port.md)?;
        check.apply_conditions(&port.md, |icode| engine.is_enabled(icode));
        let (flags, oracle) = (self.flags.clone(), for_engine(server, &engine)?);
        Ok(Session {
            engine,
            compiler,
            flags,
            check,
            has_chosen_tree: self.has_chosen_tree,
            oracle,
            snapshot,
            spare: None,
            anchors: RefCell::default(),
        })
    }

    /// Sets the real compiler to work on a batch, while the engine is free to answer it too.
    pub fn submit(&mut self, queries: &[Query]) -> Result<()> {
        Ok(self.oracle.submit(&self.engine.rtl, queries)?)
    }

    /// The real compiler's answers to the batch that was submitted, with the engine's insn codes.
    pub fn collect(&mut self, queries: &[Query], answers: &mut Vec<Answer>) -> Result<()> {
        self.oracle.collect(&self.engine.rtl, queries, answers)?;
        for answer in answers {
            let code = match &mut answer.outcome {
                Outcome::Done(Some(matched)) => Some(&mut matched.icode),
                Outcome::Crash(crash) => crash.icode.as_mut(),
                _ => None,
            };
            if let Some(code) = code {
                *code = self.check.to_source(*code).unwrap_or(NOT_IN_SOURCE);
            }
        }
        Ok(())
    }

    pub fn ask_compiler(&mut self, queries: &[Query]) -> Result<Vec<Answer>> {
        let mut answers = Vec::new();
        self.submit(queries)?;
        self.collect(queries, &mut answers)?;
        Ok(answers)
    }

    /// What the compiler calls the pattern that it gives an insn, whether or not the tree has that pattern.
    pub fn compilers_pattern(&mut self, query: &Query) -> Option<String> {
        let code = self.oracle.answer(&self.engine.rtl, &[*query]).ok()?.first()?.icode()?;
        Some(self.compiler.insn_data().ok()?.get(code.index())?.name.clone())
    }

    /// The server, which alone takes questions about optabs, expansion and splitting, with what they need.
    pub fn server(&mut self) -> Result<(&mut Server, &mut Engine, &SourceCheck)> {
        let server =
            self.oracle.server().context("optabs, expansion and splitting need `--oracle server`")?;
        Ok((server, &mut self.engine, &self.check))
    }

    pub fn differs_in_source(&self, icode: Icode) -> bool {
        icode == NOT_IN_SOURCE || self.check.differences().iter().any(|known| known.in_source == Some(icode))
    }

    /// Strips from an answer what the route to the compiler cannot see.
    #[inline]
    pub fn keep_observable(&self, query: &Query, answer: &mut Answer) {
        self.oracle.keep_observable(query, answer);
    }

    /// Compares the engine's answer, stripped of what the route cannot see, with the compiler's.
    #[inline]
    pub fn judge(&mut self, query: &Query, ours: &mut Answer, theirs: &Answer) -> Verdict {
        if matches!((&ours.outcome, &theirs.outcome), (Outcome::Done(_), Outcome::Crash(crash)) if crash.icode.is_none())
            && let Some(crash) = self.engine.crash_in_another_order(query, ours.icode())
        {
            *ours = crash;
        }
        self.keep_observable(query, ours);
        let differs_in_source = |icode| self.differs_in_source(icode);
        match compare(&self.engine.rtl, ours, theirs) {
            Verdict::Mismatch(_) if ours.icode().into_iter().chain(theirs.icode()).any(differs_in_source) => {
                Verdict::SourceDifference
            }
            verdict => verdict,
        }
    }
}
