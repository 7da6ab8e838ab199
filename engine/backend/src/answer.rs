//! Takes a query through recog, constraints and output.

use insnfuzz_rtl::{
    Answer, Assembly, Code, Constrained, Crash, CrashKind, Icode, Match, Outcome, Output, Phase, Query, Rtx,
    Stage, Unsupported, field,
};

use crate::constraint::Purpose;
use crate::extract::insn_code;
use crate::paths::NO_NODES;
use crate::recog::Request;
use crate::{Engine, Fault, Recognized};

impl Fault {
    /// The fault as an answer, for an insn that had got as far as matching `icode`.
    pub fn into_outcome<T>(self, icode: Option<Icode>) -> Outcome<T> {
        let crash = |kind, message, place| Outcome::Crash(Box::new(Crash { kind, message, place, icode }));
        match self {
            Fault::Unsupported { what, place } => Outcome::Unsupported(Box::new(Unsupported { what, place })),
            Fault::Invalid { what, place } => crash(CrashKind::InvalidAccess, what, place),
            Fault::Abort { what, place } => crash(CrashKind::Abort, what, place),
            Fault::Lossage(message) => crash(CrashKind::Lossage, message, String::new()),
        }
    }
}

impl Engine {
    pub fn answer(&mut self, query: &Query) -> Answer {
        self.answer_with::<false>(query)
    }

    /// The same answer, found by trying one pattern and one alternative after another. It is slow, and checks
    /// the quick way.
    pub fn answer_plainly(&mut self, query: &Query) -> Answer {
        self.answer_with::<true>(query)
    }

    #[inline]
    fn answer_with<const PLAINLY: bool>(&mut self, query: &Query) -> Answer {
        let recognize = if PLAINLY { Self::search_plainly } else { Self::search_tree };
        let (mark, request) = (self.rtl.mark(), Request::for_insn(&self.rtl, query.insn));
        let recognized = self.begin(query.phase).and_then(|()| match recognize(self, request)? {
            // A later pattern may take the insn as it is, and that is the one that GCC compiles it with.
            Some(recognized) if recognized.clobbers_to_add > 0 => {
                Ok(recognize(self, Request { allows_clobbers: false, ..request })?.or(Some(recognized)))
            }
            recognized => Ok(recognized),
        });
        let outcome = match recognized {
            Ok(None) => Outcome::Done(None),
            Ok(Some(recognized)) => match self.complete::<PLAINLY>(query, recognized) {
                Ok(matched) => Outcome::Done(Some(matched)),
                Err(fault) => fault.into_outcome(Some(recognized.icode)),
            },
            Err(fault) => fault.into_outcome(None),
        };
        self.rtl.release(mark);
        self.answer_of(outcome)
    }

    /// GCC tests in an order of its own, and so may run code that [`Self::answer`] has no need for: any predicate of a
    /// pattern that fails, and the condition of one that the flags turn off, up to the false clause. This looks for a
    /// crash there, in the patterns before `matched`. It is slow.
    #[cold]
    pub fn crash_in_another_order(&mut self, query: &Query, matched: Option<Icode>) -> Option<Answer> {
        let md = self.port.md.clone();
        let mut earlier = md.insns().map(|(icode, _)| icode).take_while(|&icode| Some(icode) != matched);
        earlier.find_map(|icode| {
            let fault = self.match_pattern(icode, query.insn, query.phase).err();
            let outcome =
                fault.or_else(|| self.fault_of_any_predicate(icode, query.insn))?.into_outcome(None);
            matches!(outcome, Outcome::Crash(_)).then(|| outcome.into())
        })
    }

    /// The outcome with what the query assumed, and with any undefined arithmetic that it went past.
    #[inline]
    pub fn answer_of<T>(&mut self, outcome: Outcome<T>) -> Answer<T> {
        let mut assumed = self.runtime.assumed();
        assumed.extend(&self.assumed);
        let undefined = self.undefined_arithmetic().and_then(|fault| match fault.into_outcome::<()>(None) {
            Outcome::Crash(crash) => Some(crash),
            _ => None,
        });
        Answer { outcome, assumed, undefined }
    }

    #[inline]
    fn complete<const PLAINLY: bool>(
        &mut self,
        query: &Query,
        Recognized { icode, clobbers_to_add }: Recognized,
    ) -> Result<Match, Fault> {
        let mut matched = Match { icode, clobbers_to_add, ..Match::default() };
        if clobbers_to_add > 0 {
            return Ok(matched);
        }
        let mut nodes = NO_NODES;
        let count = self.find_operands(query.insn, icode, &mut nodes)?;
        matched.operands.extend_from_slice(&nodes[..count]);
        if query.stage == Stage::Recog {
            return Ok(matched);
        }
        let enabled = self.enabled_mask(icode)?;
        let (constraints, strictness, operands) =
            (self.insn_constraints(icode)?, self.strictness(), &mut nodes[..count]);
        let alternative = if PLAINLY {
            self.first_fit_plainly(&constraints, operands, strictness, enabled)?
        } else if let Some(alternative) = self.fit_compiled(query.insn, icode, Purpose::Verdict) {
            alternative
        } else {
            self.first_fit(&constraints, operands, strictness, enabled)?
        };
        matched.constrained = Some(Constrained { enabled, alternative });
        if query.stage == Stage::Output && alternative.is_some() {
            matched.output = Some(self.on_copy(query.insn, icode, |engine| {
                let length = engine.has_length().then(|| engine.insn_length(query.insn)).transpose()?;
                let text =
                    engine.final_insn(query.insn)?.map(|text| String::from_utf8_lossy(text).into_owned());
                Ok(Output { length, text: text.map_or(Assembly::MustSplit, Assembly::Text) })
            })?);
        }
        Ok(matched)
    }

    /// The first enabled alternative that an insn of the pattern `icode` fits, without the cost of an [`Answer`].
    #[inline]
    pub fn constrain(&mut self, insn: Rtx, icode: Icode, phase: Phase) -> Result<Option<u8>, Fault> {
        self.begin(phase)?;
        match self.fit_compiled(insn, icode, Purpose::Verdict) {
            Some(alternative) => Ok(alternative),
            None => self.extract_and_fit(insn, icode),
        }
    }

    fn extract_and_fit(&mut self, insn: Rtx, icode: Icode) -> Result<Option<u8>, Fault> {
        let mut operands = NO_NODES;
        let count = self.find_operands(insn, icode, &mut operands)?;
        let (enabled, constraints) = (self.enabled_mask(icode)?, self.insn_constraints(icode)?);
        self.first_fit(&constraints, &mut operands[..count], self.strictness(), enabled)
    }

    /// The assembly of such an insn after reload, unless it must be split. As in GCC, the port may change the insn.
    pub fn print(&mut self, insn: Rtx, icode: Icode) -> Result<Option<&[u8]>, Fault> {
        self.begin(Phase::AfterReload)?;
        self.rtl.set_field(insn, field::INSN_CODE, insn_code(icode));
        self.final_insn(insn)
    }

    /// Runs `work` while `insn` is recognized as `icode` and has a copy of its pattern, since ports change
    /// the RTL that they print. The insn keeps its identity, which its neighbours refer to.
    pub(crate) fn on_copy<T>(
        &mut self,
        insn: Rtx,
        icode: Icode,
        work: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let (pattern, code) = (self.rtl.pattern(insn), self.rtl.field(insn, field::INSN_CODE));
        let copy = self.copy(pattern);
        self.rtl.set_field(insn, field::PATTERN, copy.address());
        self.rtl.set_field(insn, field::INSN_CODE, insn_code(icode));
        let result = work(self);
        self.rtl.set_field(insn, field::PATTERN, pattern.address());
        self.rtl.set_field(insn, field::INSN_CODE, code);
        result
    }

    /// Leaves are shared, as they are between GCC's insns.
    pub(crate) fn copy(&mut self, x: Rtx) -> Rtx {
        let code = self.rtl.code(x);
        if matches!(code, Code::REG | Code::CONST_INT | Code::CONST_VECTOR)
            || self.rtl.children(x).next().is_none()
        {
            return x;
        }
        let copy = self.rtl.shallow_copy(x);
        for index in 0..self.rtl.format(x).len() {
            match self.rtl.format(x)[index] {
                b'e' => {
                    let operand = self.copy(self.rtl.xexp(x, index));
                    self.rtl.set_field(copy, index, operand.address());
                }
                b'E' | b'V' => {
                    let mut elements: smallvec::SmallVec<[Rtx; 16]> = self.rtl.elements(x, index).collect();
                    elements.iter_mut().for_each(|element| *element = self.copy(*element));
                    let vector = self.rtl.rtvec(&elements);
                    self.rtl.set_field(copy, index, vector.0.into());
                }
                _ => {}
            }
        }
        copy
    }
}
