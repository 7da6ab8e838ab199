//! Statements on GCC's generic vectors.

use super::Writer;
use super::expression::{Expression, RELATIONS};
use super::storage::Place;
use super::value::{Kind, Type, Value};

/// A target without such vectors makes a statement for each lane.
const MAX_LANES: usize = 16;

#[derive(Clone, Copy)]
struct Vector {
    lane: Type,
    lanes: usize,
}

impl Vector {
    fn name(self) -> String {
        format!("v{}{}", self.lanes, self.lane.name)
    }
}

impl Writer<'_, '_> {
    pub(super) fn vector_statement(&mut self) {
        let lane = self.lane_type();
        let lanes = (self.pick(&[16, 16, 8, 32, 64]) / lane.bytes()).clamp(2, MAX_LANES);
        let vector = Vector { lane, lanes };
        let (place, index) = (self.vector_variable(vector), self.below(lanes));
        match self.below(6) {
            4 => {
                let value = self.value(lane, 1);
                self.assign(&Place { text: format!("{}[{index}]", place.text), index, ..place }, &value);
            }
            5 => {
                let (whole, scalar) = (self.vector_value(vector, 1), self.scalar(lane));
                let text = format!("({})[{index}]", whole.text);
                self.assign(&scalar, &Expression { text, ty: lane, values: vec![whole.values[index]] });
            }
            _ => {
                let value = self.vector_value(vector, 1 + u32::from(lanes <= 4));
                self.assign(&place, &value);
            }
        }
    }

    /// The name of the type, which is declared when it is first used.
    fn vector_type(&mut self, vector: Vector) -> String {
        let (name, bytes) = (vector.name(), vector.lanes * vector.lane.bytes());
        if self.vector_types.insert(name.clone()) {
            self.declarations +=
                &format!("typedef {} {name} __attribute__ ((vector_size ({bytes})));\n", vector.lane.name);
        }
        name
    }

    fn vector_variable(&mut self, vector: Vector) -> Place {
        let ty = self.vector_type(vector);
        let name = format!("{}_{ty}", self.pick(&["x", "y", "z"]));
        self.global(name.clone(), vector.lane, vector.lanes, format!("{ty} {name}"))
    }

    fn vector_of(&mut self, vector: Vector, mut lane: impl FnMut(&mut Self) -> Expression) -> Expression {
        let (texts, values): (Vec<_>, _) =
            (0..vector.lanes).map(|_| lane(self)).map(|lane| (lane.text, lane.values[0])).unzip();
        Expression {
            text: format!("({}) {{ {} }}", self.vector_type(vector), texts.join(", ")),
            ty: vector.lane,
            values,
        }
    }

    fn vector_leaf(&mut self, vector: Vector) -> Expression {
        let ty = vector.lane;
        match self.below(7) {
            4 => self.vector_of(vector, |writer| {
                let value = writer.constant(ty);
                writer.literal(ty, value)
            }),
            5 => {
                let variable = self.variable(ty);
                self.vector_of(vector, |writer| writer.read(&variable).cast(ty))
            }
            6 if vector.lanes <= 4 => self.vector_of(vector, |writer| writer.leaf(ty)),
            _ => {
                let place = self.vector_variable(vector);
                Expression { values: self.contents(&place.variable).to_vec(), text: place.text, ty }
            }
        }
    }

    fn vector_value(&mut self, vector: Vector, depth: u32) -> Expression {
        if depth == 0 {
            return self.vector_leaf(vector);
        }
        let (ty, name) = (vector.lane, self.vector_type(vector));
        let (a, b) = (self.vector_value(vector, depth - 1), self.vector_value(vector, depth - 1));
        let made = match self.below(8) {
            4 if !ty.is_float() => {
                let relation = self.pick(&RELATIONS);
                let text = format!("({name}) ({} {relation} {})", a.text, b.text);
                a.zip(&b, text, ty, |x, y| Some(ty.wrap(-Value::from(ty.compare(relation, x, y)))))
            }
            5 | 6 => Some(self.shuffle(vector, &a, &b)),
            7 => {
                let lane = self.lane_type();
                let from = self.vector_leaf(Vector { lane, ..vector });
                from.map(format!("__builtin_convertvector ({}, {name})", from.text), ty, |value| {
                    ty.convert(lane, value)
                })
            }
            _ => (0..3).find_map(|_| self.lanewise(vector, &a, &b)),
        };
        made.unwrap_or(a)
    }

    /// Lanes are not promoted.
    fn lanewise(&mut self, vector: Vector, a: &Expression, b: &Expression) -> Option<Expression> {
        let (ty, operator) = (vector.lane, self.operator(vector.lane));
        let (count, last) = (self.below(ty.bits as usize), Value::from(ty.bits - 1));
        let b = match operator {
            "<<" | ">>" if self.below(2) == 0 => b.map(count.to_string(), ty, |_| Some(count as Value))?,
            "<<" | ">>" => b.map(format!("({} & {last})", b.text), ty, |count| Some(count & last))?,
            _ => b.clone(),
        };
        a.zip(&b, format!("({} {operator} {})", a.text, b.text), ty, |x, y| ty.operate(operator, x, y))
    }

    /// An index counts modulo the number of lanes.
    fn shuffle(&mut self, vector: Vector, a: &Expression, b: &Expression) -> Expression {
        let indexes = Vector { lane: vector.lane.with_kind(Kind::Unsigned), ..vector };
        let (mut next, step) = (self.below(2 * vector.lanes), self.pick(&[1, 2, 0, 2 * vector.lanes - 1]));
        let mask = match self.below(3) {
            0 => self.vector_leaf(indexes),
            _ => self.vector_of(indexes, |writer| {
                next = (next + step) % (2 * vector.lanes);
                writer.literal(indexes.lane, next as Value)
            }),
        };
        let both = [&a.values[..], &b.values].concat();
        Expression {
            text: format!("__builtin_shuffle ({}, {}, {})", a.text, b.text, mask.text),
            ty: vector.lane,
            values: mask.values.iter().map(|&index| both[index as usize % both.len()]).collect(),
        }
    }
}
