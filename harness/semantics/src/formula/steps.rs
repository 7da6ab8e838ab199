//! The operations of a formula as C statements.
//!
//! Each has a variable of its own, so that the front end cannot fold it into the next. Integers are unsigned, and are
//! cast where an operation is signed.

use std::fmt::Write;

use insnfuzz_meaning::{Bits, Format, Interpreter, Layout, State, Value, is_shift};
use insnfuzz_rtl::{Code, Mode, Rtx};

/// In a form, `$0` is an operand, `%0` that operand as a signed integer, and `#` its bits. `@` ends the name of a
/// built-in function for its type. `$W` and `%W` are the types of twice the width.
const FORMS: &[(&[Code], &str)] = &[
    (&[Code::PLUS], "$0 + $1"),
    (&[Code::MINUS], "$0 - $1"),
    (&[Code::MULT], "1u * $0 * $1"),
    (&[Code::NEG], "-$0"),
    (&[Code::NOT], "~$0"),
    (&[Code::AND], "$0 & $1"),
    (&[Code::IOR], "$0 | $1"),
    (&[Code::XOR], "$0 ^ $1"),
    (&[Code::DIV], "%0 / %1"),
    (&[Code::MOD], "%0 % %1"),
    (&[Code::UDIV], "$0 / $1"),
    (&[Code::UMOD], "$0 % $1"),
    (&[Code::ASHIFT], "$0 << $1"),
    (&[Code::LSHIFTRT], "$0 >> $1"),
    (&[Code::ASHIFTRT], "%0 >> $1"),
    (&[Code::ROTATE], "$0 << $1 | $0 >> (-$1 & (# - 1))"),
    (&[Code::ROTATERT], "$0 >> $1 | $0 << (-$1 & (# - 1))"),
    (&[Code::SMIN], "%0 < %1 ? %0 : %1"),
    (&[Code::SMAX], "%0 > %1 ? %0 : %1"),
    (&[Code::UMIN], "$0 < $1 ? $0 : $1"),
    (&[Code::UMAX], "$0 > $1 ? $0 : $1"),
    (&[Code::ABS], "%0 < 0 ? -$0 : $0"),
    (&[Code::SMUL_HIGHPART], "(%W) %0 * %1 >> #"),
    (&[Code::UMUL_HIGHPART], "($W) $0 * $1 >> #"),
    (&[Code::US_PLUS], "($U) ($0 + $1) | -($U) (($U) ($0 + $1) < $0)"),
    (&[Code::US_MINUS], "$0 > $1 ? $0 - $1 : 0"),
    (&[Code::SS_PLUS], "__builtin_add_overflow_p (%0, %1, %0) ? (($U) -1 >> 1) + (%0 < 0) : $0 + $1"),
    (&[Code::SS_MINUS], "__builtin_sub_overflow_p (%0, %1, %0) ? (($U) -1 >> 1) + (%0 < 0) : $0 - $1"),
    (&[Code::BSWAP], "__builtin_bswap# ($0)"),
    (&[Code::POPCOUNT], "__builtin_popcount@ ($0)"),
    (&[Code::PARITY], "__builtin_parity@ ($0)"),
    (&[Code::CTZ], "__builtin_ctz@ ($0)"),
    (&[Code::FFS], "__builtin_ffs@ ($0)"),
    (&[Code::CLZ], "__builtin_clz@ ($0) - (# < 32 ? 32 - # : 0)"),
    (&[Code::CLRSB], "__builtin_clrsb@ (%0) - (# < 32 ? 32 - # : 0)"),
    (&[Code::SIGN_EXTEND, Code::FLOAT], "%0"),
    (&[Code::ZERO_EXTEND, Code::UNSIGNED_FLOAT, Code::TRUNCATE], "$0"),
    (&[Code::ZERO_EXTRACT], "$0 >> $2 & ($U) -1 >> (# - $1)"),
    (&[Code::SIGN_EXTRACT], "(%U) ($0 << (# - $1 - $2)) >> (# - $1)"),
    (&[Code::EQ], "$0 == $1"),
    (&[Code::NE], "$0 != $1"),
    (&[Code::LT], "%0 < %1"),
    (&[Code::LE], "%0 <= %1"),
    (&[Code::GT], "%0 > %1"),
    (&[Code::GE], "%0 >= %1"),
    (&[Code::LTU], "$0 < $1"),
    (&[Code::LEU], "$0 <= $1"),
    (&[Code::GTU], "$0 > $1"),
    (&[Code::GEU], "$0 >= $1"),
];
/// These come first where the first operand is a float.
const FLOAT_FORMS: &[(&[Code], &str)] = &[
    (&[Code::MULT], "$0 * $1"),
    (&[Code::ABS], "__builtin_fabs@ ($0)"),
    (&[Code::SQRT], "__builtin_sqrt@ ($0)"),
    (&[Code::FMA], "__builtin_fma@ ($0, $1, $2)"),
    (&[Code::COPYSIGN], "__builtin_copysign@ ($0, $1)"),
    (&[Code::FLOAT_EXTEND, Code::FLOAT_TRUNCATE, Code::UNSIGNED_FIX], "$0"),
    (&[Code::FIX], "(%T) $0"),
    (&[Code::UNORDERED], "__builtin_isunordered ($0, $1)"),
    (&[Code::ORDERED], "!__builtin_isunordered ($0, $1)"),
    (&[Code::LTGT], "$0 < $1 || $0 > $1"),
    (&[Code::UNEQ], "!__builtin_islessgreater ($0, $1)"),
    (&[Code::UNLT], "!__builtin_isgreaterequal ($0, $1)"),
    (&[Code::UNLE], "!__builtin_isgreater ($0, $1)"),
    (&[Code::UNGT], "!__builtin_islessequal ($0, $1)"),
    (&[Code::UNGE], "!__builtin_isless ($0, $1)"),
];
/// C has these for whole vectors too.
const WHOLE: &[Code] = &[
    Code::PLUS,
    Code::MINUS,
    Code::NEG,
    Code::NOT,
    Code::AND,
    Code::IOR,
    Code::XOR,
    Code::ASHIFT,
    Code::LSHIFTRT,
];

pub struct Writer<'a> {
    pub interpreter: Interpreter<'a>,
    pub integer_bits: u32,
    pub suffix: &'a str,
    pub types: String,
    pub body: String,
    pub variables: Vec<(Rtx, String)>,
}

pub fn scalar_type(layout: Layout, is_signed: bool) -> String {
    format!(
        "{}{}",
        if layout.float.is_some() {
            'f'
        } else if is_signed {
            'i'
        } else {
            'u'
        },
        layout.bits
    )
}

fn scalar_literal(bits: Bits, layout: Layout) -> String {
    let Some(format) = layout.float else {
        let (high, low) = ((bits.value >> 64) as u64, bits.value as u64);
        return match (high, low) {
            (0, ..1024) => low.to_string(),
            (0, _) => format!("{low:#x}"),
            _ => format!("(u128) {high:#x} << 64 | {low:#x}"),
        };
    };
    let (value, suffix) =
        (format.decode(bits).unwrap_or(f64::NAN), if format == Format::Single { "f" } else { "" });
    let sign = if bits.value >> (layout.bits - 1) != 0 { "-" } else { "" };
    match value.abs() {
        magnitude if magnitude.is_nan() => format!("{sign}__builtin_nan{suffix} (\"\")"),
        f64::INFINITY => format!("{sign}__builtin_inf{suffix} ()"),
        magnitude => format!("{sign}{magnitude:e}"),
    }
}

pub fn literal(value: &Value, layout: Layout) -> String {
    let lanes: Vec<String> =
        (0..layout.lanes).map(|lane| scalar_literal(value.lane(lane, layout.bits), layout)).collect();
    if layout.lanes == 1 { lanes.concat() } else { format!("{{ {} }}", lanes.join(", ")) }
}

impl Writer<'_> {
    pub fn layout(&self, mode: Mode) -> Option<Layout> {
        Layout::of(self.interpreter.arena, mode).ok()
    }

    /// A vector is never signed.
    pub fn ty(&mut self, layout: Layout, is_signed: bool) -> String {
        if layout.lanes == 1 {
            return scalar_type(layout, is_signed);
        }
        let element = scalar_type(layout, false);
        let name = format!("v{}{element}_{}", layout.lanes, self.suffix).trim_end_matches('_').to_owned();
        let definition =
            format!("typedef {element} {name} __attribute__ ((vector_size ({})));\n", layout.bytes());
        self.types.extend((!self.types.contains(&definition)).then_some(definition));
        name
    }

    fn new_name(&self) -> String {
        format!("t{}", self.body.lines().count() + 1)
    }

    pub fn define(&mut self, layout: Layout, value: &str) -> String {
        let (ty, name) = (self.ty(layout, false), self.new_name());
        _ = writeln!(self.body, "  {ty} {name} = {value};");
        name
    }

    /// Defines a vector a lane at a time. `lane` may use `k`.
    fn define_lanes(&mut self, layout: Layout, lane: &str) -> String {
        let (ty, name) = (self.ty(layout, false), self.new_name());
        _ = writeln!(
            self.body,
            "  {ty} {name};\n  for (int k = 0; k < {}; k++)\n    {name}[k] = {lane};",
            layout.lanes
        );
        name
    }

    pub fn variable(&mut self, x: Rtx, otherwise: Mode) -> Option<String> {
        let arena = self.interpreter.arena;
        if let Some((_, name)) =
            self.variables.iter().find(|(known, _)| arena.equal(*known, x) && arena.mode(x) != Mode::VOID)
        {
            return Some(name.clone());
        }
        let name = self.compute(x, self.interpreter.mode_or(x, otherwise))?;
        self.variables.push((x, name.clone()));
        Some(name)
    }

    fn compute(&mut self, x: Rtx, mode: Mode) -> Option<String> {
        let (arena, code, layout) =
            (self.interpreter.arena, self.interpreter.arena.code(x), self.layout(mode)?);
        let (operand, element) = (|index| arena.xexp(x, index), arena.modes().info(mode).inner);
        let value = match code {
            Code::CONST_INT | Code::CONST_WIDE_INT | Code::CONST_DOUBLE | Code::CONST_VECTOR => {
                literal(&self.interpreter.value(&mut State::default(), x, mode).ok()?, layout)
            }
            Code::IF_THEN_ELSE if layout.lanes == 1 => {
                let [condition, then, otherwise] = [0, 1, 2].map(|index| self.variable(operand(index), mode));
                format!("{} ? {} : {}", condition?, then?, otherwise?)
            }
            Code::SUBREG => {
                let (whole, inner, byte) = (
                    self.variable(operand(0), Mode::VOID)?,
                    self.layout(arena.mode(operand(0)))?,
                    arena.subreg_byte(x)?.0,
                );
                match (inner.lanes + layout.lanes, inner.float.or(layout.float), byte) {
                    (2, None, 0) => whole,
                    (2, None, _) => format!("{whole} >> {}", 8 * byte),
                    _ => {
                        let (from, to, parts) =
                            (self.ty(inner, false), self.ty(layout, false), inner.bytes() / layout.bytes());
                        format!(
                            "((union {{ {from} whole; {to} parts[{parts}]; }}) {{ {whole} }}).parts[{}]",
                            byte as u32 / layout.bytes()
                        )
                    }
                }
            }
            Code::VEC_DUPLICATE | Code::VEC_CONCAT | Code::VEC_SELECT | Code::VEC_MERGE => {
                let sources: Vec<Rtx> =
                    arena.children(x).take(if code == Code::VEC_SELECT { 1 } else { 2 }).collect();
                let mut lanes = Vec::new();
                for source in sources {
                    let (name, count) = (
                        self.variable(source, element)?,
                        self.layout(self.interpreter.mode_or(source, element))?.lanes,
                    );
                    lanes.extend(
                        (0..count)
                            .map(|lane| if count == 1 { name.clone() } else { format!("{name}[{lane}]") }),
                    );
                }
                let chosen = |lane: usize| match code {
                    Code::VEC_SELECT => lanes.get(arena.int(arena.children(operand(1)).nth(lane)?)? as usize),
                    Code::VEC_MERGE => {
                        lanes.get(lane + lanes.len() / 2 * (!arena.int(operand(2))? >> lane & 1) as usize)
                    }
                    _ => lanes.get(lane % lanes.len()),
                };
                let chosen: Vec<&str> =
                    (0..layout.lanes as usize).map(|lane| Some(&chosen(lane)?[..])).collect::<Option<_>>()?;
                if layout.lanes == 1 { chosen.concat() } else { format!("{{ {} }}", chosen.join(", ")) }
            }
            _ => return self.operate(x, mode),
        };
        Some(self.define(layout, &value))
    }

    fn operate(&mut self, x: Rtx, mode: Mode) -> Option<String> {
        let (arena, code, layout) =
            (self.interpreter.arena, self.interpreter.arena.code(x), self.layout(mode)?);
        let is_comparison = arena.codes().class(code).is_comparison();
        let own = arena
            .children(x)
            .map(|operand| arena.mode(operand))
            .take(1 + usize::from(is_comparison))
            .find(|&own| own != Mode::VOID);
        let own_mode = own.or((!is_comparison).then_some(mode))?;
        let own = self.layout(own_mode)?;
        let forms = FLOAT_FORMS.iter().filter(|_| own.float.is_some()).chain(FORMS);
        let mut form = forms.into_iter().find(|(codes, _)| codes.contains(&code))?.1.to_owned();
        let is_bitwise = matches!(code, Code::AND | Code::IOR | Code::XOR | Code::NOT);
        let lacks_type =
            form.contains('W') && 2 * own.bits > self.integer_bits || form.contains('@') && own.bits > 64;
        if lacks_type
            || code == Code::BSWAP && own.bits == 8
            || layout.float.is_some() && (is_bitwise || is_comparison || code == Code::FIX)
        {
            return None;
        }
        let is_whole = layout.lanes == 1 || WHOLE.contains(&code);
        for (index, operand) in arena.children(x).enumerate() {
            let is_count =
                index > 0 && (is_shift(code) || matches!(code, Code::ZERO_EXTRACT | Code::SIGN_EXTRACT));
            let name = match arena.int(operand).filter(|_| is_count) {
                Some(count) => count.to_string(),
                None => self.variable(operand, arena.modes().info(own_mode).inner)?,
            };
            let is_vector = arena.modes().class(arena.mode(operand)).is_vector();
            let name = if is_vector && !is_whole {
                name + "[k]"
            } else if is_count && !is_vector && layout.lanes > 1 {
                format!("(u8) {name}")
            } else {
                name
            };
            let signed = if own.float.is_some() { name.clone() } else { format!("(%U) {name}") };
            form = form.replace(&format!("${index}"), &name).replace(&format!("%{index}"), &signed);
        }
        let suffix = match (own.float, own.bits) {
            (Some(Format::Single), _) => "f",
            (None, 64) => "ll",
            _ => "",
        };
        for (mark, of) in [('U', own), ('T', layout), ('W', Layout { bits: 2 * own.bits, ..own })] {
            form = form
                .replace(&format!("${mark}"), &scalar_type(of, false))
                .replace(&format!("%{mark}"), &scalar_type(of, true));
        }
        let form = form.replace('#', &own.bits.to_string()).replace('@', suffix);
        Some(match is_whole {
            true => self.define(layout, &form),
            false => self.define_lanes(layout, &if is_comparison { format!("-({form})") } else { form }),
        })
    }
}
