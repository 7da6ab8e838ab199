//! Findings, and the folder that keeps them.

use anyhow::{Context, Result};
use serde::Serialize;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Where findings go unless the user says.
pub const DEFAULT_OUT: &str = "insnfuzz-out";
const FORMAT_VERSION: u32 = 1;
const MAX_BLAME: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    Ice,
    Mismatch,
    UndefinedBehaviour,
}

/// In what language the stock compiler shows the finding by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Confirmed {
    C,
    None,
}

/// The same in every run that meets the same cause.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct FindingId(String);

impl FindingId {
    pub fn of_cause(parts: &[&str]) -> FindingId {
        FindingId(blake3::hash(parts.join("\0").as_bytes()).to_hex()[..12].to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Clone, Debug, Serialize)]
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
    /// The name of the file that `insnfuzz diff` replays.
    pub reproducer: String,
    #[serde(skip)]
    pub reproducer_text: String,
    /// For people: the insn, the answers as a diff, and the source lines.
    pub report: String,
}

impl Finding {
    /// Adds names that are not there yet, as long as there is room.
    pub fn add_blame(&mut self, names: impl IntoIterator<Item = String>) {
        for name in names {
            if self.blame.len() < MAX_BLAME && !name.is_empty() && !self.blame.contains(&name) {
                self.blame.push(name);
            }
        }
    }
}

/// Keeps each distinct finding once, in `OUT/findings/ID/`. Threads and processes can share a folder.
#[derive(Debug)]
pub struct FindingStore {
    directory: PathBuf,
    seen: Mutex<HashSet<FindingId>>,
}

impl FindingStore {
    /// Nothing is created until there is a finding.
    pub fn new(out: &Path) -> FindingStore {
        FindingStore { directory: out.join("findings"), seen: Mutex::default() }
    }

    /// Fails now, and not at the first finding of a long run, if the folder cannot be made.
    pub fn create(&self) -> Result<()> {
        fs::create_dir_all(&self.directory)
            .with_context(|| format!("cannot make {}", self.directory.display()))
    }

    /// True only the first time that this run asks about `id`.
    pub fn is_new(&self, id: &FindingId) -> bool {
        self.seen.lock().expect("no holder of the lock panics").insert(id.clone())
    }

    /// Returns the finding's folder. It appears whole, and one from an earlier run is left as it is.
    pub fn save(&self, finding: &Finding) -> Result<PathBuf> {
        #[derive(Serialize)]
        struct Versioned<'a> {
            format: u32,
            #[serde(flatten)]
            finding: &'a Finding,
        }
        self.create()?;
        let folder = self.directory.join(finding.id.as_str());
        let write = || -> Result<()> {
            let draft = tempfile::tempdir_in(&self.directory)?;
            let json = serde_json::to_string_pretty(&Versioned { format: FORMAT_VERSION, finding })?;
            fs::write(draft.path().join("finding.json"), json + "\n")?;
            fs::write(draft.path().join("report.txt"), &finding.report)?;
            fs::write(draft.path().join(&finding.reproducer), &finding.reproducer_text)?;
            match fs::rename(draft.path(), &folder) {
                Err(_) if folder.join("finding.json").is_file() => Ok(()),
                renamed => Ok(renamed?),
            }
        };
        write().with_context(|| format!("cannot save a finding in {}", folder.display()))?;
        Ok(folder)
    }
}
