//! Statements. A branch that is not taken is written as if it were, and its effects are then forgotten.

use super::Writer;
use super::expression::Expression;
use super::storage::Place;
use super::value::{BOOL, I32, INTEGERS, Kind, Value};

const DEPTH: u32 = 2;
const MEMORY_ORDERS: [&str; 4] = ["SEQ_CST", "RELAXED", "ACQUIRE", "RELEASE"];

impl Writer<'_, '_> {
    pub(super) fn statement(&mut self, nesting: u32) {
        match self.below(if nesting == 0 { 12 } else { 16 }) {
            0..=6 => self.assignment(),
            7 => self.array_loop(),
            8 => self.reduction(),
            9 | 10 => self.vector_statement(),
            11 => self.atomic_statement(),
            12..=14 => {
                let condition = self.condition(1);
                self.block(&format!("if ({})", condition.text), condition.values[0] != 0, nesting);
                if self.below(2) == 1 {
                    self.block("else", condition.values[0] == 0, nesting);
                }
            }
            _ => {
                let (selector, cases) = (self.value(I32, 1), 2 + self.below(5));
                self.line(format_args!("switch ({} & 7) {{", selector.text));
                for case in 0..cases as Value {
                    self.block(&format!("case {case}:"), selector.values[0] & 7 == case, 0);
                    self.line("break;");
                }
                self.line('}');
            }
        }
    }

    fn block(&mut self, head: &str, is_taken: bool, nesting: u32) {
        let before = (!is_taken).then(|| self.state.clone());
        self.line(format_args!("{head} {{"));
        match nesting {
            0 => self.assignment(),
            _ => self.statement(nesting - 1),
        }
        self.line('}');
        if let Some(before) = before {
            self.state = before;
        }
    }

    fn assignment(&mut self) {
        let ty = self.scalar_type();
        let place = if self.below(3) == 0 { self.variable(ty) } else { self.place(ty) };
        let (value, operator) = (self.value(place.declared(), DEPTH), self.operator(place.ty));
        let updated = self.read(&place).binary(operator, &value).filter(|_| self.below(3) == 0);
        self.assign(&place, &updated.unwrap_or(value));
    }

    pub(super) fn assign(&mut self, place: &Place, value: &Expression) {
        self.line(format_args!("{} = {};", place.text, value.text));
        self.store(place, &value.values);
    }

    /// Until `turns` is reset, each expression has a value for each turn.
    fn begin_loop(&mut self) {
        let (turns, end) = match self.below(3) {
            0 => (self.count, "n"),
            _ => self.pick(&[(32, "32"), (63, "63"), (19, "19")]),
        };
        self.turns = Some(turns);
        self.line(format_args!("for (i32 i = 0; i < {end}; i++)"));
    }

    fn array_loop(&mut self) {
        let ty = self.lane_type();
        let array = self.array("out", ty);
        self.begin_loop();
        let mut value = self.value(ty, DEPTH);
        let start = if ty == self.pointed_to { "p" } else { &array.text };
        if self.below(4) == 3 {
            let condition = self.condition(0);
            self.line(format_args!("if ({})", condition.text));
            for ((value, &old), &test) in
                value.values.iter_mut().zip(self.contents(&array.variable)).zip(&condition.values)
            {
                *value = if test != 0 { *value } else { old };
            }
        }
        self.assign(&Place { text: format!("{start}[i]"), ..array.clone() }, &value);
        self.turns = None;
    }

    fn reduction(&mut self) {
        let ty = self.lane_type();
        let place = self.scalar(ty);
        let (ty, first) = (place.ty, self.read(&place));
        self.line(format_args!("{{ {} r = {};", ty.name, first.text));
        self.begin_loop();
        let term = self.value(ty, 1);
        self.turns = None;
        let operator =
            self.pick(if ty.is_float() { &["+", ">"][..] } else { &["+", "+", ">", "&", "|", "^", "*"] });
        let (mut terms, wide) = (term.values.iter().copied(), ty.promoted());
        // A vectorizer may add floats in any order, which none of them may be able to round.
        let is_exact = !ty.is_float()
            || ty
                .convert(ty, (terms.clone().chain([first.values[0]]).map(Value::abs).sum::<Value>()) | 1)
                .is_some();
        let folded = terms
            .clone()
            .try_fold(first.values[0], |sum, term| ty.convert(wide, wide.operate(operator, sum, term)?));
        let (text, value) = match folded.filter(|_| operator != ">" && is_exact) {
            Some(value) => (format!("r {operator} {}", term.text), value),
            None => {
                let larger = |most, term| if ty.is_less(most, term) { term } else { most };
                (format!("r < {0} ? {0} : r", term.text), terms.by_ref().fold(first.values[0], larger))
            }
        };
        self.line(format_args!("r = {text};"));
        self.assign(&place, &Expression { text: "r".into(), ty, values: vec![value] });
        self.line('}');
    }

    /// Where the target would call a library, the operation is a plain one.
    fn atomic_statement(&mut self) {
        let ty = self.pick(&INTEGERS).with_kind(Kind::Unsigned);
        let (place, order) = (self.scalar(ty), format!("__ATOMIC_{}", self.pick(&MEMORY_ORDERS)));
        let (old, operand, result) = (self.read(&place), self.value(ty, 1), self.variable(ty));
        let (target, text) = (&place.text, &operand.text);
        let (name, operator) =
            self.pick(&[("add", "+"), ("sub", "-"), ("and", "&"), ("or", "|"), ("xor", "^")]);
        let combined = old.binary(operator, &operand).unwrap_or_else(|| old.clone());
        let (call, new, given) = match self.below(6) {
            0 | 1 => (format!("__atomic_fetch_{name} (&{target}, {text}, {order})"), &combined, &old),
            2 => (format!("__atomic_{name}_fetch (&{target}, {text}, {order})"), &combined, &combined),
            3 => (format!("__atomic_exchange_n (&{target}, {text}, {order})"), &operand, &old),
            4 => {
                let expected = if self.below(2) == 0 { old.values[0] } else { self.constant(ty) };
                let new = if expected == old.values[0] { &operand } else { &old };
                (
                    format!("__sync_val_compare_and_swap (&{target}, {}, {text})", ty.literal(expected)),
                    new,
                    &old,
                )
            }
            _ => {
                let stored = format!("__atomic_store_n (&{target}, {text}, __ATOMIC_RELEASE)");
                (format!("({stored}, __atomic_load_n (&{target}, __ATOMIC_SEQ_CST))"), &operand, &operand)
            }
        };
        // Only an integer can take any result.
        let result = if result.ty.is_float() || result.ty == BOOL { self.scalar(I32) } else { result };
        self.line(format_args!("#ifdef __GCC_HAVE_SYNC_COMPARE_AND_SWAP_{}", ty.bytes()));
        self.line(format_args!("{} = {call};\n#else", result.text));
        self.assign(&place, &self.literal(ty, new.values[0]));
        self.assign(&result, &self.literal(ty, given.values[0]));
        self.line("#endif");
    }
}
