//! Turns the content of a `gcc-N-source` package into the tree that Debian compiled.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::cache::{Cache, file_name, key, list, read_text, write_text};
use crate::error::{Error, Result};
use crate::process::{Command, Limits};

pub(crate) const SOURCES: &str = "sources";

/// Matches the path of a file that can change what a back end answers.
static BACK_END_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\bgcc/((common/)?config/\S+|[^/\s]+)\.(cc|h|def|opt|md)\b").expect("a valid expression")
});

/// Unpacks and patches `package`, a directory like `/usr/src/gcc-12`. Targets share a tree unless a
/// patch to a back end sets them apart.
pub(crate) fn unpack(cache: &Cache, package: &Path, suite: &str, debian_arch: &str) -> Result<PathBuf> {
    let changelog = read_text(&package.join("debian/changelog"))?;
    let revision = changelog.split(['(', ')']).nth(1).unwrap_or_default();
    let patches = series(package, suite, debian_arch)?;
    let mut relevant = Vec::new();
    for patch in &patches {
        let text = read_text(patch)?;
        if text.lines().any(|line| line.starts_with("+++ ") && BACK_END_FILE.is_match(line)) {
            relevant.push(text);
        }
    }
    let name = format!("gcc-{revision}-{}", &key(relevant)[..8]);
    cache.directory(SOURCES, &name, Path::exists, |tree| {
        let is_tarball =
            |path: &PathBuf| file_name(path).starts_with("gcc-") && file_name(path).contains(".tar.");
        let tarball = list(package)?.into_iter().find(is_tarball);
        let tarball =
            tarball.ok_or_else(|| Error::Setup(format!("{} holds no GCC tarball", package.display())))?;
        let tar = Command::new("tar").args(["--strip-components=1", "--no-same-owner", "-xf"]).arg(tarball);
        tar.directory(tree).limits(Limits::INSTALL).read()?;
        patches.iter().try_for_each(|patch| apply(patch, tree))?;
        // The patched driver includes this file, which Debian's build writes.
        write_text(&tree.join("gcc/distro-defaults.h"), "")
    })
}

/// The package ships patches that the build leaves out, so its own makefile has to say which count.
fn series(package: &Path, suite: &str, debian_arch: &str) -> Result<Vec<PathBuf>> {
    let names = Command::new("make")
        .args(["--silent", "--file=debian/rules.patch", "--eval=print-series: ; @echo $(debian_patches)"])
        .args(["print-series", "derivative=Debian", "GFDL_INVARIANT_FREE=yes", "DEB_TARGET_ARCH_OS=linux"])
        .args([format!("distrelease={suite}"), format!("DEB_TARGET_ARCH={debian_arch}")])
        .env("MAKEFLAGS", "")
        .directory(package)
        .read()?;
    Ok(names.split_whitespace().map(|name| package.join(format!("debian/patches/{name}.diff"))).collect())
}

/// Hunks for front ends that come in other tarballs cannot apply, and do not matter here.
fn apply(patch: &Path, tree: &Path) -> Result<()> {
    let options =
        ["-p2", "--force", "--remove-empty-files", "--no-backup-if-mismatch", "--reject-file=-", "-i"];
    let output = Command::new("patch").args(options).arg(patch).directory(tree).output()?;
    let mut file = "";
    for line in output.stdout.lines() {
        file = line.strip_prefix("patching file ").unwrap_or(file);
        if line.contains("FAILED") && BACK_END_FILE.is_match(file) {
            return Err(Error::Setup(format!("Debian's {} does not apply to {file}", file_name(patch))));
        }
    }
    if output.stderr.is_empty() {
        return Ok(());
    }
    Err(Error::Setup(format!("cannot apply Debian's {}: {}", file_name(patch), output.complaint())))
}
