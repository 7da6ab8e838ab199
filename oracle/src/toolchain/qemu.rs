//! Debian's qemu-user, installed into the cache. The toolchains of a suite share it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::apt::Apt;
use super::{InstallOptions, Toolchain};
use crate::cache::{Cache, remove_directory};
use crate::compiler::{Compiler, Origin};
use crate::error::{At, Result};
use crate::process::find_program;
use crate::targets::targets;

const SIMULATORS: &str = "simulators";
const PACKAGE: &str = "qemu-user";

/// The suites whose qemu would do for a compiler from `suite`, the oldest first.
fn suites_for(suite: &str) -> &'static [String] {
    let place = |suite: &str| targets().suites.iter().position(|known| known == suite).unwrap_or(0);
    &targets().suites[place(suite).max(place(&targets().oldest_qemu_suite))..]
}

/// The programs that some target names.
fn programs() -> BTreeSet<&'static str> {
    let machines = targets().targets.values().filter_map(|target| target.machine.as_ref());
    machines
        .flat_map(|machine| &machine.simulators)
        .filter_map(|choice| choice.command.split_whitespace().next())
        .collect()
}

pub(super) fn add(
    cache: &Cache,
    toolchain: &Toolchain,
    options: &InstallOptions,
    report: &dyn Fn(&str),
) -> Result<()> {
    let suite = &suites_for(&toolchain.suite)[0];
    let is_whole = |directory: &Path| programs().iter().all(|program| directory.join(program).exists());
    let install = |directory: &Path| {
        report(&format!("fetching {PACKAGE} from {suite}"));
        let scratch = directory.join("scratch");
        Apt::open(scratch.join("apt"), &options.mirror()?, suite)?.unpack_alone(PACKAGE, &scratch)?;
        for program in programs() {
            let unpacked = scratch.join("usr/bin").join(program);
            std::fs::rename(&unpacked, directory.join(program)).at(&unpacked)?;
        }
        remove_directory(&scratch)
    };
    cache.directory(SIMULATORS, suite, is_whole, install).map(drop)
}

/// A toolchain's own, or for another compiler the newest in the cache; failing that, the one in `PATH`.
pub(crate) fn find(compiler: &Compiler, program: &str) -> Option<PathBuf> {
    let suites: Vec<&String> = match &compiler.origin {
        Origin::Toolchain(toolchain) => suites_for(&toolchain.suite).iter().collect(),
        _ => targets().suites.iter().rev().collect(),
    };
    let mut installed = suites.into_iter().map(|suite| compiler.cache.path(SIMULATORS, suite).join(program));
    installed.find(|path| path.exists()).or_else(|| find_program(program))
}
