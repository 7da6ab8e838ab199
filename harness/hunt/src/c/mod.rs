//! Small C functions: aimed at an optab, a builtin or some RTL, or made at random.

mod call;
mod constant;
mod construct;
mod function;
mod gimple;
mod lift;
mod maker;
mod operand;
mod operation;
mod render;
mod simplify;
mod types;
mod vocabulary;

pub use function::Function;
pub use vocabulary::{Builtin, Vocabulary};

use insnfuzz_harness::generate::Stream;
use insnfuzz_rtl::{Arena, Mode, Rtx};

use lift::Lifter;
use maker::Maker;

/// A function that needs more choices than this gets the simplest ones.
const BYTES_PER_FUNCTION: usize = 512;

/// An optab with the mode of its result, and the operands other than the result.
#[derive(Clone, Debug)]
pub struct OptabUse {
    pub optab: String,
    pub mode: Mode,
    pub operands: Vec<Rtx>,
}

impl Vocabulary {
    fn make(&self, stream: &mut Stream, fill: impl FnOnce(&mut Maker)) -> Option<Function> {
        let bytes = stream.bytes::<BYTES_PER_FUNCTION>();
        let mut maker = Maker::new(self, &bytes);
        fill(&mut maker);
        Some(maker.function).filter(|function| function.roots().next().is_some())
    }

    /// Scalar or vector operations, or a loop for the vectorizer. One in two starts from an optab that the port has.
    pub fn operations(&self, stream: &mut Stream) -> Option<Function> {
        self.make(stream, |maker| {
            let aim = self.operations.iter().nth(maker.dice.below(2 * self.operations.len()));
            let aimed = aim.and_then(|(_, modes)| self.of_mode(maker.dice.pick(modes), maker.dice.one_in(2)));
            let has_vectors = !self.vectors.is_empty() || maker.dice.one_in(4);
            let mut ty = aimed.unwrap_or_else(|| {
                if has_vectors && !maker.dice.one_in(3) {
                    maker.any_vector_type()
                } else {
                    maker.any_scalar_type()
                }
            });
            if ty.lanes().is_some() && maker.dice.one_in(2) {
                maker.repeat(ty.lanes());
                ty = ty.element().clone();
            }
            for _ in 0..maker.dice.pick(&[1, 1, 1, 1, 2, 2, 4]) {
                let depth = maker.dice.pick(&[1, 1, 0, 2, 2, 3]);
                let value =
                    aim.and_then(|(optab, _)| maker.operation(optab, &ty, &mut Vec::new(), depth / 2));
                let value = value.unwrap_or_else(|| maker.expression(&ty, depth));
                maker.consume(value);
            }
        })
    }

    pub fn builtin_calls(&self, stream: &mut Stream) -> Option<Function> {
        self.make(stream, |maker| {
            let is_generic = !self.generic_builtins.is_empty()
                && (self.target_builtins.len() < maker.dice.below(40) || maker.dice.one_in(8));
            for _ in 0..maker.dice.pick(&[1, 1, 1, 2]) {
                if let Some(call) =
                    maker.call_among(if is_generic { &self.generic_builtins } else { &self.target_builtins })
                {
                    maker.consume(call);
                }
            }
        })
    }

    /// The constants of `parts` are favoured as arguments.
    pub fn call_like(
        &self,
        stream: &mut Stream,
        builtins: &[std::rc::Rc<Builtin>],
        arena: &Arena,
        parts: &[Rtx],
    ) -> Option<Function> {
        self.make(stream, |maker| {
            Lifter::new(maker, arena, parts);
            maker.function.repeat = None;
            if let Some(builtin) = maker.choose(builtins) {
                let call = maker.call(builtin, 0);
                maker.consume(call);
            }
        })
    }

    pub fn construct(&self, stream: &mut Stream) -> Option<Function> {
        self.make(stream, |maker| {
            let construct = maker.construct();
            maker.consume(construct);
        })
    }

    pub fn inline_assembly(&self, stream: &mut Stream) -> Option<Function> {
        self.make(stream, |maker| {
            let statement = maker.inline_assembly();
            maker.consume(statement);
        })
    }

    /// From the patterns of some insns.
    pub fn lifted_insns(&self, stream: &mut Stream, arena: &Arena, patterns: &[Rtx]) -> Option<Function> {
        self.make(stream, |maker| {
            let mut lifter = Lifter::new(maker, arena, patterns);
            patterns.iter().for_each(|&pattern| lifter.pattern(pattern));
        })
    }

    pub fn lifted_optab(&self, stream: &mut Stream, arena: &Arena, used: &OptabUse) -> Option<Function> {
        self.make(stream, |maker| {
            let is_signed = !used.optab.starts_with(['u', 'z', 'l'])
                && (used.optab.starts_with(['s', 'a']) || maker.dice.one_in(2));
            let mut lifter = Lifter::new(maker, arena, &used.operands);
            let Some(ty) = lifter.type_of(used.mode, is_signed) else { return };
            let values = used
                .operands
                .iter()
                .filter(|&&x| arena.int(x).is_some() || self.of_mode(arena.mode(x), true).is_some());
            let mut given =
                values.map(|&operand| lifter.own_value(operand, is_signed, ty.element())).collect();
            if let Some(value) = maker.operation(&used.optab, &ty, &mut given, 0) {
                maker.consume(value);
            }
        })
    }
}
