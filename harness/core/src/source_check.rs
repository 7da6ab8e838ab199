//! Lines a machine description up with a compiler's `insn_data`, which maps insn codes between them and shows
//! where the source tree is not what the compiler was built from.
//!
//! `insn_data` holds no RTL, conditions or C++, so a difference in those shows only in behaviour.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use insnfuzz_md::{Description, Output, Pattern, Template};
use insnfuzz_oracle::cache::{key, own_identity};
use insnfuzz_oracle::{Compiler, InsnData, OperandData, TemplateData};
use insnfuzz_rtl::Icode;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceCheck {
    /// The source's pattern for each of the compiler's insn codes.
    to_source: Vec<Option<Icode>>,
    /// For a code of the compiler, the other patterns that `insn_data` cannot tell from its own.
    twins: Vec<(Icode, Vec<Icode>)>,
    differences: Vec<SourceDifference>,
    #[serde(skip)]
    to_compiler: OnceCell<Vec<Option<Icode>>>,
    pub source_patterns: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceDifference {
    pub pattern: String,
    pub kind: DifferenceKind,
    pub in_source: Option<Icode>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DifferenceKind {
    OnlyInCompiler,
    OnlyInSource,
    Operands,
    Predicates,
    Constraints,
    Template,
}

impl fmt::Display for SourceDifference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = match self.kind {
            DifferenceKind::OnlyInCompiler => "is only in the compiler",
            DifferenceKind::OnlyInSource => "is only in the source",
            DifferenceKind::Operands => "has other operands",
            DifferenceKind::Predicates => "has other predicates",
            DifferenceKind::Constraints => "has other constraints",
            DifferenceKind::Template => "has another template",
        };
        write!(f, "{} {what}", if self.pattern.is_empty() { "an unnamed expander" } else { &self.pattern })
    }
}

impl SourceCheck {
    /// Cached by the content of the `.md` files and of cc1.
    pub fn of(compiler: &Compiler, md: &Description) -> Result<SourceCheck> {
        let identities = [own_identity()?, compiler.identity()?];
        let name = key(md.files.iter().map(|file| &*file.text).chain(identities.iter().map(String::as_str)));
        compiler.cache().value("source-checks", &name, || SourceCheck::align(md, compiler.insn_data()?))
    }

    pub fn align(md: &Description, mut real: Vec<InsnData>) -> Result<SourceCheck> {
        let aliases = settle_predicates(&mut real);
        let rows = md.patterns.iter().map(|pattern| expected_row(md, pattern, &aliases));
        let source = rows.collect::<Result<Vec<_>>>()?;
        let hasher = RandomState::new();
        let hash = |row: &InsnData| hasher.hash_one((stable_name(row), &row.operands, &row.template));
        let [source_hashes, real_hashes] =
            [&source, &real].map(|rows| rows.iter().map(hash).collect::<Vec<_>>());

        let mut check = SourceCheck {
            to_source: vec![None; real.len()],
            source_patterns: source.len(),
            ..Self::default()
        };
        // GCC's code 0 is a placeholder.
        for (real_index, source_index) in common_subsequence(&real_hashes[1..], &source_hashes) {
            check.to_source[real_index + 1] = Some(Icode(source_index as u32));
        }
        check.find_twins(&real_hashes, &source_hashes);
        check.pair_the_rest_by_name(&real, &source);
        Ok(check)
    }

    /// A twin is a pattern without a partner that could take a code's place if its neighbours moved up too.
    fn find_twins(&mut self, real_hashes: &[u64], source_hashes: &[u64]) {
        let mut limit = source_hashes.len();
        for (code, mapped) in self.to_source.iter().enumerate().rev() {
            let Some(earliest) = mapped.map(Icode::index) else { continue };
            let same = (earliest..limit).filter(|&index| source_hashes[index] == real_hashes[code]);
            let same: Vec<_> = same.map(|index| Icode(index as u32)).collect();
            limit = same.last().map_or(earliest, |latest| latest.index());
            if same.len() > 1 {
                self.twins.push((Icode(code as u32), same));
            }
        }
        self.twins.reverse();
    }

    fn pair_the_rest_by_name(&mut self, real: &[InsnData], source: &[InsnData]) {
        let mut unpaired: HashMap<&str, Vec<Icode>> = HashMap::new();
        for icode in self.omitted().into_iter().rev() {
            unpaired.entry(stable_name(&source[icode.index()])).or_default().push(icode);
        }
        for (code, row) in real.iter().enumerate().skip(1) {
            if self.to_source[code].is_some() {
                continue;
            }
            // Of several with one name, the most alike.
            let likeness =
                |icode: &Icode| difference(row, &source[icode.index()]).map_or(u8::MAX, |kind| kind as u8);
            let partner = unpaired.get_mut(stable_name(row)).and_then(|candidates| {
                let (best, _) = candidates.iter().enumerate().max_by_key(|(_, icode)| likeness(icode))?;
                Some(candidates.remove(best))
            });
            self.to_source[code] = partner;
            let kind = partner.map_or(Some(DifferenceKind::OnlyInCompiler), |icode| {
                difference(row, &source[icode.index()])
            });
            self.differences.extend(kind.map(|kind| SourceDifference {
                pattern: row.name.clone(),
                kind,
                in_source: partner,
            }));
        }
    }

    /// Settles what depends on conditions. GCC drops only patterns that are off under all flags, so a pattern
    /// that `is_on` must be in the compiler.
    pub fn apply_conditions(&mut self, md: &Description, mut is_on: impl FnMut(Icode) -> bool) {
        for (code, twins) in std::mem::take(&mut self.twins) {
            let previous = self.to_source[..code.index()].iter().rev().find_map(|&icode| icode);
            let mut open = twins.iter().copied().filter(|&twin| Some(twin) > previous);
            let first = open.clone().next();
            self.to_source[code.index()] = open.find(|&twin| is_on(twin)).or(first).or(twins.last().copied());
        }
        for icode in self.omitted().into_iter().filter(|&icode| is_on(icode)) {
            let pattern = md.pattern_name(icode).to_owned();
            self.differences.push(SourceDifference {
                pattern,
                kind: DifferenceKind::OnlyInSource,
                in_source: Some(icode),
            });
        }
    }

    /// The source's patterns that the compiler lacks.
    pub fn omitted(&self) -> Vec<Icode> {
        let mut is_paired = vec![false; self.source_patterns];
        self.to_source.iter().flatten().for_each(|icode| is_paired[icode.index()] = true);
        (0..).map(Icode).zip(is_paired).filter(|&(_, is_paired)| !is_paired).map(|(icode, _)| icode).collect()
    }

    pub fn compiler_patterns(&self) -> usize {
        self.to_source.len() - 1
    }

    /// The source's number for one of the compiler's insn codes.
    #[inline]
    pub fn to_source(&self, code: Icode) -> Option<Icode> {
        self.to_source.get(code.index()).copied().flatten()
    }

    /// The compiler's code for a pattern of the source. Conditions must have been applied.
    pub fn to_compiler(&self, icode: Icode) -> Option<Icode> {
        let invert = || {
            let mut codes = vec![None; self.source_patterns];
            for (code, source) in (0..).map(Icode).zip(&self.to_source) {
                source.iter().for_each(|source| codes[source.index()] = Some(code));
            }
            codes
        };
        self.to_compiler.get_or_init(invert).get(icode.index()).copied().flatten()
    }

    pub fn differences(&self) -> &[SourceDifference] {
        &self.differences
    }
}

/// Pairs of indices. Where `part` is a subsequence of `whole`, each takes its earliest partner.
fn common_subsequence(part: &[u64], whole: &[u64]) -> Vec<(usize, usize)> {
    let mut rest = 0..whole.len();
    let greedy =
        part.iter().enumerate().map(|(index, &hash)| Some((index, rest.find(|&at| whole[at] == hash)?)));
    greedy.collect::<Option<_>>().unwrap_or_else(|| {
        // The diff takes time for each difference, so rows that cannot have a partner are taken out first.
        let shared = |rows: &[u64], others: &[u64]| -> (Vec<usize>, Vec<u64>) {
            let others: HashSet<_> = others.iter().collect();
            rows.iter().copied().enumerate().filter(|(_, hash)| others.contains(hash)).unzip()
        };
        let ((part_at, part), (whole_at, whole)) = (shared(part, whole), shared(whole, part));
        let runs =
            capture_diff_slices(Algorithm::Patience, &part, &whole).into_iter().map(|op| op.as_tag_tuple());
        let pairs =
            runs.filter(|(tag, ..)| *tag == DiffTag::Equal).flat_map(|(_, part, whole)| part.zip(whole));
        pairs.map(|(in_part, in_whole)| (part_at[in_part], whole_at[in_whole])).collect()
    })
}

/// An unnamed insn is called after its line, which any edit above it changes.
fn stable_name(row: &InsnData) -> &str {
    row.name.split_once(".md:").map_or(&row.name, |(file, _)| file)
}

/// Gives equal functions that the linker merged one name, and returns that name for each of theirs.
fn settle_predicates(rows: &mut [InsnData]) -> HashMap<String, String> {
    let mut aliases = HashMap::new();
    for operand in
        rows.iter_mut().flat_map(|row| &mut row.operands).filter(|operand| operand.predicate.len() > 1)
    {
        let others = operand.predicate.split_off(1);
        aliases.extend(others.into_iter().map(|name| (name, operand.predicate[0].clone())));
    }
    aliases
}

/// The row of `insn_data` that GCC would make of `pattern`.
fn expected_row(md: &Description, pattern: &Pattern, aliases: &HashMap<String, String>) -> Result<InsnData> {
    let operands = md.operands(pattern);
    let operand = |operand: &insnfuzz_md::Operand| {
        let predicate = Some(md.pool[operand.predicate].trim()).filter(|name| !name.is_empty());
        OperandData {
            predicate: predicate
                .map(|name| aliases.get(name).map_or(name, String::as_str).to_owned())
                .into_iter()
                .collect(),
            constraint: md.pool[operand.constraint].to_owned(),
            mode: operand.mode,
        }
    };
    let literal = |output: &Output| match output {
        Output::Text(text) => Some(text.clone()),
        Output::Cxx(_) => None,
    };
    let template = match md.template(pattern)? {
        None => Some(TemplateData::None),
        Some(Template::Single(output)) => literal(&output).map(TemplateData::Single),
        Some(Template::PerAlternative(outputs)) => {
            outputs.iter().map(literal).collect::<Option<_>>().map(TemplateData::PerAlternative)
        }
    };
    Ok(InsnData {
        name: md.pool[pattern.name].to_owned(),
        alternatives: operands.alternatives,
        operands: operands.operands.iter().map(operand).collect(),
        template: template.unwrap_or(TemplateData::Function),
    })
}

fn difference(real: &InsnData, source: &InsnData) -> Option<DifferenceKind> {
    let any = |differs: fn(&OperandData, &OperandData) -> bool| {
        real.operands.iter().zip(&source.operands).any(|(a, b)| differs(a, b))
    };
    if real.operands.len() != source.operands.len() || any(|a, b| a.mode != b.mode) {
        Some(DifferenceKind::Operands)
    } else if any(|a, b| a.predicate != b.predicate) {
        Some(DifferenceKind::Predicates)
    } else if any(|a, b| a.constraint != b.constraint) {
        Some(DifferenceKind::Constraints)
    } else {
        (real.template != source.template).then_some(DifferenceKind::Template)
    }
}
