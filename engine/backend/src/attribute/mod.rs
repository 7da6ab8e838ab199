//! Insn attributes, evaluated from their formulas.

mod compile;
mod length;

use std::cell::OnceCell;

use insnfuzz_md::Description;
use insnfuzz_rtl::{Code, Icode, Mode, Phase, Rtx};

use crate::engine::abort;
use crate::helper::{Helper, Word};
use crate::runtime::Fragment;
use crate::{Engine, Fault, Port, PredicateId};

pub(crate) use length::{Layout, LengthKind};

/// The index of an attribute in the description.
pub(crate) type AttributeId = usize;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AttributeValue {
    Number(i64),
    Name(String),
}

/// A formula with its names looked up. A named value is the number that C++ has for it.
enum Value {
    Int(i64),
    /// The default of this attribute.
    Default(AttributeId),
    Cxx(Fragment),
    Attribute(AttributeId),
    Is(AttributeId, Box<[i64]>),
    Alternatives(u64),
    Operand {
        number: u8,
        mode: Mode,
        predicate: Option<PredicateId>,
    },
    AddressOf(u8),
    Address,
    PerAlternative(Box<[Value]>),
    Cond {
        arms: Box<[(Value, Value)]>,
        otherwise: Box<Value>,
        tests_address: bool,
    },
    Not(Box<Value>),
    And(Box<[Value]>),
    Or(Box<[Value]>),
    Unary(Code, Box<Value>),
    Binary(Code, Box<[Value; 2]>),
}

/// Something that is compiled when first needed. Most never are, so an empty one is a single word.
struct Lazy<T>(OnceCell<Box<Result<T, Fault>>>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(OnceCell::new())
    }
}

impl<T> Lazy<T> {
    #[inline]
    fn get(&self, compile: impl FnOnce() -> Result<T, Fault>) -> Result<&T, Fault> {
        (**self.0.get_or_init(|| Box::new(compile()))).as_ref().map_err(Fault::clone)
    }
}

/// What a pattern gives one attribute, if anything.
type Setting = Lazy<Option<Value>>;

/// Formulas, compiled when first needed.
pub(crate) struct Attributes {
    defaults: Box<[Lazy<Value>]>,
    /// By pattern and then by attribute, with inline asm after the last pattern.
    settings: Box<[OnceCell<Box<[Setting]>>]>,
    length: Option<AttributeId>,
}

impl Attributes {
    pub fn new(md: &Description) -> Self {
        Self {
            defaults: cells(md.attributes.len()),
            settings: cells(md.patterns.len() + 1),
            length: md.attributes.get_index_of("length"),
        }
    }
}

fn cells<T: Default>(count: usize) -> Box<[T]> {
    std::iter::repeat_with(T::default).take(count).collect()
}

impl Port {
    fn default_value(&self, id: AttributeId) -> Result<&Value, Fault> {
        let compile =
            || compile::value(self, id, &self.md.attributes[id].default, self.md.attributes[id].span);
        self.attributes.defaults[id].get(compile)
    }

    /// The formula for a pattern, or without one for inline asm.
    fn attribute_value(&self, icode: Option<Icode>, id: AttributeId) -> Result<&Value, Fault> {
        let md = &self.md;
        let settings = self.attributes.settings[icode.map_or(md.patterns.len(), Icode::index)]
            .get_or_init(|| cells(md.attributes.len()));
        let compile = || {
            let attribute = &md.attributes[id];
            let (formula, span) = match icode.map(|icode| md.pattern(icode)) {
                Some(pattern) => (md.setting(pattern, &attribute.name)?, pattern.span),
                None => (md.asm_setting(&attribute.name)?, attribute.span),
            };
            formula.map(|formula| compile::value(self, id, &formula, span)).transpose()
        };
        settings[id].get(compile)?.as_ref().map_or_else(|| self.default_value(id), Ok)
    }
}

/// The insn that a formula is about.
#[derive(Clone, Copy)]
struct Subject<'a> {
    port: &'a Port,
    /// Null in a constant attribute.
    insn: Rtx,
    /// `None` for inline asm and in a constant attribute.
    icode: Option<Icode>,
}

impl Engine {
    /// The value of the attribute `name`, or `None` if there is no such attribute or no pattern matches.
    pub fn attribute(
        &mut self,
        insn: Rtx,
        name: &str,
        phase: Phase,
    ) -> Result<Option<AttributeValue>, Fault> {
        let (port, mark) = (self.port.clone(), self.rtl.mark());
        self.begin(phase)?;
        let (Some(id), Some(icode)) = (port.md.attributes.get_index_of(name), self.recognized(insn)?) else {
            return Ok(None);
        };
        let number = self.on_copy(insn, icode, |engine| engine.attribute_of(insn, id));
        self.rtl.release(mark);
        let number = number?;
        let name = port.md.attributes[id]
            .values
            .iter()
            .find(|name| compile::named_value(&port.md, id, name) == Some(number));
        Ok(Some(name.map_or(AttributeValue::Number(number), |name| AttributeValue::Name(name.clone()))))
    }

    /// GCC's `get_attr_NAME`.
    pub(crate) fn attribute_of(&mut self, insn: Rtx, id: AttributeId) -> Result<i64, Fault> {
        let port = self.port.clone();
        let subject = match port.md.attributes[id].constant {
            true => Subject { port: &port, insn: Rtx::NULL, icode: None },
            false if port.attributes.length == Some(id) => return self.insn_length(insn).map(i64::from),
            false => self.attribute_subject(&port, insn)?,
        };
        self.evaluate_attribute(subject, id)
    }

    fn attribute_subject<'a>(&mut self, port: &'a Port, insn: Rtx) -> Result<Subject<'a>, Fault> {
        let icode = self.recognized(insn)?;
        if icode.is_none() && !self.ask(Helper::IsAsm, &[self.rtl.pattern(insn).word()])? {
            return Err(abort("unrecognizable insn"));
        }
        Ok(Subject { port, insn, icode })
    }

    fn evaluate_attribute(&mut self, subject: Subject, id: AttributeId) -> Result<i64, Fault> {
        let port = subject.port;
        if port.attributes.length == Some(id) {
            return self.nested(|engine| engine.insn_length(subject.insn)).map(i64::from);
        }
        let (subject, value) = match port.md.attributes[id].constant {
            true => (Subject { port, insn: Rtx::NULL, icode: None }, port.default_value(id)?),
            false => (subject, port.attribute_value(subject.icode, id)?),
        };
        match value {
            Value::Int(number) => Ok(*number),
            _ => Ok((self.nested(|engine| engine.evaluate(subject, value))? as i32).into()),
        }
    }

    /// Inline asm has one alternative as far as attributes go.
    fn subject_alternative(&mut self, subject: Subject) -> Result<usize, Fault> {
        if subject.icode.is_some() { self.extract_and_constrain(subject.insn) } else { Ok(0) }
    }

    fn subject_operand(&mut self, subject: Subject, number: u8) -> Result<Rtx, Fault> {
        self.extract_insn_cached(subject.insn)?;
        let x = Some(self.current_operand(number.into())).filter(|x| !x.is_null());
        x.ok_or_else(|| self.missing_operand("an attribute reads", number.into()))
    }

    /// The branch of a choice that applies; any other value is its own.
    fn choose<'a>(&mut self, subject: Subject<'a>, value: &'a Value) -> Result<&'a Value, Fault> {
        match value {
            Value::Default(id) => subject.port.default_value(*id),
            Value::PerAlternative(values) => {
                Ok(&values[self.subject_alternative(subject)?.min(values.len() - 1)])
            }
            Value::Cond { arms, otherwise, .. } => {
                for (test, value) in arms {
                    if self.evaluate(subject, test)? != 0 {
                        return Ok(value);
                    }
                }
                Ok(otherwise)
            }
            value => Ok(value),
        }
    }

    fn evaluate<'a>(&mut self, subject: Subject<'a>, value: &'a Value) -> Result<i64, Fault> {
        Ok(match value {
            Value::Int(number) => *number,
            Value::Default(_) | Value::PerAlternative(_) | Value::Cond { .. } => {
                let chosen = self.choose(subject, value)?;
                self.nested(|engine| engine.evaluate(subject, chosen))?
            }
            Value::Cxx(fragment) => {
                self.subject_alternative(subject)?;
                self.run(*fragment, &[subject.insn.word()])? as i64
            }
            Value::Attribute(id) => self.evaluate_attribute(subject, *id)?,
            Value::Is(id, numbers) => numbers.contains(&self.evaluate_attribute(subject, *id)?).into(),
            Value::Alternatives(mask) => (mask >> (self.subject_alternative(subject)? % 64) & 1) as i64,
            Value::Operand { number, mode, predicate } => {
                let x = self.subject_operand(subject, *number)?;
                predicate
                    .map_or(Ok(self.rtl.mode(x) == *mode), |predicate| self.holds(predicate, x, *mode))?
                    .into()
            }
            Value::AddressOf(number) => {
                let label = self.subject_operand(subject, *number)?;
                self.label_address(label)
            }
            Value::Address => self.reference_address(subject.insn),
            Value::Not(inner) => (self.evaluate(subject, inner)? == 0).into(),
            Value::And(tests) | Value::Or(tests) => {
                let decisive = matches!(value, Value::Or(_));
                for test in tests {
                    if (self.evaluate(subject, test)? != 0) == decisive {
                        return Ok(decisive.into());
                    }
                }
                (!decisive).into()
            }
            Value::Unary(code, inner) => {
                unary(*code, self.evaluate(subject, inner)?).ok_or_else(|| undefined(subject, *code))?
            }
            Value::Binary(code, both) => {
                let (a, b) = (self.evaluate(subject, &both[0])?, self.evaluate(subject, &both[1])?);
                binary(*code, a, b).ok_or_else(|| undefined(subject, *code))?
            }
        })
    }
}

fn undefined(subject: Subject, code: Code) -> Fault {
    let port = subject.port;
    let place = subject.icode.map(|icode| port.place(port.md.pattern(icode).span)).unwrap_or_default();
    Fault::Invalid {
        what: format!("`{}` in an attribute has no value for its operands", port.codes.name(code)),
        place,
    }
}

fn unary(code: Code, a: i64) -> Option<i64> {
    match code {
        Code::NOT => Some(!a),
        Code::NEG => a.checked_neg(),
        Code::ABS => a.checked_abs(),
        _ => None,
    }
}

fn binary(code: Code, a: i64, b: i64) -> Option<i64> {
    let (unsigned_a, unsigned_b) = (a as u32, b as u32);
    Some(match code {
        Code::PLUS => a.checked_add(b)?,
        Code::MINUS => a.checked_sub(b)?,
        Code::MULT => a.checked_mul(b)?,
        Code::DIV => a.checked_div(b)?,
        Code::MOD => a.checked_rem(b)?,
        Code::AND => a & b,
        Code::IOR => a | b,
        Code::XOR => a ^ b,
        Code::ASHIFT => a.checked_shl(b.try_into().ok()?)?,
        Code::ASHIFTRT | Code::LSHIFTRT => a.checked_shr(b.try_into().ok()?)?,
        Code::EQ => (a == b).into(),
        Code::NE => (a != b).into(),
        Code::LT => (a < b).into(),
        Code::LE => (a <= b).into(),
        Code::GT => (a > b).into(),
        Code::GE => (a >= b).into(),
        Code::LTU => (unsigned_a < unsigned_b).into(),
        Code::LEU => (unsigned_a <= unsigned_b).into(),
        Code::GTU => (unsigned_a > unsigned_b).into(),
        Code::GEU => (unsigned_a >= unsigned_b).into(),
        _ => return None,
    })
}
