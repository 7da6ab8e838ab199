//! A run on the user's files.

use super::{Counter, Diff, Summary, Topic};
use crate::check::Checker;
use crate::replay::{Input, Program, replay, replay_request, split_each};
use crate::session::{Session, Workspace};
use anyhow::Result;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

const SHARES_PER_JOB: usize = 16;

impl Diff<'_> {
    /// Checks C files, dumps, bare RTL, saved cases and folders of these.
    pub fn files(&self, paths: &[PathBuf]) -> Result<Summary> {
        let (inputs, next) = (Input::expand(paths)?, AtomicUsize::new(0));
        // A folder's files share their flags, and a job that takes them together starts one session for them.
        let most = (inputs.len() / (SHARES_PER_JOB * self.campaign.plan.jobs.max(1))).max(1);
        let folders = inputs.chunk_by(|a, b| a.path.parent() == b.path.parent());
        let shares: Vec<&[Input]> = folders.flat_map(|folder| folder.chunks(most)).collect();
        let queue =
            || std::iter::from_fn(|| shares.get(next.fetch_add(1, Ordering::Relaxed)).copied()).flatten();
        let mut summary = self.in_jobs(|counter| self.replay_all(counter, queue()))?;
        self.add_up(&mut summary, paths)?;
        Ok(summary)
    }

    fn replay_one(&self, session: &mut Session, input: &Input, checker: &mut Checker) -> Result<()> {
        if let Some(words) = input.case.as_ref().and_then(|case| case.request.as_ref()) {
            return replay_request(session, input, words, checker);
        }
        // A folder of tests has files that are not meant for these flags, or not to be compiled alone.
        if input.is_c() && input.is_in_folder {
            if !checker.check_any_program(session, input, self.options, &mut |_| ())? {
                checker.tally.uncompiled_files.add(&input.name(), 1);
            }
            return Ok(());
        } else if input.is_c() {
            return Program::for_session(session, input, self.options)?.check(session, checker, &mut |_| ());
        }
        if self.options.topics.contains(&Topic::Insns) {
            replay(session, input, self.options.checks, &mut |session, checked| {
                checker.record_replayed(session, &checked)
            })?;
        }
        if self.options.topics.contains(&Topic::Split) {
            split_each(session, input, input, checker)?;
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
            // The compiler works on a file that was named while the port is read.
            let is_program = input.is_c() && !input.is_in_folder && setup.snapshot.is_none();
            let start =
                || Program::start(workspace.compiler()?, &setup.flags, setup.route, input, self.options);
            let early = is_program.then(start).transpose()?;
            let (_, session) = match &mut session {
                Some(open) => open,
                slot => slot.insert((setup.flags.clone(), workspace.session(&setup.flags)?)),
            };
            let before = checker.tally.checked;
            match early {
                Some(program) => program.check(session, &mut checker, &mut |_| ())?,
                None => self.replay_one(session, input, &mut checker)?,
            }
            summary.flag_sets.insert(session.flags.clone());
            (self.progress)(counter.add(checker.tally.checked - before), &input.name());
        }
        Ok(Summary { tally: self.final_tally(checker.tally), ..summary })
    }
}
