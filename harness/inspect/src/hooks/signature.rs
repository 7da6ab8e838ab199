//! What the types in a hook's declaration stand for.

use insnfuzz_rtl::{Mode, Modes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Void,
    Truth,
    Integer {
        bits: u32,
        signed: bool,
    },
    /// A value of an enum that has no kind of its own, or an address space.
    Enumerator,
    Poly,
    Mode,
    Class,
    Code,
    Rtx,
    Insn,
    Text,
    /// The assembly file.
    File,
    /// The `secondary_reload_info` of `TARGET_SECONDARY_RELOAD`.
    ReloadInfo,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    /// As declared, without `const`, any `*` or `&`, and the name.
    pub base: String,
    pub name: Option<String>,
    pub kind: Kind,
    /// The hook stores a result through it.
    pub is_place: bool,
    is_reference: bool,
    is_enum: bool,
}

impl Parameter {
    /// `None` for a tree or another type that cannot be written on a command line.
    pub fn parse(declaration: &str) -> Option<Parameter> {
        let (is_pointer, is_reference) = (declaration.contains('*'), declaration.contains('&'));
        if declaration.matches(['*', '&']).count() > 1 || declaration.contains(['<', '[', '(']) {
            return None;
        }
        let words: Vec<&str> =
            declaration.split(['*', '&', ' ', '\t']).filter(|word| !word.is_empty()).collect();
        let (is_enum, is_const) = (words.contains(&"enum"), words.contains(&"const"));
        let words: Vec<&str> = words
            .into_iter()
            .filter(|word| !matches!(*word, "const" | "enum" | "struct" | "class"))
            .collect();
        let is_integer =
            |word: &&str| matches!(*word, "unsigned" | "signed" | "char" | "int" | "long" | "HOST_WIDE_INT");
        let length = words.iter().take_while(|word| is_integer(word)).count().max(1);
        let (ty, name) = (words.get(..length)?, words.get(length).map(|name| name.to_string()));
        let bits = if ty.contains(&"char") {
            8
        } else if ty.contains(&"long") || ty.contains(&"HOST_WIDE_INT") {
            64
        } else {
            32
        };
        let (kind, is_place) = match (ty[0], is_pointer || is_reference) {
            ("rtx_insn" | "rtx_call_insn", true) => (Kind::Insn, false),
            ("char", true) => (Kind::Text, false),
            ("FILE", true) => (Kind::File, false),
            ("secondary_reload_info", true) => (Kind::ReloadInfo, true),
            ("void", false) => (Kind::Void, false),
            (_, true) if is_const => return None,
            ("rtx" | "const_rtx", false) => (Kind::Rtx, false),
            ("poly_int64" | "poly_uint64", false) => (Kind::Poly, false),
            (first, is_place) => {
                let kind = match first {
                    "bool" => Kind::Truth,
                    "reg_class_t" | "reg_class" => Kind::Class,
                    "rtx_code" => Kind::Code,
                    "int" if name.as_deref() == Some("outer_code") => Kind::Code,
                    "uint8_t" => Kind::Integer { bits: 8, signed: false },
                    "size_t" => Kind::Integer { bits: 64, signed: false },
                    "addr_space_t"
                    | "code_helper"
                    | "optimization_type"
                    | "poly_value_estimate_kind"
                    | "pad_direction" => Kind::Enumerator,
                    _ if first.ends_with("_mode") => Kind::Mode,
                    _ if is_integer(&first) => Kind::Integer { bits, signed: first != "unsigned" },
                    _ if is_enum => Kind::Enumerator,
                    _ => return None,
                };
                (kind, is_place)
            }
        };
        Some(Parameter { base: ty.join(" "), name, kind, is_place, is_reference, is_enum })
    }

    /// Whether the caller has to give a value for it.
    pub fn is_given(&self) -> bool {
        !self.is_place && self.kind != Kind::File
    }

    /// C++ that turns the word `value` into the argument.
    pub fn argument(&self, value: &str) -> String {
        let base = &self.base;
        match self.kind {
            Kind::File => "asm_out_file".into(),
            _ if self.is_reference => format!("*({base} *) {value}"),
            _ if self.is_place => format!("({base} *) {value}"),
            Kind::Insn | Kind::Text => format!("({base} *) {value}"),
            Kind::Mode if base != "machine_mode" => format!("as_a <{base}> ((machine_mode) {value})"),
            Kind::Enumerator if base == "code_helper" => format!("code_helper ((tree_code) {value})"),
            // A function may have the name of an enum.
            _ if self.is_enum => format!("(enum {base}) {value}"),
            _ => format!("({base}) {value}"),
        }
    }

    /// C++ that turns the result of `call` into a word.
    pub fn result(&self, call: &str) -> String {
        match self.kind {
            Kind::Void => format!("({call}, 0)"),
            Kind::Poly => format!("{call}.coeffs[0]"),
            Kind::Mode if self.base.starts_with("opt_") => format!("{call}.else_void ()"),
            Kind::Mode => format!("(machine_mode) {call}"),
            _ => format!("(long) {call}"),
        }
    }

    /// Whether a mode is of the class that the type promises.
    pub fn admits(&self, modes: &Modes, mode: Mode) -> bool {
        let class = modes.class(mode);
        match self.base.as_str() {
            "scalar_int_mode" => class.is_scalar_int(),
            "scalar_float_mode" => class.is_scalar_float(),
            "scalar_mode" => class.is_scalar_int() || class.is_scalar_float(),
            "fixed_size_mode" => modes.info(mode).size.constant().is_some(),
            _ => true,
        }
    }
}

impl Kind {
    /// The value that a host register or a word of memory holds in as many bits as the type has.
    pub fn value(self, word: u64) -> i64 {
        match self {
            Kind::Void => 0,
            Kind::Truth => (word as u8 != 0).into(),
            Kind::Integer { bits, signed: true } => (word as i64) << (64 - bits) >> (64 - bits),
            Kind::Integer { bits, signed: false } => (word << (64 - bits) >> (64 - bits)) as i64,
            Kind::Enumerator | Kind::Mode | Kind::Class | Kind::Code | Kind::ReloadInfo => {
                (word as i32).into()
            }
            Kind::Poly | Kind::Rtx | Kind::Insn | Kind::Text | Kind::File => word as i64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_told_apart() {
        let read = |text| Parameter::parse(text).map(|parameter| (parameter.kind, parameter.is_place));
        assert_eq!(read("unsigned regno"), Some((Kind::Integer { bits: 32, signed: false }, false)));
        assert_eq!(read("unsigned HOST_WIDE_INT"), Some((Kind::Integer { bits: 64, signed: false }, false)));
        assert_eq!(read("int *total"), Some((Kind::Integer { bits: 32, signed: true }, true)));
        assert_eq!(read("int outer_code"), Some((Kind::Code, false)));
        assert_eq!(read("const rtx_insn *insn"), Some((Kind::Insn, false)));
        assert_eq!(read("enum reg_class *"), Some((Kind::Class, true)));
        for refused in ["tree decl", "rtx *", "rtx_insn **", "const int *", "vec<rtx>& x", "", "..."] {
            assert_eq!(read(refused), None, "{refused}");
        }
    }
}
