//! The real bugs of `corpora/cases`.

use std::path::{Path, PathBuf};

use insnfuzz_explain::{Evidence, Explainer, Explanation, Reproducer, log};
use insnfuzz_harness::diff::STACK_BYTES;
use insnfuzz_harness::session::{Setup, Workspace};
use serde::Deserialize;

use crate::pastes;

#[derive(Deserialize)]
struct Case {
    target: String,
    gcc: String,
    flags: Vec<String>,
    kind: String,
    blame: Vec<String>,
}

fn cases(toolchain: &str) -> Vec<(PathBuf, Case)> {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../corpora/cases");
    let folders =
        insnfuzz_harness::stored::entries(&corpus).unwrap().into_iter().filter(|path| path.is_dir());
    let read = |folder: PathBuf| {
        (
            folder.join("input.c"),
            toml::from_str::<Case>(&std::fs::read_to_string(folder.join("case.toml")).unwrap()).unwrap(),
        )
    };
    folders.map(read).filter(|(_, case)| format!("{}-{}", case.target, case.gcc) == toolchain).collect()
}

/// Each case must be blamed rightly from its log and from its source, and every paste of the log alike.
fn check(toolchain: &'static str, more: fn(&str, &Explanation)) {
    let run = move || {
        let workspace = Workspace::open(&Setup::for_compiler(toolchain)).unwrap();
        let (mut explainer, cases) = (Explainer::new(&workspace), cases(toolchain));
        assert!(cases.len() >= 3);
        let mut misread = Vec::new();
        for (source, case) in cases {
            let name = source.parent().unwrap().file_name().unwrap().to_string_lossy().into_owned();
            let reproducer = Reproducer::source(&source);
            let log = reproducer.run(workspace.compiler().unwrap(), &case.flags).unwrap().stderr;
            let log = log.replace(&*source.to_string_lossy(), "src/input.c");
            let [failure] = &log::failures(&log)[..] else { panic!("{name}: not one failure in\n{log}") };
            let inferred = explainer.explain(failure, &case.flags, None).unwrap();
            let observed = explainer.explain(failure, &case.flags, Some(&reproducer)).unwrap();
            for explanation in [&inferred, &observed] {
                assert!(
                    explanation.blame.contains(&case.blame[0]) && explanation.back_end,
                    "{name}:\n{}",
                    explanation.text()
                );
            }
            assert!(inferred.emitters.iter().all(|emitter| emitter.evidence == Evidence::Inferred), "{name}");
            if case.kind == "unrecognizable" {
                assert_eq!(observed.emitters[0].evidence, Evidence::Observed, "{name}");
                assert!(
                    !observed.changes.is_empty() && observed.changes.iter().all(|change| change.confirmed),
                    "{name}"
                );
            }
            more(&name, &observed);

            let clean = explainer.identify(failure, &case.flags, None).unwrap();
            assert_eq!(clean.cause, inferred.cause, "{name}");
            // Most pastes read as the clean log does, or as one before them, and then need no diagnosis of their own.
            let reading = |failure: &log::Failure| {
                let frames: Vec<String> =
                    failure.backtrace.iter().map(|frame| frame.function.clone()).collect();
                failure
                    .insn
                    .as_ref()
                    .map_or((failure.message.clone(), frames), |insn| (insn.pattern.clone(), Vec::new()))
            };
            let mut seen = vec![reading(failure)];
            let essence =
                |failure: &log::Failure| (failure.kind, failure.pass.clone(), failure.raised_in.clone());
            let mut is_alike = |paste: &str| match &log::failures(paste)[..] {
                [pasted] if essence(pasted) == essence(failure) && seen.contains(&reading(pasted)) => true,
                [pasted] if essence(pasted) == essence(failure) => {
                    seen.push(reading(pasted));
                    let found = explainer.identify(pasted, &case.flags, None);
                    found.is_ok_and(|found| {
                        (&found.cause, &found.blame, &found.insn) == (&clean.cause, &clean.blame, &clean.insn)
                    })
                }
                _ => false,
            };
            misread.extend(
                pastes::all(&log)
                    .into_iter()
                    .filter(|(_, paste)| !is_alike(paste))
                    .map(|(way, paste)| (format!("{name}, {way}"), paste)),
            );
        }
        assert!(
            misread.is_empty(),
            "{:#?}, of which the first is\n{}",
            misread.iter().map(|(way, _)| way).collect::<Vec<_>>(),
            misread[0].1
        );
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run).unwrap().join().unwrap();
}

#[track_caller]
fn says(explanation: &Explanation, words: &[&str]) {
    let text = explanation.text();
    assert!(words.iter().all(|word| text.contains(word)), "{text}");
}

#[test]
fn riscv64_12() {
    check("riscv64-12", |name, explanation| match name {
        "rv32-zbs-const-2048" => says(
            explanation,
            &[
                "because `splittable_const_int_operand` holds for (const_int 2048)",
                "79 |   if (TARGET_64BIT && TARGET_ZBS && SINGLE_BIT_MASK_OPERAND (INTVAL (op)))\n   |       ------------ false",
                "observed: the function `riscv_move_integer` emitted it",
            ],
        ),
        "rv-fsflags-immediate" => says(explanation, &["%0 is `5`", "admits 5, under the constraint `rK`"]),
        _ => says(explanation, &["case 'A':", "the program's own `asm`"]),
    });
}

#[test]
fn riscv64_14() {
    check("riscv64-14", |name, explanation| match name {
        "rv-shadd-address-mem-index" => {
            let emitter = &explanation.emitters[0];
            assert_eq!((&*emitter.name, emitter.replayed), ("riscv_legitimize_address", true));
            assert_eq!(emitter.guards, ["mem_shadd_or_shadd_rtx_p"]);
        }
        "rv-atomic-half-float-subreg" => {
            says(explanation, &["simplify_gen_subreg (SImode, (subreg:HI (reg:HF", "returns NULL_RTX"])
        }
        "rv-sifive7-half-div-reservation" => says(explanation, &["`divhf3`", "the insn's mode is HF"]),
        "rvv-const-vector-shape" => says(explanation, &["the compiler was expanding `movv1qi`"]),
        _ => {}
    });
}

#[test]
fn x86_64_12() {
    check("x86_64-12", |name, explanation| match name {
        "x86-fnstsw-without-x87" => assert_eq!(explanation.enabling_flags, ["-m80387"]),
        "x86-peephole-makes-endbr-constant" => {
            assert_eq!(explanation.emitters[0].name, "i386.md:2384");
            assert_eq!(explanation.enabling_flags, ["-fcf-protection=none"]);
        }
        // A move is no near miss, though only its one predicate refuses the whole computation.
        "x86-masked-max-memory-operand" => assert_eq!(explanation.candidates[0].instance, "umaxv16hi3_mask"),
        _ => {}
    });
}
