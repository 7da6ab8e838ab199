//! The check of the expansion of a C file's statements.

use anyhow::Result;
use insnfuzz_gimple::Function;
use insnfuzz_oracle::{Exported, InsnReader};
use insnfuzz_rtl::Outcome;

use super::Checker;
use crate::compare::Verdict;
use crate::expansion::{Expanded, describe_expansion, expand_function, fault};
use crate::finding::FindingId;
use crate::replay::Input;
use crate::report::Case;
use crate::session::Session;

impl Checker<'_> {
    /// One check is of a statement together with those that are folded into it.
    pub fn check_statements(
        &mut self,
        session: &mut Session,
        input: &Input,
        reader: &InsnReader,
        exported: &Exported,
    ) -> Result<()> {
        let (function, mark, mut checks) = (&exported.function, session.engine.rtl.mark(), Vec::new());
        expand_function(&mut session.engine, reader, exported, |_, _, expanded| {
            checks.push(expanded);
            anyhow::Ok(())
        })?;
        self.tally.functions += 1;
        for mut expanded in checks {
            let (is_call, count) = (function.is_call(expanded.statement()), expanded.statements.len() as u64);
            let Some((theirs, verdict)) = &mut expanded.theirs else { continue };
            if matches!(verdict, Verdict::Mismatch(_))
                && expanded.patterns.iter().any(|&icode| session.differs_in_source(icode))
            {
                *verdict = Verdict::SourceDifference;
            }
            self.tally.record_verdict(*verdict, &expanded.ours, theirs);
            self.tally.accepted += 1;
            let is_expanded =
                matches!(expanded.ours.outcome, Outcome::Done(_)) && *verdict != Verdict::Unsupported;
            let (calls, others) = (u64::from(is_call), count - u64::from(is_call));
            self.tally.calls += calls;
            self.tally.statements += others;
            self.tally.expanded_calls += calls * u64::from(is_expanded);
            self.tally.expanded_statements += others * u64::from(is_expanded);
            if !matches!(verdict, Verdict::Agreed | Verdict::Unsupported) {
                self.report_statement(session, input, function, &expanded)?;
            }
        }
        session.engine.rtl.release(mark);
        Ok(())
    }

    fn report_statement(
        &mut self,
        session: &mut Session,
        input: &Input,
        function: &Function,
        expanded: &Expanded,
    ) -> Result<()> {
        let Some((theirs, verdict)) = &expanded.theirs else { return Ok(()) };
        let (md, object) = (session.engine.port.md.clone(), function.object(expanded.statement()));
        // Moves come before and after the pattern that matters.
        let patterns = expanded.patterns.iter().map(|&icode| md.pattern(icode));
        let pattern = patterns.min_by_key(|pattern| md.pool[pattern.name].starts_with("mov"));
        let name = pattern.map(|pattern| &md.pool[pattern.spelled_name]);
        let operation = if object.operation.is_empty() { &object.code } else { &object.operation };
        let subject = ["expanding", operation].into_iter().chain(name).collect::<Vec<_>>().join(" ");
        let fault = fault(*verdict, &expanded.ours);
        let cause = fault
            .as_ref()
            .map_or_else(|| format!("{verdict:?}: {subject}"), |fault| session.anchor(&fault.place));
        let id = FindingId::in_compiler(&session.compiler, &[&cause]);
        if !self.store.is_new_in(&id, self.unit) {
            return Ok(());
        }
        let case = Case {
            verdict: *verdict,
            fault: fault.as_ref(),
            subject,
            header: Default::default(),
            rtl: expanded.statements.iter().map(|statement| format!("{}\n", statement.text)).collect(),
            theirs: describe_expansion(&mut session.engine, theirs),
            ours: describe_expansion(&mut session.engine, &expanded.ours),
            explanation: None,
            effect: "now expanded otherwise",
            definitions: pattern.iter().map(|pattern| pattern.span).collect(),
        };
        let place = format!("from: {}:{}, {}\n", input.name(), expanded.statement().line, function.name);
        let mut finding = case.into_finding(session, id, &place);
        finding.add_blame(name.map(String::from));
        (finding.reproducer, finding.reproducer_text) = ("reproducer.c".into(), input.text()?);
        let command =
            ["insnfuzz", "diff", "--gcc", &session.compiler.name, "--check", "expand", "reproducer.c", "--"];
        finding.command = command.into_iter().map(String::from).chain(session.flags.clone()).collect();
        self.save(finding)
    }
}
