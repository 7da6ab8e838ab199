//! Compiling a function a second time, with probes that tell a trace what its tests found.
//!
//! A probe is a call of a function that only a tracing machine knows, so neither the instruction set nor the
//! code that runs untraced knows of them.

use super::Program;
use super::function::Compiled;
use super::types::{Type, TypeKind};
use super::value::Value;
use crate::error::{Details, Result};
use crate::ir::{Body, FunctionId, Insn, Op, Operand};
use crate::source::Loc;
use crate::vm::trace::{Kind, Probe, Role};
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Probes {
    /// The frame that is being compiled with probes. Those of its callees and constants get none.
    frame: Option<u32>,
    function: Option<FunctionId>,
    all: Vec<Probe>,
    bodies: FxHashMap<FunctionId, Result<Rc<Body>>>,
}

impl Program {
    pub(crate) fn probe_function(&mut self) -> FunctionId {
        let function = self.probes.function;
        let function = function.unwrap_or_else(|| self.failed_function(Details::unsupported("a probe")));
        *self.probes.function.insert(function)
    }

    pub(crate) fn probe_numbered(&self, number: u64) -> Probe {
        self.probes.all[number as usize]
    }

    /// Where the body of a function starts, unless it is library code.
    pub(crate) fn body_start(&self, id: FunctionId) -> Option<Loc> {
        let cursor = self.function(id).written.as_ref()?.cursor;
        let loc = self.text.tokens.get(cursor.at as usize)?.loc;
        (!self.text.sources.blames_caller(loc)).then_some(loc)
    }

    /// Its static variables are not those of the function's plain code.
    pub(crate) fn compiled_with_probes(&mut self, id: FunctionId) -> Result<Compiled> {
        let plain = self.compiled(id)?;
        let written = self.function(id).written.clone();
        let (Compiled::Body(_), Some(written)) = (&plain, written) else { return Ok(plain) };
        if !self.probes.bodies.contains_key(&id) {
            self.probes.frame = Some(self.frames + 1);
            let body = self.compile(id, &written, None).map(|frame| self.with_call_probes(frame.body));
            self.probes.frame = None;
            self.probes.bodies.insert(id, body.map(Rc::new));
        }
        Ok(self.probes.bodies[&id].clone().map_or(plain, Compiled::Body))
    }

    fn with_call_probes(&mut self, mut body: Body) -> Body {
        let own = Operand::Const(self.probe_function().address());
        for insn in std::mem::take(&mut body.code) {
            let role = match insn.op {
                Op::Call { callee, .. } if callee != own => Some(Role::Call),
                Op::Return(_) => Some(Role::Return),
                _ => None,
            };
            if let Some(role) = role.filter(|_| insn.loc != Loc::NONE) {
                let probe = Probe { role, loc: insn.loc, kind: Kind::Other };
                let arguments = [self.new_probe(probe), Operand::ZERO].into();
                let op = Op::Call { result: body.new_register(), callee: own, arguments };
                body.code.push(Insn { op, loc: insn.loc });
            }
            body.code.push(insn);
        }
        body
    }

    fn new_probe(&mut self, probe: Probe) -> Operand {
        self.probes.all.push(probe);
        Operand::Const(self.probes.all.len() as u64 - 1)
    }

    /// `value`, which was read from the token `start` on, with a probe if it gets one. What lies inside a
    /// macro gets none, so a trace speaks of the macro.
    pub(super) fn probed(&mut self, role: Role, start: u32, value: Value) -> Result<Value> {
        if self.probes.frame != Some(self.frame.id) {
            return Ok(value);
        }
        let [before, loc] = [start.saturating_sub(1), start].map(|at| self.text.tokens[at as usize].loc);
        let kind = self.kind_of(value.ty);
        let is_written = self.text.sources.text_from(loc).starts_with(|c: char| c.is_ascii_digit());
        if before == loc || role == Role::Operand && (is_written || kind == Kind::Other) {
            return Ok(value);
        }
        let mut value = self.rvalue(value)?;
        let arguments = [self.new_probe(Probe { role, loc, kind }), value.at].into();
        let callee = Operand::Const(self.probe_function().address());
        let result = self.frame.body.new_register();
        self.emit(&mut value.code, Op::Call { result, callee, arguments });
        Ok(value)
    }

    /// Probes would keep an expression from being a constant, so `read` gets none.
    pub(super) fn without_probes<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let frame = self.probes.frame.take();
        let outcome = read(self);
        self.probes.frame = frame;
        outcome
    }

    fn kind_of(&self, ty: Type) -> Kind {
        match self.types.kind(ty) {
            _ if ty.plain() == Type::BOOL => Kind::Bool,
            TypeKind::Scalar(crate::Scalar::F64) => Kind::Other,
            TypeKind::Scalar(_) => Kind::Integer,
            TypeKind::Enum(id) => self.enumeration(id).name.map_or(Kind::Integer, Kind::Named),
            TypeKind::Pointer(to) => {
                let name = self.types.class(to).and_then(|class| self.scope_name(self.class(class).scope));
                name.map_or(Kind::Other, Kind::Named)
            }
            _ => Kind::Other,
        }
    }

    /// Those of the arguments, with `this`, and that of the result.
    pub(crate) fn kinds_of_call(&self, id: FunctionId) -> (Vec<Kind>, Kind) {
        let function = self.function(id);
        let parameters = function.signature.parameters.iter().map(|&ty| self.kind_of(ty));
        let this = function.class.map(|_| Kind::Other);
        (this.into_iter().chain(parameters).collect(), self.kind_of(function.signature.result))
    }

    pub(crate) fn type_name(&self, kind: Kind) -> Option<String> {
        if let Kind::Named(name) = kind { Some(self.spelling(name).to_owned()) } else { None }
    }
}
