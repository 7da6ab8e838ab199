//! The options that all commands share.

use std::path::PathBuf;

use clap::{Args, ColorChoice};
use insnfuzz_harness::session::{Route, Setup};

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// A toolchain such as riscv64-14, or any GCC driver, a build tree's xgcc too [default: riscv64-12]
    #[arg(long, global = true, env = "INSNFUZZ_GCC", value_name = "NAME|PATH")]
    gcc: Option<String>,
    /// The GCC tree, which holds gcc/ [default: the compiler's own]
    #[arg(long, global = true, env = "INSNFUZZ_SOURCE", value_name = "DIR")]
    source: Option<PathBuf>,
    /// What `snapshot` saved, in place of a compiler
    #[arg(long, global = true, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// The route to the real compiler
    #[arg(
        long,
        global = true,
        env = "INSNFUZZ_ORACLE",
        value_name = "server|dumps",
        default_value = "server"
    )]
    oracle: Route,
    /// Another assembler, in place of the toolchain's own
    #[arg(long = "as", global = true, value_name = "PATH")]
    pub assembler: Option<PathBuf>,
    /// A command that runs a program, such as `spike pk`, in place of qemu
    #[arg(long, global = true, env = "INSNFUZZ_SIMULATOR", value_name = "CMD", value_parser = words)]
    pub simulator: Option<Words>,
    /// Go on although the tree has options or modes that the compiler was not built with
    #[arg(long, global = true)]
    ignore_rebuild: bool,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    pub json: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
}

/// A command, cut into words as a shell would.
pub type Words = Box<[String]>;

fn words(command: &str) -> Result<Words, &'static str> {
    let words = shlex::split(command).ok_or("a quotation does not end")?;
    let is_found = insnfuzz_oracle::process::find_program(words.first().ok_or("it is empty")?).is_some();
    is_found.then(|| words.into()).ok_or("there is no such program")
}

/// Part of the arguments of each command that takes flags for GCC.
#[derive(Args, Default)]
pub struct GccFlags {
    /// Flags for GCC
    #[arg(last = true, value_name = "GCC-FLAGS")]
    pub flags: Vec<String>,
}

impl Options {
    pub fn setup(&self, gcc_flags: GccFlags) -> Setup {
        Setup {
            gcc: self.gcc.clone().filter(|name| !name.is_empty()),
            source: self.source.clone(),
            snapshot: self.snapshot.clone(),
            route: self.oracle,
            flags: gcc_flags.flags,
            ignore_rebuild: self.ignore_rebuild,
        }
    }
}
