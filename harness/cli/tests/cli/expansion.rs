//! `optab`, `expand` and `split`, and the story that `docs/expansion.md` tells.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::{Ran, edited_tree, insnfuzz, insnfuzz_with};

const MANUAL: &str = include_str!("../../../../docs/expansion.md");

/// `words` and then the operands, with `after` behind them.
fn expand(directory: &Path, words: &str, operands: &[&str], after: &str) -> Ran {
    let before = ["expand", "--json"].into_iter().chain(words.split_whitespace());
    insnfuzz_with(directory, before.chain(operands.iter().copied()).chain(after.split_whitespace()), "")
}

fn here(words: &str, operands: &[&str], after: &str) -> Ran {
    expand(Path::new("."), words, operands, after)
}

fn column<'a>(rows: &'a [Value], key: &str) -> Vec<&'a str> {
    rows.iter().filter_map(|row| row[key].as_str()).collect()
}

/// Appends the manual's block that starts with `start` to the tree's `riscv.md`.
fn append_from_manual(directory: &Path, start: &str) {
    let block = MANUAL
        .split("```")
        .find_map(|block| block.strip_prefix("lisp\n").filter(|text| text.starts_with(start)));
    let path = directory.join("tree/gcc/config/riscv/riscv.md");
    OpenOptions::new().append(true).open(path).unwrap().write_all(block.unwrap().as_bytes()).unwrap();
}

#[test]
fn a_move_pattern_is_added_without_a_rebuild() {
    let directory = tempdir().unwrap();
    let directory = directory.path();
    edited_tree(directory, "riscv.md", "", "");
    let load = || expand(directory, "mov TI", &["(reg:TI 200)", "(mem:TI (reg:DI 201))"], "--source tree");
    let pattern =
        || insnfuzz(directory, "optab mov TI --json --source tree", "").json(0)[0]["pattern"].clone();

    assert_eq!(pattern(), Value::Null);
    let rows = load().json(0);
    assert_eq!(column(&rows, "pattern"), ["*movdi_64bit"; 2]);
    assert!(
        column(&rows, "rtl")[2].starts_with("(set (subreg:DI (reg:TI 200) 8) (mem:DI (plus:DI (reg:DI 201)")
    );

    append_from_manual(directory, "(define_expand \"movti\"");
    assert_eq!(pattern(), "movti");
    let rows = load().json(1);
    assert_eq!(column(&rows, "status"), ["no-match"]);
    assert!(column(&rows, "rtl")[0].starts_with("(set (reg:TI 200) (mem:TI (reg:DI 201)"));

    append_from_manual(directory, "(define_insn \"*movti_internal\"");
    assert_eq!(column(&load().json(0), "pattern"), ["*movti_internal"]);
    let printed = expand(directory, "mov TI", &["(reg:TI 10)", "(mem:TI (reg:DI 12))"], "--source tree");
    assert_eq!(column(&printed.json(0), "text"), ["\tlq\ta0,0(a2)\n"]);
}

#[test]
fn a_new_mode_needs_one_rebuild() {
    let directory = tempdir().unwrap();
    edited_tree(directory.path(), "riscv-modes.def", "FLOAT_MODE", "VECTOR_MODE (INT, SI, 64);\nFLOAT_MODE");
    insnfuzz(directory.path(), "optab mov V64SI --source tree", "")
        .is_refused_with(&["rebuilt cc1", "riscv-modes.def"]);
}

#[test]
fn optab_says_what_serves_an_operation_and_what_turns_it_off() {
    let optab = |line: &str| insnfuzz(Path::new("."), &format!("optab --json {line}"), "").json(0);
    let rows = optab("add QI SI TF");
    assert_eq!(
        (&rows[0]["pattern"], &rows[0]["widened"]),
        (&Value::Null, &json!({"mode": "SI", "pattern": "addsi3"}))
    );
    assert_eq!((&rows[1]["pattern"], &rows[1]["modes"]), (&json!("addsi3"), &json!(["SI"])));
    assert_eq!(rows[2]["libcall"], "__addtf3");
    assert_eq!(optab("clz SI")[0]["disabled"]["condition"], "TARGET_ZBB");
    assert_eq!(optab("clz SI -- -march=rv64gc_zbb")[0]["pattern"], "clzsi2");
    assert_eq!(optab("extend DImode si")[0]["pattern"], "extendsidi2");
    assert!(column(&optab(""), "pattern").contains(&"cbranchdi4"));
}

#[test]
fn expand_takes_each_kind_of_operation() {
    let patterns =
        |words, operands: &[&str], after| column(&here(words, operands, after).json(0), "pattern").join(" ");
    let (a, b) = ("(reg:DI 100)", "(reg:DI 5000)");
    assert_eq!(
        patterns("mul DI", &[a, b, "(const_int 9)"], "-- -O2"),
        "*movdi_64bit ashldi3 *movdi_64bit adddi3 *movdi_64bit"
    );
    assert_eq!(
        patterns("cbranch DI", &["(label_ref 5)", "(ltu (reg:DI 100) (const_int 7))"], ""),
        "*movdi_64bit *branchdi"
    );
    assert_eq!(patterns("sfloat DF", &["(reg:DF 101)", a], ""), "floatdidf2");
    assert_eq!(patterns("fms DF", &["(reg:DF 101)"; 4], ""), "fmsdf4");
    assert!(
        patterns("udiv DI", &[a, b, "(const_int 7)"], "--gcc x86_64-12 -- -O2").contains("umuldi3_highpart")
    );

    let rows = here("add DI", &[a, b, "(const_int 4096)"], "").json(0);
    assert_eq!(
        column(&rows, "rtl").last().unwrap(),
        &"(set (reg:DI 100) (plus:DI (reg:DI 5000) (reg:DI 5001)))"
    );
    let rows = here("mov DF", &["(reg:DF 100)", "(const_double:DF 1.5 [0x0.cp+1])"], "").json(0);
    assert_eq!(rows[0]["constants"][0][1], "(const_double:DF 1.5e+0 [0x0.cp+1])");
    let rows = here("movcc DI", &[a, "(eq (reg:DI 101) (const_int 0))", a, b], "").json(1);
    assert!(column(&rows, "reason")[0].contains("TARGET_SFB_ALU"));
}

#[test]
fn wrong_operations_are_refused() {
    let register = "(reg:SI 100)";
    here("plus SI", &[register], "").is_refused_with(&["no optab `plus`"]);
    here("add V64SI", &[register], "").is_refused_with(&["no mode `V64SI`", "rebuilt"]);
    here("add SI", &[register], "").is_refused_with(&["takes 3 operands, not 1"]);
    here("mov SI", &[register, "(reg:SI"], "").is_refused_with(&["operand 1"]);
    here("mov SI", &[register, "(reg:DI 101)"], "").is_refused_with(&["operand 1 has mode DI"]);
    here("mov SI", &["(const_int 1)", register], "").is_refused_with(&["destination"]);
    here("mov SI", &[register, "(const_int 4294967295)"], "").is_refused_with(&["(const_int -1)"]);
    here("clz SI --direct", &[register; 2], "").is_refused_with(&["TARGET_ZBB"]);
    here("add SI --direct", &[register, register, "(const_int 5000)"], "")
        .is_refused_with(&["arith_operand"]);
    insnfuzz(Path::new("."), "optab sext DI", "").is_refused_with(&["two modes"]);
}

#[test]
fn split_applies_splits_and_then_peepholes() {
    let split = |line: &str, rtl: &str| insnfuzz(Path::new("."), &format!("split --json - {line}"), rtl);
    let rows =
        split("", "(set (reg:DI 10) (zero_extend:DI (reg:SI 11)))\n(set (reg:DI 12) (const_int 1))").json(0);
    assert_eq!(column(&rows, "text"), ["\tslli\ta0,a1,32\n", "\tsrli\ta0,a0,32\n", "\tli\ta2,1\n"]);
    assert_eq!(column(&rows, "made_by").len(), 2);

    let clear = "(set (reg:SI 0 ax) (const_int 0))";
    assert_eq!(column(&split("--gcc x86_64-12 -- -O2", clear).json(0), "text"), ["\tmovl\t$0, %eax\n"]);
    assert_eq!(
        column(&split("--gcc x86_64-12 --dead flags -- -O2", clear).json(0), "text"),
        ["\txorl\t%eax, %eax\n"]
    );
    split("--dead nothing", clear).is_refused_with(&["no register `nothing`"]);
}

#[test]
fn a_template_that_nothing_splits_is_reported() {
    let directory = tempdir().unwrap();
    edited_tree(directory.path(), "riscv.md", r#""not\t%0,%1""#, r##""#""##);
    let rows =
        insnfuzz(directory.path(), "split --json --source tree -", "(set (reg:DI 10) (not:DI (reg:DI 11)))")
            .json(1);
    assert!(column(&rows, "reason")[0].contains("nothing splits it"));
}
