//! Checks the engine on insns that come from files: dumps, bare RTL, saved cases, and C that is compiled first.
//!
//! The reference for recog is always a fresh answer from the compiler, since the code that a dump shows may
//! be stale. The reference for a `final` dump's text is its `-dp` assembly, where that is at hand.

mod input;
mod insns;
mod listing;
mod program;
mod requests;

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use insnfuzz_backend::{
    ASSUMED_ADDRESSES, ASSUMED_FUNCTION_STATE, ASSUMED_HOTNESS, ASSUMED_SYMBOL_DECL, Engine,
};
use insnfuzz_oracle::Attributes;
use insnfuzz_oracle::assembly::{Line, Listing};
use insnfuzz_rtl::{Answer, Arena, Code, Function, Outcome, Phase, Query, ReadInsn, Stage, field};

pub use self::input::Input;
pub use self::insns::{answer, first_pseudo, is_recognizable, lay_out, recognizable};
use self::listing::FunctionListing;
pub use self::program::{Program, Stage as ProgramStage};
pub use self::requests::{replay_request, split_each};
use crate::compare::Verdict;
use crate::diff::Checks;
use crate::session::{NOT_IN_SOURCE, Session};

const BATCH: usize = 4096;

/// One insn that both sides have answered.
pub struct Checked<'a> {
    pub query: Query,
    pub ours: &'a Answer,
    pub theirs: &'a Answer,
    pub verdict: Verdict,
    /// The dump names another pattern than a fresh recog finds, or none.
    pub stale: bool,
    /// The file that the user named.
    pub input: &'a Input,
    pub function: &'a Function,
    pub read: &'a ReadInsn,
}

impl Checked<'_> {
    /// Where the insn is, for a message.
    pub fn place(&self) -> String {
        let line = if self.input.is_c() { String::new() } else { format!(":{}", self.read.line) };
        match (&self.function.name, self.read.uid) {
            (Some(function), Some(uid)) => format!("{}{line}, {function}, insn {uid}", self.input.name()),
            _ => format!("{}{line}", self.input.name()),
        }
    }
}

pub type Visit<'v> = &'v mut dyn FnMut(&mut Session, Checked) -> Result<()>;

/// Hands each check to `visit`, which is free to ask the session more.
pub fn replay(session: &mut Session, input: &Input, checks: Checks, visit: Visit) -> Result<()> {
    if !input.is_c() {
        return Replay { named: input, rtl: input, checks, attributes: &HashMap::new() }.run(session, visit);
    }
    let compilation = session.compiler.compile_with_dumps(&session.flags, &input.path)?;
    let mut inside = None;
    for part in compilation.parts()? {
        let session = session_for(part.with_own_options.as_deref(), input, session, &mut inside)?;
        for dump in &part.dumps {
            let replay =
                Replay { named: input, rtl: &Input::open(dump)?, checks, attributes: &part.attributes };
            replay.run(session, visit).with_context(|| format!("in a dump of {}", input.name()))?;
        }
    }
    Ok(())
}

/// The session for a function that has options of its own, which takes the place of `inside`; or else `usual`.
fn session_for<'s>(
    function: Option<&str>,
    input: &Input,
    usual: &'s mut Session,
    inside: &'s mut Option<Session>,
) -> Result<&'s mut Session> {
    let Some(function) = function else { return Ok(usual) };
    let next = usual.inside_function(&input.path, function, inside.take()).with_context(|| input.name())?;
    Ok(inside.insert(next))
}

struct Replay<'a> {
    /// The file that the user named, and the RTL that it is or that was made of it.
    named: &'a Input,
    rtl: &'a Input,
    checks: Checks,
    /// By the function's assembler name.
    attributes: &'a HashMap<String, Attributes>,
}

impl Replay<'_> {
    fn run(&self, session: &mut Session, visit: Visit) -> Result<()> {
        let read = |path: &Path| std::fs::read(path).with_context(|| path.display().to_string());
        let assembly = self.rtl.assembly_path().as_deref().map(read).transpose()?.unwrap_or_default();
        let assembly = String::from_utf8_lossy(&assembly);
        let listing = Some(Listing::parse(&assembly)).filter(Listing::has_annotations);
        let each = |session: &mut Session, function: &Function| {
            let label = function.assembler_name.as_deref().map(|name| session.label_of(name));
            let lines = listing.as_ref().zip(label).and_then(|(listing, label)| listing.function(&label));
            self.check_function(session, function, lines, visit)
        };
        self.rtl.for_each_function(session, |session| &mut session.engine, each)
    }

    fn check_function(
        &self,
        session: &mut Session,
        function: &Function,
        lines: Option<&[Line]>,
        visit: Visit,
    ) -> Result<()> {
        let (reads, queries): (Vec<_>, Vec<_>) =
            questions(&session.engine, self.rtl, function, self.checks).into_iter().unzip();
        match lines {
            Some(_) => lay_out(&mut session.engine, function),
            None => isolate(&mut session.engine.rtl, function),
        }
        let (mut ours, fresh) = answer_all(session, &queries)?;
        session.engine.forget_layout();
        // The listing has each branch in the form that its distance calls for, which takes a layout to know.
        for answer in
            ours.iter_mut().filter(|answer| lines.is_some() && answer.assumed.contains(&ASSUMED_ADDRESSES))
        {
            *answer = insns::unsupported("a branch in a function that could not be laid out".into());
        }
        if lines.is_some() && function.is_cold() {
            for answer in ours.iter_mut().filter(|answer| answer.assumed.contains(&ASSUMED_HOTNESS)) {
                *answer = insns::unsupported("a choice of size over speed in a cold function".into());
            }
        }
        for (answer, query) in ours.iter_mut().zip(&queries).filter(|_| lines.is_some()) {
            let arena = &session.engine.rtl;
            if answer.assumed.contains(&ASSUMED_FUNCTION_STATE)
                && insns::reuses_frame_register(arena, arena.pattern(query.insn), false)
            {
                *answer =
                    insns::unsupported("the alignment of a pointer in the frame pointer's register".into());
            }
        }
        if let Some(attributes) = function.assembler_name.as_ref().and_then(|name| self.attributes.get(name))
        {
            ours.iter_mut().for_each(|answer| withdraw_if_misled(answer, attributes, session.is_profiled()));
        }
        let uids = reads.iter().map(|read| read.uid.unwrap_or_default());
        let listing = lines.map(|lines| FunctionListing::new(lines, uids.zip(&ours)));

        for (((read, query), ours), fresh) in reads.iter().zip(queries).zip(&mut ours).zip(&fresh) {
            let stale = function.name.is_some() && is_stale(session, read, fresh);
            let is_jump = session.engine.rtl.code(read.insn) == Code::JUMP_INSN;
            let usable = listing.as_ref().filter(|_| !stale);
            let mut listed = usable.and_then(|listing| listing.reference(read.uid?, is_jump, ours, fresh));
            listed.iter_mut().for_each(|listed| session.keep_observable(&query, listed));
            let theirs = listed.as_ref().unwrap_or(fresh);
            let verdict = session.judge(&query, ours, theirs);
            visit(
                session,
                Checked { query, ours, theirs, verdict, stale, input: self.named, function, read },
            )?;
        }
        Ok(())
    }
}

/// An answer that rests on a default which the C contradicts is no answer.
fn withdraw_if_misled(answer: &mut Answer, attributes: &Attributes, is_profiled: bool) {
    let own = attributes.own.clone().filter(|attribute| is_profiled || attribute != "no_instrument_function");
    let doubts =
        [(ASSUMED_FUNCTION_STATE, "function", &own), (ASSUMED_SYMBOL_DECL, "symbol", &attributes.of_symbol)];
    for (fact, bearer, attribute) in doubts {
        if let Some(attribute) = attribute.as_ref().filter(|_| answer.assumed.contains(&fact)) {
            *answer = insns::unsupported(format!("the {bearer} attribute `{attribute}`"));
        }
    }
}

pub(crate) fn questions(
    engine: &Engine,
    input: &Input,
    function: &Function,
    checks: Checks,
) -> Vec<(ReadInsn, Query)> {
    let (arena, phase) = (&engine.rtl, input.phase(engine, function));
    let mut questions = Vec::new();
    for &read in recognizable(arena, function) {
        let mut ask = |phase, stage| {
            questions.extend(checks.limit(stage).map(|stage| (read, Query { insn: read.insn, phase, stage })))
        };
        match (&input.case, phase) {
            (Some(case), _) => ask(case.phase, case.stage),
            (None, Some(Phase::AfterReload)) => ask(Phase::AfterReload, Stage::Output),
            (None, Some(Phase::BeforeReload)) => ask(Phase::BeforeReload, Stage::Constrain),
            (None, None) => {
                ask(Phase::BeforeReload, Stage::Constrain);
                if first_pseudo(arena, read.insn).is_none() {
                    ask(Phase::AfterReload, Stage::Output);
                }
            }
        }
    }
    questions
}

/// The compiler sees each insn alone. Without a listing to go by, so must the engine.
fn isolate(arena: &mut Arena, function: &Function) {
    for read in &function.insns {
        arena.set_field(read.insn, field::PREVIOUS, 0);
        arena.set_field(read.insn, field::NEXT, 0);
    }
}

/// The engine's answers and the compiler's.
fn answer_all(session: &mut Session, queries: &[Query]) -> Result<(Vec<Answer>, Vec<Answer>)> {
    let (mut ours, mut theirs, mut batch_answers) = (Vec::new(), Vec::new(), Vec::new());
    for batch in queries.chunks(BATCH) {
        session.submit(batch)?;
        ours.extend(batch.iter().map(|query| answer(&mut session.engine, query)));
        session.collect(batch, &mut batch_answers)?;
        theirs.append(&mut batch_answers);
    }
    Ok((ours, theirs))
}

fn is_stale(session: &Session, read: &ReadInsn, fresh: &Answer) -> bool {
    let dumped = session.engine.rtl.bytes(read.dumped_name);
    match fresh.icode() {
        Some(NOT_IN_SOURCE) => false,
        // An unnamed pattern is called after its line, which an edit to the source may have moved.
        Some(icode) => match session.engine.port.md.pattern_name(icode).split_once(".md:") {
            Some((file, _)) => !dumped.starts_with(file.as_bytes()),
            None => dumped != session.engine.port.md.pattern_name(icode).as_bytes(),
        },
        None => matches!(fresh.outcome, Outcome::Done(_)) && !dumped.is_empty(),
    }
}
