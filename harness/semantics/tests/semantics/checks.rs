use std::cell::RefCell;

use insnfuzz_harness::finding::{Confirmed, Finding, FindingId, FindingKind, FindingStore};
use insnfuzz_harness::fuzz::COUNTERS;
use insnfuzz_harness::generate::{Effort, Generator, Stream};
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_oracle::process::Command;
use insnfuzz_oracle::simulator::Simulator;
use insnfuzz_semantics::fuzz::SemanticsFuzzer;
use insnfuzz_semantics::{Ledger, Semantics, Subject, still_fails, strict_flags};

use crate::setup;

#[derive(Default)]
struct Findings(RefCell<Vec<Finding>>);

impl Ledger for Findings {
    fn is_known(&self, _: &FindingId, _: Confirmed) -> anyhow::Result<bool> {
        Ok(false)
    }

    fn save(&self, finding: Finding) -> anyhow::Result<()> {
        self.0.borrow_mut().push(finding);
        Ok(())
    }

    fn may_shrink(&self) -> bool {
        true
    }
}

/// Checks the patterns with these names, or all, and then does `more`.
fn check(
    setup: &Setup,
    names: &[&str],
    count: usize,
    more: impl FnOnce(&mut Semantics, &mut Subject, &[String]),
) -> Semantics {
    let session = &mut Workspace::open(setup).unwrap().session(&setup.flags).unwrap();
    let simulator = Simulator::open(session.compiler.stock(&setup.flags), None).unwrap();
    let (port, flags) = (session.engine.port.clone(), strict_flags(&simulator, &setup.flags, |_| false));
    let mut semantics = Semantics::new(session, Some(simulator), Stream::new(1)).unwrap();
    let generator = &mut Generator::new(&mut session.engine, Effort::Gradual);
    let subject = &mut Subject { session, generator };
    semantics
        .check_insns(subject, count, |icode| names.is_empty() || names.contains(&port.md.pattern_name(icode)))
        .unwrap();
    more(&mut semantics, subject, &flags);
    semantics
}

fn culprits(semantics: &Semantics) -> Vec<&str> {
    semantics.own_suspects().map(|(_, suspect)| &suspect.culprit.as_ref().unwrap().name[..]).collect()
}

#[test]
fn a_wrong_split_is_confirmed_by_a_program_that_its_own_script_runs() {
    let (setup, findings) = (setup("riscv64-14", "-O2 -march=rv64gc_zbb"), Findings::default());
    let semantics = check(&setup, &["*minmax"], 200, |semantics, subject, flags| {
        semantics.lift_suspects(subject.session, flags, &findings).unwrap()
    });
    let [finding] = &findings.0.into_inner()[..] else { panic!("{:?}", culprits(&semantics)) };
    assert_eq!(
        (finding.kind, finding.confirmed, &finding.blame[0][..]),
        (FindingKind::WrongCode, Confirmed::C, "*minmax")
    );
    let out = tempfile::tempdir().unwrap();
    let folder = FindingStore::new(out.path()).save(finding).unwrap();
    let ending = Command::new(&finding.command[0])
        .args(&finding.command[1..])
        .directory(folder)
        .output()
        .unwrap()
        .ending;
    assert_eq!(ending.to_string(), "exit status 1");
    let fails = |flag: &str| {
        still_fails(
            semantics.simulator().unwrap(),
            &[flag.into(), "-march=rv64gc_zbb".into()],
            &finding.reproducer_text,
        )
        .unwrap()
    };
    assert_eq!([fails("-O2"), fails("-O0")], [Some(true), Some(false)]);
}

#[test]
fn faults_in_a_tree_that_is_not_built_are_caught() {
    let (mut setup, folder) = (setup("riscv64-12", "-O2 -march=rv64gc"), tempfile::tempdir().unwrap());
    let root = Workspace::open(&setup).unwrap().tree.root;
    let file = root.join("gcc/config/riscv/riscv.md");
    let text = std::fs::read_to_string(&file)
        .unwrap()
        .replace("mulw\\t", "mul\\t")
        .replace("fsub.<fmt>\\t%0,%1,%2", "fsub.<fmt>\\t%0,%2,%1");
    let text = text.replacen(
        "(lshiftrt:DI (match_dup 0) (const_int 32))",
        "(ashiftrt:DI (match_dup 0) (const_int 32))",
        1,
    );
    setup.source = Some(crate::tree::copy_with(&root, folder.path(), &file, &text).unwrap());
    let names = ["mulsi3", "subdf3", "*zero_extendsidi2_internal", "adddi3", "*branchdi"];
    assert_eq!(
        culprits(&check(&setup, &names, 100, |_, _, _| ())),
        ["*zero_extendsidi2_internal", "mulsi3", "sub<mode>3"]
    );
}

#[test]
fn right_code_passes_without_a_library_for_its_flags() {
    let (setup, findings) = (setup("riscv64-12", "-O1 -march=rv32i -mabi=ilp32"), Findings::default());
    let semantics = check(
        &setup,
        &["addsi3", "*movsi_internal", "*branchsi", "zero_extendqisi2"],
        100,
        |semantics, subject, flags| {
            semantics.check_formulas(subject, flags, 60, |_| true, &findings).unwrap();
            semantics.check_program(subject.session, flags, 8, &findings).unwrap();
        },
    );
    assert!(
        !semantics.simulator().unwrap().has_libgcc
            && semantics.suspects.is_empty()
            && findings.0.into_inner().is_empty()
    );
    let count = |name| semantics.counts.get(name);
    assert!(
        semantics.checked.len() >= 4
            && count("functions_run") > 25
            && count("programs_run") == 1
            && count("functions_not_reproduced") == 0,
        "{:?}",
        semantics.counts
    );
}

#[test]
fn the_condition_register_is_seen_through_branches() {
    let (names, mut readers) = (["*cmpdi_1", "*setcc_qi", "*movdicc_noc", "*pushdi2_rex64"], 0);
    let semantics = check(&setup("x86_64-12", "-O2 -masm=intel"), &names, 2048, |semantics, subject, _| {
        let md = &subject.session.engine.port.md;
        readers = semantics.checked.iter().filter(|&&icode| names.contains(&md.pattern_name(icode))).count();
    });
    assert_eq!((readers, culprits(&semantics)), (names.len(), vec![]));
}

#[test]
fn the_fuzz_target_compares_results() {
    let (out, mut stream, mut counters) =
        (tempfile::tempdir().unwrap(), Stream::new(1), Box::new([0; COUNTERS]));
    let mut fuzzer = SemanticsFuzzer::new(&setup("riscv64-12", "-O2 -march=rv64gc"), out.path()).unwrap();
    let compared = (0..100).map(|_| fuzzer.run(&stream.bytes::<256>(), &mut counters).unwrap()).last();
    assert!(compared > Some(100) && counters.iter().any(|&count| count > 0));
}
