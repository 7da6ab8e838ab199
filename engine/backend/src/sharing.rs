//! One copy of what many patterns have in common. Most instances of a definition differ only in their modes, so this
//! lets the data of a large port stay in the processor's caches.

use std::hash::Hash;
use std::rc::Rc;

use rustc_hash::FxHashSet;

pub(crate) struct Shared<T: ?Sized>(FxHashSet<Rc<T>>);

impl<T: ?Sized> Default for Shared<T> {
    fn default() -> Self {
        Self(FxHashSet::default())
    }
}

impl<T: ?Sized + Eq + Hash> Shared<T> {
    pub fn get(&mut self, value: Rc<T>) -> Rc<T> {
        self.0.get(&value).cloned().unwrap_or_else(|| {
            self.0.insert(value.clone());
            value
        })
    }
}
