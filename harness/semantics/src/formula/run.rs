//! Compiles and runs formulas, hundreds to a process, and makes those that fail smaller.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use insnfuzz_meaning::{Conventions, Interpreter, Layout, Value};
use insnfuzz_oracle::assembly::Line;
use insnfuzz_oracle::simulator::{Case, CaseEnd, Simulator};
use insnfuzz_rtl::{Arena, Code, Mode};

use super::text::{TYPES, Text};
use super::{Formula, Language, Parameters, Usage};
use crate::confirm::is_failure;
use crate::inputs::nodes;
use crate::suspect::Difference;

const SHRINKING_STEPS: usize = 10;

/// Runs formulas under one set of flags.
pub struct Runner<'a> {
    pub simulator: &'a Simulator,
    pub flags: &'a [String],
    pub language: Language,
    pub conventions: &'a Conventions,
}

#[derive(Clone)]
pub struct Failure {
    /// Its first row is one that fails, unless it is a loop.
    pub formula: Formula,
    pub row: usize,
    pub difference: Difference,
}

#[derive(Default)]
pub struct Outcome {
    /// By the formula's index.
    pub failures: BTreeMap<usize, Failure>,
    pub passed: usize,
    /// By the name of a pattern, how many of the functions that passed have printed it.
    pub trusted: BTreeMap<String, usize>,
}

impl Runner<'_> {
    fn text(&self, arena: &Arena, formula: &Formula, suffix: &str) -> Option<Text> {
        formula.text(
            Interpreter { arena, conventions: self.conventions },
            self.language.integer_bytes,
            suffix,
        )
    }

    fn types(&self) -> String {
        TYPES
            .split_inclusive('\n')
            .filter(|line| self.language.integer_bytes > 8 || !line.contains("128"))
            .collect()
    }

    /// The function alone, and a whole program that exits with 0 if it is compiled right.
    pub fn program(&self, arena: &Arena, formula: &Formula) -> Option<(String, String)> {
        let Text { types, function, data, calls, expected, .. } = self.text(arena, formula, "")?;
        let compare = "for (unsigned i = 0; i < sizeof got; i++)\n    if (((char *) got)[i] != ((char *) expected)[i])\n      return 1;";
        let data = data.split_once('\n')?.1;
        let main = format!("\n{data}{expected}\nint\nmain (void)\n{{\n{calls}  {compare}\n  return 0;\n}}\n");
        let all = [&types[..], &function, &main].concat();
        let is_used = |line: &&str| {
            let name = line.trim_end().trim_end_matches(';').rsplit(' ').next();
            all.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| Some(word) == name)
        };
        let function =
            format!("{}{types}\n{function}", TYPES.split_inclusive('\n').filter(is_used).collect::<String>());
        Some((function.clone(), function + &main))
    }

    pub fn run(&self, arena: &Arena, formulas: &[Formula]) -> Result<Outcome> {
        let text =
            |(index, formula): (usize, _)| Some((index, self.text(arena, formula, &index.to_string())?));
        let mut texts: Vec<(usize, Text)> = formulas.iter().enumerate().filter_map(text).collect();
        // After a function that fails, the compiler numbers its labels as before that one.
        let batch = loop {
            let functions: String =
                texts.iter().flat_map(|(_, text)| [&text.types[..], &text.function]).collect();
            let batch = self.simulator.compiler.compile_batch(self.flags, &(self.types() + &functions))?;
            if texts.extract_if(.., |(index, _)| batch.mishaps.contains_key(&format!("f{index}"))).count()
                == 0
            {
                break batch;
            }
        };
        let mut listings = self.simulator.linkable_functions(self.flags, &batch.assembly)?;
        texts.retain(|(index, _)| batch.is_whole && listings.by_name.contains_key(&format!("f{index}")));
        if texts.is_empty() {
            return Ok(Outcome::default());
        }

        let (mut callers, mut cases) =
            (self.types() + "void insnfuzz_report_bytes (const void *, unsigned);\n", Vec::new());
        for (index, Text { types, data, calls, .. }) in &texts {
            _ = writeln!(
                callers,
                "{types}{data}void call{index} (void) {{\n{calls}insnfuzz_report_bytes (got, sizeof got); }}"
            );
            let assembly = listings.by_name.remove(&format!("f{index}")).unwrap_or_default();
            cases.push(Case {
                function: format!("call{index}"),
                argument: "0".into(),
                group: *index as u32,
                assembly,
            });
        }
        let ends = self.simulator.run_cases(
            &[("callers.c", &callers), ("functions.s", &listings.whole)],
            &[],
            &cases,
        )?;
        let mut outcome = Outcome::default();
        for (((index, text), case), end) in texts.into_iter().zip(cases).zip(ends) {
            let formula = &formulas[index];
            let bytes = Layout::of(arena, formula.mode(arena))?.bytes();
            let found = match end {
                CaseEnd::Finished(words) => {
                    let got: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
                    let mut rows =
                        text.results.iter().zip(got.chunks(bytes as usize).map(Value::of_bytes)).enumerate();
                    let wrong = rows.find(|(_, (expected, actual))| expected.contradicts(actual));
                    wrong.map(|(row, (expected, actual))| {
                        (row, Difference::between("the result".into(), bytes, expected, &actual))
                    })
                }
                CaseEnd::Died(ending) if is_failure(ending) => Some((0, Difference::of_death(ending))),
                _ => continue,
            };
            let Some((row, difference)) = found else {
                outcome.passed += 1;
                let patterns = case.assembly.lines().filter_map(|line| Line::parse(line).annotation);
                patterns.for_each(|annotation| {
                    *outcome.trusted.entry(annotation.pattern.into()).or_default() += 1
                });
                continue;
            };
            outcome.failures.insert(index, Failure { formula: formula.clone(), row, difference });
        }
        Ok(outcome)
    }

    pub fn shrink(
        &self,
        arena: &mut Arena,
        mut failure: Failure,
        may_go_on: &dyn Fn() -> bool,
    ) -> Result<Failure> {
        for _ in (0..SHRINKING_STEPS).take_while(|_| may_go_on()) {
            let simpler = self.simpler(arena, &failure);
            match self
                .run(arena, &simpler)?
                .failures
                .into_values()
                .min_by_key(|failure| failure.formula.weight(arena))
            {
                Some(smaller) => failure = smaller,
                None => break,
            }
        }
        Ok(failure)
    }

    /// With one row, a plainer use, a part in place of the whole, or a parameter in place of a part.
    fn simpler(&self, arena: &mut Arena, Failure { formula, row, .. }: &Failure) -> Vec<Formula> {
        let one_row = Formula { rows: vec![formula.rows[*row].clone()], ..formula.clone() };
        let base = if formula.usage == Usage::Loop { formula } else { &one_row };
        let is_atomic = matches!(formula.usage, Usage::Atomic { .. });
        let mut simpler = vec![one_row.clone(), Formula { style: 0, ..base.clone() }];
        simpler.extend((!is_atomic).then(|| Formula { usage: Usage::Returned, ..one_row.clone() }));
        let is_step = |arena: &Arena, x| {
            arena.code(x) != Code::REG && arena.mode(x) != Mode::VOID && arena.children(x).next().is_some()
        };
        for part in
            nodes(arena, &formula.terms).into_iter().filter(|&x| is_step(arena, x)).collect::<Vec<_>>()
        {
            let usage = if formula.usage == Usage::Loop { Usage::Loop } else { Usage::Returned };
            simpler.push(Formula { terms: vec![part], usage, ..base.clone() });
            let (parameter, mut other) =
                (Parameters::after(arena, formula).next(arena, arena.mode(part)), base.clone());
            other.terms.iter_mut().for_each(|term| *term = arena.replace(*term, part, parameter));
            for row in &mut other.rows {
                let value = Interpreter { arena, conventions: self.conventions }.value(row, part, Mode::VOID);
                row.write(arena, parameter, &value.unwrap_or_default());
            }
            simpler.push(other);
        }
        simpler.retain(|other| {
            other.weight(arena) < formula.weight(arena) && !other.parameters(arena).is_empty()
        });
        simpler
    }
}

impl Formula {
    pub fn weight(&self, arena: &Arena) -> (usize, bool, usize, u32) {
        (
            nodes(arena, &self.terms).len(),
            self.usage != Usage::Returned,
            self.rows.len(),
            self.style.count_ones(),
        )
    }
}
