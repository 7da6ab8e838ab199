//! The parts of a source tree that reach the engine only through a built cc1: options, modes and the code that
//! processes options. An edit to one of them cannot take effect, so it must not pass in silence.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use insnfuzz_rtl::{PortFiles, Snapshot};
use regex::bytes::Regex;

use crate::cache::{file_name, key, list};
use crate::compiler::{Cc1, Compiler, Origin};
use crate::error::{At, Error, Result};
use crate::source::SourceTree;

/// A hash for each part, under a name that starts with the file's path.
type Digests = BTreeMap<String, String>;

impl Compiler {
    /// Empty if nobody knows what the compiler was built from.
    pub(crate) fn built_in_sources(&self, cc1: &Cc1, port: &PortFiles) -> Result<Digests> {
        let Some(root) = self.known_source() else { return Ok(Digests::new()) };
        // The first sight of a cc1 is the best evidence of what it was built from.
        self.cache.value(
            "built-in",
            &key([cc1.content_hash.as_bytes(), root.as_os_str().as_encoded_bytes()]),
            || {
                let mut digests = digests(&root, port)?;
                if let Origin::BuildTree { .. } = self.origin {
                    let modified =
                        |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
                    // A file of which only some functions count is mostly edited for other reasons.
                    let is_newer = |name: &str| modified(&root.join(name)) > modified(&cc1.path);
                    digests
                        .iter_mut()
                        .filter(|(name, _)| is_newer(name))
                        .for_each(|(_, digest)| digest.clear());
                }
                Ok(digests)
            },
        )
    }
}

impl SourceTree {
    /// Fails if the tree differs from the compiler in a way that only a rebuild can show.
    pub fn check_built_in(&self, snapshot: &Snapshot) -> Result<()> {
        if snapshot.built_in_sources.is_empty() {
            return Ok(());
        }
        let (built, now) = (&snapshot.built_in_sources, digests(&self.root, &snapshot.port)?);
        let added = now.keys().filter(|name| !built.contains_key(*name));
        let changed: Vec<_> =
            built.keys().filter(|name| now.get(*name) != built.get(*name)).chain(added).cloned().collect();
        if changed.is_empty() {
            return Ok(());
        }
        Err(Error::Setup(format!(
            "this needs a rebuilt cc1: options and modes come from the compiler, and {} differs from it in {} \
             (--ignore-rebuild goes on with the compiler's)",
            self.root.display(),
            changed.join(", ")
        )))
    }
}

fn digests(root: &Path, port: &PortFiles) -> Result<Digests> {
    // In GNU style a definition starts with its name in column 0, and ends with a brace there.
    static OVERRIDE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\n(\w*(?:option_override|override_options)\w*) \([^;{]*\{(?s:.*?)\n\}")
            .expect("a valid expression")
    });
    let digest = |text: &[u8]| {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        key([text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>()])
    };
    let name = file_name(Path::new(&port.directory));
    let in_port = list(&root.join(&port.directory))?
        .into_iter()
        .map(|path| format!("{}/{}", port.directory, file_name(&path)));
    let generic = ["gcc/common.opt", "gcc/params.opt", "gcc/machmode.def"].map(String::from);
    let mut digests = Digests::new();
    for file in in_port.chain(generic).chain([format!("gcc/common/config/{name}/{name}-common.cc")]) {
        let path = root.join(&file);
        let counts_whole =
            [".opt", "modes.def", "machmode.def", "-common.cc"].iter().any(|end| file.ends_with(end));
        if counts_whole && path.exists() {
            digests.insert(file, digest(&std::fs::read(&path).at(&path)?));
        } else if file == port.main_source || file.ends_with("-options.cc") {
            for function in OVERRIDE.captures_iter(&std::fs::read(&path).at(&path)?) {
                digests.insert(
                    format!("{file} ({})", String::from_utf8_lossy(&function[1])),
                    digest(&function[0]),
                );
            }
        }
    }
    Ok(digests)
}
