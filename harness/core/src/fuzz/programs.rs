//! The `c_program` target: C goes through the real compiler, and each of its stages through the engine.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use arbitrary::Unstructured;
use insnfuzz_cxx::BRANCH_COUNTERS;
use tempfile::NamedTempFile;

use super::insns::{Counters, announce, count_pattern, flag_sets};
use crate::c_program::{ProgramSource, Shape};
use crate::check::Checker;
use crate::diff::{Checks, DiffOptions, Topic};
use crate::finding::FindingStore;
use crate::session::{Session, Setup, Workspace};
use crate::tally::Tally;

/// Names another source of programs than the generator: `csmith`, or a folder.
const SOURCE_VARIABLE: &str = "INSNFUZZ_PROGRAMS";
const MAX_FUNCTIONS: usize = 24;

pub struct ProgramFuzzer {
    workspace: Workspace,
    store: FindingStore,
    source: ProgramSource,
    /// A session starts when an input first chooses its flags.
    sessions: Vec<(Vec<String>, Option<Session>)>,
    file: NamedTempFile,
}

impl ProgramFuzzer {
    /// Findings are saved under `out`.
    pub fn new(setup: &Setup, out: &Path) -> Result<ProgramFuzzer> {
        let workspace = Workspace::open(setup)?;
        let sessions = flag_sets(&workspace)?.into_iter().map(|flags| (flags, None)).collect();
        let named = std::env::var(SOURCE_VARIABLE).ok().filter(|name| !name.is_empty());
        Ok(ProgramFuzzer {
            workspace,
            store: FindingStore::new(out),
            source: named.map(|name| name.parse()).transpose().context(SOURCE_VARIABLE)?.unwrap_or_default(),
            sessions,
            file: NamedTempFile::with_suffix(".c")?,
        })
    }

    /// The first byte chooses the flags, and the rest make a program.
    ///
    /// # Panics
    /// On a mismatch, once it is saved. An internal compiler error is saved too, and the fuzzing goes on.
    pub fn run(&mut self, bytes: &[u8], counters: &mut Counters) -> Result<Tally> {
        let mut bytes = Unstructured::new(bytes);
        let index = bytes.choose_index(self.sessions.len())?;
        let session = match &mut self.sessions[index] {
            (_, Some(session)) => session,
            (flags, slot) => slot.insert(self.workspace.session(flags)?),
        };
        let shape = Shape::for_target(&session.engine.rtl, MAX_FUNCTIONS);
        let input = self.source.choose(&mut bytes, shape, self.file.path())?;

        let options = DiffOptions { topics: vec![Topic::Insns, Topic::Stages], checks: Checks::All };
        let mut checker = Checker::new(&self.store, &announce);
        let (branches, patterns) = counters.split_at_mut(BRANCH_COUNTERS);
        session.engine.branch_counters().fill(0);
        let compiles = checker.check_any_program(session, &input, &options, &mut |checked| {
            count_pattern(checked.theirs, patterns)
        })?;
        branches.copy_from_slice(session.engine.branch_counters());
        assert_eq!(
            checker.tally.mismatched,
            0,
            "the engine and the compiler disagree on:\n{}",
            input.text()?
        );
        ensure!(
            compiles || checker.tally.internal_errors > 0 || !matches!(self.source, ProgramSource::Generated),
            "generated C does not compile under `{}`:\n{}",
            session.flags.join(" "),
            input.text()?
        );
        Ok(checker.tally)
    }
}
