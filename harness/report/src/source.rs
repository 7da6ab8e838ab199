//! The machine description, shaded by coverage.

use insnfuzz_harness::campaign::{CoveredFile, Definition};
use insnfuzz_harness::finding::{Finding, Location};
use maud::{Markup, html};

use crate::Covered;
use crate::text::{self, legal};

pub fn files(number: usize, group: &Covered) -> Markup {
    html! {
        h3 { (legal(&group.label)) ": " (text::share(group.coverage.covered(), group.coverage.enabled())) }
        @for (index, (path, file)) in group.coverage.0.iter().enumerate() {
            @let count = |of: fn(&Definition) -> usize| file.definitions.values().map(of).sum::<usize>();
            @let (covered, enabled) = (count(|it| it.covered.len()), count(|it| it.enabled.len()));
            details.file {
                summary {
                    meter value=(covered) max=(enabled) {}
                    code { (legal(path)) } span.faint { (text::share(covered, enabled)) }
                }
                @match &file.text {
                    Some(text) => (shaded(&format!("s{number}-{index}"), file, text)),
                    None => p { "The campaign's folder has no copy of this file." },
                }
            }
        }
    }
}

/// The id of the shaded definition that holds one of a finding's places.
pub fn target(groups: &[Covered], finding: &Finding, place: &Location) -> Option<String> {
    let mut groups = groups.iter().enumerate().filter(|(_, group)| group.label.ends_with(&finding.compiler));
    groups.find_map(|(number, group)| {
        let (index, (_, file)) =
            group.coverage.0.iter().enumerate().find(|(_, (path, _))| **path == place.file)?;
        let (line, definition) = file.definitions.range(..=place.line).next_back()?;
        (place.line - line < definition.lines).then(|| format!("s{number}-{index}-{line}"))
    })
}

fn shaded(prefix: &str, file: &CoveredFile, text: &str) -> Markup {
    let mut lines = (1u32..).zip(text.lines()).peekable();
    let mut up_to = |end: u32| -> String {
        let taken = std::iter::from_fn(|| lines.next_if(|&(number, _)| number < end));
        // Eight columns, so that tabs line up as they do in the file.
        taken.map(|(number, line)| format!("{number:6}  {}\n", legal(line))).collect()
    };
    html! {
        pre.source {
            @for (&line, definition) in &file.definitions {
                @let (covered, enabled) = (definition.covered.len(), definition.enabled.len());
                @let class = if covered == 0 { "none" } else if covered < enabled { "some" } else { "all" };
                span { (up_to(line)) }
                span class=(class) id={ (prefix) "-" (line) } data-share={ (covered) " of " (enabled) } {
                    (up_to(line.saturating_add(definition.lines)))
                }
            }
            span { (up_to(u32::MAX)) }
        }
    }
}
