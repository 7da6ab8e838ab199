//! Takes a query through recog, constraints and output.

use insnfuzz_rtl::{
    Answer, Code, Constrained, Crash, CrashKind, Icode, Match, Outcome, Output, Query, Rtx, Stage,
    Unsupported, field,
};

use crate::extract::insn_code;
use crate::recog::Request;
use crate::{Engine, Fault, Recognized};

type Recognizer = fn(&mut Engine, Request) -> Result<Option<Recognized>, Fault>;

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
        self.answer_with(query, Self::search_tree)
    }

    /// The same answer, found by trying one pattern after another. It is slow, and checks the tree.
    pub fn answer_plainly(&mut self, query: &Query) -> Answer {
        self.answer_with(query, Self::search_plainly)
    }

    #[inline]
    fn answer_with(&mut self, query: &Query, recognize: Recognizer) -> Answer {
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
            Ok(Some(recognized)) => match self.complete(query, recognized) {
                Ok(matched) => Outcome::Done(Some(matched)),
                Err(fault) => fault.into_outcome(Some(recognized.icode)),
            },
            Err(fault) => fault.into_outcome(None),
        };
        self.rtl.release(mark);
        self.answer_of(outcome)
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
    fn complete(
        &mut self,
        query: &Query,
        Recognized { icode, clobbers_to_add }: Recognized,
    ) -> Result<Match, Fault> {
        let mut matched = Match { icode, clobbers_to_add, ..Match::default() };
        if clobbers_to_add > 0 {
            return Ok(matched);
        }
        matched.operands.extend_from_slice(self.matcher.operands());
        if query.stage == Stage::Recog {
            return Ok(matched);
        }
        let enabled = self.enabled_mask(icode)?;
        let alternative = self.first_fit(icode, &mut matched.operands.clone(), self.strictness(), enabled)?;
        matched.constrained = Some(Constrained { enabled, alternative });
        if query.stage == Stage::Output && alternative.is_some() {
            matched.output = Some(self.on_copy(query.insn, icode, |engine| {
                let length = engine.has_length().then(|| engine.insn_length(query.insn)).transpose()?;
                Ok(Output { length, text: engine.final_insn(query.insn)? })
            })?);
        }
        Ok(matched)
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
        if self.rtl.code(x) == Code::CONST_VECTOR || self.rtl.children(x).next().is_none() {
            return x;
        }
        let copy = self.rtl.shallow_copy(x);
        for index in 0..self.rtl.field_count(x) {
            if self.rtl.format(x)[index] == b'e' {
                let operand = self.copy(self.rtl.xexp(x, index));
                self.rtl.set_field(copy, index, operand.address());
            } else if self.rtl.try_xvec(x, index).is_some() {
                let mut elements: smallvec::SmallVec<[Rtx; 16]> = self.rtl.elements(x, index).collect();
                elements.iter_mut().for_each(|element| *element = self.copy(*element));
                let vector = self.rtl.rtvec(&elements);
                self.rtl.set_field(copy, index, vector.0.into());
            }
        }
        copy
    }
}
