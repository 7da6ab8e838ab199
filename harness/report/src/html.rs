//! One page that needs no other file. `html!` quotes all that goes into it, but for our own style and script.

use std::collections::BTreeMap;

use insnfuzz_harness::campaign::Run;
use insnfuzz_harness::finding::{Confirmed, Finding, FindingId};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::text::{self, shown};
use crate::{Covered, Report, covered, plot, source};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub fn page(report: &Report) -> String {
    let groups = covered(&report.runs);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "insnfuzz: " (report.headline()) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "insnfuzz: " span.(if report.new.is_empty() { "good" } else { "bad" }) { (report.headline()) } }
                nav { a href="#findings" { "Findings" } a href="#coverage" { "Coverage" } a href="#runs" { "Runs" } }
                (findings(report, &groups))
                (coverage(report, &groups))
                (runs(&report.runs))
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string()
}

fn findings(report: &Report, groups: &[Covered]) -> Markup {
    html! {
        h2 #findings { "Findings" }
        @if report.findings().next().is_some() {
            p { input #filter type="search" aria-label="Filter" placeholder="Filter by any text: a kind, a pattern, a flag"; }
        }
        @if report.new.is_empty() { p { "There is nothing new." } }
        div.list { @for new in &report.new { (finding(new, groups)) } }
        @if !report.known.is_empty() {
            details.group {
                summary { "Known: " (report.known.len()) }
                div.list { @for known in &report.known { (finding(known, groups)) } }
            }
        }
        (titles("Fixed", &report.fixed, true))
        (titles("In the baseline, but not seen and not checked again", &report.unseen, false))
    }
}

fn titles(heading: &str, titles: &BTreeMap<FindingId, String>, is_open: bool) -> Markup {
    html! {
        @if !titles.is_empty() {
            details.group open[is_open] {
                summary { (heading) ": " (titles.len()) }
                ul { @for (id, title) in titles { li { code { (id) } " " (shown(title)) } } }
            }
        }
    }
}

fn finding(finding: &Finding, groups: &[Covered]) -> Markup {
    let row = |name: &str, value: String| html! { @if !value.is_empty() { dt { (name) } dd { code { (shown(&value)) } } } };
    html! {
        details.finding id=(finding.id) {
            summary {
                span.kind.(finding.kind.name()) { (finding.kind.name()) }
                span.title { (shown(&finding.title)) }
                @if finding.confirmed != Confirmed::None {
                    span.bad { "confirmed in " (finding.confirmed.name().to_uppercase()) }
                }
                a.faint href={ "#" (finding.id) } { code { (finding.id) } }
            }
            dl {
                (row("Compiler", finding.compiler.clone()))
                (row("Flags", finding.flags.join(" ")))
                (row("Blame", finding.blame.join(", ")))
                @if !finding.locations.is_empty() { dt { "Source" } }
                @for place in &finding.locations {
                    @let name = shown(&place.to_string());
                    dd {
                        @match source::target(groups, finding, place) {
                            Some(id) => a href={ "#" (id) } { code { (name) } },
                            None => code { (name) },
                        }
                    }
                }
                (row("To reproduce", text::command(finding).unwrap_or_default()))
            }
            h4 { "Explanation" }
            pre { (shown(&finding.report)) }
            h4 { "Reproducer: " code { (shown(&finding.reproducer)) } }
            pre { (shown(&finding.reproducer_text)) }
            @for (name, text) in &finding.files {
                details { summary { code { (shown(name)) } } pre { (shown(text)) } }
            }
        }
    }
}

fn coverage(report: &Report, groups: &[Covered]) -> Markup {
    html! {
        h2 #coverage { "Coverage" }
        @if groups.is_empty() {
            p { "No run here has measured coverage." }
        } @else {
            (plot::within_runs(&report.runs))
            (plot::by_day(report.earlier_runs.iter().chain(&report.runs)))
            p.legend {
                "Of a definition's enabled patterns, the runs covered "
                span.all { "all" } span.some { "some" } span.none { "none" }
                " Unshaded text has no enabled pattern."
            }
            @for (number, group) in groups.iter().enumerate() { (source::files(number, group)) }
        }
    }
}

fn runs(runs: &[Run]) -> Markup {
    html! {
        h2 #runs { "Runs" }
        @if runs.is_empty() {
            p { "The folder has no record of a run. A command keeps one when it is given " code { "--out" } "." }
        } @else {
            table {
                tr { @for column in ["Started (UTC)", "Run", "Seed", "Shard", "Time", "Counts"] { th { (column) } } }
                @for run in runs {
                    tr {
                        td { (text::time(run.started).replace('T', " ")) }
                        td { (shown(&crate::label(run))) " " code { (shown(&run.flags.join(" "))) } }
                        td { (run.seed) }
                        td { (run.shard) }
                        td { (text::duration(run.seconds)) @if !run.is_finished { span.bad { " interrupted" } } }
                        td { (shown(&text::totals(run))) }
                    }
                }
            }
        }
    }
}
