//! The `optab`, `expand` and `split` targets.

use anyhow::Result;
use insnfuzz_rtl::{Outcome, Request};

use crate::check::Checker;
use crate::diff::{RequestRound, Topic};
use crate::generate::{Dice, Generator, Stream};
use crate::session::Session;

const MAX_REQUESTS: usize = 4;

/// Makes questions of all the bytes and checks them. `counters` get a mark for each entry or definition.
pub(super) fn check(
    topic: Topic,
    (session, generator, round): &mut (Session, Generator, RequestRound),
    dice: &mut Dice,
    checker: &mut Checker,
    counters: &mut [u8],
) -> Result<()> {
    let mut count = |first: u64, second: u64| {
        counters[Stream::for_part(first, second).word() as usize % counters.len()] = 1
    };
    if topic == Topic::Optab {
        let (table, all) = round.table(session)?;
        // Those with a pattern or a function come first.
        let range = all.len() >> dice.below(8);
        let lookup = all[dice.below(range)];
        count(lookup.optab.0.into(), lookup.modes[0].0.into());
        session.engine.branch_counters().fill(0);
        return checker.check_lookups(session, table, &[lookup]);
    }
    let mut requests = Vec::new();
    while requests.is_empty() || requests.len() < MAX_REQUESTS && dice.remaining() > 0 {
        requests.push(round.request(topic, session, generator, dice)?);
    }
    // What the generator ran while it learnt the port says nothing about this input.
    session.engine.branch_counters().fill(0);
    checker.check_requests(session, &requests, None, |engine, request, answer| {
        let Outcome::Done(Some(sequence)) = &answer.outcome else { return };
        let subject = match request {
            Request::Generate { icode, .. } => icode.0.into(),
            Request::Operation(operation) => !(operation.entry as u64 | u64::from(operation.mode.0) << 8),
            _ => engine.last_split().map_or(0, |split| split.span.line.into()),
        };
        count(subject, sequence.insns.len() as u64);
    })
}
