//! Puts a mismatch or a fault into words.

use crate::case::CaseHeader;
use crate::compare::{Difference, Verdict};
use crate::finding::{Finding, FindingId, FindingKind, Location};
use crate::session::{NOT_IN_SOURCE, Session};
use insnfuzz_backend::{Engine, Letter, Reason};
use insnfuzz_md::{Pattern, Span};
use insnfuzz_rtl::{Answer, Assembly, Crash, Icode, Match, Outcome, Query};
use similar::TextDiff;
use std::fmt::Write;

/// Of a longer definition, a report shows only the start.
const MAX_EXCERPT_LINES: usize = 30;
/// In the report of a finding that its case does not show.
pub const NOT_REPRODUCED: &str = "note: the case's text alone does not reproduce this\n";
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
        let name = |icode| session.anchor(spelled_name(&session.engine, icode));
        let cause = match self.verdict {
            Verdict::Fault => session.anchor(&self.fault()?.place),
            Verdict::Mismatch(difference) => {
                let names = [&self.ours, &self.theirs].map(|answer| name(answer.icode()));
                format!("{difference}: {}", names.join(" against "))
            }
            Verdict::SourceDifference => {
                format!("source: {}", name(self.theirs.icode().or(self.ours.icode())))
            }
            _ => return None,
        };
        Some(FindingId::in_compiler(&session.compiler, &[&cause]))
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
        let lost = (self.theirs.icode() == Some(NOT_IN_SOURCE))
            .then(|| session.compilers_pattern(&self.query))
            .flatten();
        let engine = &session.engine;
        let icodes = self.icodes(engine);
        let names = icodes.iter().map(|&icode| engine.port.md.pattern_name(icode));
        let names: Vec<&str> = lost.as_deref().into_iter().chain(names).collect();
        let spans = icodes.iter().filter_map(|&icode| Some(pattern(engine, icode)?.span));
        let case = Case {
            verdict: self.verdict,
            fault: self.fault(),
            subject: match self.verdict {
                _ if !names.is_empty() => names.join(", "),
                Verdict::SourceDifference => MISSING_PATTERN.into(),
                _ => "whether recog crashes".into(),
            },
            effect: self.effect(),
            header: CaseHeader { phase: self.query.phase, stage: self.query.stage, ..CaseHeader::default() },
            rtl: format!("{:#}\n", engine.rtl.display(self.query.insn, &engine.names)),
            theirs: describe(engine, &self.theirs),
            ours: describe(engine, &self.ours),
            explanation: refusal.as_ref().map(|refusal| refusal.explanation.as_str()),
            definitions: spans.chain(refusal.as_ref().and_then(|refusal| refusal.definition)).collect(),
        };
        let mut finding = case.into_finding(session, id, remarks);
        finding.add_blame(lost);
        finding.add_blame(icodes.iter().map(|&icode| spelled_name(engine, Some(icode)).to_string()));
        finding.add_blame(refusal.and_then(|refusal| refusal.predicate));
        finding.add_blame(suspects);
        finding
    }

    fn effect(&self) -> &'static str {
        let fits = |answer: &Answer| answer.matched()?.constrained.map(|fit| fit.alternative.is_some());
        let crashes = |answer: &Answer| matches!(answer.outcome, Outcome::Crash(_));
        match (&self.theirs, &self.ours) {
            (old, new) if crashes(new) && !crashes(old) => "now crashes",
            (old, new) if old.icode().is_none() && new.icode().is_some() => "now accepted",
            (old, new) if old.icode().is_some() && new.icode().is_none() => "now refused",
            (old, new) if old.icode() != new.icode() => "now goes to another pattern",
            (old, new) if crashes(old) && !crashes(new) => "no longer crashes",
            (old, new) => match (fits(old), fits(new), self.verdict) {
                (Some(false), Some(true), _) => "now accepted by the constraints",
                (Some(true), Some(false), _) => "now refused by the constraints",
                (.., Verdict::Mismatch(Difference::Text) | Verdict::SourceDifference)
                    if old.matched().map(|it| &it.output) != new.matched().map(|it| &it.output) =>
                {
                    "now printed otherwise"
                }
                _ => "changed",
            },
        }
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

/// What there is to say about any question that the two sides did not settle.
pub(crate) struct Case<'a> {
    pub verdict: Verdict,
    pub fault: Option<&'a Crash>,
    /// The patterns or the operation, for the title.
    pub subject: String,
    /// What the difference means if the tree is a patched one.
    pub effect: &'static str,
    /// The session adds the toolchain and the flags.
    pub header: CaseHeader,
    pub rtl: String,
    pub theirs: String,
    pub ours: String,
    pub explanation: Option<&'a str>,
    pub definitions: Vec<Span>,
}

impl Case<'_> {
    pub fn into_finding(self, session: &Session, id: FindingId, remarks: &str) -> Finding {
        let Session { engine, compiler, flags, .. } = session;
        let Case { fault, subject, mut header, rtl, definitions, .. } = self;
        let (kind, title) = match (fault, self.verdict) {
            (Some(fault), _) => {
                (FindingKind::UndefinedBehaviour, format!("{}: {}", fault.place, fault.message))
            }
            (_, verdict) if session.has_chosen_tree => {
                let part = if let Verdict::Mismatch(part) = verdict {
                    format!(" (mismatch in {part})")
                } else {
                    String::new()
                };
                (FindingKind::Mismatch, format!("{}: {subject}{part}", self.effect))
            }
            (_, Verdict::Mismatch(difference)) => {
                (FindingKind::Mismatch, format!("mismatch in {difference}: {subject}"))
            }
            _ => (FindingKind::Mismatch, format!("the source differs from the compiler: {subject}")),
        };
        let mut report = format!("{title}\n{remarks}flags: {}\nphase: {}\n", flags.join(" "), header.phase);
        report.extend(header.request.as_ref().map(|words| format!("request: {words}\n")));
        let _ = write!(report, "\n{rtl}\n--- GCC {}\n+++ engine\n", compiler.version);
        report += &line_diff(&self.theirs, &self.ours);
        report.extend(self.explanation.map(|explanation| format!("\n{explanation}\n")));
        report.extend(definitions.iter().map(|&span| excerpt(engine, span)));

        header.toolchain = Some(compiler.name.clone()).filter(|name| !name.contains('/'));
        header.flags = flags.clone();
        let mut finding = Finding::new(id, kind, title, compiler, flags);
        (finding.reproducer, finding.reproducer_text) = ("case.rtl".into(), format!("{header}{rtl}"));
        finding.command = ["insnfuzz", "diff", "--gcc", &compiler.name, "case.rtl"].map(String::from).into();
        if session.has_chosen_tree {
            finding.command.extend(["--source".into(), engine.port.root.display().to_string()]);
        }
        finding.report = report;
        finding.locations.extend(fault.and_then(|fault| Location::parse(&fault.place)));
        finding.locations.extend(definitions.iter().map(|&span| Location::of_span(&engine.port, span)));
        finding.add_blame(fault.map(|fault| fault.place.clone()));
        finding
    }
}

/// Every line of both texts, after `-`, `+` or a space.
pub fn line_diff(old: &str, new: &str) -> String {
    TextDiff::from_lines(old, new)
        .iter_all_changes()
        .map(|change| format!("{}{change}", change.tag()))
        .collect()
}

pub fn excerpt(engine: &Engine, span: Span) -> String {
    let lines = (span.line..).zip(engine.port.md.files.excerpt(span).lines()).take(MAX_EXCERPT_LINES);
    let lines: String = lines.map(|(number, line)| format!("{number:6} | {line}\n")).collect();
    format!("\n{}\n{lines}", engine.port.place(span))
}

/// A line for each part of an answer.
pub fn describe(engine: &Engine, answer: &Answer) -> String {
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
