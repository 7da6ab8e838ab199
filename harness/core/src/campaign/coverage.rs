//! Which patterns a run covered, by the lines of the machine description that define them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use insnfuzz_backend::Port;
use insnfuzz_md::FileId;
use insnfuzz_rtl::Icode;
use serde::{Deserialize, Serialize};

use crate::finding::Location;
use crate::stored;

/// By each file's path in the tree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Coverage(pub BTreeMap<String, CoveredFile>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CoveredFile {
    /// Names its copy in `OUT/sources/`, which lets a report be made where there is no tree.
    pub hash: String,
    #[serde(skip)]
    pub text: Option<Arc<str>>,
    /// By their first lines.
    pub definitions: BTreeMap<u32, Definition>,
}

/// Iterators make many patterns of one definition. They are given by insn code.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Definition {
    pub lines: u32,
    pub enabled: BTreeSet<u32>,
    pub covered: BTreeSet<u32>,
}

impl Coverage {
    /// `patterns` are the enabled ones, each with whether it was covered.
    pub fn of(port: &Port, patterns: impl IntoIterator<Item = (Icode, bool)>) -> Coverage {
        let mut files = BTreeMap::<FileId, (String, CoveredFile)>::new();
        for (icode, is_covered) in patterns {
            let span = port.md.pattern(icode).span;
            let (_, file) = files.entry(span.file).or_insert_with(|| {
                let text = port.md.files.get(span.file).text.clone();
                let hash = blake3::hash(text.as_bytes()).to_hex()[..16].into();
                let file = CoveredFile { hash, text: Some(text), definitions: BTreeMap::new() };
                (Location::of_span(port, span).file, file)
            });
            let definition = file.definitions.entry(span.line).or_insert_with(|| Definition {
                lines: port.md.files.excerpt(span).lines().count() as u32,
                ..Definition::default()
            });
            definition.enabled.insert(icode.0);
            definition.covered.extend(is_covered.then_some(icode.0));
        }
        Coverage(files.into_values().collect())
    }

    /// Whether the files that both have are the same.
    pub fn is_of_same_text(&self, other: &Coverage) -> bool {
        self.0.iter().all(|(path, file)| other.0.get(path).is_none_or(|its| its.hash == file.hash))
    }

    /// Both must be of one tree.
    pub fn merge(&mut self, other: Coverage) {
        for (path, mut file) in other.0 {
            let definitions = std::mem::take(&mut file.definitions);
            let own = self.0.entry(path).or_insert(file);
            for (line, Definition { lines, enabled, covered }) in definitions {
                let own = own.definitions.entry(line).or_default();
                own.lines = lines;
                own.enabled.extend(enabled);
                own.covered.extend(covered);
            }
        }
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.0.values().flat_map(|file| file.definitions.values())
    }

    pub fn enabled(&self) -> usize {
        self.definitions().map(|definition| definition.enabled.len()).sum()
    }

    pub fn covered(&self) -> usize {
        self.definitions().map(|definition| definition.covered.len()).sum()
    }

    pub(super) fn save_sources(&self, out: &Path) -> Result<()> {
        for file in self.0.values() {
            if let (Some(text), Some(copy)) = (&file.text, file.copy_in(out))
                && !copy.exists()
            {
                stored::replace(&copy, text.as_bytes())?;
            }
        }
        Ok(())
    }

    /// A file whose copy is missing stays without text.
    pub(super) fn load_sources(&mut self, out: &Path) {
        for file in self.0.values_mut() {
            let copy = file.copy_in(out).filter(|copy| !copy.is_symlink());
            file.text = copy.and_then(|copy| stored::read_text(&copy).ok()).map(Arc::from);
        }
    }
}

impl CoveredFile {
    fn copy_in(&self, out: &Path) -> Option<PathBuf> {
        let is_hash = self.hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then(|| out.join("sources").join(format!("{}.md", self.hash)))
    }
}
