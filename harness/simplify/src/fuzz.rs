//! What the `match_pd` and `match_reader` fuzz targets run.

use std::rc::Rc;

use anyhow::Result;
use insnfuzz_harness::fuzz::Counters;
use insnfuzz_harness::generate::Dice;
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_match::{Rules, Vocabulary};

use crate::{Bench, Generator, Report};

/// A run of the compiler costs as much as some hundred functions, so one input makes several.
const MOST_FUNCTIONS: usize = 64;

pub struct MatchFuzzer {
    bench: Bench,
    generator: Generator,
}

impl MatchFuzzer {
    pub fn new(setup: &Setup) -> Result<MatchFuzzer> {
        let bench = Bench::open(&Workspace::open(setup)?, &setup.flags)?;
        Ok(MatchFuzzer { generator: Generator::new(&bench), bench })
    }

    /// The bytes choose rules, and types and constants for their patterns. Returns how many statements were checked.
    ///
    /// # Panics
    /// If the engine and the compiler differ in the rules or the result.
    pub fn run(&mut self, bytes: &[u8], counters: &mut Counters) -> Result<u64> {
        let (mut dice, mut functions, mut report) = (Dice::new(bytes), Vec::new(), Report::default());
        let rules = self.generator.rules();
        for _ in 0..MOST_FUNCTIONS {
            let Some(rule) = dice.try_pick(&rules).filter(|_| dice.remaining() > 0) else {
                break;
            };
            functions
                .extend(self.generator.function(rule, functions.len(), &mut dice).map(|text| (rule, text)));
        }
        if !functions.is_empty() {
            self.bench.engine.branch_counters().fill(0);
            self.bench.check_functions(&functions, &mut report)?;
            // The branches of the rules' conditions steer the fuzzer.
            let branches = self.bench.engine.branch_counters();
            counters[..branches.len()].copy_from_slice(branches);
        }
        assert!(report.comparison.mismatches.is_empty(), "{}", report.comparison.mismatches.join("\n\n"));
        Ok(report.comparison.tally.checked)
    }

    /// Reads the bytes as a `match.pd`, and lowers what it can read. Returns how many patterns that gives.
    pub fn read(&self, bytes: &[u8]) -> usize {
        let vocabulary: Rc<Vocabulary> = self.bench.simplifier.rules.vocabulary.clone();
        let rules = Rules::read(&String::from_utf8_lossy(bytes), vocabulary);
        rules.map_or(0, |rules| rules.simplifications().map(|rule| rules.variants(rule).len()).sum())
    }
}
