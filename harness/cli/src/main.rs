//! The `insnfuzz` command: arguments and printing.

mod campaign;
mod commands;
mod console;
mod help;
mod options;
mod patch;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use insnfuzz_harness::diff::STACK_BYTES;

use crate::commands::{
    Finished, answer, diff, doctor, expand, explain, optab, show, snapshot, split, toolchain,
};
use crate::console::Console;
use crate::options::Options;

/// Reading a port makes a million small objects, on which the system's allocator and its page faults took a third of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A differential fuzzer for GCC back ends.
#[derive(Parser)]
#[command(name = "insnfuzz", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

const AFTER_HELP: &str = "\
Flags for GCC follow `--`, as in: insnfuzz recog insn.rtl -- -march=rv32gc -mabi=ilp32

Exit status: 0 nothing is wrong, 1 something was found, 2 the call, the input or the toolchain is at fault.";

#[derive(Subcommand)]
enum Command {
    /// Check the engine against the real compiler, on generated insns or on files
    Diff(diff::Args),
    /// Say why the compiler failed, from a log, a source file or a command
    Explain(explain::Args),
    /// Search the real compiler for bugs, and confirm them in C
    Hunt(commands::hunt::Args),
    /// Show the patterns and alternatives that generated insns, or your C files, reach
    Coverage(commands::coverage::Args),
    /// Recognize each insn of a dump, or bare RTL, with the engine
    Recog(answer::RecogArgs),
    /// Print each insn of a `final` dump, or bare RTL, as assembly with the engine
    Asm(answer::AsmArgs),
    /// Say which pattern serves an operation, or why none does
    Optab(optab::Args),
    /// Emit the insns for one operation, or for each statement of a C file, with the engine
    Expand(expand::Args),
    /// Apply splits and peepholes to a dump, or bare RTL, with the engine
    Split(split::Args),
    /// Print a generated C program that checks its own result
    Program(commands::program::Args),
    /// Say which rules of match.pd fire on a C file, and why one does not
    Simplify(commands::simplify::Args),
    /// Show the port as the engine sees it
    Show(show::Args),
    /// Join the folders of shards or campaigns
    Merge(commands::report::MergeArgs),
    /// Write a campaign's HTML page, Markdown summary, JUnit and SARIF
    Report(commands::report::ReportArgs),
    /// Install and find Debian's compilers
    #[command(subcommand)]
    Toolchain(toolchain::Action),
    /// Check the set-up, and say how to mend it
    Doctor(doctor::Args),
    /// Save what the engine needs from a compiler, for use with --snapshot
    Snapshot(snapshot::Args),
    /// Print the script that completes insnfuzz's commands and options in a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let matches = help::with_examples(Cli::command()).get_matches();
    let Cli { command, options } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let console = Console::new(&options);
    let run = || match command {
        Command::Diff(args) => diff::run(args, &options, &console),
        Command::Explain(args) => explain::run(args, &options, &console),
        Command::Hunt(args) => commands::hunt::run(args, &options, &console),
        Command::Coverage(args) => commands::coverage::run(args, &options, &console),
        Command::Recog(args) => answer::recog(args, &options, &console),
        Command::Asm(args) => answer::asm(args, &options, &console),
        Command::Optab(args) => optab::run(args, &options, &console),
        Command::Expand(args) => expand::run(args, &options, &console),
        Command::Program(args) => commands::program::run(args, &console),
        Command::Split(args) => split::run(args, &options, &console),
        Command::Simplify(args) => commands::simplify::run(args, &options, &console),
        Command::Show(args) => show::run(args, &options, &console),
        Command::Merge(args) => commands::report::merge(args, &console),
        Command::Report(args) => commands::report::report(args, &console),
        Command::Completions { shell } => help::completions(shell, Cli::command(), &console),
        Command::Toolchain(action) => toolchain::run(action, &console),
        Command::Doctor(args) => doctor::run(args, &options, &console),
        Command::Snapshot(args) => snapshot::run(args, &options, &console),
    };
    let result = std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run)?;
        worker.join().unwrap_or_else(|_| anyhow::bail!("this is a bug in insnfuzz"))
    });
    match result.and_then(|finished| console.flush().map(|()| finished)) {
        Ok(Finished::Clean) => ExitCode::SUCCESS,
        Ok(Finished::Found) => ExitCode::from(1),
        Err(error) if error.is::<console::ReaderLeft>() => ExitCode::SUCCESS,
        Err(error) => {
            console.error(&error);
            ExitCode::from(2)
        }
    }
}
