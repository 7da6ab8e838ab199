//! `insnfuzz program`: a generated C program.

use anyhow::Result;
use insnfuzz_harness::c_program::{Shape, from_seed};
use serde_json::json;

use super::Finished;
use crate::console::Console;

#[derive(clap::Args)]
pub struct Args {
    /// The same seed gives the same program
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many functions it has
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    functions: u32,
    /// Leave out __int128, which 32-bit targets lack
    #[arg(long)]
    no_int128: bool,
}

pub fn run(args: Args, console: &Console) -> Result<Finished> {
    let program = from_seed(
        args.seed,
        Shape { functions: args.functions as usize, has_int128: !args.no_int128, has_floats: true },
    );
    let as_json = || json!({ "text": program.text, "checksum": format!("{:#x}", program.checksum) });
    console.result(as_json, || program.text.trim_end().to_owned())?;
    Ok(Finished::Clean)
}
