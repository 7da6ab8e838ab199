//! Where a run gets its C from.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, ensure};
use arbitrary::Unstructured;

use super::{Shape, generate};
use crate::replay::Input;

#[derive(Clone, Debug, Default)]
pub enum ProgramSource {
    #[default]
    Generated,
    Csmith,
    /// The C files below a folder.
    Files(Vec<PathBuf>),
}

impl FromStr for ProgramSource {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<ProgramSource> {
        match name {
            "generated" => return Ok(ProgramSource::Generated),
            "csmith" => return Ok(ProgramSource::Csmith),
            _ => ensure!(Path::new(name).is_dir(), "expected `generated`, `csmith` or a folder of C files"),
        }
        let inputs = Input::expand(&[name.into()])?.into_iter();
        let files: Vec<_> = inputs.filter(Input::is_c).map(|input| input.path).collect();
        ensure!(!files.is_empty(), "{name} holds no C file");
        Ok(ProgramSource::Files(files))
    }
}

impl ProgramSource {
    /// The program that `bytes` choose. One that is not in a file already is written to `scratch`.
    pub fn choose(&self, bytes: &mut Unstructured, shape: Shape, scratch: &Path) -> Result<Input> {
        let text = match self {
            ProgramSource::Generated => generate(bytes, shape).text,
            ProgramSource::Csmith => insnfuzz_oracle::csmith(bytes.arbitrary()?)?,
            ProgramSource::Files(files) => return Input::open(bytes.choose(files)?),
        };
        std::fs::write(scratch, text)?;
        Input::open(scratch)
    }
}
