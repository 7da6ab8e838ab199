//! What the middle end promises about the operands of each optab, beyond what predicates say. Expanders rely on it.

use std::ops::RangeInclusive;

const MEMORY_MODELS: RangeInclusive<i64> = 0..=5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Promise {
    /// A register or memory to store into.
    Result,
    Value,
    /// A value that is not a constant.
    Variable,
    Label,
    /// A comparison of this operand and the next.
    ComparisonOf(usize),
    /// A comparison with operands of its own.
    Condition,
    Number(RangeInclusive<i64>),
    /// A register, or a number of bytes.
    Length,
    /// In bytes.
    Alignment,
    /// A register, or a number less than the bits of an element.
    ShiftCount,
    /// 1, or the bytes of an element.
    Scale,
    /// The bits of some whole elements.
    ElementShift,
    /// A register, or the number of an element.
    Lane,
    /// A `parallel` of the elements of a vector.
    Elements,
    /// The width of a bit field, whose position is the next operand.
    FieldWidth,
    FieldPosition,
    /// The number of an rtx code, which differs from one compiler to the next.
    CodeNumber,
}

/// For operand `number` of `count`.
pub fn promise(optab: &str, number: usize, count: usize) -> Promise {
    let is_last = number + 1 == count;
    let is_shift = ["ashl", "ashr", "lshr", "rotl", "rotr", "shiftl", "div_pow2"]
        .iter()
        .any(|part| optab.contains(part));
    match (optab, number) {
        ("cbranch" | "ctrap", 0) => Promise::ComparisonOf(1),
        ("cstore" | "cmov" | "vec_cmp" | "vec_cmpu" | "vec_cmpeq", 1) => Promise::ComparisonOf(2),
        ("vcond" | "vcondu" | "vcondeq", 3) => Promise::ComparisonOf(4),
        ("cbranch" | "ctrap", 1) | ("cstore" | "cmov" | "vec_cmp" | "vec_cmpu" | "vec_cmpeq", 2) => {
            Promise::Variable
        }
        ("vcond" | "vcondu" | "vcondeq", 4) => Promise::Variable,
        ("movcc" | "addcc" | "negcc" | "notcc", 1) => Promise::Condition,
        ("cbranch" | "addv4" | "subv4" | "mulv4" | "uaddv4" | "usubv4" | "umulv4" | "negv3", _)
            if is_last =>
        {
            Promise::Label
        }
        ("tbranch_eq" | "tbranch_ne", 1) => Promise::Number(0..=7),
        ("tbranch_eq" | "tbranch_ne", 2) => Promise::Label,
        ("ctrap", 3) => Promise::Number(0..=0),
        ("vec_extract" | "vec_set", 2) => Promise::Lane,
        ("select_vl", 2) => Promise::Number(1..=64),
        (_, 3) if optab.ends_with("gather_load") => Promise::Number(0..=1),
        (_, 2) if optab.ends_with("scatter_store") => Promise::Number(0..=1),
        (_, 4) if optab.ends_with("gather_load") => Promise::Scale,
        (_, 3) if optab.ends_with("scatter_store") => Promise::Scale,
        ("vec_init", 1) => Promise::Elements,
        ("vec_shl" | "vec_shr", 2) => Promise::ElementShift,
        ("vec_perm", 3) => Promise::Variable,
        ("insv" | "insvmisalign", 1) => Promise::FieldWidth,
        ("insv" | "insvmisalign", 2) => Promise::FieldPosition,
        ("extv" | "extzv" | "extvmisalign" | "extzvmisalign", 2) => Promise::FieldWidth,
        ("extv" | "extzv" | "extvmisalign" | "extzvmisalign", 3) => Promise::FieldPosition,
        ("cpymem" | "movmem", 2) | ("setmem", 1) | ("cmpmem" | "cmpstrn", 3) => Promise::Length,
        ("cpymem" | "movmem" | "setmem" | "cmpstr" | "strlen", 3) | ("cmpmem" | "cmpstrn", 4) => {
            Promise::Alignment
        }
        ("strlen", 2) => Promise::Number(0..=0),
        // Nothing is known of the alignment and the size that are likely, nor of the size's bounds.
        ("cpymem" | "movmem" | "setmem", 4 | 6) => Promise::Number(0..=0),
        ("cpymem" | "movmem" | "setmem", 5 | 7 | 8) => Promise::Number(-1..=-1),
        ("atomic_compare_and_swap", 1) | ("sdivmod" | "udivmod", 3) | ("sincos", 1) => Promise::Result,
        ("atomic_compare_and_swap", 5) => Promise::Number(0..=1),
        ("atomic_compare_and_swap", 6 | 7) => Promise::Number(MEMORY_MODELS),
        (_, 2) if optab.starts_with("atomic_bit_test") => Promise::ShiftCount,
        (_, 3) if optab.starts_with("atomic_bit_test") || optab.ends_with("_cmp_0") => {
            Promise::Number(MEMORY_MODELS)
        }
        (_, 4) if optab.starts_with("atomic_bit_test") => Promise::Number(0..=1),
        (_, 4) if optab.ends_with("_cmp_0") => Promise::CodeNumber,
        _ if optab.starts_with("atomic_") && is_last => Promise::Number(MEMORY_MODELS),
        // The bias of a length.
        _ if optab.contains("len_") && is_last => Promise::Number(0..=0),
        (_, 2) if is_shift && !optab.starts_with("cond_") => Promise::ShiftCount,
        (_, 3) if is_shift && optab.starts_with("cond_") => Promise::ShiftCount,
        (_, 0) => Promise::Result,
        // An operation on nothing but constants would have been folded.
        (_, 1)
            if !matches!(
                optab,
                "mov" | "movstrict" | "movmisalign" | "push" | "vec_duplicate" | "vec_series"
            ) && count == 2 =>
        {
            Promise::Variable
        }
        _ => Promise::Value,
    }
}
