//! Where a pattern's operands are in an insn.

use std::rc::Rc;

use insnfuzz_cxx::{Arithmetic, Label, Relation, Routine, Scalar, Value};
use insnfuzz_md::{Expr, ExprId, Field, MatchKind, Pool};
use insnfuzz_rtl::{Arena, Code, Icode, Rtx, field};
use smallvec::SmallVec;

use crate::predicate::field_of;
use crate::{Engine, Fault, Port};

/// The word of the arena that holds an rtx, by its byte offset. To C++ it is an `rtx *`. The default holds null.
#[derive(Clone, Copy, Default)]
pub(crate) struct Slot(pub u32);

impl Slot {
    /// It serves for the elements of a vector too.
    #[inline]
    pub fn of_field(x: Rtx, index: usize) -> Self {
        Self(x.0 + 8 * (index as u32 + 1))
    }

    #[inline]
    pub fn get(self, rtl: &Arena) -> Rtx {
        Rtx::from_address(rtl.words()[self.0 as usize / 8])
    }

    pub fn set(self, rtl: &mut Arena, x: Rtx) {
        rtl.words_mut()[self.0 as usize / 8] = x.address();
    }
}

const NODES: usize = 64;

/// The operands by number, with null for one that the pattern skips. After them comes a node for each level of
/// the path that is being followed.
pub(crate) type Nodes = [Rtx; NODES];

pub(crate) const NO_NODES: Nodes = [Rtx::NULL; NODES];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Expression,
    Vector,
    Element,
}

/// Goes from one of the [`Nodes`] to a part of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Step {
    from: u8,
    to: u8,
    index: u16,
    /// Bits of the first word of the node, and what the template has there: its code, or a vector's length.
    /// A node that differs must be checked for having the part.
    mask: u32,
    expected: u32,
    part: Part,
    /// The operand of the dup that this finds.
    dup: Option<u8>,
}

impl Step {
    #[inline(never)]
    fn is_possible(self, rtl: &Arena, x: Rtx) -> bool {
        match self.part {
            Part::Expression => rtl.try_xexp(x, self.index.into()).is_some(),
            Part::Vector => rtl.try_xvec(x, self.index.into()).is_some(),
            Part::Element => u32::from(self.index) < rtl.words()[x.word_index()] as u32,
        }
    }
}

/// How to find the operands and dups of one pattern.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Paths {
    steps: Vec<Step>,
    operands: usize,
}

impl Paths {
    /// `None` if the template is too large.
    #[cold]
    fn new(port: &Port, icode: Icode) -> Option<Rc<Paths>> {
        let (pool, body, mut operands) = (&port.md.pool, port.md.pattern(icode).body, 0);
        pool.walk(body, &mut |expr| {
            if let Expr::Match(found) = expr {
                operands = operands.max(usize::from(found.number) + 1);
            }
        });
        let (mut paths, insn) = (Paths { steps: Vec::new(), operands }, operands as u8);
        let index = field::PATTERN as u16;
        let first =
            Step { from: insn, to: insn, index, mask: 0, expected: 0, part: Part::Expression, dup: None };
        paths.add(pool, body, first)?;
        Some(Rc::new(paths))
    }

    /// Adds `step`, which leads to `template`, if there is an operand or a dup there.
    fn add(&mut self, pool: &Pool, template: ExprId, step: Step) -> Option<()> {
        let (level, before) = (step.to + 1, self.steps.len());
        (usize::from(level) < NODES).then_some(())?;
        let unknown = Step {
            from: step.to,
            to: level,
            index: 0,
            mask: 0,
            expected: 1,
            part: Part::Expression,
            dup: None,
        };
        let (kind, parts, from) = match pool[template] {
            Expr::Match(found) => {
                self.steps.push(Step { to: found.number, ..step });
                (found.kind, found.parts, found.number)
            }
            Expr::Dup(dup) => {
                self.steps.push(Step { dup: Some(dup.number), ..step });
                (dup.kind, dup.parts, step.to)
            }
            Expr::Rtx { code: Code(code), ref fields, .. } => {
                self.steps.push(step);
                for (index, content) in (0..).zip(fields.iter()) {
                    let next = Step { index, mask: 0xff, expected: code.into(), ..unknown };
                    match *content {
                        Field::Expr(child) => self.add(pool, child, next)?,
                        Field::Vector(list) => self.add_vector(pool, &pool[list], next)?,
                        _ => {}
                    }
                }
                self.drop_if_last(before);
                return Some(());
            }
        };
        if kind != MatchKind::Operator {
            return self.add_vector(pool, &pool[parts], Step { from, ..unknown });
        }
        let mut parts = pool[parts].iter().enumerate().rev();
        parts.try_for_each(|(index, &child)| {
            self.add(pool, child, Step { from, index: index as u16, ..unknown })
        })
    }

    /// From the last element, which is the order in which GCC numbers dups.
    fn add_vector(&mut self, pool: &Pool, elements: &[ExprId], step: Step) -> Option<()> {
        let before = self.steps.len();
        self.steps.push(Step { part: Part::Vector, ..step });
        for (index, &child) in elements.iter().enumerate().rev() {
            let (index, expected) = (index as u16, elements.len() as u32);
            let next = Step {
                from: step.to,
                to: step.to + 1,
                index,
                mask: u32::MAX,
                expected,
                part: Part::Element,
                dup: None,
            };
            self.add(pool, child, next)?;
        }
        self.drop_if_last(before);
        Some(())
    }

    /// Makes a routine follow the paths. It goes to `missed` if the insn lacks a code or a length of the template.
    /// The insn must have been recognized, since nothing is checked below an operator.
    pub fn write(&self, code: &mut Routine, insn: Value, missed: Label) -> Found {
        let mut found = Found { operands: vec![None; self.operands], dups: Vec::new() };
        let mut nodes = [insn; NODES];
        for step in &self.steps {
            let x = nodes[usize::from(step.from)];
            if step.mask != 0 {
                let first =
                    code.load(if step.part == Part::Element { Scalar::U32 } else { Scalar::U8 }, x, 0);
                code.jump_if(first, Relation::NotEqual, u64::from(step.expected), missed);
            }
            let slot = code.apply(Arithmetic::Add, x, 8 * (1 + u64::from(step.index)));
            let place = Place { x: field_of(code, x, step.index.into()), slot };
            nodes[usize::from(step.to)] = place.x;
            found
                .operands
                .get_mut(usize::from(step.to))
                .into_iter()
                .for_each(|operand| *operand = Some(place));
            found.dups.extend(step.dup.map(|number| (number, place)));
        }
        found
    }

    fn drop_if_last(&mut self, step: usize) {
        if self.steps.len() == step + 1 {
            self.steps.pop();
        }
    }
}

/// An operand or a dup in a routine, and its [`Slot`].
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub x: Value,
    pub slot: Value,
}

/// The same as [`Places`], in a routine.
pub(crate) struct Found {
    pub operands: Vec<Option<Place>>,
    pub dups: Vec<(u8, Place)>,
}

/// Where the operands and dups of one insn are.
pub(crate) struct Places {
    slots: [Slot; NODES],
    count: usize,
    /// Each with the number of its operand.
    pub dups: SmallVec<[(u8, Slot); 8]>,
}

impl Places {
    #[inline]
    pub fn new() -> Self {
        Self { slots: [Slot::default(); NODES], count: 0, dups: SmallVec::new() }
    }

    #[inline]
    pub fn operands(&self) -> &[Slot] {
        &self.slots[..self.count]
    }
}

impl Engine {
    /// Finds the operands of a recognized insn, and says how many there are.
    #[inline(always)]
    pub(crate) fn find_operands(
        &mut self,
        insn: Rtx,
        icode: Icode,
        nodes: &mut Nodes,
    ) -> Result<usize, Fault> {
        self.follow_paths(insn, icode, nodes, |_, _| ())
    }

    pub(crate) fn find_places(&mut self, insn: Rtx, icode: Icode, places: &mut Places) -> Result<(), Fault> {
        places.count = self.follow_paths(insn, icode, &mut { NO_NODES }, |step, slot| {
            places.slots[usize::from(step.to) % NODES] = slot;
            if let Some(number) = step.dup {
                places.dups.push((number, slot));
            }
        })?;
        Ok(())
    }

    /// The RTL can lack the template's shape, since C++ can change an insn and keep its code.
    #[inline(always)]
    fn follow_paths(
        &mut self,
        insn: Rtx,
        icode: Icode,
        nodes: &mut Nodes,
        mut visit: impl FnMut(&Step, Slot),
    ) -> Result<usize, Fault> {
        let (known, port, words) = (&mut self.paths[icode.index()], &self.port, self.rtl.words());
        if known.is_none() {
            *known = Paths::new(port, icode).map(|paths| self.distinct_paths.get(paths));
        }
        let Some(paths) = known.as_deref() else {
            return Err(port.refuse("a pattern of this size", port.md.pattern(icode).span));
        };
        nodes[paths.operands % NODES] = insn;
        for step in &paths.steps {
            let x = nodes[usize::from(step.from) % NODES];
            if words[x.word_index()] as u32 & step.mask != step.expected && !step.is_possible(&self.rtl, x) {
                return Err(misshapen(port, icode));
            }
            nodes[usize::from(step.to) % NODES] =
                Rtx::from_address(words[x.word_index() + 1 + usize::from(step.index)]);
            visit(step, Slot::of_field(x, step.index.into()));
        }
        Ok(paths.operands)
    }
}

#[cold]
fn misshapen(port: &Port, icode: Icode) -> Fault {
    Fault::Invalid {
        what: "an insn no longer has the shape of its pattern".into(),
        place: port.place(port.md.pattern(icode).span),
    }
}
