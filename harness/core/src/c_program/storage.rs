//! The variables of a generated program, and what each holds at the point that is being written.

use std::collections::BTreeMap;

use super::Writer;
use super::expression::Expression;
use super::value::{I32, I64, Type, U8, U32, U64, Value, signed, unsigned};

pub(super) const ARRAY_LENGTH: usize = 64;

/// How a scalar is declared, and the start of its name.
const STORAGE: [(&str, &str); 4] = [("", "g"), ("static ", "s"), ("static volatile ", "w"), ("THREAD ", "t")];
/// The members of a record. A bit-field has the name of its declared type, and its own width.
const MEMBERS: [Type; 9] = [
    U8,
    I32,
    U64,
    signed("i32", 1),
    signed("i32", 5),
    unsigned("u32", 12),
    unsigned("u64", 33),
    signed("i64", 47),
    unsigned("u8", 3),
];

/// By the name of a variable or of a record's member: its value, or those of its elements.
pub(super) type State = BTreeMap<String, Vec<Value>>;

/// A variable of static storage.
pub(super) struct Global {
    pub ty: Type,
    pub initial: Vec<Value>,
}

/// Something that can be assigned to.
#[derive(Clone)]
pub(super) struct Place {
    pub text: String,
    pub ty: Type,
    pub variable: String,
    pub index: usize,
}

impl Place {
    pub fn whole(name: String, ty: Type) -> Place {
        Place { text: name.clone(), ty, variable: name, index: 0 }
    }

    /// The type that a bit-field is declared with.
    pub fn declared(&self) -> Type {
        [I32, U32, I64, U64, U8].into_iter().find(|ty| ty.name == self.ty.name).unwrap_or(self.ty)
    }
}

impl Writer<'_, '_> {
    pub(super) fn contents(&self, variable: &str) -> &[Value] {
        self.state.get(variable).unwrap_or_else(|| &self.globals[variable].initial)
    }

    pub(super) fn read(&self, place: &Place) -> Expression {
        let (ty, value) = (place.declared(), self.contents(&place.variable)[place.index]);
        let text = if ty == place.ty { place.text.clone() } else { format!("({}) {}", ty.name, place.text) };
        Expression { text, ..self.literal(ty, value) }
    }

    /// Notes that the elements from `place` on now have these values.
    pub(super) fn store(&mut self, place: &Place, values: &[Value]) {
        let mut contents = self.contents(&place.variable).to_vec();
        for (element, &value) in contents[place.index..].iter_mut().zip(values) {
            *element = if place.ty.is_float() { value } else { place.ty.wrap(value) };
        }
        self.state.insert(place.variable.clone(), contents);
    }

    /// Declares a variable when it is first used. `declaration` is what comes before the `=`.
    pub(super) fn global(&mut self, name: String, ty: Type, length: usize, declaration: String) -> Place {
        if !self.globals.contains_key(&name) {
            // A few values repeat, so that an array does not use up the bytes.
            let values: Vec<_> = (0..length.min(7)).map(|_| self.constant(ty)).collect();
            let initial: Vec<_> =
                (0..length).map(|index| values[(index + index / 8) % values.len()]).collect();
            let literals: Vec<_> = initial.iter().map(|&value| ty.literal(value)).collect();
            self.declarations += &format!("{declaration} = {{ {} }};\n", literals.join(", "));
            self.globals.insert(name.clone(), Global { ty, initial });
        }
        Place::whole(name, ty)
    }

    /// `in` arrays are never written, so a loop may read any of their elements.
    pub(super) fn array(&mut self, role: &str, ty: Type) -> Place {
        let name = format!("{role}_{}", ty.name);
        self.global(name.clone(), ty, ARRAY_LENGTH, format!("{} {name}[{ARRAY_LENGTH}]", ty.name))
    }

    /// A parameter, of this type if there is one, so that not every value is a conversion.
    pub(super) fn variable(&mut self, ty: Type) -> Place {
        let first = self.below(self.variables.len());
        let mut from_there = self.variables.iter().cycle().skip(first).take(self.variables.len());
        from_there.find(|place| place.ty == ty).unwrap_or(&self.variables[first]).clone()
    }

    /// A scalar or an element of an array of this type, or any member of a record.
    pub(super) fn place(&mut self, ty: Type) -> Place {
        match self.below(5) {
            0 => self.member(),
            1 | 2 => self.scalar(ty),
            _ => {
                let (array, (index_text, index)) = (self.array("out", ty), self.index());
                let start = if ty == self.pointed_to { "p" } else { &array.text };
                Place { text: format!("{start}[{index_text}]"), index, ..array }
            }
        }
    }

    pub(super) fn scalar(&mut self, ty: Type) -> Place {
        let (storage, prefix) = self.pick(&STORAGE);
        let name = format!("{prefix}_{}", ty.name);
        self.global(name.clone(), ty, 1, format!("{storage}{} {name}", ty.name))
    }

    fn index(&mut self) -> (String, usize) {
        let (constant, variable) = (self.below(ARRAY_LENGTH), self.variable(I32));
        let computed = self.read(&variable).cast(self.pick(&[I32, U8, U64]));
        match self.below(3) {
            0 => (constant.to_string(), constant),
            1 => (format!("n + {}", constant % 2), self.count + constant % 2),
            _ => (
                format!("{} & {}", computed.text, ARRAY_LENGTH - 1),
                computed.values[0] as usize % ARRAY_LENGTH,
            ),
        }
    }

    fn member(&mut self) -> Place {
        let (attribute, record) = self.pick(&[("", "record"), ("__attribute__ ((packed)) ", "packed")]);
        let name = |index: usize| format!("{record}.m{index}");
        if !self.globals.contains_key(&name(0)) {
            let (mut members, mut literals) = (String::new(), Vec::new());
            for (index, ty) in MEMBERS.into_iter().enumerate() {
                let (value, declared) = (self.constant(ty), Place::whole(name(index), ty).declared());
                let width = if declared == ty { String::new() } else { format!(" : {}", ty.bits) };
                members += &format!("{} m{index}{width}; ", ty.name);
                literals.push(declared.literal(value));
                self.globals.insert(name(index), Global { ty, initial: vec![value] });
            }
            self.declarations +=
                &format!("struct {attribute}{{ {members}}} {record} = {{ {} }};\n", literals.join(", "));
        }
        let index = self.below(MEMBERS.len());
        Place::whole(name(index), MEMBERS[index])
    }

    /// What a loop reads of an array in each turn.
    pub(super) fn element(&mut self, ty: Type) -> Expression {
        let ty = if self.below(4) == 0 { self.lane_type() } else { ty };
        let (array, turns) = (self.array("in", ty), 0..self.turns.unwrap_or(1));
        let (index, indexes): (String, Vec<usize>) = match self.below(8) {
            4 => ("i + 1".into(), turns.map(|turn| turn + 1).collect()),
            5 => (format!("{} - i", ARRAY_LENGTH - 1), turns.map(|turn| ARRAY_LENGTH - 1 - turn).collect()),
            6 if 2 * turns.end <= ARRAY_LENGTH => {
                ("2 * i + 1".into(), turns.map(|turn| 2 * turn + 1).collect())
            }
            7 => {
                let picks = self.array("in", U32);
                let picked = turns.map(|turn| self.contents(&picks.variable)[turn] as usize % ARRAY_LENGTH);
                (format!("{}[i] % {ARRAY_LENGTH}", picks.text), picked.collect())
            }
            _ => ("i".into(), turns.collect()),
        };
        let values = indexes.into_iter().map(|index| self.contents(&array.variable)[index]).collect();
        Expression { text: format!("{}[{index}]", array.text), ty, values }
    }
}
