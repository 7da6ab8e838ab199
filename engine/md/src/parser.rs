//! Parses one definition by the formats of its heads, noting the iterators that it uses.

use insnfuzz_rtl::Code;

use crate::cursor::{Cursor, Literal};
use crate::iterators::{Definition, IteratorId, IteratorKind, Reference, Scope};
use crate::limits;
use crate::source::{Checked, Span};
use crate::syntax::{Form, Head, Item, Keyword, Slot};

/// Parses what follows `(name` up to and including the closing parenthesis.
pub(crate) fn definition(cursor: &mut Cursor, scope: &Scope, name: &str, start: Span) -> Checked<Definition> {
    let mut parser = Parser { cursor, scope, used: Vec::new() };
    let form = parser.rest_of_form(name, start, 0)?;
    Ok(scope.definition(form, parser.used))
}

struct Parser<'a, 'text> {
    cursor: &'a mut Cursor<'text>,
    scope: &'a Scope,
    used: Vec<IteratorId>,
}

fn nil(span: Span) -> Form {
    Form { head: Head::Nil, mode: Slot::Fixed(0), items: Vec::new(), span }
}

impl<'a> Parser<'a, '_> {
    fn form(&mut self, depth: usize) -> Checked<Form> {
        self.cursor.peek()?;
        let start = self.cursor.here();
        self.cursor.expect(b'(')?;
        let (name, _) = self.cursor.name()?;
        if name == "nil" {
            self.cursor.expect(b')')?;
            return Ok(nil(self.cursor.since(start)));
        }
        self.rest_of_form(name, start, depth)
    }

    fn rest_of_form(&mut self, name: &str, start: Span, mut depth: usize) -> Checked<Form> {
        if depth > limits::NESTING {
            return start.refuse(format!("expressions are nested more than {} deep", limits::NESTING));
        }
        let (head, format) = self.head(name, start)?;
        self.cursor.skip_flags();
        let mode = if self.cursor.accept(b':')? { self.slot(IteratorKind::Mode)? } else { Slot::Fixed(0) };
        let mut form = Form { head, mode, items: Vec::with_capacity(format.len()), span: start };
        for &letter in format.iter().filter(|&&letter| letter != b'0') {
            form.items.push(self.item(letter, start, depth + 1)?);
        }
        while (form.is_code(Code::AND) || form.is_code(Code::IOR)) && self.cursor.peek()? == Some(b'(') {
            depth += 1;
            form.items.push(Item::Form(self.form(depth + 1)?));
        }
        self.cursor.expect(b')')?;
        form.span = self.cursor.since(start);
        Ok(form)
    }

    fn head(&mut self, name: &str, span: Span) -> Checked<(Head, &'a [u8])> {
        if let Some((keyword, format)) = Keyword::named(name) {
            return Ok((Head::Keyword(keyword), format.as_bytes()));
        }
        let scope = self.scope;
        let slot = self.named_slot(IteratorKind::Code, name, span)?;
        let codes: Vec<i64> = match &slot {
            Slot::Fixed(code) => {
                return Ok((Head::Rtx(Slot::Fixed(*code)), scope.vocabulary.codes.format(Code(*code as u8))));
            }
            Slot::Iterator(id) => scope.iterator(*id).choices.iter().map(|choice| choice.value).collect(),
            Slot::Attribute(reference) => {
                let attribute =
                    reference.text.split_once(':').map_or(&*reference.text, |(_, attribute)| attribute);
                let names = scope.attributes_named(attribute).flat_map(|attribute| attribute.values.values());
                names.map(|name| scope.value(IteratorKind::Code, name, span)).collect::<Checked<_>>()?
            }
        };
        let mut formats = codes.into_iter().map(|code| scope.vocabulary.codes.format(Code(code as u8)));
        match formats.next() {
            Some(format) if formats.all(|other| other == format) => Ok((Head::Rtx(slot), format)),
            Some(_) => span.refuse(format!("the codes of `{name}` take different operands")),
            None => span.refuse(format!("unknown iterator attribute `{name}`")),
        }
    }

    fn item(&mut self, letter: u8, parent: Span, depth: usize) -> Checked<Item> {
        let omitted = self.cursor.peek()? == Some(b')');
        let here = self.cursor.here();
        Ok(match letter {
            b'e' | b'u' if omitted => Item::Form(nil(here)),
            b'e' | b'u' => Item::Form(self.form(depth)?),
            b'V' if omitted => Item::Vector(Vec::new()),
            b'E' | b'V' => {
                self.cursor.expect(b'[')?;
                let mut forms = Vec::new();
                while !self.cursor.accept(b']')? {
                    forms.push(self.form(depth)?);
                }
                if letter == b'E' && forms.is_empty() {
                    return here.refuse("this vector needs at least one element");
                }
                Item::Vector(forms)
            }
            b's' | b'S' | b'T' if omitted => Item::Text(Literal { text: "".into(), span: here }),
            b's' | b'S' | b'T' => {
                let literal = self.cursor.string(if letter == b'T' { "*" } else { "" })?;
                self.note_subst_attributes(&literal.text);
                Item::Text(literal)
            }
            b'i' | b'n' | b'w' | b'p' | b'r' | b'L' => Item::Number(self.slot(IteratorKind::Int)?),
            _ => return parent.refuse("this RTL code cannot be written in a machine description"),
        })
    }

    fn slot(&mut self, kind: IteratorKind) -> Checked<Slot> {
        let (name, span) = self.cursor.name()?;
        self.named_slot(kind, name, span)
    }

    fn named_slot(&mut self, kind: IteratorKind, name: &str, span: Span) -> Checked<Slot> {
        let name = self.scope.constants.resolve(name, span)?;
        if let Some(reference) = name.strip_prefix('<').and_then(|name| name.strip_suffix('>')) {
            Ok(Slot::Attribute(Box::new(Reference { text: reference.into(), span })))
        } else if let Some(id) = self.scope.iterator_named(kind, name) {
            self.note_use(id);
            Ok(Slot::Iterator(id))
        } else {
            Ok(Slot::Fixed(self.scope.value(kind, name, span)?))
        }
    }

    fn note_use(&mut self, id: IteratorId) {
        if !self.used.contains(&id) {
            self.used.push(id);
        }
    }

    /// Naming a subst attribute is what asks for the subst. GCC pairs each `<` with the next `>` here,
    /// so it misses an attribute that follows a less-than sign, and must be followed in that.
    fn note_subst_attributes(&mut self, mut text: &str) {
        while let Some((name, rest)) = text.split_once('<').and_then(|(_, rest)| rest.split_once('>')) {
            if !(1..256).contains(&name.len()) {
                break;
            }
            let subst =
                self.scope.attributes_named(name).find(|attribute| attribute.kind == IteratorKind::Subst);
            if let Some(owner) = subst.and_then(|attribute| attribute.owner) {
                self.note_use(owner);
            }
            text = rest;
        }
    }
}
