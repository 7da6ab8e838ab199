//! C files: `expand FILE.c`, `diff` through every stage, and the generator.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::support::{edited_tree, insnfuzz, toolchain_path};

const COPY: &str = "void copy (__int128 *to, __int128 *from) { *to = *from; }\n";
const MOVTI: &str = r#"(define_expand "movti" [(set (match_operand:TI 0 "") (match_operand:TI 1 ""))] ""
{ if (riscv_legitimize_move (TImode, operands[0], operands[1])) DONE; })
(define_expand "movdi""#;

fn with_file(text: &str) -> TempDir {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("t.c"), text).unwrap();
    directory
}

fn summary(directory: &Path, arguments: &str, status: i32) -> Value {
    insnfuzz(directory, &format!("diff --json {arguments}"), "").json(status).pop().unwrap()
}

#[test]
fn a_lone_move_expander_would_stop_the_compiler() {
    let directory = with_file(COPY);
    let directory = directory.path();
    let rows = insnfuzz(directory, "expand t.c --json -- -O2", "").json(0);
    assert_eq!(rows[0]["fall_backs"], json!(["no pattern serves mov TI; made of movdi"]));
    assert!(rows.iter().all(|row| row["function"] == "copy" && row["was"].is_null()));

    edited_tree(directory, "riscv.md", r#"(define_expand "movdi""#, MOVTI);
    let rows = insnfuzz(directory, "expand t.c --json --source tree --only-changed -- -O2", "").json(1);
    assert_eq!(rows.iter().map(|row| &row["status"]).collect::<Vec<_>>(), ["no-match"; 2]);
    assert!(rows[0]["rtl"].as_str().unwrap().starts_with("(set (reg:TI 72) (mem:TI"));
    assert_eq!(rows[0]["optabs"][0]["pattern"], "movti");
    assert_eq!(rows[0]["was"].as_array().unwrap().len(), 3);

    let summary = summary(directory, "t.c --source tree -- -O2", 1);
    assert_eq!(summary["first_differing_stage"], "expand");
    assert_eq!([&summary["stages"]["expand differed"], &summary["stages"]["asm differed"]], [2, 0]);
}

#[test]
fn each_kind_of_fall_back_is_named() {
    let directory =
        with_file("long double f (long double x, short a, short b) { return a > b ? x / 3 : x; }\n");
    let ran = insnfuzz(directory.path(), "expand t.c -- -O2 -fno-tree-ter", "");
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    assert!(ran.stdout.contains("no pattern serves sdiv TF; a call of __divtf3"), "{}", ran.stdout);
    assert!(ran.stdout.contains("no pattern serves cbranch HI; done in the wider mode"), "{}", ran.stdout);
}

#[test]
fn expand_refuses_what_it_cannot_take() {
    let directory = with_file(COPY);
    let run = |line| insnfuzz(directory.path(), line, "");
    run("expand mov").is_refused_with(&["no C file", "mode"]);
    run("expand missing.c").is_refused_with(&["missing.c"]);
    run("expand t.c --function other").is_refused_with(&["no function `other`"]);
}

#[test]
fn every_statement_of_the_corpus_is_expanded_as_gcc_does() {
    let (out, corpus) =
        (tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../corpora/programs"));
    fs::copy(corpus.join("statements.c"), out.path().join("t.c")).unwrap();
    for (gcc, flags) in [
        ("riscv64-12", "-O2 -fno-pic -mcmodel=medany -mexplicit-relocs"),
        ("x86_64-12", "-O3 -march=skylake-avx512"),
        ("riscv64-14", "-O3 -march=rv64gcv"),
    ] {
        let summary = summary(out.path(), &format!("--gcc {gcc} --check expand t.c -- {flags}"), 0);
        assert_eq!(summary["agreed"], summary["checked"], "{gcc}: {summary}");
        assert!(summary["expanded_statements"].as_u64() > Some(50), "{gcc}: {summary}");
    }
}

#[test]
fn programs_come_from_the_generator_from_csmith_and_from_folders() {
    let directory = with_file(COPY);
    let directory = directory.path();
    let generated = summary(directory, "--programs --count 30 --seed 1 --jobs 1 --out a -- -O2", 0);
    // Beside those that are counted, a program has `run`, `main` and its hash.
    assert_eq!(generated["functions"], 33);
    for stage in ["expand", "recog", "split", "asm"] {
        assert!(generated["stages"][format!("{stage} agreed")].as_u64() > Some(100), "{generated}");
    }
    let csmith =
        summary(directory, "--programs csmith --check expand --count 1 --seed 1 --jobs 1 --out b -- -O1", 0);
    assert!(csmith["expanded_statements"].as_u64() > Some(0), "{csmith}");

    fs::write(directory.join("broken.c"), "int f (").unwrap();
    fs::create_dir(directory.join("c")).unwrap();
    ["t.c", "broken.c"]
        .iter()
        .for_each(|name| fs::rename(directory.join(name), directory.join("c").join(name)).unwrap());
    let folder = summary(directory, "c --check expand --jobs 1 --out d -- -O2", 0);
    assert_eq!((&folder["agreed"], &folder["uncompiled_files"]), (&json!(2), &json!({ "c/broken.c": 1 })));
}

#[test]
fn generated_programs_are_defined_and_know_their_results() {
    let (directory, gcc) = (tempdir().unwrap(), toolchain_path("x86_64-12"));
    let directory = directory.path();
    for (seed, flags) in (0..8).zip([["-O0", "-fhosted"], ["-O1", "-ffreestanding"]].iter().cycle()) {
        let program = insnfuzz(directory, &format!("program --seed {seed} --functions 40"), "").stdout;
        assert!(!program.contains("#include"));
        fs::write(directory.join("t.c"), program).unwrap();
        let checks = ["-w", "-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"];
        duct::cmd(&gcc, [&flags[..], &checks, &["t.c", "-o", "t", "-lm"]].concat())
            .dir(directory)
            .run()
            .unwrap();
        assert!(duct::cmd!(directory.join("t")).unchecked().run().unwrap().status.success(), "seed {seed}");
    }
}
