use std::path::{Path, PathBuf};

use insnfuzz_harness::c_program;
use insnfuzz_harness::compare::Verdict;
use insnfuzz_harness::diff::Checks;
use insnfuzz_harness::replay::{Input, replay};
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_harness::tally::Tally;

use crate::TOOLCHAINS;

/// Replays each file under its own mix of flags, and fails at a mismatch.
fn replay_all(name: &str, files: impl Fn(&Path) -> Vec<PathBuf>) -> Tally {
    let workspace = Workspace::open(&Setup::for_compiler(name)).unwrap();
    let (files, mut tally) = (files(&workspace.tree.root), Tally::default());
    let extras =
        [["-O2", "-fno-pic"], ["-O0", "-fPIC"], ["-Os", "-fPIC"], ["-O2", "-fPIC"], ["-O3", "-fno-pic"]];
    let sets = workspace.compiler().unwrap().flag_sets();
    for (index, (set, extra)) in sets.iter().zip(extras).enumerate() {
        let flags = [&set[..], &extra.map(String::from), &["-fpermissive".into()]].concat();
        let mut session = workspace.session(&flags).unwrap();
        for file in files.iter().skip(index).step_by(extras.len()) {
            let replayed =
                replay(&mut session, &Input::open(file).unwrap(), Checks::All, &mut |_, checked| {
                    let (place, ours, theirs) = (checked.place(), checked.ours, checked.theirs);
                    assert!(
                        !matches!(checked.verdict, Verdict::Mismatch(_)),
                        "{name} {flags:?} {place}\n{ours:?}\n{theirs:?}"
                    );
                    tally.record(checked.verdict, ours, theirs);
                    Ok(())
                });
            // The compiler has bugs of its own, and generated programs find them.
            if let Err(error) = replayed {
                assert!(error.to_string().contains("internal compiler error"), "{error:#}");
            }
        }
    }
    assert!(
        tally.printed > 1000 && tally.checked - tally.agreed <= tally.checked / 1000,
        "{name}: {tally:?}"
    );
    tally
}

/// `scripts/replay-testsuite` does this for the whole suite.
#[test]
fn a_sample_of_the_torture_tests_replays() {
    let sample = |root: &Path| {
        let entries = std::fs::read_dir(root.join("gcc/testsuite/gcc.c-torture/execute")).unwrap();
        // There is no C library for rv32.
        let is_self_contained =
            |path: &PathBuf| !String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains("#include");
        let tests = entries
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.extension().is_some_and(|e| e == "c"));
        let mut tests: Vec<_> = tests.filter(is_self_contained).collect();
        tests.sort();
        tests.into_iter().step_by(20).collect()
    };
    for name in TOOLCHAINS {
        assert!(replay_all(name, sample).accepted > 5000);
    }
}

#[test]
fn generated_programs_compile_and_replay() {
    let directory = tempfile::tempdir().unwrap();
    let write = |seed: usize| {
        let path = directory.path().join(format!("{seed}.c"));
        std::fs::write(
            &path,
            c_program::from_seed(
                seed as u64,
                c_program::Shape { functions: 4 * seed, has_int128: false, has_floats: true },
            )
            .text,
        )
        .unwrap();
        path
    };
    let programs: Vec<_> = (0..10).map(write).collect();
    for name in TOOLCHAINS {
        assert!(replay_all(name, |_| programs.clone()).accepted > 5000);
    }
}
