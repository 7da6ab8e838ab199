//! The types of generated C, and its arithmetic. An operation that would be undefined, or whose result could depend
//! on the target, gives `None`.

/// An integer as its value, or for `u128` as its bits. A float in units of [`FLOAT_UNIT`].
pub(super) type Value = i128;

/// Floats are multiples of its reciprocal, and no operation may round. So neither excess precision, nor fused
/// multiplication, nor the format of `long double` can change a result.
pub(super) const FLOAT_UNIT: Value = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Signed,
    Unsigned,
    Bool,
    /// Its values, in units, have so many significant bits and stay below two to the type's `bits`.
    Float {
        precision: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Type {
    pub name: &'static str,
    pub kind: Kind,
    pub bits: u32,
}

pub(super) const fn signed(name: &'static str, bits: u32) -> Type {
    Type { name, kind: Kind::Signed, bits }
}

pub(super) const fn unsigned(name: &'static str, bits: u32) -> Type {
    Type { name, kind: Kind::Unsigned, bits }
}

const fn float(name: &'static str, precision: u32, bits: u32) -> Type {
    Type { name, kind: Kind::Float { precision }, bits }
}

pub(super) const I8: Type = signed("i8", 8);
pub(super) const U8: Type = unsigned("u8", 8);
pub(super) const I32: Type = signed("i32", 32);
pub(super) const U32: Type = unsigned("u32", 32);
pub(super) const I64: Type = signed("i64", 64);
pub(super) const U64: Type = unsigned("u64", 64);
pub(super) const BOOL: Type = Type { name: "u1", kind: Kind::Bool, bits: 1 };
/// Those that every target has, the commonest first.
pub(super) const INTEGERS: [Type; 8] = [I32, U32, I64, U64, I8, U8, signed("i16", 16), unsigned("u16", 16)];
pub(super) const WIDE: [Type; 2] = [signed("i128", 128), unsigned("u128", 128)];
pub(super) const FLOATS: [Type; 4] =
    [float("f64", 53, 62), float("f32", 24, 62), float("fld", 53, 62), float("f16", 11, 23)];

impl Type {
    pub fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float { .. })
    }

    /// As a lane of a vector.
    pub fn bytes(self) -> usize {
        match self.kind {
            Kind::Float { precision } => {
                if precision > 24 {
                    8
                } else {
                    4
                }
            }
            _ => self.bits as usize / 8,
        }
    }

    /// What C computes in when it is given this type.
    pub fn promoted(self) -> Type {
        if self.bits < I32.bits && !self.is_float() { I32 } else { self }
    }

    /// An integer type of the same size.
    pub fn with_kind(self, kind: Kind) -> Type {
        let is_it = |other: &Type| other.kind == kind && other.bytes() == self.bytes();
        INTEGERS.into_iter().chain(WIDE).find(is_it).unwrap_or(U8)
    }

    /// An integer cut to this type, as GCC defines it.
    pub fn wrap(self, value: Value) -> Value {
        let spare = Value::BITS - self.bits;
        match self.kind {
            Kind::Bool => (value != 0).into(),
            Kind::Unsigned => ((value as u128) << spare >> spare) as Value,
            _ => value << spare >> spare,
        }
    }

    /// The exact result of arithmetic in this type.
    pub fn fit(self, value: Value) -> Option<Value> {
        match self.kind {
            Kind::Float { precision } => {
                let size = value.unsigned_abs();
                let significand = size.checked_shr(size.trailing_zeros()).unwrap_or(0);
                (size >> self.bits == 0 && significand >> precision == 0).then_some(value)
            }
            Kind::Signed => (self.wrap(value) == value).then_some(value),
            _ => Some(self.wrap(value)),
        }
    }

    pub fn convert(self, from: Type, value: Value) -> Option<Value> {
        match (from.is_float(), self.is_float()) {
            (true, true) => self.fit(value),
            (false, true) => {
                self.fit(value.checked_mul(FLOAT_UNIT).filter(|_| value >= 0 || from.kind == Kind::Signed)?)
            }
            (true, false) if self.kind != Kind::Bool => {
                let whole = value / FLOAT_UNIT;
                (self.wrap(whole) == whole && (whole >= 0 || self.kind == Kind::Signed)).then_some(whole)
            }
            _ => Some(self.wrap(value)),
        }
    }

    pub fn is_less(self, a: Value, b: Value) -> bool {
        if self.kind == Kind::Unsigned { (a as u128) < b as u128 } else { a < b }
    }

    pub fn compare(self, relation: &str, a: Value, b: Value) -> bool {
        match relation {
            "==" => a == b,
            "!=" => a != b,
            "<" => self.is_less(a, b),
            ">" => self.is_less(b, a),
            "<=" => !self.is_less(b, a),
            _ => !self.is_less(a, b),
        }
    }

    /// A binary operator of C, on operands of this type and without promotion.
    pub fn operate(self, operator: &str, a: Value, b: Value) -> Option<Value> {
        let (wraps, count) =
            (self.kind == Kind::Unsigned, u32::try_from(b).ok().filter(|&count| count < self.bits));
        let (x, y) = (a as u128, b as u128);
        let whole =
            |product: Value, divisor: Value| (product.checked_rem(divisor)? == 0).then(|| product / divisor);
        self.fit(match operator {
            "*" if self.is_float() => whole(a.checked_mul(b)?, FLOAT_UNIT)?,
            "/" if self.is_float() => whole(a * FLOAT_UNIT, b)?,
            "+" if wraps => a.wrapping_add(b),
            "-" if wraps => a.wrapping_sub(b),
            "*" if wraps => a.wrapping_mul(b),
            "/" if wraps => x.checked_div(y)? as Value,
            "%" if wraps => x.checked_rem(y)? as Value,
            "<<" if wraps => a << count?,
            ">>" if wraps => (x >> count?) as Value,
            "+" => a.checked_add(b)?,
            "-" => a.checked_sub(b)?,
            "*" => a.checked_mul(b)?,
            "/" => a.checked_div(b)?,
            "%" => self.fit(a.checked_div(b)?).map(|_| a % b)?,
            "<<" => count.filter(|&count| a >= 0 && count < a.leading_zeros()).map(|count| a << count)?,
            ">>" => a >> count?,
            "&" => a & b,
            "|" => a | b,
            "& ~" => a & !b,
            "| ~" => a | !b,
            _ => a ^ b,
        })
    }

    pub fn literal(self, value: Value) -> String {
        let (name, sign) = (self.name, if value < 0 { "-" } else { "" });
        match self.kind {
            Kind::Float { .. } => {
                format!("({name}) {sign}{:#x}p-{}", value.unsigned_abs(), FLOAT_UNIT.ilog2())
            }
            _ if value.unsigned_abs() < 1 << 31 => format!("({name}) {value}"),
            _ if self.bits <= 64 => format!("({name}) {:#x}ull", value as u64),
            _ => format!("({name}) ((u128) {:#x}ull << 64 | {:#x}ull)", (value >> 64) as u64, value as u64),
        }
    }
}
