//! Makes sense of what the watcher saw in the real compiler.

use insnfuzz_backend::Port;

use insnfuzz_harness::finding::Location;
use insnfuzz_oracle::watch::{Frame, Stack, Watched};
use insnfuzz_rtl::{Outcome, Phase, Query, Request, Rtx, Stage, read_insns};

use super::replay::{Entry, add_crash, as_given, replay};
use super::{Found, Wanted, generated_from, infer};
use crate::case::Case;
use crate::explanation::{Explanation, Note};
use crate::insn::tidy;
use crate::log::Kind;
use crate::sources::{Sources, Unit, UnitKind};
use crate::traces::expression;

/// The port's source of a function in the real compiler.
pub(crate) fn unit_of<'a>(port: &Port, sources: &'a Sources, frame: &Frame) -> Option<&'a Unit> {
    let at = |place: &String| {
        let place = Location::parse(place)?;
        sources.at(&Location { file: sources.file_named(&place.file)?.into(), ..place })
    };
    let generated = |name: &String| sources.of_span(port, port.md.pattern(generated_from(port, name)?).span);
    let by_name = || frame.name.as_ref().and_then(|name| generated(name).or_else(|| sources.symbol(name)));
    frame
        .definition
        .as_ref()
        .and_then(at)
        .or_else(by_name)
        .or_else(|| frame.hooks.iter().find_map(|hook| sources.hook(hook)))
}

pub(super) fn emitters(case: &mut Case, wanted: &Wanted, watched: &Watched) -> Vec<Found> {
    let Some(born) = &watched.born else { return Vec::new() };
    let (sources, port) = (case.sources(), case.engine.port.clone());
    let mut units: Vec<&Unit> =
        born.frames.iter().filter_map(|frame| unit_of(&port, &sources, frame)).collect();
    units.dedup_by_key(|unit| &unit.name);
    let changer = changing_pass(case, wanted, watched);
    let replayed = changer.is_none().then(|| entry(case, born, |watched| watched.born)).flatten();
    let replayed = replayed.and_then(|(entry, unit)| {
        let unit = sources.at(&unit)?;
        let template = infer::template_line(case, wanted, unit);
        replay(case, wanted, &entry, unit, template)
    });
    let mut found = replayed.or_else(|| infer::among(case, wanted, &units)).unwrap_or_else(|| {
        let names = born
            .frames
            .iter()
            .filter_map(|frame| frame.name.as_deref())
            .filter(|name| !regex!(r"^(?:make_|emit_\w*insn|add_insn|emit$)").is_match(name));
        let names: Vec<&str> = names.take(3).collect();
        let role = format!(
            "it was made in the pass `{}`, by no function of the port that has a name; the stack shows {}",
            born.pass,
            crate::listed(&names)
        );
        Found { name: names.first().map_or(&*born.pass, |name| name).into(), role, ..Found::default() }
    });
    for unit in units
        .iter()
        .skip_while(|unit| unit.name != found.name && units.iter().any(|unit| unit.name == found.name))
        .take(4)
    {
        found.callers.extend(
            (unit.name != found.name && !found.callers.contains(&unit.name)).then(|| unit.name.clone()),
        );
    }
    if found.location.is_some() {
        found.remarks.push(format!(
            "the pass was `{}`{}",
            born.pass,
            if changer.is_some() { ", and the insn was still sound then" } else { "" }
        ));
    }
    changer.into_iter().chain([found]).collect()
}

/// The pass that spoiled the insn, if it was sound when it was made.
fn changing_pass(case: &mut Case, wanted: &Wanted, watched: &Watched) -> Option<Found> {
    let mut sound = None;
    let mut culprit = case.failure.pass_name().unwrap_or("?");
    let mut is_allocated = false;
    for (pass, text) in &watched.versions {
        is_allocated |= pass == "reload";
        let insn = read_insns(text, &mut case.engine.rtl, &case.engine.names).ok()?.pop()?;
        let phase = if is_allocated {
            Phase::AfterReload
        } else {
            crate::insn::phase_of(&case.engine.rtl, insn, Some(pass))
        };
        let answer = case.engine.answer(&Query { insn, phase, stage: Stage::Constrain });
        let fits = |matched: &insnfuzz_rtl::Match| {
            matched
                .constrained
                .is_some_and(|fit| fit.alternative.is_some() || case.failure.kind == Kind::Unrecognizable)
        };
        let is_final = case.engine.rtl.equal(case.engine.rtl.pattern(insn), wanted.subject.nodes[0]);
        if is_final && phase != wanted.subject.phase {
            // Nothing changed it: it stopped matching when the phase did.
            return None;
        }
        if is_final || !answer.matched().is_some_and(fits) {
            culprit = pass;
            break;
        }
        sound = Some(insn);
    }
    let before = tidy(case.engine, case.engine.rtl.pattern(sound?));
    let role = format!("the pass `{culprit}` changed the insn in place");
    Some(Found {
        name: culprit.into(),
        role,
        remarks: vec![format!("before that it was {before}")],
        ..Found::default()
    })
}

/// Runs the compiler again to take the arguments of the nearest caller that the engine can start from.
/// Returns that call, and the place of its source.
fn entry(case: &mut Case, stack: &Stack, pick: fn(Watched) -> Option<Stack>) -> Option<(Entry, Location)> {
    let (sources, port) = (case.sources(), case.engine.port.clone());
    let callable = stack.frames.iter().filter_map(|frame| {
        let unit = unit_of(&port, &sources, frame)?;
        let icode = frame.name.as_ref().and_then(|name| generated_from(&port, name));
        let signature = match (unit.kind, icode) {
            (_, Some(icode)) => "r".repeat(port.md.operands(port.md.pattern(icode)).generator_arguments),
            (UnitKind::Definition, None) => "I".into(),
            _ => parameters(unit)?.iter().map(|ty| if ty.ends_with("rtx") { 'r' } else { 'i' }).collect(),
        };
        Some((frame, unit, icode, signature))
    });
    let callable: Vec<_> = callable.collect();
    // A generator or a hook is where generic code hands over, so the port's own tests all lie below it.
    let (frame, unit, icode, signature) = callable
        .iter()
        .find(|(frame, unit, ..)| unit.kind == UnitKind::Definition || !frame.hooks.is_empty())
        .or(callable.last())?;
    let texts = pick(case.watch(Some((frame.address, signature.clone())))?.ok()?)?.arguments?;
    let engine = &mut *case.engine;
    let mut read = |text: &str| -> Option<Vec<Rtx>> {
        match signature.as_str() {
            "I" => read_insns(text, &mut engine.rtl, &engine.names).ok(),
            _ if text.trim() == "(nil)" => Some(vec![Rtx::NULL]),
            _ => insnfuzz_harness::expansion::read_expressions(engine, text).ok(),
        }
    };
    let texts: Vec<(char, &String)> = signature.chars().zip(&texts).collect();
    let rtl: Vec<Rtx> = texts
        .iter()
        .filter(|(letter, _)| *letter != 'i')
        .map(|(_, text)| read(text))
        .collect::<Option<Vec<_>>>()?
        .concat();
    let entry = match (unit.kind, icode) {
        (_, Some(icode)) => {
            Entry::Request(Request::Generate { icode: *icode, operands: as_given(&mut engine.rtl, &rtl) })
        }
        (UnitKind::Definition, None) if unit.text().starts_with("(define_peephole2") => {
            let peephole = port
                .md
                .peephole2s
                .iter()
                .find(|peephole| unit.holds(&Location::of_span(&port, peephole.span)))?;
            let is_insn = |&&element: &&_| matches!(port.md.pool[element], insnfuzz_md::Expr::Rtx { .. });
            let insns =
                rtl[..rtl.len().min(port.md.pool[peephole.rtl].iter().filter(is_insn).count())].to_vec();
            let set = |&insn: &Rtx| engine.rtl.regno(engine.rtl.try_xexp(engine.rtl.pattern(insn), 0)?);
            Entry::Request(Request::Peephole2 {
                live_out: insns.last().and_then(set).into_iter().collect(),
                insns,
            })
        }
        (UnitKind::Definition, None) => {
            let (insn, phase) = (
                *rtl.first()?,
                crate::insn::phase_of(
                    &engine.rtl,
                    *rtl.first()?,
                    Some(&stack.pass).filter(|pass| *pass != "reload").map(|pass| &**pass),
                ),
            );
            Entry::Request(Request::Split { insn, phase })
        }
        _ => {
            let (types, mut given) = (parameters(unit)?, as_given(&mut engine.rtl, &rtl).into_iter());
            let word = |(ty, (letter, text)): (&String, &(char, &String))| match (letter, text.parse::<i64>())
            {
                ('r', _) => given.next().map(Rtx::address),
                (_, Ok(word)) if ty.ends_with("rtx_code") => {
                    Some(port.codes.in_tree_order().get(word as u16 as usize)?.0.into())
                }
                (_, Ok(word)) if ty.ends_with("bool") => Some(u64::from(word as u8)),
                (_, Ok(word)) => {
                    Some(if ty.ends_with("HOST_WIDE_INT") { word } else { (word as i32).into() } as u64)
                }
                _ => None,
            };
            let arguments = types.iter().zip(&texts).map(word).collect::<Option<_>>()?;
            Entry::Call(
                port.cxx.function_fragment(frame.name.as_ref().unwrap_or(&unit.name), &types),
                arguments,
            )
        }
    };
    Some((entry, unit.location()))
}

/// The types of a function's parameters, if each is an rtx or fits in a register as a number.
fn parameters(unit: &Unit) -> Option<Vec<String>> {
    let list = expression(unit.text().split_once('(')?.1, &[]);
    let simple = regex!(
        r"^((?:enum |unsigned )?(?:rtx|const_rtx|rtx_code|machine_mode|bool|int|HOST_WIDE_INT))(?:\s+\w+)*$"
    );
    let types = list.split(',').map(str::trim).filter(|parameter| !["", "void"].contains(parameter));
    types.map(|parameter| Some(simple.captures(parameter)?[1].to_owned())).collect()
}

/// Has the engine make the call in which the real compiler crashed.
pub(crate) fn replay_crash(case: &mut Case, stack: &Stack, explanation: &mut Explanation) {
    let Some((entry, _)) = entry(case, stack, |watched| watched.failed) else { return };
    if let Entry::Request(Request::Generate { icode, operands }) = &entry {
        let operands = operands
            .iter()
            .enumerate()
            .map(|(number, &x)| format!("operand {number} is {}", tidy(case.engine, x)));
        let title =
            format!("observed: the compiler was expanding `{}`", case.engine.port.md.pattern_name(*icode));
        explanation.notes.push(Note { remarks: operands.collect(), ..Note::new(title) });
    }
    if let Outcome::Done(_) = entry.run(case.engine) {
        return;
    }
    match case.engine.traced(|engine| entry.run(engine)) {
        (Outcome::Crash(crash), events) => {
            add_crash(case, (&crash.message, &crash.place), &events, explanation)
        }
        // The engine does not trust a null pointer once it has assumed some of the function's state.
        (Outcome::Unsupported(missing), events)
            if case.failure.kind == Kind::Crash && missing.what.starts_with("state that only") =>
        {
            add_crash(case, ("an access through a null pointer", &missing.place), &events, explanation);
        }
        _ => {}
    }
}
