//! Makes a `__GIMPLE` function on scalar integers from the pattern of a rule. The pattern gives the shape; types
//! and constants are drawn, so the rule's conditions may or may not hold.

mod integer;
mod text;

use std::collections::BTreeMap;
use std::rc::Rc;

use insnfuzz_harness::generate::Dice;
use insnfuzz_match::{CodeClass, Name, Operator, Pattern, PredicateId, RuleId, Rules, Shape, Variant};

use self::integer::{Constant, Integer};
use crate::Bench;

/// How often a pattern is tried, since its types may clash.
const TRIES: usize = 6;
/// How many `match` definitions may be open inside one another.
const MAX_DEPTH: usize = 4;

pub struct Generator {
    all: Rc<Rules>,
    /// Only the variants that can be written on scalar integers.
    variants: BTreeMap<RuleId, Vec<Variant>>,
    /// GCC 12 lets a comparison stand in place in a `cond`.
    has_conditions_in_place: bool,
}

/// How an operation ties the types of its result and operands together.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Typing {
    Uniform,
    Shift,
    Comparison,
    Conversion,
    Choice,
    Absolute,
    ToUnsigned,
    /// The argument and the result.
    Function(Option<Integer>, Integer),
}

#[derive(Clone)]
enum Value {
    /// A capture, which may turn out to be a parameter, a constant or something computed.
    Open,
    Parameter,
    Constant(Constant),
    Computed(Operator, Vec<usize>),
}

/// Values by index. Those that must have one type form a class.
struct Graph<'a, 'b> {
    generator: &'a Generator,
    dice: &'a mut Dice<'b>,
    /// The type that most values have.
    usual: Integer,
    values: Vec<Value>,
    classes: Vec<usize>,
    /// By class.
    types: Vec<Option<Integer>>,
}

fn typing(rules: &Rules, operator: Operator) -> Option<Typing> {
    let name = rules.vocabulary.name(operator);
    if let Some(function) = name.strip_prefix("BUILT_IN_").or(name.strip_prefix("IFN_")) {
        if let Some(bits) =
            function.strip_prefix("BSWAP").and_then(|bits| bits.parse().ok()).filter(|&bits| bits <= 64)
        {
            return Some(Typing::Function(Some(Integer::unsigned(bits)), Integer::unsigned(bits)));
        }
        // The width of `long` depends on the target, and those forms would add nothing.
        let (stem, bits) = function.strip_suffix("LL").map_or((function, 32), |stem| (stem, 64));
        let argument = match stem {
            "POPCOUNT" | "PARITY" | "CLZ" | "CTZ" => Integer::unsigned(bits),
            "FFS" | "CLRSB" => Integer::signed(bits),
            _ => return None,
        };
        return Some(Typing::Function(
            matches!(operator, Operator::BuiltIn(_)).then_some(argument),
            Integer::signed(32),
        ));
    }
    Some(match name.strip_suffix("_EXPR")? {
        "PLUS" | "MINUS" | "MULT" | "MIN" | "MAX" | "NEGATE" | "BIT_AND" | "BIT_IOR" | "BIT_XOR"
        | "BIT_NOT" => Typing::Uniform,
        division if division.ends_with("_DIV") || division.ends_with("_MOD") => Typing::Uniform,
        "LSHIFT" | "RSHIFT" | "LROTATE" | "RROTATE" => Typing::Shift,
        "LT" | "LE" | "GT" | "GE" | "EQ" | "NE" => Typing::Comparison,
        "NOP" => Typing::Conversion,
        "COND" => Typing::Choice,
        "ABS" => Typing::Absolute,
        "ABSU" | "VIEW_CONVERT" => Typing::ToUnsigned,
        _ => return None,
    })
}

impl Generator {
    pub fn new(bench: &Bench) -> Generator {
        let all = bench.simplifier.rules.clone();
        let has_conditions_in_place = bench.engine.port.major_version < 13;
        let mut generator =
            Generator { all: all.clone(), variants: BTreeMap::new(), has_conditions_in_place };
        // The definitions of a predicate come before its uses.
        for rule in (0..all.all.len()).map(RuleId) {
            let mut variants = all.variants(rule);
            variants.retain(|variant| generator.can_write(&variant.pattern));
            generator.variants.extend((!variants.is_empty()).then_some((rule, variants)));
        }
        generator
    }

    /// The `simplify` rules that have a pattern on scalar integers.
    pub fn rules(&self) -> Vec<RuleId> {
        self.variants.keys().copied().filter(|&rule| self.all.get(rule).defines.is_none()).collect()
    }

    fn definitions(&self, id: PredicateId) -> Vec<&Variant> {
        self.all.predicates[id.0]
            .definitions
            .iter()
            .filter_map(|rule| self.variants.get(rule))
            .flatten()
            .collect()
    }

    fn can_write(&self, pattern: &Pattern) -> bool {
        let can_satisfy = |id: PredicateId| match &self.all.predicates[id.0] {
            predicate if predicate.definitions.is_empty() => {
                Constant::for_predicate(&predicate.name).is_some()
            }
            _ => !self.definitions(id).is_empty(),
        };
        pattern.operands().iter().all(|operand| self.can_write(operand))
            && match pattern.shape {
                Shape::Any => true,
                Shape::Predicate(id)
                | Shape::Operation { name: Name::Fixed(Operator::Predicate(id)), .. } => can_satisfy(id),
                Shape::Operation { name: Name::Fixed(operator), ref operands, .. } => {
                    match typing(&self.all, operator) {
                        Some(Typing::Function(..)) => operands.len() == 1,
                        typing => {
                            typing.is_some()
                                || matches!(self.all.vocabulary.name(operator), "INTEGER_CST" | "SSA_NAME")
                        }
                    }
                }
                Shape::Operation { .. } => false,
            }
    }

    /// Whether a function can go through the whole compiler. Only the plugin gives a statement the code that it
    /// is named after, and the target may lack an internal function.
    pub fn compiles_as_it_is(function: &str) -> bool {
        !function.contains("as__") && !function.contains("= .")
    }

    /// The text of a function named `f` and `number`.
    pub fn function(&self, rule: RuleId, number: usize, dice: &mut Dice) -> Option<String> {
        let variants = self.variants.get(&rule)?;
        (0..TRIES).find_map(|_| {
            let (variant, usual) = (&variants[dice.below(variants.len())], Integer::draw(dice));
            let mut graph = Graph {
                generator: self,
                dice,
                usual,
                values: Vec::new(),
                classes: Vec::new(),
                types: Vec::new(),
            };
            let top =
                graph.pattern(&variant.pattern, &mut vec![None; self.all.get(rule).captures.len()], 0)?;
            graph.close();
            text::function(&mut graph, top, number)
        })
    }
}

impl Graph<'_, '_> {
    fn add(&mut self, value: Value) -> usize {
        self.values.push(value);
        self.classes.push(self.classes.len());
        self.types.push(None);
        self.values.len() - 1
    }

    fn fix(&mut self, value: usize, ty: Integer) -> Option<()> {
        (*self.types[self.classes[value]].get_or_insert(ty) == ty).then_some(())
    }

    fn tie(&mut self, a: usize, b: usize) -> Option<()> {
        let (kept, gone) = (self.classes[a], self.classes[b]);
        self.types[gone].map_or(Some(()), |ty| self.fix(a, ty))?;
        self.classes.iter_mut().filter(|class| **class == gone).for_each(|class| *class = kept);
        Some(())
    }

    fn type_of(&mut self, value: usize) -> Integer {
        let (usual, dice) = (self.usual, &mut *self.dice);
        *self.types[self.classes[value]].get_or_insert_with(|| match dice.below(8) {
            0..=2 => usual,
            3 | 4 => usual.with_other_sign(),
            _ => Integer::draw(dice),
        })
    }

    /// `bound` has the value of each capture.
    fn pattern(&mut self, pattern: &Pattern, bound: &mut [Option<usize>], depth: usize) -> Option<usize> {
        let known = pattern.captures.iter().find_map(|capture| bound[capture.index]);
        let value = known.unwrap_or_else(|| self.add(Value::Open));
        pattern.captures.iter().for_each(|capture| bound[capture.index] = Some(value));
        self.shape(value, pattern, bound, depth).map(|()| value)
    }

    /// A value that has a shape from an earlier use of its capture keeps it.
    fn shape(
        &mut self,
        value: usize,
        pattern: &Pattern,
        bound: &mut [Option<usize>],
        depth: usize,
    ) -> Option<()> {
        let operator = match pattern.shape {
            _ if !matches!(self.values[value], Value::Open) => return Some(()),
            Shape::Predicate(id) => Operator::Predicate(id),
            Shape::Operation { name: Name::Fixed(operator), .. } => operator,
            _ => return Some(()),
        };
        let operands = pattern
            .operands()
            .iter()
            .map(|operand| self.pattern(operand, bound, depth))
            .collect::<Option<Vec<_>>>()?;
        let rules = &self.generator.all;
        self.values[value] = match (operator, rules.vocabulary.name(operator)) {
            (Operator::Predicate(id), _) if rules.predicates[id.0].definitions.is_empty() => {
                Value::Constant(Constant::for_predicate(&rules.predicates[id.0].name)?)
            }
            (Operator::Predicate(id), _) => return self.satisfy(value, id, &operands, depth),
            _ if rules.vocabulary.class(operator) == CodeClass::Constant => Value::Constant(Constant::Any),
            (_, "SSA_NAME") => return Some(()),
            _ => return self.compute(value, operator, operands),
        };
        Some(())
    }

    fn satisfy(&mut self, value: usize, id: PredicateId, operands: &[usize], depth: usize) -> Option<()> {
        let definitions = self.generator.definitions(id);
        let variant = self.dice.try_pick(&definitions).filter(|_| depth < MAX_DEPTH)?;
        let rule = self.generator.all.get(variant.rule);
        let mut bound = vec![None; rule.captures.len()];
        variant.pattern.captures.iter().for_each(|capture| bound[capture.index] = Some(value));
        for (&capture, &operand) in rule.defines.as_ref()?.1.iter().zip(operands) {
            // A definition may give the very value that it is asked about.
            if bound[capture].replace(operand) == Some(value) {
                self.values[value] = self.values[operand].clone();
                return self.tie(value, operand);
            }
        }
        self.shape(value, &variant.pattern, &mut bound, depth + 1)
    }

    fn compute(&mut self, value: usize, operator: Operator, operands: Vec<usize>) -> Option<()> {
        let (first, last, signed) =
            (*operands.first()?, *operands.last()?, Integer::signed(self.usual.bits.max(8)));
        match typing(&self.generator.all, operator)? {
            Typing::Uniform => self.tie(value, first).and(self.tie(value, last)),
            Typing::Shift => self.tie(value, first),
            Typing::Comparison => self.tie(first, last).and(self.fix(value, Integer::BOOL)),
            Typing::Conversion => Some(()),
            Typing::Choice => self
                .fix(first, Integer::BOOL)
                .and(self.tie(value, *operands.get(1)?))
                .and(self.tie(value, last)),
            Typing::Absolute => self.tie(value, first).and(self.fix(value, signed)),
            Typing::ToUnsigned => self.fix(first, signed).and(self.fix(value, signed.with_other_sign())),
            Typing::Function(argument, result) => self
                .fix(first, argument.unwrap_or(Integer::unsigned(signed.bits)))
                .and(self.fix(value, result)),
        }?;
        self.values[value] = Value::Computed(operator, operands);
        Some(())
    }

    /// Decides what the captures are. Conditions ask about signs, known bits and truth values, so some are computed.
    fn close(&mut self) {
        for value in 0..self.values.len() {
            if !matches!(self.values[value], Value::Open) {
                continue;
            }
            self.values[value] = Value::Parameter;
            let (name, operands) = match self.dice.below(20) {
                0..=13 => continue,
                14..=16 => {
                    self.values[value] = Value::Constant(Constant::Any);
                    continue;
                }
                17 => ("convert", vec![self.add(Value::Parameter)]),
                18 => ("bit_and", vec![self.add(Value::Parameter), self.add(Value::Constant(Constant::Any))]),
                _ => ("bit_not", vec![self.add(Value::Parameter)]),
            };
            // The operands are new, so no type can clash.
            self.generator
                .all
                .vocabulary
                .operator(name)
                .and_then(|operator| self.compute(value, operator, operands));
        }
    }
}
