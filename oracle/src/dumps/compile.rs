//! Compiling C with the dumps that a replay needs.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::compiler::Compiler;
use crate::error::{At, Error, Result};

/// What one compilation wrote. The files go away with it.
pub struct Compilation {
    directory: TempDir,
}

impl Compilation {
    /// The `vregs` and `final` dumps, with the assembly beside them; none if the file defines no function.
    pub fn dumps(&self) -> Vec<PathBuf> {
        let is_written = |path: &PathBuf| path.metadata().is_ok_and(|metadata| metadata.len() > 0);
        ["out.vregs", "out.final"].map(|name| self.path(name)).into_iter().filter(is_written).collect()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }
}

impl Compiler {
    /// Fails with the compiler's messages if `source` does not compile.
    pub fn compile_with_dumps(&self, flags: &[String], source: &Path) -> Result<Compilation> {
        let out = Compilation { directory: tempfile::tempdir().at(std::env::temp_dir())? };
        // An absolute path cannot be taken for an option.
        let output = self
            .command(flags)
            .args([
                "-w",
                "-fdiagnostics-plain-output",
                "-fno-lto",
                "-fno-verbose-asm",
                "-S",
                "-dp",
                "-x",
                "c",
            ])
            .arg(std::path::absolute(source).at(source)?)
            .joined("-fdump-rtl-vregs=", out.path("out.vregs"))
            .joined("-fdump-rtl-final=", out.path("out.final"))
            .arg("-o")
            .arg(out.path("out.s"))
            .output()?;
        if output.succeeded() {
            return Ok(out);
        }
        Err(Error::Failed {
            program: self.name.clone(),
            ending: output.ending.to_string(),
            output: output.complaint(),
        })
    }
}
