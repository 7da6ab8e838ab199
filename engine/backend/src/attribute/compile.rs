//! Looks up the names in an attribute's formula.

use insnfuzz_md::{Description, Formula, Span};
use insnfuzz_rtl::Code;

use super::{AttributeId, Value};
use crate::fragments::Role;
use crate::{Fault, Port};

/// The number that C++ has for one of an attribute's values; a numeric attribute's values spell theirs.
pub(super) fn named_value(md: &Description, id: AttributeId, name: &str) -> Option<i64> {
    let attribute = &md.attributes[id];
    if attribute.values.is_empty() {
        return name.parse().ok();
    }
    let index = attribute.values.iter().position(|value| value == name)?;
    match &attribute.enum_name {
        Some(enum_name) => Some(md.constants().enumerators(enum_name)?[index].value),
        None => Some(index as i64),
    }
}

pub(super) fn value(port: &Port, id: AttributeId, formula: &Formula, span: Span) -> Result<Value, Fault> {
    Compiler { port, id, span }.compile(formula, Context::Result)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    /// A value of the attribute.
    Result,
    /// `and`, `ior` and `not` are logical.
    Test,
    /// An operand of a comparison, where they work on bits.
    Number,
}

struct Compiler<'a> {
    port: &'a Port,
    id: AttributeId,
    span: Span,
}

impl Compiler<'_> {
    fn refuse<T>(&self, what: String) -> Result<T, Fault> {
        Err(self.port.refuse(what, self.span))
    }

    fn attribute(&self, name: &str) -> Result<AttributeId, Fault> {
        self.port
            .md
            .attributes
            .get_index_of(name)
            .map_or_else(|| self.refuse(format!("unknown attribute `{name}`")), Ok)
    }

    fn named(&self, id: AttributeId, name: &str) -> Result<i64, Fault> {
        let unknown = || {
            self.refuse(format!("the attribute `{}` has no value `{name}`", self.port.md.attributes[id].name))
        };
        named_value(&self.port.md, id, name).map_or_else(unknown, Ok)
    }

    fn each(&self, formulas: &[Formula], context: Context) -> Result<Box<[Value]>, Fault> {
        formulas.iter().map(|formula| self.compile(formula, context)).collect()
    }

    fn compile(&self, formula: &Formula, context: Context) -> Result<Value, Fault> {
        let port = self.port;
        Ok(match formula {
            Formula::Int(number) if context == Context::Result => {
                Value::Int(self.named(self.id, &number.to_string())?)
            }
            Formula::Int(number) => Value::Int(*number),
            Formula::Name(name) if context == Context::Result => Value::Int(self.named(self.id, name)?),
            Formula::Name(text) => Value::Cxx(port.fragment(Role::AttributeValue, text, self.span)),
            Formula::Default => Value::Default(self.id),
            Formula::Cxx(cxx) => Value::Cxx(port.fragment(Role::AttributeValue, &cxx.text, cxx.span)),
            Formula::Test(cxx) => Value::Cxx(port.fragment(Role::Condition, &cxx.text, cxx.span)),
            Formula::Attribute(name) => Value::Attribute(self.attribute(name)?),
            Formula::Is { attribute, values } => {
                let id = self.attribute(attribute)?;
                Value::Is(id, values.iter().map(|name| self.named(id, name)).collect::<Result<_, _>>()?)
            }
            Formula::Alternatives(mask) => Value::Alternatives(*mask),
            Formula::Operand { number, mode, predicate } => match port.predicate(predicate) {
                None if !predicate.is_empty() => {
                    return self.refuse(format!("unknown predicate `{predicate}`"));
                }
                predicate => Value::Operand { number: *number, mode: *mode, predicate },
            },
            Formula::AddressOf(number) => Value::AddressOf(*number),
            Formula::Address => Value::Address,
            Formula::Flag(_) => return self.refuse("attr_flag".into()),
            Formula::PerAlternative(formulas) if formulas.is_empty() => {
                return self.refuse("an empty list of values".into());
            }
            Formula::PerAlternative(formulas) if formulas.iter().all(|formula| *formula == formulas[0]) => {
                self.compile(&formulas[0], context)?
            }
            Formula::PerAlternative(formulas) => Value::PerAlternative(self.each(formulas, context)?),
            Formula::Cond(arms, otherwise) => {
                let arm = |(test, value): &(Formula, Formula)| {
                    Ok((self.compile(test, Context::Test)?, self.compile(value, context)?))
                };
                Value::Cond {
                    tests_address: arms.iter().any(|(test, _)| uses_address(test)),
                    arms: arms.iter().map(arm).collect::<Result<_, Fault>>()?,
                    otherwise: Box::new(self.compile(otherwise, context)?),
                }
            }
            Formula::Apply(code, operands) => self.apply(*code, operands, context)?,
        })
    }

    fn apply(&self, code: Code, operands: &[Formula], context: Context) -> Result<Value, Fault> {
        let number = |formula| self.compile(formula, Context::Number);
        Ok(match (code, operands) {
            (Code::AND, _) if context == Context::Test => Value::And(self.each(operands, context)?),
            (Code::IOR, _) if context == Context::Test => Value::Or(self.each(operands, context)?),
            (Code::NOT, [inner]) if context == Context::Test => {
                Value::Not(Box::new(self.compile(inner, context)?))
            }
            (_, [inner]) => Value::Unary(code, Box::new(number(inner)?)),
            (_, [a, b]) => Value::Binary(code, Box::new([number(a)?, number(b)?])),
            (Code::AND | Code::IOR, [first, rest @ ..]) => {
                Value::Binary(code, Box::new([number(first)?, self.apply(code, rest, context)?]))
            }
            _ => return self.refuse(format!("`{}` in an attribute", self.port.codes.name(code))),
        })
    }
}

fn uses_address(formula: &Formula) -> bool {
    match formula {
        Formula::Address | Formula::AddressOf(_) => true,
        Formula::Apply(_, operands) => operands.iter().any(uses_address),
        Formula::Cond(arms, otherwise) => {
            uses_address(otherwise)
                || arms.iter().any(|(test, value)| uses_address(test) || uses_address(value))
        }
        _ => false,
    }
}
