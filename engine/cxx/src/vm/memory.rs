//! The machine's memory, and the checks on it. Objects lie side by side in three buffers: one for what
//! outlives a reset, one for what does not, and the stack.

use super::pointer::{self, NULL_PAGE, STACK_SIZE, Target};
use crate::error::{Details, Error, Result};
use crate::scalar::Scalar;
use std::ops::Range;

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

/// Where an object is in its buffer. That of a global without a value is empty.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub start: u32,
    pub size: u32,
    /// The size again, or 0 if the object is frozen.
    pub writable: u32,
}

impl Extent {
    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.size as usize
    }

    #[inline(always)]
    pub fn is_frozen(self) -> bool {
        self.writable == 0
    }

    pub fn allow(&mut self, access: Access) {
        self.writable = if access == Access::Mutable { self.size } else { 0 };
    }
}

/// Up to a word of [`Memory::statics`] as it was before a store.
#[derive(Clone, Copy, Default)]
pub(super) struct Change {
    pub start: u32,
    pub size: u32,
    pub old: u64,
}

#[derive(Default)]
pub(super) struct Memory {
    /// The bytes of globals and lasting objects.
    pub statics: Vec<u8>,
    pub globals: Vec<Extent>,
    pub lasting: Vec<Extent>,
    pub scratch_bytes: Vec<u8>,
    /// Only the first `scratch_count` exist.
    pub scratch: Vec<Extent>,
    pub scratch_count: usize,
    /// What has been allocated since the last reset.
    allocated: usize,
    global_bytes: usize,
    pub stack: Vec<u8>,
    pub stack_top: usize,
    /// A reset undoes the first `changes` of these.
    pub journal: Vec<Change>,
    pub changes: usize,
    /// Set when a buffer or a table may have moved or grown, for those who keep their addresses.
    pub moved: bool,
    /// Changes are for good, as while a variable is initialized.
    pub lasting_changes: bool,
    /// Only frozen variables and the stack may be touched.
    pub sealed: bool,
    /// During a replay, the frozen variables that it has written to, with the values to put back.
    pub thawed: Option<Vec<(usize, Vec<u8>)>>,
    /// Where a replay's writes to unknown variables go.
    pub discarded: Vec<u8>,
}

/// The scalar that `bytes` start with.
#[inline(always)]
pub(super) fn get(bytes: &[u8], ty: Scalar) -> Option<u64> {
    Some(ty.wrap(match ty.size() {
        1 => (*bytes.first()?).into(),
        2 => u16::from_le_bytes(*bytes.first_chunk()?).into(),
        4 => u32::from_le_bytes(*bytes.first_chunk()?).into(),
        _ => u64::from_le_bytes(*bytes.first_chunk()?),
    }))
}

/// Fills the bytes of a scalar.
#[inline(always)]
pub(super) fn put(bytes: &mut [u8], value: u64) {
    match bytes.len() {
        8 => bytes.copy_from_slice(&value.to_le_bytes()),
        4 => bytes.copy_from_slice(&(value as u32).to_le_bytes()),
        2 => bytes.copy_from_slice(&(value as u16).to_le_bytes()),
        _ => bytes[0] = value as u8,
    }
}

/// Cuts `length` bytes into scalars, and gives the offset and type of each.
pub(super) fn scalars(length: u32) -> impl Iterator<Item = (u32, Scalar)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let fits = |ty: &Scalar| ty.size() <= length - offset;
        let ty = [Scalar::U64, Scalar::U32, Scalar::U16, Scalar::U8].into_iter().find(fits)?;
        offset += ty.size();
        Some((offset - ty.size(), ty))
    })
}

impl Memory {
    /// The bytes of the object from `address` on.
    #[inline(always)]
    pub fn rest<'a>(&'a self, host: &'a [u8], address: u64) -> Option<&'a [u8]> {
        let (target, offset) = pointer::target(address);
        let object: &[u8] = match target {
            Target::Host if address >= NULL_PAGE && !self.sealed => host,
            Target::Global(index) => {
                &self.statics[self.globals.get(index).filter(|g| !self.sealed || g.is_frozen())?.range()]
            }
            Target::Stack { start, size } => {
                self.stack.get(start..start + size).filter(|_| start < self.stack_top)?
            }
            Target::Scratch(index) if index < self.scratch_count => {
                &self.scratch_bytes[self.scratch[index].range()]
            }
            Target::Lasting(index) => &self.statics[self.lasting.get(index)?.range()],
            _ => return None,
        };
        object.get(offset..)
    }

    #[inline(always)]
    pub fn load(&self, host: &[u8], address: u64, ty: Scalar) -> Option<u64> {
        get(self.rest(host, address)?, ty)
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
        let end = offset.checked_add(length)?;
        let (extent, journaled) = match target {
            Target::Stack { start, size } => {
                return self.stack[..self.stack_top].get_mut(start..start + size)?.get_mut(offset..end);
            }
            _ if self.sealed => return None,
            Target::Host if address >= NULL_PAGE => return host.get_mut(offset..end),
            Target::Scratch(index) if index < self.scratch_count => {
                return self.scratch_bytes[self.scratch[index].range()].get_mut(offset..end);
            }
            Target::Global(index) => (*self.globals.get(index)?, journaled),
            Target::Assigned(index) => (*self.globals.get(index)?, false),
            Target::Lasting(index) => (*self.lasting.get(index)?, journaled),
            _ => return None,
        };
        if end > extent.writable as usize {
            return None;
        }
        let start = extent.start + offset as u32;
        if journaled && !self.lasting_changes {
            self.record(start, length as u32)?;
        }
        Some(&mut self.statics[start as usize..][..length])
    }

    #[inline(always)]
    fn record(&mut self, start: u32, length: u32) -> Option<()> {
        let needed = self.changes + length as usize / 8 + 3;
        if needed > self.journal.len() {
            if needed * size_of::<Change>() > MAX_HEAP {
                return None;
            }
            self.journal.resize(needed.next_power_of_two(), Change::default());
            self.moved = true;
        }
        for (offset, ty) in scalars(length) {
            let old = get(&self.statics[(start + offset) as usize..], ty)?;
            self.journal[self.changes] = Change { start: start + offset, size: ty.size(), old };
            self.changes += 1;
        }
        Some(())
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
            ((Target::Wild | Target::Assigned(_) | Target::Host, _), _) => {
                Details::undefined("access through a wild pointer")
            }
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
            self.stack.resize((start + size).next_power_of_two(), 0);
            self.moved = true;
        }
        self.stack_top += size;
        Ok(start)
    }

    pub fn global(&mut self, index: usize) -> &mut Extent {
        if self.globals.len() <= index {
            self.globals.resize(index + 1, Extent::default());
            self.moved = true;
        }
        &mut self.globals[index]
    }

    /// Gives a global its bytes, which are zero.
    pub fn place_global(&mut self, index: usize, size: usize, access: Access) -> Result<&mut [u8]> {
        self.global_bytes += size;
        if self.global_bytes > MAX_HEAP {
            return Err(Details::unsupported("variables of over 256 MiB"));
        }
        let mut extent = self.new_static(size)?;
        extent.allow(access);
        *self.global(index) = extent;
        Ok(&mut self.statics[extent.range()])
    }

    pub fn add_constant(&mut self, bytes: &[u8]) -> Result<u64> {
        let extent = Extent { writable: 0, ..self.new_static(bytes.len())? };
        self.statics[extent.range()].copy_from_slice(bytes);
        self.lasting.push(extent);
        Ok(pointer::to_heap(self.lasting.len() - 1, true))
    }

    fn new_static(&mut self, size: usize) -> Result<Extent> {
        if self.statics.len() + size > i32::MAX as usize - 8 {
            return Err(Details::unsupported("lasting objects of over 2 GiB"));
        }
        self.moved = true;
        Ok(append(&mut self.statics, size))
    }

    #[inline]
    pub fn allocate(&mut self, size: usize) -> Result<u64> {
        self.allocated = self.allocated.saturating_add(size).saturating_add(32);
        if self.allocated > MAX_HEAP {
            return Err(Details::unsupported("a heap of over 256 MiB"));
        }
        if self.lasting_changes {
            let extent = self.new_static(size)?;
            self.lasting.push(extent);
            return Ok(pointer::to_heap(self.lasting.len() - 1, true));
        }
        if self.scratch_count == self.scratch.len() {
            self.scratch.resize(2 * self.scratch_count + 16, Extent::default());
            self.moved = true;
        }
        let capacity = self.scratch_bytes.capacity();
        self.scratch[self.scratch_count] = append(&mut self.scratch_bytes, size);
        self.moved |= self.scratch_bytes.capacity() != capacity;
        self.scratch_count += 1;
        Ok(pointer::to_heap(self.scratch_count - 1, false))
    }

    #[inline]
    pub fn reset(&mut self) {
        if self.changes | self.allocated != 0 {
            self.undo();
        }
    }

    fn undo(&mut self) {
        for &Change { start, size, old } in self.journal[..std::mem::take(&mut self.changes)].iter().rev() {
            put(&mut self.statics[start as usize..][..size as usize], old);
        }
        self.scratch_bytes.clear();
        (self.scratch_count, self.allocated) = (0, 0);
    }
}

#[inline]
fn append(buffer: &mut Vec<u8>, size: usize) -> Extent {
    let start = buffer.len();
    buffer.resize(start + size.next_multiple_of(8), 0);
    Extent { start: start as u32, size: size as u32, writable: size as u32 }
}
