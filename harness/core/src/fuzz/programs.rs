//! The `c_program` target: generated C goes through the real compiler, and its dumps through the engine.

use std::path::Path;

use anyhow::{Result, bail};
use arbitrary::Unstructured;
use insnfuzz_cxx::BRANCH_COUNTERS;
use tempfile::NamedTempFile;

use super::insns::{Counters, announce, count_pattern, flag_sets};
use crate::c_program;
use crate::check::Checker;
use crate::diff::Checks;
use crate::finding::{Confirmed, Finding, FindingId, FindingKind, FindingStore};
use crate::replay::{Input, replay};
use crate::session::{Session, Setup, Workspace};

pub struct ProgramFuzzer {
    workspace: Workspace,
    store: FindingStore,
    /// A session starts when an input first chooses its flags.
    sessions: Vec<(Vec<String>, Option<Session>)>,
    file: NamedTempFile,
}

impl ProgramFuzzer {
    /// Findings are saved under `out`.
    pub fn new(setup: &Setup, out: &Path) -> Result<ProgramFuzzer> {
        let workspace = Workspace::open(setup)?;
        let sessions = flag_sets(&workspace)?.into_iter().map(|flags| (flags, None)).collect();
        Ok(ProgramFuzzer {
            workspace,
            store: FindingStore::new(out),
            sessions,
            file: NamedTempFile::with_suffix(".c")?,
        })
    }

    /// The first byte chooses the flags, and the rest make a program. Returns how many insns were checked.
    ///
    /// # Panics
    /// On a mismatch, once it is saved. An internal compiler error is saved too, and the fuzzing goes on.
    pub fn run(&mut self, bytes: &[u8], counters: &mut Counters) -> Result<u64> {
        let mut bytes = Unstructured::new(bytes);
        let index = bytes.choose_index(self.sessions.len())?;
        let session = match &mut self.sessions[index] {
            (_, Some(session)) => session,
            (flags, slot) => slot.insert(self.workspace.session(flags)?),
        };
        let program = c_program::generate(&mut bytes);
        std::fs::write(&self.file, &program)?;

        let mut checker = Checker::new(&self.store, &announce);
        let (branches, patterns) = counters.split_at_mut(BRANCH_COUNTERS);
        session.engine.branch_counters().fill(0);
        let replayed =
            replay(session, &Input::open(self.file.path())?, Checks::All, &mut |session, checked| {
                count_pattern(checked.theirs, patterns);
                checker.record_replayed(session, &checked)
            });
        branches.copy_from_slice(session.engine.branch_counters());
        assert_eq!(checker.tally.mismatched, 0, "the engine and the compiler disagree on:\n{program}");
        if let Err(error) = replayed {
            let Some(insnfuzz_oracle::Error::Failed { output, .. }) = error.downcast_ref() else {
                return Err(error);
            };
            let Some(finding) = internal_error(session, output, program) else {
                bail!("generated C does not compile under `{}`: {error:#}", session.flags.join(" "))
            };
            if self.store.is_new(&finding.id) {
                announce(&finding, &self.store.save(&finding)?)?;
            }
        }
        Ok(checker.tally.checked)
    }
}

fn internal_error(session: &Session, messages: &str, program: String) -> Option<Finding> {
    let cause = messages.lines().find_map(|line| Some(line.split_once("internal compiler error: ")?.1))?;
    let Session { compiler, flags, .. } = session;
    // What follows is the file and the line.
    let function = cause.split(", at ").next().unwrap_or(cause);
    let (id, title) =
        (FindingId::in_compiler(compiler, &["ice", function]), format!("internal compiler error: {cause}"));
    Some(Finding {
        confirmed: Confirmed::C,
        reproducer: "reproducer.c".into(),
        reproducer_text: program,
        report: format!("flags: {}\n{messages}\n", flags.join(" ")),
        ..Finding::new(id, FindingKind::Ice, title, compiler, flags)
    })
}
