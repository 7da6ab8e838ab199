//! Compares emitted insns up to the numbering of new pseudos, labels and pool entries.

use insnfuzz_rtl::{Answer, Arena, Code, CrashKind, Flags, Outcome, Request, Rtx, Sequence};
use smallvec::SmallVec;

use super::Expansion;
use crate::compare::{Difference, Verdict};

/// Pseudos and labels with lower numbers were given to both sides, and stand for themselves.
#[derive(Clone, Copy)]
pub(crate) struct Numbering {
    pub first_new_pseudo: u32,
    pub first_new_label: u32,
}

/// For the answers to a request.
pub fn judge_sequences(arena: &Arena, ours: &Expansion, theirs: &Expansion) -> Verdict {
    let first_new_pseudo = arena.registers().first_real_pseudo() + Request::GIVEN_PSEUDOS;
    judge_numbered(arena, Numbering { first_new_pseudo, first_new_label: Request::FIRST_LABEL }, ours, theirs)
}

pub(crate) fn judge_numbered(
    arena: &Arena,
    numbering: Numbering,
    ours: &Expansion,
    theirs: &Expansion,
) -> Verdict {
    judge(ours, theirs, |ours, theirs| match (ours, theirs) {
        (Some(ours), Some(theirs)) => {
            (!same_sequence(arena, numbering, ours, theirs)).then_some(Difference::Insns)
        }
        (None, None) => None,
        _ => Some(Difference::Failure),
    })
}

pub(super) fn judge<T>(
    ours: &Answer<T>,
    theirs: &Answer<T>,
    difference: impl FnOnce(&T, &T) -> Option<Difference>,
) -> Verdict {
    let difference = match (&ours.outcome, &theirs.outcome) {
        (Outcome::Done(ours), Outcome::Done(theirs)) => difference(ours, theirs),
        (Outcome::Unsupported(_), _) | (_, Outcome::Unsupported(_)) => return Verdict::Unsupported,
        (Outcome::Crash(ours), _) if ours.kind == CrashKind::InvalidAccess => return Verdict::Fault,
        (Outcome::Crash(ours), Outcome::Crash(theirs)) if ours.kind == theirs.kind => None,
        _ => Some(Difference::Crash),
    };
    match difference {
        None => Verdict::Agreed,
        Some(_) if ours.undefined.is_some() => Verdict::Fault,
        Some(difference) => Verdict::Mismatch(difference),
    }
}

fn same_sequence(arena: &Arena, numbering: Numbering, ours: &Sequence, theirs: &Sequence) -> bool {
    let mut walk = Walk {
        arena,
        numbering,
        sides: [ours, theirs],
        pseudos: Pairs::default(),
        labels: Pairs::default(),
        counted: Pairs::default(),
        counts: Vec::new(),
    };
    ours.insns.len() == theirs.insns.len()
        && ours.insns.iter().zip(&theirs.insns).all(|(&a, &b)| walk.same(a, b))
        && walk.counts.iter().all(|pair| walk.counted.0.contains(pair))
}

/// Which number of one side stands for which of the other.
#[derive(Default)]
struct Pairs(SmallVec<[(u32, u32); 16]>);

impl Pairs {
    /// Numbers below `first_new` came with the request, and stand for themselves.
    fn correspond(&mut self, a: u32, b: u32, first_new: u32) -> bool {
        if a < first_new || b < first_new {
            return a == b;
        }
        match self.0.iter().rev().find(|pair| pair.0 == a || pair.1 == b) {
            Some(&pair) => pair == (a, b),
            None => {
                self.0.push((a, b));
                true
            }
        }
    }
}

struct Walk<'a> {
    arena: &'a Arena,
    numbering: Numbering,
    sides: [&'a Sequence; 2],
    pseudos: Pairs,
    labels: Pairs,
    /// The numbers of the assembler labels that a port names by a counter of its own, which runs through a file.
    counted: Pairs,
    /// The operands of unspecs that differ, as such numbers may.
    counts: Vec<(u32, u32)>,
}

/// The start and the number of a name such as `.LA7`. Those that the middle end makes start with `*`.
fn counted_label(name: &[u8]) -> Option<(&str, u32)> {
    let name = str::from_utf8(name).ok().filter(|name| name.starts_with(".L"))?;
    let start = name.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((start, name[start.len()..].parse().ok()?))
}

impl Walk<'_> {
    fn same(&mut self, a: Rtx, b: Rtx) -> bool {
        if a.is_null() || b.is_null() {
            return a == b;
        }
        let (arena, code) = (self.arena, self.arena.code(a));
        if code != arena.code(b) || arena.mode(a) != arena.mode(b) {
            return false;
        }
        let flags = |x| arena.flags(x).0 & !Flags::USED.0;
        match code {
            Code::CODE_LABEL => {
                self.labels.correspond(arena.u2(a), arena.u2(b), self.numbering.first_new_label)
            }
            Code::UNKNOWN | Code::BARRIER => true,
            _ if flags(a) != flags(b) && !arena.is_shared_reg(a) && !arena.is_shared_reg(b) => false,
            Code::INSN | Code::JUMP_INSN | Code::CALL_INSN | Code::JUMP_TABLE_DATA => {
                self.same(arena.pattern(a), arena.pattern(b))
            }
            Code::REG => {
                let [a, b] = [a, b].map(|x| arena.regno(x).unwrap_or_default());
                self.pseudos.correspond(a, b, self.numbering.first_new_pseudo)
            }
            Code::SYMBOL_REF => arena.u2(a) == arena.u2(b) && self.same_symbol(a, b),
            Code::MEM => {
                // A `mem` without attributes has its mode's, which only the port knows.
                let [ours, theirs] = [a, b].map(|mem| arena.mem_attrs(mem));
                let same_attrs = ours.zip(theirs).is_none_or(|(ours, theirs)| {
                    (ours.alignment, ours.address_space) == (theirs.alignment, theirs.address_space)
                });
                same_attrs && self.same(arena.xexp(a, 0), arena.xexp(b, 0))
            }
            Code::SCRATCH => true,
            Code::ASM_INPUT => arena.field(a, 0) == arena.field(b, 0),
            Code::CONST_INT | Code::CONST_WIDE_INT | Code::CONST_POLY_INT | Code::CONST_DOUBLE => {
                let count = arena.field_count(a).min(4);
                a == b
                    || arena.u2(a) == arena.u2(b)
                        && (0..count).all(|at| arena.field(a, at) == arena.field(b, at))
            }
            Code::CONST_VECTOR if arena.u2(a) != arena.u2(b) => false,
            _ => arena.format(a).iter().enumerate().all(|(index, letter)| match letter {
                b'e' | b'u' => self.same(arena.xexp(a, index), arena.xexp(b, index)),
                b'E' => {
                    arena.xveclen(a, index) == arena.xveclen(b, index)
                        && arena
                            .elements(a, index)
                            .zip(arena.elements(b, index))
                            .all(|(a, b)| self.same(a, b) || code == Code::UNSPEC && self.may_be_counts(a, b))
                }
                b'i' | b'p' => arena.field(a, index) as u32 == arena.field(b, index) as u32,
                b's' => arena.field(a, index) == arena.field(b, index),
                _ => true,
            }),
        }
    }

    fn may_be_counts(&mut self, a: Rtx, b: Rtx) -> bool {
        let [a, b] = [a, b].map(|x| self.arena.int(x).and_then(|value| u32::try_from(value).ok()));
        self.counts.extend(a.zip(b));
        a.and(b).is_some()
    }

    fn same_symbol(&mut self, a: Rtx, b: Rtx) -> bool {
        if let [Some((ours, a)), Some((theirs, b))] =
            [a, b].map(|x| self.arena.symbol_name(x).and_then(counted_label))
        {
            return ours == theirs && self.counted.correspond(a, b, 0);
        }
        match (self.sides[0].pool_constant(a), self.sides[1].pool_constant(b)) {
            (Some(ours), Some(theirs)) => ours.mode == theirs.mode && self.same(ours.value, theirs.value),
            _ => self.arena.symbol_name(a) == self.arena.symbol_name(b),
        }
    }
}
