//! Runs the text of insns on given registers and memory.
//!
//! The state is an array of 32-bit words: a window of memory, a word that changes if the text jumps, and the registers.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::{Case, CaseEnd, Simulator};
use crate::error::{At, Result};
use crate::targets::Bank;

pub const WINDOW_ADDRESS: u64 = 0x2000_0000;
pub const WINDOW_BYTES: u32 = 512;
/// Every symbol is here, where the low bits of an address in the window never carry into the high ones.
pub const SYMBOLS_AT: u64 = WINDOW_ADDRESS + WINDOW_BYTES as u64 / 2;
const REGISTERS_START: u32 = WINDOW_BYTES + 64;

/// Places in the state, with their values.
pub type Words = Vec<(u32, u32)>;

/// Where a register is in the state.
#[derive(Clone, Debug)]
pub struct Slot {
    pub regno: u32,
    pub name: String,
    /// In bytes.
    pub offset: u32,
    pub bank: &'static Bank,
}

pub struct InsnTrial {
    /// It may jump to [`Bench::exit_label`].
    pub text: String,
    /// As for a [`Case`].
    pub group: u32,
    /// How each test differs from the background at its start.
    pub inputs: Vec<Words>,
}

/// The registers that can be set and read.
pub struct Bench {
    pub slots: Vec<Slot>,
    /// The state before a test's own words are put in.
    pub background: Vec<u32>,
}

impl Bench {
    /// The place of the word that changes if the text jumps.
    pub const JUMPED: u32 = WINDOW_BYTES / 4;

    /// `registers` are the numbers and names of those that the flags allow. `byte_at` gives the background.
    pub fn new(simulator: &Simulator, registers: &[(u32, &str)], byte_at: impl Fn(u64) -> u8) -> Bench {
        let (mut slots, mut end) = (Vec::<Slot>::new(), REGISTERS_START);
        for bank in simulator.machine.banks.iter().filter(|bank| simulator.holds(bank.when.as_ref())) {
            let names = bank.registers.compiled();
            for &(regno, name) in registers.iter().filter(|(_, name)| names.is_match(name)) {
                if slots.iter().all(|slot| slot.regno != regno) {
                    let offset = end.next_multiple_of(bank.bytes.max(4));
                    slots.push(Slot { regno, name: name.into(), offset, bank });
                    end = offset + bank.bytes.max(4);
                }
            }
        }
        let word = |index: u32| {
            u32::from_le_bytes([0, 1, 2, 3].map(|byte| byte_at(WINDOW_ADDRESS + u64::from(4 * index + byte))))
        };
        Bench { slots, background: (0..end.next_multiple_of(64) / 4).map(word).collect() }
    }

    pub fn slot(&self, regno: u32) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.regno == regno)
    }

    /// Stands in the text of a trial for the label that it may jump to.
    pub fn exit_label() -> &'static str {
        ".Linsnfuzz_exit"
    }

    /// The function that loads the registers and goes to a trial, and the two places where that ends.
    fn harness(&self, simulator: &Simulator) -> String {
        let (machine, size) = (simulator.machine, 4 * self.background.len() as u32);
        let line = |template: &str, slot: &Slot, offset: u32| {
            let number = slot.name.trim_start_matches(|c: char| !c.is_ascii_digit());
            format!(
                "\t{}\n",
                template
                    .replace("{name}", &slot.name)
                    .replace("{number}", number)
                    .replace("{offset}", &offset.to_string())
            )
        };
        let all = |template: fn(&Bank) -> &str, shift: u32| -> String {
            self.slots.iter().map(|slot| line(template(slot.bank), slot, slot.offset + shift)).collect()
        };
        // The caller's registers wait after the state.
        let aside = size - REGISTERS_START;
        let [save, load, store, restore] = [
            all(|bank| &bank.store, aside),
            all(|bank| &bank.load, 0),
            all(|bank| &bank.store, 0),
            all(|bank| &bank.load, aside),
        ];
        let mark =
            self.slots.first().map(|slot| line(&slot.bank.store, slot, WINDOW_BYTES)).unwrap_or_default();
        format!(
            "\t.globl insnfuzz_execute, insnfuzz_done, insnfuzz_jumped, insnfuzz_state\n\t.text\ninsnfuzz_execute:\n{}{save}{load}\t{}\n\
             insnfuzz_jumped:\n{mark}insnfuzz_done:\n{store}{restore}\t{}\n\
             \t.section .insnfuzz, \"aw\", %progbits\ninsnfuzz_state:\n\t.zero {}\n",
            machine.enter,
            machine.dispatch,
            machine.leave,
            size + aside
        )
    }

    /// `head` has the compiler's directives for the architecture and the syntax. A trial that finishes gives, for each
    /// test, the words that changed.
    pub fn run(
        &self,
        simulator: &Simulator,
        head: &str,
        symbols: &BTreeSet<String>,
        trials: &[InsnTrial],
    ) -> Result<Vec<std::result::Result<Vec<Words>, CaseEnd>>> {
        let (mut code, mut data) = (format!("{head}\t.text\n"), self.background.clone());
        let mut table = String::from("\t.data\n\t.balign 8\n");
        let jump = |label| simulator.machine.jump.replace("{label}", label);
        let mut cases = Vec::new();
        for (index, trial) in trials.iter().enumerate() {
            let exit = format!("{}{index}", Bench::exit_label());
            let text = trial.text.replace(Bench::exit_label(), &exit);
            _ = write!(
                code,
                ".Ltrial{index}:\n{text}\t{}\n{exit}:\n\t{}\n",
                jump("insnfuzz_done"),
                jump("insnfuzz_jumped")
            );
            _ = writeln!(
                table,
                "\t.globl trial{index}\ntrial{index}:\n\t.dc.a .Ltrial{index}, insnfuzz_background+{}",
                4 * data.len()
            );
            data.extend([self.background.len() as u32, trial.inputs.len() as u32]);
            for words in &trial.inputs {
                data.push(words.len() as u32);
                data.extend(words.iter().flat_map(|&(place, value)| [place, value]));
            }
            let (function, argument) = ("insnfuzz_try".into(), format!("trial{index}"));
            cases.push(Case { function, argument, group: trial.group, assembly: String::new() });
        }
        let path = simulator.folder.path().join("inputs");
        std::fs::write(&path, data.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
            .at(&path)?;
        code += &format!("{table}\t.globl insnfuzz_background\ninsnfuzz_background:\n\t.incbin \"inputs\"\n");
        let sources = [("harness.S", &self.harness(simulator)[..]), ("trials.s", &code)];
        let defined = symbols.iter().map(|name| format!("-Wl,--defsym={name}={SYMBOLS_AT:#x}"));
        let link: Vec<String> =
            defined.chain([format!("-Wl,--section-start=.insnfuzz={WINDOW_ADDRESS:#x}")]).collect();
        let ends = simulator.run_cases(&sources, &link, &cases)?;
        Ok(ends
            .into_iter()
            .map(|end| if let CaseEnd::Finished(record) = end { Ok(changes(&record)) } else { Err(end) })
            .collect())
    }
}

fn changes(mut record: &[u32]) -> Vec<Words> {
    let mut tests = Vec::new();
    while let Some((&count, rest)) = record.split_first()
        && let Some((pairs, rest)) = rest.split_at_checked(2 * count as usize)
    {
        tests.push(pairs.chunks(2).map(|pair| (pair[0], pair[1])).collect());
        record = rest;
    }
    tests
}
