//! Initialization of objects: by constructors, copies and braced lists.

use super::Program;
use super::class::ClassId;
use super::convert::Conversions;
use super::layout::FieldId;
use super::scope::Entity;
use super::types::{Type, TypeKind};
use super::value::{Form, Value};
use crate::error::Result;
use crate::ir::{Code, Op, Operand};
use crate::symbol::{Symbol, sym};
use crate::vm::pointer;
use std::collections::VecDeque;

/// Objects with constructors that one array may hold, since each gets code of its own.
const MAX_CONSTRUCTED_ELEMENTS: u32 = 4096;

pub(super) enum Initializer {
    Default,
    /// `= value`
    Value(Value),
    /// `(a, b)`
    Arguments(Vec<Value>),
    /// `{a, b}`
    List(Vec<Value>),
}

impl Program {
    pub(super) fn initializer(&mut self) -> Result<Initializer> {
        let assigned = self.eat(sym::ASSIGN);
        Ok(match self.peek() {
            sym::LBRACE | sym::GROUP => Initializer::List(self.braced_list()?),
            _ if assigned => Initializer::Value(self.assignment()?),
            sym::LPAREN => Initializer::Arguments(self.arguments()?),
            _ => Initializer::Default,
        })
    }

    /// Fills in an `auto` or an array's length from the initializer.
    pub(super) fn complete_type(&mut self, ty: Type, initializer: &Initializer) -> Result<Type> {
        let only = match initializer {
            Initializer::Value(value) => Some(value),
            Initializer::Arguments(values) | Initializer::List(values) => {
                values.first().filter(|_| values.len() == 1)
            }
            Initializer::Default => None,
        };
        match (self.types.kind(ty), initializer, only) {
            (TypeKind::Array(element, None), _, Some(text)) if self.is_string_for(ty, text) => {
                let length = self.size_of(text.ty)?;
                Ok(self.types.array(element, Some(length)))
            }
            (TypeKind::Array(element, None), Initializer::List(elements), _) => {
                let mut scalars = Vec::new();
                let bare = elements.iter().filter(|value| self.needs_braces(element, value)).count();
                if bare > 0
                    && (bare < elements.len() || self.scalar_members(element, 0, &mut scalars).is_none())
                {
                    return Err(self.error("an array of unknown length with braces left out"));
                }
                Ok(self.types.array(element, Some(elements.len().div_ceil(scalars.len().max(1)) as u32)))
            }
            (.., Some(value)) if self.has_auto(ty) => self.deduce_auto(ty, value),
            _ => Ok(ty),
        }
    }

    /// A new value of type `ty`; for a class, a temporary that nothing else refers to.
    pub(super) fn construct(&mut self, ty: Type, initializer: Initializer) -> Result<Value> {
        let ty = ty.plain();
        if !matches!(self.types.kind(ty), TypeKind::Class(_) | TypeKind::Array(..)) {
            return match initializer {
                Initializer::Value(value) => self.nested(|program| program.convert(value, ty)),
                Initializer::Arguments(mut values) | Initializer::List(mut values) if !values.is_empty() => {
                    self.nested(|program| program.convert(values.swap_remove(0), ty))
                }
                _ => Ok(Value::constant(ty, 0)),
            };
        }
        if !self.members_named(ty, sym::DESTRUCTOR).is_empty() && self.destructor(ty).is_some() {
            return Err(self.error(format!("a temporary {} with a destructor", self.describe(ty))));
        }
        let object = Value::temporary(ty, Code::new(), self.new_object(ty)?);
        let code = self.nested(|program| program.initialize(object.again(), initializer))?;
        Ok(object.after(code))
    }

    /// The code that initializes `place`, after the place's own. What is left uninitialized becomes zero.
    pub(super) fn initialize(&mut self, mut place: Value, initializer: Initializer) -> Result<Code> {
        let mut code = std::mem::take(&mut place.code);
        match self.types.kind(place.ty) {
            TypeKind::Class(class) => self.initialize_class(&mut code, place, class, initializer)?,
            TypeKind::Array(..) => self.initialize_array(&mut code, place, initializer)?,
            _ => {
                let mut value = match self.construct(place.ty, initializer) {
                    // One entry of a table of functions that is not understood should not spoil the rest.
                    Err(error) if self.is_function_pointer(place.ty) => {
                        Value::constant(place.ty, pointer::to_function(self.failed_function(error)))
                    }
                    value => value?,
                };
                code.append(&mut value.code);
                self.store(&mut code, &place, value.at)?;
            }
        }
        Ok(code)
    }

    fn is_function_pointer(&self, ty: Type) -> bool {
        self.types.pointee(ty).is_some_and(|to| self.types.signature(to).is_some())
    }

    /// Whether a class has its own copy constructor or copy assignment, as `name` says.
    pub(super) fn has_copy_function(&mut self, ty: Type, name: Symbol) -> bool {
        self.members_named(ty, name).into_iter().any(|entity| {
            let Entity::Function(id) = entity else { return false };
            let function = self.function(id);
            let copies = |&parameter: &Type| {
                self.types.referent(parameter).is_some_and(|from| from.plain() == ty.plain())
            };
            !function.is_defaulted
                && function.signature.parameters.len() == 1
                && function.signature.parameters.iter().all(copies)
        })
    }

    fn initialize_class(
        &mut self,
        code: &mut Code,
        place: Value,
        class: ClassId,
        initializer: Initializer,
    ) -> Result<()> {
        let constructors = self.constructors(class);
        let is_aggregate = self.is_aggregate(place.ty);
        let arguments = match initializer {
            Initializer::Value(Value { form: Form::List(elements), .. }) => {
                return self.initialize_class(code, place, class, Initializer::List(elements));
            }
            Initializer::Value(value) => vec![self.convert(value, place.ty.plain())?],
            Initializer::List(elements) if self.list_element(place.ty).is_some() => {
                self.list_arguments(place.ty, elements)?
            }
            Initializer::List(elements)
                if is_aggregate
                    && !matches!(&elements[..], [only] if only.ty.plain() == place.ty.plain()) =>
            {
                self.fill_object(code, &place, None)?;
                return self.fill(code, place, &mut elements.into());
            }
            Initializer::Arguments(arguments) | Initializer::List(arguments) => arguments,
            Initializer::Default => Vec::new(),
        };
        let copies = matches!(&arguments[..], [only] if only.ty.plain() == place.ty.plain() && !(only.is_lvalue() && self.has_copy_function(only.ty, sym::CONSTRUCTOR)));
        let given: Vec<&Value> = arguments.iter().collect();
        let choice =
            if copies { None } else { self.choose(&constructors, &[], None, &given, Conversions::Any) };
        match (
            choice.filter(|choice| !self.function(choice.function).is_defaulted),
            <[Value; 1]>::try_from(arguments),
        ) {
            (Some(choice), arguments) => {
                code.append(
                    &mut self
                        .call(choice.function, Some(place), arguments.map_or_else(|many| many, Vec::from))?
                        .code,
                );
            }
            (None, Ok([source])) => {
                let mut source = self.convert(source, place.ty.plain())?;
                code.append(&mut source.code);
                self.fill_object(code, &place, Some(source.at))?;
            }
            (None, Err(none)) if none.is_empty() => {
                self.fill_object(code, &place, None)?;
                if self.needs_construction(place.ty)? {
                    self.initialize_parts(code, place, Vec::new(), Vec::new())?;
                }
            }
            _ => return Err(self.error(format!("this constructor of {}", self.describe(place.ty)))),
        }
        Ok(())
    }

    fn is_aggregate(&mut self, ty: Type) -> bool {
        let constructors = self.members_named(ty, sym::CONSTRUCTOR);
        matches!(self.types.kind(ty), TypeKind::Class(_) | TypeKind::Array(..))
            && constructors
                .iter()
                .all(|&entity| matches!(entity, Entity::Function(id) if self.function(id).is_defaulted))
    }

    /// Whether default initialization does more than zero the bytes.
    pub(super) fn needs_construction(&mut self, ty: Type) -> Result<bool> {
        let class = match self.types.kind(ty) {
            TypeKind::Array(element, _) => return self.nested(|program| program.needs_construction(element)),
            TypeKind::Class(class) => class,
            _ => return Ok(false),
        };
        let layout = self.layout(class)?;
        if !self.is_aggregate(ty)
            || !layout.virtuals.functions.is_empty()
            || layout.fields.iter().any(|&field| self.field(field).default.is_some())
        {
            return Ok(true);
        }
        let fields = layout
            .fields
            .iter()
            .map(|&field| self.field(field))
            .filter(|field| matches!(field.position, Some(Ok(_))));
        let parts: Vec<Type> = layout
            .bases
            .iter()
            .map(|&(base, _)| self.class(base).ty)
            .chain(fields.map(|field| field.ty))
            .collect();
        for part in parts {
            if !self.class(class).is_union && self.nested(|program| program.needs_construction(part))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Initializes the bases and members of an object: as given, else by their defaults.
    pub(super) fn initialize_parts(
        &mut self,
        code: &mut Code,
        object: Value,
        mut bases: Vec<(Type, Initializer)>,
        mut fields: Vec<(FieldId, Initializer)>,
    ) -> Result<()> {
        fn take<K: PartialEq>(given: &mut Vec<(K, Initializer)>, key: K) -> Option<Initializer> {
            given.iter().position(|(other, _)| *other == key).map(|index| given.remove(index).1)
        }
        let class = self.types.class(object.ty).ok_or_else(|| self.error("a constructor outside a class"))?;
        let layout = self.layout(class)?;
        for &(base, _) in &layout.bases {
            let ty = self.class(base).ty;
            let place = self.adjust_object(object.again(), ty)?;
            code.append(&mut self.nested(|program| {
                program.initialize(place, take(&mut bases, ty).unwrap_or(Initializer::Default))
            })?);
        }
        self.store_table(code, class, &layout, object.at);
        for &field in &layout.fields {
            let initializer = match (take(&mut fields, field), self.field(field).default) {
                (Some(given), _) => given,
                (None, Some(default)) => self.within(default, Self::initializer)?,
                (None, None) if self.class(class).is_union || self.position(field).is_err() => continue,
                (None, None) => Initializer::Default,
            };
            let place = self.field_place(object.again(), field)?;
            code.append(&mut self.nested(|program| program.initialize(place, initializer))?);
        }
        // What is left are members of anonymous unions.
        for (field, initializer) in fields {
            let place = self.field_place(object.again(), field)?;
            code.append(&mut self.initialize(place, initializer)?);
        }
        Ok(())
    }

    fn is_string_for(&self, ty: Type, value: &Value) -> bool {
        let is_bytes = |ty| matches!(self.types.kind(ty), TypeKind::Array(element, _) if self.scalar(element).is_ok_and(|s| s.size() == 1));
        is_bytes(ty) && is_bytes(value.ty)
    }

    fn initialize_array(&mut self, code: &mut Code, place: Value, initializer: Initializer) -> Result<()> {
        self.fill_object(code, &place, None)?;
        let mut elements: VecDeque<Value> = match initializer {
            Initializer::Value(Value { form: Form::List(elements), .. })
            | Initializer::List(elements)
            | Initializer::Arguments(elements) => elements.into(),
            Initializer::Value(value) => [value].into(),
            Initializer::Default => VecDeque::new(),
        };
        if let Some(text) = elements.front().filter(|text| self.is_string_for(place.ty, text)) {
            let size = self.size_of(text.ty)?.min(self.size_of(place.ty)?);
            self.emit(code, Op::CopyBytes { to: place.at, from: text.at, size });
            return Ok(());
        }
        self.fill(code, place, &mut elements)
    }

    /// Whether `value` starts the elements of an aggregate whose own braces were left out.
    fn needs_braces(&mut self, ty: Type, value: &Value) -> bool {
        !matches!(value.form, Form::List(_) | Form::Failed(_))
            && self.is_aggregate(ty)
            && !self.is_string_for(ty, value)
            && (self.types.class(ty).is_none() || self.rank(value, ty.plain(), Conversions::Any).is_none())
    }

    /// Gives the parts of a zeroed aggregate their values from the front of `elements`.
    fn fill(&mut self, code: &mut Code, place: Value, elements: &mut VecDeque<Value>) -> Result<()> {
        if let TypeKind::Array(element, length) = self.types.kind(place.ty) {
            let (size, constructs) = (self.size_of(element)?, self.needs_construction(element)?);
            for index in 0..length.unwrap_or(0) {
                if elements.is_empty() && !constructs {
                    break;
                }
                if elements.is_empty()
                    && (index > MAX_CONSTRUCTED_ELEMENTS
                        || code.len() > 64 * MAX_CONSTRUCTED_ELEMENTS as usize)
                {
                    return Err(self.error("a large array of objects with constructors"));
                }
                let address = self.displace(code, place.at, index * size);
                self.fill_part(code, Value::object(element, Code::new(), address), elements)?;
            }
            return Ok(());
        }
        let Some(class) = self.types.class(place.ty) else { return Ok(()) };
        let layout = self.layout(class)?;
        if let Some(error) = layout.partial.clone().filter(|_| !elements.is_empty()) {
            return Err(error);
        }
        for &field in layout.fields.iter().take(if self.class(class).is_union { 1 } else { usize::MAX }) {
            if elements.is_empty() && self.position(field).is_err() {
                continue;
            }
            let part = self.field_place(place.again(), field)?;
            match self.field(field).default.filter(|_| elements.is_empty()) {
                Some(default) => {
                    let initializer = self.within(default, Self::initializer)?;
                    code.append(&mut self.initialize(part, initializer)?);
                }
                None => self.fill_part(code, part, elements)?,
            }
        }
        Ok(())
    }

    fn fill_part(&mut self, code: &mut Code, mut part: Value, elements: &mut VecDeque<Value>) -> Result<()> {
        code.append(&mut part.code);
        if elements.front().is_some_and(|next| self.needs_braces(part.ty, next)) {
            return self.nested(|program| program.fill(code, part, elements));
        }
        let initializer = match elements.pop_front() {
            Some(value) => Initializer::Value(value),
            None if self.needs_construction(part.ty)? => Initializer::Default,
            None => return Ok(()),
        };
        code.append(&mut self.nested(|program| program.initialize(part, initializer))?);
        Ok(())
    }

    /// For `std::initializer_list<T>`, that `T`.
    pub(super) fn list_element(&self, ty: Type) -> Option<Type> {
        let class = self.class(self.types.class(ty)?);
        class.instance.as_ref().filter(|_| class.name == sym::INITIALIZER_LIST)?.arguments.first().copied()
    }

    /// The array and the length that make an `initializer_list`.
    fn list_arguments(&mut self, list: Type, elements: Vec<Value>) -> Result<Vec<Value>> {
        let length = elements.len() as u32;
        let ty = self.types.array(self.list_element(list).unwrap_or(Type::VOID), Some(length));
        let array = self.construct(ty, Initializer::List(elements))?;
        Ok(vec![array, Value::scalar(Type::SIZE, Code::new(), Operand::Const(length.into()))])
    }
}
