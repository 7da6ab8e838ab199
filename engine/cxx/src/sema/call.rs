//! Calls. Arguments are evaluated last to first, as the compilers that build GCC on x86-64 do: that order
//! decides the numbers of the pseudos that port code makes.

use super::Program;
use super::convert::Conversions;
use super::initialize::Initializer;
use super::scope::{Entities, Space};
use super::types::{Signature, Type};
use super::value::{Form, Overloads, Value};
use crate::error::Result;
use crate::ir::{Code, FunctionId, Op, Operand};
use crate::scalar::Scalar;
use crate::symbol::{Symbol, sym};

impl Program {
    pub(super) fn arguments(&mut self) -> Result<Vec<Value>> {
        self.bracketed(sym::LPAREN, |program| program.list(Self::initializer_clause))
    }

    /// `callee (arguments)`, for anything that can be called.
    pub(super) fn apply(&mut self, callee: Value, arguments: Vec<Value>) -> Result<Value> {
        if let Form::Functions(overloads) = callee.form {
            return self.call_overloaded(*overloads, arguments);
        }
        if self.types.class(callee.ty).is_some() {
            return self.call_member(callee, sym::CALL, arguments);
        }
        let mut callee = self.rvalue(callee)?;
        let signature = self.types.pointee(callee.ty).and_then(|ty| self.types.signature(ty));
        let signature = signature.filter(|s| {
            s.parameters.len() == arguments.len() || (s.variadic && s.parameters.len() < arguments.len())
        });
        let signature = signature.ok_or_else(|| self.error("a call of what is not a function"))?;
        self.emit_call(std::mem::take(&mut callee.code), callee.at, &signature, None, arguments)
    }

    pub(super) fn call_member(
        &mut self,
        object: Value,
        name: Symbol,
        arguments: Vec<Value>,
    ) -> Result<Value> {
        let entities = self.members_named(object.ty, name);
        self.call_overloaded(
            Overloads { name, entities, arguments: None, object: Some(object), qualified: false },
            arguments,
        )
    }

    pub(super) fn members_named(&mut self, ty: Type, name: Symbol) -> Entities {
        self.types
            .class(ty)
            .map(|class| self.lookup_in(self.class(class).scope, name, Space::Ordinary))
            .unwrap_or_default()
    }

    /// Adds the functions of this name in the namespaces of the arguments' classes.
    pub(super) fn add_associated(&mut self, entities: &mut Entities, name: Symbol, arguments: &[&Value]) {
        for argument in arguments {
            let Some(class) = self.types.class(argument.ty) else { continue };
            // Reading the members brings in the class's friends.
            self.read_members(class);
            let namespace = self.scopes.namespace_around(self.class(class).scope);
            for entity in self.lookup_in(namespace, name, Space::Ordinary) {
                if !entities.contains(&entity) {
                    entities.push(entity);
                }
            }
        }
    }

    pub(super) fn call_overloaded(
        &mut self,
        mut overloads: Overloads,
        arguments: Vec<Value>,
    ) -> Result<Value> {
        let given: Vec<&Value> = arguments.iter().collect();
        if overloads.object.is_none() && !overloads.qualified {
            self.add_associated(&mut overloads.entities, overloads.name, &given);
        }
        let written = overloads.arguments.as_deref().unwrap_or(&[]);
        let Some(choice) =
            self.choose(&overloads.entities, written, overloads.object.as_ref(), &given, Conversions::Any)
        else {
            if overloads.entities.is_empty() {
                return Err(self.unknown(self.cursor.scope, overloads.name));
            }
            let kinds: Vec<String> = given.iter().map(|argument| self.describe(argument.ty)).collect();
            return Err(self.error(format!("`{}` of ({})", self.spelling(overloads.name), kinds.join(", "))));
        };
        self.call_as(choice.function, overloads.object, arguments, !overloads.qualified)
    }

    pub(super) fn call(
        &mut self,
        id: FunctionId,
        object: Option<Value>,
        arguments: Vec<Value>,
    ) -> Result<Value> {
        self.call_as(id, object, arguments, true)
    }

    /// With `virtually`, a virtual function is taken from the object's table.
    fn call_as(
        &mut self,
        id: FunctionId,
        object: Option<Value>,
        mut arguments: Vec<Value>,
        virtually: bool,
    ) -> Result<Value> {
        for default in self.function(id).defaults.clone().into_iter().skip(arguments.len()).flatten() {
            arguments.push(self.within(default, Self::initializer_clause)?);
        }
        if self.has_auto(self.function(id).signature.result) {
            self.compiled(id)?;
        }
        let mut callee = Operand::Const(id.address());
        let (code, this) = match (self.function(id).class, object) {
            (Some(class), Some(object)) => {
                let object = self.materialize(object)?;
                let mut object = self.adjust_object(object, self.class(class).ty)?;
                if virtually && let Some((code, overrider)) = self.dispatch(id, &object)? {
                    object.code.extend(code);
                    callee = overrider;
                }
                (object.code, Some(object.at))
            }
            (Some(_), None) => return Err(self.error("a member function without an object")),
            (None, object) => (object.map(|object| object.code).unwrap_or_default(), None),
        };
        let signature = self.function(id).signature.clone();
        self.emit_call(code, callee, &signature, this, arguments)
    }

    fn emit_call(
        &mut self,
        mut code: Code,
        callee: Operand,
        signature: &Signature,
        this: Option<Operand>,
        mut arguments: Vec<Value>,
    ) -> Result<Value> {
        let extra = arguments.split_off(signature.parameters.len().min(arguments.len()));
        let mut passed = Vec::with_capacity(arguments.len() + 2);
        let returns_class = self.types.class(signature.result).is_some();
        let destination = if returns_class { Some(self.new_object(signature.result)?) } else { None };
        passed.extend(destination);
        if signature.variadic {
            passed.push(self.pack(&mut code, extra)?);
        }
        for (argument, &parameter) in arguments.into_iter().zip(&signature.parameters).rev() {
            let mut value = match self.types.class(parameter) {
                Some(_) => self.construct(parameter, Initializer::Value(argument))?,
                None => self.convert(argument, parameter)?,
            };
            code.append(&mut value.code);
            passed.push(value.at);
        }
        passed.extend(this);
        passed.reverse();
        let result = self.frame.body.new_register();
        self.emit(&mut code, Op::Call { result, callee, arguments: passed.into() });
        Ok(match (destination, self.types.kind(signature.result)) {
            (Some(address), _) => Value::temporary(signature.result, code, address),
            (None, super::types::TypeKind::Reference { to, rvalue: true }) => {
                Value::temporary(to, code, Operand::Reg(result))
            }
            (None, super::types::TypeKind::Reference { to, .. }) => {
                Value::object(to, code, Operand::Reg(result))
            }
            (None, _) => Value::scalar(signature.result, code, Operand::Reg(result)),
        })
    }

    /// Puts the arguments that `...` takes in an array of words.
    fn pack(&mut self, code: &mut Code, arguments: Vec<Value>) -> Result<Operand> {
        let address = self.frame.body.new_slot(8 * arguments.len() as u32);
        for (index, argument) in arguments.into_iter().enumerate().rev() {
            let mut value = self.operand(argument)?;
            code.append(&mut value.code);
            self.emit(
                code,
                Op::Store { ty: Scalar::U64, address, offset: 8 * index as u32, value: value.at },
            );
        }
        Ok(address)
    }
}
