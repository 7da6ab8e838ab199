//! A run on C programs that it makes or picks itself. Each unit has one set of flags.

use anyhow::Result;
use arbitrary::Unstructured;

use super::{Counter, Diff, Rounds, Summary};
use crate::c_program::{BYTES_PER_FUNCTION, ProgramSource, Shape};
use crate::campaign::Work;
use crate::check::Checker;
use crate::session::{Session, Workspace};

/// Enough to hide the start of the compiler, and few enough for a reproducer that can be read.
const FUNCTIONS_PER_PROGRAM: u64 = 50;
/// Enough to hide the start of an engine.
const PROGRAMS_PER_UNIT: u64 = 10;

impl Diff<'_> {
    /// The campaign's count is of generated functions, or else of programs.
    pub fn programs(&self, source: &ProgramSource) -> Result<Summary> {
        let per_program = if matches!(source, ProgramSource::Generated) { FUNCTIONS_PER_PROGRAM } else { 1 };
        if let Some(count) = self.campaign.plan.count {
            self.campaign.limit_units(count.div_ceil(per_program * PROGRAMS_PER_UNIT));
        }
        let mut summary = self.in_jobs(|counter| self.program_job(source, per_program, counter))?;
        self.campaign.resumed.iter().for_each(|earlier| summary.tally.add_counts(&earlier.counts));
        Ok(summary)
    }

    fn program_job(&self, source: &ProgramSource, per_program: u64, counter: &Counter) -> Result<Summary> {
        let (workspace, mut summary) = (Workspace::open(self.setup)?, Summary::default());
        let rounds = Rounds::new(self.campaign, self.setup, workspace.compiler()?);
        let (scratch, mut session) =
            (tempfile::NamedTempFile::with_suffix(".c")?, None::<(Vec<String>, Session)>);
        let mut bytes = vec![0; BYTES_PER_FUNCTION * (FUNCTIONS_PER_PROGRAM as usize + 16)];
        while let Some(unit) = self.campaign.next_unit() {
            let flags = rounds.flags(unit);
            session.take_if(|(open, _)| *open != flags);
            let (_, session) = match &mut session {
                Some(open) => open,
                slot => slot.insert((flags.clone(), workspace.session(&flags)?)),
            };
            let (mut checker, mut stream) =
                (Checker::new(&self.campaign.store, self.announce), unit.stream());
            checker.unit = Some(unit);
            for number in unit.number * PROGRAMS_PER_UNIT..(unit.number + 1) * PROGRAMS_PER_UNIT {
                let left = self
                    .campaign
                    .plan
                    .count
                    .map_or(u64::MAX, |count| count.saturating_sub(number * per_program));
                if left == 0 || self.is_over(counter) {
                    break;
                }
                stream.fill(&mut bytes);
                let shape = Shape::for_target(&session.engine.rtl, left.min(per_program) as usize);
                let (input, before) = (
                    source.choose(&mut Unstructured::new(&bytes), shape, scratch.path())?,
                    checker.tally.checked,
                );
                if !checker.check_any_program(session, &input, self.options, &mut |_| ())? {
                    let name = if input.path == scratch.path() {
                        format!("under {}", flags.join(" "))
                    } else {
                        input.name()
                    };
                    checker.tally.uncompiled_files.add(&name, 1);
                }
                (self.progress)(counter.add(checker.tally.checked - before), &flags.join(" "));
            }
            let tally = self.final_tally(checker.tally);
            self.campaign.complete(unit, Work { counts: tally.clone().into_counts(), ..Work::default() })?;
            summary.tally.merge(&tally);
            summary.flag_sets.insert(session.flags.clone());
        }
        Ok(summary)
    }
}
