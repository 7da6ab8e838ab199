//! Follows a C file through the back end, one stage after another.

use anyhow::{Context, Result};
use insnfuzz_oracle::{Export, Moment, Part};

use super::requests::split_each;
use super::{Checked, Input, Replay};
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

/// The functions of a file that have the same options, with a session for these if they are not the command line's.
struct Opened {
    part: Part,
    session: Option<Session>,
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
    let (compiler, flags) = (&session.compiler, &session.flags);
    let (compilation, export) = match stages[..] {
        [Stage::Expand] => (None, compiler.gimple(flags, &input.path, Moment::Expansion)?.or_failure()?),
        [Stage::Expand, ..] => {
            let compilation = compiler.compile_with_gimple(flags, &input.path)?;
            let export = compilation.gimple()?;
            (Some(compilation), export)
        }
        _ => (Some(compiler.compile_with_dumps(flags, &input.path)?), Export::default()),
    };
    let mut parts = Vec::new();
    for part in compilation.as_ref().map(|compilation| compilation.parts()).transpose()?.unwrap_or_default() {
        let inside =
            part.with_own_options.as_ref().map(|function| session.inside_function(&input.path, function));
        parts.push(Opened { session: inside.transpose().with_context(|| input.name())?, part });
    }

    let mut has_differed = false;
    for stage in stages {
        let before = checker.tally.verdicts();
        match stage {
            Stage::Expand => check_expansion(session, &mut parts, input, &export, checker)?,
            _ => {
                for Opened { part, session: inside } in &mut parts {
                    let session = inside.as_mut().unwrap_or(&mut *session);
                    check_dumps(session, input, part, (stage, options.checks), checker, observe)
                        .with_context(|| format!("in a dump of {}", input.name()))?;
                }
            }
        }
        if checker.tally.end_stage(stage.name(), before) && !std::mem::replace(&mut has_differed, true) {
            checker.tally.first_differences.add(stage.name(), 1);
        }
    }
    Ok(())
}

fn check_expansion(
    session: &mut Session,
    parts: &mut [Opened],
    input: &Input,
    export: &Export,
    checker: &mut Checker,
) -> Result<()> {
    let reader = export.insn_reader(&session.engine.rtl, &session.engine.names);
    for exported in &export.functions {
        let name = &exported.function.assembler_name;
        let opened = parts.iter_mut().find(|opened| opened.part.attributes.contains_key(name));
        match opened.and_then(|opened| opened.session.as_mut()) {
            Some(inside) => checker.check_statements(inside, input, &reader, exported)?,
            None if exported.function.has_own_options => {
                let mut inside = session.inside_function(&input.path, name).with_context(|| input.name())?;
                checker.check_statements(&mut inside, input, &reader, exported)?
            }
            None => checker.check_statements(session, input, &reader, exported)?,
        }
    }
    Ok(())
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
            split_each(session, input, rtl, checker)?;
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
