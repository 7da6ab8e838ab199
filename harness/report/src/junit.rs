//! JUnit XML that fits both Ant's schema and Jenkins's. A new finding fails, a known one is skipped, and a fixed
//! one passes, as does each run that came to its end.

use insnfuzz_harness::finding::Finding;
use maud::{Markup, html};

use crate::text::{self, shown};
use crate::{Report, label};

pub fn suites(report: &Report) -> String {
    let Report { new, known, fixed, runs, .. } = report;
    let (failures, unfinished) = (report.failures(), runs.iter().filter(|run| !run.is_finished).count());
    let seconds = runs.iter().fold(0.0, |seconds, run| seconds + run.seconds);
    let suites = html! {
        testsuites {
            testsuite name="insnfuzz" package="insnfuzz" id="0" hostname="localhost"
                timestamp=(text::time(runs.first().map_or(0, |run| run.started)))
                tests=(new.len() + known.len() + fixed.len() + runs.len())
                failures=(failures) errors="0" skipped=(new.len() - failures + known.len() + unfinished) time=(format!("{seconds:.3}"))
            {
                properties {}
                @for (finding, is_new) in report.findings() { "\n" (case(report, finding, is_new)) }
                @for (id, title) in fixed {
                    "\n" testcase classname="insnfuzz.fixed" name={ (id) " " (shown(title)) } time="0" {}
                }
                @for run in runs {
                    "\n"
                    testcase classname="insnfuzz.run" time=(format!("{:.3}", run.seconds))
                        name=(shown(format!("{} {} {}", label(run), run.shard, run.flags.join(" ")).trim_end()))
                    {
                        @if !run.is_finished { skipped message="it was interrupted" {} }
                    }
                }
                "\n" system-out { (report.headline()) }
                system-err {}
            }
        }
    };
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n", suites.into_string())
}

fn case(report: &Report, finding: &Finding, is_new: bool) -> Markup {
    let (kind, title) = (finding.kind.name(), shown(&finding.title));
    html! {
        testcase classname={ "insnfuzz." (kind) } name={ (finding.id) " " (title) } time="0" {
            @if is_new && report.is_failure(finding) {
                failure type=(kind) message=(title) {
                    (shown(&finding.report))
                    @if let Some(command) = text::command(finding) { "\n" (shown(&command)) "\n" }
                }
            } @else {
                skipped message=(if is_new { "it is not confirmed" } else { "it is in the baseline" }) {}
            }
        }
    }
}
