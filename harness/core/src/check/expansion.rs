//! The checks of optabs, expansion and splitting.

use std::time::Instant;

use anyhow::Result;
use insnfuzz_backend::{ASSUMED_POOL_ENTRY, Engine};
use insnfuzz_oracle::History;
use insnfuzz_rtl::{Outcome, Phase, Request, Rtx, Unsupported};

use super::{Checker, SHRINKING_BATCH, SHRINKING_TIME};
use crate::compare::Verdict;
use crate::expansion::{
    Disagreement, Expansion, Lookup, Question, RealTable, emit, judge_sequences, parts, share_pseudos,
    with_parts,
};
use crate::finding::FindingId;
use crate::report::NOT_REPRODUCED;
use crate::session::Session;
use crate::shrink::simpler_patterns;

fn is_finding(verdict: Verdict) -> bool {
    !matches!(verdict, Verdict::Agreed | Verdict::Unsupported)
}

impl Checker<'_> {
    pub fn check_lookups(
        &mut self,
        session: &mut Session,
        table: &RealTable,
        lookups: &[Lookup],
    ) -> Result<()> {
        for &lookup in lookups {
            let (ours, theirs) = (session.engine.optab(lookup.optab, lookup.modes), table.get(lookup));
            let verdict = session.judge_handlers(&ours, &theirs);
            self.tally.record_verdict(verdict, &ours, &theirs);
            self.tally.accepted +=
                u64::from(matches!(&theirs.outcome, Outcome::Done(handler) if handler.icode.is_some()));
            if is_finding(verdict) {
                let disagreement =
                    Disagreement::of_lookup(&session.engine, lookup, verdict, [&ours, &theirs]);
                if self.is_new(&disagreement.finding_id(session)) {
                    self.save(disagreement.finding(session, ""))?;
                }
            }
        }
        Ok(())
    }

    /// Checks a batch, on which the two sides work at the same time. `after_each` is called when the engine has
    /// answered a request, and `place` says where the requests came from.
    pub fn check_requests(
        &mut self,
        session: &mut Session,
        requests: &[Request],
        place: Option<&str>,
        mut after_each: impl FnMut(&Engine, &Request, &Expansion),
    ) -> Result<()> {
        session.submit_requests(requests, History::Any)?;
        let answer = |request| {
            let mut answer = emit(&mut session.engine, request);
            // A file does not say what its pool holds, so each side would only guess.
            if place.is_some() && answer.assumed.contains(&ASSUMED_POOL_ENTRY) {
                let what = "a constant in the pool of a dump".into();
                answer.outcome = Outcome::Unsupported(Box::new(Unsupported { what, place: String::new() }));
            }
            after_each(&session.engine, request, &answer);
            answer
        };
        let ours: Vec<Expansion> = requests.iter().map(answer).collect();
        for ((request, ours), mut theirs) in requests.iter().zip(&ours).zip(session.collect_requests()?) {
            let mut verdict = judge_sequences(&session.engine.rtl, ours, &theirs);
            if let Verdict::Mismatch(_) = verdict {
                // The engine answers as a compiler that has done nothing else, so only such a one can refute it.
                session.submit_requests(std::slice::from_ref(request), History::Fresh)?;
                theirs = session.collect_requests()?.remove(0);
                verdict = judge_sequences(&session.engine.rtl, ours, &theirs);
            }
            self.tally.record_verdict(verdict, ours, &theirs);
            self.tally.accepted += u64::from(matches!(theirs.outcome, Outcome::Done(Some(_))));
            if is_finding(verdict) {
                // Answering again tells which definition the engine runs.
                emit(&mut session.engine, request);
                let disagreement =
                    Disagreement::of_request(&mut session.engine, request, verdict, [ours, &theirs]);
                self.report(session, request, disagreement, place)?;
            }
        }
        Ok(())
    }

    pub fn check_question(&mut self, session: &mut Session, question: Question, place: &str) -> Result<()> {
        match question {
            Question::Optab(lookup) => {
                let table = RealTable::of(session)?;
                self.check_lookups(session, &table, &[lookup])
            }
            Question::Emit(request) => self.check_requests(session, &[request], Some(place), |_, _, _| ()),
        }
    }

    fn report(
        &mut self,
        session: &mut Session,
        request: &Request,
        found: Disagreement,
        place: Option<&str>,
    ) -> Result<()> {
        let id = found.finding_id(session);
        if !self.is_new(&id) {
            return Ok(());
        }
        let remarks = place.map(|place| format!("from: {place}\n")).unwrap_or_default();
        let question = Question::Emit(request.clone());
        let (words, rtl) = (question.words(&session.engine), question.rtl(&session.engine));
        let shrunk = session.aside(|session| {
            match Question::parse(&mut session.engine, &words, &rtl, question.phase()) {
                Ok(Question::Emit(reread)) => {
                    Ok(shrink(session, reread, &id)?.map(|smallest| smallest.finding(session, &remarks)))
                }
                _ => Ok(None),
            }
        });
        self.save_shrunk(shrunk, || found.finding(session, &(remarks + NOT_REPRODUCED)))
    }
}

/// The simplest request found that has the same cause. It starts from the request's text, as a replay will; `None`
/// if that alone does not fail.
fn shrink(session: &mut Session, reread: Request, id: &FindingId) -> Result<Option<Disagreement>> {
    let Some(mut best) = first_with_cause(session, &[reread], id)? else { return Ok(None) };
    let deadline = Instant::now() + SHRINKING_TIME;
    'simpler: loop {
        let variants = simpler_requests(&mut session.engine, &best.0);
        for batch in variants.chunks(SHRINKING_BATCH).take_while(|_| Instant::now() < deadline) {
            if let Some(simpler) = first_with_cause(session, batch, id)? {
                best = simpler;
                continue 'simpler;
            }
        }
        return Ok(Some(best.1));
    }
}

fn simpler_requests(engine: &mut Engine, request: &Request) -> Vec<Request> {
    let (old_parts, mut variants) = (parts(&engine.rtl, request), Vec::new());
    for (number, &old) in old_parts.iter().enumerate() {
        // An operator holds other operands, and changes with them.
        let is_operator = engine.rtl.codes().class(engine.rtl.code(old)).is_comparison();
        if is_operator || engine.rtl.code(old).is_in_chain() {
            continue;
        }
        for new in simpler_patterns(&mut engine.rtl, old) {
            if may_be_operand(engine, request, number, new) {
                let arena = &mut engine.rtl;
                let in_operator = |arena: &mut insnfuzz_rtl::Arena, part| {
                    arena.map_children(part, |arena, child| if arena.equal(child, old) { new } else { child })
                };
                let change = |(index, &part)| match index == number {
                    true => new,
                    false if arena.codes().class(arena.code(part)).is_comparison() => {
                        in_operator(arena, part)
                    }
                    false => part,
                };
                let parts = old_parts.iter().enumerate().map(change).collect();
                let variant = with_parts(arena, request, parts);
                variants.push(share_pseudos(arena, &variant));
            }
        }
    }
    variants
}

fn may_be_operand(engine: &mut Engine, request: &Request, number: usize, x: Rtx) -> bool {
    let Request::Generate { icode, .. } = *request else { return true };
    let md = engine.port.md.clone();
    let operand = md.operands(md.pattern(icode)).operands[number];
    let predicate = engine.port.predicate(&md.pool[operand.predicate]);
    predicate
        .is_none_or(|id| engine.test_predicate(id, x, operand.mode, Phase::BeforeReload).unwrap_or(false))
}

fn first_with_cause(
    session: &mut Session,
    requests: &[Request],
    id: &FindingId,
) -> Result<Option<(Request, Disagreement)>> {
    session.submit_requests(requests, History::Fresh)?;
    for (request, theirs) in requests.iter().zip(session.collect_requests()?) {
        let ours = emit(&mut session.engine, request);
        let verdict = judge_sequences(&session.engine.rtl, &ours, &theirs);
        if is_finding(verdict) {
            let disagreement =
                Disagreement::of_request(&mut session.engine, request, verdict, [&ours, &theirs]);
            if disagreement.finding_id(session) == *id {
                return Ok(Some((request.clone(), disagreement)));
            }
        }
    }
    Ok(None)
}
