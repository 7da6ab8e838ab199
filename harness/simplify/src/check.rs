//! Compares the engine with `gimple_simplify` in the real compiler, statement by statement.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use insnfuzz_harness::generate::{Dice, Stream};
use insnfuzz_harness::tally::Comparison;
use insnfuzz_match::{RuleId, Rules};
use insnfuzz_oracle::{Exported, Moment, Simplification};
use serde::Serialize;

use crate::{Bench, Generator};

/// How many functions one run of the compiler takes.
const BATCH: u64 = 2_000;

#[derive(Default)]
pub struct Report {
    pub comparison: Comparison,
    /// The statements that the compiler applied a rule to.
    pub simplified: u64,
    /// The lines that the compiler named.
    fired: BTreeSet<u32>,
    /// The rules that statements were made from, and whether the engine answered for all of them.
    aimed_at: BTreeMap<RuleId, bool>,
}

/// Counts of `simplify` rules.
#[derive(Debug, Serialize)]
pub struct Coverage {
    pub rules: usize,
    /// Statements on scalar integers were made from them.
    pub generated_rules: usize,
    /// Of those: no statement was unsupported.
    pub supported_rules: usize,
    /// The compiler applied them to some statement.
    pub fired_rules: usize,
    /// The first lines of the generated rules that are not supported, and of those that never fired.
    pub unsupported_lines: Vec<u32>,
    pub unfired_lines: Vec<u32>,
}

impl Report {
    pub fn coverage(&self, rules: &Rules) -> Coverage {
        let has_fired = |id: &RuleId| rules.get(*id).result_lines().any(|line| self.fired.contains(&line));
        let line = |id: &RuleId| *rules.get(*id).lines.start();
        Coverage {
            rules: rules.simplifications().count(),
            generated_rules: self.aimed_at.len(),
            supported_rules: self.aimed_at.values().filter(|&&is_supported| is_supported).count(),
            fired_rules: rules.simplifications().filter(has_fired).count(),
            unsupported_lines: self
                .aimed_at
                .iter()
                .filter(|(_, is_supported)| !**is_supported)
                .map(|(id, _)| line(id))
                .collect(),
            unfired_lines: self.aimed_at.keys().filter(|id| !has_fired(id)).map(line).collect(),
        }
    }
}

fn describe(Simplification { rules, result }: &Simplification) -> String {
    format!("{} by the rules {rules:?}", result.as_deref().unwrap_or("no change"))
}

impl Bench {
    fn export(&self, source: &Path) -> Result<Vec<Exported>> {
        Ok(self
            .compiler
            .gimple(&self.flags, source, Moment::Simplification(self.pass()))?
            .or_failure()?
            .functions)
    }

    /// Says whether the engine answered for every statement. `source` is shown with a mismatch.
    fn compare(&mut self, exported: &Exported, source: &str, report: &mut Report) -> bool {
        let function = &exported.function;
        let ours = self.simplifier.each_alone(&mut self.engine, function);
        let ours = ours.unwrap_or_else(|fault| vec![Err(fault); function.statements.len()]);
        let mut is_supported = true;
        for (statement, ours) in function.statements.iter().zip(ours) {
            let Some(theirs) = exported.simplifications.get(&statement.object) else { continue };
            report.simplified += u64::from(!theirs.rules.is_empty());
            report.fired.extend(&theirs.rules);
            match ours {
                Ok(ours) => {
                    let ours = Simplification {
                        rules: ours.applied.iter().map(|applied| applied.line).collect(),
                        result: ours.result,
                    };
                    let what = format!("{source}{}: `{}`", function.name, statement.text.trim());
                    report.comparison.note(what, describe(&ours), describe(theirs));
                }
                Err(fault) => {
                    is_supported = false;
                    report.comparison.note_gap(&fault);
                }
            }
        }
        is_supported
    }

    pub fn check_file(&mut self, source: &Path, report: &mut Report) -> Result<()> {
        for exported in self.export(source)? {
            match self.for_function(source, &exported.function) {
                Ok(mut own) => {
                    _ = own.as_mut().unwrap_or(self).compare(
                        &exported,
                        &format!("{}: ", source.display()),
                        report,
                    )
                }
                Err(fault) => report.comparison.note_gap(&fault),
            }
        }
        Ok(())
    }

    /// Each function comes with the rule that it was made from, and is named `f` and its index.
    pub(crate) fn check_functions(
        &mut self,
        functions: &[(RuleId, String)],
        report: &mut Report,
    ) -> Result<()> {
        let file = tempfile::NamedTempFile::with_suffix(".c")?;
        std::fs::write(&file, functions.iter().map(|(_, text)| text.as_str()).collect::<String>())?;
        for exported in self.export(file.path()).context("on generated functions")? {
            let index =
                exported.function.name.strip_prefix('f').and_then(|index| index.parse::<usize>().ok());
            let (rule, text) = index
                .and_then(|index| functions.get(index))
                .context("the compiler has a function of its own")?;
            let is_supported = self.compare(&exported, text, report);
            *report.aimed_at.entry(*rule).or_insert(true) &= is_supported;
        }
        Ok(())
    }

    /// Makes `count` functions, from each of `rules` in turn.
    pub fn check_generated(
        &mut self,
        generator: &Generator,
        rules: &[RuleId],
        count: u64,
        seed: u64,
    ) -> Result<Report> {
        let mut report = Report::default();
        for start in (0..count).step_by(BATCH as usize).take_while(|_| !rules.is_empty()) {
            let mut functions = Vec::new();
            for number in start..count.min(start + BATCH) {
                let (rule, bytes) =
                    (rules[number as usize % rules.len()], Stream::for_part(seed, number).bytes::<512>());
                let text = generator.function(rule, functions.len(), &mut Dice::new(&bytes));
                let text = text.filter(|text| self.pass.is_none() || Generator::compiles_as_it_is(text));
                functions.extend(text.map(|text| (rule, text)));
            }
            self.check_functions(&functions, &mut report)?;
        }
        Ok(report)
    }
}
