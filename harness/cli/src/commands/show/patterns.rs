//! `insnfuzz show pattern` and `insnfuzz show tree`.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_md::{Description, Output, Pattern, PatternKind};
use insnfuzz_rtl::Icode;
use serde::Serialize;
use serde_json::json;

use super::unknown;
use crate::console::{Console, Style};

#[derive(Serialize)]
struct Summary<'a> {
    pattern: &'a str,
    spelled: &'a str,
    kind: &'static str,
    source: String,
    enabled: bool,
}

#[derive(Serialize)]
struct Details<'a> {
    #[serde(flatten)]
    summary: Summary<'a>,
    rtl: String,
    condition: Vec<String>,
    operands: Vec<OperandDetails<'a>>,
    /// One for each alternative, or one for all; `None` for C++.
    templates: Vec<Option<String>>,
}

#[derive(Serialize)]
struct OperandDetails<'a> {
    mode: &'a str,
    predicate: &'a str,
    constraint: &'a str,
}

pub fn list(engine: &mut Engine, name: Option<&str>, console: &Console) -> Result<()> {
    let port = engine.port.clone();
    if let Some(name) = name {
        return show_patterns(&port.md, engine, &find(&port.md, name)?, console);
    }
    for (icode, _) in port.md.numbered_patterns() {
        let summary = Summary::new(&port.md, engine, icode);
        console.result(|| json!(summary), || summary.for_people(console))?;
    }
    Ok(())
}

pub fn tree(engine: &mut Engine, name: Option<&str>, console: &Console) -> Result<()> {
    let chosen = name.map(|name| find(&engine.port.md, name)).transpose()?;
    let tree = engine.decision_tree(|icode| chosen.as_ref().is_none_or(|chosen| chosen.contains(&icode)));
    if tree.is_empty() {
        console.note("the tree holds only define_insns that are on under these flags, and this is none");
    }
    for line in tree.lines() {
        let test = line.trim_start();
        let style =
            |text| if test.starts_with("=>") { console.paint(Style::Strong, text) } else { line.to_owned() };
        console.result(|| json!({ "depth": (line.len() - test.len()) / 2, "test": test }), || style(line))?;
    }
    Ok(())
}

/// A leading `*` or `@` may be left out, which spares quoting it for the shell.
fn find(md: &Description, name: &str) -> Result<BTreeSet<Icode>> {
    let names = |pattern: &Pattern| [&md.pool[pattern.name], &md.pool[pattern.spelled_name]];
    let select = |is_meant: &dyn Fn(&str) -> bool| -> BTreeSet<_> {
        let meant = md.numbered_patterns().filter(|(_, pattern)| names(pattern).into_iter().any(is_meant));
        meant.map(|(icode, _)| icode).collect()
    };
    let bare = name.trim_start_matches(['*', '@']);
    let selections =
        [select(&|known| known == name), select(&|known| known.trim_start_matches(['*', '@']) == bare)];
    if let Some(found) = selections.into_iter().find(|found| !found.is_empty()) {
        return Ok(found);
    }
    Err(unknown("pattern", name, md.patterns.iter().map(|pattern| &md.pool[pattern.name]), "pattern"))
}

/// Each definition's source comes once, before its instances.
fn show_patterns(
    md: &Description,
    engine: &mut Engine,
    chosen: &BTreeSet<Icode>,
    console: &Console,
) -> Result<()> {
    let mut shown = BTreeSet::new();
    for &icode in chosen {
        let (details, span) = (Details::new(md, engine, icode)?, md.pattern(icode).span);
        if !console.json && shown.insert(span) {
            for (line, number) in md.files.excerpt(span).lines().zip(span.line..) {
                console.line(format_args!(
                    "{} {line}",
                    console.paint(Style::Faint, format_args!("{number:5} |"))
                ))?;
            }
            console.line("")?;
        }
        console.result(|| json!(details), || details.for_people(console))?;
    }
    Ok(())
}

impl<'a> Summary<'a> {
    fn new(md: &'a Description, engine: &mut Engine, icode: Icode) -> Summary<'a> {
        let pattern = md.pattern(icode);
        Summary {
            pattern: &md.pool[pattern.name],
            spelled: &md.pool[pattern.spelled_name],
            kind: match pattern.kind {
                PatternKind::Insn => "define_insn",
                PatternKind::Expand => "define_expand",
                PatternKind::Peephole => "define_peephole",
            },
            source: engine.port.place(pattern.span),
            enabled: engine.is_enabled(icode),
        }
    }

    fn for_people(&self, console: &Console) -> String {
        let state =
            if self.enabled { console.paint(Style::Good, "on ") } else { console.paint(Style::Faint, "off") };
        let name = console.paint(Style::Strong, format_args!("{:32}", self.pattern));
        format!("{name} {state} {:13} {}", self.kind, self.source)
    }
}

impl<'a> Details<'a> {
    fn new(md: &'a Description, engine: &mut Engine, icode: Icode) -> Result<Details<'a>> {
        let pattern = md.pattern(icode);
        let operand = |operand: insnfuzz_md::Operand| OperandDetails {
            mode: md.vocabulary().modes.name(operand.mode),
            predicate: &md.pool[operand.predicate],
            constraint: &md.pool[operand.constraint],
        };
        let literal = |output: &Output| match output {
            Output::Text(text) => Some(text.clone()),
            Output::Cxx(_) => None,
        };
        let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Details {
            summary: Summary::new(md, engine, icode),
            rtl: md.display(pattern.body).to_string(),
            condition: pattern.condition.iter().map(|clause| one_line(&md.pool[clause.text])).collect(),
            operands: md.operands(pattern).operands.into_iter().map(operand).collect(),
            templates: md
                .template(pattern)?
                .iter()
                .flat_map(|template| template.outputs())
                .map(literal)
                .collect(),
        })
    }

    fn for_people(&self, console: &Console) -> String {
        let mut text = format!("{}\n  rtl        {}\n", self.summary.for_people(console), self.rtl);
        let mut row = |label: String, value: &str| _ = writeln!(text, "  {label:10} {}", value.trim_end());
        self.condition.iter().for_each(|clause| row("condition".into(), clause));
        for (number, OperandDetails { mode, predicate, constraint }) in self.operands.iter().enumerate() {
            row(format!("operand {number}"), &format!("{mode:8} {predicate:28} {constraint}"));
        }
        for (number, template) in self.templates.iter().enumerate() {
            let label = if self.templates.len() > 1 { format!("output {number}") } else { "output".into() };
            row(label, &template.as_ref().map_or("C++".into(), |text| format!("{text:?}")));
        }
        text
    }
}
