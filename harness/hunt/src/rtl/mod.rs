//! What every port must keep, checked on the real compiler with generated RTL.
//!
//! A broken rule makes only a suspect. The RTL may be such as GCC never makes.

mod emission;
mod insn;
mod plausible;
mod trial;

pub use trial::{Covered, Target, Trial};

use std::collections::{BTreeMap, HashSet};

use insnfuzz_harness::generate::{BYTES_PER_INSN, Dice, Generator, Stream};
use insnfuzz_harness::session::Session;
use insnfuzz_rtl::{Icode, Query, Request, Rtx};

use crate::assembler::Complaint;
use crate::cause::Cause;
use crate::port_text::PortText;

pub const UNRECOGNIZABLE: &str = "unrecognizable insn";
const UNFIT: &str = "does not satisfy its constraints";
/// Inputs go to the compiler this many at a time.
const BATCH: usize = 512;
/// For each cause in one round.
const EXAMPLES: usize = 3;

#[derive(Clone, Debug)]
pub enum Input {
    /// An insn that the compiler recognizes.
    Insn(Query),
    Request(Request),
}

#[derive(Clone, Debug)]
pub struct Suspect {
    pub input: Input,
    /// What a request emitted that is wrong.
    pub emitted: Option<Rtx>,
    /// The rule that is broken, in a line.
    pub title: String,
    /// Words that the stock compiler would print.
    pub sign: String,
    /// `file:line` of a crash.
    pub place: Option<String>,
    /// The pattern at work.
    pub icode: Option<Icode>,
    /// The insn's text, if it got that far.
    pub assembly: Option<String>,
    pub complaint: Option<Complaint>,
}

#[derive(Default)]
pub struct Suspects {
    pub count: usize,
    pub examples: Vec<Suspect>,
}

/// The checks of one round. The arena must keep what they make.
pub struct Prober<'a> {
    pub session: &'a mut Session,
    pub text: &'a PortText,
    pub stream: Stream,
    pub generator: Generator,
    pub covered: Covered,
    pub suspects: BTreeMap<Cause, Suspects>,
    /// Inputs that reached a definition, or a branch of the port's C++, that none before them did.
    pub novel: Vec<Input>,
    /// Inputs on which the engine met an invalid access or undefined behaviour.
    pub faulty: Vec<Input>,
    /// The assembler's complaints about whole groups of patterns, which it most likely does not know.
    pub gaps: Vec<String>,
    /// The patterns that were split before reload.
    split_early: HashSet<Icode>,
    /// The shapes of insns whose cause is known, since finding it takes milliseconds.
    rejected_shapes: BTreeMap<Vec<u8>, Cause>,
    seen_branches: Vec<bool>,
    plausibility: plausible::Plausibility,
}

impl<'a> Prober<'a> {
    pub fn new(
        session: &'a mut Session,
        generator: Generator,
        text: &'a PortText,
        stream: Stream,
    ) -> Prober<'a> {
        Prober {
            covered: Covered::new(&mut session.engine, generator.enabled()),
            seen_branches: vec![false; insnfuzz_backend::runtime::BRANCH_COUNTERS],
            plausibility: plausible::Plausibility::new(&mut session.engine),
            suspects: BTreeMap::new(),
            novel: Vec::new(),
            faulty: Vec::new(),
            gaps: Vec::new(),
            split_early: HashSet::new(),
            rejected_shapes: BTreeMap::new(),
            generator,
            session,
            text,
            stream,
        }
    }

    fn suspect(&mut self, cause: Cause, suspect: Suspect) {
        let known = self.suspects.entry(cause).or_default();
        known.count += 1;
        known.examples.extend((known.examples.len() < EXAMPLES).then_some(suspect));
    }

    /// Lets `make` draw from fresh bytes.
    fn draw<T>(&mut self, make: impl FnOnce(&mut Generator, &mut Session, &mut Dice) -> T) -> T {
        let bytes = self.stream.bytes::<BYTES_PER_INSN>();
        make(&mut self.generator, self.session, &mut Dice::new(&bytes))
    }
}

impl Suspect {
    fn new(input: Input, (title, sign): (&str, &str), icode: Option<Icode>) -> Suspect {
        Suspect {
            input,
            emitted: None,
            title: title.into(),
            sign: sign.into(),
            place: None,
            icode,
            assembly: None,
            complaint: None,
        }
    }
}

/// Groups of indexes, one for each definition. A vector port makes a thousand patterns of some.
fn by_definition(
    md: &insnfuzz_md::Description,
    patterns: impl Iterator<Item = Icode>,
    is_wanted: impl Fn(Icode) -> bool,
) -> Vec<Vec<usize>> {
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for (index, icode) in patterns.enumerate().filter(|&(_, icode)| is_wanted(icode)) {
        groups.entry(md.pattern(icode).span).or_default().push(index);
    }
    groups.into_values().collect()
}
