//! What makes two failures the same bug. A cause is cheap to find, and the same for generated RTL as for C.

use insnfuzz_backend::{Engine, Port};
use insnfuzz_explain::log::{Failure, Kind};
use insnfuzz_harness::finding::{FindingId, FindingKind, anchor};
use insnfuzz_oracle::Compiler;
use insnfuzz_rtl::{Code, Icode, Mode, Phase, Rtx, read_insns};

use crate::Job;
use crate::assembler::Complaint;
use crate::c::Function;
use crate::compile::Symptom;
use crate::port_text::PortText;

/// What `explain` calls a pattern that the flags turn off.
const DISABLED: &str = "disabled";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    pub kind: FindingKind,
    /// They hold no line numbers. The first says what sort of failure it is, and the second where.
    words: Vec<String>,
}

fn definition(port: &Port, icode: Icode) -> String {
    port.md
        .patterns
        .get(icode.index())
        .map(|pattern| anchor(port, &port.md.pool[pattern.spelled_name]))
        .unwrap_or_default()
}

/// The start of a pattern's condition, which names its extension as a rule.
fn feature(port: &Port, icode: Icode) -> String {
    let condition = port.md.pattern(icode).condition.first().map_or("", |clause| &port.md.pool[clause.text]);
    format!("under {}", condition.split("&&").next().unwrap_or_default().trim())
}

fn named(port: &Port, name: &str) -> Option<Icode> {
    let symbol = port.md.pool.find_symbol(name)?;
    port.md.numbered_patterns().find(|(_, pattern)| pattern.name == symbol).map(|(icode, _)| icode)
}

fn without_digits(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_digit(), "")
}

impl Cause {
    fn ice(sort: &str, words: impl IntoIterator<Item = String>) -> Cause {
        Cause { kind: FindingKind::Ice, words: [sort.into()].into_iter().chain(words).collect() }
    }

    pub fn unrecognizable(engine: &mut Engine, insn: Rtx, phase: Phase) -> Cause {
        // No pattern takes a subreg of a subreg, so the nearest one says little.
        let (arena, mut nodes) = (&engine.rtl, Vec::new());
        arena.preorder(arena.pattern(insn), &mut nodes);
        let is_nested =
            |x: Rtx| arena.code(x) == Code::SUBREG && arena.code(arena.xexp(x, 0)) == Code::SUBREG;
        if let Some(&user) = nodes.iter().find(|&&node| arena.children(node).any(is_nested)) {
            return Cause::ice("nested subreg", [arena.codes().name(arena.code(user)).into()]);
        }
        // Nor does any take memory at an address that the port refuses.
        let memory_operand = engine.port.predicate("memory_operand");
        nodes.retain(|&x| engine.rtl.code(x) == Code::MEM);
        for mem in nodes {
            let (mode, address) = (engine.rtl.mode(mem), engine.rtl.code(engine.rtl.xexp(mem, 0)));
            if mode != Mode::BLK
                && memory_operand
                    .is_some_and(|id| matches!(engine.test_predicate(id, mem, mode, phase), Ok(false)))
            {
                return Cause::ice("address", [engine.rtl.codes().name(address).into()]);
            }
        }
        let explanation = insnfuzz_explain::unrecognized(engine, insn, phase);
        let condition = explanation.candidates.first().and_then(|nearest| nearest.failed.first());
        match condition.filter(|_| explanation.cause.last().is_some_and(|word| word == DISABLED)) {
            // Whoever forgot to test one flag emits many patterns that need it.
            Some(condition) => Cause::ice(DISABLED, [condition.clone()]),
            None => Cause::ice("unrecognizable", explanation.cause),
        }
    }

    pub fn constraints(port: &Port, icode: Icode) -> Cause {
        Cause::ice("constraints", [definition(port, icode)])
    }

    pub fn unsplit(port: &Port, icode: Icode) -> Cause {
        Cause::ice("unsplit", [definition(port, icode)])
    }

    /// All that need a feature which the assembler was not told of have one cause.
    pub fn assembler(port: &Port, icode: Icode, complaint: &Complaint) -> Cause {
        if complaint.is_about_operand() {
            return Cause::of_complaint(complaint);
        }
        let place = match complaint.missing_extension().or(complaint.unknown_family()) {
            Some(extension) => extension.into(),
            None if complaint.is_about_availability() => feature(port, icode),
            // The patterns of one extension leave the ranges of their immediates unchecked alike.
            None if complaint.quotes_immediate() && feature(port, icode).contains("TARGET_") => {
                feature(port, icode)
            }
            None => definition(port, icode),
        };
        Cause { kind: FindingKind::Assembler, words: vec![place] }
    }

    /// One lax predicate can make a hundred patterns print the same mistake.
    pub fn of_complaint(complaint: &Complaint) -> Cause {
        Cause { kind: FindingKind::Assembler, words: vec![complaint.sort()] }
    }

    /// A crash outside the port is told from others there by the innermost of `frames` that is the port's.
    pub fn crash(
        port: Option<&Port>,
        text: &PortText,
        message: &str,
        place: Option<&str>,
        frames: &[String],
    ) -> Cause {
        let site = place
            .zip(port)
            .map(|(place, port)| anchor(port, place))
            .filter(|site| Some(site.as_str()) != place);
        let culprit = |frame: &String| match frame
            .strip_prefix("gen_")
            .zip(port)
            .and_then(|(name, port)| Some((port, named(port, name)?)))
        {
            Some((port, icode)) => Some(definition(port, icode)),
            None => text.defines_function(frame).then(|| frame.clone()),
        };
        let is_in_port = place.is_some_and(|place| place.contains("config/"));
        // Modes and instances of patterns have digits or capitals in their names, and each `@` name has a function.
        let message = if message.starts_with("in code_for_") { "no such pattern" } else { message };
        let is_plain = |word: &&str| {
            !word.bytes().skip(1).any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
        };
        let message = || {
            message
                .split(", at ")
                .next()
                .unwrap_or(message)
                .split_whitespace()
                .filter(is_plain)
                .collect::<Vec<_>>()
                .join(" ")
        };
        Cause::ice(
            "crash",
            [site.unwrap_or_else(message)]
                .into_iter()
                .chain(frames.iter().filter(|_| !is_in_port).find_map(culprit)),
        )
    }

    /// A port that declares its builtins under any flags lacks one check, however many insns that lets through.
    pub fn of_function(
        function: &Function,
        symptom: &Symptom,
        job: &Job,
        engine: Option<&mut Engine>,
    ) -> Cause {
        let cause = Cause::of(symptom, function, &job.text, engine);
        let is_unchecked =
            job.always_declares_builtins && function.calls_target_builtin && cause.words[0] == DISABLED;
        if is_unchecked { Cause::ice("disabled builtin", []) } else { cause }
    }

    fn of(symptom: &Symptom, function: &Function, text: &PortText, mut engine: Option<&mut Engine>) -> Cause {
        let port = engine.as_ref().map(|engine| engine.port.clone());
        let port = port.as_deref();
        match symptom {
            Symptom::Assembler(complaint, pattern) => {
                match port.and_then(|port| Some((port, named(port, pattern)?))) {
                    Some((port, icode)) => Cause::assembler(port, icode, complaint),
                    None => Cause { kind: FindingKind::Assembler, words: vec![without_digits(pattern)] },
                }
            }
            Symptom::Crash(failure, frames) => engine
                .as_mut()
                .and_then(|engine| Cause::of_insn(failure, function, engine))
                .unwrap_or_else(|| {
                    let raised_at = failure.raised_in.as_ref().and_then(|frame| frame.location.as_ref());
                    let place = raised_at
                        .map(|location| format!("gcc/{}", location.to_string().trim_start_matches("gcc/")));
                    match failure.message.strip_prefix("output_operand: ") {
                        Some(lossage) => Cause::crash(port, text, lossage, None, &[]),
                        None => Cause::crash(port, text, &failure.message, place.as_deref(), frames),
                    }
                }),
        }
    }

    fn of_insn(failure: &Failure, function: &Function, engine: &mut Engine) -> Option<Cause> {
        let logged = failure.insn.as_ref()?;
        match (failure.kind, logged.name.as_ref().and_then(|name| named(&engine.port, name))) {
            _ if logged.pattern.contains("(asm_operands") => {
                Some(Cause::ice("asm", [failure.pass_name().unwrap_or_default().into()]))
            }
            (Kind::Split, Some(icode)) => Some(Cause::unsplit(&engine.port, icode)),
            // The builtins of one extension leave their constants unchecked alike.
            (Kind::Constraints | Kind::Spill, Some(icode)) if function.calls_target_builtin => {
                Some(Cause::ice("constraints", [feature(&engine.port, icode)]))
            }
            (Kind::Constraints | Kind::Spill, Some(icode)) => Some(Cause::constraints(&engine.port, icode)),
            (Kind::Unrecognizable | Kind::Constraints, _) => {
                let insn = *read_insns(&logged.pattern, &mut engine.rtl, &engine.names).ok()?.first()?;
                let phase = insnfuzz_explain::phase_of(&engine.rtl, insn, failure.pass_name());
                Some(Cause::unrecognizable(engine, insn, phase))
            }
            _ => None,
        }
    }

    /// Whether the two are at one place, though perhaps reached from different ones.
    pub fn is_like(&self, other: &Cause) -> bool {
        self == other || self.words[0] == "crash" && self.words.get(..2) == other.words.get(..2)
    }

    pub fn id(&self, compiler: &Compiler) -> FindingId {
        let words = [self.kind.name()].into_iter().chain(self.words.iter().map(String::as_str));
        FindingId::in_compiler(compiler, &words.collect::<Vec<_>>())
    }
}

impl Symptom {
    /// Tells failures apart without the engine, which would take long to start for each set of flags that is tried.
    pub fn outline(&self) -> String {
        match self {
            Symptom::Assembler(complaint, pattern) => format!("{pattern}: {}", complaint.sort()),
            Symptom::Crash(failure, _) => {
                let pattern = failure.insn.as_ref().map_or("", |insn| &insn.pattern);
                let codes = pattern.split('(').filter_map(|rest| rest.split([' ', ':', '/', ')']).next());
                let codes: Vec<&str> = codes
                    .filter(|code| !["reg", "plus", "const_int", "symbol_ref", "nil"].contains(code))
                    .take(4)
                    .collect();
                format!("{} {}", failure.message, codes.join(" "))
            }
        }
    }
}
