//! Loads and stores in machine code. Each is checked against its object, unless its address is known now.

use super::arithmetic::integer_type;
use super::boundary::HOST_WINDOW;
use super::profile::Region;
use super::translate::{Translator, field};
use crate::ir::{Operand, Reg};
use crate::scalar::Scalar;
use crate::vm::memory::{Change, Extent, scalars};
use crate::vm::pointer::{self, NULL_PAGE, Target};
use cranelift_codegen::ir::condcodes::IntCC::{self, UnsignedLessThan, UnsignedLessThanOrEqual};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, Value};
use smallvec::SmallVec;
use std::mem::offset_of;

/// Rust copies and clears what is longer.
const MAX_INLINE_BYTES: u32 = HOST_WINDOW;

/// A pointer whose object has been looked up. A call may move objects, and so ends this.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Checked {
    pub register: Reg,
    region: Region,
    is_for_writing: bool,
    /// The real address.
    pointer: Value,
    /// How many bytes there are from it on; negative if it is past the end.
    room: Value,
}

#[derive(Clone, Copy)]
struct Request {
    address: Operand,
    offset: u32,
    size: u32,
    writes: bool,
}

impl Translator<'_, '_> {
    pub fn load(&mut self, ty: Scalar, address: Operand, offset: u32) -> Option<Value> {
        let place = self.place(Request { address, offset, size: ty.size(), writes: false }, 0)?;
        let narrow = self.b.ins().load(integer_type(ty), self.flags.data, place, 0);
        Some(self.extend(ty, narrow))
    }

    pub fn store(&mut self, ty: Scalar, address: Operand, offset: u32, value: Operand) -> Option<()> {
        let place = self.place(Request { address, offset, size: ty.size(), writes: true }, 0)?;
        let value = self.value(value);
        let narrow = self.reduce(ty, value);
        self.b.ins().store(self.flags.data, narrow, place, 0);
        self.known.exit = None;
        Some(())
    }

    /// Copies bytes, or without a source clears them.
    pub fn fill(&mut self, to: Operand, from: Option<Operand>, size: u32) -> Option<()> {
        if size == 0 || size > MAX_INLINE_BYTES {
            let shared = &self.machine.jit.shared;
            let code = self.constant(if from.is_some() { shared.copy } else { shared.clear } as u64);
            let operands = [to].into_iter().chain(from).chain([Operand::Const(size.into())]);
            let arguments: Vec<Value> = operands.map(|operand| self.value(operand)).collect();
            self.call_checked(None, code, &arguments);
            return Some(());
        }
        let source = match from {
            Some(address) => Some(self.place(Request { address, offset: 0, size, writes: false }, 1)?),
            None => None,
        };
        let target = self.place(Request { address: to, offset: 0, size, writes: true }, 0)?;
        // The two may overlap, so all is read first.
        let read = |(offset, ty): (u32, Scalar)| match source {
            Some(source) => self.b.ins().load(integer_type(ty), self.flags.data, source, offset as i32),
            None => self.b.ins().iconst(integer_type(ty), 0),
        };
        let values: Vec<Value> = scalars(size).map(read).collect();
        for ((offset, _), value) in scalars(size).zip(values) {
            self.b.ins().store(self.flags.data, value, target, offset as i32);
        }
        self.known.exit = None;
        Some(())
    }

    fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 { pointer } else { self.b.ins().iadd_imm_s(pointer, bytes as i64) }
    }

    /// The real address. What a write will change there has been journaled.
    fn place(&mut self, request: Request, operand: usize) -> Option<Value> {
        let Request { address, offset, size, writes } = request;
        if let Operand::Slot { .. } = address {
            let slot = self.slot(address);
            let start = u64::from(slot.offset) + u64::from(offset);
            (start + u64::from(size) <= slot.size.into()).then_some(())?;
            let stack = self.view(field!(jit.shared.stack.start));
            let frame = self.b.ins().iadd(stack, self.frame);
            return Some(self.offset(frame, slot.start as u64 + start));
        }
        if let Some(address) = address.constant().map(|address| address.wrapping_add(offset.into()))
            && let Some((start, last)) = self.static_bounds(address, request)
        {
            let (target, inside) = pointer::target(address);
            let start = self.constant((inside as u64 <= last).then_some(start + inside as u64)?);
            return Some(self.in_statics(start, size, writes && !matches!(target, Target::Assigned(_))));
        }
        let reach = self.hot.profile.reach(self.at, operand);
        let regions: SmallVec<[Region; 5]> = reach.regions().collect();
        let ((&last, others), exit) = (regions.split_last()?, self.exit());
        let object = reach.only_object();
        if others.is_empty() {
            return Some(self.place_in(last, object, request, exit));
        }
        let (found, checked) = (self.b.create_block(), self.known.checked.clone());
        let place = self.b.append_block_param(found, I64);
        for &region in &regions {
            let otherwise = if region == last { exit } else { self.b.create_block() };
            let place = self.place_in(region, object, request, otherwise);
            self.b.ins().jump(found, &[BlockArg::Value(place)]);
            self.known.checked.clone_from(&checked);
            self.begin(if region == last { found } else { otherwise });
        }
        Some(place)
    }

    /// Where the global or lasting object at `address` starts, and the last offset that the access can have.
    fn static_bounds(&self, address: u64, request: Request) -> Option<(u64, u64)> {
        let extent = match pointer::target(address).0 {
            Target::Global(index) => self.machine.memory.globals.get(index)?,
            Target::Assigned(index) if request.writes => self.machine.memory.globals.get(index)?,
            Target::Lasting(index) => self.machine.memory.lasting.get(index)?,
            _ => return None,
        };
        let size = if request.writes { extent.writable } else { extent.size };
        Some((extent.start.into(), size.checked_sub(request.size)?.into()))
    }

    fn go_on_when(&mut self, relation: IntCC, a: Value, b: Value, otherwise: Block) {
        let holds = self.b.ins().icmp(relation, a, b);
        self.go_on_if(holds, otherwise);
    }

    fn place_in(&mut self, region: Region, object: Option<u64>, request: Request, otherwise: Block) -> Value {
        let Request { address, offset, size, writes } = request;
        let (base, is_static) = (self.value(address), matches!(region, Region::Global | Region::Lasting));
        if region == Region::Host {
            // A fill is no longer than the window.
            if u64::from(offset) + u64::from(size) > HOST_WINDOW.into() {
                let start = self.offset(base, offset.into());
                return self.in_host(start, otherwise);
            }
            let (pointer, _) = self.looked_up(region, request, base, otherwise);
            return self.offset(pointer, offset.into());
        }
        if let Some(object) = object.filter(|_| is_static)
            && let Some((start, last)) = self.static_bounds(object, request)
        {
            let (inside, last) =
                (self.offset(base, u64::from(offset).wrapping_sub(object)), self.constant(last));
            self.go_on_when(UnsignedLessThanOrEqual, inside, last, otherwise);
            let start = self.offset(inside, start);
            return self.in_statics(start, size, writes);
        }
        let (pointer, room) = self.looked_up(region, request, base, otherwise);
        let needed = self.constant(u64::from(offset) + u64::from(size));
        self.go_on_when(IntCC::SignedGreaterThanOrEqual, room, needed, otherwise);
        let place = self.offset(pointer, offset.into());
        if is_static && writes {
            let statics = self.view(field!(jit.shared.statics));
            let start = self.b.ins().isub(place, statics);
            self.journal(start, place, size);
        }
        place
    }

    /// The real address of `base` and the room from there on.
    fn looked_up(
        &mut self,
        region: Region,
        request: Request,
        base: Value,
        otherwise: Block,
    ) -> (Value, Value) {
        let is_for_writing = request.writes && matches!(region, Region::Global | Region::Lasting);
        let is_same = |checked: &&Checked| {
            (Operand::Reg(checked.register), checked.region, checked.is_for_writing)
                == (request.address, region, is_for_writing)
        };
        if let Some(checked) = self.known.checked.iter().find(is_same) {
            return (checked.pointer, checked.room);
        }
        let (pointer, room) = if region == Region::Host {
            (self.in_host(base, otherwise), self.constant(HOST_WINDOW.into()))
        } else {
            let (buffer, start, size, inside) = match region {
                Region::Stack => self.slot_of(base, otherwise),
                _ => self.object_of(region, base, is_for_writing, otherwise),
            };
            let (buffer, start) = (self.view(buffer), self.b.ins().iadd(start, inside));
            (self.b.ins().iadd(buffer, start), self.b.ins().isub(size, inside))
        };
        if let Operand::Reg(register) = request.address {
            self.known.checked.push(Checked { register, region, is_for_writing, pointer, room });
        }
        (pointer, room)
    }

    /// The real address of a pointer that has a whole window of the host's memory after it.
    fn in_host(&mut self, pointer: Value, otherwise: Block) -> Value {
        let (inside, limit) =
            (self.offset(pointer, NULL_PAGE.wrapping_neg()), self.view(field!(jit.shared.host_limit)));
        self.go_on_when(UnsignedLessThan, inside, limit, otherwise);
        let memory = self.view(field!(jit.shared.host_memory));
        self.b.ins().iadd(memory, inside)
    }

    /// The field with the buffer's address, the slot's start and size, and the offset in it.
    fn slot_of(&mut self, base: Value, otherwise: Block) -> (i32, Value, Value, Value) {
        // Without the mark of the stack, the start comes out far above any top.
        let unmarked = self.offset(base, pointer::to_stack(0, 0));
        let words = self.b.ins().ushr_imm_u(unmarked, i64::from(pointer::STACK_START_SHIFT));
        let start = self.b.ins().ishl_imm_u(words, 3);
        let size = self.b.ins().ushr_imm_u(base, i64::from(pointer::STACK_SIZE_SHIFT));
        let size = self.b.ins().band_imm_u(size, i64::from(pointer::MAX_SLOT_SIZE));
        let (end, top) = (self.b.ins().iadd(start, size), self.state(field!(memory.stack_top)));
        self.go_on_when(UnsignedLessThanOrEqual, end, top, otherwise);
        let inside = self.b.ins().band_imm_u(base, (1 << pointer::STACK_SIZE_SHIFT) - 1);
        (field!(jit.shared.stack.start), start, size, inside)
    }

    /// The same for an object that has an [`Extent`].
    fn object_of(
        &mut self,
        region: Region,
        base: Value,
        writes: bool,
        otherwise: Block,
    ) -> (i32, Value, Value, Value) {
        let (first, buffer, table, count) = match region {
            Region::Global => (
                pointer::to_global(crate::ir::GlobalId(0)),
                field!(jit.shared.statics),
                field!(jit.shared.globals.start),
                field!(jit.shared.globals.length),
            ),
            Region::Lasting => (
                pointer::to_heap(0, true),
                field!(jit.shared.statics),
                field!(jit.shared.lasting.start),
                field!(jit.shared.lasting.length),
            ),
            _ => (
                pointer::to_heap(0, false),
                field!(jit.shared.scratch_bytes),
                field!(jit.shared.scratch),
                field!(memory.scratch_count),
            ),
        };
        let number = self.b.ins().ushr_imm_u(base, 32);
        let (index, count) = (self.offset(number, (first >> 32).wrapping_neg()), self.view(count));
        self.go_on_when(UnsignedLessThan, index, count, otherwise);
        let (table, scaled) = (self.view(table), self.b.ins().imul_imm_u(index, size_of::<Extent>() as i64));
        let extent = self.b.ins().iadd(table, scaled);
        let size = if writes { offset_of!(Extent, writable) } else { offset_of!(Extent, size) };
        let [start, size] = [offset_of!(Extent, start), size].map(|field| {
            let narrow = self.b.ins().load(I32, self.flags.view, extent, field as i32);
            self.b.ins().uextend(I64, narrow)
        });
        (buffer, start, size, self.b.ins().band_imm_u(base, i64::from(u32::MAX)))
    }

    fn in_statics(&mut self, start: Value, size: u32, is_journaled: bool) -> Value {
        let statics = self.view(field!(jit.shared.statics));
        let place = self.b.ins().iadd(statics, start);
        if is_journaled {
            self.journal(start, place, size);
        }
        place
    }

    fn journal(&mut self, start: Value, place: Value, size: u32) {
        let (count, length) =
            (self.state(field!(memory.changes)), self.view(field!(jit.shared.journal.length)));
        let (more, exit) = (self.offset(count, scalars(size).count() as u64), self.exit());
        self.go_on_when(UnsignedLessThanOrEqual, more, length, exit);
        self.set_state(field!(memory.changes), more);
        let journal = self.view(field!(jit.shared.journal.start));
        let scaled = self.b.ins().imul_imm_u(count, size_of::<Change>() as i64);
        let first = self.b.ins().iadd(journal, scaled);
        for (index, (offset, ty)) in scalars(size).enumerate() {
            let old = self.b.ins().load(integer_type(ty), self.flags.data, place, offset as i32);
            let start = self.offset(start, offset.into());
            for (field, value) in [
                (offset_of!(Change, start), self.reduce(Scalar::U32, start)),
                (offset_of!(Change, size), self.b.ins().iconst(I32, i64::from(ty.size()))),
                (offset_of!(Change, old), self.extend(ty, old)),
            ] {
                self.b.ins().store(
                    self.flags.state,
                    value,
                    first,
                    (index * size_of::<Change>() + field) as i32,
                );
            }
        }
    }
}
