//! Checks requests that come from files: a saved one, or the splitting of each insn of a dump.

use anyhow::{Context, Result};
use insnfuzz_rtl::{Function, Phase, Request};

use super::{BATCH, Input, first_pseudo, isolate, recognizable};
use crate::check::Checker;
use crate::expansion::{Question, renumbered};
use crate::session::Session;

/// `words` are those of the case's header.
pub fn replay_request(
    session: &mut Session,
    input: &Input,
    words: &str,
    checker: &mut Checker,
) -> Result<()> {
    let (mark, phase) =
        (session.engine.rtl.mark(), input.case.as_ref().map(|case| case.phase).unwrap_or_default());
    let question =
        Question::parse(&mut session.engine, words, &input.text()?, phase).with_context(|| input.name())?;
    checker.check_question(session, question, &input.name())?;
    session.engine.rtl.release(mark);
    Ok(())
}

/// `rtl` is `input` itself, or a dump that was made of it.
pub fn split_each(session: &mut Session, input: &Input, rtl: &Input, checker: &mut Checker) -> Result<()> {
    let each = |session: &mut Session, function: &Function| {
        let (known_phase, arena) = (rtl.phase(&session.engine, function), &mut session.engine.rtl);
        isolate(arena, function);
        let mut requests = Vec::new();
        for insn in recognizable(arena, function).map(|read| read.insn).collect::<Vec<_>>() {
            let guess =
                if first_pseudo(arena, insn).is_some() { Phase::BeforeReload } else { Phase::AfterReload };
            let request = Request::Split { insn, phase: known_phase.unwrap_or(guess) };
            requests.extend(renumbered(arena, &request).map(|(request, _)| request));
        }
        let place = function.name.iter().fold(input.name(), |file, name| format!("{file}, {name}"));
        requests
            .chunks(BATCH)
            .try_for_each(|batch| checker.check_requests(session, batch, Some(&place), |_, _, _| ()))
    };
    rtl.for_each_function(session, |session| &mut session.engine, each)
}
