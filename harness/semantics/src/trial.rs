//! Insns that the machine can run, with their text and their tests.
//!
//! The condition register cannot be read or set. So an insn that sets it is followed by a branch, and one that reads it
//! follows an insn that has passed that way.

use std::collections::BTreeSet;

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_harness::generate::Dice;
use insnfuzz_harness::session::Session;
use insnfuzz_meaning::State;
use insnfuzz_rtl::{Arena, Code, Mode, Phase, Query, Rtx, Stage, field};

use crate::assembling::{Printed, printed};
use crate::constants::vary_constants;
use crate::inputs::{Inputs, is_condition_register, nodes};
use crate::insns::Target;
use crate::machine::{Machine, Test, sets};
use crate::port::PortFacts;
use crate::{Semantics, Subject, draw, interpreter};

pub const TESTS: usize = 16;

/// An insn with those around it.
pub struct Trial {
    pub own: Printed,
    pub insn: Rtx,
    pub patterns: Vec<Rtx>,
    pub text: String,
    /// What the branch after it tests.
    pub tested: Option<(Mode, Code)>,
    pub tests: Vec<Test>,
}

impl Semantics {
    pub(crate) fn trials(&mut self, session: &mut Session, insns: &[Rtx]) -> Result<Vec<Trial>> {
        let branches: Vec<Option<(Rtx, (Mode, Code))>> =
            insns.iter().map(|&insn| self.branch_after(&mut session.engine, insn)).collect();
        let all: Vec<Rtx> =
            insns.iter().copied().chain(branches.iter().flatten().map(|&(branch, _)| branch)).collect();
        let mut texts = printed(session, &all)?;
        let mut branch_texts = texts.split_off(insns.len()).into_iter();
        let mut trials = Vec::new();
        for ((&insn, own), branch) in insns.iter().zip(texts).zip(branches) {
            let branch =
                branch.and_then(|(branch, tested)| Some((branch, tested, branch_texts.next()??.text)));
            let (Some(own), Some(machine), arena) = (own, &self.machine, &session.engine.rtl) else {
                continue;
            };
            let mut trial = Trial {
                text: own.text.clone(),
                own,
                insn,
                patterns: vec![arena.pattern(insn)],
                tested: None,
                tests: Vec::new(),
            };
            let regnos = |patterns: &[Rtx]| -> BTreeSet<u32> {
                let registers = nodes(arena, patterns)
                    .into_iter()
                    .filter(|&x| arena.code(x) == Code::REG && !is_condition_register(arena, x));
                registers.flat_map(|reg| State::pieces(arena, reg).0).collect()
            };
            // A split may use the stack, which the machine has only where the insn names it.
            let parts: Vec<Rtx> = trial.own.parts.iter().map(|&(pattern, _)| pattern).collect();
            if regnos(&parts).contains(&arena.registers().stack_pointer) || !machine.can_run(arena, &parts) {
                continue;
            }
            if let Some(setters) = condition_test(arena, trial.patterns[0])
                .and_then(|test| machine.setters.get(&(arena.mode(arena.xexp(test, 0)), arena.code(test))))
            {
                let (pattern, text) = &setters[self.stream.word() as usize % setters.len()];
                trial.patterns.insert(0, *pattern);
                trial.text.insert_str(0, text);
            } else if let Some((branch, tested, text)) = branch {
                trial.patterns.push(arena.pattern(branch));
                (trial.tested, trial.text) = (Some(tested), trial.text + &text);
            }
            let after = machine.output_fills(&mut session.engine, &self.facts, &trial.patterns);
            let interpreter = interpreter(session, &machine.conventions);
            let (arena, patterns) = (interpreter.arena, &trial.patterns);
            let (inputs, before) = (
                Inputs::of(arena, patterns, |reg| is_condition_register(arena, reg)),
                machine.input_fills(arena, patterns),
            );
            let test = |_| {
                machine.test(
                    arena,
                    patterns,
                    draw(&mut self.stream, |dice| inputs.draw(interpreter, dice))?,
                    [&before, &after],
                )
            };
            trial.tests = (0..TESTS).filter_map(test).collect();
            trials.extend(trial.tests.iter().any(|test| machine.is_telling(test)).then_some(trial));
        }
        Ok(trials)
    }

    /// A branch on a condition that the insn sets, if it sets any.
    fn branch_after(&mut self, engine: &mut Engine, insn: Rtx) -> Option<(Rtx, (Mode, Code))> {
        let arena = &engine.rtl;
        let is_comparison = |&(place, source): &(Rtx, Rtx)| {
            is_condition_register(arena, place) && arena.code(source) == Code::COMPARE
        };
        let (register, comparison) = sets(arena, &[arena.pattern(insn)]).into_iter().find(is_comparison)?;
        let (mode, mut suited) = (arena.mode(register), self.facts.conventions.conditions.clone());
        suited
            .retain(|&(own, code)| own == mode && self.facts.suits_condition(engine, code, comparison, mode));
        let (tested, arena) = (self.draw(|dice| dice.try_pick(&suited))?, &mut engine.rtl);
        let (condition, label) = (arena.node(tested.1, Mode::VOID, &[register, Rtx::ZERO]), arena.label(2));
        let target = arena.label_ref(Mode::VOID, label);
        let choice = arena.node(Code::IF_THEN_ELSE, Mode::VOID, &[condition, target, Rtx::PC]);
        let pattern = arena.node(Code::SET, Mode::VOID, &[Rtx::PC, choice]);
        let branch = arena.insn_for(pattern);
        arena.set_field(branch, field::JUMP_LABEL, label.address());
        Some((branch, tested))
    }
}

impl Machine {
    /// An insn that meets an alternative, if this one can be run.
    pub(crate) fn instance(
        &self,
        facts: &PortFacts,
        Subject { session, generator }: &mut Subject,
        dice: &mut Dice,
        target: Target,
    ) -> Option<Rtx> {
        let (engine, phase) = (&mut session.engine, Phase::AfterReload);
        let insn = generator.aimed(engine, dice, phase, target);
        if dice.one_in(2) {
            vary_constants(engine, dice, insn, phase, generator.enabled()[target.0]);
        }
        let arena = &mut engine.rtl;
        // A template gives the condition register no mode, so it gets one that can be set.
        if let Some(test) = condition_test(arena, arena.pattern(insn)) {
            let modes: Vec<Mode> = self
                .setters
                .keys()
                .filter(|(_, code)| *code == arena.code(test))
                .map(|&(mode, _)| mode)
                .collect();
            let old = arena.xexp(test, 0);
            let new = arena.reg(dice.try_pick(&modes)?, arena.regno(old)?);
            let pattern = arena.replace(arena.pattern(insn), old, new);
            arena.set_field(insn, field::PATTERN, pattern.address());
        }
        let pattern = arena.pattern(insn);
        (facts.is_plausible(arena, pattern, phase) && self.can_run(arena, &[pattern])).then_some(())?;
        engine
            .answer(&Query { insn, phase, stage: Stage::Constrain })
            .matched()?
            .constrained?
            .alternative
            .map(|_| insn)
    }
}

/// The first comparison by which a pattern reads the condition register.
fn condition_test(arena: &Arena, pattern: Rtx) -> Option<Rtx> {
    let is_test = |&x: &Rtx| {
        arena.codes().class(arena.code(x)).is_comparison() && is_condition_register(arena, arena.xexp(x, 0))
    };
    nodes(arena, &[pattern]).into_iter().find(is_test)
}
