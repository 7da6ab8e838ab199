//! Findings for the suspects that no C has confirmed.

use std::collections::BTreeSet;

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_explain::flags::shrink;
use insnfuzz_explain::unrecognized;
use insnfuzz_harness::case::CaseHeader;
use insnfuzz_harness::expansion::Question;
use insnfuzz_harness::finding::{Confirmed, Finding, Location};
use insnfuzz_harness::session::Session;
use insnfuzz_oracle::Dumps;
use insnfuzz_rtl::{Code, Request, Rtx};

use crate::assembler::Complaint;
use crate::c::Vocabulary;
use crate::cause::Cause;
use crate::compile::with_file;
use crate::lifting::Lifting;
use crate::round::Round;
use crate::rtl::{Input, Suspect, Suspects, UNRECOGNIZABLE};
use crate::triage::REPRODUCER;

/// Each takes the stock compiler about a second, so a round confirms only its rarest suspects.
const CONFIRMATIONS: usize = 4;
/// A complaint of the assembler about more definitions than this is taken to have one cause.
const MAX_ALIKE: usize = 3;

impl Round<'_, '_> {
    pub fn report_suspects(
        &mut self,
        session: &mut Session,
        words: &Vocabulary,
        rarest_first: &[(&Cause, &Suspects)],
    ) -> Result<()> {
        let (mut reported, mut tries) = (BTreeSet::new(), 0);
        for (cause, suspects) in rarest_first.iter().take_while(|_| !self.job.hunt.campaign.is_stopped()) {
            let size = |suspect: &&Suspect| case_text(&session.engine, &suspect.input).len();
            let Some(suspect) = suspects.examples.iter().min_by_key(size) else { continue };
            let sharing = |complaint: &&Complaint| {
                let complaints =
                    rarest_first.iter().filter_map(|(_, other)| other.examples.first()?.complaint.as_ref());
                complaints.filter(|other| other.sort() == complaint.sort()).count() > MAX_ALIKE
            };
            let widespread = suspect.complaint.as_ref().filter(sharing);
            let cause = widespread.map_or((*cause).clone(), Cause::of_complaint);
            let id = cause.id(&session.compiler);
            if !reported.insert(id.clone()) {
                continue;
            }
            let mut finding = Finding::new(
                id.clone(),
                cause.kind,
                suspect.title.clone(),
                &session.compiler,
                &session.flags,
            );
            finding.unit = Some(self.unit);
            let source = (tries < CONFIRMATIONS && widespread.is_none())
                .then(|| stock_source(&session.engine, words, suspect));
            if let Some((level, text, more_flags)) = source.flatten() {
                tries += 1;
                let flags = [&session.flags[..], &more_flags].concat();
                let candidate = Finding {
                    flags,
                    reproducer: REPRODUCER.into(),
                    reproducer_text: text,
                    ..finding.clone()
                };
                if self.is_known(&id, level)? || self.confirm_with_fewer_flags(candidate, level, suspect)? {
                    continue;
                }
            }
            if !self.is_known(&id, Confirmed::None)? {
                describe(&mut finding, session, suspect);
                (self.job.hunt.announce)(&finding, &self.job.hunt.campaign.store.save(&finding)?)?;
            }
        }
        Ok(())
    }

    /// The stock compiler must fail as the server did, and not in its reader of the reproducer's syntax.
    fn confirm_with_fewer_flags(
        &self,
        mut finding: Finding,
        level: Confirmed,
        suspect: &Suspect,
    ) -> Result<bool> {
        let shrunk = with_file(&finding.reproducer_text, |source| {
            let fails = |flags: &[String]| {
                anyhow::Ok(self.job.stock(flags)?.compile(source)?.stderr.contains(&suspect.sign))
            };
            fails(&finding.flags)?
                .then(|| shrink(&finding.flags, |flags| Ok(self.may_shrink() && fails(flags)?)))
                .transpose()
        })?;
        let Some(flags) = shrunk else { return Ok(false) };
        finding.flags = flags;
        self.confirm(finding, level)
    }
}

/// What the stock compiler can read of a suspect, and the flags that it needs for that.
fn stock_source(
    engine: &Engine,
    words: &Vocabulary,
    suspect: &Suspect,
) -> Option<(Confirmed, String, Vec<String>)> {
    let gimple = Lifting { words, engine }.gimple(&suspect.input);
    let gimple = gimple.map(|text| (Confirmed::Gimple, text, ["-O1", "-fgimple"].map(String::from).into()));
    gimple.or_else(|| rtl_function(engine, suspect).map(|(text, flags)| (Confirmed::Rtl, text, flags)))
}

/// Only an insn that is valid shows anything: that GCC rejects what an expander emitted is known already. The numbers
/// beside an unspec have rules that no predicate states, and a crash outside the port may have many causes.
fn rtl_function(engine: &Engine, suspect: &Suspect) -> Option<(String, Vec<String>)> {
    let (Input::Insn(query), arena, mut nodes) = (&suspect.input, &engine.rtl, Vec::new()) else {
        return None;
    };
    arena.preorder(arena.pattern(query.insn), &mut nodes);
    let has = |codes: &[Code]| nodes.iter().any(|&node| codes.contains(&arena.code(node)));
    let is_oversized_shift = |&x: &Rtx| {
        let is_shift = matches!(
            arena.code(x),
            Code::ASHIFT | Code::ASHIFTRT | Code::LSHIFTRT | Code::ROTATE | Code::ROTATERT
        );
        is_shift
            && arena
                .int(arena.xexp(x, 1))
                .is_some_and(|count| !(0..arena.modes().info(arena.mode(x)).precision.0).contains(&count))
    };
    let is_doubtful = nodes.iter().any(is_oversized_shift)
        || has(&[Code::UNSPEC, Code::UNSPEC_VOLATILE, Code::PREFETCH]) && has(&[Code::CONST_INT])
        || suspect.place.as_ref().is_some_and(|place| !place.contains("config/"));
    Dumps::reproducer(arena, &engine.names, query).filter(|_| !is_doubtful)
}

fn case_text(engine: &Engine, input: &Input) -> String {
    let shown = |&x| format!("{:#}\n", engine.rtl.display(x, &engine.names));
    match input {
        Input::Insn(query) => shown(&query.insn),
        Input::Request(request) => question(request).rtl(engine),
    }
}

fn question(request: &Request) -> Question {
    Question::Emit(request.clone())
}

fn describe(finding: &mut Finding, session: &mut Session, suspect: &Suspect) {
    let phase = match &suspect.input {
        Input::Insn(query) => query.phase,
        Input::Request(request) => question(request).phase(),
    };
    let rejected = suspect.emitted.filter(|_| suspect.sign == UNRECOGNIZABLE);
    let rejection = rejected.map(|insn| unrecognized(&mut session.engine, insn, phase));
    let (engine, port) = (&session.engine, &session.engine.port);
    let toolchain = Some(session.compiler.name.clone()).filter(|name| !name.contains('/'));
    let mut header = CaseHeader { toolchain, flags: session.flags.clone(), ..CaseHeader::default() };
    match &suspect.input {
        Input::Insn(query) => (header.phase, header.stage) = (query.phase, query.stage),
        Input::Request(request) => {
            (header.phase, header.request) =
                (question(request).phase(), Some(question(request).words(engine)))
        }
    }
    let (text, pattern) = (
        case_text(engine, &suspect.input),
        suspect.icode.and_then(|icode| port.md.patterns.get(icode.index())),
    );
    finding.add_blame(pattern.map(|pattern| port.md.pool[pattern.spelled_name].to_owned()));
    finding.locations.extend(suspect.place.as_deref().and_then(Location::parse));
    finding.locations.extend(pattern.map(|pattern| Location::of_span(port, pattern.span)));
    let what = rejection.as_ref().map_or(&suspect.title, |rejection| &rejection.title);
    finding.title = finding
        .blame
        .first()
        .map(String::as_str)
        .or(header.request.as_ref().and_then(|words| words.split(' ').next()))
        .into_iter()
        .chain([what.as_str()])
        .collect::<Vec<_>>()
        .join(": ");
    finding.add_blame(rejection.iter().flat_map(|rejection| rejection.blame.clone()));
    finding.add_blame(suspect.sign.strip_prefix("in ").map(String::from));
    finding.locations.extend(rejection.iter().flat_map(|rejection| rejection.locations.clone()));
    let mut parts = vec![
        format!("{}\nNo C has shown this, so GCC may never make such RTL.", finding.title),
        format!("{}{text}", header.request.iter().map(|words| format!("{words}:\n")).collect::<String>()),
    ];
    parts.extend(
        suspect.emitted.map(|insn| {
            format!("emitted:\n{:#}", engine.rtl.display(engine.rtl.pattern(insn), &engine.names))
        }),
    );
    parts.extend(rejection.iter().map(|rejection| rejection.text()));
    parts.extend(suspect.assembly.iter().map(|text| format!("printed:\n{text}")));
    parts.extend(finding.locations.iter().map(|location| format!("at {location}")));
    finding.report = parts.iter().map(|part| format!("{}\n", part.trim_end())).collect::<Vec<_>>().join("\n");
    (finding.reproducer, finding.reproducer_text) = ("case.rtl".into(), format!("{header}{text}"));
}
