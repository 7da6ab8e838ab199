//! An `asm` statement that GCC refuses. No pattern takes one: its operands answer to its own constraints.

use insnfuzz_backend::Engine;
use insnfuzz_harness::finding::Location;
use insnfuzz_md::ConstraintRule;
use insnfuzz_rtl::{Code, Rtx};

use crate::case::Case;
use crate::explanation::{Explanation, Note};
use crate::insn::{Position, Subject, brief};
use crate::why::Reasons;

/// Each operand with its constraint, the outputs first.
fn operands(engine: &Engine, subject: &Subject) -> Vec<(Position, String)> {
    let rtl = &engine.rtl;
    let text = |x: Rtx, index| {
        rtl.try_xstr(x, index)
            .map(|text| String::from_utf8_lossy(rtl.bytes(text)).into_owned())
            .unwrap_or_default()
    };
    let statements: Vec<Position> =
        (0..subject.nodes.len()).filter(|&at| rtl.code(subject.nodes[at]) == Code::ASM_OPERANDS).collect();
    let sets = statements.iter().filter_map(|&at| {
        Some((subject.parent(at).filter(|&set| rtl.code(subject.nodes[set]) == Code::SET)?, at))
    });
    let outputs = sets.map(|(set, at)| (set + 1, text(subject.nodes[at], 1)));
    let inputs = statements
        .iter()
        .take(1)
        .flat_map(|&at| subject.children(at).zip(rtl.elements(subject.nodes[at], 4)));
    outputs.chain(inputs.map(|(at, declared)| (at, text(declared, 0)))).collect()
}

/// The names in a constraint string that the description defines.
fn names(engine: &Engine, mut text: &str) -> Vec<insnfuzz_backend::ConstraintId> {
    let mut found = Vec::new();
    while let Some(first) = text.chars().next() {
        let named = engine.constraint_at(text);
        found.extend(named.map(|(id, _)| id));
        text = &text[named.map_or(first.len_utf8(), |(_, length)| length)..];
    }
    found
}

pub(super) fn explain(case: &mut Case, subject: &Subject) -> Explanation {
    let (port, operands) = (case.engine.port.clone(), operands(case.engine, subject));
    let mut explanation = Explanation::new(
        case.failure.kind,
        "GCC refuses an `asm` statement, whose operands seem to fit their constraints",
    );
    let labels: Vec<_> =
        operands.iter().map(|(at, text)| (*at, format!("under the constraint \"{text}\""))).collect();
    explanation.notes.push(Note { excerpts: vec![subject.excerpt(case.engine, &labels)], ..Note::default() });
    explanation.cause = vec!["asm".into()];
    for (at, text) in &operands {
        let (x, ids) = (subject.nodes[*at], names(case.engine, text));
        let mut fits = |&id: &_| match (case.engine.constraint_registers(id), case.engine.rtl.regno(x)) {
            (Ok(Some(class)), Some(regno)) => {
                class.contains(regno) || regno >= case.engine.rtl.registers().first_pseudo
            }
            _ => case.engine.test_constraint(id, x, subject.phase).unwrap_or(false),
        };
        let is_refused = !ids.is_empty()
            && !text.contains(|c: char| c.is_ascii_digit() || "gp".contains(c))
            && !ids.iter().any(&mut fits);
        for constraint in ids.iter().map(|id| &port.md.constraints[usize::from(id.0)]) {
            explanation.accuse(&constraint.name, if is_refused { 100 } else { 50 });
            explanation.locate(&Location::of_span(&port, constraint.span));
            if let (ConstraintRule::Test { test, .. }, true) =
                (&constraint.rule, is_refused && case.is_thorough)
            {
                let mut reasons = Reasons::new(case.engine, subject.phase);
                reasons.constraint(&constraint.name, test, x);
                explanation.notes.extend(reasons.notes());
            }
        }
        if is_refused && explanation.cause.len() == 1 {
            explanation.title = format!(
                "GCC refuses an `asm` statement: {} does not fit the constraint \"{text}\"",
                brief(case.engine, x)
            );
            explanation.cause.push(text.clone());
        }
    }
    explanation.notes.push(Note::help("an impossible operand should get an ordinary error, so look for a constraint that promises a reload which it cannot have, as an address or memory constraint does"));
    explanation
}
