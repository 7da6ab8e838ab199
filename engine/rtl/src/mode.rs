//! Machine modes, as one compiler has them under one set of flags.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A machine mode, by cc1's own number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Mode(pub u16);

impl Mode {
    pub const VOID: Mode = Mode(0);
    pub const BLK: Mode = Mode(1);

    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// `self.0 + self.1 * x`, where `x` is known only when the program runs (GCC's `poly_int`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Poly(pub i64, pub i64);

impl Poly {
    pub fn constant(self) -> Option<i64> {
        (self.1 == 0).then_some(self.0)
    }
}

impl From<i64> for Poly {
    fn from(value: i64) -> Poly {
        Poly(value, 0)
    }
}

impl fmt::Display for Poly {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.constant() {
            Some(value) => write!(f, "{value}"),
            None => write!(f, "[{}, {}]", self.0, self.1),
        }
    }
}

/// GCC's `mode_class`, in its order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ModeClass {
    #[default]
    Random,
    Cc,
    Int,
    PartialInt,
    Fract,
    Ufract,
    Accum,
    Uaccum,
    Float,
    DecimalFloat,
    ComplexInt,
    ComplexFloat,
    VectorBool,
    VectorInt,
    VectorFract,
    VectorUfract,
    VectorAccum,
    VectorUaccum,
    VectorFloat,
    Opaque,
}

impl ModeClass {
    /// The class that GCC spells `name`, such as `MODE_INT`.
    pub fn from_name(name: &str) -> Option<ModeClass> {
        Some(match name.strip_prefix("MODE_")? {
            "RANDOM" => Self::Random,
            "CC" => Self::Cc,
            "INT" => Self::Int,
            "PARTIAL_INT" => Self::PartialInt,
            "FRACT" => Self::Fract,
            "UFRACT" => Self::Ufract,
            "ACCUM" => Self::Accum,
            "UACCUM" => Self::Uaccum,
            "FLOAT" => Self::Float,
            "DECIMAL_FLOAT" => Self::DecimalFloat,
            "COMPLEX_INT" => Self::ComplexInt,
            "COMPLEX_FLOAT" => Self::ComplexFloat,
            "VECTOR_BOOL" => Self::VectorBool,
            "VECTOR_INT" => Self::VectorInt,
            "VECTOR_FRACT" => Self::VectorFract,
            "VECTOR_UFRACT" => Self::VectorUfract,
            "VECTOR_ACCUM" => Self::VectorAccum,
            "VECTOR_UACCUM" => Self::VectorUaccum,
            "VECTOR_FLOAT" => Self::VectorFloat,
            "OPAQUE" => Self::Opaque,
            _ => return None,
        })
    }

    pub fn is_vector(self) -> bool {
        (Self::VectorBool as u8..=Self::VectorFloat as u8).contains(&(self as u8))
    }

    pub fn is_scalar_int(self) -> bool {
        matches!(self, Self::Int | Self::PartialInt)
    }

    pub fn is_scalar_float(self) -> bool {
        matches!(self, Self::Float | Self::DecimalFloat)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModeInfo {
    /// Without the `mode` suffix: `SI`.
    pub name: String,
    pub class: ModeClass,
    /// In bytes.
    pub size: Poly,
    /// In bits.
    pub precision: Poly,
    pub nunits: Poly,
    /// The mode of an element; a scalar's is itself.
    pub inner: Mode,
    /// VOID for the widest.
    pub wider: Mode,
    /// In bits, as `GET_MODE_ALIGNMENT`.
    pub alignment: u32,
    /// The name of a scalar float's `real_format`, such as `ieee_single`.
    pub real_format: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<ModeInfo>", into = "Vec<ModeInfo>")]
pub struct Modes {
    table: Vec<ModeInfo>,
    by_name: FxHashMap<Box<[u8]>, Mode>,
}

impl From<Vec<ModeInfo>> for Modes {
    fn from(table: Vec<ModeInfo>) -> Modes {
        let numbered = table.iter().zip(0..=u16::MAX);
        let by_name = numbered.map(|(info, number)| (info.name.as_bytes().into(), Mode(number))).collect();
        Modes { table, by_name }
    }
}

impl From<Modes> for Vec<ModeInfo> {
    fn from(modes: Modes) -> Self {
        modes.table
    }
}

impl Modes {
    #[inline]
    pub fn info(&self, mode: Mode) -> &ModeInfo {
        &self.table[mode.index()]
    }

    pub fn get(&self, mode: Mode) -> Option<&ModeInfo> {
        self.table.get(mode.index())
    }

    pub fn name(&self, mode: Mode) -> &str {
        &self.info(mode).name
    }

    #[inline]
    pub fn class(&self, mode: Mode) -> ModeClass {
        self.info(mode).class
    }

    #[inline]
    pub fn by_name(&self, name: impl AsRef<[u8]>) -> Option<Mode> {
        self.by_name.get(name.as_ref()).copied()
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Mode, &ModeInfo)> {
        (0..=u16::MAX).map(Mode).zip(&self.table)
    }

    /// `value` as a `const_int` of `mode` holds it: sign-extended from the mode's precision.
    #[inline]
    pub fn truncate(&self, value: i64, mode: Mode) -> i64 {
        match self.info(mode).precision {
            Poly(1, 0) => value & 1,
            Poly(bits @ 2..64, 0) => (value << (64 - bits)) >> (64 - bits),
            _ => value,
        }
    }
}
