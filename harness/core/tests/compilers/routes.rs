use insnfuzz_harness::compare::{Verdict, compare};
use insnfuzz_harness::diff::{Checks, seeded_generator};
use insnfuzz_harness::generate::{BYTES_PER_INSN, Dice, Effort, Stream};
use insnfuzz_harness::session::{Route, Setup, Workspace};
use insnfuzz_harness::tally::Tally;
use insnfuzz_rtl::{CrashKind, Outcome};

/// Compares the two routes until `count` generated insns have had an answer from both.
fn check_routes(name: &str, count: u64) {
    let flags = ["-O2".to_owned()];
    let open = |route| {
        Workspace::open(&Setup { route, ..Setup::for_compiler(name) }).unwrap().session(&flags).unwrap()
    };
    let (mut server, mut dumps) = (open(Route::Server), open(Route::Dumps));
    let (mut stream, mut tally) = (Stream::new(1), Tally::default());
    let mut generator = seeded_generator(&mut server, Effort::Gradual, &mut stream).unwrap();
    while tally.agreed < count {
        let mut query = || {
            Checks::All.query(
                &mut generator,
                &mut server.engine,
                &mut Dice::new(&stream.bytes::<BYTES_PER_INSN>()),
            )
        };
        let mut queries: Vec<_> = (0..50).map(|_| query()).collect();
        // What GCC does after an invalid access depends on what the process did before.
        queries.retain(|query| {
            let outcome = server.engine.answer(query).outcome;
            !matches!(outcome, Outcome::Crash(crash) if crash.kind == CrashKind::InvalidAccess)
        });
        dumps.engine.rtl = server.engine.rtl.clone();
        let answers =
            server.ask_compiler(&queries).unwrap().into_iter().zip(dumps.ask_compiler(&queries).unwrap());
        for (query, (mut served, dumped)) in queries.iter().zip(answers) {
            dumps.keep_observable(query, &mut served);
            let (verdict, insn) = (
                compare(&server.engine.rtl, &served, &dumped),
                server.engine.rtl.display(query.insn, &server.engine.names),
            );
            assert!(
                matches!(verdict, Verdict::Agreed | Verdict::Unsupported),
                "{query:?} {insn}\n{served:?}\n{dumped:?}"
            );
            tally.record(verdict, &served, &dumped);
        }
        assert!(tally.unsupported < 50 + tally.agreed, "{tally:?}");
    }
    assert!(
        tally.accepted > count / 5 && tally.printed > count / 20 && tally.accepted < tally.agreed,
        "{tally:?}"
    );
}

#[test]
fn the_routes_agree_on_riscv() {
    check_routes("riscv64-12", 1000);
}

#[test]
fn the_routes_agree_on_x86() {
    check_routes("x86_64-12", 100);
}
