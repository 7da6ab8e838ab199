//! Seeds faults at random in the templates and splits of copies of the riscv port, and counts those that are caught.
//!
//! `cargo bench --bench seeded -- [COUNT [SEED]]`. The original only picks the definitions: those that the flags enable,
//! that have no unspec and that are not under suspicion already. The checks get the altered tree alone.

mod alter;
#[path = "../../../explain/benches/faults/tree.rs"]
mod tree;

use std::collections::{BTreeMap, BTreeSet};

use alter::Fault;
use anyhow::Result;
use insnfuzz_harness::diff::STACK_BYTES;
use insnfuzz_harness::finding::Location;
use insnfuzz_harness::generate::{Dice, Effort, Generator, Splits, Stream};
use insnfuzz_harness::session::{Session, Setup, Workspace};
use insnfuzz_md::Span;
use insnfuzz_oracle::simulator::Simulator;
use insnfuzz_semantics::reach::Sort;
use insnfuzz_semantics::{Semantics, Subject};

const PORTS: [(&str, &str); 4] = [
    ("riscv64-12", "-O2 -march=rv64gc_zba_zbb_zbc_zbs -mabi=lp64d"),
    ("riscv64-14", "-O2 -march=rv64gc_zba_zbb_zbs_zicond -mabi=lp64d"),
    ("riscv64-12", "-O2 -march=rv64gc -mabi=lp64d"),
    ("riscv64-14", "-O2 -march=rv32gc_zba_zbb_zbs -mabi=ilp32d"),
];
/// Insns, and as many sequences: what one round of a hunt checks.
const CHECKS: usize = 3000;

fn main() -> Result<()> {
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run)?.join().expect("it does not panic")
}

/// Where the definitions are that come under suspicion.
fn suspected(session: &mut Session) -> Result<BTreeSet<Location>> {
    let simulator = Simulator::open(session.compiler.stock(&session.flags), None)?;
    let (mut semantics, generator) = (
        Semantics::new(session, Some(simulator), Stream::new(1))?,
        &mut Generator::new(&mut session.engine, Effort::Gradual),
    );
    let subject = &mut Subject { session, generator };
    semantics.check_sequences(subject, CHECKS)?;
    semantics.check_insns(subject, CHECKS, |_| true)?;
    Ok(semantics
        .own_suspects()
        .filter_map(|(_, suspect)| Some(suspect.culprit.as_ref()?.location.clone()))
        .collect())
}

fn definitions(session: &mut Session) -> Result<Vec<Span>> {
    let (known, engine) = (suspected(session)?, &mut session.engine);
    let (port, generator) = (engine.port.clone(), Generator::new(engine, Effort::Gradual));
    let scalar = generator.enabled().iter().filter(|&&icode| Sort::of(&port.md, icode) == Sort::Scalar);
    let mut spans: BTreeSet<Span> = scalar.map(|&icode| port.md.pattern(icode).span).collect();
    let is_plain_split = |&&span: &&Span| {
        port.md.files.excerpt(span).starts_with("(define_split")
            && !port.md.files.excerpt(span).contains("unspec")
    };
    spans.extend(Splits::new(engine, &generator).definitions().iter().filter(is_plain_split));
    Ok(spans.into_iter().filter(|&span| !known.contains(&Location::of_span(&port, span))).collect())
}

fn run() -> Result<()> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let number =
        |index: usize, default| arguments.get(index).map_or(Ok(default), |text| text.parse::<usize>());
    let (count, mut stream) = (number(0, 120)?, Stream::new(number(1, 1)? as u64));
    let mut tally = BTreeMap::<String, [usize; 2]>::new();
    for (index, (gcc, flags)) in PORTS.into_iter().enumerate() {
        let setup = Setup { flags: flags.split(' ').map(String::from).collect(), ..Setup::for_compiler(gcc) };
        let mut original = Workspace::open(&setup)?.session(&setup.flags)?;
        let (spans, port) = (definitions(&mut original)?, original.engine.port.clone());
        let all: String = spans.iter().map(|&span| port.md.files.excerpt(span)).collect();
        for number in (index..count).step_by(PORTS.len()) {
            let (fault, folder) = (Fault::ALL[number / PORTS.len() % Fault::ALL.len()], tempfile::tempdir()?);
            let (span, altered) = loop {
                let bytes = stream.bytes::<64>();
                let dice = &mut Dice::new(&bytes);
                let span = dice.pick(&spans);
                if let Some(altered) = fault.alter(port.md.files.excerpt(span), &all, dice) {
                    break (span, altered);
                }
            };
            let (file, old, location) =
                (port.md.files.get(span.file), port.md.files.excerpt(span), Location::of_span(&port, span));
            let mut text = file.text.to_string();
            text.replace_range(span.start as usize..span.start as usize + old.len(), &altered);
            let source = Some(tree::copy_with(&port.root, folder.path(), &file.path, &text)?);
            let is_caught =
                suspected(&mut Workspace::open(&Setup { source, ..setup.clone() })?.session(&setup.flags)?)?
                    .contains(&location);
            for key in [format!("{fault:?}"), "all".into()] {
                let counts = tally.entry(key).or_default();
                *counts = [counts[0] + 1, counts[1] + usize::from(is_caught)];
            }
            if !is_caught {
                println!("not caught: {number}, {gcc} {flags}, {location}");
                old.lines()
                    .zip(altered.lines())
                    .filter(|(old, new)| old != new)
                    .for_each(|(old, new)| println!("  - {}\n  + {}", old.trim(), new.trim()));
            }
        }
    }
    println!("{:12} faults  caught", "");
    tally.iter().for_each(|(key, [all, caught])| println!("{key:12} {all:6} {caught:7}"));
    Ok(())
}
