//! Which named pattern serves which operation in which modes.

mod definitions;

use std::cell::OnceCell;
use std::rc::Rc;

use insnfuzz_md::{Clause, Description, Symbol};
use insnfuzz_rtl::{Answer, Codes, Handler, Icode, Mode, Outcome, Phase};
use rustc_hash::FxHashMap;

pub(crate) use definitions::Group;
pub use definitions::{Optab, OptabId};

use crate::helper::{Global, Helper, Word};
use crate::{Engine, Fault};

/// A named pattern that fits an optab, whether or not the flags enable it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OptabEntry {
    pub optab: OptabId,
    /// As `optab_handler` and `convert_optab_handler` take them; a direct optab's second is `VOID`.
    pub modes: [Mode; 2],
    pub icode: Icode,
}

pub struct Optabs {
    md: Rc<Description>,
    all: Vec<Optab>,
    forms: Vec<(String, OptabId)>,
    table: OnceCell<Table>,
}

struct Table {
    entries: Vec<OptabEntry>,
    by_key: FxHashMap<(OptabId, [Mode; 2]), Icode>,
}

impl Optabs {
    pub(crate) fn new(definitions: &str, codes: &Codes, md: Rc<Description>) -> Self {
        let (all, forms) = definitions::parse(definitions, codes);
        Self { md, all, forms, table: OnceCell::new() }
    }

    pub fn all(&self) -> &[Optab] {
        &self.all
    }

    pub fn get(&self, id: OptabId) -> &Optab {
        &self.all[usize::from(id.0)]
    }

    pub fn named(&self, name: &str) -> Option<OptabId> {
        self.all.iter().position(|optab| optab.name == name).map(|index| OptabId(index as u16))
    }

    /// In the order of the description.
    pub fn entries(&self) -> &[OptabEntry] {
        &self.table().entries
    }

    pub fn entry_of(&self, icode: Icode) -> Option<OptabEntry> {
        let entries = self.entries();
        entries.binary_search_by_key(&icode.0, |entry| entry.icode.0).ok().map(|index| entries[index])
    }

    /// The pattern that is named for this, even if its condition is false.
    pub fn pattern(&self, optab: OptabId, modes: [Mode; 2]) -> Option<Icode> {
        self.table().by_key.get(&(optab, modes)).copied()
    }

    fn table(&self) -> &Table {
        self.table.get_or_init(|| {
            let modes = definitions::ModeNames::new(&self.md.vocabulary().modes);
            let mut by_initial: FxHashMap<u8, Vec<_>> = FxHashMap::default();
            for (form, optab) in &self.forms {
                by_initial.entry(form.bytes().next().unwrap_or(0)).or_default().push((
                    form,
                    form.split('$').next().unwrap_or(""),
                    *optab,
                ));
            }
            let entry = |icode| {
                let name = self.md.pattern_name(icode);
                let mut forms = by_initial
                    .get(name.as_bytes().first()?)?
                    .iter()
                    .filter(|(_, start, _)| name.starts_with(start));
                forms.find_map(|&(form, _, optab)| {
                    Some(OptabEntry { optab, modes: modes.fit(form, name)?, icode })
                })
            };
            let entries: Vec<_> = self.md.numbered_patterns().filter_map(|(icode, _)| entry(icode)).collect();
            Table {
                by_key: entries.iter().map(|entry| ((entry.optab, entry.modes), entry.icode)).collect(),
                entries,
            }
        })
    }
}

/// The values that conditions have when GCC fills its optabs, which is before any function is compiled.
pub(crate) type Conditions = FxHashMap<Symbol, Result<bool, Fault>>;

impl Engine {
    pub fn optab(&mut self, optab: OptabId, modes: [Mode; 2]) -> Answer<Handler> {
        let handler = self.prepare_to_emit().and_then(|()| {
            let mark = self.rtl.mark();
            let handler = self.begin(Phase::BeforeReload).and_then(|()| self.handler(optab, modes));
            self.rtl.release(mark);
            handler
        });
        self.answer_of(handler.map_or_else(|fault| fault.into_outcome(None), Outcome::Done))
    }

    fn handler(&mut self, optab: OptabId, modes: [Mode; 2]) -> Result<Handler, Fault> {
        let icode = self.enabled_handler(optab, modes)?;
        let helper = match self.port.optabs.get(optab).group {
            Group::ConversionWithLibcall => Helper::ConversionLibcall,
            Group::WithLibcall => Helper::Libcall,
            Group::Conversion | Group::Direct => return Ok(Handler { icode, libcall: None }),
        };
        let name = self.call(helper, &[u64::from(optab.0) + 1, modes[0].word(), modes[1].word()])?;
        Ok(Handler { icode, libcall: (name != 0).then(|| self.c_string(name)).transpose()? })
    }

    /// The pattern for an operation, if the flags enable it.
    pub fn enabled_handler(&mut self, optab: OptabId, modes: [Mode; 2]) -> Result<Option<Icode>, Fault> {
        let Some(icode) = self.port.optabs.pattern(optab, modes) else { return Ok(None) };
        Ok((self.is_available(icode)? && !self.emitter.disabled.contains(&(optab, modes[0])))
            .then_some(icode))
    }

    /// The first mode wider than `mode` that has a pattern for a direct optab.
    pub fn widened(&mut self, optab: OptabId, mut mode: Mode) -> Result<Option<(Mode, Icode)>, Fault> {
        loop {
            mode = self.rtl.modes().info(mode).wider;
            if mode == Mode::VOID {
                return Ok(None);
            }
            if let Some(icode) = self.enabled_handler(optab, [mode, Mode::VOID])? {
                return Ok(Some((mode, icode)));
            }
        }
    }

    /// A named pattern's `HAVE_*`.
    #[inline]
    pub(crate) fn is_available(&mut self, icode: Icode) -> Result<bool, Fault> {
        if let Some(&Some(known)) = self.emitter.is_available.get(icode.index()) {
            return Ok(known);
        }
        let is_available = self.false_clause(icode)?.is_none();
        self.emitter.is_available.resize(self.port.md.patterns.len(), None);
        Ok(*self.emitter.is_available[icode.index()].insert(is_available))
    }

    /// The part of a named pattern's condition that turns it off, so that its `HAVE_*` is false.
    pub fn false_clause(&mut self, icode: Icode) -> Result<Option<Clause>, Fault> {
        let md = self.port.md.clone();
        for &clause in &md.pattern(icode).condition {
            if !self.emitter.conditions.contains_key(&clause.text) {
                let value = self.at_start(clause);
                self.emitter.conditions.insert(clause.text, value);
            }
            if !self.emitter.conditions[&clause.text].clone()? {
                return Ok(Some(clause));
            }
        }
        Ok(None)
    }

    /// Evaluates a clause as before reload and outside expansion, whatever is going on now.
    fn at_start(&mut self, clause: Clause) -> Result<bool, Fault> {
        let state = [Global::ReloadCompleted, Global::EpilogueCompleted, Global::Expanding];
        let before = state.map(|global| self.global(global, 0));
        state.iter().for_each(|&global| self.set_global(global, 0, 0));
        let value = self.run(self.port.clause_fragment(clause), &[0]);
        state.iter().zip(before).for_each(|(&global, value)| self.set_global(global, 0, value));
        Ok(value? != 0)
    }
}
