//! A list without repeats. A port has some hundred thousand expressions, so this is frugal with memory: touching a
//! new page costs as much as filling it.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

const CHUNK: usize = 1024;

#[derive(Debug)]
pub(crate) struct Unique<T> {
    /// Growing moves nothing.
    chunks: Vec<Vec<T>>,
    /// The hash and the number of each item.
    table: HashTable<(u32, u32)>,
}

fn hash_of(item: &(impl Hash + ?Sized)) -> u32 {
    FxBuildHasher.hash_one(item) as u32
}

/// The table takes its tag from the high bits and its slot from the low ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<T> Unique<T> {
    pub fn new() -> Self {
        Self { chunks: Vec::new(), table: HashTable::new() }
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    #[inline]
    pub fn get(&self, number: u32) -> &T {
        &self.chunks[number as usize / CHUNK][number as usize % CHUNK]
    }

    /// The item's number, or else the hash to [`Self::add`] it with.
    #[inline]
    pub fn find<Q: Hash + Eq + ?Sized>(&self, item: &Q) -> Result<u32, u32>
    where
        T: Borrow<Q>,
    {
        let hash = hash_of(item);
        let is_it = |&(other, number): &(u32, u32)| other == hash && self.get(number).borrow() == item;
        self.table.find(spread(hash), is_it).map(|&(_, number)| number).ok_or(hash)
    }

    pub fn add(&mut self, hash: u32, item: T) -> u32 {
        let number = self.len();
        if number.is_multiple_of(CHUNK) {
            self.chunks.push(Vec::with_capacity(CHUNK));
        }
        self.chunks[number / CHUNK].push(item);
        self.table.insert_unique(spread(hash), (hash, number as u32), |&(hash, _)| spread(hash));
        number as u32
    }
}
