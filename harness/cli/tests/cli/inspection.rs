//! `show regs|modes|hooks|ifn` and `simplify`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{edited_files, edited_tree, insnfuzz, insnfuzz_with, toolchain_path};

fn show(directory: &Path, line: &str) -> Vec<Value> {
    insnfuzz(directory, &format!("show --json {line}"), "").json(0)
}

fn call(directory: &Path, arguments: &[&str]) -> Value {
    insnfuzz_with(directory, ["show", "hooks", "--json"].iter().chain(arguments).copied(), "")
        .json(0)
        .remove(0)
}

fn row<'a>(rows: &'a [Value], key: &str, value: &str) -> &'a Value {
    rows.iter().find(|row| row[key] == value).unwrap_or_else(|| panic!("no {key} {value} in {rows:?}"))
}

#[test]
fn registers_and_modes_follow_the_flags() {
    let here = Path::new(".");
    let rows = show(here, "regs -- -march=rv32e -mabi=ilp32e -ffixed-s1");
    let traits = |name| ["fixed", "call_used", "argument"].map(|key| row(&rows, "name", name)[key] == true);
    assert_eq!(
        [traits("a0"), traits("s0"), traits("s1")],
        [[false, true, true], [false; 3], [true, true, false]]
    );
    assert_eq!(
        (&row(&rows, "name", "s2")["fixed"], &row(&rows, "name", "sp")["base_value"]),
        (&json!(true), &json!("unique"))
    );
    assert!(
        row(&rows, "name", "a0")["modes"].as_array().unwrap().contains(&json!({ "mode": "DI", "nregs": 2 }))
    );
    assert_eq!(row(&rows, "pointer", "hard_frame")["register"], "s0");
    assert_eq!(
        row(&rows, "kind", "elimination"),
        &json!({ "kind": "elimination", "from": "arg", "to": "sp", "allowed": true })
    );

    let rows = show(here, "regs --gcc x86_64-12 -- -m32");
    let reloads: Vec<_> =
        rows.iter().filter(|row| row["class"] == "GENERAL_REGS" && row["direction"] == "store").collect();
    assert!(
        reloads.iter().any(|row| row["mode"] == "QI" && row["intermediate_class"] == "Q_REGS"),
        "{reloads:?}"
    );

    let rows = show(here, "modes");
    assert_eq!(
        (&row(&rows, "mode", "DI")["has_move"], &row(&rows, "mode", "TI")["has_move"]),
        (&json!(true), &json!(false))
    );
    assert_eq!(
        (&row(&rows, "mode", "DC")["size"], &row(&rows, "mode", "DC")["units"]),
        (&json!(16), &json!(2))
    );
    insnfuzz(here, "show regs GR_REG", "").is_refused_with(&["GR_REGS"]);
}

#[test]
fn a_hook_is_found_called_and_traced_in_an_edited_tree() {
    let directory = tempfile::tempdir().unwrap();
    let (at, address) = (directory.path(), "(plus:DI (reg:DI sp) (const_int 4096))");
    let rows = show(at, "hooks");
    let hook = row(&rows, "macro", "TARGET_RTX_COSTS");
    let (file, line) = hook["source"].as_str().unwrap().split_once(':').unwrap();
    let text = fs::read_to_string(toolchain_path("riscv64-12 --tree").join(file)).unwrap();
    assert!(text.lines().nth(line.parse::<usize>().unwrap() - 1).unwrap().starts_with("riscv_rtx_costs ("));
    assert_eq!(
        (&hook["is_default"], &row(&rows, "hook", "lra_p")["is_default"]),
        (&json!(false), &json!(true))
    );

    let refused = call(at, &["legitimate_address_p", "DI", address]);
    assert!(
        refused["result"] == false && refused["trace"].as_str().unwrap().contains("riscv_valid_offset_p"),
        "{refused}"
    );
    let cost = call(at, &["TARGET_RTX_COSTS", "(mult:DI (reg:DI a0) (reg:DI a1))", "DI", "set", "1", "true"]);
    assert_eq!(cost["stored"]["total"], "16");
    assert_eq!(call(at, &["hard_regno_mode_ok", "fa0", "SI"])["result"], false);
    assert_eq!(
        call(at, &["legitimize_address", address, address, "DI"])["emitted"].as_array().unwrap().len(),
        2
    );
    assert_eq!(call(at, &["print_operand", "(const_int 0)", "'z'"])["printed"], "zero");
    // This default asks whether the port has a pattern with `#ifdef`.
    assert_eq!(call(at, &["float_exceptions_rounding_supported_p", "--call"])["result"], true);
    // This one has `case` labels from a header that GCC's build makes.
    let sine = call(at, &["--gcc", "riscv64-14", "libm_function_max_error", "CFN_BUILT_IN_SINF", "SF"]);
    assert_eq!(sine["result"], 1);
    insnfuzz(at, "show hooks rtx_costs DI", "").is_refused_with(&["TARGET_RTX_COSTS takes", "argument 1"]);
    insnfuzz(at, "show hooks mangle_type 1", "").is_refused_with(&["const_tree"]);

    edited_tree(at, "riscv.cc", "if (!const_arith_operand (x, Pmode))", "if (!CONST_INT_P (x))");
    assert_eq!(call(at, &["--source", "tree", "legitimate_address_p", "DI", address])["result"], true);
    let checked =
        insnfuzz(at, "show hooks legitimate_address_p --check --count 500 --source tree --json", "").json(1);
    assert!(
        checked[0]["mismatch"].as_str().unwrap().contains("the engine gives true, and the compiler false")
    );
}

#[test]
fn an_internal_function_shows_its_modes_even_if_it_is_new() {
    let directory = tempfile::tempdir().unwrap();
    let at = directory.path();
    let modes = |row: &Value, key: &str| {
        row[key].as_array().unwrap().iter().map(|support| support["modes"][0].clone()).collect::<Vec<_>>()
    };
    let popcount = &show(at, "ifn popcount -- -march=rv32gc_zbb -mabi=ilp32")[0];
    assert_eq!(
        (modes(popcount, "supported"), modes(popcount, "unsupported")),
        (vec![json!("SI")], vec![json!("DI")])
    );
    assert_eq!(popcount["unsupported"][0]["false_condition"], "TARGET_64BIT && TARGET_ZBB");

    let (optab, function) = ("OPTAB_D (fmax_optab,", "DEF_INTERNAL_INT_FN (CLRSB,");
    let pattern = "(define_insn \"twirl<mode>2\" [(set (match_operand:ANYF 0 \"register_operand\" \"=f\")
        (neg:ANYF (match_operand:ANYF 1 \"register_operand\" \"f\")))] \"TARGET_HARD_FLOAT\" \"twirl\")\n(include \"sync.md\")";
    edited_files(
        at,
        &[
            ("gcc/optabs.def", optab, &format!("OPTAB_D (twirl_optab, \"twirl$a2\")\n{optab}")),
            (
                "gcc/internal-fn.def",
                function,
                &format!("DEF_INTERNAL_OPTAB_FN (TWIRL, ECF_CONST, twirl, unary)\n{function}"),
            ),
            ("gcc/config/riscv/riscv.md", "(include \"sync.md\")", pattern),
        ],
    );
    let rows = show(at, "ifn --source tree -- -march=rv64imafc -mabi=lp64f");
    let twirl = row(&rows, "ifn", "TWIRL");
    assert_eq!(
        (&twirl["optab"], modes(twirl, "supported"), modes(twirl, "unsupported")),
        (&json!("twirl"), vec![json!("SF")], vec![json!("DF")])
    );
    assert_eq!(show(at, "ifn popcount --check --source tree -- -march=rv64gc_zbb")[0]["mismatched"], 0);
}

const SUMS: &str = "int f (int x, int y) { int t = x + y; return t < y; }
    int g (unsigned x, unsigned y) { unsigned t = x + y; return t < y; }\n";

/// The lines that the stock compiler's dumps name, each once.
fn dumped_rules(directory: &Path, source: &str) -> Vec<Value> {
    fs::write(directory.join("t.c"), source).unwrap();
    let arguments =
        ["-O2", "-S", "t.c", "-fdump-tree-ccp1-folding=ccp", "-fdump-tree-forwprop1-folding=forwprop"];
    duct::cmd(toolchain_path("riscv64-12"), arguments).dir(directory).run().unwrap();
    let dumps = ["ccp", "forwprop"].map(|name| fs::read_to_string(directory.join(name)).unwrap()).concat();
    let lines = dumps.lines().filter_map(|line| {
        line.strip_prefix("Applying pattern match.pd:")?.split(',').next()?.parse::<u32>().ok()
    });
    lines.collect::<std::collections::BTreeSet<_>>().into_iter().map(Value::from).collect()
}

#[test]
fn simplify_names_the_rules_of_the_compilers_dumps() {
    let directory = tempfile::tempdir().unwrap();
    for source in [
        SUMS,
        "short f (short x, short y) { int a = x; int b = y; int c = a & b; return c; }",
        "unsigned f (unsigned x) { unsigned c = 8; return x % c; }",
        "int f (int x, int y) { int t = x - y; if (t == 0) return 3; return 4; }",
        "__attribute__ ((optimize (\"wrapv\"))) int f (int x, int y) { int t = x + y; return t < y; }
         int g (int x) { int t = ~x; return ~t; }",
        "double f (double x) { double t = -x; return -t; }",
    ] {
        let rows = insnfuzz(directory.path(), "simplify --json -", source).json(0);
        let mut ours: Vec<Value> = rows.iter().map(|row| row["rule"].clone()).collect();
        ours.sort_by_key(Value::as_u64);
        assert!(!ours.is_empty() && ours == dumped_rules(directory.path(), source), "{source}: {rows:?}");
    }
}

#[test]
fn simplify_says_why_a_rule_does_not_fire_and_sees_an_edit() {
    let directory = tempfile::tempdir().unwrap();
    let at = directory.path();
    let rule = dumped_rules(at, SUMS).remove(0);
    assert_eq!(insnfuzz(at, "simplify --json t.c", "").json(0)[0]["result"], "x_2(D) < 0");
    let others = "int operand (int x, int y) { int t = x * y; return t < y; }
        int capture (int x, int y, int z) { int t = x + y; return t < z; }
        int shared (int x, int y, int *p) { int t = x + y; *p = t; return t < y; }";
    let rows = insnfuzz(at, &format!("simplify --json --rule {rule} -"), format!("{SUMS}{others}")).json(0);
    assert_eq!(row(&rows, "function", "f")["status"], "fired");
    for (function, kind, words) in [
        ("g", "condition", "TYPE_OVERFLOW_UNDEFINED"),
        ("operand", "operand", "is not `(plus@2"),
        ("capture", "capture", "@1 is"),
        ("shared", "condition", "single_use (@2)"),
    ] {
        let reason = &row(&rows, "function", function)["reasons"][0];
        assert!(reason["kind"] == kind && reason["text"].as_str().unwrap().contains(words), "{reason}");
    }

    // This rule needs the known bits that constant propagation finds.
    let bytes = "unsigned f (unsigned x) { unsigned t = x & 255; unsigned u = t * 256; return u | t; }";
    let later = insnfuzz(at, "simplify --json --before forwprop1 -", bytes).json(0).remove(0);
    assert_eq!(later["result"], "t_2 * 257");
    let early = insnfuzz(at, &format!("simplify --rule {} -", later["rule"]), bytes).stdout;
    assert!(early.contains("tree_nonzero_bits") && early.contains("a later pass may know more"), "{early}");
    insnfuzz(at, "simplify --before forwrop t.c", "").is_refused_with(&["forwrop"]);

    let condition = "(op:c (plus:c@2 @0 @1) @1)\n  (if (ANY_INTEGRAL_TYPE_P (TREE_TYPE (@0))\n       && ";
    edited_files(at, &[("gcc/match.pd", condition, &format!("{condition}!"))]);
    let rows = insnfuzz(at, "simplify --json --source tree t.c", "").json(0);
    assert!(
        rows.iter().any(|row| row["function"] == "g" && row["rule"] == rule)
            && rows.iter().all(|row| row["function"] == "g")
    );
    insnfuzz(at, "simplify --check --json --source tree t.c", "").json(1);

    insnfuzz(at, "simplify --rule 3 t.c", "").is_refused_with(&["no rule", "match.pd:3"]);
    insnfuzz(at, "simplify missing.c", "").is_refused_with(&["missing.c"]);
    assert_eq!(insnfuzz(at, "simplify -", "int f (").status, 2);
}
