//! The busy parts of a decision tree as routines, which the evaluator then turns into machine code.
//!
//! A routine has the edges that the tree had when it was written. For any other it says where it missed, and
//! the tree is walked instead; a part that misses often is written again. So a routine is never wrong, only
//! incomplete.

use std::collections::{BTreeMap, BinaryHeap};

use insnfuzz_cxx::{Evaluate, FunctionId, Host, Label, Routine, Scalar, Value};
use insnfuzz_rtl::{Code, Icode, Mode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::rules::{Position, Rules, Subjects};
use super::tree::{Action, Node, NodeId, ROOT};
use super::{Recognized, Request};
use crate::helper::Word;
use crate::predicate::{Shape, code_of, field_of, mode_of, shape_of};
use crate::{Engine, Fault};

/// A routine returns a pattern with its missing clobbers above it, or one of these.
const NO_MATCH: u64 = 1 << 62;
/// With the first node of the part.
const MISSED: u64 = 1 << 63;

const EDGES_PER_PART: usize = 800;

/// So many misses are borne before a part is first written.
const MISSES: u32 = 64;
/// The first part gets the nodes that so many walks have visited most.
const WALKS_AT_FIRST: u32 = 4096;

/// So few shapes are told apart by comparing code and mode at once.
const FEW_SHAPES: usize = 4;

#[derive(Default)]
pub(super) struct Parts {
    root: Option<FunctionId>,
    by_first_node: FxHashMap<NodeId, Part>,
    /// Rises with each walk, and falls with each new edge.
    calm: u32,
    edges: u32,
}

/// While more than one walk in so many adds an edge, as with a fuzzer's insns, routines would mostly miss.
const WALKS_PER_NEW_EDGE: u32 = 256;

impl Parts {
    /// A fuzzer can stay in one corner of a large tree for a while.
    #[inline]
    fn calm_to_write(&self) -> u32 {
        self.edges.max(4 * WALKS_PER_NEW_EDGE)
    }

    /// Says whether the tree has all but stopped growing.
    #[inline]
    pub fn count_walk(&mut self) -> bool {
        self.calm = (self.calm + 1).min(2 * self.calm_to_write());
        self.calm >= self.calm_to_write()
    }

    pub fn count_growth(&mut self) {
        self.edges += 1;
        self.calm = self.calm.saturating_sub(WALKS_PER_NEW_EDGE);
    }
}

#[derive(Default)]
struct Part {
    routine: Option<FunctionId>,
    misses: u32,
    versions: u32,
}

impl Engine {
    /// The answer of the routines, if they have one.
    #[inline(always)]
    pub(super) fn search_compiled(
        &mut self,
        subjects: Subjects,
        request: Request,
    ) -> Option<Option<Recognized>> {
        if !self.machine().runs_machine_code() {
            return None;
        }
        let word = match self.matcher.trees[subjects as usize].parts.root {
            Some(root) => {
                let arguments = [request.pattern.word(), request.insn.word(), request.allows_clobbers.into()];
                // The walk meets the fault again, and knows what it counts for.
                Evaluate::call(self, root, &arguments).ok()?
            }
            None => MISSED | u64::from(ROOT),
        };
        match word {
            ..NO_MATCH => {
                Some(Some(Recognized { icode: Icode(word as u32), clobbers_to_add: (word >> 32) as u8 }))
            }
            NO_MATCH => Some(None),
            _ => {
                self.count_miss(subjects, word as NodeId);
                None
            }
        }
    }

    #[inline(never)]
    fn count_miss(&mut self, subjects: Subjects, first: NodeId) {
        let tree = &mut self.matcher.trees[subjects as usize];
        // The tree may have been dropped while its routine ran.
        let is_growing =
            tree.parts.calm < tree.parts.calm_to_write() && !self.runtime.machine.budget.is_eager();
        if is_growing || first as usize >= tree.nodes.len() {
            return;
        }
        let usual = if tree.parts.root.is_some() { MISSES } else { WALKS_AT_FIRST };
        let part = tree.parts.by_first_node.entry(first).or_default();
        part.misses = part.misses.saturating_add(1);
        if self.runtime.machine.budget.is_due(part.misses, usual, part.versions) {
            (part.misses, part.versions) = (0, part.versions + 1);
            self.write_part(subjects, first);
        }
    }

    /// The routine for the part that starts at `first`. A new one always misses.
    fn part(&mut self, subjects: Subjects, first: NodeId) -> FunctionId {
        let part = self.matcher.trees[subjects as usize].parts.by_first_node.entry(first).or_default();
        *part.routine.get_or_insert_with(|| {
            let (mut code, []) = Routine::new();
            code.finish(MISSED | u64::from(first));
            self.runtime.machine.add_routine(code.never_inlined())
        })
    }

    #[cold]
    fn write_part(&mut self, subjects: Subjects, first: NodeId) {
        let (port, (mut code, parameters)) = (self.port.clone(), Routine::new());
        let missed = code.label();
        let mut writer = Writer {
            rules: port.rules(subjects),
            engine: self,
            subjects,
            code,
            parameters,
            missed,
            variables: FxHashMap::default(),
            arrivals: FxHashMap::default(),
            loaded: FxHashSet::default(),
        };
        writer.part(first);
        let (code, routine) = (writer.code.never_inlined(), self.part(subjects, first));
        self.machine().replace_routine(routine, code);
        if first == ROOT {
            self.matcher.trees[subjects as usize].parts.root = Some(routine);
        }
    }
}

struct Writer<'a> {
    engine: &'a mut Engine,
    rules: &'a Rules,
    subjects: Subjects,
    code: Routine,
    /// The pattern, the insn, and whether clobbers may be missing.
    parameters: [Value; 3],
    missed: Label,
    variables: FxHashMap<Position, Value>,
    /// For each node that is jumped to, its label and the positions that every way there has loaded.
    arrivals: FxHashMap<NodeId, (Label, FxHashSet<Position>)>,
    loaded: FxHashSet<Position>,
}

impl Writer<'_> {
    fn tree(&self) -> &super::tree::Tree {
        &self.engine.matcher.trees[self.subjects as usize]
    }

    fn part(&mut self, first: NodeId) {
        let members = self.busiest_nodes(first);
        let mut order = Vec::new();
        self.visit(first, &members, &mut FxHashSet::default(), &mut order);
        self.label(first);
        for &node in order.iter().rev() {
            let Some((label, loaded)) = self.arrivals.remove(&node) else { continue };
            self.code.place(label);
            self.loaded = loaded;
            if !members.contains(&node) {
                let result = self.code.call(self.engine.part(self.subjects, node), &self.parameters);
                self.code.finish(result);
            } else if self.node(node).is_err() {
                self.code.jump(self.missed);
            }
        }
        self.code.place(self.missed);
        self.code.finish(MISSED | u64::from(first));
    }

    /// They hang together, and the leaves below them are among them.
    fn busiest_nodes(&self, first: NodeId) -> FxHashSet<NodeId> {
        let (nodes, mut members) = (&self.tree().nodes, FxHashSet::default());
        let (mut pending, mut room) = (BinaryHeap::from([(0, first)]), EDGES_PER_PART);
        while let Some((_, node)) = pending.pop() {
            let edges = &nodes[node as usize].edges;
            if (node == first || edges.len() <= room) && members.insert(node) {
                room = room.saturating_sub(edges.len());
                pending.extend(edges.iter().map(|(_, target)| (nodes[target as usize].visits, target)));
            }
        }
        members
    }

    /// Lists each node after all that it leads to, so that the reverse has no jump backwards.
    fn visit(
        &self,
        node: NodeId,
        members: &FxHashSet<NodeId>,
        seen: &mut FxHashSet<NodeId>,
        order: &mut Vec<NodeId>,
    ) {
        if !seen.insert(node) {
            return;
        }
        if members.contains(&node) {
            let nodes = &self.tree().nodes;
            let mut targets: Vec<NodeId> = nodes[node as usize].edges.iter().map(|edge| edge.1).collect();
            targets.sort_by_key(|&target| nodes[target as usize].visits);
            targets.into_iter().for_each(|target| self.visit(target, members, seen, order));
        }
        order.push(node);
    }

    fn label(&mut self, node: NodeId) -> Label {
        let (label, loaded) =
            self.arrivals.entry(node).or_insert_with(|| (self.code.label(), self.loaded.clone()));
        loaded.retain(|position| self.loaded.contains(position));
        *label
    }

    fn at(&mut self, position: Position) -> Value {
        match position {
            Position::ROOT => return self.parameters[0],
            Position::NOWHERE => return 0.into(),
            _ => {}
        }
        let variable = *self.variables.entry(position).or_insert_with(|| self.code.variable());
        if self.loaded.insert(position) {
            let place = self.rules.place(position);
            let parent = self.at(place.parent);
            let part = field_of(&mut self.code, parent, place.index.into());
            self.code.set(variable, part);
        }
        variable
    }

    fn node(&mut self, node: NodeId) -> Result<(), Fault> {
        let key = match self.tree().nodes[node as usize].action {
            _ if node == ROOT => return self.shape(node, Position::ROOT),
            Action::Shape { at, .. } => return self.shape(node, at),
            Action::Length { at, .. } => {
                let vector = self.at(at);
                self.code.load(Scalar::U32, vector, 0)
            }
            Action::Integer { at, field, wide, .. } => {
                let x = self.at(at);
                self.code.load(if wide { Scalar::U64 } else { Scalar::U32 }, x, 8 * (1 + u32::from(field)))
            }
            Action::Predicate { at, predicate, mode } => {
                let (routine, x) = (self.engine.predicate_routine(predicate, Some(mode))?, self.at(at));
                self.code.call(routine, &[x])
            }
            Action::Duplicate { at, original, .. } => {
                let (routine, both) = (self.engine.equality_routine()?, [self.at(at), self.at(original)]);
                self.code.call(routine, &both)
            }
            Action::ClobbersAllowed => self.parameters[2],
            Action::Clause { fragment, layout } => {
                let function = self.engine.function_of(fragment)?;
                self.publish(layout)?;
                self.code.call(function, &[self.parameters[1]])
            }
            Action::Accept { icode, clobbers_to_add, layout } => {
                if self.subjects == Subjects::Splits {
                    self.publish(layout)?;
                }
                self.code.finish(u64::from(icode.0) | u64::from(clobbers_to_add) << 32);
                return Ok(());
            }
            Action::Reject => {
                self.code.finish(NO_MATCH);
                return Ok(());
            }
            Action::Fault(index) => return Err(self.rules.faults[index as usize].clone()),
        };
        let Node { action, ref edges, .. } = self.tree().nodes[node as usize];
        let (cases, default): (Vec<_>, _) = match action {
            Action::Integer { values, .. } => {
                let values = &self.tree().values[values as usize];
                (
                    values.iter().zip(0..).map(|(&value, key)| (value, edges.get(key))).collect(),
                    edges.get(values.len() as u32),
                )
            }
            _ => (edges.iter().map(|(key, target)| (key.into(), Some(target))).collect(), None),
        };
        let mut label = |target: Option<NodeId>| target.map_or(self.missed, |target| self.label(target));
        let (default, cases) = (
            label(default),
            cases.into_iter().map(|(value, target)| (value, label(target))).collect::<Vec<_>>(),
        );
        self.code.switch(key, cases, default);
        Ok(())
    }

    fn shape(&mut self, node: NodeId, at: Position) -> Result<(), Fault> {
        let x = self.at(at);
        // For each code and mode, where an operand goes that is usable, and one that is not.
        let mut ways: BTreeMap<u8, BTreeMap<u16, [Label; 2]>> = BTreeMap::new();
        for (key, target) in self.tree().nodes[node as usize].edges.iter().collect::<Vec<_>>() {
            let (Shape { code, mode, unusable }, label) = (Shape::of_key(key.into()), self.label(target));
            ways.entry(code.0).or_default().entry(mode.0).or_insert([self.missed; 2])
                [usize::from(unusable)] = label;
        }
        let (mut registers, mut leading_on) = (Vec::new(), BTreeMap::new());
        for (code, modes) in ways {
            let mut onward = |(mode, [usable, unusable]): (u16, [Label; 2])| {
                if Code(code) != Code::REG || usable == unusable {
                    return (u64::from(mode), usable);
                }
                let label = self.code.label();
                registers.push((label, Mode(mode), usable, unusable));
                (u64::from(mode), label)
            };
            leading_on.insert(u64::from(code), modes.into_iter().map(&mut onward).collect::<Vec<_>>());
        }
        if leading_on.values().map(Vec::len).sum::<usize>() <= FEW_SHAPES {
            let key = shape_of(&mut self.code, x);
            let cases = leading_on
                .iter()
                .flat_map(|(code, modes)| modes.iter().map(move |&(mode, label)| (code | mode << 16, label)));
            self.code.switch(key, cases, self.missed);
        } else {
            let labels: Vec<_> = leading_on.keys().map(|&code| (code, self.code.label())).collect();
            let code = code_of(&mut self.code, x);
            self.code.switch(code, labels.iter().copied(), self.missed);
            for ((_, label), modes) in labels.into_iter().zip(leading_on.into_values()) {
                self.code.place(label);
                let mode = mode_of(&mut self.code, x);
                self.code.switch(mode, modes, self.missed);
            }
        }
        for (label, mode, usable, unusable) in registers {
            self.code.place(label);
            if (0..self.engine.rtl.registers().first_pseudo).all(|regno| self.engine.is_usable(regno, mode)) {
                self.code.jump(usable);
                continue;
            }
            self.engine.write_register_test(&mut self.code, x, mode.word().into(), [usable, unusable])?;
        }
        Ok(())
    }

    fn publish(&mut self, layout: u32) -> Result<(), Fault> {
        let operands: Vec<Value> =
            self.rules.layouts[layout as usize].iter().map(|&at| self.at(at)).collect();
        self.engine.write_operands(&mut self.code, &operands)
    }
}
