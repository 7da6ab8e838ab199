//! What each predicate and constraint accepts, learnt by offering it operands of every form.

use super::dice::{Dice, Stream};
use super::numbers;
use super::operand::{Builder, Form, PSEUDOS, Recipe};
use super::palette::{Palette, is_operation};
use super::probe;
use insnfuzz_backend::{Engine, Letter, PredicateId};
use insnfuzz_rtl::{Code, Mode, ModeClass, Phase, Rtx};
use rustc_hash::FxHashMap;
use std::rc::Rc;

const SEEDS_PER_FORM: usize = 48;
/// How many more a predicate is offered, of each form, if it took few of the first.
const SEEDS_FOR_THE_CHOOSY: usize = 400;
const FEW: usize = 4;
const INTEGERS_PER_SEED: usize = 3;

/// Operands for one place in a pattern.
#[derive(Default)]
pub struct Pool {
    /// A list for each form, so that the many integers do not crowd out the rest.
    accepted: Vec<Vec<Recipe>>,
    /// The integers on either side of each boundary of acceptance, and those that the code compares with.
    boundaries: Vec<Recipe>,
    /// A few of each form that was refused.
    refused: Vec<Recipe>,
}

impl Pool {
    pub fn is_empty(&self) -> bool {
        self.accepted.is_empty()
    }

    /// An operand that was accepted, if any was. The first form, which is registers if they are accepted, is favoured.
    #[inline]
    pub fn pick(&self, dice: &mut Dice) -> Recipe {
        match self.accepted.get(dice.below(self.accepted.len() + 2).saturating_sub(2)) {
            Some(recipes) => dice.pick(recipes),
            None => self.near_miss(dice),
        }
    }

    /// An operand at a boundary, one that was refused, or a new one of a form that was accepted.
    pub fn near_miss(&self, dice: &mut Dice) -> Recipe {
        if let Some(recipes) = self.accepted.get(dice.below(2 * self.accepted.len())) {
            let recipe = dice.pick(recipes);
            match recipe.form {
                Form::Integer => return Recipe::integer(numbers::integer(dice)),
                Form::Register | Form::Scratch | Form::Unspec => {}
                _ => return Recipe { value: dice.word(), ..recipe },
            }
        }
        let recipes =
            if self.boundaries.is_empty() || dice.one_in(3) { &self.refused } else { &self.boundaries };
        dice.try_pick(recipes).unwrap_or(Recipe::integer(0))
    }

    /// `candidates` must be sorted by form, and integers by value.
    fn sift(candidates: &[Recipe], compared: &[i64], mut accepts: impl FnMut(Recipe) -> bool) -> Pool {
        let mut pool = Pool::default();
        for group in candidates.chunk_by(|a, b| a.form == b.form) {
            let verdicts: Vec<(Recipe, bool)> =
                group.iter().map(|&recipe| (recipe, accepts(recipe))).collect();
            let with =
                |wanted| verdicts.iter().filter(move |verdict| verdict.1 == wanted).map(|verdict| verdict.0);
            pool.refused.extend(with(false).take(FEW));
            pool.accepted.extend(Some(with(true).collect::<Vec<_>>()).filter(|recipes| !recipes.is_empty()));
            if group[0].form == Form::Integer {
                let flips = verdicts.windows(2).filter(|pair| pair[0].1 != pair[1].1);
                pool.boundaries.extend(flips.flatten().map(|verdict| verdict.0));
            }
        }
        if !pool.boundaries.is_empty() {
            pool.boundaries
                .extend(compared.iter().flat_map(|&value| numbers::neighbours(value)).map(Recipe::integer));
        }
        pool
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub predicate: Option<PredicateId>,
    pub mode: Mode,
    pub phase: Phase,
}

#[derive(Default)]
pub struct Pools {
    by_predicate: FxHashMap<Place, Rc<Pool>>,
    by_constraint: FxHashMap<(Place, Vec<Letter>), Rc<Pool>>,
}

impl Pools {
    pub fn of_predicate(&mut self, engine: &mut Engine, palette: &Palette, place: Place) -> Rc<Pool> {
        let learn = || {
            let compared = place.predicate.map(|id| engine.predicate_constants(id)).unwrap_or_default();
            let codes = probe::named_codes(engine, place.predicate);
            let sift = |engine: &mut Engine, seeds| {
                let candidates = candidates(engine, palette, place, &compared, &codes, seeds);
                Pool::sift(&candidates, &compared, |recipe| {
                    offer(engine, palette, place.phase, recipe, |engine, x| {
                        probe::predicate_accepts(engine, place.predicate, x, place.mode, place.phase)
                    })
                })
            };
            let pool = sift(engine, SEEDS_PER_FORM);
            let is_scarce = |recipes: &Vec<Recipe>| recipes.len() < FEW && recipes[0].form >= Form::Integer;
            Rc::new(if pool.accepted.iter().all(is_scarce) {
                sift(engine, SEEDS_FOR_THE_CHOOSY)
            } else {
                pool
            })
        };
        self.by_predicate.entry(place).or_insert_with(learn).clone()
    }

    /// The part of a predicate's pool that fits any of one alternative's `letters`; all of it if none does.
    pub fn of_constraint(
        &mut self,
        engine: &mut Engine,
        palette: &Palette,
        place: Place,
        letters: &[Letter],
    ) -> Rc<Pool> {
        let whole = self.of_predicate(engine, palette, place);
        let learn = || {
            let compared: Vec<i64> =
                letters.iter().flat_map(|&letter| probe::letter_constants(engine, letter)).collect();
            let mut candidates = whole.accepted.concat();
            if candidates.iter().any(|recipe| recipe.form == Form::Integer) {
                candidates.extend(
                    compared.iter().flat_map(|&value| numbers::neighbours(value)).map(Recipe::integer),
                );
                sort(&mut candidates);
            }
            let pool = Pool::sift(&candidates, &compared, |recipe| {
                offer(engine, palette, place.phase, recipe, |engine, x| {
                    letters.iter().any(|&letter| probe::letter_accepts(engine, letter, x))
                })
            });
            let takes_all = pool.refused.is_empty();
            if pool.is_empty() || takes_all { whole } else { Rc::new(pool) }
        };
        self.by_constraint.entry((place, letters.into())).or_insert_with(learn).clone()
    }
}

fn offer(
    engine: &mut Engine,
    palette: &Palette,
    phase: Phase,
    recipe: Recipe,
    test: impl FnOnce(&mut Engine, Rtx) -> bool,
) -> bool {
    let mark = engine.rtl.mark();
    let x = Builder { arena: &mut engine.rtl, palette, phase }.build(recipe);
    let accepted = test(engine, x);
    engine.rtl.release(mark);
    accepted
}

fn sort(candidates: &mut Vec<Recipe>) {
    candidates.sort_unstable_by_key(|recipe| (recipe.form, recipe.value as i64, recipe.mode));
    candidates.dedup();
}

fn candidates(
    engine: &Engine,
    palette: &Palette,
    place: Place,
    compared: &[i64],
    codes: &[Code],
    seeds: usize,
) -> Vec<Recipe> {
    let (registers, modes) = (engine.rtl.registers(), engine.rtl.modes());
    let mut stream = Stream::new(place.mode.0.into());
    let mut recipes = Vec::new();

    // An operand without a mode gets all that the pointer mode would, and a little of each other mode.
    let main_mode = if place.mode == Mode::VOID { registers.pointer_mode } else { place.mode };
    let other_modes = if place.mode == Mode::VOID { &palette.modes[..] } else { &[] };
    for &mode in [main_mode].iter().chain(other_modes) {
        let is_vector = modes.class(mode).is_vector();
        let (register_limit, seeds) = match mode == main_mode {
            true => (usize::MAX, seeds),
            false if is_vector => (1, 1),
            false => (FEW, FEW),
        };
        let hard = palette.hard_registers(mode).iter().copied();
        let pseudos = (registers.first_real_pseudo()..).take(PSEUDOS as usize);
        let regnos: Vec<u32> = match place.phase {
            Phase::BeforeReload => {
                pseudos.take(register_limit).chain(hard.step_by(16).take(register_limit)).collect()
            }
            Phase::AfterReload => hard.take(register_limit).collect(),
        };
        recipes.extend(regnos.into_iter().map(|regno| Recipe {
            form: Form::Register,
            mode,
            value: regno.into(),
        }));
        if seeds > 1 {
            recipes.push(Recipe { form: Form::Scratch, mode, value: 0 });
        }
        let is_integer = modes.class(mode).is_scalar_int();
        let forms = Form::SEEDED.into_iter().filter(|form| match form {
            // Memory as an address predicate sees it has the mode of what is accessed.
            Form::Address => mode == main_mode,
            Form::Symbolic => is_integer,
            // Reload leaves no subreg of a register.
            Form::Subreg => place.phase == Phase::BeforeReload,
            _ => true,
        });
        for form in forms.flat_map(|form| std::iter::repeat_n(form, seeds)) {
            recipes.push(Recipe { form, mode, value: stream.word() });
        }
    }

    let unspecs = 0..palette.closed_unspecs.len() as u64;
    recipes.extend(unspecs.map(|value| Recipe { form: Form::Unspec, mode: main_mode, value }));

    let mut integers = vec![0, 1, -1];
    if !modes.class(main_mode).is_vector() && modes.class(main_mode) != ModeClass::Float {
        integers.extend(numbers::boundary_integers());
        integers.extend(compared.iter().flat_map(|&value| numbers::neighbours(value)));
        integers.extend(
            (0..seeds * INTEGERS_PER_SEED).map(|_| numbers::integer(&mut Dice::new(&stream.bytes::<16>()))),
        );
    }
    recipes.extend(integers.into_iter().map(Recipe::integer));

    let is_compound =
        |code: &&Code| **code == Code::PARALLEL || is_operation(engine.rtl.codes().class(**code));
    for &code in codes.iter().filter(is_compound) {
        recipes.extend((0..seeds / 4).map(|_| Recipe {
            form: Form::Compound(code),
            mode: place.mode,
            value: stream.word(),
        }));
    }
    sort(&mut recipes);
    recipes
}
