//! A port under one set of flags.

use std::rc::Rc;

use insnfuzz_rtl::{Arena, Names, Phase, Snapshot};

use crate::attribute::Layout;
use crate::constraint::Constraints;
use crate::helper::{Global, Helper};
use crate::paths::Paths;
use crate::predicate::Predicates;
use crate::recog::Matcher;
use crate::runtime::Runtime;
use crate::sharing::Shared;
use crate::target::Target;
use crate::{Error, Fault, Port};

pub struct Engine {
    pub port: Rc<Port>,
    /// All RTL that the engine is asked about lives here.
    pub rtl: Arena,
    pub runtime: Runtime,
    /// What reading and printing RTL need. Borrow it beside `rtl`.
    pub names: Names,
    pub(crate) globals: crate::helper::Globals,
    pub(crate) target: Target,
    pub(crate) phase: Phase,
    pub(crate) predicates: Predicates,
    pub(crate) constraints: Constraints,
    pub(crate) matcher: Matcher,
    pub(crate) emitter: crate::emit::Emitter,
    pub(crate) routines: crate::predicate::Routines,
    /// By pattern, for those that have been met.
    pub(crate) paths: Vec<Option<Rc<Paths>>>,
    pub(crate) distinct_paths: Shared<Paths>,
    pub(crate) layout: Option<Layout>,
    /// The facts that the engine's own Rust has assumed in this query.
    pub(crate) assumed: Vec<&'static str>,
    /// How deep attributes, predicates and printers have called one another.
    depth: u32,
}

/// Far more than any port needs, and little enough for a thread's default stack.
const MAX_DEPTH: u32 = 200;

impl Engine {
    pub fn new(port: Rc<Port>, snapshot: &Snapshot) -> Result<Self, Error> {
        let mut engine = Self {
            rtl: Arena::new(port.codes.clone(), snapshot.modes.clone()),
            runtime: Runtime::new(&port.cxx, snapshot),
            names: port.names.clone(),
            globals: Default::default(),
            target: Target::default(),
            phase: Phase::BeforeReload,
            predicates: Predicates::default(),
            constraints: Constraints::new(&port.md),
            matcher: Matcher::default(),
            emitter: Default::default(),
            routines: Default::default(),
            paths: port.md.patterns.iter().map(|_| None).collect(),
            distinct_paths: Shared::default(),
            layout: None,
            assumed: Vec::new(),
            depth: 0,
            port,
        };
        engine.find_globals()?;
        engine.start_runtime()?;
        engine.learn_target()?;
        engine.predicates = Predicates::new(&engine.port, engine.target.supports_wide_int);
        engine.set_global(Global::VolatileOk, 0, 1);
        engine.enter_phase(Phase::BeforeReload)?;
        Ok(engine)
    }

    /// Starts a question: nothing that an earlier one extracted, printed or assumed is left.
    #[inline(always)]
    pub fn begin(&mut self, phase: Phase) -> Result<(), Fault> {
        if phase != self.phase {
            self.enter_phase(phase)?;
        }
        self.begin_query();
        self.assumed.clear();
        self.set_global(Global::CachedInsn, 0, 0);
        Ok(())
    }

    #[cold]
    fn enter_phase(&mut self, phase: Phase) -> Result<(), Fault> {
        self.begin_query();
        self.run_lastingly(
            self.port.helper_fragment(Helper::EnterPhase),
            &[(phase == Phase::AfterReload).into()],
        )?;
        self.phase = phase;
        Ok(())
    }

    #[inline]
    pub(crate) fn after_reload(&self) -> bool {
        self.phase == Phase::AfterReload
    }

    pub(crate) fn assume(&mut self, fact: &'static str) {
        if !self.assumed.contains(&fact) {
            self.assumed.push(fact);
        }
    }

    /// Runs one level of something that a description can make endless.
    pub(crate) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        if self.depth == MAX_DEPTH {
            return Err(Fault::unsupported(format!(
                "attributes or constants nested more than {MAX_DEPTH} deep"
            )));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }
}

/// An internal compiler error in a part of GCC that is written in Rust here.
pub(crate) fn abort(what: &str) -> Fault {
    Fault::Abort { what: what.to_owned(), place: String::new() }
}
