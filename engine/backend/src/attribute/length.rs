//! The `length` attribute, and the lengths of a function's branches.

use insnfuzz_rtl::{Code, Phase, Rtx, field};
use rustc_hash::FxHashMap;

use super::{Subject, Value};
use crate::helper::{Helper, Word};
use crate::{Engine, Fault, Port};

/// What to make of a length that depends on addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LengthKind {
    Longest,
    Shortest,
    /// Use the addresses.
    Current,
    /// 1 for such a length, and 0 for any other.
    Varies,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    address: i64,
    length: i32,
    varies: bool,
}

/// Where the insns of one function lie.
#[derive(Default)]
pub(crate) struct Layout {
    order: FxHashMap<Rtx, usize>,
    extents: Vec<Extent>,
    /// The address that the insn being measured had in the previous round.
    previous_address: i64,
}

const UNKNOWN: i64 = i32::MAX as i64;

/// The most or the least that a formula can give, going by its constants alone.
fn bound(port: &Port, value: &Value, most: bool) -> i64 {
    let of = |value| bound(port, value, most);
    let pick = |a: i64, b: i64| if most { a.max(b) } else { a.min(b) };
    match value {
        Value::Int(number) => *number,
        Value::Default(id) => port.default_value(*id).map_or(UNKNOWN, |default| match default {
            Value::Default(_) => UNKNOWN,
            default => of(default),
        }),
        Value::PerAlternative(values) => values.iter().map(of).reduce(pick).unwrap_or(UNKNOWN),
        Value::Cond { arms, otherwise, .. } => {
            arms.iter().map(|(_, value)| of(value)).fold(of(otherwise), pick)
        }
        Value::Binary(code @ (Code::PLUS | Code::MINUS | Code::MULT), both) => {
            match [of(&both[0]), bound(port, &both[1], most != (*code == Code::MINUS))] {
                [UNKNOWN, _] | [_, UNKNOWN] => UNKNOWN,
                [a, b] => super::binary(*code, a, b).unwrap_or(UNKNOWN),
            }
        }
        _ => UNKNOWN,
    }
}

impl Engine {
    pub(crate) fn has_length(&self) -> bool {
        self.port.attributes.length.is_some()
    }

    /// GCC's `insn_default_length` and its relatives.
    pub(crate) fn pattern_length(&mut self, insn: Rtx, kind: LengthKind) -> Result<i32, Fault> {
        let port = self.port.clone();
        let Some(id) = port.attributes.length else { return Ok(0) };
        let subject = self.attribute_subject(&port, insn)?;
        Ok(self.length_from(subject, port.attribute_value(subject.icode, id)?, kind)? as i32)
    }

    fn length_from<'a>(
        &mut self,
        subject: Subject<'a>,
        value: &'a Value,
        kind: LengthKind,
    ) -> Result<i64, Fault> {
        match (value, kind) {
            (Value::Cond { tests_address: true, .. }, LengthKind::Current) => self.evaluate(subject, value),
            (Value::Cond { tests_address: true, .. }, LengthKind::Varies) => Ok(1),
            (Value::Cond { tests_address: true, .. }, _) => {
                if self.layout.is_none() {
                    self.assume(crate::ASSUMED_ADDRESSES);
                }
                Ok(bound(subject.port, value, kind == LengthKind::Longest))
            }
            (Value::Default(_) | Value::PerAlternative(_) | Value::Cond { .. }, _) => {
                let chosen = self.choose(subject, value)?;
                self.nested(|engine| engine.length_from(subject, chosen, kind))
            }
            (_, LengthKind::Current | LengthKind::Varies) => Ok(0),
            _ => self.evaluate(subject, value),
        }
    }

    fn extent(&self, insn: Rtx) -> Option<(usize, Extent)> {
        let layout = self.layout.as_ref()?;
        let index = *layout.order.get(&insn)?;
        Some((index, *layout.extents.get(index)?))
    }

    /// GCC's `get_attr_length`: the length in the function's layout, or else the longest.
    pub(crate) fn insn_length(&mut self, insn: Rtx) -> Result<i32, Fault> {
        match self.extent(insn) {
            Some((_, extent)) => {
                if extent.varies {
                    self.assume("label alignments");
                }
                Ok(extent.length)
            }
            None => self.fresh_length(insn, LengthKind::Longest),
        }
    }

    pub(crate) fn fresh_length(&mut self, insn: Rtx, kind: LengthKind) -> Result<i32, Fault> {
        if !self.has_code(insn) {
            return Ok(0);
        }
        let mut length = self.pattern_length(insn, kind)?;
        if self.recognized(insn)?.is_none() {
            length = length
                .saturating_mul(self.call(Helper::AsmInsnCount, &[self.rtl.pattern(insn).word()])? as i32);
        }
        self.adjusted(insn, length)
    }

    fn has_code(&self, insn: Rtx) -> bool {
        matches!(self.rtl.code(insn), Code::INSN | Code::JUMP_INSN | Code::CALL_INSN)
            && !matches!(self.rtl.code(self.rtl.pattern(insn)), Code::USE | Code::CLOBBER)
    }

    fn adjusted(&mut self, insn: Rtx, length: i32) -> Result<i32, Fault> {
        Ok(self.call(Helper::AdjustLength, &[insn.word(), i64::from(length) as u64])? as i32)
    }

    pub(super) fn label_address(&mut self, x: Rtx) -> i64 {
        let label = if self.rtl.code(x) == Code::LABEL_REF { self.rtl.xexp(x, 0) } else { x };
        self.extent(label).map(|(_, extent)| extent.address).unwrap_or_else(|| {
            self.assume(crate::ASSUMED_ADDRESSES);
            0
        })
    }

    /// `(pc)`. A label further down has not moved in this round yet, so a forward branch is measured from
    /// where its own end was in the last.
    pub(crate) fn reference_address(&mut self, insn: Rtx) -> i64 {
        let (Some((index, extent)), Some(layout)) = (self.extent(insn), &self.layout) else {
            self.assume(crate::ASSUMED_ADDRESSES);
            return 0;
        };
        let is_jump = self.rtl.code(insn) == Code::JUMP_INSN;
        let target = is_jump
            .then(|| layout.order.get(&Rtx::from_address(self.rtl.field(insn, field::JUMP_LABEL))))
            .flatten();
        if target.is_some_and(|&target| target > index) {
            layout.previous_address + i64::from(extent.length)
        } else {
            extent.address
        }
    }

    /// Works out the lengths of a function's insns after reload, as GCC's `shorten_branches` does. Answers
    /// about these insns then use them, until [`Self::forget_layout`]. `insns` is the whole chain, with its
    /// labels. Dumps do not say how labels are aligned, so none is.
    pub fn lay_out(&mut self, insns: &[Rtx]) -> Result<(), Fault> {
        self.layout = Some(Layout { order: insns.iter().copied().zip(0..).collect(), ..Layout::default() });
        let result = self.shorten_branches(insns);
        if result.is_err() {
            self.forget_layout();
        }
        result
    }

    /// Call this before the RTL of a function that was laid out is released.
    pub fn forget_layout(&mut self) {
        self.layout = None;
    }

    fn shorten_branches(&mut self, insns: &[Rtx]) -> Result<(), Fault> {
        // With optimization branches start short and grow; without, they start long and shrink once.
        let growing = self.ask(Helper::OptimizationLevel, &[])?;
        let first_guess = if growing { LengthKind::Shortest } else { LengthKind::Longest };
        let mut address = 0;
        for &insn in insns {
            let (length, varies) = self.measure(insn, |engine| {
                let varies = engine.has_code(insn) && engine.pattern_length(insn, LengthKind::Varies)? != 0;
                Ok((
                    engine.fresh_length(insn, first_guess)?.saturating_add(engine.table_length(insn)?),
                    varies,
                ))
            })?;
            self.layout.get_or_insert_default().extents.push(Extent { address, length, varies });
            address += i64::from(length);
        }
        while self.relax(insns, growing)? && growing {}
        Ok(())
    }

    /// One round over the function. Returns whether a length changed.
    fn relax(&mut self, insns: &[Rtx], growing: bool) -> Result<bool, Fault> {
        let (mut address, mut changed) = (0, false);
        for (index, &insn) in insns.iter().enumerate() {
            let layout = self.layout.get_or_insert_default();
            layout.previous_address = std::mem::replace(&mut layout.extents[index].address, address);
            let Extent { mut length, varies, .. } = layout.extents[index];
            if varies {
                let current = self.measure(insn, |engine| {
                    let length = engine.pattern_length(insn, LengthKind::Current)?;
                    engine.adjusted(insn, length)
                })?;
                if current > length || !growing && current != length {
                    (length, changed) = (current, true);
                    self.layout.get_or_insert_default().extents[index].length = length;
                }
            }
            address += i64::from(length);
        }
        Ok(changed)
    }

    /// Runs `work` as a question of its own about `insn`.
    fn measure<T>(
        &mut self,
        insn: Rtx,
        work: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.begin(Phase::AfterReload)?;
        let mark = self.rtl.mark();
        let result = match if self.has_code(insn) { self.recognized(insn) } else { Ok(None) } {
            Ok(Some(icode)) => self.on_copy(insn, icode, work),
            Ok(None) => work(self),
            Err(fault) => Err(fault),
        };
        self.rtl.release(mark);
        result
    }

    fn table_length(&mut self, insn: Rtx) -> Result<i32, Fault> {
        if self.rtl.code(insn) != Code::JUMP_TABLE_DATA || !self.ask(Helper::JumpTablesAreText, &[])? {
            return Ok(0);
        }
        let table = self.rtl.pattern(insn);
        let entries = self.rtl.try_xvec(table, (self.rtl.code(table) == Code::ADDR_DIFF_VEC).into());
        let count = entries.map_or(0, |entries| self.rtl.vec_words(entries).len() as i64);
        Ok((count * self.rtl.modes().info(self.rtl.mode(table)).size.0) as i32)
    }
}
