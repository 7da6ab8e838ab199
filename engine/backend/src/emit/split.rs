//! `define_split`. The first that matches decides, even if it then fails.

use std::cell::RefCell;
use std::rc::Rc;

use insnfuzz_md::{Description, Expr, ExprId, Pool, Split};
use insnfuzz_rtl::{Arena, Code, Mode, Phase, Rtx};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::generator::Maker;
use crate::helper::Global;
use crate::{Engine, Failure, Fault};

/// A definition that replaces insns, by its position in the description.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Rewrite {
    Split(usize),
    Peephole2(usize),
}

impl Rewrite {
    pub fn definition(self, md: &Description) -> &Split {
        match self {
            Self::Split(index) => &md.splits[index],
            Self::Peephole2(index) => &md.peephole2s[index],
        }
    }
}

/// The code and mode of a pattern's first part and of that part's operands, and how many parts it has.
type Outline = (usize, SmallVec<[(Code, Mode); 3]>);

/// For each outline that was met, the splits that could match it. A vector port has thousands of splits.
#[derive(Default)]
pub(crate) struct SplitIndex(RefCell<FxHashMap<Outline, Rc<[u32]>>>);

fn outline(rtl: &Arena, pattern: Rtx) -> Outline {
    let is_parallel = rtl.code(pattern) == Code::PARALLEL;
    let (parts, first) = if is_parallel {
        (rtl.xveclen(pattern, 0), rtl.children(pattern).next())
    } else {
        (0, Some(pattern))
    };
    let nodes = first.into_iter().flat_map(|first| [first].into_iter().chain(rtl.children(first).take(2)));
    (parts, nodes.map(|x| (rtl.code(x), rtl.mode(x))).collect())
}

/// Errs towards yes.
fn could_fit(pool: &Pool, templates: &[ExprId], (parts, nodes): &Outline) -> bool {
    let (count, first) = match *templates {
        [only] if pool[only].fields_of(Code::PARALLEL).is_some() => {
            (pool.children(only).count(), pool.children(only).next())
        }
        [only] if matches!(pool[only], Expr::Rtx { .. }) => (0, Some(only)),
        [first, _, ..] => (templates.len(), Some(first)),
        _ => return true,
    };
    let first = first.filter(|&first| matches!(pool[first], Expr::Rtx { .. }));
    let expected = first.into_iter().flat_map(|first| [first].into_iter().chain(pool.children(first)));
    let fits = |(template, &(code, mode)): (ExprId, &(Code, Mode))| match pool[template] {
        Expr::Rtx { code: wanted, mode: wanted_mode, .. } => {
            wanted == code && (wanted_mode == Mode::VOID || wanted_mode == mode)
        }
        _ => true,
    };
    count == *parts && expected.zip(nodes).all(fits)
}

impl Engine {
    /// GCC's `split_insns`: the first of the new insns, or null.
    pub(crate) fn split_insn(&mut self, pattern: Rtx, insn: Rtx) -> Result<Rtx, Fault> {
        let port = self.port.clone();
        let candidates = |outline: &Outline| {
            let fitting = (0..)
                .zip(&port.md.splits)
                .filter(|(_, split)| could_fit(&port.md.pool, &port.md.pool[split.rtl], outline));
            fitting.map(|(index, _)| index).collect()
        };
        let candidates = port
            .split_index
            .0
            .borrow_mut()
            .entry(outline(&self.rtl, pattern))
            .or_insert_with_key(candidates)
            .clone();
        for index in candidates.iter().map(|&index| index as usize) {
            if self.try_split(&port.md.splits[index], pattern, insn)?.is_ok() {
                return self.rewrite(Rewrite::Split(index), insn);
            }
        }
        Ok(Rtx::NULL)
    }

    /// Emits the replacement for the operands that have just matched.
    pub(super) fn rewrite(&mut self, rewrite: Rewrite, insn: Rtx) -> Result<Rtx, Fault> {
        self.emitter.last_split.get_or_insert(rewrite);
        let operands = self.globals[Global::Operand as usize].address();
        let made = self.nested(|engine| engine.prepare_and_emit(Maker::Rewrite(rewrite), operands, insn));
        made.map_err(|fault| fault.or_at(|| self.port.place(rewrite.definition(&self.port.md).span)))
    }

    /// Matches the split at `index` of the description, whether or not an earlier one would win.
    pub fn match_split(
        &mut self,
        index: usize,
        insn: Rtx,
        phase: Phase,
    ) -> Result<Result<(), Failure>, Fault> {
        self.begin(phase)?;
        self.try_split(&self.port.md.clone().splits[index], self.rtl.pattern(insn), insn)
    }

    /// The first split or peephole2 that the last request ran.
    pub fn last_split(&self) -> Option<&Split> {
        self.emitter.last_split.map(|rewrite| rewrite.definition(&self.port.md))
    }
}
