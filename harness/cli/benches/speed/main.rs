//! The engine's speed beside the real compiler's, which times itself in the same run. `INSNFUZZ_GCC` and
//! `INSNFUZZ_FLAGS` choose one compiler in place of the usual three, and a word after `--` picks the rows that have it.

mod inputs;

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_harness::campaign::{Campaign, Plan};
use insnfuzz_harness::diff::{Checks, Diff, DiffOptions, Topic};
use insnfuzz_harness::session::{Session, Setup, Workspace};
use insnfuzz_oracle::{History, OptabKey, Server};
use insnfuzz_rtl::{Phase, Stage};

use inputs::Origin;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const COMPILERS: [(&str, &str); 3] = [
    ("riscv64-12", "-O2 -march=rv64gc -mabi=lp64d"),
    ("x86_64-12", "-O2"),
    ("riscv64-14", "-O3 -march=rv64gcv_zba_zbb_zbs -mabi=lp64d"),
];

const ROUNDS: u64 = 3;
/// The least of so many short timings is the one that other work disturbed least.
const REPEATS: usize = 25;
/// The engine is warm once it has compiled next to nothing for this long.
const SETTLED: Duration = Duration::from_secs(2);
const DIFF_COUNT: u64 = 4_000_000;

struct Bench {
    session: Session,
    wanted: String,
}

fn main() -> Result<()> {
    let chosen = Setup::from_environment()?;
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let names =
        chosen.gcc.clone().map_or(COMPILERS.map(|(name, _)| name.to_owned()).into(), |name| vec![name]);
    for name in names {
        let usual = COMPILERS.iter().find(|known| known.0 == name).map_or("-O2", |known| known.1);
        let mut setup = Setup { gcc: Some(name.clone()), ..chosen.clone() };
        if setup.flags.is_empty() {
            setup.flags = usual.split(' ').map(String::from).collect();
        }
        println!("\n{name} {}", setup.flags.join(" "));
        println!(
            "{:34}{:>8}{:>10}{:>10}{:>8}{:>10}",
            "ns each", "inputs", "insnfuzz", "GCC", "ratio", "warm-up"
        );
        let mut bench =
            Bench { session: Workspace::open(&setup)?.session(&setup.flags)?, wanted: wanted.clone() };
        bench.insns()?;
        bench.requests("expansion, generated", Topic::Expand)?;
        bench.requests("splitting, generated", Topic::Split)?;
        bench.lookups("optab lookup")?;
        for (what, checks) in [("diff --check recog", Checks::Recog), ("diff --check asm", Checks::Asm)] {
            if what.contains(&wanted) {
                println!("{what:34}{:>18.0} checks a second", checks_a_second(&setup, checks)?);
            }
        }
    }
    Ok(())
}

impl Bench {
    fn insns(&mut self) -> Result<()> {
        let stages = [
            ("recog", Stage::Recog),
            ("extract and constrain", Stage::Constrain),
            ("assembly text", Stage::Output),
        ];
        for (origin_name, origin) in [("real", Origin::Real), ("generated", Origin::Generated)] {
            let mut all = None;
            for (stage_name, stage) in stages {
                let what = format!("{stage_name}, {origin_name}");
                if !what.contains(&self.wanted) {
                    continue;
                }
                let all = match &all {
                    Some(all) => all,
                    None => all.insert(inputs::Insns::new(&mut self.session, origin)?),
                };
                let (phase, timed) = all.fit_for(&mut self.session, stage)?;
                let (server, engine, _) = self.session.server()?;
                let mark = engine.rtl.mark();
                let ours = warm(engine, |engine| {
                    let start = Instant::now();
                    for &(insn, icode) in (0..ROUNDS).flat_map(|_| &timed) {
                        match stage {
                            Stage::Recog => {
                                _ = black_box(engine.recog(insn, phase)?.map(|found| found.icode))
                            }
                            Stage::Constrain => _ = black_box(engine.constrain(insn, icode, phase)?),
                            Stage::Output => _ = black_box(engine.print(insn, icode)?),
                        }
                    }
                    engine.rtl.release(mark);
                    Ok(start.elapsed())
                })?;
                let insns: Vec<_> = timed.iter().map(|&(insn, _)| insn).collect();
                let theirs = least(|| Ok(server.time_stage(&engine.rtl, &insns, (phase, stage), ROUNDS)?))?;
                row(&what, insns.len(), ROUNDS, ours, theirs);
            }
        }
        Ok(())
    }

    fn requests(&mut self, what: &str, topic: Topic) -> Result<()> {
        if !what.contains(&self.wanted) {
            return Ok(());
        }
        let requests = inputs::requests(&mut self.session, topic)?;
        let (server, engine, check) = self.session.server()?;
        let mark = engine.rtl.mark();
        // Both sides read the clock around each request.
        let ours = warm(engine, |engine| {
            let (mut total, mut start) = (Duration::ZERO, None::<Instant>);
            for request in &requests {
                black_box(engine.emit_watched(request, || match start.take() {
                    Some(start) => total += start.elapsed(),
                    None => start = Some(Instant::now()),
                }));
                engine.rtl.release(mark);
            }
            Ok(total)
        })?;
        let submit = |server: &mut Server| {
            server.submit_requests(&engine.rtl, &requests, History::Any, |icode| {
                check.to_compiler(icode).unwrap_or_default()
            })
        };
        row(what, requests.len(), 1, ours, least(|| Ok(server.time_requests(submit)?))?);
        Ok(())
    }

    /// The entries that have a pattern or a library function.
    fn lookups(&mut self, what: &str) -> Result<()> {
        if !what.contains(&self.wanted) {
            return Ok(());
        }
        let (server, engine, _) = self.session.server()?;
        let keys: Vec<OptabKey> = server.optab_entries()?.into_iter().map(|(key, _)| key).collect();
        let (port, names) = (engine.port.clone(), server.optab_names()?);
        let lookups: Vec<_> = keys
            .iter()
            .filter_map(|key| Some((port.optabs().named(&names[key.optab])?, key.modes)))
            .collect();
        engine.begin(Phase::BeforeReload)?;
        let ours = warm(engine, |engine| {
            let start = Instant::now();
            for &(optab, modes) in (0..ROUNDS).flat_map(|_| &lookups) {
                black_box(engine.enabled_handler(optab, modes)?);
            }
            Ok(start.elapsed())
        })?;
        row(what, keys.len(), ROUNDS, ours, least(|| Ok(server.time_lookups(&keys, ROUNDS)?))?);
        Ok(())
    }
}

fn row(what: &str, inputs: usize, rounds: u64, Warm { least, after }: Warm, theirs: Duration) {
    let [ours, theirs] = [least, theirs].map(|time| time.as_nanos() as f64 / (inputs as u64 * rounds) as f64);
    println!("{what:34}{inputs:8}{ours:10.1}{theirs:10.1}{:8.2}{:8.1} s", ours / theirs, after.as_secs_f64());
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let start = Instant::now();
    black_box(work()?);
    Ok(start.elapsed())
}

fn least(mut measure: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    (0..REPEATS).try_fold(Duration::MAX, |least, _| Ok(least.min(measure()?)))
}

struct Warm {
    least: Duration,
    /// When the engine had done nearly all its compiling.
    after: Duration,
}

/// Repeats `measure` until the engine has compiled what it runs.
fn warm(engine: &mut Engine, mut measure: impl FnMut(&mut Engine) -> Result<Duration>) -> Result<Warm> {
    let (before, mut spent, mut clock) = (engine.spent_on_compiling(), 0, Duration::ZERO);
    let mut warm = Warm { least: Duration::MAX, after: Duration::ZERO };
    while clock < warm.after + SETTLED.max(warm.after / 4) {
        warm.least = warm.least.min(measure(engine)?);
        // By the wall clock, other work on the machine would end the warming early.
        clock += warm.least;
        if engine.spent_on_compiling() - before > spent + spent / 20 {
            (spent, warm.after) = (engine.spent_on_compiling() - before, clock);
        }
    }
    Ok(warm)
}

/// With the set-up, the generator, both sides and the comparison.
fn checks_a_second(setup: &Setup, checks: Checks) -> Result<f64> {
    let out = tempfile::tempdir()?;
    let options = &DiffOptions { topics: vec![Topic::Insns], checks };
    let plan =
        Plan { seed: Some(1), count: Some(DIFF_COUNT), out: Some(out.path().into()), ..Plan::default() };
    let campaign = &Campaign::open("diff", "", setup, plan)?;
    let diff =
        Diff { setup, options, campaign, steering: None, announce: &|_, _| Ok(()), progress: &|_, _| () };
    Ok(DIFF_COUNT as f64 / timed(|| diff.generated())?.as_secs_f64())
}
