//! Iterators and their attributes: the tables, and what one choice of values makes of a definition.

use std::borrow::Cow;
use std::cell::Cell;

use insnfuzz_rtl::{Code, Mode};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::constants::{Constants, integer};
use crate::cursor::Literal;
use crate::limits;
use crate::pattern::Clause;
use crate::slot_order::SlotOrder;
use crate::source::{Checked, Span};
use crate::syntax::{Form, Slot};
use crate::vocabulary::Vocabulary;

/// What an iterator ranges over, in the order of nesting from the outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum IteratorKind {
    Mode,
    Code,
    Int,
    /// Without (0) and with (1) a `define_subst` applied.
    Subst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct IteratorId(u32);

#[derive(Clone, Debug)]
pub(crate) struct Choice {
    pub value: i64,
    pub condition: Vec<Clause>,
}

#[derive(Debug)]
pub(crate) struct MdIterator {
    pub name: Box<str>,
    pub kind: IteratorKind,
    pub choices: Vec<Choice>,
    entry: usize,
}

#[derive(Debug)]
pub(crate) struct IteratorAttribute {
    pub kind: IteratorKind,
    /// The one iterator that a subst attribute belongs to.
    pub owner: Option<IteratorId>,
    pub values: FxHashMap<i64, Box<str>>,
}

/// `<attribute>` or `<ITERATOR:attribute>`, without the brackets.
#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub text: Box<str>,
    pub span: Span,
}

/// The names that definitions can use.
#[derive(Debug)]
pub(crate) struct Scope {
    pub vocabulary: Vocabulary,
    pub constants: Constants,
    iterators: Vec<MdIterator>,
    iterator_by_name: [FxHashMap<Box<str>, IteratorId>; 4],
    orders: [SlotOrder; 4],
    attributes: Vec<IteratorAttribute>,
    attribute_by_name: FxHashMap<Box<str>, SmallVec<[u32; 2]>>,
}

/// A top-level form with what it iterates over.
#[derive(Debug)]
pub(crate) struct Definition {
    pub form: Form,
    /// Outermost first.
    pub iterators: Vec<IteratorId>,
    /// Attributes defined further down are not substituted in it.
    visible_attributes: u32,
}

impl Scope {
    pub fn new(vocabulary: Vocabulary) -> Self {
        let modes = |case: fn(&str) -> String| {
            vocabulary.modes.iter().map(|(mode, info)| (mode.0.into(), case(&info.name).into())).collect()
        };
        let codes = |case: fn(&str) -> String| {
            let codes = &vocabulary.codes;
            codes.in_tree_order().iter().map(|&code| (code.0.into(), case(codes.name(code)).into())).collect()
        };
        let built_in = [
            ("mode", IteratorKind::Mode, modes(str::to_ascii_lowercase)),
            ("MODE", IteratorKind::Mode, modes(str::to_owned)),
            ("code", IteratorKind::Code, codes(str::to_owned)),
            ("CODE", IteratorKind::Code, codes(str::to_ascii_uppercase)),
        ];
        let mut scope = Self {
            vocabulary,
            constants: Constants::default(),
            iterators: Vec::new(),
            iterator_by_name: Default::default(),
            orders: Default::default(),
            attributes: Vec::new(),
            attribute_by_name: FxHashMap::default(),
        };
        for (name, kind, values) in built_in {
            scope.push_attribute(name, IteratorAttribute { kind, owner: None, values });
        }
        scope
    }

    pub fn iterator(&self, id: IteratorId) -> &MdIterator {
        &self.iterators[id.0 as usize]
    }

    pub fn iterator_named(&self, kind: IteratorKind, name: &str) -> Option<IteratorId> {
        self.iterator_by_name[kind as usize].get(name).copied()
    }

    pub fn has_substs(&self) -> bool {
        !self.iterator_by_name[IteratorKind::Subst as usize].is_empty()
    }

    pub fn attributes_named(&self, name: &str) -> impl Iterator<Item = &IteratorAttribute> {
        self.attribute_by_name.get(name).into_iter().flatten().map(|&index| &self.attributes[index as usize])
    }

    pub fn define_iterator(
        &mut self,
        kind: IteratorKind,
        name: &str,
        choices: Vec<Choice>,
        span: Span,
    ) -> Checked<IteratorId> {
        let id = IteratorId(self.iterators.len() as u32);
        if self.iterator_by_name[kind as usize].insert(name.into(), id).is_some() {
            return span.refuse(format!("the iterator `{name}` is already defined"));
        }
        if kind == IteratorKind::Int {
            // `<NAME>` is the current value of the int iterator NAME.
            let values =
                choices.iter().map(|choice| (choice.value, choice.value.to_string().into())).collect();
            self.push_attribute(name, IteratorAttribute { kind, owner: Some(id), values });
        }
        let entry = self.orders[kind as usize].insert(name);
        self.iterators.push(MdIterator { name: name.into(), kind, choices, entry });
        Ok(id)
    }

    pub fn define_attribute(&mut self, name: &str, attribute: IteratorAttribute, span: Span) -> Checked<()> {
        let clashes = |old: &IteratorAttribute| {
            old.kind == attribute.kind && old.owner.is_some() == attribute.owner.is_some()
        };
        if self.attributes_named(name).any(clashes) {
            return span.refuse(format!("the iterator attribute `{name}` is already defined"));
        }
        self.push_attribute(name, attribute);
        Ok(())
    }

    fn push_attribute(&mut self, name: &str, attribute: IteratorAttribute) {
        self.attribute_by_name.entry(name.into()).or_default().push(self.attributes.len() as u32);
        self.attributes.push(attribute);
    }

    /// The number of the mode or code called `name`, or the integer that it spells.
    pub fn value(&self, kind: IteratorKind, name: &str, span: Span) -> Checked<i64> {
        match kind {
            IteratorKind::Mode => {
                self.vocabulary.modes.by_name(name).map(|mode| mode.0.into()).ok_or_else(|| {
                    span.problem(format!(
                        "unknown mode `{name}`; a mode that is new in the source needs a rebuilt cc1"
                    ))
                })
            }
            IteratorKind::Code => (self.vocabulary.codes.by_name(name).map(|code| code.0.into()))
                .ok_or_else(|| span.problem(format!("unknown RTL code `{name}`"))),
            IteratorKind::Int | IteratorKind::Subst => integer(self.constants.resolve(name, span)?)
                .ok_or_else(|| span.problem(format!("`{name}` is neither a number nor a constant"))),
        }
    }

    pub fn definition(&self, form: Form, mut iterators: Vec<IteratorId>) -> Definition {
        iterators.sort_by_key(|&id| {
            let iterator = self.iterator(id);
            (iterator.kind, self.orders[iterator.kind as usize].slot(iterator.entry))
        });
        Definition { form, iterators, visible_attributes: self.attributes.len() as u32 }
    }

    /// How many instances a definition has; the count saturates.
    pub fn instances(&self, definition: &Definition) -> u64 {
        let sizes = definition.iterators.iter().map(|&id| self.iterator(id).choices.len() as u64);
        sizes.fold(1, u64::saturating_mul)
    }

    /// The values of a definition's iterators in its instance `number`.
    pub fn bind(&self, definition: &Definition, number: u32) -> Binding<'_> {
        let mut rest = number as usize;
        let (mut bound, mut stride) = (Vec::with_capacity(definition.iterators.len()), 1);
        for &id in definition.iterators.iter().rev() {
            let iterator = self.iterator(id);
            let (index, bit) = (rest % iterator.choices.len(), 1 << bound.len().min(31));
            bound.push(Bound {
                id,
                iterator,
                choice: &iterator.choices[index],
                bit,
                share: (index * stride) as u32,
            });
            rest /= iterator.choices.len();
            stride *= iterator.choices.len();
        }
        bound.reverse();
        Binding {
            scope: self,
            bound,
            consulted: Cell::new(0),
            visible_attributes: definition.visible_attributes,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Bound<'a> {
    id: IteratorId,
    pub iterator: &'a MdIterator,
    pub choice: &'a Choice,
    /// Stands for the iterator in a set of them. The outermost of very many have the same.
    pub bit: u32,
    /// What its choice adds to the number of the instance.
    pub share: u32,
}

/// One value for each iterator of a definition.
pub(crate) struct Binding<'a> {
    pub scope: &'a Scope,
    pub bound: Vec<Bound<'a>>,
    /// The iterators whose values have been looked at.
    pub consulted: Cell<u32>,
    visible_attributes: u32,
}

impl<'a> Binding<'a> {
    /// The text that `<reference>` stands for and the iterator that supplies it.
    pub fn attribute(&self, reference: &str, span: Span) -> Checked<Option<(&'a str, Bound<'a>)>> {
        let (qualifier, name) = match reference.bytes().position(|byte| byte == b':') {
            Some(colon) => (Some(&reference[..colon]), &reference[colon + 1..]),
            None => (None, reference),
        };
        let Some(indices) = self.scope.attribute_by_name.get(name) else { return Ok(None) };
        let mut found: Option<(&str, Bound)> = None;
        for &bound in
            self.bound.iter().filter(|bound| qualifier.is_none_or(|name| name == &*bound.iterator.name))
        {
            for &index in indices.iter().filter(|&&index| index < self.visible_attributes) {
                let attribute = &self.scope.attributes[index as usize];
                if attribute.kind != bound.iterator.kind
                    || attribute.owner.is_some_and(|owner| owner != bound.id)
                {
                    continue;
                }
                self.consulted.update(|set| set | bound.bit);
                let Some(text) = attribute.values.get(&bound.choice.value) else { continue };
                if let Some((other_text, other)) = found.filter(|(other, _)| *other != &**text) {
                    let (first, second) = (&other.iterator.name, &bound.iterator.name);
                    return span.refuse(format!(
                        "`<{name}>` is ambiguous: `<{first}:{name}>` is \"{other_text}\" and `<{second}:{name}>` is \"{text}\""
                    ));
                }
                found = Some((text, bound));
            }
        }
        Ok(found)
    }

    /// The names of the substs that this instance asks for.
    pub fn substs(&self) -> impl Iterator<Item = &'a str> {
        let applied = self
            .bound
            .iter()
            .filter(|bound| bound.iterator.kind == IteratorKind::Subst && bound.choice.value == 1);
        applied.map(|bound| &*bound.iterator.name)
    }

    pub fn number(&self, kind: IteratorKind, slot: &Slot) -> Checked<i64> {
        match slot {
            Slot::Fixed(value) => Ok(*value),
            Slot::Iterator(id) => {
                let bound = self.bound.iter().find(|bound| bound.id == *id);
                let bound = bound.expect("the parser records each iterator that it meets");
                self.consulted.update(|set| set | bound.bit);
                Ok(bound.choice.value)
            }
            Slot::Attribute(reference) => match self.attribute(&reference.text, reference.span)? {
                Some((name, _)) => self.scope.value(kind, name, reference.span),
                None => reference
                    .span
                    .refuse(format!("`<{}>` has no value for this definition's iterators", reference.text)),
            },
        }
    }

    pub fn mode(&self, form: &Form) -> Checked<Mode> {
        Ok(Mode(self.number(IteratorKind::Mode, &form.mode)? as u16))
    }

    pub fn code(&self, slot: &Slot) -> Checked<Code> {
        Ok(Code(self.number(IteratorKind::Code, slot)? as u8))
    }

    pub fn operand_number(&self, form: &Form) -> Checked<u8> {
        match self.number(IteratorKind::Int, form.number(0))? {
            number if (0..limits::OPERANDS as i64).contains(&number) => Ok(number as u8),
            _ => form.span.refuse(format!("operand numbers run from 0 to {}", limits::OPERANDS - 1)),
        }
    }

    /// The string with its attributes substituted, again and again while that brings new ones.
    pub fn text<'t>(&self, literal: &'t Literal) -> Checked<Cow<'t, str>> {
        let mut text = Cow::Borrowed(&*literal.text);
        if self.bound.is_empty() {
            return Ok(text);
        }
        for _ in 0..limits::INDIRECTIONS {
            match self.substitute_once(&text, literal.span)? {
                Some(substituted) => text = Cow::Owned(substituted),
                None => return Ok(text),
            }
        }
        literal.span.refuse("an iterator attribute in this string is defined in terms of itself")
    }

    fn substitute_once(&self, text: &str, span: Span) -> Checked<Option<String>> {
        let mut result = String::new();
        let mut copied = 0;
        let mut opening = None;
        for at in memchr::memchr2_iter(b'<', b'>', text.as_bytes()) {
            if text.as_bytes()[at] == b'<' {
                opening = Some(at);
            } else if let Some(start) = opening.take()
                && let Some((value, _)) = self.attribute(&text[start + 1..at], span)?
            {
                if result.len() + value.len() > limits::STRING_BYTES {
                    return span.refuse(format!(
                        "iterator attributes make this string longer than {} bytes",
                        limits::STRING_BYTES
                    ));
                }
                result.reserve(text.len() - copied + value.len());
                result.push_str(&text[copied..start]);
                result.push_str(value);
                copied = at + 1;
            }
        }
        Ok((copied > 0).then(|| result + &text[copied..]))
    }
}
