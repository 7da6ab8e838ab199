//! Sizes and offsets, as the System V ABI gives them for classes without virtual functions. A member whose
//! type cannot be understood takes no room, and any use of it is an error.

use super::Program;
use super::class::ClassId;
use super::cursor::Cursor;
use super::declarator::Declarator;
use super::scope::{Entity, ScopeId, ScopeKind, Space};
use super::types::{Type, TypeKind};
use super::unit::DeclarationId;
use crate::error::Result;
use crate::scalar::Scalar;
use crate::symbol::{Symbol, sym};
use std::rc::Rc;

const MAX_OBJECT_SIZE: u64 = 1 << 26;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct FieldId(u32);

#[derive(Clone)]
pub(super) struct Field {
    pub name: Option<Symbol>,
    pub ty: Type,
    pub owner: ClassId,
    /// For a bit-field.
    pub width: Option<u32>,
    pub default: Option<Cursor>,
    /// In bits, once the class is laid out.
    pub position: Option<Result<u64>>,
}

#[derive(Default)]
pub(super) struct Layout {
    pub size: u32,
    pub alignment: u32,
    pub bases: Vec<(ClassId, u32)>,
    pub fields: Vec<FieldId>,
    pub virtuals: super::vtable::Virtuals,
    /// Some member has no place, so the class cannot be initialized member by member.
    pub partial: Option<crate::Error>,
}

/// Where a member of a class lies, for a host that fills objects by name.
#[derive(Clone, Debug)]
pub struct FieldLayout {
    pub name: String,
    pub offset: u32,
    pub size: u32,
    pub is_pointer: bool,
}

impl Program {
    pub(super) fn field(&self, id: FieldId) -> &Field {
        &self.fields[id.0 as usize]
    }

    fn new_field(
        &mut self,
        declaration: DeclarationId,
        field: impl FnOnce(ClassId) -> Field,
    ) -> Option<FieldId> {
        let ScopeKind::Class(owner) = self.scopes.kind(self.cursor.scope) else { return None };
        let id = FieldId(self.fields.len() as u32);
        self.fields.push(field(owner));
        self.declaration(declaration).fields.push(id);
        Some(id)
    }

    pub(super) fn declare_field(&mut self, declaration: DeclarationId, declarator: Declarator) -> Result<()> {
        let width =
            if self.eat(sym::COLON) { Some(self.constant_expression()?.1.min(64) as u32) } else { None };
        let (name, default) = (declarator.name.map(|name| name.symbol), self.skip_initializer());
        let field = |owner| Field { name, ty: declarator.ty, owner, width, default, position: None };
        if let (Some(id), Some(name)) = (self.new_field(declaration, field), name) {
            self.scopes.bind(self.cursor.scope, name, Entity::Field(id));
        }
        Ok(())
    }

    pub(super) fn declare_anonymous_member(&mut self, declaration: DeclarationId, ty: Type) {
        let field = |owner| Field {
            name: Some(sym::ANONYMOUS),
            ty,
            owner,
            width: None,
            default: None,
            position: None,
        };
        if let (Some(id), Some(class)) = (self.new_field(declaration, field), self.types.class(ty)) {
            self.class_mut(self.field(id).owner).anonymous.push(class);
        }
    }

    /// How a value of a type that is not a class or array is held.
    pub(super) fn scalar(&self, ty: Type) -> Result<Scalar> {
        match self.types.kind(ty) {
            TypeKind::Scalar(scalar) => Ok(scalar),
            TypeKind::Enum(id) => Ok(self.enumeration(id).storage),
            TypeKind::Pointer(_) | TypeKind::Reference { .. } | TypeKind::Null => Ok(Scalar::U64),
            _ => Err(self.error(format!("{} as a number", self.describe(ty)))),
        }
    }

    pub(super) fn describe(&self, ty: Type) -> String {
        match self.types.kind(ty) {
            TypeKind::Class(class) => format!("`{}`", self.spelling(self.class(class).name)),
            TypeKind::Pointer(_) => "a pointer".to_owned(),
            TypeKind::Array(..) => "an array".to_owned(),
            TypeKind::Function(_) => "a function".to_owned(),
            TypeKind::Reference { to, .. } => self.describe(to),
            TypeKind::Enum(_) => "an enumeration".to_owned(),
            TypeKind::Scalar(_) => "a number".to_owned(),
            _ => "something without a value".to_owned(),
        }
    }

    pub(super) fn size_of(&mut self, ty: Type) -> Result<u32> {
        Ok(self.size_and_alignment(ty)?.0)
    }

    fn size_and_alignment(&mut self, ty: Type) -> Result<(u32, u32)> {
        match self.types.kind(ty) {
            TypeKind::Void => Ok((1, 1)),
            TypeKind::Class(class) => self.layout(class).map(|layout| (layout.size.max(1), layout.alignment)),
            TypeKind::Array(element, length) => {
                let (size, alignment) = self.nested(|program| program.size_and_alignment(element))?;
                Ok((self.checked_size(u64::from(size) * u64::from(length.unwrap_or(0)))?, alignment))
            }
            _ => self.scalar(ty).map(|scalar| (scalar.size(), scalar.size())),
        }
    }

    fn checked_size(&self, bytes: u64) -> Result<u32> {
        if bytes <= MAX_OBJECT_SIZE { Ok(bytes as u32) } else { Err(self.error("an object of over 64 MiB")) }
    }

    pub(super) fn layout(&mut self, class: ClassId) -> Result<Rc<Layout>> {
        if let Some(layout) = &self.class(class).layout {
            return layout.clone();
        }
        let members = self.require_members(class)?;
        self.class_mut(class).layout = Some(Err(self.error("a class that contains itself")));
        let layout = self.nested(|program| program.lay_out(class, &members)).map(Rc::new);
        self.class_mut(class).layout = Some(layout.clone());
        layout
    }

    fn lay_out(&mut self, class: ClassId, members: &[DeclarationId]) -> Result<Layout> {
        let mut layout = Layout { alignment: 1, ..Layout::default() };
        let mut end = 0u64;
        for base in self.class(class).bases.clone() {
            let inner = self.layout(base)?;
            let start = end.next_multiple_of(8 * u64::from(inner.alignment));
            if !inner.virtuals.functions.is_empty() {
                if start != 0 {
                    return Err(self.error("virtual functions in a base other than the first"));
                }
                layout.virtuals = inner.virtuals.clone();
            }
            layout.bases.push((base, (start / 8) as u32));
            layout.alignment = layout.alignment.max(inner.alignment);
            end = start + 8 * u64::from(inner.size);
        }
        let inherits_table = !layout.virtuals.functions.is_empty();
        self.add_virtuals(members, &mut layout.virtuals);
        if !inherits_table && !layout.virtuals.functions.is_empty() {
            end = end.next_multiple_of(64) + 64;
            (layout.virtuals.offset, layout.alignment) = ((end / 8 - 8) as u32, 8);
        }
        for &member in members {
            if !self.declaration(member).outline.data {
                continue;
            }
            layout.partial = layout.partial.or(self.parse_declaration(member).err());
            for id in self.declaration(member).fields.clone() {
                let Field { ty, width, name, .. } = *self.field(id);
                let free = if self.class(class).is_union { 0 } else { end };
                let position = self.size_and_alignment(ty).map(|(size, alignment)| {
                    let unit = 8 * u64::from(alignment);
                    let bits = width.map_or(8 * u64::from(size), u64::from);
                    let packs = width.is_some() && bits != 0 && free % unit + bits <= unit;
                    let start = if packs { free } else { free.next_multiple_of(unit) };
                    end = end.max(start + bits);
                    layout.alignment = layout.alignment.max(alignment);
                    start
                });
                layout.partial = layout.partial.or(position.clone().err());
                self.fields[id.0 as usize].position = Some(position);
                layout.fields.extend(name.map(|_| id));
            }
        }
        layout.size = self.checked_size(end.div_ceil(8).next_multiple_of(layout.alignment.into()))?;
        Ok(layout)
    }

    /// The position of a field in its own class, in bits.
    pub(super) fn position(&mut self, id: FieldId) -> Result<u64> {
        self.layout(self.field(id).owner)?;
        self.field(id).position.clone().unwrap_or_else(|| Err(self.error("a member without a place")))
    }

    /// Lists the scalars that an object at `offset` consists of, unless they are many or overlap.
    pub(super) fn scalar_members(
        &mut self,
        ty: Type,
        offset: u32,
        found: &mut Vec<(u32, Scalar)>,
    ) -> Option<()> {
        let mut parts = Vec::new();
        match self.types.kind(ty) {
            TypeKind::Array(element, length) => {
                let size = self.size_of(element).ok()?;
                parts.extend((0..length.filter(|&length| length <= 8)?).map(|index| (element, index * size)));
            }
            TypeKind::Class(class) => {
                let layout = self.layout(class).ok().filter(|_| !self.class(class).is_union)?;
                // A closure, and the address of a table of virtual functions, are bytes without members.
                let has_members = layout.size == 0 || layout.fields.len() + layout.bases.len() > 0;
                (has_members && layout.virtuals.functions.is_empty()).then_some(())?;
                parts.extend(layout.bases.iter().map(|&(base, offset)| (self.class(base).ty, offset)));
                for &id in &layout.fields {
                    let position = self.position(id).ok().filter(|_| self.field(id).width.is_none())?;
                    parts.push((self.field(id).ty, (position / 8) as u32));
                }
            }
            _ => found.push((offset, self.scalar(ty).ok()?)),
        }
        let mut list = |program: &mut Self| {
            Ok(parts.iter().try_for_each(|&(part, at)| program.scalar_members(part, offset + at, found)))
        };
        self.nested(&mut list).ok().flatten().filter(|()| found.len() <= 8)
    }

    /// Where the part `base` lies in an object of `derived`, if it has one.
    pub(super) fn base_offset(&mut self, derived: ClassId, base: ClassId) -> Result<Option<u32>> {
        if derived == base {
            return Ok(Some(0));
        }
        let Some(step) = self.bases(derived).into_iter().find(|&step| self.derivation(step, base).is_some())
        else {
            return Ok(None);
        };
        let layout = self.layout(derived)?;
        let mut offset =
            layout.bases.iter().find(|(class, _)| *class == step).map_or(0, |&(_, offset)| offset);
        if let Some(&field) = layout.fields.iter().find(|&&field| {
            self.field(field).name == Some(sym::ANONYMOUS) && self.field(field).ty == self.class(step).ty
        }) {
            offset = (self.position(field)? / 8) as u32;
        }
        Ok(self.base_offset(step, base)?.map(|inner| offset + inner))
    }

    /// The members of the global class `name` that are not bit-fields.
    pub fn fields_of(&mut self, name: &str) -> Result<Vec<FieldLayout>> {
        let name = self.text.names.intern(name);
        let found = self.lookup_in(ScopeId::GLOBAL, name, Space::Tag);
        let class = found
            .first()
            .and_then(|&entity| if let Entity::Type(ty) = entity { self.types.class(ty) } else { None });
        let layout = self.layout(class.ok_or_else(|| self.unknown(ScopeId::GLOBAL, name))?)?;
        let mut fields = Vec::new();
        for &id in &layout.fields {
            if let Field { name: Some(name), ty, width: None, position: Some(Ok(bits)), .. } = *self.field(id)
            {
                let (size, is_pointer) = (self.size_of(ty)?, self.types.pointee(ty).is_some());
                fields.push(FieldLayout {
                    name: self.spelling(name).to_owned(),
                    offset: (bits / 8) as u32,
                    size,
                    is_pointer,
                });
            }
        }
        Ok(fields)
    }
}
