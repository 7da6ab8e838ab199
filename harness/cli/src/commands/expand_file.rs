//! `insnfuzz expand FILE.c`: what GCC emits for each statement of a C file.

use std::path::Path;

use anyhow::{Result, ensure};
use insnfuzz_backend::{Engine, OptabEntry, OptabId};
use insnfuzz_harness::compare::Verdict;
use insnfuzz_harness::expansion::{Expanded, expand_function};
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_oracle::Moment;
use insnfuzz_rtl::{Mode, Outcome, Phase};
use serde::Serialize;

use super::Finished;
use super::answer::Status;
use super::emitted::{Origin, Printer, insn_text};
use super::optab::why_off;
use crate::console::{Console, Style};

#[derive(clap::Args)]
pub struct Selection {
    /// With a C file: only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// With a C file: only the statements for which the source tree gives other insns than the compiler
    #[arg(long)]
    only_changed: bool,
}

/// What each insn's row says of its statement.
#[derive(Clone, Serialize)]
pub struct About {
    statement: String,
    /// The statements that are expanded as its operands.
    folded: Vec<String>,
    optabs: Vec<UsedOptab>,
    fall_backs: Vec<String>,
    /// The compiler's own insns, if they are others.
    was: Option<Vec<String>>,
}

#[derive(Clone, Serialize)]
struct UsedOptab {
    optab: String,
    modes: Vec<String>,
    pattern: String,
    source: String,
}

/// The optabs that a statement and its operands ask for, and that have no pattern.
type Missing = Vec<(OptabId, [Mode; 2])>;

pub fn run(file: &Path, selection: &Selection, setup: &Setup, console: &Console) -> Result<Finished> {
    let workspace = Workspace::open(setup)?;
    let (compiler, mut usual) = (workspace.compiler()?, workspace.engine(&setup.flags)?);
    let export = compiler.gimple(&setup.flags, file, Moment::Expansion)?;
    let is_selected = |name: &str| selection.function.as_ref().is_none_or(|wanted| wanted == name);
    let functions: Vec<_> =
        export.functions.iter().filter(|exported| is_selected(&exported.function.name)).collect();
    ensure!(
        !functions.is_empty() || selection.function.is_none(),
        "{} has no function `{}` that is compiled; it may be inlined or unused",
        file.display(),
        selection.function.as_deref().unwrap_or_default()
    );
    let (reader, mut printer) = (export.insn_reader(&usual.rtl, &usual.names), Printer::new(console));
    let (mut statements, mut changed, mut first_failure) = (0, 0, None);
    let (mut server, mut own) = (None, None::<(u64, Engine)>);
    for exported in functions {
        let function = &exported.function;
        if function.has_own_options && own.as_ref().is_none_or(|(options, _)| *options != exported.options) {
            let (next, snapshot) =
                compiler.enter_function(&setup.flags, file, &function.assembler_name, server)?;
            (server, own) =
                (Some(next), Some((exported.options, Engine::new(usual.port.clone(), &snapshot)?)));
        }
        let own = own.as_mut().filter(|_| function.has_own_options);
        let (engine, mut all) = (own.map_or(&mut usual, |(_, engine)| engine), Vec::new());
        let mark = engine.rtl.mark();
        expand_function(engine, &reader, exported, |engine, expander, expanded| {
            let missing: Missing = expanded
                .statements
                .iter()
                .filter_map(|statement| expander.missing_optab(engine, statement))
                .collect();
            all.push((expanded, missing));
            anyhow::Ok(())
        })?;
        let mut has_heading = false;
        for (expanded, missing) in &all {
            let (about, line) = (About::new(engine, expanded, missing)?, expanded.statement().line);
            statements += expanded.statements.len();
            changed += if about.was.is_some() { expanded.statements.len() } else { 0 };
            if selection.only_changed && about.was.is_none() {
                continue;
            }
            if !std::mem::replace(&mut has_heading, true) {
                console.for_people(|| {
                    format!(
                        "\n{}",
                        console.paint(Style::Strong, format_args!(";; Function {}", function.name))
                    )
                })?;
            }
            console.for_people(|| about.heading(console, line))?;
            let failures = printer.count(Status::NoMatch) + printer.count(Status::Crash);
            let origin = Origin {
                function: Some(function.name.clone()),
                line: (line > 0).then_some(line.into()),
                about: Some(about),
                ..Origin::default()
            };
            printer.warn(&expanded.ours);
            match &expanded.ours.outcome {
                Outcome::Done(sequence) => {
                    for (sequence, &insn) in sequence
                        .iter()
                        .flat_map(|sequence| sequence.insns.iter().map(move |insn| (sequence, insn)))
                    {
                        printer.insn(engine, insn, Phase::BeforeReload, &sequence.pool, &origin)?;
                    }
                }
                other => printer.failure(other, &origin)?,
            }
            if printer.count(Status::NoMatch) + printer.count(Status::Crash) > failures {
                first_failure
                    .get_or_insert_with(|| format!("{}:{line}, in {}", file.display(), function.name));
            }
        }
        engine.rtl.release(mark);
    }

    let unsupported = printer.count(Status::Unsupported);
    console.for_people(|| format!("\n{statements} statements, {changed} expanded otherwise than by the compiler, {unsupported} unsupported"))?;
    if let Some(place) = &first_failure {
        let error =
            if printer.count(Status::Crash) > 0 { "an internal error" } else { "`unrecognizable insn`" };
        console.for_people(|| {
            console.paint(
                Style::Bad,
                format_args!("a compiler built from this tree would stop with {error}, first at {place}"),
            )
        })?;
    }
    if let Some(failure) = &export.failure {
        console.note(format_args!("warning: the functions after these are missing: {failure}"));
    }
    Ok(if first_failure.is_some() || export.failure.is_some() { Finished::Found } else { Finished::Clean })
}

impl About {
    fn new(engine: &mut Engine, expanded: &Expanded, missing: &Missing) -> Result<About> {
        let (port, mut fall_backs) = (engine.port.clone(), Vec::new());
        for &(optab, modes) in missing.iter().filter(|_| matches!(expanded.ours.outcome, Outcome::Done(_))) {
            let text = format!(
                "{}; {}",
                why_off(engine, port.optabs(), optab, modes)?,
                expanded.fall_back(engine, optab, modes)
            );
            fall_backs.extend((!fall_backs.contains(&text)).then_some(text));
        }
        let used = |entry: OptabEntry| UsedOptab {
            optab: port.optabs().get(entry.optab).name.clone(),
            modes: entry
                .modes
                .iter()
                .filter(|&&mode| mode != Mode::VOID)
                .map(|&mode| engine.rtl.modes().name(mode).into())
                .collect(),
            pattern: port.md.pattern_name(entry.icode).into(),
            source: port.place(port.md.pattern(entry.icode).span),
        };
        let was = match &expanded.theirs {
            Some((theirs, Verdict::Mismatch(_))) => match &theirs.outcome {
                Outcome::Done(Some(sequence)) => {
                    Some(sequence.insns.iter().map(|&insn| insn_text(engine, insn)).collect())
                }
                _ => None,
            },
            _ => None,
        };
        let mut texts: Vec<_> = expanded.statements.iter().map(|statement| statement.text.clone()).collect();
        let statement = texts.pop().unwrap_or_default();
        Ok(About {
            statement,
            folded: texts,
            optabs: expanded.optabs(engine).into_iter().map(used).collect(),
            fall_backs,
            was,
        })
    }

    fn heading(&self, console: &Console, line: u32) -> String {
        let place = if line > 0 { format!("  line {line}") } else { String::new() };
        let mut lines = vec![String::new()];
        lines.extend(self.folded.iter().map(|text| format!(";; {text}")));
        lines.push(format!(
            ";; {}{}",
            console.paint(Style::Strong, &self.statement),
            console.paint(Style::Faint, place)
        ));
        lines.extend(self.optabs.iter().map(|UsedOptab { optab, modes, pattern, source }| {
            format!(";;   {optab} {}: {pattern}  {}", modes.join(" "), console.paint(Style::Faint, source))
        }));
        lines.extend(
            self.fall_backs.iter().map(|text| format!(";;   {}", console.paint(Style::Doubtful, text))),
        );
        lines.extend(
            self.was
                .iter()
                .flatten()
                .map(|insn| format!(";;   {} {insn}", console.paint(Style::Doubtful, "was"))),
        );
        lines.join("\n")
    }
}
