//! The `semantics` target.

use std::path::Path;

use anyhow::Result;
use insnfuzz_harness::finding::{Confirmed, Finding, FindingId, FindingStore};
use insnfuzz_harness::fuzz::Counters;
use insnfuzz_harness::generate::{Dice, Effort, Generator, Stream};
use insnfuzz_harness::session::{Session, Setup, Workspace};
use insnfuzz_oracle::simulator::Simulator;
use insnfuzz_rtl::{Mark, Rtx};

use crate::insns::Target;
use crate::sequences::Requests;
use crate::{Ledger, Semantics, Subject, strict_flags};

const MAX_REQUESTS: usize = 4;
/// Running takes an assembler, a linker and a simulator, so insns wait until there are this many.
const INSNS_PER_RUN: usize = 1024;

pub struct SemanticsFuzzer {
    session: Session,
    generator: Generator,
    semantics: Semantics,
    requests: Requests,
    targets: Vec<Target>,
    waiting: Vec<Rtx>,
    /// The arena before any input.
    start: Mark,
    saving: Saving,
}

struct Saving {
    store: FindingStore,
    confirmed: std::cell::Cell<Option<String>>,
}

impl Ledger for Saving {
    fn is_known(&self, id: &FindingId, reachable: Confirmed) -> Result<bool> {
        Ok(Finding::load(&self.store.folder(id)).is_ok_and(|old| old.confirmed >= reachable))
    }

    fn save(&self, finding: Finding) -> Result<()> {
        let line = format!("{}\n    {}", finding.title, self.store.save(&finding)?.display());
        eprintln!("found: {line}");
        if finding.confirmed == Confirmed::C {
            self.confirmed.set(Some(line));
        }
        Ok(())
    }

    fn may_shrink(&self) -> bool {
        true
    }
}

impl SemanticsFuzzer {
    /// Findings are saved under `out`.
    pub fn new(setup: &Setup, out: &Path) -> Result<SemanticsFuzzer> {
        let workspace = Workspace::open(setup)?;
        let compiler = workspace.compiler()?;
        let usual = [compiler.flag_sets().swap_remove(0), vec!["-O2".into()]].concat();
        let flags = if setup.flags.is_empty() { &usual } else { &setup.flags };
        let mut session = workspace.session(flags)?;
        let mut generator = Generator::new(&mut session.engine, Effort::UpFront);
        let semantics = Semantics::new(
            &mut session,
            Some(Simulator::open(compiler.stock(flags), None)?),
            Stream::new(0),
        )?;
        let subject = &mut Subject { session: &mut session, generator: &mut generator };
        let (requests, targets) = (Requests::new(subject), semantics.targets(subject, |_| true).concat());
        let saving = Saving { store: FindingStore::new(out), confirmed: Default::default() };
        let start = session.engine.rtl.mark();
        Ok(SemanticsFuzzer {
            start,
            session,
            generator,
            semantics,
            requests,
            targets,
            waiting: Vec::new(),
            saving,
        })
    }

    /// The bytes make one insn and a few requests. Returns how many results have been compared so far.
    ///
    /// # Panics
    /// On wrong code that C confirms and that the folder does not have yet, once it is saved.
    pub fn run(&mut self, bytes: &[u8], counters: &mut Counters) -> Result<u64> {
        let (dice, semantics) = (&mut Dice::new(bytes), &mut self.semantics);
        let subject = &mut Subject { session: &mut self.session, generator: &mut self.generator };
        let insn = dice
            .try_pick(&self.targets)
            .and_then(|target| semantics.machine.as_ref()?.instance(&semantics.facts, subject, dice, target));
        self.waiting.extend(insn);
        let (mark, mut requests) = (subject.session.engine.rtl.mark(), Vec::new());
        while requests.len() < MAX_REQUESTS && dice.remaining() > 0 {
            requests.push(if dice.one_in(2) {
                self.requests.split(subject, dice)
            } else {
                self.requests.expansion(subject, dice)
            });
        }
        let session = &mut *subject.session;
        session.engine.branch_counters().fill(0);
        requests.iter().for_each(|request| drop(session.engine.emit(request)));
        counters
            .iter_mut()
            .zip(session.engine.branch_counters().iter())
            .for_each(|(counter, &count)| *counter = count);
        let known = semantics.suspects.len();
        semantics.stream = Stream::new(dice.word());
        semantics.check_requests(session, requests)?;
        if self.waiting.len() == INSNS_PER_RUN {
            semantics.run_insns(session, &std::mem::take(&mut self.waiting))?;
        }
        session.engine.rtl.release(if self.waiting.is_empty() { self.start } else { mark });
        if let Some(simulator) = semantics.simulator().filter(|_| semantics.suspects.len() > known) {
            let flags = strict_flags(simulator, &session.flags, |_| false);
            semantics.report_suspects(session, &self.saving)?;
            semantics.lift_suspects(session, &flags, &self.saving)?;
        }
        if let Some(finding) = self.saving.confirmed.take() {
            panic!("wrong code: {finding}");
        }
        Ok(semantics.counts.get("sequences_interpreted") + semantics.counts.get("insns_run"))
    }
}
