//! `insnfuzz doctor`: tries each part of the set-up in the order in which the other commands need it.

use anyhow::{Context, Result, bail};
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_oracle::process::find_program;
use insnfuzz_oracle::simulator::Simulator;
use insnfuzz_oracle::{Cache, Server, Stock};
use serde::Serialize;
use serde_json::json;

use super::Finished;
use crate::console::{Console, Style};
use crate::options::{GccFlags, Options};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    gcc_flags: GccFlags,
}

/// Programs that only some commands need, with Debian's package for each.
const OPTIONAL_PROGRAMS: [(&str, &str, &str); 6] = [
    ("apt-get", "apt", "toolchain add"),
    ("dpkg-deb", "dpkg", "toolchain add"),
    ("make", "make", "toolchain add"),
    ("patch", "patch", "toolchain add"),
    ("xz", "xz-utils", "toolchain add"),
    ("g++", "g++", "the plugin"),
];

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Status {
    Ok,
    Warning,
}

struct Report<'a>(&'a Console);

pub fn run(args: Args, options: &Options, console: &Console) -> Result<Finished> {
    let (setup, report) = (options.setup(args.gcc_flags), Report(console));
    let missing = OPTIONAL_PROGRAMS.iter().filter(|(program, ..)| find_program(program).is_none());
    for (program, package, purpose) in missing {
        report.line(
            Status::Warning,
            "host",
            format!("`{program}` is missing, which {purpose} needs: install {package}"),
        )?;
    }
    if setup.snapshot.is_none() || setup.gcc.is_some() {
        check_compiler(&setup, options, &report)?;
    }

    let workspace = Workspace::open(&setup).context("source")?;
    report.line(
        Status::Ok,
        "source",
        format!("GCC {} in {}", workspace.tree.version, workspace.tree.root.display()),
    )?;
    let mut engine = workspace.engine(&setup.flags).context("engine")?;
    let port = engine.port.clone();
    let enabled = port.md.insns().filter(|&(icode, _)| engine.is_enabled(icode)).count();
    report.line(
        Status::Ok,
        "engine",
        format!("{} define_insns, {enabled} on under these flags", port.md.insns().count()),
    )?;
    if workspace.compiler().is_err() {
        return Ok(Finished::Clean);
    }

    let check = workspace.source_check(&mut engine).context("patterns")?;
    if check.differences().is_empty() {
        let (same, dropped) = (check.compiler_patterns(), check.omitted().len());
        let detail = format!("the compiler's {same} are as in the source; it dropped {dropped} that are off");
        report.line(Status::Ok, "patterns", detail)?;
        return Ok(Finished::Clean);
    }
    for difference in check.differences() {
        let place =
            difference.in_source.map(|icode| format!(" ({})", port.place(port.md.pattern(icode).span)));
        report.line(Status::Warning, "patterns", format!("{difference}{}", place.unwrap_or_default()))?;
    }
    console
        .note("the source is not quite what the compiler was built from; `diff` counts these patterns apart");
    Ok(Finished::Clean)
}

fn check_compiler(setup: &Setup, options: &Options, report: &Report) -> Result<()> {
    let cache = Cache::of_user()?;
    let is_writable =
        std::fs::create_dir_all(cache.root()).and_then(|()| tempfile::tempfile_in(cache.root()));
    if let Err(error) = is_writable {
        bail!(
            "cache: cannot write in {}: {error}; set INSNFUZZ_CACHE to another folder",
            cache.root().display()
        );
    }
    report.line(Status::Ok, "cache", cache.root().display().to_string())?;
    let compiler = setup.compiler().context("compiler")?;
    report.line(
        Status::Ok,
        "compiler",
        format!("GCC {} for {}, {}", compiler.version, compiler.triple, compiler.driver.display()),
    )?;
    Server::start(&compiler, &setup.flags).context("plugin")?;
    report.line(Status::Ok, "plugin", "builds, loads and answers".into())?;
    let stock = Stock { assembler: options.assembler.as_deref(), ..compiler.stock(&setup.flags) };
    match Simulator::open(stock, options.simulator.as_deref()) {
        Ok(simulator) => {
            report.line(Status::Ok, "simulator", format!("programs run on {}", simulator.name()))
        }
        Err(error) => report.line(Status::Warning, "simulator", format!("`hunt` cannot run code: {error}")),
    }
}

impl Report<'_> {
    fn line(&self, status: Status, check: &str, detail: String) -> Result<()> {
        let label = match status {
            Status::Ok => self.0.paint(Style::Good, "ok     "),
            Status::Warning => self.0.paint(Style::Doubtful, "warning"),
        };
        self.0.result(
            || json!({ "check": check, "status": status, "detail": detail }),
            || format!("{label} {check:9} {detail}"),
        )
    }
}
