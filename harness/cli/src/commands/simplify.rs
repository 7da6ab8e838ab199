//! `insnfuzz simplify`: which rules of match.pd fire, and why one does not.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use insnfuzz_harness::session::Workspace;
use insnfuzz_match::{Applied, Attempt, FILE, Obstacle, RuleId, Rules, Verdict};
use insnfuzz_simplify::{Bench, Generator, Report};
use serde_json::json;

use super::Finished;
use super::show::report;
use crate::console::{Console, Style};
use crate::options::{GccFlags, Options};

#[derive(clap::Args)]
pub struct Args {
    /// C, whose functions may be __GIMPLE; - for standard input
    #[arg(required_unless_present = "check", value_name = "FILE.c")]
    files: Vec<PathBuf>,
    /// Say why the rule at this line of match.pd does not fire; with --check, make statements from it alone
    #[arg(long, value_name = "LINE", value_parser = line)]
    rule: Option<u32>,
    /// Take the functions as this pass first sees them, such as forwprop, with the ranges and bits known by then
    #[arg(long, value_name = "PASS")]
    before: Option<String>,
    /// Compare the engine with the real compiler, on the files or on statements made from the rules
    #[arg(long)]
    check: bool,
    /// How many functions to make
    #[arg(long, default_value_t = 10_000, requires = "check", conflicts_with = "files")]
    count: u64,
    /// The seed of the functions
    #[arg(long, default_value_t = 0, requires = "check", conflicts_with = "files")]
    seed: u64,
    #[command(flatten)]
    gcc_flags: GccFlags,
}

/// Also takes `match.pd:N`, as dumps have it.
fn line(text: &str) -> Result<u32> {
    text.trim_end_matches(',')
        .rsplit(':')
        .next()
        .and_then(|line| line.parse().ok())
        .context("expected a line of match.pd")
}

pub fn run(args: Args, options: &Options, console: &Console) -> Result<Finished> {
    let setup = options.setup(args.gcc_flags);
    let mut bench = Bench::open(&Workspace::open(&setup)?, &setup.flags)?;
    // Dumps and -fdump-passes number the runs of a pass.
    bench.pass = args.before.map(|pass| pass.trim_start_matches("tree-").trim_end_matches('1').into());
    let rules = bench.simplifier.rules.clone();
    let text = bench.engine.port.cxx.text(FILE).unwrap_or_default();
    let asked = args.rule.map(|line| rule_at(&rules, &text, line)).transpose()?;
    let mut piped = tempfile::NamedTempFile::with_suffix(".c")?;
    if args.files.iter().any(|file| file == Path::new("-")) {
        std::io::copy(&mut std::io::stdin(), &mut piped).context("cannot read standard input")?;
    }
    let files: Vec<&Path> =
        args.files.iter().map(|file| if file == Path::new("-") { piped.path() } else { file }).collect();
    for file in &files {
        let kind = std::fs::metadata(file).with_context(|| format!("cannot read {}", file.display()))?;
        ensure!(!kind.is_dir(), "{} is a folder; name C files", file.display());
    }

    if args.check {
        let mut found = Report::default();
        if files.is_empty() {
            let generator = Generator::new(&bench);
            let chosen: Vec<RuleId> = generator
                .rules()
                .into_iter()
                .filter(|&rule| asked.is_none_or(|asked| asked == rule))
                .collect();
            ensure!(
                !chosen.is_empty(),
                "statements are made only from rules on scalar integers, and this is none"
            );
            console.progress("checking generated statements");
            found = bench.check_generated(&generator, &chosen, args.count, args.seed)?;
        }
        files.iter().try_for_each(|file| bench.check_file(file, &mut found))?;
        return summarize(&found, &rules, console);
    }

    let mut printer =
        Printer { console, rules: &rules, text: &text, fired: 0, failed: 0, verdicts: Vec::new() };
    for file in files {
        let (export, is_folded) = bench.functions(file)?;
        if let Some(pass) = bench.pass.as_ref().filter(|_| export.functions.is_empty()) {
            bail!(
                "no function of {} meets a pass `{pass}` in SSA form; `gcc -fdump-passes` lists them",
                file.display()
            );
        }
        if is_folded {
            console.note("this file compiles only if the front end applies rules, and those are not shown");
        }
        for function in export.functions.iter().map(|exported| &exported.function) {
            match bench.simplify(file, function, asked) {
                Ok(attempts) => attempts
                    .iter()
                    .try_for_each(|attempt| printer.attempt(&function.name, attempt, asked.is_some()))?,
                Err(fault) => printer.failure(&function.name, None, &fault.to_string())?,
            }
        }
    }
    match asked.zip(args.rule) {
        Some((rule, line)) => printer.verdicts(rule, line)?,
        None if printer.fired + printer.failed == 0 => console.note("no rule fires"),
        None => {}
    }
    Ok(if printer.failed == 0 { Finished::Clean } else { Finished::Found })
}

/// A line of a `for` or an `if` stands for the first rule inside it.
fn rule_at(rules: &Rules, text: &str, line: u32) -> Result<RuleId> {
    let next = (0..rules.all.len()).map(RuleId).find(|&id| *rules.get(id).lines.end() >= line);
    let Some((id, rule)) = next.filter(|_| line > 0).map(|id| (id, rules.get(id))) else {
        bail!("there is no rule at match.pd:{line}")
    };
    let between =
        || text.lines().skip(line as usize - 1).take(rule.lines.start().saturating_sub(line) as usize);
    let leads_in = between()
        .all(|line| !line.trim().is_empty() && !line.starts_with('#') && !line.contains("(simplify"));
    ensure!(
        leads_in,
        "there is no rule for GIMPLE at match.pd:{line}; the next is at line {}",
        rule.lines.start()
    );
    ensure!(rule.defines.is_none(), "match.pd:{line} is in a `match`; name a `simplify` that uses it");
    Ok(id)
}

fn summarize(found: &Report, rules: &Rules, console: &Console) -> Result<Finished> {
    let coverage = found.coverage(rules);
    let text = || {
        let fired = format!(
            "the compiler simplified {} statements with {} of the {} rules",
            found.simplified, coverage.fired_rules, coverage.rules
        );
        match coverage.generated_rules {
            0 => fired,
            count => format!(
                "{fired}\nstatements were made from {count} rules, of which {} are supported",
                coverage.supported_rules
            ),
        }
    };
    console.result(|| json!(coverage), text)?;
    report(&found.comparison, console)
}

struct Printer<'a> {
    console: &'a Console,
    rules: &'a Rules,
    /// Of match.pd.
    text: &'a str,
    fired: usize,
    failed: usize,
    /// With the function, and the statement's line and text.
    verdicts: Vec<(String, u32, String, Verdict)>,
}

/// A statement as dumps print it, with what it computes by now.
fn current(attempt: &Attempt) -> String {
    let text = attempt.statement.text.trim();
    match text.split_once(" = ") {
        _ if attempt.before.is_empty() => text.into(),
        Some((result, _)) => format!("{result} = {}", attempt.before),
        None => format!("if ({})", attempt.before),
    }
}

impl Printer<'_> {
    fn heading(&self, function: &str, line: u32, statement: &str) -> String {
        let place = if line == 0 { function.to_owned() } else { format!("{function}, line {line}") };
        format!("{place}: {}", self.console.paint(Style::Strong, statement))
    }

    fn source_line(&self, number: u32, text: &str) -> String {
        format!("  {} {text}", self.console.paint(Style::Faint, format_args!("{number:5} |")))
    }

    fn failure(&mut self, function: &str, attempt: Option<&Attempt>, reason: &str) -> Result<()> {
        self.failed += 1;
        let (line, statement) =
            attempt.map_or((0, String::new()), |attempt| (attempt.statement.line, current(attempt)));
        self.console.result(
            || json!({ "function": function, "line": line, "statement": statement, "status": "unsupported", "rule": null, "reason": reason }),
            || format!("{}\n  {}: {reason}", self.heading(function, line, &statement), self.console.paint(Style::Doubtful, "no answer")),
        )
    }

    fn attempt(&mut self, function: &str, attempt: &Attempt, is_asked: bool) -> Result<()> {
        let (line, statement) = (attempt.statement.line, current(attempt));
        self.verdicts.extend(
            attempt.verdict.clone().map(|verdict| (function.to_owned(), line, statement.clone(), verdict)),
        );
        let done = match &attempt.outcome {
            Err(fault) => return self.failure(function, Some(attempt), &fault.to_string()),
            Ok(done) if is_asked || done.applied.is_empty() => return Ok(()),
            Ok(done) => done,
        };
        self.fired += 1;
        if !self.console.json {
            self.console.line(self.heading(function, line, &statement))?;
        }
        for &Applied { rule, line: named, depth, has_succeeded } in &done.applied {
            let rule = self.rules.get(rule);
            let row = || {
                json!({
                    "function": function, "line": line, "statement": statement, "rule": named,
                    "status": if has_succeeded { "fired" } else { "abandoned" }, "depth": depth,
                    "source": format!("{FILE}:{}", rule.lines.start()), "result": done.result,
                })
            };
            let text = || {
                let excerpt = |number: u32| self.text.lines().nth(number as usize - 1).unwrap_or("").trim();
                let (indent, name) = (
                    "  ".repeat(depth as usize),
                    self.console.paint(Style::Good, format_args!("match.pd:{named}")),
                );
                let remark = if has_succeeded { "" } else { "  (given up: its result cannot be built)" };
                format!("  {indent}{name}  {}{remark}", excerpt(rule.pattern.line))
            };
            self.console.result(row, text)?;
        }
        match &done.result {
            Some(result) if !self.console.json => self.console.line(format_args!("  becomes {result}")),
            _ => Ok(()),
        }
    }

    /// In each function, the statements on which the rule fires, or else those on which it gets furthest.
    fn verdicts(&self, id: RuleId, asked: u32) -> Result<()> {
        let (rule, console) = (self.rules.get(id), self.console);
        let names_result = rule.result_lines().any(|line| line == asked);
        if !console.json {
            for (text, number) in self.text.lines().zip(1..).filter(|(_, number)| rule.lines.contains(number))
            {
                console.line(self.source_line(number, text))?;
            }
        }
        if self.verdicts.is_empty() {
            let reason = "no statement has the operation at the top of the rule's pattern";
            return console.result(|| json!({ "function": null, "rule": asked, "status": "no-match", "reasons": [{ "kind": "operand", "line": rule.pattern.line, "text": reason }] }), || format!("\n{reason}"));
        }
        for group in self.verdicts.chunk_by(|a, b| a.0 == b.0) {
            let furthest = group.iter().map(|(.., verdict)| verdict.progress).max();
            for (function, line, statement, verdict) in
                group.iter().filter(|(.., verdict)| Some(verdict.progress) == furthest)
            {
                let mut reasons = verdict.obstacles.clone();
                if let Some(other) = verdict.result_line.filter(|&other| names_result && other != asked) {
                    let text = format!("the rule's conditions choose the result at match.pd:{other}");
                    reasons.splice(
                        0..0,
                        verdict.passed_over.iter().cloned().chain([Obstacle {
                            kind: "condition",
                            line: other,
                            text,
                        }]),
                    );
                }
                let fires = reasons.is_empty();
                let row = || {
                    let reasons: Vec<_> = reasons.iter().map(|Obstacle { kind, line, text }| json!({ "kind": kind, "line": line, "text": text })).collect();
                    json!({
                        "function": function, "line": line, "statement": statement, "pattern": verdict.pattern,
                        "rule": verdict.result_line.filter(|_| fires).unwrap_or(asked),
                        "status": if fires { "fired" } else { "no-match" }, "reasons": reasons,
                    })
                };
                let text = || {
                    let outcome = match verdict.result_line.filter(|_| fires) {
                        Some(line) => console
                            .paint(Style::Good, format_args!("fires, with the result at match.pd:{line}")),
                        None => console.paint(Style::Bad, "does not fire"),
                    };
                    let reasons: String = reasons
                        .iter()
                        .map(|reason| format!("\n  match.pd:{}: {}", reason.line, reason.text))
                        .collect();
                    format!(
                        "\n{}\n  {} {outcome}{reasons}",
                        self.heading(function, *line, statement),
                        verdict.pattern
                    )
                };
                console.result(row, text)?;
            }
        }
        Ok(())
    }
}
