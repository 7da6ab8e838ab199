//! Compiles and assembles generated functions, many to a process.

use std::path::Path;

use anyhow::Result;
use insnfuzz_explain::log::{self, Failure};
use insnfuzz_oracle::Stock;
use insnfuzz_oracle::batch::{Mishap, Usage};

use crate::assembler::{Complaint, complaints_about_functions};
use crate::c::Function;

/// A batch that the compiler gave up on is halved, down to this size.
const SMALLEST_RETRY: usize = 4;

#[derive(Clone, Debug)]
pub enum Symptom {
    /// With the exported functions on the stack.
    Crash(Box<Failure>, Vec<String>),
    /// With the name of the pattern that printed the line.
    Assembler(Complaint, String),
}

#[derive(Clone, Debug)]
pub enum Verdict {
    Compiled,
    /// By an ordinary error.
    Refused,
    /// It took too long, or the compiler gave up before it.
    Unknown,
    Failed(Symptom),
}

#[derive(Default)]
pub struct Compiled {
    /// One for each function.
    pub verdicts: Vec<Verdict>,
    pub usage: Vec<Usage>,
}

pub fn with_file<T>(text: &str, run: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join(crate::triage::REPRODUCER);
    std::fs::write(&path, text)?;
    run(&path)
}

pub fn compile(stock: Stock, preamble: &str, functions: &[Function]) -> Result<Compiled> {
    let texts = functions.iter().enumerate().map(|(number, function)| function.text(&number.to_string()));
    // An error in the preamble goes to the first function.
    let source = format!("{preamble}void f (void) {{}}\n{}", texts.collect::<String>());
    let mut batch = stock.compiler.compile_batch(stock.flags, &source)?;
    if !batch.is_whole && functions.len() >= 2 * SMALLEST_RETRY {
        let mut compiled = Compiled::default();
        for half in functions.chunks(functions.len().div_ceil(2)) {
            let Compiled { verdicts, usage } = compile(stock, preamble, half)?;
            compiled.verdicts.extend(verdicts);
            compiled.usage.extend(usage);
        }
        return Ok(compiled);
    }
    let mut complaints = complaints_about_functions(stock, &batch.assembly)?;
    let verdict = |number| {
        let name = format!("f{number}");
        match (batch.mishaps.remove(&name), complaints.remove(&name)) {
            (Some(Mishap::Refused), _) => Verdict::Refused,
            (Some(Mishap::Crashed { log, frames }), _) => {
                let failure = log::failures(&log).into_iter().next();
                failure.map_or(Verdict::Unknown, |failure| {
                    Verdict::Failed(Symptom::Crash(failure.into(), frames))
                })
            }
            (None, Some((complaint, pattern))) if batch.is_whole => {
                Verdict::Failed(Symptom::Assembler(complaint, pattern))
            }
            (None, _) if batch.is_whole => Verdict::Compiled,
            _ => Verdict::Unknown,
        }
    };
    Ok(Compiled { verdicts: (0..functions.len()).map(verdict).collect(), usage: batch.usage })
}
