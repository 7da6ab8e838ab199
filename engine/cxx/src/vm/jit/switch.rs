//! A `switch` in machine code: the most frequent cases first, and then a table or a search.

use super::translate::Translator;
use crate::ir::Operand;
use crate::vm::executable::Step;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{Block, InstBuilder, JumpTableData, Value};

const MAX_IN_TURN: usize = 4;
const MIN_FOR_TABLE: usize = 8;
const MAX_ENTRIES_PER_ARM: u64 = 16;

#[derive(Clone, Copy)]
struct Arm {
    low: i64,
    high: i64,
    block: Block,
    /// The hits of its target, shared among the arms that go there.
    weight: u64,
}

impl Translator<'_, '_> {
    pub fn switch(&mut self, value: Operand) -> Option<()> {
        let hot = self.hot;
        let Step::Switch { table, .. } = hot.code.steps[self.at] else { return None };
        let table = &hot.code.tables[table as usize];
        // An exit that is made for one case is then known at the others too.
        self.exit();
        let (value, default) = (self.value(value), self.block_at(table.default as usize));
        let mut arms: Vec<Arm> = Vec::new();
        for case in &table.cases {
            let target = case.target.0 as usize;
            let block = self.block_at(target);
            let sharing = table.cases.iter().filter(|other| other.target == case.target).count();
            let weight = u64::from(hot.profile.hits(target)).div_ceil(sharing as u64);
            match arms.last_mut() {
                _ if block == default => {}
                Some(last) if last.block == block && last.high.checked_add(1) == Some(case.low) => {
                    (last.high, last.weight) = (case.high, last.weight + weight)
                }
                _ => arms.push(Arm { low: case.low, high: case.high, block, weight }),
            }
        }
        self.dispatch(value, arms, (default, hot.profile.hits(table.default as usize).into()));
        Some(())
    }

    /// The arms are in ascending order. The default comes with its hits.
    fn dispatch(&mut self, value: Value, mut arms: Vec<Arm>, rest @ (default, default_hits): (Block, u64)) {
        let weight_of = |arms: &[Arm]| arms.iter().map(|arm| arm.weight).sum::<u64>();
        while let Some(first) = (0..arms.len()).max_by_key(|&index| arms[index].weight)
            && (arms.len() <= MAX_IN_TURN || 3 * arms[first].weight > weight_of(&arms))
        {
            let Arm { low, high, block, weight } = arms.remove(first);
            let is_inside = if low == high {
                self.b.ins().icmp_imm_s(IntCC::Equal, value, low)
            } else {
                let index = self.b.ins().iadd_imm_s(value, low.wrapping_neg());
                self.b.ins().icmp_imm_s(IntCC::UnsignedLessThanOrEqual, index, high.wrapping_sub(low))
            };
            self.leave_if(is_inside, block, [weight, weight_of(&arms) + default_hits]);
        }
        let (Some(&Arm { low, .. }), Some(&Arm { high, .. })) = (arms.first(), arms.last()) else {
            self.b.ins().jump(default, &[]);
            return;
        };
        if arms.len() >= MIN_FOR_TABLE && high.abs_diff(low) < MAX_ENTRIES_PER_ARM * arms.len() as u64 {
            return self.table(value, &arms, (low, high), default);
        }
        let (upper, above) = (arms.split_off(arms.len() / 2), self.b.create_block());
        let is_below = self.b.ins().icmp_imm_s(IntCC::SignedLessThan, value, upper[0].low);
        self.go_on_if(is_below, above);
        self.dispatch(value, arms, rest);
        self.begin(above);
        self.dispatch(value, upper, rest);
    }

    fn table(&mut self, value: Value, arms: &[Arm], (low, high): (i64, i64), default: Block) {
        let index = self.b.ins().iadd_imm_s(value, low.wrapping_neg());
        let is_inside = self.b.ins().icmp_imm_s(IntCC::UnsignedLessThanOrEqual, index, high - low);
        self.go_on_if(is_inside, default);
        let mut blocks = vec![default; (high - low) as usize + 1];
        arms.iter()
            .for_each(|arm| blocks[(arm.low - low) as usize..=(arm.high - low) as usize].fill(arm.block));
        let mut call = |block| self.b.func.dfg.block_call(block, &[]);
        let table = JumpTableData::new(call(default), &blocks.into_iter().map(call).collect::<Vec<_>>());
        let (index, table) = (self.b.ins().ireduce(I32, index), self.b.create_jump_table(table));
        self.b.ins().br_table(index, table);
    }
}
