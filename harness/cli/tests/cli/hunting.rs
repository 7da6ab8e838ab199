//! `hunt` and `coverage`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use insnfuzz_harness::finding::{Confirmed, Finding, FindingStore};
use serde_json::Value;

use crate::support::insnfuzz;

fn words(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect()
}

#[test]
fn a_hunt_finds_the_same_bugs_with_any_jobs_and_each_reproduces() {
    let directory = tempfile::tempdir().unwrap();
    let hunt = |jobs: u32| {
        let line = format!(
            "hunt --json --count 16000 --seed 1 --jobs {jobs} --out out{jobs} -- -O2 -march=rv32imac_zbs -mabi=ilp32"
        );
        let mut lines = insnfuzz(directory.path(), &line, "").json(1);
        (lines.pop().unwrap(), lines)
    };
    let ((summary, findings), (_, again)) = (hunt(1), hunt(2));
    let levels = |lines: &[Value]| -> BTreeMap<String, String> {
        lines
            .iter()
            .map(|line| (line["finding"]["id"].to_string(), line["finding"]["confirmed"].to_string()))
            .collect()
    };
    assert_eq!(levels(&findings), levels(&again));
    assert!(
        summary["functions_refused"].as_u64().unwrap() * 4 < summary["functions"].as_u64().unwrap(),
        "{summary}"
    );
    assert_eq!(findings[0]["finding"]["confirmed"], "c");

    let mut has_known_bug = false;
    for line in findings.iter().filter(|line| line["finding"]["confirmed"] != "none") {
        let (finding, folder) = (&line["finding"], directory.path().join(line["folder"].as_str().unwrap()));
        let command = words(&finding["command"]);
        let output =
            duct::cmd(command[0], &command[1..]).dir(&folder).stderr_capture().unchecked().run().unwrap();
        let symptom = if finding["kind"] == "ice" { "internal compiler error" } else { "Assembler messages" };
        let is_wrong = finding["kind"] == "wrong-code" && output.status.code() == Some(1);
        assert!(is_wrong || String::from_utf8_lossy(&output.stderr).contains(symptom), "{finding}");
        assert!(fs::read_to_string(folder.join("dejagnu-test.c")).unwrap().contains("dg-options"));
        assert!(fs::read_to_string(folder.join("bug-report.txt")).unwrap().contains("Target: riscv64"));
        if words(&finding["blame"]).contains(&"splittable_const_int_operand") {
            assert_eq!(words(&finding["flags"]), ["-march=rv32imac_zbs", "-mabi=ilp32"]);
            has_known_bug = finding["confirmed"] == "c";
        }
    }
    assert!(has_known_bug, "{findings:#?}");
}

#[test]
fn a_hunt_picks_flags_of_its_own() {
    let directory = tempfile::tempdir().unwrap();
    let ran = insnfuzz(directory.path(), "hunt --json --gcc x86_64-12 --count 2000 --seed 2", "");
    let summary = ran.json(ran.status.min(1)).pop().unwrap();
    assert!(
        summary["flag_sets"].as_u64().unwrap() > 2 && summary["covered_patterns"].as_u64().unwrap() > 300,
        "{summary}"
    );
}

#[test]
fn another_simulator_runs_the_code_and_one_that_cannot_is_named() {
    let directory = tempfile::tempdir().unwrap();
    let hunt = |simulator: &str| {
        let line = format!(
            "hunt --json --gcc x86_64-12 --only wrong-code --count 1000 --seed 1 --simulator {simulator} -- -O1"
        );
        let ran = insnfuzz(directory.path(), &line, "");
        (ran.json(ran.status.min(1)).pop().unwrap(), ran.stderr)
    };
    let (summary, _) = hunt("env");
    assert!(
        summary["insns_run"].as_u64() > Some(50)
            && summary["functions_run"].as_u64() > Some(5)
            && summary["functions"].is_null(),
        "{summary}"
    );
    let (summary, notes) = hunt("true");
    assert!(summary["insns_run"].is_null() && notes.contains("ends with exit status 0 on true"), "{notes}");
}

#[test]
fn a_hunt_refuses_what_it_cannot_use() {
    let directory = tempfile::tempdir().unwrap();
    insnfuzz(directory.path(), "hunt --oracle dumps", "").is_refused_with(&["--oracle server"]);
    insnfuzz(directory.path(), "hunt --as ./none --count 100", "").is_refused_with(&["./none"]);
    assert_eq!(insnfuzz(directory.path(), "hunt -- -march=none", "").status, 2);
}

#[test]
fn the_kept_findings_open_whole() {
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../corpora/gcc-16");
    let findings: Vec<Finding> = FindingStore::new(&kept).load_all().unwrap();
    assert!(findings.len() >= 5);
    assert!(
        findings
            .iter()
            .all(|finding| finding.confirmed == Confirmed::C && finding.reproducer_text.contains("f ("))
    );
}

#[test]
fn generated_insns_cover_a_port() {
    let directory = tempfile::tempdir().unwrap();
    let mut lines =
        insnfuzz(directory.path(), "coverage --json --count 30000 --seed 1 -- -O2 -march=rv64gc", "").json(0);
    let summary = lines.pop().unwrap();
    assert_eq!((summary["enabled_patterns"].as_u64(), lines.len()), (Some(265), 265));
    assert!(summary["covered_patterns"].as_u64().unwrap() * 100 >= 265 * 95, "{summary}");
}

#[test]
fn a_file_covers_what_is_printed_or_split() {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("tests")).unwrap();
    let sources = [
        ("add.c", "long f (long a) { return a + 5; }"),
        ("wide.c", "long g (int a) { return (unsigned) a; }"),
        ("bad.c", "long ("),
    ];
    sources
        .iter()
        .for_each(|(name, text)| fs::write(directory.path().join("tests").join(name), text).unwrap());
    let ran = insnfuzz(directory.path(), "coverage --json --lcov md.info tests -- -O2 -march=rv64gc", "");
    let lines = ran.json(0);
    let covered = |name: &str| {
        lines.iter().find(|line| line["pattern"] == name).unwrap()["covered_alternatives"].to_string()
    };
    assert_eq!(["adddi3", "*zero_extendsidi2_internal", "subdi3"].map(covered), ["[1]", "[0]", "[]"]);
    assert!(ran.stderr.contains("bad.c does not compile"));
    let lcov = fs::read_to_string(directory.path().join("md.info")).unwrap();
    assert!(
        lcov.contains("FNDA:1,adddi3\n")
            && lcov.contains("FNDA:0,subdi3\n")
            && lcov.ends_with("end_of_record\n")
    );
    insnfuzz(directory.path(), "coverage missing.c", "").is_refused_with(&["missing.c"]);
    insnfuzz(directory.path(), "coverage tests/bad.c", "").is_refused_with(&["nothing compiles"]);
}
