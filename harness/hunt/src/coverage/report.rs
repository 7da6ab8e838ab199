//! Coverage by pattern, by place, and in lcov's format.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use insnfuzz_backend::Port;
use insnfuzz_harness::finding::Location;
use insnfuzz_harness::session::Workspace;
use insnfuzz_rtl::Icode;
use serde::Serialize;

use crate::rtl::Covered;

#[derive(Clone, Debug, Serialize)]
pub struct PatternCoverage {
    /// As GCC names it.
    pub pattern: String,
    /// As the `.md` spells it.
    pub definition: String,
    #[serde(flatten)]
    pub location: Location,
    pub enabled_alternatives: Vec<u32>,
    pub covered_alternatives: Vec<u32>,
    /// The earlier pattern that took every instance that was found.
    pub shadowed_by: Option<String>,
}

impl PatternCoverage {
    pub fn is_covered(&self) -> bool {
        !self.covered_alternatives.is_empty()
    }
}

#[derive(Debug, Default)]
pub struct Report {
    /// The enabled ones, in the order of the description.
    pub patterns: Vec<PatternCoverage>,
    pub root: PathBuf,
    /// Files that did not compile, with the compiler's first complaint.
    pub failures: Vec<(PathBuf, String)>,
}

impl Report {
    pub(super) fn new(
        workspace: &Workspace,
        port: &Port,
        covered: &Covered,
        shadower: impl Fn(usize) -> Option<Icode>,
    ) -> Report {
        let bits = |mask: u64| (0..64).filter(|bit| mask >> bit & 1 != 0).collect();
        let describe = |(index, &icode): (usize, &Icode)| PatternCoverage {
            pattern: port.md.pattern_name(icode).into(),
            definition: port.md.pool[port.md.pattern(icode).spelled_name].into(),
            location: Location::of_span(port, port.md.pattern(icode).span),
            enabled_alternatives: bits(covered.enabled[icode.index()]),
            covered_alternatives: bits(covered.covered[icode.index()]),
            shadowed_by: shadower(index)
                .filter(|_| !covered.has(icode))
                .map(|earlier| port.md.pattern_name(earlier).into()),
        };
        Report {
            patterns: covered.patterns.iter().enumerate().map(describe).collect(),
            root: workspace.tree.root.clone(),
            failures: Vec::new(),
        }
    }

    pub(super) fn merged(parts: Vec<Report>) -> Report {
        let merge = |mut all: Report, part: Report| {
            for (own, other) in all.patterns.iter_mut().zip(part.patterns) {
                own.covered_alternatives.extend(other.covered_alternatives);
                own.covered_alternatives.sort_unstable();
                own.covered_alternatives.dedup();
                own.shadowed_by = own.shadowed_by.take().or(other.shadowed_by).filter(|_| !own.is_covered());
            }
            all.failures.extend(part.failures);
            all.failures.sort();
            all
        };
        parts.into_iter().reduce(merge).unwrap_or_default()
    }

    /// By file, and in it by the line of each definition.
    pub fn by_place(&self) -> BTreeMap<&str, BTreeMap<u32, Vec<&PatternCoverage>>> {
        let mut files = BTreeMap::<&str, BTreeMap<u32, Vec<_>>>::new();
        for pattern in &self.patterns {
            files
                .entry(&pattern.location.file)
                .or_default()
                .entry(pattern.location.line)
                .or_default()
                .push(pattern);
        }
        files
    }

    /// A definition is a line, each of its patterns a function, and each alternative a branch.
    pub fn lcov(&self) -> Result<String> {
        let mut text = String::new();
        for (file, lines) in self.by_place() {
            writeln!(text, "TN:\nSF:{}", self.root.join(file).display())?;
            let (mut functions, mut branches, mut counts, mut names) =
                (String::new(), String::new(), [0; 5], BTreeMap::new());
            for (line, patterns) in &lines {
                for (block, pattern) in patterns.iter().enumerate() {
                    // Names that start with `*` need not differ, but those of functions must.
                    let uses = names.entry(&pattern.pattern).and_modify(|uses| *uses += 1).or_insert(1);
                    let name = if *uses > 1 {
                        format!("{}#{uses}", pattern.pattern)
                    } else {
                        pattern.pattern.clone()
                    };
                    writeln!(text, "FN:{line},{name}")?;
                    writeln!(functions, "FNDA:{},{name}", u8::from(pattern.is_covered()))?;
                    for alternative in &pattern.enabled_alternatives {
                        writeln!(
                            branches,
                            "BRDA:{line},{block},{alternative},{}",
                            u8::from(pattern.covered_alternatives.contains(alternative))
                        )?;
                    }
                    let own = [
                        1,
                        usize::from(pattern.is_covered()),
                        pattern.enabled_alternatives.len(),
                        pattern.covered_alternatives.len(),
                    ];
                    counts.iter_mut().zip(own).for_each(|(count, own)| *count += own);
                }
            }
            write!(
                text,
                "{functions}FNF:{}\nFNH:{}\n{branches}BRF:{}\nBRH:{}\n",
                counts[0], counts[1], counts[2], counts[3]
            )?;
            for (line, patterns) in &lines {
                let hits = patterns.iter().filter(|pattern| pattern.is_covered()).count();
                counts[4] += usize::from(hits > 0);
                writeln!(text, "DA:{line},{hits}")?;
            }
            writeln!(text, "LF:{}\nLH:{}\nend_of_record", lines.len(), counts[4])?;
        }
        Ok(text)
    }
}
