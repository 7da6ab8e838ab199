//! Insns aimed at each `define_split` and `define_peephole2`.

use insnfuzz_backend::Engine;
use insnfuzz_md::{Description, Expr, Span};
use insnfuzz_rtl::{Code, Outcome, Phase, Query, Request, Rtx, Stage};

use crate::expansion::with_distinct_pseudos;
use crate::generate::operand::Builder;
use crate::generate::plan::wrap;
use crate::generate::probe::Goal;
use crate::generate::{BYTES_PER_INSN, Dice, Effort, Generator, Strategy, Stream, Subject, aimed_index};

/// The real compiler takes a hundred times as long over a peephole as over a split.
const SPLITS_PER_PEEPHOLE: usize = 128;
const SPLITS_PER_AIMED_PEEPHOLE: usize = 16;
/// How often operands are drawn in search of insns that reload could have left.
const TRIES: usize = 6;

struct Target {
    goal: Goal,
    /// Made when the definition is first drawn.
    subject: Option<Box<Subject>>,
}

/// Makes requests for the splits and peepholes that the flags do not rule out.
pub struct Splits {
    /// The `define_insn_and_split`s, as places in [`Generator::enabled`].
    insns: Vec<usize>,
    splits: Vec<Target>,
    peepholes: Vec<Target>,
    /// Places in those three.
    aimed_insns: Vec<usize>,
    aimed_splits: Vec<usize>,
    aimed_peepholes: Vec<usize>,
    definitions: Vec<Span>,
}

impl Splits {
    pub fn new(engine: &mut Engine, generator: &Generator) -> Splits {
        let md = &generator.port.md;
        let mut is_alone = vec![true; md.splits.len()];
        md.patterns
            .iter()
            .filter_map(|pattern| pattern.split)
            .for_each(|index| is_alone[index as usize] = false);
        let own_split =
            |index: usize| md.pattern(generator.enabled[index]).split.map(|split| &md.splits[split as usize]);
        let insns: Vec<usize> = (0..generator.enabled.len())
            .filter(|&index| own_split(index).is_some_and(|split| engine.may_hold(&split.condition)))
            .collect();
        let mut targets = |goals: &mut dyn Iterator<Item = Goal>| -> Vec<Target> {
            let is_open =
                |goal: &Goal| engine.may_hold(goal.condition(md)) && has_usable_modes(generator, *goal);
            goals.filter(is_open).map(|goal| Target { goal, subject: None }).collect()
        };
        let splits = targets(&mut (0..md.splits.len()).filter(|&index| is_alone[index]).map(Goal::Split));
        let peepholes = targets(&mut (0..md.peephole2s.len()).map(Goal::Peephole2));
        let own = insns.iter().filter_map(|&index| Some(own_split(index)?.span));
        let definitions: Vec<Span> = own
            .chain(splits.iter().chain(&peepholes).filter_map(|target| Some(target.goal.rewrite(md)?.span)))
            .collect();
        let mut is_aimed = definitions.iter().map(|span| generator.aim.rewrites.binary_search(span).is_ok());
        let [aimed_insns, aimed_splits, aimed_peepholes] = [insns.len(), splits.len(), peepholes.len()]
            .map(|count| (0..count).filter(|_| is_aimed.next() == Some(true)).collect());
        Splits { insns, splits, peepholes, aimed_insns, aimed_splits, aimed_peepholes, definitions }
    }

    /// Where each of them is defined. The instances of one definition repeat its place.
    pub fn definitions(&self) -> &[Span] {
        &self.definitions
    }

    pub fn peephole(
        &mut self,
        generator: &mut Generator,
        engine: &mut Engine,
        dice: &mut Dice,
    ) -> Option<Request> {
        let index = aimed_index(dice, &self.aimed_peepholes, self.peepholes.len());
        self.peepholes.get_mut(index)?.peephole(generator, engine, dice)
    }

    pub fn request(&mut self, generator: &mut Generator, engine: &mut Engine, dice: &mut Dice) -> Request {
        let rarity =
            if self.aimed_peepholes.is_empty() { SPLITS_PER_PEEPHOLE } else { SPLITS_PER_AIMED_PEEPHOLE };
        if dice.one_in(rarity)
            && let Some(request) = self.peephole(generator, engine, dice)
        {
            return request;
        }
        let phase = dice.pick(&[Phase::AfterReload, Phase::BeforeReload]);
        let (strategy, index) = (dice.below(8), aimed_index(dice, &self.aimed_splits, self.splits.len()));
        let mut draw = |generator: &mut Generator, engine: &mut Engine, dice: &mut Dice| match self
            .splits
            .get_mut(index)
        {
            Some(target) if strategy < 3 => target.instance(generator, engine, dice, phase),
            _ => {
                let place = aimed_index(dice, &self.aimed_insns, self.insns.len());
                let splitting = self.insns.get(place).copied().filter(|_| strategy < 7);
                let index =
                    splitting.unwrap_or_else(|| aimed_index(dice, &generator.aimed, generator.enabled.len()));
                generator.instance(engine, dice, phase, index, Strategy::Match)
            }
        };
        // Combine offers splitters anything. After reload they see only insns that meet their constraints.
        let mut insn = draw(generator, engine, dice);
        for _ in 1..TRIES {
            if phase == Phase::BeforeReload || is_valid_after_reload(engine, insn) {
                break;
            }
            insn = draw(generator, engine, dice);
        }
        with_distinct_pseudos(&mut engine.rtl, &Request::Split { insn, phase })
    }
}

/// A mode that no enabled insn has is in no program.
fn has_usable_modes(generator: &Generator, goal: Goal) -> bool {
    let (md, mut is_usable) = (&generator.port.md, true);
    md.pool.walk(goal.body(md), &mut |expr| {
        let is_vector = md.vocabulary().modes.class(expr.mode()).is_vector();
        is_usable &= !is_vector || generator.palette.modes.binary_search(&expr.mode()).is_ok();
    });
    is_usable
}

fn is_valid_after_reload(engine: &mut Engine, insn: Rtx) -> bool {
    let answer = engine.answer(&Query { insn, phase: Phase::AfterReload, stage: Stage::Constrain });
    answer.matched().and_then(|matched| matched.constrained?.alternative).is_some()
}

impl Target {
    fn subject(&mut self, generator: &mut Generator, engine: &mut Engine) -> &mut Subject {
        self.subject.get_or_insert_with(|| {
            let Generator { port, palette, pools, .. } = generator;
            Subject::new(engine, &port.md, palette, pools, self.goal)
        })
    }

    fn instance(
        &mut self,
        generator: &mut Generator,
        engine: &mut Engine,
        dice: &mut Dice,
        phase: Phase,
    ) -> Rtx {
        let tries = match (generator.effort, self.subject.is_some()) {
            (Effort::Gradual, _) => 16,
            (Effort::UpFront, is_known) => {
                if is_known {
                    0
                } else {
                    2000
                }
            }
        };
        let subject = self.subject(generator, engine);
        let (md, palette) = (&generator.port.md, &generator.palette);
        subject.search(engine, md, palette, tries);
        let instance = subject.searches[phase as usize].draw(dice, &subject.plan, 0);
        let builder = &mut Builder { arena: &mut engine.rtl, palette, phase };
        let pattern = subject.plan.pattern(builder, md, &instance);
        wrap(builder, pattern, instance.is_sibling_call)
    }

    /// Valid insns that fit the peephole's template, by choice ones that some peephole changes.
    fn peephole(
        &mut self,
        generator: &mut Generator,
        engine: &mut Engine,
        dice: &mut Dice,
    ) -> Option<Request> {
        let (goal, phase, mut found) = (self.goal, Phase::AfterReload, None);
        let plan = &self.subject(generator, engine).plan;
        let (md, palette) = (&generator.port.md, &generator.palette);
        let mut stream = Stream::new(dice.word());
        for _ in 0..4 * TRIES {
            let bytes = stream.bytes::<BYTES_PER_INSN>();
            let dice = &mut Dice::new(&bytes);
            let builder = &mut Builder { arena: &mut engine.rtl, palette, phase };
            let whole = plan.pattern(builder, md, &plan.roll(dice, phase, 0));
            let insns: Vec<Rtx> = statements(builder, md, goal, whole)
                .into_iter()
                .map(|pattern| wrap(builder, pattern, false))
                .collect();
            if !insns
                .iter()
                .all(|&insn| engine.rtl.code(insn) == Code::INSN && is_valid_after_reload(engine, insn))
            {
                continue;
            }
            let rarity = dice.pick(&[32, 2, 8]);
            let live_out = engine.operand_registers();
            let live_out = (0..engine.rtl.registers().first_pseudo)
                .filter(|&regno| live_out.contains(regno) && dice.one_in(rarity));
            let request = Request::Peephole2 { insns, live_out: live_out.collect() };
            if matches!(engine.emit(&request).outcome, Outcome::Done(Some(_))) {
                return Some(request);
            }
            found = Some(request);
        }
        found
    }
}

/// The insns' patterns in an instance of a peephole's template, which also lists scratches and their lifetimes.
fn statements(builder: &Builder, md: &Description, goal: Goal, whole: Rtx) -> Vec<Rtx> {
    if goal.rewrite(md).is_some_and(|peephole| md.pool[peephole.rtl].len() == 1) {
        return vec![whole];
    }
    let is_statement = |&(template, _): &(_, Rtx)| matches!(md.pool[template], Expr::Rtx { .. });
    md.pool
        .children(goal.body(md))
        .zip(builder.arena.children(whole))
        .filter(is_statement)
        .map(|(_, x)| x)
        .collect()
}
