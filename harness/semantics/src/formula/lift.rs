//! Formulas that compute what some insns do, in the hope that the compiler makes those insns of them.

use insnfuzz_harness::generate::{Dice, Stream};
use insnfuzz_meaning::{Interpreter, Layout, State};
use insnfuzz_rtl::{Arena, Code, Mode, Poly, Rtx};

use super::random::Composer;
use super::{Formula, Language, Parameters};
use crate::draw;
use crate::inputs::is_condition_register;
use crate::optabs::{conversion, integer_mode};

struct Lifter<'a, 'b> {
    composer: Composer<'a, 'b>,
    /// What each register or `mem` holds.
    held: Vec<(Rtx, Rtx)>,
    /// The places that were read before any insn set them, with the parameters that stand for them.
    read: Vec<(Rtx, Rtx)>,
    /// One input in so many is computed and not just passed.
    rarity_of_terms: usize,
}

/// For one result of the patterns. The `witness`, if there is one, gives its first row.
pub fn lifted(
    arena: &mut Arena,
    language: Language,
    conventions: &insnfuzz_meaning::Conventions,
    patterns: &[Rtx],
    witness: Option<&State>,
    stream: &mut Stream,
) -> Option<Formula> {
    let (mut formula, read) = draw(stream, |dice: &mut Dice| {
        let rarity_of_terms = dice.pick(&[usize::MAX >> 48, 3]);
        let composer = Composer { arena, language, dice, parameters: Parameters::default() };
        let mut lifter = Lifter { composer, held: Vec::new(), read: Vec::new(), rarity_of_terms };
        let mut results = Vec::new();
        for &pattern in patterns {
            let sets = crate::machine::sets(lifter.composer.arena, &[pattern]);
            let made: Vec<_> =
                sets.into_iter().filter_map(|(place, source)| lifter.set(place, source)).collect();
            results.extend(
                made.iter()
                    .filter(|(place, _)| !is_condition_register(lifter.composer.arena, *place))
                    .map(|&(_, term)| term),
            );
            lifter.held.extend(made);
        }
        let Lifter { mut composer, read, .. } = lifter;
        let term = composer
            .dice
            .try_pick(&results)
            .filter(|&term| language.has(composer.arena, composer.arena.mode(term)))?;
        let term = if composer.dice.one_in(4) { composer.widened(term) } else { term };
        Some((Formula::new(term, composer.arena, composer.dice), read))
    })?;
    let interpreter = Interpreter { arena, conventions };
    let hint = witness.and_then(|witness| {
        let mut row = State::default();
        for &(place, parameter) in &read {
            row.write(arena, parameter, &interpreter.value(&mut witness.clone(), place, Mode::VOID).ok()?);
        }
        Some(row)
    });
    for &(_, parameter) in read.iter().filter(|(place, _)| arena.code(*place) == Code::MEM) {
        formula.style |=
            2u64.rotate_left(2 * (arena.regno(parameter)? - arena.registers().first_real_pseudo()));
    }
    formula.with_rows(interpreter, hint.into_iter().collect(), stream)
}

impl Lifter<'_, '_> {
    /// The place that is set, and the term for its new value.
    fn set(&mut self, place: Rtx, source: Rtx) -> Option<(Rtx, Rtx)> {
        let arena = &mut *self.composer.arena;
        let (int, mode) = (integer_mode(arena, 4)?, arena.mode(place));
        let (place, source) = match arena.code(place) {
            Code::PC if arena.code(source) == Code::IF_THEN_ELSE => {
                let condition = arena.xexp(source, 0);
                return Some((place, self.comparison(condition, int)?));
            }
            Code::STRICT_LOW_PART => (arena.xexp(place, 0), source),
            Code::ZERO_EXTRACT => {
                let (whole, mode) = (arena.xexp(place, 0), arena.mode(arena.xexp(place, 0)));
                let [width, position] = [1, 2].map(|index| arena.xexp(place, index));
                let ones = arena
                    .modes()
                    .truncate(1i64.checked_shl(arena.int(width)?.try_into().ok()?)?.wrapping_sub(1), mode);
                let (ones, source) = (arena.const_int(ones), self.term_in(source, mode)?);
                let (old, position) = (self.term(whole)?, self.term(position)?);
                let mut node = |code, operands: &[Rtx]| self.composer.arena.node(code, mode, operands);
                let (mask, field) = (node(Code::ASHIFT, &[ones, position]), node(Code::AND, &[source, ones]));
                let (hole, field) = (node(Code::NOT, &[mask]), node(Code::ASHIFT, &[field, position]));
                let kept = node(Code::AND, &[old, hole]);
                return Some((whole, node(Code::IOR, &[kept, field])));
            }
            _ => (place, source),
        };
        let term = if self.composer.arena.code(source) == Code::COMPARE {
            self.parts(source)?
        } else {
            self.term_in(source, mode)?
        };
        Some((place, term))
    }

    /// A constant has no mode, so it is combined with a parameter.
    fn term_in(&mut self, x: Rtx, mode: Mode) -> Option<Rtx> {
        let term = self.term(x)?;
        let Composer { arena, parameters, dice, .. } = &mut self.composer;
        if arena.mode(term) == Mode::VOID {
            let other = parameters.next(arena, mode);
            return Some(arena.node(dice.pick(&[Code::XOR, Code::PLUS]), mode, &[other, term]));
        }
        Some(term)
    }

    fn comparison(&mut self, x: Rtx, mode: Mode) -> Option<Rtx> {
        let arena = &*self.composer.arena;
        let (code, first) = (arena.code(x), arena.children(x).next()?);
        let sides = match is_condition_register(arena, first) {
            true => self.held.iter().rfind(|(place, _)| arena.regno(*place) == arena.regno(first))?.1,
            false => self.parts(x)?,
        };
        let arena = &mut *self.composer.arena;
        let sides: Vec<Rtx> = arena.children(sides).collect();
        (arena.codes().class(code).is_comparison() && sides.len() == 2)
            .then(|| arena.node(code, mode, &sides))
    }

    /// `x` with terms for its operands.
    fn parts(&mut self, x: Rtx) -> Option<Rtx> {
        let operands: Vec<Rtx> = self.composer.arena.children(x).collect();
        let mut terms =
            operands.into_iter().map(|operand| self.term(operand)).collect::<Option<Vec<_>>>()?.into_iter();
        Some(self.composer.arena.map_children(x, |_, old| terms.next().unwrap_or(old)))
    }

    fn term(&mut self, x: Rtx) -> Option<Rtx> {
        let arena = &*self.composer.arena;
        let (code, mode) = (arena.code(x), arena.mode(x));
        if arena.codes().class(code).is_comparison() {
            return self.comparison(
                x,
                if mode == Mode::VOID || is_condition_register(arena, x) {
                    integer_mode(arena, 4)?
                } else {
                    mode
                },
            );
        } else if mode != Mode::VOID && !self.composer.language.has(arena, mode) {
            return None;
        }
        match code {
            Code::CONST_INT | Code::CONST_WIDE_INT | Code::CONST_DOUBLE | Code::CONST_VECTOR => Some(x),
            Code::REG | Code::MEM | Code::SYMBOL_REF | Code::CONST => {
                if let Some(&(_, term)) =
                    self.held.iter().chain(&self.read).find(|(place, _)| arena.equal(*place, x))
                {
                    return Some(term);
                }
                let Composer { arena, parameters, dice, .. } = &mut self.composer;
                if dice.one_in(self.rarity_of_terms) && !arena.modes().class(mode).is_vector() {
                    let term = self.composer.term(mode, 1);
                    self.held.push((x, term));
                    return Some(term);
                }
                let parameter = parameters.next(arena, mode);
                self.read.push((x, parameter));
                Some(parameter)
            }
            // C must choose the upper bits of a paradoxical subreg.
            Code::SUBREG => {
                let inner = self.term(arena.xexp(x, 0))?;
                let Composer { arena, dice, .. } = &mut self.composer;
                let [outer, own] = [mode, arena.mode(inner)].map(|mode| Layout::of(arena, mode).ok());
                match (
                    outer?.bytes() > own?.bytes(),
                    own?.lanes + outer?.lanes == 2 && own?.float.or(outer?.float).is_none(),
                ) {
                    (true, true) => Some(arena.node(
                        conversion(arena, arena.mode(inner), mode, dice.one_in(2)),
                        mode,
                        &[inner],
                    )),
                    (true, false) => None,
                    _ => Some(arena.subreg(mode, inner, arena.subreg_byte(x).unwrap_or(Poly(0, 0)))),
                }
            }
            _ => self.parts(x),
        }
    }
}
