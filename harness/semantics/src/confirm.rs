//! Whether a whole program shows wrong code in the stock compiler.

use anyhow::Result;
use insnfuzz_explain::flags::shrink;
use insnfuzz_oracle::process::Ending;
use insnfuzz_oracle::simulator::{Simulator, passes_on_host};

/// The programs mean each operation on floats as it is written, and have no `errno`.
const FLAGS: [&str; 2] = ["-ffp-contract=off", "-fno-math-errno"];
const PASSES: Option<Ending> = Some(Ending::Exit(0));

pub struct Proof {
    /// The fewest that show it.
    pub flags: Vec<String>,
    pub ending: Ending,
    pub passes_unoptimized: bool,
    pub passes_on_host: bool,
}

/// A wrong result, an abort, or a bad access. An instruction that the simulator lacks, or its slowness, shows nothing.
pub fn is_failure(ending: Ending) -> bool {
    matches!(ending, Ending::Exit(1) | Ending::Signal(6 | 7 | 8 | 11))
}

/// Those of some flags under which a right program must still give its right result.
/// `is_optimizer` knows the switches of the levels that keep to the standard.
pub fn strict_flags(
    simulator: &Simulator,
    flags: &[String],
    is_optimizer: impl Fn(&str) -> bool,
) -> Vec<String> {
    let lax = simulator
        .compiler
        .target()
        .machine
        .as_ref()
        .and_then(|machine| machine.lax_flags.as_ref())
        .map(|lax| lax.compiled());
    let strict = |flag: &String| match &flag[..] {
        "-Ofast" => Some("-O3".into()),
        "-fPIC" | "-fpic" | "-fno-pic" => Some(flag.clone()),
        _ if lax.as_ref().is_some_and(|lax| lax.is_match(flag)) => None,
        _ => (flag.starts_with("-m") || flag.starts_with("-O") || is_optimizer(flag)).then(|| flag.clone()),
    };
    flags.iter().filter_map(strict).chain(FLAGS.map(String::from)).collect()
}

/// It must fail, and be shown right by the host or, where the host cannot build it, by `-O0`. Floats can differ between
/// machines that are both right, so a program that `has_floats` must pass at `-O0` too.
pub fn prove(
    simulator: &Simulator,
    flags: &[String],
    text: &str,
    has_floats: bool,
    may_shrink: &dyn Fn() -> bool,
) -> Result<Option<Proof>> {
    let fails = |flags: &[String]| {
        anyhow::Ok(simulator.run_program(flags, text)?.filter(|&ending| is_failure(ending)))
    };
    let passes_unoptimized = |flags: &[String]| {
        anyhow::Ok(simulator.run_program(&[flags, &["-O0".into()]].concat(), text)? == PASSES)
    };
    let Some(ending) = fails(flags)? else { return Ok(None) };
    let (on_host, unoptimized) = (passes_on_host(text)?, passes_unoptimized(flags)?);
    if !on_host.unwrap_or(unoptimized) || has_floats && !unoptimized {
        return Ok(None);
    }
    // Without `-O0` as a control, a flag for the machine must stay: the simulator might only fail to load the program.
    let has_machine = |fewer: &[String]| {
        flags.iter().filter(|flag| flag.starts_with("-m")).all(|flag| fewer.contains(flag))
    };
    let still_fails = |fewer: &[String]| {
        Ok(may_shrink()
            && (unoptimized || has_machine(fewer))
            && fails(fewer)? == Some(ending)
            && (!unoptimized || passes_unoptimized(fewer)?))
    };
    Ok(Some(Proof {
        flags: shrink(flags, still_fails)?,
        ending,
        passes_unoptimized: unoptimized,
        passes_on_host: on_host == Some(true),
    }))
}

/// For a stored reproducer; `None` if that cannot be told.
pub fn still_fails(simulator: &Simulator, flags: &[String], text: &str) -> Result<Option<bool>> {
    Ok(simulator
        .run_program(flags, text)?
        .and_then(|ending| (is_failure(ending) || Some(ending) == PASSES).then_some(is_failure(ending))))
}
