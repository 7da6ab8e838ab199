//! An open hash table for lookups on the hottest paths. A key is a word within a numbered group.

#[derive(Clone, Copy)]
struct Entry<T> {
    key: u64,
    group: u32,
    value: T,
}

pub(crate) struct Table<T> {
    slots: Box<[Entry<T>]>,
    count: usize,
}

const VACANT: u32 = u32::MAX;

/// A collision costs a mispredicted branch, so most slots stay vacant.
const SLOTS_PER_ENTRY: usize = 3;

impl<T: Copy + Default> Default for Table<T> {
    fn default() -> Self {
        Self::with_slots(1 << 10)
    }
}

impl<T: Copy + Default> Table<T> {
    fn with_slots(slots: usize) -> Self {
        Self { slots: vec![Entry { key: 0, group: VACANT, value: T::default() }; slots].into(), count: 0 }
    }

    /// The slot of the entry, or the vacant one where it belongs.
    #[inline(always)]
    fn find(&self, group: u32, key: u64) -> Result<usize, usize> {
        let mask = self.slots.len() - 1;
        let mixed = key.wrapping_add(u64::from(group).wrapping_mul(0x517c_c1b7_2722_0a95));
        let mut index = (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> mask.leading_zeros()) as usize;
        loop {
            match &self.slots[index] {
                entry if entry.key == key && entry.group == group => return Ok(index),
                Entry { group: VACANT, .. } => return Err(index),
                _ => index = (index + 1) & mask,
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, group: u32, key: u64) -> Option<&T> {
        self.find(group, key).ok().map(|index| &self.slots[index].value)
    }

    pub fn insert(&mut self, group: u32, key: u64, value: T) {
        if self.count * SLOTS_PER_ENTRY >= self.slots.len() {
            let old = std::mem::replace(self, Self::with_slots(self.slots.len() * 2));
            let entries = old.slots.iter().filter(|entry| entry.group != VACANT);
            entries.for_each(|entry| self.insert(entry.group, entry.key, entry.value));
        }
        let (Ok(index) | Err(index)) = self.find(group, key);
        self.slots[index] = Entry { key, group, value };
        self.count += 1;
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.slots)
    }
}
