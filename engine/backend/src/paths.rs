//! Where a pattern's operands are in an insn.

use insnfuzz_md::{Expr, ExprId, Field, MatchKind, Pool};
use insnfuzz_rtl::{Arena, Code, Icode, Rtx, field};

use crate::{Engine, Fault};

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

/// Finds the next slot, in a field of the rtx in an earlier one.
#[derive(Clone, Copy)]
struct Step {
    parent: u16,
    /// What the template has there. Any other code must be checked for having the field.
    code: Option<Code>,
    field: u8,
    element: Option<u16>,
}

const NULL: u16 = 0;
const WHOLE: u16 = 1;

/// The slots are numbered: null, the whole pattern, and then what each step finds.
#[derive(Default)]
struct Paths {
    steps: Vec<Step>,
    /// By number.
    operands: Vec<u16>,
    dups: Vec<(u8, u16)>,
}

impl Paths {
    /// Adds what is below `slot`, and says whether that has an operand or a dup.
    fn add(&mut self, pool: &Pool, template: ExprId, slot: u16) -> bool {
        let (kind, parts) = match &pool[template] {
            Expr::Match(found) => {
                let number = usize::from(found.number);
                self.operands.resize(self.operands.len().max(number + 1), NULL);
                self.operands[number] = slot;
                (found.kind, found.parts)
            }
            Expr::Dup(dup) => {
                self.dups.push((dup.number, slot));
                (dup.kind, dup.parts)
            }
            Expr::Rtx { code, fields, .. } => {
                let before = self.steps.len();
                for (field, content) in (0..).zip(fields.iter()) {
                    let step = Step { parent: slot, code: Some(*code), field, element: None };
                    match *content {
                        Field::Expr(child) => self.descend(pool, child, step),
                        Field::Vector(list) => self.descend_each(pool, &pool[list], step),
                        _ => {}
                    }
                }
                return self.steps.len() > before;
            }
        };
        let step = Step { parent: slot, code: None, field: 0, element: None };
        if kind == MatchKind::Operator {
            for (field, &child) in pool[parts].iter().enumerate().rev() {
                self.descend(pool, child, Step { field: field as u8, ..step });
            }
        } else {
            self.descend_each(pool, &pool[parts], step);
        }
        true
    }

    /// From the last, which is the order in which GCC numbers dups.
    fn descend_each(&mut self, pool: &Pool, elements: &[ExprId], step: Step) {
        for (element, &child) in elements.iter().enumerate().rev() {
            self.descend(pool, child, Step { element: Some(element as u16), ..step });
        }
    }

    fn descend(&mut self, pool: &Pool, template: ExprId, step: Step) {
        self.steps.push(step);
        if !self.add(pool, template, WHOLE + self.steps.len() as u16) {
            self.steps.pop();
        }
    }

    /// `None` where the RTL lacks the template's shape, which C++ can bring about by changing an insn and
    /// keeping its code.
    #[inline(always)]
    fn follow(&self, rtl: &Arena, insn: Rtx, slots: &mut [Slot]) -> Option<()> {
        slots[usize::from(WHOLE)] = Slot::of_field(insn, field::PATTERN);
        for (next, step) in (usize::from(WHOLE) + 1..).zip(&self.steps) {
            let (x, field) = (slots[usize::from(step.parent)].get(rtl), usize::from(step.field));
            let is_expected = Some(rtl.code(x)) == step.code;
            slots[next] = match step.element.map(usize::from) {
                None if is_expected || rtl.try_xexp(x, field).is_some() => Slot::of_field(x, field),
                Some(element)
                    if (is_expected || rtl.try_xvec(x, field).is_some())
                        && element < rtl.xveclen(x, field) =>
                {
                    Slot::of_field(Rtx(rtl.xvec(x, field).0), element)
                }
                _ => return None,
            };
        }
        Some(())
    }
}

/// The paths of the patterns that have been met, and room to follow them.
pub(crate) struct Finder {
    paths: Vec<Option<Box<Paths>>>,
    slots: Vec<Slot>,
}

impl Finder {
    pub fn new(patterns: usize) -> Self {
        Self { paths: std::iter::repeat_with(|| None).take(patterns).collect(), slots: Vec::new() }
    }
}

/// The operands of one insn.
pub(crate) struct Places<'a> {
    pub rtl: &'a Arena,
    paths: &'a Paths,
    slots: &'a [Slot],
}

impl Places<'_> {
    /// By number. One that the pattern skips is null.
    #[inline]
    pub fn operands(&self) -> impl ExactSizeIterator<Item = Slot> {
        self.paths.operands.iter().map(|&slot| self.slots[usize::from(slot)])
    }

    /// Each with the number of its operand.
    pub fn dups(&self) -> impl ExactSizeIterator<Item = (u8, Slot)> {
        self.paths.dups.iter().map(|&(number, slot)| (number, self.slots[usize::from(slot)]))
    }
}

impl Engine {
    #[inline(always)]
    pub(crate) fn places(&mut self, insn: Rtx, icode: Icode) -> Result<Places<'_>, Fault> {
        let (Finder { paths, slots }, port) = (&mut self.finder, &self.port);
        let paths = paths[icode.index()].get_or_insert_with(|| plan(port, icode, slots));
        match paths.follow(&self.rtl, insn, slots) {
            Some(()) => Ok(Places { rtl: &self.rtl, paths, slots }),
            None => Err(misshapen(port, icode)),
        }
    }

    /// Adds the operands of a recognized insn to `operands`.
    #[inline(always)]
    pub(crate) fn find_operands(
        &mut self,
        insn: Rtx,
        icode: Icode,
        operands: &mut impl Extend<Rtx>,
    ) -> Result<(), Fault> {
        let places = self.places(insn, icode)?;
        operands.extend(places.operands().map(|slot| slot.get(places.rtl)));
        Ok(())
    }
}

#[cold]
fn plan(port: &crate::Port, icode: Icode, slots: &mut Vec<Slot>) -> Box<Paths> {
    let mut paths = Box::<Paths>::default();
    paths.add(&port.md.pool, port.md.pattern(icode).body, WHOLE);
    slots.resize(slots.len().max(usize::from(WHOLE) + 1 + paths.steps.len()), Slot::default());
    paths
}

#[cold]
fn misshapen(port: &crate::Port, icode: Icode) -> Fault {
    Fault::Invalid {
        what: "an insn no longer has the shape of its pattern".into(),
        place: port.place(port.md.pattern(icode).span),
    }
}
