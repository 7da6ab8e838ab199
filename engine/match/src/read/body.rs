//! The conditions and results of a rule. Their C++ becomes the text of one function, with each token on its own
//! line of `match.pd`, since a `with` block declares variables for all that is inside it.

use std::fmt::Write;

use insnfuzz_cxx::Word;

use super::cursor::{error_at, is_name};
use super::{Reader, Result};
use crate::model::MAX_OPERANDS;
use crate::rule::{Clause, Expression, Leaf};

/// The positions of the tokens that are outside all brackets.
fn outermost(words: &[Word]) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    (0..words.len()).filter(move |&index| {
        let before = depth;
        depth += match &*words[index].text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        };
        before == 0
    })
}

/// Splits a condition at the `&&`s that decide it, also inside so many levels of parentheses.
fn clauses(words: &[Word], levels: u32) -> Vec<&[Word]> {
    let top: Vec<usize> = outermost(words).collect();
    if top.iter().any(|&index| matches!(&*words[index].text, "||" | "?" | "," | "=")) {
        return vec![words];
    }
    if let ([0], [open, inside @ .., _], 1..) = (&top[..], words, levels)
        && &*open.text == "("
    {
        return clauses(inside, levels - 1);
    }
    let cuts: Vec<usize> = top.into_iter().filter(|&index| &*words[index].text == "&&").collect();
    if cuts.is_empty() {
        return vec![words];
    }
    let starts = [0].into_iter().chain(cuts.iter().map(|cut| cut + 1));
    starts
        .zip(cuts.iter().copied().chain([words.len()]))
        .flat_map(|(start, end)| clauses(&words[start..end], levels))
        .collect()
}

impl Reader<'_> {
    fn emit(&mut self, text: impl std::fmt::Display) {
        _ = write!(self.draft.body.code, "{text}");
    }

    /// Returns the captures that the code uses.
    fn emit_code(&mut self, words: &[Word]) -> Result<Vec<usize>> {
        let (mut used, mut rest, mut previous) = (Vec::new(), words, "");
        while let Some(word) = rest.split_off_first() {
            let lines = word.line.saturating_sub(self.draft.line);
            self.draft.line += lines;
            self.emit(format_args!("{} ", "\n".repeat(lines as usize)));
            let may_be_operator = is_name(word) && !matches!(previous, "::" | "." | "->");
            let open = self.loops.iter().flatten().find(|variable| variable.name == word.text).cloned();
            if &*word.text == "@" {
                let name = rest.split_off_first().map_or("", |name| &name.text);
                let index = self.draft.captures.iter().position(|known| **known == *name);
                let index = index
                    .ok_or_else(|| error_at(word.line, format!("the pattern has no capture @{name}")))?;
                used.push(index);
                self.emit(format_args!("captures[{index}]"));
            } else if may_be_operator && let Some(variable) = open.or_else(|| self.list(&word.text)) {
                let index = self.variable(variable);
                self.emit(format_args!("__operator_{index}"));
            } else {
                self.emit(&word.text);
            }
            previous = &word.text;
        }
        Ok(used)
    }

    fn emit_condition(&mut self, words: &[Word]) -> Result<()> {
        self.emit(" if (true");
        for words in clauses(words, 4) {
            self.emit(format_args!(
                " && __note (__log, {}, (__has_asked_passes = false, ",
                self.draft.body.clauses.len()
            ));
            let captures = self.emit_code(words)?;
            self.emit(") ? true : false)");
            let text: String =
                words.iter().flat_map(|word| [if word.is_spaced { " " } else { "" }, &word.text]).collect();
            let line = words.first().map_or(self.draft.line, |word| word.line);
            self.draft.body.clauses.push(Clause { line, text: text.trim().into(), captures });
        }
        self.emit(") {");
        Ok(())
    }

    /// `line` is that of the pattern.
    pub(super) fn whole_body(&mut self, line: u32) -> Result<()> {
        let around = self.conditions.clone();
        self.draft.line = around.iter().find_map(|words| words.first()).map_or(line, |word| word.line);
        self.draft.body.first_line = self.draft.line;
        around.iter().try_for_each(|condition| self.emit_condition(condition))?;
        self.body_or_nothing(line)?;
        self.emit(format_args!("{} return 0;", "}".repeat(around.len())));
        Ok(())
    }

    /// A `match` needs no result.
    fn body_or_nothing(&mut self, line: u32) -> Result<()> {
        if !self.at.is_at(")") {
            return self.body();
        }
        self.at.require(self.draft.is_match, "a result is missing")?;
        self.leaf(Leaf { line, result: None });
        Ok(())
    }

    fn leaf(&mut self, leaf: Leaf) {
        self.draft.body.leaves.push(leaf);
        self.emit(format_args!(" return {};", self.draft.body.leaves.len()));
    }

    /// `(if` condition body \[body\] `)`, `(with` code body `)`, `(switch` bodies `)`, or a result
    fn body(&mut self) -> Result<()> {
        let keyword = if self.at.is_at("(") { self.at.ahead(1) } else { "" };
        if !matches!(keyword, "if" | "with" | "switch") {
            let (line, mut values) = (self.at.line(), 0);
            let result = if self.draft.is_match && self.at.eat("(") {
                let is_empty = self.at.eat(")");
                self.at.require(is_empty, "a `match` has no result")?;
                None
            } else {
                Some(self.expression(&mut values)?)
            };
            self.draft.body.most_values = self.draft.body.most_values.max(values);
            self.leaf(Leaf { line, result });
            return Ok(());
        }
        self.at.open()?;
        self.at.take()?;
        match keyword {
            "if" => {
                self.branch()?;
                if !self.at.is_at(")") {
                    self.emit(" else {");
                    self.body()?;
                    self.emit("}");
                }
            }
            "with" => {
                let code = self.at.bracketed("{", "}")?;
                self.emit("{");
                self.emit_code(code)?;
                self.body()?;
                self.emit("}");
            }
            _ => {
                while self.at.is_at("(") && self.at.ahead(1) == "if" {
                    self.at.open()?;
                    self.at.take()?;
                    self.branch()?;
                    self.at.close()?;
                    self.emit(" else");
                }
                self.emit(" {");
                if !self.at.is_at(")") {
                    self.body()?;
                }
                self.emit("}");
            }
        }
        self.at.close()
    }

    /// A condition and what it guards.
    fn branch(&mut self) -> Result<()> {
        let (line, condition) = (self.at.line(), self.at.bracketed("(", ")")?);
        self.emit_condition(condition)?;
        self.body_or_nothing(line)?;
        self.emit("}");
        Ok(())
    }

    /// `@`capture, `{` code `}`, or `(` operator \[`!`\] \[`:` type\] \[`@`capture\] expressions `)`
    fn expression(&mut self, values: &mut usize) -> Result<Expression> {
        if self.at.eat("@") {
            return self.capture(false).map(Expression::Capture);
        }
        if self.at.is_at("{") {
            let code = self.at.bracketed("{", "}")?;
            // The last statement gives the value.
            let code =
                code.split_last().filter(|(last, _)| &*last.text == ";").map_or(code, |(_, rest)| rest);
            let last = outermost(code)
                .filter(|&index| &*code[index].text == ";")
                .last()
                .map_or(0, |index| index + 1);
            self.emit("{");
            self.emit_code(&code[..last])?;
            self.emit(format_args!(" __values[{values}] = ("));
            self.emit_code(&code[last..])?;
            self.emit("); }");
            *values += 1;
            return Ok(Expression::Value(*values - 1));
        }
        self.at.open()?;
        let word = self.at.name()?;
        let (name, arity) = self.operator(&word)?;
        let (must_vanish, mut ty) = (self.at.eat_joined("!"), None);
        if self.at.eat_joined(":") {
            let variable = self.at.name()?;
            self.emit(format_args!(" __values[{values}] = {variable};"));
            ty = Some(*values);
            *values += 1;
        }
        let capture = self.at.eat_joined("@").then(|| self.capture(true)).transpose()?;
        let mut operands = Vec::new();
        while !self.at.is_at(")") {
            operands.push(self.expression(values)?);
        }
        self.at.close()?;
        self.require_arity(&word, arity, operands.len())?;
        self.at.require(
            (1..=MAX_OPERANDS).contains(&operands.len()),
            "an operation in a result takes 1 to 7 operands",
        )?;
        Ok(Expression::Operation { name, ty, must_vanish, capture, operands })
    }
}
