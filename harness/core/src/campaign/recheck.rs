//! Tries the reproducers of known findings that a run did not meet. Not meeting one does not show that it is fixed.

use std::path::Path;

use anyhow::Result;

use super::{Baseline, Campaign, is_interrupted};
use crate::case::CaseHeader;
use crate::check::Checker;
use crate::diff::Checks;
use crate::finding::{Confirmed, Finding, FindingKind, FindingStore, cpu_of};
use crate::replay::{Input, replay, replay_request};
use crate::report::NOT_REPRODUCED;
use crate::session::{Session, Setup, Workspace};

/// Whether a reproducer still shows its finding; `None` if that cannot be told.
pub type StillFails = Option<bool>;

impl Campaign {
    /// Records which of the run's findings are known, and which known ones are fixed. One that still fails counts
    /// as met. `try_again` is given each finding for this cpu with its folder, and shards share them out.
    pub fn recheck(
        &self,
        baseline: &Baseline,
        triple: &str,
        mut try_again: impl FnMut(&Finding, &Path) -> Result<StillFails>,
    ) -> Result<()> {
        let mut met = self.store.saved();
        met.extend(self.state().run.findings.iter().cloned());
        let saved = baseline.0.values().filter_map(|known| known.saved.as_ref()).zip(0..);
        let mut own: Vec<_> =
            saved.filter(|&(_, number)| self.plan.shard.has(number)).map(|(saved, _)| saved).collect();
        own.retain(|(finding, _)| !met.contains(&finding.id) && cpu_of(&finding.compiler) == cpu_of(triple));
        own.sort_by_key(|(finding, _)| &finding.flags);
        for (finding, folder) in own.into_iter().take_while(|_| !is_interrupted()) {
            // This compiler may lack the flags or the modes of the one that it was found in.
            match try_again(finding, folder).ok().flatten() {
                Some(true) => met.extend(self.store.save(finding).map(|_| Some(finding.id.clone()))?),
                Some(false) => drop(self.state().run.fixed.insert(finding.id.clone(), finding.title.clone())),
                None => {}
            }
        }
        self.state().run.known = met.into_iter().filter(|id| baseline.knows(id)).collect();
        Ok(())
    }
}

/// Tries reproducers on one compiler.
pub struct Rechecker {
    pub workspace: Workspace,
    session: Option<Session>,
}

impl Rechecker {
    pub fn new(setup: &Setup) -> Result<Rechecker> {
        Ok(Rechecker { workspace: Workspace::open(setup)?, session: None })
    }

    /// For a case on which the engine and the compiler did not agree.
    pub fn replay(&mut self, finding: &Finding, folder: &Path) -> Result<StillFails> {
        let input = Input::open(&folder.join(&finding.reproducer))?;
        let is_ours = !finding.command.iter().any(|word| word == "--against");
        let Some(case) = input.case.as_ref().filter(|_| is_ours && !finding.report.contains(NOT_REPRODUCED))
        else {
            return Ok(None);
        };
        self.session.take_if(|session| session.flags != case.flags);
        let session = match &mut self.session {
            Some(session) => session,
            slot => slot.insert(self.workspace.session(case.trusted_flags()?)?),
        };
        let scratch = tempfile::tempdir()?;
        let store = FindingStore::new(scratch.path());
        let mut checker = Checker::new(&store, &|_, _| Ok(()));
        match &case.request {
            Some(words) => replay_request(session, &input, words, &mut checker)?,
            None => replay(session, &input, Checks::All, &mut |session, checked| {
                checker.record_replayed(session, &checked)
            })?,
        }
        let passes = checker.tally.checked > 0 && checker.tally.agreed == checker.tally.checked;
        Ok(if passes { Some(false) } else { store.saved().contains(&finding.id).then_some(true) })
    }

    /// For a file on which the stock compiler, or the assembler, failed.
    pub fn compile(&self, finding: &Finding, folder: &Path, assembler: Option<&Path>) -> Result<StillFails> {
        let symptom = match finding.kind {
            _ if finding.confirmed == Confirmed::None => return Ok(None),
            FindingKind::Ice => "internal compiler error",
            FindingKind::Assembler => "Assembler messages",
            _ => return Ok(None),
        };
        let header = CaseHeader { flags: finding.flags.clone(), ..CaseHeader::default() };
        let mut stock = self.workspace.compiler()?.stock(header.trusted_flags()?);
        stock.assembler = assembler;
        let output = stock.compile(&folder.join(&finding.reproducer))?;
        Ok(if output.succeeded() { Some(false) } else { output.stderr.contains(symptom).then_some(true) })
    }
}
