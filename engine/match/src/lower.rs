//! The plain patterns that a rule stands for. Their order is GCC's, since the first that fits wins.

use std::collections::BTreeSet;

use crate::rule::{Expression, Flags};
use crate::{Name, Operator, Pattern, Rule, RuleId, Rules, Shape, Vocabulary};

/// A pattern without `?`, `:c` or operators of a `for`.
pub struct Variant {
    pub rule: RuleId,
    pub pattern: Pattern,
    /// The value of each of the rule's variables.
    pub(crate) operators: Vec<Option<Operator>>,
}

impl Rules {
    pub fn variants(&self, id: RuleId) -> Vec<Variant> {
        let rule = self.get(id);
        let mut patterns = vec![rule.pattern.clone()];
        for group in rule.optional_groups() {
            patterns = patterns
                .iter()
                .flat_map(|pattern| [true, false].map(|keeps| with_group(pattern, group, keeps)))
                .collect();
        }
        let (choices, mut variants) = (rule.choices(), Vec::new());
        for pattern in patterns.iter().flat_map(|pattern| self.orders(rule, pattern)) {
            variants.extend(choices.iter().filter_map(|operators| {
                let pattern = with_operators(&pattern, operators, &self.vocabulary)?;
                Some(Variant { rule: id, pattern, operators: operators.clone() })
            }));
        }
        variants
    }

    /// False only if no variant of the rule has `operator` at its top.
    pub(crate) fn may_start_with(&self, id: RuleId, operator: Operator) -> bool {
        let (rule, swapped) = (self.get(id), self.vocabulary.swapped(operator));
        match rule.pattern.shape {
            Shape::Operation { name, flags: Flags { optional_group: None, .. }, .. } => {
                rule.values(name).any(|value| value == operator || value == swapped)
            }
            _ => true,
        }
    }

    /// The pattern with the operands of each `:c` both ways. Those further out and further left change slowest.
    fn orders(&self, rule: &Rule, pattern: &Pattern) -> Vec<Pattern> {
        let &Shape::Operation { name, flags, ref operands } = &pattern.shape else {
            return vec![pattern.clone()];
        };
        let mut lists = vec![Vec::new()];
        for operand in operands {
            let orders = self.orders(rule, operand);
            let longer = |list: &Vec<Pattern>| {
                orders.iter().map(|last| [&list[..], std::slice::from_ref(last)].concat()).collect::<Vec<_>>()
            };
            lists = lists.iter().flat_map(longer).collect();
        }
        let make = |name, operands| Pattern {
            shape: Shape::Operation { name, flags, operands },
            line: pattern.line,
            captures: pattern.captures.clone(),
        };
        let mut patterns: Vec<Pattern> = lists.iter().map(|list| make(name, list.clone())).collect();
        if flags.commutes {
            // The first operand of a conditional function is its mask.
            let has_mask = operands.len() > 2
                && rule.values(name).all(|value| self.vocabulary.name(value).starts_with("IFN_COND_"));
            let swapped = match name {
                Name::Fixed(operator) => Name::Fixed(self.vocabulary.swapped(operator)),
                Name::Variable { index, .. } => Name::Variable { index, is_swapped: true },
            };
            for mut list in lists {
                list.swap(usize::from(has_mask), usize::from(has_mask) + 1);
                patterns.push(make(swapped, list));
            }
        }
        patterns
    }
}

impl Rule {
    fn values(&self, name: Name) -> impl Iterator<Item = Operator> {
        let (fixed, listed) = match name {
            Name::Fixed(operator) => (Some(operator), &[][..]),
            Name::Variable { index, .. } => (None, &self.variables[index].values[..]),
        };
        fixed.into_iter().chain(listed.iter().flatten().copied())
    }

    fn flags(&self) -> Vec<Flags> {
        let mut all = Vec::new();
        self.pattern.visit(&mut |node| {
            if let Shape::Operation { flags, .. } = node.shape {
                all.push(flags)
            }
        });
        all
    }

    fn optional_groups(&self) -> BTreeSet<u8> {
        self.flags().iter().filter_map(|flags| flags.optional_group).collect()
    }

    /// The operators of one `for` advance together, and a shorter list starts again.
    fn rounds(&self, variables: &[usize]) -> usize {
        variables.iter().map(|&index| self.variables[index].values.len()).max().unwrap_or(1)
    }

    pub(crate) fn most_variants(&self) -> u64 {
        let doublings =
            self.optional_groups().len() + self.flags().iter().filter(|flags| flags.commutes).count();
        let rounds = self.loops.iter().map(|variables| self.rounds(variables) as u64);
        rounds.fold(2u64.saturating_pow(doublings as u32), u64::saturating_mul)
    }

    /// Each way to give the variables values. The innermost `for` changes slowest.
    fn choices(&self) -> Vec<Vec<Option<Operator>>> {
        let mut choices = vec![vec![None; self.variables.len()]];
        for variables in self.loops.iter().rev() {
            let in_round = |earlier: &Vec<Option<Operator>>, round: usize| {
                let mut choice = earlier.clone();
                for &index in variables {
                    let values = &self.variables[index].values;
                    choice[index] = values[round % values.len()];
                }
                choice
            };
            choices = choices
                .iter()
                .flat_map(|earlier| (0..self.rounds(variables)).map(|round| in_round(earlier, round)))
                .collect();
        }
        choices.retain(|choice| {
            self.body
                .leaves
                .iter()
                .filter_map(|leaf| leaf.result.as_ref())
                .all(|result| has_no_null(result, choice))
        });
        choices
    }
}

fn has_no_null(expression: &Expression, operators: &[Option<Operator>]) -> bool {
    match expression {
        Expression::Operation { name: Name::Variable { index, .. }, .. } if operators[*index].is_none() => {
            false
        }
        Expression::Operation { operands, .. } => {
            operands.iter().all(|operand| has_no_null(operand, operators))
        }
        _ => true,
    }
}

/// An operation that is left out hands its captures to its operand.
fn with_group(pattern: &Pattern, group: u8, keeps: bool) -> Pattern {
    let mut pattern = pattern.clone();
    pattern.visit_mut(&mut |node| {
        while let Shape::Operation { flags, operands, .. } = &mut node.shape
            && flags.optional_group == Some(group)
            && !keeps
        {
            let operand = operands.remove(0);
            node.captures.extend(operand.captures);
            (node.line, node.shape) = (operand.line, operand.shape);
        }
    });
    pattern
}

/// `None` if the pattern would have a `null`.
fn with_operators(
    pattern: &Pattern,
    operators: &[Option<Operator>],
    vocabulary: &Vocabulary,
) -> Option<Pattern> {
    let (mut pattern, mut is_whole) = (pattern.clone(), true);
    pattern.visit_mut(&mut |node| {
        if let Shape::Operation { name, .. } = &mut node.shape
            && let Name::Variable { index, is_swapped } = *name
        {
            match operators[index] {
                Some(operator) => {
                    *name = Name::Fixed(if is_swapped { vocabulary.swapped(operator) } else { operator })
                }
                None => is_whole = false,
            }
        }
    });
    is_whole.then_some(pattern)
}

impl Variant {
    /// The operator at the top of its pattern.
    pub fn top(&self) -> Option<Operator> {
        if let Shape::Operation { name: Name::Fixed(operator), .. } = self.pattern.shape {
            Some(operator)
        } else {
            None
        }
    }

    /// `part` of its pattern, as `match.pd` would write it.
    pub fn text(&self, part: &Pattern, rules: &Rules) -> String {
        let names = &rules.get(self.rule).captures;
        let capture = part
            .captures
            .last()
            .map(|capture| format!("@{}", names[capture.index].trim_start_matches('@')))
            .unwrap_or_default();
        match &part.shape {
            Shape::Predicate(id) => rules.spelling(Operator::Predicate(*id)) + &capture,
            Shape::Operation { name: Name::Fixed(operator), operands, .. } => {
                let inside: String =
                    operands.iter().map(|operand| format!(" {}", self.text(operand, rules))).collect();
                let head = rules.spelling(*operator) + &capture;
                if operands.is_empty() { head } else { format!("({head}{inside})") }
            }
            _ => capture,
        }
    }
}
