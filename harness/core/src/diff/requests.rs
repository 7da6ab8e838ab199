//! The part of a round that is about optabs, expansion and splitting.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use insnfuzz_md::Span;
use insnfuzz_rtl::{Icode, Outcome, Request};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Topic;
use crate::check::Checker;
use crate::expansion::{Lookup, RealTable};
use crate::generate::{Dice, Expansions, Generator, Splits, Stream};
use crate::session::Session;

/// More bytes than nearly any one request takes.
pub const BYTES_PER_REQUEST: usize = 512;

/// How the engine fared with the generator of one optab pattern.
#[derive(Clone, Copy, Debug, Default)]
pub struct PatternCounts {
    pub answered: u64,
    pub unsupported: u64,
}

/// What a run's requests reached, under any of its flags.
#[derive(Clone, Debug, Default)]
pub struct RequestReach {
    /// Each enabled optab pattern, by name.
    pub optab_patterns: BTreeMap<String, PatternCounts>,
    /// The `file:line` of each split and peephole that the flags allow, and of those that replaced insns.
    pub enabled_splits: BTreeSet<String>,
    pub reached_splits: BTreeSet<String>,
}

impl RequestReach {
    pub fn merge(&mut self, other: RequestReach) {
        for (name, counts) in other.optab_patterns {
            let total = self.optab_patterns.entry(name).or_default();
            total.answered += counts.answered;
            total.unsupported += counts.unsupported;
        }
        self.enabled_splits.extend(other.enabled_splits);
        self.reached_splits.extend(other.reached_splits);
    }

    /// The names of the optab patterns that were answered at times or never, and unsupported at times or never.
    pub fn patterns_with(&self, answered: bool, unsupported: bool) -> Vec<&str> {
        let is_such =
            |counts: &PatternCounts| (counts.answered > 0, counts.unsupported > 0) == (answered, unsupported);
        self.optab_patterns
            .iter()
            .filter(|(_, counts)| is_such(counts))
            .map(|(name, _)| name.as_str())
            .collect()
    }
}

/// The generators and the compiler's optabs for one session. Each is made when it is first needed.
#[derive(Default)]
pub struct RequestRound {
    table: Option<(RealTable, Vec<Lookup>)>,
    lookups_done: usize,
    expansions: Option<Expansions>,
    splits: Option<Splits>,
    patterns: FxHashMap<Icode, PatternCounts>,
    reached_splits: FxHashSet<Span>,
}

impl RequestRound {
    pub fn table(&mut self, session: &mut Session) -> Result<&(RealTable, Vec<Lookup>)> {
        Ok(match &mut self.table {
            Some(table) => table,
            slot => {
                let table = RealTable::of(session)?;
                let lookups = table.lookups(&session.engine);
                slot.insert((table, lookups))
            }
        })
    }

    /// A split or a peephole for that topic, or else an expansion.
    pub fn request(
        &mut self,
        topic: Topic,
        session: &mut Session,
        generator: &mut Generator,
        dice: &mut Dice,
    ) -> Result<Request> {
        let Session { engine, check, .. } = session;
        if topic == Topic::Split {
            return Ok(self
                .splits
                .get_or_insert_with(|| Splits::new(engine, generator))
                .request(generator, engine, dice));
        }
        let expansions = match &mut self.expansions {
            Some(expansions) => expansions,
            slot => {
                slot.insert(Expansions::new(engine, generator, |icode| check.to_compiler(icode).is_some()))
            }
        };
        Ok(expansions.request(generator, engine, dice))
    }

    /// Checks up to `count` generated requests, or as many more entries of the optabs. Returns how many it did.
    pub(super) fn check_batch(
        &mut self,
        (topic, count): (Topic, usize),
        session: &mut Session,
        generator: &mut Generator,
        checker: &mut Checker,
        stream: &mut Stream,
    ) -> Result<usize> {
        if topic == Topic::Optab {
            let start = self.lookups_done;
            let (table, lookups) = self.table(session)?;
            let end = lookups.len().min(start + count);
            checker.check_lookups(session, table, &lookups[start..end])?;
            self.lookups_done = end;
            return Ok(end - start);
        }
        let next =
            |_| self.request(topic, session, generator, &mut Dice::new(&stream.bytes::<BYTES_PER_REQUEST>()));
        let requests: Vec<Request> = (0..count).map(next).collect::<Result<_>>()?;
        checker.check_requests(session, &requests, None, |engine, request, answer| {
            match (request, &answer.outcome) {
                (Request::Generate { icode, .. }, Outcome::Unsupported(_)) => {
                    self.patterns.entry(*icode).or_default().unsupported += 1
                }
                (Request::Generate { icode, .. }, _) => {
                    self.patterns.entry(*icode).or_default().answered += 1
                }
                (Request::Split { .. } | Request::Peephole2 { .. }, Outcome::Done(Some(_))) => {
                    self.reached_splits.extend(engine.last_split().map(|split| split.span));
                }
                _ => {}
            }
        })?;
        Ok(count)
    }

    pub(super) fn reach(&self, session: &Session) -> RequestReach {
        let port = &session.engine.port;
        let counts = |icode| {
            (port.md.pattern_name(icode).to_owned(), self.patterns.get(&icode).copied().unwrap_or_default())
        };
        let definitions: FxHashSet<&Span> = self.splits.iter().flat_map(Splits::definitions).collect();
        let places = |spans: &mut dyn Iterator<Item = &Span>| spans.map(|&span| port.place(span)).collect();
        RequestReach {
            optab_patterns: self.expansions.iter().flat_map(Expansions::patterns).map(counts).collect(),
            enabled_splits: places(&mut definitions.into_iter().chain(&self.reached_splits)),
            reached_splits: places(&mut self.reached_splits.iter()),
        }
    }
}
