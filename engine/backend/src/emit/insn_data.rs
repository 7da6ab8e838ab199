//! GCC's `insn_data`, made one pattern at a time for the C++ that asks.

use insnfuzz_md::{MatchKind, Symbol};
use insnfuzz_rtl::{Code, Icode};

use crate::extract::insn_code;
use crate::helper::{Helper, Word};
use crate::{Engine, Fault};

impl Engine {
    /// The address of the entry; `None` stands for `CODE_FOR_nothing`.
    #[inline]
    pub(crate) fn insn_data(&mut self, icode: Option<Icode>) -> Result<u64, Fault> {
        let code = icode.map_or(0, insn_code) as usize;
        if let Some(&address @ 1..) = self.emitter.insn_data.get(code) {
            return Ok(address);
        }
        let address = self.for_good(|engine| engine.new_insn_data(icode))?;
        self.emitter.insn_data.resize(self.port.md.patterns.len() + 1, 0);
        self.emitter.insn_data[code] = address;
        Ok(address)
    }

    #[cold]
    fn new_insn_data(&mut self, icode: Option<Icode>) -> Result<u64, Fault> {
        let md = self.port.md.clone();
        let name =
            self.new_c_string(icode.map_or("*placeholder_for_nothing", |icode| md.pattern_name(icode)));
        let shape = icode.map(|icode| md.operands(md.pattern(icode))).unwrap_or_default();
        let counts = [shape.generator_arguments, shape.operands.len(), shape.dups, shape.alternatives]
            .map(|count| count as u64);
        let address =
            self.call(Helper::NewInsnData, &[&[icode.map_or(0, insn_code), name][..], &counts].concat())?;
        for (number, operand) in shape.operands.iter().enumerate() {
            let (predicate, allows_memory) = match (operand.predicate, icode) {
                (Symbol::EMPTY, _) | (_, None) => (0, true),
                (name, Some(icode)) => {
                    let id = self.port.required_predicate(name, md.pattern(icode).span)?;
                    (
                        self.function_address(self.port.clone().predicate_name(id))?,
                        self.predicate_codes(id).contains(Code::MEM),
                    )
                }
            };
            let constraint = self.new_c_string(&md.pool[operand.constraint]);
            let flags = [
                operand.strict_low,
                operand.is_operator(),
                operand.kind == MatchKind::Operand,
                allows_memory,
            ]
            .map(u64::from);
            self.call(
                Helper::SetOperandData,
                &[&[address, number as u64, predicate, constraint, operand.mode.word()][..], &flags].concat(),
            )?;
        }
        Ok(address)
    }
}
