use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs insnfuzz in `directory`. The words of `line` are its arguments.
pub fn insnfuzz(directory: &Path, line: &str, stdin: impl Into<Vec<u8>>) -> Ran {
    insnfuzz_with(directory, line.split_whitespace(), stdin)
}

pub fn insnfuzz_with<'a>(
    directory: &Path,
    arguments: impl Iterator<Item = &'a str>,
    stdin: impl Into<Vec<u8>>,
) -> Ran {
    let mut command = duct::cmd(env!("CARGO_BIN_EXE_insnfuzz"), arguments).dir(directory);
    for name in ["INSNFUZZ_GCC", "INSNFUZZ_SOURCE", "INSNFUZZ_ORACLE"] {
        command = command.env_remove(name);
    }
    let output = command.stdin_bytes(stdin).stdout_capture().stderr_capture().unchecked().run().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran { status: output.status.code().unwrap(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

impl Ran {
    #[track_caller]
    pub fn json(&self, status: i32) -> Vec<Value> {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Exit status 2, with one short message that holds all of `words`.
    #[track_caller]
    pub fn is_refused_with(&self, words: &[&str]) {
        assert_eq!(self.status, 2, "{}{}", self.stdout, self.stderr);
        assert!(self.stderr.starts_with("error: ") && self.stderr.lines().count() == 1, "{}", self.stderr);
        assert!(
            self.stderr.len() < 600 && words.iter().all(|word| self.stderr.contains(word)),
            "{}",
            self.stderr
        );
    }
}

pub fn toolchain_path(arguments: &str) -> PathBuf {
    insnfuzz(Path::new("."), &format!("toolchain path {arguments}"), "").stdout.trim_end().into()
}

/// A folder with `t.c`, its dumps `t.vregs` and `t.final`, and its assembly `t.s`, from riscv64-12 at -O2.
pub fn compiled(source: &str) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("t.c"), source).unwrap();
    let arguments = ["-O2", "-S", "-dp", "t.c", "-fdump-rtl-vregs=t.vregs", "-fdump-rtl-final=t.final"];
    duct::cmd(toolchain_path("riscv64-12"), arguments).dir(directory.path()).run().unwrap();
    directory
}

/// Makes `directory/tree`: riscv64-12's tree as links, with one replacement in one file of the port.
pub fn edited_tree(directory: &Path, file: &str, old: &str, new: &str) {
    edited_files(directory, &[(&format!("gcc/config/riscv/{file}"), old, new)]);
}

/// The same with a replacement in each of several files, which are named from the root of the tree.
pub fn edited_files(directory: &Path, edits: &[(&str, &str, &str)]) {
    let root = toolchain_path("riscv64-12 --tree");
    for (file, old, new) in edits {
        let (mut original, mut copy) = (root.clone(), directory.join("tree"));
        for step in file.split('/') {
            if copy.is_symlink() {
                fs::remove_file(&copy).unwrap();
            }
            if fs::create_dir(&copy).is_ok() {
                for name in fs::read_dir(&original).unwrap().map(|entry| entry.unwrap().file_name()) {
                    symlink(original.join(&name), copy.join(&name)).unwrap();
                }
            }
            (original, copy) = (original.join(step), copy.join(step));
        }
        let text = fs::read_to_string(&copy).unwrap();
        assert!(text.contains(old), "{file} lacks {old}");
        // Writing through the link would change the installed tree.
        fs::remove_file(&copy).unwrap();
        fs::write(copy, text.replacen(old, new, 1)).unwrap();
    }
}
