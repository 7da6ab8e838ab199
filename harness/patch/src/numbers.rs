//! Integers that the patch lets into an operand, or keeps out of it. One among hundreds may be all that it changes,
//! and random draws would take long to try that one in the right place.

use insnfuzz_backend::Engine;
use insnfuzz_harness::generate::{Aim, AimedOperand, boundary_integers};
use insnfuzz_rtl::{Mode, Phase};
use rustc_hash::FxHashMap;

/// For each predicate or constraint; the nearest to zero.
const MOST_VALUES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Test<'a> {
    Predicate(&'a str, Mode),
    Constraint(&'a str),
}

impl Test<'_> {
    /// The engine's verdict on each value; `None` if its tree lacks the test.
    fn verdicts(self, engine: &mut Engine, values: &[i64]) -> Option<Vec<bool>> {
        let mark = engine.rtl.mark();
        let verdict = |&value: &i64| {
            let x = engine.rtl.const_int(value);
            let passes = match self {
                Test::Predicate(name, mode) => {
                    engine.test_predicate(engine.port.predicate(name)?, x, mode, Phase::BeforeReload)
                }
                Test::Constraint(name) => {
                    engine.test_constraint(engine.constraint_at(name)?.0, x, Phase::AfterReload)
                }
            };
            Some(passes.unwrap_or(false))
        };
        let verdicts = values.iter().map(verdict).collect();
        engine.rtl.release(mark);
        verdicts
    }

    /// The numbers that its code compares with.
    fn constants(self, engine: &mut Engine) -> Option<Vec<i64>> {
        Some(match self {
            Test::Predicate(name, _) => engine.predicate_constants(engine.port.predicate(name)?),
            Test::Constraint(name) => engine.constraint_constants(engine.constraint_at(name)?.0),
        })
    }

    fn contested(self, base: &mut Engine, patched: &mut Engine) -> Option<Vec<i64>> {
        let compared = [self.constants(base)?, self.constants(patched)?].concat();
        let mut values = boundary_integers();
        values.extend(compared.iter().flat_map(|value| [-1, 0, 1].map(|step| value.wrapping_add(step))));
        values.sort_unstable_by_key(|&value| (value.unsigned_abs(), value));
        values.dedup();
        let verdicts = self.verdicts(base, &values)?.into_iter().zip(self.verdicts(patched, &values)?);
        Some(
            values
                .iter()
                .zip(verdicts)
                .filter(|(_, (old, new))| old != new)
                .map(|(&value, _)| value)
                .take(MOST_VALUES)
                .collect(),
        )
    }
}

pub fn contested_operands(aim: &Aim, base: &mut Engine, patched: &mut Engine) -> Vec<AimedOperand> {
    let md = patched.port.md.clone();
    let (mut known, mut found, mut icodes) = (FxHashMap::default(), Vec::new(), aim.patterns.clone());
    icodes.dedup();
    icodes.retain(|&icode| patched.is_enabled(icode));
    for icode in icodes {
        let operands = md.operands(md.pattern(icode)).operands.into_iter().enumerate();
        for (number, operand) in
            operands.filter(|(_, it)| !it.is_operator() && !md.vocabulary().modes.class(it.mode).is_vector())
        {
            let names = md.constraints.keys().filter(|name| md.pool[operand.constraint].contains(*name));
            let tests = names
                .map(|name| Test::Constraint(name))
                .chain([Test::Predicate(&md.pool[operand.predicate], operand.mode)]);
            for test in tests {
                let values =
                    known.entry(test).or_insert_with(|| test.contested(base, patched).unwrap_or_default());
                found.extend(values.iter().map(|&value| AimedOperand { icode, number, value }));
            }
        }
    }
    found
}
