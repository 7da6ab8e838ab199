//! Runs a target's code, which needs no C library, under qemu or another simulator.

mod cases;
mod host;
mod insns;

pub use cases::{Case, CaseEnd, Functions};
pub use host::passes_on_host;
pub use insns::{Bench, InsnTrial, SYMBOLS_AT, Slot, WINDOW_ADDRESS, WINDOW_BYTES, Words};

use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use crate::cache::write_text;
use crate::compiler::Compiler;
use crate::error::{At, Error, Result};
use crate::process::{Command, Ending, Limits, find_program};
use crate::stock::{Stock, scratch};
use crate::targets::{Expression, Machine};
use crate::toolchain::qemu;

pub const ILLEGAL_INSTRUCTION: Ending = Ending::Signal(4);

/// qemu reserves the whole address space of a 32-bit program.
const LIMITS: Limits = Limits { time: Duration::from_secs(10), memory_bytes: 8 << 30 };
const LINK: [&str; 3] = ["-static", "-no-pie", "-nostdlib"];
const LITTLE_ENDIAN: &str = "__BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__";
const START: &str = "start.S";
const SUPPORT: &str = "support.c";
const MEMORY: &str = include_str!("../../runtime/memory.c");
const ARITHMETIC: &str = include_str!("../../runtime/arithmetic.c");
const CASES: &str = include_str!("../../runtime/cases.c");
/// Only a machine that runs it, and a simulator that passes its output and status on, give this.
const PROBE: &str = "long insnfuzz_write (const void *, unsigned long);\nvolatile int a = 6, b = 7;\n\
    int main (void) { insnfuzz_write (\"written\", 7); return a * b; }\n";
const PROBE_ENDING: Ending = Ending::Exit(42);

/// A compiler and a way to run what it makes under flags that share an architecture and an ABI.
pub struct Simulator {
    pub compiler: Compiler,
    /// Without it there is no arithmetic on floats but the machine's own.
    pub has_libgcc: bool,
    machine: &'static Machine,
    /// Only those for the machine.
    flags: Vec<String>,
    /// The predefined ones, as lines of `NAME VALUE`.
    macros: String,
    /// Empty for the host.
    command: Vec<String>,
    /// Holds the runtime's files and objects.
    folder: TempDir,
    /// The user's own choice, which the folder has a link to.
    assembler: Option<PathBuf>,
}

fn macros(compiler: &Compiler, flags: &[String]) -> Result<String> {
    Ok(compiler.command(flags).args(["-dM", "-E", "-x", "c", "/dev/null"]).read()?.replace("#define ", ""))
}

/// A macro that stands for something which qemu cannot be told.
fn lacking<'a>(machine: &Machine, macros: &'a str) -> Option<&'a str> {
    let (needy, options) = (
        machine.needs_cpu.as_ref()?.compiled(),
        Vec::from_iter(machine.cpu.iter().map(|option| option.when.compiled())),
    );
    needy
        .find_iter(macros)
        .map(|found| found.as_str())
        .find(|line| !options.iter().any(|option| option.is_match(line)))
}

impl Simulator {
    /// A quick guess at whether [`Simulator::open`] would find a simulator of its own for the flags.
    pub fn may_run(compiler: &Compiler, flags: &[String]) -> bool {
        let suits = |(machine, macros): (_, String)| {
            macros.contains(LITTLE_ENDIAN) && lacking(machine, &macros).is_none()
        };
        compiler.target().machine.as_ref().zip(macros(compiler, flags).ok()).is_some_and(suits)
    }

    /// `chosen` is the user's own command, to which a program's path is added.
    pub fn open(stock: Stock, chosen: Option<&[String]>) -> Result<Simulator> {
        let compiler = stock.compiler;
        let machine = compiler.target().machine.as_ref().ok_or_else(|| {
            Error::Setup(format!("targets.toml does not say how to run code for {}", compiler.triple))
        })?;
        let flags: Vec<String> = stock.flags.iter().filter(|flag| flag.starts_with("-m")).cloned().collect();
        let macros = macros(compiler, &flags)?;
        let (folder, assembler) = (scratch()?, stock.assembler.and_then(find_program));
        if let Some(assembler) = &assembler {
            std::os::unix::fs::symlink(assembler, folder.path().join("as")).at(folder.path())?;
        }
        let compiler = compiler.clone();
        let mut simulator = Simulator {
            compiler,
            has_libgcc: true,
            machine,
            flags,
            macros,
            command: Vec::new(),
            folder,
            assembler,
        };
        if !simulator.defines(LITTLE_ENDIAN) {
            return Err(Error::Setup("code is run only for little-endian machines".into()));
        }
        simulator.build_runtime()?;
        simulator.choose(chosen)?;
        Ok(simulator)
    }

    /// Whether a macro is predefined, given as `NAME VALUE`.
    pub fn defines(&self, definition: &str) -> bool {
        self.macros.lines().any(|line| line == definition)
    }

    pub fn stock<'a>(&'a self, flags: &'a [String]) -> Stock<'a> {
        Stock { assembler: self.assembler.as_deref(), ..self.compiler.stock(flags) }
    }

    fn holds(&self, when: Option<&Expression>) -> bool {
        when.is_none_or(|when| when.compiled().is_match(&self.macros))
    }

    fn driver(&self, flags: &[String]) -> Command {
        self.compiler
            .command(flags)
            .args(self.assembler.as_ref().map(|_| "-B./"))
            .directory(self.folder.path())
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        write_text(&self.folder.path().join(name), text)
    }

    /// The names and texts of the files that a program is linked with.
    pub fn runtime(&self) -> [(String, String); 2] {
        let start = format!("\t.text\n{}\t.section .note.GNU-stack, \"\", %progbits\n", self.machine.start);
        [
            (START.into(), start),
            (SUPPORT.into(), [MEMORY, if self.has_libgcc { "" } else { ARITHMETIC }].concat()),
        ]
    }

    fn libraries(&self) -> Option<&'static str> {
        self.has_libgcc.then_some("-lgcc")
    }

    fn build_runtime(&mut self) -> Result<()> {
        self.write("probe.c", PROBE)?;
        self.write("cases.c", CASES)?;
        let compile = |simulator: &Simulator, files: &[&str]| {
            simulator.runtime().iter().try_for_each(|(name, text)| simulator.write(name, text))?;
            simulator.driver(&simulator.flags).args(["-c", "-O1", "-w", "-ffreestanding"]).args(files).read()
        };
        compile(self, &[START, SUPPORT, "probe.c", "cases.c"])?;
        // The linker looks at a library's ABI only when it takes a member.
        let link = |simulator: &Simulator| {
            let objects = ["start.o", "support.o", "probe.o", "-u", "__popcountdi2", "-o", "probe"];
            simulator.driver(&simulator.flags).args(LINK).args(objects).args(simulator.libraries()).read()
        };
        if link(self).is_err() {
            self.has_libgcc = false;
            compile(self, &[SUPPORT]).and_then(|_| link(self))?;
        }
        Ok(())
    }

    fn choose(&mut self, chosen: Option<&[String]>) -> Result<()> {
        let mut reason = Error::Setup("targets.toml names no simulator for these flags".into());
        let known = self.machine.simulators.iter().filter(|choice| self.holds(choice.when.as_ref()));
        let commands: Vec<Result<Vec<String>>> = match chosen {
            Some(words) => vec![Ok(words.to_vec())],
            None => known.map(|choice| self.completed(&choice.command)).collect(),
        };
        for command in commands {
            let tried = command.and_then(|command| {
                self.command = command;
                self.running(&self.folder.path().join("probe")).output()
            });
            reason = match tried {
                Ok(output) if output.ending == PROBE_ENDING && output.stdout.contains("written") => {
                    return Ok(());
                }
                Ok(output) => Error::Setup(format!(
                    "a program that writes a word and exits with 42 ends with {} on {} {}",
                    output.ending,
                    self.name(),
                    output.stderr.lines().next().unwrap_or_default()
                )),
                Err(error) => error,
            };
        }
        Err(reason)
    }

    fn completed(&self, command: &str) -> Result<Vec<String>> {
        let mut words: Vec<String> = command.split_whitespace().map(String::from).collect();
        if let [program, .., last] = &mut words[..] {
            let missing =
                || Error::Setup(format!("there is no {program}: `insnfuzz toolchain add` installs it"));
            *program =
                qemu::find(&self.compiler, program).ok_or_else(missing)?.to_string_lossy().into_owned();
            if let Some(definition) = lacking(self.machine, &self.macros) {
                return Err(Error::Setup(format!("qemu lacks {definition}")));
            }
            for option in &self.machine.cpu {
                option
                    .when
                    .compiled()
                    .captures_iter(&self.macros)
                    .for_each(|found| found.expand(&option.text, last));
            }
        }
        Ok(words)
    }

    pub fn name(&self) -> String {
        self.command.first().map_or("the host".into(), |program| crate::cache::file_name(Path::new(program)))
    }

    fn running(&self, program: &Path) -> Command {
        let command = match self.command.split_first() {
            Some((simulator, arguments)) => Command::new(simulator).args(arguments).arg(program),
            None => Command::new(program),
        };
        command.limits(LIMITS)
    }

    fn building(&self, source: &str) -> impl Iterator<Item = String> {
        LINK.into_iter().chain([START, source, SUPPORT]).chain(self.libraries()).map(String::from)
    }

    /// How a whole program ends; `None` if it does not build.
    pub fn run_program(&self, flags: &[String], text: &str) -> Result<Option<Ending>> {
        self.write("program.c", text)?;
        let built =
            self.driver(flags).args(self.building("program.c")).args(["-w", "-o", "program"]).output()?;
        let run = || Ok(self.running(&self.folder.path().join("program")).output()?.ending);
        built.succeeded().then(run).transpose()
    }

    /// A shell script that does the same in a folder with `source` and the [runtime](Simulator::runtime).
    pub fn script(&self, flags: &[String], source: &str) -> String {
        let quoted =
            |words: Vec<String>| shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        let driver = std::iter::once(self.compiler.driver.as_os_str())
            .chain(self.compiler.driver_args.iter().map(AsRef::as_ref));
        let build = driver
            .map(|word| word.to_string_lossy().into_owned())
            .chain(flags.iter().cloned())
            .chain(self.building(source));
        format!(
            "#!/bin/sh\n# Exits with 0 if {source} is compiled right.\nprogram=$(mktemp) || exit\ntrap 'rm -f \"$program\"' EXIT\n\
             {} -w -o \"$program\" || exit 125\n{} \"$program\"\n",
            quoted(build.collect()),
            quoted(self.command.clone()),
        )
    }
}
