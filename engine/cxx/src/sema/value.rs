//! A parsed expression: its type, the code that computes it, and where the result is.

use super::Program;
use super::layout::FieldId;
use super::scope::Entities;
use super::types::{Type, TypeKind};
use crate::error::{Error, Result};
use crate::ir::{Code, Insn, Label, Op, Operand, Pure, Test};
use crate::operator::{Arithmetic, Relation};
use crate::scalar::Scalar;
use crate::source::Loc;
use crate::symbol::Symbol;

pub(super) struct Value {
    pub ty: Type,
    pub code: Code,
    pub at: Operand,
    pub form: Form,
}

pub(super) enum Form {
    /// `at` is the value; also the form of `void`.
    Scalar,
    /// `at` is the object's address. `known` is the value of a constant variable.
    Object {
        temporary: bool,
        known: Option<u64>,
    },
    /// `at` is the address of the `unit` that holds a bit-field.
    Bits {
        unit: Scalar,
        shift: u32,
        width: u32,
    },
    Functions(Box<Overloads>),
    /// `{a, b}`.
    List(Vec<Value>),
    /// An element of a list that could not be understood.
    Failed(Error),
}

/// A function's name, before a call or a conversion picks one of its meanings.
pub(super) struct Overloads {
    pub name: Symbol,
    pub entities: Entities,
    pub arguments: Option<Vec<Type>>,
    pub object: Option<Value>,
    pub qualified: bool,
}

impl Value {
    pub fn scalar(ty: Type, code: Code, at: Operand) -> Value {
        Value { ty: ty.plain(), code, at, form: Form::Scalar }
    }

    pub fn constant(ty: Type, bits: u64) -> Value {
        Value::scalar(ty, Code::new(), Operand::Const(bits))
    }

    pub fn void(code: Code) -> Value {
        Value::scalar(Type::VOID, code, Operand::ZERO)
    }

    pub fn object(ty: Type, code: Code, address: Operand) -> Value {
        Value { ty, code, at: address, form: Form::Object { temporary: false, known: None } }
    }

    pub fn temporary(ty: Type, code: Code, address: Operand) -> Value {
        Value { ty, code, at: address, form: Form::Object { temporary: true, known: None } }
    }

    pub fn of_form(form: Form) -> Value {
        Value { form, ..Value::void(Code::new()) }
    }

    pub fn is_lvalue(&self) -> bool {
        matches!(self.form, Form::Object { temporary: false, .. })
    }

    pub fn as_constant(&self) -> Option<u64> {
        self.at.constant().filter(|_| self.code.is_empty() && matches!(self.form, Form::Scalar))
    }

    /// The same value, computed after `code`.
    pub fn after(mut self, mut code: Code) -> Value {
        if !code.is_empty() {
            code.append(&mut self.code);
            self.code = code;
        }
        self
    }

    /// The same place or value, for use once this one's code has run.
    pub fn again(&self) -> Value {
        let form = match self.form {
            Form::Object { temporary, known } => Form::Object { temporary, known },
            Form::Bits { unit, shift, width } => Form::Bits { unit, shift, width },
            _ => Form::Scalar,
        };
        Value { ty: self.ty, code: Code::new(), at: self.at, form }
    }
}

impl Program {
    pub(super) fn emit(&self, code: &mut Code, op: Op) {
        code.push(Insn { op, loc: if self.frame.blames_caller { Loc::NONE } else { self.here } });
    }

    pub(super) fn compute(&mut self, code: &mut Code, pure: Pure) -> Operand {
        pure.folded().unwrap_or_else(|| {
            let result = self.frame.body.new_register();
            self.emit(code, Op::Set(result, pure));
            Operand::Reg(result)
        })
    }

    pub(super) fn bitwise(&mut self, code: &mut Code, operation: Arithmetic, a: Operand, b: u64) -> Operand {
        self.compute(code, Pure::Arithmetic { operation, ty: Scalar::U64, a, b: Operand::Const(b) })
    }

    pub(super) fn displace(&mut self, code: &mut Code, address: Operand, bytes: u32) -> Operand {
        self.bitwise(code, Arithmetic::Add, address, bytes.into())
    }

    pub(super) fn new_label(&mut self) -> Label {
        self.frame.body.new_label()
    }

    pub(super) fn new_object(&mut self, ty: Type) -> Result<Operand> {
        let size = self.size_of(ty)?;
        Ok(self.frame.body.new_slot(size))
    }

    /// The code of a `bool`, which then jumps to `target` if it equals `sense`.
    pub(super) fn branch_if(&mut self, condition: Value, sense: bool, target: Label) -> Code {
        let mut code = condition.code;
        let test = match (condition.at, code.last()) {
            (Operand::Const(bits), _) => {
                if (bits != 0) == sense {
                    self.emit(&mut code, Op::Jump(target));
                }
                return code;
            }
            (Operand::Reg(at), Some(&Insn { op: Op::Set(result, Pure::Compare(test)), loc }))
                if at == result && test.ty != Scalar::F64 =>
            {
                code.pop();
                self.here = loc.or(self.here);
                test
            }
            (at, _) => Test::against_zero(Relation::NotEqual, at),
        };
        let relation = if sense { test.relation } else { test.relation.negated() };
        self.emit(&mut code, Op::Branch(Test { relation, ..test }, target));
        code
    }

    /// A `bool` that stands for code which could not be understood.
    pub(super) fn trap(&self, error: Error) -> Value {
        let mut code = Code::new();
        self.emit(&mut code, Op::Trap(error));
        Value::scalar(Type::BOOL, code, Operand::ZERO)
    }

    /// What a variable, member or result of type `ty` at `address` stands for.
    pub(super) fn variable(&mut self, ty: Type, mut code: Code, address: Operand) -> Value {
        match self.types.referent(ty) {
            Some(referent) => {
                let address = self.compute(&mut code, Pure::Load { ty: Scalar::U64, address, offset: 0 });
                Value::object(referent, code, address)
            }
            None => Value::object(ty, code, address),
        }
    }

    /// Loads from a place, and turns arrays and functions into pointers. A class object stays as it is.
    pub(super) fn rvalue(&mut self, value: Value) -> Result<Value> {
        let Value { ty, mut code, at, form } = value;
        let at = match (form, self.types.kind(ty)) {
            (Form::Scalar, _) => at,
            (Form::Failed(error), _) => return Err(error),
            (Form::List(_), _) => return Err(self.error("a braced list as a value")),
            (Form::Functions(overloads), _) => return self.function_pointer(*overloads, None),
            (form, TypeKind::Class(_)) => return Ok(Value { ty, code, at, form }),
            (_, TypeKind::Array(..) | TypeKind::Function(_) | TypeKind::Void) => at,
            (Form::Object { known: Some(bits), .. }, _) => Operand::Const(bits),
            (Form::Object { .. }, _) => {
                self.compute(&mut code, Pure::Load { ty: self.scalar(ty)?, address: at, offset: 0 })
            }
            (Form::Bits { unit, shift, width }, _) => {
                let held = self.compute(&mut code, Pure::Load { ty: unit, address: at, offset: 0 });
                let bits =
                    self.extract_bits(&mut code, held, unit, (shift, width), self.scalar(ty)?.is_signed());
                let narrow = width < 32 && matches!(self.types.kind(ty), TypeKind::Scalar(Scalar::U32));
                return Ok(Value::scalar(if narrow { Type::INT } else { ty }, code, bits));
            }
        };
        Ok(Value::scalar(self.types.decayed(ty), code, at))
    }

    fn extract_bits(
        &mut self,
        code: &mut Code,
        held: Operand,
        unit: Scalar,
        (shift, width): (u32, u32),
        signed: bool,
    ) -> Operand {
        if signed {
            let top = self.bitwise(code, Arithmetic::ShiftLeft, held, (64 - shift - width).into());
            let b = Operand::Const((64 - width).into());
            return self.compute(
                code,
                Pure::Arithmetic { operation: Arithmetic::ShiftRight, ty: Scalar::I64, a: top, b },
            );
        }
        let low = self.bitwise(code, Arithmetic::ShiftRight, held, shift.into());
        if shift + width == 8 * unit.size() {
            low
        } else {
            self.bitwise(code, Arithmetic::And, low, (1 << width) - 1)
        }
    }

    /// Stores a scalar in a place whose code has run.
    pub(super) fn store(&mut self, code: &mut Code, place: &Value, mut value: Operand) -> Result<()> {
        let ty = match place.form {
            Form::Object { .. } => self.scalar(place.ty)?,
            Form::Bits { unit, shift, width } => {
                if width < 8 * unit.size() {
                    let mask = ((1u64 << width) - 1) << shift;
                    let held = self.compute(code, Pure::Load { ty: unit, address: place.at, offset: 0 });
                    let a = self.bitwise(code, Arithmetic::And, held, !mask);
                    let moved = self.bitwise(code, Arithmetic::ShiftLeft, value, shift.into());
                    let b = self.bitwise(code, Arithmetic::And, moved, mask);
                    value = self
                        .compute(code, Pure::Arithmetic { operation: Arithmetic::Or, ty: Scalar::U64, a, b });
                }
                value = self.compute(code, Pure::Convert { from: Scalar::U64, to: unit, a: value });
                unit
            }
            _ => return Err(self.error("an assignment to a value")),
        };
        self.emit(code, Op::Store { ty, address: place.at, offset: 0, value });
        Ok(())
    }

    /// Copies the object at `from` over a place of class or array type, or zeroes it. A small one is done
    /// member by member, so that it can live in registers.
    pub(super) fn fill_object(
        &mut self,
        code: &mut Code,
        place: &Value,
        from: Option<Operand>,
    ) -> Result<()> {
        // An empty base shares its address with what follows it.
        let size = match self.types.class(place.ty) {
            Some(class) => self.layout(class)?.size,
            None => self.size_of(place.ty)?,
        };
        let (to, mut members) = (place.at, Vec::new());
        if size > 64 || self.scalar_members(place.ty, 0, &mut members).is_none() {
            self.emit(code, from.map_or(Op::ZeroBytes { to, size }, |from| Op::CopyBytes { to, from, size }));
            return Ok(());
        }
        for (offset, ty) in members {
            let value =
                from.map_or(Operand::ZERO, |address| self.compute(code, Pure::Load { ty, address, offset }));
            self.emit(code, Op::Store { ty, address: to, offset, value });
        }
        Ok(())
    }

    /// The value as an object, in a temporary if it is none.
    pub(super) fn materialize(&mut self, value: Value) -> Result<Value> {
        if matches!(value.form, Form::Object { .. }) {
            return Ok(value);
        }
        let mut value = self.rvalue(value)?;
        let mut place = Value::temporary(value.ty, Code::new(), self.new_object(value.ty)?);
        self.store(&mut value.code, &place, value.at)?;
        place.code = value.code;
        Ok(place)
    }

    /// The storage of a member of a class object; for a reference, that is the reference itself.
    pub(super) fn field_place(&mut self, object: Value, id: FieldId) -> Result<Value> {
        let (field, bits) = (self.field(id).clone(), self.position(id)?);
        let class =
            self.types.class(object.ty).ok_or_else(|| self.error("a member of what is not a class"))?;
        let base =
            self.base_offset(class, field.owner)?.ok_or_else(|| self.error("a member of another class"))?;
        let ty = self.types.qualified(field.ty, object.ty.is_const());
        let (bytes, form) = match field.width {
            None => (bits / 8, Form::Object { temporary: !object.is_lvalue(), known: None }),
            Some(width) => {
                let holds = |unit: &Scalar| {
                    bits % u64::from(8 * unit.size()) + u64::from(width) <= u64::from(8 * unit.size())
                };
                let units = [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64];
                let unit = units
                    .into_iter()
                    .find(holds)
                    .filter(|_| width > 0)
                    .ok_or_else(|| self.error("this bit-field"))?;
                let shift = (bits % u64::from(8 * unit.size())) as u32;
                ((bits - u64::from(shift)) / 8, Form::Bits { unit, shift, width })
            }
        };
        let mut code = object.code;
        let at = self.displace(&mut code, object.at, base + bytes as u32);
        Ok(Value { ty, code, at, form })
    }

    pub(super) fn field_value(&mut self, object: Value, id: FieldId) -> Result<Value> {
        let place = self.field_place(object, id)?;
        Ok(if self.types.referent(place.ty).is_some() {
            self.variable(place.ty, place.code, place.at)
        } else {
            place
        })
    }
}
