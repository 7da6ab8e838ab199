//! Patch mode: what a tree changes, with a compiler that was built without the change.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::{edited_tree, insnfuzz};

const MOVTI: &str = r#"(define_expand "movti"
  [(set (match_operand:TI 0 "") (match_operand:TI 1 ""))] ""
  { if (riscv_legitimize_move (TImode, operands[0], operands[1])) DONE; })
"#;

/// The line that describes the patch, and the findings.
fn diff(directory: &Path, arguments: &str, status: i32) -> (Value, Vec<Value>) {
    let lines =
        insnfuzz(directory, &format!("diff --json --seed 1 --source tree {arguments}"), "").json(status);
    (lines[0].clone(), lines.iter().map(|line| line["finding"].clone()).filter(Value::is_object).collect())
}

fn patched(file: &str, old: &str, new: &str, arguments: &str, status: i32) -> (Value, Vec<Value>) {
    let directory = tempdir().unwrap();
    edited_tree(directory.path(), file, old, new);
    diff(directory.path(), arguments, status)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[track_caller]
fn titled<'a>(findings: &'a [Value], start: &str) -> &'a Value {
    let titles = || findings.iter().map(|finding| text(&finding["title"])).collect::<Vec<_>>();
    findings
        .iter()
        .find(|finding| text(&finding["title"]).starts_with(start))
        .unwrap_or_else(|| panic!("{:#?}", titles()))
}

fn touches(patch: &Value, name: &str) -> bool {
    patch["touched"].as_array().unwrap().contains(&json!(name))
}

#[test]
fn a_predicate_leads_to_its_patterns_and_its_flags() {
    let (old, new) = ("TARGET_64BIT && TARGET_ZBS && SINGLE", "TARGET_ZBS && SINGLE");
    let (patch, findings) = patched("predicates.md", old, new, "--count 26000", 1);
    assert_eq!(patch["changed"][0]["name"], "splittable_const_int_operand");
    assert!(touches(&patch, "*movsi_internal") && !touches(&patch, "addsi3"), "{patch}");
    let accepted = titled(&findings, "now accepted: *movsi_internal");
    assert_eq!(accepted["flags"], json!(["-O2", "-march=rv32imac_zbs", "-mabi=ilp32"]));
    assert!(text(&accepted["report"]).contains("(const_int 2048 "));
}

#[test]
fn what_an_iterator_loses_is_now_refused() {
    let (old, new) = ("(define_mode_iterator SHORT [QI HI])", "(define_mode_iterator SHORT [QI])");
    let (patch, findings) = patched("riscv.md", old, new, "--check recog -- -O2", 1);
    assert_eq!(patch["changed"][0]["name"], "SHORT");
    let is_lost = |finding: &Value| {
        text(&finding["title"]).starts_with("now refused: ") && text(&finding["blame"][0]).contains("hi")
    };
    assert!(findings.iter().any(is_lost), "{findings:?}");
}

#[test]
fn broken_invariants_are_warned_of() {
    let warned = |new: &str, warning: &str| {
        let first = "(define_expand \"movdi\"";
        let (_, findings) = patched("riscv.md", first, &format!("{new}\n{first}"), "--count 600 -- -O2", 1);
        assert_eq!(titled(&findings, "warning: ")["title"], warning);
    };
    warned(MOVTI, "warning: movti emits an insn that nothing recognizes");
    let unsplit = r##"(define_insn "*lone" [(set (match_operand:DI 0 "register_operand" "=r")
        (ss_neg:DI (match_operand:DI 1 "register_operand" "r")))] "" "#")"##;
    warned(unsplit, "warning: *lone prints `#`, but nothing splits it");
}

#[test]
fn a_harmless_patch_shows_nothing() {
    let (old, new) = (
        "!LUI_OPERAND (INTVAL (op)) && !SMALL_OPERAND (INTVAL (op))",
        "!(LUI_OPERAND (INTVAL (op)) || SMALL_OPERAND (INTVAL (op)))",
    );
    let (patch, findings) = patched("predicates.md", old, new, "-- -O2", 0);
    assert!(touches(&patch, "*movsi_internal"));
    assert!(findings.iter().all(|finding| finding["kind"] == "undefined-behaviour"), "{findings:?}");
}

#[test]
fn a_hunt_aims_at_what_changed_since_a_revision() {
    let directory = tempdir().unwrap();
    let (directory, tree) = (directory.path(), directory.path().join("tree"));
    edited_tree(directory, "riscv.md", "(define_insn", "(define_insn");
    for command in
        ["init -q", "add gcc/config/riscv", "-c user.name=test -c user.email=test@localhost commit -qm base"]
    {
        duct::cmd("git", command.split(' ')).dir(&tree).stderr_capture().run().unwrap();
    }
    let hunt = |revision: &str| {
        insnfuzz(
            directory,
            &format!("hunt --json --source tree --changed {revision} --seed 1 --count 100 -- -O2"),
            "",
        )
    };
    hunt("nowhere").is_refused_with(&["nowhere"]);
    hunt("HEAD").is_refused_with(&["no definition"]);
    let port = tree.join("gcc/config/riscv/riscv.md");
    fs::write(&port, fs::read_to_string(&port).unwrap() + MOVTI).unwrap();
    let lines = hunt("HEAD").json(1);
    assert_eq!(lines[0]["touched"], json!(["movti"]));
    assert!(
        lines
            .iter()
            .any(|line| line["finding"]["title"] == "warning: movti emits an insn that nothing recognizes")
    );
}
