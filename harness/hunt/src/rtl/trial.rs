//! Takes an insn as far as the real compiler does: recognized, and then printed or split.

use anyhow::Result;
use insnfuzz_backend::{Engine, Preference};
use insnfuzz_harness::expansion::{Expansion, with_distinct_pseudos};
use insnfuzz_harness::session::{NOT_IN_SOURCE, Session};
use insnfuzz_md::{Description, Output, Template};
use insnfuzz_oracle::History;
use insnfuzz_oracle::batch::Usage;
use insnfuzz_rtl::{Answer, Assembly, Icode, Outcome, Phase, Query, Request, Rtx, Stage};

/// A place in the generator's list of enabled patterns, and an alternative.
pub type Target = (usize, usize);

pub struct Trial {
    pub query: Query,
    pub answer: Answer,
    /// If the template is `#`.
    pub split: Option<(Request, Expansion)>,
}

impl Trial {
    pub fn run(session: &mut Session, insns: &[(Rtx, Phase)]) -> Result<Vec<Trial>> {
        let query = |&(insn, phase): &(Rtx, Phase)| Query {
            insn,
            phase,
            stage: if phase == Phase::AfterReload { Stage::Output } else { Stage::Constrain },
        };
        let queries: Vec<Query> = insns.iter().map(query).collect();
        let answers = queries.iter().zip(session.ask_compiler(&queries)?);
        let mut trials: Vec<Trial> =
            answers.map(|(&query, answer)| Trial { query, answer, split: None }).collect();
        let port = session.engine.port.clone();
        let unprinted: Vec<&mut Trial> =
            trials.iter_mut().filter(|trial| trial.must_split(&port.md)).collect();
        let request = |trial: &&mut Trial| {
            with_distinct_pseudos(
                &mut session.engine.rtl,
                &Request::Split { insn: trial.query.insn, phase: trial.query.phase },
            )
        };
        let requests: Vec<Request> = unprinted.iter().map(request).collect();
        session.submit_requests(&requests, History::Any)?;
        for (trial, split) in unprinted.into_iter().zip(requests.into_iter().zip(session.collect_requests()?))
        {
            trial.split = Some(split);
        }
        Ok(trials)
    }

    /// The pattern and the alternative, if the insn meets one.
    pub fn fit(&self) -> Option<(Icode, u8)> {
        let matched = self.answer.matched().filter(|matched| matched.icode != NOT_IN_SOURCE)?;
        Some((matched.icode, matched.constrained?.alternative?))
    }

    fn must_split(&self, md: &Description) -> bool {
        match self.answer.matched().and_then(|matched| matched.output.as_ref()) {
            Some(output) => output.text == Assembly::MustSplit,
            None => self.fit().is_some_and(|(icode, alternative)| may_print_hash(md, icode, alternative)),
        }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.answer.matched()?.output.as_ref()?.text {
            Assembly::Text(text) => Some(text),
            Assembly::MustSplit => None,
        }
    }

    /// The pattern and the alternative, if the insn was printed or split.
    pub fn covers(&self) -> Option<(Icode, u8)> {
        self.fit().filter(|_| self.text().is_some() || self.was_split())
    }

    pub fn was_split(&self) -> bool {
        self.split.as_ref().is_some_and(|(_, split)| matches!(split.outcome, Outcome::Done(Some(_))))
    }
}

fn may_print_hash(md: &Description, icode: Icode, alternative: u8) -> bool {
    let is_hash = |output: &Output| match output {
        Output::Text(text) => text.trim() == "#",
        Output::Cxx(code) => code.text.contains("\"#\"") || !code.text.contains("return"),
    };
    match md.template(md.pattern(icode)) {
        Ok(Some(Template::Single(output))) => is_hash(&output),
        Ok(Some(Template::PerAlternative(outputs))) => {
            outputs.get(usize::from(alternative)).is_some_and(is_hash)
        }
        _ => false,
    }
}

/// By insn code, a bit for each alternative.
#[derive(Clone, Debug, Default)]
pub struct Covered {
    pub enabled: Vec<u64>,
    pub covered: Vec<u64>,
    /// The enabled patterns. The flags may leave one without any alternative.
    pub patterns: Vec<Icode>,
}

impl Covered {
    pub fn new(engine: &mut Engine, patterns: &[Icode]) -> Covered {
        let mut enabled = vec![0; engine.port.md.patterns.len()];
        for &icode in patterns {
            enabled[icode.index()] = engine.alternative_mask(icode, Preference::Enabled).unwrap_or(1);
        }
        Covered { covered: vec![0; enabled.len()], enabled, patterns: patterns.to_vec() }
    }

    pub fn add(&mut self, icode: Icode, alternative: u8) {
        self.covered[icode.index()] |= 1 << alternative & self.enabled[icode.index()];
    }

    pub fn add_usage(&mut self, session: &Session, usage: &[Usage]) {
        for &Usage { icode, alternative, was_split } in usage {
            let counts =
                |&icode: &Icode| !was_split || may_print_hash(&session.engine.port.md, icode, alternative);
            if let Some(icode) = session.check.to_source(icode).filter(counts) {
                self.add(icode, alternative);
            }
        }
    }

    pub fn has(&self, icode: Icode) -> bool {
        self.covered[icode.index()] != 0
    }

    /// The alternatives of the pattern at a place of `patterns` that are enabled and not covered.
    pub fn open_targets(&self, index: usize) -> impl Iterator<Item = Target> + use<> {
        let icode = self.patterns[index].index();
        let open = self.enabled[icode] & !self.covered[icode];
        (0..64)
            .filter(move |alternative| open >> alternative & 1 != 0)
            .map(move |alternative| (index, alternative))
    }
}
