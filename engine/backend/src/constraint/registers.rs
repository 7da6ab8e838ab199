//! What a constraint string says of hard registers. A table with an entry for each register and mode would, on a
//! port with vectors, be far larger than the processor's caches.

use insnfuzz_rtl::{Code, Mode};
use smallvec::SmallVec;

use super::quick::{Letters, Open, Verdict};
use super::{ConstraintId, Letter, Meaning};
use crate::predicate::Shape;
use crate::runtime::Fragment;
use crate::{Engine, RegisterSet};

/// Whether a letter holds; or if only C++ can tell, the one piece that does.
pub(super) type Finding = Result<bool, Option<Fragment>>;

pub(super) struct ForRegisters {
    /// That of the letters which say the same of every register.
    common: Verdict,
    classes: SmallVec<[Class; 2]>,
}

struct Class {
    alternatives: u64,
    starts: RegisterSet,
    members: RegisterSet,
}

impl Engine {
    /// For a hard register, unless whatever reloading could do counts. `None` if the table must be asked.
    #[inline(always)]
    pub(super) fn register_verdict(&mut self, letters: &Letters, regno: u32, mode: Mode) -> Option<Verdict> {
        let known = match letters.for_registers.get() {
            Some(known) => known,
            None => {
                let made = self.sort_letters(letters);
                letters.for_registers.get_or_init(|| made)
            }
        };
        let ForRegisters { common, classes } = known.as_ref()?;
        let mut fits = common.fits;
        for class in classes {
            if class.starts.contains(regno) && self.fits_set(&class.members, regno, mode) {
                fits |= class.alternatives;
            }
        }
        Some(Verdict { fits, ..*common })
    }

    #[cold]
    fn sort_letters(&mut self, letters: &Letters) -> Option<ForRegisters> {
        let (mut fits, mut open, mut classes) = (letters.free, Vec::new(), SmallVec::new());
        for &(letter, alternatives) in &*letters.others {
            let Letter::Named(id) = letter else { return None };
            match *self.meaning(id).ok()? {
                Meaning::Nothing => {}
                Meaning::Registers { members, starts, .. } => {
                    classes.push(Class { alternatives, starts, members })
                }
                Meaning::Test(..) => match self.finding_for_any_register(id)? {
                    Ok(holds) => fits |= if holds { alternatives } else { 0 },
                    Err(test) => open.push(Open { alternatives, letter, test }),
                },
            }
        }
        Some(ForRegisters { common: self.constraints.verdicts.add(letters, fits, open), classes })
    }

    /// `None` if it depends on the register's mode, or on whether operands may use it.
    fn finding_for_any_register(&mut self, id: ConstraintId) -> Option<Finding> {
        if let Some(&known) = self.constraints.for_any_register.get(&id) {
            return known;
        }
        let meaning = self.meaning(id).ok()?;
        let Meaning::Test(_, check) = &*meaning else { return None };
        let shapes = |(mode, _)| [false, true].map(|unusable| Shape { code: Code::REG, mode, unusable });
        let modes = self.rtl.modes().clone();
        let mut findings = (modes.iter().flat_map(shapes)).map(|shape| {
            self.check_verdict(check, shape, shape.mode).ok_or_else(|| self.only_test(check, shape))
        });
        let common = findings.next().filter(|first| findings.all(|other| other == *first));
        *self.constraints.for_any_register.entry(id).or_insert(common)
    }
}
