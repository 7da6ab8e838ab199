//! Real GCCs: installing them and asking them questions. The only crate that starts processes.

pub mod cache;
mod error;
pub mod process;
pub mod targets;
pub mod toolchain;

pub use cache::Cache;
pub use error::{Error, Result};
