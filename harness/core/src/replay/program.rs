//! Follows a C file through the back end, one stage after another.

use anyhow::{Context, Result};
use insnfuzz_backend::Expander;
use insnfuzz_oracle::{Export, Exported, InsnReader, Moment, Part};

use super::requests::split_each;
use super::{Checked, Input, Replay};
use crate::campaign::is_interrupted;
use crate::check::Checker;
use crate::diff::{Checks, DiffOptions, Topic};
use crate::session::Session;

/// In the order in which GCC goes through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Expand,
    Recog,
    Split,
    Asm,
}

impl Stage {
    pub const ALL: [Stage; 4] = [Stage::Expand, Stage::Recog, Stage::Split, Stage::Asm];

    pub fn name(self) -> &'static str {
        ["expand", "recog", "split", "asm"][self as usize]
    }

    fn is_wanted(self, options: &DiffOptions, has_server: bool) -> bool {
        let has = |topic| options.topics.contains(&topic);
        match self {
            Stage::Expand => has(Topic::Stages) || has(Topic::Expand),
            Stage::Split => has(Topic::Stages) && has_server || has(Topic::Split),
            Stage::Recog | Stage::Asm => has(Topic::Insns),
        }
    }
}

/// Compiles `input` once and checks it at each stage that `options` ask for. `observe` sees each insn's check.
pub fn check_program(
    session: &mut Session,
    input: &Input,
    options: &DiffOptions,
    checker: &mut Checker,
    observe: &mut dyn FnMut(&Checked),
) -> Result<()> {
    let has_server = session.server().is_ok();
    let stages: Vec<_> =
        Stage::ALL.into_iter().filter(|stage| stage.is_wanted(options, has_server)).collect();
    let (compiler, flags) = (session.compiler.clone(), session.flags.clone());
    let (before, mut expansion) = (checker.tally.verdicts(), Ok(()));
    let mut statements = Statements { session, input, checker, reader: None, with_own_options: Vec::new() };
    let compilation = match stages[..] {
        [Stage::Expand] => {
            statements.check(&mut compiler.gimple(&flags, &input.path, Moment::Expansion)?.or_failure()?)?;
            None
        }
        [Stage::Expand, ..] => Some(compiler.compile_with_gimple(&flags, &input.path, &mut |export| {
            if expansion.is_ok() {
                expansion = statements.check(export);
            }
        })?),
        _ => Some(compiler.compile_with_dumps(&flags, &input.path)?),
    };
    expansion?;
    let Statements { reader, mut with_own_options, .. } = statements;
    let mut differing = Vec::new();
    let mut end_stage = |checker: &mut Checker, stage: Stage, before| {
        differing.extend(checker.tally.end_stage(stage.name(), before).then_some(stage));
    };
    let expand = |session: &mut Session, checker: &mut Checker, exported: &Exported| {
        reader.as_ref().map_or(Ok(()), |reader| checker.check_statements(session, input, reader, exported))
    };
    if stages.contains(&Stage::Expand) {
        end_stage(checker, Stage::Expand, before);
    }
    let parts = compilation.as_ref().map(|compilation| compilation.parts()).transpose()?.unwrap_or_default();
    // A file of intrinsics has a hundred sets of options, so only one has a session at a time.
    for part in parts.iter().take_while(|_| !is_interrupted()) {
        let inside =
            part.with_own_options.as_ref().map(|function| session.inside_function(&input.path, function));
        let mut inside = inside.transpose().with_context(|| input.name())?;
        let (is_inside, session) = (inside.is_some(), inside.as_mut().unwrap_or(&mut *session));
        for &stage in &stages {
            let before = checker.tally.verdicts();
            if stage == Stage::Expand {
                let is_here = |it: &mut Exported| {
                    is_inside && part.attributes.contains_key(&it.function.assembler_name)
                };
                with_own_options
                    .extract_if(.., is_here)
                    .try_for_each(|exported| expand(session, checker, &exported))?;
            } else {
                check_dumps(session, input, part, (stage, options.checks), checker, observe)
                    .with_context(|| format!("in a dump of {}", input.name()))?;
            }
            end_stage(checker, stage, before);
        }
    }
    for exported in with_own_options.iter().take_while(|_| !is_interrupted()) {
        let inside = session.inside_function(&input.path, &exported.function.assembler_name);
        let before = checker.tally.verdicts();
        expand(&mut inside.with_context(|| input.name())?, checker, exported)?;
        end_stage(checker, Stage::Expand, before);
    }
    let first = stages.iter().find(|stage| differing.contains(stage));
    first.inspect(|stage| checker.tally.first_differences.add(stage.name(), 1));
    Ok(())
}

/// The stage `expand`, which goes on while the compiler is still at work.
struct Statements<'a, 'c> {
    session: &'a mut Session,
    input: &'a Input,
    checker: &'a mut Checker<'c>,
    reader: Option<InsnReader>,
    /// These wait for their sessions.
    with_own_options: Vec<Exported>,
}

impl Statements<'_, '_> {
    fn check(&mut self, export: &mut Export) -> Result<()> {
        let engine = &mut self.session.engine;
        if export.functions.is_empty() {
            // What fails here fails again for each statement, and is counted there.
            _ = Expander::prepare(engine);
            return Ok(());
        }
        let reader = self.reader.get_or_insert_with(|| export.insn_reader(&engine.rtl, &engine.names));
        for exported in export.functions.drain(..) {
            if exported.function.has_own_options {
                self.with_own_options.push(exported);
            } else {
                self.checker.check_statements(self.session, self.input, reader, &exported)?;
            }
        }
        Ok(())
    }
}

fn check_dumps(
    session: &mut Session,
    input: &Input,
    part: &Part,
    (stage, checks): (Stage, Checks),
    checker: &mut Checker,
    observe: &mut dyn FnMut(&Checked),
) -> Result<()> {
    for dump in &part.dumps {
        let rtl = &Input::open(dump)?;
        // Without assembly to check, the last dump is more for recog.
        let is_for_assembly = rtl.is_final_dump() && checks != Checks::Recog;
        if stage == Stage::Split {
            // The server for other options runs inside a real function, whose frame a split may add to.
            if part.with_own_options.is_none() {
                split_each(session, input, rtl, checker)?;
            }
        } else if is_for_assembly == (stage == Stage::Asm) {
            Replay { named: input, rtl, checks, attributes: &part.attributes }.run(
                session,
                &mut |session, checked| {
                    observe(&checked);
                    checker.record_replayed(session, &checked)
                },
            )?;
        }
    }
    Ok(())
}
