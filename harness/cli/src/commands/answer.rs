//! `insnfuzz recog` and `insnfuzz asm`: the engine alone, on a dump or on bare RTL.

use std::cell::OnceCell;
use std::fmt::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueEnum;
use insnfuzz_backend::Engine;
use insnfuzz_harness::replay::{self, Input, first_pseudo, lay_out, recognizable};
use insnfuzz_harness::session::Workspace;
use insnfuzz_rtl::{Answer, Assembly, Function, Match, Outcome, Phase, Query, ReadInsn, Stage};
use serde::Serialize;

use super::Finished;
use crate::console::{Console, Style};
use crate::options::{GccFlags, Options};

#[derive(clap::Args)]
pub struct RecogArgs {
    /// [default: the one that the dump was made in; before-reload for bare RTL]
    #[arg(long)]
    phase: Option<PhaseName>,
    #[command(flatten)]
    input: AsmArgs,
}

#[derive(clap::Args)]
pub struct AsmArgs {
    /// A dump or bare RTL; - for standard input
    file: PathBuf,
    #[command(flatten)]
    gcc_flags: GccFlags,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum PhaseName {
    BeforeReload,
    AfterReload,
}

impl From<PhaseName> for Phase {
    fn from(name: PhaseName) -> Phase {
        match name {
            PhaseName::BeforeReload => Phase::BeforeReload,
            PhaseName::AfterReload => Phase::AfterReload,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Match,
    NoMatch,
    Unsupported,
    /// GCC's own code aborts, or does something invalid.
    Crash,
}

/// What is said of one insn.
#[derive(Serialize)]
struct Row<'a> {
    function: Option<&'a str>,
    uid: Option<u32>,
    line: u64,
    status: Status,
    pattern: Option<&'a str>,
    source: Option<&'a str>,
    clobbers_to_add: u8,
    #[serde(flatten)]
    printed: Option<Printed<'a>>,
    /// Why there is no pattern, or no text.
    reason: Option<String>,
    assumed: &'a [&'static str],
    /// Undefined behaviour in GCC's code, which the engine went through as an x86-64 host would.
    undefined: Option<String>,
}

#[derive(Default, Serialize)]
struct Printed<'a> {
    alternative: Option<u8>,
    length: Option<i32>,
    text: Option<&'a str>,
}

pub fn recog(args: RecogArgs, options: &Options, console: &Console) -> Result<Finished> {
    let phase = args.phase.map(Phase::from);
    run(args.input, phase, Stage::Recog, options, console)
}

pub fn asm(args: AsmArgs, options: &Options, console: &Console) -> Result<Finished> {
    run(args, Some(Phase::AfterReload), Stage::Output, options, console)
}

fn run(
    args: AsmArgs,
    phase: Option<Phase>,
    stage: Stage,
    options: &Options,
    console: &Console,
) -> Result<Finished> {
    let input = Input::open(&args.file)?;
    let setup = input.setup(&options.setup(args.gcc_flags))?;
    let mut engine = Workspace::open(&setup)?.engine(&setup.flags)?;
    let (mut count, mut failures, mut line) = (0, 0, String::new());
    let sources = vec![OnceCell::new(); engine.port.md.patterns.len()];
    input.for_each_function(
        &mut engine,
        |engine| engine,
        |engine, function| {
            let phase = phase.or(input.phase(engine, function)).unwrap_or_default();
            let reads: Vec<_> = recognizable(&engine.rtl, function).copied().collect();
            if stage == Stage::Output && function.name.is_some() {
                lay_out(engine, function);
            }
            if let Some(name) = function.name.as_ref().filter(|_| !console.json) {
                console.line(console.paint(Style::Strong, format_args!("{name}:")))?;
            }
            for read in &reads {
                if let Some(pseudo) = first_pseudo(&engine.rtl, read.insn).filter(|_| stage == Stage::Output)
                {
                    let pseudo = engine.rtl.display(pseudo, &engine.names);
                    bail!(
                        "{}:{}: {pseudo} is not a hard register; `asm` takes insns from after reload",
                        input.name(),
                        read.line
                    );
                }
                let answer = replay::answer(engine, &Query { insn: read.insn, phase, stage });
                let row = Row::new(engine, function, read, stage, &answer, &sources);
                count += 1;
                failures += u64::from(row.status != Status::Match);
                if console.json {
                    console.line(serde_json::to_string(&row)?)?;
                } else {
                    line.clear();
                    row.for_people(&mut line, engine, read, console)?;
                    console.line(&line)?;
                }
                if let Some(undefined) = row.undefined.filter(|_| !console.json) {
                    console.note(format_args!(
                        "warning: line {}: undefined behaviour in GCC: {undefined}",
                        read.line
                    ));
                }
            }
            Ok(())
        },
    )?;
    if count == 0 {
        console.note(format_args!(
            "{} holds nothing that recog is for; use, clobber and asm insns are left out",
            input.name()
        ));
    } else if failures > 0 && count > 1 && !console.json {
        console.note(format_args!("{failures} of {count} insns did not match"));
    }
    Ok(if failures > 0 { Finished::Found } else { Finished::Clean })
}

fn at(place: &str) -> String {
    if place.is_empty() { String::new() } else { format!(" at {place}") }
}

/// Why there is no result, if there is none.
pub fn failure<T>(outcome: &Outcome<T>) -> Option<(Status, String)> {
    match outcome {
        Outcome::Done(_) => None,
        Outcome::Unsupported(missing) => {
            Some((Status::Unsupported, format!("{}{}", missing.what, at(&missing.place))))
        }
        Outcome::Crash(crash) => Some((Status::Crash, format!("{}{}", crash.message, at(&crash.place)))),
    }
}

impl<'a> Row<'a> {
    fn new(
        engine: &'a Engine,
        function: &'a Function,
        read: &ReadInsn,
        stage: Stage,
        answer: &'a Answer,
        sources: &'a [OnceCell<String>],
    ) -> Row<'a> {
        let (status, reason) = match &answer.outcome {
            Outcome::Done(Some(matched)) if stage == Stage::Output && matched.output.is_none() => {
                let lacks_clobbers = matched.clobbers_to_add > 0;
                let reason = if lacks_clobbers {
                    "its clobbers are missing"
                } else {
                    "no alternative's constraints are met"
                };
                (Status::NoMatch, Some(reason.into()))
            }
            Outcome::Done(Some(_)) => (Status::Match, None),
            other => {
                failure(other).map_or((Status::NoMatch, None), |(status, reason)| (status, Some(reason)))
            }
        };
        let md = &engine.port.md;
        Row {
            function: function.name.as_deref(),
            uid: read.uid,
            line: read.line,
            status,
            pattern: answer.icode().map(|icode| md.pattern_name(icode)),
            source: answer.icode().map(|icode| {
                sources[icode.index()].get_or_init(|| engine.port.place(md.pattern(icode).span)).as_str()
            }),
            clobbers_to_add: answer.matched().map_or(0, |matched| matched.clobbers_to_add),
            printed: (stage == Stage::Output).then(|| answer.matched().map(Printed::new).unwrap_or_default()),
            reason,
            assumed: &answer.assumed,
            undefined: answer
                .undefined
                .as_ref()
                .map(|crash| format!("{}{}", crash.message, at(&crash.place))),
        }
    }

    fn for_people(
        &self,
        out: &mut String,
        engine: &Engine,
        read: &ReadInsn,
        console: &Console,
    ) -> fmt::Result {
        let (kind, number) = self.uid.map_or(("line", self.line), |uid| ("insn", uid.into()));
        if let Some(text) = self.printed.as_ref().and_then(|printed| printed.text) {
            let text = if text == "#" { "\t# must be split" } else { text.trim_end() };
            let last = text.lines().last().unwrap_or_default();
            let width = last.chars().fold(0, |at, c| if c == '\t' { (at | 7) + 1 } else { at + 1 });
            out.push_str(text);
            out.extend(std::iter::repeat_n(' ', 40_usize.saturating_sub(width).max(1)));
            write!(out, "# {kind} {number}: ")?;
            return self.write_pattern(out, console);
        }
        write!(out, "  {kind} {number:<5} ")?;
        let (style, status) = match self.status {
            Status::Match => return self.write_pattern(out, console),
            Status::NoMatch => (Style::Bad, "no match"),
            Status::Unsupported => (Style::Doubtful, "unsupported"),
            Status::Crash => (Style::Bad, "crash"),
        };
        *out += &console.paint(style, status);
        self.reason.iter().try_for_each(|reason| write!(out, ": {reason}"))?;
        *out += "  ";
        self.write_pattern(out, console)?;
        out.truncate(out.trim_end().len());
        write!(out, "\n      {}", engine.rtl.display(engine.rtl.pattern(read.insn), &engine.names))
    }

    fn write_pattern(&self, out: &mut String, console: &Console) -> fmt::Result {
        let Some(name) = self.pattern else { return Ok(()) };
        out.push_str(name);
        if let Some(alternative) = self.printed.as_ref().and_then(|printed| printed.alternative) {
            write!(out, "/{alternative}")?;
        }
        out.push_str("  ");
        let details = out.len();
        out.push_str(self.source.unwrap_or_default());
        if self.clobbers_to_add > 0 {
            write!(out, ", clobbers to add: {}", self.clobbers_to_add)?;
        }
        for (index, fact) in self.assumed.iter().enumerate() {
            out.extend([if index == 0 { ", assumed: " } else { ", " }, fact]);
        }
        if console.colour {
            let details = out.split_off(details);
            *out += &console.paint(Style::Faint, details);
        }
        Ok(())
    }
}

impl<'a> Printed<'a> {
    fn new(matched: &'a Match) -> Printed<'a> {
        Printed {
            alternative: matched.constrained.and_then(|constrained| constrained.alternative),
            length: matched.output.as_ref().and_then(|output| output.length),
            text: matched.output.as_ref().map(|output| match &output.text {
                Assembly::Text(text) => text,
                Assembly::MustSplit => "#",
            }),
        }
    }
}
