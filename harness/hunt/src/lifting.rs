//! Chooses among the ways to turn an input of the RTL checks into C.

use insnfuzz_backend::Engine;
use insnfuzz_harness::expansion::parts;
use insnfuzz_harness::generate::Stream;
use insnfuzz_harness::stored;
use insnfuzz_rtl::{Code, Entry, Operation, Request, Rtx};

use crate::c::{Function, OptabUse, Vocabulary};
use crate::rtl::{Input, Suspect};

pub struct Lifting<'a> {
    pub words: &'a Vocabulary,
    pub engine: &'a Engine,
}

impl Lifting<'_> {
    pub fn of_input(&self, input: &Input, stream: &mut Stream) -> Option<Function> {
        let arena = &self.engine.rtl;
        match input {
            Input::Request(request @ (Request::Generate { .. } | Request::Operation(_))) => {
                self.words.lifted_optab(stream, arena, &self.optab_use(request)?)
            }
            _ => self.words.lifted_insns(stream, arena, &self.parts(input)),
        }
    }

    /// In turn from the input, from what it emitted, and by builtins that are named like its pattern or mnemonic.
    pub fn of_suspects(
        &self,
        suspects: &[Suspect],
        count: usize,
        by_name_only: bool,
        stream: &mut Stream,
    ) -> Vec<Function> {
        let (arena, md) = (&self.engine.rtl, &self.engine.port.md);
        let patterns = suspects
            .iter()
            .filter_map(|suspect| Some(md.pool[md.patterns.get(suspect.icode?.index())?.name].to_owned()));
        let mnemonics = suspects
            .iter()
            .filter_map(|suspect| Some(suspect.assembly.as_ref()?.split_whitespace().next()?.to_owned()));
        let builtins = self.words.builtins_like(&patterns.chain(mnemonics).collect::<Vec<_>>());
        let lift = |turn: usize| {
            let (suspect, parts) = (
                &suspects[turn / 3 % suspects.len()],
                self.parts(&suspects[turn / 3 % suspects.len()].input),
            );
            let is_opaque = matches!(suspect.input, Input::Insn(_)) && has_unspec(self.engine, parts[0]);
            let first_choice = match (turn % 3, suspect.emitted) {
                _ if by_name_only => None,
                (1, Some(insn)) => self.words.lifted_insns(stream, arena, &[arena.pattern(insn)]),
                (way, _) if way == 2 && suspect.icode.is_some() || way == 1 && is_opaque => None,
                _ => self.of_input(&suspect.input, stream),
            };
            first_choice.or_else(|| self.words.call_like(stream, &builtins, arena, &parts))
        };
        (0..count).filter_map(lift).collect()
    }

    fn parts(&self, input: &Input) -> Vec<Rtx> {
        match input {
            Input::Insn(query) => vec![self.engine.rtl.pattern(query.insn)],
            Input::Request(request) => parts(&self.engine.rtl, request),
        }
    }

    pub fn gimple(&self, input: &Input) -> Option<String> {
        let Input::Request(request) = input else { return None };
        let definitions = stored::read_text(&self.engine.port.root.join("gcc/internal-fn.def")).ok()?;
        self.words.gimple(&self.engine.rtl, &self.optab_use(request)?, &definitions)
    }

    fn optab_use(&self, request: &Request) -> Option<OptabUse> {
        let (optabs, arena) = (self.engine.port.optabs(), &self.engine.rtl);
        let (optab, mode, operands) = match request {
            Request::Generate { icode, operands } => {
                let entry = optabs.entries().iter().find(|entry| entry.icode == *icode)?;
                (optabs.get(entry.optab).name.as_str(), entry.modes[0], operands)
            }
            Request::Operation(Operation { entry, optab, code, mode, operands, .. }) => {
                let of_code =
                    optabs.all().iter().find(|optab| optab.code == *code).map(|optab| optab.name.as_str());
                let (optab, mode) = match entry {
                    Entry::Move => ("mov", *mode),
                    Entry::Unary | Entry::Binary => (optab.as_deref()?, *mode),
                    Entry::Absolute => ("abs", *mode),
                    Entry::Convert => ("convert", arena.mode(operands[0])),
                    Entry::Multiply => ("smul", *mode),
                    Entry::Shift | Entry::Divide => (of_code?, *mode),
                    Entry::Branch | Entry::StoreFlag => ("cstore", *mode),
                    Entry::ConditionalMove => ("movcc", arena.mode(operands[0])),
                };
                (optab, mode, operands)
            }
            _ => return None,
        };
        let is_mask = |x: Rtx| optab.starts_with("cond_") && x == operands[1];
        Some(OptabUse {
            optab: optab.into(),
            mode,
            operands: operands.iter().skip(1).copied().filter(|&x| !is_mask(x)).collect(),
        })
    }
}

fn has_unspec(engine: &Engine, x: Rtx) -> bool {
    matches!(engine.rtl.code(x), Code::UNSPEC | Code::UNSPEC_VOLATILE)
        || engine.rtl.children(x).any(|part| has_unspec(engine, part))
}
