//! Optabs, expansion and splitting: asking each side, and judging the answers.

mod compare;
mod renumber;
mod report;
mod statements;
mod table;
mod text;

pub use compare::judge_sequences;
use compare::{Numbering, judge_numbered};
pub(crate) use renumber::renumbered;
pub use renumber::{emit_renumbered, share_pseudos, with_distinct_pseudos};
pub(crate) use report::{Disagreement, describe_expansion, fault};
pub use statements::{Expanded, expand_function};
pub use table::{Lookup, RealTable};
pub use text::{Question, read_expressions};

use anyhow::Result;
use insnfuzz_backend::{Engine, Expander};
use insnfuzz_gimple::Statement;
use insnfuzz_oracle::History;
use insnfuzz_rtl::{Answer, Arena, Code, Flags, Mode, PoolConstant, Request, Rtx, Sequence, field};

use crate::session::Session;

/// `Done(None)` says that the expander failed, that the middle end found no way, or that nothing splits.
pub type Expansion = Answer<Option<Sequence>>;

/// The engine's answer, with the pool constants that it would forget at the next request.
pub fn emit(engine: &mut Engine, request: &Request) -> Expansion {
    let Answer { outcome, assumed, undefined } = engine.emit(request);
    Answer { outcome: outcome.map(|insns| insns.map(|insns| with_pool(engine, insns))), assumed, undefined }
}

/// The same for the next statement of a function.
fn expand_statement(engine: &mut Engine, expander: &mut Expander, statement: &Statement) -> Expansion {
    let Answer { outcome, assumed, undefined } = expander.expand(engine, statement);
    Answer { outcome: outcome.map(|insns| Some(with_pool(engine, insns))), assumed, undefined }
}

fn with_pool(engine: &mut Engine, insns: Vec<Rtx>) -> Sequence {
    fn find_symbols(arena: &Arena, x: Rtx, symbols: &mut Vec<Rtx>) {
        match arena.code(x) {
            Code::SYMBOL_REF if arena.flags(x).contains(Flags::UNCHANGING) => symbols.push(x),
            Code::REG | Code::CONST_INT | Code::CONST_VECTOR => {}
            _ => arena.children(x).for_each(|child| find_symbols(arena, child, symbols)),
        }
    }
    let (mut symbols, mut pool) = (Vec::new(), Vec::new());
    for &insn in insns.iter().filter(|&&insn| engine.rtl.code(insn).is_real_insn()) {
        find_symbols(&engine.rtl, engine.rtl.pattern(insn), &mut symbols);
    }
    // Labels print as their uids, which mean nothing outside a function.
    for &insn in &insns {
        if engine.rtl.code(insn) == Code::CODE_LABEL {
            engine.rtl.set_u2(insn, engine.rtl.field(insn, field::LABEL_NUMBER) as u32);
        }
    }
    while let Some(symbol) = symbols.pop() {
        if let Some((mode, value)) = engine.pool_entry(symbol) {
            pool.push(PoolConstant { symbol, mode, value });
            find_symbols(&engine.rtl, value, &mut symbols);
        }
    }
    Sequence { insns, pool }
}

/// The RTL that a request is about: its operands, or the patterns of its insns.
pub fn parts(arena: &Arena, request: &Request) -> Vec<Rtx> {
    match request {
        Request::Generate { operands, .. } => operands.clone(),
        Request::Operation(operation) => operation.operands.clone(),
        Request::Split { insn, .. } => vec![arena.pattern(*insn)],
        Request::Peephole2 { insns, .. } => insns.iter().map(|&insn| arena.pattern(insn)).collect(),
    }
}

/// The same request about other [`parts`].
pub fn with_parts(arena: &mut Arena, request: &Request, parts: Vec<Rtx>) -> Request {
    let mut request = request.clone();
    let mut renew = |insn: &mut Rtx, pattern| {
        if arena.pattern(*insn) != pattern {
            *insn = arena.shallow_copy(*insn);
            arena.set_field(*insn, field::PATTERN, Rtx::address(pattern));
        }
    };
    match &mut request {
        Request::Generate { operands, .. } => *operands = parts,
        Request::Operation(operation) => operation.operands = parts,
        Request::Split { insn, .. } => renew(insn, parts[0]),
        Request::Peephole2 { insns, .. } => {
            insns.iter_mut().zip(parts).for_each(|(insn, part)| renew(insn, part))
        }
    }
    request
}

/// Text has no form for a label by itself, so an operand that is one is written as a modeless `label_ref`.
pub fn as_operand(arena: &Arena, x: Rtx) -> Rtx {
    if arena.code(x) == Code::LABEL_REF && arena.mode(x) == Mode::VOID { arena.xexp(x, 0) } else { x }
}

impl Session {
    /// Sets the real compiler to work on a batch, while the engine is free to answer it too.
    pub fn submit_requests(&mut self, requests: &[Request], history: History) -> Result<()> {
        let (server, engine, check) = self.server()?;
        let lacks = |request: &&Request| matches!(request, Request::Generate { icode, .. } if check.to_compiler(*icode).is_none());
        if let Some(Request::Generate { icode, .. }) = requests.iter().find(lacks) {
            anyhow::bail!("the compiler has no pattern `{}`", engine.port.md.pattern_name(*icode));
        }
        Ok(server.submit_requests(&engine.rtl, requests, history, |icode| {
            check.to_compiler(icode).unwrap_or_default()
        })?)
    }

    pub fn collect_requests(&mut self) -> Result<Vec<Expansion>> {
        let (server, engine, _) = self.server()?;
        Ok(server.collect_requests(&mut engine.rtl)?)
    }
}
