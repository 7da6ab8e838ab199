//! Most parts of a definition depend on few of its iterators, and are made once for each choice of those.

use rustc_hash::FxHashMap;

use crate::iterators::Binding;
use crate::source::Span;

/// Holds for one definition.
pub(crate) struct Memo<T> {
    /// By where a part starts, the iterators that it has depended on, and its value if there are none.
    depends_on: FxHashMap<u32, (u32, T)>,
    values: FxHashMap<(u32, u32), T>,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { depends_on: FxHashMap::default(), values: FxHashMap::default() }
    }
}

/// The number of the first instance that agrees with `binding` on a set of iterators; `None` if no other does.
fn first_alike(binding: &Binding, set: u32) -> Option<u32> {
    let members = || binding.bound.iter().filter(|bound| bound.bit & set != 0);
    (members().count() < binding.bound.len()).then(|| members().map(|bound| bound.share).sum())
}

impl<T: Copy> Memo<T> {
    pub fn get(&self, binding: &Binding, part: Span) -> Option<T> {
        let &(set, first) = self.depends_on.get(&part.start)?;
        let value =
            if set == 0 { first } else { *self.values.get(&(part.start, first_alike(binding, set)?))? };
        binding.consulted.update(|outer| outer | set);
        Some(value)
    }

    /// `set` has the iterators that were consulted for `value`. An attribute's text can name more of them in one
    /// instance than in the first, and such a value is not kept.
    pub fn put(&mut self, binding: &Binding, part: Span, set: u32, value: T) {
        let Some(_) = first_alike(binding, set) else { return };
        let (known, _) = *self.depends_on.entry(part.start).or_insert((set, value));
        if let Some(instance) = first_alike(binding, known).filter(|_| known != 0 && set & !known == 0) {
            self.values.insert((part.start, instance), value);
        }
    }
}
