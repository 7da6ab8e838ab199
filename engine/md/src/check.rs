//! Mistakes that show only once everything is read.
//!
//! Patterns are checked in the first instance of their definition, so that reading stays quick. A mistake
//! in another instance alone comes to light when its template or attributes are asked for.

use rustc_hash::FxHashMap;

use crate::attribute::{Formula, setting_name};
use crate::expr::{Expr, Symbol};
use crate::pattern::{Pattern, PatternKind, alternatives_in};
use crate::predicate::{ConstraintRule, StandardPredicate, Test};
use crate::source::{Checked, Span};
use crate::template::Template;
use crate::{Description, limits};

pub(crate) fn description(md: &Description) -> Checked<()> {
    let mut depths = FxHashMap::default();
    for predicate in md.predicates.values() {
        test_depth(md, &predicate.test, 0, &mut depths)?;
    }
    for constraint in md.constraints.values() {
        if let ConstraintRule::Test { test, .. } = &constraint.rule {
            test_depth(md, test, 0, &mut depths)?;
        }
    }
    for pattern in
        md.patterns.iter().filter(|pattern| pattern.instance.number == 0 && pattern.kind == PatternKind::Insn)
    {
        insn(md, pattern)?;
    }
    Ok(())
}

fn known_predicate(md: &Description, name: &str, span: Span) -> Checked<()> {
    if md.predicates.contains_key(name) || StandardPredicate::named(name).is_some() {
        return Ok(());
    }
    span.refuse(format!("unknown predicate `{name}`"))
}

/// How deep a test is with the predicates that it calls, which must exist and not lead back to it.
fn test_depth<'a>(
    md: &'a Description,
    test: &'a Test,
    above: usize,
    depths: &mut FxHashMap<&'a str, usize>,
) -> Checked<usize> {
    let Test::Predicate { name, span, .. } = test else {
        let mut below = test.children().iter().map(|child| test_depth(md, child, above + 1, depths));
        return below.try_fold(1, |deepest, depth| Ok(deepest.max(depth? + 1)));
    };
    known_predicate(md, name, *span)?;
    let depth = match (depths.get(name.as_str()), md.predicates.get(name)) {
        (Some(&depth), _) => depth,
        (None, Some(callee)) if above <= limits::NESTING => test_depth(md, &callee.test, above + 1, depths)?,
        (None, _) => 0,
    };
    if above + depth > limits::NESTING {
        return span.refuse(format!(
            "`{name}` calls itself, or predicates are nested more than {} deep",
            limits::NESTING
        ));
    }
    depths.insert(name, depth);
    Ok(depth + 1)
}

fn insn(md: &Description, pattern: &Pattern) -> Checked<()> {
    let span = pattern.span;
    let alternatives = md.operands(pattern).alternatives;
    if alternatives > limits::ALTERNATIVES {
        return span.refuse(format!("this pattern has more than {} alternatives", limits::ALTERNATIVES));
    }
    let (mut matches, mut dups) = (Vec::new(), Vec::new());
    md.pool.walk(pattern.body, &mut |expr| match expr {
        Expr::Match(operand) => matches.push(operand),
        Expr::Dup(dup) => dups.push(dup.number),
        Expr::Rtx { .. } => {}
    });
    let mut seen = 0u64;
    for operand in matches {
        let number = operand.number;
        if seen & 1 << number != 0 {
            return span.refuse(format!("operand {number} is matched twice; repeat it with match_dup"));
        }
        seen |= 1 << number;
        if operand.predicate != Symbol::EMPTY {
            known_predicate(md, &md.pool[operand.predicate], span)?;
        }
        let own = alternatives_in(&md.pool[operand.constraint]);
        if operand.constraint != Symbol::EMPTY && own != alternatives {
            return span
                .refuse(format!("operand {number} has {own} alternatives, and another has {alternatives}"));
        }
    }
    if let Some(number) = dups.into_iter().find(|number| seen & 1 << number == 0) {
        return span.refuse(format!("match_dup repeats operand {number}, which nothing matches"));
    }
    if let Some(Template::PerAlternative(outputs)) = md.checked_template(pattern)?
        && outputs.len() != alternatives.max(1)
    {
        return span.refuse(format!(
            "the template has {} alternatives, and the operands have {alternatives}",
            outputs.len()
        ));
    }
    let (form, binding) = md.instance(pattern.instance);
    for setting in form.settings() {
        let name = setting_name(setting, &binding)?;
        if !md.attributes.contains_key(&*name) {
            return setting.span.refuse(format!("unknown attribute `{name}`"));
        }
        Formula::of_setting(setting, &binding)?;
    }
    Ok(())
}
