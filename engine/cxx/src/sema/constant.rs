//! Constant expressions. One that calls functions is constant if the optimizer reduces it to a number.

use super::Program;
use super::function::Compiled;
use super::types::Type;
use crate::error::Result;
use crate::ir::{Body, FunctionId, Insn, Op};
use crate::optimize::{Context, optimize};
use crate::scalar::Scalar;
use std::rc::Rc;

/// Bounds the work on a constant whose functions recurse.
const MAX_CALLEES: u32 = 64;

struct Folder<'a> {
    program: &'a mut Program,
    callees: u32,
}

impl Context for Folder<'_> {
    fn frozen_value(&mut self, _: u64, _: Scalar) -> Option<u64> {
        None
    }

    fn optimized(&mut self, function: FunctionId) -> Option<Rc<Body>> {
        self.callees += 1;
        match (self.callees <= MAX_CALLEES).then(|| self.program.compiled(function)) {
            Some(Ok(Compiled::Body(body))) => Some(Rc::new(optimize(&body, self))),
            _ => None,
        }
    }
}

impl Program {
    pub(super) fn constant_expression(&mut self) -> Result<(Type, u64)> {
        let value = self.without_probes(Self::conditional)?;
        let mut value = self.operand(value)?;
        if let Some(bits) = value.as_constant() {
            return Ok((value.ty, bits));
        }
        self.emit(&mut value.code, Op::Return(value.at));
        let frame = &self.frame.body;
        let body = Body { code: value.code, slot_sizes: frame.slot_sizes.clone(), ..*frame };
        let bits = match &optimize(&body, &mut Folder { program: self, callees: 0 }).code[..] {
            [Insn { op: Op::Return(result), .. }] => result.constant(),
            [.., Insn { op: Op::Trap(error), .. }] => return Err(error.clone()),
            _ => None,
        };
        Ok((value.ty, bits.ok_or_else(|| self.error("a constant that needs evaluation"))?))
    }
}
