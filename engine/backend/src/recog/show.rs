//! The tests of the enabled patterns as text, merged where they begin alike.

use std::fmt::Write;

use indexmap::IndexMap;
use insnfuzz_rtl::{Icode, Mode};

use super::rules::{Position, Rules, Test};
use crate::Engine;

fn path(rules: &Rules, position: Position) -> String {
    let place = rules.place(position);
    if position == Position::ROOT {
        "x".to_owned()
    } else if place.is_vector {
        path(rules, place.parent)
    } else if rules.place(place.parent).is_vector {
        format!("{}[{}]", path(rules, place.parent), place.index)
    } else {
        format!("{}.{}", path(rules, place.parent), place.index)
    }
}

impl Engine {
    /// One test a line, indented under the tests before it, down to the name of the pattern. `x` is the
    /// insn's pattern, `x.1` its second operand and `x[1]` the second element of its vector.
    pub fn decision_tree(&mut self, mut wanted: impl FnMut(Icode) -> bool) -> String {
        let port = self.port.clone();
        let rules = port.rules(super::Subjects::Insns);
        let mut branches = Vec::new();
        for (index, rule) in (0..).zip(&rules.rules) {
            let icode = rule.result.icode;
            if wanted(icode) && self.is_enabled(icode) {
                let mut lines: Vec<String> =
                    rules.tests(index).iter().filter_map(|&test| self.describe(rules, test)).collect();
                let mut last = format!(
                    "=> {}  {}",
                    port.md.pattern_name(icode),
                    port.place(port.md.pattern(icode).span)
                );
                if rule.result.clobbers_to_add > 0 {
                    _ = write!(last, "  clobbers to add: {}", rule.result.clobbers_to_add);
                }
                lines.push(last);
                branches.push(lines);
            }
        }
        let mut text = String::new();
        write_merged(&mut text, branches.iter().map(Vec::as_slice).collect(), 0);
        text
    }

    fn describe(&mut self, rules: &Rules, test: Test) -> Option<String> {
        let (port, modes) = (self.port.clone(), self.rtl.modes().clone());
        let suffix = |mode| if mode == Mode::VOID { String::new() } else { format!(":{}", modes.name(mode)) };
        let path = |position| path(rules, position);
        Some(match test {
            Test::Rtx { at, code, mode } => {
                format!("{} is {}{}", path(at), port.codes.name(code), suffix(mode))
            }
            Test::Operator { at, operands, .. } => format!("{} is an operator of {operands}", path(at)),
            Test::Length { at, length, or_more, .. } => {
                format!("{} has {length}{} elements", path(at), if or_more { " or more" } else { "" })
            }
            Test::Integer { at, value, .. } => format!("{} has the number {}", path(at), value as i64),
            Test::Predicate { at, predicate, mode } => {
                format!("{} is {}{}", path(at), port.predicate_name(predicate), suffix(mode))
            }
            Test::Duplicate { at, original } => format!("{} equals {}", path(at), path(original)),
            Test::Clause { clause, .. } => {
                let clause =
                    Some(rules.clauses[clause as usize]).filter(|&clause| self.fold(clause).is_none())?;
                format!("if {}", port.md.pool[clause.text].split_whitespace().collect::<Vec<_>>().join(" "))
            }
            Test::Fault(index) => rules.faults[index as usize].to_string(),
            Test::Never => "never".to_owned(),
            Test::Look { .. } | Test::ClobbersAllowed => return None,
        })
    }
}

fn write_merged(text: &mut String, branches: Vec<&[String]>, depth: usize) {
    let mut groups: IndexMap<&str, Vec<&[String]>> = IndexMap::new();
    for (first, rest) in branches.into_iter().filter_map(<[String]>::split_first) {
        groups.entry(first).or_default().push(rest);
    }
    for (line, rests) in groups {
        _ = writeln!(text, "{:depth$}{line}", "");
        write_merged(text, rests, depth + 2);
    }
}
