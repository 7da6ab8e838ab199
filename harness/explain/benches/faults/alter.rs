//! The faults, as edits of a `.md` file's text.

use std::ops::Range;
use std::path::PathBuf;

use insnfuzz_backend::Engine;
use insnfuzz_harness::generate::Dice;
use insnfuzz_md::{Description, Span, Test};
use insnfuzz_rtl::Request;
use regex::Regex;

use crate::Sample;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Predicate,
    Mode,
    Condition,
    Constraint,
    Split,
}

pub struct Alteration {
    pub file: PathBuf,
    pub text: String,
    /// What was altered. A dropped split that has no name goes by the insn that needed it.
    pub names: Vec<String>,
}

/// `range` counts from the start of `span`.
fn replaced(md: &Description, span: Span, range: Range<usize>, new: &str, names: &[&str]) -> Alteration {
    let (file, start) = (md.files.get(span.file), span.start as usize);
    let mut text = file.text.to_string();
    text.replace_range(start + range.start..start + range.end, new);
    Alteration { file: file.path.clone(), text, names: names.iter().map(|name| name.to_string()).collect() }
}

/// The length of the bracketed form that `text` starts with.
fn form_length(text: &str) -> Option<usize> {
    let (mut depth, mut in_string) = (0, false);
    let end = text.find(|c| {
        in_string ^= c == '"';
        depth += if in_string { 0 } else { i32::from("([".contains(c)) - i32::from(")]".contains(c)) };
        depth == 0
    });
    end.map(|end| end + 1)
}

fn pick_match(pattern: &str, text: &str, dice: &mut Dice) -> Option<Range<usize>> {
    let found: Vec<(usize, usize)> = Regex::new(pattern)
        .ok()?
        .captures_iter(text)
        .filter_map(|found| found.get(1))
        .map(|found| (found.start(), found.end()))
        .collect();
    dice.try_pick(&found).map(|(start, end)| start..end)
}

impl Fault {
    pub const ALL: [Fault; 5] =
        [Fault::Predicate, Fault::Mode, Fault::Condition, Fault::Constraint, Fault::Split];

    pub fn seed<'a>(
        self,
        engine: &mut Engine,
        samples: &'a [Vec<Sample>],
        dice: &mut Dice,
    ) -> Option<(&'a Sample, Alteration)> {
        let of_definition = &samples[dice.below(samples.len())];
        let sample = &of_definition[dice.below(of_definition.len())];
        let suits = match self {
            Fault::Constraint => sample.request.is_none(),
            Fault::Split => sample.must_split,
            _ => sample.request.is_some(),
        };
        Some((sample, suits.then(|| self.alter(engine, sample, dice))??))
    }

    fn alter(self, engine: &mut Engine, sample: &Sample, dice: &mut Dice) -> Option<Alteration> {
        let md = engine.port.md.clone();
        let pattern = md.pattern(sample.matched.icode);
        let (text, name) = (md.files.excerpt(pattern.span), &md.pool[pattern.spelled_name]);
        let template = text.find("[(")?;
        let template = &text[..template + form_length(&text[template..])?];
        let operands = md.operands(pattern).operands;
        let number = dice.below(operands.len().max(1));
        let (operand, x) =
            (operands.get(number)?, *sample.matched.operands.get(number).filter(|x| !x.is_null())?);
        let declaration = format!(r#"\(match_operand\S*\s+{number}\s+"#);
        let refusal = |x_text: &str| match engine.rtl.int(x) {
            Some(value) => format!("(!CONST_INT_P ({x_text}) || INTVAL ({x_text}) != {value})"),
            None => format!(
                "GET_CODE ({x_text}) != {}",
                engine.port.codes.name(engine.rtl.code(x)).to_uppercase()
            ),
        };
        let in_pattern = |range, new: &str| Some(replaced(&md, pattern.span, range, new, &[name]));
        match self {
            Fault::Predicate if dice.one_in(2) => {
                // GCC would not build with a constant as a destination.
                let all = ["register_operand", "memory_operand", "const_int_operand", "immediate_operand"];
                let tighter = dice
                    .pick(&all[..if md.pool[operand.constraint].starts_with(['=', '+']) { 2 } else { 4 }]);
                in_pattern(pick_match(&format!(r#"{declaration}"([^"]*)""#), template, dice)?, tighter)
            }
            Fault::Predicate => {
                let mut predicate = md.predicates.get(&md.pool[operand.predicate])?;
                let inner = predicate.test.children().iter().filter_map(|test| {
                    if let Test::Predicate { name, .. } = test { md.predicates.get(name) } else { None }
                });
                predicate = dice.try_pick(&inner.chain([predicate]).collect::<Vec<_>>())?;
                let text = md.files.excerpt(predicate.span);
                let start = Regex::new(r"\n\s*\(").ok()?.find(text)?.end() - 1;
                let test = start..start + form_length(&text[start..])?;
                let new = format!("(and {} (match_test \"{}\"))", &text[test.clone()], refusal("op"));
                Some(replaced(&md, predicate.span, test, &new, &[&predicate.name]))
            }
            Fault::Mode => in_pattern(
                pick_match(r"\(\w+:([\w<>:]+)", template, dice)?,
                dice.pick(&["QI", "HI", "SI", "DI", "SF", "DF"]),
            ),
            Fault::Condition => {
                let condition =
                    Regex::new(r#"^\s*"([^"]*)""#).ok()?.captures(&text[template.len()..])?.get(1)?;
                // Some other pattern's demand on the flags, or a test of an operand, which a named pattern may not have.
                let other = md.patterns[dice.below(md.patterns.len())].condition.first().copied();
                let added = match name.starts_with('*') && dice.one_in(2) {
                    true => refusal(&format!("operands[{number}]")),
                    false => format!(
                        "({})",
                        &md.pool[other
                            .filter(|&clause| !engine.may_hold(&[clause])
                                && !md.pool[clause.text].contains("operands"))?
                            .text]
                    ),
                };
                let new = if condition.as_str().trim().is_empty() {
                    added
                } else {
                    format!("({}) && {added}", condition.as_str())
                };
                in_pattern(template.len() + condition.start()..template.len() + condition.end(), &new)
            }
            Fault::Constraint => {
                let range =
                    pick_match(&format!(r#"{declaration}"[^"]*"\s+"[=+%]?([^"]+)""#), template, dice)?;
                let mut alternatives: Vec<&str> = template[range.clone()].split(',').collect();
                *alternatives.get_mut(usize::from(sample.matched.constrained?.alternative?))? =
                    dice.pick(&["r", "m", "i", "f"]);
                in_pattern(range, &alternatives.join(","))
            }
            Fault::Split => {
                engine.emit(&Request::Split { insn: sample.insn, phase: sample.phase });
                let split = engine.last_split()?;
                let (text, names) = (md.files.excerpt(split.span), [name, &md.pool[split.spelled_name]]);
                if text.starts_with("(define_split") {
                    return Some(replaced(&md, split.span, 0..text.len(), "", &names[..1]));
                }
                // A `define_insn_and_split` keeps its insn.
                let condition = Regex::new(r##"#[^"]*"\s*"([^"]*)""##).ok()?.captures(text)?.get(1)?;
                Some(replaced(&md, split.span, condition.range(), "&& 0", &names))
            }
        }
    }
}
