//! A recognized insn meets an alternative, splits or prints, has a reservation, and assembles.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use insnfuzz_oracle::Stock;
use insnfuzz_rtl::{Icode, Outcome, Phase, Query, Rtx, Stage, field};

use super::{BATCH, Input, Prober, Suspect, Target, Trial, UNFIT, by_definition};
use crate::assembler::{self, Complaint};
use crate::cause::Cause;

/// How often an insn is drawn in search of a plausible one.
const TRIES: usize = 4;

impl Prober<'_> {
    /// Draws mostly the alternatives that are not covered yet.
    pub fn check_insns(
        &mut self,
        count: usize,
        stock: Stock,
        is_wanted: impl Fn(Icode) -> bool,
    ) -> Result<()> {
        let port = self.session.engine.port.clone();
        let definitions = by_definition(&port.md, self.generator.enabled().iter().copied(), is_wanted);
        let (mut printed, mut lifted) = (Vec::new(), HashSet::new());
        self.session.server()?.0.issues_insns = true;
        for start in (0..count).step_by(BATCH).filter(|_| !definitions.is_empty()) {
            // Those before reload come first, to learn which patterns do not live to see it.
            let phase = if start < count / 4 { Phase::BeforeReload } else { Phase::AfterReload };
            let insns: Vec<_> = (start..count.min(start + BATCH))
                .filter_map(|_| self.plausible_insn(&definitions, phase))
                .collect();
            let mut splits = Vec::new();
            for mut trial in Trial::run(self.session, &insns)? {
                trial.covers().inspect(|&(icode, alternative)| self.covered.add(icode, alternative));
                self.judge(&trial);
                self.evaluate(Input::Insn(trial.query), trial.fit().is_some());
                let definition = trial.fit().map(|(icode, _)| port.md.pattern(icode).span);
                self.novel
                    .extend(definition.filter(|&span| lifted.insert(span)).map(|_| Input::Insn(trial.query)));
                splits.extend(
                    trial
                        .split
                        .take()
                        .filter(|_| phase == Phase::BeforeReload || !self.is_split_early(&trial)),
                );
                printed.extend(trial.text().is_some().then_some(trial));
            }
            self.judge_emissions(splits)?;
        }
        self.assemble(&printed, stock)
    }

    fn plausible_insn(&mut self, definitions: &[Vec<usize>], phase: Phase) -> Option<(Rtx, Phase)> {
        let target = self.target(definitions);
        (0..TRIES).find_map(|_| {
            let insn = self
                .draw(|generator, session, dice| generator.aimed(&mut session.engine, dice, phase, target));
            let arena = &mut self.session.engine.rtl;
            if phase == Phase::BeforeReload {
                let pattern = self.plausibility.with_pseudos(arena, arena.pattern(insn));
                arena.set_field(insn, field::PATTERN, pattern.address());
            }
            let query = Query { insn, phase, stage: Stage::Constrain };
            self.plausibility.check(&mut self.session.engine, query).map(|_| (insn, phase))
        })
    }

    fn target(&mut self, definitions: &[Vec<usize>]) -> Target {
        let mut target = (0, 0);
        for _ in 0..3 {
            let (index, choice) = self.draw(|_, _, dice| {
                let patterns = &definitions[dice.below(definitions.len())];
                (dice.pick(patterns), dice.below(4096))
            });
            let open: Vec<Target> = self.covered.open_targets(index).collect();
            if !open.is_empty() {
                return open[choice % open.len()];
            }
            let enabled = self.covered.enabled[self.covered.patterns[index].index()];
            target = (index, choice % (enabled | 1).ilog2().saturating_add(1) as usize);
        }
        target
    }

    fn is_split_early(&self, trial: &Trial) -> bool {
        let md = &self.session.engine.port.md;
        let span = |icode: Icode| md.patterns.get(icode.index()).map(|pattern| pattern.span);
        trial.answer.icode().is_some_and(|own| self.split_early.iter().any(|&icode| span(icode) == span(own)))
    }

    fn judge(&mut self, trial: &Trial) {
        let (port, input, icode) =
            (self.session.engine.port.clone(), Input::Insn(trial.query), trial.answer.icode());
        let Some(icode) = icode.filter(|&icode| !self.session.differs_in_source(icode)) else { return };
        let is_late = trial.query.phase == Phase::AfterReload;
        let lacks_alternative = trial.answer.matched().is_some_and(|matched| matched.clobbers_to_add == 0)
            && trial.fit().is_none();
        match &trial.answer.outcome {
            _ if !is_late && trial.was_split() => drop(self.split_early.insert(icode)),
            _ if is_late && self.is_split_early(trial) => {}
            Outcome::Crash(crash) => self.suspect_crash(input, crash, Some(icode)),
            _ if !is_late && lacks_alternative => {
                let title = ("the insn is recognized, but no reload makes it meet an alternative", UNFIT);
                self.suspect(Cause::constraints(&port, icode), Suspect::new(input, title, Some(icode)));
            }
            _ if is_late
                && trial.split.as_ref().is_some_and(|(_, split)| split.outcome == Outcome::Done(None)) =>
            {
                let title = ("the template is `#`, but nothing splits the insn", "could not split insn");
                self.suspect(Cause::unsplit(&port, icode), Suspect::new(input, title, Some(icode)));
            }
            _ => {}
        }
    }

    fn assemble(&mut self, printed: &[Trial], stock: Stock) -> Result<()> {
        let port = self.session.engine.port.clone();
        let texts: Vec<&str> = printed.iter().filter_map(Trial::text).collect();
        let complaints: BTreeMap<usize, Complaint> = assembler::complaints_about_insns(stock, &texts)?;
        let condition = |trial: &Trial| {
            trial.fit().map(|(icode, _)| port.md.pattern(icode).condition.first().map(|clause| clause.text))
        };
        let is_accepted =
            |(index, text): &(usize, &&str)| !complaints.contains_key(index) && !text.is_empty();
        let known: BTreeSet<_> = texts
            .iter()
            .enumerate()
            .filter(is_accepted)
            .map(|(index, _)| condition(&printed[index]))
            .collect();
        for (index, complaint) in complaints {
            let (trial, Some((icode, _))) = (&printed[index], printed[index].fit()) else { continue };
            if complaint.is_unknown_mnemonic() && !known.contains(&condition(trial)) {
                self.gaps.extend(condition(trial).flatten().map(|text| port.md.pool[text].to_owned()));
                continue;
            }
            let suspect = Suspect::new(
                Input::Insn(trial.query),
                (&format!("the assembler says: {}", complaint.0), &complaint.0),
                Some(icode),
            );
            self.suspect(
                Cause::assembler(&port, icode, &complaint),
                Suspect { assembly: Some(texts[index].into()), complaint: Some(complaint), ..suspect },
            );
        }
        Ok(())
    }
}
