//! Declarations in blocks, and the range `for`, which is made of them.

use super::Program;
use super::declarator::Declarator;
use super::global::stored_constant;
use super::initialize::Initializer;
use super::types::{Type, TypeKind};
use super::value::Value;
use crate::error::Result;
use crate::ir::Code;
use crate::operator::{Arithmetic, Infix, Relation};
use crate::symbol::{Symbol, sym};

impl Program {
    /// Whether a declaration starts here. `T (x)` and `T ().f ()` are taken for expressions.
    pub(super) fn at_declaration(&mut self) -> bool {
        if self.peek().is_specifier() {
            return !(self.peek_ahead(1) == sym::LPAREN
                && (sym::VOID..=sym::DOUBLE).contains(&self.peek())
                && self.peek_ahead(2) != sym::STAR);
        }
        let look = |program: &mut Self| {
            let is_type = program.name()?.ty().is_some();
            let declares_pointer = matches!(program.peek_ahead(1), sym::STAR | sym::AMP);
            Ok(is_type
                && program.peek() != sym::LBRACE
                && (program.peek() != sym::LPAREN || declares_pointer))
        };
        self.at_name() && self.within(self.cursor, look).unwrap_or(false)
    }

    /// Returns the last variable that it declares.
    pub(super) fn local_declaration(&mut self) -> Result<Option<Value>> {
        let specifiers = self.specifiers()?;
        let mut last = None;
        while self.peek() != sym::SEMI {
            let declarator = self.declarator(specifiers.ty)?;
            if specifiers.has(sym::TYPEDEF) {
                self.declare_typedef(&declarator);
            } else if self.types.signature(declarator.ty).is_some() {
                // A function's declaration adds nothing to what its file's headers say.
            } else if specifiers.has(sym::STATIC) || specifiers.has(sym::EXTERN) {
                self.declare_global(&specifiers, declarator)?;
            } else {
                let ty = self.types.qualified(declarator.ty, specifiers.has(sym::CONSTEXPR));
                let name = self.declared_name(&declarator)?;
                let initializer = self.initializer()?;
                last = Some(self.define_local(name, ty, initializer)?);
            }
            if !self.eat(sym::COMMA) {
                break;
            }
        }
        Ok(last)
    }

    fn declared_name(&self, declarator: &Declarator) -> Result<Symbol> {
        declarator.name.as_ref().map(|name| name.symbol).ok_or_else(|| self.unexpected("a name"))
    }

    fn define_local(&mut self, name: Symbol, ty: Type, initializer: Initializer) -> Result<Value> {
        let ty = self.complete_type(ty, &initializer)?;
        if self.types.referent(ty).is_some() {
            let object = self.construct(ty, initializer)?;
            let local = self.bind_local(name, ty, object.at);
            self.put_all(object.code);
            return self.local_value(local);
        }
        let place = Value::object(ty, Code::new(), self.new_object(ty)?);
        let code = self.initialize(place.again(), initializer)?;
        let local = self.bind_local(name, ty, place.at);
        self.local(local).known = stored_constant(&code).filter(|_| ty.is_const() && self.is_arithmetic(ty));
        self.put_all(code);
        if let Some(destructor) = self.destructor(ty) {
            let cleanup = self.call(destructor, Some(place), Vec::new())?.code;
            self.frame.flow.cleanups.push(cleanup);
        }
        self.local_value(local)
    }

    /// The rest of `for (declaration : range)`.
    pub(super) fn range_loop(&mut self) -> Result<()> {
        let head = self.or_trap(&[sym::RPAREN], |program| {
            let base = program.specifiers()?.ty;
            let declarator = program.declarator(base)?;
            program.expect(sym::COLON)?;
            let (begin, end) = program.range_ends()?;
            let mut iterator =
                |value| program.define_local(sym::ANONYMOUS, Type::AUTO, Initializer::Value(value));
            Ok((declarator, iterator(begin)?, iterator(end)?))
        });
        self.expect(sym::RPAREN)?;
        self.put_loop(|program, exit| {
            let Some((declarator, at, end)) = head else { return Ok(Code::new()) };
            let unequal =
                |p: &mut Self, [a, b]: [Value; 2]| p.binary(Infix::Compare(Relation::NotEqual), a, b);
            let more = program.operator(sym::NE, [at.again(), end], unequal)?;
            let more = program.truth(more)?;
            program.put_branch(more, false, exit);
            let element =
                program.operator(sym::STAR, [at.again()], |program, [at]| program.dereference(at))?;
            program.define_local(
                program.declared_name(&declarator)?,
                declarator.ty,
                Initializer::Value(element),
            )?;
            Ok(program.operator(sym::INC, [at], |program, [at]| Ok(program.step(sym::INC, at)?.0))?.code)
        })
    }

    fn range_ends(&mut self) -> Result<(Value, Value)> {
        let mut range = self.initializer_clause()?;
        if let super::value::Form::List(elements) = range.form {
            let element = self.types.decayed(elements.first().map_or(Type::INT, |first| first.ty));
            let ty = self.types.array(element, Some(elements.len() as u32));
            range = self.construct(ty, Initializer::List(elements))?;
        }
        self.put_all(std::mem::take(&mut range.code));
        if let TypeKind::Array(_, Some(length)) = self.types.kind(range.ty) {
            let end = self.binary(
                Infix::Arithmetic(Arithmetic::Add),
                range.again(),
                Value::constant(Type::SIZE, length.into()),
            )?;
            return Ok((range, end));
        }
        Ok((
            self.call_member(range.again(), sym::BEGIN, Vec::new())?,
            self.call_member(range, sym::END_MEMBER, Vec::new())?,
        ))
    }
}
