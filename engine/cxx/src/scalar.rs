//! Machine values. Each is held in 64 bits, extended as its type says.

/// The arithmetic types of an LP64 host. `long long` is `long`, and `float` is `double`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord, Default)]
pub enum Scalar {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    #[default]
    U64,
    F64,
}

impl Scalar {
    pub(crate) const ALL: [Scalar; 10] = {
        use Scalar::*;
        [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F64]
    };

    #[inline]
    pub fn size(self) -> u32 {
        match self {
            Scalar::Bool | Scalar::I8 | Scalar::U8 => 1,
            Scalar::I16 | Scalar::U16 => 2,
            Scalar::I32 | Scalar::U32 => 4,
            Scalar::I64 | Scalar::U64 | Scalar::F64 => 8,
        }
    }

    #[inline]
    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    /// Keeps the bits that the type has, and extends them.
    #[inline]
    pub fn wrap(self, bits: u64) -> u64 {
        let unused = 64 - 8 * self.size();
        if self.is_signed() { ((bits << unused) as i64 >> unused) as u64 } else { bits << unused >> unused }
    }

    /// Whether every value of `other` has the same 64 bits as a value of this type.
    pub(crate) fn contains(self, other: Scalar) -> bool {
        if self == other || self == Scalar::F64 || other == Scalar::F64 {
            return self == other;
        }
        let wider = self.size() > other.size() && (self.is_signed() || !other.is_signed());
        self.size() == 8 || other == Scalar::Bool || wider
    }

    #[inline]
    pub(crate) fn convert(self, from: Scalar, bits: u64) -> u64 {
        match (from, self) {
            (Scalar::F64, Scalar::F64) => bits,
            (Scalar::F64, Scalar::Bool) => u64::from(f64::from_bits(bits) != 0.0),
            (Scalar::F64, Scalar::U64) => f64::from_bits(bits) as u64,
            (Scalar::F64, _) => self.wrap(f64::from_bits(bits) as i64 as u64),
            (Scalar::U64, Scalar::F64) => (bits as f64).to_bits(),
            (_, Scalar::F64) => (bits as i64 as f64).to_bits(),
            (_, Scalar::Bool) => u64::from(bits != 0),
            _ => self.wrap(bits),
        }
    }
}
