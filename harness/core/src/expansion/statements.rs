//! What becomes of each statement of a function, and by which patterns.

use insnfuzz_backend::{Engine, Expander, OptabEntry, OptabId};
use insnfuzz_gimple::{Role, Statement};
use insnfuzz_oracle::{Exported, InsnReader};
use insnfuzz_rtl::{Answer, Code, Handler, Icode, Mode, Outcome, Rtx};

use super::{Expansion, Numbering, expand_statement, judge_numbered};
use crate::compare::Verdict;

/// A statement that is expanded in its place, with those that are folded into it.
pub struct Expanded<'f> {
    /// The folded ones first.
    pub statements: Vec<&'f Statement>,
    pub ours: Expansion,
    /// The compiler's own insns and how they compare, if it got that far.
    pub theirs: Option<(Expansion, Verdict)>,
    /// The patterns whose generators the middle end called, in order.
    pub patterns: Vec<Icode>,
}

impl<'f> Expanded<'f> {
    pub fn statement(&self) -> &'f Statement {
        self.statements[self.statements.len() - 1]
    }

    /// The entries of the optabs that were used, once each.
    pub fn optabs(&self, engine: &Engine) -> Vec<OptabEntry> {
        let mut entries: Vec<OptabEntry> = Vec::new();
        for entry in self.patterns.iter().filter_map(|&icode| engine.port.optabs().entry_of(icode)) {
            entries.extend((!entries.contains(&entry)).then_some(entry));
        }
        entries
    }

    /// The names of the functions that are called.
    fn callees(&self, engine: &Engine) -> Vec<String> {
        let (Outcome::Done(Some(sequence)), arena) = (&self.ours.outcome, &engine.rtl) else {
            return Vec::new();
        };
        let mut nodes: Vec<Rtx> = Vec::new();
        for &insn in sequence.insns.iter().filter(|&&insn| arena.code(insn) == Code::CALL_INSN) {
            arena.preorder(arena.pattern(insn), &mut nodes);
        }
        nodes
            .iter()
            .filter_map(|&x| arena.symbol_name(x))
            .map(|name| String::from_utf8_lossy(name).into_owned())
            .collect()
    }

    /// How the middle end did without a pattern for `optab` in `modes`.
    pub fn fall_back(&self, engine: &mut Engine, optab: OptabId, modes: [Mode; 2]) -> String {
        let callees = self.callees(engine);
        if let Outcome::Done(Handler { libcall: Some(own), .. }) = engine.optab(optab, modes).outcome
            && callees.contains(&own)
        {
            return format!("a call of {own}");
        }
        let (used, optabs, all_modes) = (self.optabs(engine), engine.port.optabs(), engine.rtl.modes());
        let name = |entry: &OptabEntry| engine.port.md.pattern_name(entry.icode);
        let size = |mode| all_modes.info(mode).size.0;
        if let Some(other) =
            used.iter().find(|entry| entry.optab == optab && size(entry.modes[0]) > size(modes[0]))
        {
            return format!("done in the wider mode {} by {}", all_modes.name(other.modes[0]), name(other));
        }
        let is_move = |optab| optabs.get(optab).name == "mov";
        let parts: Vec<_> =
            used.iter().filter(|entry| is_move(optab) || !is_move(entry.optab)).map(name).collect();
        let is_alone = self.statements.len() == 1;
        match [parts, callees.iter().map(String::as_str).collect()].concat().join(", ") {
            parts if parts.is_empty() => "it needs none here".into(),
            parts if is_alone => format!("made of {parts}"),
            parts => format!("these statements together are made of {parts}"),
        }
    }
}

/// Expands the statements of a function in order. `visit` must ask the engine nothing, and may ask the expander.
pub fn expand_function<'f, E>(
    engine: &mut Engine,
    reader: &InsnReader,
    exported: &'f Exported,
    mut visit: impl FnMut(&mut Engine, &Expander, Expanded<'f>) -> Result<(), E>,
) -> Result<(), E> {
    let (function, mut expander) = (&exported.function, Expander::new(engine, &exported.function));
    let numbering = Numbering {
        first_new_pseudo: exported.first_new_pseudo,
        first_new_label: insnfuzz_gimple::FIRST_NEW_LABEL,
    };
    for (statement, folded) in function.statements.iter().zip(function.folded()) {
        let Role::Expanded(_) = statement.role else { continue };
        let ours = expand_statement(engine, &mut expander, statement);
        let theirs = reader.insns(&mut engine.rtl, exported, statement).map(|insns| {
            let theirs = Answer::from(insns.map(Some));
            let verdict = judge_numbered(&engine.rtl, numbering, &ours, &theirs);
            (theirs, verdict)
        });
        let statements =
            folded.into_iter().map(|index| &function.statements[index]).chain([statement]).collect();
        let patterns = std::mem::take(&mut expander.patterns);
        visit(engine, &expander, Expanded { statements, ours, theirs, patterns })?;
    }
    Ok(())
}
