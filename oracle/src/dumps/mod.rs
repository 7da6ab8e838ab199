//! The route through the stock driver. It needs no plugin, and every answer comes from a fresh process.
//!
//! Each query becomes an `__RTL` function. Before reload, the `vregs` dump shows what was recognized; after
//! reload, the assembly does. The first insn that fails ends the process, so the rest are compiled again.

pub mod assembly;
mod compile;
mod rtl_function;

use std::sync::LazyLock;
use std::time::Duration;

use insnfuzz_rtl::{
    Answer, Arena, Assembly, Constrained, Crash, CrashKind, Icode, Match, Names, Outcome, Output, Phase,
    Query, Stage, Unsupported,
};
use regex::Regex;
use tempfile::TempDir;

use self::assembly::Line;
pub use self::compile::{Attributes, Compilation, Compiling, Part};
use self::rtl_function::{END_MARK, Inexpressible, UID};
use crate::Oracle;
use crate::cache::{read_text, write_text};
use crate::compiler::Compiler;
use crate::error::{At, Error, Result};
use crate::process::{self, Ending, Limits};
use crate::server::internal_error;

const FUNCTIONS_PER_PROCESS: usize = 64;
const FUNCTION_PREFIX: &str = "insnfuzz_query_";
/// These passes run even when `__RTL` starts later, and abort on insns that recog would just reject.
const NO_DATAFLOW: [&str; 3] =
    ["-fdisable-rtl-dfinit", "-fdisable-rtl-no-opt dfinit", "-fdisable-rtl-dfinish"];
const UNRECOGNIZABLE: &str = "error: unrecognizable insn";
const UNFIT: &str = "does not satisfy its constraints";
const REJECTIONS: [&str; 2] = [UNRECOGNIZABLE, UNFIT];
const LIMITS: Limits = Limits { time: Duration::from_secs(20), memory_bytes: 2 << 30 };

type Reply = Outcome<Option<Match>>;

pub struct Dumps {
    compiler: Compiler,
    flags: Vec<String>,
    names: Names,
    /// Turns off the passes after `vregs`, which would choke on a function that makes no sense.
    stop_after_vregs: Vec<String>,
    directory: TempDir,
}

/// What one process left behind.
struct Run {
    output: process::Output,
    dump: String,
}

impl Dumps {
    pub fn new(compiler: &Compiler, flags: &[String], names: Names) -> Result<Dumps> {
        let directory = tempfile::tempdir().at(std::env::temp_dir())?;
        let source = directory.path().join("passes.c");
        write_text(&source, "void f (void) {}\n")?;
        let listed = compiler
            .command(flags)
            .args(["-w", "-fdump-passes", "-S", "-o", "/dev/null"])
            .arg(source)
            .output()?;
        if !listed.succeeded() {
            return Err(Error::Flags { flags: flags.join(" "), output: listed.complaint() });
        }
        let passes = listed
            .stderr
            .lines()
            .filter_map(|line| Some(line.trim().strip_prefix("rtl-")?.split_once(':')?.0.trim()));
        let later = passes.skip_while(|pass| *pass != "vregs").skip(1);
        let stop_after_vregs = later.map(|pass| format!("-fdisable-rtl-{pass}")).collect();
        Ok(Dumps { compiler: compiler.clone(), flags: flags.to_vec(), names, stop_after_vregs, directory })
    }

    /// An insn as an `__RTL` function, with the further flags under which the stock compiler takes it from there.
    /// `None` if that syntax cannot express it.
    pub fn reproducer(arena: &Arena, names: &Names, query: &Query) -> Option<(String, Vec<String>)> {
        let flags = NO_DATAFLOW.iter().filter(|_| query.phase == Phase::AfterReload);
        Some((
            rtl_function::function(arena, names, query, "f").ok()?,
            flags.map(|&flag| flag.into()).collect(),
        ))
    }

    fn compile(&self, phase: Phase, functions: &[(usize, String)]) -> Result<Run> {
        let (source, dump) = (self.directory.path().join("queries.c"), self.directory.path().join("dump"));
        write_text(&source, &functions.iter().map(|(_, text)| text.as_str()).collect::<String>())?;
        write_text(&dump, "")?;
        let command = self.compiler.command(&self.flags).limits(LIMITS);
        let command =
            command.args(["-w", "-g0", "-fno-lto", "-fno-verbose-asm", "-S", "-o", "-"]).arg(source);
        // Most failures are plain rejections, and the backtrace that follows one takes ten times as long as the rest.
        let command = command.args((functions.len() > 1).then_some("-Wfatal-errors"));
        let command = match phase {
            Phase::BeforeReload => command.args(&self.stop_after_vregs).joined("-fdump-rtl-vregs=", &dump),
            Phase::AfterReload => command.args(NO_DATAFLOW).arg("-dP").joined("-fdump-rtl-final=", &dump),
        };
        Ok(Run { output: command.output()?, dump: read_text(&dump)? })
    }

    /// Answers the first of `functions`, and as many more as one process gets through.
    fn answer_some(
        &self,
        phase: Phase,
        functions: &[(usize, String)],
        queries: &[Query],
    ) -> Result<Vec<Reply>> {
        let run = self.compile(phase, functions)?;
        let mut replies = Vec::new();
        for (index, _) in functions {
            let name = format!("{FUNCTION_PREFIX}{index}");
            let dump = section(&run.dump, &format!(";; Function {name} ("), ";; Function ");
            let assembly = section(&run.output.stdout, &format!("\n{name}:\n"), "\t.size\t");
            let icode = icode_in(if phase == Phase::BeforeReload { dump } else { assembly });
            let stage = queries[*index].stage;
            match (phase, icode) {
                (Phase::BeforeReload, Some(icode)) => replies.push(found(icode, Stage::Recog, true, None)),
                (Phase::AfterReload, Some(icode)) if assembly.contains(END_MARK) => {
                    replies.push(printed(icode, stage, assembly));
                }
                // Any other failure is looked at alone: a process that was killed, or stopped at its first
                // error, has not told all.
                _ if functions.len() > 1
                    && !REJECTIONS.iter().any(|text| run.output.stderr.contains(text)) =>
                {
                    let alone = &functions[replies.len()..][..1];
                    replies.extend(self.answer_some(phase, alone, queries)?);
                    break;
                }
                _ => {
                    replies.push(failed(&run.output, icode, stage, dump));
                    break;
                }
            }
        }
        Ok(replies)
    }
}

impl Oracle for Dumps {
    fn submit(&mut self, _: &Arena, _: &[Query]) -> Result<()> {
        Ok(())
    }

    fn collect(&mut self, arena: &Arena, queries: &[Query], answers: &mut Vec<Answer>) -> Result<()> {
        answers.clear();
        answers.resize(queries.len(), Outcome::Done(None).into());
        for phase in [Phase::BeforeReload, Phase::AfterReload] {
            let mut functions = Vec::new();
            for (index, query) in queries.iter().enumerate().filter(|(_, query)| query.phase == phase) {
                match rtl_function::function(arena, &self.names, query, &format!("{FUNCTION_PREFIX}{index}"))
                {
                    Ok(text) => functions.push((index, text)),
                    Err(Inexpressible(what)) => answers[index] = unsupported(what).into(),
                }
            }
            let mut left = &functions[..];
            while !left.is_empty() {
                let replies =
                    self.answer_some(phase, &left[..left.len().min(FUNCTIONS_PER_PROCESS)], queries)?;
                let done;
                (done, left) = left.split_at(replies.len());
                for ((index, _), reply) in done.iter().zip(replies) {
                    answers[*index] = reply.into();
                }
            }
        }
        Ok(())
    }

    fn keep_observable(&self, query: &Query, answer: &mut Answer) {
        let stage = if query.phase == Phase::BeforeReload { Stage::Recog } else { query.stage };
        answer.outcome = match &answer.outcome {
            // No pass that `__RTL` can start with adds clobbers.
            Outcome::Done(Some(matched)) if matched.clobbers_to_add > 0 => Outcome::Done(None),
            Outcome::Done(Some(matched)) => {
                let alternative = matched.constrained.and_then(|constrained| constrained.alternative);
                found(matched.icode, stage, alternative.is_some(), alternative.zip(matched.output.clone()))
            }
            Outcome::Crash(crash) if stage == Stage::Recog && crash.kind != CrashKind::InvalidAccess => {
                let Some(icode) = crash.icode else { return };
                found(icode, stage, true, None)
            }
            _ => return,
        };
    }
}

/// A match, with just what this route shows. The alternative and the length show only beside some text.
fn found(icode: Icode, stage: Stage, fits: bool, output: Option<(u8, Output)>) -> Reply {
    let output = output.filter(|_| stage == Stage::Output).map(|(alternative, output)| match &output.text {
        Assembly::Text(text) if !text.is_empty() => (alternative, output),
        _ => (0, Output { length: None, ..output }),
    });
    let alternative = fits.then_some(output.as_ref().map_or(0, |(alternative, _)| *alternative));
    Outcome::Done(Some(Match {
        icode,
        constrained: (stage >= Stage::Constrain).then_some(Constrained { enabled: 0, alternative }),
        output: output.map(|(_, output)| output),
        ..Match::default()
    }))
}

/// `assembly` has the insn as a comment, then its text, then the mark as an `asm` statement.
fn printed(icode: Icode, stage: Stage, assembly: &str) -> Reply {
    let mut lines =
        assembly.lines().skip_while(|line| !line.contains("insn") || !line.contains(&format!(" {UID} ")));
    let comment = lines.next().and_then(|line| line.split('(').next()).unwrap_or("#");
    let text = lines
        .skip_while(|line| line.starts_with(comment))
        .take_while(|line| line.trim() != "#APP" && !line.contains(END_MARK));
    let lines: Vec<_> = text.map(Line::parse).collect();
    let annotation = lines.iter().find_map(|line| line.annotation);
    if annotation.is_none() && !lines.is_empty() {
        return unsupported("text that -dp does not annotate".into());
    }
    let text = Assembly::Text(lines.iter().flat_map(|line| [line.text, "\n"]).collect());
    let output = Output { length: annotation.and_then(|annotation| annotation.length), text };
    found(icode, stage, true, Some((annotation.map_or(0, |annotation| annotation.alternative), output)))
}

/// What the end of the process says about the insn that it was at.
fn failed(output: &process::Output, icode: Option<Icode>, stage: Stage, dump: &str) -> Reply {
    let said = |text| output.stderr.contains(text);
    let crash = |kind, message: &str| Crash { kind, message: message.into(), place: String::new(), icode };
    let message =
        output.stderr.lines().find_map(|line| Some(line.split_once("internal compiler error: ")?.1));
    let crash = match (icode, message) {
        (None, _) if said(UNRECOGNIZABLE) => return Outcome::Done(None),
        (Some(icode), _) if stage == Stage::Recog => return found(icode, stage, true, None),
        (Some(icode), _) if said(UNFIT) => {
            return found(icode, stage, false, None);
        }
        (Some(icode), _) if stage == Stage::Constrain => return found(icode, stage, true, None),
        (Some(icode), _) if said("could not split insn") || dump.contains("Splitting with") => {
            return found(icode, stage, true, Some((0, Output { length: None, text: Assembly::MustSplit })));
        }
        _ if output.ending == Ending::TimedOut || said("out of memory") || said("memory exhausted") => {
            crash(CrashKind::Exhausted, "out of time or memory")
        }
        (_, Some(message)) if said("during RTL pass: vregs") || said("during RTL pass: final") => {
            internal_error(message, icode)
        }
        (Some(_), None) => crash(CrashKind::Lossage, "an error was reported"),
        _ => return unsupported("RTL that the __RTL reader refuses".into()),
    };
    Outcome::Crash(Box::new(crash))
}

fn unsupported(what: String) -> Reply {
    Outcome::Unsupported(Box::new(Unsupported { what, place: String::new() }))
}

/// What lies between `start` and the next `end`; empty if there is no `start`.
fn section<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let rest = text.split_once(start).map_or("", |(_, rest)| rest);
    rest.split_once(end).map_or(rest, |(inside, _)| inside)
}

/// The code that a printed insn shows before its pattern's name: `135 {*movdi_64bit}`.
fn icode_in(printed: &str) -> Option<Icode> {
    static CODE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r" ([0-9]+) \{\S+\}").expect("a valid expression"));
    CODE.captures(printed)?[1].parse().ok().map(Icode)
}
