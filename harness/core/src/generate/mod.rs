//! Turns bytes into insns. Nothing here knows a port: it is all learnt from the machine description and the engine.

mod dice;
mod mutate;
pub mod numbers;
mod operand;
mod palette;
mod plan;
mod pools;
mod probe;
mod request;
mod search;
mod tour;

pub use dice::{Dice, Stream};
pub use numbers::boundary_integers;
pub use operand::stack_slot;
pub use request::{Expansions, Splits};

use insnfuzz_backend::{Engine, Port};
use insnfuzz_md::{Description, Span};
use insnfuzz_oracle::targets::Target;
use insnfuzz_rtl::{Answer, CrashKind, Flags, Icode, Mode, Outcome, Phase, Rtx};
use operand::{Builder, Form, Recipe};
use palette::Palette;
use plan::{Plan, closed_unspecs, wrap};
use pools::{Pool, Pools};
use probe::Goal;
use search::Search;
use std::rc::Rc;
use tour::Tour;

/// More bytes than nearly any one insn takes.
pub const BYTES_PER_INSN: usize = 256;

const TRIES_PER_TURN: u32 = 32;

/// When to search for instances of the patterns that are hard to match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// A little each time that the pattern is drawn, so that a longer run reaches more.
    Gradual,
    /// Once, so that the same bytes always give the same insn.
    UpFront,
}

/// Why generation has found no insn that recog gives to a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// The pattern was never drawn, or only for near misses.
    NotDrawn,
    /// No operands were found that its predicates and its condition accept.
    NoInstance,
    /// Every instance that was found went to an earlier pattern, such as this one.
    Shadowed(Icode),
}

/// What to do to an instance of a pattern.
#[derive(Clone, Copy)]
enum Strategy {
    Match,
    NearMiss,
    Mutation,
    Given(AimedOperand),
}

struct Subject {
    plan: Plan,
    /// Before reload, and after.
    searches: [Search; 2],
}

impl Subject {
    fn new(
        engine: &mut Engine,
        md: &Description,
        palette: &Palette,
        pools: &mut Pools,
        goal: Goal,
    ) -> Box<Subject> {
        let searches = [Phase::BeforeReload, Phase::AfterReload].map(|phase| Search::new(goal, phase));
        Box::new(Subject { plan: Plan::new(engine, md, palette, pools, goal), searches })
    }

    #[inline]
    fn search(&mut self, engine: &mut Engine, md: &Description, palette: &Palette, tries: u32) {
        // The phases take turns, since a pattern that one of them reaches is soon given up in the other.
        for done in (0..tries).step_by(TRIES_PER_TURN as usize) {
            for own in 0..2 {
                let (is_reached, tries) =
                    (self.searches[1 - own].has_witness(), TRIES_PER_TURN.min(tries - done));
                self.searches[own].advance(engine, md, palette, &self.plan, tries, is_reached);
            }
        }
    }
}

/// What to draw more often than the rest.
#[derive(Clone, Debug, Default)]
pub struct Aim {
    /// Insns and expanders, sorted. One that is there twice is drawn twice as often.
    pub patterns: Vec<Icode>,
    /// Splits and peepholes, sorted.
    pub rewrites: Vec<Span>,
    pub operands: Vec<AimedOperand>,
}

/// An integer to try as one operand of an insn.
#[derive(Clone, Copy, Debug)]
pub struct AimedOperand {
    pub icode: Icode,
    pub number: usize,
    pub value: i64,
    /// If there is one, the operand is a [`stack_slot`] of this mode, and the integer its offset.
    pub slot: Option<Mode>,
}

pub struct Generator {
    aim: Aim,
    /// The aim's enabled insns, as places in `enabled`.
    aimed: Vec<usize>,
    port: Rc<Port>,
    effort: Effort,
    palette: Palette,
    pools: Pools,
    enabled: Vec<Icode>,
    /// In step with `enabled`; each is made when its pattern is first drawn.
    subjects: Vec<Option<Box<Subject>>>,
    /// Before reload, and after.
    real_insns: [Vec<Rtx>; 2],
    /// The patterns that are no longer drawn after reload.
    too_slow: Vec<Icode>,
    tour: Option<Tour>,
    scratch: Vec<Rtx>,
}

impl Generator {
    /// The arena must keep what this adds to it.
    pub fn new(engine: &mut Engine, effort: Effort) -> Generator {
        let port = engine.port.clone();
        let enabled: Vec<Icode> =
            port.md.insns().map(|(icode, _)| icode).filter(|&icode| engine.is_enabled(icode)).collect();
        let mut palette = Palette::new(engine, &port.md, &enabled);
        let builder = &mut Builder { arena: &mut engine.rtl, palette: &palette, phase: Phase::BeforeReload };
        palette.closed_unspecs = closed_unspecs(builder, &port.md, &enabled);
        Generator {
            aim: Aim::default(),
            aimed: Vec::new(),
            palette,
            pools: Pools::default(),
            subjects: enabled.iter().map(|_| None).collect(),
            real_insns: Default::default(),
            too_slow: Vec::new(),
            tour: None,
            scratch: Vec::new(),
            enabled,
            effort,
            port,
        }
    }

    /// The `define_insn`s whose conditions the flags do not rule out.
    pub fn enabled(&self) -> &[Icode] {
        &self.enabled
    }

    /// Also holds for the [`Expansions`] and [`Splits`] that are made afterwards.
    pub fn aim_at(&mut self, aim: Aim) {
        self.aimed = aim.patterns.iter().filter_map(|icode| self.enabled.binary_search(icode).ok()).collect();
        self.aim = aim;
    }

    /// From now on the patterns take turns, which is much faster than drawing them.
    pub fn start_tour(&mut self) {
        self.tour = Some(Tour::new(self.enabled.len()));
    }

    /// Adds an insn that GCC made, as a seed for mutation. The arena must keep it.
    pub fn learn(&mut self, insn: Rtx, phase: Phase) {
        self.real_insns[phase as usize].push(insn);
    }

    /// Learns from the real compiler's answer. A pattern that prints a line for each unit of an operand can keep it
    /// busy until its time is up, and once is enough to know that.
    #[inline]
    pub fn observe(&mut self, answer: &Answer) {
        if let Outcome::Crash(crash) = &answer.outcome
            && crash.kind == CrashKind::Exhausted
        {
            self.too_slow.extend(crash.icode);
        }
    }

    /// For the pattern at this place of [`Generator::enabled`].
    pub fn obstacle(&self, index: usize) -> Obstacle {
        match &self.subjects[index] {
            Some(subject) if !subject.searches.iter().any(Search::has_witness) => {
                let earlier = subject.searches.iter().find_map(|search| search.shadowed_by);
                earlier.map_or(Obstacle::NoInstance, Obstacle::Shadowed)
            }
            _ => Obstacle::NotDrawn,
        }
    }

    /// An instance of a pattern, a near miss of one, a mutation of a real insn, or free RTL.
    pub fn insn(&mut self, engine: &mut Engine, dice: &mut Dice, phase: Phase) -> Rtx {
        if !self.aim.operands.is_empty() && dice.one_in(4) {
            let operand = dice.pick(&self.aim.operands);
            if let Ok(index) = self.enabled.binary_search(&operand.icode) {
                return self.instance(engine, dice, phase, index, Strategy::Given(operand));
            }
        }
        let strategy = dice.below(20);
        if strategy < 16 && !self.enabled.is_empty() {
            let index = match &mut self.tour {
                Some(tour) => tour.next(dice),
                None => aimed_index(dice, &self.aimed, self.enabled.len()),
            };
            if phase == Phase::BeforeReload || !self.too_slow.contains(&self.enabled[index]) {
                let strategy = match strategy {
                    ..8 => Strategy::Match,
                    8..12 => Strategy::NearMiss,
                    _ => Strategy::Mutation,
                };
                return self.instance(engine, dice, phase, index, strategy);
            }
        }
        let builder = &mut Builder { arena: &mut engine.rtl, palette: &self.palette, phase };
        match dice.try_pick(&self.real_insns[phase as usize]).filter(|_| strategy < 18) {
            Some(insn) => {
                let pattern = builder.mutate(dice, builder.arena.pattern(insn), &mut self.scratch);
                wrap(builder, pattern, builder.arena.flags(insn).contains(Flags::JUMP))
            }
            None => {
                let pattern = builder.free_pattern(dice);
                wrap(builder, pattern, false)
            }
        }
    }

    /// An insn that is meant for one alternative of the pattern at this place of [`Generator::enabled`].
    pub fn aimed(
        &mut self,
        engine: &mut Engine,
        dice: &mut Dice,
        phase: Phase,
        (index, alternative): (usize, usize),
    ) -> Rtx {
        self.variant(engine, dice, phase, (index, Some(alternative)), Strategy::Match)
    }

    fn instance(
        &mut self,
        engine: &mut Engine,
        dice: &mut Dice,
        phase: Phase,
        index: usize,
        strategy: Strategy,
    ) -> Rtx {
        self.variant(engine, dice, phase, (index, None), strategy)
    }

    fn variant(
        &mut self,
        engine: &mut Engine,
        dice: &mut Dice,
        phase: Phase,
        (index, alternative): (usize, Option<usize>),
        strategy: Strategy,
    ) -> Rtx {
        let (md, palette, icode) = (&self.port.md, &self.palette, self.enabled[index]);
        let mut tries = if self.effort == Effort::Gradual { 12 } else { 0 };
        let subject = self.subjects[index].get_or_insert_with(|| {
            tries = if self.effort == Effort::Gradual { 32 } else { 2000 };
            Subject::new(engine, md, palette, &mut self.pools, Goal::Insn(icode))
        });
        subject.search(engine, md, palette, tries);
        let Subject { plan, searches } = &**subject;

        let alternative = alternative.unwrap_or_else(|| dice.below(plan.alternatives));
        let mut instance = searches[phase as usize].draw(dice, plan, alternative);
        if let Strategy::Given(AimedOperand { number, value, slot, .. }) = strategy {
            let integer = Recipe::integer(value);
            instance.operands[number] =
                slot.map_or(integer, |mode| Recipe { form: Form::Slot, mode, ..integer });
        } else if matches!(strategy, Strategy::NearMiss) && !instance.operands.is_empty() {
            let number = dice.below(instance.operands.len());
            // Before reload, an operand is drawn from its predicate's pool; after it, from its constraint's.
            instance.operands[number] =
                plan.roll_operand(dice, phase, alternative, &instance, number, Pool::near_miss);
        }
        let builder = &mut Builder { arena: &mut engine.rtl, palette, phase };
        let mut pattern = plan.pattern(builder, md, &instance);
        if matches!(strategy, Strategy::Mutation) {
            pattern = builder.mutate(dice, pattern, &mut self.scratch);
        }
        wrap(builder, pattern, instance.is_sibling_call)
    }
}

/// Below `count`, and three times in four one of `aimed` if there are any.
#[inline]
fn aimed_index(dice: &mut Dice, aimed: &[usize], count: usize) -> usize {
    if aimed.is_empty() || dice.one_in(4) { dice.below(count) } else { dice.pick(aimed) }
}

/// One of the target's sets of flags with variations added; zeros give the set itself.
pub fn varied_flags(dice: &mut Dice, target: &Target, set: &[String]) -> Vec<String> {
    let variation = |group: &Vec<String>| group.get(dice.below(group.len() + 1).checked_sub(1)?).cloned();
    set.iter().cloned().chain(target.variations.iter().filter_map(variation)).collect()
}
