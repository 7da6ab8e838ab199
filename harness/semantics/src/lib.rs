//! Finds wrong code. A pattern's RTL is its specification, and this checks against it what the pattern prints and what
//! it is split into, and against an optab's meaning what its expander emits.
//!
//! A difference makes only a suspect, since the RTL may be such as GCC never makes. A C program confirms it.

mod assembling;
mod confirm;
mod constants;
mod formula;
pub mod fuzz;
mod inputs;
mod insns;
mod machine;
mod optabs;
mod plausible;
mod port;
mod programs;
pub mod reach;
mod report;
mod sequences;
mod suspect;
mod trial;

pub use confirm::{still_fails, strict_flags};
pub use report::Ledger;
pub use suspect::{Cause, Suspect};

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use insnfuzz_harness::expansion::{self, Expansion};
use insnfuzz_harness::generate::{Dice, Generator, Stream};
use insnfuzz_harness::session::Session;
use insnfuzz_harness::tally::Counts;
use insnfuzz_meaning::{Conventions, Interpreter};
use insnfuzz_oracle::History;
use insnfuzz_oracle::simulator::Simulator;
use insnfuzz_rtl::{Answer, Icode, Query, Request};

use machine::Machine;
use port::PortFacts;

/// More bytes than one insn, one request or one set of inputs takes.
const BYTES_PER_DRAW: usize = 1024;

/// The checks under one set of flags. If the user chose the tree, the engine supplies the text and the sequences, so
/// that a patch need not be built; otherwise the real compiler does.
pub struct Semantics {
    pub suspects: BTreeMap<Cause, Suspect>,
    /// The patterns for which some bit of a result was compared.
    pub checked: BTreeSet<Icode>,
    /// Those that the machine has no instruction for.
    pub refused: BTreeSet<Icode>,
    pub counts: Counts,
    /// By the name of a pattern, how many functions that ran right have printed it.
    trusted: BTreeMap<String, usize>,
    /// The definitions that a failing function was put down to.
    blamed: BTreeSet<Cause>,
    stream: Stream,
    facts: PortFacts,
    simulator: Option<Simulator>,
    machine: Option<Machine>,
}

/// What the checks work on.
pub struct Subject<'a> {
    pub session: &'a mut Session,
    pub generator: &'a mut Generator,
}

impl Semantics {
    /// Without a simulator, only sequences are checked.
    pub fn new(session: &mut Session, simulator: Option<Simulator>, stream: Stream) -> Result<Semantics> {
        let facts = PortFacts::new(session)?;
        let machine = simulator
            .as_ref()
            .map(|simulator| Machine::open(session, &facts, simulator))
            .transpose()?
            .flatten();
        let (suspects, checked, refused, counts, trusted, blamed) = Default::default();
        Ok(Semantics {
            suspects,
            checked,
            refused,
            counts,
            trusted,
            blamed,
            stream,
            facts,
            simulator,
            machine,
        })
    }

    pub fn simulator(&self) -> Option<&Simulator> {
        self.simulator.as_ref()
    }

    /// Lets `make` draw from fresh bytes.
    fn draw<T>(&mut self, make: impl FnOnce(&mut Dice) -> T) -> T {
        draw(&mut self.stream, make)
    }
}

fn draw<T>(stream: &mut Stream, make: impl FnOnce(&mut Dice) -> T) -> T {
    make(&mut Dice::new(&stream.bytes::<BYTES_PER_DRAW>()))
}

fn interpreter<'a>(session: &'a Session, conventions: &'a Conventions) -> Interpreter<'a> {
    Interpreter { arena: &session.engine.rtl, conventions }
}

fn answers(session: &mut Session, queries: &[Query]) -> Result<Vec<Answer>> {
    match session.has_chosen_tree {
        true => Ok(queries.iter().map(|query| session.engine.answer(query)).collect()),
        false => session.ask_compiler(queries),
    }
}

fn emissions(session: &mut Session, requests: &[Request]) -> Result<Vec<Expansion>> {
    if session.has_chosen_tree {
        return Ok(requests.iter().map(|request| expansion::emit(&mut session.engine, request)).collect());
    }
    session.submit_requests(requests, History::Any)?;
    session.collect_requests()
}
