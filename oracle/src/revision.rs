//! A source tree as it was at a revision of its Git repository.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use tempfile::TempDir;

use crate::cache::{list, write_text};
use crate::error::{At, Error, Result};
use crate::process::Command;
use crate::source::SourceTree;
use crate::stock::scratch;

impl SourceTree {
    /// A tree of links to this one, with the old text of each file that the engine may read and that has changed.
    pub fn at_revision(&self, revision: &str, port_folder: &str) -> Result<TempDir> {
        let git = |command: &str| {
            Command::new("git").env("GIT_OPTIONAL_LOCKS", "0").directory(&self.root).args(command.split(' '))
        };
        let named =
            git("rev-parse --verify --end-of-options").arg(format!("{revision}^{{commit}}")).output()?;
        if !named.succeeded() {
            let (root, reason) = (self.root.display(), named.complaint().replace('\n', " "));
            return Err(Error::Setup(format!("git knows no commit `{revision}` in {root}: {reason}")));
        }
        let (commit, paths) = (named.stdout.trim(), ["--", ":(glob)gcc/*.*", "gcc/common", port_folder]);
        let differing = |statuses: &str| {
            git("diff --no-renames --name-only --relative -z")
                .joined("--diff-filter=", statuses)
                .arg(commit)
                .args(paths)
                .read()
        };
        let (in_revision, added) = (differing("a")?, differing("A")?);
        let untracked = git("ls-files --others --exclude-standard -z --").arg(port_folder).read()?;
        let names =
            [&in_revision, &added, &untracked].into_iter().flat_map(|names| names.split_terminator('\0'));
        let copy = scratch()?;
        link_all_but(&self.root, copy.path(), Path::new(""), &names.map(Path::new).collect())?;
        for name in in_revision.split_terminator('\0') {
            let path = copy.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(&path)).at(&path)?;
            write_text(&path, &git("cat-file blob").arg(format!("{commit}:./{name}")).read()?)?;
        }
        Ok(copy)
    }
}

/// Each folder above a file that is `left_out` is made anew, so that nothing is written through a link.
fn link_all_but(root: &Path, copy: &Path, folder: &Path, left_out: &BTreeSet<&Path>) -> Result<()> {
    for original in list(&root.join(folder))? {
        let name = folder.join(original.file_name().unwrap_or_default());
        if !left_out.iter().any(|file| file.starts_with(&name)) {
            symlink(&original, copy.join(&name)).at(copy)?;
        } else if original.is_dir() {
            fs::create_dir(copy.join(&name)).at(copy)?;
            link_all_but(root, copy, &name, left_out)?;
        }
    }
    Ok(())
}
