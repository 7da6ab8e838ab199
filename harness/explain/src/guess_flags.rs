//! Which flags a failure happened under.

use crate::case::Explainer;
use crate::explanation::Explanation;
use crate::log::{Failure, Kind};
use crate::near::{self, Test};
use crate::{flags, listed};
use anyhow::{Context, Result};
use insnfuzz_harness::session::Workspace;

/// How many of the target's usual sets of flags are tried for a log that shows none.
const MAX_FLAG_SETS: usize = 5;

/// The flags for a failure, and what was assumed about them.
pub(crate) fn choose_flags(
    workspace: &Workspace,
    explainer: &mut Explainer,
    failure: &Failure,
    is_repeatable: bool,
) -> Result<(Vec<String>, Option<String>)> {
    let (given, told) = (&workspace.setup.flags, &failure.invocation);
    let Some(compiler) = workspace
        .compiler()
        .ok()
        .filter(|_| given.is_empty() && !is_repeatable && workspace.setup.snapshot.is_none())
    else {
        return Ok((given.clone(), None));
    };
    let mut flags = told.flags.clone().unwrap_or(vec!["-O2".into()]);
    let is_native = flags.iter().any(|flag| flag.ends_with("=native"));
    flags.retain(|flag| !flag.ends_with("=native"));
    let is_overridden =
        |default: &String| flags.iter().any(|flag| flag.split('=').next() == default.split('=').next());
    flags.splice(
        0..0,
        told.configured.iter().filter(|default| !is_overridden(default)).cloned().collect::<Vec<_>>(),
    );
    let mut dropped = Vec::new();
    while let Err(error) = explainer.case(failure, &flags, None, false) {
        let message = format!("{error:#}");
        let complaint = message.split_once('\n').map_or("", |(_, complaint)| complaint);
        let named = flags
            .iter()
            .position(|flag| complaint.contains(flag.as_str()))
            .or(flags.iter().rposition(|flag| flag.starts_with("-m") && !complaint.is_empty()));
        dropped.push(flags.remove(named.ok_or(error)?));
    }
    let dropped = if dropped.is_empty() {
        String::new()
    } else {
        format!("; {} refuses the log's {}", compiler.name, listed(&dropped))
    };
    let names_isa = flags.iter().any(|flag| flag.starts_with("-march=")) || told.flags.is_some();
    if names_isa && !is_native && dropped.is_empty() {
        return Ok((
            flags.clone(),
            told.flags
                .is_none()
                .then(|| format!("the flags are `{}`, from how GCC was configured", flags.join(" "))),
        ));
    }
    let unknown = if is_native {
        "the log's `-march=native` does not say which CPU it was"
    } else if told.flags.is_none() {
        "the log shows none"
    } else {
        "not all of the log's can be used"
    };
    let (flags, dependence) = if failure.insn.is_some() {
        guess_flags(workspace, explainer, failure, flags)?
    } else {
        (flags, String::new())
    };
    Ok((
        flags.clone(),
        Some(format!(
            "the flags are `{}`, as {unknown}{dropped}{dependence}; give them after `--`",
            flags.join(" ")
        )),
    ))
}

/// Tries the target's usual flags for the set under which the insn fails by the least.
fn guess_flags(
    workspace: &Workspace,
    explainer: &mut Explainer,
    failure: &Failure,
    base: Vec<String>,
) -> Result<(Vec<String>, String)> {
    let mut sets = vec![base.clone()];
    sets.extend(
        workspace
            .compiler()?
            .flag_sets()
            .into_iter()
            .skip(1)
            .take(MAX_FLAG_SETS - 1)
            .map(|set| [set, base.clone()].concat()),
    );
    let mut tried: Vec<(u32, Vec<String>, Explanation)> = Vec::new();
    while let Some(flags) = sets.get(tried.len()).cloned() {
        let Ok(explanation) = explainer.identify(failure, &flags, None) else {
            if tried.is_empty() {
                return Ok((base, String::new()));
            }
            sets.remove(tried.len());
            continue;
        };
        let mut case = explainer.case(failure, &flags, None, false)?;
        let (md, mut cost) =
            (case.engine.port.md.clone(), if explanation.matches.is_some() { u32::MAX } else { 0 });
        if let Some((subject, _)) =
            case.subject()?.filter(|_| explanation.kind == Kind::Unrecognizable && cost == 0)
        {
            let near = near::nearest(case.engine, &subject, near::insn_shapes(&md));
            let best = near.first();
            let is_off = best.is_some_and(|best| {
                best.overlay
                    .misses
                    .iter()
                    .any(|miss| matches!(miss.test, Test::Condition { is_flags: true, .. }))
            });
            cost = best.map_or(1000, |best| best.overlay.cost()) + 100 * u32::from(is_off);
            // The flags that turn the nearest pattern on are a better guess than any usual set.
            if let Some(best) = best.filter(|_| is_off && tried.is_empty()) {
                sets.splice(
                    1..1,
                    flags::enabling(workspace, case.engine, &flags, best.shape.condition)
                        .map(|added| [flags.clone(), added].concat()),
                );
                sets.truncate(MAX_FLAG_SETS);
            }
        }
        tried.push((cost, flags, explanation));
    }
    let (least, flags, chosen) =
        tried.iter().min_by_key(|(cost, ..)| *cost).context("no set of flags was tried")?;
    let differing = tried
        .iter()
        // Flags under which the nearest pattern is off could hardly have led to the insn.
        .filter(|(cost, _, other)| {
            other.cause != chosen.cause && (other.matches.is_some() || cost - least < 100)
        })
        .min_by_key(|(.., other)| other.matches.is_none());
    let dependence = match differing {
        Some((_, other, explanation)) if explanation.matches.is_some() => {
            format!("; the answer depends on them, since the insn matches under `{}`", other.join(" "))
        }
        Some((_, other, _)) => {
            format!("; the answer depends on them, and is another under `{}`", other.join(" "))
        }
        None if tried.len() == 1 => String::new(),
        None => format!("; none of {} other usual sets gives another likely answer", tried.len() - 1),
    };
    Ok((flags.clone(), dependence))
}
