//! Finding the source tree of a compiler, and refusing a tree of another version.

use std::path::{Path, PathBuf};

use insnfuzz_rtl::Snapshot;
use regex::Regex;

use crate::cache::{file_name, list, read_text};
use crate::compiler::{Compiler, Origin};
use crate::error::{At, Error, Result};
use crate::targets::targets;
use crate::toolchain::debian_source::{self, SOURCES};

/// The folder that holds `gcc/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceTree {
    pub root: PathBuf,
    /// From `gcc/BASE-VER`.
    pub version: String,
}

impl SourceTree {
    pub fn open(root: &Path) -> Result<SourceTree> {
        let root = root.canonicalize().at(root)?;
        let version = read_text(&root.join("gcc/BASE-VER")).map_err(|_| {
            let hint = if root.join("BASE-VER").exists() { "; pass the folder above it" } else { "" };
            Error::Setup(format!("{} is not a GCC source tree: it has no gcc/BASE-VER{hint}", root.display()))
        })?;
        Ok(SourceTree { root, version: version.trim_matches(|c: char| !c.is_ascii_graphic()).to_owned() })
    }

    /// A tree from the same release series may be a patched one, which is worth comparing. One from another
    /// series cannot be read with this compiler's generated headers.
    pub fn check_version(&self, compiler_version: &str) -> Result<()> {
        if self.version.split('.').next() == compiler_version.split('.').next() {
            return Ok(());
        }
        Err(Error::Setup(format!(
            "the source tree {} is GCC {}, but the compiler is GCC {compiler_version}",
            self.root.display(),
            self.version
        )))
    }

    /// Checks that the tree fits the snapshot, and lists the port's other sources in the snapshot.
    pub fn complete(&self, snapshot: &mut Snapshot) -> Result<()> {
        self.check_version(&snapshot.version)?;
        let port = &mut snapshot.port;
        if !self.root.join(&port.md_file).exists() {
            return Err(Error::Setup(format!(
                "the source tree {} has no {}",
                self.root.display(),
                port.md_file
            )));
        }
        let foreign = Regex::new(&targets().foreign_sources).expect("targets.toml holds a valid expression");
        let names = list(&self.root.join(&port.directory))?.into_iter().map(|path| file_name(&path));
        let own = names.filter(|name| name.ends_with(".cc") && !foreign.is_match(name));
        let port_name = file_name(Path::new(&port.directory));
        let common = format!("gcc/common/config/{port_name}/{port_name}-common.cc");
        // `config/linux-protos.h` declares what `config/linux.cc` defines.
        let prototypes = snapshot.headers.get("tm_p.h").map_or("", String::as_str).split('"');
        let of_system =
            prototypes.filter_map(|name| Some(format!("gcc/{}.cc", name.strip_suffix("-protos.h")?)));
        let all = own.map(|name| format!("{}/{name}", port.directory)).chain([common]).chain(of_system);
        port.other_sources =
            all.filter(|path| *path != port.main_source && self.root.join(path).exists()).collect();
        Ok(())
    }
}

impl Compiler {
    /// The tree at `chosen`, or else the one that belongs to the compiler.
    pub fn source(&self, chosen: Option<&Path>) -> Result<SourceTree> {
        let root = match chosen.map(Path::to_owned).or_else(|| self.known_source()) {
            Some(root) => root,
            None => self.unpack_system_source()?,
        };
        let tree = SourceTree::open(&root)?;
        tree.check_version(&self.version)?;
        Ok(tree)
    }

    /// The tree that the compiler was built from, or for a system's compiler one of the same release.
    pub(crate) fn known_source(&self) -> Option<PathBuf> {
        match &self.origin {
            Origin::Toolchain(toolchain) => Some(toolchain.tree.clone()),
            Origin::BuildTree { source, .. } => Some(source.clone()),
            Origin::Installed => {
                let cached =
                    self.cache.entries(SOURCES).into_iter().filter_map(|root| SourceTree::open(&root).ok());
                let prefix = format!("gcc-{}-", self.package_version.rsplit(' ').next().unwrap_or_default());
                let roots = cached.filter(|tree| tree.version == self.version).map(|tree| tree.root);
                roots.max_by_key(|root| file_name(root).starts_with(&prefix))
            }
        }
    }

    fn unpack_system_source(&self) -> Result<PathBuf> {
        let major = self.major_version();
        let package = PathBuf::from(format!("/usr/src/gcc-{major}"));
        if package.join("debian/rules.patch").exists() {
            return debian_source::unpack(&self.cache, &package, "sid", &self.target().debian_arch);
        }
        Err(Error::Setup(format!(
            "no source tree is known for {} (GCC {}): pass one with --source, or install gcc-{major}-source",
            self.name, self.version
        )))
    }
}
