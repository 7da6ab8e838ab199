//! Real GCCs: installing them and asking them questions. The only crate that starts processes.

pub mod batch;
mod built_in;
pub mod builtins;
pub mod cache;
mod compiler;
mod csmith;
pub mod cvise;
mod driver_help;
mod dumps;
mod error;
mod plugin;
pub mod process;
mod revision;
mod server;
pub mod simulator;
mod snapshot;
mod source;
mod stock;
mod symbols;
pub mod targets;
pub mod toolchain;
pub mod watch;

use insnfuzz_rtl::{Answer, Arena, Query};

pub use cache::Cache;
pub use compiler::{Compiler, Origin};
pub use csmith::csmith;
pub use dumps::{Attributes, Compilation, Compiling, Dumps, Part, assembly};
pub use error::{Error, Result};
pub use server::export::{Export, Exported, FIRST_IN_SSA, InsnReader, Moment, Simplification};
pub use server::{
    HardRegister, History, InsnData, OperandData, OptabKey, RegisterTables, Server, TemplateData,
};
pub use snapshot::{load_snapshot, parse_snapshot, save_snapshot, seal_snapshot};
pub use source::SourceTree;
pub use stock::Stock;

/// A route to a real compiler under one set of flags. Its answers use that compiler's insn codes.
pub trait Oracle: Send + std::any::Any {
    /// Starts on a batch, so that the caller can work meanwhile. One batch is in flight at a time.
    fn submit(&mut self, arena: &Arena, queries: &[Query]) -> Result<()>;

    /// Replaces `answers` with those to the batch in flight, which must be passed again.
    fn collect(&mut self, arena: &Arena, queries: &[Query], answers: &mut Vec<Answer>) -> Result<()>;

    /// Strips from a full answer what this route cannot see, so that the two can be compared.
    fn keep_observable(&self, _query: &Query, _answer: &mut Answer) {}

    /// Only the server takes questions about optabs, expansion and splitting.
    fn server(&mut self) -> Option<&mut Server> {
        None
    }

    fn answer(&mut self, arena: &Arena, queries: &[Query]) -> Result<Vec<Answer>> {
        let mut answers = Vec::new();
        self.submit(arena, queries)?;
        self.collect(arena, queries, &mut answers)?;
        Ok(answers)
    }
}
