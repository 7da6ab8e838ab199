//! Puts a mismatch or a fault into words.

use crate::case::CaseHeader;
use crate::compare::Verdict;
use crate::finding::{Confirmed, Finding, FindingId, FindingKind};
use crate::session::Session;
use insnfuzz_backend::{Engine, Letter, Reason};
use insnfuzz_md::{Pattern, Span};
use insnfuzz_rtl::{Answer, Assembly, Crash, Icode, Match, Outcome, Query};
use similar::TextDiff;
use std::fmt::Write;

/// Of a longer definition, a report shows only the start.
const MAX_EXCERPT_LINES: usize = 30;
const MISSING_PATTERN: &str = "a pattern that the source lacks";

/// One query with both its answers.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub query: Query,
    pub ours: Answer,
    pub theirs: Answer,
    pub verdict: Verdict,
}

fn pattern(engine: &Engine, icode: Icode) -> Option<&Pattern> {
    engine.port.md.patterns.get(icode.index())
}

/// As the `.md` spells it.
fn spelled_name(engine: &Engine, icode: Option<Icode>) -> &str {
    match icode.map(|icode| pattern(engine, icode)) {
        Some(Some(pattern)) => &engine.port.md.pool[pattern.spelled_name],
        Some(None) => MISSING_PATTERN,
        None => "",
    }
}

impl Comparison {
    fn fault(&self) -> Option<&Crash> {
        match &self.ours.outcome {
            Outcome::Crash(crash) if self.verdict == Verdict::Fault => Some(crash),
            _ => None,
        }
    }

    /// `None` unless there is something to report. A fault is told apart by its place, and a mismatch by what
    /// differs and in which patterns. The insn and the flags do not count.
    pub fn finding_id(&self, session: &Session) -> Option<FindingId> {
        let cause = match self.verdict {
            Verdict::Fault => self.fault()?.place.clone(),
            Verdict::Mismatch(difference) => {
                let names =
                    [&self.ours, &self.theirs].map(|answer| spelled_name(&session.engine, answer.icode()));
                format!("{difference}: {}", names.join(" against "))
            }
            Verdict::SourceDifference => {
                format!(
                    "source: {}",
                    spelled_name(&session.engine, self.theirs.icode().or(self.ours.icode()))
                )
            }
            _ => return None,
        };
        Some(FindingId::of_cause(&[&session.compiler.triple, &session.compiler.version, &cause]))
    }

    /// The patterns involved, the compiler's first.
    fn icodes(&self, engine: &Engine) -> Vec<Icode> {
        let mut icodes: Vec<Icode> = self.theirs.icode().into_iter().chain(self.ours.icode()).collect();
        icodes.dedup();
        icodes.retain(|&icode| pattern(engine, icode).is_some());
        icodes
    }

    /// `remarks` are lines about where the insn came from.
    pub fn finding(&self, session: &mut Session, id: FindingId, remarks: &str) -> Finding {
        let refusal = self.refusal(&mut session.engine);
        let suspects = self.suspects(&mut session.engine);
        let Session { engine, compiler, flags, .. } = &*session;
        let icodes = self.icodes(engine);
        let names: Vec<&str> = icodes.iter().map(|&icode| engine.port.md.pattern_name(icode)).collect();
        let (kind, title) = match (self.fault(), self.verdict) {
            (Some(fault), _) => {
                (FindingKind::UndefinedBehaviour, format!("{}: {}", fault.place, fault.message))
            }
            (_, Verdict::Mismatch(difference)) if !names.is_empty() => {
                (FindingKind::Mismatch, format!("mismatch in {difference}: {}", names.join(", ")))
            }
            (_, Verdict::SourceDifference) => {
                let names = if names.is_empty() { MISSING_PATTERN.into() } else { names.join(", ") };
                (FindingKind::Mismatch, format!("the source differs from the compiler: {names}"))
            }
            _ => (FindingKind::Mismatch, "mismatch in whether recog crashes".into()),
        };

        let insn = engine.rtl.display(self.query.insn, &engine.names);
        let (theirs, ours) = (describe(engine, &self.theirs), describe(engine, &self.ours));
        let mut report = format!(
            "{title}\n{remarks}flags: {}\nphase: {}\n\n{insn:#}\n\n",
            flags.join(" "),
            self.query.phase
        );
        report += &answers_as_diff(&compiler.version, &theirs, &ours);
        if let Some(refusal) = &refusal {
            let _ = writeln!(report, "\n{}", refusal.explanation);
        }
        let spans = icodes.iter().filter_map(|&icode| Some(pattern(engine, icode)?.span));
        for span in spans.chain(refusal.as_ref().and_then(|refusal| refusal.definition)) {
            report += &excerpt(engine, span);
        }

        let header = CaseHeader {
            toolchain: Some(compiler.name.clone()).filter(|name| !name.contains('/')),
            flags: flags.clone(),
            phase: self.query.phase,
            stage: self.query.stage,
            request: None,
        };
        let mut finding = Finding {
            id,
            kind,
            confirmed: Confirmed::None,
            title,
            compiler: format!("{} {}", compiler.triple, compiler.version),
            flags: flags.clone(),
            blame: Vec::new(),
            reproducer: "case.rtl".into(),
            reproducer_text: format!("{header}{insn:#}\n"),
            report,
        };
        finding.add_blame(self.fault().map(|fault| fault.place.clone()));
        finding.add_blame(icodes.iter().map(|&icode| spelled_name(engine, Some(icode)).to_string()));
        finding.add_blame(refusal.and_then(|refusal| refusal.predicate));
        finding.add_blame(suspects);
        finding
    }

    /// Why the engine does not match the pattern that the compiler chose.
    fn refusal(&self, engine: &mut Engine) -> Option<Refusal> {
        let icode = self.theirs.icode().filter(|&icode| Some(icode) != self.ours.icode())?;
        pattern(engine, icode)?;
        let failure = engine.match_pattern(icode, self.query.insn, self.query.phase).ok()?.err()?;
        let (port, found) = (&engine.port, engine.rtl.display(failure.found, &engine.names));
        let mut refusal = Refusal::default();
        let reason = match failure.reason {
            Reason::Predicate { operand, predicate, .. } => {
                let name = port.predicate_name(predicate);
                (refusal.predicate, refusal.definition) = (Some(name.into()), port.predicate_span(predicate));
                format!("{name} refuses operand {operand}, {found}")
            }
            Reason::Condition(clause) => format!("the condition at {} is false", port.place(clause.span)),
            _ => format!("its template does not fit {found}"),
        };
        refusal.explanation = format!("The engine does not match {}: {reason}.", port.md.pattern_name(icode));
        Some(refusal)
    }

    /// The constraints of the alternatives that the sides chose if those differ, or else the patterns' predicates.
    fn suspects(&self, engine: &mut Engine) -> Vec<String> {
        let md = engine.port.md.clone();
        let chosen = [&self.theirs, &self.ours].map(|answer| answer.matched()?.constrained?.alternative);
        let mut names = Vec::new();
        for operand in
            self.icodes(engine).into_iter().flat_map(|icode| md.operands(md.pattern(icode)).operands)
        {
            if self.ours.icode() != self.theirs.icode() {
                names.push(md.pool[operand.predicate].to_string());
            } else if let Some(earlier) =
                chosen.into_iter().flatten().min().filter(|_| chosen[0] != chosen[1])
                && let Ok(alternatives) = engine.alternatives(operand.constraint)
                && let Some(alternative) = alternatives.get(usize::from(earlier))
            {
                let name = |letter: &Letter| match *letter {
                    Letter::Named(id) => Some(md.constraints[usize::from(id.0)].name.clone()),
                    _ => None,
                };
                names.extend(alternative.letters.iter().filter_map(name));
            }
        }
        names
    }
}

#[derive(Default)]
struct Refusal {
    explanation: String,
    predicate: Option<String>,
    definition: Option<Span>,
}

pub(crate) fn answers_as_diff(version: &str, theirs: &str, ours: &str) -> String {
    let diff = TextDiff::from_lines(theirs, ours);
    let lines: String = diff.iter_all_changes().map(|change| format!("{}{change}", change.tag())).collect();
    format!("--- GCC {version}\n+++ engine\n{lines}")
}

pub(crate) fn excerpt(engine: &Engine, span: Span) -> String {
    let lines = (span.line..).zip(engine.port.md.files.excerpt(span).lines()).take(MAX_EXCERPT_LINES);
    let lines: String = lines.map(|(number, line)| format!("{number:6} | {line}\n")).collect();
    format!("\n{}\n{lines}", engine.port.place(span))
}

/// A line for each part of an answer.
fn describe(engine: &Engine, answer: &Answer) -> String {
    let mut lines = Vec::new();
    if let Some(icode) = answer.icode() {
        let name = pattern(engine, icode).map(|pattern| &engine.port.md.pool[pattern.name]);
        lines.push(format!("pattern: {}", name.unwrap_or(spelled_name(engine, Some(icode)))));
    }
    match &answer.outcome {
        Outcome::Done(None) => lines.push("no pattern matches".into()),
        Outcome::Done(Some(matched)) => describe_match(engine, matched, &mut lines),
        Outcome::Crash(crash) => lines.push(format!("{:?}: {} {}", crash.kind, crash.message, crash.place)),
        Outcome::Unsupported(missing) => {
            lines.push(format!("unsupported: {} {}", missing.what, missing.place))
        }
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn describe_match(engine: &Engine, matched: &Match, lines: &mut Vec<String>) {
    if matched.clobbers_to_add > 0 {
        lines.push(format!("clobbers to add: {}", matched.clobbers_to_add));
    }
    for (number, &operand) in matched.operands.iter().enumerate() {
        lines.push(format!("operand {number}: {}", engine.rtl.display(operand, &engine.names)));
    }
    if let Some(constrained) = matched.constrained {
        let enabled: Vec<u32> = (0..u64::BITS).filter(|bit| constrained.enabled >> bit & 1 != 0).collect();
        lines.push(format!("enabled alternatives: {enabled:?}"));
        lines.push(
            constrained
                .alternative
                .map_or("no alternative fits".into(), |number| format!("alternative: {number}")),
        );
    }
    if let Some(output) = &matched.output {
        lines.extend(output.length.map(|length| format!("length: {length}")));
        match &output.text {
            Assembly::MustSplit => lines.push("text: # (must be split)".into()),
            Assembly::Text(text) => {
                lines.extend(text.split_inclusive('\n').map(|line| format!("text: {line:?}")))
            }
        }
    }
}
