//! Decision trees over variants.
//!
//! Where several rules fit a statement, GCC's choice follows from how its tree happens to merge them, which is
//! not always the order of the file. So this tree merges and orders its tests as GCC's does.

use crate::{Name, Operator, Pattern, PredicateId, Rules, Shape, Variant};

/// Operands are numbered as they are met: 0 is the whole, and each operation that fits adds its own.
pub(crate) type Slot = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    /// The first use of a capture.
    Anything,
    Same {
        other: Slot,
        by_value: bool,
    },
    /// `is_condition` of a `cond`, where GCC 12 lets a comparison stand in place.
    Operation {
        operator: Operator,
        arity: usize,
        is_condition: bool,
    },
    Predicate(PredicateId),
    /// An index into [`Decision::ends`].
    End(usize),
}

pub(crate) struct Node {
    pub slot: Slot,
    pub test: Test,
    pub next: Vec<Node>,
    /// The first end that needed it.
    pub end: usize,
    /// Which part of that end's pattern it tests, in preorder.
    pub part: usize,
}

pub(crate) struct End {
    pub variant: Variant,
    /// By capture; `None` for one that only the result sets.
    pub slots: Vec<Option<Slot>>,
    /// The operands with `:s`.
    pub single_uses: Vec<Slot>,
}

#[derive(Default)]
pub(crate) struct Decision {
    pub first: Vec<Node>,
    pub ends: Vec<End>,
}

/// The tests of one variant.
struct Path<'a> {
    rules: &'a Rules,
    steps: Vec<(Slot, Test, usize)>,
    slots: Vec<Option<Slot>>,
    single_uses: Vec<Slot>,
    slot_count: usize,
    part_count: usize,
}

impl Path<'_> {
    fn add(&mut self, pattern: &Pattern, slot: Slot, is_condition: bool) {
        let (part, mut is_tested) = (self.part_count, false);
        self.part_count += 1;
        for capture in &pattern.captures {
            is_tested = self.slots[capture.index].is_some();
            let other = *self.slots[capture.index].get_or_insert(slot);
            self.steps.extend(is_tested.then_some((
                slot,
                Test::Same { other, by_value: capture.by_value },
                part,
            )));
        }
        match &pattern.shape {
            Shape::Predicate(id) => self.steps.push((slot, Test::Predicate(*id), part)),
            &Shape::Operation { name: Name::Fixed(operator), flags, ref operands } => {
                self.steps.push((
                    slot,
                    Test::Operation { operator, arity: operands.len(), is_condition },
                    part,
                ));
                self.single_uses.extend((flags.wants_single_use && slot != 0).then_some(slot));
                let (first, is_cond) = (self.slot_count, self.rules.vocabulary.name(operator) == "COND_EXPR");
                self.slot_count += operands.len();
                for (index, operand) in operands.iter().enumerate() {
                    self.add(operand, first + index, is_cond && index == 0);
                }
            }
            _ => self.steps.extend((!is_tested).then_some((slot, Test::Anything, part))),
        }
    }
}

impl Decision {
    pub fn new(rules: &Rules, variants: impl IntoIterator<Item = Variant>) -> Decision {
        let mut decision = Decision::default();
        for variant in variants {
            let slots = vec![None; rules.get(variant.rule).captures.len()];
            let mut path = Path {
                rules,
                steps: Vec::new(),
                slots,
                single_uses: Vec::new(),
                slot_count: 1,
                part_count: 0,
            };
            path.add(&variant.pattern, 0, false);
            let end = decision.ends.len();
            decision.ends.push(End { variant, slots: path.slots, single_uses: path.single_uses });
            let mut nodes = &mut decision.first;
            for (slot, test, part) in path.steps.into_iter().chain([(0, Test::End(end), 0)]) {
                let index = shared(nodes, slot, test, &decision.ends).unwrap_or_else(|| {
                    nodes.push(Node { slot, test, next: Vec::new(), end, part });
                    nodes.len() - 1
                });
                nodes = &mut nodes[index].next;
            }
        }
        put_in_order(&mut decision.first);
        decision
    }
}

/// A node that the newest end can share. A test that accepts anything keeps later rules from joining the nodes
/// of earlier ones, unless it belongs to the newest rule itself.
fn shared(nodes: &[Node], slot: Slot, test: Test, ends: &[End]) -> Option<usize> {
    let rule_of = |node: &Node| ends[node.end].variant.rule;
    let index = nodes.iter().rposition(|node| node.slot == slot && node.test == test)?;
    if test == Test::Anything {
        return Some(index).filter(|index| index + 1 == nodes.len());
    }
    let barrier = nodes[index..].iter().filter(|node| node.test == Test::Anything).map(rule_of).max();
    let is_barred = barrier.is_some_and(|barrier| {
        barrier > rule_of(&nodes[index]) && Some(barrier) != ends.last().map(|end| end.variant.rule)
    });
    (!is_barred).then_some(index)
}

/// Between two captures, operations are tried first, then codes without operands, `match`es with operands, and
/// the rest.
fn put_in_order(nodes: &mut [Node]) {
    for run in nodes.split_mut(|node| matches!(node.test, Test::Anything | Test::Same { .. })) {
        run.sort_by_key(|node| match node.test {
            Test::Operation { operator: Operator::Predicate(_), arity: 1.., .. } => 2,
            Test::Operation { arity: 0, .. } => 1,
            Test::Operation { .. } => 0,
            _ => 3,
        });
    }
    nodes.iter_mut().for_each(|node| put_in_order(&mut node.next));
}
