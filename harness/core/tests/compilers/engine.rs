use insnfuzz_backend::Engine;
use insnfuzz_harness::diff::{BYTES_PER_REQUEST, Checks, RequestRound, Topic, seeded_generator};
use insnfuzz_harness::generate::{BYTES_PER_INSN, Dice, Effort, Generator, Stream};
use insnfuzz_harness::session::{Session, Setup, Workspace};
use insnfuzz_oracle::Server;
use insnfuzz_rtl::Answer;

use crate::TOOLCHAINS;

fn session(name: &str) -> Session {
    // Every port has a register 5, and only the flags tell that it is fixed.
    let flags = ["-O2", "-ffixed-5"].map(String::from);
    Workspace::open(&Setup::for_compiler(name)).unwrap().session(&flags).unwrap()
}

#[test]
fn the_quick_ways_answer_as_the_plain_ones_do() {
    for (name, count) in [("riscv64-12", 10_000), ("x86_64-12", 1_500)] {
        let (mut session, mut stream, mut matched) = (session(name), Stream::new(2), 0);
        let mut generator = seeded_generator(&mut session, Effort::Gradual, &mut stream).unwrap();
        session.engine.compile_eagerly();
        for _ in 0..count {
            let bytes = stream.bytes::<BYTES_PER_INSN>();
            let query = Checks::All.query(&mut generator, &mut session.engine, &mut Dice::new(&bytes));
            let engine = &mut session.engine;
            let quick = engine.answer(&query);
            // While branches are counted, all is interpreted.
            engine.branch_counters();
            let plain = engine.answer_plainly(&query);
            engine.stop_counting();
            assert_eq!(quick.outcome, plain.outcome, "{}", engine.rtl.display(query.insn, &engine.names));
            matched += usize::from(quick.matched().is_some());
        }
        assert!((count / 4..count * 3 / 4).contains(&matched), "{name}: {matched} of {count} matched");
    }
}

#[test]
fn compiled_code_emits_what_interpreted_code_does() {
    let (mut session, mut stream, mut round) =
        (session("riscv64-12"), Stream::new(3), RequestRound::default());
    let mut generator = Generator::new(&mut session.engine, Effort::Gradual);
    session.engine.compile_eagerly();
    for topic in [Topic::Expand, Topic::Split].repeat(300) {
        let bytes = stream.bytes::<BYTES_PER_REQUEST>();
        let request = round.request(topic, &mut session, &mut generator, &mut Dice::new(&bytes)).unwrap();
        let shown = |engine: &mut Engine| {
            let Answer { outcome, undefined, .. } = engine.emit(&request);
            let text = |insn| engine.rtl.display(insn, &engine.names).to_string();
            (outcome.map(|made| made.map(|insns| insns.into_iter().map(text).collect::<String>())), undefined)
        };
        let compiled = shown(&mut session.engine);
        session.engine.branch_counters();
        assert_eq!(compiled, shown(&mut session.engine), "{request:?}");
        session.engine.stop_counting();
    }
}

#[test]
fn the_register_tables_worked_out_from_the_tree_are_cc1s() {
    for name in TOOLCHAINS {
        let mut session = session(name);
        let real = Server::start(&session.compiler, &session.flags).unwrap().register_tables().unwrap();
        let engine = &mut session.engine;
        assert_eq!(engine.rtl.registers().first_pseudo as usize, real.registers.len());
        let fixed = engine.variable("fixed_regs").unwrap();
        for (regno, register) in (0..).zip(&real.registers) {
            assert_eq!(engine.get(fixed, regno as usize) != 0, register.fixed, "{name}: {regno}");
            assert_eq!(engine.names.registers.name(regno).unwrap_or_default(), register.name);
            for (class, &is_member) in (0..).zip(&register.is_in_class) {
                assert_eq!(
                    engine.class_registers(class).unwrap().contains(regno),
                    is_member,
                    "{name}: {regno} in {class}"
                );
            }
            for ((mode, info), &(count, fits)) in engine.rtl.modes().clone().iter().zip(&register.modes) {
                let ours =
                    (engine.hard_regno_nregs(regno, mode), engine.hard_regno_mode_ok(regno, mode).unwrap());
                assert_eq!(ours, (count.into(), fits), "{name}: {regno} in {}", info.name);
            }
        }
    }
}
