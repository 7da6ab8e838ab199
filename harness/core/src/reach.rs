//! Which patterns a run reached: both sides recognized a generated insn as the pattern, and agreed on it.

use crate::generate::{Generator, Obstacle};
use insnfuzz_backend::Port;
use insnfuzz_rtl::Icode;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unreached {
    pub pattern: String,
    /// `file:line`
    pub source: String,
    /// The earlier pattern that took the instances which the generator found, if that is why.
    pub shadowed_by: Option<String>,
    /// No operands were found that satisfy the pattern.
    pub has_no_instance: bool,
}

/// For each pattern that is enabled under any flags of the run, `None` once it is reached.
#[derive(Clone, Debug, Default)]
pub struct Reach(BTreeMap<Icode, Option<Unreached>>);

impl Reach {
    /// `reached` is by insn code.
    pub fn of_round(port: &Port, generator: &Generator, reached: &[bool]) -> Reach {
        let describe = |index, icode| {
            let obstacle = generator.obstacle(index);
            Unreached {
                pattern: port.md.pattern_name(icode).into(),
                source: port.place(port.md.pattern(icode).span),
                shadowed_by: match obstacle {
                    Obstacle::Shadowed(earlier) => Some(port.md.pattern_name(earlier).into()),
                    _ => None,
                },
                has_no_instance: obstacle == Obstacle::NoInstance,
            }
        };
        let enabled = generator.enabled().iter().enumerate();
        Reach(
            enabled
                .map(|(index, &icode)| (icode, (!reached[icode.index()]).then(|| describe(index, icode))))
                .collect(),
        )
    }

    pub fn merge(&mut self, other: Reach) {
        // A pattern counts as shadowed only if it is so under all the flags that gave it an instance.
        let progress = |state: &Option<Unreached>| match state {
            Some(Unreached { has_no_instance: true, .. }) => 0,
            Some(Unreached { shadowed_by: Some(_), .. }) => 1,
            Some(_) => 2,
            None => 3,
        };
        for (icode, state) in other.0 {
            if self.0.get(&icode).is_none_or(|known| progress(known) < progress(&state)) {
                self.0.insert(icode, state);
            }
        }
    }

    pub fn add_reached(&mut self, icodes: impl Iterator<Item = Icode>) {
        self.0.extend(icodes.map(|icode| (icode, None)));
    }

    /// Each enabled pattern, with whether it was reached.
    pub fn patterns(&self) -> impl Iterator<Item = (Icode, bool)> {
        self.0.iter().map(|(&icode, state)| (icode, state.is_none()))
    }

    pub fn enabled(&self) -> usize {
        self.0.len()
    }

    pub fn reached(&self) -> usize {
        self.enabled() - self.unreached().count()
    }

    pub fn shadowed(&self) -> usize {
        self.unreached().filter(|pattern| pattern.shadowed_by.is_some()).count()
    }

    /// In the order of the machine description, the shadowed ones included.
    pub fn unreached(&self) -> impl Iterator<Item = &Unreached> {
        self.0.values().flatten()
    }
}
