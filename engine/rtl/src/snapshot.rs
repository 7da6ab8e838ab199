//! What only a built compiler knows about itself under one set of flags.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Modes;

/// The state that option processing leaves in cc1, all by name. Register tables and the results of hooks
/// are left out on purpose: the engine computes them from the source tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// As in `gcc/BASE-VER`: `12.2.0`.
    pub version: String,
    /// Such as `riscv64-linux-gnu`.
    pub triple: String,
    /// As the user gave them to the driver.
    pub flags: Vec<String>,
    pub port: PortFiles,
    /// Every field of `gcc_options`, without its `x_`.
    pub options: BTreeMap<String, OptionValue>,
    /// The fields of `global_options_set` that are not zero.
    pub explicit_options: BTreeMap<String, i64>,
    /// cc1's exported writable data and its mode tables. A name in a namespace is spelled `space::name`.
    pub globals: BTreeMap<String, Data>,
    pub modes: Arc<Modes>,
    /// The build's generated headers that do not come from the `.md` files, by include name.
    pub headers: Arc<BTreeMap<String, String>>,
    /// Hashes of the sources that define the options and the modes, as cc1 was built from them.
    pub built_in_sources: BTreeMap<String, String>,
}

/// Paths from the root of the source tree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PortFiles {
    /// Such as `gcc/config/riscv`.
    pub directory: String,
    pub md_file: String,
    /// The file that defines `targetm`.
    pub main_source: String,
    /// The port's other `.cc` files.
    pub other_sources: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OptionValue {
    /// An integer, a `bool` or an enum, extended as its type is.
    Integer(i64),
    String(String),
    Null,
    /// An array, a struct, or a pointer to something other than text.
    Data(Data),
}

/// An object, as it lay in cc1's memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Data {
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// The words that look like addresses, by byte offset. An integer can look like one, so an entry
    /// counts only where the object's type has a pointer.
    pub pointers: Vec<(u32, Pointer)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pointer {
    Symbol {
        name: String,
        offset: u64,
    },
    String(String),
    /// To the heap or to something `static`.
    Unknown,
}

impl Snapshot {
    pub fn major_version(&self) -> u32 {
        self.version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    pub fn integer_option(&self, name: &str) -> Option<i64> {
        match self.options.get(name)? {
            OptionValue::Integer(value) => Some(*value),
            _ => None,
        }
    }
}
