//! The host's own opinion of a program.

use super::LIMITS;
use crate::cache::write_text;
use crate::error::Result;
use crate::process::{Command, Ending};
use crate::stock::scratch;

const FLAGS: [&str; 5] = [
    "-w",
    "-O0",
    "-ffp-contract=off",
    "-fsanitize=undefined,float-cast-overflow",
    "-fsanitize-undefined-trap-on-error",
];

/// Whether a program exits with 0 under the undefined-behaviour sanitizer; `None` if the host's GCC cannot build it.
pub fn passes_on_host(text: &str) -> Result<Option<bool>> {
    let folder = scratch()?;
    write_text(&folder.path().join("program.c"), text)?;
    let build =
        Command::new("gcc").args(FLAGS).args(["program.c", "-o", "program", "-lm"]).directory(folder.path());
    if !build.output().is_ok_and(|built| built.succeeded()) {
        return Ok(None);
    }
    Ok(Some(Command::new(folder.path().join("program")).limits(LIMITS).output()?.ending == Ending::Exit(0)))
}
