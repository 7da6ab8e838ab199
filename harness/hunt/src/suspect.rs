//! Findings for the suspects that no C has confirmed.

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_harness::case::CaseHeader;
use insnfuzz_harness::expansion::Question;
use insnfuzz_harness::finding::{Confirmed, Finding, Location};
use insnfuzz_harness::session::Session;
use insnfuzz_oracle::Dumps;
use insnfuzz_rtl::Request;

use crate::cause::Cause;
use crate::round::Round;
use crate::rtl::{Input, Suspect};
use crate::triage::REPRODUCER;

impl Round<'_> {
    pub fn report_suspect(
        &mut self,
        session: &mut Session,
        cause: &Cause,
        examples: &[Suspect],
    ) -> Result<()> {
        let (id, engine) = (cause.id(&session.compiler), &session.engine);
        let nodes = |suspect: &&Suspect| case_text(engine, &suspect.input).len();
        let Some(suspect) = examples.iter().min_by_key(nodes) else { return Ok(()) };
        let mut finding =
            Finding::new(id.clone(), cause.kind, suspect.title.clone(), &session.compiler, &session.flags);
        finding.unit = Some(self.unit);
        // A confirmation that failed once is not tried in every round.
        if self.is_known(&id, Confirmed::None)? {
            return Ok(());
        }
        if let Some((text, flags)) = rtl_function(engine, &suspect.input) {
            let flags = [&session.flags[..], &flags].concat();
            let candidate =
                Finding { flags, reproducer: REPRODUCER.into(), reproducer_text: text, ..finding.clone() };
            if self.confirm(candidate, Confirmed::Rtl)? {
                return Ok(());
            }
        }
        describe(&mut finding, session, cause, suspect);
        (self.job.hunt.announce)(&finding, &self.job.hunt.campaign.store.save(&finding)?)
    }
}

/// Only an insn that is valid shows anything: that GCC rejects what an expander emitted is known already.
fn rtl_function(engine: &Engine, input: &Input) -> Option<(String, Vec<String>)> {
    let Input::Insn(query) = input else { return None };
    Dumps::reproducer(&engine.rtl, &engine.names, query)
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

fn describe(finding: &mut Finding, session: &Session, cause: &Cause, suspect: &Suspect) {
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
    finding.title = finding.blame.iter().chain([&suspect.title]).cloned().collect::<Vec<_>>().join(": ");
    let mut parts = vec![
        format!("{}\nNo C has shown this, so GCC may never make such RTL.", finding.title),
        format!("{}{text}", header.request.iter().map(|words| format!("{words}:\n")).collect::<String>()),
        format!("cause: {}", cause.words().join("; ")),
    ];
    parts.extend(
        suspect.emitted.map(|insn| {
            format!("emitted:\n{:#}", engine.rtl.display(engine.rtl.pattern(insn), &engine.names))
        }),
    );
    parts.extend(suspect.assembly.iter().map(|text| format!("printed:\n{text}")));
    parts.extend(finding.locations.iter().map(|location| format!("at {location}")));
    finding.report = parts.iter().map(|part| format!("{}\n", part.trim_end())).collect::<Vec<_>>().join("\n");
    (finding.reproducer, finding.reproducer_text) = ("case.rtl".into(), format!("{header}{text}"));
}
