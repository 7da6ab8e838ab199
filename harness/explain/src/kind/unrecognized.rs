//! "unrecognizable insn".

use insnfuzz_backend::{Engine, Port};
use insnfuzz_harness::finding::Location;
use insnfuzz_md::{Description, Expr, Field};
use insnfuzz_rtl::{Code, CodeClass};

use super::{anchored, definition_note, described, mark_in, operand_text};
use crate::case::Case;
use crate::emitter::{self, Wanted};
use crate::explanation::{Candidate, Explanation, Mark, Note};
use crate::insn::{Position, Subject, brief};
use crate::log::Kind;
use crate::near::{self, Miss, Near, Test};
use crate::why::{Reasons, flag_macros};
use crate::{flags, remedy};

const LISTED: usize = 5;
/// A pattern that costs this much more than the nearest is not worth a mention.
const RIVALRY: i32 = 30;

pub(crate) struct Nearest<'a> {
    pub explanation: Explanation,
    pub near: Vec<Near<'a>>,
    /// The flags' macros that the nearest pattern's failure went through.
    macros: Vec<String>,
}

pub(crate) fn explain(case: &mut Case, subject: &Subject) -> Explanation {
    let md = case.engine.port.md.clone();
    let Nearest { mut explanation, near, macros } =
        nearest_patterns(case.engine, &md, subject, case.is_thorough);
    if case.is_thorough {
        let offender = remedy::suggest(case, subject, &near, &macros, &mut explanation);
        let first = near.first().and_then(|best| best.overlay.misses.first());
        let offender = first.map(|miss| miss.at).filter(|&at| at > 0).or(offender);
        if let (Some(at), Some(Miss { at: 0, test: Test::Condition { .. }, .. })) = (offender, first) {
            explanation.notes[0].excerpts =
                vec![subject.excerpt(case.engine, &[(at, "the condition refuses this".into())])];
        }
        let helps = explanation.notes.split_off(
            explanation.notes.iter().position(|note| note.is_help).unwrap_or(explanation.notes.len()),
        );
        emitter::find(case, &Wanted { subject, offender, near: &near }, &mut explanation);
        explanation.notes.extend(helps);
    }
    explanation
}

pub(crate) fn nearest_patterns<'a>(
    engine: &mut Engine,
    md: &'a Description,
    subject: &Subject,
    with_reasons: bool,
) -> Nearest<'a> {
    let port = engine.port.clone();
    let mut near = near::nearest(engine, subject, near::insn_shapes(md));
    let least = near.first().map_or(0, |best| best.overlay.cost());
    near.retain(|near| near.overlay.cost() <= least + 2 * RIVALRY as u32);
    near.truncate(LISTED);
    let mut explanation =
        Explanation::new(Kind::Unrecognizable, "unrecognizable insn: no pattern has anything like its shape");
    let labels: Vec<(Position, String)> = near
        .iter()
        .take(1)
        .flat_map(|best| &best.overlay.misses)
        .map(|miss| (miss.at, label(engine, miss)))
        .collect();
    explanation.notes.push(Note { excerpts: vec![subject.excerpt(engine, &labels)], ..Note::default() });
    explanation.cause = vec!["unrecognizable".into()];
    match near.first() {
        Some(best) => {
            let (name, miss) = (&md.pool[best.shape.name], best.overlay.misses.first());
            let failed = miss.map_or("fails a test of recog".into(), |miss| sentence(engine, subject, miss));
            explanation.title = format!("unrecognizable insn: `{name}` {failed}");
            // The moves of all modes share the predicate that says which constants need more than one insn.
            let shared = miss.and_then(|miss| match miss.test {
                Test::Predicate(operand) if engine.rtl.int(subject.nodes[miss.at]).is_some() => md
                    .predicates
                    .get_key_value(&md.pool[operand.predicate])
                    .map(|(predicate, _)| predicate.clone()),
                _ => None,
            });
            explanation.cause.extend(
                [shared.unwrap_or_else(|| anchored(&port, name))]
                    .into_iter()
                    .chain(miss.map(|miss| cause(engine, subject, miss))),
            );
        }
        None => explanation
            .cause
            .extend(subject.nodes.iter().take(8).map(|&x| port.codes.name(engine.rtl.code(x)).to_owned())),
    }
    let macros = add_candidates(engine, subject, &near, with_reasons, &mut explanation, |near| {
        described(&port, md.pattern(near.icode()))
    });
    Nearest { explanation, near, macros }
}

/// Adds the candidates with their notes and their blame. Returns the flags' macros behind the first one's failure.
pub(crate) fn add_candidates(
    engine: &mut Engine,
    subject: &Subject,
    near: &[Near],
    with_reasons: bool,
    explanation: &mut Explanation,
    describe: impl Fn(&Near) -> String,
) -> Vec<String> {
    let (port, mut macros, mut rivals) = (engine.port.clone(), Vec::new(), Vec::new());
    let least = near.first().map_or(0, |best| best.overlay.cost());
    for (rank, near) in near.iter().enumerate() {
        let (name, location) = (&port.md.pool[near.shape.name], Location::of_span(&port, near.shape.span));
        let failed: Vec<String> =
            near.overlay.misses.iter().map(|miss| sentence(engine, subject, miss)).collect();
        let behind = (near.overlay.cost() - least) as i32;
        // The nearest pattern's own predicate is likelier at fault than a pattern that is farther off.
        explanation.accuse(
            name,
            match rank {
                0 => 100,
                1 | 2 if behind <= 8 => 93 - behind / 2 - rank as i32,
                _ => 66 - behind,
            },
        );
        if rank == 0 {
            explanation.locate(&location);
            let (mut marks, mut chain) = (Vec::new(), Vec::new());
            for (index, miss) in near.overlay.misses.iter().enumerate().take(4) {
                let (own, notes) = miss_marks(
                    engine,
                    subject,
                    near,
                    miss,
                    with_reasons && index == 0,
                    explanation,
                    &mut macros,
                );
                flag_macros(&own)
                    .filter(|_| matches!(miss.test, Test::Condition { .. }))
                    .for_each(|name| explanation.accuse(name, 74));
                marks.extend(own);
                chain.extend(notes);
            }
            explanation.notes.push(definition_note(
                &port,
                format!("the nearest is {}", describe(near)),
                near.shape.span,
                &marks,
            ));
            explanation.notes.extend(chain);
        } else if behind <= RIVALRY {
            let more = match failed.len() {
                0 | 1 => String::new(),
                count => format!(" (and {} more)", count - 1),
            };
            let place = Some(port.md.files.place(near.shape.span))
                .filter(|place| place != name)
                .map_or(String::new(), |place| format!(" at {place}"));
            rivals.push(format!("`{name}`{place} {}{more}", failed.first().map_or("", String::as_str)));
        }
        let instance =
            port.md.patterns.get(near.shape.number).filter(|pattern| pattern.span == near.shape.span);
        let instance = instance.map_or(name, |pattern| &port.md.pool[pattern.name]).to_owned();
        explanation.candidates.push(Candidate {
            pattern: name.into(),
            instance,
            source: location.to_string(),
            failed,
        });
    }
    explanation
        .notes
        .extend((!rivals.is_empty()).then(|| Note { remarks: rivals, ..Note::new("also near, in order") }));
    macros
}

/// The marks on a pattern for one miss and, if it is followed, the notes that say why.
fn miss_marks(
    engine: &mut Engine,
    subject: &Subject,
    near: &Near,
    miss: &Miss,
    is_followed: bool,
    explanation: &mut Explanation,
    macros: &mut Vec<String>,
) -> (Vec<Mark>, Vec<Note>) {
    let (port, x) = (engine.port.clone(), subject.nodes[miss.at]);
    let mut marks = vec![template_mark(&port, near, miss, pattern_label(engine, subject, miss))];
    if let Test::Condition { clause, is_flags: true } = miss.test {
        marks = flags::false_parts(engine, clause);
    }
    let mut reasons = Reasons::new(engine, subject.phase);
    match miss.test {
        Test::Predicate(operand) if is_followed => {
            reasons.predicate(&port.md.pool[operand.predicate], x, operand.mode)
        }
        Test::Condition { clause, is_flags: false } if is_followed => {
            marks = reasons.clause(clause, &near.overlay.operand_values(subject), subject)
        }
        _ => {}
    }
    // Of the predicates on the way the innermost decided, so it comes right after the outermost.
    let innermost =
        reasons.steps.iter().rposition(|step| step.is_ports && port.predicate(&step.name).is_some());
    for (depth, step) in reasons.steps.iter().enumerate() {
        let weight = match (step.is_ports, depth) {
            (true, _) if innermost == Some(depth) => 96,
            (true, 0) => 90,
            (true, _) => 77,
            (false, _) => 62,
        };
        explanation.accuse(&step.name, weight);
        step.marks
            .iter()
            .filter(|mark| mark.is_primary)
            .take(1)
            .for_each(|mark| explanation.locate(&mark.location));
        macros.extend(flag_macros(&step.marks).map(String::from));
    }
    macros.extend(flag_macros(&marks).filter(|_| is_followed).map(String::from));
    (marks, reasons.notes())
}

fn template_mark(port: &Port, near: &Near, miss: &Miss, label: String) -> Mark {
    let word = |text: &str, word: String| text.find(&word).map(|at| at..at + word.len());
    match (miss.test, &port.md.pool[miss.template]) {
        (Test::Condition { clause, .. }, _) => {
            Mark::new(Location::of_span(port, clause.span), port.md.pool[clause.text].trim(), label)
        }
        (Test::Extra, _) => mark_in(port, near.shape.span, |_| None, label),
        (_, Expr::Match(operand)) => {
            mark_in(port, near.shape.span, |text| operand_text(text, operand.number, false), label)
        }
        (_, Expr::Dup(dup)) => {
            mark_in(port, near.shape.span, |text| operand_text(text, dup.number, true), label)
        }
        (_, Expr::Rtx { code, .. }) => {
            let whole = port.md.display(miss.template).to_string();
            let find = |text: &str| {
                let heads = [
                    whole.clone(),
                    whole.split(' ').next().unwrap_or_default().into(),
                    format!("({}", port.codes.name(*code)),
                ];
                heads.into_iter().find_map(|head| word(text, head))
            };
            mark_in(port, near.shape.span, find, label)
        }
    }
}

/// What the pattern wants where it and the insn differ in structure.
fn wanted(engine: &Engine, miss: &Miss) -> String {
    let md = &engine.port.md;
    match (miss.test, &md.pool[miss.template]) {
        (Test::Code(code), _) => format!("`{}`", engine.port.codes.name(code)),
        (Test::Mode(mode), _) => format!("{}mode", engine.rtl.modes().name(mode)),
        (Test::Length(length), _) => format!("{length} elements"),
        (Test::Integer(number), Expr::Rtx { code, fields, .. }) => {
            let names = match *code {
                Code::UNSPEC => &engine.names.unspecs,
                Code::UNSPEC_VOLATILE => &engine.names.volatile_unspecs,
                Code::REG if matches!(fields[..], [Field::Int(_)]) => &engine.names.registers,
                _ => return number.to_string(),
            };
            names.name(number as u32).map_or(number.to_string(), |name| format!("`{name}`"))
        }
        _ => md.display(miss.template).to_string(),
    }
}

/// For the insn.
fn label(engine: &Engine, miss: &Miss) -> String {
    match miss.test {
        Test::Predicate(operand) => {
            format!("operand {} must satisfy `{}`", operand.number, &engine.port.md.pool[operand.predicate])
        }
        Test::Duplicate(number) => format!("this must equal operand {number}"),
        Test::Missing => format!("{} is missing", wanted(engine, miss)),
        Test::Extra => "the pattern has no such element".into(),
        Test::Condition { is_flags: true, .. } => "the flags turn the pattern for this off".into(),
        Test::Condition { .. } => "the pattern's condition refuses this".into(),
        _ => format!("the pattern wants {} here", wanted(engine, miss)),
    }
}

/// For the pattern.
fn pattern_label(engine: &Engine, subject: &Subject, miss: &Miss) -> String {
    let found = brief(engine, subject.nodes[miss.at]);
    match miss.test {
        Test::Predicate(_) => format!("refuses {found}"),
        Test::Missing => "the insn lacks this".into(),
        Test::Extra => format!("has no place for {found}"),
        Test::Condition { .. } => "false".into(),
        Test::Duplicate(_) => format!("the insn has {found} here"),
        _ => format!("wants {}, and the insn has {found}", wanted(engine, miss)),
    }
}

/// What follows the name of a pattern in a sentence.
pub(crate) fn sentence(engine: &mut Engine, subject: &Subject, miss: &Miss) -> String {
    let (port, found) = (engine.port.clone(), brief(engine, subject.nodes[miss.at]));
    let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    match miss.test {
        Test::Predicate(operand) => format!(
            "refuses {found} as operand {}, which must satisfy `{}`",
            operand.number, &port.md.pool[operand.predicate]
        ),
        Test::Duplicate(number) => format!("wants operand {number} again where the insn has {found}"),
        Test::Missing => format!("also wants {}", wanted(engine, miss)),
        Test::Extra => format!("has no place for {found}"),
        Test::Condition { clause, is_flags: true } => {
            let parts: Vec<String> =
                flags::false_parts(engine, clause).iter().map(|part| one_line(&part.text)).collect();
            format!(
                "is off, since {} {} false under these flags",
                crate::listed(&parts),
                if parts.len() > 1 { "are" } else { "is" }
            )
        }
        Test::Condition { .. } => "has the shape, but its condition is false for these operands".into(),
        _ => format!("wants {} where the insn has {found}", wanted(engine, miss)),
    }
}

/// Constants of all kinds count as one, since a bug seldom shows with only one.
pub(crate) fn cause(engine: &Engine, subject: &Subject, miss: &Miss) -> String {
    let (codes, code) = (&engine.port.codes, engine.rtl.code(subject.nodes[miss.at]));
    let found = match codes.class(code) {
        CodeClass::Constant => "constant",
        class if class.is_comparison() => "comparison",
        _ => codes.name(code),
    };
    match miss.test {
        Test::Predicate(operand) => format!("operand {} is a {found}", operand.number),
        Test::Duplicate(number) => format!("duplicate of operand {number}"),
        Test::Condition { is_flags, .. } => if is_flags { "disabled" } else { "condition" }.into(),
        Test::Missing | Test::Extra => "elements".into(),
        Test::Mode(_) => format!("mode of a {found}"),
        Test::Code(_) | Test::Length(_) | Test::Integer(_) => format!("structure at a {found}"),
    }
}
