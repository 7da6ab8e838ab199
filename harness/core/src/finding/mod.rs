//! Findings, and the folder that keeps them.

mod location;
mod store;

pub use location::{Location, anchor};
pub use store::FindingStore;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use insnfuzz_oracle::Compiler;
use serde::{Deserialize, Serialize};

use crate::stored;

/// Where findings go unless the user says.
pub const DEFAULT_OUT: &str = "insnfuzz-out";
const RECORD_FILE: &str = "finding.json";
const REPORT_FILE: &str = "report.txt";
const MAX_BLAME: usize = 8;
const ID_DIGITS: usize = 12;

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    WrongCode,
    Ice,
    Assembler,
    Mismatch,
    UndefinedBehaviour,
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            FindingKind::WrongCode => "wrong-code",
            FindingKind::Ice => "ice",
            FindingKind::Assembler => "assembler",
            FindingKind::Mismatch => "mismatch",
            FindingKind::UndefinedBehaviour => "undefined-behaviour",
        }
    }
}

/// In what language the stock compiler shows the finding by itself. A greater one is more convincing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Confirmed {
    None,
    Rtl,
    Gimple,
    C,
}

impl Confirmed {
    pub fn name(self) -> &'static str {
        match self {
            Confirmed::None => "none",
            Confirmed::Rtl => "rtl",
            Confirmed::Gimple => "gimple",
            Confirmed::C => "c",
        }
    }
}

/// The same in every run that meets the same cause.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct FindingId(String);

impl FindingId {
    /// The parts hold no seed, line number or version of the compiler. See [`anchor`] for places.
    pub fn of_cause(parts: &[&str]) -> FindingId {
        FindingId(blake3::hash(parts.join("\0").as_bytes()).to_hex()[..ID_DIGITS].to_string())
    }

    /// [`FindingId::of_cause`], with the compiler's cpu as the first part.
    pub fn in_compiler(compiler: &Compiler, parts: &[&str]) -> FindingId {
        FindingId::of_cause(&[&[cpu_of(&compiler.triple)], parts].concat())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for FindingId {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<FindingId> {
        let is_id = text.len() == ID_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(is_id, "a finding's ID is {ID_DIGITS} hexadecimal digits");
        Ok(FindingId(text.to_ascii_lowercase()))
    }
}

impl FromStr for FindingId {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<FindingId> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The first word of a triple.
pub fn cpu_of(triple: &str) -> &str {
    triple.split('-').next().unwrap_or(triple)
}

/// A numbered part of a campaign's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    /// The campaign's.
    pub seed: u64,
    pub number: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub id: FindingId,
    pub kind: FindingKind,
    pub confirmed: Confirmed,
    /// One line.
    pub title: String,
    /// Its target and version.
    pub compiler: String,
    pub flags: Vec<String>,
    /// The likeliest cause first.
    pub blame: Vec<String>,
    /// The name of a file in the finding's folder.
    pub reproducer: String,
    #[serde(skip)]
    pub reproducer_text: String,
    /// The words of a command that shows the finding when it is run in the finding's folder.
    #[serde(default)]
    pub command: Vec<String>,
    /// The likeliest first.
    #[serde(default)]
    pub locations: Vec<Location>,
    /// Where a campaign met it. Of two that are confirmed alike, the earlier unit's is kept, so that the result
    /// does not depend on the number of jobs or shards.
    #[serde(default)]
    pub unit: Option<Unit>,
    /// The names and texts of further files in its folder.
    #[serde(skip)]
    pub files: Vec<(String, String)>,
    /// For people: what happened, and why.
    #[serde(default)]
    pub report: String,
}

impl Finding {
    /// An unconfirmed finding, which still needs its reproducer and its report.
    pub fn new(
        id: FindingId,
        kind: FindingKind,
        title: String,
        compiler: &Compiler,
        flags: &[String],
    ) -> Self {
        Finding {
            id,
            kind,
            confirmed: Confirmed::None,
            title,
            compiler: format!("{} {}", compiler.triple, compiler.version),
            flags: flags.to_vec(),
            blame: Vec::new(),
            reproducer: String::new(),
            reproducer_text: String::new(),
            command: Vec::new(),
            locations: Vec::new(),
            unit: None,
            files: Vec::new(),
            report: String::new(),
        }
    }

    /// Reads a finding's folder, with the text files in it.
    pub fn load(folder: &Path) -> Result<Finding> {
        let mut finding: Finding = stored::read(&folder.join(RECORD_FILE))?;
        let mut has_reproducer = false;
        for path in stored::entries(folder)? {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            // A link could lead out of the folder, and its target into a published report.
            if [RECORD_FILE, REPORT_FILE].contains(&&*name) || path.is_symlink() || !path.is_file() {
                continue;
            }
            let text = stored::read_text(&path)?;
            if name == finding.reproducer {
                (finding.reproducer_text, has_reproducer) = (text, true);
            } else {
                finding.files.push((name, text));
            }
        }
        let lacking = || format!("{} lacks its reproducer, `{}`", folder.display(), finding.reproducer);
        has_reproducer.then_some(()).with_context(lacking)?;
        Ok(finding)
    }

    /// Adds names that are not there yet, as long as there is room.
    pub fn add_blame(&mut self, names: impl IntoIterator<Item = String>) {
        for name in names {
            if self.blame.len() < MAX_BLAME && !name.is_empty() && !self.blame.contains(&name) {
                self.blame.push(name);
            }
        }
    }

    /// Whether this should replace another finding with its ID.
    pub fn is_better_than(&self, other: &Finding) -> bool {
        let is_earlier = self
            .unit
            .zip(other.unit)
            .is_some_and(|(own, its)| own.seed == its.seed && own.number < its.number);
        self.confirmed > other.confirmed || self.confirmed == other.confirmed && is_earlier
    }
}
