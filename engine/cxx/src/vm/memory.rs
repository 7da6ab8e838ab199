//! The machine's memory, and the checks on it.

use super::pointer::{self, NULL_PAGE, STACK_SIZE, Target};
use crate::error::{Details, Error, Result};
use crate::scalar::Scalar;

const MAX_HEAP: usize = 256 << 20;

/// What a program may do with a variable.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Access {
    /// It never changes, so optimization may use its value.
    #[default]
    Frozen,
    /// Changes last until `Machine::reset`.
    Mutable,
}

#[derive(Default)]
pub(super) struct Object {
    pub bytes: Vec<u8>,
    pub access: Access,
    pub state: State,
}

#[derive(Default, Clone)]
pub(super) enum State {
    #[default]
    Untouched,
    Ready,
    Failed(Error),
}

#[derive(Default)]
pub(super) struct Memory {
    pub globals: Vec<Object>,
    lasting: Vec<Vec<u8>>,
    scratch: Vec<Vec<u8>>,
    scratch_bytes: usize,
    static_bytes: usize,
    stack: Vec<u8>,
    pub stack_top: usize,
    /// Where and how much was overwritten in globals and lasting objects, to put back on reset.
    journal: Vec<(u64, usize)>,
    journal_bytes: Vec<u8>,
    /// Changes are for good, as while a variable is initialized.
    pub lasting_changes: bool,
    /// Only frozen variables and the stack may be touched.
    pub sealed: bool,
    /// During a replay, the frozen variables that it has written to, with the values to put back.
    pub thawed: Option<Vec<(usize, Vec<u8>)>>,
    /// Where a replay's writes to unknown variables go.
    pub discarded: Vec<u8>,
}

impl Memory {
    /// The bytes of the object from `address` on.
    #[inline(always)]
    pub fn rest<'a>(&'a self, host: &'a [u8], address: u64) -> Option<&'a [u8]> {
        let (target, offset) = pointer::target(address);
        let object: &[u8] = match target {
            Target::Host if address >= NULL_PAGE && !self.sealed => host,
            Target::Global(index) => {
                &self.globals.get(index).filter(|g| !self.sealed || g.access == Access::Frozen)?.bytes
            }
            Target::Stack { start, size } => {
                self.stack.get(start..start + size).filter(|_| start < self.stack_top)?
            }
            Target::Scratch(index) => self.scratch.get(index)?,
            Target::Lasting(index) => self.lasting.get(index)?,
            _ => return None,
        };
        object.get(offset..)
    }

    #[inline(always)]
    pub fn load(&self, host: &[u8], address: u64, ty: Scalar) -> Option<u64> {
        let rest = self.rest(host, address)?;
        Some(ty.wrap(match ty.size() {
            1 => (*rest.first()?).into(),
            2 => u16::from_le_bytes(*rest.first_chunk()?).into(),
            4 => u32::from_le_bytes(*rest.first_chunk()?).into(),
            _ => u64::from_le_bytes(*rest.first_chunk()?),
        }))
    }

    /// The bytes to write to. With `journaled`, a change to what outlives a reset is undone by it.
    #[inline(always)]
    pub fn bytes_mut<'a>(
        &'a mut self,
        host: &'a mut [u8],
        address: u64,
        length: usize,
        journaled: bool,
    ) -> Option<&'a mut [u8]> {
        let (target, offset) = pointer::target(address);
        let (object, outlives): (&mut [u8], bool) = match target {
            Target::Stack { start, size } => {
                (self.stack[..self.stack_top].get_mut(start..start + size)?, false)
            }
            _ if self.sealed => return None,
            Target::Host if address >= NULL_PAGE => (host, false),
            Target::Global(index) => {
                (&mut self.globals.get_mut(index).filter(|g| g.access == Access::Mutable)?.bytes, true)
            }
            Target::Scratch(index) => (self.scratch.get_mut(index)?, false),
            Target::Lasting(index) => (self.lasting.get_mut(index)?, true),
            _ => return None,
        };
        let bytes = object.get_mut(offset..offset.checked_add(length)?)?;
        if outlives && journaled && !self.lasting_changes {
            if self.journal_bytes.len() + 16 * self.journal.len() + length > MAX_HEAP {
                return None;
            }
            self.journal.push((address, length));
            self.journal_bytes.extend_from_slice(bytes);
        }
        Some(bytes)
    }

    /// Why an access of `length` bytes was refused. `name` is that of the variable, if it is one.
    #[cold]
    pub fn refusal(&self, host: &[u8], address: u64, length: usize, name: Option<String>) -> Error {
        let name = name.map_or_else(|| "an object".to_owned(), |name| format!("`{name}`"));
        match (pointer::target(address), self.rest(host, address)) {
            _ if self.sealed => Details::unsupported("a value that is not constant"),
            _ if address < NULL_PAGE => {
                Details::new(crate::ErrorKind::NullAccess, "access through a null pointer")
            }
            ((Target::Unknown, _), _) => Details::unsupported("data that only the compiler has"),
            (_, Some(rest)) if rest.len() >= length => Details::unsupported(format!("a change to {name}")),
            ((Target::Wild | Target::Host, _), _) => Details::undefined("access through a wild pointer"),
            ((_, offset), _) => {
                Details::undefined(format!("access of {length} bytes at offset {offset}, outside {name}"))
            }
        }
    }

    /// Makes room for a frame and returns where it starts.
    #[inline]
    pub fn push_frame(&mut self, size: usize) -> Result<usize> {
        let start = self.stack_top;
        if start + size > self.stack.len() {
            if start + size > STACK_SIZE {
                return Err(Details::unsupported("a stack of over 8 MiB"));
            }
            self.stack.resize(start + size, 0);
        }
        self.stack_top += size;
        Ok(start)
    }

    /// The bytes of a global object.
    pub fn new_static(&mut self, size: usize) -> Result<Vec<u8>> {
        self.static_bytes += size;
        if self.static_bytes > MAX_HEAP {
            Err(Details::unsupported("variables of over 256 MiB"))
        } else {
            Ok(vec![0; size])
        }
    }

    pub fn allocate(&mut self, size: usize) -> Result<u64> {
        self.scratch_bytes = self.scratch_bytes.saturating_add(size).saturating_add(32);
        if self.scratch_bytes > MAX_HEAP {
            return Err(Details::unsupported("a heap of over 256 MiB"));
        }
        let heap = if self.lasting_changes { &mut self.lasting } else { &mut self.scratch };
        heap.push(vec![0; size]);
        Ok(pointer::to_heap(heap.len() - 1, self.lasting_changes))
    }

    #[inline]
    pub fn reset(&mut self) {
        if !self.journal.is_empty() {
            self.undo();
        }
        self.scratch.clear();
        self.scratch_bytes = 0;
    }

    fn undo(&mut self) {
        let mut old = std::mem::take(&mut self.journal_bytes);
        while let Some((address, length)) = self.journal.pop() {
            let start = old.len() - length;
            if let Some(place) = self.bytes_mut(&mut [], address, length, false) {
                place.copy_from_slice(&old[start..]);
            }
            old.truncate(start);
        }
        self.journal_bytes = old;
    }
}
