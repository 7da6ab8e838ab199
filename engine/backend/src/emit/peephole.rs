//! `define_peephole2`, over one block. At each insn the first peephole that matches and does not fail
//! replaces its insns, and the search starts again at the first new one.

use insnfuzz_md::{Expr, ExprId, Match, MatchKind, Pool};
use insnfuzz_rtl::{Code, Emitted, Rtx, field};

use super::liveness::{Effects, registers};
use super::split::Rewrite;
use crate::engine::abort;
use crate::helper::{Global, Helper, Word};
use crate::{Engine, Fault, RegisterSet};

/// Replacements for each insn of the block, beyond which peepholes are taken to undo each other.
const MAX_REWRITES: usize = 50;

/// The insns from the one that is being tried to the end of the block.
#[derive(Default)]
pub(super) struct Window {
    insns: Vec<(Rtx, Effects)>,
    /// Before each of the insns, and after the last.
    live: Vec<RegisterSet>,
}

/// A scratch register, and the first and last insn during which it must be free.
type Scratch = (Match, usize, usize);

/// The templates of a peephole's insns, and the scratches that it asks for between them.
fn parts(pool: &Pool, elements: &[ExprId]) -> (Vec<ExprId>, Vec<Scratch>) {
    let (mut insns, mut scratches) = (Vec::new(), Vec::<Scratch>::new());
    for &element in elements {
        match pool[element] {
            Expr::Match(scratch @ Match { kind: MatchKind::Scratch, .. }) => {
                scratches.push((scratch, insns.len(), insns.len()))
            }
            Expr::Dup(dup) => {
                scratches.iter_mut().filter(|s| s.0.number == dup.number).for_each(|s| s.2 = insns.len())
            }
            _ => insns.push(element),
        }
    }
    (insns, scratches)
}

impl Engine {
    pub(super) fn peephole2(&mut self, insns: &[Rtx], live_out: &[u32]) -> Result<Emitted, Fault> {
        let mut block: Vec<Rtx> = insns.iter().map(|&insn| self.detached_copy(insn)).collect();
        let live_out = live_out
            .iter()
            .copied()
            .chain([self.rtl.registers().stack_pointer])
            .filter(|&regno| regno < self.rtl.registers().first_pseudo)
            .collect();
        let clobbered =
            self.registers_where(|engine, regno| engine.ask(Helper::IsCallClobbered, &[regno]))?;
        let mentioned = block.iter().map(|&insn| Effects::of(&self.rtl, insn, RegisterSet::default()));
        self.emitter.ever_live =
            mentioned.fold(live_out, |all, effects| all | effects.reads | effects.writes);
        self.look_at(&block, 0, live_out, clobbered);
        self.note_deaths()?;
        let (mut position, mut rewrites) = (0, 0);
        while position < block.len() {
            self.look_at(&block, position, live_out, clobbered);
            match self.first_peephole()? {
                Some((length, first)) => drop(block.splice(position..position + length, self.chain(first))),
                None => {
                    position += 1;
                    continue;
                }
            }
            rewrites += 1;
            if rewrites > MAX_REWRITES * insns.len() {
                return Err(Fault::unsupported("peepholes that never come to rest"));
            }
        }
        Ok((rewrites > 0).then_some(block))
    }

    fn look_at(&mut self, block: &[Rtx], position: usize, live_out: RegisterSet, clobbered: RegisterSet) {
        for (index, &insn) in block.iter().enumerate() {
            let neighbour = |index: usize| block.get(index).map_or(0, |insn| insn.address());
            self.rtl.set_field(insn, field::PREVIOUS, neighbour(index.wrapping_sub(1)));
            self.rtl.set_field(insn, field::NEXT, neighbour(index + 1));
        }
        let real = block[position..].iter().copied().take_while(|&insn| self.rtl.code(insn).is_real_insn());
        let insns: Vec<_> = real.map(|insn| (insn, Effects::of(&self.rtl, insn, clobbered))).collect();
        let mut live = vec![live_out; insns.len() + 1];
        for (index, (_, effects)) in insns.iter().enumerate().rev() {
            live[index] = effects.live_before(live[index + 1]);
        }
        self.emitter.window = Window { insns, live };
    }

    /// Gives the insns the `REG_UNUSED` and `REG_DEAD` notes that conditions look for.
    fn note_deaths(&mut self) -> Result<(), Fault> {
        for (index, (insn, effects)) in self.emitter.window.insns.clone().into_iter().enumerate() {
            let (live, mut nodes) = (self.emitter.window.live[index + 1], Vec::new());
            self.rtl.preorder(self.rtl.pattern(insn), &mut nodes);
            nodes.retain(|&x| {
                self.rtl.code(x) == Code::REG
                    && !registers(&self.rtl, x).iter().any(|regno| live.contains(regno))
            });
            nodes.sort_by_key(|&x| self.rtl.regno(x));
            nodes.dedup_by_key(|x| self.rtl.regno(*x));
            for reg in nodes {
                let is_written = self.rtl.regno(reg).is_some_and(|regno| effects.writes.contains(regno));
                self.call(Helper::NoteDeath, &[insn.word(), reg.word(), is_written.into()])?;
            }
        }
        Ok(())
    }

    /// How many insns the first peephole that applies replaces, and the first of its new ones.
    fn first_peephole(&mut self) -> Result<Option<(usize, Rtx)>, Fault> {
        let md = self.port.md.clone();
        let insns: Vec<Rtx> = self.emitter.window.insns.iter().map(|&(insn, _)| insn).collect();
        for (index, peephole) in md.peephole2s.iter().enumerate() {
            let (templates, scratches) = parts(&md.pool, &md.pool[peephole.rtl]);
            let Some(matched @ [first, ..]) = insns.get(..templates.len()) else { continue };
            if self.try_sequence(peephole, &templates, matched)? && self.find_scratches(&scratches)? {
                let made = self.rewrite(Rewrite::Peephole2(index), *first)?;
                if !made.is_null() {
                    return Ok(Some((matched.len(), made)));
                }
            }
        }
        Ok(None)
    }

    fn find_scratches(&mut self, scratches: &[Scratch]) -> Result<bool, Fault> {
        let taken = self.call(Helper::NewRegisterSet, &[])?;
        for &(scratch, from, to) in scratches {
            let class = self.new_c_string(&self.port.md.clone().pool[scratch.constraint]);
            let register =
                self.call(Helper::FindScratch, &[from as u64, to as u64, class, scratch.mode.word(), taken])?;
            if register == 0 {
                return Ok(false);
            }
            self.limit_operands(
                (self.global(Global::OperandsInUse, 0) as usize).max(usize::from(scratch.number) + 1),
            );
            self.set_global(Global::Operand, scratch.number.into(), register);
        }
        Ok(true)
    }

    /// GCC's `peep2_next_insn`; `pc` stands for the end of the block.
    pub(crate) fn window_insn(&self, offset: u64) -> Result<Rtx, Fault> {
        self.live_at(offset)?;
        Ok(self.emitter.window.insns.get(offset as usize).map_or(Rtx::PC, |&(insn, _)| insn))
    }

    fn live_at(&self, offset: u64) -> Result<RegisterSet, Fault> {
        self.emitter
            .window
            .live
            .get(offset as usize)
            .copied()
            .ok_or_else(|| abort("a peephole looks past its insns"))
    }

    /// Whether a register is live before insn `from`, or is written by one from there up to `to`.
    pub(crate) fn is_busy(&self, from: u64, to: u64, regno: u32) -> Result<bool, Fault> {
        let between = self.emitter.window.insns.iter().take(to as usize).skip(from as usize);
        Ok(between.fold(self.live_at(from)?, |busy, (_, effects)| busy | effects.writes).contains(regno))
    }
}
