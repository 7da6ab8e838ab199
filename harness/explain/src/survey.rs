//! All the failures of a log, with one entry for each cause.

use crate::guess_compiler::choose_compiler;
use crate::guess_flags::choose_flags;
use anyhow::{Context, Result};
use insnfuzz_harness::session::Setup;
use rustc_hash::FxHashMap;

use crate::case::{Explainer, Reproducer};
use crate::explanation::Explanation;
use crate::log::{Failure, Invocation};

/// Failures that differ in more than register numbers, beyond which a log's rest is only counted.
const MAX_DISTINCT: usize = 400;

/// The failures that have one cause.
pub struct Entry {
    pub explanation: Explanation,
    /// The first of them.
    pub failure: Failure,
    pub count: usize,
    /// The user's files that they happened in, each once, at most ten.
    pub files: Vec<String>,
    pub compiler: String,
    pub flags: Vec<String>,
}

#[derive(Default)]
pub struct Survey {
    /// The commonest first.
    pub entries: Vec<Entry>,
    /// Why some failures could not be explained, each with how many those are.
    pub unexplained: Vec<(anyhow::Error, usize)>,
}

/// What `setup` leaves open is taken from the log, or else guessed.
pub fn explain_all(setup: &Setup, failures: Vec<Failure>, reproducer: Option<&Reproducer>) -> Result<Survey> {
    let (mut survey, mut distinct) = (Survey::default(), Vec::<(Failure, usize, Vec<String>)>::new());
    let (mut known, mut beyond) = (FxHashMap::default(), 0);
    for failure in failures {
        let key = likeness(&failure);
        let index = known.get(&key).copied().or((distinct.len() < MAX_DISTINCT).then_some(distinct.len()));
        let Some(index) = index else {
            beyond += 1;
            continue;
        };
        if known.insert(key, index).is_none() {
            distinct.push((failure.clone(), 0, Vec::new()));
        }
        distinct[index].1 += 1;
        add_files(&mut distinct[index].2, failure.file);
    }
    survey.unexplained.extend(
        (beyond > 0).then(|| {
            (anyhow::anyhow!("only the first {MAX_DISTINCT} different failures are examined"), beyond)
        }),
    );

    // One build has one compiler, unless its commands say otherwise.
    let mut by_compiler: Vec<(Invocation, Vec<_>)> = Vec::new();
    for failure in distinct {
        let invocation = Invocation { flags: None, ..failure.0.invocation.clone() };
        match by_compiler.iter_mut().find(|(own, _)| *own == invocation || setup.gcc.is_some()) {
            Some((_, group)) => group.push(failure),
            None => by_compiler.push((invocation, vec![failure])),
        }
    }
    for (_, mut group) in by_compiler {
        let telling = group
            .iter()
            .map(|(failure, ..)| failure)
            .max_by_key(|failure| failure.insn.as_ref().map_or(0, |insn| insn.pattern.len()));
        let (workspace, compiler_note) =
            choose_compiler(setup, telling.context("a group has a failure")?, reproducer.is_some())?;
        let (mut explainer, is_alone) = (Explainer::new(&workspace), group.len() == 1);
        group.sort_by(|a, b| a.0.invocation.flags.cmp(&b.0.invocation.flags));
        for (failure, count, files) in group {
            let mut add = || -> Result<()> {
                let (flags, flags_note) =
                    choose_flags(&workspace, &mut explainer, &failure, reproducer.is_some())?;
                let cause = if is_alone {
                    Vec::new()
                } else {
                    explainer.identify(&failure, &flags, reproducer)?.cause
                };
                if let Some(entry) = survey.entries.iter_mut().find(|entry| entry.explanation.cause == cause)
                {
                    entry.count += count;
                    add_files(&mut entry.files, files.iter().cloned());
                    return Ok(());
                }
                let mut explanation = explainer.explain(&failure, &flags, reproducer)?;
                explanation.assumed.splice(0..0, compiler_note.iter().cloned().chain(flags_note));
                let compiler =
                    workspace.compiler().map_or("a snapshot".into(), |compiler| compiler.name.clone());
                survey.entries.push(Entry {
                    explanation,
                    failure: failure.clone(),
                    count,
                    files: files.clone(),
                    compiler,
                    flags,
                });
                Ok(())
            };
            if let Err(error) = add() {
                match survey.unexplained.iter_mut().find(|(known, _)| known.to_string() == error.to_string())
                {
                    Some((_, total)) => *total += count,
                    None => survey.unexplained.push((error, count)),
                }
            }
        }
    }
    survey.entries.sort_by_key(|entry| std::cmp::Reverse(entry.count));
    Ok(survey)
}

fn add_files(files: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    for file in more {
        files.extend((files.len() < 10 && !files.contains(&file)).then_some(file));
    }
}

/// Failures that agree in this have one cause for sure.
fn likeness(failure: &Failure) -> (String, Vec<String>, Invocation) {
    let pattern = failure.insn.as_ref().map_or("", |insn| &insn.pattern);
    let plain = regex!(r"(\(reg[a-zA-Z0-9/:]*) [0-9]+(?: \[[^()]*\])?\)|<[a-z]+_decl [^>]*>")
        .replace_all(pattern, "$1)");
    let frames = failure
        .backtrace
        .iter()
        .take(6)
        .map(|frame| frame.function.clone())
        .filter(|_| failure.insn.is_none());
    (
        format!("{:?} {:?} {} {plain}", failure.kind, failure.pass, failure.message),
        frames.collect(),
        failure.invocation.clone(),
    )
}
