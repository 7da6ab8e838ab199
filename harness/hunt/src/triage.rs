//! From a function that failed in a batch to a finding: shrunk, confirmed by the stock compiler, and explained.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_explain::{Explanation, Reproducer, bug_report, dejagnu_test, log};
use insnfuzz_harness::finding::{Confirmed, Finding, FindingId, FindingKind};
use insnfuzz_oracle::Stock;

use crate::c::Function;
use crate::cause::Cause;
use crate::compile::{Symptom, Verdict, compile, with_file};
use crate::round::Round;

/// How long shrinking may go on after the time is up.
const GRACE: Duration = Duration::from_secs(5);
pub const REPRODUCER: &str = "bug.c";
/// How many simpler functions are compiled at a time, and how often. Declaring intrinsics takes as long as a hundred
/// functions do.
const SHRINKING: (usize, usize) = (24, 16);
const SHRINKING_WITH_INTRINSICS: (usize, usize) = (96, 3);

#[derive(Clone)]
pub struct Case<'a> {
    pub flags: Vec<String>,
    pub preamble: &'a str,
    pub function: Function,
    pub symptom: Symptom,
}

impl Case<'_> {
    fn text(&self) -> String {
        format!(
            "{}{}{}",
            self.preamble,
            if self.preamble.is_empty() { "" } else { "\n" },
            self.function.text("")
        )
    }
}

impl Round<'_, '_> {
    pub fn report_function(&mut self, engine: Option<&mut Engine>, cause: &Cause, case: Case) -> Result<()> {
        let compiler = self.job.workspace.compiler()?;
        let id = cause.id(compiler);
        if self.is_known(&id, Confirmed::C)? {
            return Ok(());
        }
        let mut draft = Finding::new(id, cause.kind, case.symptom.outline(), compiler, &case.flags);
        (draft.reproducer, draft.reproducer_text, draft.unit) =
            (REPRODUCER.into(), case.text(), Some(self.unit));
        // A batch forgets errors, and GCC gives some of them only once.
        let stock = self.job.stock(&case.flags)?;
        let Some((_, log)) =
            with_file(&draft.reproducer_text, |source| stock_failure(stock, source, cause.kind))?
        else {
            self.counts.add("functions_not_reproduced", 1);
            return Ok(());
        };
        draft.report = format!("The hunt ended before this was shrunk and explained.\n\n{log}");
        // What follows takes seconds, and a kill in that time must not lose the function.
        self.job.hunt.campaign.store.save(&draft)?;
        for case in [self.shrink(engine, cause, case.clone())?, case] {
            let candidate =
                Finding { flags: case.flags.clone(), reproducer_text: case.text(), ..draft.clone() };
            if self.confirm(candidate, Confirmed::C)? {
                break;
            }
        }
        Ok(())
    }

    /// Whether the folder has a finding that this round could not better. It then counts as met.
    pub fn is_known(&self, id: &FindingId, reachable: Confirmed) -> Result<bool> {
        let (store, announce) = (&self.job.hunt.campaign.store, self.job.hunt.announce);
        let is_as_good = |old: &Finding| {
            !Finding { confirmed: reachable, unit: Some(self.unit), ..old.clone() }.is_better_than(old)
        };
        let Some(old) = Finding::load(&store.folder(id)).ok().filter(is_as_good) else { return Ok(false) };
        if !store.saved().contains(id) {
            announce(&old, &store.save(&old)?)?;
        }
        Ok(true)
    }

    /// What is found in the last seconds is still worth making small.
    pub fn may_shrink(&self) -> bool {
        let campaign = self.job.hunt.campaign;
        !campaign.is_stopped()
            && campaign.plan.time.is_none_or(|time| campaign.elapsed() < time.saturating_add(GRACE))
    }

    fn shrink<'a>(
        &self,
        mut engine: Option<&mut Engine>,
        cause: &Cause,
        mut case: Case<'a>,
    ) -> Result<Case<'a>> {
        let job = self.job;
        let mut first_failing = |case: &Case<'a>,
                                 preamble: &'a str,
                                 functions: &[Function]|
         -> Result<Option<Case<'a>>> {
            let verdicts = compile(job.stock(&case.flags)?, preamble, functions)?.verdicts;
            Ok(functions.iter().zip(verdicts).find_map(|(function, verdict)| match verdict {
                Verdict::Failed(symptom)
                    if Cause::of_function(function, &symptom, job, engine.as_deref_mut()) == *cause =>
                {
                    Some(Case { flags: case.flags.clone(), preamble, function: function.clone(), symptom })
                }
                _ => None,
            }))
        };
        let mut untried = case.function.simpler();
        let (at_once, steps) = if case.preamble.is_empty() { SHRINKING } else { SHRINKING_WITH_INTRINSICS };
        for _ in (0..steps).take_while(|_| self.may_shrink()) {
            let candidates: Vec<Function> = untried.drain(..untried.len().min(at_once)).collect();
            if candidates.is_empty() {
                break;
            }
            if let Some(simpler) = first_failing(&case, case.preamble, &candidates)? {
                untried = simpler.function.simpler();
                case = simpler;
            }
        }
        if !case.preamble.is_empty() {
            case = first_failing(&case, "", std::slice::from_ref(&case.function))?.unwrap_or(case);
        }
        let outline = case.symptom.outline();
        let flags = insnfuzz_explain::flags::shrink(&case.flags, |flags| {
            let fails_alike = |verdict: &Verdict| matches!(verdict, Verdict::Failed(symptom) if symptom.outline() == outline);
            Ok(self.may_shrink()
                && compile(job.stock(flags)?, case.preamble, std::slice::from_ref(&case.function))?
                    .verdicts
                    .iter()
                    .any(fails_alike))
        })?;
        Ok(Case { flags, ..case })
    }

    /// Compiles the reproducer with the stock compiler. If that fails, the finding is explained and saved.
    pub fn confirm(&self, mut finding: Finding, level: Confirmed) -> Result<bool> {
        let (job, flags) = (self.job, finding.flags.clone());
        with_file(&finding.reproducer_text.clone(), |source| {
            let stock = job.stock(&flags)?;
            let Some((failure, log)) = stock_failure(stock, source, finding.kind)? else { return Ok(false) };
            finding.confirmed = level;
            let reproducer =
                Reproducer::Source { path: source.into(), assembler: stock.assembler.map(Into::into) };
            // A failure that cannot be explained is a finding all the same.
            let explanation = job.explainer.borrow_mut().explain(&failure, &flags, Some(&reproducer));
            let explanation = explanation.unwrap_or_else(|error| {
                let mut bare = Explanation::default();
                (bare.kind, bare.title, bare.back_end) = (failure.kind, failure.message.clone(), true);
                bare.assumed.push(format!("nothing, as it could not be explained: {error:#}"));
                bare
            });
            let (compiler, text) = (stock.compiler, &finding.reproducer_text);
            let driver = [compiler.driver.as_os_str()]
                .into_iter()
                .chain(compiler.driver_args.iter().map(AsRef::as_ref));
            let driver = driver.map(|word| word.to_string_lossy().into_owned());
            finding.command =
                driver.chain(flags.iter().cloned()).chain(["-c", REPRODUCER].map(String::from)).collect();
            finding.files = vec![
                ("dejagnu-test.c".into(), dejagnu_test(&explanation.filing(), &flags, text)),
                (
                    "bug-report.txt".into(),
                    without_folder(
                        &bug_report(&explanation.filing(), compiler, &flags, REPRODUCER, text, &log),
                        source,
                    ),
                ),
            ];
            finding.report = without_folder(&explanation.text(), source) + "\n";
            (finding.title, finding.blame, finding.locations) =
                (explanation.title, explanation.blame, explanation.locations);
            (job.hunt.announce)(&finding, &job.hunt.campaign.store.save(&finding)?)?;
            Ok(true)
        })
    }
}

/// The first failure of that kind, and the log.
fn stock_failure(stock: Stock, source: &Path, kind: FindingKind) -> Result<Option<(log::Failure, String)>> {
    let output = stock.compile(source)?;
    let is_of_kind =
        |failure: &log::Failure| (failure.kind == log::Kind::Assembler) == (kind == FindingKind::Assembler);
    let failure = log::failures(&output.stderr).into_iter().find(is_of_kind).filter(|_| !output.succeeded());
    Ok(failure.map(|failure| (failure, without_folder(&output.stderr, source))))
}

/// A report is read in the finding's folder, and not in the temporary one that holds `source`.
fn without_folder(text: &str, source: &Path) -> String {
    text.replace(&*source.to_string_lossy(), REPRODUCER)
}
