//! Counts of what a run checked. Each check has one verdict.

use crate::compare::Verdict;
use insnfuzz_rtl::{Answer, Outcome};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub checked: u64,
    pub agreed: u64,
    pub mismatched: u64,
    pub unsupported: u64,
    /// Stopped at an invalid access in GCC's own code.
    pub faults: u64,
    /// Differed where the source tree differs from the binary. For a tree that the user named, a run counts
    /// these as mismatched too.
    pub source_differences: u64,
    /// Of all checked: the real compiler recognized the insn, had a pattern for the optab, or emitted insns.
    pub accepted: u64,
    /// Of all checked: the real compiler printed it, or asked for a split.
    pub printed: u64,
    /// Of those agreed: both sides crashed alike.
    pub crashed: u64,
    /// Of all checked: a dump's own insn code is not what a fresh recog gives.
    pub stale: u64,
    pub unsupported_reasons: Counts,
    /// By `file:line`.
    pub fault_places: Counts,
    /// Where the real compiler stopped when both sides crashed alike.
    pub crash_places: Counts,
    /// The facts whose defaults the engine read.
    pub assumed: Counts,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts(BTreeMap<String, u64>);

impl Counts {
    pub fn add(&mut self, name: &str, count: u64) {
        match self.0.get_mut(name) {
            Some(total) => *total += count,
            None => drop(self.0.insert(name.into(), count)),
        }
    }

    fn merge(&mut self, other: &Counts) {
        other.0.iter().for_each(|(name, &count)| self.add(name, count));
    }

    /// The most frequent first.
    pub fn ranked(&self) -> Vec<(&str, u64)> {
        let mut ranked: Vec<_> = self.0.iter().map(|(name, &count)| (name.as_str(), count)).collect();
        ranked.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        ranked
    }
}

impl Tally {
    pub fn record(&mut self, verdict: Verdict, engine: &Answer, oracle: &Answer) {
        self.accepted += u64::from(oracle.icode().is_some());
        self.printed += u64::from(oracle.matched().is_some_and(|matched| matched.output.is_some()));
        self.record_verdict(verdict, engine, oracle);
    }

    /// For any kind of question.
    #[inline]
    pub fn record_verdict<T>(&mut self, verdict: Verdict, engine: &Answer<T>, oracle: &Answer<T>) {
        self.checked += 1;
        engine.assumed.iter().for_each(|fact| self.assumed.add(fact, 1));
        match verdict {
            Verdict::Agreed => {
                self.agreed += 1;
                if let Outcome::Crash(crash) = &oracle.outcome {
                    self.crashed += 1;
                    self.crash_places.add(&crash.place, 1);
                }
            }
            Verdict::Mismatch(_) => self.mismatched += 1,
            Verdict::SourceDifference => self.source_differences += 1,
            Verdict::Fault => {
                self.faults += 1;
                if let Outcome::Crash(crash) = &engine.outcome {
                    self.fault_places.add(&crash.place, 1);
                }
            }
            Verdict::Unsupported => {
                self.unsupported += 1;
                if let (Outcome::Unsupported(missing), _) | (_, Outcome::Unsupported(missing)) =
                    (&engine.outcome, &oracle.outcome)
                {
                    let place = if missing.place.is_empty() {
                        String::new()
                    } else {
                        format!(" ({})", missing.place)
                    };
                    self.unsupported_reasons.add(&format!("{}{place}", missing.what), 1);
                }
            }
        }
    }

    pub fn merge(&mut self, other: &Tally) {
        self.checked += other.checked;
        self.agreed += other.agreed;
        self.mismatched += other.mismatched;
        self.unsupported += other.unsupported;
        self.faults += other.faults;
        self.source_differences += other.source_differences;
        self.accepted += other.accepted;
        self.printed += other.printed;
        self.crashed += other.crashed;
        self.stale += other.stale;
        self.unsupported_reasons.merge(&other.unsupported_reasons);
        self.fault_places.merge(&other.fault_places);
        self.crash_places.merge(&other.crash_places);
        self.assumed.merge(&other.assumed);
    }
}
