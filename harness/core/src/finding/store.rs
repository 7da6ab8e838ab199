//! Keeps each distinct finding once, in `OUT/findings/ID/`. Threads and processes can share a folder.
//!
//! A finding is drafted beside `findings/`, flushed to the disk and then renamed. So a kill or a full disk leaves it
//! whole or absent.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::{Finding, FindingId, RECORD_FILE, REPORT_FILE, Unit};
use crate::stored;

#[derive(Debug)]
pub struct FindingStore {
    out: PathBuf,
    met: Mutex<Met>,
}

/// What this run has met.
#[derive(Debug, Default)]
struct Met {
    /// With the earliest unit that asked.
    claimed: HashMap<FindingId, u64>,
    saved: BTreeSet<FindingId>,
}

impl FindingStore {
    /// Nothing is created until there is a finding.
    pub fn new(out: &Path) -> FindingStore {
        FindingStore { out: out.into(), met: Mutex::default() }
    }

    /// Fails now, and not at the first finding of a long run, if the folder cannot be made.
    pub fn create(&self) -> Result<()> {
        stored::create_folder(&self.directory())
    }

    fn directory(&self) -> PathBuf {
        self.out.join("findings")
    }

    pub fn folder(&self, id: &FindingId) -> PathBuf {
        self.directory().join(id.as_str())
    }

    fn met(&self) -> MutexGuard<'_, Met> {
        self.met.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// True only the first time that this run asks about `id`.
    pub fn is_new(&self, id: &FindingId) -> bool {
        self.is_new_in(id, None)
    }

    /// True unless this run has asked about `id` in that unit or in an earlier one.
    pub fn is_new_in(&self, id: &FindingId, unit: Option<Unit>) -> bool {
        let (claimed, number) = (&mut self.met().claimed, unit.map_or(0, |unit| unit.number));
        let is_new = claimed.get(id).is_none_or(|&earliest| number < earliest);
        if is_new {
            claimed.insert(id.clone(), number);
        }
        is_new
    }

    /// The findings that this run has met, whether or not the folder had them already.
    pub fn saved(&self) -> BTreeSet<FindingId> {
        self.met().saved.clone()
    }

    /// Every finding in the folder, by ID.
    pub fn load_all(&self) -> Result<Vec<Finding>> {
        let folders = stored::entries(&self.directory())?.into_iter().filter(|path| path.is_dir());
        folders.map(|folder| Finding::load(&folder)).collect()
    }

    /// Returns the finding's folder. One that is there already stays, unless this [is better](Finding::is_better_than).
    pub fn save(&self, finding: &Finding) -> Result<PathBuf> {
        let (folder, draft) = (self.folder(&finding.id), self.out.join(".draft"));
        self.create()?;
        let write = || -> Result<()> {
            let lock = stored::lock_file(&self.out.join(".lock"))?;
            lock.lock()?;
            if Finding::load(&folder).is_ok_and(|old| !finding.is_better_than(&old)) {
                return Ok(());
            }
            // A killed run may have left one.
            let _ = fs::remove_dir_all(&draft);
            let result = write_draft(&draft, finding).and_then(|()| publish(&draft, &folder));
            let _ = fs::remove_dir_all(&draft);
            result.and_then(|()| Ok(File::open(self.directory())?.sync_all()?))
        };
        write().with_context(|| format!("cannot save a finding in {}", folder.display()))?;
        self.met().saved.insert(finding.id.clone());
        Ok(folder)
    }
}

fn write_draft(draft: &Path, finding: &Finding) -> Result<()> {
    fs::create_dir(draft)?;
    let record = stored::to_json(finding)?;
    let own = [
        (&*finding.reproducer, &finding.reproducer_text),
        (REPORT_FILE, &finding.report),
        (RECORD_FILE, &record),
    ];
    for (name, text) in finding.files.iter().map(|(name, text)| (name.as_str(), text)).chain(own) {
        ensure!(Path::new(name).file_name() == Some(name.as_ref()), "`{name}` is not the name of a file");
        stored::write_through(&draft.join(name), text.as_bytes())?;
    }
    Ok(File::open(draft)?.sync_all()?)
}

fn publish(draft: &Path, folder: &Path) -> Result<()> {
    if !folder.exists() {
        return Ok(fs::rename(draft, folder)?);
    }
    match renameat_with(CWD, draft, CWD, folder, RenameFlags::EXCHANGE) {
        // NFS cannot swap folders. There each file is replaced whole, and the record last.
        Err(Errno::INVAL | Errno::NOSYS) => {
            let mut files = stored::entries(draft)?;
            files.sort_by_key(|file| file.ends_with(RECORD_FILE));
            let replace =
                |file: &PathBuf| fs::rename(file, folder.join(file.file_name().unwrap_or_default()));
            Ok(files.iter().try_for_each(replace)?)
        }
        swapped => Ok(swapped?),
    }
}
