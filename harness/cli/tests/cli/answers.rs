use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::{compiled, edited_tree, insnfuzz, toolchain_path};

const ADD: &str = "(set (reg:DI 10) (plus:DI (reg:DI 11) (const_int 2047)))\n";
const PROGRAM: &str = "extern long g; long f (long a) { return a < 0 ? g : a * a + 1; }";

#[test]
fn a_vector_of_negative_nans_is_read_as_the_mask() {
    let insn = "(set (reg:V4SF 20) (const_vector:V4SF [(const_double:SF -QNaN [-QNaN]) repeated x4]))";
    let rows = insnfuzz(std::path::Path::new("."), "asm --json --gcc x86_64-12 - -- -O2", insn).json(0);
    assert_eq!(rows[0]["text"], "\tpcmpeqd\t%xmm0, %xmm0\n");
}

#[test]
fn the_text_of_a_cold_function_is_not_taken_for_a_mismatch() {
    let directory = tempfile::tempdir().unwrap();
    let source = "__attribute__ ((cold)) void f (double *p, double *q) { *p = *q * *q + *q; }";
    fs::write(directory.path().join("t.c"), source).unwrap();
    let arguments = ["-O2", "-S", "-dp", "t.c", "-fdump-rtl-final=t.final"];
    duct::cmd(crate::support::toolchain_path("x86_64-12"), arguments).dir(directory.path()).run().unwrap();
    let summary =
        insnfuzz(directory.path(), "diff --json --gcc x86_64-12 t.final -- -O2", "").json(0).remove(0);
    assert!(summary["unsupported_reasons"].to_string().contains("cold function"), "{summary}");
}

#[test]
fn recog_answers_for_each_insn_under_the_flags() {
    let input = format!("{ADD}{}", ADD.replace("2047", "2048"));
    let rows = insnfuzz(Path::new("."), "recog - --json", input).json(1);
    assert_eq!(
        [&rows[0]["status"], &rows[0]["pattern"], &rows[1]["status"]],
        ["match", "adddi3", "no-match"]
    );
    assert!(rows[0]["source"].as_str().unwrap().starts_with("gcc/config/riscv/riscv.md:"));
    assert_eq!(insnfuzz(Path::new("."), "recog - -- -march=rv32gc -mabi=ilp32", ADD).status, 1);
}

#[test]
fn recog_ignores_the_names_in_a_dump_however_it_was_saved() {
    let directory = compiled(PROGRAM);
    let dump = fs::read_to_string(directory.path().join("t.vregs")).unwrap();
    let rows = insnfuzz(directory.path(), "recog t.vregs --json -- -O2", "").json(0);
    assert!(
        rows.iter().any(|row| row["pattern"] == "muldi3" && row["function"] == "f" && row["uid"].is_u64())
    );
    let saved = format!("\u{feff}{}", dump.replace("{muldi3}", "{adddi3}").replace('\n', "\r\n"));
    assert_eq!(insnfuzz(directory.path(), "recog - --json -- -O2", saved).json(0), rows);
}

#[test]
fn asm_prints_the_text_and_the_alternative() {
    let rows = insnfuzz(Path::new("."), "asm - --json", ADD).json(0);
    assert_eq!([&rows[0]["alternative"], &rows[0]["text"]], [&json!(1), &json!("\taddi\ta0,a1,2047\n")]);
    let rows = insnfuzz(
        Path::new("."),
        "asm - --json --gcc x86_64-12 -- -masm=intel",
        "(set (reg:SI 0) (const_int 7))",
    )
    .json(0);
    assert_eq!(rows[0]["text"], "\tmov\teax, 7\n");
}

#[test]
fn a_snapshot_stands_in_for_the_compiler() {
    let directory = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(toolchain_path("riscv64-12 --tree"), directory.path().join("tree")).unwrap();
    let run = |line| insnfuzz(directory.path(), line, ADD.replace("DI", "SI"));
    assert_eq!(run("snapshot rv32 -- -march=rv32gc -mabi=ilp32").status, 0);
    assert_eq!(run("asm - --json --snapshot rv32 --source tree").json(0)[0]["text"], "\taddi\ta0,a1,2047\n");
    run("asm - --snapshot rv32").is_refused_with(&["--source"]);
    run("asm - --snapshot rv32 --source tree -- -O2").is_refused_with(&["-march=rv32gc"]);
}

#[test]
fn show_finds_a_pattern_by_either_name() {
    let rows = insnfuzz(Path::new("."), "show pattern <optab><mode>3 --json", "").json(0);
    assert!(rows.iter().any(|row| row["pattern"] == "xordi3" && row["enabled"] == true));
    let tree = insnfuzz(Path::new("."), "show tree xordi3", "").stdout;
    assert!(tree.contains("is xor:DI") && tree.contains("=> xordi3"), "{tree}");
}

#[test]
fn doctor_names_the_patterns_that_differ_from_the_compiler() {
    let directory = tempfile::tempdir().unwrap();
    let warnings = |line| -> Vec<String> {
        let rows = insnfuzz(directory.path(), line, "").json(0).into_iter();
        rows.filter(|row| row["status"] == "warning")
            .map(|row| row["detail"].as_str().unwrap().into())
            .collect()
    };
    assert_eq!(warnings("doctor --json"), [""; 0]);
    edited_tree(directory.path(), "riscv.md", "\n  \"mul\\t%0,%1,%2\"", "\n\n\"mul\\t%0,%2,%1\"");
    let [warning] = &warnings("doctor --json --source tree")[..] else { panic!("expected one warning") };
    assert!(warning.starts_with("muldi3 has another template"), "{warning}");
}

#[test]
fn diff_takes_the_text_from_the_assembly_and_counts_stale_codes_apart() {
    let directory = compiled(PROGRAM);
    let summary =
        |status| insnfuzz(directory.path(), "diff t.final --json -- -O2", "").json(status).pop().unwrap();
    let edit = |file, old, new| {
        let path = directory.path().join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap().replacen(old, new, 1)).unwrap();
    };
    let clean = summary(0);
    assert!(
        clean["checked"].as_u64().unwrap() > 5 && clean["agreed"] == clean["checked"] && clean["stale"] == 0
    );
    edit("t.final", "{adddi3}", "{subdi3}");
    assert_eq!([&summary(0)["stale"], &summary(0)["mismatched"]], [1, 0]);
    edit("t.s", "\tmul\t", "\tmulh\t");
    assert_eq!(summary(1)["mismatched"], 1);
}

#[test]
fn diff_takes_a_functions_own_options_from_c() {
    let directory = tempfile::tempdir().unwrap();
    let source = r#"int f (int a, int b) { return a & ~b; }
        __attribute__ ((target ("bmi"))) int g (int a, int b) { return a & ~b; }
        __attribute__ ((function_return ("thunk"))) int h (int a) { return a + 1; }"#;
    fs::write(directory.path().join("t.c"), source).unwrap();
    let summary = insnfuzz(directory.path(), "diff t.c --check recog,asm --json --gcc x86_64-12 -- -O2", "")
        .json(0)
        .pop()
        .unwrap();
    // Under the command line's options, `andn` would match nothing and count as stale.
    assert_eq!([&summary["mismatched"], &summary["stale"]], [0, 0]);
    assert_eq!(summary["unsupported_reasons"], json!({ "the function attribute `function_return`": 1 }));
}

#[test]
fn one_compiler_serves_a_files_sets_of_options_in_turn() {
    let directory = tempfile::tempdir().unwrap();
    let source = r#"__attribute__ ((target ("bmi"))) int f (int a, int b) { return a & ~b; }
        __attribute__ ((target ("popcnt"))) int g (int a) { return __builtin_popcount (a); }
        int plain (int a) { return a + 1; }
        __attribute__ ((target ("bmi"))) int h (int a) { return a & -a; }
        __attribute__ ((target ("lzcnt"))) int i (int a) { return __builtin_clz (a); }"#;
    fs::write(directory.path().join("t.c"), source).unwrap();
    // The driver is a script that counts how often a server is started inside a function.
    let gcc = crate::support::toolchain_path("x86_64-12");
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in *insnfuzz-function=*) echo >>starts; esac\nexec {} \"$@\"\n",
        shlex::try_quote(gcc.to_str().unwrap()).unwrap()
    );
    fs::write(directory.path().join("gcc"), script).unwrap();
    duct::cmd!("chmod", "+x", "gcc").dir(directory.path()).run().unwrap();
    let tree = crate::support::toolchain_path("x86_64-12 --tree");
    let words = ["diff", "t.c", "--json", "--gcc", "./gcc", "--source", tree.to_str().unwrap(), "--", "-O2"];
    let summary =
        crate::support::insnfuzz_with(directory.path(), words.into_iter(), "").json(0).pop().unwrap();
    assert_eq!([&summary["mismatched"], &summary["stale"], &summary["functions"]], [0, 0, 5]);
    assert_eq!(summary["agreed"], summary["checked"]);
    assert_eq!(fs::read_to_string(directory.path().join("starts")).unwrap(), "\n");
}

#[test]
fn branches_are_measured_across_an_asm_with_two_outputs() {
    let source = r#"int g (void); int f (int a, int b) { if (a) { asm ("" : "+r" (a), "+r" (b)); return g () + a + b; } return 7; }"#;
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("t.c"), source).unwrap();
    let summary =
        insnfuzz(directory.path(), "diff t.c --json --gcc riscv64-14 -- -O2", "").json(0).pop().unwrap();
    assert_eq!(summary["agreed"], summary["checked"]);
}

#[test]
fn insns_of_real_dumps_get_the_pattern_that_gcc_compiled_them_with() {
    // `*movsi_xor` comes first and would match with a clobber added.
    let input = "(set (reg:SI 0) (const_int 0))
        (set (mem/v:BLK (scratch:DI)) (unspec:BLK [(mem/v:BLK (scratch:DI))] UNSPEC_MEMORY_BLOCKAGE))";
    let rows = insnfuzz(Path::new("."), "asm - --json --gcc x86_64-12", input).json(0);
    assert_eq!([&rows[0]["pattern"], &rows[1]["pattern"]], ["*movsi_internal", "*memory_blockage"]);
    assert_eq!(insnfuzz(Path::new("."), "diff - --gcc x86_64-12", input).status, 0);
}

#[test]
fn a_target_attribute_can_make_modes_scalable() {
    let source = r#"#pragma riscv intrinsic "vector"
        __attribute__ ((target ("arch=+v"))) vint32m1_t f (vint32m1_t a, unsigned long n)
        { return __riscv_vadd_vv_i32m1 (a, a, n); }"#;
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("t.c"), source).unwrap();
    let summary = insnfuzz(directory.path(), "diff t.c --check recog,asm --json --gcc riscv64-14 -- -O2", "")
        .json(0)
        .pop()
        .unwrap();
    assert_eq!([&summary["agreed"], &summary["accepted"]], [&summary["checked"]; 2]);
}

#[test]
fn a_pointer_in_the_frame_register_has_no_known_alignment() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("t.c"), "short last; void note (short **from) { last = **from; }")
        .unwrap();
    let others = "ax bx cx dx si di 8 9 10 11 12 13 14 15".split(' ').map(|name| format!(" -ffixed-r{name}"));
    let line = format!("diff t.c --check asm --json --gcc x86_64-12 -- -Os{}", others.collect::<String>());
    let summary = insnfuzz(directory.path(), &line, "").json(0).pop().unwrap();
    assert_eq!([&summary["mismatched"], &summary["unsupported"]], [0, 1]);
}
