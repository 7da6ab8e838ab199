//! The expressions of generated C. Each has exactly the type that was asked for.

use super::{FLOATS, INTEGERS, STORAGE, Writer};

impl Writer<'_, '_> {
    pub(super) fn value(&mut self, of: &'static str, depth: u32) -> String {
        let choice = if depth == 0 { 0 } else { self.below(10) };
        let value = match choice {
            0 | 1 => return self.leaf(of),
            2..=5 => {
                let (left, right) = (self.value(of, depth - 1), self.value(of, depth - 1));
                self.combine(of, &left, &right)
            }
            6 => {
                let from = self.scalar_type();
                self.value(from, depth - 1)
            }
            7 => {
                let operand = self.value(of, depth - 1);
                self.apply(of, &operand)
            }
            8 => self.condition(depth - 1),
            _ => format!(
                "({} ? {} : {})",
                self.condition(depth - 1),
                self.value(of, depth - 1),
                self.value(of, depth - 1)
            ),
        };
        format!("(({of}) {value})")
    }

    pub(super) fn condition(&mut self, depth: u32) -> String {
        let of = self.scalar_type();
        let (left, right) = (self.value(of, depth), self.value(of, depth));
        match self.below(8) {
            6 | 7 if FLOATS.contains(&of) => {
                format!(
                    "__builtin_{} ({left}, {right})",
                    self.pick(&["isless", "isunordered", "islessgreater", "isgreaterequal"])
                )
            }
            6 | 7 => format!("(({left} & {right}) != 0)"),
            relation => format!("({left} {} {right})", ["==", "!=", "<", "<=", ">", ">="][relation]),
        }
    }

    pub(super) fn combine(&mut self, of: &str, a: &str, b: &str) -> String {
        let (bits, count) = (format!("(8 * sizeof ({of}))"), self.below(64));
        let suffix = float_suffix(of);
        match (self.below(12), FLOATS.contains(&of)) {
            (0..=4, _) => format!("({a} {} {b})", self.pick(&["+", "-", "*", "+", "/"])),
            (5, _) => format!("({{ {of} l = {a}, r = {b}; l {} r ? l : r; }})", self.pick(&["<", ">"])),
            (6..=8, true) => {
                format!("__builtin_{}{suffix} ({a}, {b})", self.pick(&["copysign", "fmin", "fmax"]))
            }
            (_, true) => format!(
                "__builtin_fma{suffix} ({}{a}, {b}, {}g_{of})",
                self.pick(&["", "-"]),
                self.pick(&["", "-"])
            ),
            (6 | 7, _) => format!("({a} {} {b})", self.pick(&["&", "|", "^", "& ~", "| ~", "%"])),
            (8, _) => format!("({a} {} ({b} & ({bits} - 1)))", self.pick(&["<<", ">>"])),
            (9, _) => format!(
                "(({a} {} {count} % {bits}) {} {b})",
                self.pick(&["<<", ">>"]),
                self.pick(&["+", "&", "|"])
            ),
            (10, _) => {
                format!("({a} {} (({of}) 1 << ({b} & ({bits} - 1))))", self.pick(&["|", "^", "& ~", "&"]))
            }
            _ => {
                let (unsigned, last) = self.pick(&[("u32", 31), ("u64", 63), ("u16", 15), ("u8", 7)]);
                format!("({{ {unsigned} x = {a}; u32 c = {b}; x << (c & {last}) | x >> (-c & {last}); }})")
            }
        }
    }

    fn apply(&mut self, of: &str, operand: &str) -> String {
        if FLOATS.contains(&of) {
            let function =
                self.pick(&["fabs", "sqrt", "floor", "rint", "lrint", "lround", "signbit", "trunc"]);
            return format!("{}__builtin_{function}{} ({operand})", self.pick(&["", "-"]), float_suffix(of));
        }
        let builtins = [
            "clz",
            "ctz",
            "popcount",
            "clzll",
            "ctzll",
            "popcountll",
            "parity",
            "ffs",
            "clrsb",
            "abs",
            "bswap16",
            "bswap32",
            "bswap64",
        ];
        match self.below(3) {
            0 => format!("{}{operand}", self.pick(&["-", "~", "!"])),
            _ => format!("__builtin_{} ({operand})", self.pick(&builtins)),
        }
    }

    pub(super) fn leaf(&mut self, of: &'static str) -> String {
        let leaf = match self.below(9) {
            0..=3 => format!("v{}", self.variable(of)),
            4 | 5 => self.constant(of),
            6 | 7 => self.place(of),
            _ if INTEGERS.contains(&of) && self.below(2) == 1 => format!("(word) &{}", self.place(of)),
            _ => format!("records[{}].{}", self.index(), self.member()),
        };
        format!("(({of}) {leaf})")
    }

    /// One of this type if there is one, so that not every value is a conversion.
    fn variable(&mut self, of: &str) -> usize {
        let (count, first) = (self.variables.len(), self.below(self.variables.len()));
        (first..first + count)
            .map(|index| index % count)
            .find(|&index| self.variables[index] == of)
            .unwrap_or(first)
    }

    /// Immediate fields end near powers of two.
    fn constant(&mut self, of: &str) -> String {
        if FLOATS.contains(&of) {
            return self
                .pick(&["0.0", "1.0", "-0.0", "0.5", "-1.0", "3.14159", "1e30", "__builtin_inf ()"])
                .into();
        }
        let near_power = (1_u64 << self.below(64)).wrapping_add_signed(self.pick(&[0, -1, 1]));
        let value = match self.below(5) {
            0 => self.below(20) as u64,
            1 => near_power,
            2 => near_power.wrapping_neg(),
            3 => near_power << self.below(64),
            _ => self.bytes.arbitrary().unwrap_or(0),
        };
        format!("{value:#x}ull")
    }

    pub(super) fn place(&mut self, of: &str) -> String {
        if self.below(2) == 0 { format!("{}_{of}", self.pick(STORAGE).1) } else { self.memory(of) }
    }

    pub(super) fn memory(&mut self, of: &str) -> String {
        match self.below(3) {
            0 => format!("a_{of}[{}]", self.index()),
            _ => format!("(({of} *) {})[{}]", self.pick(&["p", "q"]), self.index()),
        }
    }

    pub(super) fn index(&mut self) -> String {
        match self.below(3) {
            0 => self.below(4).to_string(),
            1 => format!("{}{}", self.pick(&["", "-", "n + "]), (1 << self.below(20)) - self.below(2)),
            _ => self.pick(&["n", "(u32) n", "(i32) v0", "(u8) v0"]).into(),
        }
    }

    pub(super) fn member(&mut self) -> &'static str {
        self.pick(&["c", "i", "l", "b1", "b5", "b12", "b33"])
    }
}

fn float_suffix(of: &str) -> &'static str {
    match of {
        "f64" => "",
        "f80" => "l",
        _ => "f",
    }
}
