//! `define_cond_exec`: a predicated copy of each predicable insn.

use insnfuzz_rtl::{Code, Mode};

use crate::Description;
use crate::attribute::Formula;
use crate::expr::{Expr, ExprId, Field, Pool, Rewrite, Symbol};
use crate::limits;
use crate::pattern::{Clause, Instance, Operands, Pattern, conjoin};
use crate::source::{Checked, Span};
use crate::template::{Output, Template};

pub(crate) struct CondExec {
    pub span: Span,
    pub test: ExprId,
    pub condition: Vec<Clause>,
    pub instance: Instance,
}

/// What a predicated pattern takes from its `define_cond_exec`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Predication {
    pub instance: Instance,
    /// What was added to the numbers of the test's operands.
    pub shift: u8,
}

fn guard(pool: &mut Pool, test: ExprId, body: ExprId) -> ExprId {
    pool.rtx(Code::COND_EXEC, Mode::VOID, &[Field::Expr(test), Field::Expr(body)])
}

impl CondExec {
    /// The predicated copy of `insn`, if it has one. The copy of its split is added to `md`.
    pub fn predicate(&self, md: &mut Description, insn: &Pattern) -> Checked<Option<Pattern>> {
        let Some(predicable) =
            md.attributes.get("predicable").filter(|attribute| attribute.values.len() == 2)
        else {
            return self.span.refuse("define_cond_exec needs an attribute `predicable` with two values");
        };
        match md.checked_setting(insn, "predicable")?.as_ref().unwrap_or(&predicable.default) {
            Formula::Name(value) if *value == predicable.values[0] => return Ok(None),
            Formula::Name(_) | Formula::PerAlternative(_) => {}
            _ => return insn.span.refuse("`predicable` needs a constant value"),
        }
        let pool = &mut md.pool;
        let operands = Operands::of(pool, insn.body);
        if operands.operands.len() + Operands::of(pool, self.test).operands.len() > limits::OPERANDS {
            return insn
                .span
                .refuse(format!("with its predicate this insn has more than {} operands", limits::OPERANDS));
        }
        let shift = operands.operands.len() as u8;
        let test = self.shifted_test(pool, shift, operands.alternatives);
        let body = guard(pool, test, insn.body);
        let split = insn.split.map(|index| {
            let mut split = md.splits[index as usize].clone();
            let matched = pool.implicit_parallel(split.rtl);
            let matched = guard(pool, test, matched);
            split.rtl = pool.list(&[matched]);
            let mut insns = pool[split.replacement].to_vec();
            insns.iter_mut().for_each(|insn| *insn = guard(pool, test, *insn));
            split.replacement = pool.list(&insns);
            md.splits.push(split);
            md.splits.len() as u32 - 1
        });
        Ok(Some(Pattern {
            name: pool.symbol(&format!("*p {}", &pool[insn.name])),
            rtl: pool.list(&[body]),
            body,
            condition: conjoin(self.condition.iter().chain(&insn.condition)),
            split,
            predication: Some(Predication { instance: self.instance, shift }),
            ..*insn
        }))
    }

    fn shifted_test(&self, pool: &mut Pool, shift: u8, alternatives: usize) -> ExprId {
        pool.rewrite(self.test, &mut |pool, mut expr| {
            match &mut expr {
                Expr::Match(operand) => {
                    operand.number += shift;
                    if operand.constraint != Symbol::EMPTY {
                        operand.constraint =
                            pool.symbol(&vec![&pool[operand.constraint]; alternatives.max(1)].join(","));
                    }
                }
                Expr::Dup(dup) => dup.number = (dup.number + shift).min(limits::OPERANDS as u8 - 1),
                Expr::Rtx { .. } => {}
            }
            Rewrite::Descend(expr)
        })
    }
}

impl Predication {
    /// Puts the `define_cond_exec`'s text before each literal template.
    pub fn prefix_template(self, prefix: &str, template: &mut Template) {
        let mut shifted = String::new();
        let mut characters = prefix.chars().peekable();
        while let Some(character) = characters.next() {
            shifted.push(character);
            if character == '%' {
                shifted.extend(characters.next_if(char::is_ascii_alphabetic));
                match characters.next() {
                    Some(digit @ '0'..='9') => shifted += &(digit as u8 - b'0' + self.shift).to_string(),
                    other => shifted.extend(other),
                }
            }
        }
        let outputs = match template {
            Template::Single(output) => std::slice::from_mut(output),
            Template::PerAlternative(outputs) => outputs,
        };
        for output in outputs {
            match output {
                Output::Text(text) if !prefix.is_empty() && text != "#" => {
                    *text = format!("{shifted} {text}")
                }
                _ => {}
            }
        }
    }

    /// The `enabled` attribute of a predicated insn: off in the alternatives that are not predicable.
    pub fn restrict_enabled(enabled: Option<Formula>, predicable: Option<Formula>) -> Option<Formula> {
        let Some(Formula::PerAlternative(values)) = predicable else { return enabled };
        let restrict = |value: Formula| match &value {
            Formula::Name(name) if name == "no" => value,
            _ => enabled.clone().unwrap_or(Formula::Default),
        };
        Some(Formula::PerAlternative(values.into_iter().map(restrict).collect()))
    }
}
