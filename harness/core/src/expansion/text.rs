//! Questions as saved cases hold them: a line of words in the header, and RTL under it.
//!
//! | Words | RTL |
//! |---|---|
//! | `optab NAME MODE [MODE]` | none |
//! | `generate PATTERN` | the operands |
//! | `ENTRY OPTAB\|- CODE\|- MODE signed\|unsigned` | the operands |
//! | `split` | an insn |
//! | `peephole2 REGNO...` | insns; the registers are those that are live after them |

use anyhow::{Context, Result, bail, ensure};
use insnfuzz_backend::Engine;
use insnfuzz_rtl::{Code, Entry, Mode, Operation, Phase, Request, Rtx, read_insns};

use super::{Lookup, as_operand, parts, renumbered, share_pseudos};

/// Each entry's word, and how many operands it takes.
const ENTRIES: [(Entry, &str, usize); 11] = [
    (Entry::Move, "move", 2),
    (Entry::Unary, "unary", 2),
    (Entry::Binary, "binary", 3),
    (Entry::Absolute, "absolute", 2),
    (Entry::Convert, "convert", 2),
    (Entry::Shift, "shift", 3),
    (Entry::Multiply, "multiply", 3),
    (Entry::Divide, "divide", 3),
    (Entry::Branch, "branch", 3),
    (Entry::StoreFlag, "store-flag", 3),
    (Entry::ConditionalMove, "conditional-move", 5),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Question {
    Optab(Lookup),
    Emit(Request),
}

/// Bare expressions, such as `(reg:SI 200) (const_int 1)`.
pub fn read_expressions(engine: &mut Engine, text: &str) -> Result<Vec<Rtx>> {
    let insns = read_insns(text, &mut engine.rtl, &engine.names)?;
    Ok(insns.into_iter().map(|insn| engine.rtl.pattern(insn)).collect())
}

impl Question {
    pub fn phase(&self) -> Phase {
        match self {
            Question::Emit(Request::Split { phase, .. }) => *phase,
            Question::Emit(Request::Peephole2 { .. }) => Phase::AfterReload,
            _ => Phase::BeforeReload,
        }
    }

    pub fn words(&self, engine: &Engine) -> String {
        let (port, modes) = (&engine.port, engine.rtl.modes());
        match self {
            Question::Optab(Lookup { optab, modes: pair }) => {
                let optab = port.optabs().get(*optab);
                let names: Vec<_> = pair[..1 + usize::from(optab.is_conversion)]
                    .iter()
                    .map(|&mode| modes.name(mode))
                    .collect();
                format!("optab {} {}", optab.name, names.join(" "))
            }
            Question::Emit(Request::Generate { icode, .. }) => {
                format!("generate {}", port.md.pattern_name(*icode))
            }
            Question::Emit(Request::Operation(operation)) => format!(
                "{} {} {} {} {}",
                ENTRIES[operation.entry as usize].1,
                operation.optab.as_deref().unwrap_or("-"),
                operation.code.map_or("-", |code| engine.rtl.codes().name(code)),
                modes.name(operation.mode),
                if operation.unsigned { "unsigned" } else { "signed" }
            ),
            Question::Emit(Request::Split { .. }) => "split".into(),
            Question::Emit(Request::Peephole2 { live_out, .. }) => {
                live_out.iter().fold("peephole2".into(), |words, regno| format!("{words} {regno}"))
            }
        }
    }

    pub fn rtl(&self, engine: &Engine) -> String {
        let arena = &engine.rtl;
        let line = |x| match arena.code(x) {
            Code::CODE_LABEL => format!("(label_ref {})\n", arena.u2(x)),
            _ => format!("{:#}\n", arena.display(x, &engine.names)),
        };
        match self {
            Question::Optab(_) => String::new(),
            Question::Emit(Request::Split { insn, .. }) => line(*insn),
            Question::Emit(request) => parts(arena, request).into_iter().map(line).collect(),
        }
    }

    pub fn parse(engine: &mut Engine, words: &str, rtl: &str, phase: Phase) -> Result<Question> {
        let (port, modes) = (engine.port.clone(), engine.rtl.modes().clone());
        let optabs = port.optabs();
        let mode = |name: &str| modes.by_name(name).with_context(|| format!("there is no mode `{name}`"));
        let optab = |name: &str| optabs.named(name).with_context(|| format!("there is no optab `{name}`"));
        let operands = |engine: &mut Engine, count: usize| {
            let operands = if count == 0 { Vec::new() } else { read_expressions(engine, rtl)? };
            ensure!(operands.len() == count, "`{words}` takes {count} operands, not {}", operands.len());
            Ok(operands.into_iter().map(|x| as_operand(&engine.rtl, x)).collect())
        };
        let request = match words.split_whitespace().collect::<Vec<_>>()[..] {
            ["optab", name, first, ref second @ ..] => {
                let (optab, second) =
                    (optab(name)?, second.first().map_or(Ok(Mode::VOID), |name| mode(name))?);
                ensure!(second == Mode::VOID || optabs.get(optab).is_conversion, "`{name}` has one mode");
                return Ok(Question::Optab(Lookup { optab, modes: [mode(first)?, second] }));
            }
            ["generate", name] => {
                let entry = optabs.entries().iter().find(|entry| port.md.pattern_name(entry.icode) == name);
                let icode = entry.with_context(|| format!("no optab has a pattern `{name}`"))?.icode;
                let count = port.md.operands(port.md.pattern(icode)).generator_arguments;
                Request::Generate { icode, operands: operands(engine, count)? }
            }
            ["split"] => match read_insns(rtl, &mut engine.rtl, &engine.names)?[..] {
                [insn] => Request::Split { insn, phase },
                _ => bail!("`split` takes one insn"),
            },
            ["peephole2", ref live @ ..] => {
                let hard_registers = engine.rtl.registers().first_pseudo;
                let regno = |word: &&str| {
                    let regno = word.parse().ok().filter(|&regno| regno < hard_registers);
                    regno.with_context(|| format!("`{word}` is not the number of a hard register"))
                };
                let live_out = live.iter().map(regno).collect::<Result<_>>()?;
                Request::Peephole2 { insns: read_insns(rtl, &mut engine.rtl, &engine.names)?, live_out }
            }
            [word, name, code, mode_name, sign @ ("signed" | "unsigned")] => {
                let known = ENTRIES.into_iter().find(|entry| entry.1 == word);
                let (entry, _, count) =
                    known.with_context(|| format!("`{word}` is not a kind of request"))?;
                let find_code =
                    || engine.rtl.codes().by_name(code).with_context(|| format!("there is no code `{code}`"));
                Request::Operation(Operation {
                    entry,
                    optab: (name != "-").then(|| optab(name).map(|_| name.to_owned())).transpose()?,
                    code: (code != "-").then(find_code).transpose()?,
                    mode: mode(mode_name)?,
                    unsigned: sign == "unsigned",
                    operands: operands(engine, count)?,
                })
            }
            _ => bail!("`{words}` is not a request"),
        };
        let (arena, limit) = (&mut engine.rtl, Request::GIVEN_PSEUDOS);
        let (compact, numbers) =
            renumbered(arena, &request).with_context(|| format!("more than {limit} pseudos"))?;
        let fits = numbers.iter().all(|&regno| regno < arena.registers().first_real_pseudo() + limit);
        Ok(Question::Emit(if fits { share_pseudos(arena, &request) } else { compact }))
    }
}
