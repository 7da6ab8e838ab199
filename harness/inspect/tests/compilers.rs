//! Tables and hooks against the real compilers. `scripts/test` installs them.

use insnfuzz_harness::generate::{Dice, Stream, varied_flags};
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_inspect::registers::Registers;
use insnfuzz_inspect::{Survey, functions, hooks, modes};

const FLAG_SETS: usize = 10;

fn agrees_under_many_flags(name: &str) {
    let workspace = Workspace::open(&Setup::for_compiler(name)).unwrap();
    let (compiler, mut stream) = (workspace.compiler().unwrap(), Stream::new(1));
    let sets = compiler.flag_sets();
    assert!(sets.len() >= FLAG_SETS);
    for (seed, set) in (0..).zip(&sets[..FLAG_SETS]) {
        let flags = varied_flags(&mut Dice::new(&stream.bytes::<64>()), compiler.target(), set);
        let mut session = workspace.session(&flags).unwrap();
        let (server, engine, _) = session.server().unwrap();
        let survey = &mut Survey::new(engine).unwrap();
        Registers::of(survey).unwrap();
        modes::all(survey).unwrap();
        functions::direct(survey, |_| true).unwrap();
        let tables = survey.check(server).unwrap();
        assert_eq!(tables.mismatches, [""; 0], "{name} {flags:?}");
        assert!(
            tables.tally.agreed > 500 && tables.tally.agreed == tables.tally.checked,
            "{name} {flags:?}: {tables:?}"
        );

        let calls = hooks::check(&mut session, |_| true, 8, seed).unwrap();
        assert_eq!(calls.mismatches, [""; 0], "{name} {flags:?}");
        assert!(
            calls.tally.agreed > 500 && calls.tally.agreed * 10 > calls.tally.checked * 9,
            "{name} {flags:?}: {calls:?}"
        );
    }
}

#[test]
fn riscv_12() {
    agrees_under_many_flags("riscv64-12");
}

#[test]
fn x86_12() {
    agrees_under_many_flags("x86_64-12");
}

#[test]
fn riscv_14() {
    agrees_under_many_flags("riscv64-14");
}
