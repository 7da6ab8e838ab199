//! Joins the folders of shards, or of whole campaigns. What is there already is left as it is.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use insnfuzz_harness::campaign::{Baseline, Run, check_folder};
use insnfuzz_harness::finding::FindingStore;

/// The findings of `baseline` come along unless a run showed them fixed, so that `out` can be the next baseline.
pub fn merge(folders: &[PathBuf], baseline: Option<&Baseline>, out: &Path) -> Result<()> {
    folders.iter().try_for_each(|folder| check_folder(folder))?;
    let store = FindingStore::new(out);
    store.create()?;
    let progress = |run: &Run| (run.is_finished, run.seconds);
    let (mut present, mut fixed) = (HashMap::new(), HashSet::new());
    for run in Run::load_all(out)? {
        present.insert(run.name(), progress(&run));
        fixed.extend(run.fixed.into_keys());
    }
    for folder in folders {
        for finding in FindingStore::new(folder).load_all()? {
            store.save(&finding)?;
        }
        for run in Run::load_all(folder)? {
            // One run may be there twice, as it stood at different times.
            if present.get(&run.name()).is_none_or(|&other| other < progress(&run)) {
                run.save(out)?;
                present.insert(run.name(), progress(&run));
            }
            fixed.extend(run.fixed.into_keys());
        }
    }
    let saved =
        baseline.iter().flat_map(|baseline| baseline.0.values()).filter_map(|known| known.saved.as_ref());
    saved
        .filter(|(finding, _)| !fixed.contains(&finding.id))
        .try_for_each(|(finding, _)| store.save(finding).map(drop))
}
