//! The user's cache. An entry appears whole or not at all, and its name holds the hash of its inputs.

use std::env;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{At, Error, Result};

#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
}

impl Cache {
    /// `$INSNFUZZ_CACHE`, or `insnfuzz` in the user's cache directory.
    pub fn of_user() -> Result<Cache> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let root = variable("INSNFUZZ_CACHE")
            .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("insnfuzz")))
            .or_else(|| Some(env::home_dir()?.join(".cache/insnfuzz")))
            .ok_or_else(|| {
                Error::Setup("there is no home directory for the cache: set INSNFUZZ_CACHE".into())
            })?;
        Cache::at(&root)
    }

    pub fn at(root: &Path) -> Result<Cache> {
        Ok(Cache { root: std::path::absolute(root).at(root)? })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, kind: &str, name: &str) -> PathBuf {
        self.root.join(kind).join(name)
    }

    /// The directories of one kind, sorted.
    pub(crate) fn entries(&self, kind: &str) -> Vec<PathBuf> {
        let mut entries = list(&self.root.join(kind)).unwrap_or_default();
        entries.retain(|path| path.is_dir() && !file_name(path).starts_with('.'));
        entries
    }

    /// Returns the directory `name`, after `fill` has made it if it is missing or not `usable`.
    /// Other processes that want it wait for this one.
    pub(crate) fn directory(
        &self,
        kind: &str,
        name: &str,
        usable: impl Fn(&Path) -> bool,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let path = self.path(kind, name);
        if usable(&path) {
            return Ok(path);
        }
        let parent = self.root.join(kind);
        fs::create_dir_all(&parent).at(&parent)?;
        let lock_path = parent.join(format!(".{name}.lock"));
        let lock = File::create(&lock_path).at(&lock_path)?;
        lock.lock().at(&lock_path)?;
        if usable(&path) {
            return Ok(path);
        }
        // The fixed name lets the next attempt clear away what a killed one left.
        let partial = parent.join(format!(".{name}.partial"));
        remove_directory(&partial)?;
        fs::create_dir(&partial).at(&partial)?;
        let made = fill(&partial).and_then(|()| {
            remove_directory(&path)?;
            fs::rename(&partial, &path).at(&path)
        });
        remove_directory(&partial)?;
        made.map(|()| path)
    }

    /// Returns the value stored as `name`, or makes and stores it. A damaged entry is made again.
    pub fn value<T, E>(
        &self,
        kind: &str,
        name: &str,
        make: impl FnOnce() -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E>
    where
        E: From<Error>,
        T: serde::Serialize + serde::de::DeserializeOwned,
    {
        let path = self.path(kind, name);
        let stored = fs::read(&path).ok().and_then(|bytes| {
            let (checksum, body) = bytes.split_first_chunk::<32>()?;
            (blake3::hash(body) == *checksum).then(|| postcard::from_bytes(body).ok())?
        });
        if let Some(value) = stored {
            return Ok(value);
        }
        let value = make()?;
        let body = postcard::to_stdvec(&value).expect("plain data serializes");
        let parent = self.root.join(kind);
        fs::create_dir_all(&parent).at(&parent)?;
        write_atomically(&path, &[blake3::hash(&body).as_bytes(), &body[..]].concat())?;
        Ok(value)
    }

    /// The hash of a large file's content. It is computed again only when the file's inode has changed.
    pub(crate) fn content_hash(&self, path: &Path) -> Result<String> {
        let hash = || {
            let mut hasher = blake3::Hasher::new();
            hasher.update_reader(File::open(path).at(path)?).at(path)?;
            Ok(hasher.finalize().to_hex().to_string())
        };
        let m = path.metadata().at(path)?;
        // A second write within one tick of the file system's clock would leave the same times.
        let changed = std::time::UNIX_EPOCH + Duration::from_secs(m.ctime().unsigned_abs());
        if !changed.elapsed().is_ok_and(|age| age > Duration::from_secs(2)) {
            return hash();
        }
        let stamp = format!("{:?}", (m.dev(), m.ino(), m.size(), m.mtime(), m.ctime(), m.ctime_nsec()));
        self.value("hashes", &key([stamp]), hash)
    }
}

/// Part of the key of an entry that this program's own logic computed, which a new build may do otherwise.
pub fn own_identity() -> Result<String> {
    let program = Path::new("/proc/self/exe");
    let metadata = program.metadata().at(program)?;
    Ok(format!("{:?}", (metadata.size(), metadata.mtime(), metadata.mtime_nsec())))
}

/// A name for the entry that depends on exactly these inputs.
pub fn key(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&part.as_ref().len().to_le_bytes()).update(part.as_ref());
    }
    hasher.finalize().to_hex()[..32].to_owned()
}

pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let directory = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(directory)
        .at(path)?;
    file.write_all(bytes).at(path)?;
    file.persist(path).map(drop).map_err(|error| error.error).at(path)
}

/// The entries of a directory, sorted.
pub(crate) fn list(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(directory).at(directory)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<std::io::Result<Vec<_>>>().at(directory)?;
    paths.sort();
    Ok(paths)
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path).at(path)?).into_owned())
}

pub(crate) fn write_text(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).at(path)
}

pub(crate) fn remove_directory(path: &Path) -> Result<()> {
    if path.exists() { fs::remove_dir_all(path).at(path) } else { Ok(()) }
}
