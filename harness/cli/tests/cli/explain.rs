//! `explain`, on what a user brings: logs, sources, commands and edited trees.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::{edited_tree, insnfuzz, insnfuzz_with, toolchain_path};

const SOURCE: &str = "int other (int x) { return x * 3; }\nvoid set (int *slot) { *slot = 1 << 11; }\n";
const FLAGS: &str = "-O2 -march=rv32imac_zbs -mabi=ilp32";

fn log_of(message: &str, pattern: &str) -> String {
    format!("t.c:4:1: error: {message}\n(insn 6 3 7 2 {pattern} \"t.c\":3:9 -1 (nil))\n")
}

fn unrecognizable(pattern: &str) -> String {
    log_of("unrecognizable insn:", pattern)
        + "t.c:4:1: internal compiler error: in extract_insn, at recog.cc:2791\n"
}

fn here() -> &'static Path {
    Path::new(".")
}

#[test]
fn a_log_without_a_command_has_its_port_and_flags_guessed() {
    let found =
        &insnfuzz(here(), "explain - --json", unrecognizable("(set (reg:SI 73) (const_int 2048 [0x800]))"))
            .json(0)[0];
    assert_eq!(
        (&found["compiler"], &found["blame"][1]),
        (&json!("riscv64-12"), &json!("splittable_const_int_operand"))
    );
    assert!(found["assumed"].to_string().contains("the answer depends on them"), "{found}");

    let found = &insnfuzz(
        here(),
        "explain - --json",
        unrecognizable("(set (reg:DI 0 ax) (plus:DI (reg:DI 1 dx) (reg:SI 4 si)))"),
    )
    .json(0)[0];
    assert_eq!(found["compiler"], "x86_64-12");
}

#[test]
fn a_build_log_has_an_entry_for_each_cause() {
    let shift = |regno| {
        unrecognizable(&format!(
            "(set (reg:DI {regno}) (ashift:DI (mem:DI (reg:DI 80)) (const_int {regno})))"
        ))
    };
    let log =
        [shift(81), unrecognizable("(set (reg:DI 80) (clz:DI (reg:DI 81)))"), shift(82), shift(82)].concat();
    let found = insnfuzz(here(), "explain - --json --gcc riscv64-12 -- -O2", log).json(0);
    assert_eq!(found.iter().map(|entry| entry["count"].as_u64().unwrap()).collect::<Vec<_>>(), [3, 1]);
    assert!(found[1]["enabling_flags"][0].as_str().unwrap().ends_with("_zbb"), "{}", found[1]);
}

#[test]
fn what_is_no_failure_of_the_port_is_called_so() {
    let explain = |log: &str| insnfuzz(here(), "explain - --json --gcc riscv64-12 -- -O2", log);
    assert_eq!(
        explain(&unrecognizable("(set (reg:SI 73) (const_int 2047))")).json(0)[0]["matches"],
        "*movsi_internal"
    );
    let gimple = "during GIMPLE pass: vect\nt.c:1:6: internal compiler error: in vect_transform_loop, at tree-vect-loop.cc:9\n";
    assert_eq!(explain(gimple).json(0)[0]["back_end"], false);
    assert_eq!(
        explain("t.c: Assembler messages:\nt.c:3: Error: unrecognized opcode `frob a0'\n").json(0)[0]["back_end"],
        false
    );
    explain("t.c:1:1: error: expected ';'\n").is_refused_with(&["no failure", "expected ';'"]);
    explain("").is_refused_with(&["no failure"]);
    explain("t.c:4:1: error: unrecognizable insn:\n(insn 6 3 7 2 (set (reg:SI 73)\n")
        .is_refused_with(&["cut short"]);
    explain(&unrecognizable("(set (reg:V9ZZ 80) (const_int 0))")).is_refused_with(&["V9ZZ"]);
}

#[test]
fn a_missing_clobber_and_a_wrong_mode_have_their_remedies() {
    let change = |pattern| {
        insnfuzz(here(), "explain - --json --gcc x86_64-12 -- -O2", unrecognizable(pattern)).json(0)[0]["changes"][0].clone()
    };
    let added = change("(set (reg:SI 90) (xor:SI (reg:SI 91) (reg:SI 92)))");
    assert_eq!(
        (&added["change"], &added["confirmed"]),
        (&json!("add (clobber (reg:CC 17 flags))"), &json!(true))
    );
    assert_eq!(change("(set (reg:SI 90) (not:SI (reg:DI 91)))")["change"], "give (reg:DI 91) the mode SI");
}

#[test]
fn an_asm_statement_answers_to_its_constraints_and_not_to_a_pattern() {
    let statement =
        r#"(asm_operands/v ("nop") ("") 0 [(reg:DI 15 a5)] [(asm_input:DI ("I") t.c:6)] [] t.c:6)"#;
    let found =
        &insnfuzz(here(), "explain - --json --gcc riscv64-12 -- -O2", unrecognizable(statement)).json(0)[0];
    assert_eq!((&found["blame"], &found["candidates"]), (&json!(["I"]), &json!([])));
}

#[test]
fn a_failed_rtl_check_in_the_operand_printer_leads_to_the_patterns_with_that_modifier() {
    let log = "t.c:5:1: internal compiler error: RTL check: expected code 'const_int', have 'reg' in riscv_print_operand, at config/riscv/riscv.cc:3669";
    let found = &insnfuzz(here(), "explain - --json --gcc riscv64-12 -- -O2", log).json(0)[0];
    assert_eq!((&found["kind"], &found["blame"][0]), (&json!("rtl-check"), &json!("riscv_print_operand")));
    assert_eq!(found["candidates"][0]["failed"][0], "prints `%A`");
}

#[test]
fn a_spill_failure_names_the_registers_that_an_operand_can_have() {
    let shift =
        "(parallel [(set (reg:SI 90) (ashift:SI (reg:SI 91) (reg:QI 92))) (clobber (reg:CC 17 flags))])";
    let log = log_of("unable to find a register to spill", shift);
    let text = insnfuzz(here(), "explain - --gcc x86_64-12 -- -O2 -m32", log).stdout;
    assert!(text.contains("operand 2 can go only in cx") && !text.contains("r8"), "{text}");
}

#[test]
fn constraints_get_a_table() {
    let log = log_of(
        "insn does not satisfy its constraints:",
        "(set (reg:DI 10 a0) (plus:DI (reg:DI 42 fa0) (const_int 8)))",
    );
    let text = insnfuzz(here(), "explain - --gcc riscv64-12 -- -O2", log).stdout;
    let lines: Vec<&str> = text.lines().map(|line| line.trim_start_matches([' ', '='])).collect();
    assert!(
        lines
            .windows(3)
            .any(|table| table == ["alt   op0   op1   op2", "0     r    !r    !r", "1     r    !r     I"]),
        "{text}"
    );
    assert!(text.contains("(reg:DI 42 fa0) does not lie in `r`"), "{text}");
}

#[test]
fn a_split_that_does_not_cover_its_insn_is_shown() {
    let folder = tempfile::tempdir().unwrap();
    edited_tree(
        folder.path(),
        "riscv.md",
        "\"&& reload_completed\n   && REG_P (operands[1])",
        "\"&& reload_completed\n   && MEM_P (operands[1])",
    );
    let log = log_of("could not split insn", "(set (reg:DI 10 a0) (zero_extend:DI (reg:SI 11 a1)))");
    let text = insnfuzz(folder.path(), "explain - --gcc riscv64-12 --source tree -- -O2", log).stdout;
    assert!(
        text.starts_with("error: could not split insn: `*zero_extendsidi2_internal` prints `#`"),
        "{text}"
    );
    assert!(text.contains("&& MEM_P (operands[1])\n     |       ^^^^^^^^^^^^^^^^^^^ false"), "{text}");
}

#[test]
fn only_the_clause_that_decides_a_condition_is_followed() {
    let folder = tempfile::tempdir().unwrap();
    edited_tree(
        folder.path(),
        "riscv.md",
        "|| reg_or_0_operand (operands[1], SImode))",
        "|| reg_or_0_operand (operands[1], SImode)) && REG_P (operands[0])",
    );
    let log = unrecognizable("(set (mem:SI (reg:DI 80)) (reg:SI 81))");
    let found =
        &insnfuzz(folder.path(), "explain - --json --gcc riscv64-12 --source tree -- -O2", log).json(0)[0];
    assert_eq!(found["blame"][0], "*movsi_internal");
    assert!(!found["blame"].to_string().contains("reg_or_0_operand"), "{found}");
}

#[test]
fn links_and_bug_reports_are_watched_too() {
    let (folder, gcc) = (tempfile::tempdir().unwrap(), toolchain_path("riscv64-12"));
    fs::write(folder.path().join("t.c"), SOURCE).unwrap();
    let link = format!("{} {FLAGS} -flto -shared -nostdlib t.c -o t.so", gcc.display());
    let linked = insnfuzz_with(folder.path(), ["explain", "--json", "--command", &link].into_iter(), "");

    // The driver writes the file only if the log is the same each time, addresses and all.
    let words = ["-R", gcc.to_str().unwrap()].into_iter().chain(FLAGS.split(' ')).chain([
        "-freport-bug",
        "-c",
        "t.c",
    ]);
    duct::cmd("setarch", words)
        .dir(folder.path())
        .env("TMPDIR", folder.path())
        .stderr_null()
        .unchecked()
        .run()
        .unwrap();
    let report = fs::read_dir(folder.path())
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .find(|path| path.extension().is_some_and(|end| end == "out"));
    let reported = insnfuzz(folder.path(), &format!("explain --json {}", report.unwrap().display()), "");
    for ran in [linked, reported] {
        let emitter = &ran.json(0)[0]["emitters"][0];
        assert_eq!(
            (&emitter["name"], &emitter["evidence"]),
            (&json!("riscv_move_integer"), &json!("observed")),
            "{}",
            ran.stdout
        );
    }
    insnfuzz(folder.path(), "explain t.c -- -O2", "").is_refused_with(&["compiles without error"]);
}

#[test]
fn reducing_keeps_the_cause_and_writes_a_test_and_a_report() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("t.c"), SOURCE).unwrap();
    let line = "explain t.c --reduce --time 4s --jobs 1 --out out --json -- -O2 -fno-inline -march=rv32imac_zba_zbs -mabi=ilp32";
    let found = insnfuzz(folder.path(), line, "").json(0);
    assert_eq!(found[1]["flags"], json!(["-march=rv32imac_zbs", "-mabi=ilp32"]));
    let read = |name: &str| fs::read_to_string(folder.path().join("out").join(name)).unwrap();
    assert!(read("test.c").contains("/* { dg-options \"-march=rv32imac_zbs -mabi=ilp32 -w\" } */"));
    assert!(read("report.txt").contains("internal compiler error: in extract_insn"));
    let again =
        insnfuzz(folder.path(), "explain out/test.c --json -- -march=rv32imac_zbs -mabi=ilp32", "").json(0);
    assert_eq!(again[0]["cause"], found[0]["cause"]);
}
