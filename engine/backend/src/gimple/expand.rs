//! Expands the statements of a function, in the order in which GCC does.

use insnfuzz_gimple::{FIRST_NEW_LABEL, Function, Role, Statement};
use insnfuzz_rtl::{Answer, Icode, Mode, Outcome, Rtx};

use super::Loaded;
use crate::helper::Helper;
use crate::{Engine, Fault, OptabId};

/// A function whose statements are being expanded. The engine must be asked nothing else meanwhile.
pub struct Expander<'f> {
    function: &'f Function,
    ready: Result<Ready, Fault>,
    /// The patterns whose generators the middle end called for the last statement, without those that failed. What
    /// the port's own expanders call is left out.
    pub patterns: Vec<Icode>,
}

struct Ready {
    loaded: Loaded,
    /// The addresses of the tree's functions for a statement and for a branch.
    entry_points: [u64; 2],
}

impl<'f> Expander<'f> {
    /// Does ahead of time what the first function would. Returns the addresses of the entry points.
    pub fn prepare(engine: &mut Engine) -> Result<[u64; 2], Fault> {
        engine.prepare_to_emit()?;
        let mut entry = |name| engine.private_function_address(name);
        Ok([entry("expand_gimple_stmt")?, entry("expand_gimple_cond")?])
    }

    pub fn new(engine: &mut Engine, function: &'f Function) -> Self {
        let mut start = || {
            let entry_points = Self::prepare(engine)?;
            let loaded = engine.load_function(function)?;
            engine.call(Helper::BeginStatements, &[FIRST_NEW_LABEL.into()])?;
            Ok(Ready { loaded, entry_points })
        };
        Expander { function, ready: start(), patterns: Vec::new() }
    }

    /// The insns of a statement, with those of the statements that are folded into it. They stay in the arena,
    /// but later statements may set flags of their registers.
    pub fn expand(&mut self, engine: &mut Engine, statement: &Statement) -> Answer<Vec<Rtx>> {
        engine.emitter.generated = Some(Vec::new());
        let insns = self.insns(engine, statement);
        self.patterns = engine.emitter.generated.take().unwrap_or_default();
        engine.emitter.disabled.clear();
        if insns.is_err() && self.ready.is_ok() {
            engine.renew_budget();
            if let Err(fault) = engine.call(Helper::GiveUpStatement, &[]) {
                self.ready = Err(fault);
            }
        }
        // The function is the real one, so what is read of it is no assumption.
        let answer = engine.answer_of(insns.map_or_else(|fault| fault.into_outcome(None), Outcome::Done));
        Answer { assumed: Vec::new(), ..answer }
    }

    /// The entry of the optabs that would serve a statement directly, if the port has no pattern for it.
    pub fn missing_optab(&self, engine: &mut Engine, statement: &Statement) -> Option<(OptabId, [Mode; 2])> {
        let address = self.ready.as_ref().ok()?.loaded.address(statement.object);
        let entry = engine.call(Helper::WantedEntry, &[address]).ok()?;
        let (optab, modes) =
            (OptabId((entry as u16).checked_sub(1)?), [16, 32].map(|shift| Mode((entry >> shift) as u16)));
        engine.enabled_handler(optab, modes).ok()?.is_none().then_some((optab, modes))
    }

    fn insns(&self, engine: &mut Engine, statement: &Statement) -> Result<Vec<Rtx>, Fault> {
        let Ready { loaded, entry_points: [plain, branch] } = self.ready.as_ref().map_err(Fault::clone)?;
        engine.renew_budget();
        if let Role::Expanded(Some(state)) = statement.role {
            let [frame, factor] = state.frame_offset;
            engine.call(
                Helper::SetStack,
                &[frame, factor, state.pending_adjustment, state.pointer_delta].map(|n| n as u64),
            )?;
        }
        // The port keeps what such an attribute means in its own state for the function, which the engine lacks.
        let object = self.function.object(statement);
        let leaves =
            object.code == "gimple_return" || object.code == "gimple_call" && object.operation.is_empty();
        if let Some(attribute) = self.function.attribute.as_ref().filter(|_| leaves) {
            return Err(Fault::unsupported(format!(
                "a call or a return under the function attribute `{attribute}`"
            )));
        }
        let first =
            engine.call(Helper::ExpandStatement, &[loaded.address(statement.object), *plain, *branch])?;
        Ok(engine.chain(Rtx::from_address(first)))
    }
}
