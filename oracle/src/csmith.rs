//! Programs from Csmith.

use crate::error::{At, Error, Result};
use crate::process::{Command, find_program};

/// The program that Csmith makes from `seed`. It names Csmith's header by its path, so it needs no `-I`.
pub fn csmith(seed: u32) -> Result<String> {
    let missing =
        |what| Error::Setup(format!("{what} is missing; on Debian, install csmith and libcsmith-dev"));
    let program = find_program("csmith").ok_or_else(|| missing("the program `csmith`"))?;
    let prefix = program.canonicalize().at(&program)?.with_file_name("..");
    let mut headers = ["include/csmith/csmith.h", "include/csmith.h", "runtime/csmith.h"]
        .into_iter()
        .map(|path| prefix.join(path));
    let header = headers.find_map(|header| header.canonicalize().ok()).ok_or_else(|| missing("csmith.h"))?;
    // Csmith writes a file about the platform where it runs.
    let directory = tempfile::tempdir().at(std::env::temp_dir())?;
    let text =
        Command::new(program).args(["--seed", &seed.to_string()]).directory(directory.path()).read()?;
    Ok(text.replacen("#include \"csmith.h\"", &format!("#include {header:?}"), 1))
}
