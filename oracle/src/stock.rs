//! The stock compiler and assembler, run on a file as a user would run them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::cache::write_text;
use crate::compiler::Compiler;
use crate::error::{At, Error, Result};
use crate::process::{Command, Limits, Output};

/// A compiler under one set of flags. A failure to compile is no error: it is in the [`Output`].
#[derive(Clone, Copy)]
pub struct Stock<'a> {
    pub compiler: &'a Compiler,
    pub flags: &'a [String],
    /// In place of the toolchain's own.
    pub assembler: Option<&'a Path>,
    pub limits: Limits,
}

impl Compiler {
    pub fn stock<'a>(&'a self, flags: &'a [String]) -> Stock<'a> {
        Stock { compiler: self, flags, assembler: None, limits: Limits::COMPILE }
    }
}

impl Stock<'_> {
    /// `GCC FLAGS -c SOURCE`. The log is the output's `stderr`, and the object file is thrown away.
    pub fn compile(&self, source: &Path) -> Result<Output> {
        if self.assembler.is_some() {
            let compiled = self.assembly(source)?;
            return if compiled.succeeded() { self.assemble(&compiled.stdout) } else { Ok(compiled) };
        }
        let scratch = scratch()?;
        self.driver().arg("-c").arg(as_argument(source)).arg("-o").arg(scratch.path().join("out.o")).output()
    }

    /// The assembly is the output's `stdout`, with the pattern of each insn in a `-dp` comment.
    pub fn assembly(&self, source: &Path) -> Result<Output> {
        let scratch = scratch()?;
        let command = self.driver().args(["-S", "-dp", "-o", "-", "-dumpdir"]).arg(scratch.path().join(""));
        command.arg(as_argument(source)).output()
    }

    pub fn assemble(&self, assembly: &str) -> Result<Output> {
        let scratch = scratch()?;
        write_text(&scratch.path().join("out.s"), assembly)?;
        let driver = self.driver().args(["-c", "-x", "assembler"]).arg(scratch.path().join("out.s"));
        let driver = driver.arg("-o").arg(scratch.path().join("out.o"));
        let Some(assembler) = self.assembler else { return driver.output() };
        // Another assembler gets the arguments that the driver would give its own.
        let plan = driver.arg("-###").output()?.stderr;
        let words = plan.lines().find(|line| line.starts_with(' ')).and_then(shlex::split);
        let words =
            words.ok_or_else(|| Error::Flags { flags: self.flags.join(" "), output: plan.clone() })?;
        Command::new(assembler).args(words.iter().skip(1)).limits(self.limits).output()
    }

    /// The start of any assembly, which chooses the architecture and the syntax.
    pub fn directives(&self) -> Result<String> {
        Ok(self.driver().args(["-S", "-x", "c", "/dev/null", "-o", "-"]).read()? + "\t.text\n")
    }

    /// The assembler's first error for each line, by its index. Pieces of assembly that were made apart may define the
    /// same label, which is no fault.
    pub fn complaints(&self, assembly: &str) -> Result<BTreeMap<usize, String>> {
        let complaint = |line: &str| {
            let (place, message) =
                line.split_once(": Error: ").filter(|(_, message)| !message.contains("already defined"))?;
            Some((place.rsplit(':').next()?.parse::<usize>().ok()?.checked_sub(1)?, message.into()))
        };
        Ok(self.assemble(assembly)?.stderr.lines().rev().filter_map(complaint).collect())
    }

    /// The same for each of many texts that follow `head`.
    pub fn refusals(&self, head: &str, texts: &[&str]) -> Result<BTreeMap<usize, String>> {
        let (mut assembly, mut owners) = (head.to_owned(), vec![None; head.lines().count()]);
        for (index, line) in
            texts.iter().enumerate().flat_map(|(index, text)| text.lines().map(move |line| (index, line)))
        {
            assembly.extend([line, "\n"]);
            owners.push(Some(index));
        }
        let owned = |(line, complaint)| Some((owners.get(line).copied().flatten()?, complaint));
        Ok(self.complaints(&assembly)?.into_iter().rev().filter_map(owned).collect())
    }

    /// The source after preprocessing, without line markers.
    pub fn preprocess(&self, source: &Path) -> Result<String> {
        self.driver().args(["-E", "-P"]).arg(as_argument(source)).read()
    }

    pub(crate) fn driver(&self) -> Command {
        self.compiler.command(self.flags).limits(self.limits)
    }
}

pub(crate) fn scratch() -> Result<TempDir> {
    tempfile::tempdir().at(std::env::temp_dir())
}

/// The path as the user wrote it, since messages show it, unless GCC would take that for an option.
pub(crate) fn as_argument(source: &Path) -> PathBuf {
    if source.to_string_lossy().starts_with(['-', '@']) { Path::new(".").join(source) } else { source.into() }
}
