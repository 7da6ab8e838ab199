//! Turns bytes into requests for expansion and splitting.

mod contract;
mod named;
mod operation;
mod split;
mod value;

use insnfuzz_backend::Engine;
use insnfuzz_rtl::{Icode, Request};

use super::{Dice, Generator, aimed_index};
use crate::expansion::with_distinct_pseudos;
use named::NamedPattern;
use operation::Repertoire;
pub use split::Splits;
use value::Values;

/// Makes requests for the generators of the enabled optab patterns, and for the middle end's entry points.
pub struct Expansions {
    patterns: Vec<NamedPattern>,
    /// Places in `patterns`.
    aimed: Vec<usize>,
    repertoire: Repertoire,
}

impl Expansions {
    /// Only the patterns that the real compiler `has` are asked for.
    pub fn new(engine: &mut Engine, generator: &Generator, has: impl Fn(Icode) -> bool) -> Expansions {
        let port = engine.port.clone();
        let optabs = port.optabs();
        let mut entries = optabs.entries().to_vec();
        entries.retain(|entry| has(entry.icode) && matches!(engine.false_clause(entry.icode), Ok(None)));
        let place = |icode: &Icode| entries.binary_search_by_key(icode, |entry| entry.icode).ok();
        Expansions {
            aimed: generator.aim.patterns.iter().filter_map(place).collect(),
            patterns: entries
                .iter()
                .map(|&entry| NamedPattern::new(entry, &optabs.get(entry.optab).name))
                .collect(),
            repertoire: Repertoire::new(engine, optabs, &generator.palette, &entries),
        }
    }

    pub fn patterns(&self) -> impl Iterator<Item = Icode> {
        self.patterns.iter().map(NamedPattern::icode)
    }

    /// For the pattern at this place of [`Expansions::patterns`].
    pub fn request_for(
        &mut self,
        index: usize,
        generator: &mut Generator,
        engine: &mut Engine,
        dice: &mut Dice,
    ) -> Option<Request> {
        let request = self.patterns[index].request(&mut Values::new(
            engine,
            &generator.palette,
            &mut generator.pools,
            dice,
        ))?;
        Some(with_distinct_pseudos(&mut engine.rtl, &request))
    }

    pub fn request(&mut self, generator: &mut Generator, engine: &mut Engine, dice: &mut Dice) -> Request {
        let values = &mut Values::new(engine, &generator.palette, &mut generator.pools, dice);
        let index = aimed_index(values.dice, &self.aimed, 2 * self.patterns.len());
        let for_pattern = self.patterns.get_mut(index).and_then(|pattern| pattern.request(values));
        let request = for_pattern.unwrap_or_else(|| Request::Operation(self.repertoire.operation(values)));
        with_distinct_pseudos(&mut engine.rtl, &request)
    }
}
