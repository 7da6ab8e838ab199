//! Calls from machine code.

use super::boundary::REGISTER_ARGUMENTS;
use super::translate::{Translator, field};
use crate::ir::{FunctionId, Operand, Reg};
use crate::vm::pointer;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, Value};
use cranelift_codegen::isa::CallConv;
use smallvec::SmallVec;

/// The results are those of `Returned`.
pub(super) fn signature(parameters: usize) -> Signature {
    let words = |count| vec![AbiParam::new(I64); count];
    Signature { params: words(parameters), returns: words(2), call_conv: CallConv::SystemV }
}

impl Translator<'_, '_> {
    /// The machine is passed before the arguments.
    pub fn call_address(&mut self, code: Value, arguments: &[Value]) -> [Value; 2] {
        let all: SmallVec<[Value; 6]> = [self.this].iter().chain(arguments).copied().collect();
        let signature =
            *self.signatures[all.len()].get_or_insert_with(|| self.b.import_signature(signature(all.len())));
        let call = self.b.ins().call_indirect(signature, code, &all);
        [0, 1].map(|index| self.b.inst_results(call)[index])
    }

    /// Calls, and leaves the rest to the interpreter if anything unusual has happened.
    pub fn call_checked(&mut self, result: Option<Reg>, code: Value, arguments: &[Value]) {
        let [value, is_unusual] = self.call_address(code, arguments);
        self.known.checked.clear();
        result.into_iter().for_each(|result| self.define(result, value));
        self.checkpoint(self.at + 1);
        let is_usual = self.b.ins().icmp_imm_u(IntCC::Equal, is_unusual, 0);
        self.require(is_usual);
    }

    pub fn call(&mut self, result: Reg, callee: Operand, arguments: &[Operand]) -> Option<()> {
        let (code, function) = match callee {
            Operand::Const(address) => {
                let function = pointer::function(address)?;
                // The table never gets shorter.
                self.machine.link(function);
                let (entries, offset) = (
                    self.view(field!(jit.shared.entries.start)),
                    i32::try_from(8 * u64::from(function.0)).ok()?,
                );
                (self.b.ins().load(I64, self.flags.view, entries, offset), self.constant(function.0.into()))
            }
            _ => {
                let address = self.value(callee);
                let function = self.b.ins().iadd_imm_s(address, -(FunctionId(0).address() as i64));
                let count = self.view(field!(jit.shared.entries.length));
                let is_function = self.b.ins().icmp(IntCC::UnsignedLessThan, function, count);
                self.require(is_function);
                let (entries, offset) =
                    (self.view(field!(jit.shared.entries.start)), self.b.ins().ishl_imm_u(function, 3));
                let entry = self.b.ins().iadd(entries, offset);
                (self.b.ins().load(I64, self.flags.view, entry, 0), function)
            }
        };
        let described = self.b.ins().bor_imm_u(function, (arguments.len() as i64) << 32);
        self.set_state(field!(jit.shared.callee), described);
        let values: SmallVec<[Value; 8]> = arguments.iter().map(|&argument| self.value(argument)).collect();
        for (index, &value) in (0..).zip(&values).skip(REGISTER_ARGUMENTS) {
            self.set_state(field!(jit.shared.words) + 8 * index, value);
        }
        self.call_checked(Some(result), code, &values[..values.len().min(REGISTER_ARGUMENTS)]);
        Some(())
    }
}
