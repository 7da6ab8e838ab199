//! Why a rule does not fire. Its variants are tried alone, and the one that gets furthest is reported.

use insnfuzz_backend::{Engine, Fault};

use crate::decision::{Decision, End, Node, Test};
use crate::model::{Form, Operation, Tree};
use crate::simplifier::{Matcher, Walk};
use crate::{Applied, Operator, RuleId};

/// How one rule fares on one statement.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub rule: RuleId,
    /// The variant that got furthest.
    pub pattern: String,
    /// How many tests it passed. Of two verdicts the one with more is nearer to firing.
    pub progress: usize,
    /// The line of the result that its conditions choose.
    pub result_line: Option<u32>,
    /// Empty if it fires. Several conditions are false if the rule has several branches.
    pub obstacles: Vec<Obstacle>,
    /// The conditions that were false on the way to the result.
    pub passed_over: Vec<Obstacle>,
}

#[derive(Clone, Debug)]
pub struct Obstacle {
    /// `operand`, `capture`, `predicate`, `condition`, `single-use`, `result` or `order`.
    pub kind: &'static str,
    /// Of `match.pd`.
    pub line: u32,
    pub text: String,
}

/// A rule that is asked about.
pub(crate) struct Question {
    rule: RuleId,
    decision: Decision,
}

/// The furthest that a walk has got.
pub(crate) struct Misses {
    best: Option<Verdict>,
    /// Of the variant whose conditions ran last.
    latest: Option<Verdict>,
    rule: RuleId,
}

/// More than the tests of any pattern, and than the clauses of any rule.
const PATTERN_FITS: usize = 1_000;
const CONDITIONS_HOLD: usize = 1_000_000;

impl Misses {
    fn is_beaten_by(&self, progress: usize) -> bool {
        self.best.as_ref().is_none_or(|best| progress > best.progress)
    }
}

impl Verdict {
    /// Takes account of the rules that did apply to the statement.
    pub(crate) fn given(mut self, applied: &[Applied]) -> Verdict {
        let winner = applied.iter().rfind(|applied| applied.depth == 0 && applied.has_succeeded);
        if let Some(winner) = winner.filter(|winner| self.obstacles.is_empty() && winner.rule != self.rule) {
            let text = format!("it fits, but GCC tries the rule at match.pd:{} first", winner.line);
            self.obstacles.push(Obstacle { kind: "order", line: winner.line, text });
        }
        self
    }
}

impl Matcher {
    pub(crate) fn question(&self, rule: RuleId) -> Question {
        Question { rule, decision: Decision::new(&self.rules, self.rules.variants(rule)) }
    }

    /// `None` if the rule is about other operations.
    pub(crate) fn judge(
        &self,
        engine: &mut Engine,
        asked: &Question,
        operation: Operation,
    ) -> Result<Option<Verdict>, Fault> {
        let (Form::Operation(operation), _) = self.prepare(engine, operation)? else { return Ok(None) };
        let misses = Some(Misses { best: None, latest: None, rule: asked.rule });
        let mut walk = Walk {
            decision: &asked.decision,
            top: Some(&operation),
            slots: vec![Tree::default()],
            may_add: true,
            misses,
        };
        self.walk(engine, &mut walk, &asked.decision.first, 0)?;
        self.applied.borrow_mut().clear();
        Ok(walk.misses.and_then(|misses| misses.best))
    }

    fn shown(&self, engine: &mut Engine, tree: Tree) -> Result<String, Fault> {
        self.model.text(engine, &Form::Value(tree), false)
    }

    pub(crate) fn note_miss(
        &self,
        engine: &mut Engine,
        walk: &mut Walk,
        node: &Node,
        passed: usize,
    ) -> Result<(), Fault> {
        let Some(misses) = walk.misses.as_mut().filter(|misses| passed > 0 && misses.is_beaten_by(passed))
        else {
            return Ok(());
        };
        let (variant, tree, mut parts) =
            (&walk.decision.ends[node.end].variant, walk.slots[node.slot], Vec::new());
        variant.pattern.visit(&mut |part| parts.push(part));
        let (wanted, operand) = (variant.text(parts[node.part], &self.rules), self.shown(engine, tree)?);
        let definition = self.model.definition(engine, tree, false)?;
        let definition = definition
            .map(|definition| self.model.text(engine, &Form::Operation(definition), false))
            .transpose()?;
        let which_is = definition
            .filter(|text| *text != operand)
            .map(|text| format!(", which is `{text}`,"))
            .unwrap_or_default();
        let (kind, text) = match node.test {
            Test::Same { other, .. } => {
                let (first, capture) = (
                    self.shown(engine, walk.slots[other])?,
                    wanted.split_once('@').map_or("", |(_, rest)| rest),
                );
                let capture = capture.split([' ', ')']).next().unwrap_or("");
                let difference = if first == operand { " of another type" } else { "" };
                (
                    "capture",
                    format!("@{capture} is `{first}` in one place and `{operand}`{difference} in another"),
                )
            }
            Test::Predicate(id) | Test::Operation { operator: Operator::Predicate(id), .. } => (
                "predicate",
                format!(
                    "`{}` is false for the operand `{operand}`{}",
                    self.rules.predicates[id.0].name,
                    which_is.trim_end_matches(',')
                ),
            ),
            _ => ("operand", format!("the operand `{operand}`{which_is} is not `{wanted}`")),
        };
        misses.best = Some(Verdict {
            rule: misses.rule,
            pattern: variant.text(&variant.pattern, &self.rules),
            progress: passed,
            result_line: None,
            obstacles: vec![Obstacle { kind, line: parts[node.part].line, text }],
            passed_over: Vec::new(),
        });
        Ok(())
    }

    /// `log` has four times the number of each clause that was tested, plus 1 if it held and 2 if it read a range
    /// or known bits.
    pub(crate) fn note_conditions(
        &self,
        engine: &mut Engine,
        walk: &mut Walk,
        end: &End,
        captures: &[Tree],
        log: &[u64],
    ) -> Result<(), Fault> {
        let Some(misses) = &mut walk.misses else { return Ok(()) };
        let (rule, mut obstacles) = (self.rules.get(misses.rule), Vec::new());
        for &entry in log.iter().filter(|&entry| entry % 2 == 0) {
            let clause = &rule.body.clauses[entry as usize / 4];
            let mut values = Vec::new();
            for (position, &index) in clause.captures.iter().enumerate() {
                if !clause.captures[..position].contains(&index) && captures[index].0 != 0 {
                    let ty = self.model.type_of(engine, captures[index])?;
                    values.push(format!(
                        "@{} is `{}` ({})",
                        rule.captures[index],
                        self.shown(engine, captures[index])?,
                        self.shown(engine, ty)?
                    ));
                }
            }
            let values =
                if values.is_empty() { String::new() } else { format!(", where {}", values.join(" and ")) };
            let caveat = if entry & 2 != 0 { "; a later pass may know more of ranges and bits" } else { "" };
            obstacles.push(Obstacle {
                kind: "condition",
                line: clause.line,
                text: format!("`{}` is false{values}{caveat}", clause.text),
            });
        }
        let verdict = Verdict {
            rule: misses.rule,
            pattern: end.variant.text(&end.variant.pattern, &self.rules),
            progress: PATTERN_FITS + log.len() - obstacles.len(),
            result_line: None,
            obstacles,
            passed_over: Vec::new(),
        };
        if misses.is_beaten_by(verdict.progress) {
            misses.best = Some(verdict.clone());
        }
        misses.latest = Some(verdict);
        Ok(())
    }

    /// `shared` is an operand with `:s` that has other uses.
    pub(crate) fn note_result(
        &self,
        engine: &mut Engine,
        walk: &mut Walk,
        applied: Applied,
        shared: Option<Tree>,
    ) -> Result<(), Fault> {
        let Some(misses) = &mut walk.misses else { return Ok(()) };
        let Some(mut verdict) = misses.latest.take() else { return Ok(()) };
        let obstacle = |kind, text| vec![Obstacle { kind, line: applied.line, text }];
        let obstacles = match shared {
            _ if applied.has_succeeded => Vec::new(),
            Some(tree) => obstacle("single-use", format!("`{}` has `:s` and other uses, and the result needs a new statement", self.shown(engine, tree)?)),
            None => obstacle("result", "the result cannot be built: an operation with `!` does not simplify away, or the target lacks a function in it".into()),
        };
        verdict.passed_over = std::mem::replace(&mut verdict.obstacles, obstacles);
        (verdict.progress, verdict.result_line) =
            (CONDITIONS_HOLD + usize::from(applied.has_succeeded), Some(applied.line));
        if misses.is_beaten_by(verdict.progress) {
            misses.best = Some(verdict);
        }
        Ok(())
    }
}
