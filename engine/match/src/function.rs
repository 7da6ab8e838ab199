//! Simplifies the statements of a function.

use insnfuzz_backend::{Engine, Fault};
use insnfuzz_gimple::{Function, Statement};

use crate::model::{Form, Helper, Operation};
use crate::simplifier::Matcher;
use crate::{Applied, CodeClass, RuleId, Verdict};

/// How often one statement is simplified again before it is left as it is.
const MAX_REPEATS: usize = 16;

/// What one round makes of a statement.
#[derive(Clone, Debug, Default)]
pub struct Simplification {
    /// In the order of a `-folding` dump.
    pub applied: Vec<Applied>,
    /// `None` if the statement stays as it is.
    pub result: Option<String>,
}

/// One round on a statement of a function that is being simplified.
pub struct Attempt<'a> {
    pub statement: &'a Statement,
    /// What it computes by now; empty if the engine could not tell.
    pub before: String,
    pub outcome: Result<Simplification, Fault>,
    /// How the rule that was asked about fares, unless that rule is about another operation.
    pub verdict: Option<Verdict>,
}

impl Matcher {
    fn enter(&self, engine: &mut Engine, function: &Function) -> Result<Vec<u64>, Fault> {
        let loaded = engine.load_trees(function)?;
        self.model.forget();
        self.model.call(engine, Helper::Enter, &[])?;
        Ok(function.statements.iter().map(|statement| loaded.address(statement.object)).collect())
    }

    /// What a statement computes, and whether what is known of its operands has changed it.
    fn operation(&self, engine: &mut Engine, statement: u64) -> Result<Option<(Operation, bool)>, Fault> {
        engine.renew_budget();
        self.applied.borrow_mut().clear();
        let address = self.model.call(engine, Helper::OfStatement, &[statement])?;
        let has_changed = self.model.ask(engine, Helper::WasValueized, &[])?;
        Ok(self.model.load(engine, address)?.map(|operation| (operation, has_changed)))
    }

    /// A comparison that stands in place in a `cond` is simplified first, if it stays one or becomes an operand.
    fn simplify_condition(&self, engine: &mut Engine, operation: &mut Operation) -> Result<bool, Fault> {
        let (vocabulary, first) = (&self.rules.vocabulary, operation.operands[0]);
        if vocabulary.name(operation.operator) != "COND_EXPR"
            || !self.model.ask(engine, Helper::IsExpression, &[first.0])?
        {
            return Ok(false);
        }
        let address = self.model.call(engine, Helper::OfExpression, &[first.0])?;
        let Some(comparison) = self.model.load(engine, address)? else { return Ok(false) };
        let simpler = match self.simplify(engine, comparison, true)? {
            (Form::Value(tree), true) => Some(tree),
            (Form::Operation(other), true) if vocabulary.class(other.operator) == CodeClass::Comparison => {
                self.model.tree_for(engine, Helper::InPlace, &other)?
            }
            _ => None,
        };
        Ok(simpler.map(|tree| operation.operands[0] = tree).is_some())
    }

    fn round(&self, engine: &mut Engine, mut operation: Operation) -> Result<(Form, bool), Fault> {
        let has_new_condition = self.simplify_condition(engine, &mut operation)?;
        self.simplify(engine, operation, true)
            .map(|(form, has_changed)| (form, has_changed || has_new_condition))
    }

    /// What `gimple_simplify` gives for each statement, with all the others as they are. Results are exact.
    pub fn each_alone(
        &self,
        engine: &mut Engine,
        function: &Function,
    ) -> Result<Vec<Result<Simplification, Fault>>, Fault> {
        let statements = self.enter(engine, function)?;
        let alone = |statement| {
            let Some((operation, _)) = self.operation(engine, statement)? else {
                return Ok(Simplification::default());
            };
            let (form, has_changed) = self.round(engine, operation)?;
            let result = has_changed.then(|| self.model.text(engine, &form, true)).transpose()?;
            Ok(Simplification { applied: self.applied.take(), result })
        };
        Ok(statements.into_iter().map(alone).collect())
    }

    /// Goes through the function as forward propagation does: each statement is simplified until it stays, and
    /// later ones see the result. Statements that no rule could apply to are left out.
    pub fn in_turn<'a>(
        &self,
        engine: &mut Engine,
        function: &'a Function,
        asked: Option<RuleId>,
    ) -> Result<Vec<Attempt<'a>>, Fault> {
        let (addresses, mut attempts) = (self.enter(engine, function)?, Vec::new());
        let asked = asked.map(|rule| self.question(rule));
        for (statement, mut address) in function.statements.iter().zip(addresses) {
            for _ in 0..MAX_REPEATS {
                let mut attempt = Attempt {
                    statement,
                    before: String::new(),
                    outcome: Ok(Simplification::default()),
                    verdict: None,
                };
                let next = self.advance(engine, address, asked.as_ref(), &mut attempt);
                address = next.unwrap_or_else(|fault| {
                    attempt.outcome = Err(fault);
                    0
                });
                attempts.extend((attempt.outcome.is_err() || !attempt.before.is_empty()).then_some(attempt));
                if address == 0 {
                    break;
                }
            }
        }
        Ok(attempts)
    }

    /// Returns the statement that takes this one's place if that needs another round, and else 0.
    fn advance(
        &self,
        engine: &mut Engine,
        statement: u64,
        asked: Option<&crate::why::Question>,
        attempt: &mut Attempt,
    ) -> Result<u64, Fault> {
        let model = &self.model;
        let Some((operation, was_valueized)) = self.operation(engine, statement)? else {
            // A copy tells later statements the value of its result.
            model.forget();
            return model.call(engine, Helper::Propagate, &[statement, 0]).map(|_| 0);
        };
        if was_valueized {
            // Rules must find the uses where they are by now.
            let operation = model.store(engine, &operation)?;
            model.forget();
            return model.call(engine, Helper::Replace, &[statement, operation]);
        }
        attempt.before = model.text(engine, &Form::Operation(operation.clone()), false)?;
        let verdict = asked.map(|asked| self.judge(engine, asked, operation.clone())).transpose()?.flatten();
        let (form, has_changed) = self.round(engine, operation)?;
        let applied = self.applied.take();
        let has_fired = applied.iter().any(|applied| applied.has_succeeded);
        attempt.verdict = verdict.map(|verdict| verdict.given(&applied));
        let result = has_changed.then(|| model.text(engine, &form, false)).transpose()?;
        attempt.outcome = Ok(Simplification { applied, result });
        let operation = match form {
            Form::Operation(operation) => model.store(engine, &operation)?,
            Form::Value(tree) => {
                model.forget();
                return model.call(engine, Helper::Propagate, &[statement, tree.0]).map(|_| 0);
            }
        };
        let is_negated = model.ask(engine, Helper::Negate, &[statement, operation])?;
        if !has_changed && !is_negated {
            return Ok(0);
        }
        model.forget();
        let next = model.call(engine, Helper::Replace, &[statement, operation])?;
        Ok(if has_fired || is_negated { next } else { 0 })
    }
}
