//! Calls a hook in the engine.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use insnfuzz_backend::runtime::{Body, Fragment, Hook};
use insnfuzz_backend::{Engine, Fault};
use insnfuzz_harness::expansion::as_operand;
use insnfuzz_rtl::{Code, HookArgument, HookResult, Icode, Mode, Phase, Request, Rtx, read_insns};

use super::signature::{Kind, Parameter};

/// Room for the largest thing that a hook stores through a pointer.
const PLACE_WORDS: usize = 8;

/// A hook whose arguments and result are all RTL, modes or numbers.
pub struct Callable {
    pub hook: Hook,
    pub(super) result: Parameter,
    pub(super) parameters: Vec<Parameter>,
    call: Fragment,
}

/// What a call gave, as people write it.
#[derive(Default)]
pub struct Called {
    pub kind: Option<Kind>,
    /// The result as a number, where it is one.
    pub number: i64,
    pub result: String,
    /// By parameter.
    pub stored: Vec<(String, String)>,
    pub emitted: Vec<String>,
    pub printed: String,
}

fn helper(engine: &Engine, signature: &str, text: &str) -> Fragment {
    engine.port.cxx.fragment(signature, Body::Expression, text, Path::new("<engine>"), 1)
}

impl Callable {
    pub fn new(engine: &mut Engine, hook: &Hook) -> Result<Callable> {
        let name = &hook.macro_name;
        let parse = |declaration: &String| {
            Parameter::parse(declaration).with_context(|| {
                format!("{name} has a `{declaration}`; only a hook that takes and gives RTL, modes or numbers can be called")
            })
        };
        let parameters = hook.parameters.iter().flatten().map(parse).collect::<Result<Vec<_>>>()?;
        let result = parse(&hook.result)?;
        ensure!(!result.is_place, "{name} gives a pointer");
        ensure!(parameters.iter().all(|parameter| parameter.kind != Kind::Text), "{name} takes a string");
        crate::prepare(engine)?;
        let words: Vec<String> = (0..parameters.len()).map(|index| format!("a{index}")).collect();
        let arguments: Vec<String> =
            parameters.iter().zip(&words).map(|(parameter, word)| parameter.argument(word)).collect();
        let member = format!("targetm.{}", hook.path);
        let text = match hook.parameters {
            Some(_) => format!(
                "if (!{member}) __unsupported (\"a hook that is null\"); return {};",
                result.result(&format!("{member} ({})", arguments.join(", ")))
            ),
            None => format!("return {};", result.result(&member)),
        };
        let signature = format!(
            "long ({})",
            words.iter().map(|word| format!("long {word}")).collect::<Vec<_>>().join(", ")
        );
        let call = engine.port.cxx.fragment(&signature, Body::Block, &text, Path::new("<engine>"), 1);
        Ok(Callable { hook: hook.clone(), result, parameters, call })
    }

    /// The parameters that the caller gives values for, as declared.
    pub fn usage(&self) -> Vec<&str> {
        let declared = self.hook.parameters.iter().flatten().zip(&self.parameters);
        declared.filter(|(_, parameter)| parameter.is_given()).map(|(text, _)| text.as_str()).collect()
    }

    /// Truth values, numbers and enumerators at the end may be left out, and are then zero.
    pub fn read_arguments(
        &self,
        engine: &mut Engine,
        texts: &[String],
        mode_named: impl Fn(&Engine, &str) -> Result<Mode>,
    ) -> Result<Vec<HookArgument>> {
        let usage = || format!("{} takes ({})", self.hook.macro_name, self.usage().join(", "));
        let mut texts = texts.iter();
        let mut arguments = Vec::new();
        for (parameter, number) in self.parameters.iter().zip(1..) {
            let text = if parameter.is_given() { texts.next() } else { None };
            let read = match (text, parameter.kind) {
                (None, _) if parameter.is_place => Ok(HookArgument::Place),
                (None, Kind::Truth | Kind::Integer { .. } | Kind::Enumerator | Kind::File) => {
                    Ok(HookArgument::Number(0))
                }
                (None, _) => bail!("too few arguments: {}", usage()),
                (Some(text), Kind::Mode) => mode_named(engine, text).and_then(|mode| {
                    ensure!(parameter.admits(engine.rtl.modes(), mode), "{text} is no {}", parameter.base);
                    Ok(HookArgument::Number(mode.0.into()))
                }),
                (Some(text), kind) => read_argument(engine, kind, text),
            };
            arguments.push(read.with_context(|| format!("{}; argument {number}", usage()))?);
        }
        ensure!(texts.next().is_none(), "too many arguments: {}", usage());
        Ok(arguments)
    }

    /// A hook that gives RTL may emit insns too.
    fn may_emit(&self) -> bool {
        matches!(self.result.kind, Kind::Rtx | Kind::Insn)
    }

    /// Starts a query in which [`run`](Self::run) can be called.
    pub fn prepare(&self, engine: &mut Engine, phase: Phase) -> Result<(), Fault> {
        if !self.may_emit() {
            return engine.begin(phase);
        }
        engine.prepare_to_emit()?;
        engine.begin(phase)?;
        let start = helper(
            engine,
            "void (int pseudo, int label)",
            "__begin_request (!reload_completed, pseudo, label)",
        );
        let pseudo = engine.rtl.registers().first_real_pseudo() + Request::GIVEN_PSEUDOS;
        engine.run(start, &[pseudo.into(), Request::FIRST_LABEL.into()]).map(drop)
    }

    pub fn run(&self, engine: &mut Engine, arguments: &[HookArgument]) -> Result<HookResult, Fault> {
        let word = |&argument: &HookArgument| match argument {
            HookArgument::Number(number) | HookArgument::Poly(number) => Ok(number as u64),
            HookArgument::Code(code) => Ok(code.0.into()),
            HookArgument::Rtx(x) => Ok(x.address()),
            HookArgument::Place => engine.new_words(&[0; PLACE_WORDS]),
        };
        let words = arguments.iter().map(word).collect::<Result<Vec<_>, _>>()?;
        let value = engine.run(self.call, &words)?;
        let places = arguments.iter().zip(&words).filter(|(argument, _)| **argument == HookArgument::Place);
        let stored =
            places.map(|(_, &address)| Ok(engine.words(address, 1)?[0])).collect::<Result<_, Fault>>()?;
        Ok(HookResult { value, stored })
    }

    /// To be called in the query that gave `result`.
    pub fn describe(&self, engine: &mut Engine, result: &HookResult) -> Result<Called, Fault> {
        let mut called = Called {
            kind: Some(self.result.kind),
            number: self.result.kind.value(result.value),
            result: show(engine, self.result.kind, result.value)?,
            printed: String::from_utf8_lossy(&engine.runtime.text).into_owned(),
            ..Called::default()
        };
        for ((parameter, number), &word) in self.places().zip(&result.stored) {
            let name = parameter.name.clone().unwrap_or_else(|| format!("argument {number}"));
            called.stored.push((name, show(engine, parameter.kind, word)?));
        }
        if self.may_emit() {
            let next = helper(engine, "rtx (rtx_insn *insn)", "insn ? NEXT_INSN (insn) : get_insns ()");
            let mut insn = engine.run(next, &[0])?;
            while insn != 0 {
                called.emitted.push(show(engine, Kind::Insn, insn)?);
                insn = engine.run(next, &[insn])?;
            }
        }
        Ok(called)
    }

    pub(super) fn places(&self) -> impl Iterator<Item = (&Parameter, usize)> {
        self.parameters.iter().zip(1..).filter(|(parameter, _)| parameter.is_place)
    }
}

fn read_argument(engine: &mut Engine, kind: Kind, text: &str) -> Result<HookArgument> {
    Ok(match kind {
        Kind::Rtx | Kind::Insn if matches!(text, "NULL" | "nil" | "(nil)") => HookArgument::Rtx(Rtx::NULL),
        Kind::Rtx | Kind::Insn => match read_insns(text, &mut engine.rtl, &engine.names)?[..] {
            [insn] if kind == Kind::Insn => HookArgument::Rtx(insn),
            [insn] => HookArgument::Rtx(as_operand(&engine.rtl, engine.rtl.pattern(insn))),
            _ => bail!("it must be one expression"),
        },
        Kind::Code => {
            let code = engine.rtl.codes().by_name(text.to_ascii_lowercase());
            HookArgument::Code(code.with_context(|| format!("there is no rtx code `{text}`"))?)
        }
        Kind::Poly => HookArgument::Poly(read_number(engine, text)?),
        _ => HookArgument::Number(read_number(engine, text)?),
    })
}

/// A register's name, or an integer, a character or a named constant as C++ writes it.
fn read_number(engine: &mut Engine, text: &str) -> Result<i64> {
    if let Some(regno) = engine.names.registers.number(text).filter(|_| text.parse::<i64>().is_err()) {
        return Ok(regno.into());
    }
    let is_word =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let refusal = || anyhow!("`{text}` is no number, register or constant of this port");
    if !matches!(text.as_bytes(), [b'\'', _, b'\'']) && !is_word(text.strip_prefix('-').unwrap_or(text)) {
        return Err(refusal());
    }
    engine.begin_query();
    engine.run(helper(engine, "long ()", text), &[]).map(|value| value as i64).map_err(|_| refusal())
}

pub(super) fn show(engine: &mut Engine, kind: Kind, word: u64) -> Result<String, Fault> {
    let value = kind.value(word);
    Ok(match kind {
        Kind::Void | Kind::File => "nothing".into(),
        Kind::Truth => (value != 0).to_string(),
        Kind::Integer { signed: false, .. } => (value as u64).to_string(),
        Kind::Integer { .. } | Kind::Enumerator | Kind::Poly => value.to_string(),
        Kind::Mode => engine
            .rtl
            .modes()
            .get(Mode(value as u16))
            .map_or_else(|| value.to_string(), |info| info.name.clone()),
        Kind::Code => engine.rtl.codes().name(Code(value as u8)).into(),
        Kind::Class => {
            let name =
                engine.run(helper(engine, "const char * (int c)", "reg_class_names[c]"), &[value as u64]);
            name.and_then(|name| engine.c_string(name)).unwrap_or_else(|_| value.to_string())
        }
        Kind::ReloadInfo => (value as u32)
            .checked_sub(1)
            .map_or("no pattern", |icode| engine.port.md.pattern_name(Icode(icode)))
            .into(),
        Kind::Rtx | Kind::Insn | Kind::Text if word == 0 => "NULL".into(),
        Kind::Text => format!("{:?}", engine.c_string(word)?),
        Kind::Rtx | Kind::Insn => {
            let x = engine.rtx_argument(word)?;
            let x = if engine.rtl.code(x).is_real_insn() { engine.rtl.pattern(x) } else { x };
            engine.rtl.display(x, &engine.names).to_string()
        }
    })
}
