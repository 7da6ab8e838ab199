//! What the generator asks the engine. A question that faults counts as a refusal: the generator only steers by
//! these answers, and the insns that it makes are checked afresh.

use insnfuzz_backend::{Engine, Failure, Letter, PredicateId, Reason};
use insnfuzz_md::{Clause, Description, ExprId, Split};
use insnfuzz_rtl::{Code, Icode, Mode, Phase, Rtx};

/// A predicate that allows more codes than this does not name any in particular.
const MOST_NAMED_CODES: usize = 40;

/// A definition whose template generated RTL is to match. Splits and peepholes go by their place in the description.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Insn(Icode),
    Split(usize),
    Peephole2(usize),
}

impl Goal {
    /// Among those of its kind.
    pub fn number(self) -> u64 {
        match self {
            Goal::Insn(icode) => icode.0.into(),
            Goal::Split(index) | Goal::Peephole2(index) => index as u64,
        }
    }

    pub fn rewrite(self, md: &Description) -> Option<&Split> {
        match self {
            Goal::Insn(_) => None,
            Goal::Split(index) => Some(&md.splits[index]),
            Goal::Peephole2(index) => Some(&md.peephole2s[index]),
        }
    }

    pub fn body(self, md: &Description) -> ExprId {
        self.rewrite(md).map_or_else(|| md.patterns[self.number() as usize].body, |split| split.body)
    }

    pub fn condition(self, md: &Description) -> &[Clause] {
        self.rewrite(md)
            .map_or_else(|| &md.patterns[self.number() as usize].condition, |split| &split.condition)
    }
}

/// How near an insn comes to being recognized as one pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closeness {
    /// It failed after this many tests; the next, if a condition, ran for this many steps.
    Failed {
        passed: u32,
        steps: u64,
    },
    /// The pattern matches, but so does this earlier one.
    Shadowed(Icode),
    Recognized,
}

impl Closeness {
    /// Higher is nearer.
    pub fn rank(self) -> (u32, u64) {
        match self {
            Closeness::Failed { passed, steps } => (passed, steps),
            Closeness::Shadowed(_) => (u32::MAX, 0),
            Closeness::Recognized => (u32::MAX, 1),
        }
    }
}

pub fn closeness(engine: &mut Engine, goal: Goal, insn: Rtx, phase: Phase) -> Closeness {
    let nowhere = Closeness::Failed { passed: 0, steps: 0 };
    let attempt = match goal {
        Goal::Insn(icode) => engine.match_pattern(icode, insn, phase).map(|matched| matched.map(drop)),
        Goal::Split(index) => engine.match_split(index, insn, phase),
        Goal::Peephole2(_) => return nowhere,
    };
    match attempt {
        Ok(Ok(())) if !matches!(goal, Goal::Insn(_)) => Closeness::Recognized,
        Ok(Ok(())) => match engine.recog(insn, phase) {
            Ok(Some(recognized)) if Goal::Insn(recognized.icode) == goal => Closeness::Recognized,
            Ok(Some(recognized)) => Closeness::Shadowed(recognized.icode),
            _ => nowhere,
        },
        Ok(Err(Failure { reason: Reason::Condition(clause), passed, .. })) => {
            Closeness::Failed { passed, steps: engine.progress_in(clause, insn) }
        }
        Ok(Err(Failure { passed, .. })) => Closeness::Failed { passed, steps: 0 },
        Err(_) => nowhere,
    }
}

/// An operand without a predicate takes anything.
pub fn predicate_accepts(
    engine: &mut Engine,
    predicate: Option<PredicateId>,
    x: Rtx,
    mode: Mode,
    phase: Phase,
) -> bool {
    predicate.is_none_or(|id| engine.test_predicate(id, x, mode, phase).unwrap_or(false))
}

/// The codes that a predicate asks for in particular.
pub fn named_codes(engine: &Engine, predicate: Option<PredicateId>) -> Vec<Code> {
    let codes: Vec<Code> = predicate.into_iter().flat_map(|id| engine.predicate_codes(id).iter()).collect();
    if codes.len() > MOST_NAMED_CODES { Vec::new() } else { codes }
}

pub fn letter_accepts(engine: &mut Engine, letter: Letter, x: Rtx) -> bool {
    let regno = engine.rtl.regno(x);
    match letter {
        Letter::Named(id) => match engine.constraint_registers(id) {
            Ok(Some(registers)) => regno.is_some_and(|regno| registers.contains(regno)),
            _ => engine.test_constraint(id, x, Phase::AfterReload).unwrap_or(false),
        },
        Letter::HardRegister(wanted) => regno == Some(wanted),
        Letter::General => {
            regno.is_none_or(|regno| engine.general_registers().is_ok_and(|set| set.contains(regno)))
        }
        Letter::Address => true,
        Letter::Same(_) => false,
    }
}

pub fn letter_constants(engine: &mut Engine, letter: Letter) -> Vec<i64> {
    if let Letter::Named(id) = letter { engine.constraint_constants(id) } else { Vec::new() }
}

/// The hard registers that a value of `mode` can start in: those for operands, or else the special ones.
pub fn registers_for(engine: &mut Engine, mode: Mode) -> Vec<u32> {
    let (first_pseudo, for_operands) = (engine.rtl.registers().first_pseudo, engine.operand_registers());
    let (mut usual, mut special) = (Vec::new(), Vec::new());
    for regno in 0..first_pseudo {
        let mut covered = regno..regno + engine.hard_regno_nregs(regno, mode);
        if !covered.is_empty()
            && covered.end <= first_pseudo
            && engine.hard_regno_mode_ok(regno, mode).unwrap_or(false)
        {
            if covered.all(|regno| for_operands.contains(regno)) { &mut usual } else { &mut special }
                .push(regno);
        }
    }
    if usual.is_empty() { special } else { usual }
}
