//! What can emit an insn, from the port's source alone.
//!
//! There are three kinds of sign. A template of an expander, a split or a peephole2 has the insn's shape and
//! admits its operands. Some code names the generator of the nearest pattern, or builds the insn's codes. And,
//! the best, the engine runs an expander on the insn's operands and gets the same failure.

use insnfuzz_backend::{Engine, Port};
use insnfuzz_harness::finding::Location;
use insnfuzz_md::{Cxx, Expr, ExprId, Match, PatternKind, Span};
use insnfuzz_rtl::{Code, CodeClass, Icode, Mode, Phase, Request, Rtx};
use rustc_hash::FxHashSet;

use super::replay::{Entry, as_given, replay};
use super::signs::Signs;
use super::{Found, Wanted};
use crate::case::Case;
use crate::insn::Position;
use crate::near::{Overlay, Test};
use crate::sources::{Unit, UnitKind, mentions};

/// How many expanders the engine runs.
const MAX_REPLAYS: usize = 24;

/// A template that has the insn's shape.
pub(super) struct Template {
    span: Span,
    pub expander: Option<Icode>,
    element: ExprId,
    /// The insn's part for each operand number.
    bound: Vec<(u8, Position)>,
    pub score: i32,
}

pub(super) fn emitters(case: &mut Case, wanted: &Wanted) -> Vec<Found> {
    let (port, sources) = (case.engine.port.clone(), case.sources());
    let templates = templates(case, wanted);
    let signs = Signs::of(case.engine, wanted, &templates);
    let mut found: Vec<Found> = templates
        .iter()
        .filter_map(|template| {
            let unit = sources.of_span(&port, template.span)?;
            Some(Found {
                score: template.score,
                ..Found::at(&sources, unit, line_of(&port, unit, template), "")
            })
        })
        .collect();
    let mut builders: Vec<(i32, &Unit, usize)> = sources
        .units
        .iter()
        .filter_map(|unit| signs.score(unit).map(|(score, at)| (score, unit, at)))
        .collect();
    builders.sort_by_key(|&(score, ..)| -score);
    found.extend(
        builders
            .iter()
            .take(8)
            .map(|&(score, unit, at)| Found { score, ..Found::at(&sources, unit, unit.location_of(at), "") }),
    );

    if wanted.subject.phase == Phase::BeforeReload {
        let mut tried = FxHashSet::default();
        // An expander that calls a likely function leads the engine to it.
        let functions = builders.iter().filter(|(_, unit, _)| unit.kind == UnitKind::Function).take(8);
        let mut callers: Vec<Location> = builders.iter().map(|&(_, unit, _)| unit.location()).collect();
        callers.extend(
            functions.flat_map(|(_, unit, _)| sources.users(&unit.name)).map(|(unit, _)| unit.location()),
        );
        for (icode, operands) in runs(case.engine, wanted, &templates, &callers).into_iter().take(MAX_REPLAYS)
        {
            let Some(unit) = sources
                .of_span(&port, port.md.pattern(icode).span)
                .filter(|unit| !tried.contains(&unit.name))
            else {
                continue;
            };
            let entry = Entry::Request(Request::Generate {
                icode,
                operands: as_given(&mut case.engine.rtl, &operands),
            });
            let line = templates
                .iter()
                .find(|template| template.expander == Some(icode))
                .map_or(unit.location(), |template| line_of(&port, unit, template));
            if let Some(replayed) = replay(case, wanted, &entry, unit, line) {
                tried.insert(unit.name.clone());
                found.push(replayed);
            }
            if tried.len() == 2 {
                break;
            }
        }
    }
    // Beside what the engine has run, a mere likeness says little.
    let least = if found.iter().any(|found| found.is_replayed) { 16 } else { 1 };
    found.retain(|found| found.score >= least);
    found.sort_by_key(|found| -found.score);
    let mut names = FxHashSet::default();
    found.retain(|found| names.insert(found.name.clone()));
    found
}

/// The emitting line in code that was seen on the stack, the innermost first.
pub(super) fn among(case: &mut Case, wanted: &Wanted, units: &[&Unit]) -> Option<Found> {
    let (sources, templates) = (case.sources(), templates(case, wanted));
    let signs = Signs::of(case.engine, wanted, &templates);
    let first = *units.first()?;
    if first.kind == UnitKind::Definition && signs.score(first).is_none() {
        return Some(Found::at(&sources, first, template_line(case, wanted, first), ""));
    }
    // A stripped compiler does not name the static functions that the innermost named one calls.
    let candidates = units.iter().copied().take(3).chain(sources.called_in(first.text()));
    let best = candidates
        .filter_map(|unit| Some((signs.score(unit)?, unit)))
        .min_by_key(|((score, _), unit)| -score - if unit.name == first.name { 10 } else { 0 });
    let (at, unit) =
        best.map_or((first.text().find("emit_").unwrap_or(0), first), |((_, at), unit)| (at, unit));
    let mut found = Found::at(&sources, unit, unit.location_of(at), "");
    found.remarks.push("the line is inferred: the stack names only functions, and not all of them".into());
    Some(found)
}

pub(super) fn template_line(case: &mut Case, wanted: &Wanted, unit: &Unit) -> Location {
    let port = case.engine.port.clone();
    let own = templates(case, wanted)
        .into_iter()
        .find(|template| unit.holds(&Location::of_span(&port, template.span)));
    own.map_or(unit.location(), |template| line_of(&port, unit, &template))
}

/// Templates have no places of their own, so the line is found by counting the elements with the same code.
fn line_of(port: &Port, unit: &Unit, template: &Template) -> Location {
    let pool = &port.md.pool;
    let splits = port.md.splits.iter().chain(&port.md.peephole2s).filter(|_| template.expander.is_none());
    let lists = match template.expander {
        Some(icode) => vec![port.md.pattern(icode).rtl],
        None => splits
            .filter(|split| {
                split.span == template.span && pool[split.replacement].contains(&template.element)
            })
            .take(1)
            .flat_map(|split| [split.rtl, split.replacement])
            .collect(),
    };
    let Expr::Rtx { code, .. } = pool[template.element] else { return unit.location() };
    let elements: Vec<ExprId> = lists.iter().flat_map(|&list| pool[list].iter().copied()).collect();
    let mut earlier = 0;
    for &element in
        &elements[..elements.iter().rposition(|&element| element == template.element).unwrap_or(0)]
    {
        pool.walk(element, &mut |expr| earlier += usize::from(expr.fields_of(code).is_some()));
    }
    let at = mentions(unit.text(), port.codes.name(code))
        .filter(|&at| unit.text()[..at].ends_with('('))
        .nth(earlier);
    unit.location_of(at.unwrap_or(0))
}

fn templates(case: &mut Case, wanted: &Wanted) -> Vec<Template> {
    let (md, subject) = (case.engine.port.md.clone(), wanted.subject);
    let is_fresh = matches!(case.failure.pass_name(), Some("expand" | "vregs"));
    let is_off = wanted
        .near
        .iter()
        .take(1)
        .flat_map(|best| &best.overlay.misses)
        .any(|miss| matches!(miss.test, Test::Condition { is_flags: true, .. }));
    let is_late = subject.phase == Phase::AfterReload;
    let expanders = md.numbered_patterns().filter(|(_, pattern)| pattern.kind == PatternKind::Expand);
    let expanders = expanders.map(|(icode, pattern)| {
        (
            Some(icode),
            None,
            pattern.span,
            pattern.rtl,
            pattern.rtl,
            &pattern.condition,
            if is_late { -10 } else { 0 },
        )
    });
    let rewrites = md.splits.iter().filter(|_| !is_fresh).chain(md.peephole2s.iter().filter(|_| is_late));
    let rewrites = rewrites
        .map(|split| (None, Some(split), split.span, split.rtl, split.replacement, &split.condition, 0));
    let mut found = Vec::new();
    for (expander, split, span, inputs, outputs, condition, bonus) in expanders.chain(rewrites) {
        for &element in &md.pool[outputs] {
            let Some(overlay) =
                Overlay::of(case.engine, subject, element, 0).filter(|overlay| overlay.agreed > 0)
            else {
                continue;
            };
            // A builtin can call an expander that is off, and then it is the insn that gives it away.
            let is_on = case.engine.may_hold(condition);
            if !(is_on || is_off && expander.is_some()) {
                break;
            }
            let bonus = bonus - 4 * i32::from(!is_on);
            let preparation = match (expander, split) {
                (Some(icode), _) => md.expander_preparation(md.pattern(icode)),
                (_, split) => split.map_or(Ok(None), |split| md.split_preparation(split)),
            };
            let mut declared = Vec::new();
            md.pool[inputs].iter().for_each(|&input| {
                md.pool.walk(input, &mut |expr| {
                    if let Expr::Match(operand) = expr {
                        declared.push(*operand)
                    }
                })
            });
            let operands = overlay.operands.iter().map(|&(operand, _, at)| (operand.number, at));
            let bound: Vec<(u8, Position)> =
                operands.chain(overlay.dups.iter().map(|&(number, _, at)| (number, at))).collect();
            let preparation = preparation.ok().flatten();
            if let Some(score) = admits(case.engine, wanted, &declared, &bound, preparation.as_ref()) {
                found.push(Template {
                    span,
                    expander,
                    element,
                    bound,
                    score: score + bonus + 2 * overlay.agreed.min(8) as i32,
                });
            }
        }
    }
    found.sort_by_key(|template| -template.score);
    found
}

/// How well a definition's operands admit the insn's parts; `None` if one cannot be what the insn has.
fn admits(
    engine: &mut Engine,
    wanted: &Wanted,
    declared: &[Match],
    bound: &[(u8, Position)],
    preparation: Option<&Cxx>,
) -> Option<i32> {
    let (port, code) = (engine.port.clone(), preparation.map_or("", |preparation| preparation.text.as_str()));
    // Such statements never let the template be emitted.
    let mut score = if regex!(r"[;}]\s*DONE;\s*\}?\s*$").is_match(code) { -6 } else { 6 };
    for &(number, at) in bound {
        let x = wanted.subject.nodes[at];
        if bound.iter().any(|&(other, elsewhere)| {
            other == number && !engine.rtl.equal(x, wanted.subject.nodes[elsewhere])
        }) {
            return None;
        }
        let operand = declared.iter().find(|operand| operand.number == number);
        let predicate = operand.and_then(|operand| port.predicate(&port.md.pool[operand.predicate]));
        let mode = operand.map_or(Mode::VOID, |operand| operand.mode);
        let fits_mode = mode == Mode::VOID || [mode, Mode::VOID].contains(&engine.rtl.mode(x));
        let is_leaf = !wanted.subject.is_computation(&engine.rtl, at);
        let is_admitted = operand.is_some()
            && (is_leaf || predicate.is_some())
            && predicate
                .is_none_or(|id| engine.test_predicate(id, x, mode, wanted.subject.phase).unwrap_or(false));
        let value = code
            .split_once(&format!("operands[{number}] ="))
            .map(|(_, value)| value.split(';').next().unwrap_or(value));
        let makes_constant =
            value.is_some_and(|value| value.contains("GEN_INT") || value.contains("gen_int_mode"));
        let is_offender = wanted
            .offender
            .is_some_and(|offender| (offender..offender + wanted.subject.size(offender)).contains(&at));
        score +=
            match (value, is_admitted) {
                (Some(value), false) if !is_leaf && !value.contains("gen_rtx_") => return None,
                (Some(_), _) if makes_constant != (engine.rtl.code(x) == Code::CONST_INT) => {
                    if makes_constant { -8 } else { -2 }
                }
                // What is computed afresh has passed no predicate, which is how an offender comes about.
                (Some(value), _) if is_offender && !value.contains("force_reg") => {
                    2 + 3 * i32::from(makes_constant) + 2 * i32::from(is_admitted)
                }
                (Some(_), _) => -1,
                (None, true) => 1 + i32::from(mode != Mode::VOID) + 2 * i32::from(is_offender),
                (None, false)
                    if fits_mode
                        && is_leaf
                        && (operand.is_none() || regex!(r"operands\b[^\[]|&operands").is_match(code)) =>
                {
                    -4
                }
                (None, false) => return None,
            };
    }
    Some(score)
}

/// Expanders to run, each with operands that hold the offender.
fn runs(
    engine: &mut Engine,
    wanted: &Wanted,
    templates: &[Template],
    callers: &[Location],
) -> Vec<(Icode, Vec<Rtx>)> {
    let (port, subject) = (engine.port.clone(), wanted.subject);
    let md = &port.md;
    let mut runs = Vec::new();
    for template in templates.iter().take(6) {
        let given: Vec<(usize, Rtx)> =
            template.bound.iter().map(|&(number, at)| (number.into(), subject.nodes[at])).collect();
        runs.extend(
            template.expander.and_then(|icode| Some((icode, filled(engine, wanted, icode, &given)?))),
        );
    }
    let set = subject.nodes.iter().copied().find(|&x| engine.rtl.code(x) == Code::SET);
    let Some([target, source]) = set.map(|set| [0, 1].map(|index| engine.rtl.xexp(set, index))) else {
        return runs;
    };
    let is_for_target = |pattern| {
        md.operands(pattern).operands.first().is_some_and(|first| first.mode == engine.rtl.mode(target))
    };
    let rank = |span: Span| {
        callers
            .iter()
            .position(|caller| caller.line == span.line && *caller == Location::of_span(&port, span))
    };
    let expanders = md.numbered_patterns().filter(|(_, pattern)| pattern.kind == PatternKind::Expand);
    let mut ranked: Vec<(usize, Icode)> = expanders
        .filter_map(|(icode, pattern)| Some((rank(pattern.span).filter(|_| is_for_target(pattern))?, icode)))
        .collect();
    ranked.sort_unstable();
    let mut expanders: Vec<Icode> = ranked.into_iter().map(|(_, icode)| icode).collect();
    let optabs = port.optabs().all().iter().filter(|optab| {
        optab.name == "mov" || optab.code == Some(engine.rtl.code(source)) && !optab.is_conversion
    });
    expanders.splice(
        0..0,
        optabs.filter_map(|optab| {
            port.optabs().pattern(port.optabs().named(&optab.name)?, [engine.rtl.mode(target), Mode::VOID])
        }),
    );
    let at = wanted
        .offender
        .or(subject.nodes.iter().position(|&x| x == source))
        .filter(|&at| !subject.is_computation(&engine.rtl, at));
    // A mask is mostly made from the number of a bit or a lane.
    let bit = at
        .and_then(|at| engine.rtl.int(subject.nodes[at]))
        .filter(|value| value.count_ones() == 1)
        .map(|value| engine.rtl.const_int(value.trailing_zeros().into()));
    // `emit_move_insn` calls its expander without asking the predicates.
    let mover = port
        .optabs()
        .named("mov")
        .and_then(|mov| port.optabs().pattern(mov, [engine.rtl.mode(target), Mode::VOID]));
    let is_move = subject.nodes[0] == set.unwrap_or(Rtx::NULL)
        && subject.children(0).all(|at| !subject.is_computation(&engine.rtl, at));
    runs.extend(
        mover.filter(|&icode| is_move && engine.is_enabled(icode)).map(|icode| (icode, vec![target, source])),
    );
    let offenders: Vec<Rtx> = at.map(|at| subject.nodes[at]).into_iter().chain(bit).collect();
    for icode in expanders {
        if md.pattern(icode).kind == PatternKind::Expand && engine.is_enabled(icode) {
            for number in 1..md.operands(md.pattern(icode)).generator_arguments {
                runs.extend(offenders.iter().filter_map(|&x| {
                    Some((icode, filled(engine, wanted, icode, &[(0, target), (number, x)])?))
                }));
            }
            runs.extend(
                offenders
                    .is_empty()
                    .then(|| Some((icode, filled(engine, wanted, icode, &[(0, target)])?)))
                    .flatten(),
            );
        }
    }
    runs
}

/// An expander's operands: those given, and for the rest a part of the insn, a new register or a small constant.
/// `None` if a predicate refuses, since generic code would then not call it so.
fn filled(engine: &mut Engine, wanted: &Wanted, icode: Icode, given: &[(usize, Rtx)]) -> Option<Vec<Rtx>> {
    let (port, mut operands) = (engine.port.clone(), Vec::new());
    let declared = port.md.operands(port.md.pattern(icode));
    let is_leaf = |&x: &Rtx| {
        engine.rtl.code(x) == Code::REG || engine.rtl.codes().class(engine.rtl.code(x)) == CodeClass::Constant
    };
    let leaves: Vec<Rtx> = wanted.subject.nodes.iter().copied().filter(is_leaf).collect();
    for (number, operand) in declared.operands.iter().enumerate().take(declared.generator_arguments) {
        let mode =
            if operand.mode == Mode::VOID { engine.rtl.registers().pointer_mode } else { operand.mode };
        let fresh = engine.rtl.reg(
            mode,
            engine.rtl.registers().first_real_pseudo() + Request::GIVEN_PSEUDOS - 1 - number as u32,
        );
        let spare = [fresh, engine.rtl.const_int(0), engine.rtl.const_int(1)]
            .into_iter()
            .chain(leaves.iter().copied());
        let choices: Vec<Rtx> =
            given.iter().find(|(own, _)| *own == number).map_or_else(|| spare.collect(), |&(_, x)| vec![x]);
        let predicate = port.predicate(&port.md.pool[operand.predicate]);
        let mut accepts = |x: Rtx| match predicate {
            Some(id) => engine.test_predicate(id, x, operand.mode, Phase::BeforeReload).unwrap_or(false),
            None => operand.mode == Mode::VOID || [operand.mode, Mode::VOID].contains(&engine.rtl.mode(x)),
        };
        operands.push(choices.into_iter().find(|&x| accepts(x))?);
    }
    Some(operands)
}
