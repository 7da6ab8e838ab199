//! Types, interned so that equality is a comparison of numbers.

use super::class::ClassId;
use super::enumeration::EnumId;
use crate::scalar::Scalar;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The lowest bit says `const`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Type(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct SignatureId(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum TypeKind {
    Scalar(Scalar),
    Void,
    Null,
    /// To be deduced from an initializer.
    Auto,
    /// Depends on template parameters in a way that deduction does not look into.
    Dependent,
    Enum(EnumId),
    Class(ClassId),
    Pointer(Type),
    Reference {
        to: Type,
        rvalue: bool,
    },
    Array(Type, Option<u32>),
    /// An array whose length is a template parameter.
    SizedBy(Type, Type),
    Function(SignatureId),
    /// A constant as a template argument.
    Value(u64),
    /// A template parameter, of a type or of a value, in a pattern to deduce from.
    Parameter(u32),
}

#[derive(PartialEq, Eq, Hash, Debug)]
pub(crate) struct Signature {
    pub result: Type,
    pub parameters: Vec<Type>,
    pub variadic: bool,
    /// A `const` member function.
    pub constant: bool,
}

impl Signature {
    /// Whether two declarations with these signatures and one name are of one function.
    pub fn same_overload(&self, other: &Signature) -> bool {
        (&self.parameters, self.variadic, self.constant)
            == (&other.parameters, other.variadic, other.constant)
    }
}

const FIXED: [TypeKind; 4] = [TypeKind::Void, TypeKind::Null, TypeKind::Auto, TypeKind::Dependent];

impl Type {
    pub const BOOL: Type = Type::scalar(Scalar::Bool);
    pub const CHAR: Type = Type::scalar(Scalar::I8);
    pub const INT: Type = Type::scalar(Scalar::I32);
    pub const LONG: Type = Type::scalar(Scalar::I64);
    pub const SIZE: Type = Type::scalar(Scalar::U64);
    pub const VOID: Type = Type::fixed(0);
    pub const NULL: Type = Type::fixed(1);
    pub const AUTO: Type = Type::fixed(2);
    pub const DEPENDENT: Type = Type::fixed(3);

    pub const fn scalar(scalar: Scalar) -> Type {
        Type(scalar as u32 * 2)
    }

    const fn fixed(position: u32) -> Type {
        Type((Scalar::ALL.len() as u32 + position) * 2)
    }

    pub fn is_const(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn plain(self) -> Type {
        Type(self.0 & !1)
    }
}

pub(crate) struct Types {
    kinds: Vec<TypeKind>,
    numbers: FxHashMap<TypeKind, Type>,
    signatures: Vec<Rc<Signature>>,
    signature_numbers: FxHashMap<Rc<Signature>, SignatureId>,
}

impl Types {
    pub fn new() -> Types {
        let mut types = Types {
            kinds: Vec::new(),
            numbers: FxHashMap::default(),
            signatures: Vec::new(),
            signature_numbers: FxHashMap::default(),
        };
        for kind in Scalar::ALL.map(TypeKind::Scalar).into_iter().chain(FIXED) {
            types.make(kind);
        }
        types
    }

    pub fn make(&mut self, kind: TypeKind) -> Type {
        *self.numbers.entry(kind).or_insert_with(|| {
            self.kinds.push(kind);
            Type((self.kinds.len() as u32 - 1) * 2)
        })
    }

    pub fn kind(&self, ty: Type) -> TypeKind {
        self.kinds[ty.0 as usize / 2]
    }

    /// `ty`, made `const` if asked. An array is const together with its elements.
    pub fn qualified(&mut self, ty: Type, constant: bool) -> Type {
        match self.kind(ty) {
            _ if !constant || ty.is_const() => ty,
            TypeKind::Reference { .. } | TypeKind::Function(_) => ty,
            TypeKind::Array(element, length) => {
                let element = self.qualified(element, true);
                self.array(element, length)
            }
            _ => Type(ty.0 | 1),
        }
    }

    pub fn array(&mut self, element: Type, length: Option<u32>) -> Type {
        Type(self.make(TypeKind::Array(element, length)).0 | u32::from(element.is_const()))
    }

    pub fn pointer(&mut self, to: Type) -> Type {
        self.make(TypeKind::Pointer(to))
    }

    pub fn reference(&mut self, to: Type, rvalue: bool) -> Type {
        match self.kind(to) {
            TypeKind::Reference { to, rvalue: inner } => {
                self.make(TypeKind::Reference { to, rvalue: rvalue && inner })
            }
            _ => self.make(TypeKind::Reference { to, rvalue }),
        }
    }

    pub fn function(&mut self, signature: Signature) -> Type {
        let signature = Rc::new(signature);
        let id = *self.signature_numbers.entry(signature.clone()).or_insert_with(|| {
            self.signatures.push(signature);
            SignatureId(self.signatures.len() as u32 - 1)
        });
        self.make(TypeKind::Function(id))
    }

    pub fn signature(&self, ty: Type) -> Option<Rc<Signature>> {
        let TypeKind::Function(id) = self.kind(ty) else { return None };
        Some(self.signatures[id.0 as usize].clone())
    }

    pub fn class(&self, ty: Type) -> Option<ClassId> {
        if let TypeKind::Class(class) = self.kind(ty) { Some(class) } else { None }
    }

    pub fn pointee(&self, ty: Type) -> Option<Type> {
        if let TypeKind::Pointer(to) = self.kind(ty) { Some(to) } else { None }
    }

    pub fn referent(&self, ty: Type) -> Option<Type> {
        if let TypeKind::Reference { to, .. } = self.kind(ty) { Some(to) } else { None }
    }

    /// The type that a value of `ty` has when it is passed or stored.
    pub fn decayed(&mut self, ty: Type) -> Type {
        match self.kind(ty) {
            TypeKind::Array(element, _) => self.pointer(element),
            TypeKind::Function(_) => self.pointer(ty),
            _ => ty.plain(),
        }
    }
}
