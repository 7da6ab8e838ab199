//! `insnfuzz explain`: why the compiler failed.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use insnfuzz_explain::log::{self, Failure};
use insnfuzz_explain::reduce::{self, Plan};
use insnfuzz_explain::{Entry, Explainer, Input, Reproducer, explain_all};
use insnfuzz_harness::finding::DEFAULT_OUT;
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_harness::stored;
use serde_json::json;

use super::Finished;
use crate::console::{Console, Style};
use crate::options::{GccFlags, Options};

const MAX_LOG_BYTES: u64 = 2 << 30;

#[derive(clap::Args)]
pub struct Args {
    /// A log, a source file or a -freport-bug file; `-` for standard input
    #[arg(value_name = "LOG|SOURCE", required_unless_present = "command")]
    file: Option<PathBuf>,
    /// A shell command that fails, such as a link with LTO or a whole build
    #[arg(long, value_name = "CMD", conflicts_with = "file")]
    command: Option<String>,
    /// Shrink the source and the flags with C-Vise, and write a DejaGnu test and a bug report
    #[arg(long, conflicts_with = "command")]
    reduce: bool,
    /// Where --reduce writes
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    out: PathBuf,
    /// How long C-Vise may take
    #[arg(long, value_parser = humantime::parse_duration, default_value = "30m")]
    time: Duration,
    /// How many candidates C-Vise tries at once [default: the number of cores]
    #[arg(long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    /// Only say by the exit status whether the source fails with this cause, given as JSON
    #[arg(long, hide = true, value_name = "CAUSE")]
    same_cause: Option<String>,
    #[command(flatten)]
    flags: GccFlags,
}

pub fn run(mut args: Args, options: &Options, console: &Console) -> Result<Finished> {
    let setup = options.setup(std::mem::take(&mut args.flags));
    if let (Some(cause), Some(path)) = (&args.same_cause, &args.file) {
        let (workspace, cause) = (Workspace::open(&setup)?, serde_json::from_str::<Vec<String>>(cause)?);
        let reproducer = Reproducer::Source { path: path.clone(), assembler: options.assembler.clone() };
        let same = reduce::failure_with(
            &mut Explainer::new(&workspace),
            &workspace,
            &setup.flags,
            &reproducer,
            &cause,
        )?;
        return Ok(if same.is_some() { Finished::Clean } else { Finished::Found });
    }
    console.progress("explaining");
    let input = match (&args.command, &args.file) {
        (Some(command), _) => Input::of_command(setup, command)?,
        (None, Some(path)) => Input::of_file(setup, path, read(path)?, options.assembler.clone())?,
        (None, None) => bail!("name a log or a source file"),
    };
    ensure!(
        !args.reduce || matches!(input.reproducer, Some(Reproducer::Source { .. })),
        "--reduce needs a source file that fails with this compiler, not a log"
    );
    let failures: Vec<Failure> = log::failures(&input.log);
    ensure!(!failures.is_empty(), "{}", input.nothing_failed());
    let mut survey = explain_all(&input.setup, failures, input.reproducer.as_ref())?;
    if survey.entries.is_empty() {
        return Err(survey.unexplained.swap_remove(0).0);
    }
    console.end_progress();
    let is_one = survey.entries.len() == 1 && survey.entries[0].count == 1;
    for (index, entry) in survey.entries.iter_mut().enumerate() {
        entry.explanation.assumed.extend(input.assumed.clone());
        let text = || {
            let heading =
                console.paint(Style::Strong, format!("cause {}: {}\n", index + 1, occurrences(entry)));
            format!(
                "{}{}{}",
                if index == 0 { "" } else { "\n" },
                if is_one { "" } else { &heading },
                entry.explanation.render(console.colour)
            )
        };
        console.result(|| as_json(entry), text)?;
    }
    for (error, count) in &survey.unexplained {
        console.note(format_args!("not explained ({count}): {error:#}"));
    }
    if let (true, Some(Reproducer::Source { path, .. })) = (args.reduce, &input.reproducer) {
        shrink(&args, &input.setup, path, &survey.entries[0], options, console)?;
    }
    Ok(Finished::Clean)
}

fn read(path: &Path) -> Result<String> {
    let read = || -> std::io::Result<Vec<u8>> {
        let input: Box<dyn Read> =
            if path == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
        let mut bytes = Vec::new();
        input.take(MAX_LOG_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = read().with_context(|| path.display().to_string())?;
    ensure!(
        bytes.len() as u64 <= MAX_LOG_BYTES,
        "{}: a log may have at most {} GB",
        path.display(),
        MAX_LOG_BYTES >> 30
    );
    ensure!(
        !bytes.starts_with(b"\xff\xfe") && !bytes.starts_with(b"\xfe\xff"),
        "{}: it is in UTF-16; save it as UTF-8",
        path.display()
    );
    ensure!(
        !bytes.starts_with(b"\x1f\x8b") && !bytes.starts_with(b"\xfd7zXZ"),
        "{}: it is compressed; unpack it first",
        path.display()
    );
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

fn occurrences(entry: &Entry) -> String {
    let files =
        if entry.files.is_empty() { String::new() } else { format!(", in {}", entry.files.join(", ")) };
    format!("{} failure{}{files}", entry.count, if entry.count == 1 { "" } else { "s" })
}

fn as_json(entry: &Entry) -> serde_json::Value {
    let mut object = json!(entry.explanation);
    let more = [
        ("count", json!(entry.count)),
        ("files", json!(entry.files)),
        ("function", json!(entry.failure.function)),
        ("pass", json!(entry.failure.pass_name())),
        ("compiler", json!(entry.compiler)),
        ("flags", json!(entry.flags)),
    ];
    more.into_iter().for_each(|(key, value)| object[key] = value);
    object
}

fn shrink(
    args: &Args,
    setup: &Setup,
    source: &Path,
    entry: &Entry,
    options: &Options,
    console: &Console,
) -> Result<()> {
    console.progress("reducing with C-Vise");
    let workspace = Workspace::open(setup)?;
    // C-Vise runs the check in folders of its own.
    let absolute = |path: &Path| Ok::<_, std::io::Error>(std::path::absolute(path)?.display().to_string());
    let mut check = vec![absolute(&std::env::current_exe()?)?, "explain".into()];
    check.extend([
        "--gcc".into(),
        workspace.compiler()?.name.clone(),
        "--source".into(),
        absolute(&workspace.tree.root)?,
    ]);
    check.extend(["--same-cause".into(), json!(entry.explanation.cause).to_string()]);
    check.extend(setup.ignore_rebuild.then(|| "--ignore-rebuild".into()));
    if let Some(assembler) = options.assembler.as_ref().and_then(insnfuzz_oracle::process::find_program) {
        check.extend(["--as".into(), absolute(&assembler)?]);
    }
    let jobs = args.jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let plan = Plan {
        source,
        assembler: options.assembler.clone(),
        flags: &entry.flags,
        explanation: &entry.explanation,
        time: args.time,
        jobs,
        check,
    };
    stored::create_folder(&args.out)?;
    let reduced = reduce::reduce(&workspace, &plan)?;
    let paths: Vec<PathBuf> = reduced.files.iter().map(|(name, _)| args.out.join(name)).collect();
    for (path, (_, text)) in paths.iter().zip(&reduced.files) {
        stored::replace(path, text.as_bytes())?;
    }
    let (lines, flags) = (reduced.files[0].1.lines().count(), reduced.flags.join(" "));
    let stopped = if reduced.ran_out_of_time { " before --time ran out" } else { "" };
    console.result(
        || json!({"reduced": paths[0], "test": paths[1], "report": paths[2], "flags": reduced.flags, "finished": !reduced.ran_out_of_time}),
        || format!("\nreduced to {lines} lines and the flags `{flags}`{stopped}:\n{}", paths.iter().map(|path| format!("  {}", path.display())).collect::<Vec<_>>().join("\n")),
    )
}
