//! A watched function as Cranelift's IR: its blocks, its frame and its exits.
//!
//! A failed check leaves from the last checkpoint, so that many checks share one exit. Nothing with an effect
//! lies between the two, and the interpreter computes that stretch again.

use super::Hot;
use super::access::Checked;
use super::boundary::{BEFORE_ENTRY, Exit, MAX_LIVE, REGISTER_ARGUMENTS};
use super::liveness::{Live, live_registers};
use crate::ir::{Label, Op, Operand, Reg};
use crate::vm::executable::{SlotAddress, Step};
use crate::vm::interpret::MAX_CALL_DEPTH;
use crate::vm::{Machine, pointer};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AliasRegionData, Block, BlockArg, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::{FunctionBuilder, Variable};
use smallvec::SmallVec;
use std::rc::Rc;

/// The offset of a field in the machine.
macro_rules! field {
    ($($path:ident).+) => { std::mem::offset_of!(crate::vm::Machine, $($path).+) as i32 };
}
pub(super) use field;

/// What holds on every way to one point.
#[derive(Clone, Default)]
pub(super) struct Known {
    /// The exit of the last checkpoint, unless there has been an effect since.
    pub exit: Option<Block>,
    pub checked: SmallVec<[Checked; 4]>,
}

/// Stores of one kind leave what was loaded of the others as it is.
#[derive(Clone, Copy)]
pub(super) struct Flags {
    /// The addresses and limits that only Rust changes.
    pub view: MemFlagsData,
    /// The rest of the machine.
    pub state: MemFlagsData,
    /// The program's objects.
    pub data: MemFlagsData,
}

/// Cranelift keeps a table of all blocks for each of its variables, so only a register that is live where ways
/// join gets one.
#[derive(Clone, Copy)]
enum Home {
    Variable(Variable),
    Latest(Option<Value>),
}

struct PendingExit {
    block: Block,
    position: usize,
    values: Vec<(Reg, Value)>,
}

pub(super) struct Translator<'a, 'f> {
    pub b: &'a mut FunctionBuilder<'f>,
    pub machine: &'a mut Machine,
    pub hot: &'a Hot,
    pub flags: Flags,
    /// The machine, at run time.
    pub this: Value,
    /// Where the frame starts in the stack.
    pub frame: Value,
    pub at: usize,
    pub known: Known,
    pub signatures: [Option<cranelift_codegen::ir::SigRef>; REGISTER_ARGUMENTS + 2],
    live: Vec<Live>,
    homes: Vec<Home>,
    /// For each position that is jumped to, its block and what the jumps so far agree on.
    arrivals: Vec<Option<(Block, Known)>>,
    heads_loop: Vec<bool>,
    exits: Vec<PendingExit>,
    makes_calls: bool,
}

pub(super) fn translate(b: &mut FunctionBuilder, machine: &mut Machine, hot: &Rc<Hot>) -> Option<()> {
    let ops = hot.body.code.iter().map(|insn| &insn.op).filter(|op| !matches!(op, Op::Label(_)));
    let mut ops: Vec<Op> = ops.cloned().collect();
    let live = live_registers(&mut ops, &hot.code.positions);
    if hot.code.parameters > MAX_LIVE || live.iter().any(|live| live.len() > MAX_LIVE) {
        return None;
    }
    let (mut heads_loop, mut makes_calls) = (vec![false; live.len()], false);
    let mut homes = vec![Home::Latest(None); hot.body.registers as usize];
    for (at, op) in ops.iter_mut().enumerate().filter(|&(at, _)| hot.profile.hits(at) > 0) {
        makes_calls |= matches!(op, Op::Call { .. });
        op.for_targets(|label| {
            let target = hot.code.positions[label.0 as usize] as usize;
            heads_loop[target] |= target <= at;
            for register in live[target].iter().filter(|_| hot.profile.hits(target) > 0) {
                if let home @ Home::Latest(_) = &mut homes[register.0 as usize] {
                    *home = Home::Variable(b.declare_var(I64));
                }
            }
        });
    }
    b.func.signature = super::calls::signature(1 + hot.code.parameters.min(REGISTER_ARGUMENTS));
    let entry = b.create_block();
    b.append_block_params_for_function_params(entry);
    b.switch_to_block(entry);
    b.seal_block(entry);
    let [view, state, data] = [0, 1, 2].map(|user_id| {
        let region = b.func.dfg.alias_regions.insert(AliasRegionData { user_id, description: "".into() });
        MemFlagsData::new().with_notrap().with_alias_region(Some(region))
    });
    let this = b.block_params(entry)[0];
    let mut translator = Translator {
        b,
        machine,
        hot,
        flags: Flags { view, state, data },
        this,
        frame: this,
        at: 0,
        known: Known::default(),
        signatures: Default::default(),
        homes,
        arrivals: vec![None; live.len()],
        live,
        heads_loop,
        exits: Vec::new(),
        makes_calls,
    };
    translator.prologue(entry);
    translator.body(&ops);
    translator.finish_exits();
    Some(())
}

impl Translator<'_, '_> {
    pub fn constant(&mut self, bits: u64) -> Value {
        self.b.ins().iconst(I64, bits as i64)
    }

    pub fn view(&mut self, offset: i32) -> Value {
        self.b.ins().load(I64, self.flags.view, self.this, offset)
    }

    pub fn state(&mut self, offset: i32) -> Value {
        self.b.ins().load(I64, self.flags.state, self.this, offset)
    }

    pub fn set_state(&mut self, offset: i32, value: Value) {
        self.b.ins().store(self.flags.state, value, self.this, offset);
    }

    pub fn define(&mut self, register: Reg, value: Value) {
        match &mut self.homes[register.0 as usize] {
            Home::Variable(variable) => self.b.def_var(*variable, value),
            Home::Latest(latest) => *latest = Some(value),
        }
        self.known.checked.retain(|checked| checked.register != register);
    }

    pub fn value(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Const(bits) => self.constant(bits),
            Operand::Reg(register) => match self.homes[register.0 as usize] {
                Home::Variable(variable) => self.b.use_var(variable),
                Home::Latest(latest) => latest.unwrap_or_else(|| self.constant(0)),
            },
            Operand::Slot { .. } => {
                let slot = self.slot(operand);
                let first = pointer::to_stack(slot.start, slot.size) + u64::from(slot.offset);
                let frame = self.b.ins().ishl_imm_u(self.frame, pointer::STACK_START_SHIFT as i64 - 3);
                self.b.ins().iadd_imm_s(frame, first as i64)
            }
        }
    }

    pub fn slot(&self, address: Operand) -> SlotAddress {
        let (slots, register) = (&self.hot.code.slots, self.hot.code.registers[&address]);
        slots[slots.partition_point(|slot| slot.register < register)]
    }

    /// Starts a block whose predecessors are all there.
    pub fn begin(&mut self, block: Block) {
        self.b.switch_to_block(block);
        self.b.seal_block(block);
    }

    /// Makes a checkpoint before the instruction at `position`.
    pub fn checkpoint(&mut self, position: usize) -> Block {
        let registers = match position {
            BEFORE_ENTRY => (0..self.hot.body.parameters).map(Reg).collect(),
            _ => self.live[position].clone(),
        };
        let values =
            registers.into_iter().map(|register| (register, self.value(Operand::Reg(register)))).collect();
        let block = self.b.create_block();
        self.b.set_cold_block(block);
        self.exits.push(PendingExit { block, position, values });
        *self.known.exit.insert(block)
    }

    pub fn exit(&mut self) -> Block {
        self.known.exit.unwrap_or_else(|| self.checkpoint(self.at))
    }

    /// Goes on if `condition` is not 0, and else to `otherwise`.
    pub fn go_on_if(&mut self, condition: Value, otherwise: Block) {
        let next = self.b.create_block();
        self.b.ins().brif(condition, next, &[], otherwise, &[]);
        self.begin(next);
    }

    /// Goes to `target` if `condition` is not 0, and else on. Of the two ways, the one with more `hits` comes next
    /// in the code, since a jump that is not taken costs less.
    pub fn leave_if(&mut self, condition: Value, target: Block, [leaving, staying]: [u64; 2]) {
        let next = self.b.create_block();
        if leaving > staying {
            self.b.ins().brif(condition, target, &[], next, &[]);
        } else {
            let stays = self.b.ins().icmp_imm_u(IntCC::Equal, condition, 0);
            self.b.ins().brif(stays, next, &[], target, &[]);
        }
        if staying == 0 {
            self.b.set_cold_block(next);
        }
        self.begin(next);
    }

    pub fn require(&mut self, condition: Value) {
        let exit = self.exit();
        self.go_on_if(condition, exit);
    }

    /// The block to jump to for `position`, which is an exit if that has never run.
    pub fn block_at(&mut self, position: usize) -> Block {
        if self.hot.profile.hits(position) == 0 {
            return self.exit();
        }
        let (block, agreed) =
            self.arrivals[position].get_or_insert_with(|| (self.b.create_block(), self.known.clone()));
        agreed.exit = agreed.exit.filter(|&exit| Some(exit) == self.known.exit);
        agreed.checked.retain(|checked| self.known.checked.contains(checked));
        *block
    }

    pub fn position(&self, label: Label) -> usize {
        self.hot.code.positions[label.0 as usize] as usize
    }

    fn prologue(&mut self, entry: Block) {
        for index in 0..self.hot.code.parameters {
            let value = match self.b.block_params(entry).get(1 + index) {
                Some(&value) => value,
                None => self.state(field!(jit.shared.words) + 8 * index as i32),
            };
            self.define(Reg(index as u32), value);
        }
        let (mut new_top, mut new_depth) = (None, None);
        if self.makes_calls || self.hot.code.frame_size > 0 {
            self.checkpoint(BEFORE_ENTRY);
        }
        if self.hot.code.frame_size > 0 {
            self.frame = self.state(field!(memory.stack_top));
            let top = self.b.ins().iadd_imm_u(self.frame, self.hot.code.frame_size as i64);
            let length = self.view(field!(jit.shared.stack.length));
            let fits = self.b.ins().icmp(IntCC::UnsignedLessThanOrEqual, top, length);
            self.require(fits);
            new_top = Some(top);
        }
        if self.makes_calls {
            let depth = self.b.ins().load(I32, self.flags.state, self.this, field!(depth));
            let fits = self.b.ins().icmp_imm_u(IntCC::UnsignedLessThan, depth, i64::from(MAX_CALL_DEPTH));
            self.require(fits);
            self.count_step();
            new_depth = Some(self.b.ins().iadd_imm_u(depth, 1));
        }
        for (offset, value) in [(field!(memory.stack_top), new_top), (field!(depth), new_depth)] {
            value.into_iter().for_each(|value| self.set_state(offset, value));
        }
        self.known.exit = None;
    }

    /// Every loop and every recursion passes one of these.
    fn count_step(&mut self) {
        let (steps, limit) = (self.state(field!(steps)), self.view(field!(step_limit)));
        let is_left = self.b.ins().icmp(IntCC::UnsignedLessThan, steps, limit);
        self.require(is_left);
        let steps = self.b.ins().iadd_imm_u(steps, 1);
        self.set_state(field!(steps), steps);
    }

    fn epilogue(&mut self, result: Operand) {
        if self.hot.code.frame_size > 0 {
            self.set_state(field!(memory.stack_top), self.frame);
        }
        if self.makes_calls {
            let depth = self.b.ins().load(I32, self.flags.state, self.this, field!(depth));
            let depth = self.b.ins().iadd_imm_s(depth, -1);
            self.set_state(field!(depth), depth);
        }
        let returned = [self.value(result), self.constant(0)];
        self.b.ins().return_(&returned);
    }

    fn body(&mut self, ops: &[Op]) {
        let mut is_open = true;
        for at in 0..=ops.len() {
            self.at = at;
            let has_run = self.hot.profile.hits(at) > 0;
            if is_open && (!has_run || self.heads_loop[at] || self.arrivals[at].is_some()) {
                let block = self.block_at(at);
                self.b.ins().jump(block, &[]);
                is_open = false;
            }
            if has_run && self.heads_loop[at] {
                let block = self.block_at(at);
                self.b.switch_to_block(block);
                (self.known, is_open) = (Known::default(), true);
                self.count_step();
            } else if let Some((block, known)) = self.arrivals[at].take() {
                self.begin(block);
                (self.known, is_open) = (known, true);
            }
            if is_open {
                let op = ops.get(at).filter(|_| !matches!(self.hot.code.steps[at], Step::Trap(_)));
                let compiled = op.and_then(|op| self.op(op));
                if compiled.is_none() {
                    let exit = self.exit();
                    self.b.ins().jump(exit, &[]);
                }
                is_open = compiled.and(op).is_some_and(Op::falls_through);
            }
        }
    }

    /// `None` for what is always left to the interpreter.
    fn op(&mut self, op: &Op) -> Option<()> {
        match *op {
            Op::Set(result, pure) => {
                let value = self.pure(pure)?;
                self.define(result, value);
            }
            Op::Store { ty, address, offset, value } => self.store(ty, address, offset, value)?,
            Op::CopyBytes { to, from, size } => self.fill(to, Some(from), size)?,
            Op::ZeroBytes { to, size } => self.fill(to, None, size)?,
            Op::Call { result, callee, ref arguments } => self.call(result, callee, arguments)?,
            Op::Jump(label) => {
                let block = self.block_at(self.position(label));
                self.b.ins().jump(block, &[]);
            }
            Op::Branch(test, label) => {
                let (holds, taken) = (self.test(test), self.block_at(self.position(label)));
                let hits = [self.at, self.at + 1].map(|position| self.hot.profile.hits(position));
                // The next position may be jumped to as well, and then its hits say less.
                let jumps = match self.arrivals[self.at + 1].is_some() || self.heads_loop[self.at + 1] {
                    true => hits[0].min(self.hot.profile.hits(self.position(label))),
                    false => hits[0].saturating_sub(hits[1]),
                };
                self.leave_if(holds, taken, [jumps, hits[0] - jumps].map(u64::from));
            }
            Op::Switch { value, .. } => self.switch(value)?,
            Op::Return(result) => self.epilogue(result),
            Op::Label(_) | Op::Trap(_) => return None,
        }
        Some(())
    }

    fn finish_exits(&mut self) {
        let last = self.b.create_block();
        let which = self.b.append_block_param(last, I64);
        self.b.set_cold_block(last);
        for PendingExit { block, position, values } in std::mem::take(&mut self.exits) {
            self.begin(block);
            for (index, &(_, value)) in (0..).zip(&values) {
                self.set_state(field!(jit.shared.words) + 8 * index, value);
            }
            let registers = values
                .iter()
                .map(|&(register, _)| self.hot.code.registers[&Operand::Reg(register)])
                .collect();
            let exit = Rc::new(Exit { position, registers, has_counted_depth: self.makes_calls });
            let address = self.constant(Rc::as_ptr(&exit) as u64);
            self.machine.jit.exits.push(exit);
            self.b.ins().jump(last, &[BlockArg::Value(address)]);
        }
        self.begin(last);
        let hot = self.constant(std::ptr::from_ref(self.hot) as u64);
        let handler = self.constant(self.machine.jit.shared.exit as u64);
        let returned = self.call_address(handler, &[hot, which]);
        self.b.ins().return_(&returned);
    }
}
