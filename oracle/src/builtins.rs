//! The built-in functions that C can call under some flags, as `plugin/builtins.h` lists them.

use crate::batch::SENTINEL;
use crate::cache::{read_text, write_text};
use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::plugin;
use crate::stock::scratch;

/// A place in [`Declared::types`].
pub type TypeNumber = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeShape {
    Void,
    Integer {
        bits: u32,
        is_signed: bool,
    },
    Float {
        bits: u32,
    },
    Pointer(TypeNumber),
    /// One that C's operators work on.
    Vector {
        element: TypeNumber,
        lanes: u32,
    },
    /// A structure, or a vector that only intrinsics take apart.
    Other,
}

#[derive(Clone, Debug)]
pub struct DeclaredType {
    pub shape: TypeShape,
    /// Empty if C has no name for it.
    pub name: String,
    pub mode: String,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub name: String,
    pub result: TypeNumber,
    pub parameters: Vec<TypeNumber>,
}

#[derive(Debug, Default)]
pub struct Declared {
    /// Each comes after those that it is made of.
    pub types: Vec<DeclaredType>,
    /// Those of the file that had no error.
    pub functions: Vec<Signature>,
    /// Sorted by name, as are the generic ones.
    pub target_builtins: Vec<Signature>,
    pub generic_builtins: Vec<Signature>,
}

impl Compiler {
    /// What is declared at the end of the C text `source`.
    pub fn declared(&self, flags: &[String], source: &str) -> Result<Declared> {
        let folder = scratch()?;
        write_text(&folder.path().join("list.c"), &format!("{source}\n{SENTINEL}"))?;
        let command =
            plugin::get(self, &self.cc1(flags)?)?.load(self.command(flags)).directory(folder.path());
        let output = command.args(["-fplugin-arg-insnfuzz-declared=list", "-w", "-S", "list.c"]).output()?;
        let mut declared = Declared::default();
        for line in read_text(&folder.path().join("list")).unwrap_or_default().lines() {
            declared.add(&line.split('\t').collect::<Vec<_>>());
        }
        if declared.generic_builtins.is_empty() {
            return Err(Error::Flags { flags: flags.join(" "), output: output.complaint() });
        }
        for list in [&mut declared.target_builtins, &mut declared.generic_builtins] {
            list.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        }
        Ok(declared)
    }
}

impl Declared {
    fn add(&mut self, fields: &[&str]) -> Option<()> {
        match *fields {
            ["type", kind, name, mode, size, inner] => {
                let (size, inner) = (size.parse().ok()?, inner.parse().ok()?);
                let shape = match kind {
                    "void" => TypeShape::Void,
                    "signed" | "unsigned" => TypeShape::Integer { bits: size, is_signed: kind == "signed" },
                    "float" => TypeShape::Float { bits: size },
                    "pointer" => TypeShape::Pointer(inner),
                    "vector" => TypeShape::Vector { element: inner, lanes: size },
                    _ => TypeShape::Other,
                };
                self.types.push(DeclaredType { shape, name: name.into(), mode: mode.into() });
            }
            [kind, name, result, ref parameters @ ..] => {
                let parameters =
                    parameters.iter().map(|number| number.parse().ok()).collect::<Option<_>>()?;
                let list = match kind {
                    "target" => &mut self.target_builtins,
                    "generic" => &mut self.generic_builtins,
                    _ => &mut self.functions,
                };
                list.push(Signature { name: name.into(), result: result.parse().ok()?, parameters });
            }
            _ => {}
        }
        Some(())
    }
}
