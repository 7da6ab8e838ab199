//! From a compiler's failure to the line of the port that is at fault.
//!
//! [`log`] finds the failures in a log. An [`Explainer`] diagnoses one against a source tree, with the engine
//! for what can be run and with the port's text for what cannot. Given the failing file or command, it also
//! watches the real compiler. Nothing here knows a bug or a port by name.

/// A regular expression that is compiled once.
macro_rules! regex {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid expression"));
        &*COMPILED
    }};
}

mod bug_report;
mod case;
mod emitter;
mod explanation;
pub mod flags;
pub mod fuzz;
mod guess_compiler;
mod guess_flags;
mod input;
mod insn;
mod kind;
pub mod log;
mod near;
pub mod reduce;
mod remedy;
mod sources;
mod survey;
mod traces;
mod why;

pub use bug_report::{Failing, Filing, bug_report, dejagnu_test};
pub use case::{Explainer, Reproducer, unrecognized};
pub use explanation::{Candidate, Change, Emitter, Evidence, Explanation};
pub use input::Input;
pub use insn::phase_of;
pub use sources::{Sources, Unit, UnitKind, identifiers};
pub use survey::{Entry, Survey, explain_all};
pub use why::trace_text;

/// "`a`, `b` and `c`"
fn listed(names: &[impl AsRef<str>]) -> String {
    let quoted: Vec<String> = names.iter().map(|name| format!("`{}`", name.as_ref())).collect();
    listed_with(&quoted, "and")
}

fn listed_with(words: &[impl AsRef<str>], last_joint: &str) -> String {
    match &words.iter().map(AsRef::as_ref).collect::<Vec<_>>()[..] {
        [most @ .., last] if !most.is_empty() => format!("{} {last_joint} {last}", most.join(", ")),
        few => few.concat(),
    }
}
