//! The findings that a team knows of already.
//!
//! ```text
//! # insnfuzz baseline 1
//! 0f9b250fae48 anything after the ID is for people
//! ```

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::finding::{Finding, FindingId, FindingStore};
use crate::stored::{self, FORMAT_VERSION};

const MAGIC: &str = "# insnfuzz baseline";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline(pub BTreeMap<FindingId, Known>);

#[derive(Clone, Debug, PartialEq)]
pub struct Known {
    pub title: String,
    /// The finding and its folder, if the baseline is a campaign's folder and not just a list.
    pub saved: Option<(Finding, PathBuf)>,
}

impl Baseline {
    /// Reads an earlier campaign's folder, or a list of IDs.
    pub fn load(path: &Path) -> Result<Baseline> {
        if !path.is_dir() {
            let text = stored::read_text(path)?;
            return Baseline::parse(&text).with_context(|| format!("in the baseline {}", path.display()));
        }
        super::check_folder(path)?;
        let store = FindingStore::new(path);
        let known = |finding: Finding| {
            let (id, title) = (finding.id.clone(), finding.title.clone());
            let saved = Some((finding, store.folder(&id)));
            (id, Known { title, saved })
        };
        Ok(Baseline(store.load_all()?.into_iter().map(known).collect()))
    }

    pub fn parse(text: &str) -> Result<Baseline> {
        let mut baseline = Baseline::default();
        for (line, number) in text.lines().map(str::trim).zip(1..) {
            if let Some(version) = line.strip_prefix(MAGIC).map(str::trim) {
                ensure!(
                    version == FORMAT_VERSION.to_string(),
                    "line {number}: it has format `{version}`, and insnfuzz reads format {FORMAT_VERSION}"
                );
            } else if !line.is_empty() && !line.starts_with('#') {
                let (id, title) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
                let id = id.parse().with_context(|| format!("line {number}"))?;
                baseline.0.insert(id, Known { title: title.trim().into(), saved: None });
            }
        }
        Ok(baseline)
    }

    pub fn listing<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Baseline {
        let known = |finding: &Finding| Known { title: finding.title.clone(), saved: None };
        Baseline(findings.into_iter().map(|finding| (finding.id.clone(), known(finding))).collect())
    }

    pub fn knows(&self, id: &FindingId) -> bool {
        self.0.contains_key(id)
    }
}

impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{MAGIC} {FORMAT_VERSION}")?;
        self.0.iter().try_for_each(|(id, known)| writeln!(f, "{id} {}", known.title.replace('\n', " ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_reads_back_and_a_bad_line_is_named() {
        let baseline = Baseline::parse("# ours\r\n0F9B250FAE48\tPR 1\r\n\r\n  00000000000a\r\n").unwrap();
        assert_eq!(baseline.to_string(), "# insnfuzz baseline 1\n00000000000a \n0f9b250fae48 PR 1\n");
        assert_eq!(Baseline::parse(&baseline.to_string()).unwrap(), baseline);
        assert!(Baseline::parse("\n../x").unwrap_err().to_string().contains("line 2"));
        assert!(Baseline::parse("# insnfuzz baseline 2").unwrap_err().to_string().contains("format `2`"));
    }
}
