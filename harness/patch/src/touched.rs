//! From the definitions that a patch changes to the patterns that mention them, however indirectly.
//!
//! It goes by names in the text, and so errs towards too many patterns. What a patch does through a hook or through
//! GCC's generic code is not followed; the share of a run that is not aimed looks for that.

use std::collections::{BTreeMap, VecDeque};

use insnfuzz_backend::Port;
use insnfuzz_explain::{Sources, Unit, UnitKind, identifiers};
use insnfuzz_harness::finding::Location;
use insnfuzz_harness::generate::Aim;
use insnfuzz_md::{Description, Span};
use insnfuzz_rtl::Icode;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

/// The patterns at one distance from the patch are together drawn this many times as often as those at the next.
const FALL_OFF: usize = 2;
const SHARES_OF_NEAREST: usize = 4096;

/// A definition, a function or a macro whose text differs.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub name: String,
    /// In the patched tree, unless it was removed.
    pub location: Location,
    pub lines: u32,
    pub is_removed: bool,
    /// The names in it, those of the changed lines first.
    #[serde(skip)]
    pub(crate) words: Vec<String>,
    /// The names by which others use what changed.
    #[serde(skip)]
    defines: Vec<String>,
}

impl Change {
    pub fn holds(&self, place: &Location) -> bool {
        let Location { file, line } = &self.location;
        !self.is_removed && place.file == *file && (*line..line + self.lines).contains(&place.line)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Touched {
    /// By distance: how many names lie between the patch and the pattern.
    by_distance: BTreeMap<u32, Vec<Icode>>,
    rewrites: Vec<Span>,
    /// Of insns, expanders, splits and peepholes, as the `.md` spells them; the nearest first.
    pub names: Vec<String>,
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The units of one side whose text the other lacks, by their places in `units`.
fn differing(own: &Sources, other: &Sources) -> Vec<usize> {
    let same: FxHashSet<&str> = other.units.iter().map(Unit::text).collect();
    let suspects: Vec<usize> =
        (0..own.units.len()).filter(|&index| !same.contains(own.units[index].text())).collect();
    let alike: FxHashSet<String> =
        other.units.iter().filter(|_| !suspects.is_empty()).map(|unit| squeezed(unit.text())).collect();
    suspects.into_iter().filter(|&index| !alike.contains(&squeezed(own.units[index].text()))).collect()
}

/// The keyword of a definition in a `.md` file.
fn keyword(unit: &Unit) -> Option<&str> {
    identifiers(unit.text()).find(|word| !word.is_empty()).filter(|_| unit.kind == UnitKind::Definition)
}

fn is_pattern(unit: &Unit) -> bool {
    let starts = ["define_insn", "define_expand", "define_split", "define_peephole"];
    keyword(unit).is_some_and(|word| {
        word != "define_insn_reservation" && starts.iter().any(|start| word.starts_with(start))
    })
}

fn is_list_of_names(unit: &Unit) -> bool {
    matches!(keyword(unit), Some("define_constants" | "define_c_enum" | "define_enum"))
}

fn name(unit: &Unit) -> &str {
    match keyword(unit) {
        // The names of iterators and their attributes are not quoted.
        Some(word)
            if word.ends_with("_iterator")
                || ["mode", "code", "int"]
                    .map(|kind| format!("define_{kind}_attr"))
                    .contains(&word.into()) =>
        {
            identifiers(unit.text()).nth(1).unwrap_or_default()
        }
        Some(word) if is_list_of_names(unit) => word,
        _ => &unit.name,
    }
}

/// The names by which other units use this one.
fn defined_names(unit: &Unit) -> Vec<String> {
    let name = name(unit);
    match keyword(unit) {
        _ if is_pattern(unit) => vec![format!("gen_{name}")],
        _ if is_list_of_names(unit) => Vec::new(),
        Some(word) if word.ends_with("_constraint") => vec![constraint_word(name)],
        Some("define_attr" | "define_enum_attr") => vec![name.into(), format!("get_attr_{name}")],
        _ => vec![name.into()],
    }
}

fn constraint_word(name: &str) -> String {
    format!("satisfies_constraint_{name}")
}

/// `sources` are those of the base and of the patched tree.
pub(crate) fn changes(sources: &[Sources; 2]) -> Vec<Change> {
    let [old, new] = [0, 1].map(|side| {
        Vec::from_iter(
            differing(&sources[side], &sources[1 - side])
                .into_iter()
                .map(|index| &sources[side].units[index]),
        )
    });
    let lines = |units: &[&Unit]| {
        FxHashSet::from_iter(units.iter().flat_map(|unit| unit.text().lines()).map(squeezed))
    };
    let (old_lines, new_lines) = (lines(&old), lines(&new));
    let is_changed = |line: &&str| old_lines.contains(&squeezed(line)) != new_lines.contains(&squeezed(line));
    let mut changes = Vec::<Change>::new();
    let mut by_name = FxHashMap::default();
    for (unit, is_removed) in
        new.iter().map(|&unit| (unit, false)).chain(old.iter().map(|&unit| (unit, true)))
    {
        let in_changed_lines =
            || unit.text().lines().filter(is_changed).flat_map(identifiers).map(String::from);
        // An unnamed pattern is called after its line, which may have moved.
        let key = name(unit).split(':').next().filter(|file| is_removed && file.ends_with(".md"));
        let key = key.and_then(|file| changes.iter().find(|it| !it.is_removed && it.name.starts_with(file)));
        let key = key.map_or(name(unit), |change| &change.name).to_owned();
        let index = *by_name.entry(key).or_insert_with(|| {
            let words = identifiers(unit.text()).map(String::from).collect();
            changes.push(Change {
                name: name(unit).into(),
                location: unit.location(),
                lines: unit.text().lines().count() as u32,
                is_removed,
                words,
                defines: defined_names(unit),
            });
            changes.len() - 1
        });
        changes[index].words.splice(0..0, in_changed_lines());
        changes[index].defines.extend(in_changed_lines().filter(|_| is_list_of_names(unit)));
    }
    changes
}

impl Touched {
    /// For the port of one side of `sources`.
    pub(crate) fn by(changes: &[Change], port: &Port, sources: &[Sources; 2], side: usize) -> Touched {
        let (own, md) = (&sources[side], &port.md);
        let mut users = FxHashMap::<&str, Vec<usize>>::default();
        for (index, unit) in own.units.iter().enumerate() {
            for word in identifiers(unit.text()) {
                let users = users.entry(word).or_default();
                users.extend((users.last() != Some(&index)).then_some(index));
            }
        }
        let mut distances: FxHashMap<usize, u32> =
            differing(own, &sources[1 - side]).into_iter().map(|index| (index, 0)).collect();
        let mut queue: VecDeque<(String, u32)> =
            changes.iter().flat_map(|change| &change.defines).map(|word| (word.clone(), 1)).collect();
        let mut reached = FxHashMap::<String, u32>::default();
        while let Some((word, distance)) = queue.pop_front() {
            for index in users.remove(word.as_str()).unwrap_or_default() {
                distances.entry(index).or_insert_with(|| {
                    queue.extend(
                        defined_names(&own.units[index]).into_iter().map(|word| (word, distance + 1)),
                    );
                    distance
                });
            }
            reached.entry(word).or_insert(distance);
        }
        let by_place: FxHashMap<Location, u32> =
            distances.into_iter().map(|(index, distance)| (own.units[index].location(), distance)).collect();
        let constraint = |name: &'_ String| Some((name.clone(), *reached.get(&constraint_word(name))?));
        let constraints: Vec<(String, u32)> = md.constraints.keys().filter_map(constraint).collect();
        let mut known = FxHashMap::default();
        Touched::collect(md, &constraints, |span| {
            *known.entry(span).or_insert_with(|| by_place.get(&Location::of_span(port, span)).copied())
        })
    }

    fn collect(
        md: &Description,
        constraints: &[(String, u32)],
        mut distance_of: impl FnMut(Span) -> Option<u32>,
    ) -> Touched {
        let (mut touched, mut names) = (Touched::default(), Vec::new());
        for (icode, pattern) in md.numbered_patterns() {
            // An operand names its constraints with nothing between them.
            let has = |name: &str| {
                md.operands(pattern).operands.iter().any(|it| md.pool[it.constraint].contains(name))
            };
            let through_constraints =
                constraints.iter().filter(|(name, _)| has(name)).map(|&(_, distance)| distance);
            if let Some(distance) = through_constraints.chain(distance_of(pattern.span)).min() {
                touched.by_distance.entry(distance).or_default().push(icode);
                names.push((distance, pattern.spelled_name));
            }
        }
        for rewrite in md.splits.iter().chain(&md.peephole2s) {
            if let Some(distance) = distance_of(rewrite.span) {
                touched.rewrites.push(rewrite.span);
                names.push((distance, rewrite.spelled_name));
            }
        }
        touched.rewrites.sort_unstable();
        touched.rewrites.dedup();
        names.sort_by_key(|&(distance, _)| distance);
        let mut seen = FxHashSet::default();
        touched.names = names
            .into_iter()
            .filter(|&(_, name)| seen.insert(name))
            .map(|(_, name)| md.pool[name].into())
            .collect();
        touched
    }

    /// Iterators make several of one definition.
    pub fn patterns(&self) -> usize {
        self.by_distance.values().map(Vec::len).sum::<usize>() + self.rewrites.len()
    }

    pub(crate) fn nearest(&self) -> &[Icode] {
        self.by_distance.values().next().map_or(&[], Vec::as_slice)
    }

    pub fn aim(&self) -> Aim {
        let (mut patterns, mut shares) = (Vec::new(), SHARES_OF_NEAREST.max(self.patterns()));
        for icodes in self.by_distance.values() {
            patterns.extend(icodes.repeat(shares.div_ceil(icodes.len())));
            shares = shares.div_ceil(FALL_OFF);
        }
        patterns.sort_unstable();
        Aim { patterns, rewrites: self.rewrites.clone(), operands: Vec::new() }
    }
}
