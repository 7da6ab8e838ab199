//! `insnfuzz diff` on generated insns: it agrees with the real compilers, and it can fail.

use std::fs;
use std::path::Path;

use serde_json::Value;
use tempfile::tempdir;

use crate::support::{edited_tree, insnfuzz};

struct Run {
    status: i32,
    findings: Vec<Value>,
    summary: Value,
}

impl Run {
    fn count(&self, key: &str) -> u64 {
        self.summary[key].as_u64().unwrap_or_else(|| panic!("no {key} in {}", self.summary))
    }

    fn mismatches(&self) -> impl Iterator<Item = &Value> {
        self.findings.iter().filter(|finding| finding["kind"] == "mismatch")
    }

    fn titles(&self) -> Vec<&Value> {
        self.findings.iter().map(|finding| &finding["title"]).collect()
    }

    fn assert_clean(&self) {
        let reports: Vec<_> =
            self.mismatches().filter_map(|finding| finding["report"].as_str()).take(3).collect();
        assert_eq!((self.count("mismatched"), self.status), (0, 0), "{}", reports.join("\n"));
        assert!(
            self.count("unsupported") * 100 <= self.count("checked"),
            "{}",
            self.summary["unsupported_reasons"]
        );
    }
}

/// Runs in `directory`, and so saves its findings there.
fn diff(directory: &Path, arguments: &str) -> Run {
    let ran = insnfuzz(directory, &format!("diff --json {arguments}"), "");
    let mut lines = ran.json(ran.status.min(1));
    let summary = lines.pop().unwrap();
    lines.retain(|line| line["finding"].is_object());
    Run { status: ran.status, findings: lines.iter().map(|line| line["finding"].clone()).collect(), summary }
}

fn generated(arguments: &str) -> Run {
    diff(tempdir().unwrap().path(), arguments)
}

#[test]
fn generated_insns_agree_and_reach_every_pattern() {
    let run = generated("--seed 1 --count 600000");
    run.assert_clean();
    assert_eq!(run.count("checked"), 600_000);
    assert!((200_000..400_000).contains(&run.count("accepted")), "{}", run.count("accepted"));
    assert!(run.summary["flag_sets"].as_array().unwrap().len() >= 10);
    let accounted_for = run.count("reached_patterns") + run.count("shadowed_patterns");
    assert_eq!(accounted_for, run.count("enabled_patterns"), "{}", run.summary["unreached"]);
}

#[test]
fn vector_and_x86_insns_agree() {
    for compiler in ["x86_64-12 -- -O2 -march=sapphirerapids", "riscv64-14 -- -O2 -march=rv64gcv_zba_zbb_zbs"]
    {
        let run = generated(&format!("--seed 1 --count 100000 --gcc {compiler}"));
        run.assert_clean();
        assert!(run.count("reached_patterns") * 2 > run.count("enabled_patterns"));
    }
}

#[test]
fn the_dump_route_checks_generated_insns_too() {
    let run = generated("--seed 1 --count 40 --oracle dumps --check recog -- -O2");
    assert_eq!((run.count("checked"), run.count("mismatched")), (40, 0));
    assert!(run.count("agreed") > 20);
}

#[test]
fn a_seed_repeats_a_run() {
    let accepted = |seed| generated(&format!("--seed {seed} --count 5001 --jobs 2 -- -O2")).count("accepted");
    assert_eq!(accepted(7), accepted(7));
    assert_ne!(accepted(7), accepted(8));
}

#[test]
fn past_mismatches_stay_fixed() {
    let directory = tempdir().unwrap();
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/../../corpora/regressions");
    std::os::unix::fs::symlink(cases, directory.path().join("cases")).unwrap();
    let run = diff(directory.path(), "cases");
    run.assert_clean();
    assert_eq!(run.count("agreed"), run.count("checked"));
}

/// The change must be found in `pattern`, and shrunk to a case that fails only with the altered tree.
fn assert_found(file: &str, old: &str, new: &str, pattern: &str, in_case: &str) {
    let directory = tempdir().unwrap();
    let directory = directory.path();
    edited_tree(directory, file, old, new);
    let run = diff(directory, "--source tree --seed 1 --count 20000 -- -O2 -march=rv64gc -mabi=lp64d");
    assert_eq!(run.status, 1);
    let blames = |finding: &&Value| finding["blame"][0] == pattern;
    let finding = run.mismatches().find(blames).unwrap_or_else(|| panic!("{:?}", run.titles()));
    assert!(
        finding["report"].as_str().unwrap().contains(&format!("\"{pattern}\"")),
        "it shows the .md lines"
    );

    let folder = Path::new("insnfuzz-out/findings").join(finding["id"].as_str().unwrap());
    let saved: Value =
        serde_json::from_slice(&fs::read(directory.join(&folder).join("finding.json")).unwrap()).unwrap();
    let case = folder.join(saved["reproducer"].as_str().unwrap());
    let text = fs::read_to_string(directory.join(&case)).unwrap();
    assert!(text.contains(in_case), "{text}");
    let replay = diff(directory, &format!("--source tree {}", case.display()));
    assert_eq!((replay.status, &replay.findings[0]["id"]), (1, &finding["id"]));
    diff(directory, case.to_str().unwrap()).assert_clean();
}

#[test]
fn an_altered_predicate_is_found() {
    let (old, new) = ("SMALL_OPERAND (INTVAL (op) + 1)", "SMALL_OPERAND (INTVAL (op))");
    assert_found("predicates.md", old, new, "*sle<u>_<X:mode><GPR:mode>", "(const_int ");
}

#[test]
fn an_altered_constraint_is_found() {
    assert_found(
        "constraints.md",
        "IN_RANGE (ival, 0, 31)",
        "IN_RANGE (ival, 0, 30)",
        "riscv_fsflags",
        "(const_int 31 ",
    );
}

#[test]
fn an_altered_template_is_found() {
    assert_found(
        "riscv.md",
        "\"mulw\\t%0,%1,%2\"\n",
        "\"mulw\\t%0,%2,%1\"\n",
        "*mulsi3_extended",
        "(mult:SI (reg",
    );
}

#[test]
fn an_altered_function_is_found() {
    let old = "  if (!const_arith_operand (x, Pmode))\n";
    let new = "  if (!const_arith_operand (x, Pmode) || INTVAL (x) == -2048)\n";
    assert_found("riscv.cc", old, new, "*movdi_64bit", "(const_int -2048 ");
}

#[test]
fn a_fault_in_the_port_is_saved_once_and_the_run_goes_on() {
    let old = "(ior (match_operand 0 \"const_csr_operand\")";
    let directory = tempdir().unwrap();
    edited_tree(
        directory.path(),
        "predicates.md",
        old,
        "(ior (match_test \"(unsigned HOST_WIDE_INT) INTVAL (op) < 32 && CONST_INT_P (op)\")",
    );
    let run = diff(directory.path(), "--source tree --seed 1 --count 50000 -- -O2");
    let is_ours = |finding: &&Value| {
        finding["blame"][0].as_str().is_some_and(|place| place.contains("predicates.md:43"))
    };
    let findings: Vec<_> = run.findings.iter().filter(is_ours).collect();
    assert_eq!((findings.len(), run.count("checked")), (1, 50_000), "{:?}", run.titles());
    assert_eq!(findings[0]["kind"], "undefined-behaviour");
}

#[test]
fn optabs_expansions_and_splits_agree() {
    let run = generated("--check optab -- -O2 -march=rv32gc_zbb -mabi=ilp32d");
    run.assert_clean();
    assert!(run.count("agreed") == run.count("checked") && run.count("accepted") > 100);

    let run = generated("--check expand,split --seed 1 --count 60000");
    run.assert_clean();
    assert!(run.count("accepted") > 40_000 && run.count("enabled_optab_patterns") > 100);
    for key in ["unsupported_optab_patterns", "unasked_optab_patterns"] {
        assert_eq!(run.summary[key], serde_json::json!([]));
    }
    for compiler in ["riscv64-14 -- -O2 -march=rv64gcv", "x86_64-12 -- -O2 -march=haswell"] {
        generated(&format!("--check optab,expand,split --seed 1 --count 15000 --gcc {compiler}"))
            .assert_clean();
    }
}

#[test]
fn a_dump_is_split_as_the_compiler_splits_it() {
    let directory = crate::support::compiled("unsigned long f (unsigned *p) { return *p * 3u; }");
    let run = diff(directory.path(), "--check split t.c -- -O2");
    run.assert_clean();
    assert!(run.count("agreed") > 5);
}

/// The change must be found, with a case that fails only with the altered tree.
fn assert_request_found(check: &str, old: &str, new: &str, request: &str) {
    let directory = tempdir().unwrap();
    let directory = directory.path();
    edited_tree(directory, "riscv.md", old, new);
    let run = diff(directory, &format!("--source tree --check {check} --seed 1 --count 6000 -- -O2"));
    let has_request =
        |finding: &&Value| finding["report"].as_str().unwrap().contains(&format!("request: {request}"));
    let finding = run.mismatches().find(has_request).unwrap_or_else(|| panic!("{:?}", run.titles()));
    let case = format!("insnfuzz-out/findings/{}/case.rtl", finding["id"].as_str().unwrap());
    let replay = diff(directory, &format!("--source tree {case}"));
    assert_eq!((run.status, replay.status, &replay.findings[0]["id"]), (1, 1, &finding["id"]));
    diff(directory, &case).assert_clean();
}

#[test]
fn an_altered_optab_expander_or_split_is_found() {
    assert_request_found("optab", "(define_insn \"addsi3\"", "(define_insn \"*addsi3\"", "optab add SI");
    assert_request_found("expand", "gen_usmuldi3_highpart (high", "gen_umuldi3_highpart (high", "generate");
    assert_request_found(
        "split",
        "(lshiftrt:DI (match_dup 0) (const_int 32))",
        "(lshiftrt:DI (match_dup 0) (const_int 31))",
        "split",
    );
}
