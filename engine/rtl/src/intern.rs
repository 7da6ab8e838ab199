//! A hash table that forgets its newest entries cheaply, so that it can follow the arena's releases.

use std::hash::Hasher;

const NO_ENTRY: u32 = u32::MAX;

#[derive(Clone)]
struct Entry {
    hash: u32,
    key_start: u32,
    key_len: u32,
    /// The next older entry of the same bucket.
    older: u32,
    value: u32,
}

#[derive(Clone)]
pub(crate) struct Interner {
    buckets: Vec<u32>,
    entries: Vec<Entry>,
    keys: Vec<u8>,
}

fn hash(key: &[u8]) -> u32 {
    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write(key);
    hasher.finish() as u32
}

impl Interner {
    pub fn new() -> Interner {
        Interner { buckets: vec![NO_ENTRY; 1024], entries: Vec::new(), keys: Vec::new() }
    }

    fn bucket(&self, hash: u32) -> usize {
        hash as usize & (self.buckets.len() - 1)
    }

    pub fn get(&self, key: &[u8]) -> Option<u32> {
        let hash = hash(key);
        let mut next = self.buckets[self.bucket(hash)];
        while let Some(entry) = self.entries.get(next as usize) {
            if entry.hash == hash && self.keys[entry.key_start as usize..][..entry.key_len as usize] == *key {
                return Some(entry.value);
            }
            next = entry.older;
        }
        None
    }

    /// Values must not decrease from one call to the next.
    pub fn insert(&mut self, key: &[u8], value: u32) {
        let (key_start, key_len) = (self.keys.len() as u32, key.len() as u32);
        self.keys.extend_from_slice(key);
        self.entries.push(Entry { hash: hash(key), key_start, key_len, older: NO_ENTRY, value });
        let mut first_unlinked = self.entries.len() - 1;
        if self.entries.len() > self.buckets.len() {
            self.buckets = vec![NO_ENTRY; self.buckets.len() * 2];
            first_unlinked = 0;
        }
        for index in first_unlinked..self.entries.len() {
            let bucket = self.bucket(self.entries[index].hash);
            self.entries[index].older = std::mem::replace(&mut self.buckets[bucket], index as u32);
        }
    }

    /// Forgets the entries whose value is `limit` or more.
    #[inline]
    pub fn forget_from(&mut self, limit: u32) {
        while let Some(entry) = self.entries.pop_if(|entry| entry.value >= limit) {
            let bucket = self.bucket(entry.hash);
            self.buckets[bucket] = entry.older;
            self.keys.truncate(entry.key_start as usize);
        }
    }
}
