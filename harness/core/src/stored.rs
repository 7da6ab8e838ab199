//! Files that outlast a run: they carry a format version, and appear whole or not at all.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub const FORMAT_VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 64 << 20;

pub fn to_json(value: &impl Serialize) -> Result<String> {
    #[derive(Serialize)]
    struct Versioned<T> {
        format: u32,
        #[serde(flatten)]
        value: T,
    }
    Ok(serde_json::to_string_pretty(&Versioned { format: FORMAT_VERSION, value })? + "\n")
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let Version { format } = serde_json::from_str(text)?;
    ensure!(format == FORMAT_VERSION, "it has format {format}, and insnfuzz reads format {FORMAT_VERSION}");
    Ok(serde_json::from_str(text)?)
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    from_json(&read_text(path)?).with_context(|| format!("cannot read {}", path.display()))
}

/// Without a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let read = || -> Result<String> {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "it is larger than {} MB", MAX_FILE_BYTES >> 20);
        Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// What a folder holds, sorted and without hidden files; nothing if there is no such folder.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listed => listed.and_then(Iterator::collect::<Result<Vec<_>, _>>),
    };
    let mut entries = listed.with_context(|| format!("cannot read {}", folder.display()))?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(|entry| entry.file_name());
    Ok(entries.iter().map(|entry| entry.path()).collect())
}

pub fn create_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))
}

/// Creates or replaces a file in one step, and its folder if need be.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    create_folder(path.parent().unwrap_or(path))?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // Processes on several hosts may share the folder, so a process's number would not be unique.
    let write = || {
        let place = path.parent().unwrap_or(path).join(".");
        let draft = tempfile::Builder::new().prefix(&format!(".{name}.")).make_in(place, |draft| {
            write_through(draft, bytes).inspect_err(|_| drop(fs::remove_file(draft)))
        })?;
        draft.persist(path).map_err(|failure| failure.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Returns once the bytes are on the disk.
pub(crate) fn write_through(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}

/// A file to take a lock on. The lock ends with the process, however that ends.
pub fn lock_file(path: &Path) -> Result<File> {
    let file = File::options().create(true).append(true).open(path);
    file.with_context(|| format!("cannot write {}", path.display()))
}
