//! The generator of a named pattern, GCC's `gen_NAME`.

use std::rc::Rc;

use insnfuzz_cxx::{Evaluate, Host, Scalar};
use insnfuzz_md::{Cxx, Description, Expr, ListId, PatternKind, limits};
use insnfuzz_rtl::{Icode, Rtx};
use rustc_hash::FxHashMap;

use super::split::Rewrite;
use super::template::Template;
use crate::helper::{Helper, Word};
use crate::paths::NO_NODES;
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

struct Prepared {
    /// The preparation statements.
    code: Option<Fragment>,
    /// One more than the highest operand number in the templates.
    operands: usize,
    /// An insn for each, in a sequence; or else one that stands for the whole pattern.
    templates: Vec<Template>,
    makes_sequence: bool,
}

/// Those that have been needed so far.
#[derive(Default)]
pub(super) struct Makers(FxHashMap<Maker, Rc<Prepared>>);

fn templates(md: &Description, maker: Maker) -> ListId {
    match maker {
        Maker::Expander(icode) => md.pattern(icode).rtl,
        Maker::Rewrite(rewrite) => rewrite.definition(md).replacement,
    }
}

impl Port {
    #[cold]
    fn prepare(&self, maker: Maker) -> Result<Prepared, Fault> {
        let mut operands = 0;
        for &template in &self.md.pool[templates(&self.md, maker)] {
            self.md.pool.walk(template, &mut |expr| match expr {
                Expr::Match(found) => operands = operands.max(usize::from(found.number) + 1),
                Expr::Dup(dup) => operands = operands.max(usize::from(dup.number) + 1),
                Expr::Rtx { .. } => {}
            });
        }
        let (statements, arguments) = match maker {
            Maker::Expander(icode) if self.md.pattern(icode).kind != PatternKind::Expand => (None, 0),
            Maker::Expander(icode) => {
                let pattern = self.md.pattern(icode);
                (self.md.expander_preparation(pattern)?, self.md.operands(pattern).generator_arguments)
            }
            Maker::Rewrite(rewrite) => (self.md.split_preparation(rewrite.definition(&self.md))?, 0),
        };
        let (pool, list) = (&self.md.pool, &self.md.pool[templates(&self.md, maker)]);
        let code = statements.map(|statements| self.preparation(&statements, arguments));
        let whole = match maker {
            Maker::Expander(icode) => Some(self.md.pattern(icode)),
            Maker::Rewrite(_) => None,
        };
        let whole =
            whole.filter(|pattern| pattern.kind != PatternKind::Expand || code.is_none() && list.len() == 1);
        let templates = match whole {
            Some(pattern) => vec![Template::whole(pattern.body, list.len() == 1)],
            None => (1..)
                .zip(list)
                .map(|(count, &template)| Template::insn(pool, template, count < list.len()))
                .collect(),
        };
        Ok(Prepared {
            code,
            operands: operands.min(limits::OPERANDS),
            templates,
            makes_sequence: whole.is_none(),
        })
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
        let mut generated = self.emitter.generated.take();
        let made = self.nested(|engine| {
            let prepared = engine.prepared(Maker::Expander(icode))?;
            if prepared.makes_sequence {
                let operands = engine.new_operands(arguments, prepared.operands)?;
                return engine.emit_prepared(&prepared, operands, Rtx::NULL);
            }
            engine.fill_whole(&prepared.templates[0], arguments)
        });
        generated
            .iter_mut()
            .filter(|_| !matches!(made, Ok(Rtx::NULL)))
            .for_each(|patterns| patterns.push(icode));
        self.emitter.generated = generated;
        made.map_err(|fault| fault.or_at(|| self.port.place(self.port.md.pattern(icode).span)))
    }

    /// An array of `count` operands for C++, which starts with those given.
    pub(super) fn new_operands(&mut self, given: &[Rtx], count: usize) -> Result<u64, Fault> {
        self.checked(|engine| {
            let address = engine.machine().allocate(8 * count)?;
            let mut words = (address..).step_by(8).zip(given).take(count);
            words.try_for_each(|(place, x)| engine.store(place, Scalar::U64, x.address())).map(|()| address)
        })
    }

    #[inline]
    fn prepared(&mut self, maker: Maker) -> Result<Rc<Prepared>, Fault> {
        if let Some(prepared) = self.emitter.makers.0.get(&maker) {
            return Ok(prepared.clone());
        }
        let prepared = Rc::new(self.port.prepare(maker)?);
        self.emitter.makers.0.insert(maker, prepared.clone());
        Ok(prepared)
    }

    /// Runs the preparation statements on the array at `operands`, and then emits the templates, all in a
    /// sequence of their own. Returns its first insn, or null after a `FAIL`.
    pub(super) fn prepare_and_emit(&mut self, maker: Maker, operands: u64, insn: Rtx) -> Result<Rtx, Fault> {
        let prepared = self.prepared(maker)?;
        self.emit_prepared(&prepared, operands, insn)
    }

    fn emit_prepared(&mut self, prepared: &Prepared, operands: u64, insn: Rtx) -> Result<Rtx, Fault> {
        self.call(Helper::StartSequence, &[])?;
        let outcome = prepared.code.map_or(Ok(GOES_ON), |code| self.run(code, &[operands, insn.word()]))?;
        if outcome == GOES_ON {
            let mut nodes = NO_NODES;
            self.read_rtxes(operands, &mut nodes[..prepared.operands])?;
            self.emit_templates(&prepared.templates, &nodes[..prepared.operands])?;
        }
        let first = self.call(Helper::EndSequence, &[])?;
        Ok(if outcome == FAIL { Rtx::NULL } else { Rtx::from_address(first) })
    }
}
