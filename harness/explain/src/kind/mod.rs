//! A module for each kind of failure.

pub mod assembler;
mod callers;
mod constraints;
pub mod crash;
mod inline_asm;
mod pipeline;
mod printers;
mod split;
pub mod unrecognized;

use std::ops::RangeInclusive;

use anyhow::{Result, bail};
use insnfuzz_backend::{Engine, Port};
use insnfuzz_harness::finding::Location;
use insnfuzz_md::{Pattern, Span};
use insnfuzz_rtl::{Assembly, Code, Icode, Outcome, Phase, Query, Stage};

use crate::case::Case;
use crate::explanation::{Explanation, Mark, Note};
use crate::insn::Subject;
use crate::listed;
use crate::log::Kind;
use crate::sources::identifiers;

/// For a failure that shows an insn. What the engine finds wrong with it decides, since one message of GCC's
/// can stand for several failures, and may be in any language.
pub(crate) fn rejected(case: &mut Case, subject: &Subject) -> Result<Explanation> {
    if subject.nodes.iter().any(|&x| case.engine.rtl.code(x) == Code::ASM_OPERANDS) {
        return Ok(inline_asm::explain(case, subject));
    }
    let query = |stage| Query { insn: subject.insn, phase: subject.phase, stage };
    let answer = case.engine.answer(&query(Stage::Constrain));
    let matched = match answer.outcome {
        // GCC adds clobbers only where it changes an insn itself.
        Outcome::Done(Some(matched)) if matched.clobbers_to_add == 0 => matched,
        Outcome::Done(_) | Outcome::Crash(_) => return Ok(unrecognized::explain(case, subject)),
        Outcome::Unsupported(missing) if case.failure.kind == Kind::Unrecognizable => {
            let mut explanation = unrecognized::explain(case, subject);
            explanation
                .assumed
                .push(format!("no pattern matches; the engine cannot tell, for want of {}", missing.what));
            return Ok(explanation);
        }
        Outcome::Unsupported(missing) => bail!("{}: unsupported: {}", missing.place, missing.what),
    };
    let fits = matched.constrained.is_some_and(|constrained| constrained.alternative.is_some());
    if case.failure.kind == Kind::Spill || !fits && case.failure.kind != Kind::Unrecognizable {
        return constraints::explain(case, subject, &matched);
    }
    if case.failure.kind != Kind::Unrecognizable && subject.phase == Phase::AfterReload {
        let printed = case.engine.answer(&query(Stage::Output));
        if printed
            .matched()
            .and_then(|matched| matched.output.as_ref())
            .is_some_and(|output| output.text == Assembly::MustSplit)
        {
            return Ok(split::explain(case, subject, &matched));
        }
    }
    if case.failure.kind == Kind::Constraints && subject.phase == Phase::BeforeReload {
        return constraints::explain(case, subject, &matched);
    }
    Ok(matching(case, subject, matched.icode, &answer.assumed))
}

/// The insn has nothing wrong with it here.
fn matching(case: &mut Case, subject: &Subject, icode: Icode, assumed: &[&str]) -> Explanation {
    let port = case.engine.port.clone();
    let (pattern, flags) = (port.md.pattern(icode), case.flags.join(" "));
    let name = &port.md.pool[pattern.spelled_name];
    let under = if flags.is_empty() { "the default flags".into() } else { format!("`{flags}`") };
    let mut explanation = Explanation::new(
        case.failure.kind,
        format!("this insn does match `{name}` under {under} and this source"),
    );
    (explanation.matches, explanation.cause) =
        (Some(name.into()), vec!["matches".into(), anchored(&port, name)]);
    explanation.notes.push(Note { excerpts: vec![subject.excerpt(case.engine, &[])], ..Note::default() });
    explanation.notes.push(definition_note(
        &port,
        format!("{} takes it", described(&port, pattern)),
        pattern.span,
        &[],
    ));
    explanation.locate(&Location::of_span(&port, pattern.span));
    explanation.accuse(name, 100);
    let conditions = pattern.condition.iter().flat_map(|clause| identifiers(&port.md.pool[clause.text]));
    let macros: Vec<&str> = conditions.filter(|word| word.starts_with("TARGET_")).collect();
    macros.iter().for_each(|name| explanation.accuse(name, 50));

    let mut help = Note::help(
        "the compiler that wrote the log differed from this one, most likely in one of these ways:",
    );
    let other = if subject.phase == Phase::AfterReload { Phase::BeforeReload } else { Phase::AfterReload };
    if matches!(case.engine.recog(subject.insn, other), Ok(None)) {
        help = help.remark(format!("the pass: nothing matches in the phase {other}"));
    }
    let needs = if macros.is_empty() {
        String::new()
    } else {
        format!("; the pattern's condition tests {}", listed(&macros))
    };
    help = help.remark(format!(
        "its flags, its configured defaults, or a `target` attribute or pragma on the function{needs}"
    ));
    help = help.remark("its release or its patches: the bug may be fixed in this tree; name the other with --gcc and --source");
    if !assumed.is_empty() {
        help = help.remark(format!(
            "facts that a log does not show, whose defaults were read: {}",
            assumed.join(", ")
        ));
    }
    explanation.notes.push(help);
    explanation
}

/// A name that stays the same when lines are added above its definition.
pub(crate) fn anchored(port: &Port, name: &str) -> String {
    insnfuzz_harness::finding::anchor(port, name)
}

/// "`*mov<mode>` (as `*movsi`)"
pub(crate) fn described(port: &Port, pattern: &Pattern) -> String {
    let [spelled, instance] = [pattern.spelled_name, pattern.name].map(|name| &port.md.pool[name]);
    if spelled.contains('<') { format!("`{spelled}` (as `{instance}`)") } else { format!("`{spelled}`") }
}

/// The lines of a definition, up to its attributes.
fn lines_of(port: &Port, span: Span) -> RangeInclusive<u32> {
    let text = port.md.files.excerpt(span);
    let shown = text
        .lines()
        .take_while(|line| !line.trim_start().starts_with("[(set_attr") && !line.starts_with('{'));
    span.line..=span.line + shown.count().saturating_sub(1) as u32
}

/// A definition of the `.md` files, with marks in it or elsewhere.
pub(crate) fn definition_note(port: &Port, title: String, span: Span, marks: &[Mark]) -> Note {
    let (start, lines) = (Location::of_span(port, span), lines_of(port, span));
    let is_inside = |mark: &Mark| mark.location.file == start.file && lines.contains(&mark.location.line);
    let (mut inside, outside): (Vec<Mark>, Vec<Mark>) = marks.iter().cloned().partition(is_inside);
    if inside.is_empty() || lines.clone().count() > 24 {
        inside.push(Mark::new(start.clone(), "", "").aside());
    }
    Note::new(title).showing(&port.root, &inside, Some(lines)).showing(&port.root, &outside, None)
}

/// A mark on the first text of a definition that `wanted` finds, or else on its first line.
pub(crate) fn mark_in(
    port: &Port,
    span: Span,
    wanted: impl Fn(&str) -> Option<std::ops::Range<usize>>,
    label: String,
) -> Mark {
    let (text, mut location) = (port.md.files.excerpt(span), Location::of_span(port, span));
    let found = wanted(text).unwrap_or(0..0);
    location.line += text[..found.start].matches('\n').count() as u32;
    Mark::new(location, &text[found], label)
}

/// Finds `(match_operand:SI 1 "predicate"` in the text of a definition, or with `is_dup` a `match_dup`.
pub(crate) fn operand_text(text: &str, number: u8, is_dup: bool) -> Option<std::ops::Range<usize>> {
    let all = regex!(r#"\(match_(\w+)(?::\S+)?\s+(\d+)(?:\s+"[^"]*")?"#).captures_iter(text);
    all.filter(|found| found[2].parse() == Ok(number) && found[1].ends_with("dup") == is_dup)
        .find_map(|found| Some(found.get(0)?.range()))
}

/// The enabled insns, one instance of each definition that `wanted` picks.
pub(crate) fn enabled_definitions(
    engine: &mut Engine,
    mut wanted: impl FnMut(&mut Engine, Icode) -> bool,
) -> Vec<Icode> {
    let (md, mut found) = (engine.port.md.clone(), Vec::<Icode>::new());
    for (icode, pattern) in md.insns() {
        if found.last().is_none_or(|&last| md.pattern(last).span != pattern.span)
            && wanted(engine, icode)
            && engine.is_enabled(icode)
        {
            found.push(icode);
        }
    }
    found
}
