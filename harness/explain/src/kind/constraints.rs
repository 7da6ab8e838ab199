//! "insn does not satisfy its constraints", and the register allocator's failures.

use anyhow::Result;
use insnfuzz_backend::{Engine, Letter};
use insnfuzz_harness::finding::Location;
use insnfuzz_md::{ConstraintRule, Operand};
use insnfuzz_rtl::{Code, Match, Mode, Rtx};

use super::{anchored, definition_note, described, mark_in, operand_text};
use crate::case::Case;
use crate::emitter::{self, Wanted};
use crate::explanation::{Candidate, Explanation, Note};
use crate::insn::{Subject, brief, is_pseudo};
use crate::log::Kind;
use crate::near::{Near, Overlay, insn_shapes};
use crate::why::Reasons;

/// How many alternatives have their failure put in words.
const EXPLAINED: usize = 3;

struct Row {
    number: usize,
    /// The operands that do not fit.
    misfits: Vec<usize>,
    is_enabled: bool,
    clobbers_input: bool,
}

pub(super) fn explain(case: &mut Case, subject: &Subject, matched: &Match) -> Result<Explanation> {
    let (port, is_spill) = (case.engine.port.clone(), case.failure.kind == Kind::Spill);
    let pattern = port.md.pattern(matched.icode);
    let (name, operands) = (&port.md.pool[pattern.spelled_name], port.md.operands(pattern).operands);
    let shape = insn_shapes(&port.md).find(|shape| shape.number == matched.icode.index());
    let overlay = Overlay::of(case.engine, subject, pattern.body, u32::MAX).unwrap_or_default();
    let rows = rows(case.engine, matched, &operands, is_spill)?;
    let mut ranked: Vec<&Row> = rows.iter().collect();
    ranked.sort_by_key(|row| (row.misfits.len() * 2 + usize::from(!row.is_enabled) * 3, row.number));
    let worst = ranked.first().and_then(|row| row.misfits.first().copied());

    let (kind, title) = match (is_spill, worst) {
        (true, _) => (Kind::Spill, format!("the register allocator cannot give `{name}` its operands")),
        (false, Some(number)) => (
            Kind::Constraints,
            format!(
                "no alternative of `{name}` takes {} as operand {number}{}",
                brief(case.engine, matched.operands[number]),
                if rows.iter().all(|row| row.misfits.contains(&number)) { "" } else { " beside the others" }
            ),
        ),
        (false, None) => {
            (Kind::Constraints, format!("no enabled alternative of `{name}` takes these operands"))
        }
    };
    let mut explanation = Explanation::new(kind, title);
    explanation.cause = vec![if is_spill { "spill" } else { "constraints" }.into(), anchored(&port, name)];
    explanation.cause.extend(worst.map(|number| format!("operand {number}")));
    explanation.accuse(name, 100);
    explanation.locate(&Location::of_span(&port, pattern.span));
    let numbered =
        (0..operands.len()).filter(|&number| !port.md.pool[operands[number].constraint].is_empty());
    let labels: Vec<_> = numbered
        .filter_map(|number| Some((overlay.position_of(number)?, format!("operand {number}"))))
        .collect();
    explanation.notes.push(Note { excerpts: vec![subject.excerpt(case.engine, &labels)], ..Note::default() });
    let marks: Vec<_> = worst
        .iter()
        .map(|&number| {
            mark_in(
                &port,
                pattern.span,
                |text| operand_text(text, number as u8, false),
                format!(
                    "takes {}, which the constraints do not",
                    brief(case.engine, matched.operands[number])
                ),
            )
        })
        .collect();
    explanation.notes.push(definition_note(
        &port,
        format!("it is {}", described(&port, pattern)),
        pattern.span,
        &marks,
    ));

    let mut note = Note::new("alternatives against operands; `!` marks a misfit").remark(table(
        case.engine,
        &operands,
        &rows,
    ));
    let (mut failed, mut chain) = (Vec::new(), Vec::new());
    for (rank, row) in ranked.iter().take(EXPLAINED).enumerate() {
        let mut reasons: Vec<String> = Vec::new();
        reasons.extend(
            (!row.is_enabled).then(|| "its `enabled` attribute turns it off under these flags".into()),
        );
        reasons.extend(row.clobbers_input.then(|| "an earlyclobber (`&`) output overlaps an input".into()));
        for &number in row.misfits.iter().take(2) {
            let x = matched.operands[number];
            for letter in letters(case.engine, &operands[number], row.number)? {
                reasons.push(format!("operand {number}: {}", misfit(case.engine, letter, x)?));
                let Letter::Named(id) = letter else { continue };
                let constraint = &port.md.constraints[usize::from(id.0)];
                let is_ports = !port.md.files.path(constraint.span).ends_with("common.md");
                explanation.accuse(&constraint.name, if is_ports { 95 - rank as i32 } else { 60 });
                if let ConstraintRule::Test { test, .. } = &constraint.rule
                    && is_ports
                    && chain.is_empty()
                    && case.is_thorough
                    && case.engine.rtl.code(x) != Code::REG
                {
                    let mut why = Reasons::new(case.engine, subject.phase);
                    why.constraint(&constraint.name, test, x);
                    why.steps.iter().for_each(|step| explanation.accuse(&step.name, 75));
                    chain = why.notes();
                }
            }
            explanation.accuse(&port.md.pool[operands[number].predicate], 70);
        }
        if is_spill && reasons.is_empty() {
            reasons = pressure(case.engine, matched, &operands, row.number)?;
        }
        failed.push(format!("alternative {}: {}", row.number, reasons.join("; ")));
    }
    note.remarks.extend(failed.iter().cloned());
    explanation.notes.push(note);
    explanation.notes.extend(chain);
    let (instance, source) = (port.md.pool[pattern.name].to_owned(), port.place(pattern.span));
    explanation.candidates.push(Candidate { pattern: name.into(), instance, source, failed });
    if case.is_thorough {
        let offender = worst.and_then(|number| overlay.position_of(number));
        let near: Vec<Near> = shape.map(|shape| Near { shape, overlay }).into_iter().collect();
        emitter::find(case, &Wanted { subject, offender, near: &near }, &mut explanation);
    }
    explanation.notes.push(Note::help(match (is_spill, worst) {
        (true, None) => "the classes are too small for what is live here: look for hard registers that are set before this insn and used after it, as in argument passing, register variables and early scheduling",
        (true, Some(_)) => "no reload can make the marked operand fit: tighten its predicate, or add an alternative that takes it",
        (false, _) => "after reload an insn must fit an alternative as it stands: tighten the predicate or the emitter's condition, or add an alternative",
    }));
    Ok(explanation)
}

fn letters(engine: &mut Engine, operand: &Operand, alternative: usize) -> Result<Vec<Letter>> {
    Ok(engine
        .alternatives(operand.constraint)?
        .get(alternative)
        .map(|wanted| wanted.letters.to_vec())
        .unwrap_or_default())
}

/// The registers of a letter that can hold a mode; `None` if it is no register class.
fn usable(engine: &mut Engine, letter: Letter, mode: Mode) -> Result<Option<Vec<u32>>> {
    let class = match letter {
        Letter::Named(id) => engine.constraint_registers(id)?,
        Letter::General => Some(engine.general_registers()?),
        _ => None,
    };
    Ok(class.map(|class| {
        class
            .iter()
            .filter(|&regno| mode == Mode::VOID || engine.hard_regno_mode_ok(regno, mode).unwrap_or(false))
            .collect()
    }))
}

/// Before allocation has ended, an operand also fits if it can be reloaded.
fn rows(engine: &mut Engine, matched: &Match, operands: &[Operand], can_reload: bool) -> Result<Vec<Row>> {
    let values: Vec<Rtx> = matched.operands.iter().map(|&x| if x.is_null() { Rtx::PC } else { x }).collect();
    let (enabled, mut rows) =
        (matched.constrained.map_or(u64::MAX, |constrained| constrained.enabled), Vec::new());
    for (number, fit) in engine.fits(matched.icode, &values)?.into_iter().enumerate().take(64) {
        let mut misfits = Vec::new();
        for index in (0..fit.operands.len()).filter(|&index| !fit.operands[index]) {
            let mode = Some(engine.rtl.mode(values[index]))
                .filter(|&mode| mode != Mode::VOID)
                .unwrap_or(operands[index].mode);
            let mut is_reloadable = false;
            for letter in letters(engine, &operands[index], number)?.into_iter().filter(|_| can_reload) {
                let is_memory = engine.constraint_at("m").is_some_and(|(id, _)| letter == Letter::Named(id));
                is_reloadable |= is_memory
                    || matches!(letter, Letter::Same(_))
                    || usable(engine, letter, mode)?.is_some_and(|class| !class.is_empty());
            }
            misfits.extend((!is_reloadable).then_some(index));
        }
        rows.push(Row {
            number,
            misfits,
            is_enabled: enabled >> number & 1 != 0,
            clobbers_input: fit.clobbers_input && !can_reload,
        });
    }
    Ok(rows)
}

fn table(engine: &Engine, operands: &[Operand], rows: &[Row]) -> String {
    let pool = &engine.port.md.pool;
    let columns: Vec<usize> =
        (0..operands.len()).filter(|&number| !pool[operands[number].constraint].is_empty()).collect();
    let mut lines = vec![
        ["alt".into()]
            .into_iter()
            .chain(columns.iter().map(|number| format!(" op{number}")))
            .collect::<Vec<String>>(),
    ];
    for row in rows {
        let cell = |&number: &usize| {
            let text = pool[operands[number].constraint].split(',').nth(row.number).unwrap_or_default();
            format!(
                "{}{}",
                if row.misfits.contains(&number) { '!' } else { ' ' },
                text.replace(['!', '?', '=', '+', '%'], "")
            )
        };
        let remarks = [
            (!row.is_enabled).then_some("disabled"),
            row.clobbers_input.then_some("earlyclobber overlaps an input"),
        ];
        lines.push(
            [row.number.to_string()]
                .into_iter()
                .chain(columns.iter().map(cell))
                .chain(remarks.into_iter().flatten().map(String::from))
                .collect(),
        );
    }
    let width = |column: usize| {
        lines.iter().filter_map(|line| line.get(column)).map(String::len).max().unwrap_or(0) + 2
    };
    let padded = |line: &Vec<String>| {
        line.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column))).collect::<String>()
    };
    lines.iter().map(|line| padded(line).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

fn register_list(engine: &Engine, registers: &[u32]) -> String {
    let name = |&regno: &u32| engine.names.registers.name(regno).map_or(regno.to_string(), String::from);
    let runs = registers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, _, .., last] => format!("{}..{}", name(first), name(last)),
        few => few.iter().map(name).collect::<Vec<_>>().join(", "),
    });
    runs.take(8).collect::<Vec<_>>().join(", ")
}

fn misfit(engine: &mut Engine, letter: Letter, x: Rtx) -> Result<String> {
    let found = brief(engine, x);
    let name = match letter {
        Letter::Same(other) => return Ok(format!("{found} must be the same as operand {other}")),
        Letter::Named(id) => {
            engine.port.md.constraints[usize::from(id.0)].name.replace("TARGET_MEM_CONSTRAINT", "m")
        }
        Letter::General => "g".into(),
        Letter::Address => "p".into(),
        Letter::HardRegister(regno) => {
            return Ok(format!("{found} is not {}", register_list(engine, &[regno])));
        }
    };
    Ok(match usable(engine, letter, Mode::VOID)? {
        Some(class) if class.is_empty() => format!("`{name}` has no registers under these flags"),
        Some(_) if is_pseudo(&engine.rtl, x) => {
            format!("{found} has no hard register, and `{name}` has none for its mode or was not given one")
        }
        Some(class) if engine.rtl.code(x) == Code::REG => {
            format!("{found} does not lie in `{name}` ({})", register_list(engine, &class))
        }
        Some(_) => format!("`{name}` wants a register, not {found}"),
        None => format!("`{name}` refuses {found}"),
    })
}

/// What each operand has to choose from.
fn pressure(
    engine: &mut Engine,
    matched: &Match,
    operands: &[Operand],
    alternative: usize,
) -> Result<Vec<String>> {
    let mut needs = Vec::new();
    for (number, (operand, &x)) in
        operands.iter().zip(&matched.operands).enumerate().filter(|(_, (_, x))| !x.is_null())
    {
        let mut all = Vec::new();
        for letter in letters(engine, operand, alternative)? {
            all.extend(usable(engine, letter, engine.rtl.mode(x))?.unwrap_or_default());
        }
        all.retain(|&regno| {
            engine.operand_registers().contains(regno) && !engine.rtl.registers().shared.contains(&regno)
        });
        if !all.is_empty() {
            let only = if all.len() <= 2 { "only " } else { "" };
            needs.push(format!("operand {number} can go {only}in {}", register_list(engine, &all)));
        }
    }
    Ok(needs)
}
