//! A GCC tree with one file changed.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;

/// Makes it in `folder`, of links to all else.
pub fn copy_with(root: &Path, folder: &Path, file: &Path, text: &str) -> Result<PathBuf> {
    let (mut original, mut copy) = (root.to_owned(), folder.join("tree"));
    for step in file.strip_prefix(root)? {
        std::fs::create_dir(&copy)?;
        for entry in std::fs::read_dir(&original)? {
            let name = entry?.file_name();
            if name != step {
                symlink(original.join(&name), copy.join(&name))?;
            }
        }
        (original, copy) = (original.join(step), copy.join(step));
    }
    std::fs::write(copy, text)?;
    Ok(folder.join("tree"))
}
