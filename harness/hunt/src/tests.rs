//! The parts of a hunt, on the real compilers.

use insnfuzz_harness::expansion::read_expressions;
use insnfuzz_harness::generate::Stream;
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_oracle::batch::Mishap;

use crate::assembler::Complaint;
use crate::c::{OptabUse, Vocabulary};
use crate::compile::{Verdict, compile, with_file};

fn words(flags: &str) -> Vec<String> {
    flags.split(' ').map(String::from).collect()
}

#[test]
fn a_function_that_fails_costs_a_batch_only_itself() {
    let compiler = Setup::for_compiler("riscv64-12").compiler().unwrap();
    let source = r#"
        int first (int a) { return a + 1; }
        void crashes (int a) { __asm__ volatile ("%A0" : : "r" (a)); }
        int wrong (void) { return undeclared; }
        void impossible (int a) { __asm__ volatile ("%0" : : "I" (a)); }
        int last (int a) { return a + 2; }"#;
    let batch = compiler.compile_batch(&words("-O2"), source).unwrap();
    assert!(batch.is_whole && batch.assembly.contains("\nfirst:") && batch.assembly.contains("\nlast:"));
    assert_eq!([&batch.mishaps["wrong"], &batch.mishaps["impossible"]], [&Mishap::Refused; 2]);
    let Mishap::Crashed { log, frames } = &batch.mishaps["crashes"] else { panic!("{batch:?}") };
    assert!(log.contains("during RTL pass: final") && frames.contains(&"output_operand".into()), "{log}");
    assert_eq!(batch.mishaps.len(), 3);
}

#[test]
fn rtl_is_lifted_to_c_and_to_gimple_that_reach_its_pattern() {
    std::thread::Builder::new()
        .stack_size(insnfuzz_harness::campaign::STACK_BYTES)
        .spawn(lift)
        .unwrap()
        .join()
        .unwrap();
}

fn lift() {
    let (workspace, flags) =
        (Workspace::open(&Setup::for_compiler("x86_64-12")).unwrap(), words("-O2 -march=sapphirerapids"));
    let (compiler, mut engine) = (workspace.compiler().unwrap(), workspace.engine(&flags).unwrap());
    let vocabulary = Vocabulary::new(compiler, &flags, Some(&mut engine)).unwrap();

    let insn =
        read_expressions(&mut engine, "(set (reg:DI 100) (and:DI (not:DI (reg:DI 101)) (reg:DI 102)))")
            .unwrap();
    let mut stream = Stream::new(1);
    let functions: Vec<_> =
        (0..8).filter_map(|_| vocabulary.lifted_insns(&mut stream, &engine.rtl, &insn)).collect();
    let compiled = compile(compiler.stock(&flags), "", &functions).unwrap();
    assert!(compiled.verdicts.iter().all(|verdict| matches!(verdict, Verdict::Compiled)));
    let patterns = compiler.insn_data().unwrap();
    assert!(compiled.usage.iter().any(|used| patterns[used.icode.index()].name == "*andndi_1"));

    let definitions = std::fs::read_to_string(workspace.tree.root.join("gcc/internal-fn.def")).unwrap();
    let flags = [&flags[..], &words("-fgimple")].concat();
    for (optab, mode, operands, mnemonic) in [
        ("cond_smax", "V16SI", "(reg:V16SI 100) (mem:V16SI (reg:DI 101)) (reg:V16SI 102)", "vpmaxsd"),
        ("smul", "V2DF", "(subreg:V2DF (reg:V4SI 100) 0) (reg:V2DF 101)", "vmulpd"),
        ("add", "V2DI", "(reg:V2DI 100) (const_vector:V2DI [(const_int 1) (const_int -2)])", "vpaddq"),
        ("ashl", "DI", "(subreg:DI (reg:TI 100) 0) (const_int 9)", "sal"),
        ("sqrt", "SF", "(mem:SF (reg:DI 101))", "vsqrtss"),
    ] {
        let operands = read_expressions(&mut engine, operands).unwrap();
        let used =
            OptabUse { optab: optab.into(), mode: engine.rtl.modes().by_name(mode).unwrap(), operands };
        let text = vocabulary.gimple(&engine.rtl, &used, &definitions).unwrap();
        let output = with_file(&text, |source| Ok(compiler.stock(&flags).assembly(source)?)).unwrap();
        assert!(
            output.succeeded() && output.stdout.contains(mnemonic),
            "{text}{}{}",
            output.stderr,
            output.stdout
        );
    }
}

#[test]
fn a_complaint_about_a_number_is_the_same_for_any_number() {
    let [first, second] = ["f8000000", "ffffffff"]
        .map(|value| Complaint(format!("value of {value} too large for field of 2 bytes")));
    assert!(first.is_about_operand() && first.sort() == second.sort());
    assert!(!Complaint("illegal operands `fsflags 3'".into()).is_about_operand());
    assert_eq!(Complaint("unrecognized opcode `xy.add.w a0,a1'".into()).unknown_family(), Some("xy"));
    assert!(Complaint("illegal operands `xy.get a0,a1,-20'".into()).quotes_immediate());
    let gated = Complaint("unrecognized opcode `rol a0,a0,a1', extension `zbb' required".into());
    assert_eq!((gated.is_unknown_mnemonic(), gated.missing_extension()), (false, Some("`zbb'")));
}
