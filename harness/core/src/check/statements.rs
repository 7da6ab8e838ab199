//! The check of the expansion of a C file's statements.

use anyhow::Result;
use insnfuzz_backend::{Expander, Step};
use insnfuzz_gimple::{FIRST_NEW_LABEL, Function, Role, Statement};
use insnfuzz_oracle::{Exported, InsnReader};
use insnfuzz_rtl::{Answer, Icode, Outcome};

use super::Checker;
use crate::compare::Verdict;
use crate::expansion::{Expansion, Numbering, describe_expansion, expand_statement, fault, judge_numbered};
use crate::finding::FindingId;
use crate::replay::Input;
use crate::report::Case;
use crate::session::Session;

/// A statement on which the two sides part.
struct Parting<'a> {
    function: &'a Function,
    statement: &'a Statement,
    folded: &'a [usize],
    verdict: Verdict,
    ours: Expansion,
    theirs: Expansion,
    patterns: Vec<Icode>,
}

impl Checker<'_> {
    /// One check is of a statement together with those that are folded into it.
    pub fn check_statements(
        &mut self,
        session: &mut Session,
        input: &Input,
        reader: &InsnReader,
        exported: &Exported,
    ) -> Result<()> {
        let (function, mark) = (&exported.function, session.engine.rtl.mark());
        let numbering = Numbering { first_new_pseudo: exported.first_new_pseudo, first_new_label: FIRST_NEW_LABEL };
        let mut expander = Expander::new(&mut session.engine, function);
        for (statement, folded) in function.statements.iter().zip(&function.folded()) {
            let Role::Expanded(Some(_)) = statement.role else { continue };
            let Some(theirs) = reader.insns(&mut session.engine.rtl, exported, statement) else { continue };
            let ours = expand_statement(&mut session.engine, &mut expander, statement);
            let theirs = Answer::from(theirs.map(Some));
            let generated = |step: &Step| if let Step::Generated { icode, .. } = *step { Some(icode) } else { None };
            let mut patterns = expander.steps.iter().filter_map(generated);
            let verdict = match judge_numbered(&session.engine.rtl, numbering, &ours, &theirs) {
                Verdict::Mismatch(_) if patterns.any(|icode| session.differs_in_source(icode)) => Verdict::SourceDifference,
                verdict => verdict,
            };
            self.tally.record_verdict(verdict, &ours, &theirs);
            self.tally.accepted += 1;
            let (is_call, is_expanded) = (function.is_call(statement), matches!(ours.outcome, Outcome::Done(_)) && verdict != Verdict::Unsupported);
            let (calls, others) = (u64::from(is_call), folded.len() as u64 + u64::from(!is_call));
            self.tally.calls += calls;
            self.tally.statements += others;
            if is_expanded {
                self.tally.expanded_calls += calls;
                self.tally.expanded_statements += others;
            }
            if !matches!(verdict, Verdict::Agreed | Verdict::Unsupported) {
                let patterns = expander.steps.iter().filter_map(generated).collect();
                self.report_statement(session, input, Parting { function, statement, folded, verdict, ours, theirs, patterns })?;
            }
        }
        session.engine.rtl.release(mark);
        Ok(())
    }

    fn report_statement(&mut self, session: &mut Session, input: &Input, parting: Parting) -> Result<()> {
        let Parting { function, statement, verdict, .. } = parting;
        let (md, object, fault) = (session.engine.port.md.clone(), function.object(statement), fault(verdict, &parting.ours));
        // Moves come before and after the pattern that matters.
        let mut patterns: Vec<_> = parting.patterns.iter().map(|&icode| md.pattern(icode)).collect();
        patterns.sort_by_key(|pattern| md.pool[pattern.name].starts_with("mov"));
        patterns.truncate(1);
        let names: Vec<_> = patterns.iter().map(|pattern| &md.pool[pattern.spelled_name]).collect();
        let operation = if object.operation.is_empty() { &object.code } else { &object.operation };
        let subject = [&["expanding", operation], &names[..]].concat().join(" ");
        let cause = fault.as_ref().map_or_else(|| format!("{verdict:?}: {subject}"), |fault| session.anchor(&fault.place));
        let id = FindingId::in_compiler(&session.compiler, &[&cause]);
        if !self.store.is_new_in(&id, self.unit) {
            return Ok(());
        }
        let texts = parting.folded.iter().map(|&index| &function.statements[index]).chain([statement]);
        let case = Case {
            verdict,
            fault: fault.as_ref(),
            subject,
            header: Default::default(),
            rtl: texts.map(|statement| format!("{}\n", statement.text)).collect(),
            theirs: describe_expansion(&mut session.engine, &parting.theirs),
            ours: describe_expansion(&mut session.engine, &parting.ours),
            explanation: None,
            definitions: patterns.iter().map(|pattern| pattern.span).collect(),
        };
        let place = format!("from: {}:{}, {}\n", input.name(), statement.line, function.name);
        let mut finding = case.into_finding(session, id, &place);
        finding.add_blame(names.into_iter().map(String::from));
        finding.reproducer = "reproducer.c".into();
        finding.reproducer_text = String::from_utf8_lossy(&std::fs::read(&input.path)?).into_owned();
        let command = ["insnfuzz", "diff", "--gcc", &session.compiler.name, "--check", "expand", "reproducer.c", "--"];
        finding.command = command.into_iter().map(String::from).chain(session.flags.clone()).collect();
        self.save(finding)
    }
}
