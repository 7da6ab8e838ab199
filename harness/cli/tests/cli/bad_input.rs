use std::fs;
use std::path::Path;

use crate::support::{compiled, edited_tree, insnfuzz, toolchain_path};

const INSN: &str = "(set (reg:DI 10) (const_int 1))";
const READERS: [&str; 3] = ["recog", "asm", "diff"];

#[test]
fn a_truncated_dump_is_refused() {
    let directory = compiled("long f (long a, long b) { return a * b + 1; }");
    let dump = fs::read_to_string(directory.path().join("t.final")).unwrap();
    // In the middle of an insn, and between two.
    for end in [dump.find("(mult").unwrap() + 9, dump.find("(jump_insn").unwrap()] {
        fs::write(directory.path().join("cut.final"), &dump[..end]).unwrap();
        for command in READERS {
            insnfuzz(directory.path(), &format!("{command} cut.final -- -O2"), "")
                .is_refused_with(&["cut.final:"]);
        }
    }
}

#[test]
fn junk_and_deep_nesting_are_refused() {
    let junk = fs::read(env!("CARGO_BIN_EXE_insnfuzz")).unwrap()[..1 << 20].to_vec();
    let deep = format!("(set (reg:DI 10) {}(reg:DI 11){})", "(neg:DI ".repeat(100_000), ")".repeat(100_000));
    for command in READERS {
        let run = |input: &[u8]| insnfuzz(Path::new("."), &format!("{command} -"), input);
        run(&junk).is_refused_with(&["<stdin>"]);
        run(deep.as_bytes()).is_refused_with(&["<stdin>:1:", "deep"]);
        run(b"").is_refused_with(&["<stdin>"]);
        run(b"(set (reg:XY 10) (const_int 1))").is_refused_with(&["<stdin>:1:", "XY"]);
    }
}

#[test]
fn a_broken_machine_description_is_refused() {
    let deep = format!("{}(reg 0){} (define_insn", "(neg ".repeat(100_000), ")".repeat(100_000));
    for (old, new) in [
        ("(define_insn", "(define_insn ("),
        ("(match_operand:SI", "(match_operand:XY"),
        ("(define_insn", &deep),
    ] {
        let directory = tempfile::tempdir().unwrap();
        edited_tree(directory.path(), "riscv.md", old, new);
        insnfuzz(directory.path(), "recog - --source tree", INSN).is_refused_with(&["riscv.md:"]);
    }
}

#[test]
fn a_tree_without_a_header_of_its_port_is_refused() {
    let directory = tempfile::tempdir().unwrap();
    edited_tree(directory.path(), "riscv.md", "(define_insn", "(define_insn");
    std::fs::remove_file(directory.path().join("tree/gcc/config/riscv/linux.h")).unwrap();
    insnfuzz(directory.path(), "recog - --source tree", INSN).is_refused_with(&["gcc/config/riscv/linux.h"]);
}

#[test]
fn a_missing_compiler_or_file_is_named() {
    let run = |line| insnfuzz(Path::new("."), line, INSN);
    run("recog - --gcc /nowhere/gcc").is_refused_with(&["/nowhere/gcc"]);
    run("diff --gcc sparc64-13").is_refused_with(&["insnfuzz toolchain add sparc64-13"]);
    run("recog nothing.rtl").is_refused_with(&["nothing.rtl"]);
    run("recog - --source /nowhere").is_refused_with(&["/nowhere"]);
    run("recog - --snapshot Cargo.toml").is_refused_with(&["Cargo.toml", "not a file"]);
    run("show pattern adddi").is_refused_with(&["adddi3"]);
}

#[test]
fn a_tree_of_another_version_is_refused() {
    let directory = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(toolchain_path("riscv64-14 --tree"), directory.path().join("tree")).unwrap();
    for command in READERS {
        insnfuzz(directory.path(), &format!("{command} - --source tree"), INSN)
            .is_refused_with(&["14.2.0", "12.2.0"]);
    }
}

#[test]
fn edits_that_only_cc1_can_show_ask_for_a_rebuild() {
    for (file, old, new) in [
        ("riscv.opt", "Init(8)", "Init(16)"),
        ("riscv-modes.def", "FLOAT_MODE", "CC_MODE (CCX);\nFLOAT_MODE"),
        ("riscv.cc", "flag_pcc_struct_return = 0;", "flag_pcc_struct_return = 1;"),
    ] {
        let directory = tempfile::tempdir().unwrap();
        edited_tree(directory.path(), file, old, new);
        insnfuzz(directory.path(), "recog - --source tree", INSN)
            .is_refused_with(&["needs a rebuilt cc1", file]);
        assert_eq!(insnfuzz(directory.path(), "recog - --source tree --ignore-rebuild", INSN).status, 0);
    }
}

#[test]
fn asm_refuses_pseudos() {
    insnfuzz(Path::new("."), "asm -", "(set (reg:DI 100) (const_int 1))")
        .is_refused_with(&["not a hard register"]);
}
