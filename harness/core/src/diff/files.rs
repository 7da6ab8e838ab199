//! A run on the user's files.

use super::{Counter, Diff, Summary, Topic};
use crate::campaign::{Unit, Work};
use crate::check::Checker;
use crate::replay::{Input, replay, replay_request, replay_splits};
use crate::session::{Session, Workspace};
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

impl Diff<'_> {
    /// Checks C files, dumps, bare RTL, saved cases and folders of these.
    pub fn files(&self, paths: &[PathBuf]) -> Result<Summary> {
        let (inputs, next) = (Input::expand(paths)?, AtomicUsize::new(0));
        let queue = || std::iter::from_fn(|| inputs.get(next.fetch_add(1, Ordering::Relaxed)));
        let summary = self.in_jobs(|counter| self.replay_all(counter, queue()))?;
        ensure!(summary.tally.checked > 0, "there was no insn to check");
        let work = Work { counts: summary.tally.clone().into_counts(), ..Work::default() };
        self.campaign.complete(Unit { seed: self.campaign.seed, number: 0 }, work)?;
        Ok(summary)
    }

    fn replay_one(&self, session: &mut Session, input: &Input, checker: &mut Checker) -> Result<()> {
        if let Some(words) = input.case.as_ref().and_then(|case| case.request.as_ref()) {
            return replay_request(session, input, words, checker);
        }
        if self.options.topics.contains(&Topic::Insns) {
            replay(session, input, self.options.checks, &mut |session, checked| {
                checker.record_replayed(session, &checked)
            })?;
        }
        if self.options.topics.contains(&Topic::Split) {
            replay_splits(session, input, checker)?;
        }
        Ok(())
    }

    fn replay_all<'i>(&self, counter: &Counter, inputs: impl Iterator<Item = &'i Input>) -> Result<Summary> {
        let (mut summary, mut checker) =
            (Summary::default(), Checker::new(&self.campaign.store, self.announce));
        let (mut workspace, mut session) = (None::<Workspace>, None::<(Vec<String>, Session)>);
        for input in inputs.take_while(|_| !self.campaign.is_stopped()) {
            let setup = input.setup(self.setup)?;
            if workspace.take_if(|open| open.setup.gcc != setup.gcc).is_some() {
                session = None;
            }
            session.take_if(|(flags, _)| *flags != setup.flags);
            let workspace = match &mut workspace {
                Some(open) => open,
                slot => slot.insert(Workspace::open(&setup)?),
            };
            let (_, session) = match &mut session {
                Some(open) => open,
                slot => slot.insert((setup.flags.clone(), workspace.session(&setup.flags)?)),
            };
            let before = checker.tally.checked;
            self.replay_one(session, input, &mut checker)?;
            summary.flag_sets.insert(session.flags.clone());
            (self.progress)(counter.add(checker.tally.checked - before), &input.name());
        }
        Ok(Summary { tally: self.final_tally(checker.tally), ..summary })
    }
}
