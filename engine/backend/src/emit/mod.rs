//! Making insns: generators, the middle end's entry points, splits and peepholes.
//!
//! What GCC generates from the description is written here. The strategies of the middle end, such as
//! multi-word moves, widening and multiplication by constants, are evaluated from the tree.

mod generator;
mod insn_data;
mod liveness;
mod peephole;
mod split;
mod template;

use insnfuzz_rtl::{Answer, Code, Emitted, Icode, Mode, Operation, Outcome, Phase, Request, Rtx, field};

use crate::helper::{Helper, Word};
use crate::optab::Conditions;
use crate::{Engine, Fault};

/// What an engine keeps for making insns.
#[derive(Default)]
pub(crate) struct Emitter {
    pub conditions: Conditions,
    /// By pattern: whether its condition holds when the optabs are filled, once that is known.
    pub is_available: Vec<Option<bool>>,
    makers: generator::Makers,
    /// What the middle end has turned off for a moment.
    pub disabled: Vec<(crate::OptabId, Mode)>,
    prepared: Option<Result<(), Fault>>,
    /// The address of each pattern's `insn_data` that C++ has asked for, by `INSN_CODE`.
    insn_data: Vec<u64>,
    last_split: Option<split::Rewrite>,
    window: peephole::Window,
    /// The registers that a peephole's block uses, and that its function must so have saved.
    pub ever_live: crate::RegisterSet,
    pub notes: crate::gimple::Notes,
    /// The patterns that have served the statement that is being expanded; `None` while a generator runs.
    pub generated: Option<Vec<Icode>>,
}

impl Engine {
    /// Runs the middle end's set-up for this target, once.
    pub fn prepare_to_emit(&mut self) -> Result<(), Fault> {
        if self.emitter.prepared.is_none() {
            let prepare = self.port.helper_fragment(Helper::PrepareToEmit);
            self.emitter.prepared =
                Some(self.begin(Phase::BeforeReload).and_then(|()| self.run_at_length(prepare)));
        }
        self.emitter.prepared.clone().unwrap_or(Ok(()))
    }

    /// The new RTL stays in the arena. Its insns are not yet recognized.
    pub fn emit(&mut self, request: &Request) -> Answer<Emitted> {
        self.emit_watched(request, || ())
    }

    /// The same, with a call of `watch` before and after the part that GCC has a function for. The rest is
    /// starting the query, copying the request's RTL and listing the result.
    #[inline]
    pub fn emit_watched(&mut self, request: &Request, watch: impl FnMut()) -> Answer<Emitted> {
        self.emitter.last_split = None;
        let emitted = self.prepare_to_emit().and_then(|()| self.emit_request(request, watch));
        self.emitter.disabled.clear();
        self.answer_of(emitted.map_or_else(|fault| fault.into_outcome(None), Outcome::Done))
    }

    /// The named patterns that the middle end uses for a request.
    pub fn patterns_used(&mut self, request: &Request) -> Vec<Icode> {
        self.emitter.generated = Some(Vec::new());
        self.emit(request);
        self.emitter.generated.take().unwrap_or_default()
    }

    /// The insns that a piece of C++ emits while a function is expanded. The arguments are as for [`Engine::run`].
    pub fn emit_from(
        &mut self,
        code: crate::runtime::Fragment,
        arguments: &[u64],
    ) -> Result<Vec<Rtx>, Fault> {
        self.prepare_to_emit()?;
        self.begin_request(Phase::BeforeReload, true)?;
        self.call(Helper::StartSequence, &[])?;
        self.run(code, arguments)?;
        let first = Rtx::from_address(self.call(Helper::EndSequence, &[])?);
        Ok(self.chain(first))
    }

    fn begin_request(&mut self, phase: Phase, expanding: bool) -> Result<(), Fault> {
        self.begin(phase)?;
        let first_new_pseudo = self.rtl.registers().first_real_pseudo() + Request::GIVEN_PSEUDOS;
        self.call(
            Helper::BeginRequest,
            &[expanding.into(), first_new_pseudo.into(), Request::FIRST_LABEL.into()],
        )
        .map(drop)
    }

    fn emit_request(&mut self, request: &Request, mut watch: impl FnMut()) -> Result<Emitted, Fault> {
        let (phase, expanding) = match *request {
            Request::Generate { .. } | Request::Operation(_) => (Phase::BeforeReload, true),
            Request::Split { phase, .. } => (phase, false),
            Request::Peephole2 { .. } => (Phase::AfterReload, false),
        };
        self.begin_request(phase, expanding)?;
        let first = match request {
            Request::Generate { icode, operands } => {
                let operands: smallvec::SmallVec<[Rtx; 16]> =
                    operands.iter().map(|&operand| self.copy(operand)).collect();
                watch();
                let made = self.generate(*icode, &operands)?;
                Rtx::from_address(self.call(Helper::AsInsns, &[made.word()])?)
            }
            Request::Operation(operation) => return self.operate(operation, watch),
            Request::Split { insn, .. } => {
                let insn = self.detached_copy(*insn);
                watch();
                self.split_insn(self.rtl.pattern(insn), insn)?
            }
            Request::Peephole2 { insns, live_out } => return self.peephole2(insns, live_out),
        };
        watch();
        Ok((!first.is_null()).then(|| self.chain(first)))
    }

    fn operate(&mut self, operation: &Operation, mut watch: impl FnMut()) -> Result<Emitted, Fault> {
        let optab = match &operation.optab {
            Some(name) => {
                self.port
                    .optabs
                    .named(name)
                    .ok_or_else(|| Fault::unsupported(format!("the optab `{name}`")))?
                    .0
                    + 1
            }
            None => 0,
        };
        let operands: smallvec::SmallVec<[Rtx; 16]> =
            operation.operands.iter().map(|&operand| self.copy(operand)).collect();
        let operands = self.new_operands(&operands, operands.len())?;
        let code = operation.code.map_or(0, |code| code.0.into());
        let arguments = [
            operation.entry as u64,
            optab.into(),
            code,
            operation.mode.word(),
            operation.unsigned.into(),
            operands,
        ];
        watch();
        let succeeded = self.ask(Helper::Operate, &arguments)?;
        watch();
        if !succeeded {
            return Ok(None);
        }
        let first = Rtx::from_address(self.call(Helper::EndSequence, &[])?);
        Ok(Some(self.chain(first)))
    }

    /// An insn like `insn` that may be changed, and that is in no chain.
    fn detached_copy(&mut self, insn: Rtx) -> Rtx {
        let (copy, pattern) = (self.rtl.shallow_copy(insn), self.copy(self.rtl.pattern(insn)));
        for (index, value) in [(field::PREVIOUS, 0), (field::NEXT, 0), (field::PATTERN, pattern.address())] {
            self.rtl.set_field(copy, index, value);
        }
        copy
    }

    /// The insns, labels and barriers from `first` on.
    pub(crate) fn chain(&self, first: Rtx) -> Vec<Rtx> {
        let next = |&insn: &Rtx| Some(self.rtl.xexp(insn, field::NEXT)).filter(|next| !next.is_null());
        // A chain that C++ has tied into a loop must not hang us.
        let insns = std::iter::successors(Some(first).filter(|first| !first.is_null()), next)
            .take(self.rtl.used_words());
        insns.filter(|&insn| self.rtl.code(insn) != Code::NOTE).collect()
    }

    /// The mode and the value of a constant that the last request put in the pool.
    pub fn pool_entry(&mut self, symbol: Rtx) -> Option<(Mode, Rtx)> {
        let mode = self.call(Helper::PoolMode, &[symbol.word()]).ok()?;
        let constant =
            self.call(Helper::PoolConstant, &[symbol.word()]).ok().filter(|&constant| constant != 0)?;
        Some((Mode(mode as u16), Rtx::from_address(constant)))
    }
}
