//! An apt with state of its own, which downloads from one Debian suite and leaves the system alone.

use std::fs;
use std::path::{Path, PathBuf};

use crate::cache::{list, write_text};
use crate::error::{At, Error, Result};
use crate::process::{Command, Limits, find_program};
use crate::targets::targets;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

pub(super) struct Apt {
    directory: PathBuf,
}

impl Apt {
    /// Fetches the suite's signed index into `directory`.
    pub fn open(directory: PathBuf, mirror: &str, suite: &str) -> Result<Apt> {
        if !Path::new(KEYRING).exists() {
            return Err(Error::Setup(format!(
                "packages cannot be checked without {KEYRING}: install debian-archive-keyring"
            )));
        }
        if let Some(word) = [mirror, suite].iter().find(|word| word.contains(char::is_whitespace)) {
            return Err(Error::Setup(format!("`{word}` is not a mirror or a suite: it holds a space")));
        }
        for name in ["lists/partial", "archives/partial", "empty", "alone"] {
            fs::create_dir_all(directory.join(name)).at(&directory)?;
        }
        write_text(&directory.join("status"), "")?;
        write_text(
            &directory.join("sources.list"),
            &format!("deb [signed-by={KEYRING}] {mirror} {suite} main\n"),
        )?;
        write_text(&directory.join("apt.conf"), &configuration(&directory)?)?;
        let apt = Apt { directory };
        apt.command("apt-get").args(["update", "-qq"]).read()?;
        Ok(apt)
    }

    /// The version of a package, if the suite has it.
    pub fn version(&self, package: &str) -> Result<Option<String>> {
        let shown = self.command("apt-cache").args(["show", "--no-all-versions", package]).output()?.stdout;
        // apt takes an unknown name for a pattern, and may show another package.
        let exact = shown.lines().next().and_then(|line| line.strip_prefix("Package: ")) == Some(package);
        Ok(shown.lines().find_map(|line| line.strip_prefix("Version: ")).filter(|_| exact).map(String::from))
    }

    /// Unpacks packages, with all that they depend on, into `root`.
    pub fn unpack_with_dependencies(&self, packages: &[String], root: &Path) -> Result<()> {
        let options = ["install", "-qq", "--download-only", "--no-install-recommends"];
        self.command("apt-get").args(options).args(packages).read()?;
        unpack_all(&self.directory.join("archives"), root)
    }

    pub fn unpack_alone(&self, package: &str, root: &Path) -> Result<()> {
        let downloads = self.directory.join("alone");
        self.command("apt-get").args(["download", "-qq", package]).directory(&downloads).read()?;
        unpack_all(&downloads, root)
    }

    fn command(&self, program: &str) -> Command {
        Command::new(program).env("APT_CONFIG", self.directory.join("apt.conf")).limits(Limits::INSTALL)
    }
}

/// The Debian mirror that the machine's apt uses.
pub(super) fn system_mirror() -> Result<String> {
    if find_program("apt-get").is_none() {
        return Err(Error::Setup(
            "installing a toolchain needs apt-get and dpkg-deb; without them, pass your own GCC with --gcc"
                .into(),
        ));
    }
    let query = |filter: &[&str]| -> Result<Option<String>> {
        let uris =
            Command::new("apt-get").args(["indextargets", "--format", "$(REPO_URI)"]).args(filter).read()?;
        Ok(uris.lines().next().map(String::from))
    };
    let mut mirror = query(&["Origin: Debian", "Label: Debian"])?;
    // Before the first `apt-get update`, only the suite's name tells a Debian source from another.
    for suite in &targets().suites {
        if mirror.is_none() {
            mirror = query(&["--no-release-info", &format!("Release: {suite}"), "Component: main"])?;
        }
    }
    mirror
        .ok_or_else(|| Error::Setup("this machine's apt has no Debian mirror: name one with --mirror".into()))
}

/// Keeps the machine's network settings. Its hooks, which write to the system, are left out.
fn configuration(directory: &Path) -> Result<String> {
    let machine = Command::new("apt-config").args(["dump", "--no-empty", "Acquire"]).read()?;
    let kept = machine.lines().filter(|line| !line.starts_with("Acquire::IndexTargets"));
    let network: String = kept.map(|line| format!("{line}\n")).collect();
    let directory = directory.to_str().filter(|path| !path.contains(['"', '\n'])).ok_or_else(|| {
        Error::Setup(format!(
            "apt cannot work in {}: set INSNFUZZ_CACHE to a plainer path",
            directory.display()
        ))
    })?;
    Ok(format!(
        r#"{network}
Dir::Etc::main "/dev/null";
Dir::Etc::parts "{directory}/empty";
Dir::Etc::sourcelist "{directory}/sources.list";
Dir::Etc::sourceparts "{directory}/empty";
Dir::Etc::preferences "/dev/null";
Dir::Etc::preferencesparts "{directory}/empty";
Dir::State "{directory}";
Dir::State::status "{directory}/status";
Dir::Cache "{directory}";
Dir::Log "{directory}";
Debug::NoLocking "true";
Acquire::Languages "none";
Acquire::Retries "3";
Acquire::AllowInsecureRepositories "false";
Acquire::AllowWeakRepositories "false";
APT::Architectures {{ "amd64"; }};
APT::Update::Error-Mode "any";
"#
    ))
}

fn unpack_all(downloads: &Path, root: &Path) -> Result<()> {
    for package in list(downloads)?.iter().filter(|path| path.extension().is_some_and(|e| e == "deb")) {
        Command::new("dpkg-deb").arg("-x").arg(package).arg(root).limits(Limits::INSTALL).read()?;
        fs::remove_file(package).at(package)?;
    }
    Ok(())
}
