//! The names that RTL text uses for numbers that differ by port or by version.

use crate::code::without_comments;
use rustc_hash::FxHashMap;

/// Names by number, and numbers by name.
#[derive(Clone, Debug, Default)]
pub struct NameTable {
    names: Vec<String>,
    numbers: FxHashMap<Box<[u8]>, u32>,
}

impl NameTable {
    /// An empty name stands for a number that has none.
    pub fn new(names: Vec<String>) -> NameTable {
        let mut numbers = FxHashMap::default();
        for (number, name) in (0..).zip(&names).filter(|(_, name)| !name.is_empty()) {
            numbers.entry(name.as_bytes().into()).or_insert(number);
        }
        NameTable { names, numbers }
    }

    pub fn name(&self, number: u32) -> Option<&str> {
        self.names.get(number as usize).map(String::as_str).filter(|name| !name.is_empty())
    }

    pub fn number(&self, name: impl AsRef<[u8]>) -> Option<u32> {
        self.numbers.get(name.as_ref()).copied()
    }

    /// The kinds of register note, from the text of `gcc/reg-notes.def`.
    pub fn of_reg_notes(definitions: &str) -> NameTable {
        NameTable::of_macro_calls(definitions, &["REG_NOTE", "REG_CFA_NOTE"], "REG_")
    }

    /// The kinds of `note`, from the text of `gcc/insn-notes.def`.
    pub fn of_insn_notes(definitions: &str) -> NameTable {
        NameTable::of_macro_calls(definitions, &["INSN_NOTE"], "NOTE_INSN_")
    }

    fn of_macro_calls(definitions: &str, macros: &[&str], prefix: &str) -> NameTable {
        let name_on = |line: &str| {
            let (called, argument) = line.trim().strip_suffix(')')?.split_once('(')?;
            macros.contains(&called.trim()).then(|| format!("{prefix}{}", argument.trim()))
        };
        NameTable::new(without_comments(definitions).lines().filter_map(name_on).collect())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Names {
    /// GCC's `reg_names`.
    pub registers: NameTable,
    /// The machine description's enum `unspec`.
    pub unspecs: NameTable,
    /// The machine description's enum `unspecv`.
    pub volatile_unspecs: NameTable,
    pub reg_notes: NameTable,
    pub insn_notes: NameTable,
}

pub(crate) const VIRTUAL_REGISTERS: [&str; crate::Registers::VIRTUAL_COUNT as usize] = [
    "virtual-incoming-args",
    "virtual-stack-vars",
    "virtual-stack-dynamic",
    "virtual-outgoing-args",
    "virtual-cfa",
    "virtual-preferred-stack-boundary",
];

/// The letter after `/` for each flag, in the order that GCC prints them.
pub(crate) const FLAG_LETTERS: [(u8, crate::Flags); 7] = {
    use crate::Flags;
    [
        (b's', Flags::IN_STRUCT),
        (b'v', Flags::VOLATILE),
        (b'u', Flags::UNCHANGING),
        (b'f', Flags::FRAME_RELATED),
        (b'j', Flags::JUMP),
        (b'c', Flags::CALL),
        (b'i', Flags::RETURN_VAL),
    ]
};

impl Names {
    /// The name of a hard or virtual register.
    pub(crate) fn register(&self, regno: u32, first_pseudo: u32) -> Option<&str> {
        match regno.checked_sub(first_pseudo) {
            Some(index) => VIRTUAL_REGISTERS.get(index as usize).copied(),
            None => self.registers.name(regno),
        }
    }
}
