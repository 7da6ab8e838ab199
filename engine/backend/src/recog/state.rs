//! The states of the decision tree: which rules can still match, and which of their tests have passed.

use insnfuzz_rtl::{Code, Mode};

use super::rules::{Position, Rules, Test};
use crate::predicate::Shape;
use crate::{Engine, PredicateId};

/// A rule that can still match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Row {
    pub rule: u32,
    /// The first test that has not passed.
    next: u32,
    /// Which of the 64 tests from `next` on have passed. One further off is just asked again.
    passed: u64,
}

/// One question about the insn. Its answer settles tests in many rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Probe {
    Shape(Position),
    Length(Position),
    Integer {
        at: Position,
        field: u8,
        wide: bool,
    },
    /// A test that only says yes or no.
    Test(Test),
}

impl Shape {
    #[inline]
    pub(super) fn key(self) -> u64 {
        u64::from(self.code.0) | u64::from(self.unusable) << 8 | u64::from(self.mode.0) << 16
    }

    pub(super) fn of_key(key: u64) -> Self {
        Self { code: Code(key as u8), unusable: key >> 8 & 1 != 0, mode: Mode((key >> 16) as u16) }
    }
}

impl Probe {
    pub fn for_test(test: Test) -> Self {
        match test {
            Test::Rtx { at, .. } | Test::Operator { at, .. } | Test::Look { at } => Self::Shape(at),
            Test::Length { at, .. } => Self::Length(at),
            Test::Integer { at, field, wide, .. } => Self::Integer { at, field, wide },
            test => Self::Test(test),
        }
    }
}

impl Row {
    pub fn start(rule: u32) -> Self {
        Self { rule, next: 0, passed: 0 }
    }

    pub fn next_test(self, rules: &Rules) -> Option<Test> {
        rules.tests(self.rule).get(self.next as usize).copied()
    }

    /// The tests that are still open, with their offsets from the first.
    pub fn open_tests(self, rules: &Rules) -> impl Iterator<Item = (u32, Test)> {
        let window = (0..64).zip(&rules.tests(self.rule)[self.next as usize..]);
        window.filter(move |(offset, _)| self.passed >> offset & 1 == 0).map(|(offset, test)| (offset, *test))
    }

    /// The row once the tests in the mask have passed too.
    pub fn passing(self, mask: u64) -> Self {
        let passed = self.passed | mask;
        let skipped = passed.trailing_ones();
        Self { rule: self.rule, next: self.next + skipped, passed: passed.checked_shr(skipped).unwrap_or(0) }
    }
}

/// For each row of a large state, the bits of a shape's key that its next test needs. Nearly all rows fail
/// that test, and this finds the others without visiting the rules.
pub(super) struct Sieve(Box<[(u32, u32)]>);

impl Sieve {
    pub const WORTHWHILE_ROWS: usize = 256;

    pub fn new(rules: &Rules, rows: &[Row], probe: Probe) -> Self {
        let key = |code, mode| Shape { code: Code(code), mode: Mode(mode), unusable: false }.key() as u32;
        let mask_and_bits = |row: &Row| match row.next_test(rules) {
            Some(Test::Rtx { at, code, mode }) if probe == Probe::Shape(at) => {
                (key(u8::MAX, if mode == Mode::VOID { 0 } else { u16::MAX }), key(code.0, mode.0))
            }
            _ => (0, 0),
        };
        Self(rows.iter().map(mask_and_bits).collect())
    }

    pub fn sift(&self, rows: &[Row], key: u64) -> impl Iterator<Item = Row> {
        self.0
            .iter()
            .zip(rows)
            .filter(move |((mask, bits), _)| key as u32 & mask == *bits)
            .map(|(_, row)| *row)
    }
}

/// Remembers the last verdict, since neighbouring rows mostly ask for the same one.
type LastVerdict = Option<((PredicateId, Mode), Option<bool>)>;

impl Engine {
    /// The rows that are left when `probe` answers `key`.
    pub(super) fn narrow(
        &self,
        rules: &Rules,
        rows: impl Iterator<Item = Row>,
        probe: Probe,
        key: u64,
    ) -> Vec<Row> {
        let mut left = Vec::new();
        let mut last = None;
        for row in rows {
            let passed = row.open_tests(rules).try_fold(0, |mask, (offset, test)| {
                match self.settle(test, probe, key, &mut last) {
                    Some(false) => None,
                    outcome => Some(mask | u64::from(outcome.is_some()) << offset),
                }
            });
            let Some(row) = passed.map(|mask| row.passing(mask)) else { continue };
            left.push(row);
            if row.next_test(rules).is_none() {
                break;
            }
        }
        left
    }

    #[inline]
    fn settle(&self, test: Test, probe: Probe, key: u64, last: &mut LastVerdict) -> Option<bool> {
        let shape = Shape::of_key(key);
        match test {
            Test::Predicate { at, predicate, mode } if probe == Probe::Shape(at) => match *last {
                Some((asked, verdict)) if asked == (predicate, mode) => verdict,
                _ => last.insert(((predicate, mode), self.verdict(predicate, shape, mode))).1,
            },
            _ if Probe::for_test(test) != probe => None,
            Test::Rtx { code, mode, .. } => {
                Some(shape.code == code && (mode == Mode::VOID || shape.mode == mode))
            }
            Test::Operator { predicate, operands, .. } => {
                Some(self.is_operator(predicate, shape.code, operands.into()))
            }
            Test::Look { .. } => Some(true),
            Test::Length { length, or_more, .. } => {
                Some(key == length.into() || or_more && key > length.into())
            }
            Test::Integer { value, .. } => Some(key == value),
            _ => Some(key != 0),
        }
    }
}
