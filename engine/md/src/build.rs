//! Expands each definition as it is read, and puts the results in GCC's order.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::attribute::{Attribute, setting_name};
use crate::compact::{self, Compact};
use crate::cond_exec::CondExec;
use crate::expr::{ExprId, Pool, Symbol};
use crate::instantiate::{Instantiator, Memos};
use crate::iterators::{Binding, Definition, IteratorKind};
use crate::overload::OverloadedName;
use crate::pattern::{Clause, Instance, Overload, OverloadInstance, Pattern, PatternKind, Split, conjoin};
use crate::predicate::{Constraint, Predicate, StandardPredicate};
use crate::source::{Checked, Error, Span};
use crate::subst::{self, Subst};
use crate::syntax::{Form, Keyword};
use crate::vocabulary::Vocabulary;
use crate::{Description, check, limits};

pub(crate) struct Builder {
    pub md: Description,
    /// Expanders and peepholes, which GCC numbers after all insns.
    others: Vec<Pattern>,
    /// The substs that are still to be applied, by whether the pattern is one of the others and by its index.
    wanted: FxHashMap<(bool, usize), SmallVec<[Symbol; 4]>>,
    substs: Vec<Subst>,
    cond_execs: Vec<CondExec>,
    overloads: IndexMap<(String, Vec<IteratorKind>), Vec<OverloadInstance>>,
    memos: Memos,
    instances: u64,
    expanded_bytes: u64,
}

pub(crate) fn check_size(pool: &Pool, expr: ExprId, span: Span) -> Checked<()> {
    if pool.size(expr) > limits::PATTERN_SIZE {
        return span.refuse(format!("this pattern has more than {} expressions", limits::PATTERN_SIZE));
    }
    Ok(())
}

impl Builder {
    pub fn new(vocabulary: Vocabulary) -> Self {
        Self {
            md: Description::empty(vocabulary),
            wanted: FxHashMap::default(),
            others: Vec::new(),
            substs: Vec::new(),
            cond_execs: Vec::new(),
            overloads: IndexMap::default(),
            memos: Memos::default(),
            instances: 0,
            expanded_bytes: 0,
        }
    }

    /// Accounts for work before it is done, so that a blow-up is refused at once.
    pub fn charge(&mut self, instances: u64, bytes_each: u64, span: Span) -> Checked<()> {
        self.instances = self.instances.saturating_add(instances);
        self.expanded_bytes = self.expanded_bytes.saturating_add(instances.max(1).saturating_mul(bytes_each));
        if self.instances > limits::INSTANCES || self.expanded_bytes > limits::EXPANDED_BYTES {
            return span.refuse(format!(
                "with this, iterators expand the description to more than {} definitions or {} MiB",
                limits::INSTANCES,
                limits::EXPANDED_BYTES >> 20
            ));
        }
        Ok(())
    }

    pub fn add(&mut self, definition: Definition) -> Checked<()> {
        let span = definition.form.span;
        let count = self.md.scope.instances(&definition);
        self.charge(count, (span.end - span.start).into(), span)?;
        let spelled_name = self.spelled_name(&definition.form);
        self.memos = Memos::default();
        for number in 0..count as u32 {
            let instance = Instance { definition: self.md.definitions.len() as u32, number };
            self.add_instance(&definition, instance, spelled_name)?;
            if self.md.pool.string_bytes() > limits::INTERNED_BYTES {
                return span.refuse(format!(
                    "iterators make more than {} MiB of strings",
                    limits::INTERNED_BYTES >> 20
                ));
            }
        }
        self.md.definitions.push(definition);
        Ok(())
    }

    fn spelled_name(&mut self, form: &Form) -> Symbol {
        use Keyword::*;
        match form.keyword() {
            Some(Insn | InsnAndSplit | InsnAndRewrite | Expand) if !form.text(0).text.is_empty() => {
                self.md.pool.symbol(&form.text(0).text)
            }
            _ => self.md.pool.symbol(&self.md.files.place(form.span)),
        }
    }

    fn add_instance(
        &mut self,
        definition: &Definition,
        instance: Instance,
        spelled_name: Symbol,
    ) -> Checked<()> {
        let (form, md) = (&definition.form, &mut self.md);
        let binding = md.scope.bind(definition, instance.number);
        let span = form.span;
        let mut make =
            Instantiator { binding: &binding, pool: &mut md.pool, constraints: &[], memos: &mut self.memos };
        match form.keyword().expect("directives are keywords") {
            Keyword::Insn
            | Keyword::InsnAndSplit
            | Keyword::InsnAndRewrite
            | Keyword::Expand
            | Keyword::Peephole => {
                self.add_pattern(definition, instance, spelled_name)?;
            }
            keyword @ (Keyword::Split | Keyword::Peephole2) => {
                let (rtl, replacement) = (make.list(form.vector(0))?, make.list(form.vector(2))?);
                let split = Split {
                    spelled_name,
                    span,
                    rtl,
                    body: make.pool.implicit_parallel(rtl),
                    condition: make.condition(form.text(1))?,
                    replacement,
                    instance,
                };
                if keyword == Keyword::Split { &mut md.splits } else { &mut md.peephole2s }.push(split);
            }
            Keyword::Subst => self.substs.push(Subst {
                name: make.symbol(form.text(0))?,
                span,
                input: make.list(form.vector(1))?,
                condition: make.condition(form.text(2))?,
                output: make.list(form.vector(3))?,
            }),
            Keyword::CondExec => {
                let [test] = form.vector(0) else { return span.refuse("define_cond_exec takes one test") };
                self.cond_execs.push(CondExec {
                    span,
                    test: make.expr(test)?,
                    condition: make.condition(form.text(1))?,
                    instance,
                });
            }
            Keyword::Predicate | Keyword::SpecialPredicate => {
                let predicate = Predicate::new(form, &binding)?;
                let name = predicate.name.clone();
                if StandardPredicate::named(&name).is_some()
                    || md.predicates.insert(name.clone(), predicate).is_some()
                {
                    return span.refuse(format!("the predicate `{name}` is already defined"));
                }
            }
            Keyword::RegisterConstraint
            | Keyword::Constraint
            | Keyword::MemoryConstraint
            | Keyword::SpecialMemoryConstraint
            | Keyword::RelaxedMemoryConstraint
            | Keyword::AddressConstraint => {
                let constraint = Constraint::new(form, &binding)?;
                if let Some(old) = md.constraints.insert(constraint.name.clone(), constraint) {
                    return span.refuse(format!("the constraint `{}` is already defined", old.name));
                }
            }
            Keyword::DefineAttr | Keyword::EnumAttr => {
                let attribute = Attribute::new(form, &binding)?;
                md.define_attribute(attribute)?;
            }
            Keyword::AsmAttributes => md.asm_attributes = Some(instance),
            Keyword::Delay => md.has_delay_slots = true,
            Keyword::InsnReservation => {
                md.has_scheduling = true;
                md.reservations.push(instance);
            }
            Keyword::Pipeline => {}
            _ => return span.refuse("this cannot stand at the top level"),
        }
        Ok(())
    }

    fn add_pattern(
        &mut self,
        definition: &Definition,
        instance: Instance,
        spelled_name: Symbol,
    ) -> Checked<()> {
        let (form, md) = (&definition.form, &mut self.md);
        let binding = md.scope.bind(definition, instance.number);
        let (kind, rtl_index) = match form.keyword() {
            Some(Keyword::Expand) => (PatternKind::Expand, 1),
            Some(Keyword::Peephole) => (PatternKind::Peephole, 0),
            _ => (PatternKind::Insn, 1),
        };
        let template = form.text(rtl_index + 2);
        let compact = match template.text.starts_with(compact::PREFIX) {
            true => Compact::parse(&binding.text(template)?, template.span)?,
            false => None,
        };
        let constraints = compact.as_ref().map_or(&[][..], |compact| &compact.constraints);
        let mut make =
            Instantiator { binding: &binding, pool: &mut md.pool, constraints, memos: &mut self.memos };
        let rtl = make.list(form.vector(rtl_index))?;
        let body = make.pool.implicit_parallel(rtl);
        check_size(make.pool, body, form.span)?;
        let condition = make.condition(form.text(rtl_index + 1))?;
        let name = match kind {
            PatternKind::Peephole => Symbol::EMPTY,
            PatternKind::Insn if form.text(0).text.is_empty() => {
                make.pool.symbol(&format!("*{}", md.files.place(form.text(0).span)))
            }
            _ => {
                let name = binding.text(form.text(0))?;
                make.pool.symbol(name.strip_prefix('@').unwrap_or(&name))
            }
        };
        if kind != PatternKind::Peephole
            && let Some(spelling) = form.text(0).text.strip_prefix('@')
            && let Some(overloaded) = OverloadedName::new(spelling, &binding, form.text(0).span)?
        {
            self.overloads
                .entry((overloaded.stem, overloaded.parameters))
                .or_default()
                .push(OverloadInstance { arguments: overloaded.arguments, pattern_name: name });
        }
        let span = form.span;
        let mut pattern = Pattern {
            kind,
            name,
            spelled_name,
            span,
            rtl,
            body,
            condition,
            split: None,
            instance,
            repeats: 1,
            predication: None,
        };
        make.constraints = &[];
        if let Some(split) = embedded_split(form, &pattern, &mut make)? {
            pattern.split = Some(md.splits.len() as u32);
            md.splits.push(split);
        }
        let substs = wanted_substs(form, &binding, make.pool)?;
        let is_other = kind != PatternKind::Insn;
        let patterns = if is_other { &mut self.others } else { &mut md.patterns };
        if !substs.is_empty() {
            self.wanted.insert((is_other, patterns.len()), substs);
        }
        patterns.push(pattern);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Description, Error> {
        match self.order_patterns().and_then(|()| check::description(&self.md)) {
            Ok(()) => Ok(self.md),
            Err(problem) => Err(self.md.files.locate(problem)),
        }
    }

    fn order_patterns(&mut self) -> Checked<()> {
        let mut patterns = std::mem::take(&mut self.md.patterns);
        let insns = patterns.len();
        patterns.append(&mut self.others);
        for cond_exec in std::mem::take(&mut self.cond_execs) {
            self.charge(insns as u64, 0, cond_exec.span)?;
            for index in 0..insns {
                let copy = cond_exec.predicate(&mut self.md, &patterns[index])?;
                patterns.extend(copy);
            }
        }
        let mut is_kept = Vec::with_capacity(patterns.len());
        for (index, pattern) in patterns.iter_mut().enumerate() {
            let key = index.checked_sub(insns).map_or((false, index), |index| (true, index));
            let wanted = self.wanted.remove(&key).unwrap_or_default();
            is_kept.push(subst::apply_all(&self.substs, pattern, wanted, &mut self.md.pool)?);
        }
        let mut is_kept = is_kept.into_iter();
        patterns.retain(|_| is_kept.next() == Some(true));
        self.md.patterns = patterns;
        let overloads = self.overloads.drain(..).map(|((name, parameters), instances)| Overload {
            name,
            parameters,
            instances,
        });
        self.md.overloads = overloads.collect();
        Ok(())
    }
}

/// The split half of a `define_insn_and_split` or `define_insn_and_rewrite`.
fn embedded_split(form: &Form, insn: &Pattern, make: &mut Instantiator) -> Checked<Option<Split>> {
    let replacement = match form.keyword() {
        Some(Keyword::InsnAndSplit) => make.list(form.vector(5))?,
        Some(Keyword::InsnAndRewrite) => subst::rewrite_replacement(make.pool, insn.body),
        _ => return Ok(None),
    };
    let literal = form.text(4);
    let condition = match make.binding.text(literal)?.strip_prefix("&&") {
        Some(more) => conjoin(insn.condition.iter().chain(&Clause::new(make.pool, more, literal.span))),
        None => make.condition(literal)?,
    };
    let Pattern { spelled_name, span, rtl, body, instance, .. } = *insn;
    Ok(Some(Split { spelled_name, span, rtl, body, condition, replacement, instance }))
}

/// A subst is asked for by using one of its attributes, unless a `set_attr` of its name decides.
fn wanted_substs(form: &Form, binding: &Binding, pool: &mut Pool) -> Checked<SmallVec<[Symbol; 4]>> {
    if !binding.scope.has_substs() {
        return Ok(SmallVec::new());
    }
    let mut wanted: SmallVec<[Symbol; 4]> = binding.substs().map(|name| pool.symbol(name)).collect();
    for setting in form.settings().iter().filter(|setting| setting.keyword() == Some(Keyword::SetAttr)) {
        let name = setting_name(setting, binding)?;
        if binding.scope.iterator_named(IteratorKind::Subst, &name).is_some() {
            let name = pool.symbol(&name);
            wanted.retain(|other| *other != name);
            wanted.extend((binding.text(setting.text(1))? == "yes").then_some(name));
        }
    }
    Ok(wanted)
}
