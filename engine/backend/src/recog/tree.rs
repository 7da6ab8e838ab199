//! The decision tree. It must answer as trying each rule in order would.
//!
//! A node asks what the first rule that can still match needs to know next, and the answer narrows all the
//! rules at once. So nothing is asked twice, nothing is undone, and C++ runs only for a rule whose structure
//! has matched. The whole tree would be enormous: an edge is worked out when an insn first takes it, and
//! nodes with the same rules left are merged.

use indexmap::IndexSet;
use insnfuzz_md::Symbol;
use insnfuzz_rtl::{Icode, Mode, Rtx};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::compile::Parts;
use super::edges::Edges;
use super::rules::{Position, Rules, Subjects, Test};
use super::state::{Probe, Row, Sieve};
use super::{Recognized, Request};
use crate::runtime::Fragment;
use crate::{Engine, Fault, PredicateId};

/// Past this the tree is dropped and grows again, so that a long campaign stays in bounded memory.
const MAX_BYTES: usize = 128 << 20;

/// With its share of vacant slots.
const BYTES_PER_EDGE: usize = 24;

/// A step through the tree takes as long as so many of the evaluator's.
const WORK_PER_NODE: u64 = 4;

pub(super) type NodeId = u32;

/// It has all the rules, and asks for the shape of the whole pattern.
pub(super) const ROOT: NodeId = 0;

/// `parent` has been looked at, and its code or length tested, before any rule asks for a part of it.
#[derive(Clone, Copy, Default)]
pub(super) enum Action {
    Shape {
        at: Position,
        parent: Position,
        index: u16,
    },
    Length {
        at: Position,
        parent: Position,
        index: u16,
    },
    /// Its edges go by the integer's place among `values`, and all other integers share the one after those.
    Integer {
        at: Position,
        field: u8,
        wide: bool,
        values: u32,
    },
    Predicate {
        at: Position,
        predicate: PredicateId,
        mode: Mode,
    },
    Duplicate {
        at: Position,
        original: Position,
        parent: Position,
        index: u16,
    },
    ClobbersAllowed,
    Clause {
        fragment: Fragment,
        layout: u32,
    },
    Fault(u32),
    Accept {
        icode: Icode,
        clobbers_to_add: u8,
        layout: u32,
    },
    #[default]
    Reject,
}

#[derive(Default)]
#[repr(align(64))]
pub(super) struct Node {
    pub action: Action,
    /// The answers that have been met, each with the node that it leads to.
    pub edges: Edges,
    pub visits: u32,
}

#[derive(Default)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    /// The sorted lists of integers that nodes test for.
    pub values: IndexSet<Box<[u64]>, FxBuildHasher>,
    /// The rows of each node.
    states: IndexSet<Box<[Row]>, FxBuildHasher>,
    sieves: FxHashMap<NodeId, Sieve>,
    bytes: usize,
    /// The rtx at each position that has been looked at. It is taken out during a walk, since a
    /// condition can start another.
    seen: Box<[Rtx]>,
    /// How many walks are under way.
    walks: u32,
    pub parts: Parts,
}

impl Tree {
    /// The place in `values` of the integers that some rows test for.
    fn tested_values(&mut self, rules: &Rules, rows: &[Row], probe: Probe) -> u32 {
        let value = |(_, test)| match test {
            Test::Integer { value, .. } if Probe::for_test(test) == probe => Some(value),
            _ => None,
        };
        let mut values: Vec<u64> =
            rows.iter().flat_map(|row| row.open_tests(rules)).filter_map(value).collect();
        values.sort_unstable();
        values.dedup();
        self.values.insert_full(values.into()).0 as u32
    }
}

#[derive(Default)]
pub(crate) struct Matcher {
    /// By [`Subjects`].
    pub(super) trees: [Tree; 2],
    pub(super) folded: FxHashMap<Symbol, Option<bool>>,
}

#[inline]
fn operands<'a>(rules: &'a Rules, seen: &'a [Rtx], layout: u32) -> impl ExactSizeIterator<Item = Rtx> {
    rules.layouts[layout as usize].iter().map(|at| seen[at.0 as usize])
}

impl Engine {
    #[inline(always)]
    pub(crate) fn search_tree(&mut self, request: Request) -> Result<Option<Recognized>, Fault> {
        self.search(Subjects::Insns, request)
    }

    /// A split that matches leaves its operands in `recog_data`.
    #[inline(always)]
    pub(crate) fn search(
        &mut self,
        subjects: Subjects,
        request: Request,
    ) -> Result<Option<Recognized>, Fault> {
        match self.search_compiled(subjects, request) {
            Some(answer) => Ok(answer),
            None => self.walk(subjects, request),
        }
    }

    fn tree(&mut self, rules: &Rules) -> &mut Tree {
        &mut self.matcher.trees[rules.subjects as usize]
    }

    #[inline(never)]
    fn walk(&mut self, subjects: Subjects, request: Request) -> Result<Option<Recognized>, Fault> {
        let port = self.port.clone();
        let rules = port.rules(subjects);
        let mut seen = std::mem::take(&mut self.tree(rules).seen);
        if seen.is_empty() {
            seen = vec![Rtx::NULL; rules.places.len()].into();
        }
        seen[Position::ROOT.0 as usize] = request.pattern;
        self.tree(rules).walks += 1;
        let result = self.descend(rules, &mut seen, request);
        let tree = self.tree(rules);
        (tree.walks, tree.seen) = (tree.walks - 1, seen);
        if tree.bytes > MAX_BYTES && tree.walks == 0 {
            *tree = Tree::default();
        }
        result
    }

    #[inline(always)]
    fn descend(
        &mut self,
        rules: &Rules,
        seen: &mut [Rtx],
        request: Request,
    ) -> Result<Option<Recognized>, Fault> {
        let is_settling = self.tree(rules).parts.count_walk();
        let (mut node, mut answer) = (ROOT, self.shape(request.pattern).key());
        let mut key = answer as u32;
        loop {
            node = match self.tree(rules).nodes.get(node as usize).and_then(|node| node.edges.get(key)) {
                Some(target) => target,
                None => self.grow(rules, node, key, answer),
            };
            let action = self.tree(rules).nodes[node as usize].action;
            if is_settling {
                let visits = &mut self.tree(rules).nodes[node as usize].visits;
                *visits = visits.saturating_add(1);
                self.runtime.machine.budget.earn(WORK_PER_NODE);
            }
            let words = self.rtl.words();
            let word = |at: Position, index: usize| words[seen[at.0 as usize].word_index() + 1 + index];
            let part = |parent, index: u16| Rtx::from_address(word(parent, index.into()));
            answer = match action {
                Action::Shape { at, parent, index } => {
                    seen[at.0 as usize] = part(parent, index);
                    self.shape(seen[at.0 as usize]).key()
                }
                Action::Length { at, parent, index } => {
                    seen[at.0 as usize] = part(parent, index);
                    u64::from(words[seen[at.0 as usize].word_index()] as u32)
                }
                Action::Integer { at, field, wide, values } => {
                    answer = word(at, field.into()) & if wide { u64::MAX } else { u32::MAX.into() };
                    let values = &self.tree(rules).values[values as usize];
                    key = values.binary_search(&answer).unwrap_or(values.len()) as u32;
                    continue;
                }
                Action::Predicate { at, predicate, mode } => {
                    match self.holds(predicate, seen[at.0 as usize], mode) {
                        Ok(holds) => holds.into(),
                        Err(_) => return self.weigh_fault(rules, node, request),
                    }
                }
                Action::Duplicate { original, parent, index, .. } => {
                    self.rtl.equal(part(parent, index), seen[original.0 as usize]).into()
                }
                Action::ClobbersAllowed => request.allows_clobbers.into(),
                Action::Clause { fragment, layout } => {
                    self.run_clause(fragment, operands(rules, seen, layout), request.insn)?.into()
                }
                Action::Fault(index) => return Err(rules.faults[index as usize].clone()),
                Action::Accept { icode, clobbers_to_add, layout } => {
                    if rules.subjects == Subjects::Splits {
                        self.publish_operands(operands(rules, seen, layout));
                    }
                    return Ok(Some(Recognized { icode, clobbers_to_add }));
                }
                Action::Reject => return Ok(None),
            };
            key = answer as u32;
        }
    }

    /// Whether a predicate's fault counts depends on the rest of its pattern, so the plain matcher takes over.
    #[cold]
    fn weigh_fault(
        &mut self,
        rules: &Rules,
        node: NodeId,
        request: Request,
    ) -> Result<Option<Recognized>, Fault> {
        let rows = &self.tree(rules).states[node as usize];
        let candidates: Vec<_> = rows.iter().map(|row| rules.rules[row.rule as usize].result.icode).collect();
        match rules.subjects {
            Subjects::Insns => self.search_among(candidates.into_iter(), request),
            Subjects::Splits => self.split_among(candidates.into_iter(), request),
        }
    }

    /// Works out the edge that leaves `source` for an answer, and gives its target.
    #[cold]
    #[inline(never)]
    fn grow(&mut self, rules: &Rules, source: NodeId, key: u32, answer: u64) -> NodeId {
        let rows = self.rows_after(rules, source, answer);
        let rows = self.with_first_folded(rules, rows);
        // Folding runs C++, which may have come this way too.
        if let Some(target) = self.tree(rules).nodes[source as usize].edges.get(key) {
            return target;
        }
        let target = self.tree(rules).states.get_index_of(&rows[..]).unwrap_or_else(|| {
            let (action, tree) = (self.action_for(rules, &rows), self.tree(rules));
            // The set's own entry is about the size of four rows.
            tree.bytes += size_of_val(&rows[..]) + 4 * size_of::<Row>() + size_of::<Node>();
            tree.nodes.push(Node { action, ..Node::default() });
            tree.states.insert_full(rows.into()).0
        }) as NodeId;
        let tree = self.tree(rules);
        tree.nodes[source as usize].edges.insert(key, target);
        tree.bytes += BYTES_PER_EDGE;
        tree.parts.count_growth();
        target
    }

    fn rows_after(&mut self, rules: &Rules, source: NodeId, key: u64) -> Vec<Row> {
        let Tree { nodes, states, sieves, bytes, .. } = self.tree(rules);
        if states.is_empty() {
            nodes.push(Node::default());
            states.insert((0..rules.rules.len() as u32).map(Row::start).collect());
        }
        let rows = &states[source as usize];
        let probe = match source {
            ROOT => Probe::Shape(Position::ROOT),
            _ => Probe::for_test(rows[0].next_test(rules).expect("a node with edges has a test")),
        };
        if rows.len() >= Sieve::WORTHWHILE_ROWS && matches!(probe, Probe::Shape(_)) {
            sieves.entry(source).or_insert_with(|| {
                *bytes += size_of_val(&**rows) / 2;
                Sieve::new(rules, rows, probe)
            });
        }
        let tree = &self.matcher.trees[rules.subjects as usize];
        let rows = &tree.states[source as usize];
        match tree.sieves.get(&source) {
            Some(sieve) => self.narrow(rules, sieve.sift(rows, key), probe, key),
            None => self.narrow(rules, rows.iter().copied(), probe, key),
        }
    }

    /// Folding a condition means compiling it, so a rule's is left alone until the rule comes first.
    fn with_first_folded(&mut self, rules: &Rules, mut rows: Vec<Row>) -> Vec<Row> {
        match (0..rows.len()).find_map(|index| Some((index, self.fold_row(rules, rows[index])?))) {
            Some((_, row)) if row.next_test(rules).is_none() => rows = vec![row],
            Some((index, row)) => drop(rows.splice(..=index, [row])),
            None => rows.clear(),
        }
        rows
    }

    /// The row without the clauses that the flags make true, or `None` if it cannot match.
    fn fold_row(&mut self, rules: &Rules, mut row: Row) -> Option<Row> {
        let (md, icode) = (self.port.md.clone(), rules.rules[row.rule as usize].result.icode);
        let condition = match rules.subjects {
            Subjects::Insns => &md.pattern(icode).condition,
            Subjects::Splits => &md.splits[icode.index()].condition,
        };
        if !self.may_be_true(condition) {
            return None;
        }
        loop {
            match row.next_test(rules) {
                Some(Test::Never) => return None,
                Some(Test::Clause { clause, .. })
                    if self.fold(rules.clauses[clause as usize]) == Some(true) =>
                {
                    row = row.passing(1)
                }
                _ => return Some(row),
            }
        }
    }

    fn action_for(&mut self, rules: &Rules, rows: &[Row]) -> Action {
        let Some(row) = rows.first() else { return Action::Reject };
        let step = |at| (rules.place(at).parent, rules.place(at).index);
        match row.next_test(rules) {
            None => {
                let rule = &rules.rules[row.rule as usize];
                Action::Accept {
                    icode: rule.result.icode,
                    clobbers_to_add: rule.result.clobbers_to_add,
                    layout: rule.layout,
                }
            }
            Some(Test::Rtx { at, .. } | Test::Operator { at, .. } | Test::Look { at }) => {
                let (parent, index) = step(at);
                Action::Shape { at, parent, index }
            }
            Some(Test::Length { at, .. }) => {
                let (parent, index) = step(at);
                Action::Length { at, parent, index }
            }
            Some(test @ Test::Integer { at, field, wide, .. }) => {
                let values = self.tree(rules).tested_values(rules, rows, Probe::for_test(test));
                Action::Integer { at, field, wide, values }
            }
            Some(Test::Predicate { at, predicate, mode }) => Action::Predicate { at, predicate, mode },
            Some(Test::Duplicate { at, original }) => {
                let (parent, index) = step(at);
                Action::Duplicate { at, original, parent, index }
            }
            Some(Test::ClobbersAllowed) => Action::ClobbersAllowed,
            Some(Test::Clause { clause, layout }) => {
                Action::Clause { fragment: self.port.clause_fragment(rules.clauses[clause as usize]), layout }
            }
            Some(Test::Fault(index)) => Action::Fault(index),
            Some(Test::Never) => Action::Reject,
        }
    }
}
