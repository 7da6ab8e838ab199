//! Follows a C file through the back end, one stage after another.

use anyhow::{Context, Result};
use insnfuzz_backend::Expander;
use insnfuzz_oracle::{Compiler, Compiling, Export, Exported, InsnReader, Moment, Part};

use super::requests::split_each;
use super::{Checked, Input, Replay, session_for};
use crate::campaign::is_interrupted;
use crate::check::Checker;
use crate::diff::{Checks, DiffOptions, Topic};
use crate::session::{Route, Session};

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

    fn is_wanted(self, options: &DiffOptions, route: Route) -> bool {
        let has = |topic| options.topics.contains(&topic);
        match self {
            Stage::Expand => has(Topic::Stages) || has(Topic::Expand),
            Stage::Split => has(Topic::Stages) && route == Route::Server || has(Topic::Split),
            Stage::Recog | Stage::Asm => has(Topic::Insns),
        }
    }
}

/// A C file that the compiler has been set to work on.
pub struct Program<'a> {
    pub input: &'a Input,
    checks: Checks,
    stages: Vec<Stage>,
    /// `expand` alone needs no dumps.
    compiling: Option<Compiling>,
}

impl<'a> Program<'a> {
    /// The file is compiled once, for all the stages that `options` ask for.
    pub fn start(
        compiler: &Compiler,
        flags: &[String],
        route: Route,
        input: &'a Input,
        options: &DiffOptions,
    ) -> Result<Self> {
        let stages: Vec<_> = Stage::ALL.into_iter().filter(|stage| stage.is_wanted(options, route)).collect();
        let start = || compiler.start_compiling(flags, &input.path, stages.contains(&Stage::Expand));
        let compiling = (stages != [Stage::Expand]).then(start).transpose()?;
        Ok(Program { input, checks: options.checks, stages, compiling })
    }

    pub fn for_session(session: &mut Session, input: &'a Input, options: &DiffOptions) -> Result<Self> {
        let route = if session.server().is_ok() { Route::Server } else { Route::Dumps };
        Self::start(&session.compiler, &session.flags, route, input, options)
    }

    /// `observe` sees each insn's check.
    pub fn check(
        self,
        session: &mut Session,
        checker: &mut Checker,
        observe: &mut dyn FnMut(&Checked),
    ) -> Result<()> {
        let Program { input, checks, stages, compiling } = self;
        let (before, mut expansion) = (checker.tally.verdicts(), Ok(()));
        let mut statements =
            Statements { session, input, checker, reader: None, with_own_options: Vec::new() };
        let compilation = match compiling {
            None => {
                let Session { compiler, flags, .. } = &*statements.session;
                let mut export = compiler.gimple(flags, &input.path, Moment::Expansion)?.or_failure()?;
                statements.check(&mut export)?;
                None
            }
            Some(mut compiling) => {
                if stages.contains(&Stage::Expand) {
                    compiling.follow_gimple(&mut |export| {
                        if expansion.is_ok() {
                            expansion = statements.check(export);
                        }
                    })?;
                }
                Some(compiling.finish()?)
            }
        };
        expansion?;
        let Statements { reader, mut with_own_options, .. } = statements;
        let mut differing = Vec::new();
        let mut end_stage = |checker: &mut Checker, stage: Stage, before| {
            differing.extend(checker.tally.end_stage(stage.name(), before).then_some(stage));
        };
        let expand = |session: &mut Session, checker: &mut Checker, exported: &Exported| {
            reader
                .as_ref()
                .map_or(Ok(()), |reader| checker.check_statements(session, input, reader, exported))
        };
        if stages.contains(&Stage::Expand) {
            end_stage(checker, Stage::Expand, before);
        }
        let parts =
            compilation.as_ref().map(|compilation| compilation.parts()).transpose()?.unwrap_or_default();
        // A file of intrinsics has a hundred sets of options, so only one has a session at a time.
        let mut inside = None;
        for part in parts.iter().take_while(|_| !is_interrupted()) {
            let is_inside = part.with_own_options.is_some();
            let session = session_for(part.with_own_options.as_deref(), input, session, &mut inside)?;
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
                    check_dumps(session, input, part, (stage, checks), checker, observe)
                        .with_context(|| format!("in a dump of {}", input.name()))?;
                }
                end_stage(checker, stage, before);
            }
        }
        with_own_options.sort_by_key(|exported| exported.options);
        for alike in
            with_own_options.chunk_by(|a, b| a.options == b.options).take_while(|_| !is_interrupted())
        {
            let session = session_for(Some(&alike[0].function.assembler_name), input, session, &mut inside)?;
            let before = checker.tally.verdicts();
            alike.iter().try_for_each(|exported| expand(session, checker, exported))?;
            end_stage(checker, Stage::Expand, before);
        }
        let first = stages.iter().find(|stage| differing.contains(stage));
        first.inspect(|stage| checker.tally.first_differences.add(stage.name(), 1));
        Ok(())
    }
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
