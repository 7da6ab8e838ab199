//! The generator of a named pattern, GCC's `gen_NAME`.

use std::cell::RefCell;

use insnfuzz_md::{Cxx, Description, Expr, ListId, PatternKind, limits};
use insnfuzz_rtl::{Icode, Rtx};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::split::Rewrite;
use super::template::Filling;
use crate::helper::{Helper, Word};
use crate::runtime::{Body, Fragment};
use crate::{Engine, Fault, Port};

/// What preparation statements return.
const GOES_ON: u64 = 0;
const DONE: u64 = 1;
const FAIL: u64 = 2;

/// Something with preparation statements and templates.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Maker {
    Expander(Icode),
    Rewrite(Rewrite),
}

#[derive(Clone, Copy)]
pub(super) struct Prepared {
    code: Option<Fragment>,
    /// One more than the highest operand number in the templates.
    operands: usize,
}

/// The preparation statements that have been needed so far.
#[derive(Default)]
pub(crate) struct Preparations(RefCell<FxHashMap<Maker, Prepared>>);

fn templates(md: &Description, maker: Maker) -> ListId {
    match maker {
        Maker::Expander(icode) => md.pattern(icode).rtl,
        Maker::Rewrite(rewrite) => rewrite.definition(md).replacement,
    }
}

impl Port {
    fn prepared(&self, maker: Maker) -> Result<Prepared, Fault> {
        if let Some(&prepared) = self.preparations.0.borrow().get(&maker) {
            return Ok(prepared);
        }
        let mut operands = 0;
        for &template in &self.md.pool[templates(&self.md, maker)] {
            self.md.pool.walk(template, &mut |expr| match expr {
                Expr::Match(found) => operands = operands.max(usize::from(found.number) + 1),
                Expr::Dup(dup) => operands = operands.max(usize::from(dup.number) + 1),
                Expr::Rtx { .. } => {}
            });
        }
        let (statements, arguments) = match maker {
            Maker::Expander(icode) => {
                let pattern = self.md.pattern(icode);
                (self.md.expander_preparation(pattern)?, self.md.operands(pattern).generator_arguments)
            }
            Maker::Rewrite(rewrite) => (self.md.split_preparation(rewrite.definition(&self.md))?, 0),
        };
        let prepared = Prepared {
            code: statements.map(|statements| self.preparation(&statements, arguments)),
            operands,
        };
        self.preparations.0.borrow_mut().insert(maker, prepared);
        Ok(prepared)
    }

    fn preparation(&self, Cxx { text, span }: &Cxx, arguments: usize) -> Fragment {
        // An expander's arguments also have names of their own.
        let named = (0..arguments).filter(|number| text.contains(&format!("operand{number}")));
        let named: String =
            named.map(|number| format!("rtx operand{number} = operands[{number}]; ")).collect();
        let macros = format!("\n#define DONE return {DONE}\n#define FAIL return {FAIL}\n");
        let text = format!("{macros}{named}{{ {text}\n}} return {GOES_ON};");
        let line = span.line.saturating_sub(macros.matches('\n').count() as u32);
        self.cxx.fragment(
            "int (rtx *operands, rtx_insn *curr_insn)",
            Body::Block,
            &text,
            self.md.files.path(*span),
            line,
        )
    }
}

impl Engine {
    /// A `define_insn` gives its pattern. So does an expander that is one template and nothing else; any
    /// other gives a chain of insns, or null.
    pub(crate) fn generate(&mut self, icode: Icode, arguments: &[Rtx]) -> Result<Rtx, Fault> {
        let md = self.port.md.clone();
        let pattern = md.pattern(icode);
        let single = md.pool[pattern.rtl].len() == 1;
        let mut generated = self.emitter.generated.take();
        let made = self.nested(|engine| {
            let prepared = (pattern.kind == PatternKind::Expand)
                .then(|| engine.port.prepared(Maker::Expander(icode)))
                .transpose()?;
            match prepared {
                Some(Prepared { code, operands }) if code.is_some() || !single => {
                    let operands = engine.new_operands(arguments, operands)?;
                    engine.prepare_and_emit(Maker::Expander(icode), operands, Rtx::NULL)
                }
                _ => engine.fill(
                    &md.pool,
                    pattern.body,
                    &mut Filling { operands: arguments, used: (!single).then(SmallVec::new) },
                ),
            }
        });
        generated
            .iter_mut()
            .filter(|_| !matches!(made, Ok(Rtx::NULL)))
            .for_each(|patterns| patterns.push(icode));
        self.emitter.generated = generated;
        made.map_err(|fault| fault.or_at(|| self.port.place(pattern.span)))
    }

    /// An array of `count` operands for C++, which starts with those given.
    pub(super) fn new_operands(&mut self, given: &[Rtx], count: usize) -> Result<u64, Fault> {
        let words = given.iter().map(|x| x.address()).chain(std::iter::repeat(0)).take(count);
        self.new_words(&words.collect::<SmallVec<[u64; 16]>>())
    }

    /// Runs the preparation statements on the array at `operands`, and then emits the templates, all in a
    /// sequence of their own. Returns its first insn, or null after a `FAIL`.
    pub(super) fn prepare_and_emit(&mut self, maker: Maker, operands: u64, insn: Rtx) -> Result<Rtx, Fault> {
        let prepared = self.port.prepared(maker)?;
        self.call(Helper::StartSequence, &[])?;
        let outcome = prepared.code.map_or(Ok(GOES_ON), |code| self.run(code, &[operands, insn.word()]))?;
        if outcome == GOES_ON {
            let words = self.words(operands, prepared.operands.min(limits::OPERANDS) as u64)?;
            let operands: SmallVec<[Rtx; 16]> = words.into_iter().map(Rtx::from_address).collect();
            self.emit_templates(templates(&self.port.md, maker), &operands)?;
        }
        let first = self.call(Helper::EndSequence, &[])?;
        Ok(if outcome == FAIL { Rtx::NULL } else { Rtx::from_address(first) })
    }
}
