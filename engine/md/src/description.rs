//! A whole machine description, and the parts of it that are worked out on demand.

use std::io::{self, Read};
use std::path::Path;

use indexmap::IndexMap;
use insnfuzz_rtl::Icode;
use rustc_hash::FxBuildHasher;

use crate::attribute::{Attribute, Formula, Reservation, find_setting};
use crate::compact::{self, Compact};
use crate::cond_exec::Predication;
use crate::constants::Constants;
use crate::expr::{ExprId, Pool};
use crate::iterators::{Binding, Definition, Scope};
use crate::pattern::{Instance, Operands, Overload, Pattern, PatternKind, Split};
use crate::predicate::{Constraint, Cxx, Predicate};
use crate::source::{Checked, Error, Files};
use crate::syntax::{Form, Keyword};
use crate::template::Template;
use crate::vocabulary::Vocabulary;
use crate::{limits, print, reader};

/// Things by name, in the order of their definitions.
pub type Named<T> = IndexMap<String, T, FxBuildHasher>;

#[derive(Debug)]
pub struct Description {
    pub files: Files,
    pub pool: Pool,
    /// In the order of GCC's insn codes: insns, then expanders and peepholes, then predicated insns.
    /// An [`Icode`] is an index here; GCC's own start from 1 and skip patterns that can never match.
    pub patterns: Vec<Pattern>,
    pub splits: Vec<Split>,
    pub peephole2s: Vec<Split>,
    pub overloads: Vec<Overload>,
    /// The port's own; see [`crate::StandardPredicate`] for the others.
    pub predicates: Named<Predicate>,
    pub constraints: Named<Constraint>,
    pub attributes: Named<Attribute>,
    pub has_scheduling: bool,
    pub has_delay_slots: bool,
    pub(crate) asm_attributes: Option<Instance>,
    pub(crate) reservations: Vec<Instance>,
    pub(crate) scope: Scope,
    pub(crate) definitions: Vec<Definition>,
}

/// Reads a regular file, and no more of it than it takes to see that it is too long.
fn load_file(path: &Path) -> io::Result<Vec<u8>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Description {
    /// Reads the files in order: a tree's `gcc/common.md`, then the port's main `.md`.
    pub fn read(paths: &[&Path], vocabulary: Vocabulary) -> Result<Self, Error> {
        Self::read_with(paths, vocabulary, &load_file)
    }

    /// Like [`Self::read`], with `load` in place of the file system.
    pub fn read_with(
        paths: &[&Path],
        vocabulary: Vocabulary,
        load: &dyn Fn(&Path) -> io::Result<Vec<u8>>,
    ) -> Result<Self, Error> {
        reader::read(paths, vocabulary, load)
    }

    pub(crate) fn empty(vocabulary: Vocabulary) -> Self {
        Self {
            files: Files::default(),
            pool: Pool::new(),
            patterns: Vec::new(),
            splits: Vec::new(),
            peephole2s: Vec::new(),
            overloads: Vec::new(),
            predicates: Named::default(),
            constraints: Named::default(),
            attributes: Named::default(),
            has_scheduling: false,
            has_delay_slots: false,
            asm_attributes: None,
            reservations: Vec::new(),
            scope: Scope::new(vocabulary),
            definitions: Vec::new(),
        }
    }

    pub(crate) fn define_attribute(&mut self, attribute: Attribute) -> Checked<()> {
        let span = attribute.span;
        match self.attributes.insert(attribute.name.clone(), attribute) {
            Some(old) => span.refuse(format!("the attribute `{}` is already defined", old.name)),
            None => Ok(()),
        }
    }

    pub fn vocabulary(&self) -> &Vocabulary {
        &self.scope.vocabulary
    }

    pub fn constants(&self) -> &Constants {
        &self.scope.constants
    }

    pub fn pattern(&self, id: Icode) -> &Pattern {
        &self.patterns[id.0 as usize]
    }

    pub fn pattern_name(&self, id: Icode) -> &str {
        &self.pool[self.pattern(id).name]
    }

    pub fn numbered_patterns(&self) -> impl Iterator<Item = (Icode, &Pattern)> {
        (0..).map(Icode).zip(&self.patterns)
    }

    /// The patterns that `define_insn` and its variants make.
    pub fn insns(&self) -> impl Iterator<Item = (Icode, &Pattern)> {
        self.numbered_patterns().filter(|(_, pattern)| pattern.kind == PatternKind::Insn)
    }

    pub fn operands(&self, pattern: &Pattern) -> Operands {
        Operands::of(&self.pool, pattern.body)
    }

    /// An RTL template on one line.
    pub fn display(&self, expr: ExprId) -> impl std::fmt::Display {
        print::Printed(self, expr)
    }

    pub(crate) fn instance(&self, instance: Instance) -> (&Form, Binding<'_>) {
        let definition = &self.definitions[instance.definition as usize];
        (&definition.form, self.scope.bind(definition, instance.number))
    }

    fn located<T>(&self, result: Checked<T>) -> Result<T, Error> {
        result.map_err(|problem| self.files.locate(problem))
    }

    /// The output template; an expander has none.
    pub fn template(&self, pattern: &Pattern) -> Result<Option<Template>, Error> {
        self.located(self.checked_template(pattern))
    }

    pub(crate) fn checked_template(&self, pattern: &Pattern) -> Checked<Option<Template>> {
        let (form, binding) = self.instance(pattern.instance);
        let literal = match pattern.kind {
            PatternKind::Insn => form.text(3),
            PatternKind::Peephole => form.text(2),
            PatternKind::Expand => return Ok(None),
        };
        let mut template = Template::new(&binding.text(literal)?, literal.span)?;
        if let Template::PerAlternative(outputs) = &mut template {
            *outputs = repeated(outputs, pattern.repeats);
        }
        if let Some(predication) = pattern.predication {
            let (form, binding) = self.instance(predication.instance);
            predication.prefix_template(&binding.text(form.text(2))?, &mut template);
        }
        Ok(Some(template))
    }

    /// The formula that a pattern gives an attribute, if it does not leave it at its default.
    pub fn setting(&self, pattern: &Pattern, attribute: &str) -> Result<Option<Formula>, Error> {
        self.located(self.checked_setting(pattern, attribute))
    }

    pub(crate) fn checked_setting(&self, pattern: &Pattern, attribute: &str) -> Checked<Option<Formula>> {
        let Some(predication) = pattern.predication else { return self.own_setting(pattern, attribute) };
        let (form, binding) = self.instance(predication.instance);
        let formula =
            find_setting(form.settings(), attribute, &binding)?.or(self.own_setting(pattern, attribute)?);
        Ok(match attribute {
            "enabled" => Predication::restrict_enabled(formula, self.own_setting(pattern, "predicable")?),
            "predicable" => None,
            _ => formula,
        })
    }

    fn own_setting(&self, pattern: &Pattern, attribute: &str) -> Checked<Option<Formula>> {
        let (form, binding) = self.instance(pattern.instance);
        let mut formula = find_setting(form.settings(), attribute, &binding)?;
        if formula.is_none()
            && pattern.kind == PatternKind::Insn
            && form.text(3).text.starts_with(compact::PREFIX)
            && let Some(compact) = Compact::parse(&binding.text(form.text(3))?, form.text(3).span)?
        {
            formula = compact
                .attributes
                .iter()
                .find(|(name, _)| name == attribute)
                .map(|(_, list)| Formula::of_list(list));
        }
        if let Some(Formula::PerAlternative(values)) = &mut formula {
            *values = repeated(values, pattern.repeats);
        }
        Ok(formula)
    }

    /// The formula that `define_asm_attributes` gives an attribute.
    pub fn asm_setting(&self, attribute: &str) -> Result<Option<Formula>, Error> {
        let Some((form, binding)) = self.asm_attributes.map(|instance| self.instance(instance)) else {
            return Ok(None);
        };
        self.located(find_setting(form.settings(), attribute, &binding))
    }

    /// Every `define_insn_reservation`.
    pub fn reservations(&self) -> Result<Vec<Reservation>, Error> {
        let read = |&instance: &Instance| {
            let (form, binding) = self.instance(instance);
            Reservation::new(form, &binding)
        };
        self.located(self.reservations.iter().map(read).collect())
    }

    /// The preparation statements of an expander.
    pub fn expander_preparation(&self, pattern: &Pattern) -> Result<Option<Cxx>, Error> {
        if pattern.kind == PatternKind::Expand { self.preparation(pattern.instance) } else { Ok(None) }
    }

    /// The preparation statements of a split or a peephole2.
    pub fn split_preparation(&self, split: &Split) -> Result<Option<Cxx>, Error> {
        self.preparation(split.instance)
    }

    fn preparation(&self, instance: Instance) -> Result<Option<Cxx>, Error> {
        let (form, binding) = self.instance(instance);
        let index = match form.keyword() {
            Some(Keyword::InsnAndSplit) => 6,
            Some(Keyword::InsnAndRewrite) => 5,
            _ => 3,
        };
        self.located(Cxx::unless_empty(form.text(index), &binding))
    }
}

fn repeated<T: Clone>(items: &[T], times: u8) -> Vec<T> {
    items.iter().cycle().take(items.len() * usize::from(times)).cloned().collect()
}
