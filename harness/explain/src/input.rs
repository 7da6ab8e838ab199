//! What the user has: a log, a source file, a `-freport-bug` file or a command.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use insnfuzz_harness::session::Setup;
use insnfuzz_oracle::process::{Command, Ending, Limits, Output};
use insnfuzz_oracle::toolchain::Toolchain;
use insnfuzz_oracle::{Cache, Compiler};
use tempfile::TempDir;

use crate::case::Reproducer;
use crate::log::{self, shapes_code};

const SOURCE_EXTENSIONS: [&str; 12] =
    ["c", "i", "cc", "cp", "cxx", "cpp", "c++", "C", "CPP", "ii", "f90", "F90"];

/// A log, and what would give it again.
pub struct Input {
    pub setup: Setup,
    pub log: String,
    pub reproducer: Option<Reproducer>,
    pub assumed: Option<String>,
    /// How what was run ended; `None` for a log.
    ending: Option<Ending>,
    /// Holds the source of a `-freport-bug` file.
    _folder: Option<TempDir>,
}

impl Input {
    fn of_log(setup: Setup, log: String) -> Input {
        Input { setup, log, reproducer: None, assumed: None, ending: None, _folder: None }
    }

    fn of_run(setup: Setup, output: Output, reproducer: Option<Reproducer>) -> Input {
        Input {
            reproducer,
            ending: Some(output.ending),
            ..Input::of_log(setup, output.stderr + "\n" + &output.stdout)
        }
    }

    fn of_source(setup: Setup, path: PathBuf, assembler: Option<PathBuf>) -> Result<Input> {
        let reproducer = Reproducer::Source { path, assembler };
        let output = reproducer.run(&setup.compiler()?, &setup.flags)?;
        Ok(Input::of_run(setup, output, Some(reproducer)))
    }

    /// `text` is what the file holds. Its name says whether it is source, unless the flags have `-x`.
    pub fn of_file(setup: Setup, path: &Path, text: String, assembler: Option<PathBuf>) -> Result<Input> {
        let has_extension =
            path.extension().is_some_and(|own| SOURCE_EXTENSIONS.iter().any(|known| own == *known));
        let start = text.trim_start_matches('\u{feff}');
        if start.starts_with("// Target: ")
            || start.starts_with("// ")
                && regex!(r"(?m)^// \S*cc1\S* -").is_match(&start[..start.floor_char_boundary(1 << 16)])
        {
            Input::of_report(setup, start, assembler)
        } else if path == "-" && setup.flags.iter().any(|flag| flag.starts_with("-x")) {
            Input::of_text(setup, "input", &text, assembler)
        } else if has_extension || setup.flags.iter().any(|flag| flag.starts_with("-x")) {
            Input::of_source(setup, path.into(), assembler)
        } else {
            Ok(Input::of_log(setup, text))
        }
    }

    fn of_text(setup: Setup, name: &str, text: &str, assembler: Option<PathBuf>) -> Result<Input> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join(name), text)?;
        let input = Input::of_source(setup, folder.path().join(name), assembler)?;
        Ok(Input { _folder: Some(folder), ..input })
    }

    /// Such a file has the log and cc1's command in comments, and then the preprocessed source.
    fn of_report(mut setup: Setup, text: &str, assembler: Option<PathBuf>) -> Result<Input> {
        let comments = text.lines().take_while(|line| line.starts_with("//") || line.trim().is_empty());
        let log: String = comments.map(|line| format!("{}\n", line.get(3..).unwrap_or_default())).collect();
        let failure =
            log::failures(&log).into_iter().next().context("this -freport-bug file shows no failure")?;
        let command = log.lines().rfind(|line| regex!(r"^\S*cc1\S* -").is_match(line)).unwrap_or_default();
        let words = || command.split_whitespace();
        if setup.flags.is_empty() {
            let is_language = |word: &str| regex!(r"^-(?:std=[\w+:]+|g[\w-]*|ansi|w)$").is_match(word);
            setup.flags =
                words().filter(|word| shapes_code(word) || is_language(word)).map(String::from).collect();
        }
        let (workspace, assumed) = crate::guess_compiler::choose_compiler(&setup, &failure, false)?;
        setup.gcc = Some(workspace.compiler()?.name.clone());
        let name = if words().next().is_some_and(|program| program.ends_with("plus")) {
            "report.ii"
        } else {
            "report.i"
        };
        let source: String = text
            .split_inclusive('\n')
            .skip_while(|line| line.starts_with("//") || line.trim().is_empty())
            .collect();
        let input = Input::of_text(setup, name, &source, assembler)?;
        if log::failures(&input.log).is_empty() {
            let assumed = format!(
                "the file's own log is right; its source does not fail with {}",
                workspace.compiler()?.name
            );
            return Ok(Input { assumed: Some(assumed), ..Input::of_log(input.setup, log) });
        }
        Ok(Input { assumed, ..input })
    }

    /// A command of a GCC driver can be watched. Any other is run for its log.
    pub fn of_command(mut setup: Setup, command: &str) -> Result<Input> {
        ensure!(!command.trim().is_empty(), "the command is empty");
        let output = Command::new("/bin/sh").args(["-c", command]).limits(Limits::INSTALL).output()?;
        let is_simple = !command.contains(['|', '&', ';', '<', '>', '$', '`', '*', '?', '~', '\n']);
        let words = shlex::split(command).unwrap_or_default();
        let is_driver =
            |program: &&String| regex!(r"(?:gcc|g\+\+|cc|c\+\+|gfortran)(?:-[\d.]+)?$").is_match(program);
        let cache = Cache::of_user()?;
        let Some(driver) =
            words.first().filter(is_driver).and_then(|program| Compiler::open(&cache, program).ok())
        else {
            return Ok(Input::of_run(setup, output, None));
        };
        // A toolchain's driver is known by the toolchain's name, which has a source tree.
        let is_own = |toolchain: &Toolchain| {
            toolchain.driver.parent() == driver.driver.parent()
                && driver.name.contains(&*cache.root().to_string_lossy())
        };
        setup.gcc = setup
            .gcc
            .or(Toolchain::list(&cache).into_iter().find(is_own).map(|toolchain| toolchain.name))
            .or(Some(driver.name.clone()));
        if setup.flags.is_empty() {
            setup.flags = words.iter().filter(|word| shapes_code(word)).cloned().collect();
        }
        Ok(Input::of_run(setup, output, is_simple.then_some(Reproducer::Command(words))))
    }

    /// What to say of an input without a failure of the compiler's.
    pub fn nothing_failed(&self) -> String {
        let error = log::first_error(&self.log);
        match (self.ending, error) {
            (Some(Ending::Exit(0)), _) => "there is no failure to explain: it compiles without error under these flags".into(),
            (_, Some(error)) => format!("there is no failure of the compiler's to explain, only an ordinary error: {error}"),
            (Some(ending), None) => {
 let last = self.log.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("nothing");
 format!("there is no failure of the compiler's to explain: it ended ({ending}) and said {}", &last[..last.floor_char_boundary(200)])
}
(None, None) => "the log has no failure in it: no internal compiler error, rejected insn or assembler error; is it cut short?".into(),
        }
    }
}
