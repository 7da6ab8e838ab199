//! The questions that the engine and the real compiler both answer.

use crate::Rtx;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::fmt;

/// Where in the compilation a question is asked. It sets `reload_completed`, and whether constraints are
/// checked strictly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    #[default]
    BeforeReload,
    AfterReload,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Phase::BeforeReload => "before-reload",
            Phase::AfterReload => "after-reload",
        })
    }
}

/// How far to take an insn. Each stage includes the earlier ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// The pattern, the clobbers to add and the operands.
    #[default]
    Recog,
    /// The enabled alternatives and the one that fits.
    Constrain,
    /// The length and the assembly text.
    Output,
}

/// A question about one insn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Query {
    /// An `insn`, `jump_insn` or `call_insn`. Answering leaves it unchanged.
    pub insn: Rtx,
    pub phase: Phase,
    pub stage: Stage,
}

/// A pattern, in the numbering of whoever answers. GCC drops some patterns, so the two sides' numbers differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Icode(pub u32);

impl Icode {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The insn matched a pattern.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Match {
    pub icode: Icode,
    /// How many trailing clobbers the insn lacks, if no pattern takes it as it is. Unless this is 0, no later
    /// field is filled.
    pub clobbers_to_add: u8,
    /// Nodes of the insn that was asked about, by operand number; null for a number that the pattern skips.
    pub operands: SmallVec<[Rtx; 12]>,
    /// From [`Stage::Constrain`] on.
    pub constrained: Option<Constrained>,
    /// At [`Stage::Output`], if an alternative fits.
    pub output: Option<Output>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Constrained {
    /// A bit for each of the pattern's alternatives that is enabled.
    pub enabled: u64,
    /// The first that fits. A pattern without constraints has the one alternative 0.
    pub alternative: Option<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// The `length` attribute, if the port has one.
    pub length: Option<i32>,
    pub text: Assembly,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assembly {
    /// What is written to the assembly file, with its tabs and newlines.
    Text(String),
    /// The template is `#`.
    MustSplit,
}

impl Default for Assembly {
    fn default() -> Self {
        Assembly::Text(String::new())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CrashKind {
    /// An internal compiler error: a failed assertion, `gcc_unreachable` or `fatal_insn`.
    Abort,
    /// `output_operand_lossage`, or another error about an operand.
    Lossage,
    /// A wrong access or undefined behaviour that the engine's checks found. The real compiler may go on.
    InvalidAccess,
    /// The real compiler got a signal.
    Signal,
    /// The real compiler ran out of time or memory.
    Exhausted,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Crash {
    pub kind: CrashKind,
    pub message: String,
    /// `file:line` in GCC's source, or empty.
    pub place: String,
    /// The pattern, if the insn got past recog.
    pub icode: Option<Icode>,
}

/// The answerer lacks something. This is neither agreement nor "no match".
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unsupported {
    /// The name of what is missing.
    pub what: String,
    /// `file:line` in GCC's source, or empty.
    pub place: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome<T> {
    Done(T),
    Crash(Box<Crash>),
    Unsupported(Box<Unsupported>),
}

/// The answer to a [`Query`] by default, where `Done(None)` says that no pattern matches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer<T = Option<Match>> {
    pub outcome: Outcome<T>,
    /// The facts that the question left out, and whose defaults were read.
    pub assumed: Vec<&'static str>,
    /// The first overflow or oversized shift on the way. The engine goes on with what x86-64 computes, so
    /// the outcome most likely is the real compiler's too.
    pub undefined: Option<Box<Crash>>,
}

impl<T> From<Outcome<T>> for Answer<T> {
    fn from(outcome: Outcome<T>) -> Self {
        Answer { outcome, assumed: Vec::new(), undefined: None }
    }
}

impl Answer {
    pub fn matched(&self) -> Option<&Match> {
        match &self.outcome {
            Outcome::Done(matched) => matched.as_ref(),
            _ => None,
        }
    }

    /// The pattern that recog chose, even if a later stage crashed.
    pub fn icode(&self) -> Option<Icode> {
        match &self.outcome {
            Outcome::Crash(crash) => crash.icode,
            _ => self.matched().map(|matched| matched.icode),
        }
    }
}

impl<T> Outcome<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Outcome<U> {
        match self {
            Outcome::Done(result) => Outcome::Done(change(result)),
            Outcome::Crash(crash) => Outcome::Crash(crash),
            Outcome::Unsupported(missing) => Outcome::Unsupported(missing),
        }
    }
}
