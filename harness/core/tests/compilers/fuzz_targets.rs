//! A moment of each fuzz target, on its seeds and on seeded changes to them.

use insnfuzz_harness::diff::{Checks, Topic};
use insnfuzz_harness::fuzz::{self, COUNTERS, InsnFuzzer, ParserFuzzer, ProgramFuzzer};
use insnfuzz_harness::generate::{Dice, Stream};
use insnfuzz_harness::session::Setup;
use std::path::Path;

const VARIANTS: usize = 1500;

/// Every seed must be accepted, and some of its variants refused.
fn run_on_corpus(name: &str, mut target: impl FnMut(&[u8]) -> bool) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../corpora").join(name);
    let mut refused = 0;
    for path in corpus.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let (seed, mut stream) = (std::fs::read(&path).unwrap(), Stream::new(1));
        assert!(target(&seed), "{} was refused", path.display());
        refused +=
            (0..VARIANTS).filter(|_| !target(&Dice::new(&stream.bytes::<16>()).spliced(&seed))).count();
    }
    assert!(refused > 0);
}

#[test]
fn the_parsers_survive_changes_to_their_seeds() {
    let mut parsers = ParserFuzzer::new(&Setup::default()).unwrap();
    run_on_corpus("rtl_reader", |bytes| parsers.rtl_reader(bytes));
    run_on_corpus("md_reader", |bytes| parsers.md_reader(bytes));
    run_on_corpus("rtl_def", fuzz::rtl_def);
    run_on_corpus("opt_file", fuzz::opt_file);
    run_on_corpus("baseline", fuzz::baseline);
    run_on_corpus("cxx", fuzz::cxx);
}

#[test]
fn the_insn_targets_check_insns_and_count_coverage() {
    let out = tempfile::tempdir().unwrap();
    let setup = Setup { flags: vec!["-O2".into()], ..Setup::default() };
    for checks in [Checks::Recog, Checks::Asm] {
        let (mut fuzzer, mut stream) =
            (InsnFuzzer::new(&setup, Topic::Insns, checks, out.path()).unwrap(), Stream::new(1));
        let mut counters = [0; COUNTERS];
        assert_eq!(fuzzer.run(&[], &mut counters).unwrap(), 1);
        let checked: u64 = (0..300).map(|_| fuzzer.run(&stream.bytes::<128>(), &mut counters).unwrap()).sum();
        assert!(checked > 1000);
        let (branches, patterns) = counters.split_at(insnfuzz_cxx::BRANCH_COUNTERS);
        let used = |counters: &[u8]| counters.iter().filter(|&&count| count > 0).count();
        assert!(used(branches) > 0 && used(patterns) > 100, "{} {}", used(branches), used(patterns));
    }
}

#[test]
fn the_request_targets_check_requests_and_count_coverage() {
    let out = tempfile::tempdir().unwrap();
    let setup = Setup { flags: vec!["-O2".into()], ..Setup::default() };
    for topic in [Topic::Optab, Topic::Expand, Topic::Split] {
        let mut fuzzer = InsnFuzzer::new(&setup, topic, Checks::default(), out.path()).unwrap();
        let (mut stream, mut counters) = (Stream::new(1), [0; COUNTERS]);
        assert_eq!(fuzzer.run(&[], &mut counters).unwrap(), 1);
        let checked: u64 = (0..300).map(|_| fuzzer.run(&stream.bytes::<64>(), &mut counters).unwrap()).sum();
        let marks = counters[insnfuzz_cxx::BRANCH_COUNTERS..].iter().filter(|&&count| count > 0).count();
        assert!(checked >= 300 && marks >= 10, "{topic:?}: {checked} {marks}");
    }
}

#[test]
fn the_program_target_checks_every_stage() {
    let (out, setup) =
        (tempfile::tempdir().unwrap(), Setup { flags: vec!["-O2".into()], ..Setup::default() });
    let (mut fuzzer, mut counters) = (ProgramFuzzer::new(&setup, out.path()).unwrap(), [0; COUNTERS]);
    assert_eq!(fuzzer.run(&[], &mut counters).unwrap().functions, 4);
    let tally = fuzzer.run(&Stream::new(1).bytes::<1024>(), &mut counters).unwrap();
    for stage in ["expand", "recog", "split", "asm"] {
        assert!(tally.stages.get(&format!("{stage} agreed")) > 20, "{tally:?}");
    }
}
