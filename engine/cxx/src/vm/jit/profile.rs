//! What the interpreter has seen a function do.

use crate::vm::executable::{Executable, Step};
use crate::vm::pointer::{self, Target};
use std::cell::Cell;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Region {
    Host,
    Stack,
    Global,
    Scratch,
    Lasting,
}

/// Where one pointer of an instruction has pointed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Reach {
    regions: u8,
    /// The upper half of the first pointer to a global or a lasting object.
    object: u32,
    has_other_objects: bool,
}

impl Reach {
    pub fn regions(self) -> impl Iterator<Item = Region> {
        let all = [Region::Host, Region::Stack, Region::Global, Region::Scratch, Region::Lasting];
        all.into_iter().filter(move |&region| self.regions >> region as u8 & 1 != 0)
    }

    /// The address of the global or lasting object, if it was always the same.
    pub fn only_object(self) -> Option<u64> {
        (self.object != 0 && !self.has_other_objects).then_some(u64::from(self.object) << 32)
    }

    fn with(mut self, address: u64) -> Reach {
        let region = match pointer::target(address).0 {
            Target::Host => Region::Host,
            Target::Stack { .. } => Region::Stack,
            Target::Global(_) => Region::Global,
            Target::Scratch(_) => Region::Scratch,
            Target::Lasting(_) => Region::Lasting,
            Target::Assigned(_) | Target::Unknown | Target::Wild => return self,
        };
        self.regions |= 1 << region as u8;
        if matches!(region, Region::Global | Region::Lasting) {
            let object = (address >> 32) as u32;
            self.object = if self.object == 0 { object } else { self.object };
            self.has_other_objects |= self.object != object;
        }
        self
    }
}

#[derive(Default)]
struct Seen {
    hits: Cell<u32>,
    /// In the order of the instruction's operands.
    pointers: [Cell<Reach>; 2],
}

/// By position, which counts a function's instructions without its labels.
pub(super) struct Profile {
    seen: Box<[Seen]>,
    has_news: Cell<bool>,
}

impl Profile {
    pub fn new(code: &Executable) -> Profile {
        Profile { seen: code.steps.iter().map(|_| Seen::default()).collect(), has_news: Cell::new(false) }
    }

    pub fn hits(&self, at: usize) -> u32 {
        self.seen[at].hits.get()
    }

    pub fn reach(&self, at: usize, operand: usize) -> Reach {
        self.seen[at].pointers[operand].get()
    }

    /// How many instructions have run.
    pub fn reached(&self) -> usize {
        self.seen.iter().filter(|seen| seen.hits.get() > 0).count()
    }

    /// Whether something was seen for the first time since this was last asked.
    pub fn take_news(&self) -> bool {
        self.has_news.take()
    }

    pub fn watcher<'a>(&'a self, code: &'a Executable) -> impl Fn(usize, &[u64]) + 'a {
        move |at, registers| {
            let seen = &self.seen[at];
            if seen.hits.replace(seen.hits.get().saturating_add(1)) == 0 {
                self.has_news.set(true);
            }
            let note = |operand: usize, register: u32, offset: u32| {
                let (reach, address) = (&seen.pointers[operand], registers[register as usize]);
                let wider = reach.get().with(address.wrapping_add(offset.into()));
                if reach.replace(wider) != wider {
                    self.has_news.set(true);
                }
            };
            match code.steps[at] {
                Step::LoadByte { a, offset, .. }
                | Step::LoadHalf { a, offset, .. }
                | Step::LoadInt { a, offset, .. }
                | Step::LoadUnsigned { a, offset, .. }
                | Step::LoadWord { a, offset, .. }
                | Step::Load { a, offset, .. }
                | Step::StoreWord { a, offset, .. }
                | Step::Store { a, offset, .. } => note(0, a, offset),
                Step::ZeroBytes { to, .. } => note(0, to, 0),
                Step::CopyBytes { to, from, .. } => {
                    note(0, to, 0);
                    note(1, from, 0);
                }
                _ => {}
            }
        }
    }
}
