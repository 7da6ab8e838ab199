//! Finds instances that recog gives to one pattern, when operands drawn one by one seldom do.
//!
//! A condition may tie its operands together, and an earlier pattern may take most instances. The search changes
//! one operand at a time, and keeps the change unless the pattern's code gives up sooner than before.

use super::dice::{Dice, Stream};
use super::numbers;
use super::operand::{Builder, Form, Recipe};
use super::palette::Palette;
use super::plan::{Instance, Plan, wrap};
use super::pools::Pool;
use super::probe::{self, Closeness, Goal};
use insnfuzz_backend::Engine;
use insnfuzz_md::Description;
use insnfuzz_rtl::{Icode, Phase};

const FIRST_DRAWS: u32 = 8;
/// With this many hits among the first draws, a pattern needs no search.
const HITS_IF_EASY: usize = 3;
const MAX_WITNESSES: usize = 4;
/// For each operand: how many changes may bring no progress before the search starts afresh.
const PATIENCE: usize = 40;
/// The search gives up after this many tries in all.
const MAX_TRIES: u32 = 30_000;
/// A condition that always fails at the same point is most likely false under these flags.
const MAX_TRIES_IF_FLAT: u32 = 2000;
/// Many patterns are for one phase only.
const MAX_TRIES_IF_REACHED: u32 = 100;

/// The search for one pattern in one phase.
pub struct Search {
    phase: Phase,
    stream: Stream,
    /// What the pattern's condition compares with.
    constants: Vec<i64>,
    current: Instance,
    alternative: usize,
    closeness: Option<Closeness>,
    stalled: usize,
    tries: u32,
    /// Whether two tries have ever failed at different points.
    has_slope: bool,
    is_easy: bool,
    witnesses: Vec<Instance>,
    /// An earlier pattern that took an instance which this one matches.
    pub shadowed_by: Option<Icode>,
}

impl Search {
    pub fn new(goal: Goal, phase: Phase) -> Search {
        Search {
            phase,
            stream: Stream::for_part(goal.number(), phase as u64),
            constants: Vec::new(),
            current: Instance::default(),
            alternative: 0,
            closeness: None,
            stalled: 0,
            tries: 0,
            has_slope: false,
            is_easy: false,
            witnesses: Vec::new(),
            shadowed_by: None,
        }
    }

    pub fn has_witness(&self) -> bool {
        !self.witnesses.is_empty()
    }

    /// Makes up to `tries` more attempts. Once there is a witness, it stops. `is_reached` says that the
    /// other phase has one.
    #[inline]
    pub fn advance(
        &mut self,
        engine: &mut Engine,
        md: &Description,
        palette: &Palette,
        plan: &Plan,
        tries: u32,
        is_reached: bool,
    ) {
        let most = match is_reached {
            true => MAX_TRIES_IF_REACHED,
            false if self.has_slope => MAX_TRIES,
            false => MAX_TRIES_IF_FLAT,
        };
        let limit = (self.tries + tries).min(most);
        while self.tries < FIRST_DRAWS || self.tries < limit && !self.has_witness() {
            self.step(engine, md, palette, plan);
        }
    }

    fn step(&mut self, engine: &mut Engine, md: &Description, palette: &Palette, plan: &Plan) {
        if self.tries == FIRST_DRAWS {
            self.constants = engine.condition_constants(plan.goal.condition(md));
        }
        let bytes = self.stream.bytes::<96>();
        let dice = &mut Dice::new(&bytes);
        let starts_afresh =
            self.tries < FIRST_DRAWS || self.stalled >= PATIENCE * self.current.operands.len();
        let candidate = if starts_afresh {
            (self.alternative, self.closeness, self.stalled) = (dice.below(plan.alternatives), None, 0);
            plan.roll(dice, self.phase, self.alternative)
        } else {
            self.neighbour(dice, plan)
        };
        self.tries += 1;

        let mark = engine.rtl.mark();
        let builder = &mut Builder { arena: &mut engine.rtl, palette, phase: self.phase };
        let pattern = plan.pattern(builder, md, &candidate);
        let insn = wrap(builder, pattern, candidate.is_sibling_call);
        let closeness = probe::closeness(engine, plan.goal, insn, self.phase);
        engine.rtl.release(mark);

        match closeness {
            Closeness::Recognized if self.witnesses.len() < MAX_WITNESSES => {
                self.witnesses.push(candidate.clone())
            }
            Closeness::Shadowed(earlier) => self.shadowed_by = Some(earlier),
            _ => {}
        }
        self.has_slope |= self.closeness.is_some_and(|before| before != closeness);
        self.is_easy = self.witnesses.len() >= HITS_IF_EASY;
        let rank = |closeness: Option<Closeness>| closeness.map(Closeness::rank);
        self.stalled = if rank(Some(closeness)) > rank(self.closeness) { 0 } else { self.stalled + 1 };
        if rank(Some(closeness)) >= rank(self.closeness) {
            (self.current, self.closeness) = (candidate, Some(closeness));
        }
    }

    fn neighbour(&self, dice: &mut Dice, plan: &Plan) -> Instance {
        let mut next = self.current.clone();
        let count = next.operands.len();
        next.is_sibling_call ^= dice.one_in(8);
        if dice.one_in(4) {
            next.open_mode = plan.roll_open_mode(dice);
        }
        for _ in 0..dice.pick(&[1, 1, 1, 2]) {
            let (number, other) = (dice.below(count), dice.below(count));
            next.operands[number] = match dice.below(8) {
                0..=4 if next.operands[number].form == Form::Integer => {
                    Recipe::integer(self.related_integer(dice, &next))
                }
                5 if plan.is_value(number) && plan.is_value(other) => {
                    plan.adapted(next.operands[other], number)
                }
                _ => plan.roll_operand(dice, self.phase, self.alternative, &next, number, Pool::pick),
            };
        }
        next
    }

    /// A number made of the instance's other numbers and the condition's.
    fn related_integer(&self, dice: &mut Dice, instance: &Instance) -> i64 {
        let operand = |dice: &mut Dice| {
            let start = dice.below(instance.operands.len());
            let from_start = instance.operands[start..].iter().chain(&instance.operands);
            from_start.filter_map(|recipe| recipe.as_integer()).next().unwrap_or(0)
        };
        let constant = |dice: &mut Dice| match dice.try_pick(&self.constants) {
            Some(value) if !dice.one_in(4) => value,
            _ => dice.pick(&[1, -1, 2, 4, 8, 16, 32, 64]),
        };
        let (a, b) = (operand(dice), constant(dice));
        match dice.below(14) {
            0..=1 => b,
            2 => a,
            3..=5 => a.wrapping_add(b),
            6..=7 => a.wrapping_sub(b),
            8 => b.wrapping_sub(a),
            9 => b.wrapping_shl(a as u32),
            10 => b.wrapping_shl(a as u32).wrapping_sub(1),
            11 => a.wrapping_mul(b),
            12 => !a,
            _ => numbers::integer(dice),
        }
    }

    /// An instance that is likely to match.
    pub fn draw(&self, dice: &mut Dice, plan: &Plan, alternative: usize) -> Instance {
        if self.is_easy || !self.has_witness() {
            return plan.roll(dice, self.phase, alternative);
        }
        let mut instance = self.witnesses[dice.below(self.witnesses.len())].clone();
        // What ties a pattern's operands is mostly its numbers and operators, so the rest can vary more.
        let (keeps_all, lucky) = (dice.one_in(3), dice.below(3 * instance.operands.len()));
        for number in 0..instance.operands.len() {
            let is_storage =
                matches!(instance.operands[number].form, Form::Register | Form::Subreg | Form::Memory);
            if is_storage && !keeps_all || number == lucky {
                instance.operands[number] =
                    plan.roll_operand(dice, self.phase, alternative, &instance, number, Pool::pick);
            }
        }
        instance
    }
}
