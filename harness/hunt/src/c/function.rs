//! A small C function as a typed tree.

use super::types::Type;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Storage {
    Parameter,
    /// A pointer that aliases no other.
    Restricted,
    Global,
    External,
    ThreadLocal,
    /// Without a value.
    Local,
    /// A local whose address has gone to an unknown function.
    Escaped,
    /// A local with this initializer, so that the constant is found only by an optimizer.
    Initialized(String),
    /// That of the function's loop, or a parameter if there is none.
    Counter,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// Objects with one number are the same.
    Object(u32, Storage),
    /// C text in which `$0` is the first operand, `$T` the node's type and `$U` that of its first operand.
    Form(String, Vec<Expr>),
}

/// An expression, or a statement if its type is void.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Expr {
    pub ty: Type,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loop {
    /// A parameter if there is none.
    pub trips: Option<u64>,
    pub counts_down: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Function {
    /// The loop around the statements.
    pub repeat: Option<Loop>,
    pub statements: Vec<Expr>,
    pub result: Option<Expr>,
    pub calls_target_builtin: bool,
}

impl Expr {
    pub fn form(ty: &Type, text: impl Into<String>, operands: impl Into<Vec<Expr>>) -> Expr {
        Expr { ty: ty.clone(), shape: Shape::Form(text.into(), operands.into()) }
    }

    pub fn statement(text: impl Into<String>, operands: impl Into<Vec<Expr>>) -> Expr {
        Expr::form(&Type::Void, text, operands)
    }

    /// `open`, the operands with commas between them, and `close`.
    pub fn list(ty: &Type, [open, close]: [&str; 2], operands: Vec<Expr>) -> Expr {
        let places: Vec<String> = (0..operands.len()).map(|number| format!("${number}")).collect();
        Expr::form(ty, format!("{open}{}{close}", places.join(", ")), operands)
    }

    pub fn call(ty: &Type, name: &str, arguments: Vec<Expr>) -> Expr {
        Expr::list(ty, [&format!("{name} ("), ")"], arguments)
    }

    /// The value of a number as another type, or the lanes of a vector likewise.
    pub fn converted(self, ty: &Type) -> Expr {
        match ty {
            _ if self.ty == *ty => self,
            Type::Vector(..) if self.ty.lanes() == ty.lanes() => {
                Expr::form(ty, "__builtin_convertvector ($0, $T)", [self])
            }
            _ => Expr::form(ty, "($T) $0", [self]),
        }
    }

    /// The same bits as another type.
    pub fn punned(self, ty: &Type) -> Expr {
        match (&self.ty, ty) {
            _ if self.ty == *ty => self,
            (Type::Integer { .. }, Type::Integer { .. }) => self.converted(ty),
            (Type::Vector(..), Type::Vector(..)) if self.ty.bits() == ty.bits() => {
                Expr::form(ty, "($T) $0", [self])
            }
            _ => Expr::form(ty, "((union { $U from; $T to; }) { $0 }).to", [self]),
        }
    }

    pub fn operands(&self) -> &[Expr] {
        if let Shape::Form(_, operands) = &self.shape { operands } else { &[] }
    }

    /// It and all below it.
    pub fn nodes(&self) -> Vec<&Expr> {
        [self].into_iter().chain(self.operands().iter().flat_map(Expr::nodes)).collect()
    }
}

impl Function {
    pub fn roots(&self) -> impl Iterator<Item = &Expr> {
        self.statements.iter().chain(&self.result)
    }
}
