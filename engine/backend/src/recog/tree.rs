//! The decision tree. It must answer as trying each rule in order would.
//!
//! A node asks what the first rule that can still match needs to know next, and the answer narrows all the
//! rules at once. So nothing is asked twice, nothing is undone, and C++ runs only for a rule whose structure
//! has matched. The whole tree would be enormous: an edge is worked out when an insn first takes it, and
//! nodes with the same rules left are merged.

use indexmap::IndexSet;
use insnfuzz_md::{Symbol, limits};
use insnfuzz_rtl::{Arena, Rtx};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::rules::{Place, Position, Rules, Test};
use super::state::{Probe, Row};
use super::{Recognized, Request};
use crate::runtime::Fragment;
use crate::{Engine, Fault, PredicateId};

/// Past this the tree is dropped and grows again, so that a long campaign stays in bounded memory.
const MAX_BYTES: usize = 64 << 20;

type NodeId = u32;

#[derive(Clone, Copy)]
enum Action {
    Shape { at: Position, place: Place },
    Length { at: Position, field: u16 },
    Integer { at: Position, field: u8, mask: u64 },
    Predicate { at: Position, predicate: PredicateId, mode: insnfuzz_rtl::Mode },
    Duplicate { place: Place, original: Place },
    ClobbersAllowed,
    Clause { fragment: Fragment, layout: u32 },
    Fault(u32),
    Accept { result: Recognized, layout: u32 },
    Reject,
}

#[derive(Clone, Copy)]
struct Edge {
    key: u64,
    target: NodeId,
}

/// An open hash table that is at most half full.
struct Edges {
    slots: Box<[Edge]>,
    count: u32,
}

impl Edges {
    const EMPTY: Edge = Edge { key: 0, target: NodeId::MAX };

    fn with_slots(slots: usize) -> Self {
        Self { slots: vec![Self::EMPTY; slots].into(), count: 0 }
    }

    /// The slot that holds `key`, or the empty one where it belongs.
    #[inline]
    fn slot(&self, key: u64) -> usize {
        let mask = self.slots.len() - 1;
        let mut index = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize & mask;
        while self.slots[index].key != key && self.slots[index].target != Self::EMPTY.target {
            index = (index + 1) & mask;
        }
        index
    }

    #[inline]
    fn get(&self, key: u64) -> Option<NodeId> {
        Some(self.slots[self.slot(key)].target).filter(|&target| target != Self::EMPTY.target)
    }

    fn insert(&mut self, edge: Edge) {
        if self.count as usize * 2 >= self.slots.len() {
            let old = std::mem::replace(self, Self::with_slots(self.slots.len() * 2));
            old.slots
                .iter()
                .filter(|edge| edge.target != Self::EMPTY.target)
                .for_each(|&edge| self.insert(edge));
        }
        self.slots[self.slot(edge.key)] = edge;
        self.count += 1;
    }
}

struct Node {
    action: Action,
    edges: Edges,
}

#[derive(Default)]
pub(crate) struct Matcher {
    nodes: Vec<Node>,
    /// The rows of each node.
    states: IndexSet<Box<[Row]>, FxBuildHasher>,
    bytes: usize,
    /// The rtx at each position that has been looked at. It is taken out during a search, since a
    /// condition can start another.
    seen: Box<[Rtx]>,
    /// How many searches are under way.
    searches: u32,
    operands: Vec<Rtx>,
    pub(super) folded: FxHashMap<Symbol, Option<bool>>,
}

impl Matcher {
    /// The operands of the last match, by number.
    #[inline]
    pub fn operands(&self) -> &[Rtx] {
        &self.operands
    }

    #[inline]
    pub(super) fn set_operands(&mut self, operands: impl Iterator<Item = (u8, Rtx)>) {
        self.operands.clear();
        for (number, x) in operands {
            if usize::from(number) >= self.operands.len() {
                self.operands.resize(usize::from(number) + 1, Rtx::NULL);
            }
            self.operands[usize::from(number)] = x;
        }
        debug_assert!(self.operands.len() <= limits::OPERANDS);
    }
}

/// The parent has been looked at, and its code and length tested, before any rule asks for this.
#[inline]
fn fetch(rtl: &Arena, seen: &[Rtx], place: Place) -> Rtx {
    let parent = seen[place.parent.0 as usize];
    match place.element {
        None if place.field == Place::ROOT.field => parent,
        None => rtl.xexp(parent, place.field.into()),
        Some(element) => rtl.xvecexp(parent, place.field.into(), element.into()),
    }
}

impl Engine {
    /// On a match without missing clobbers, [`Matcher::operands`] holds the operands.
    #[inline]
    pub(crate) fn search_tree(&mut self, request: Request) -> Result<Option<Recognized>, Fault> {
        let port = self.port.clone();
        let rules = port.rules();
        if self.matcher.nodes.is_empty() || self.matcher.searches == 0 && self.matcher.bytes > MAX_BYTES {
            self.plant(rules);
        }
        let mut seen = std::mem::take(&mut self.matcher.seen);
        if seen.is_empty() {
            seen = vec![Rtx::NULL; rules.places.len()].into();
        }
        seen[Position::ROOT.0 as usize] = request.pattern;
        self.matcher.searches += 1;
        let result = self.descend(rules, &mut seen, request);
        self.matcher.searches -= 1;
        self.matcher.seen = seen;
        result
    }

    #[inline]
    fn descend(
        &mut self,
        rules: &Rules,
        seen: &mut [Rtx],
        request: Request,
    ) -> Result<Option<Recognized>, Fault> {
        let mut node: NodeId = 0;
        loop {
            let rtl = &self.rtl;
            let key = match self.matcher.nodes[node as usize].action {
                Action::Shape { at, place } => {
                    let x = fetch(rtl, seen, place);
                    seen[at.0 as usize] = x;
                    self.shape(x).key()
                }
                Action::Length { at, field } => rtl.xveclen(seen[at.0 as usize], field.into()) as u64,
                Action::Integer { at, field, mask } => rtl.field(seen[at.0 as usize], field.into()) & mask,
                Action::Predicate { at, predicate, mode } => {
                    match self.holds(predicate, seen[at.0 as usize], mode) {
                        Ok(holds) => holds.into(),
                        Err(_) => return self.weigh_fault(rules, node, request),
                    }
                }
                Action::Duplicate { place, original } => {
                    rtl.equal(fetch(rtl, seen, place), fetch(rtl, seen, original)).into()
                }
                Action::ClobbersAllowed => request.allows_clobbers.into(),
                Action::Clause { fragment, layout } => {
                    self.gather(rules, seen, layout);
                    self.run_clause(fragment, request.insn)?.into()
                }
                Action::Fault(index) => return Err(rules.faults[index as usize].clone()),
                Action::Accept { result, layout } => {
                    self.gather(rules, seen, layout);
                    return Ok(Some(result));
                }
                Action::Reject => return Ok(None),
            };
            node = match self.matcher.nodes[node as usize].edges.get(key) {
                Some(target) => target,
                None => self.grow(rules, node, key),
            };
        }
    }

    #[inline]
    fn gather(&mut self, rules: &Rules, seen: &[Rtx], layout: u32) {
        let operands = rules.layouts[layout as usize]
            .iter()
            .map(|&(number, place)| (number, fetch(&self.rtl, seen, place)));
        self.matcher.set_operands(operands);
    }

    /// Whether a predicate's fault counts depends on the rest of its pattern, so the plain matcher takes over.
    #[cold]
    fn weigh_fault(
        &mut self,
        rules: &Rules,
        node: NodeId,
        request: Request,
    ) -> Result<Option<Recognized>, Fault> {
        let rows = &self.matcher.states[node as usize];
        let candidates: Vec<_> = rows.iter().map(|row| rules.rules[row.rule as usize].result.icode).collect();
        self.search_among(candidates.into_iter(), request)
    }

    #[cold]
    fn plant(&mut self, rules: &Rules) {
        self.matcher.nodes.clear();
        self.matcher.states.clear();
        self.matcher.bytes = 0;
        self.node_for(rules, (0..rules.rules.len() as u32).map(Row::start).collect());
    }

    #[cold]
    fn grow(&mut self, rules: &Rules, node: NodeId, key: u64) -> NodeId {
        let rows = &self.matcher.states[node as usize];
        let test = rows[0].next_test(rules).expect("a node with edges has a test");
        let target = self.node_for(rules, self.narrow(rules, rows, Probe::for_test(test), key));
        self.matcher.nodes[node as usize].edges.insert(Edge { key, target });
        self.matcher.bytes += 3 * size_of::<Edge>();
        target
    }

    fn node_for(&mut self, rules: &Rules, mut rows: Vec<Row>) -> NodeId {
        // Folding a condition means compiling it, so a rule's is left alone until the rule comes first.
        let first = (0..rows.len()).find_map(|index| Some((index, self.fold_row(rules, rows[index])?)));
        match first {
            Some((_, row)) if row.next_test(rules).is_none() => rows = vec![row],
            Some((index, row)) => drop(rows.splice(..=index, [row])),
            None => rows.clear(),
        }
        let (action, bytes) = (self.action_for(rules, rows.first().copied()), size_of_val(&rows[..]));
        let (index, new) = self.matcher.states.insert_full(rows.into());
        if new {
            self.matcher.nodes.push(Node { action, edges: Edges::with_slots(2) });
            self.matcher.bytes += bytes + 3 * size_of::<Node>();
        }
        index as NodeId
    }

    /// The row without the clauses that the flags make true, or `None` if it cannot match.
    fn fold_row(&mut self, rules: &Rules, mut row: Row) -> Option<Row> {
        if !self.may_match(rules.rules[row.rule as usize].result.icode) {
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

    fn action_for(&self, rules: &Rules, first: Option<Row>) -> Action {
        let Some(row) = first else { return Action::Reject };
        let rule = &rules.rules[row.rule as usize];
        match row.next_test(rules) {
            None => Action::Accept { result: rule.result, layout: rule.layout },
            Some(Test::Rtx { at, .. } | Test::Operator { at, .. } | Test::Look { at }) => {
                Action::Shape { at, place: rules.place(at) }
            }
            Some(Test::Length { at, field, .. }) => Action::Length { at, field },
            Some(Test::Integer { at, field, wide, .. }) => {
                Action::Integer { at, field, mask: if wide { u64::MAX } else { u32::MAX.into() } }
            }
            Some(Test::Predicate { at, predicate, mode }) => Action::Predicate { at, predicate, mode },
            Some(Test::Duplicate { at, original }) => {
                Action::Duplicate { place: rules.place(at), original: rules.place(original) }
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
