//! Operations as the expansion of a statement asks for them, in all the modes that a program can use.

use insnfuzz_backend::{Engine, OptabEntry, Optabs};
use insnfuzz_rtl::{Code, Entry, Mode, ModeClass, ModeInfo, Operation, Rtx};

use super::value::Values;
use crate::generate::numbers;
use crate::generate::palette::Palette;

const INTEGER_UNARY: &[&str] =
    &["neg", "one_cmpl", "abs", "bswap", "ffs", "clz", "ctz", "clrsb", "popcount", "parity"];
const INTEGER_BINARY: &[&str] = &[
    "add", "sub", "smul", "and", "ior", "xor", "ashl", "ashr", "lshr", "rotl", "rotr", "smin", "smax",
    "umin", "umax", "sdiv", "udiv", "smod", "umod",
];
const FLOAT_UNARY: &[&str] = &["neg", "abs", "sqrt"];
const FLOAT_BINARY: &[&str] = &["add", "sub", "smul", "sdiv", "smin", "smax"];
const SHIFTS: &[&str] = &["ashl", "ashr", "lshr", "rotl", "rotr"];

/// The modes that operations are asked in.
pub struct Repertoire {
    /// Up to two words.
    integers: Vec<Mode>,
    /// Those that the port moves.
    floats: Vec<Mode>,
    /// Also wider integers, other floats, complex numbers and vectors.
    movable: Vec<Mode>,
    /// Vector operations reach expansion only where the port has a pattern.
    on_vectors: Vec<(&'static str, Mode)>,
}

impl Repertoire {
    pub fn new(engine: &Engine, optabs: &Optabs, palette: &Palette, enabled: &[OptabEntry]) -> Repertoire {
        let modes = engine.rtl.modes();
        let word = modes.info(engine.rtl.registers().pointer_mode).size.0;
        let with = |wanted: &dyn Fn(Mode, &ModeInfo) -> bool| -> Vec<Mode> {
            modes.iter().filter(|&(mode, info)| wanted(mode, info)).map(|(mode, _)| mode).collect()
        };
        let moved: Vec<Mode> = enabled
            .iter()
            .filter(|entry| optabs.get(entry.optab).name == "mov")
            .map(|entry| entry.modes[0])
            .collect();
        let is_integer = |info: &ModeInfo, words| {
            info.class == ModeClass::Int && (8..=words * word * 8).contains(&info.precision.0)
        };
        let integers = with(&|_, info| is_integer(info, 2));
        let floats =
            with(&|mode, info| info.class == ModeClass::Float && info.size.0 >= 4 && moved.contains(&mode));
        let movable = with(&|mode, info| match info.class {
            ModeClass::Int => is_integer(info, 4),
            ModeClass::Float => info.size.0 >= 4 || moved.contains(&mode),
            ModeClass::ComplexInt | ModeClass::ComplexFloat => {
                integers.contains(&info.inner) || floats.contains(&info.inner)
            }
            class => class.is_vector() && moved.contains(&mode) && palette.modes.contains(&mode),
        });
        let on_vector = |entry: &OptabEntry| {
            let (name, mode) = (&optabs.get(entry.optab).name, entry.modes[0]);
            let name = [INTEGER_UNARY, INTEGER_BINARY, FLOAT_UNARY]
                .into_iter()
                .flatten()
                .find(|known| *known == name)?;
            modes.class(mode).is_vector().then_some((*name, mode))
        };
        Repertoire { on_vectors: enabled.iter().filter_map(on_vector).collect(), integers, floats, movable }
    }

    fn scalar(&self, values: &mut Values) -> Mode {
        let float = values.dice.try_pick(&self.floats).filter(|_| values.dice.one_in(4));
        float.unwrap_or_else(|| values.dice.pick(&self.integers))
    }

    pub fn operation(&self, values: &mut Values) -> Operation {
        let (mut mode, mut unsigned) = (self.scalar(values), values.dice.one_in(2));
        let (mut optab, mut code) = (None, None);
        let (entry, operands) = match values.dice.below(16) {
            0..=2 => {
                mode = if values.dice.one_in(2) { mode } else { values.dice.pick(&self.movable) };
                let destination =
                    if values.dice.one_in(6) { values.any_memory(mode) } else { values.place(mode) };
                let source = if values.dice.one_in(6) { values.any_memory(mode) } else { values.value(mode) };
                (Entry::Move, vec![destination, source])
            }
            choice @ 3..=7 => {
                let is_float = values.class(mode).is_scalar_float();
                let names =
                    [[INTEGER_BINARY, FLOAT_BINARY], [INTEGER_UNARY, FLOAT_UNARY]][usize::from(choice == 3)];
                let on_vector = values.dice.try_pick(&self.on_vectors).filter(|_| values.dice.one_in(4));
                let name;
                (name, mode) = on_vector.unwrap_or((values.dice.pick(names[usize::from(is_float)]), mode));
                unsigned = match name {
                    "udiv" | "umod" | "umin" | "umax" | "lshr" | "clz" | "ctz" | "popcount" | "parity"
                    | "ffs" | "bswap" => true,
                    "sdiv" | "smod" | "smin" | "smax" | "ashr" | "abs" | "clrsb" => false,
                    _ => unsigned && !is_float,
                };
                optab = Some(name.to_owned());
                self.on_optab(values, name, mode)
            }
            8 => (Entry::Absolute, vec![values.register(mode), values.variable(mode)]),
            9 => {
                let wanted = self.scalar(values);
                (Entry::Convert, vec![values.place(wanted), values.variable(mode)])
            }
            choice @ 10..=12 => {
                mode = values.dice.pick(&self.integers);
                let (entry, codes): (_, &[Code]) = match choice {
                    10 => (
                        Entry::Shift,
                        &[Code::ASHIFT, Code::ASHIFTRT, Code::LSHIFTRT, Code::ROTATE, Code::ROTATERT],
                    ),
                    11 => (Entry::Multiply, &[]),
                    _ => (Entry::Divide, &[Code::DIV, Code::UDIV, Code::MOD, Code::UMOD]),
                };
                code = values.dice.try_pick(codes);
                let second =
                    if entry == Entry::Shift { shift_count(values, mode) } else { factor(values, mode) };
                (entry, vec![values.place(mode), values.variable(mode), second])
            }
            choice => {
                unsigned &= values.class(mode).is_scalar_int();
                code = Some(values.comparison(mode, unsigned));
                let compared = [values.variable(mode), values.value(mode)];
                let (entry, result, choices) =
                    match (choice, values.dice.pick(&self.integers), self.scalar(values)) {
                        (13, ..) => (Entry::Branch, values.engine.rtl.label(2), Vec::new()),
                        (14, flag, _) => (Entry::StoreFlag, values.register(flag), Vec::new()),
                        (.., chosen) => (
                            Entry::ConditionalMove,
                            values.register(chosen),
                            vec![values.value(chosen), values.value(chosen)],
                        ),
                    };
                (entry, [result].into_iter().chain(compared).chain(choices).collect())
            }
        };
        Operation { entry, optab, code, mode, unsigned, operands }
    }

    fn on_optab(&self, values: &mut Values, name: &str, mode: Mode) -> (Entry, Vec<Rtx>) {
        let (result, first) = (values.place(mode), values.variable(mode));
        if INTEGER_UNARY.contains(&name) || FLOAT_UNARY.contains(&name) {
            return (Entry::Unary, vec![result, first]);
        }
        let sources = match SHIFTS.contains(&name) {
            true if values.dice.one_in(2) => [first, shift_count(values, mode)],
            true => {
                let count_mode = values.dice.pick(&self.integers[..self.integers.len() - 1]);
                [first, values.register(count_mode)]
            }
            false if values.dice.one_in(8) => [values.value(mode), first],
            false => [first, values.value(mode)],
        };
        (Entry::Binary, vec![result, sources[0], sources[1]])
    }
}

fn shift_count(values: &mut Values, mode: Mode) -> Rtx {
    let modes = values.engine.rtl.modes();
    let count = values.dice.below(modes.info(modes.info(mode).inner).precision.0 as usize);
    values.int(count as i64)
}

/// Mostly a constant, for which there are sequences of shifts, additions and high parts.
fn factor(values: &mut Values, mode: Mode) -> Rtx {
    let value =
        if values.dice.one_in(2) { values.dice.below(1000) as i64 } else { numbers::integer(values.dice) };
    match values.engine.rtl.modes().truncate(value, mode) {
        value if value != 0 && !values.dice.one_in(6) => values.int(value),
        _ => values.variable(mode),
    }
}
