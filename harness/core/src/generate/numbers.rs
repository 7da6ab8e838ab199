//! Integers and reals where tests tend to change their answer. None is particular to a port.

use super::dice::Dice;
use insnfuzz_rtl::{ModeClass, ModeInfo, Real, RealClass};

/// Every small number, and the neighbours of each power of two and of its negation.
pub fn boundary_integers() -> Vec<i64> {
    let powers = (0..64).map(|bit| 1i64 << bit).flat_map(|power| [power, power.wrapping_neg()]);
    let byte_multiples = (64..=256).step_by(8);
    let mut all: Vec<i64> = (-17..=65).chain(byte_multiples).chain(powers.flat_map(neighbours)).collect();
    all.sort_unstable_by_key(|&value| (value.unsigned_abs(), value < 0));
    all.dedup();
    all
}

pub fn neighbours(value: i64) -> [i64; 3] {
    [value, value.wrapping_sub(1), value.wrapping_add(1)]
}

pub fn integer(dice: &mut Dice) -> i64 {
    let power = |dice: &mut Dice| 1i64 << dice.below(64);
    let value = match dice.below(12) {
        0..=2 => return dice.below(18) as i64,
        3 => dice.below(256) as i64,
        4..=6 => dice.pick(&[0i64, -1, 1]).wrapping_add(power(dice)),
        7 => power(dice).wrapping_sub(1) << dice.below(64),
        8 => power(dice).wrapping_sub(1) << dice.below(5),
        9 => (dice.below(4096) as i64) << dice.below(53),
        10 => power(dice) | 1 << dice.below(32),
        _ => dice.word() as i64 >> dice.below(64),
    };
    match dice.below(6) {
        4 => value.wrapping_neg(),
        5 => !value,
        _ => value,
    }
}

/// A displacement: mostly small and aligned, or just at the end of a range of some width.
pub fn offset(dice: &mut Dice) -> i64 {
    let step = 1 << dice.below(5);
    match dice.below(6) {
        0..=2 => (dice.below(40) as i64 - 8) * step,
        3..=4 => {
            let widths = dice.pick(&[12, 28]);
            dice.pick(&[1, -1]) * (1 << (5 + dice.below(widths))) - dice.pick(&[0, step])
        }
        _ => integer(dice),
    }
}

/// A value that `mode` holds exactly.
pub fn real(dice: &mut Dice, mode: &ModeInfo) -> Real {
    let magnitude = match dice.below(8) {
        0..=1 => 0.0,
        2 => 1.0,
        3 => f64::INFINITY,
        4 => f64::NAN,
        5 => 2f64.powi(dice.below(29) as i32 - 14),
        _ => (1 + dice.below(31)) as f64 / f64::from(1 << dice.below(7)),
    };
    let mut real = Real::from_f64(if dice.one_in(4) { -magnitude } else { magnitude });
    real.signalling = real.class == RealClass::Nan && dice.one_in(3);
    if mode.class == ModeClass::DecimalFloat && real.class == RealClass::Normal {
        return Real::parse(&real.to_f64().to_string(), mode).unwrap_or(real);
    }
    real
}
