//! Names that start with `@`.

use crate::iterators::{Binding, IteratorKind};
use crate::source::{Checked, Span};

/// What an `@` name says in one instance.
pub(crate) struct OverloadedName {
    pub stem: String,
    pub parameters: Vec<IteratorKind>,
    pub arguments: Vec<i64>,
}

impl OverloadedName {
    /// `name` is without its `@`. Each attribute becomes a parameter and takes an underscore before it along,
    /// which comes back if more text follows without one. An instance with a subst applied is left out.
    pub fn new(name: &str, binding: &Binding, span: Span) -> Checked<Option<Self>> {
        let mut overloaded = Self { stem: String::new(), parameters: Vec::new(), arguments: Vec::new() };
        let (mut rest, mut dropped_underscore) = (name, false);
        while let Some((before, after)) = rest.split_once('<')
            && let Some((reference, after)) = after.split_once('>')
        {
            dropped_underscore |= before.ends_with('_');
            overloaded.stem += before.strip_suffix('_').unwrap_or(before);
            if !after.is_empty() && !after.starts_with('<') {
                overloaded.stem.extend((dropped_underscore && !after.starts_with('_')).then_some('_'));
                dropped_underscore = false;
            }
            let Some((_, bound)) = binding.attribute(reference, span)? else {
                return span.refuse(format!("`<{reference}>` has no value for this definition's iterators"));
            };
            if bound.iterator.kind != IteratorKind::Subst {
                overloaded.parameters.push(bound.iterator.kind);
                overloaded.arguments.push(bound.choice.value);
            }
            rest = after;
        }
        if rest.len() == name.len() {
            return span.refuse("a name with `@` needs an iterator attribute");
        }
        overloaded.stem += rest;
        Ok(binding.substs().next().is_none().then_some(overloaded))
    }
}
