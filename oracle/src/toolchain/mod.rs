//! Debian's compilers, installed by name into the user's cache.

mod apt;
pub(crate) mod debian_source;
pub(crate) mod qemu;
mod relocate;

use std::fmt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use self::apt::Apt;
use crate::cache::{Cache, file_name, remove_directory, write_text};
use crate::error::{At, Error, Result};
use crate::process::Command;
use crate::targets::{Target, targets};

const TOOLCHAINS: &str = "toolchains";
const MANIFEST: &str = "toolchain.json";
const FORMAT: u32 = 1;
const HOST_TRIPLE: &str = "x86_64-linux-gnu";

/// `TARGET-VERSION`, such as `riscv64-12`. The target may be a whole triple: `arm-linux-gnueabihf-14`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolchainName {
    target: String,
    major: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Toolchain {
    format: u32,
    pub name: String,
    pub suite: String,
    pub compiler_package_version: String,
    pub source_package_version: String,
    pub driver: PathBuf,
    pub tree: PathBuf,
    /// A compiler for the host reads the host's headers unless it is given this.
    pub sysroot: Option<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub struct InstallOptions {
    /// By default, the mirror that the machine's apt uses.
    pub mirror: Option<String>,
    /// By default, the oldest suite that has the compiler.
    pub suite: Option<String>,
}

impl InstallOptions {
    fn mirror(&self) -> Result<String> {
        self.mirror.clone().map_or_else(apt::system_mirror, Ok)
    }
}

impl FromStr for ToolchainName {
    type Err = Error;

    fn from_str(name: &str) -> Result<ToolchainName> {
        let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c);
        name.rsplit_once('-')
            .filter(|(target, _)| {
                target.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(plain)
            })
            .and_then(|(target, major)| {
                Some(ToolchainName { target: target.into(), major: major.parse().ok()? })
            })
            .ok_or_else(|| Error::Setup(format!("`{name}` is not a toolchain's name, such as riscv64-14")))
    }
}

impl fmt::Display for ToolchainName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}-{}", self.target, self.major)
    }
}

impl ToolchainName {
    fn triple(&self) -> String {
        if self.target.contains('-') { self.target.clone() } else { format!("{}-linux-gnu", self.target) }
    }

    /// The packages of the compiler and of its plugin headers.
    fn packages(&self) -> [String; 2] {
        let triple = self.triple();
        let suffix =
            if triple == HOST_TRIPLE { String::new() } else { format!("-{}", triple.replace('_', "-")) };
        [format!("gcc-{}{suffix}", self.major), format!("gcc-{}-plugin-dev{suffix}", self.major)]
    }
}

impl Toolchain {
    pub fn find(cache: &Cache, name: &ToolchainName) -> Result<Toolchain> {
        Toolchain::read(&cache.path(TOOLCHAINS, &name.to_string())).ok_or_else(|| {
            Error::Setup(format!(
                "the toolchain {name} is not installed: run `insnfuzz toolchain add {name}`"
            ))
        })
    }

    pub fn list(cache: &Cache) -> Vec<Toolchain> {
        cache.entries(TOOLCHAINS).iter().filter_map(|directory| Toolchain::read(directory)).collect()
    }

    /// Installs the toolchain unless it is there. `report` hears of each step as it starts.
    pub fn add(
        cache: &Cache,
        name: &ToolchainName,
        options: &InstallOptions,
        report: &dyn Fn(&str),
    ) -> Result<Toolchain> {
        let usable = |directory: &Path| {
            Toolchain::read(directory)
                .is_some_and(|found| options.suite.as_ref().is_none_or(|s| *s == found.suite))
        };
        let directory = cache.directory(TOOLCHAINS, &name.to_string(), usable, |directory| {
            let toolchain = install(cache, name, options, directory, report)?;
            let manifest =
                serde_json::to_string_pretty(&toolchain).map_err(std::io::Error::from).at(directory)?;
            write_text(&directory.join(MANIFEST), &manifest)
        })?;
        // Its programs run only from their final place, so this is the first chance to try them.
        let toolchain = Toolchain::find(cache, name)?;
        let trial =
            Command::new(&toolchain.driver).args(["-S", "-x", "c", "/dev/null", "-o", "/dev/null"]).read();
        trial.or_else(|error| remove_directory(&directory).and(Err(error)))?;
        qemu::add(cache, &toolchain, options, report).map(|()| toolchain)
    }

    /// `None` too for a toolchain that was moved, since its programs hold absolute paths.
    fn read(directory: &Path) -> Option<Toolchain> {
        let found: Toolchain = serde_json::from_slice(&std::fs::read(directory.join(MANIFEST)).ok()?).ok()?;
        (found.format == FORMAT && found.driver.exists() && found.tree.exists()).then_some(found)
    }
}

fn install(
    cache: &Cache,
    name: &ToolchainName,
    options: &InstallOptions,
    directory: &Path,
    report: &dyn Fn(&str),
) -> Result<Toolchain> {
    if std::env::consts::ARCH != "x86_64" {
        return Err(Error::Setup("toolchains can be installed on x86-64 hosts only".into()));
    }
    let (triple, major) = (name.triple(), name.major);
    let target = Target::of_triple(&triple);
    let scratch = directory.join("scratch");
    let (apt, suite, compiler_package_version) = find_suite(name, options, &scratch, report)?;

    report(&format!("fetching GCC {compiler_package_version} from {suite}"));
    let (root, final_root) = (directory.join("root"), cache.path(TOOLCHAINS, &name.to_string()).join("root"));
    let packages = [&name.packages()[..], &target.packages, &["patchelf".into()]].concat();
    apt.unpack_with_dependencies(&packages, &root)?;
    relocate::relocate(&root, &final_root)?;
    if triple == HOST_TRIPLE {
        prefer_own_binutils(&root)?;
    }

    let source_package = format!("gcc-{major}-source");
    let source_package_version = apt.version(&source_package)?.unwrap_or_default();
    report(&format!("fetching and patching the source, {source_package_version}"));
    apt.unpack_alone(&source_package, &scratch)?;
    let package = scratch.join(format!("usr/src/gcc-{major}"));
    let tree = debian_source::unpack(cache, &package, &suite, &target.debian_arch)?;
    remove_directory(&scratch)?;

    Ok(Toolchain {
        format: FORMAT,
        name: name.to_string(),
        suite,
        compiler_package_version,
        source_package_version,
        driver: final_root.join(format!("usr/bin/{triple}-gcc-{major}")),
        tree,
        sysroot: (triple == HOST_TRIPLE).then_some(final_root),
    })
}

/// The first suite that has the compiler, and the compiler's version there.
fn find_suite(
    name: &ToolchainName,
    options: &InstallOptions,
    scratch: &Path,
    report: &dyn Fn(&str),
) -> Result<(Apt, String, String)> {
    let mirror = options.mirror()?;
    let suites = options.suite.as_ref().map_or(&targets().suites[..], std::slice::from_ref);
    let [compiler, plugin_headers] = name.packages();
    for (index, suite) in suites.iter().enumerate() {
        report(&format!("looking for {compiler} in {suite}"));
        let apt = Apt::open(scratch.join(format!("apt-{index}")), &mirror, suite)?;
        if let (Some(version), Some(_)) = (apt.version(&compiler)?, apt.version(&plugin_headers)?) {
            return Ok((apt, suite.clone(), version));
        }
    }
    Err(Error::Setup(format!("Debian has no {compiler} with {plugin_headers} in {}", suites.join(", "))))
}

/// A driver for the host looks where a cross compiler's binutils are, then in `PATH`, where the assembler may be older.
fn prefer_own_binutils(root: &Path) -> Result<()> {
    let own = root.join(format!("usr/{HOST_TRIPLE}/bin"));
    std::fs::create_dir_all(&own).at(&own)?;
    for tool in ["as", "ld"] {
        let program = PathBuf::from(format!("../../bin/{HOST_TRIPLE}-{tool}"));
        for name in [tool.to_owned(), file_name(&program)] {
            symlink(&program, own.join(name)).at(&own)?;
        }
    }
    Ok(())
}
