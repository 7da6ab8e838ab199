//! The part of a rule that matches.

use super::{Meaning, Reader, Result};
use crate::rule::{Capture, Flags};
use crate::{Operator, Pattern, Shape};

const MAX_CAPTURES: usize = 200;
const MAX_NODES: usize = 200;

impl Reader<'_> {
    /// The name after an `@`.
    pub(super) fn capture(&mut self, may_be_new: bool) -> Result<usize> {
        let name = &self.at.take()?.text;
        self.at.require(
            name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_'),
            "a capture needs a number or a name",
        )?;
        if let Some(index) = self.draft.captures.iter().position(|known| known == name) {
            return Ok(index);
        }
        self.at.require(may_be_new, &format!("the pattern has no capture @{name}"))?;
        self.at.require(self.draft.captures.len() < MAX_CAPTURES, "the rule has too many captures")?;
        self.draft.captures.push(name.clone());
        Ok(self.draft.captures.len() - 1)
    }

    /// What follows an `@` in a pattern.
    fn pattern_capture(&mut self) -> Result<Vec<Capture>> {
        let by_value = self.at.eat_joined("@");
        Ok(vec![Capture { index: self.capture(true)?, by_value }])
    }

    fn joined_capture(&mut self) -> Result<Vec<Capture>> {
        if self.at.eat_joined("@") { self.pattern_capture() } else { Ok(Vec::new()) }
    }

    pub(super) fn whole_pattern(&mut self) -> Result<Pattern> {
        let mut pattern = self.pattern()?;
        let (mut by_value, mut bound, mut nodes) = (Vec::new(), Vec::new(), 0);
        pattern.visit(&mut |node| {
            nodes += 1;
            bound.extend(node.captures.iter().map(|capture| capture.index));
            by_value
                .extend(node.captures.iter().filter(|capture| capture.by_value).map(|capture| capture.index));
        });
        self.at.require(nodes <= MAX_NODES, "the pattern has more than 200 parts")?;
        if let Some(unbound) = (0..self.draft.captures.len()).find(|index| !bound.contains(index)) {
            return Err(self
                .at
                .behind(format!("the pattern has no capture @{}", self.draft.captures[unbound])));
        }
        // With `@@`, a hidden capture ties the operands together, and the name is for the one that has the mark.
        for named in by_value {
            let hidden = Capture { index: self.draft.captures.len(), by_value: true };
            self.draft.captures.push(format!("@{}", self.draft.captures[named]).into());
            pattern.visit_mut(&mut |node| {
                if let [Capture { index, by_value: has_mark }] = node.captures[..]
                    && index == named
                {
                    node.captures = [hidden]
                        .into_iter()
                        .chain(has_mark.then_some(Capture { index, by_value: false }))
                        .collect();
                }
            });
        }
        Ok(pattern)
    }

    /// `@`capture, a predicate or a code without operands, or `(` an operation `)`
    fn pattern(&mut self) -> Result<Pattern> {
        let line = self.at.line();
        if self.at.eat("@") {
            return Ok(Pattern { line, captures: self.pattern_capture()?, shape: Shape::Any });
        }
        if self.at.is_at("(") {
            return self.operation_pattern();
        }
        let word = self.at.name()?;
        let shape = match (self.meaning(&word), self.operator(&word)?) {
            (Some(Meaning::Operator(Operator::Predicate(id))), (_, Some(0))) => Shape::Predicate(id),
            (_, (name, Some(0))) => Shape::Operation { name, flags: Flags::default(), operands: Vec::new() },
            _ => return Err(self.at.behind(format!("`{word}` takes operands, so it needs parentheses"))),
        };
        Ok(Pattern { line, captures: self.joined_capture()?, shape })
    }

    /// `(` operator \[digit\] \[`?`\] \[`^`\] \[`:` flags\] \[`@`capture\] operands `)`
    fn operation_pattern(&mut self) -> Result<Pattern> {
        self.at.open()?;
        let (line, mut word, mut flags) = (self.at.line(), self.at.name()?, Flags::default());
        if self.at.eat_joined("?") {
            let digit = word.bytes().last().filter(u8::is_ascii_digit);
            flags.optional_group = Some(digit.map_or(0, |digit| digit - b'0'));
            word = word[..word.len() - usize::from(digit.is_some())].into();
        }
        let (name, arity) = self.operator(&word)?;
        // `^` also lets a PHI match, which only the passes that call a `match` themselves ask for.
        self.at.eat_joined("^");
        if self.at.eat_joined(":") {
            for flag in self.at.name()?.chars() {
                match flag {
                    'c' | 'C' => flags.commutes = true,
                    's' => flags.wants_single_use = true,
                    _ => {
                        return Err(self.at.behind(format!("there is no flag `{flag}`; expected c, C or s")));
                    }
                }
            }
        }
        let (captures, mut operands) = (self.joined_capture()?, Vec::new());
        while !self.at.is_at(")") {
            operands.push(self.pattern()?);
        }
        self.at.close()?;
        self.require_arity(&word, arity, operands.len())?;
        self.at.require(!flags.commutes || operands.len() >= 2, "`:c` needs two operands")?;
        self.at.require(
            flags.optional_group.is_none() || operands.len() == 1,
            "only an operation on one operand can have `?`",
        )?;
        Ok(Pattern { line, captures, shape: Shape::Operation { name, flags, operands } })
    }

    pub(super) fn require_arity(&self, name: &str, arity: Option<usize>, count: usize) -> Result<()> {
        match arity {
            Some(arity) if arity != count => {
                Err(self.at.behind(format!("`{name}` takes {arity} operands, not {count}")))
            }
            _ => Ok(()),
        }
    }
}
