//! A port's registers, modes, hooks and internal functions as the engine works them out from the tree, and
//! their check against the real compiler.

pub mod functions;
pub mod hooks;
pub mod modes;
pub mod registers;
mod survey;

use std::path::Path;

use insnfuzz_backend::runtime::Body;
use insnfuzz_backend::{Engine, Fault};

pub use survey::Survey;

/// Adds the state of the compiler that hooks and tables read, and that recog and expansion do not.
fn prepare(engine: &mut Engine) -> Result<(), Fault> {
    engine.port.cxx.extend("port-facts.h", insnfuzz_rtl::FACTS, &[])?;
    engine.port.cxx.extend("inspect.h", include_str!("state.h"), &["omp-offload"])?;
    set_up(engine, "__prepare_to_inspect ()")
}

/// Runs a call whose effects are to last.
fn set_up(engine: &mut Engine, call: &str) -> Result<(), Fault> {
    let fragment = engine.port.cxx.fragment("void ()", Body::Expression, call, Path::new("<engine>"), 1);
    engine.begin_query();
    engine.run_at_length(fragment)
}
