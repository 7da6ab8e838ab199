//! The order in which GCC nests a definition's iterators.
//!
//! GCC takes them as they lie in a libiberty hash table, so pattern order, and with it which of two
//! overlapping patterns wins, depends on that table's hash function, probing and growth.

/// The sizes that the table goes through: the largest prime below each power of two.
const SIZES: [usize; 22] = [
    13, 31, 61, 127, 251, 509, 1021, 2039, 4093, 8191, 16381, 32749, 65521, 131071, 262139, 524287, 1048573,
    2097143, 4194301, 8388593, 16777213, 33554393,
];

#[derive(Debug)]
pub(crate) struct SlotOrder {
    /// Hashes, in the order of insertion.
    hashes: Vec<u32>,
    slot_of_entry: Vec<usize>,
    occupied: Vec<bool>,
}

impl Default for SlotOrder {
    fn default() -> Self {
        Self { hashes: Vec::new(), slot_of_entry: Vec::new(), occupied: vec![false; SIZES[0]] }
    }
}

impl SlotOrder {
    /// Adds a name and returns its entry number.
    pub fn insert(&mut self, name: &str) -> usize {
        let count = self.hashes.len();
        if count * 4 >= self.occupied.len() * 3 {
            let size =
                SIZES.into_iter().find(|&size| size >= count * 2).expect("the source limit bounds the count");
            self.occupied = vec![false; size];
            let mut entries: Vec<usize> = (0..count).collect();
            entries.sort_by_key(|&entry| self.slot_of_entry[entry]);
            for entry in entries {
                self.slot_of_entry[entry] = self.claim(self.hashes[entry]);
            }
        }
        let hash = name
            .bytes()
            .fold(0u32, |hash, byte| hash.wrapping_mul(67).wrapping_add(byte.into()).wrapping_sub(113));
        let slot = self.claim(hash);
        self.hashes.push(hash);
        self.slot_of_entry.push(slot);
        count
    }

    pub fn slot(&self, entry: usize) -> usize {
        self.slot_of_entry[entry]
    }

    fn claim(&mut self, hash: u32) -> usize {
        let (hash, size) = (hash as usize, self.occupied.len());
        let stride = 1 + hash % (size - 2);
        let mut slot = hash % size;
        while self.occupied[slot] {
            slot = (slot + stride) % size;
        }
        self.occupied[slot] = true;
        slot
    }
}
