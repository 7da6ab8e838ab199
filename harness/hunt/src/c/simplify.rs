//! Simpler variants of a function. Whoever has a failing one tries them, and goes on from one that fails too.

use super::function::{Expr, Function, Loop, Shape, Storage};
use super::types::Type;

/// A longer list is the lanes of a vector.
const MAX_ARGUMENTS: usize = 12;

impl Function {
    /// Each is strictly lighter, so shrinking ends. The lightest come first. Some will not compile.
    pub fn simpler(&self) -> Vec<Function> {
        let mut variants =
            vec![Function { repeat: None, ..self.clone() }, Function { result: None, ..self.clone() }];
        variants.extend(
            self.repeat.map(|repeat| Function {
                repeat: Some(Loop { counts_down: false, ..repeat }),
                ..self.clone()
            }),
        );
        let numbers = self.roots().flat_map(Expr::nodes).map(|node| match node.shape {
            Shape::Object(number, _) => number,
            Shape::Form(..) => 0,
        });
        let unused = numbers.max().unwrap_or(0) + 1;
        for (index, statement) in self.statements.iter().enumerate() {
            let with = |new: Option<Expr>| {
                let mut variant = self.clone();
                variant.statements.splice(index..=index, new);
                variant
            };
            variants.push(with(None));
            variants.push(Function { statements: vec![statement.clone()], result: None, ..*self });
            variants.extend(simpler_expressions(statement, unused).into_iter().map(Some).map(with));
        }
        let is_returnable =
            |node: &&Expr| !matches!(node.ty, Type::Void | Type::Array(..)) && !node.operands().is_empty();
        let parts = self.roots().flat_map(Expr::nodes).filter(is_returnable);
        let parts = parts.flat_map(|part| [part.clone()].into_iter().chain(simpler_here(part, unused)));
        variants.extend(parts.map(|part| Function {
            result: Some(part),
            repeat: None,
            statements: Vec::new(),
            ..*self
        }));
        let results = self.result.iter().flat_map(|result| simpler_expressions(result, unused));
        variants.extend(results.map(|result| Function { result: Some(result), ..self.clone() }));

        let limit = self.weight();
        // A function of bare parameters fails in no back end.
        let does_something = |variant: &Function| {
            variant.roots().any(|root| !matches!(root.shape, Shape::Object(_, Storage::Parameter)))
        };
        variants.retain(|variant| variant.weight() < limit && does_something(variant));
        variants.sort_by_cached_key(|variant| (variant.weight(), variant.clone()));
        variants.dedup();
        variants
    }

    pub fn weight(&self) -> usize {
        let of_loop = self.repeat.map_or(0, |repeat| 100 + usize::from(repeat.counts_down));
        of_loop + self.roots().flat_map(Expr::nodes).map(own_weight).sum::<usize>()
    }
}

/// A parameter is lightest. Reading a variable that has no value would make a poor test.
fn own_weight(node: &Expr) -> usize {
    match &node.shape {
        Shape::Object(_, Storage::Parameter) => 10,
        Shape::Object(_, Storage::Counter | Storage::Restricted | Storage::Global) => 12,
        Shape::Object(_, Storage::Local) => 40,
        Shape::Object(_, Storage::Initialized(value)) => 20 + value.len(),
        Shape::Object(..) => 16,
        Shape::Form(form, _) => 10 + form.len(),
    }
}

/// Variants that differ at the top.
fn simpler_here(expr: &Expr, unused: u32) -> Vec<Expr> {
    let with = |shape| Expr { ty: expr.ty.clone(), shape };
    let mut variants: Vec<Expr> =
        expr.nodes().into_iter().skip(1).filter(|node| node.ty == expr.ty).cloned().collect();
    if expr.ty != Type::Void {
        variants.extend(
            [Storage::Parameter, Storage::Global].map(|storage| with(Shape::Object(unused, storage))),
        );
    }
    match &expr.shape {
        Shape::Object(_, Storage::Initialized(value)) => variants.push(Expr::form(&expr.ty, value, [])),
        Shape::Form(_, operands) if operands.is_empty() && expr.ty.is_scalar() => {
            variants.extend(["0", "1"].map(|number| Expr::form(&expr.ty, number, [])));
        }
        Shape::Form(form, operands) => {
            // Most operands have no part in a failure, so all but one, or all but the constants, go at once.
            let keeping = |is_kept: &dyn Fn(usize) -> bool| {
                let plain =
                    |(index, operand): (usize, &Expr)| match operand.ty == Type::Void || is_kept(index) {
                        true => operand.clone(),
                        false => Expr {
                            ty: operand.ty.clone(),
                            shape: Shape::Object(unused + index as u32, Storage::Parameter),
                        },
                    };
                with(Shape::Form(form.clone(), operands.iter().enumerate().map(plain).collect()))
            };
            let is_constant =
                |index: usize| matches!(&operands[index].shape, Shape::Form(_, inner) if inner.is_empty());
            for kept in (0..=operands.len()).filter(|_| operands.len() <= MAX_ARGUMENTS) {
                variants.extend([
                    keeping(&|index| index == kept),
                    keeping(&|index| index == kept || is_constant(index)),
                ]);
            }
        }
        Shape::Object(..) => {}
    }
    variants
}

fn simpler_expressions(expr: &Expr, unused: u32) -> Vec<Expr> {
    let mut variants = simpler_here(expr, unused);
    let Shape::Form(form, operands) = &expr.shape else { return variants };
    for (index, operand) in operands.iter().enumerate().take(MAX_ARGUMENTS) {
        variants.extend(simpler_expressions(operand, unused).into_iter().map(|new| {
            let mut operands = operands.clone();
            operands[index] = new;
            Expr::form(&expr.ty, form, operands)
        }));
    }
    variants
}
