//! The order in which a long run takes the patterns.
//!
//! Drawn at random, nearly every insn of a large port misses the processor's caches, in the generator and on both
//! sides. A tour stays with each pattern for a while and then goes on to its neighbour, which is much like it.

use super::dice::Dice;

/// Short laps come first, so that a short run still reaches every pattern.
const GROWTH_PER_LAP: usize = 3;
const LONGEST_STAY: usize = 243;

pub struct Tour {
    patterns: usize,
    place: usize,
    /// Draws for each pattern in this lap. The first lap has one, and goes at random.
    stay: usize,
    draws_left: usize,
    stops_left: usize,
}

impl Tour {
    pub fn new(patterns: usize) -> Tour {
        Tour { patterns, place: 0, stay: 1, draws_left: 0, stops_left: patterns }
    }

    /// Below the number of patterns, which must not be 0.
    #[inline]
    pub fn next(&mut self, dice: &mut Dice) -> usize {
        if self.draws_left == 0 {
            if self.stops_left == 0 {
                (self.stay, self.stops_left) = (LONGEST_STAY.min(self.stay * GROWTH_PER_LAP), self.patterns);
            }
            self.place =
                if self.stay == 1 { dice.below(self.patterns) } else { (self.place + 1) % self.patterns };
            (self.draws_left, self.stops_left) = (self.stay, self.stops_left - 1);
        }
        self.draws_left -= 1;
        self.place
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lap_after_the_first_gives_every_pattern_the_same_share() {
        let (mut tour, dice, mut draws) = (Tour::new(7), &mut Dice::new(&[200; 7]), [0; 7]);
        (0..7).for_each(|_| _ = tour.next(dice));
        (0..7 * (3 + 9 + 27)).for_each(|_| draws[tour.next(dice)] += 1);
        assert_eq!(draws, [39; 7]);
    }
}
