//! Constants and offsets that the patch lets into an operand, or keeps out. One among hundreds may be all that it changes,
//! and random draws would take long to try that one in the right place.

use insnfuzz_backend::Engine;
use insnfuzz_harness::generate::{Aim, AimedOperand, boundary_integers, stack_slot};
use insnfuzz_rtl::{Code, Icode, Mode, Phase};
use rustc_hash::FxHashMap;

/// For each predicate or constraint; the nearest to zero.
const MOST_VALUES: usize = 4;
/// One of GCC's standard predicates.
const MEMORY: &str = "memory_operand";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Test<'a> {
    Predicate(&'a str, Mode),
    Constraint(&'a str),
    /// As the offset of an address. That goes through a hook, so it may concern any pattern.
    Offset(Mode),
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
                Test::Offset(mode) => {
                    let slot = stack_slot(&mut engine.rtl, mode, value);
                    engine.test_predicate(engine.port.predicate(MEMORY)?, slot, mode, Phase::BeforeReload)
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
            Test::Offset(_) => engine.predicate_constants(engine.port.predicate(MEMORY)?),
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

/// `aim` says whose predicates and constraints to try.
pub fn contested_operands(
    aim: &Aim,
    enabled: &[Icode],
    base: &mut Engine,
    patched: &mut Engine,
) -> Vec<AimedOperand> {
    let port = patched.port.clone();
    let (md, mut known, mut found) = (&port.md, FxHashMap::default(), Vec::new());
    for &icode in enabled {
        for (number, operand) in md.operands(md.pattern(icode)).operands.into_iter().enumerate() {
            let (predicate, mode, mut tests) = (&md.pool[operand.predicate], operand.mode, Vec::new());
            // A port has hundreds of vector modes, too many to try in each round.
            if operand.is_operator() || md.vocabulary().modes.class(mode).is_vector() {
                continue;
            }
            if aim.patterns.binary_search(&icode).is_ok() {
                let names = md.constraints.keys().filter(|name| md.pool[operand.constraint].contains(*name));
                tests.extend(
                    names.map(|name| Test::Constraint(name)).chain([Test::Predicate(predicate, mode)]),
                );
            }
            let takes_memory =
                port.predicate(predicate).is_some_and(|id| patched.predicate_codes(id).contains(Code::MEM));
            tests.extend((takes_memory && mode != Mode::VOID).then_some(Test::Offset(mode)));
            for test in tests {
                let values =
                    known.entry(test).or_insert_with(|| test.contested(base, patched).unwrap_or_default());
                let slot = (test == Test::Offset(mode)).then_some(mode);
                found.extend(values.iter().map(|&value| AimedOperand { icode, number, value, slot }));
            }
        }
    }
    found
}
