//! Prints the insns that `expand` and `split` leave, each with the pattern that recognizes it.

use std::collections::BTreeMap;

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_harness::expansion::Expansion;
use insnfuzz_harness::replay::{first_pseudo, is_recognizable};
use insnfuzz_rtl::{Assembly, Code, Outcome, Phase, PoolConstant, Query, Rtx, Stage};
use serde::Serialize;
use serde_json::json;

use super::Finished;
use super::answer::{Status, failure};
use crate::console::{Console, Style};

/// Where an insn came from; empty for an operation on the command line.
#[derive(Clone, Default, Serialize)]
pub struct Origin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The `file:line` of the split that made the insn, or `peephole2`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made_by: Option<String>,
    /// For an insn of a C file's statement.
    #[serde(flatten)]
    pub about: Option<super::expand_file::About>,
}

#[derive(Serialize)]
struct Row<'a> {
    /// `None` where there is no insn, but a reason.
    rtl: Option<String>,
    status: Status,
    /// `None` also for what needs no pattern: a label, a barrier, a `use` or a `clobber`.
    pattern: Option<String>,
    source: Option<String>,
    /// For an insn that has only hard registers.
    text: Option<String>,
    /// What each symbol of the constant pool stands for.
    constants: Vec<(String, String)>,
    reason: Option<String>,
    #[serde(flatten)]
    origin: &'a Origin,
}

pub fn insn_text(engine: &Engine, insn: Rtx) -> String {
    match engine.rtl.code(insn) {
        Code::CODE_LABEL => format!("(code_label {})", engine.rtl.u2(insn)),
        Code::BARRIER => "(barrier)".into(),
        _ => engine.rtl.display(engine.rtl.pattern(insn), &engine.names).to_string(),
    }
}

pub struct Printer<'a> {
    console: &'a Console,
    /// How many rows have had each status.
    counts: BTreeMap<u8, usize>,
}

impl<'a> Printer<'a> {
    pub fn new(console: &'a Console) -> Printer<'a> {
        Printer { console, counts: BTreeMap::new() }
    }

    pub fn finish(self) -> Finished {
        if self.counts.keys().all(|&status| status == Status::Match as u8) {
            Finished::Clean
        } else {
            Finished::Found
        }
    }

    pub fn count(&self, status: Status) -> usize {
        self.counts.get(&(status as u8)).copied().unwrap_or(0)
    }

    pub fn warn(&self, answer: &Expansion) {
        if let Some(crash) = &answer.undefined {
            self.console.note(format_args!(
                "warning: undefined behaviour in GCC: {} at {}",
                crash.message, crash.place
            ));
        }
    }

    pub fn insn(
        &mut self,
        engine: &mut Engine,
        insn: Rtx,
        phase: Phase,
        pool: &[PoolConstant],
        origin: &Origin,
    ) -> Result<()> {
        let show = |x| engine.rtl.display(x, &engine.names).to_string();
        let mut row = Row::new(Status::Match, None, origin);
        let rtl = insn_text(engine, insn);
        for constant in pool {
            let name = String::from_utf8_lossy(engine.rtl.symbol_name(constant.symbol).unwrap_or_default());
            if rtl.contains(&format!("\"{name}\"")) && row.constants.iter().all(|(known, _)| *known != name) {
                row.constants.push((name.into(), show(constant.value)));
            }
        }
        row.rtl = Some(rtl);
        if is_recognizable(&engine.rtl, insn) {
            row.recognize(engine, insn, phase);
        }
        self.print(&row)
    }

    /// For a request that the engine could not answer, or on which GCC's code aborts.
    pub fn failure<T>(&mut self, outcome: &Outcome<T>, origin: &Origin) -> Result<()> {
        failure(outcome)
            .map_or(Ok(()), |(status, reason)| self.print(&Row::new(status, Some(reason), origin)))
    }

    pub fn nothing(&mut self, reason: &str) -> Result<()> {
        self.print(&Row::new(Status::NoMatch, Some(reason.into()), &Origin::default()))
    }

    fn print(&mut self, row: &Row) -> Result<()> {
        *self.counts.entry(row.status as u8).or_default() += 1;
        self.console.result(|| json!(row), || row.for_people(self.console))
    }
}

impl<'a> Row<'a> {
    fn new(status: Status, reason: Option<String>, origin: &'a Origin) -> Row<'a> {
        Row {
            rtl: None,
            status,
            pattern: None,
            source: None,
            text: None,
            constants: Vec::new(),
            reason,
            origin,
        }
    }

    fn recognize(&mut self, engine: &mut Engine, insn: Rtx, phase: Phase) {
        let is_final = phase == Phase::AfterReload;
        let answer =
            engine.answer(&Query { insn, phase, stage: if is_final { Stage::Output } else { Stage::Recog } });
        let md = engine.port.md.clone();
        self.pattern = answer.icode().map(|icode| md.pattern_name(icode).into());
        self.source = answer.icode().map(|icode| engine.port.place(md.pattern(icode).span));
        let mut output =
            answer.matched().and_then(|matched| matched.output.clone()).map(|output| output.text);
        let refusal = match answer.matched() {
            None => Some("nothing recognizes this insn"),
            Some(matched) if matched.clobbers_to_add > 0 => Some("its clobbers are missing"),
            Some(_) if is_final && output.is_none() => Some("no alternative's constraints are met"),
            Some(_) if output == Some(Assembly::MustSplit) => {
                Some("its template is `#`, and nothing splits it")
            }
            Some(_) => None,
        };
        if let Some((status, reason)) =
            failure(&answer.outcome).or(refusal.map(|reason| (Status::NoMatch, reason.into())))
        {
            (self.status, self.reason) = (status, Some(reason));
        } else if !is_final && first_pseudo(&engine.rtl, insn).is_none() {
            let answer = engine.answer(&Query { insn, phase: Phase::AfterReload, stage: Stage::Output });
            output = answer.matched().and_then(|matched| matched.output.clone()).map(|output| output.text);
        }
        if let Some(Assembly::Text(text)) = output {
            self.text = Some(text);
        }
    }

    fn for_people(&self, console: &Console) -> String {
        let mut lines: Vec<String> = self.rtl.iter().cloned().collect();
        let indent = if lines.is_empty() { "" } else { "    " };
        if let (Some(pattern), Some(source)) = (&self.pattern, &self.source) {
            let made_by =
                self.origin.made_by.as_ref().map(|place| format!(", made by {place}")).unwrap_or_default();
            lines.push(format!(
                "    {pattern}  {}",
                console.paint(Style::Faint, format_args!("{source}{made_by}"))
            ));
        }
        lines.extend(
            self.text.iter().flat_map(|text| text.lines()).map(|line| format!("    {}", line.trim_start())),
        );
        lines.extend(self.constants.iter().map(|(name, value)| format!("    {name} holds {value}")));
        let label = match self.status {
            Status::Unsupported => console.paint(Style::Doubtful, "unsupported"),
            Status::Crash => console.paint(Style::Bad, "crash"),
            _ => console.paint(Style::Bad, "no match"),
        };
        let line = self.origin.line.map(|line| format!(" (from line {line})")).unwrap_or_default();
        lines.extend(self.reason.as_ref().map(|reason| format!("{indent}{label}: {reason}{line}")));
        lines.join("\n")
    }
}
