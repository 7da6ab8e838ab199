//! Assertions, signals, failed RTL checks and operands that cannot be printed: failures with a place in GCC's
//! code, or a stack, in place of a rejected insn.

use super::callers::{by_modifier, callers_in_pass, reaching, stack};
use insnfuzz_harness::finding::Location;
use insnfuzz_rtl::{Outcome, Phase, Query, Rtx, Stage, read_insns};

use super::{anchored, definition_note, described, pipeline};
use crate::case::Case;
use crate::emitter::{self};
use crate::explanation::{Explanation, Mark, Note};
use crate::insn::Subject;
use crate::log::{Failure, Kind};
use crate::sources::{self, Sources, Unit, UnitKind, mentions};

pub(crate) fn explain(case: &mut Case, subject: Option<&Subject>) -> Explanation {
    let (failure, sources, port) = (case.failure, case.sources(), case.engine.port.clone());
    let mut explanation = Explanation::new(failure.kind, String::new());
    let raised = raising_line(failure, &sources);
    let watched =
        (case.is_thorough || raised.is_none()).then(|| case.watch(None)).flatten().and_then(Result::ok);
    let stack = stack(case, &sources, watched.as_ref());

    let innermost = stack.iter().position(|(_, unit)| unit.is_some());
    let culprit = raised.as_ref().map(|(unit, _)| *unit).or_else(|| stack[innermost?].1);
    let during = failure
        .pass
        .as_ref()
        .map_or(String::new(), |(form, pass)| format!(" during the {form} pass `{pass}`"));
    let what = match failure.kind {
        Kind::Assertion => "an assertion fails",
        Kind::Crash => "the compiler crashes",
        Kind::RtlCheck => "an RTL check fails",
        Kind::Output => "an operand cannot be printed",
        Kind::Spill => "the register allocator gives up",
        _ => "the compiler stops",
    };
    let inner = failure
        .raised_in
        .as_ref()
        .map(|frame| frame.function.as_str())
        .or(stack.first().map(|(name, _)| name.as_str()));
    let place = match (culprit, inner) {
        (Some(_), Some(inner)) if raised.is_none() && innermost == Some(0) && failure.raised_in.is_none() => {
            format!(" in `{inner}`")
        }
        (Some(unit), Some(inner)) if raised.is_none() && inner != unit.name => {
            format!(" in `{inner}`, below the port's `{}`", unit.name)
        }
        (Some(unit), _) => format!(" in `{}`", unit.name),
        (None, inner) => inner.map_or(String::new(), |inner| format!(" in `{inner}`")),
    };
    explanation.title = format!("{what}{place}{during}");
    explanation.cause = vec![
        what.into(),
        culprit.map_or(inner.or(failure.pass_name()).unwrap_or_default().into(), |unit| {
            anchored(&port, &unit.name)
        }),
    ];
    let mut head = Note::default().remark(format!("GCC said: {}", failure.message));
    head.excerpts.extend(subject.map(|subject| subject.excerpt(case.engine, &[])));

    let raised_in_port = raised.is_some();
    let line =
        raised.map(|(_, line)| line).or_else(|| {
            let (unit, plain) =
                (culprit?, |(name, _): &(String, _)| name.rsplit("::").next().unwrap_or(name).to_owned());
            // The line is the call of the next frame, or else the start of the method in its class.
            let names = stack[..=innermost?].iter().rev().take(2).rev().map(plain);
            Some(unit.location_of(
                names.filter_map(|name| mentions(unit.text(), &name).next()).next().unwrap_or(0),
            ))
        });
    let mut failing_text = String::new();
    if let Some((unit, line)) = culprit.zip(line) {
        failing_text = unit
            .text()
            .lines()
            .nth((line.line - unit.location().line) as usize)
            .unwrap_or_default()
            .trim()
            .to_owned();
        explanation.cause.push(failing_text.split_whitespace().collect());
        explanation.accuse(&unit.name, 100);
        if let Some(method) = inner.filter(|_| unit.is_class() && (raised_in_port || innermost == Some(0))) {
            explanation.accuse(method.rsplit("::").next().unwrap_or(method), 99);
        }
        explanation.locate(&line);
        let guards = unit
            .guards_of(line.line)
            .into_iter()
            .take(3)
            .map(|(location, text)| Mark::new(location, text, "").aside());
        let marks: Vec<Mark> =
            [Mark::new(line.clone(), "", "here"), Mark::new(unit.location(), &unit.name, "").aside()]
                .into_iter()
                .chain(guards)
                .collect();
        let lines = (line.line - unit.location().line < 20).then(|| unit.location().line..=line.line);
        head = head.showing(&port.root, &marks, lines);
    } else if let Some(line) = generic_line(case) {
        head = head.showing(
            &port.root,
            &[Mark::new(line.clone(), "", "here, in GCC's generic code")],
            Some(line.line.saturating_sub(3).max(1)..=line.line),
        );
    }
    explanation.notes.push(head);
    let is_rtl = failure.pass.as_ref().is_none_or(|(form, _)| form == "RTL")
        && (failure.pass.is_some() || subject.is_some());
    let is_users_asm = failure.message.starts_with("invalid") && failure.kind == Kind::Output;
    explanation.back_end =
        !is_users_asm && (culprit.is_some() || is_rtl && is_near_port(failure, watched.is_some()));
    if !case.is_thorough {
        return explanation;
    }

    let in_use = watched.as_ref().map(|watched| &watched.patterns[..]);
    if failing_text.contains("reservation") {
        pipeline::missing_reservations(case.engine, in_use, &mut explanation);
    } else if let Some(unit) = culprit {
        reaching(&sources, unit, &stack, watched.is_some(), &mut explanation, &port.root);
        if let (None, Some(line)) = (&watched, explanation.locations.first().cloned()) {
            by_modifier(&sources, unit, &line, &mut explanation, &port.root);
        }
    } else if matches!(failure.pass_name(), Some("reload" | "ira")) {
        pipeline::modeless_operands(case.engine, in_use, &mut explanation);
    } else if explanation.back_end && watched.is_none() {
        callers_in_pass(&sources, failure, &mut explanation, &port.root);
    }
    let has_suspect = culprit.is_some() || !explanation.locations.is_empty();
    let printing = watched.as_ref().and_then(|watched| watched.printing.as_ref());
    let printing =
        printing.and_then(|text| read_insns(text, &mut case.engine.rtl, &case.engine.names).ok()?.pop());
    if let Some(insn) = printing.or(subject.map(|subject| subject.insn)) {
        reprint(case, insn, &mut explanation);
    } else if let Some(stack) = watched.as_ref().and_then(|watched| watched.failed.as_ref()) {
        emitter::replay_crash(case, stack, &mut explanation);
    }
    explanation.notes.extend(verdict(
        failure,
        has_suspect,
        is_users_asm,
        explanation.back_end,
        case.reproducer.is_some(),
    ));
    explanation
}

/// The passes that do what a description tells them to, so that a failure in one is likely the port's.
fn is_near_port(failure: &Failure, has_stack: bool) -> bool {
    let starts = [
        "expand",
        "vregs",
        "split",
        "ira",
        "reload",
        "pro_and_epilogue",
        "peephole2",
        "sched",
        "mach",
        "shorten",
        "dwarf2",
        "final",
    ];
    // Most of expansion is about trees, and where it is about the port, the port is on the stack.
    failure.pass_name().is_none_or(|pass| {
        starts.iter().any(|start| pass.starts_with(start)) && !(has_stack && pass == "expand")
    })
}

fn verdict(
    failure: &Failure,
    has_suspect: bool,
    is_users_asm: bool,
    is_back_end: bool,
    is_watched: bool,
) -> Option<Note> {
    Some(Note::help(match &failure.pass {
        _ if is_users_asm => "this is not the back end's failure: the program's own `asm` uses a modifier that does not suit its operand".into(),
        _ if has_suspect => return None,
        _ if failure.message.contains("Killed") => "this is not the back end's failure: the system killed the compiler, most likely for want of memory".into(),
        Some((form, pass)) if form != "RTL" => format!("this is not the back end's failure: `{pass}` is a {form} pass, and no code of the port is on the stack"),
        Some((_, pass)) if !is_back_end => format!("this does not look like the back end's failure: `{pass}` is a generic RTL pass, and no code of the port is on the stack"),
        None if !is_back_end => "this does not look like the back end's failure: the log names no RTL pass and no code of the port".into(),
        _ if is_watched => "no code of the port is on the stack, so either generic code is at fault or it was misled by a pattern or a hook".into(),
        _ => "the log shows no code of the port; run `explain` on the source file to see the stack in the real compiler".into(),
    }))
}

/// The port's line that raised the error, by the log's place or else by the text of its message.
fn raising_line<'a>(failure: &Failure, sources: &'a Sources) -> Option<(&'a Unit, Location)> {
    let Some(frame) = &failure.raised_in else { return with_message(&failure.message, sources) };
    let place = frame.location.as_ref()?;
    let place = Location { file: sources.file_named(&place.file)?.into(), line: place.line };
    let named = sources.function(&frame.function).filter(|unit| unit.location().file == place.file);
    match (sources.at(&place), named) {
        (Some(unit), _)
            if unit.kind == UnitKind::Definition
                || mentions(unit.text(), &frame.function).next().is_some() =>
        {
            Some((unit, place))
        }
        // The log is from another release, so the function's first assertion is the best guess.
        (_, Some(unit)) => Some((unit, unit.location_of(unit.text().find("gcc_").unwrap_or(0)))),
        (unit, None) => Some((unit?, place)),
    }
}

fn with_message<'a>(message: &str, sources: &'a Sources) -> Option<(&'a Unit, Location)> {
    let message = message.split_once(": ").map_or(message, |(_, own)| own);
    let words: Vec<&str> =
        message.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() > 1).collect();
    let reports = regex!(r"\b(?:output_operand_lossage|internal_error|fatal_insn)\s*\(");
    let found = sources
        .units
        .iter()
        .flat_map(|unit| reports.find_iter(unit.text()).map(move |call| (unit, call.start())));
    let score = |&(unit, at): &(&Unit, usize)| {
        let format =
            regex!(r"%\w").replace_all(unit.statement_at(at).split_once('"')?.1.rsplit_once('"')?.0, " ");
        let own: Vec<&str> =
            format.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() > 1).collect();
        let letter = regex!(r"'%?(\w)'")
            .captures(message)
            .map(|letter| format!("'{}'", &letter[1]))
            .unwrap_or_default();
        let is_its_case = unit
            .guards_of(unit.location_of(at).line)
            .iter()
            .any(|(_, guard)| !letter.is_empty() && guard.contains(&letter));
        (!own.is_empty() && own.iter().all(|word| words.contains(word))).then_some((own.len(), is_its_case))
    };
    let best = found
        .filter_map(|call| Some((score(&call)?, call)))
        .min_by_key(|&(score, _)| std::cmp::Reverse(score));
    best.map(|(_, (unit, at))| (unit, unit.location_of(at)))
}

fn generic_line(case: &Case) -> Option<Location> {
    let frame = case.failure.raised_in.as_ref()?;
    let place = frame
        .location
        .as_ref()
        .map(|place| Location { file: format!("gcc/{}", place.file), line: place.line })?;
    let text =
        sources::read(&case.engine.port.root.join(&place.file)).filter(|_| !place.file.contains(".."))?;
    raises_at(&text, &frame.function, place.line).then_some(place)
}

/// Whether a line of a source file lies in the function of that name, and can raise an error.
pub(crate) fn raises_at(text: &str, function: &str, line: u32) -> bool {
    let above: Vec<&str> = text.lines().take(line as usize).collect();
    let heading = above
        .iter()
        .rev()
        .find(|line| line.starts_with(|c: char| c.is_ascii_alphabetic()) && line.contains('('));
    let statement = &above[above.len().saturating_sub(2)..];
    heading.is_some_and(|heading| heading.contains(function))
        && statement.iter().any(|line| line.contains("gcc_") || line.contains("fatal_insn"))
}

/// Has the engine print the insn that the compiler failed to.
fn reprint(case: &mut Case, insn: Rtx, explanation: &mut Explanation) {
    let (port, query) =
        (case.engine.port.clone(), Query { insn, phase: Phase::AfterReload, stage: Stage::Output });
    let subject = Subject::new(&case.engine.rtl, insn, Phase::AfterReload);
    let (answer, events) = case.engine.traced(|engine| engine.answer(&query));
    if case.failure.insn.is_none() {
        let mut note = Note {
            excerpts: vec![subject.excerpt(case.engine, &[])],
            ..Note::new("observed: it was printing this insn")
        };
        if subject.nodes.iter().any(|&x| case.engine.rtl.code(x) == insnfuzz_rtl::Code::ASM_OPERANDS) {
            note = note.remark("it is the program's own `asm`; a bad modifier there should get an ordinary error from `output_operand_lossage`");
        }
        explanation.notes.push(note);
    }
    if let Some(pattern) = answer.icode().map(|icode| port.md.pattern(icode)) {
        explanation.accuse(&port.md.pool[pattern.spelled_name], 95);
        explanation.locate(&Location::of_span(&port, pattern.span));
        explanation.notes.push(definition_note(
            &port,
            format!("the insn is {}", described(&port, pattern)),
            pattern.span,
            &[],
        ));
    }
    if let Outcome::Crash(crash) = answer.outcome {
        emitter::add_crash(case, (&crash.message, &crash.place), &events, explanation);
    }
}
