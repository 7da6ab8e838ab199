//! Looks facts up in the engine, and keeps them so that the real compiler can be asked the same.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use insnfuzz_backend::runtime::{Body, Fragment};
use insnfuzz_backend::{Engine, Fault};
use insnfuzz_harness::tally::Comparison;
use insnfuzz_oracle::Server;
use insnfuzz_rtl::{Cell, Fact, Phase, Sheet};

type Position = (u32, u32);

/// The entries of a sheet that are not zero.
#[derive(Clone, Default)]
pub(crate) struct Entries(BTreeMap<Position, Result<u64, Fault>>);

impl Entries {
    /// 0 also for an entry without an answer; [`Survey::gaps`] names those.
    pub fn get(&self, row: u32, column: u32) -> u64 {
        self.0.get(&(row, column)).and_then(|entry| entry.clone().ok()).unwrap_or(0)
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        self.0
            .iter()
            .filter_map(|(&(row, column), entry)| Some(Cell { row, column, value: entry.clone().ok()? }))
    }
}

pub struct Survey<'a> {
    pub engine: &'a mut Engine,
    lookup: Fragment,
    sheets: Vec<(Sheet, Entries)>,
    names: Vec<(Fact, Vec<String>)>,
}

impl<'a> Survey<'a> {
    pub fn new(engine: &'a mut Engine) -> Result<Self> {
        crate::prepare(engine)?;
        let lookup = engine.port.cxx.fragment(
            "long (int fact, int subject, int row, int column)",
            Body::Expression,
            "insnfuzz_fact (fact, subject, row, column)",
            Path::new("<engine>"),
            1,
        );
        Ok(Self { engine, lookup, sheets: Vec::new(), names: Vec::new() })
    }

    pub(crate) fn entry(&mut self, fact: Fact, subject: u32, (row, column): Position) -> Result<u64, Fault> {
        let mark = self.engine.rtl.mark();
        self.engine.begin(Phase::BeforeReload)?;
        let value = self.engine.run(self.lookup, &[fact as u32, subject, row, column].map(u64::from));
        self.engine.rtl.release(mark);
        value
    }

    /// For a sheet that can be other than zero only at `positions`.
    pub(crate) fn sparse(&mut self, sheet: Sheet, positions: impl IntoIterator<Item = Position>) -> Entries {
        let all = positions.into_iter().map(|at| (at, self.entry(sheet.fact, sheet.subject, at)));
        let entries = Entries(all.filter(|(_, value)| !matches!(value, Ok(0))).collect());
        self.sheets.push((sheet, entries.clone()));
        entries
    }

    pub(crate) fn table(&mut self, fact: Fact, rows: u32, columns: u32) -> Entries {
        let positions = (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column)));
        self.sparse(Sheet { fact, subject: 0, rows, columns }, positions)
    }

    /// `which` is the column of [`Fact::Count`] that says how many there are.
    pub(crate) fn names(&mut self, fact: Fact, which: u32) -> Result<Vec<String>> {
        let count = self.entry(Fact::Count, 0, (0, which))? as u32;
        let name = |column| match self.entry(fact, 0, (0, column))? {
            0 => Ok(String::new()),
            address => self.engine.c_string(address),
        };
        let names = (0..count).map(name).collect::<Result<Vec<_>, Fault>>()?;
        self.names.push((fact, names.clone()));
        Ok(names)
    }

    /// Why entries have no answer, each reason once.
    pub fn gaps(&self) -> BTreeSet<String> {
        let of_sheet = |(sheet, entries): &(Sheet, Entries)| {
            let faults = entries.0.values().filter_map(|entry| entry.as_ref().err());
            faults.map(|fault| format!("{:?}: {fault}", sheet.fact)).collect::<Vec<_>>()
        };
        self.sheets.iter().flat_map(of_sheet).collect()
    }

    /// Compares all that was looked up. An entry that is zero on both sides is not counted.
    pub fn check(&self, server: &mut Server) -> Result<Comparison> {
        let counts = server.sheet(Sheet { fact: Fact::Count, subject: 0, rows: 1, columns: 3 })?;
        let mut comparison = Comparison::default();
        // A tree may have internal functions that the compiler lacks, so they go by name.
        let mut functions = Vec::new();
        for (fact, ours) in &self.names {
            let which = [Fact::RegisterName, Fact::ClassName].iter().position(|known| known == fact);
            let theirs = server.names(*fact, counts[which.unwrap_or(2)].value as u32)?;
            if which.is_none() {
                functions =
                    ours.iter().map(|name| (name, theirs.iter().position(|real| real == name))).collect();
            } else if ours.len() != theirs.len() {
                // The other tables would be read out of bounds.
                comparison.note(format!("the number of {fact:?}s"), ours.len(), theirs.len());
                return Ok(comparison);
            } else {
                let pairs = ours.iter().zip(&theirs).enumerate();
                pairs.for_each(|(number, (ours, theirs))| {
                    comparison.note(format!("{fact:?} {number}"), ours, theirs)
                });
            }
        }
        for (sheet, ours) in &self.sheets {
            let (title, subject) = match sheet.fact {
                Fact::IsDirect | Fact::FunctionWorks => {
                    let (name, real) = functions[sheet.subject as usize / 4];
                    (format!("IFN_{name}"), real.map(|real| 4 * real as u32 + sheet.subject % 4))
                }
                fact => (format!("{fact:?}"), Some(sheet.subject)),
            };
            let theirs = subject.map(|subject| server.sheet(Sheet { subject, ..*sheet })).transpose()?;
            let theirs: BTreeMap<Position, u64> =
                theirs.iter().flatten().map(|cell| ((cell.row, cell.column), cell.value)).collect();
            for at in ours.0.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
                match ours.0.get(at).unwrap_or(&Ok(0)) {
                    Ok(value) => {
                        let what = format!("{title} {}", self.describe(sheet.fact, *at));
                        comparison.note(what, value, theirs.get(at).unwrap_or(&0))
                    }
                    Err(fault) => comparison.note_gap(fault),
                }
            }
        }
        Ok(comparison)
    }

    fn describe(&self, fact: Fact, (row, column): Position) -> String {
        let mode = |number| self.engine.rtl.modes().name(insnfuzz_rtl::Mode(number as u16));
        match fact {
            Fact::FunctionWorks => format!("in {} and {}", mode(row), mode(column)),
            Fact::Holds | Fact::SecondaryReload | Fact::HasMove => format!("of {row} in {}", mode(column)),
            _ => format!("at {row}, {column}"),
        }
    }
}
