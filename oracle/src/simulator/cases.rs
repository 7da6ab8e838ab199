//! Many cases to a process, where one that crashes costs only itself. `runtime/cases.c` is the other end.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::{ILLEGAL_INSTRUCTION, LINK, Simulator};
use crate::error::{At, Result};
use crate::process::Ending;

const MARK: &str = "cases that insnfuzz wants:";
const RECORDS: &[u8] = b"records:";
/// A simulator that lacks an extension dies in many cases. After this many deaths the rest are not run.
const MAX_STARTS: usize = 400;

pub struct Case {
    /// The symbols of a function, and of its argument.
    pub function: String,
    pub argument: String,
    /// Once the machine refuses an instruction of one case, the others of its group are not run.
    pub group: u32,
    /// It is not run if this mentions a symbol that nothing defines.
    pub assembly: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CaseEnd {
    NotRun,
    /// With the words that it reported.
    Finished(Vec<u32>),
    /// The machine lacks an instruction.
    Illegal,
    Died(Ending),
}

/// The assembly of a batch.
#[derive(Default)]
pub struct Functions {
    pub whole: String,
    /// The lines of each function that the assembler takes.
    pub by_name: BTreeMap<String, String>,
}

impl Simulator {
    /// Leaves out the lines that the assembler refuses. Their functions must not be run.
    pub fn linkable_functions(&self, flags: &[String], assembly: &str) -> Result<Functions> {
        let (complaints, mut functions) = (self.stock(flags).complaints(assembly)?, Functions::default());
        let (mut name, mut refused) = ("", BTreeSet::new());
        for (index, line) in assembly.split_inclusive('\n').enumerate() {
            name = line
                .trim_end()
                .strip_suffix(':')
                .filter(|label| label.starts_with(char::is_alphabetic))
                .unwrap_or(name);
            if complaints.contains_key(&index) {
                refused.insert(name);
            } else {
                functions.whole += line;
                *functions.by_name.entry(name.into()).or_default() += line;
            }
        }
        functions.by_name.retain(|name, _| !refused.contains(&name[..]));
        Ok(functions)
    }

    /// Links the cases from `sources`, which are names and texts of C or assembly, and runs them. The C is not
    /// optimized. `link` has further arguments for the driver.
    pub fn run_cases(
        &self,
        sources: &[(&str, &str)],
        link: &[String],
        cases: &[Case],
    ) -> Result<Vec<CaseEnd>> {
        let mut table = format!(
            "\t.data\n\t.globl insnfuzz_wanted, insnfuzz_cases\n\t.ascii \"{MARK}\"\ninsnfuzz_wanted:\n\t.zero {}\n\
             \t.balign 8\ninsnfuzz_cases:\n",
            cases.len() + 1
        );
        cases.iter().for_each(|case| _ = writeln!(table, "\t.dc.a {}, {}", case.function, case.argument));
        let sources = [sources, &[("table.s", &table)]].concat();
        sources.iter().try_for_each(|(name, text)| self.write(name, text))?;
        let command = self
            .driver(&self.flags)
            .args(LINK)
            .args(["-w", "-Wl,--warn-unresolved-symbols", "-o", "cases"])
            .args(link);
        let command =
            command.args(["start.o", "support.o", "cases.o"]).args(sources.iter().map(|(name, _)| name));
        let messages = command.args(self.libraries()).succeeding()?.stderr;
        let undefined: BTreeSet<&str> = messages
            .split("undefined reference to `")
            .skip(1)
            .filter_map(|rest| rest.split('\'').next())
            .collect();
        let mut wanted: Vec<bool> =
            cases.iter().map(|case| !undefined.iter().any(|name| case.assembly.contains(name))).collect();

        let path = self.folder.path().join("cases");
        let mut program = std::fs::read(&path).at(&path)?;
        let start = memchr::memmem::find(&program, MARK.as_bytes())
            .ok_or(std::io::Error::other("it lacks its table"))
            .at(&path)?;
        let mut ends = vec![CaseEnd::NotRun; cases.len()];
        for _ in 0..MAX_STARTS {
            program[start + MARK.len()..]
                .iter_mut()
                .zip(&wanted)
                .for_each(|(byte, &is_wanted)| *byte = if is_wanted { b'y' } else { b'n' });
            std::fs::write(&path, &program).at(&path)?;
            let output = self.running(&path).start()?.binary_output();
            let records = memchr::memmem::find(&output.stdout, RECORDS)
                .map_or(&[][..], |start| &output.stdout[start + RECORDS.len()..]);
            let mut words = records.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
            let Some(last) = (0..cases.len()).find(|&index| {
                if !std::mem::take(&mut wanted[index]) {
                    return false;
                }
                let record = words.next().filter(|&count| count as usize <= words.len());
                record
                    .map(|count| {
                        ends[index] = CaseEnd::Finished(words.by_ref().take(count as usize).collect())
                    })
                    .is_none()
            }) else {
                break;
            };
            ends[last] = if output.ending == ILLEGAL_INSTRUCTION {
                CaseEnd::Illegal
            } else {
                CaseEnd::Died(output.ending)
            };
            for index in (last..cases.len()).filter(|&index| cases[index].group == cases[last].group) {
                if output.ending == ILLEGAL_INSTRUCTION && std::mem::take(&mut wanted[index]) {
                    ends[index] = CaseEnd::Illegal;
                }
            }
        }
        Ok(ends)
    }
}
