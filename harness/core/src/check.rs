//! Asks both sides, counts the verdicts, and turns each new cause of disagreement into a finding.

mod expansion;
mod programs;
mod statements;

use crate::compare::Verdict;
use crate::finding::{Finding, FindingId, FindingStore, Unit};
use crate::replay::Checked;
use crate::report::{Comparison, NOT_REPRODUCED};
use crate::session::Session;
use crate::shrink::simpler_patterns;
use crate::tally::Tally;
use anyhow::Result;
use insnfuzz_rtl::{Answer, Outcome, Phase, Query, read_insns};
use std::path::Path;
use std::time::{Duration, Instant};

/// Only the dump route, at a dozen answers a second, comes near this.
const SHRINKING_TIME: Duration = Duration::from_secs(2);
const SHRINKING_BATCH: usize = 16;

/// Is told of each finding once it is saved, with its folder.
pub type Announce<'a> = &'a (dyn Fn(&Finding, &Path) -> Result<()> + Sync);

pub struct Checker<'a> {
    pub tally: Tally,
    /// The part of a campaign that is being checked.
    pub unit: Option<Unit>,
    store: &'a FindingStore,
    announce: Announce<'a>,
    ours: Vec<Answer>,
    theirs: Vec<Answer>,
}

impl<'a> Checker<'a> {
    pub fn new(store: &'a FindingStore, announce: Announce<'a>) -> Checker<'a> {
        Checker { tally: Tally::default(), unit: None, store, announce, ours: Vec::new(), theirs: Vec::new() }
    }

    /// Checks a batch, on which the two sides work at the same time. `observe` sees each of the compiler's answers.
    pub fn check(
        &mut self,
        session: &mut Session,
        queries: &[Query],
        mut observe: impl FnMut(&Answer, Verdict),
    ) -> Result<()> {
        session.submit(queries)?;
        self.ours.resize(queries.len(), Outcome::Done(None).into());
        // Changing the phase takes the engine longer than most answers do.
        for phase in [Phase::BeforeReload, Phase::AfterReload] {
            for (query, ours) in queries.iter().zip(&mut self.ours).filter(|(query, _)| query.phase == phase)
            {
                *ours = session.engine.answer(query);
            }
        }
        session.collect(queries, &mut self.theirs)?;
        for (index, query) in queries.iter().enumerate() {
            let verdict = session.judge(query, &mut self.ours[index], &self.theirs[index]);
            let (ours, theirs) = (&self.ours[index], &self.theirs[index]);
            observe(theirs, verdict);
            if verdict == Verdict::Agreed {
                self.tally.record(verdict, ours, theirs);
            } else {
                self.record(
                    session,
                    &Comparison { query: *query, ours: ours.clone(), theirs: theirs.clone(), verdict },
                    None,
                )?;
            }
        }
        Ok(())
    }

    /// Takes a check that a replay made.
    pub fn record_replayed(&mut self, session: &mut Session, checked: &Checked) -> Result<()> {
        let &Checked { query, ours, theirs, verdict, .. } = checked;
        self.tally.stale += u64::from(checked.stale);
        if checked.stale && theirs.icode().is_none() {
            let name = String::from_utf8_lossy(session.engine.rtl.bytes(checked.read.dumped_name));
            self.tally.refused_patterns.add(&name, 1);
        }
        if verdict == Verdict::Agreed {
            self.tally.record(verdict, ours, theirs);
            return Ok(());
        }
        self.record(
            session,
            &Comparison { query, ours: ours.clone(), theirs: theirs.clone(), verdict },
            Some(&checked.place()),
        )
    }

    /// No batch may be in flight.
    fn record(&mut self, session: &mut Session, comparison: &Comparison, place: Option<&str>) -> Result<()> {
        self.tally.record(comparison.verdict, &comparison.ours, &comparison.theirs);
        let Some(id) = comparison.finding_id(session).filter(|id| self.is_new(id)) else {
            return Ok(());
        };
        let remarks = place.map(|place| format!("from: {place}\n")).unwrap_or_default();
        let text = session.engine.rtl.display(comparison.query.insn, &session.engine.names).to_string();
        let shrunk = session.aside(|session| {
            let smallest = shrink(session, &text, comparison.query, &id)?;
            Ok(smallest.map(|smallest| smallest.finding(session, id.clone(), &remarks)))
        });
        self.save_shrunk(shrunk, || comparison.finding(session, id, &(remarks + NOT_REPRODUCED)))
    }

    /// A failure of the compiler while shrinking must not lose the finding.
    fn save_shrunk(&self, shrunk: Result<Option<Finding>>, original: impl FnOnce() -> Finding) -> Result<()> {
        match shrunk {
            Ok(Some(finding)) => self.save(finding),
            other => self.save(original()).and(other.map(drop)),
        }
    }

    /// Whether a finding with this cause is still wanted.
    pub fn is_new(&self, id: &FindingId) -> bool {
        self.store.is_new_in(id, self.unit)
    }

    pub fn save(&self, finding: Finding) -> Result<()> {
        let (is_first, finding) =
            (!self.store.saved().contains(&finding.id), Finding { unit: self.unit, ..finding });
        let folder = self.store.save(&finding)?;
        if is_first { (self.announce)(&finding, &folder) } else { Ok(()) }
    }
}

/// The simplest insn found that has the same cause. It starts from the insn's text, as a replay will; `None` if
/// that alone does not fail.
fn shrink(session: &mut Session, text: &str, original: Query, id: &FindingId) -> Result<Option<Comparison>> {
    let engine = &mut session.engine;
    let Ok(&[insn]) = read_insns(text, &mut engine.rtl, &engine.names).as_deref() else { return Ok(None) };
    let Some(mut best) = first_with_cause(session, &[Query { insn, ..original }], id)? else {
        return Ok(None);
    };
    let (deadline, code, flags) =
        (Instant::now() + SHRINKING_TIME, session.engine.rtl.code(insn), session.engine.rtl.flags(insn));
    'simpler: loop {
        let arena = &mut session.engine.rtl;
        let mut queries = Vec::new();
        for pattern in simpler_patterns(arena, arena.pattern(best.query.insn)) {
            let insn = arena.insn(code, 1, pattern);
            arena.set_flags(insn, flags);
            queries.push(Query { insn, ..original });
        }
        for batch in queries.chunks(SHRINKING_BATCH).take_while(|_| Instant::now() < deadline) {
            if let Some(simpler) = first_with_cause(session, batch, id)? {
                best = simpler;
                continue 'simpler;
            }
        }
        return Ok(Some(best));
    }
}

fn first_with_cause(session: &mut Session, queries: &[Query], id: &FindingId) -> Result<Option<Comparison>> {
    for (&query, theirs) in queries.iter().zip(session.ask_compiler(queries)?) {
        let mut ours = session.engine.answer(&query);
        let verdict = session.judge(&query, &mut ours, &theirs);
        let comparison = Comparison { query, ours, theirs, verdict };
        if comparison.finding_id(session).as_ref() == Some(id) {
            return Ok(Some(comparison));
        }
    }
    Ok(None)
}
