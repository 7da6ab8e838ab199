//! The operations of C, and the idioms that the middle end turns into an optab.

use super::function::Expr;
use super::maker::Maker;
use super::types::Type;

#[derive(Clone, Copy, PartialEq)]
enum Domain {
    Numbers,
    Integers,
    /// The rest are for scalars only, since C has no `?:` on vectors.
    ScalarNumbers,
    ScalarIntegers,
}

/// The optabs that a form serves, its domain and its text. `#` is the number of bits in an element.
const FORMS: &[(&str, Domain, &str)] = &[
    ("add", Domain::Numbers, "$0 + $1"),
    ("sub", Domain::Numbers, "$0 - $1"),
    ("smul", Domain::Numbers, "$0 * $1"),
    ("sdiv udiv", Domain::Numbers, "$0 / $1"),
    ("neg", Domain::Numbers, "-$0"),
    ("fma", Domain::Numbers, "$0 * $1 + $2"),
    ("fms", Domain::Numbers, "$0 * $1 - $2"),
    ("fnma", Domain::Numbers, "$2 - $0 * $1"),
    ("fnms", Domain::Numbers, "-($0 * $1) - $2"),
    ("smod umod", Domain::Integers, "$0 % $1"),
    ("and", Domain::Integers, "$0 & $1"),
    ("ior", Domain::Integers, "$0 | $1"),
    ("xor", Domain::Integers, "$0 ^ $1"),
    ("andn", Domain::Integers, "$0 & ~$1"),
    ("iorn", Domain::Integers, "$0 | ~$1"),
    ("one_cmpl", Domain::Integers, "~$0"),
    ("ashl vashl", Domain::Integers, "$0 << $1"),
    ("ashr lshr vashr vlshr", Domain::Integers, "$0 >> $1"),
    ("rotl vrotl", Domain::Integers, "$0 << $1 | $0 >> (-$1 & (# - 1))"),
    ("rotr vrotr", Domain::Integers, "$0 >> $1 | $0 << (-$1 & (# - 1))"),
    ("abs", Domain::ScalarNumbers, "$0 < 0 ? -$0 : $0"),
    ("smin umin", Domain::ScalarNumbers, "$0 < $1 ? $0 : $1"),
    ("smax umax", Domain::ScalarNumbers, "$0 < $1 ? $1 : $0"),
    ("sabd uabd", Domain::ScalarNumbers, "$0 > $1 ? $0 - $1 : $1 - $0"),
    ("spaceship", Domain::ScalarNumbers, "$0 == $1 ? 0 : $0 < $1 ? -1 : $0 > $1 ? 1 : 2"),
    ("usadd", Domain::ScalarIntegers, "($T) ($0 + $1) < $0 ? ($T) -1 : ($T) ($0 + $1)"),
    ("ussub", Domain::ScalarIntegers, "$0 > $1 ? $0 - $1 : 0"),
    (
        "ssadd",
        Domain::ScalarIntegers,
        "({ $T r; __builtin_add_overflow ($0, $1, &r) ? ($T) (-($0 < 0) ^ ~(($T) 1 << (# - 1))) : r; })",
    ),
    (
        "sssub",
        Domain::ScalarIntegers,
        "({ $T r; __builtin_sub_overflow ($0, $1, &r) ? ($T) (-($0 < 0) ^ ~(($T) 1 << (# - 1))) : r; })",
    ),
    ("addv4 uaddv4", Domain::ScalarIntegers, "({ $T r; __builtin_add_overflow ($0, $1, &r) ? $2 : r; })"),
    ("subv4 usubv4", Domain::ScalarIntegers, "({ $T r; __builtin_sub_overflow ($0, $1, &r) ? $2 : r; })"),
    ("mulv4 umulv4", Domain::ScalarIntegers, "({ $T r; __builtin_mul_overflow ($0, $1, &r) ? $2 : r; })"),
];
/// These are computed in a type twice as wide.
const WIDE_FORMS: &[(&str, &str)] = &[
    ("smul_highpart umul_highpart", "$0 * $1 >> #"),
    ("savg_floor uavg_floor", "($0 + $1) >> 1"),
    ("savg_ceil uavg_ceil", "($0 + $1 + 1) >> 1"),
    ("smulhrs umulhrs", "(($0 * $1 >> (# - 2)) + 1) >> 1"),
    ("ustrunc sstrunc", "$0 + $1 > ($T) 1 << (# - 1) ? ($T) 1 << (# - 1) : $0 + $1"),
];
const RELATIONS: [&str; 6] = ["$0 == $1", "$0 != $1", "$0 < $1", "$0 <= $1", "$0 > $1", "$0 >= $1"];
const FLOAT_RELATIONS: [&str; 9] = [
    "__builtin_isunordered ($0, $1)",
    "__builtin_islessgreater ($0, $1)",
    "!__builtin_islessgreater ($0, $1)",
    "__builtin_isless ($0, $1)",
    "!__builtin_isless ($0, $1)",
    "__builtin_signbit ($0) != 0",
    "__builtin_isinf ($0)",
    "__builtin_isfinite ($0)",
    "__builtin_isnormal ($0)",
];
const ATOMICS: [&str; 7] = [
    "__atomic_exchange_n (&$0, $1, $2)",
    "__atomic_fetch_add (&$0, $1, $2)",
    "__atomic_fetch_or (&$0, $1, $2) & $1",
    "__atomic_and_fetch (&$0, $1, $2) == 0",
    "__atomic_fetch_nand (&$0, $1, $2)",
    "__atomic_sub_fetch (&$0, $1, $2) < 0",
    "__sync_val_compare_and_swap (&$0, $1, $2)",
];

fn serves(optabs: &str, optab: &str) -> bool {
    optabs.split(' ').any(|name| name == optab)
}

fn arity(form: &str) -> usize {
    (0..3).filter(|number| form.contains(&format!("${number}"))).max().map_or(0, |last| last + 1)
}

impl Domain {
    fn has(self, ty: &Type) -> bool {
        match self {
            Domain::Numbers => ty.bits() > 0,
            Domain::Integers => ty.element().is_integer(),
            Domain::ScalarNumbers => ty.is_scalar(),
            Domain::ScalarIntegers => ty.is_integer(),
        }
    }
}

/// `form` on operands of type `ty`, narrowed again after C's promotions.
pub fn arithmetic(ty: &Type, form: &str, operands: Vec<Expr>) -> Expr {
    let form = form.replace('#', &ty.element().bits().to_string());
    Expr::form(ty, if ty.is_integer() && ty.bits() < 32 { format!("($T) ({form})") } else { form }, operands)
}

impl Maker<'_> {
    /// Any expression with up to `depth` levels of operations.
    pub fn expression(&mut self, ty: &Type, depth: u32) -> Expr {
        let Some(depth) = depth.checked_sub(1).filter(|_| ty.bits() > 0) else { return self.operand(ty) };
        let optab = match (self.dice.below(16), ty) {
            (0..=1, _) => "convert",
            (2..=3, _) => "movcc",
            (4, _) => "cstore",
            (5, _) => return self.call_for(ty, depth).unwrap_or_else(|| self.operand(ty)),
            (6..=8, Type::Vector(..)) => {
                self.dice.pick(&["vec_perm", "vec_perm", "vec_init", "vec_duplicate", "vec_set"])
            }
            (6, _) if self.function.repeat.is_none() => self.dice.pick(&["vec_extract", "atomic"]),
            (7, _) => self.dice.pick(WIDE_FORMS).0,
            _ => self.dice.pick(FORMS).0,
        };
        let optab = optab.split(' ').next().unwrap_or(optab);
        self.operation(optab, ty, &mut Vec::new(), depth)
            .unwrap_or_else(|| self.expression_or_less(ty, depth + 1))
    }

    fn expression_or_less(&mut self, ty: &Type, depth: u32) -> Expr {
        let depth = self.dice.below(depth as usize + 1) as u32;
        self.expression(ty, if self.dice.remaining() == 0 { 0 } else { depth })
    }

    /// The next of the operands that are `given`, or else a new one.
    fn next(&mut self, ty: &Type, given: &mut Vec<Expr>, depth: u32) -> Expr {
        match given.first() {
            Some(first) if first.ty.lanes() == ty.lanes() => given.remove(0).converted(ty),
            Some(first) if first.ty.is_scalar() => splat(ty, given.remove(0)),
            _ => self.expression_or_less(ty, depth),
        }
    }

    /// C that asks for an optab. `None` if there is no such C for the type.
    pub fn operation(&mut self, optab: &str, ty: &Type, given: &mut Vec<Expr>, depth: u32) -> Option<Expr> {
        if let Some((.., form)) =
            FORMS.iter().find(|(optabs, domain, _)| serves(optabs, optab) && domain.has(ty))
        {
            let is_given = given.len() > 1;
            let mut operands: Vec<Expr> = (0..arity(form)).map(|_| self.next(ty, given, depth)).collect();
            if (form.contains("<< $1") || form.contains(">> $1")) && !is_given && !self.dice.one_in(3) {
                let count = self.dice.below(ty.element().bits() as usize) as i64;
                operands[1] =
                    if self.dice.one_in(4) { self.parameter(&self.words.int()) } else { self.int(count) };
            }
            return Some(arithmetic(ty, form, operands));
        }
        if let Some((_, form)) =
            WIDE_FORMS.iter().find(|(optabs, _)| serves(optabs, optab) && ty.is_integer())
        {
            let wide = self.words.integer(2 * ty.bits(), ty.is_signed());
            let operands = [(); 2].map(|()| self.next(ty, given, depth).converted(&wide));
            return Some(
                Expr::form(&wide, form.replace('#', &ty.bits().to_string()), operands).converted(ty),
            );
        }
        if let Some(inner) = optab.strip_prefix("cond_len_").or(optab.strip_prefix("cond_")) {
            let chosen = self.operation(inner, ty, given, depth)?;
            return self.operation("movcc", ty, &mut vec![chosen], 0);
        }
        Some(match optab {
            "mov" | "movmisalign" => self.next(ty, given, 0),
            "convert" | "sext" | "zext" | "trunc" | "sfix" | "ufix" | "sfloat" | "ufloat" => {
                let from = given
                    .first()
                    .map_or_else(|| ty.with_element(&self.any_scalar_type()), |first| first.ty.clone());
                self.next(&from, given, depth).converted(ty)
            }
            "cstore" | "cbranch" | "vec_cmp" | "vec_cmpu" if ty.is_scalar() => {
                let truth = self.condition(depth).converted(ty);
                if self.dice.one_in(3) { arithmetic(ty, "-$0", vec![truth]) } else { truth }
            }
            "cstore" | "vec_cmp" | "vec_cmpu" => self.mask(ty, depth).punned(ty),
            "movcc" | "vcond" | "vcondu" | "vcond_mask" => {
                let choices = [(); 2].map(|()| self.next(ty, given, depth));
                let condition = if ty.is_scalar() { self.condition(depth) } else { self.mask(ty, depth) };
                self.select(condition, choices)
            }
            _ if optab.starts_with("atomic") && ty.is_integer() => {
                let model = self.dice.below(6) as i64;
                let operands = [self.memory(ty), self.expression_or_less(ty, depth), self.int(model)];
                Expr::form(ty, self.dice.pick(&ATOMICS), operands)
            }
            _ if optab.starts_with("vec_") => return self.lane_operation(optab, ty, given, depth),
            _ => return self.named_call(optab, ty, given, depth),
        })
    }

    /// A builtin of the optab's name, as `sqrt`, `lrint` and `popcount` have.
    fn named_call(&mut self, optab: &str, ty: &Type, given: &mut Vec<Expr>, depth: u32) -> Option<Expr> {
        let (name, words) = (format!("__builtin_{optab}"), self.words);
        let wanted = given.first().map_or(ty, |first| &first.ty).clone();
        let is_alike = |other: &Type| other.bits() == wanted.bits() && other.is_float() == wanted.is_float();
        let builtins =
            words.generic_builtins.iter().flatten().filter(|builtin| builtin.name.starts_with(&name));
        let builtin = builtins
            .filter(|builtin| builtin.parameters.first().is_some_and(is_alike))
            .min_by_key(|builtin| builtin.name.len())?;
        let arguments =
            builtin.parameters.iter().map(|parameter| self.next(parameter, given, depth)).collect();
        let call = Expr::call(&builtin.result, &builtin.name, arguments);
        // One that tests something gives any number but zero, and is vectorized only where that does not matter.
        Some(if call.ty.is_integer() && self.dice.one_in(3) {
            arithmetic(&call.ty.clone(), "-($0 != 0)", vec![call])
        } else {
            call
        })
    }

    fn lane_operation(&mut self, optab: &str, ty: &Type, given: &mut Vec<Expr>, depth: u32) -> Option<Expr> {
        if optab == "vec_extract" {
            let whole = if ty.is_scalar() { ty.vector(2 << self.dice.below(5)) } else { ty.clone() };
            let operands = [self.next(&whole, given, depth), self.lane_number(&whole)];
            return Some(Expr::form(ty.element(), "$0[$1]", operands)).filter(|_| ty.is_scalar());
        }
        let (element, lanes) = (ty.element(), ty.lanes()?);
        Some(match optab {
            "vec_duplicate" => splat(ty, self.next(element, given, depth)),
            "vec_init" => {
                let few: Vec<Expr> = (0..1 + self.dice.below(4)).map(|_| self.operand(element)).collect();
                let is_periodic = self.dice.one_in(2);
                let lane = |lane: usize| {
                    few[if is_periodic { lane % few.len() } else { self.dice.below(few.len()) }].clone()
                };
                Expr::list(ty, ["($T) { ", " }"], (0..lanes as usize).map(lane).collect())
            }
            "vec_set" => {
                let operands =
                    [self.expression_or_less(ty, depth), self.lane_number(ty), self.operand(element)];
                Expr::form(ty, "({ $T r = $0; r[$1] = $2; r; })", operands)
            }
            "vec_perm" if self.dice.one_in(4) => {
                let selector = self.variable(&self.words.integer_like(ty, true));
                Expr::form(
                    ty,
                    "__builtin_shuffle ($0, $1, $2)",
                    [self.next(ty, given, depth), self.operand(ty), selector],
                )
            }
            "vec_perm" => {
                let from =
                    element.vector(self.dice.pick(&[lanes, lanes, lanes, lanes * 2, lanes.div_ceil(2)]));
                let (sources, count) = ([(); 2].map(|()| self.next(&from, given, depth)), 2 * from.lanes()?);
                let (start, step, period) = (
                    self.dice.below(count as usize) as u32,
                    self.dice.below(4) as u32,
                    1 << self.dice.below(4),
                );
                let shape = self.dice.below(5);
                let lane = |lane: u32| match shape {
                    0 => start + lane * step,
                    1 => lane ^ start,
                    2 => lane / period + lane % period * lanes + start / 2,
                    3 => lane + lanes * (start >> (lane % 8) & 1),
                    _ => self.dice.below(count as usize) as u32,
                };
                shuffle(ty, sources, (0..lanes).map(lane).map(|lane| i64::from(lane % count)))
            }
            _ => return None,
        })
    }

    fn lane_number(&mut self, vector: &Type) -> Expr {
        let inside = self.dice.below(vector.lanes().unwrap_or(1) as usize) as i64;
        if self.dice.one_in(2) {
            self.int(inside)
        } else {
            {
                let ty = self.any_integer_type();
                self.operand(&ty)
            }
        }
    }

    pub fn comparison(&mut self, left: Expr, right: Expr) -> Expr {
        let forms = if left.ty.is_float() && self.dice.one_in(2) { &FLOAT_RELATIONS[..] } else { &RELATIONS };
        let ty = if left.ty.is_scalar() { self.words.int() } else { self.words.integer_like(&left.ty, true) };
        Expr::form(&ty, self.dice.pick(forms), [left, right])
    }

    pub fn condition(&mut self, depth: u32) -> Expr {
        let is_about_counter = self.function.repeat.is_some() && self.dice.one_in(3);
        let (ty, edge) = (self.any_scalar_type(), self.dice.below(8) as i64);
        let [left, right] = match is_about_counter {
            true => [self.counter(), self.int(edge)],
            false if depth == 0 => [self.variable(&ty), self.operand(&ty)],
            false => [(); 2].map(|()| self.expression_or_less(&ty, depth)),
        };
        self.comparison(left, right)
    }

    fn mask(&mut self, vector: &Type, depth: u32) -> Expr {
        let [left, right] = [(); 2].map(|()| self.expression_or_less(vector, depth));
        self.comparison(left, right)
    }

    /// For vectors, each lane of the condition is all ones or zero.
    pub fn select(&mut self, condition: Expr, [then, otherwise]: [Expr; 2]) -> Expr {
        let ty = then.ty.clone();
        if condition.ty.lanes().is_none() {
            return Expr::form(&ty, "$0 ? $1 : $2", [condition, then, otherwise]);
        }
        let bits = self.words.integer_like(&ty, true);
        Expr::form(
            &bits,
            "($0 & $1) | (~$0 & $2)",
            [condition.converted(&bits), then.punned(&bits), otherwise.punned(&bits)],
        )
        .punned(&ty)
    }
}

pub fn splat(vector: &Type, scalar: Expr) -> Expr {
    Expr::form(vector, "$0 - ($T) { 0 }", [Expr::form(vector.element(), "($T) $0", [scalar])])
}

pub fn shuffle(ty: &Type, sources: [Expr; 2], lanes: impl Iterator<Item = i64>) -> Expr {
    let lanes: String = lanes.map(|lane| format!(", {lane}")).collect();
    Expr::form(ty, format!("__builtin_shufflevector ($0, $1{lanes})"), sources)
}
