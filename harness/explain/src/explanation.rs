//! What a diagnosis found, as data and as text in the manner of rustc.

use std::ops::{Range, RangeInclusive};
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use insnfuzz_harness::finding::Location;
use serde::Serialize;

use crate::log::Kind;

const MAX_BLAME: usize = 8;
/// An excerpt that is longer shows only its marked lines.
const MAX_WHOLE_LINES: u32 = 24;
const WIDTH: usize = 160;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Explanation {
    pub kind: Kind,
    /// One line.
    pub title: String,
    /// The same for the same bug: it holds no line numbers, register numbers or iterator instances.
    pub cause: Vec<String>,
    /// At most eight names, the likeliest first.
    pub blame: Vec<String>,
    /// The likeliest first.
    pub locations: Vec<Location>,
    /// Whether the port is at fault, as far as can be told.
    pub back_end: bool,
    /// The pattern that takes the insn, if the failure does not happen under these flags and this source.
    pub matches: Option<String>,
    pub insn: Option<String>,
    /// The nearest patterns.
    pub candidates: Vec<Candidate>,
    pub emitters: Vec<Emitter>,
    /// Changes to the insn that make it match.
    pub changes: Vec<Change>,
    /// Flags that, all added to the others, make the insn match.
    pub enabling_flags: Vec<String>,
    /// What the log did not say and was taken for granted.
    pub assumed: Vec<String>,
    #[serde(skip)]
    pub(crate) notes: Vec<Note>,
    #[serde(skip)]
    weights: Vec<(i32, String)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    /// As the `.md` spells it.
    pub pattern: String,
    /// As GCC names it.
    pub instance: String,
    pub source: String,
    /// Each test that it fails.
    pub failed: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// Seen in the real compiler.
    Observed,
    Inferred,
}

#[derive(Clone, Debug, Serialize)]
pub struct Emitter {
    pub name: String,
    pub evidence: Evidence,
    /// The emitting line; a pass has none.
    pub source: Option<String>,
    /// The engine has run it, and got the same failure.
    pub replayed: bool,
    /// The port's functions whose tests let the operand through.
    pub guards: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub change: String,
    pub pattern: String,
    /// The real compiler's recog agrees.
    pub confirmed: bool,
}

/// A label on a line of the tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    pub location: Location,
    /// The text to underline; the whole line if it does not hold that.
    pub text: String,
    pub label: String,
    pub is_primary: bool,
}

impl Mark {
    pub fn new(location: Location, text: impl Into<String>, label: impl Into<String>) -> Mark {
        Mark { location, text: text.into(), label: label.into(), is_primary: true }
    }

    pub fn aside(self) -> Mark {
        Mark { is_primary: false, ..self }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Excerpt {
    pub file: Option<String>,
    pub first_line: u32,
    pub text: String,
    pub labels: Vec<(Range<usize>, String, bool)>,
    pub is_folded: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Note {
    pub is_help: bool,
    /// A note without a title goes under the explanation's.
    pub title: String,
    pub excerpts: Vec<Excerpt>,
    pub remarks: Vec<String>,
}

impl Note {
    pub fn new(title: impl Into<String>) -> Note {
        Note { title: title.into(), ..Note::default() }
    }

    pub fn help(title: impl Into<String>) -> Note {
        Note { is_help: true, ..Note::new(title) }
    }

    pub fn remark(mut self, remark: impl Into<String>) -> Note {
        self.remarks.push(remark.into());
        self
    }

    /// Adds the marked lines, a file at a time, and in the first file the lines of `context` too.
    pub fn showing(mut self, root: &Path, marks: &[Mark], mut context: Option<RangeInclusive<u32>>) -> Note {
        for (index, first) in marks.iter().enumerate() {
            let in_file = |mark: &&Mark| mark.location.file == first.location.file;
            if !marks[..index].iter().any(|mark| in_file(&mark)) {
                let marks: Vec<&Mark> = marks.iter().filter(in_file).collect();
                self.excerpts.extend(excerpt(root, &marks, context.take()));
            }
        }
        self
    }

    fn group<'a>(&'a self, level: Level<'a>, title: &'a str) -> Group<'a> {
        let snippets = self.excerpts.iter().map(|excerpt| {
            let labels = excerpt.labels.iter().map(|(range, label, is_primary)| {
                let kind = if *is_primary { AnnotationKind::Primary } else { AnnotationKind::Context };
                kind.span(range.clone()).label(Some(label).filter(|label| !label.is_empty()))
            });
            let snippet = Snippet::source(&excerpt.text).line_start(excerpt.first_line as usize);
            snippet.path(excerpt.file.as_deref()).fold(excerpt.is_folded).annotations(labels)
        });
        let remarks = self.remarks.iter().map(|remark| Level::NOTE.no_name().message(remark));
        Group::with_title(level.primary_title(title)).elements(snippets).elements(remarks)
    }

    pub fn render(&self, colour: bool) -> String {
        render(self.group(if self.is_help { Level::HELP } else { Level::NOTE }, &self.title), colour)
    }
}

fn render(group: Group, colour: bool) -> String {
    if colour { Renderer::styled() } else { Renderer::plain() }.term_width(WIDTH).render(&[group])
}

/// GCC's sources indent with tabs of eight columns.
pub(crate) fn without_tabs(line: &str) -> String {
    line.split('\t')
        .map(String::from)
        .reduce(|done, next| {
            let padding = 8 - done.chars().count() % 8;
            done + &" ".repeat(padding) + &next
        })
        .unwrap_or_default()
}

fn excerpt(root: &Path, marks: &[&Mark], context: Option<RangeInclusive<u32>>) -> Option<Excerpt> {
    let file = marks.first()?.location.file.clone();
    let source = crate::sources::read(&root.join(&file))?;
    let numbers = marks
        .iter()
        .map(|mark| mark.location.line)
        .chain(context.iter().flat_map(|lines| [*lines.start(), *lines.end()]));
    let (first_line, last_line) = (numbers.clone().min()?.max(1), numbers.max()?);
    let (mut text, mut labels) = (String::new(), Vec::new());
    for (number, line) in
        (first_line..=last_line).zip(source.lines().skip(first_line as usize - 1).map(without_tabs))
    {
        for mark in marks.iter().filter(|mark| mark.location.line == number) {
            let wanted = mark.text.lines().next().unwrap_or_default().trim();
            let whole = (line.len() - line.trim_start().len(), line.trim().len());
            let (start, length) =
                line.find(wanted).filter(|_| !wanted.is_empty()).map_or(whole, |start| (start, wanted.len()));
            labels.push((
                text.len() + start..text.len() + start + length,
                mark.label.clone(),
                mark.is_primary,
            ));
        }
        text.extend([&line, "\n"]);
    }
    text.pop();
    let is_folded = last_line - first_line >= if context.is_some() { MAX_WHOLE_LINES } else { 4 };
    (!labels.is_empty()).then_some(Excerpt { file: Some(file), first_line, text, labels, is_folded })
}

impl Explanation {
    pub(crate) fn new(kind: Kind, title: impl Into<String>) -> Explanation {
        Explanation { kind, title: title.into(), back_end: true, ..Explanation::default() }
    }

    /// Names with more weight come first, and of equal ones the earlier.
    pub(crate) fn accuse(&mut self, name: &str, weight: i32) {
        self.weights.push((weight, name.to_owned()));
        self.weights.sort_by_key(|(weight, _)| -weight);
        self.blame.clear();
        for (_, name) in &self.weights {
            if self.blame.len() < MAX_BLAME && !name.is_empty() && !self.blame.contains(name) {
                self.blame.push(name.clone());
            }
        }
    }

    pub(crate) fn locate(&mut self, location: &Location) {
        if !self.locations.contains(location) {
            self.locations.push(location.clone());
        }
    }

    pub fn render(&self, colour: bool) -> String {
        let (untitled, none) = (self.notes.first().filter(|note| note.title.is_empty()), Note::default());
        let level = if self.back_end && self.matches.is_none() { Level::ERROR } else { Level::WARNING };
        let mut parts = vec![render(untitled.unwrap_or(&none).group(level, &self.title), colour)];
        parts.extend(self.notes.iter().skip(usize::from(untitled.is_some())).map(|note| note.render(colour)));
        let assumed = self.assumed.iter().map(|assumed| Note::new(format!("assumed: {assumed}")));
        let blame = (!self.blame.is_empty())
            .then(|| Note::new(format!("look first at {}", crate::listed(&self.blame))));
        let closing: Vec<String> = assumed.chain(blame).map(|note| note.render(colour)).collect();
        parts.extend((!closing.is_empty()).then(|| closing.join("\n")));
        parts.join("\n\n")
    }

    /// Without colour.
    pub fn text(&self) -> String {
        self.render(false)
    }
}
