//! Constraints: what their letters mean under one set of flags, and which alternatives are enabled.

mod compile;
mod fit;
mod parse;
mod quick;
mod registers;

use std::cell::Cell;
use std::rc::Rc;

use insnfuzz_md::{ConstraintKind, ConstraintRule, Description, Symbol};
use insnfuzz_rtl::{Code, Icode, Mode, Phase, Rtx, field};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::extract::insn_code;
use crate::fragments::Role;
use crate::helper::{Global, Helper};
use crate::predicate::{Check, compile_test};
use crate::{Engine, Fault, RegisterSet};

pub(crate) use compile::Purpose;
pub use fit::Fit;
pub(crate) use fit::Strictness;
pub use parse::{Alternative, Letter};

/// An index into the description's constraints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConstraintId(pub u16);

/// The attributes that choose among alternatives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preference {
    Enabled,
    Size,
    Speed,
}

pub(crate) enum Meaning {
    Registers {
        class: u64,
        /// All of an operand's registers must be among these,
        members: RegisterSet,
        /// and its first among these.
        starts: RegisterSet,
    },
    /// A register constraint whose class the flags make `NO_REGS`.
    Nothing,
    Test(ConstraintKind, Check),
}

/// GCC's `op_type`, in its order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    In,
    Out,
    InOut,
}

pub(crate) struct OperandConstraints {
    /// The constraint as a C string.
    pub text: u64,
    pub is_operator: bool,
    pub direction: Direction,
    letters: Rc<quick::Letters>,
}

pub(crate) struct InsnConstraints {
    pub operands: Rc<[OperandConstraints]>,
    pub modes: SmallVec<[Mode; 12]>,
    pub alternatives: usize,
    /// A bit for each alternative, and for each in which some operand is written early.
    all: u64,
    early_clobbers: u64,
    /// By [`Preference`], once they are known.
    masks: [Cell<Option<u64>>; 3],
    compiled: compile::Compiled,
}

/// What has been worked out so far; a run meets few of a large port's patterns.
pub(crate) struct Constraints {
    meanings: Vec<Option<Rc<Meaning>>>,
    parsed: FxHashMap<Symbol, Rc<[Alternative]>>,
    insns: Vec<Option<Rc<InsnConstraints>>>,
    /// Each with the address of its C string.
    letters: FxHashMap<Symbol, (Rc<quick::Letters>, u64)>,
    /// By each operand's string and whether it is an operator. Many patterns have the same.
    operands: FxHashMap<Vec<(Symbol, bool)>, Rc<[OperandConstraints]>>,
    verdicts: quick::Verdicts,
    for_any_register: FxHashMap<ConstraintId, Option<registers::Finding>>,
    /// How many insns a routine could have served.
    constrained: u64,
    /// By a string's number, and a register's code and mode.
    register_tables: FxHashMap<(u32, u64), Option<u64>>,
    /// The pattern of the insn in `recog_data`.
    pub extracted: Option<Icode>,
}

impl Constraints {
    pub fn new(md: &Description) -> Self {
        Self {
            meanings: vec![None; md.constraints.len()],
            parsed: FxHashMap::default(),
            insns: vec![None; md.patterns.len()],
            letters: FxHashMap::default(),
            operands: FxHashMap::default(),
            verdicts: Default::default(),
            for_any_register: FxHashMap::default(),
            constrained: 0,
            register_tables: FxHashMap::default(),
            extracted: None,
        }
    }
}

impl Engine {
    #[inline]
    pub(crate) fn meaning(&mut self, id: ConstraintId) -> Result<Rc<Meaning>, Fault> {
        if let Some(meaning) = &self.constraints.meanings[usize::from(id.0)] {
            return Ok(meaning.clone());
        }
        let meaning = Rc::new(self.work_out_meaning(id)?);
        self.constraints.meanings[usize::from(id.0)] = Some(meaning.clone());
        Ok(meaning)
    }

    #[cold]
    fn work_out_meaning(&mut self, id: ConstraintId) -> Result<Meaning, Fault> {
        let port = self.port.clone();
        let (class, filter) = match &port.md.constraints[usize::from(id.0)].rule {
            ConstraintRule::Test { kind, test } => {
                return Ok(Meaning::Test(*kind, compile_test(&port, test)));
            }
            ConstraintRule::Register { class, filter } => (class, filter),
        };
        let class = self.run(port.fragment(Role::RegisterClass, &class.text, class.span), &[])?;
        if class == 0 {
            return Ok(Meaning::Nothing);
        }
        let members = self.class_registers(class)?;
        let starts = match filter
            .as_ref()
            .map(|filter| port.fragment(Role::RegisterFilter, &filter.text, filter.span))
        {
            Some(filter) => self.registers_where(|engine, regno| {
                Ok(members.contains(regno as u32) && engine.run(filter, &[regno])? != 0)
            })?,
            None => members,
        };
        Ok(Meaning::Registers { class, members, starts })
    }

    /// The hard registers that an operand may start at, if this is a register constraint.
    pub fn constraint_registers(&mut self, id: ConstraintId) -> Result<Option<RegisterSet>, Fault> {
        self.begin_query();
        Ok(match *self.meaning(id)? {
            Meaning::Registers { starts, .. } => Some(starts),
            Meaning::Nothing => Some(RegisterSet::default()),
            Meaning::Test(..) => None,
        })
    }

    /// The registers of `g`.
    pub fn general_registers(&mut self) -> Result<RegisterSet, Fault> {
        let class = self.call(Helper::GeneralClass, &[])?;
        self.class_registers(class)
    }

    /// The constants that a constraint's C++ compares with, in its callees too. They are sorted.
    pub fn constraint_constants(&mut self, id: ConstraintId) -> Vec<i64> {
        match self.meaning(id).as_deref() {
            Ok(Meaning::Test(_, check)) => self.constants_in(check),
            _ => Vec::new(),
        }
    }

    /// GCC's `constraint_satisfied_p`, which is false for every register constraint.
    pub fn test_constraint(&mut self, id: ConstraintId, x: Rtx, phase: Phase) -> Result<bool, Fault> {
        self.begin(phase)?;
        self.satisfies(id, x)
    }

    pub(crate) fn satisfies(&mut self, id: ConstraintId, x: Rtx) -> Result<bool, Fault> {
        match &*self.meaning(id)? {
            Meaning::Test(_, check) => self.passes(check, x, self.rtl.mode(x)),
            Meaning::Registers { .. } | Meaning::Nothing => Ok(false),
        }
    }

    #[inline(always)]
    pub(crate) fn insn_constraints(&mut self, icode: Icode) -> Result<Rc<InsnConstraints>, Fault> {
        match &self.constraints.insns[icode.index()] {
            Some(known) => Ok(known.clone()),
            None => self.read_constraints(icode),
        }
    }

    fn letters(&mut self, constraint: Symbol) -> Result<(Rc<quick::Letters>, u64), Fault> {
        if let Some(known) = self.constraints.letters.get(&constraint) {
            return Ok(known.clone());
        }
        let (alternatives, md) = (self.alternatives(constraint)?, self.port.md.clone());
        let text = self.for_good(|engine| engine.new_c_string(&md.pool[constraint]));
        let letters = Rc::new(quick::Letters::new(self.constraints.letters.len() as u32, alternatives));
        Ok(self.constraints.letters.entry(constraint).or_insert((letters, text)).clone())
    }

    #[cold]
    fn read_constraints(&mut self, icode: Icode) -> Result<Rc<InsnConstraints>, Fault> {
        let md = self.port.md.clone();
        let found = md.operands(md.pattern(icode));
        let mut operands = Vec::new();
        for operand in &found.operands {
            let direction = match md.pool[operand.constraint].bytes().next() {
                Some(b'=') => Direction::Out,
                Some(b'+') => Direction::InOut,
                _ => Direction::In,
            };
            let ((letters, text), is_operator) = (self.letters(operand.constraint)?, operand.is_operator());
            operands.push(OperandConstraints { text, is_operator, direction, letters });
        }
        let key = found.operands.iter().map(|operand| (operand.constraint, operand.is_operator())).collect();
        let operands = self.constraints.operands.entry(key).or_insert_with(|| operands.into()).clone();
        let made = Rc::new(InsnConstraints {
            modes: found.operands.iter().map(|operand| operand.mode).collect(),
            early_clobbers: operands.iter().fold(0, |all, operand| all | operand.letters.early_clobbers),
            operands,
            alternatives: found.alternatives,
            all: u64::MAX >> (64 - found.alternatives.clamp(1, 64)),
            masks: Default::default(),
            compiled: Default::default(),
        });
        Ok(self.constraints.insns[icode.index()].insert(made).clone())
    }

    /// A bit for each alternative that is enabled, or preferred. A pattern without any has the bit 0.
    pub fn alternative_mask(&mut self, icode: Icode, preference: Preference) -> Result<u64, Fault> {
        self.begin(self.phase)?;
        let mark = self.rtl.mark();
        let mask = self.mask(icode, preference);
        self.rtl.release(mark);
        mask
    }

    #[inline(always)]
    pub(crate) fn enabled_mask(&mut self, icode: Icode) -> Result<u64, Fault> {
        self.mask(icode, Preference::Enabled)
    }

    /// GCC requires these attributes to depend on nothing but the pattern and the flags.
    #[inline(always)]
    pub(crate) fn mask(&mut self, icode: Icode, preference: Preference) -> Result<u64, Fault> {
        let known = self.constraints.insns[icode.index()].as_ref();
        match known.and_then(|insn| insn.masks[preference as usize].get()) {
            Some(mask) => Ok(mask),
            None => self.work_out_mask(icode, preference),
        }
    }

    #[cold]
    fn work_out_mask(&mut self, icode: Icode, preference: Preference) -> Result<u64, Fault> {
        let constraints = self.insn_constraints(icode)?;
        let (name, mut mask) = match preference {
            Preference::Enabled => ("enabled", constraints.all),
            Preference::Size => ("preferred_for_size", self.enabled_mask(icode)?),
            Preference::Speed => ("preferred_for_speed", self.enabled_mask(icode)?),
        };
        if let Some(attribute) = self.port.md.attributes.get_index_of(name) {
            let insn = self.rtl.insn(Code::INSN, 0, Rtx::PC);
            self.rtl.set_field(insn, field::INSN_CODE, insn_code(icode));
            let saved = (self.global(Global::CachedInsn, 0), self.global(Global::Alternative, 0));
            for alternative in 0..constraints.alternatives.min(64) {
                self.set_global(Global::CachedInsn, 0, insn.address());
                self.set_global(Global::Alternative, 0, alternative as u64);
                mask &= !(u64::from(self.attribute_of(insn, attribute)? == 0) << alternative);
            }
            self.set_global(Global::CachedInsn, 0, saved.0);
            self.set_global(Global::Alternative, 0, saved.1);
        }
        constraints.masks[preference as usize].set(Some(mask));
        Ok(mask)
    }
}
