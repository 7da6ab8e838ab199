//! The reader and the printer on every dump that the real compilers write.

use insnfuzz_backend::Engine;
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_rtl::Reader;

/// Without white space, and without the decimal form of a floating constant, whose length is a matter of taste.
fn essence(text: &str) -> String {
    let mut words = text.split_whitespace();
    let mut kept = String::new();
    while let Some(word) = words.next() {
        kept += word;
        if word.contains("(const_double") {
            words.next();
        }
    }
    kept
}

#[test]
fn every_dump_is_read_and_its_patterns_print_as_gcc_printed_them() {
    for (gcc, flags) in [
        ("riscv64-12", "-O2"),
        ("x86_64-12", "-O3 -march=sapphirerapids"),
        ("riscv64-14", "-O3 -march=rv64gcv"),
    ] {
        let flags: Vec<String> = flags.split(' ').map(String::from).collect();
        let (workspace, directory) =
            (Workspace::open(&Setup::for_compiler(gcc)).unwrap(), tempfile::tempdir().unwrap());
        let Engine { rtl, names, .. } = &mut workspace.engine(&flags).unwrap();
        let compile = workspace.compiler().unwrap().command(&flags).directory(directory.path());
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compilers/awkward.c");
        compile.args(["-g", "-S", "-fdump-rtl-all-details", source]).read().unwrap();

        let mut insns = 0;
        for path in directory.path().read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
            let lines: Vec<&str> = text.lines().collect();
            let (mut reader, mark) = (Reader::new(text.as_bytes()), rtl.mark());
            while text.contains(";; Function ")
                && let Some(function) =
                    reader.next_function(rtl, names).unwrap_or_else(|error| panic!("{path:?}:{error}"))
            {
                for pair in function.insns.windows(2).filter(|pair| rtl.code(pair[0].insn).is_real_insn()) {
                    let original = lines[pair[0].line as usize - 1..pair[1].line as usize - 1].join("\n");
                    let printed = rtl.display(rtl.pattern(pair[0].insn), names).to_string();
                    assert!(
                        essence(&original).contains(&essence(&printed)),
                        "{path:?}:\n{original}\n{printed}"
                    );
                    insns += 1;
                }
                rtl.release(mark);
            }
        }
        assert!(insns > 5000, "{gcc}: {insns}");
    }
}
