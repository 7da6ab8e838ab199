//! `insnfuzz show`: the port as the engine sees it.

mod hooks;
mod patterns;
mod registers;
mod tables;

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;
use insnfuzz_backend::Engine;
use insnfuzz_backend::runtime::Hook;
use insnfuzz_harness::session::{Route, Workspace};
use insnfuzz_harness::tally::{Comparison, Tally};
use insnfuzz_inspect::registers::Registers;
use insnfuzz_inspect::{Survey, functions, modes};
use insnfuzz_oracle::Server;
use serde_json::json;

use super::Finished;
use super::answer::PhaseName;
use crate::console::{Console, Style};
use crate::options::{GccFlags, Options};

#[derive(clap::Args)]
pub struct Args {
    what: What,
    /// A pattern as GCC names it or as the .md spells it, a register, class, mode, hook or internal function [default: all]
    name: Option<String>,
    /// Call the hook with these: RTL, modes, numbers, and names of registers, classes, codes and constants
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,
    /// Call the hook, although it takes no arguments
    #[arg(long)]
    call: bool,
    /// When the hook is called
    #[arg(long, default_value = "before-reload")]
    phase: PhaseName,
    /// Compare registers, modes, hooks or internal functions with the real compiler's
    #[arg(long, conflicts_with_all = ["arguments", "call"])]
    check: bool,
    /// For `hooks --check`: how often to call each hook
    #[arg(long, default_value_t = 200, requires = "check")]
    count: u64,
    /// For `hooks --check`: the seed of the arguments
    #[arg(long, default_value_t = 0, requires = "check")]
    seed: u64,
    #[command(flatten)]
    gcc_flags: GccFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum What {
    /// Patterns with their iterators expanded; without a name, a list of them
    Pattern,
    /// The tests that recog makes under these flags
    Tree,
    /// Hard registers and classes, pointers and eliminations, auto-increment and secondary reloads
    Regs,
    /// Machine modes, and which have a move pattern
    Modes,
    /// Target hooks and the functions that serve them; with arguments, a call of one
    Hooks,
    /// Direct internal functions, and the modes that the port supports them in
    Ifn,
}

pub fn run(mut args: Args, options: &Options, console: &Console) -> Result<Finished> {
    let setup = options.setup(std::mem::take(&mut args.gcc_flags));
    let (workspace, name) = (Workspace::open(&setup)?, args.name.as_deref());
    let is_call = args.call || !args.arguments.is_empty();
    ensure!(!is_call || (args.what == What::Hooks && name.is_some()), "only a named hook takes arguments");
    if args.check {
        ensure!(
            !matches!(args.what, What::Pattern | What::Tree),
            "`insnfuzz diff` checks patterns; --check is for regs, modes, hooks and ifn"
        );
        ensure!(setup.route == Route::Server, "--check needs `--oracle server`");
        let mut session = workspace.session(&setup.flags)?;
        if args.what != What::Hooks {
            let (server, engine, _) = session.server()?;
            return survey(engine, args.what, name, Some(server), console);
        }
        let chosen = hooks::named(&session.engine, name)?;
        let wanted = |hook: &Hook| chosen.iter().any(|one| one.path == hook.path);
        return report(
            &insnfuzz_inspect::hooks::check(&mut session, wanted, args.count, args.seed)?,
            console,
        );
    }
    let engine = &mut workspace.engine(&setup.flags)?;
    match args.what {
        What::Pattern => patterns::list(engine, name, console).map(|()| Finished::Clean),
        What::Tree => patterns::tree(engine, name, console).map(|()| Finished::Clean),
        What::Hooks if is_call => hooks::call(engine, name, &args.arguments, args.phase.into(), console),
        What::Hooks => hooks::list(engine, name, console).map(|()| Finished::Clean),
        What::Regs | What::Modes | What::Ifn => survey(engine, args.what, name, None, console),
    }
}

/// Prints the tables, or with a `server` compares them.
fn survey(
    engine: &mut Engine,
    what: What,
    name: Option<&str>,
    server: Option<&mut Server>,
    console: &Console,
) -> Result<Finished> {
    let survey = &mut Survey::new(engine)?;
    let prints = server.is_none();
    match what {
        What::Regs => {
            let found = Registers::of(survey)?;
            prints.then(|| registers::print(&found, name, console)).transpose()?;
        }
        What::Modes => {
            let found = modes::all(survey)?;
            prints.then(|| tables::modes(survey.engine, &found, name, console)).transpose()?;
        }
        _ => {
            let bare = name.map(|name| name.to_ascii_uppercase());
            let bare = bare.as_deref().map(|name| name.trim_start_matches('.').trim_start_matches("IFN_"));
            let found = functions::direct(survey, |known| bare.is_none_or(|bare| bare == known))?;
            if let (Some(bare), []) = (bare, &found[..]) {
                let all = functions::direct(survey, |_| true)?;
                return Err(unknown(
                    "direct internal function",
                    bare,
                    all.iter().map(|function| function.ifn.as_str()),
                    "ifn",
                ));
            }
            prints.then(|| tables::functions(&found, name.is_some(), console)).transpose()?;
        }
    }
    if let Some(server) = server {
        return report(&survey.check(server)?, console);
    }
    let gaps = survey.gaps();
    gaps.iter().for_each(|gap| console.note(format_args!("left out for want of an answer: {gap}")));
    Ok(if gaps.is_empty() { Finished::Clean } else { Finished::Found })
}

/// The error for a name that is none of `known`, which `show topic` lists.
fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>, topic: &str) -> anyhow::Error {
    let known: Vec<&str> = known.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
    match &similar::get_close_matches(name, &known, 5, 0.7)[..] {
        [] => anyhow!("there is no {what} `{name}`; `insnfuzz show {topic}` lists them"),
        close => anyhow!("there is no {what} `{name}`; the closest are {}", close.join(", ")),
    }
}

pub fn report(Comparison { tally, mismatches }: &Comparison, console: &Console) -> Result<Finished> {
    for mismatch in mismatches {
        console.result(
            || json!({ "mismatch": mismatch }),
            || format!("{} {mismatch}", console.paint(Style::Bad, "mismatch:")),
        )?;
    }
    console.result(
        || json!(tally),
        || {
            let mut text = String::new();
            for (label, counts) in [("", &tally.unsupported_reasons), ("invalid access at ", &tally.fault_places)] {
                text.extend(counts.ranked().iter().map(|(reason, count)| format!("{count:7}  {label}{reason}\n")));
            }
            let Tally { checked, agreed, mismatched, unsupported, faults, .. } = tally;
            text + &format!("{checked} checked: {agreed} agreed, {mismatched} mismatched, {unsupported} unsupported, {faults} invalid accesses")
        },
    )?;
    Ok(if tally.mismatched == 0 { Finished::Clean } else { Finished::Found })
}

/// `words` after `head`, in lines that fit a terminal.
fn wrapped<T: AsRef<str>>(head: String, words: impl IntoIterator<Item = T>) -> String {
    const WIDTH: usize = 110;
    let indent = head.chars().count().min(40);
    let (mut column, mut text) = (head.chars().count(), head);
    for word in words {
        if column + word.as_ref().len() >= WIDTH && column > indent {
            text += &format!("\n{:indent$}", "");
            column = indent;
        }
        text += " ";
        text += word.as_ref();
        column += 1 + word.as_ref().len();
    }
    text
}
