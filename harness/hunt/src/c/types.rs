//! The types of generated C.

use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Void,
    Integer {
        name: Rc<str>,
        bits: u32,
        is_signed: bool,
    },
    Float {
        name: Rc<str>,
        bits: u32,
    },
    Vector(Rc<Type>, u32),
    /// One that only intrinsics work on. It may have no size.
    Opaque(Rc<str>),
    Pointer(Rc<Type>),
    Array(Rc<Type>, u64),
    /// With `volatile` or `_Atomic`.
    Qualified(&'static str, Rc<Type>),
    /// The members are called `m0`, `m1` and so on. A bit-field has a width.
    Struct {
        members: Rc<[(Type, Option<u32>)]>,
        is_packed: bool,
    },
    /// A pointer to a function that takes this type and returns nothing.
    Callback(Rc<Type>),
}

impl Type {
    pub fn pointer(&self) -> Type {
        Type::Pointer(self.clone().into())
    }

    pub fn array(&self, length: u64) -> Type {
        Type::Array(self.clone().into(), length)
    }

    pub fn vector(&self, lanes: u32) -> Type {
        Type::Vector(self.clone().into(), lanes)
    }

    pub fn qualified(&self, qualifier: &'static str) -> Type {
        Type::Qualified(qualifier, self.clone().into())
    }

    /// A small structure is passed in registers, even if it holds an array.
    pub fn in_struct(self) -> Type {
        Type::Struct { members: [(self, None)].into(), is_packed: false }
    }

    /// A scalar's is itself.
    pub fn element(&self) -> &Type {
        if let Type::Vector(element, _) = self { element } else { self }
    }

    pub fn lanes(&self) -> Option<u32> {
        if let Type::Vector(_, lanes) = self { Some(*lanes) } else { None }
    }

    /// A type with this one's lanes, if it has any, and another element.
    pub fn with_element(&self, element: &Type) -> Type {
        self.lanes().map_or(element.clone(), |lanes| element.vector(lanes))
    }

    /// 0 unless it is a number or a vector.
    pub fn bits(&self) -> u32 {
        match self {
            Type::Integer { bits, .. } | Type::Float { bits, .. } => *bits,
            Type::Vector(element, lanes) => element.bits() * lanes,
            _ => 0,
        }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Type::Integer { .. })
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Type::Float { .. })
    }

    pub fn is_scalar(&self) -> bool {
        self.is_integer() || self.is_float()
    }

    pub fn is_signed(&self) -> bool {
        matches!(self.element(), Type::Integer { is_signed: true, .. })
    }
}
