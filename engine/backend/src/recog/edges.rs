//! The edges of the decision tree, in one open hash table.

pub(super) type NodeId = u32;

/// An edge carries what its target does, so that a step through the tree reads one entry.
#[derive(Clone, Copy)]
pub(super) struct Edge<Action> {
    pub key: u64,
    pub source: NodeId,
    pub target: NodeId,
    pub action: Action,
}

pub(super) struct Edges<Action> {
    slots: Box<[Edge<Action>]>,
    count: usize,
}

const VACANT: NodeId = NodeId::MAX;

/// A collision costs a mispredicted branch, so most slots stay vacant.
const SLOTS_PER_EDGE: usize = 3;

impl<Action: Copy + Default> Default for Edges<Action> {
    fn default() -> Self {
        Self::with_slots(1 << 12)
    }
}

impl<Action: Copy + Default> Edges<Action> {
    fn with_slots(slots: usize) -> Self {
        let vacant = Edge { key: 0, source: VACANT, target: VACANT, action: Action::default() };
        Self { slots: vec![vacant; slots].into(), count: 0 }
    }

    /// The slot of the edge, or the vacant one where it belongs.
    #[inline(always)]
    fn find(&self, source: NodeId, key: u64) -> Result<usize, usize> {
        let mask = self.slots.len() - 1;
        let mut index = ((key ^ u64::from(source) << 26).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize;
        loop {
            index &= mask;
            match &self.slots[index] {
                edge if edge.key == key && edge.source == source => return Ok(index),
                Edge { source: VACANT, .. } => return Err(index),
                _ => index += 1,
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, source: NodeId, key: u64) -> Option<&Edge<Action>> {
        self.find(source, key).ok().map(|index| &self.slots[index])
    }

    pub fn insert(&mut self, edge: Edge<Action>) {
        if self.count * SLOTS_PER_EDGE >= self.slots.len() {
            let old = std::mem::replace(self, Self::with_slots(self.slots.len() * 2));
            old.slots.iter().filter(|edge| edge.source != VACANT).for_each(|&edge| self.insert(edge));
        }
        let (Ok(index) | Err(index)) = self.find(edge.source, edge.key);
        self.slots[index] = edge;
        self.count += 1;
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.slots)
    }
}
