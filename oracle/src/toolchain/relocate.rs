//! Makes unpacked packages run from the cache, on their own suite's libraries.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use object::{Architecture, Object, ObjectSection, ReadCache};

use super::HOST_TRIPLE;
use crate::cache::file_name;
use crate::error::{At, Error, Result};
use crate::process::Command;

const LOADER: &str = "ld-linux-x86-64.so.2";

/// Fixes the files under `root` for the day when that directory is `final_root`.
pub(super) fn relocate(root: &Path, final_root: &Path) -> Result<()> {
    merge_usr(root)?;
    let directories = ["usr/lib", "lib"].map(|lib| Path::new(lib).join(HOST_TRIPLE));
    let search_path = |root: &Path| {
        std::env::join_paths(directories.iter().map(|directory| root.join(directory)))
            .map_err(|_| Error::Setup("the cache's path holds a colon: set INSNFUZZ_CACHE to another".into()))
    };
    let loader =
        directories.iter().map(|directory| directory.join(LOADER)).find(|path| root.join(path).exists());
    let loader = loader.ok_or_else(|| Error::Setup(format!("the packages hold no {LOADER}")))?;
    let patchelf_path = root.join("usr/bin/patchelf");
    let patchelf =
        Command::new(root.join(&loader)).arg("--library-path").arg(search_path(root)?).arg(&patchelf_path);

    for entry in walkdir::WalkDir::new(root) {
        let entry = entry.map_err(std::io::Error::from).at(root)?;
        let path = entry.path();
        if entry.file_type().is_symlink() {
            keep_link_inside(path, final_root)?;
        } else if entry.file_type().is_file() && path != patchelf_path && is_host_program(path) {
            // An RPATH, unlike a RUNPATH, also serves the libraries that libraries need.
            let set_path =
                patchelf.clone().args(["--force-rpath", "--set-rpath"]).arg(search_path(final_root)?);
            set_path.arg(path).read()?;
            // patchelf 0.18 ruins the program if this comes first, or in the same run.
            patchelf.clone().arg("--set-interpreter").arg(final_root.join(&loader)).arg(path).read()?;
        }
    }
    Ok(())
}

/// Newer suites count on the links from `/lib` to `/usr/lib` that a base system has.
fn merge_usr(root: &Path) -> Result<()> {
    for name in ["lib", "lib32", "lib64"] {
        let (link, target) = (root.join(name), PathBuf::from("usr").join(name));
        if !link.exists() && root.join(&target).exists() {
            symlink(target, &link).at(&link)?;
        }
    }
    Ok(())
}

fn keep_link_inside(link: &Path, final_root: &Path) -> Result<()> {
    if let Ok(inside) = fs::read_link(link).at(link)?.strip_prefix("/") {
        fs::remove_file(link).at(link)?;
        symlink(final_root.join(inside), link).at(link)?;
    }
    Ok(())
}

fn is_host_program(path: &Path) -> bool {
    // The C library names an interpreter too, so that it can print its version.
    if file_name(path).contains(".so") {
        return false;
    }
    let Ok(file) = File::open(path) else { return false };
    let data = ReadCache::new(file);
    object::File::parse(&data).is_ok_and(|elf| {
        elf.architecture() == Architecture::X86_64
            && elf.section_by_name(".interp").is_some_and(|s| s.size() > 0)
    })
}
