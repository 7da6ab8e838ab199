//! The edges that leave one node of the decision tree.
//!
//! Each node has a hash table of its own, so that similar insns read the same few cache lines. A large port's tree
//! has millions of edges.

use smallvec::{SmallVec, smallvec};

use super::tree::NodeId;

type Edge = (u32, NodeId);

const VACANT: Edge = (0, NodeId::MAX);

/// So many slots fit in the node itself.
const INLINE: usize = 4;

pub(super) struct Edges {
    slots: SmallVec<[Edge; INLINE]>,
    count: u32,
}

impl Default for Edges {
    fn default() -> Self {
        Self { slots: smallvec![VACANT; INLINE], count: 0 }
    }
}

impl Edges {
    /// The slot of the edge, or the vacant one where it belongs.
    #[inline(always)]
    fn find(&self, key: u32) -> (usize, Edge) {
        let (slots, mut index) =
            (&self.slots[..], (u64::from(key).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize);
        loop {
            index &= slots.len() - 1;
            if slots[index].0 == key || slots[index].1 == VACANT.1 {
                return (index, slots[index]);
            }
            index += 1;
        }
    }

    #[inline(always)]
    pub fn get(&self, key: u32) -> Option<NodeId> {
        Some(self.find(key).1.1).filter(|&target| target != VACANT.1)
    }

    /// The key must be new.
    pub fn insert(&mut self, key: u32, target: NodeId) {
        if 2 * self.count as usize >= self.slots.len() {
            let larger = Self { slots: smallvec![VACANT; 2 * self.slots.len()], count: 0 };
            std::mem::replace(self, larger).iter().for_each(|(key, target)| self.insert(key, target));
        }
        let index = self.find(key).0;
        (self.slots[index], self.count) = ((key, target), self.count + 1);
    }

    pub fn iter(&self) -> impl Iterator<Item = Edge> {
        self.slots.iter().copied().filter(|edge| edge.1 != VACANT.1)
    }

    pub fn len(&self) -> usize {
        self.count as usize
    }
}
