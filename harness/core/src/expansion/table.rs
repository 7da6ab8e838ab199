//! The real compiler's optabs, under the engine's names and numbers.

use anyhow::{Context, Result};
use insnfuzz_backend::{Engine, OptabId};
use insnfuzz_rtl::{Answer, Handler, Mode, Outcome};
use rustc_hash::FxHashMap;

use super::compare::judge;
use crate::compare::{Difference, Verdict};
use crate::session::{NOT_IN_SOURCE, Session};

/// An entry of an optab. The second mode is `VOID` unless the optab converts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lookup {
    pub optab: OptabId,
    pub modes: [Mode; 2],
}

/// It holds the entries that have a pattern or a library function.
pub struct RealTable(FxHashMap<Lookup, Handler>);

impl RealTable {
    pub fn of(session: &mut Session) -> Result<RealTable> {
        let (server, engine, check) = session.server()?;
        let optabs = engine.port.optabs();
        let id = |name: &String| {
            optabs.named(name).with_context(|| format!("the source tree lacks the compiler's optab `{name}`"))
        };
        let ids = server.optab_names()?.iter().map(id).collect::<Result<Vec<_>>>()?;
        let entries = server.optab_entries()?.into_iter().map(|(key, handler)| {
            let icode = handler.icode.map(|code| check.to_source(code).unwrap_or(NOT_IN_SOURCE));
            (Lookup { optab: ids[key.optab], modes: key.modes }, Handler { icode, ..handler })
        });
        Ok(RealTable(entries.collect()))
    }

    pub fn get(&self, lookup: Lookup) -> Answer<Handler> {
        Outcome::Done(self.0.get(&lookup).cloned().unwrap_or_default()).into()
    }

    /// All the entries in which the sides can differ: first those for which either has a pattern or the
    /// compiler has a function, then every other mode, and every other pair of scalar modes.
    pub fn lookups(&self, engine: &Engine) -> Vec<Lookup> {
        let (optabs, modes) = (engine.port.optabs(), engine.rtl.modes());
        let named = optabs.entries().iter().map(|entry| Lookup { optab: entry.optab, modes: entry.modes });
        let mut filled: Vec<Lookup> = self.0.keys().copied().chain(named).collect();
        filled.sort_unstable();
        filled.dedup();
        let all: Vec<Mode> = modes.iter().map(|(mode, _)| mode).collect();
        let scalars: Vec<Mode> = all.iter().copied().filter(|&mode| !modes.class(mode).is_vector()).collect();
        let mut empty = Vec::new();
        for (optab, definition) in (0..).map(OptabId).zip(optabs.all()) {
            let (firsts, seconds) =
                if definition.is_conversion { (&scalars, &scalars[..]) } else { (&all, &[Mode::VOID][..]) };
            let pairs = firsts.iter().flat_map(|&first| seconds.iter().map(move |&second| [first, second]));
            empty.extend(
                pairs.map(|modes| Lookup { optab, modes }).filter(|key| filled.binary_search(key).is_err()),
            );
        }
        [filled, empty].concat()
    }
}

impl Session {
    pub fn judge_handlers(&self, ours: &Answer<Handler>, theirs: &Answer<Handler>) -> Verdict {
        let mut differs_in_source = false;
        let verdict = judge(ours, theirs, |ours, theirs| {
            differs_in_source =
                ours.icode.into_iter().chain(theirs.icode).any(|icode| self.differs_in_source(icode));
            let pattern = (ours.icode != theirs.icode).then_some(Difference::Pattern);
            pattern.or((ours.libcall != theirs.libcall).then_some(Difference::Libcall))
        });
        match verdict {
            Verdict::Mismatch(Difference::Pattern) if differs_in_source => Verdict::SourceDifference,
            verdict => verdict,
        }
    }
}
