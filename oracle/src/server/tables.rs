//! cc1's own tables, as `plugin/tables.h` sends them.

use std::ops::Range;

use insnfuzz_rtl::{Mode, ModeClass, ModeInfo, Modes};
use serde::{Deserialize, Serialize};

use super::Server;
use super::wire::{Reader, Request};
use crate::error::Result;
use crate::symbols::Symbols;

/// A row of `insn_data`. Its index is the pattern's insn code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InsnData {
    pub name: String,
    pub alternatives: usize,
    pub operands: Vec<OperandData>,
    pub template: TemplateData,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OperandData {
    /// The names of the predicate: none if there is none, several if the linker merged equal functions.
    pub predicate: Vec<String>,
    pub constraint: String,
    pub mode: Mode,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TemplateData {
    /// An expander has no template.
    None,
    Single(String),
    PerAlternative(Vec<String>),
    Function,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterTables {
    pub class_names: Vec<String>,
    /// By register number.
    pub registers: Vec<HardRegister>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HardRegister {
    pub name: String,
    pub fixed: bool,
    /// `REGNO_REG_CLASS`.
    pub class: usize,
    /// By class.
    pub is_in_class: Vec<bool>,
    /// By mode: `hard_regno_nregs` and `hard_regno_mode_ok`.
    pub modes: Vec<(u8, bool)>,
}

pub(crate) struct OptionField {
    pub name: String,
    /// Where it lies in `gcc_options`.
    pub bytes: Range<usize>,
    pub kind: OptionKind,
}

#[derive(Clone, Copy)]
pub(crate) enum OptionKind {
    Unsigned,
    Signed,
    Text,
    Other,
}

impl Server {
    pub fn insn_data(&mut self) -> Result<Vec<InsnData>> {
        let symbols = self.symbols()?;
        self.ask(Request::InsnData, |reply| reply.list(|row| insn_data(row, &symbols)))
    }

    pub fn register_tables(&mut self) -> Result<RegisterTables> {
        self.ask(Request::Registers, |reply| {
            let class_names: Vec<_> = reply.list(Reader::text);
            let mode_count = reply.word();
            let registers = reply.list(|row| HardRegister {
                name: row.text(),
                fixed: row.flag(),
                class: row.word() as usize,
                is_in_class: class_names.iter().map(|_| row.flag()).collect(),
                modes: (0..mode_count).map(|_| (row.word() as u8, row.flag())).collect(),
            });
            RegisterTables { class_names, registers }
        })
    }

    pub(crate) fn modes(&mut self) -> Result<Modes> {
        let mode = |row: &mut Reader| ModeInfo {
            name: row.text(),
            class: ModeClass::from_name(&row.text()).unwrap_or_default(),
            size: row.poly(),
            precision: row.poly(),
            nunits: row.poly(),
            inner: Mode(row.word() as u16),
            wider: Mode(row.word() as u16),
            alignment: row.word() as u32,
            real_format: Some(row.text()).filter(|name| !name.is_empty()),
        };
        self.ask(Request::Modes, |reply| Modes::from(reply.list::<_, Vec<_>>(mode)))
    }

    pub(crate) fn option_layout(&mut self) -> Result<Vec<OptionField>> {
        let field = |row: &mut Reader| {
            let (name, offset, size) = (row.text(), row.word() as usize, row.word() as usize);
            let kind = match row.word() {
                0 => OptionKind::Unsigned,
                1 => OptionKind::Signed,
                2 => OptionKind::Text,
                _ => OptionKind::Other,
            };
            OptionField { name, bytes: offset..offset + size, kind }
        };
        self.ask(Request::OptionLayout, |reply| reply.list(field))
    }

    pub(crate) fn symbols(&mut self) -> Result<std::sync::Arc<Symbols>> {
        if let Some(symbols) = &self.symbols {
            return Ok(symbols.clone());
        }
        let options_address = self.ask(Request::OptionsAddress, |reply| reply.word())?;
        Ok(self.symbols.insert(Symbols::read(&self.cc1, options_address)?.into()).clone())
    }

    /// Reads at each address as many bytes as asked, or a C string for a size of 0. `None` if it cannot.
    pub(crate) fn read_memory(
        &mut self,
        places: impl Iterator<Item = (u64, u64)>,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let count =
            places.map(|(address, size)| self.requests.add_words(Request::Memory, &[address, size])).count();
        self.send()?;
        let mut replies = self.receive()?;
        Ok((0..count).map(|_| Some(replies.reply().ok()?.bytes().to_vec())).collect())
    }
}

fn insn_data(row: &mut Reader, symbols: &Symbols) -> InsnData {
    let (name, alternatives) = (row.text(), row.word() as usize);
    let operands = row.list(|operand| OperandData {
        predicate: symbols.starting_at(operand.word()).map(|symbol| symbol.name.clone()).collect(),
        constraint: operand.text(),
        mode: Mode(operand.word() as u16),
    });
    let template = match row.word() {
        1 => TemplateData::Single(row.text()),
        2 => TemplateData::PerAlternative((0..alternatives.max(1)).map(|_| row.text()).collect()),
        3 => TemplateData::Function,
        _ => TemplateData::None,
    };
    InsnData { name, alternatives, operands, template }
}
