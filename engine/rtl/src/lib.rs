//! RTL and machine modes: storage, reading and printing. This crate knows no machine description.

mod access;
mod arena;
mod build;
mod code;
mod fact;
mod intern;
mod mode;
mod names;
mod print;
mod query;
pub mod read;
mod real;
mod real_text;
mod request;
mod snapshot;
mod vector;
mod walk;

pub use arena::{Arena, Flags, Mark, Registers, Rtvec, Rtx, Str};
pub use build::{MemAttrs, field};
pub use code::{Code, CodeClass, CodeInfo, Codes, CodesError};
pub use fact::{Cell, FACTS, Fact, HookArgument, HookResult, Sheet};
pub use mode::{Mode, ModeClass, ModeInfo, Modes, Poly};
pub use names::{NameTable, Names};
pub use print::DisplayRtx;
pub use query::{
    Answer, Assembly, Constrained, Crash, CrashKind, Icode, Match, Outcome, Output, Phase, Query, Stage,
    Unsupported,
};
pub use read::{Function, ReadError, ReadInsn, Reader, read_insns};
pub use real::{Real, RealClass};
pub use request::{Emitted, Entry, Handler, OPERATIONS, Operation, PoolConstant, Request, Sequence};
pub use snapshot::{Data, OptionValue, Pointer, PortFiles, Snapshot};
pub use vector::VectorEncoding;
