//! Small changes to an insn, and RTL that follows no pattern.

use super::dice::Dice;
use super::numbers;
use super::operand::Builder;
use insnfuzz_rtl::{Arena, Code, CodeClass, Mode, Rtx};
use smallvec::SmallVec;

impl Builder<'_> {
    /// `pattern` with one thing changed. The result is still well formed: statements stay where statements
    /// belong, and every register has a mode. `nodes` is scratch space.
    pub fn mutate(&mut self, dice: &mut Dice, pattern: Rtx, nodes: &mut Vec<Rtx>) -> Rtx {
        if dice.one_in(10) {
            return self.change_clobbers(dice, pattern);
        }
        nodes.clear();
        self.arena.preorder(pattern, nodes);
        for _ in 0..4 {
            let position = dice.below(nodes.len());
            let (old, is_frozen) = (nodes[position], self.is_in_constant(nodes, position));
            if let Some(new) = self.changed(dice, old).filter(|_| position > 0)
                && (!is_frozen || self.arena.int(old).is_some() && self.arena.int(new).is_some())
            {
                return self.arena.replace_at(pattern, position, new);
            }
        }
        pattern
    }

    /// Whether the node at `position` of the preorder is part of a `const` or a `high`, where only its number can vary.
    fn is_in_constant(&self, nodes: &[Rtx], position: usize) -> bool {
        fn size(arena: &Arena, x: Rtx) -> usize {
            1 + arena.children(x).map(|child| size(arena, child)).sum::<usize>()
        }
        let encloses = |(start, &x): (usize, &Rtx)| {
            matches!(self.arena.code(x), Code::CONST | Code::HIGH) && position < start + size(self.arena, x)
        };
        nodes[..position].iter().enumerate().any(encloses)
    }

    fn change_clobbers(&mut self, dice: &mut Dice, pattern: Rtx) -> Rtx {
        let mut parts: SmallVec<[Rtx; 8]> = match self.arena.code(pattern) {
            Code::PARALLEL => self.arena.elements(pattern, 0).collect(),
            _ => [pattern].into_iter().collect(),
        };
        if parts.len() > 1 && !dice.one_in(4) {
            parts.pop();
        } else {
            let mode = dice.pick(&self.palette.scalar_modes);
            let register = self.register(dice, mode);
            parts.push(self.arena.node(Code::CLOBBER, Mode::VOID, &[register]));
        }
        if parts.len() == 1 { parts[0] } else { self.arena.parallel(Mode::VOID, &parts) }
    }

    fn changed(&mut self, dice: &mut Dice, x: Rtx) -> Option<Rtx> {
        let (code, mode) = (self.arena.code(x), self.arena.mode(x));
        let class = self.arena.codes().class(code);
        if let Some(value) = self.arena.int(x) {
            return Some(match dice.below(6) {
                0..=2 => self.arena.const_int(dice.pick(&numbers::neighbours(value)[1..])),
                3..=4 => self.arena.const_int(numbers::integer(dice)),
                _ => self.any(dice, Mode::VOID),
            });
        }
        let is_operation = !self.palette.codes_like(code).is_empty();
        let is_value = is_operation
            || matches!(class, CodeClass::Object | CodeClass::Constant) && code != Code::PC
            || matches!(code, Code::SUBREG | Code::UNSPEC) && mode != Mode::VOID;
        if !is_value {
            return None;
        }
        Some(match dice.below(8) {
            0..=2 if is_operation => {
                let copy = self.arena.shallow_copy(x);
                self.arena.set_code(copy, dice.pick(self.palette.codes_like(code)));
                copy
            }
            3 if is_operation && self.palette.arity(code) == 2 => {
                self.arena.node(code, mode, &[self.arena.xexp(x, 1), self.arena.xexp(x, 0)])
            }
            4..=5 if class != CodeClass::Constant && mode != Mode::VOID && code != Code::SUBREG => {
                let other = self.palette.related_mode(dice, self.arena.modes(), mode);
                if code == Code::REG {
                    return Some(self.register(dice, other));
                }
                let copy = self.arena.shallow_copy(x);
                self.arena.set_mode(copy, other);
                copy
            }
            _ => self.any(dice, mode),
        })
    }

    /// A `set` of any expression.
    pub fn free_pattern(&mut self, dice: &mut Dice) -> Rtx {
        let mode = if dice.one_in(2) {
            dice.pick(&self.palette.modes)
        } else {
            dice.pick(&self.palette.scalar_modes)
        };
        let destination = if dice.one_in(5) { self.any(dice, mode) } else { self.register(dice, mode) };
        let depth = dice.pick(&[0, 1, 1, 1, 2, 3]);
        let source = self.free_expression(dice, mode, depth);
        self.arena.node(Code::SET, Mode::VOID, &[destination, source])
    }

    fn free_expression(&mut self, dice: &mut Dice, mode: Mode, depth: u32) -> Rtx {
        let Some(code) = dice.try_pick(&self.palette.operations).filter(|_| depth > 0) else {
            return if dice.one_in(2) { self.any(dice, mode) } else { self.simple(dice, mode) };
        };
        let mut operands = SmallVec::<[Rtx; 3]>::new();
        for _ in 0..self.palette.arity(code) {
            let converts = dice.one_in(if self.palette.arity(code) == 1 { 2 } else { 8 });
            let mode =
                if converts { self.palette.related_mode(dice, self.arena.modes(), mode) } else { mode };
            let depth = dice.below(depth as usize) as u32;
            operands.push(self.free_expression(dice, mode, depth));
        }
        self.arena.node(code, mode, &operands)
    }
}
