//! Many independent C functions in one compilation, where one that fails costs only itself. `plugin/batch.h` is
//! the other end. What it shows must still be confirmed with the stock compiler.

use std::collections::BTreeMap;
use std::path::Path;

use insnfuzz_rtl::Icode;

use crate::cache::{read_text, write_text};
use crate::compiler::Compiler;
use crate::error::{At, Result};
use crate::plugin;
use crate::process::{Command, Limits, Output};
use crate::stock::scratch;

/// The plugin knows the end of a file by this function.
pub(crate) const SENTINEL: &str = "void insnfuzz_end (void) {}\n";

/// A small function that needs more memory than this is given up.
const LIMITS: Limits = Limits { memory_bytes: 512 << 20, ..Limits::COMPILE };

/// Why a function gave no assembly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mishap {
    /// With an ordinary error.
    Refused,
    /// It ran out of time or memory.
    Exhausted,
    Crashed {
        /// As GCC words it, without a backtrace.
        log: String,
        /// The exported functions on the stack, the innermost first, without namespaces or parameters.
        frames: Vec<String>,
    },
}

/// An alternative that a compilation used, by the compiler's own insn code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    pub icode: Icode,
    pub alternative: u8,
    /// Otherwise it was printed.
    pub was_split: bool,
}

#[derive(Debug, Default)]
pub struct Batch {
    /// By the function's name.
    pub mishaps: BTreeMap<String, Mishap>,
    /// Of the other functions, with `-dp` comments. Local labels may be defined twice.
    pub assembly: String,
    pub usage: Vec<Usage>,
    /// False if the compiler failed outside any function, and so may have skipped some.
    pub is_whole: bool,
}

impl Compiler {
    pub fn compile_batch(&self, flags: &[String], functions: &str) -> Result<Batch> {
        let folder = scratch()?;
        let (source, assembly) = (folder.path().join("batch.c"), folder.path().join("batch.s"));
        write_text(&source, &format!("{functions}\n{SENTINEL}"))?;
        // A function that was merged with another would depend on it.
        let arguments = ["-fplugin-arg-insnfuzz-batch", "-fno-ipa-icf", "-fno-lto", "-dp", "batch.c"];
        let command =
            self.listing_usage(flags, folder.path())?.args(arguments).directory(folder.path()).limits(LIMITS);
        let output = command.arg("-o").arg(&assembly).output()?;
        Ok(Batch {
            mishaps: mishaps(&output.stderr),
            assembly: read_text(&assembly).unwrap_or_default(),
            usage: read_usage(folder.path()),
            is_whole: output.succeeded(),
        })
    }

    /// Compiles a user's file, and lists what that used, even if it failed later.
    pub fn usage_in(&self, flags: &[String], source: &Path) -> Result<(Vec<Usage>, Output)> {
        let folder = scratch()?;
        let command = self.listing_usage(flags, folder.path())?.arg(std::path::absolute(source).at(source)?);
        let output = command.args(["-fno-lto", "-o"]).arg(folder.path().join("out.s")).output()?;
        Ok((read_usage(folder.path()), output))
    }

    fn listing_usage(&self, flags: &[String], folder: &Path) -> Result<Command> {
        let command = plugin::get(self, &self.cc1(flags)?)?.load(self.command(flags));
        let command = command.joined("-fplugin-arg-insnfuzz-usage=", folder.join("usage"));
        Ok(command.args(["-w", "-fdiagnostics-plain-output", "-S"]))
    }
}

fn read_usage(folder: &Path) -> Vec<Usage> {
    let read = |line: &str| {
        let mut words = line.split(' ');
        let was_split = words.next()? == "split";
        Some(Usage {
            was_split,
            icode: Icode(words.next()?.parse().ok()?),
            alternative: words.next()?.parse().ok()?,
        })
    };
    read_text(&folder.join("usage")).unwrap_or_default().lines().filter_map(read).collect()
}

fn mishaps(messages: &str) -> BTreeMap<String, Mishap> {
    let (mut found, mut current) = (BTreeMap::new(), "");
    let mut logs = BTreeMap::<&str, (String, Vec<String>)>::new();
    for line in messages.lines().filter(|line| !line.is_empty()) {
        match line.strip_prefix('@').and_then(|rest| rest.split_once(' ')) {
            Some(("", name)) => current = name,
            Some(("frame", symbol)) => logs.entry(current).or_default().1.push(plain_name(symbol).into()),
            Some((mark, name)) => {
                found.insert(name.into(), if mark == "slow" { Mishap::Exhausted } else { Mishap::Refused });
                current = name;
            }
            None => logs.entry(current).or_default().0.extend([line, "\n"]),
        }
    }
    for (name, (log, frames)) in logs {
        if log.contains("out of memory") || log.contains("memory exhausted") {
            found.insert(name.into(), Mishap::Exhausted);
        } else if log.contains("internal compiler error") && !name.is_empty() {
            found.entry(name.into()).or_insert(Mishap::Crashed { log, frames });
        }
    }
    found
}

/// The last name before the parameters of a mangled one.
fn plain_name(symbol: &str) -> &str {
    let Some(mangled) = symbol.strip_prefix("_Z") else { return symbol };
    let (mut rest, mut name) = (mangled.trim_start_matches(['N', 'K', 'L']), symbol);
    while let Some(digits) = rest.find(|c: char| !c.is_ascii_digit())
        && let Some(parts) =
            rest[..digits].parse().ok().and_then(|size| rest[digits..].split_at_checked(size))
    {
        (name, rest) = parts;
        if !mangled.starts_with('N') {
            break;
        }
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_known_by_its_plain_name() {
        assert_eq!(plain_name("_Z9force_reg12machine_modeP7rtx_def"), "force_reg");
        assert_eq!(plain_name("_ZNK5space6widget6expandEv"), "expand");
        assert_eq!(plain_name("main"), "main");
    }
}
