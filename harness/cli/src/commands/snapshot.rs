//! `insnfuzz snapshot`.

use std::path::PathBuf;

use anyhow::Result;
use insnfuzz_oracle::save_snapshot;
use serde_json::json;

use super::Finished;
use crate::console::Console;
use crate::options::{GccFlags, Options};

#[derive(clap::Args)]
pub struct Args {
    /// Where to save it
    file: PathBuf,
    #[command(flatten)]
    gcc_flags: GccFlags,
}

pub fn run(args: Args, options: &Options, console: &Console) -> Result<Finished> {
    let setup = options.setup(args.gcc_flags);
    let snapshot = setup.compiler()?.snapshot(&setup.flags)?;
    save_snapshot(&snapshot, &args.file)?;
    let (file, version, triple) = (args.file.to_string_lossy(), &snapshot.version, &snapshot.triple);
    console.result(
        || json!({ "file": file, "version": version, "target": triple, "flags": snapshot.flags }),
        || format!("saved {file}: GCC {version} for {triple} {}", snapshot.flags.join(" ")).trim_end().into(),
    )?;
    Ok(Finished::Clean)
}
