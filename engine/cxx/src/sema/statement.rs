//! Statements. They add their code to the function as they are read.

use super::Program;
use super::frame::Frame;
use super::initialize::Initializer;
use super::scope::ScopeKind;
use super::types::Type;
use super::value::Value;
use crate::error::{Details, Result};
use crate::ir::{Case, Code, Label, Op, Operand};
use crate::symbol::{Symbol, sym};
use crate::vm::trace::Role;
use rustc_hash::FxHashMap;

/// Where `break` or `continue` goes, and how many cleanups were pending there.
type Exit = Option<(Label, usize)>;

#[derive(Default)]
pub(super) struct Flow {
    on_break: Exit,
    on_continue: Exit,
    switches: Vec<Switch>,
    /// The user's labels, and whether each was seen.
    labels: FxHashMap<Symbol, (Label, bool)>,
    /// Destructor calls for the variables in scope, the innermost last.
    pub cleanups: Vec<Code>,
}

struct Switch {
    ty: Type,
    cases: Vec<Case>,
    default: Option<Label>,
}

impl Program {
    pub(super) fn put(&mut self, op: Op) {
        let mut code = std::mem::take(&mut self.frame.body.code);
        self.emit(&mut code, op);
        self.frame.body.code = code;
    }

    pub(super) fn put_all(&mut self, code: Code) {
        self.frame.body.code.extend(code);
    }

    pub(super) fn put_branch(&mut self, condition: Value, sense: bool, target: Label) {
        let code = self.branch_if(condition, sense, target);
        self.put_all(code);
    }

    pub(super) fn function_body(&mut self) -> Result<()> {
        self.block()?;
        if self.frame.result == Type::VOID || self.has_auto(self.frame.result) {
            self.put(Op::Return(Operand::ZERO));
        } else {
            self.put(Op::Trap(Details::undefined("control reaches the end of a function that has a result")));
        }
        let mut missing: Vec<Label> =
            self.frame.flow.labels.values().filter(|(_, seen)| !seen).map(|&(label, _)| label).collect();
        missing.sort_by_key(|label| label.0);
        for label in missing {
            self.put(Op::Label(label));
            self.put(Op::Trap(self.error("a `goto` whose label was not read")));
        }
        Ok(())
    }

    /// Parses in a new block scope, and destroys its variables at the end.
    pub(super) fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (outer, pending) = (self.cursor.scope, self.frame.flow.cleanups.len());
        self.cursor.scope = self.scopes.open(ScopeKind::Block, outer);
        let outcome = parse(self);
        self.clean_up(pending);
        self.frame.flow.cleanups.truncate(pending);
        self.cursor.scope = outer;
        outcome
    }

    fn clean_up(&mut self, keep: usize) {
        let Frame { body, flow, .. } = &mut self.frame;
        body.code.extend(flow.cleanups[keep..].iter().rev().flatten().cloned());
    }

    fn block(&mut self) -> Result<()> {
        self.block_with_value(false).map(drop)
    }

    /// With `valued`, the result is that of the last statement, as in `({ ... })`.
    fn block_with_value(&mut self, valued: bool) -> Result<Value> {
        let inside = self.braces()?;
        self.within(inside, |program| {
            program.scoped(|program| {
                while program.peek() != sym::END {
                    let start = program.cursor;
                    if valued && program.at_last_expression() {
                        let value = program.expression()?;
                        let mut value = program.rvalue(value)?;
                        program.put_all(std::mem::take(&mut value.code));
                        return Ok(value);
                    }
                    program.statement()?;
                    if program.cursor.at == start.at {
                        return Err(program.unexpected("a statement"));
                    }
                }
                Ok(Value::void(Code::new()))
            })
        })
    }

    fn at_last_expression(&mut self) -> bool {
        let start = self.cursor;
        self.skip_until(&[sym::SEMI, sym::LBRACE]);
        let is_last = self.peek() == sym::SEMI && self.peek_ahead(1) == sym::END;
        self.cursor = start;
        is_last && !(sym::IF..=sym::GOTO).contains(&self.peek()) && !self.at_declaration()
    }

    pub(super) fn statement_expression(&mut self) -> Result<Value> {
        let outer = std::mem::take(&mut self.frame.body.code);
        let value = self.block_with_value(true);
        let code = std::mem::replace(&mut self.frame.body.code, outer);
        Ok(value?.after(code))
    }

    fn statement(&mut self) -> Result<()> {
        while self.label()? {}
        self.nested(|program| match program.peek() {
            sym::END => Ok(()),
            sym::LBRACE | sym::GROUP => program.block(),
            sym::IF => program.scoped(Self::if_statement),
            sym::WHILE => program.scoped(Self::while_statement),
            sym::DO => program.do_statement(),
            sym::FOR => program.scoped(Self::for_statement),
            sym::SWITCH => program.scoped(Self::switch_statement),
            _ => {
                program.or_trap(&[sym::SEMI], Self::simple_statement);
                program.expect(sym::SEMI)
            }
        })
    }

    /// Parses up to one of `ends`; what cannot be understood becomes a trap.
    pub(super) fn or_trap<T>(
        &mut self,
        ends: &[Symbol],
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Option<T> {
        let whole = |program: &mut Self| {
            let parsed = parse(program)?;
            if ends.contains(&program.peek()) {
                Ok(parsed)
            } else {
                Err(program.unexpected("the end of a statement"))
            }
        };
        self.attempt(whole)
            .map_err(|error| {
                self.skip_until(ends);
                self.put(Op::Trap(error));
            })
            .ok()
    }

    fn label(&mut self) -> Result<bool> {
        self.skip_attributes();
        let target = match self.peek() {
            sym::CASE | sym::DEFAULT => self.case_label()?,
            _ if self.token(0).is_identifier() && self.peek_ahead(1) == sym::COLON => {
                let name = self.advance().symbol();
                let (label, seen) = self.named_label(name);
                if std::mem::replace(seen, true) {
                    return Err(self.error("a label that stands twice"));
                }
                label
            }
            _ => return Ok(false),
        };
        self.put(Op::Label(target));
        self.expect(sym::COLON).map(|()| true)
    }

    fn named_label(&mut self, name: Symbol) -> (Label, &mut bool) {
        let Frame { body, flow, .. } = &mut self.frame;
        let (label, seen) = flow.labels.entry(name).or_insert_with(|| (body.new_label(), false));
        (*label, seen)
    }

    fn case_label(&mut self) -> Result<Label> {
        let target = self.new_label();
        let ty = self
            .frame
            .flow
            .switches
            .last()
            .map(|switch| switch.ty)
            .ok_or_else(|| self.error("a case outside a switch"))?;
        let bound = |program: &mut Self| {
            let bits = program.constant_expression()?.1;
            Ok::<_, crate::Error>(program.scalar(ty)?.wrap(bits) as i64)
        };
        let mut case = None;
        if self.advance().symbol() == sym::CASE {
            let low = bound(self)?;
            case = Some(Case { low, high: if self.eat(sym::ELLIPSIS) { bound(self)? } else { low }, target });
        }
        if let Some(switch) = self.frame.flow.switches.last_mut() {
            switch.default = if case.is_none() { Some(target) } else { switch.default };
            switch.cases.extend(case);
        }
        Ok(target)
    }

    fn simple_statement(&mut self) -> Result<()> {
        match self.peek() {
            sym::SEMI => {}
            sym::STATIC_ASSERT => drop(self.skip_until(&[sym::SEMI])),
            sym::USING => self.using_declaration()?,
            sym::RETURN => self.return_statement()?,
            word @ (sym::BREAK | sym::CONTINUE) => {
                self.advance();
                let exit =
                    if word == sym::BREAK { self.frame.flow.on_break } else { self.frame.flow.on_continue };
                let (target, pending) = exit.ok_or_else(|| self.error("a jump outside a loop"))?;
                self.clean_up(pending);
                self.put(Op::Jump(target));
            }
            sym::GOTO => {
                self.advance();
                let name = self.identifier().filter(|_| self.frame.flow.cleanups.is_empty());
                let target = self
                    .named_label(
                        name.ok_or_else(|| self.error("a computed `goto`, or one past a destructor"))?,
                    )
                    .0;
                self.put(Op::Jump(target));
            }
            _ if self.at_declaration() => drop(self.local_declaration()?),
            _ => {
                let value = self.expression()?;
                self.put_all(value.code);
            }
        }
        Ok(())
    }

    fn return_statement(&mut self) -> Result<()> {
        let loc = self.advance().loc;
        let value = match self.peek() {
            sym::SEMI => Value::void(Code::new()),
            sym::LBRACE => self.initializer_clause()?,
            _ => self.expression()?,
        };
        if self.has_auto(self.frame.result) {
            self.frame.result =
                if value.ty == Type::VOID { value.ty } else { self.deduce_auto(self.frame.result, &value)? };
        }
        let ty = self.frame.result;
        let result = match self.types.class(ty) {
            _ if ty == Type::VOID => Value::void(value.code),
            Some(_) => Value::void(self.initialize(
                Value::object(ty, Code::new(), self.frame.destination),
                Initializer::Value(value),
            )?),
            None => self.convert(value, ty)?,
        };
        self.put_all(result.code);
        self.clean_up(0);
        self.here = loc;
        self.put(Op::Return(result.at));
        Ok(())
    }

    /// An expression, or a declaration whose variable is the value.
    fn controlling_value(&mut self) -> Result<Value> {
        if self.at_declaration() {
            self.local_declaration()?.ok_or_else(|| self.unexpected("a variable"))
        } else {
            self.expression()
        }
    }

    /// A condition that `end` follows.
    fn condition(&mut self, end: Symbol) -> Result<Value> {
        let parse = |program: &mut Self| {
            let start = program.cursor.at;
            let value = program.controlling_value()?;
            let value = program.truth(value)?;
            program.probed(Role::Condition, start, value)
        };
        let value = self.or_trap(&[end], parse).unwrap_or(Value::constant(Type::BOOL, 0));
        self.expect(end).map(|()| value)
    }

    fn parenthesized_condition(&mut self) -> Result<Value> {
        self.advance();
        self.eat(sym::CONSTEXPR);
        self.expect(sym::LPAREN)?;
        self.condition(sym::RPAREN)
    }

    fn if_statement(&mut self) -> Result<()> {
        let end = self.new_label();
        // A chain of `else if` may be longer than anything may nest.
        loop {
            let (condition, next) = (self.parenthesized_condition()?, self.new_label());
            self.put_branch(condition, false, next);
            self.scoped(Self::statement)?;
            self.put(Op::Jump(end));
            self.put(Op::Label(next));
            if !self.eat(sym::ELSE) {
                break;
            }
            if self.peek() != sym::IF {
                self.scoped(Self::statement)?;
                break;
            }
        }
        self.put(Op::Label(end));
        Ok(())
    }

    fn breakable(&mut self, end: Label, next: Option<Label>) -> Result<()> {
        let flow = &mut self.frame.flow;
        let (outer, pending) = ((flow.on_break, flow.on_continue), flow.cleanups.len());
        (flow.on_break, flow.on_continue) =
            (Some((end, pending)), next.map(|next| (next, pending)).or(outer.1));
        let outcome = self.scoped(Self::statement);
        (self.frame.flow.on_break, self.frame.flow.on_continue) = outer;
        outcome
    }

    /// Puts a loop whose `head` leaves by the given label, or gives the code for after each round.
    pub(super) fn put_loop(&mut self, head: impl FnOnce(&mut Self, Label) -> Result<Code>) -> Result<()> {
        let (top, next, end) = (self.new_label(), self.new_label(), self.new_label());
        self.put(Op::Label(top));
        let step = head(self, end)?;
        self.breakable(end, Some(next))?;
        self.put(Op::Label(next));
        self.put_all(step);
        self.put(Op::Jump(top));
        self.put(Op::Label(end));
        Ok(())
    }

    fn while_statement(&mut self) -> Result<()> {
        self.put_loop(|program, end| {
            let condition = program.parenthesized_condition()?;
            program.put_branch(condition, false, end);
            Ok(Code::new())
        })
    }

    fn do_statement(&mut self) -> Result<()> {
        self.advance();
        let (top, next, end) = (self.new_label(), self.new_label(), self.new_label());
        self.put(Op::Label(top));
        self.breakable(end, Some(next))?;
        self.put(Op::Label(next));
        let condition = self.parenthesized_condition()?;
        self.put_branch(condition, true, top);
        self.put(Op::Label(end));
        self.expect(sym::SEMI)
    }

    fn for_statement(&mut self) -> Result<()> {
        self.advance();
        self.expect(sym::LPAREN)?;
        let start = self.cursor;
        self.skip_until(&[sym::SEMI]);
        let over_range = self.peek() != sym::SEMI;
        self.cursor = start;
        if over_range {
            return self.range_loop();
        }
        self.or_trap(&[sym::SEMI], Self::simple_statement);
        self.expect(sym::SEMI)?;
        self.put_loop(|program, end| {
            if !program.eat(sym::SEMI) {
                let condition = program.condition(sym::SEMI)?;
                program.put_branch(condition, false, end);
            }
            let step = if program.peek() == sym::RPAREN {
                None
            } else {
                program.or_trap(&[sym::RPAREN], Self::expression)
            };
            program.expect(sym::RPAREN)?;
            Ok(step.map(|value| value.code).unwrap_or_default())
        })
    }

    fn switch_statement(&mut self) -> Result<()> {
        self.advance();
        self.expect(sym::LPAREN)?;
        let parse = |program: &mut Self| {
            let start = program.cursor.at;
            let value = program.controlling_value()?;
            let value = program.operand(value)?;
            let value = program.probed(Role::Switch, start, value)?;
            let ty = Type::scalar(program.promoted(value.ty)?);
            program.convert_scalar(value, ty)
        };
        let value = self.or_trap(&[sym::RPAREN], parse).unwrap_or(Value::constant(Type::INT, 0));
        self.expect(sym::RPAREN)?;
        let (end, after) = (self.new_label(), self.cursor);
        self.put_all(value.code);
        let dispatch = self.frame.body.code.len();
        self.put(Op::Jump(end));
        self.frame.flow.switches.push(Switch { ty: value.ty, cases: Vec::new(), default: None });
        let outcome = self.breakable(end, None);
        let switch = self.frame.flow.switches.pop();
        self.frame.body.code[dispatch].op = match (outcome, switch) {
            (Ok(()), Some(Switch { cases, default, .. })) => {
                Op::Switch { value: value.at, cases: cases.into(), default: default.unwrap_or(end) }
            }
            // With a case that is not understood, no value can be sent to the right place.
            (outcome, _) => {
                self.cursor = after;
                self.braces()?;
                self.frame.body.code.truncate(dispatch + 1);
                Op::Trap(outcome.err().unwrap_or_else(|| self.error("a switch")))
            }
        };
        self.put(Op::Label(end));
        Ok(())
    }
}
