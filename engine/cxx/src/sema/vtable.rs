//! Virtual functions, for bases that start where their derived class does.

use super::Program;
use super::class::ClassId;
use super::layout::Layout;
use super::scope::{Entity, Space};
use super::unit::DeclarationId;
use super::value::Value;
use crate::error::Result;
use crate::ir::{Code, FunctionId, Op, Operand, Pure};
use crate::scalar::Scalar;
use crate::symbol::sym;

/// The virtual functions of a class, each as it was first declared, and where its objects keep the address
/// of their table.
#[derive(Clone, Default)]
pub(super) struct Virtuals {
    pub functions: Vec<FunctionId>,
    pub offset: u32,
}

impl Program {
    fn overrides(&self, function: FunctionId, other: FunctionId) -> bool {
        let (function, other) = (self.function(function), self.function(other));
        function.name == other.name && function.signature.same_overload(&other.signature)
    }

    /// Adds the virtual functions that these members declare.
    pub(super) fn add_virtuals(&mut self, members: &[DeclarationId], virtuals: &mut Virtuals) {
        for &member in members {
            if !self.declaration(member).outline.is_virtual {
                continue;
            }
            // One that cannot be read has no entry, and cannot be called either.
            let _ = self.parse_declaration(member);
            let is_new = |&id: &FunctionId| {
                self.function(id).name != sym::DESTRUCTOR
                    && !virtuals.functions.iter().any(|&other| self.overrides(id, other))
            };
            let new = self.declarations[member.index()].function.filter(is_new);
            virtuals.functions.extend(new);
        }
    }

    pub(super) fn store_table(&mut self, code: &mut Code, class: ClassId, layout: &Layout, object: Operand) {
        if layout.virtuals.functions.is_empty() {
            return;
        }
        let mut bytes = Vec::new();
        for &declared in &layout.virtuals.functions {
            let found =
                self.lookup_in(self.class(class).scope, self.function(declared).name, Space::Ordinary);
            let functions = found
                .into_iter()
                .filter_map(|entity| if let Entity::Function(id) = entity { Some(id) } else { None });
            let last = functions.into_iter().find(|&id| self.overrides(id, declared));
            bytes.extend(last.unwrap_or(declared).address().to_le_bytes());
        }
        let table = self.string_literal(bytes).at;
        self.emit(
            code,
            Op::Store { ty: Scalar::U64, address: object, offset: layout.virtuals.offset, value: table },
        );
    }

    /// If `function` is virtual, the code that finds its final overrider for `object`, and that function.
    pub(super) fn dispatch(
        &mut self,
        function: FunctionId,
        object: &Value,
    ) -> Result<Option<(Code, Operand)>> {
        let Some(class) = self.function(function).class else { return Ok(None) };
        let layout = self.layout(class)?;
        let Some(slot) = layout.virtuals.functions.iter().position(|&other| self.overrides(function, other))
        else {
            return Ok(None);
        };
        let mut code = Code::new();
        let address = self.compute(
            &mut code,
            Pure::Load { ty: Scalar::U64, address: object.at, offset: layout.virtuals.offset },
        );
        let callee =
            self.compute(&mut code, Pure::Load { ty: Scalar::U64, address, offset: 8 * slot as u32 });
        Ok(Some((code, callee)))
    }
}
