//! The text of insns, which for `#` is that of the insns that they are split into.

use anyhow::Result;
use insnfuzz_harness::session::{NOT_IN_SOURCE, Session};
use insnfuzz_rtl::{Assembly, Code, Icode, Outcome, Phase, Query, Request, Rtx, Stage};

use crate::{answers, emissions};

/// How often the result of a split may be split again.
const MAX_DEPTH: usize = 4;

#[derive(Clone)]
pub struct Printed {
    pub icode: Icode,
    pub text: String,
    /// If it was split: the patterns that were printed in the end, and what recognized each.
    pub parts: Vec<(Rtx, Icode)>,
    /// Why the engine could not print it. The real compiler's crashes are left to the checks that explain them.
    pub crash: Option<String>,
}

/// For each insn; `None` if it meets no alternative, or some part of it has no text.
pub fn printed(session: &mut Session, insns: &[Rtx]) -> Result<Vec<Option<Printed>>> {
    printed_at(session, insns, 0)
}

fn printed_at(session: &mut Session, insns: &[Rtx], depth: usize) -> Result<Vec<Option<Printed>>> {
    let phase = Phase::AfterReload;
    let queries: Vec<Query> = insns.iter().map(|&insn| Query { insn, phase, stage: Stage::Output }).collect();
    let (mut results, mut unsplit) = (vec![None; insns.len()], Vec::new());
    for (index, answer) in answers(session, &queries)?.into_iter().enumerate() {
        if let Outcome::Crash(crash) = &answer.outcome
            && let Some(icode) = crash.icode.filter(|_| session.has_chosen_tree && depth == 0)
        {
            results[index] = Some(Printed {
                icode,
                text: String::new(),
                parts: Vec::new(),
                crash: Some(crash.message.clone()),
            });
        }
        let Some(matched) = answer.matched().filter(|matched| matched.icode != NOT_IN_SOURCE) else {
            continue;
        };
        match matched.output.as_ref().map(|output| &output.text) {
            Some(Assembly::Text(text)) => {
                results[index] =
                    Some(Printed { icode: matched.icode, text: text.clone(), parts: Vec::new(), crash: None })
            }
            Some(Assembly::MustSplit) if depth < MAX_DEPTH => unsplit.push((index, matched.icode)),
            _ => {}
        }
    }
    if unsplit.is_empty() {
        return Ok(results);
    }
    let requests: Vec<Request> =
        unsplit.iter().map(|&(index, _)| Request::Split { insn: insns[index], phase }).collect();
    let sequences: Vec<Option<Vec<Rtx>>> = (emissions(session, &requests)?.into_iter())
        .map(|answer| match answer.outcome {
            Outcome::Done(Some(sequence)) if sequence.pool.is_empty() => sequence
                .insns
                .iter()
                .all(|&insn| matches!(session.engine.rtl.code(insn), Code::INSN | Code::JUMP_INSN))
                .then_some(sequence.insns),
            _ => None,
        })
        .collect();
    let all: Vec<Rtx> = sequences.iter().flatten().flatten().copied().collect();
    let mut inner = printed_at(session, &all, depth + 1)?.into_iter();
    for ((index, icode), sequence) in unsplit.into_iter().zip(sequences) {
        let Some(sequence) = sequence else { continue };
        let own: Vec<_> = inner.by_ref().take(sequence.len()).collect();
        let whole = Printed { icode, text: String::new(), parts: Vec::new(), crash: None };
        results[index] = sequence.into_iter().zip(own).try_fold(whole, |mut whole, (insn, part)| {
            let part = part?;
            whole.text += &part.text;
            whole.parts.push((session.engine.rtl.pattern(insn), part.icode));
            whole.parts.extend(part.parts);
            Some(whole)
        });
    }
    Ok(results)
}
