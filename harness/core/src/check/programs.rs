//! The check of C that nobody has promised to compile.

use anyhow::Result;

use super::Checker;
use crate::diff::DiffOptions;
use crate::finding::{Confirmed, Finding, FindingId, FindingKind};
use crate::replay::{Checked, Input, Program};
use crate::session::Session;

impl Checker<'_> {
    /// Returns whether the compiler took the program. If it crashed, that is saved as a finding.
    pub fn check_any_program(
        &mut self,
        session: &mut Session,
        input: &Input,
        options: &DiffOptions,
        observe: &mut dyn FnMut(&Checked),
    ) -> Result<bool> {
        let program = Program::for_session(session, input, options)?;
        let Err(error) = program.check(session, self, observe) else { return Ok(true) };
        let Some(insnfuzz_oracle::Error::Failed { output, .. }) = error.downcast_ref() else {
            return Err(error);
        };
        let Some((_, cause)) = output.lines().find_map(|line| line.split_once("internal compiler error: "))
        else {
            return Ok(false);
        };
        // The driver words it so when something else has ended cc1, such as Ctrl-C or a lack of memory.
        if ["Terminated", "Interrupt", "Killed"].iter().any(|signal| cause.starts_with(signal)) {
            return Ok(false);
        }
        let Session { compiler, flags, .. } = &*session;
        // What follows is the file and the line.
        let id = FindingId::in_compiler(compiler, &["ice", cause.split(", at ").next().unwrap_or(cause)]);
        self.tally.internal_errors += 1;
        if self.store.is_new_in(&id, self.unit) {
            let command = [compiler.driver.to_string_lossy().into_owned()].into_iter().chain(flags.clone());
            self.save(Finding {
                confirmed: Confirmed::C,
                reproducer: "reproducer.c".into(),
                reproducer_text: input.text()?,
                command: command.chain(["-c", "reproducer.c"].map(String::from)).collect(),
                report: format!("internal compiler error\nflags: {}\n{output}\n", flags.join(" ")),
                ..Finding::new(
                    id,
                    FindingKind::Ice,
                    format!("internal compiler error: {cause}"),
                    compiler,
                    flags,
                )
            })?;
        }
        Ok(false)
    }
}
