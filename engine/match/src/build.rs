//! Builds the result of a rule. Each operation in it is simplified in turn, and all but the outermost become
//! statements.

use insnfuzz_backend::{Engine, Fault};
use smallvec::SmallVec;

use crate::decision::End;
use crate::model::{Form, Helper, Operation, Tree};
use crate::rule::Expression;
use crate::simplifier::{Chosen, Matcher, Walk};
use crate::{Applied, CodeClass, Name, Operator};

/// From this release on a dump names a rule once it has succeeded, and `!` holds for all below it.
const LOGS_SUCCESSES: u32 = 14;
/// From this release on an operation under a needless conversion does not become a statement.
const SKIPS_CONVERSIONS: u32 = 15;

/// Where an operation stands in a result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Outermost,
    Inner,
    /// It takes the place of the conversion around it, if that turns out to be needless.
    UnderConversion,
}

struct Builder<'a> {
    matcher: &'a Matcher,
    engine: &'a mut Engine,
    operators: &'a [Option<Operator>],
    chosen: Chosen,
    may_add: bool,
}

/// Building stops at a fault, or as `None` where a statement is needed and cannot be made.
type Built<T> = Result<Option<T>, Fault>;

macro_rules! or_give_up {
    ($built:expr) => {
        match $built? {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}

impl Matcher {
    pub(crate) fn apply(
        &self,
        engine: &mut Engine,
        walk: &mut Walk,
        end: &End,
        ty: Tree,
        chosen: Chosen,
    ) -> Built<Form> {
        let (rule, depth) = (end.variant.rule, self.depth.get());
        let leaf = &self.rules.get(rule).body.leaves[chosen.leaf];
        let Some(result) = &leaf.result else { return Ok(None) };
        let mut shared = None;
        for &slot in end.single_uses.iter().filter(|_| walk.may_add) {
            if !self.model.ask(engine, Helper::IsSingleUse, &[walk.slots[slot].0])? {
                shared = shared.or(Some(walk.slots[slot]));
            }
        }
        let position = self.applied.borrow().len();
        self.depth.set(depth + 1);
        let may_add = walk.may_add && shared.is_none();
        let built = Builder { matcher: self, engine, operators: &end.variant.operators, chosen, may_add }
            .whole(result, ty);
        self.depth.set(depth);
        let built = built?;
        let applied = Applied { rule, line: leaf.line, depth, has_succeeded: built.is_some() };
        match self.version {
            ..LOGS_SUCCESSES => self.applied.borrow_mut().insert(position, applied),
            _ => self.applied.borrow_mut().extend(built.is_some().then_some(applied)),
        }
        self.note_result(engine, walk, applied, shared)?;
        Ok(built)
    }
}

impl Builder<'_> {
    fn operator(&self, name: Name) -> Result<(Operator, &str), Fault> {
        let operator = match name {
            Name::Fixed(operator) => Some(operator),
            Name::Variable { index, .. } => self.operators[index],
        };
        let operator = operator.filter(|operator| !matches!(operator, Operator::Predicate(_)));
        let operator = operator.ok_or_else(|| Fault::unsupported("a predicate in a result"))?;
        Ok((operator, self.matcher.rules.vocabulary.name(operator)))
    }

    fn whole(&mut self, result: &Expression, ty: Tree) -> Built<Form> {
        let Expression::Operation { name, must_vanish, operands, capture: None, .. } = result else {
            let tree = or_give_up!(self.tree(result, Some(ty)));
            return Ok(Some(self.in_place(tree)?.map_or(Form::Value(tree), Form::Operation)));
        };
        if self.operator(*name)?.1 == "NON_LVALUE_EXPR" {
            return self.whole(&operands[0], ty);
        }
        let form = or_give_up!(self.operation(result, Some(ty), Place::Outermost));
        Ok(Some(form).filter(|form| !must_vanish || matches!(form, Form::Value(_))))
    }

    /// The comparison that stands in place as the condition of a `cond`, if `tree` is one.
    fn in_place(&mut self, tree: Tree) -> Built<Operation> {
        let model = &self.matcher.model;
        if !model.ask(self.engine, Helper::IsExpression, &[tree.0])? {
            return Ok(None);
        }
        let comparison = model.definition(self.engine, tree, true)?;
        comparison.ok_or_else(|| Fault::unsupported("a result that is no operand of GIMPLE")).map(Some)
    }

    fn tree(&mut self, expression: &Expression, wanted: Option<Tree>) -> Built<Tree> {
        let tree = match *expression {
            Expression::Capture(index) => self.chosen.captures[index],
            Expression::Value(index) => Tree(self.chosen.values[index]),
            Expression::Operation { capture: Some(index), .. } if self.chosen.captures[index].0 != 0 => {
                self.chosen.captures[index]
            }
            Expression::Operation { must_vanish, capture, .. } => {
                let form = or_give_up!(self.operation(expression, wanted, Place::Inner));
                let tree = or_give_up!(self.name(form, must_vanish));
                capture.into_iter().for_each(|index| self.chosen.captures[index] = tree);
                tree
            }
        };
        Ok(Some(tree))
    }

    fn name(&mut self, form: Form, must_vanish: bool) -> Built<Tree> {
        match form {
            Form::Value(tree) => Ok(Some(tree)),
            Form::Operation(_) if must_vanish || !self.may_add => Ok(None),
            Form::Operation(operation) => self.matcher.model.tree_for(self.engine, Helper::Name, &operation),
        }
    }

    /// `wanted` is the type that the place of the expression calls for. That of the outermost is the statement's.
    fn operation(&mut self, expression: &Expression, wanted: Option<Tree>, place: Place) -> Built<Form> {
        let is_outermost = place == Place::Outermost;
        let &Expression::Operation { name, ty, must_vanish, ref operands, .. } = expression else {
            return Ok(self.tree(expression, wanted)?.map(Form::Value));
        };
        let (matcher, model, given) =
            (self.matcher, &self.matcher.model, ty.map(|index| Tree(self.chosen.values[index])));
        let operator = self.operator(name)?.0;
        let (name, class) =
            (matcher.rules.vocabulary.name(operator), matcher.rules.vocabulary.class(operator));
        let converts = matches!(name, "NOP_EXPR" | "VIEW_CONVERT_EXPR" | "FLOAT_EXPR" | "FIX_TRUNC_EXPR");
        let takes_part = matches!(name, "REALPART_EXPR" | "IMAGPART_EXPR");
        let (is_cond, has_mask) = (name == "COND_EXPR", name.starts_with("IFN_COND_"));
        let may_be_needless = place != Place::UnderConversion
            && (name == "NOP_EXPR" || (name == "VIEW_CONVERT_EXPR" && matcher.version >= SKIPS_CONVERSIONS));
        let boolean = Tree(model.call(self.engine, Helper::BooleanType, &[])?);
        let outer = if is_outermost { wanted } else { given.or(wanted) };

        let mut trees = SmallVec::<[Tree; 3]>::new();
        for (index, operand) in operands.iter().enumerate() {
            let first = trees.first().map(|&first| model.type_of(self.engine, first)).transpose()?;
            let wanted = match index {
                _ if converts || takes_part || class == CodeClass::Comparison => first,
                0 if is_cond => Some(boolean),
                0 if has_mask => None,
                _ => given.or(wanted).or(first),
            };
            let tree = match (operand, outer) {
                (&Expression::Operation { must_vanish: inner_must, capture: None, .. }, Some(to))
                    if may_be_needless && matcher.version >= SKIPS_CONVERSIONS =>
                {
                    let form = or_give_up!(self.operation(operand, wanted, Place::UnderConversion));
                    let from = match &form {
                        Form::Value(tree) => model.type_of(self.engine, *tree)?,
                        Form::Operation(operation) => operation.ty,
                    };
                    if model.ask(self.engine, Helper::IsUseless, &[to.0, from.0])? {
                        return Ok(Some(form));
                    }
                    or_give_up!(self.name(form, inner_must))
                }
                _ => or_give_up!(self.tree(operand, wanted)),
            };
            trees.push(if is_cond && index == 0 { tree } else { or_give_up!(self.as_operand(tree)) });
        }

        let mut type_of = |index: usize| model.type_of(self.engine, trees[index.min(trees.len() - 1)]);
        let ty = match outer {
            Some(ty) if is_outermost || given.is_some() || converts || class == CodeClass::Comparison => ty,
            None if converts => {
                return Err(Fault::unsupported("a conversion in a result that gives it no type"));
            }
            None if class == CodeClass::Comparison => boolean,
            _ if takes_part => type_of(0).and_then(|whole| model.type_of(self.engine, whole))?,
            _ => type_of(usize::from(is_cond || has_mask || name == "VEC_COND_EXPR"))?,
        };
        if may_be_needless && !is_outermost {
            let from = model.type_of(self.engine, trees[0])?;
            if model.ask(self.engine, Helper::IsUseless, &[ty.0, from.0])? {
                return Ok(Some(Form::Value(trees[0])));
            }
        }
        let may_add = self.may_add && !(must_vanish && matcher.version >= LOGS_SUCCESSES);
        Ok(Some(matcher.simplify(self.engine, Operation { operator, ty, operands: trees }, may_add)?.0))
    }

    /// A comparison that stood in place becomes a statement, which GCC simplifies without regard to the function.
    fn as_operand(&mut self, tree: Tree) -> Built<Tree> {
        let Some(comparison) = self.in_place(tree)? else { return Ok(Some(tree)) };
        let model = &self.matcher.model;
        let before = model.sees_only_new.replace(true);
        let form = self.matcher.simplify(self.engine, comparison, true);
        model.sees_only_new.set(before);
        match form?.0 {
            Form::Value(tree) => Ok(Some(tree)),
            Form::Operation(operation) => model.tree_for(self.engine, Helper::Name, &operation),
        }
    }
}
