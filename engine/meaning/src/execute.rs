//! The effects of insns.

use insnfuzz_rtl::{Code, Mode, Rtx, Sequence, field};
use smallvec::SmallVec;

use crate::value::{MAX_BYTES, Value};
use crate::{Access, Interpreter, Result, State, Stop};

/// The insns that one run may execute.
const MAX_STEPS: usize = 4096;

/// An insn reads all its operands before it writes any.
enum Effect {
    Register(Rtx, Value),
    /// All of a hard register, whatever mode it is used in.
    Whole(u32, Value),
    Memory(Access, Value),
    Jump(u64),
}

type Effects = SmallVec<[Effect; 4]>;

impl Interpreter<'_> {
    /// Runs insns and labels, or bare patterns, until the end or a jump to a label that is not among them.
    pub fn run(&self, state: &mut State, insns: &[Rtx]) -> Result<()> {
        let (arena, mut next) = (self.arena, 0);
        for _ in 0..MAX_STEPS {
            let Some(&insn) = insns.get(next) else { return Ok(()) };
            next += 1;
            let pattern = match arena.code(insn) {
                Code::INSN | Code::JUMP_INSN => arena.pattern(insn),
                Code::CODE_LABEL | Code::BARRIER | Code::NOTE => continue,
                _ => insn,
            };
            let Some(label) = self.execute(state, pattern)? else { continue };
            let is_target =
                |&x: &Rtx| arena.code(x) == Code::CODE_LABEL && arena.field(x, field::LABEL_NUMBER) == label;
            next = insns.iter().position(is_target).unwrap_or_else(|| {
                state.exit = Some(label);
                insns.len()
            });
        }
        Err(Stop::Endless)
    }

    /// The same, with the sequence's constants in memory.
    pub fn run_sequence(&self, state: &mut State, sequence: &Sequence) -> Result<()> {
        for constant in &sequence.pool {
            let address = self.number(state, constant.symbol)?.ok_or(Stop::Unknown)? as u64;
            let value = self.value(state, constant.value, constant.mode)?;
            state.store(Access { address, bytes: self.layout(constant.mode)?.bytes() }, value);
        }
        self.run(state, &sequence.insns)
    }

    /// Gives a value to anything that a `set` could.
    pub fn assign(&self, state: &mut State, place: Rtx, value: Value) -> Result<()> {
        let effect = self.writing(state, place, value)?;
        self.commit(state, effect);
        Ok(())
    }

    fn execute(&self, state: &mut State, pattern: Rtx) -> Result<Option<u64>> {
        let mut effects = Effects::new();
        self.gather(state, pattern, &mut effects)?;
        self.gather_steps(state, pattern, &mut effects)?;
        Ok(effects.into_iter().filter_map(|effect| self.commit(state, effect)).last())
    }

    fn commit(&self, state: &mut State, effect: Effect) -> Option<u64> {
        match effect {
            Effect::Register(reg, value) => state.write(self.arena, reg, &value),
            Effect::Whole(regno, value) => state.set_register(regno, value),
            Effect::Memory(access, value) => state.store(access, value),
            Effect::Jump(label) => return Some(label),
        }
        None
    }

    fn gather(&self, state: &mut State, x: Rtx, effects: &mut Effects) -> Result<()> {
        let arena = self.arena;
        match arena.code(x) {
            Code::PARALLEL => {
                return arena.children(x).try_for_each(|part| self.gather(state, part, effects));
            }
            Code::USE | Code::CONST_INT => {}
            Code::CLOBBER => {
                let place = arena.xexp(x, 0);
                if matches!(arena.code(place), Code::REG | Code::SUBREG | Code::MEM)
                    && arena.mode(place) != Mode::BLK
                {
                    effects.insert(0, self.writing(state, place, Value::UNKNOWN)?);
                }
            }
            Code::SET if arena.xexp(x, 0) == Rtx::PC => {
                effects.extend(self.target(state, arena.xexp(x, 1))?.map(Effect::Jump))
            }
            Code::SET if arena.code(arena.xexp(x, 0)) == Code::SCRATCH => {}
            Code::SET => {
                let place = arena.xexp(x, 0);
                let inner =
                    if arena.code(place) == Code::STRICT_LOW_PART { arena.xexp(place, 0) } else { place };
                let value =
                    self.value(state, arena.xexp(x, 1), self.mode_or(inner, arena.registers().pointer_mode))?;
                effects.push(self.writing(state, place, value)?);
            }
            code => return Err(Stop::Code(code)),
        }
        Ok(())
    }

    fn gather_steps(&self, state: &mut State, x: Rtx, effects: &mut Effects) -> Result<()> {
        let arena = self.arena;
        if arena.code(x) != Code::MEM {
            return arena.children(x).try_for_each(|part| self.gather_steps(state, part, effects));
        }
        // A load into the register that it steps leaves the loaded value.
        let step =
            self.stepped(state, x)?.map(|new| Effect::Register(arena.xexp(arena.xexp(x, 0), 0), new.into()));
        effects.insert_many(0, step);
        Ok(())
    }

    /// The number of the label that a jump goes to; `None` if it goes on.
    fn target(&self, state: &mut State, x: Rtx) -> Result<Option<u64>> {
        let arena = self.arena;
        match arena.code(x) {
            Code::PC => Ok(None),
            Code::LABEL_REF => Ok(Some(arena.field(arena.xexp(x, 0), field::LABEL_NUMBER))),
            Code::IF_THEN_ELSE => {
                let holds = self.condition(state, arena.xexp(x, 0))?.ok_or(Stop::Unknown)?;
                self.target(state, arena.xexp(x, if holds { 1 } else { 2 }))
            }
            _ => Err(Stop::Code(Code::PC)),
        }
    }

    fn writing(&self, state: &mut State, place: Rtx, value: Value) -> Result<Effect> {
        let arena = self.arena;
        let inner = || arena.xexp(place, 0);
        match arena.code(place) {
            Code::REG => self.layout(arena.mode(place)).map(|_| Effect::Register(place, value)),
            Code::MEM => {
                let access = self.access(state, place)?.ok_or(Stop::Unknown)?;
                // A push may write anything in its padding.
                let step = (arena.code(inner()) == Code::PRE_MODIFY
                    && arena.regno(arena.xexp(inner(), 0)) == Some(arena.registers().stack_pointer))
                .then(|| arena.int(arena.children(arena.xexp(inner(), 1)).nth(1)?)?.checked_neg());
                let padded = step.flatten().unwrap_or(0).clamp(access.bytes.into(), MAX_BYTES as i64) as u32;
                Ok(Effect::Memory(Access { bytes: padded, ..access }, value.slice(0, access.bytes)))
            }
            Code::SUBREG => self.writing_part(state, place, value, false),
            Code::STRICT_LOW_PART if arena.code(inner()) == Code::SUBREG => {
                self.writing_part(state, inner(), value, true)
            }
            Code::STRICT_LOW_PART if let Some(regno) = arena.regno(inner()) => {
                let mut whole = state.register(regno).copied().unwrap_or_default();
                whole.copy(0, &value, 0, self.layout(arena.mode(inner()))?.bytes());
                Ok(Effect::Whole(regno, whole))
            }
            Code::STRICT_LOW_PART => self.writing(state, inner(), value),
            Code::ZERO_EXTRACT => {
                let mut whole = self.value(state, inner(), Mode::VOID)?;
                match self.field(state, place, arena.mode(inner()))? {
                    Some((position, width)) => whole.set_field(position, width, value.scalar()),
                    None => whole = Value::UNKNOWN,
                }
                self.writing(state, inner(), whole)
            }
            code => Err(Stop::Code(code)),
        }
    }

    /// Unless it `keeps_rest`, a write to a subreg loses the rest of its word, or of its vector.
    fn writing_part(&self, state: &mut State, subreg: Rtx, value: Value, keeps_rest: bool) -> Result<Effect> {
        let (arena, inner) = (self.arena, self.arena.xexp(subreg, 0));
        let (bytes, all) = (self.layout(arena.mode(subreg))?.bytes(), self.layout(arena.mode(inner))?);
        let start = arena.subreg_byte(subreg).and_then(|byte| byte.constant()).ok_or(Stop::Mode)? as u32;
        let mut whole = self.value(state, inner, Mode::VOID)?;
        if !keeps_rest {
            let unit = if all.lanes > 1 { all.bytes() } else { self.conventions.word_bytes };
            whole.copy(start - start % unit, &Value::UNKNOWN, 0, unit);
        }
        whole.copy(start, &value, 0, bytes);
        self.writing(state, inner, whole.slice(0, all.bytes()))
    }
}
