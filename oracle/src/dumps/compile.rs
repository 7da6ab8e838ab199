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
    /// `None` if the file defines no function.
    pub fn vregs_dump(&self) -> Option<PathBuf> {
        Some(self.path("out.vregs")).filter(|path| path.exists())
    }

    pub fn final_dump(&self) -> Option<PathBuf> {
        Some(self.path("out.final")).filter(|path| path.exists())
    }

    pub fn assembly(&self) -> PathBuf {
        self.path("out.s")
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
            .args(["-w", "-fno-lto", "-fno-verbose-asm", "-S", "-dp", "-x", "c"])
            .arg(std::path::absolute(source).at(source)?)
            .joined("-fdump-rtl-vregs=", out.path("out.vregs"))
            .joined("-fdump-rtl-final=", out.path("out.final"))
            .arg("-o")
            .arg(out.assembly())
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
