//! Deducing template arguments, and instantiating function templates.

use super::Program;
use super::template::{TemplateId, TemplateKind};
use super::types::{Type, TypeKind};
use super::value::{Form, Value};
use crate::ir::FunctionId;
use smallvec::{SmallVec, smallvec};

type Deduced = [Option<Type>];

impl Program {
    /// The types that `ty` is made of.
    fn parts(&self, ty: Type) -> SmallVec<[Type; 3]> {
        match self.types.kind(ty) {
            TypeKind::Pointer(to) | TypeKind::Reference { to, .. } | TypeKind::Array(to, _) => smallvec![to],
            TypeKind::SizedBy(element, length) => smallvec![element, length],
            TypeKind::Class(class) => {
                self.class(class).instance.iter().flat_map(|i| i.arguments.iter().copied()).collect()
            }
            TypeKind::Function(_) => self
                .types
                .signature(ty)
                .iter()
                .flat_map(|s| s.parameters.iter().copied().chain([s.result]))
                .collect(),
            _ => SmallVec::new(),
        }
    }

    /// Whether `ty`, or anything it is made of, is of a kind that `wanted` accepts.
    fn mentions(&self, ty: Type, wanted: impl Fn(TypeKind) -> bool) -> bool {
        let mut seen: SmallVec<[Type; 8]> = smallvec![ty];
        let mut next = 0;
        while let Some(&ty) = seen.get(next) {
            if wanted(self.types.kind(ty)) {
                return true;
            }
            for part in self.parts(ty) {
                if !seen.contains(&part) {
                    seen.push(part);
                }
            }
            next += 1;
        }
        false
    }

    pub(super) fn is_dependent(&self, ty: Type) -> bool {
        self.mentions(ty, |kind| matches!(kind, TypeKind::Parameter(_) | TypeKind::Dependent))
    }

    pub(super) fn has_auto(&self, ty: Type) -> bool {
        self.mentions(ty, |kind| kind == TypeKind::Auto)
    }

    /// How much structure a pattern has. Of two that fit, the heavier stands for the more specialized.
    pub(super) fn weight(&self, ty: Type) -> u32 {
        let (mut pending, mut weight): (SmallVec<[Type; 8]>, u32) = (smallvec![ty], 0);
        while let Some(ty) = pending.pop().filter(|_| weight < 1000) {
            weight += u32::from(ty.is_const());
            weight += match self.types.kind(ty) {
                TypeKind::Parameter(_) | TypeKind::Reference { .. } => 0,
                _ => 2,
            };
            pending.extend(self.parts(ty));
        }
        weight
    }

    /// Matches `actual` against `pattern`, noting what its parameters stand for. Extra `const` on either
    /// side is let through, since the instance is checked afterwards.
    pub(super) fn unify(&mut self, pattern: Type, actual: Type, deduced: &mut Deduced) -> bool {
        let alike = match (self.types.kind(pattern), self.types.kind(actual)) {
            (TypeKind::Dependent, _) => return true,
            (TypeKind::Parameter(index), _) => {
                let value = if pattern.is_const() { self.without_const(actual) } else { actual };
                return deduced
                    .get_mut(index as usize)
                    .is_some_and(|known| known.get_or_insert(value).plain() == value.plain());
            }
            (TypeKind::SizedBy(element, length), TypeKind::Array(actual, Some(count))) => {
                let count = self.types.make(TypeKind::Value(count.into()));
                return self.unify(element, actual, deduced) && self.unify(length, count, deduced);
            }
            _ if pattern.plain() == actual.plain() => return true,
            (TypeKind::Class(a), TypeKind::Class(b)) => {
                let template = |class| self.class(class).instance.as_ref().map(|instance| instance.template);
                template(a).is_some() && template(a) == template(b)
            }
            (TypeKind::Array(_, a), TypeKind::Array(_, b)) => a == b,
            (TypeKind::Pointer(_), TypeKind::Pointer(_))
            | (TypeKind::Reference { .. }, TypeKind::Reference { .. })
            | (TypeKind::Function(_), TypeKind::Function(_)) => true,
            _ => false,
        };
        let (patterns, actuals) = (self.parts(pattern), self.parts(actual));
        let unify_parts = |program: &mut Self| {
            Ok(patterns.iter().zip(&actuals).all(|(&p, &a)| program.unify(p, a, deduced)))
        };
        alike && patterns.len() == actuals.len() && self.nested(unify_parts).unwrap_or(false)
    }

    fn without_const(&mut self, ty: Type) -> Type {
        match self.types.kind(ty) {
            TypeKind::Array(element, length) => self.types.array(element.plain(), length),
            _ => ty.plain(),
        }
    }

    /// Deduces from one argument of a call.
    pub(super) fn deduce(&mut self, parameter: Type, argument: &Value, deduced: &mut Deduced) -> bool {
        let mut actual = argument.ty;
        if matches!(argument.form, Form::List(_)) || actual == Type::VOID {
            return true;
        }
        let mut pattern = parameter;
        if let TypeKind::Reference { to, rvalue } = self.types.kind(parameter) {
            pattern = to;
            if rvalue && argument.is_lvalue() && matches!(self.types.kind(to), TypeKind::Parameter(_)) {
                actual = self.types.reference(actual, false);
            }
        } else {
            actual = self.types.decayed(actual);
        }
        if let (Some(to), Some(from)) = (self.types.pointee(pattern), self.types.pointee(actual)) {
            (pattern, actual) = (to, from);
        }
        let (Some(_), Some(class)) = (self.types.class(pattern), self.types.class(actual)) else {
            return self.unify(pattern, actual, deduced);
        };
        self.ancestry(class).into_iter().any(|(base, _)| {
            let mut trial = deduced.to_vec();
            let fits = self.unify(pattern, self.class(base).ty, &mut trial);
            if fits {
                deduced.copy_from_slice(&trial);
            }
            fits
        })
    }

    /// The instance of a function template for a call, and the weight of the template's parameters.
    pub(super) fn instance_for(
        &mut self,
        id: TemplateId,
        written: &[Type],
        arguments: &[&Value],
    ) -> Option<(FunctionId, u32)> {
        let TemplateKind::Function { ty, .. } = self.template(id).kind else { return None };
        let (signature, pattern) = (self.types.signature(ty)?, self.template(id).pattern.clone());
        if written.len() > pattern.header.len()
            || (arguments.len() > signature.parameters.len() && !signature.variadic)
        {
            return None;
        }
        let mut deduced = vec![None; pattern.header.len()];
        for (&parameter, argument) in signature.parameters.iter().zip(arguments) {
            let open = self.mentions(
                parameter,
                |kind| matches!(kind, TypeKind::Parameter(n) if n as usize >= written.len()),
            );
            if open && !self.deduce(parameter, argument, &mut deduced) {
                return None;
            }
        }
        deduced.iter_mut().zip(written).for_each(|(slot, &ty)| *slot = Some(ty));
        let weight = signature
            .parameters
            .iter()
            .map(|&ty| self.weight(self.types.referent(ty).unwrap_or(ty).plain()))
            .sum();
        let key: Vec<Type> = deduced.iter().map(|ty| ty.unwrap_or(Type::DEPENDENT)).collect();
        if let Some(&known) = self.template(id).functions.get(&key) {
            return Some((known?, weight));
        }
        self.template(id).functions.insert(key.clone(), None);
        let (cursor, values) = self.bind_pattern(&pattern, &deduced).ok()?;
        let function =
            self.within(cursor, |program| program.new_instance(pattern.declaration, id, values)).ok()?;
        self.template(id).functions.insert(key, Some(function));
        Some((function, weight))
    }

    /// The type of a variable declared with `auto`.
    pub(super) fn deduce_auto(&mut self, declared: Type, value: &Value) -> crate::Result<Type> {
        let placeholder = self.types.make(TypeKind::Parameter(0));
        let (pattern, mut deduced) = (self.replace_auto(declared, placeholder), [None]);
        match (self.deduce(pattern, value, &mut deduced), deduced) {
            (true, [Some(ty)]) => Ok(self.replace_auto(declared, ty)),
            _ => Err(self.error("an `auto` that cannot be deduced")),
        }
    }

    fn replace_auto(&mut self, ty: Type, with: Type) -> Type {
        let inner =
            |program: &mut Self, to| program.nested(|p| Ok(p.replace_auto(to, with))).unwrap_or(Type::VOID);
        let replaced = match self.types.kind(ty) {
            TypeKind::Auto => with,
            TypeKind::Pointer(to) => {
                let to = inner(self, to);
                self.types.pointer(to)
            }
            TypeKind::Reference { to, rvalue } => {
                let to = inner(self, to);
                self.types.reference(to, rvalue)
            }
            _ => ty,
        };
        self.types.qualified(replaced, ty.is_const())
    }
}
