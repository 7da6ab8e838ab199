//! Counts of what a run checked. Each check has one verdict.

use crate::compare::Verdict;
use insnfuzz_backend::Fault;
use insnfuzz_rtl::{Answer, Outcome};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What the checks of a stage are told apart by.
pub const VERDICTS: [&str; 3] = ["agreed", "differed", "unanswered"];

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
    /// The GIMPLE statements of C files that are not calls, and those of them that the engine expanded.
    pub statements: u64,
    pub expanded_statements: u64,
    pub calls: u64,
    pub expanded_calls: u64,
    /// The functions that these are in.
    pub functions: u64,
    /// The programs on which the real compiler crashed.
    pub internal_errors: u64,
    /// For C files, by a stage and a verdict, as in `expand agreed`.
    pub stages: Counts,
    /// How many C files differ first at each stage.
    pub first_differences: Counts,
    /// The C files in folders that the compiler refused.
    pub uncompiled_files: Counts,
    pub unsupported_reasons: Counts,
    /// By `file:line`.
    pub fault_places: Counts,
    /// Where the real compiler stopped when both sides crashed alike.
    pub crash_places: Counts,
    /// Of the stale: those that a fresh recog refuses, by the pattern that the dump names. Their text is not checked.
    pub refused_patterns: Counts,
    /// The facts whose defaults the engine read.
    pub assumed: Counts,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts(BTreeMap<String, u64>);

impl Counts {
    pub fn add(&mut self, name: &str, count: u64) {
        match self.0.get_mut(name) {
            Some(total) => *total = total.saturating_add(count),
            None => drop(self.0.insert(name.into(), count)),
        }
    }

    pub fn get(&self, name: &str) -> u64 {
        self.0.get(name).copied().unwrap_or(0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(name, &count)| (name.as_str(), count))
    }

    pub fn merge(&mut self, other: &Counts) {
        other.0.iter().for_each(|(name, &count)| self.add(name, count));
    }

    /// The most frequent first.
    pub fn ranked(&self) -> Vec<(&str, u64)> {
        let mut ranked: Vec<_> = self.iter().collect();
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

    /// How many checks have had each of [`VERDICTS`].
    pub fn verdicts(&self) -> [u64; 3] {
        [self.agreed, self.mismatched + self.source_differences, self.unsupported + self.faults]
    }

    /// Counts for `stage` the checks since `verdicts` gave `before`. Returns whether any differed.
    pub fn end_stage(&mut self, stage: &str, before: [u64; 3]) -> bool {
        let now = self.verdicts();
        for (index, verdict) in VERDICTS.iter().enumerate() {
            self.stages.add(&format!("{stage} {verdict}"), now[index] - before[index]);
        }
        now[1] > before[1]
    }

    pub fn merge(&mut self, other: &Tally) {
        self.add_counts(&other.clone().into_counts());
    }

    /// As a run's record has them: each total under its name, and each entry of a list as `list: entry`.
    pub fn into_counts(mut self) -> Counts {
        let mut counts = Counts::default();
        self.totals().into_iter().for_each(|(name, total)| counts.add(name, *total));
        for (list, entries) in self.lists() {
            entries.iter().for_each(|(entry, count)| counts.add(&format!("{list}: {entry}"), count));
        }
        counts
    }

    pub fn add_counts(&mut self, counts: &Counts) {
        self.totals().into_iter().for_each(|(name, total)| *total += counts.get(name));
        for (list, entries) in self.lists() {
            for (name, count) in counts.iter() {
                if let Some((_, entry)) = name.split_once(": ").filter(|(of, _)| *of == list) {
                    entries.add(entry, count);
                }
            }
        }
    }

    fn totals(&mut self) -> [(&'static str, &mut u64); 16] {
        [
            ("functions", &mut self.functions),
            ("internal_errors", &mut self.internal_errors),
            ("checked", &mut self.checked),
            ("agreed", &mut self.agreed),
            ("mismatched", &mut self.mismatched),
            ("unsupported", &mut self.unsupported),
            ("faults", &mut self.faults),
            ("source_differences", &mut self.source_differences),
            ("accepted", &mut self.accepted),
            ("printed", &mut self.printed),
            ("crashed", &mut self.crashed),
            ("stale", &mut self.stale),
            ("statements", &mut self.statements),
            ("expanded_statements", &mut self.expanded_statements),
            ("calls", &mut self.calls),
            ("expanded_calls", &mut self.expanded_calls),
        ]
    }

    fn lists(&mut self) -> [(&'static str, &mut Counts); 8] {
        [
            ("unsupported_reasons", &mut self.unsupported_reasons),
            ("fault_places", &mut self.fault_places),
            ("crash_places", &mut self.crash_places),
            ("refused_patterns", &mut self.refused_patterns),
            ("assumed", &mut self.assumed),
            ("stages", &mut self.stages),
            ("first_differences", &mut self.first_differences),
            ("uncompiled_files", &mut self.uncompiled_files),
        ]
    }
}

/// How the engine's answers compare with the real compiler's, where they are compared as text.
#[derive(Debug, Default)]
pub struct Comparison {
    pub tally: Tally,
    /// A sentence for each mismatch.
    pub mismatches: Vec<String>,
}

impl Comparison {
    pub fn note<T: PartialEq + std::fmt::Display>(&mut self, what: String, ours: T, theirs: T) {
        self.tally.checked += 1;
        if ours == theirs {
            self.tally.agreed += 1;
        } else {
            self.tally.mismatched += 1;
            self.mismatches.push(format!("{what}: the engine gives {ours}, and the compiler {theirs}"));
        }
    }

    pub fn note_gap(&mut self, fault: &Fault) {
        self.tally.checked += 1;
        if let Fault::Invalid { place, .. } = fault {
            self.tally.faults += 1;
            self.tally.fault_places.add(place, 1);
        } else {
            self.tally.unsupported += 1;
            self.tally.unsupported_reasons.add(&fault.to_string(), 1);
        }
    }
}
