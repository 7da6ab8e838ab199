use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_rtl::Icode;

use crate::TOOLCHAINS;

#[test]
fn insn_data_is_a_subsequence_of_the_patterns_and_the_rest_are_off() {
    for name in TOOLCHAINS {
        let workspace = Workspace::open(&Setup::for_compiler(name)).unwrap();
        let compiler = workspace.compiler().unwrap();
        let real = compiler.insn_data().unwrap();
        for flags in compiler.flag_sets() {
            let mut engine = workspace.engine(&flags).unwrap();
            // A pattern that is on but not in the compiler would be among the differences.
            let check = workspace.source_check(&mut engine).unwrap();
            assert_eq!(check.differences(), [], "{name} {flags:?}");
            let paired: Vec<_> =
                (1..real.len() as u32).map(|code| check.to_source(Icode(code)).unwrap()).collect();
            assert!(paired.is_sorted_by(|a, b| a < b));
            for (&icode, row) in paired.iter().zip(&real[1..]) {
                assert_eq!(engine.port.md.pattern_name(icode), row.name);
            }
        }
    }
}
