//! Small C functions with known results. Each is an RTL expression, so the interpreter says what it must return.

mod lift;
mod random;
mod run;
mod steps;
mod text;

pub use lift::lifted;
pub use random::random;
pub use run::{Failure, Runner};

use insnfuzz_harness::generate::{Dice, Stream};
use insnfuzz_meaning::{Interpreter, Layout, State, Value};
use insnfuzz_rtl::{Arena, Code, Mode, Rtx};

use crate::draw;
use crate::inputs::{Inputs, nodes};

/// Enough to fill a few vectors and leave a rest.
const LOOP_ROWS: usize = 67;
const ROWS: usize = 20;

/// What the function does with its terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Returned,
    Stored,
    /// It calls a function unless the term is zero.
    Branch,
    /// It works on arrays.
    Loop,
    /// The first term is stored in a cell, and the others are the operands. The function returns the cell, or what the
    /// built-in function gave.
    Atomic {
        operation: Atomic,
        returns_cell: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Fetch {
        code: Code,
        gives_old: bool,
    },
    Exchange,
    /// The terms are the cell, what is expected there, and the new value.
    CompareAndSwap {
        gives_old: bool,
        is_legacy: bool,
    },
}

/// A term's leaves are constants and pseudos, and the pseudos are the function's parameters.
#[derive(Clone)]
pub struct Formula {
    pub terms: Vec<Rtx>,
    pub usage: Usage,
    /// Two bits for each parameter, by its register's number: whether its type is signed, and whether it is passed by
    /// its address. Those of number 0 are for the result.
    pub style: u64,
    /// The values of the parameters in each call.
    pub rows: Vec<State>,
}

/// What the target's C has.
#[derive(Clone, Copy)]
pub struct Language {
    pub integer_bytes: u32,
    pub has_floats: bool,
}

impl Language {
    pub fn has(self, arena: &Arena, mode: Mode) -> bool {
        use insnfuzz_meaning::Format::{Double, Single};
        Layout::of(arena, mode).is_ok_and(|layout| {
            let widest = if layout.lanes > 1 { 64 } else { 8 * self.integer_bytes };
            match layout.float {
                Some(format) => self.has_floats && matches!(format, Single | Double),
                None => layout.bits.is_power_of_two() && (8..=widest).contains(&layout.bits),
            }
        }) && arena.modes().class(mode) != insnfuzz_rtl::ModeClass::Cc
    }
}

/// Makes pseudos that differ from all others of one formula.
#[derive(Default)]
pub struct Parameters {
    last: u32,
    reusable: Vec<Rtx>,
}

impl Parameters {
    fn after(arena: &Arena, formula: &Formula) -> Parameters {
        let numbers = formula.parameters(arena).into_iter().filter_map(|x| arena.regno(x));
        Parameters {
            last: numbers.max().map_or(0, |last| last - arena.registers().first_real_pseudo()),
            reusable: Vec::new(),
        }
    }

    fn next(&mut self, arena: &mut Arena, mode: Mode) -> Rtx {
        self.last += 1;
        let pseudo = arena.reg(mode, arena.registers().first_real_pseudo() + self.last);
        self.reusable.push(pseudo);
        pseudo
    }
}

impl Formula {
    fn new(term: Rtx, arena: &Arena, dice: &mut Dice) -> Formula {
        let is_scalar = !arena.modes().class(arena.mode(term)).is_vector();
        let is_truth = arena.codes().class(arena.code(term)).is_comparison();
        let usage = match dice.below(8) {
            0 => Usage::Stored,
            1..=2
                if is_scalar
                    && nodes(arena, &[term])
                        .iter()
                        .all(|&x| !arena.modes().class(arena.mode(x)).is_vector()) =>
            {
                Usage::Loop
            }
            3..=5 if is_scalar && is_truth => Usage::Branch,
            _ => Usage::Returned,
        };
        // Few parameters are passed by their address.
        let style = dice.word() & (dice.word() & dice.word() | 0x5555_5555_5555_5555);
        Formula { terms: vec![term], usage, style, rows: Vec::new() }
    }

    pub fn parameters(&self, arena: &Arena) -> Vec<Rtx> {
        let mut registers = Inputs::of(arena, &self.terms, |_| false).registers;
        registers.sort_by_key(|&x| arena.regno(x));
        registers
    }

    pub fn mode(&self, arena: &Arena) -> Mode {
        arena.mode(self.terms[0])
    }

    /// What the function gives for a row; `None` if C leaves any step of it undefined.
    pub fn result(&self, interpreter: Interpreter, row: &State) -> Option<Value> {
        let (arena, state) = (interpreter.arena, &mut row.clone());
        let mut whole = |x: Rtx| {
            let (value, layout) =
                (interpreter.value(state, x, Mode::VOID).ok()?, Layout::of(arena, arena.mode(x)).ok()?);
            (0..layout.lanes)
                .all(|lane| value.lane(lane, layout.bits).unsigned(layout.bits).is_some())
                .then_some(value)
        };
        let is_step = |&x: &Rtx| arena.mode(x) != Mode::VOID && arena.code(x) != Code::REG;
        nodes(arena, &self.terms).into_iter().filter(is_step).try_for_each(|x| whole(x).map(drop))?;
        let values: Vec<Value> = self.terms.iter().map(|&term| whole(term)).collect::<Option<_>>()?;
        let Usage::Atomic { operation, returns_cell } = self.usage else {
            // C does not say which NaN a function returns.
            let layout = Layout::of(arena, self.mode(arena)).ok()?;
            let is_nan = |lane| {
                layout
                    .float
                    .and_then(|format| format.decode(values[0].lane(lane, layout.bits)))
                    .is_some_and(f64::is_nan)
            };
            return (!(0..layout.lanes).any(is_nan)).then_some(values[0]);
        };
        let (old, bits) = (values[0], Layout::of(arena, self.mode(arena)).ok()?.bits);
        let exact = |value: u128| Value::from(insnfuzz_meaning::Bits::exact(value, bits));
        let (new, given) = match operation {
            Atomic::Exchange => (values[1], old),
            Atomic::Fetch { code, gives_old } => {
                let new = Value::from(
                    insnfuzz_meaning::binary(code, old.scalar(), values[1].scalar(), bits)?.cut(bits),
                );
                (new, if gives_old { old } else { new })
            }
            Atomic::CompareAndSwap { gives_old, .. } => {
                let is_equal = old == values[1];
                (if is_equal { values[2] } else { old }, if gives_old { old } else { exact(is_equal.into()) })
            }
        };
        Some(if returns_cell { new } else { given })
    }

    /// Adds rows for which the function is defined, after those of `hints` that are. `None` if there are none.
    pub fn with_rows(
        mut self,
        interpreter: Interpreter,
        hints: Vec<State>,
        stream: &mut Stream,
    ) -> Option<Formula> {
        let (arena, wanted) = (interpreter.arena, if self.usage == Usage::Loop { LOOP_ROWS } else { ROWS });
        let inputs = Inputs::of(arena, &self.terms, |_| false);
        let drawn = (0..3 * wanted).filter_map(|turn| {
            let mut row = draw(stream, |dice| inputs.draw(interpreter, dice))?;
            // Chance alone would hardly ever make a swap succeed.
            if matches!(self.usage, Usage::Atomic { operation: Atomic::CompareAndSwap { .. }, .. })
                && turn % 2 == 0
            {
                let expected = interpreter.value(&mut row, self.terms[1], Mode::VOID).ok()?;
                row.write(arena, self.terms[0], &expected);
            }
            Some(row)
        });
        let rows = hints
            .into_iter()
            .chain(drawn)
            .filter(|row| self.result(interpreter, row).is_some())
            .take(wanted)
            .collect();
        self.rows = rows;
        (!self.rows.is_empty() && !inputs.registers.is_empty()).then_some(self)
    }
}
