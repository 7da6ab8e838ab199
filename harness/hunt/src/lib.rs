//! Searches a real GCC for bugs, with generated RTL and C, and measures what reaches its patterns.
//!
//! A hunt is made of rounds. Each has one set of flags, and depends on the seed and its number alone.

mod assembler;
mod batches;
mod c;
mod cause;
mod compile;
pub mod coverage;
mod flags;
mod lifting;
mod port_text;
mod round;
mod rtl;
mod suspect;
#[cfg(test)]
mod tests;
mod triage;
mod wrong_code;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use insnfuzz_explain::Explainer;
use insnfuzz_harness::campaign::Campaign;
use insnfuzz_harness::check::Announce;
use insnfuzz_harness::generate::Aim;
use insnfuzz_harness::session::{Route, Setup, Workspace};
use insnfuzz_oracle::Stock;

pub use wrong_code::runs_wrongly;

use flags::Menu;
use port_text::PortText;
use round::Round;

/// What `--count` counts: insns, requests and C functions.
const INPUTS_PER_ROUND: u64 = 20_000;

const PROBE: &str = "int f (int *a, int b) { return *a + b; }\n";

/// One of the two kinds of bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quarry {
    /// Of the compiler or the assembler.
    Failures,
    WrongCode,
}

pub struct Hunt<'a> {
    pub setup: &'a Setup,
    pub campaign: &'a Campaign,
    /// In place of the toolchain's own.
    pub assembler: Option<&'a Path>,
    /// The words of a command that runs a program, in place of qemu.
    pub simulator: Option<&'a [String]>,
    pub only: Option<Quarry>,
    /// What to draw most; by default all alike.
    pub aim: Option<&'a Aim>,
    /// Sets of flags to start from, in place of the target's.
    pub flag_sets: &'a [Vec<String>],
    pub announce: Announce<'a>,
    /// Is told once of each thing that the toolchain or the engine lacks.
    pub remark: &'a (dyn Fn(&str) + Sync),
    pub progress: &'a (dyn Fn(&str) + Sync),
}

/// What one thread keeps from round to round.
struct Job<'a> {
    hunt: &'a Hunt<'a>,
    workspace: &'a Workspace,
    explainer: RefCell<Explainer<'a>>,
    text: PortText,
    menu: Menu,
    /// The flags do not change which builtins C can call.
    always_declares_builtins: bool,
    remarks: &'a Mutex<BTreeSet<String>>,
}

impl Hunt<'_> {
    pub fn run(&self) -> Result<()> {
        ensure!(self.setup.route == Route::Server, "`hunt` needs `--oracle server`");
        let (campaign, remarks) = (self.campaign, Mutex::default());
        let rounds = campaign
            .plan
            .count
            .map(|count| (count, count.div_ceil(INPUTS_PER_ROUND).next_multiple_of(2).min(count)));
        rounds.inspect(|&(_, rounds)| campaign.limit_units(rounds));
        let work = || {
            let mut workspace = Workspace::open(self.setup)?;
            workspace.keep_no_snapshots();
            let job = Job::open(self, &workspace, &remarks)?;
            while let Some(unit) = campaign.next_unit() {
                let inputs = rounds.map_or(INPUTS_PER_ROUND, |(count, rounds)| {
                    count / rounds + u64::from(unit.number < count % rounds)
                });
                campaign.complete(unit, Round::run(&job, unit, inputs as usize)?)?;
            }
            Ok(())
        };
        campaign.in_jobs(work).map(drop)
    }
}

impl<'a> Job<'a> {
    fn open(
        hunt: &'a Hunt,
        workspace: &'a Workspace,
        remarks: &'a Mutex<BTreeSet<String>>,
    ) -> Result<Job<'a>> {
        let directory = workspace.snapshot(&hunt.setup.flags)?.port.directory;
        let text = PortText::read(&workspace.tree.root, &directory)?;
        let mut menu = Menu::new(workspace.compiler()?, &workspace.tree.root, &directory, &text)?;
        if !hunt.flag_sets.is_empty() {
            menu.sets = hunt.flag_sets.to_vec();
        }
        if let Ok(engine) = workspace.engine(&hunt.setup.flags) {
            menu.aim_at(&engine.port.md, hunt.aim.map(|aim| &aim.patterns[..]));
        }
        let compiler = workspace.compiler()?;
        let builtins = |flags: &Vec<String>| {
            compiler.declared(flags, "").ok().map(|declared| declared.target_builtins.len())
        };
        let counts: Vec<usize> = compiler.flag_sets().iter().take(3).filter_map(builtins).collect();
        let always_declares_builtins = counts.len() > 1 && counts.iter().all(|&count| count == counts[0]);
        Ok(Job {
            always_declares_builtins,
            hunt,
            workspace,
            explainer: Explainer::new(workspace).into(),
            text,
            menu,
            remarks,
        })
    }

    fn stock<'b>(&'b self, flags: &'b [String]) -> Result<Stock<'b>> {
        Ok(Stock { assembler: self.hunt.assembler, ..self.workspace.compiler()?.stock(flags) })
    }

    /// Whether a plain function compiles and assembles.
    fn accepts(&self, flags: &[String]) -> Result<bool> {
        let output = compile::with_file(PROBE, |source| Ok(self.stock(flags)?.compile(source)?))?;
        let mut errors = output.stderr.lines().filter(|_| output.stderr.contains("Assembler messages"));
        if let Some((_, error)) = errors.find_map(|line| line.split_once("rror: ")) {
            // The message may start with the whole architecture, which differs each time.
            self.remark(format!(
                "a gap in the toolchain: its assembler says {}",
                error.rsplit(": ").next().unwrap_or(error)
            ));
        }
        Ok(output.succeeded())
    }

    fn remark(&self, remark: String) {
        if self.remarks.lock().is_ok_and(|mut made| made.insert(remark.clone())) {
            (self.hunt.remark)(&remark);
        }
    }
}
