//! Which pattern an insn matches. The first in the order of the description wins, and a pattern also
//! matches without its trailing clobbers of scratches and hard registers.
//!
//! [`plain`] tries one pattern at a time and says why it fails. [`tree`] answers the same, quickly, and
//! [`compile`] turns its busy parts into code.

mod compile;
mod condition;
mod edges;
mod plain;
mod rules;
mod show;
mod state;
mod tree;

use insnfuzz_md::{Description, Expr, ExprId, Field, Match, MatchKind, Pattern, Split};
use insnfuzz_rtl::{Arena, Code, Icode, Mode, Phase, Rtx};

pub use plain::{Failure, Reason};
pub(crate) use rules::{Rules, Subjects};
pub(crate) use tree::Matcher;

use crate::{Engine, Fault};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recognized {
    pub icode: Icode,
    pub clobbers_to_add: u8,
}

/// The arguments of GCC's `recog`.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub pattern: Rtx,
    /// For conditions to look at.
    pub insn: Rtx,
    pub allows_clobbers: bool,
}

impl Request {
    #[inline]
    pub fn for_insn(rtl: &Arena, insn: Rtx) -> Self {
        Self { pattern: rtl.pattern(insn), insn, allows_clobbers: true }
    }
}

/// What an insn's pattern must look like in order to match a `define_insn`.
#[derive(Clone, Copy)]
enum Form<'a> {
    Whole(ExprId),
    /// A `parallel` of these.
    Elements(&'a [ExprId]),
}

impl<'a> Form<'a> {
    fn of_split(md: &'a Description, split: &Split) -> Self {
        match md.pool[split.rtl] {
            [only] => Form::Whole(only),
            ref elements => Form::Elements(elements),
        }
    }
}

/// The pattern as written, and then without the clobbers that can be added, each with how many those are.
fn forms<'a>(md: &'a Description, pattern: &Pattern) -> impl Iterator<Item = (Form<'a>, u8)> {
    let pool = &md.pool;
    let addable = |&&element: &&ExprId| match pool[element].fields_of(Code::CLOBBER) {
        Some(&[Field::Expr(target)]) => {
            matches!(
                pool[target],
                Expr::Match(Match { kind: MatchKind::Scratch, .. }) | Expr::Rtx { code: Code::REG, .. }
            )
        }
        _ => false,
    };
    let elements = match pool[pattern.body].fields_of(Code::PARALLEL) {
        Some(&[Field::Vector(list)]) => &pool[list],
        _ => &[],
    };
    let clobbers = elements.iter().rev().take_while(addable).count();
    let shorter = match &elements[..elements.len() - clobbers] {
        _ if clobbers == 0 => None,
        [only] => Some(Form::Whole(*only)),
        rest => Some(Form::Elements(rest)),
    };
    [(Form::Whole(pattern.body), 0)].into_iter().chain(shorter.zip(u8::try_from(clobbers).ok()))
}

impl Engine {
    /// Recog alone, without the cost of building an [`Answer`](insnfuzz_rtl::Answer).
    #[inline(always)]
    pub fn recog(&mut self, insn: Rtx, phase: Phase) -> Result<Option<Recognized>, Fault> {
        self.begin(phase)?;
        self.search_tree(Request::for_insn(&self.rtl, insn))
    }

    /// The pattern of `insn` with the clobbers that recog asked for.
    pub fn add_clobbers(&mut self, insn: Rtx, recognized: Recognized) -> Rtx {
        let (md, pattern) = (self.port.md.clone(), self.rtl.pattern(insn));
        let all: Vec<ExprId> = md.pool.children(md.pattern(recognized.icode).body).collect();
        let kept = all.len().saturating_sub(recognized.clobbers_to_add.into());
        let mut elements: Vec<Rtx> = match kept {
            _ if recognized.clobbers_to_add == 0 => return pattern,
            1 => vec![pattern],
            _ => self.rtl.children(pattern).collect(),
        };
        for target in all[kept..].iter().flat_map(|&clobber| md.pool.children(clobber)) {
            let target = &md.pool[target];
            let clobbered = match target.fields_of(Code::REG) {
                Some(&[Field::Int(regno)]) => self.rtl.reg(target.mode(), regno as u32),
                _ => self.rtl.alloc(Code::SCRATCH, target.mode()),
            };
            elements.push(self.rtl.node(Code::CLOBBER, Mode::VOID, &[clobbered]));
        }
        self.rtl.parallel(Mode::VOID, &elements)
    }
}
