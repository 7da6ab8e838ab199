//! What the reader of logs finds, without a compiler.

use std::path::Path;

use insnfuzz_explain::log::{Kind, failures};
use insnfuzz_harness::generate::{Dice, Stream};

const ICE: &str = "a.c: In function 'f':\na.c:4:1: error: unrecognizable insn:\n(insn 6 3 7 2 (set (reg:SI 73)\n        (const_int 2048 [0x800])) \"a.c\":3:9 discrim 1 -1\n     (nil))\nduring RTL pass: vregs\na.c:4:1: internal compiler error: in extract_insn, at recog.cc:2791\n";

#[test]
fn an_old_log_has_no_column_and_no_pass() {
    let log = "t.c: In function `g':\nt.c:9: error: insn does not satisfy its constraints:\n(insn:HI 21 20 22 2 t.c:7 (set (reg:SI 0 ax [61])\n (unspec:SI [(reg:SI 1 dx)] 15)) 47 {*movsi_1} (nil))\nt.c:9: internal compiler error: in reload_cse_simplify_operands, at postreload.c:396\n";
    let [failure] = &failures(log)[..] else { panic!() };
    let insn = failure.insn.as_ref().unwrap();
    assert_eq!(
        (failure.kind, &failure.pass, failure.function.as_deref()),
        (Kind::Constraints, &None, Some("g"))
    );
    assert_eq!((insn.uid, insn.name.as_deref()), (Some(21), Some("*movsi_1")));
    assert_eq!(insn.pattern, "(set (reg:SI 0 ax [61]) (unspec:SI [(reg:SI 1 dx)] 15))");
}

#[test]
fn a_spill_failure_is_one_failure() {
    let log = "t.c:5:1: error: unable to find a register to spill\nt.c:5:1: error: this is the insn:\n(insn 9 8 10 2 (set (reg:SI 90) (reg:SI 91)) 75 {*movsi_internal} (nil))\n";
    for end in [
        "t.c:5: confused by earlier errors, bailing out\n",
        "t.c:5:1: internal compiler error: in lra_split_hard_reg_for, at lra-assigns.cc:1871\n",
    ] {
        assert_eq!(
            failures(&format!("{log}{end}")).iter().map(|failure| failure.kind).collect::<Vec<_>>(),
            [Kind::Spill]
        );
    }
}

#[test]
fn a_paste_that_stops_early_is_cut_short() {
    let end = ICE.find("[0x800]").unwrap();
    for log in [
        &ICE[..end],
        &ICE[..ICE.find("(insn").unwrap()],
        &format!("{}...\n{}", &ICE[..end], &ICE[ICE.find("during").unwrap()..]),
    ] {
        assert!(matches!(&failures(log)[..], [failure] if failure.is_cut_short), "{log}");
    }
    assert!(!failures(&ICE[..ICE.find("\"a.c\"").unwrap()])[0].is_cut_short);
}

#[test]
fn flags_come_from_the_command_for_the_failing_file_and_name_no_file() {
    let commands = "riscv64-linux-gnu-gcc-14 -O2 -march=rv64gcv -fplugin=/x.so -fdump-rtl-all -I inc \\\n  --param max-unroll-times=2 -c src/a.c -o a.o\ngcc -Os -c b.c\n";
    let padding = "checking for something... yes\n".repeat(20_000);
    for log in
        [format!("{commands}{ICE}"), format!("{}{padding}{ICE}{padding}", commands.replace("\\\n", ""))]
    {
        let invocation = &failures(&log)[0].invocation;
        assert_eq!(
            invocation.flags.as_deref().unwrap(),
            ["-O2", "-march=rv64gcv", "--param=max-unroll-times=2"]
        );
        assert_eq!((invocation.cpu.as_deref(), invocation.major_version), (Some("riscv64"), Some(14)));
    }
}

#[test]
fn the_configure_line_gives_defaults() {
    let banner = "Target: riscv32-unknown-elf\nConfigured with: ../configure --with-arch=rv32imc_zbs --with-abi=ilp32\ngcc version 12.2.0 (g2ee5e43)\n";
    let invocation = &failures(&format!("{banner}  CC a.o\n{ICE}"))[0].invocation;
    assert_eq!(invocation.configured, ["-march=rv32imc_zbs", "-mabi=ilp32"]);
    assert_eq!((&invocation.flags, invocation.cpu.as_deref()), (&None, Some("riscv32")));
}

#[test]
fn jobs_with_tags_of_their_own_are_told_apart() {
    let other = ICE.replace("2048", "7");
    let log: String =
        ICE.lines().zip(other.lines()).map(|(a, b)| format!("[left] {a}\n[right] {b}\n")).collect();
    let patterns: Vec<String> =
        failures(&log).into_iter().map(|failure| failure.insn.unwrap().pattern).collect();
    assert_eq!(
        patterns,
        ["(set (reg:SI 73) (const_int 2048 [0x800]))", "(set (reg:SI 73) (const_int 7 [0x800]))"]
    );
}

#[test]
fn the_reader_survives_changes_to_its_seeds() {
    let (corpus, mut stream) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("../../corpora/log"), Stream::new(1));
    for path in insnfuzz_harness::stored::entries(&corpus).unwrap() {
        let seed = std::fs::read(path).unwrap();
        assert!(insnfuzz_explain::fuzz::log(&seed));
        for _ in 0..400 {
            insnfuzz_explain::fuzz::log(&Dice::new(&stream.bytes::<16>()).spliced(&seed));
        }
    }
}
