//! The part of a round that checks what code computes.

use std::path::Path;

use anyhow::Result;
use insnfuzz_harness::case::CaseHeader;
use insnfuzz_harness::finding::{Confirmed, Finding, FindingId};
use insnfuzz_harness::generate::Stream;
use insnfuzz_oracle::simulator::Simulator;
use insnfuzz_oracle::{Compiler, Stock};
use insnfuzz_semantics::{Ledger, Semantics, Subject, still_fails, strict_flags};

use crate::flags::EAGER_VECTORIZER;
use crate::round::Round;

/// For each thousand inputs of a round, on top of them.
const INSNS: usize = 150;
const SEQUENCES: usize = 150;
const FORMULAS: usize = 18;
const PROGRAM_FUNCTIONS: usize = 2;

impl Ledger for Round<'_, '_> {
    fn is_known(&self, id: &FindingId, reachable: Confirmed) -> Result<bool> {
        Round::is_known(self, id, reachable)
    }

    fn save(&self, finding: Finding) -> Result<()> {
        let (finding, hunt) = (Finding { unit: Some(self.unit), ..finding }, self.job.hunt);
        (hunt.announce)(&finding, &hunt.campaign.store.save(&finding)?)
    }

    fn may_shrink(&self) -> bool {
        Round::may_shrink(self)
    }
}

impl Round<'_, '_> {
    /// Flags of the hunt's own choice often have an extension that qemu lacks. Then a second set is checked too.
    pub fn check_stand_in(&mut self) -> Result<()> {
        let (job, compiler) = (self.job, self.job.workspace.compiler()?);
        let is_chosen = job.hunt.simulator.is_some() || !job.hunt.setup.flags.is_empty();
        if is_chosen
            || !self.has_time()
            || compiler.target().machine.is_none()
            || Simulator::may_run(compiler, &self.flags)
        {
            return Ok(());
        }
        let own = std::mem::take(&mut self.flags);
        self.choose_flags(&|flags| Ok(Simulator::may_run(compiler, flags) && job.accepts(flags)?))?;
        if let Ok(session) = &mut job.workspace.session(&self.flags) {
            let generator = &mut self.generator(session);
            self.check_meaning(&mut Subject { session, generator })?;
        }
        self.flags = own;
        Ok(())
    }

    /// However short the time, the first round runs something.
    fn has_time(&self) -> bool {
        let campaign = self.job.hunt.campaign;
        !campaign.is_stopped() && (self.unit.number == 0 || !campaign.is_over())
    }

    pub fn check_meaning(&mut self, subject: &mut Subject) -> Result<()> {
        let simulator = Simulator::open(self.job.stock(&self.flags)?, self.job.hunt.simulator);
        let simulator = simulator.inspect_err(|error| self.lacks("simulator", error)).ok();
        let semantics = Semantics::new(subject.session, simulator, Stream::new(self.stream.word()));
        let Ok(mut semantics) = semantics.inspect_err(|error| self.lacks("interpreter", error)) else {
            return Ok(());
        };
        // Odd flags can keep a batch from linking, which must not end the hunt.
        match self.run_checks(&mut semantics, subject) {
            Err(error) if matches!(error.downcast_ref(), Some(insnfuzz_oracle::Error::Failed { .. })) => {
                self.lacks("linker", &error)
            }
            outcome => outcome?,
        }
        semantics.counts.iter().for_each(|(name, count)| self.counts.add(name, count));
        Ok(())
    }

    fn run_checks(&mut self, semantics: &mut Semantics, subject: &mut Subject) -> Result<()> {
        semantics.check_sequences(subject, self.share(SEQUENCES))?;
        let ran = semantics.check_insns(subject, self.share(INSNS), self.is_wanted());
        semantics.report_suspects(subject.session, self)?;
        let job = self.job;
        let Some(simulator) = semantics.simulator() else { return ran };
        let strict =
            |flags: &[String]| strict_flags(simulator, flags, |flag| job.menu.is_strict_switch(flag));
        // Most patterns are made only by the optimizers, and most vector ones by an eager vectorizer.
        let own = strict(&self.flags);
        let [usual, eager] = [("-O2", None), ("-O3", Some(EAGER_VECTORIZER))]
            .map(|(level, more)| self.plainly_at(level, more).map_or(own.clone(), |flags| strict(&flags)));
        semantics.lift_suspects(subject.session, &usual, self)?;
        for flags in [&eager, &own].into_iter().take_while(|_| self.has_time()) {
            semantics.check_formulas(
                subject,
                flags,
                self.share(FORMULAS).div_ceil(2),
                self.is_wanted(),
                self,
            )?;
        }
        if self.has_time() {
            let flags = if self.unit.number % 4 < 2 { &eager } else { &own };
            semantics.check_program(subject.session, flags, self.share(PROGRAM_FUNCTIONS), self)?;
        }
        ran
    }
}

/// Whether the reproducer of a stored finding still does; `None` if that cannot be told.
pub fn runs_wrongly(
    compiler: &Compiler,
    finding: &Finding,
    assembler: Option<&Path>,
    simulator: Option<&[String]>,
) -> Result<Option<bool>> {
    if finding.confirmed != Confirmed::C {
        return Ok(None);
    }
    let header = CaseHeader { flags: finding.flags.clone(), ..CaseHeader::default() };
    let flags = header.trusted_flags()?;
    still_fails(
        &Simulator::open(Stock { assembler, ..compiler.stock(flags) }, simulator)?,
        flags,
        &finding.reproducer_text,
    )
}
