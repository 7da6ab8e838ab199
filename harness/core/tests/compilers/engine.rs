use insnfuzz_harness::diff::{Checks, seeded_generator};
use insnfuzz_harness::generate::{BYTES_PER_INSN, Dice, Effort, Stream};
use insnfuzz_harness::session::{Session, Setup, Workspace};
use insnfuzz_oracle::Server;

use crate::TOOLCHAINS;

fn session(name: &str) -> Session {
    // Every port has a register 5, and only the flags tell that it is fixed.
    let flags = ["-O2", "-ffixed-5"].map(String::from);
    Workspace::open(&Setup::for_compiler(name)).unwrap().session(&flags).unwrap()
}

#[test]
fn the_decision_tree_answers_as_the_plain_matcher_does() {
    for (name, count) in [("riscv64-12", 10_000), ("x86_64-12", 1_500)] {
        let (mut session, mut stream, mut matched) = (session(name), Stream::new(2), 0);
        let mut generator = seeded_generator(&mut session, Effort::Gradual, &mut stream).unwrap();
        for _ in 0..count {
            let bytes = stream.bytes::<BYTES_PER_INSN>();
            let query = Checks::Recog.query(&mut generator, &mut session.engine, &mut Dice::new(&bytes));
            let engine = &mut session.engine;
            let (quick, plain) = (engine.answer(&query), engine.answer_plainly(&query));
            assert_eq!(quick.outcome, plain.outcome, "{}", engine.rtl.display(query.insn, &engine.names));
            matched += usize::from(quick.matched().is_some());
        }
        assert!((count / 4..count * 3 / 4).contains(&matched), "{name}: {matched} of {count} matched");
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
