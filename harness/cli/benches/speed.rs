//! The engine's speed beside the real compiler's, in one run. `INSNFUZZ_GCC` and `INSNFUZZ_FLAGS` choose the compiler.

use std::hint::black_box;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use insnfuzz_harness::c_program;
use insnfuzz_harness::campaign::{Campaign, Plan};
use insnfuzz_harness::diff::{BYTES_PER_REQUEST, Checks, Diff, DiffOptions, RequestRound, Topic};
use insnfuzz_harness::generate::{BYTES_PER_INSN, Dice, Effort, Generator, Stream};
use insnfuzz_harness::replay::Input;
use insnfuzz_harness::session::{Route, Session, Setup, Workspace};
use insnfuzz_oracle::{History, OptabKey, Server};
use insnfuzz_rtl::{Outcome, Phase, Query, Request, Rtx, Stage, read_insns};

const PROGRAMS: u64 = 20;
const TIMED_INSNS: usize = 4000;
const ROUNDS: u64 = 3;
/// The least of so many short timings is the one that other work disturbed least.
const REPEATS: usize = 25;
const DIFF_COUNT: u64 = 2_000_000;

fn main() -> Result<()> {
    let mut setup = Setup::from_environment()?;
    let compiler = setup.compiler()?;
    if setup.flags.is_empty() {
        setup.flags = [compiler.flag_sets().swap_remove(0), vec!["-O2".into()]].concat();
    }
    println!("{} {}\n", compiler.name, setup.flags.join(" "));
    println!("{:44}{:>12}{:>12}", "", "insnfuzz", "GCC");
    let row = |what: &str, ours: f64, theirs: Option<f64>| {
        println!("{what:44}{ours:12.0}{:>12}", theirs.map_or(String::new(), |value| format!("{value:.0}")));
    };

    for (what, checks) in [("recog", Checks::Recog), ("asm", Checks::Asm)] {
        row(&format!("diff --check {what}, checks a second"), checks_a_second(&setup, checks)?, None);
    }
    row("peak memory of those runs, MB", peak_memory_megabytes()?, None);

    let mut session = Workspace::open(&setup)?.session(&setup.flags)?;
    let mut server = Server::start(&compiler, &setup.flags)?;
    let dumps = vregs_dumps(&session)?;
    let engine = &mut session.engine;
    let reading = least(|| {
        let mark = engine.rtl.mark();
        let time = timed(|| Ok(read_insns(&dumps, &mut engine.rtl, &engine.names)?));
        engine.rtl.release(mark);
        time
    })?;
    row("reading dumps, MB a second", dumps.len() as f64 / 1e6 / reading.as_secs_f64(), None);

    let mut real = read_insns(&dumps, &mut engine.rtl, &engine.names)?;
    real.retain(|&insn| matches!(engine.recog(insn, Phase::BeforeReload), Ok(Some(_))));
    real.truncate(TIMED_INSNS);
    let generated = generated_insns(&mut session)?;
    for (what, insns) in [("real", &real), ("generated", &generated)] {
        let engine = &mut session.engine;
        let each = |time: Duration| time.as_nanos() as f64 / (ROUNDS as f64 * insns.len() as f64);
        let mut recog_all = || {
            for &insn in (0..ROUNDS).flat_map(|_| insns) {
                black_box(engine.recog(insn, Phase::BeforeReload)?);
            }
            Ok(())
        };
        let ours = least(|| timed(&mut recog_all))?;
        let theirs = least(|| Ok(server.time_recog(&engine.rtl, insns, Phase::BeforeReload, ROUNDS)?))?;
        row(&format!("recog of {} {what} insns, ns each", insns.len()), each(ours), Some(each(theirs)));
    }

    let queries: Vec<Query> = generated.iter().map(|&insn| recog_query(insn)).collect();
    let rate = |time: Duration| queries.len() as f64 / time.as_secs_f64();
    let ours =
        least(|| timed(|| Ok(queries.iter().map(|query| session.engine.answer(query)).collect::<Vec<_>>())))?;
    let theirs = least(|| timed(|| session.ask_compiler(&queries)))?;
    row("answers a second (GCC through the server)", rate(ours), Some(rate(theirs)));

    let (ours, theirs) = first_answer(&setup, &session, *real.first().context("the programs had no insns")?)?;
    row("first answer of a new process, ms", ours.as_secs_f64() * 1e3, Some(theirs.as_secs_f64() * 1e3));

    let (ours, theirs) = lookup_times(&mut session)?;
    row("optab lookup, ns", ours, Some(theirs));
    for (what, topic) in [("expansion", Topic::Expand), ("split", Topic::Split)] {
        let (ours, theirs) = request_times(&mut session, topic)?;
        row(&format!("{what} of generated RTL, ns"), ours, Some(theirs));
    }
    Ok(())
}

/// Nanoseconds for the pattern of an entry, over those that have a pattern or a library function.
fn lookup_times(session: &mut Session) -> Result<(f64, f64)> {
    let (server, engine, _) = session.server()?;
    let keys: Vec<OptabKey> = server.optab_entries()?.into_iter().map(|(key, _)| key).collect();
    let (port, names) = (engine.port.clone(), server.optab_names()?);
    let optabs = port.optabs();
    let lookups: Vec<_> =
        keys.iter().filter_map(|key| Some((optabs.named(&names[key.optab])?, key.modes))).collect();
    let mut look_up_all = || {
        for &(optab, modes) in (0..ROUNDS).flat_map(|_| &lookups) {
            black_box(engine.enabled_handler(optab, modes)?);
        }
        Ok(())
    };
    let each = |time: Duration| time.as_nanos() as f64 / (ROUNDS as f64 * keys.len() as f64);
    Ok((each(least(|| timed(&mut look_up_all))?), each(least(|| Ok(server.time_lookups(&keys, ROUNDS)?))?)))
}

/// Nanoseconds for a request that `diff` generates, over those that the engine answers without a crash.
fn request_times(session: &mut Session, topic: Topic) -> Result<(f64, f64)> {
    let mut generator = Generator::new(&mut session.engine, Effort::Gradual);
    let (mut round, mut stream, mut requests) = (RequestRound::default(), Stream::new(1), Vec::new());
    for _ in 0..TIMED_INSNS {
        let bytes = stream.bytes::<BYTES_PER_REQUEST>();
        let request = round.request(topic, session, &mut generator, &mut Dice::new(&bytes))?;
        let is_answered = matches!(session.engine.emit(&request).outcome, Outcome::Done(_));
        requests.extend(
            Some(request).filter(|request| is_answered && !matches!(request, Request::Peephole2 { .. })),
        );
    }
    let (server, engine, check) = session.server()?;
    let mark = engine.rtl.mark();
    let mut emit_all = || {
        for request in &requests {
            black_box(engine.emit(request));
            engine.rtl.release(mark);
        }
        Ok(())
    };
    let ours = least(|| timed(&mut emit_all))?;
    let submit = |server: &mut Server| {
        server.submit_requests(&engine.rtl, &requests, History::Any, |icode| {
            check.to_compiler(icode).unwrap_or_default()
        })
    };
    let theirs = least(|| Ok(server.time_requests(submit)?))?;
    let each = |time: Duration| time.as_nanos() as f64 / requests.len() as f64;
    Ok((each(ours), each(theirs)))
}

fn recog_query(insn: Rtx) -> Query {
    Query { insn, phase: Phase::BeforeReload, stage: Stage::Recog }
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let start = Instant::now();
    black_box(work()?);
    Ok(start.elapsed())
}

fn least(mut measure: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    (0..REPEATS).try_fold(Duration::MAX, |least, _| Ok(least.min(measure()?)))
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

fn peak_memory_megabytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

fn vregs_dumps(session: &Session) -> Result<Vec<u8>> {
    let (source, mut text) = (tempfile::NamedTempFile::new()?, Vec::new());
    for seed in 0..PROGRAMS {
        let shape = c_program::Shape::for_target(&session.engine.rtl, 50);
        std::fs::write(&source, c_program::from_seed(seed, shape).text)?;
        let compiled = session.compiler.compile_with_dumps(&session.flags, source.path())?;
        for dump in compiled.dumps() {
            if !Input::open(&dump)?.is_final_dump() {
                text.extend(std::fs::read(dump)?);
            }
        }
    }
    Ok(text)
}

/// Those on which neither side crashes.
fn generated_insns(session: &mut Session) -> Result<Vec<Rtx>> {
    let (engine, mut stream) = (&mut session.engine, Stream::new(1));
    let mut generator = Generator::new(engine, Effort::Gradual);
    let mut next = |_| {
        let insn =
            generator.insn(engine, &mut Dice::new(&stream.bytes::<BYTES_PER_INSN>()), Phase::BeforeReload);
        engine.recog(insn, Phase::BeforeReload).is_ok().then_some(insn)
    };
    Ok((0..TIMED_INSNS).filter_map(&mut next).collect())
}

/// `insnfuzz recog` on one insn with its caches filled, and the stock driver on the same insn.
fn first_answer(setup: &Setup, session: &Session, insn: Rtx) -> Result<(Duration, Duration)> {
    let file = tempfile::NamedTempFile::new()?;
    let text = session.engine.rtl.display(insn, &session.engine.names).to_string();
    std::fs::write(&file, &text)?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_insnfuzz"));
    command.arg("recog").arg(file.path()).arg("--").args(&setup.flags).stdout(Stdio::null());
    let mut run = || {
        ensure!(command.status()?.success(), "`insnfuzz recog` failed");
        Ok(())
    };
    let ours = least(|| timed(&mut run))?;
    let mut stock =
        Workspace::open(&Setup { route: Route::Dumps, ..setup.clone() })?.session(&setup.flags)?;
    let insns = read_insns(text, &mut stock.engine.rtl, &stock.engine.names)?;
    Ok((ours, least(|| timed(|| stock.ask_compiler(&[recog_query(insns[0])])))?))
}
