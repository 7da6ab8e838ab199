//! The smallest changes that would make an insn match, each tried in the engine and in the real compiler.

use insnfuzz_backend::Engine;
use insnfuzz_md::Expr;
use insnfuzz_oracle::{Oracle, Server};
use insnfuzz_rtl::{Code, CodeClass, Icode, Mode, Phase, Query, Rtx, Stage, read_insns};

use crate::case::Case;
use crate::explanation::{Change, Explanation, Note};
use crate::flags;
use crate::insn::{Position, Subject, brief, is_pseudo};
use crate::near::{Miss, Near, Test};

const MAX_CHANGES: usize = 3;
/// Positions that are tried when no operand is known to be at fault.
const MAX_POSITIONS: usize = 64;

struct Edit {
    words: String,
    at: Position,
    pattern: Rtx,
}

/// Adds the helps. Returns the part of the insn that the first change replaces.
pub(crate) fn suggest(
    case: &mut Case,
    subject: &Subject,
    near: &[Near],
    macros: &[String],
    explanation: &mut Explanation,
) -> Option<Position> {
    let (port, mut working) = (case.engine.port.clone(), Vec::<(Edit, Rtx, Icode)>::new());
    for edit in edits(case.engine, subject, near) {
        let insn = subject.with_pattern(&mut case.engine.rtl, edit.pattern);
        let is_new = working
            .iter()
            .all(|(earlier, ..)| earlier.words.split(' ').next() != edit.words.split(' ').next());
        if let Some(icode) = is_new.then(|| recognized(case.engine, insn, subject.phase)).flatten() {
            working.push((edit, insn, icode));
        }
    }
    working.truncate(MAX_CHANGES);
    let insns: Vec<Rtx> = working.iter().map(|(_, insn, _)| *insn).chain([subject.insn]).collect();
    let real = real_recog(case, case.flags, &insns, subject.phase);
    let mut add = |change: String, icode: Icode, confirmed: Option<bool>| {
        let pattern = port.md.pool[port.md.pattern(icode).spelled_name].to_owned();
        let check = match confirmed {
            Some(true) => "checked against the real compiler",
            Some(false) => "by this source tree; the real compiler does not agree",
            None => "by the engine; the real compiler could not be asked",
        };
        explanation.notes.push(Note::help(format!("{change}, and `{pattern}` matches ({check})")));
        explanation.changes.push(Change { change, pattern, confirmed: confirmed == Some(true) });
    };
    for (index, (edit, _, icode)) in working.iter().enumerate() {
        add(edit.words.clone(), *icode, real.as_ref().map(|real| real[index]));
    }
    if let Some((added, icode)) = enabling(case, subject, near, macros) {
        let real = real_recog(case, &[case.flags, &added].concat(), &[subject.insn], subject.phase);
        add(format!("compile with `{}`", added.join(" ")), icode, real.map(|real| real[0]));
        explanation.enabling_flags = added;
    }
    if real.is_some_and(|real| real[working.len()]) {
        explanation.assumed.push(
            "the source tree is the one that failed; the real compiler here does recognize this insn".into(),
        );
    }
    working.first().map(|(edit, ..)| edit.at).filter(|&at| at > 0)
}

fn recognized(engine: &mut Engine, insn: Rtx, phase: Phase) -> Option<Icode> {
    let answer = engine.answer(&Query { insn, phase, stage: Stage::Recog });
    answer.matched().filter(|matched| matched.clobbers_to_add == 0).map(|matched| matched.icode)
}

fn real_recog(case: &Case, flags: &[String], insns: &[Rtx], phase: Phase) -> Option<Vec<bool>> {
    let mut server = Server::start(case.workspace.compiler().ok()?, flags).ok()?;
    server.match_unspecs_by_name(&case.engine.names).ok()?;
    let queries: Vec<Query> = insns.iter().map(|&insn| Query { insn, phase, stage: Stage::Recog }).collect();
    let answers = server.answer(&case.engine.rtl, &queries).ok()?;
    Some(
        answers
            .iter()
            .map(|answer| answer.matched().is_some_and(|matched| matched.clobbers_to_add == 0))
            .collect(),
    )
}

fn enabling(
    case: &mut Case,
    subject: &Subject,
    near: &[Near],
    macros: &[String],
) -> Option<(Vec<String>, Icode)> {
    let is_only_off = |near: &&Near| {
        near.overlay.misses.iter().all(|miss| matches!(miss.test, Test::Condition { is_flags: true, .. }))
    };
    let off = near.iter().filter(is_only_off).take(2);
    let mut attempts: Vec<Vec<String>> = off
        .flat_map(|near| flags::to_enable(case.workspace, case.engine, case.flags, near.shape.condition))
        .collect();
    attempts.extend(
        flags::behind_macros(case.workspace, case.engine, case.flags, macros)
            .into_iter()
            .map(|flag| vec![flag]),
    );
    let text = case.engine.rtl.display(subject.insn, &case.engine.names).to_string();
    attempts.into_iter().take(flags::MAX_ATTEMPTS).find_map(|added| {
        let mut engine = case.workspace.engine(&[case.flags, &added].concat()).ok()?;
        // With pointers of another size the function would have other insns altogether.
        Some(())
            .filter(|()| engine.rtl.registers().pointer_mode == case.engine.rtl.registers().pointer_mode)?;
        let insn = read_insns(&text, &mut engine.rtl, &engine.names).ok()?.pop()?;
        Some((added, recognized(&mut engine, insn, subject.phase)?))
    })
}

/// A register that the insn does not use yet.
fn spare_register(engine: &mut Engine, subject: &Subject, mode: Mode) -> Option<Rtx> {
    let (used, registers): (Vec<u32>, _) =
        (subject.nodes.iter().filter_map(|&x| engine.rtl.regno(x)).collect(), engine.rtl.registers().clone());
    let mut spare: Vec<u32> = match subject.phase {
        Phase::BeforeReload => (registers.first_real_pseudo()..).take(used.len() + 1).collect(),
        Phase::AfterReload => engine
            .operand_registers()
            .iter()
            .filter(|&regno| engine.hard_regno_mode_ok(regno, mode).unwrap_or(false))
            .collect(),
    };
    spare.retain(|regno| {
        !used.contains(regno) && !registers.shared.contains(regno) && *regno != registers.stack_pointer
    });
    // A neighbour is most likely of the same class.
    let regno = spare.into_iter().min_by_key(|regno| regno.abs_diff(used.first().copied().unwrap_or(0)))?;
    Some(engine.rtl.reg(mode, regno))
}

/// Every small change that is worth a try; those at what the nearest patterns refuse come first.
fn edits(engine: &mut Engine, subject: &Subject, near: &[Near]) -> Vec<Edit> {
    let mut edits: Vec<Edit> = near
        .iter()
        .take_while(|rival| rival.overlay.cost() <= near[0].overlay.cost() + 2)
        .filter_map(|near| fitted(engine, subject, near))
        .collect();
    let best = near.first().map(|best| &best.overlay);
    let refused: Vec<Position> =
        best.iter().flat_map(|best| &best.misses).map(|miss| miss.at).filter(|&at| at > 0).collect();
    let is_of_flags = best.is_some_and(|best| {
        best.misses.iter().any(|miss| matches!(miss.test, Test::Condition { is_flags: true, .. }))
    });
    // The last operands are tried first, since a source is more often at fault than a destination.
    let others =
        (1..subject.nodes.len().min(MAX_POSITIONS)).rev().filter(|_| refused.is_empty() && !is_of_flags);
    for at in refused.iter().copied().chain(others) {
        let operand = best
            .and_then(|best| best.operands.iter().find(|&&(.., position)| position == at))
            .map(|(operand, ..)| *operand);
        let around = subject
            .parent(at)
            .into_iter()
            .flat_map(|parent| [parent].into_iter().chain(subject.children(parent)));
        let modes = [engine.rtl.mode(subject.nodes[at]), operand.map_or(Mode::VOID, |operand| operand.mode)]
            .into_iter();
        let mode =
            modes.chain(around.map(|at| engine.rtl.mode(subject.nodes[at]))).find(|&mode| mode != Mode::VOID);
        let predicate =
            operand.and_then(|operand| engine.port.predicate(&engine.port.md.pool[operand.predicate]));
        let mut constants = predicate.map(|id| engine.predicate_constants(id)).unwrap_or_default();
        constants.extend(
            near.first().map(|best| engine.condition_constants(best.shape.condition)).unwrap_or_default(),
        );
        for (words, new) in replacements(engine, subject, at, mode.unwrap_or(Mode::VOID), &constants) {
            edits.push(Edit { words, at, pattern: engine.rtl.replace_at(subject.nodes[0], at, new) });
        }
    }
    for (at, &x) in subject.nodes.iter().enumerate().take(MAX_POSITIONS) {
        if matches!(
            engine.rtl.codes().class(engine.rtl.code(x)),
            CodeClass::Commutative | CodeClass::CommutativeCompare
        ) {
            let (code, mode, parts) =
                (engine.rtl.code(x), engine.rtl.mode(x), [engine.rtl.xexp(x, 1), engine.rtl.xexp(x, 0)]);
            let (swapped, words) = (
                engine.rtl.node(code, mode, &parts),
                format!("swap the operands of the `{}`", engine.port.codes.name(code)),
            );
            edits.push(Edit { words, at, pattern: engine.rtl.replace_at(subject.nodes[0], at, swapped) });
        }
    }
    edits
}

fn replacements(
    engine: &mut Engine,
    subject: &Subject,
    at: Position,
    mode: Mode,
    constants: &[i64],
) -> Vec<(String, Rtx)> {
    let (x, mut all) = (subject.nodes[at], Vec::new());
    let (found, pointer_mode) = (brief(engine, x), engine.rtl.registers().pointer_mode);
    if let Some(value) = engine.rtl.int(x).filter(|_| engine.rtl.modes().class(mode).is_scalar_int()) {
        let canonical = engine.rtl.modes().truncate(value, mode);
        all.push((
            format!("sign-extend {found} to {canonical}, as `gen_int_mode` does"),
            engine.rtl.const_int(canonical),
        ));
    }
    if engine.rtl.code(x) == Code::MEM
        && let Some(base) = spare_register(engine, subject, pointer_mode)
    {
        all.push((format!("compute the address of {found} in a register first"), engine.rtl.mem(mode, base)));
    }
    if !is_pseudo(&engine.rtl, x)
        && mode != Mode::VOID
        && let Some(register) = spare_register(engine, subject, mode)
    {
        let how = if subject.phase == Phase::BeforeReload { ", as `force_reg` does" } else { "" };
        all.push((
            format!(
                "put {found} in {}{how}",
                if how.is_empty() { brief(engine, register) } else { "a register".into() }
            ),
            register,
        ));
    }
    if let Some(value) = engine.rtl.int(x) {
        let powers = (0..63).map(|bit| 1 << bit);
        let mut others: Vec<i64> = constants
            .iter()
            .flat_map(|&limit| [limit.saturating_sub(1), limit])
            .chain([value.saturating_sub(1), 0])
            .chain(powers)
            .collect();
        others.sort_by_key(|other| other.abs_diff(value));
        all.extend(others.into_iter().take(128).map(|other| {
            (format!("use a constant such as {other} in place of {value}"), engine.rtl.const_int(other))
        }));
    }
    all
}

/// The insn as a pattern wants it, if all that is wrong is modes, duplicates and side effects.
fn fitted(engine: &mut Engine, subject: &Subject, near: &Near) -> Option<Edit> {
    let (md, mut pattern, mut words) = (engine.port.md.clone(), subject.nodes[0], Vec::new());
    let mut misses: Vec<Miss> = near.overlay.misses.clone();
    misses.sort_by_key(|miss| std::cmp::Reverse(miss.at));
    for miss in misses.iter().filter(|_| misses.len() <= 3) {
        let x = subject.nodes[miss.at];
        let elements = |engine: &Engine, pattern| -> Vec<Rtx> {
            if engine.rtl.code(pattern) == Code::PARALLEL {
                engine.rtl.children(pattern).collect()
            } else {
                vec![pattern]
            }
        };
        let (said, new) = match miss.test {
            Test::Mode(mode) => {
                let mut nodes = Vec::new();
                engine.rtl.preorder(pattern, &mut nodes);
                let new = engine.rtl.shallow_copy(*nodes.get(miss.at)?);
                engine.rtl.set_mode(new, mode);
                (
                    format!("give {} the mode {}", brief(engine, x), engine.rtl.modes().name(mode)),
                    engine.rtl.replace_at(pattern, miss.at, new),
                )
            }
            Test::Duplicate(number) => {
                let first = subject.nodes[near.overlay.position_of(number.into())?];
                (
                    format!("repeat {} in place of {}", brief(engine, first), brief(engine, x)),
                    engine.rtl.replace_at(pattern, miss.at, first),
                )
            }
            Test::Missing if md.pool[miss.template].fields_of(Code::CLOBBER).is_some() => {
                let target = md.pool.children(miss.template).next()?;
                let target = match (&md.pool[target], md.pool[target].fields_of(Code::REG)) {
                    (expr, Some(&[insnfuzz_md::Field::Int(regno)])) => {
                        engine.rtl.reg(expr.mode(), regno as u32)
                    }
                    (Expr::Match(operand), _) if operand.kind == insnfuzz_md::MatchKind::Scratch => {
                        engine.rtl.alloc(Code::SCRATCH, operand.mode)
                    }
                    (expr, _) => spare_register(engine, subject, expr.mode())?,
                };
                let clobber = engine.rtl.node(Code::CLOBBER, Mode::VOID, &[target]);
                let all = [elements(engine, pattern), vec![clobber]].concat();
                (format!("add {}", brief(engine, clobber)), engine.rtl.parallel(Mode::VOID, &all))
            }
            Test::Extra => {
                let rest: Vec<Rtx> =
                    elements(engine, pattern).into_iter().filter(|&element| element != x).collect();
                (
                    format!("drop {}", brief(engine, x)),
                    if let [only] = rest[..] { only } else { engine.rtl.parallel(Mode::VOID, &rest) },
                )
            }
            _ => return None,
        };
        pattern = new;
        words.push(said);
    }
    Some(Edit { words: words.join(" and "), at: misses.last().filter(|_| !words.is_empty())?.at, pattern })
}
