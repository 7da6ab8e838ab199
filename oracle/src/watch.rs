//! Watching a compilation fail: the stack that made an insn, and the passes that changed it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSymbol, SymbolKind};

use crate::cache::{key, read_text, write_text};
use crate::compiler::Compiler;
use crate::error::{At, Result};
use crate::process::Command;
use crate::stock::{Stock, as_argument, scratch};
use crate::symbols::plain_name;

const SOURCE: &str = include_str!("../plugin/watch.cc");
const LIBRARY: &str = "watch.so";

/// What to look for.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    pub uid: Option<u32>,
    /// Any text that holds the function's name; empty for every function.
    pub function: String,
    /// A function whose arguments are wanted: its address, and for each parameter `r` for an rtx, `I` for an
    /// insn with those after it, or `i` for a word.
    pub caller: Option<(u64, String)>,
}

/// A function of the compiler.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub address: u64,
    /// A stripped compiler has none for its static functions.
    pub name: Option<String>,
    /// The macros, such as `TARGET_LEGITIMIZE_ADDRESS`, of the hooks that it serves as.
    pub hooks: Vec<String>,
    /// For a split or a peephole2, the `file.md:line` that it was generated from.
    pub definition: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Stack {
    pub pass: String,
    /// The innermost first. A function that ended in a tail call is missing.
    pub frames: Vec<Frame>,
    /// Those of the innermost running call of [`Watch::caller`]: RTL text, or a number.
    pub arguments: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default)]
pub struct Watched {
    /// Where the insn was made.
    pub born: Option<Stack>,
    /// The insn's pattern after each pass that made or changed it, with the name of that pass.
    pub versions: Vec<(String, String)>,
    /// Where the internal error was raised.
    pub failed: Option<Stack>,
    /// The insn that was being printed then.
    pub printing: Option<String>,
    /// The patterns of the failing function's insns, as GCC names them.
    pub patterns: Vec<String>,
    /// The address of each hook's function, by the hook's macro.
    hooks: HashMap<String, u64>,
}

impl Stock<'_> {
    /// The command that [`Stock::compile`] runs, without the assembler.
    pub fn command(&self, source: &Path) -> Command {
        self.driver().args(["-S", "-o", "/dev/null"]).arg(as_argument(source))
    }
}

impl Compiler {
    /// Runs a command of this compiler's driver again, with the watcher loaded. `None` if it has no internal error.
    pub fn watch(&self, command: Command, watch: &Watch) -> Result<Option<Watched>> {
        let (library, scratch) = (self.watcher()?, scratch()?);
        let report = scratch.path().join("report");
        let argument = |name: &str| format!("-fplugin-arg-watch-{name}=");
        let mut command = command
            .joined("-fplugin=", library)
            .arg("-iplugindir=.")
            .joined(&argument("out"), &report)
            .joined(&argument("uid"), watch.uid.unwrap_or(0).to_string())
            .joined(&argument("function"), watch.function.replace(['=', '\''], " "));
        if let Some((address, signature)) = &watch.caller {
            command = command
                .joined(&argument("caller"), format!("{address:x}"))
                .joined(&argument("signature"), signature);
        }
        command.output()?;
        report.exists().then(|| parse(&read_text(&report)?)).transpose()
    }

    fn watcher(&self) -> Result<PathBuf> {
        let name = key([SOURCE, &self.cc1(&[])?.content_hash]);
        let build = |directory: &Path| {
            write_text(&directory.join("watch.cc"), SOURCE)?;
            crate::plugin::compile(self, directory, "watch.cc", LIBRARY)
        };
        let usable = |directory: &Path| directory.join(LIBRARY).exists();
        Ok(self.cache.directory("plugins", &name, usable, build)?.join(LIBRARY))
    }
}

fn parse(report: &str) -> Result<Watched> {
    let (mut watched, mut program) = (Watched::default(), "");
    let address = |text: &str| u64::from_str_radix(text, 16).unwrap_or(0);
    for line in report.lines() {
        match line.split('\t').collect::<Vec<_>>()[..] {
            ["program", path] => program = path,
            ["hook", at, name] => drop(watched.hooks.insert(name.to_uppercase(), address(at))),
            ["function"] => (watched.born, watched.versions) = (None, Vec::new()),
            ["version", pass, text] => watched.versions.push((pass.into(), text.into())),
            ["uses", name] => watched.patterns.push(name.into()),
            ["printing", text] => watched.printing = Some(text.into()),
            [event @ ("born" | "failed"), pass, ref frames @ ..] => {
                let frames = frames.iter().map(|at| Frame { address: address(at), ..Frame::default() });
                let stack = Some(Stack { pass: pass.into(), frames: frames.collect(), arguments: None });
                *(if event == "born" { &mut watched.born } else { &mut watched.failed }) = stack;
            }
            ["arguments", ref arguments @ ..] => {
                if let Some(stack) = watched.failed.as_mut().or(watched.born.as_mut()) {
                    stack.arguments = Some(arguments.iter().map(|text| text.to_string()).collect());
                }
            }
            _ => {}
        }
    }
    name_frames(&mut watched, Path::new(program))?;
    Ok(watched)
}

fn name_frames(watched: &mut Watched, program: &Path) -> Result<()> {
    let bytes = std::fs::read(program).at(program)?;
    let elf = object::File::parse(&*bytes).map_err(std::io::Error::other).at(program)?;
    let mut frames: Vec<&mut Frame> =
        watched.born.iter_mut().chain(&mut watched.failed).flat_map(|stack| &mut stack.frames).collect();
    for symbol in
        elf.dynamic_symbols().chain(elf.symbols()).filter(|symbol| symbol.kind() == SymbolKind::Text)
    {
        for frame in
            frames.iter_mut().filter(|frame| frame.address == symbol.address() && frame.name.is_none())
        {
            frame.name = symbol.name().ok().and_then(plain_name);
        }
    }
    for frame in frames {
        let hooks = watched.hooks.iter().filter(|(_, address)| **address == frame.address);
        frame.hooks = hooks.map(|(name, _)| name.clone()).collect();
        frame.hooks.sort();
        frame.definition = frame.name.as_deref().and_then(|name| definition(&bytes, name));
    }
    Ok(())
}

/// Splits are numbered without those that the build dropped, but each holds its place in a message for dumps.
fn definition(program: &[u8], function: &str) -> Option<String> {
    if !function.starts_with("gen_split_") && !function.starts_with("gen_peephole2_") {
        return None;
    }
    let message = format!("Splitting with {function} (");
    let rest = &program[memchr::memmem::find(program, message.as_bytes())? + message.len()..];
    Some(String::from_utf8_lossy(&rest[..memchr::memchr(b')', rest)?]).into_owned())
}
