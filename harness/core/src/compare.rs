//! Judges the engine's answer against the real compiler's.

use insnfuzz_rtl::{Answer, Arena, Assembly, CrashKind, Match, Outcome};
use regex::{Captures, Regex};
use serde::Serialize;
use std::fmt;
use std::sync::LazyLock;

/// The first part in which two answers differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Difference {
    Pattern,
    Clobbers,
    Operands,
    Enabled,
    Alternative,
    Length,
    Text,
    Libcall,
    /// The insns that are emitted.
    Insns,
    /// One side emits insns, and the other fails or does not split.
    Failure,
    /// One side crashed and the other did not, or not in the same way.
    Crash,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Pattern => "pattern",
            Self::Clobbers => "clobbers to add",
            Self::Operands => "operands",
            Self::Enabled => "enabled alternatives",
            Self::Alternative => "alternative",
            Self::Length => "length",
            Self::Text => "assembly text",
            Self::Libcall => "library function",
            Self::Insns => "emitted insns",
            Self::Failure => "whether insns are emitted",
            Self::Crash => "crash",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Agreed,
    Mismatch(Difference),
    /// One side could not answer.
    Unsupported,
    /// Checked evaluation stopped at an invalid access in GCC's code, so there is nothing to compare.
    Fault,
    /// The answers differ on a pattern in which the source tree is known to differ from the binary.
    SourceDifference,
}

/// Both answers must number their patterns alike.
pub fn compare(arena: &Arena, engine: &Answer, oracle: &Answer) -> Verdict {
    let difference = match (&engine.outcome, &oracle.outcome) {
        (Outcome::Done(None), Outcome::Done(None)) => None,
        (Outcome::Done(Some(ours)), Outcome::Done(Some(theirs))) => first_difference(arena, ours, theirs),
        (Outcome::Unsupported(_), _) | (_, Outcome::Unsupported(_)) => return Verdict::Unsupported,
        _ if has_recognized(engine) && has_recognized(oracle) && engine.icode() != oracle.icode() => {
            Some(Difference::Pattern)
        }
        (Outcome::Crash(ours), _) if ours.kind == CrashKind::InvalidAccess => return Verdict::Fault,
        (Outcome::Crash(ours), Outcome::Crash(theirs)) if ours.kind == theirs.kind => None,
        _ => Some(Difference::Crash),
    };
    difference.map_or(Verdict::Agreed, Verdict::Mismatch)
}

/// Whether recog itself came to an end, whatever happened after it.
fn has_recognized(answer: &Answer) -> bool {
    matches!(answer.outcome, Outcome::Done(_)) || answer.icode().is_some()
}

fn first_difference(arena: &Arena, ours: &Match, theirs: &Match) -> Option<Difference> {
    let same_operands = || {
        ours.operands.len() == theirs.operands.len()
            && ours.operands.iter().zip(&theirs.operands).all(|(&a, &b)| arena.equal(a, b))
    };
    let enabled = |matched: &Match| matched.constrained.map(|constrained| constrained.enabled);
    let length = |matched: &Match| matched.output.as_ref().map(|output| output.length);
    let same_text = || match [ours, theirs].map(|matched| matched.output.as_ref().map(|output| &output.text))
    {
        [Some(Assembly::Text(ours)), Some(Assembly::Text(theirs))] => same_assembly(ours, theirs),
        _ => false,
    };
    Some(if ours.icode != theirs.icode {
        Difference::Pattern
    } else if ours.clobbers_to_add != theirs.clobbers_to_add {
        Difference::Clobbers
    } else if !same_operands() {
        Difference::Operands
    } else if enabled(ours) != enabled(theirs) {
        Difference::Enabled
    } else if ours.constrained != theirs.constrained {
        Difference::Alternative
    } else if length(ours) != length(theirs) {
        Difference::Length
    } else if ours.output != theirs.output && !same_text() {
        Difference::Text
    } else {
        return None;
    })
}

/// Labels that an insn's text itself defines are numbered by counters that depend on all that was printed
/// before, so their numbers do not count.
pub fn same_assembly(ours: &str, theirs: &str) -> bool {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)(\.[A-Za-z_.]+)[0-9]+\b(:?)").expect("a valid expression"));
    let renumbered = |text: &str| {
        let defined: Vec<_> =
            LABEL.find_iter(text).filter_map(|label| label.as_str().strip_suffix(':')).collect();
        let rename = |label: &Captures| match defined
            .iter()
            .position(|&name| name == label[0].trim_end_matches(':'))
        {
            Some(index) => format!("{}<{index}>{}", &label[1], &label[2]),
            None => label[0].to_owned(),
        };
        LABEL.replace_all(text, rename).into_owned()
    };
    ours == theirs || ours.contains(':') && renumbered(ours) == renumbered(theirs)
}

#[cfg(test)]
mod tests {
    use super::same_assembly;

    #[test]
    fn only_labels_that_the_text_defines_may_differ_in_number() {
        assert!(same_assembly(".LA0: a .L3\n\tb .LA0\n", ".LA17: a .L3\n\tb .LA17\n"));
        assert!(!same_assembly(".LA0: a .L3\n", ".LA0: a .L4\n"));
        assert!(!same_assembly(".LA0: a\n\tb .LA0\n", ".LA1: a\n\tb .LA0\n"));
    }
}
