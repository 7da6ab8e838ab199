//! Templates: their declarations, arguments and instances. Parameter packs are not supported.

use super::Program;
use super::class::{ClassId, Instance};
use super::cursor::Cursor;
use super::scope::{Entity, ScopeId, ScopeKind, Space};
use super::types::{Type, TypeKind};
use super::unit::DeclarationId;
use crate::error::Result;
use crate::ir::FunctionId;
use crate::preprocess::Range;
use crate::symbol::{Symbol, sym};
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct TemplateId(u32);

#[derive(Clone)]
pub(super) struct TemplateParameter {
    name: Option<Symbol>,
    /// Where the type of a value parameter is written.
    value_type: Option<Cursor>,
    default: Option<Cursor>,
}

pub(super) type Header = Rc<[TemplateParameter]>;

#[derive(Clone)]
pub(super) struct Pattern {
    pub header: Header,
    pub declaration: DeclarationId,
    /// At a class's base clause or braces, at an alias's type, or at the start of a function.
    pub cursor: Cursor,
}

pub(super) enum TemplateKind {
    Class {
        defined: bool,
        is_union: bool,
        specializations: Vec<(Pattern, Cursor)>,
    },
    Alias,
    /// With its type in terms of its parameters, and its definition if that is another declaration.
    Function {
        ty: Type,
        definition: Option<Pattern>,
    },
}

pub(super) struct Template {
    pub name: Symbol,
    pub kind: TemplateKind,
    pub pattern: Pattern,
    types: FxHashMap<Vec<Type>, Type>,
    pub functions: FxHashMap<Vec<Type>, Option<FunctionId>>,
}

impl Program {
    pub(super) fn template(&mut self, id: TemplateId) -> &mut Template {
        &mut self.templates[id.0 as usize]
    }

    pub(super) fn header(&mut self, cursor: Cursor, tokens: Range) -> Result<Header> {
        self.within(cursor.over(tokens), |program| program.list(Self::template_parameter)).map(Header::from)
    }

    fn template_parameter(&mut self) -> Result<TemplateParameter> {
        let start = self.cursor;
        let whole = self.skip_template_argument(&[sym::ASSIGN]);
        let tokens = &self.text.tokens[whole.at as usize..whole.end as usize];
        if tokens.iter().any(|token| token.symbol() == sym::ELLIPSIS) {
            return Err(self.error("a variadic template"));
        }
        let is_type = tokens.len() <= 2
            && tokens.first().is_some_and(|t| matches!(t.symbol(), sym::TYPENAME | sym::CLASS));
        let name = match tokens {
            [.., before, last] if last.is_identifier() && before.symbol() != sym::SCOPE => {
                Some(last.symbol())
            }
            _ => None,
        };
        let default = self.eat(sym::ASSIGN).then(|| {
            let default = self.cursor;
            self.skip_template_argument(&[]);
            default
        });
        Ok(TemplateParameter { name, value_type: (!is_type).then_some(start), default })
    }

    fn skip_template_argument(&mut self, stops: &[Symbol]) -> Cursor {
        let (start, mut depth) = (self.cursor.at, 0);
        loop {
            match self.peek() {
                sym::END | sym::RPAREN | sym::SEMI => break,
                sym::COMMA | sym::GT | sym::SHR if depth == 0 => break,
                other if depth == 0 && stops.contains(&other) => break,
                sym::GT | sym::SHR => {
                    depth -= 1;
                    self.eat(sym::GT);
                }
                other => {
                    depth += u32::from(other == sym::LT);
                    self.skip();
                }
            }
        }
        self.cursor.over(Range { start, end: self.cursor.at })
    }

    pub(super) fn template_arguments(&mut self) -> Result<Vec<Type>> {
        self.bracketed(sym::LT, |program| program.list(Self::template_argument))
    }

    fn template_argument(&mut self) -> Result<Type> {
        if let Some(ty) = self.type_before(&[sym::COMMA, sym::GT, sym::SHR]) {
            return Ok(ty);
        }
        match self.attempt(Self::constant_expression) {
            Ok((_, bits)) => Ok(self.types.make(TypeKind::Value(bits))),
            Err(_) if self.cursor.in_pattern => {
                self.skip_template_argument(&[]);
                Ok(Type::DEPENDENT)
            }
            Err(error) => Err(error),
        }
    }

    /// Binds the parameters of `header` in `scope`, to the given values or else to their defaults.
    pub(super) fn bind_header(
        &mut self,
        header: &Header,
        given: &[Option<Type>],
        scope: ScopeId,
    ) -> Result<Vec<Type>> {
        let mut values = Vec::with_capacity(header.len());
        for (index, parameter) in header.iter().enumerate() {
            let in_pattern = values.iter().any(|&value| self.is_dependent(value));
            let there = |cursor: Cursor| {
                let mut cursor = cursor.in_scope(scope);
                (cursor.in_angles, cursor.in_pattern) = (true, in_pattern);
                cursor
            };
            let value = match (given.get(index).copied().flatten(), parameter.default) {
                (Some(value), _) => value,
                (None, Some(default)) => self.within(there(default), Self::template_argument)?,
                (None, None) => return Err(self.error("a template with too few arguments")),
            };
            let entity = match (self.types.kind(value), parameter.value_type) {
                (TypeKind::Value(bits), Some(cursor)) => {
                    let ty = self
                        .within(there(cursor), |program| {
                            let base = program.specifiers()?.ty;
                            program.declarator(base)
                        })?
                        .ty;
                    Entity::Constant(ty, self.scalar(ty).map_or(bits, |scalar| scalar.wrap(bits)))
                }
                _ => Entity::Type(value),
            };
            if let Some(name) = parameter.name {
                self.scopes.bind(scope, name, entity);
            }
            values.push(value);
        }
        Ok(values)
    }

    /// The pattern's cursor in a new scope where its parameters are bound, and their values.
    pub(super) fn bind_pattern(
        &mut self,
        pattern: &Pattern,
        given: &[Option<Type>],
    ) -> Result<(Cursor, Vec<Type>)> {
        let scope = self.scopes.open(ScopeKind::Template, pattern.cursor.scope);
        let values = self.bind_header(&pattern.header, given, scope)?;
        let mut cursor = pattern.cursor.in_scope(scope);
        cursor.in_pattern = values.iter().any(|&value| self.is_dependent(value));
        Ok((cursor, values))
    }

    /// The pattern's cursor, with its parameters standing for themselves.
    fn open_pattern(&mut self, pattern: &Pattern) -> Result<Cursor> {
        let open: Vec<_> =
            (0..pattern.header.len() as u32).map(|n| Some(self.types.make(TypeKind::Parameter(n)))).collect();
        Ok(self.bind_pattern(pattern, &open)?.0)
    }

    fn new_template(&mut self, name: Symbol, kind: TemplateKind, pattern: Pattern) -> TemplateId {
        self.templates.push(Template {
            name,
            kind,
            pattern,
            types: FxHashMap::default(),
            functions: FxHashMap::default(),
        });
        TemplateId(self.templates.len() as u32 - 1)
    }

    pub(super) fn template_declaration(&mut self, declaration: DeclarationId) -> Result<()> {
        let tokens = self.declaration(declaration).outline.headers[0];
        let mut pattern =
            Pattern { header: self.header(self.cursor, tokens)?, declaration, cursor: self.cursor };
        let name = self.peek_ahead(1);
        if self.peek() == sym::USING {
            pattern.cursor.at += 3;
            let id = self.new_template(name, TemplateKind::Alias, pattern);
            self.scopes.bind(self.cursor.scope, name, Entity::TypeTemplate(id));
            return Ok(());
        }
        if matches!(self.peek(), sym::STRUCT | sym::CLASS | sym::UNION)
            && matches!(
                self.peek_ahead(2),
                sym::LT | sym::COLON | sym::LBRACE | sym::GROUP | sym::FINAL | sym::END
            )
        {
            return self.class_template(pattern);
        }
        self.function_template(pattern)
    }

    fn class_template(&mut self, mut pattern: Pattern) -> Result<()> {
        let (is_union, name) = (self.advance().symbol() == sym::UNION, self.advance().symbol());
        let id = match self.scopes.bound(self.cursor.scope, name, Space::Tag, None).first() {
            Some(&Entity::TypeTemplate(id)) => id,
            _ => {
                let kind = TemplateKind::Class { defined: false, is_union, specializations: Vec::new() };
                let id = self.new_template(name, kind, pattern.clone());
                self.scopes.bind_in(self.cursor.scope, name, Space::Tag, Entity::TypeTemplate(id), None);
                id
            }
        };
        let arguments = (self.peek() == sym::LT).then_some(self.cursor);
        self.skip_until(&[sym::COLON, sym::LBRACE, sym::GROUP]);
        pattern.cursor = self.cursor;
        let has_body = self.peek() != sym::END;
        let Template { kind: TemplateKind::Class { defined, specializations, .. }, pattern: primary, .. } =
            self.template(id)
        else {
            return Ok(());
        };
        if let Some(arguments) = arguments {
            specializations.extend(has_body.then_some((pattern, arguments)));
        } else if !*defined {
            // Defaults may be given on any one declaration, and names count only on the definition.
            let merged = pattern.header.iter().zip(primary.header.iter());
            pattern.header = merged
                .map(|(new, old)| TemplateParameter { default: new.default.or(old.default), ..new.clone() })
                .collect();
            (*defined, *primary) = (has_body, pattern);
        }
        Ok(())
    }

    fn function_template(&mut self, pattern: Pattern) -> Result<()> {
        let cursor = self.open_pattern(&pattern)?;
        let (head, defines) = self.within(cursor, |program| {
            let head = program.function_head(pattern.declaration)?;
            Ok((head, program.at_function_body()))
        })?;
        let (name, ty) = (head.name, head.ty);
        if pattern.header.is_empty() {
            return Err(self.error("an explicit specialization of a function"));
        }
        for entity in self.scopes.bound(head.scope, name, Space::Ordinary, None) {
            if let Entity::FunctionTemplate(id) = entity
                && let Template {
                    kind: TemplateKind::Function { ty: known, definition }, pattern: first, ..
                } = self.template(id)
                && (*known, first.header.len()) == (ty, pattern.header.len())
                && (!defines || definition.is_none())
            {
                *definition = definition.take().or(defines.then_some(pattern));
                return Ok(());
            }
        }
        let id = self.new_template(
            name,
            TemplateKind::Function { ty, definition: defines.then(|| pattern.clone()) },
            pattern,
        );
        self.scopes.bind(head.scope, name, Entity::FunctionTemplate(id));
        Ok(())
    }

    pub(super) fn instantiate_type(&mut self, id: TemplateId, given: Vec<Type>) -> Result<Type> {
        if let Some(&ty) = self.template(id).types.get(&given) {
            return Ok(ty);
        }
        let (name, pattern) = (self.template(id).name, self.template(id).pattern.clone());
        let (cursor, arguments) =
            self.bind_pattern(&pattern, &given.iter().copied().map(Some).collect::<Vec<_>>())?;
        let ty = if let Some(&ty) = self.template(id).types.get(&arguments) {
            ty
        } else if let TemplateKind::Alias = self.template(id).kind {
            self.within(cursor, Self::type_id)?
        } else {
            let class = self.new_class(name, pattern.cursor.scope);
            self.class_mut(class).instance =
                Some(Instance { template: id, arguments: arguments.clone(), bindings: Vec::new() });
            self.class(class).ty
        };
        self.template(id).types.extend([(arguments, ty), (given, ty)]);
        Ok(ty)
    }

    /// Gives an instance the definition of the most specialized pattern that its arguments fit.
    pub(super) fn choose_definition(&mut self, class: ClassId) -> Result<()> {
        let Some(Instance { template: id, arguments, .. }) = &self.class(class).instance else {
            return Ok(());
        };
        let (id, arguments) = (*id, arguments.clone());
        if arguments.iter().any(|&argument| self.is_dependent(argument)) {
            return Ok(());
        }
        let (name, scope) = (self.template(id).name, self.template(id).pattern.cursor.scope);
        self.declared_in(scope, name, Space::Tag);
        let Template { kind: TemplateKind::Class { defined, is_union, specializations }, pattern, .. } =
            self.template(id)
        else {
            return Ok(());
        };
        let (is_union, specializations) = (*is_union, specializations.clone());
        let mut best = defined.then(|| (0, pattern.clone(), arguments.iter().copied().map(Some).collect()));
        for (pattern, written) in specializations {
            if let Some((weight, deduced)) = self.fit_specialization(class, &pattern, written)
                && best.as_ref().is_none_or(|(most, ..)| weight > *most)
            {
                best = Some((weight, pattern, deduced));
            }
        }
        let Some((_, pattern, given)) = best else { return Ok(()) };
        let (cursor, bindings) = self.bind_pattern(&pattern, &given)?;
        let class = self.class_mut(class);
        (class.definition, class.is_union) = (Some(cursor), is_union);
        class.instance = Some(Instance { template: id, arguments, bindings });
        Ok(())
    }

    fn fit_specialization(
        &mut self,
        class: ClassId,
        pattern: &Pattern,
        written: Cursor,
    ) -> Option<(u32, Vec<Option<Type>>)> {
        let (ty, id) = (self.class(class).ty, self.class(class).instance.as_ref()?.template);
        let pattern = Pattern { cursor: written, ..pattern.clone() };
        let named = |program: &mut Self| {
            let arguments = program.template_arguments()?;
            program.instantiate_type(id, arguments)
        };
        let open = self.open_pattern(&pattern).ok()?;
        let shape = self.within(open, named).ok()?;
        let mut deduced = vec![None; pattern.header.len()];
        if !self.unify(shape, ty, &mut deduced) {
            return None;
        }
        let bound = self.bind_pattern(&pattern, &deduced).ok()?.0;
        (self.within(bound, named).ok()? == ty).then(|| (1 + self.weight(shape), deduced))
    }
}
