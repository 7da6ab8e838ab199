//! C-Vise, which shrinks a C or C++ file.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use crate::cache::{file_name, write_text};
use crate::error::{At, Error, Result};
use crate::process::{Command, Ending, Limits, find_program};

/// Shrinks `source` in place for as long as the shell script `test` exits 0 in a folder with a copy of it.
/// Returns whether C-Vise finished within `time`; if not, the file is the smallest that it had found.
pub fn reduce(source: &Path, test: &str, jobs: usize, time: Duration, test_time: Duration) -> Result<bool> {
    let missing = || Error::Setup("reducing needs C-Vise: install it (on Debian, the package cvise)".into());
    let (program, folder) =
        (find_program("cvise").ok_or_else(missing)?, source.parent().unwrap_or(Path::new(".")));
    let script = folder.join("interesting.sh");
    write_text(&script, test)?;
    std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o755)).at(&script)?;
    let output = Command::new(program)
        .args(["--tidy", "--n", &jobs.to_string(), "--timeout", &test_time.as_secs().to_string()])
        .arg(&script)
        .arg(file_name(source))
        .directory(folder)
        // What it leaves behind when it is stopped goes away with the folder.
        .env("TMPDIR", folder)
        .limits(Limits { time, ..Limits::INSTALL })
        .output()?;
    match output.ending {
        Ending::Exit(0) => Ok(true),
        Ending::TimedOut => Ok(false),
        ending => Err(Error::Failed {
            program: "cvise".into(),
            ending: ending.to_string(),
            output: output.complaint(),
        }),
    }
}
