//! A GCC driver, with what it takes to run it and to find its headers and its source.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::cache::{Cache, file_name, read_text};
use crate::error::{Error, Result};
use crate::process::{Command, excerpt, find_program};
use crate::targets::Target;
use crate::toolchain::{Toolchain, ToolchainName};

/// The oldest GCC whose plugin interface and `.cc` file names are understood.
const OLDEST_MAJOR: u32 = 12;
const RECENT_CC1S: usize = 4;

/// With their flags, the latest first.
type RecentCc1s = VecDeque<(Vec<String>, Cc1)>;

#[derive(Clone, Debug)]
pub struct Compiler {
    /// The toolchain's name, or the driver's absolute path.
    pub name: String,
    pub driver: PathBuf,
    /// What the driver needs before any other argument, such as `-B` in a build tree.
    pub driver_args: Vec<OsString>,
    pub triple: String,
    /// As in `gcc/BASE-VER`.
    pub version: String,
    /// What follows the version in brackets, such as `Debian 12.2.0-14`.
    pub package_version: String,
    pub origin: Origin,
    /// Off for a run that makes up thousands of sets of flags, whose snapshots would fill the cache.
    pub keeps_snapshots: bool,
    pub(crate) cache: Cache,
    recent_cc1s: Arc<Mutex<RecentCc1s>>,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Toolchain(Toolchain),
    /// `gcc/` in a build directory, and the source tree that it was configured from.
    BuildTree {
        objects: PathBuf,
        source: PathBuf,
    },
    Installed,
}

/// The cc1 that the driver runs for some flags, and all that the driver tells it.
#[derive(Clone, Debug)]
pub(crate) struct Cc1 {
    pub path: PathBuf,
    pub content_hash: String,
    pub command_line: String,
}

impl Compiler {
    /// `name` is an installed toolchain, a driver's path, or a driver in `PATH`.
    pub fn open(cache: &Cache, name: &str) -> Result<Compiler> {
        let toolchain = name.parse::<ToolchainName>().map(|name| Toolchain::find(cache, &name));
        let (driver, origin) = match (toolchain, find_program(name)) {
            (Ok(Ok(toolchain)), _) => (toolchain.driver.clone(), Origin::Toolchain(toolchain)),
            (_, Some(driver)) => (driver.clone(), build_tree(&driver).unwrap_or(Origin::Installed)),
            (Ok(Err(not_installed)), None) if !name.contains("gcc") => return Err(not_installed),
            _ => {
                return Err(Error::Setup(format!(
                    "there is no compiler `{name}`: it is not a program that can be run"
                )));
            }
        };
        let driver_args = match &origin {
            Origin::Toolchain(toolchain) => {
                toolchain.sysroot.iter().map(|root| joined("--sysroot=", root)).collect()
            }
            Origin::BuildTree { objects, source } => {
                vec![joined("-B", &objects.join("")), joined("-isystem", &source.join("gcc/ginclude"))]
            }
            Origin::Installed => Vec::new(),
        };
        let banner = Command::new(&driver).args(&driver_args).arg("-v").output()?.stderr;
        let line = |prefix: &str| banner.lines().find_map(|line| line.strip_prefix(prefix));
        let (Some(triple), Some(version_line)) = (line("Target: "), line("gcc version ")) else {
            return Err(Error::Setup(format!("{} is not a GCC driver", driver.display())));
        };
        let compiler = Compiler {
            name: match &origin {
                Origin::Toolchain(toolchain) => toolchain.name.clone(),
                _ => driver.to_string_lossy().into_owned(),
            },
            driver,
            driver_args,
            triple: triple.to_owned(),
            version: version_line.split(' ').next().unwrap_or_default().to_owned(),
            package_version: version_line.rsplit(['(', ')']).nth(1).unwrap_or_default().to_owned(),
            origin,
            keeps_snapshots: true,
            cache: cache.clone(),
            recent_cc1s: Arc::default(),
        };
        if compiler.major_version() < OLDEST_MAJOR {
            let Compiler { name, version, .. } = compiler;
            return Err(Error::Setup(format!(
                "{name} is GCC {version}; the oldest that works is {OLDEST_MAJOR}"
            )));
        }
        Ok(compiler)
    }

    pub fn major_version(&self) -> u32 {
        self.version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    pub fn target(&self) -> &'static Target {
        Target::of_triple(&self.triple)
    }

    /// The sets of flags to start from, the commonest first.
    pub fn flag_sets(&self) -> Vec<Vec<String>> {
        self.target().flag_sets(self.major_version())
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    pub fn command(&self, flags: &[String]) -> Command {
        Command::new(&self.driver).args(&self.driver_args).args(flags)
    }

    /// Whether the compiler proper, too, accepts the flags.
    pub fn takes(&self, flags: &[String]) -> bool {
        let check = self.command(flags).args(["-fsyntax-only", "-x", "c", "/dev/null"]);
        check.output().is_ok_and(|output| output.succeeded())
    }

    /// Specs, `@files` and `-march=native` can change what flags mean, so each process asks the driver anew, and
    /// flags that name such a file do so every time.
    pub(crate) fn cc1(&self, flags: &[String]) -> Result<Cc1> {
        if flags.iter().any(|flag| flag.contains('@') || flag.contains("-specs")) {
            return self.ask_for_cc1(flags);
        }
        let recent = || self.recent_cc1s.lock().unwrap_or_else(PoisonError::into_inner);
        let known = recent().iter().find(|(known, _)| known == flags).map(|(_, cc1)| cc1.clone());
        if let Some(cc1) = known {
            return Ok(Cc1 { content_hash: self.cache.content_hash(&cc1.path)?, ..cc1 });
        }
        let cc1 = self.ask_for_cc1(flags)?;
        let mut recent = recent();
        recent.truncate(RECENT_CC1S - 1);
        recent.push_front((flags.to_vec(), cc1.clone()));
        Ok(cc1)
    }

    fn ask_for_cc1(&self, flags: &[String]) -> Result<Cc1> {
        let output =
            self.command(flags).args(["-###", "-S", "-x", "c", "/dev/null", "-o", "/dev/null"]).output()?;
        let errors: Vec<_> = output.stderr.lines().filter(|line| line.contains("error: ")).collect();
        let commands: Vec<_> = output.stderr.lines().filter(|line| line.starts_with(' ')).collect();
        if !output.succeeded() || !errors.is_empty() {
            return Err(Error::Flags { flags: flags.join(" "), output: excerpt(&errors.join("\n")) });
        }
        let [command_line] = commands[..] else {
            return Err(Error::Flags {
                flags: flags.join(" "),
                output: "they do not compile just one file".into(),
            });
        };
        let command_line = command_line.trim_start();
        let program = match command_line.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => command_line.split(' ').next(),
        };
        let path = find_program(program.unwrap_or_default().replace("\\$", "$"))
            .ok_or_else(|| Error::Setup(format!("{} cannot find its cc1", self.driver.display())))?;
        Ok(Cc1 { content_hash: self.cache.content_hash(&path)?, path, command_line: command_line.to_owned() })
    }

    /// Where the headers of this very build are. The first directory holds the generated ones.
    pub fn header_directories(&self) -> Result<Vec<PathBuf>> {
        if let Origin::BuildTree { objects, source } = &self.origin {
            let in_source = ["gcc", "include", "libcpp/include"].map(|directory| source.join(directory));
            return Ok([objects.clone()].into_iter().chain(in_source).collect());
        }
        let plugin = self.command(&[]).arg("-print-file-name=plugin").read()?;
        let headers = Path::new(plugin.trim_end()).join("include");
        if headers.is_absolute() && headers.join("gcc-plugin.h").exists() {
            return Ok(vec![headers]);
        }
        Err(Error::Setup(format!(
            "{} has no plugin headers: install them (on Debian, gcc-{}-plugin-dev and its cross variants), \
             use `insnfuzz toolchain add`, or pass a saved --snapshot",
            self.name,
            self.major_version()
        )))
    }
}

fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].into_iter().collect()
}

fn build_tree(driver: &Path) -> Option<Origin> {
    let driver = driver.canonicalize().ok()?;
    let objects = driver.parent().filter(|_| ["xgcc", "gcc-cross"].contains(&&*file_name(&driver)))?;
    let makefile = read_text(&objects.join("Makefile")).ok()?;
    let srcdir = makefile.lines().find_map(|line| line.strip_prefix("srcdir = "))?;
    let source = objects.join(srcdir.trim()).canonicalize().ok()?.parent()?.to_owned();
    Some(Origin::BuildTree { objects: objects.to_owned(), source })
}
