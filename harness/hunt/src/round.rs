//! One round: a set of flags, the checks on RTL, and those on C.

use std::collections::BTreeMap;
use std::fmt::Display;

use anyhow::Result;
use insnfuzz_harness::campaign::{Coverage, Unit, Work};
use insnfuzz_harness::check::Checker;
use insnfuzz_harness::generate::{Dice, Effort, Generator, Stream};
use insnfuzz_harness::session::Session;
use insnfuzz_harness::tally::Counts;
use insnfuzz_rtl::Icode;
use insnfuzz_semantics::Subject;

use crate::cause::Cause;
use crate::flags::{EAGER_VECTORIZER, LEVELS, add_accepted};
use crate::rtl::{Covered, Input, Prober, Suspects};
use crate::{Job, Quarry};

/// Of each thousand inputs. A C function takes as long as a hundred others.
const INSNS: usize = 400;
const EXPANSIONS: usize = 380;
const SPLITS: usize = 150;
const FUNCTIONS: usize = 70;

/// Whether some flags will do.
pub type Accepts<'a> = &'a dyn Fn(&[String]) -> Result<bool>;

pub struct Round<'a, 'b> {
    pub job: &'b Job<'a>,
    pub unit: Unit,
    pub counts: Counts,
    inputs: usize,
    pub stream: Stream,
    pub flags: Vec<String>,
}

/// What the checks on RTL leave for those on C.
#[derive(Default)]
pub struct Leads {
    pub suspects: BTreeMap<Cause, Suspects>,
    pub novel: Vec<Input>,
    pub covered: Covered,
}

impl<'a> Round<'a, '_> {
    pub fn run(job: &Job, unit: Unit, inputs: usize) -> Result<Work> {
        let mut round =
            Round { job, unit, inputs, counts: Counts::default(), stream: unit.stream(), flags: Vec::new() };
        round.choose_flags(&|flags| job.accepts(flags))?;
        (job.hunt.progress)(&round.flags.join(" "));
        let (mut leads, seeks) = (Leads::default(), |quarry| job.hunt.only.is_none_or(|only| only == quarry));
        // This comes first so that two engines never take memory at once.
        if seeks(Quarry::WrongCode) {
            round.check_stand_in()?;
        }
        let mut session =
            job.workspace.session(&round.flags).inspect_err(|error| round.lacks("engine", error)).ok();
        if let Some(session) = &mut session {
            let mut generator = round.generator(session);
            if seeks(Quarry::WrongCode) {
                round.check_meaning(&mut Subject { session, generator: &mut generator })?;
            }
            if seeks(Quarry::Failures) && !job.hunt.campaign.is_stopped() {
                leads = round.check_rtl(session, generator)?;
            }
        }
        if seeks(Quarry::Failures) && !job.hunt.campaign.is_stopped() {
            round.check_c(session.as_mut(), round.share(FUNCTIONS), &mut leads)?;
        }
        round.counts.add("rounds", 1);
        let patterns = leads.covered.patterns.iter().map(|&icode| (icode, leads.covered.has(icode)));
        let coverage =
            session.map(|session| Coverage::of(&session.engine.port, patterns)).unwrap_or_default();
        Ok(Work { counts: round.counts, coverage })
    }

    pub fn lacks(&mut self, what: &str, error: &dyn Display) {
        self.counts.add(&format!("rounds_without_{what}"), 1);
        let reason = format!("{error:#}");
        self.job.remark(format!(
            "some rounds go without the {what}: {}",
            reason.lines().rfind(|line| !line.starts_with("collect2")).unwrap_or_default()
        ));
    }

    pub fn is_wanted(&self) -> impl Fn(Icode) -> bool + Copy + use<'a> {
        let aim = self.job.hunt.aim;
        move |icode| aim.is_none_or(|aim| aim.patterns.binary_search(&icode).is_ok())
    }

    pub fn share(&self, thousandths: usize) -> usize {
        (self.inputs * thousandths).div_ceil(1000)
    }

    pub fn generator(&self, session: &mut Session) -> Generator {
        let mut generator = Generator::new(&mut session.engine, Effort::Gradual);
        generator.aim_at(self.job.hunt.aim.cloned().unwrap_or_default());
        generator
    }

    pub fn choose_flags(&mut self, accepts: Accepts) -> Result<()> {
        let (job, bytes) = (self.job, self.stream.bytes::<1024>());
        let dice = &mut Dice::new(&bytes);
        self.flags = job.hunt.setup.flags.clone();
        if self.flags.is_empty() {
            let set = job.menu.set(dice, job.workspace.compiler()?, self.unit.number);
            add_accepted(&mut self.flags, &set, &mut |flags| accepts(flags))?;
            add_accepted(&mut self.flags, &job.menu.extensions(dice), &mut |flags| accepts(flags))?;
        }
        self.flags = self.varied_flags(accepts)?;
        Ok(())
    }

    /// The round's flags with other options and another level, as far as the user has left those open.
    pub fn varied_flags(&mut self, accepts: Accepts) -> Result<Vec<String>> {
        let (job, bytes) = (self.job, self.stream.bytes::<1024>());
        let dice = &mut Dice::new(&bytes);
        let level = dice.pick(&LEVELS);
        let mut flags = self.at_level(level).unwrap_or_else(|| self.flags.clone());
        if job.hunt.setup.flags.is_empty() {
            flags.retain(|flag| !job.menu.is_optimizer_switch(flag));
            add_accepted(&mut flags, &job.menu.options(dice, level), &mut |flags| accepts(flags))?;
        }
        Ok(flags)
    }

    /// With the optimizers as that level has them, but for an eager vectorizer.
    pub fn at_another_level(&mut self) -> Option<Vec<String>> {
        let others = ["-O2", "-O3", "-O0", "-O1"]
            .into_iter()
            .filter(|level| !self.flags.iter().any(|flag| flag == level));
        let level = others.cycle().nth(self.stream.word() as usize % 5)?;
        self.plainly_at(level, Some(EAGER_VECTORIZER))
    }

    /// With the optimizers as that level has them, but for one switch.
    pub fn plainly_at(&self, level: &str, switch: Option<&str>) -> Option<Vec<String>> {
        let mut flags = self.at_level(level)?;
        if self.job.hunt.setup.flags.is_empty() {
            flags.retain(|flag| !self.job.menu.is_optimizer_switch(flag));
            flags.extend(switch.map(String::from));
        }
        Some(flags)
    }

    /// `None` if the user has chosen the level.
    fn at_level(&self, level: &str) -> Option<Vec<String>> {
        let is_level = |flag: &&String| flag.starts_with("-O");
        let others = self.flags.iter().filter(|flag| !is_level(flag)).cloned();
        (!self.job.hunt.setup.flags.iter().any(|flag| is_level(&flag)))
            .then(|| [level.into()].into_iter().chain(others).collect())
    }

    fn check_rtl(&mut self, session: &mut Session, generator: Generator) -> Result<Leads> {
        let (hunt, stock) = (self.job.hunt, self.job.stock(&self.flags)?);
        let is_wanted = self.is_wanted();
        let mut prober = Prober::new(session, generator, &self.job.text, Stream::new(self.stream.word()));
        let [insns, expansions, splits] = [INSNS, EXPANSIONS, SPLITS].map(|share| self.share(share));
        prober.check_insns(insns, stock, is_wanted)?;
        prober.check_expansions(expansions, is_wanted)?;
        prober.check_splits(splits)?;
        for (name, count) in [("insns", insns), ("expansions", expansions), ("splits", splits)] {
            self.counts.add(name, count as u64);
        }
        let Prober { suspects, novel, faulty, gaps, covered, .. } = prober;
        for condition in gaps {
            self.job.remark(format!(
                "a gap in the toolchain: its assembler knows none of the insns under `{condition}`"
            ));
        }
        let mut checker = Checker::new(&hunt.campaign.store, hunt.announce);
        checker.unit = Some(self.unit);
        session.server()?.0.issues_insns = false;
        for input in faulty {
            match input {
                Input::Insn(query) => checker.check(session, &[query], |_, _| {})?,
                Input::Request(request) => checker.check_requests(session, &[request], None, |_, _, _| {})?,
            }
        }
        Ok(Leads { suspects, novel, covered })
    }
}
