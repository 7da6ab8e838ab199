//! What the targets need from libFuzzer. Their logic is in `insnfuzz_harness::fuzz`.

mod lean;

use insnfuzz_harness::diff::{Checks, Topic};
use insnfuzz_harness::finding::DEFAULT_OUT;
use insnfuzz_harness::fuzz::{COUNTERS, Counters, InsnFuzzer, ParserFuzzer, ProgramFuzzer, or_exit};
use insnfuzz_harness::session::Setup;
use insnfuzz_semantics::fuzz::SemanticsFuzzer;
use insnfuzz_simplify::fuzz::MatchFuzzer;
use std::cell::RefCell;
use std::path::Path;

/// libFuzzer clears this section before each input, and reads it afterwards as more coverage.
#[used]
#[unsafe(link_section = "__libfuzzer_extra_counters")]
static mut EXTRA_COUNTERS: Counters = [0; COUNTERS];

thread_local! {
    static INSNS: RefCell<Option<InsnFuzzer>> = const { RefCell::new(None) };
    static PROGRAMS: RefCell<Option<ProgramFuzzer>> = const { RefCell::new(None) };
    static SEMANTICS: RefCell<SemanticsFuzzer> =
        RefCell::new(or_exit(Setup::from_environment().and_then(|setup| SemanticsFuzzer::new(&setup, out()))));
    pub static RULES: RefCell<MatchFuzzer> =
        RefCell::new(or_exit(Setup::from_environment().and_then(|setup| MatchFuzzer::new(&setup))));
    pub static PARSERS: RefCell<ParserFuzzer> =
        RefCell::new(or_exit(Setup::from_environment().and_then(|setup| ParserFuzzer::new(&setup))));
}

pub fn check_insns(checks: Checks, bytes: &[u8]) {
    check(Topic::Insns, checks, bytes);
}

pub fn check_requests(topic: Topic, bytes: &[u8]) {
    check(topic, Checks::default(), bytes);
}

fn check(topic: Topic, checks: Checks, bytes: &[u8]) {
    let start =
        || or_exit(Setup::from_environment().and_then(|setup| InsnFuzzer::new(&setup, topic, checks, out())));
    INSNS.with_borrow_mut(|fuzzer| {
        with_counters(|counters| or_exit(fuzzer.get_or_insert_with(start).run(bytes, counters)))
    });
}

pub fn check_program(bytes: &[u8]) {
    let start = || or_exit(Setup::from_environment().and_then(|setup| ProgramFuzzer::new(&setup, out())));
    PROGRAMS.with_borrow_mut(|fuzzer| {
        with_counters(|counters| or_exit(fuzzer.get_or_insert_with(start).run(bytes, counters)))
    });
}

pub fn check_semantics(bytes: &[u8]) {
    SEMANTICS.with_borrow_mut(|fuzzer| with_counters(|counters| or_exit(fuzzer.run(bytes, counters))));
}

pub fn check_rules(bytes: &[u8]) {
    RULES.with_borrow_mut(|fuzzer| with_counters(|counters| or_exit(fuzzer.run(bytes, counters))));
}

fn out() -> &'static Path {
    Path::new(DEFAULT_OUT)
}

fn with_counters<T>(run: impl FnOnce(&mut Counters) -> T) {
    let counters = &raw mut EXTRA_COUNTERS;
    // SAFETY: libFuzzer runs inputs on one thread, and touches the counters only between them.
    run(unsafe { &mut *counters });
}
