//! Writes a graph of values as a `__GIMPLE` function.

use std::fmt::Write;

use insnfuzz_match::Operator;

use super::integer::Integer;
use super::{Graph, Typing, Value, typing};

const INFIX: [(&str, &str); 16] = [
    ("PLUS", "+"),
    ("MINUS", "-"),
    ("MULT", "*"),
    ("TRUNC_DIV", "/"),
    ("TRUNC_MOD", "%"),
    ("LSHIFT", "<<"),
    ("RSHIFT", ">>"),
    ("BIT_AND", "&"),
    ("BIT_IOR", "|"),
    ("BIT_XOR", "^"),
    ("LT", "<"),
    ("LE", "<="),
    ("GT", ">"),
    ("GE", ">="),
    ("EQ", "=="),
    ("NE", "!="),
];

/// Deeper than any pattern, so only a value that is part of itself gets there.
const MAX_DEPTH: usize = 64;

#[derive(Default)]
struct Writer {
    parameters: Vec<String>,
    declarations: String,
    statements: String,
    /// How each value is written as an operand.
    operands: Vec<Option<String>>,
    /// GCC orders operands by their versions, so those are shuffled.
    versions: Vec<usize>,
    constants: Vec<i64>,
}

pub(super) fn function(graph: &mut Graph, top: usize, number: usize) -> Option<String> {
    let count = graph.values.len();
    let mut writer =
        Writer { operands: vec![None; count], versions: (1..=count).collect(), ..Writer::default() };
    (1..count).for_each(|index| writer.versions.swap(index, index - graph.dice.below(index + 1)));
    let result = writer.operand(graph, top, 0)?;
    // A second use matters to `:s` and to many conditions.
    let computed: Vec<usize> =
        (0..count).filter(|&value| matches!(graph.values[value], Value::Computed(..))).collect();
    if let Some(used) = graph
        .dice
        .try_pick(&computed)
        .and_then(|value| writer.operands[value].clone())
        .filter(|_| graph.dice.one_in(4))
    {
        _ = writeln!(writer.declarations, "  double _{};", count + 1);
        _ = writeln!(writer.statements, "  _{} = (double) {used};", count + 1);
    }
    let Writer { parameters, declarations, statements, .. } = writer;
    let (ty, parameters) = (
        graph.type_of(top).name(),
        if parameters.is_empty() { "void".into() } else { parameters.join(", ") },
    );
    Some(format!(
        "{ty} __GIMPLE (ssa)\nf{number} ({parameters})\n{{\n{declarations}__BB(2):\n{statements}  return {result};\n}}\n"
    ))
}

impl Writer {
    fn operand(&mut self, graph: &mut Graph, value: usize, depth: usize) -> Option<String> {
        if let Some(known) = &self.operands[value] {
            return Some(known.clone());
        }
        let (ty, version) = (graph.type_of(value), self.versions[value]);
        let text = match graph.values[value].clone() {
            Value::Open | Value::Parameter => {
                self.parameters.push(format!("{} p{value}", ty.name()));
                format!("p{value}_{version}(D)")
            }
            Value::Constant(constant) => {
                self.constants.push(constant.draw(graph.dice, ty, graph.usual.bits, &self.constants));
                ty.literal(*self.constants.last()?)
            }
            Value::Computed(operator, operands) => {
                let (expression, code) = self.expression(graph, (operator, ty), &operands, depth)?;
                // The plugin gives a statement the code that its result is named after.
                let variable = code.map(|code| format!("as__{code}__v{value}"));
                let name = format!("{}_{version}", variable.as_deref().unwrap_or(""));
                _ = writeln!(self.declarations, "  {} {};", ty.name(), variable.as_ref().unwrap_or(&name));
                _ = writeln!(self.statements, "  {name} = {expression};");
                name
            }
        };
        Some(self.operands[value].insert(text).clone())
    }

    /// The right side of a statement, and its tree code if `__GIMPLE` cannot write that.
    fn expression(
        &mut self,
        graph: &mut Graph,
        (operator, ty): (Operator, Integer),
        operands: &[usize],
        depth: usize,
    ) -> Option<(String, Option<String>)> {
        let generator = graph.generator;
        let name = generator.all.vocabulary.name(operator);
        let mut texts = Vec::new();
        for (index, &operand) in operands.iter().enumerate().filter(|_| depth < MAX_DEPTH) {
            texts.push(match graph.values[operand].clone() {
                Value::Constant(_) if name == "COND_EXPR" && index == 0 => return None,
                Value::Computed(inner, compared)
                    if name == "COND_EXPR"
                        && index == 0
                        && generator.has_conditions_in_place
                        && typing(&generator.all, inner) == Some(Typing::Comparison)
                        && graph.dice.one_in(3) =>
                {
                    self.expression(graph, (inner, Integer::BOOL), &compared, depth + 1)?.0
                }
                _ => self.operand(graph, operand, depth + 1)?,
            });
        }
        let infix = INFIX.iter().find(|(code, _)| name.strip_suffix("_EXPR") == Some(code));
        let code = Some(name.to_ascii_lowercase());
        Some(match (operator, &texts[..], infix) {
            (Operator::BuiltIn(_), [a], _) => {
                (format!("__builtin_{} ({a})", name["BUILT_IN_".len()..].to_ascii_lowercase()), None)
            }
            (Operator::Internal(_), [a], _) => (format!(".{} ({a})", &name["IFN_".len()..]), None),
            (_, [a], _) if name == "VIEW_CONVERT_EXPR" => {
                (format!("__VIEW_CONVERT <{}> ({a})", ty.name()), None)
            }
            // The parser would promote or fold the operand of any other operation on one.
            (_, [a], _) => (format!("({}) {a}", ty.name()), code.filter(|_| name != "NOP_EXPR")),
            (_, [a, b], Some((_, sign))) => (format!("{a} {sign} {b}"), None),
            (_, [a, b], None) => (format!("{a} << {b}"), code),
            (_, [test, a, b], _) => (format!("{test} ? {a} : {b}"), None),
            _ => return None,
        })
    }
}
