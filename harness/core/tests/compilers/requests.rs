//! Requests for insns, put to the real compiler, and how their answers are compared.

use insnfuzz_harness::compare::Verdict;
use insnfuzz_harness::expansion::{Expansion, Question, emit, judge_sequences};
use insnfuzz_harness::session::{Session, Setup, Workspace};
use insnfuzz_oracle::History;
use insnfuzz_rtl::{Outcome, Phase, Request, Sequence, read_insns};

fn session(flags: &str) -> Session {
    let flags: Vec<String> = flags.split(' ').map(String::from).collect();
    Workspace::open(&Setup::default()).unwrap().session(&flags).unwrap()
}

fn request(session: &mut Session, words: &str, rtl: &str) -> Request {
    match Question::parse(&mut session.engine, words, rtl, Phase::BeforeReload).unwrap() {
        Question::Emit(request) => request,
        other => panic!("{other:?}"),
    }
}

fn verdicts(session: &mut Session, requests: &[Request], history: History) -> Vec<Verdict> {
    session.submit_requests(requests, history).unwrap();
    let theirs = session.collect_requests().unwrap();
    let judge = |(request, theirs)| {
        let ours = emit(&mut session.engine, request);
        judge_sequences(&session.engine.rtl, &ours, theirs)
    };
    requests.iter().zip(&theirs).map(judge).collect()
}

#[test]
fn a_crash_or_a_pool_entry_does_not_change_later_answers() {
    let session = &mut session("-O2");
    let load = request(session, "move - - DF signed", "(reg:DF 100)\n(const_double:DF 1.5 [0x0.cp+1])");
    let crash = request(session, "move - - DF signed", "(reg:DF 100)\n(reg:SI 101)");
    let batch = [load.clone(), crash, load];
    assert_eq!(verdicts(session, &batch, History::Any), [Verdict::Agreed; 3]);
}

#[test]
fn a_fresh_compiler_forgets_the_ports_counters() {
    let session = &mut session("-O2 -mcmodel=medany -mexplicit-relocs");
    let address = request(session, "generate movdi", "(reg:DI 100)\n(symbol_ref:DI (\"a\") [flags 0x2])");
    let twice = [address.clone(), address];
    for (history, is_alike) in [(History::Any, false), (History::Fresh, true)] {
        session.submit_requests(&twice, history).unwrap();
        let answers = session.collect_requests().unwrap();
        let first_insn = |answer: &Expansion| match &answer.outcome {
            Outcome::Done(Some(sequence)) => {
                let engine = &session.engine;
                engine.rtl.display(engine.rtl.pattern(sequence.insns[0]), &engine.names).to_string()
            }
            other => panic!("{other:?}"),
        };
        assert_eq!(first_insn(&answers[0]) == first_insn(&answers[1]), is_alike);
    }
    assert_eq!(verdicts(session, &twice, History::Fresh), [Verdict::Agreed; 2]);
}

#[test]
fn only_new_pseudos_may_differ_in_number_and_only_one_for_one() {
    let engine = &mut session("-O2").engine;
    let mut agree = |ours: [u32; 2], theirs: [u32; 2]| {
        let [ours, theirs]: [Expansion; 2] = [ours, theirs].map(|[to, from]| {
            let text = format!("(set (reg:DI {to}) (reg:DI {from}))");
            let insns = read_insns(text, &mut engine.rtl, &engine.names).unwrap();
            Outcome::Done(Some(Sequence { insns, pool: Vec::new() })).into()
        });
        judge_sequences(&engine.rtl, &ours, &theirs) == Verdict::Agreed
    };
    assert!(agree([900, 901], [905, 900]));
    assert!(!agree([900, 901], [900, 900]) && !agree([900, 900], [900, 901]));
    assert!(!agree([100, 900], [101, 900]));
}

#[test]
fn a_malformed_request_is_refused() {
    let engine = &mut session("-O2").engine;
    for (words, rtl, message) in [
        ("generate movdi", "(reg:DI 100)", "takes 2 operands"),
        ("generate nothing", "(pc)", "no optab has a pattern"),
        ("binary add - XY signed", "(pc)", "no mode"),
        ("peephole2 9999", "(pc)", "hard register"),
        ("optab add SI DI", "", "one mode"),
        ("", "", "not a request"),
    ] {
        let error = Question::parse(engine, words, rtl, Phase::BeforeReload).unwrap_err().to_string();
        assert!(error.contains(message), "{words}: {error}");
    }
}
