//! Calls hooks with generated arguments, in the engine and in the real compiler.

use anyhow::Result;
use insnfuzz_backend::runtime::Hook;
use insnfuzz_backend::{Engine, Fault};
use insnfuzz_harness::generate::{BYTES_PER_INSN, Dice, Effort, Generator, Stream};
use insnfuzz_harness::session::Session;
use insnfuzz_harness::tally::Comparison;
use insnfuzz_oracle::Server;
use insnfuzz_rtl::{Code, HookArgument, HookResult, Mode, Outcome, Phase, Rtx};

use super::call::{Callable, show};
use super::signature::{Kind, Parameter};

/// How many insns the RTL arguments are taken from.
const INSNS: usize = 200;

/// What arguments are drawn from.
struct Stock {
    insns: Vec<Rtx>,
    expressions: Vec<Rtx>,
    addresses: Vec<Rtx>,
    memories: Vec<Rtx>,
    constants: Vec<Rtx>,
    unspecs: Vec<Rtx>,
    /// Those of `expressions`, so the common ones come often.
    modes: Vec<Mode>,
    classes: usize,
}

/// Makes up to `count` calls of each `wanted` hook that gives a number, a mode or a class.
pub fn check(
    session: &mut Session,
    wanted: impl Fn(&Hook) -> bool,
    count: u64,
    seed: u64,
) -> Result<Comparison> {
    let (server, engine, _) = session.server()?;
    let mut stream = Stream::new(seed);
    let stock = Stock::new(engine, &mut stream)?;
    let mut comparison = Comparison::default();
    let chosen = super::choices(engine, &wanted)?;
    for (hook, choice) in engine.port.clone().cxx.hooks().iter().filter(|hook| wanted(hook)).zip(chosen) {
        let Some(callable) = Callable::new(engine, hook).ok().filter(Callable::is_comparable) else {
            continue;
        };
        let count = if callable.usage().is_empty() { 1 } else { count };
        for _ in (0..count).filter(|_| choice.function.is_some()) {
            let bytes = stream.bytes::<64>();
            let mut dice = Dice::new(&bytes);
            let arguments: Vec<_> = callable
                .parameters
                .iter()
                .map(|parameter| stock.draw(engine, &mut dice, &callable, parameter))
                .collect();
            callable.compare(engine, server, &arguments, &mut comparison)?;
        }
    }
    Ok(comparison)
}

impl Callable {
    /// The two sides number their patterns differently, so an insn code cannot be passed.
    fn is_comparable(&self) -> bool {
        let gives_number = !matches!(
            self.result.kind,
            Kind::Void | Kind::Rtx | Kind::Insn | Kind::Text | Kind::File | Kind::Code
        );
        gives_number
            && self.hook.parameters.is_some()
            && self
                .parameters
                .iter()
                .all(|parameter| parameter.kind != Kind::File && parameter.base != "insn_code")
    }

    fn compare(
        &self,
        engine: &mut Engine,
        server: &mut Server,
        arguments: &[HookArgument],
        comparison: &mut Comparison,
    ) -> Result<()> {
        // The compiler is sent the RTL before the engine's hook can change it.
        let theirs = server.call_hook(&engine.rtl, &self.hook.macro_name, Phase::BeforeReload, arguments)?;
        let what = self.call_text(engine, arguments)?;
        let ours = self.prepare(engine, Phase::BeforeReload).and_then(|()| self.run(engine, arguments));
        const ABORTS: &str = "an internal error";
        let ours = match ours {
            Ok(result) => self.result_text(engine, &result)?,
            Err(Fault::Abort { .. } | Fault::Lossage(_)) => ABORTS.into(),
            Err(fault) => {
                comparison.note_gap(&fault);
                return Ok(());
            }
        };
        match theirs {
            Outcome::Done(result) => comparison.note(what, ours, self.result_text(engine, &result)?),
            Outcome::Crash(_) => {
                comparison.tally.crashed += u64::from(ours == ABORTS);
                comparison.note(what, ours, ABORTS.into())
            }
            Outcome::Unsupported(missing) => comparison.note_gap(&Fault::unsupported(missing.what)),
        }
        Ok(())
    }

    fn result_text(&self, engine: &mut Engine, result: &HookResult) -> Result<String> {
        let mut text = show(engine, self.result.kind, result.value)?;
        for ((parameter, _), &word) in self.places().zip(&result.stored) {
            // The two sides number their patterns differently.
            let kind = if parameter.kind == Kind::ReloadInfo { Kind::Truth } else { parameter.kind };
            let word = if parameter.kind == Kind::ReloadInfo { (word as u32 != 0).into() } else { word };
            text += &format!(", {}", show(engine, kind, word)?);
        }
        Ok(text)
    }

    fn call_text(&self, engine: &mut Engine, arguments: &[HookArgument]) -> Result<String> {
        let mut texts = Vec::new();
        for (parameter, &argument) in self.parameters.iter().zip(arguments) {
            texts.push(match argument {
                HookArgument::Number(number) | HookArgument::Poly(number) => {
                    show(engine, parameter.kind, number as u64)?
                }
                HookArgument::Code(code) => engine.rtl.codes().name(code).into(),
                HookArgument::Rtx(x) => show(engine, parameter.kind, x.address())?,
                HookArgument::Place => continue,
            });
        }
        Ok(format!("{} ({})", self.hook.macro_name, texts.join(", ")))
    }
}

impl Stock {
    fn new(engine: &mut Engine, stream: &mut Stream) -> Result<Stock> {
        let mut generator = Generator::new(engine, Effort::Gradual);
        let mut insn =
            || generator.insn(engine, &mut Dice::new(&stream.bytes::<BYTES_PER_INSN>()), Phase::BeforeReload);
        let insns: Vec<Rtx> = (0..INSNS).map(|_| insn()).collect();
        let (rtl, mut expressions) = (&engine.rtl, Vec::new());
        for &insn in &insns {
            let mut nodes = Vec::new();
            rtl.preorder(rtl.pattern(insn), &mut nodes);
            expressions.extend(nodes.into_iter().filter(|&x| !x.is_null() && !rtl.code(x).is_in_chain()));
        }
        let those = |test: &dyn Fn(Code) -> bool| {
            expressions.iter().copied().filter(|&x| test(rtl.code(x))).collect::<Vec<_>>()
        };
        let memories = those(&|code| code == Code::MEM);
        let constants = those(&|code| rtl.codes().class(code) == insnfuzz_rtl::CodeClass::Constant);
        let unspecs = those(&|code| code == Code::UNSPEC);
        let addresses = memories.iter().map(|&memory| rtl.xexp(memory, 0)).collect();
        let modes = expressions.iter().map(|&x| rtl.mode(x)).filter(|&mode| mode > Mode::BLK).collect();
        let classes = crate::Survey::new(engine)?.names(insnfuzz_rtl::Fact::ClassName, 1)?.len();
        Ok(Stock { insns, expressions, addresses, memories, constants, unspecs, modes, classes })
    }

    /// What a hook expects of an `rtx` or an `unsigned int` shows only in names, so those steer the choice.
    fn draw(
        &self,
        engine: &Engine,
        dice: &mut Dice,
        callable: &Callable,
        parameter: &Parameter,
    ) -> HookArgument {
        let (rtl, hook) = (&engine.rtl, &callable.hook.path);
        let number = |value: usize| HookArgument::Number(value as i64);
        match parameter.kind {
            _ if parameter.is_place => HookArgument::Place,
            Kind::Truth => number(dice.below(2)),
            Kind::Class => number(dice.below(self.classes)),
            Kind::Poly => HookArgument::Poly(dice.below(65) as i64),
            Kind::Code => HookArgument::Code(dice.pick(&[
                Code::SET,
                Code::PLUS,
                Code::MEM,
                Code::AND,
                Code::EQ,
                Code::LTU,
            ])),
            Kind::Insn => HookArgument::Rtx(dice.pick(&self.insns)),
            Kind::Integer { signed: false, bits: 32 } => {
                number(dice.below(rtl.registers().first_pseudo as usize))
            }
            Kind::Integer { bits: 64, .. } => number(dice.below(4096)),
            Kind::Integer { .. } => number(dice.below(3)),
            Kind::Mode => {
                let any = Mode(2 + dice.below(rtl.modes().len() - 2) as u16);
                let mode = dice.try_pick(&self.modes).filter(|_| !dice.one_in(4)).unwrap_or(any);
                let admitted = || {
                    rtl.modes()
                        .iter()
                        .map(|(mode, _)| mode)
                        .filter(|&mode| parameter.admits(rtl.modes(), mode))
                };
                let mode = Some(mode).filter(|&mode| parameter.admits(rtl.modes(), mode));
                number(
                    mode.or_else(|| dice.try_pick(&admitted().collect::<Vec<_>>()))
                        .unwrap_or(Mode::VOID)
                        .index(),
                )
            }
            Kind::Rtx => {
                let likely = if parameter.name.as_ref().is_some_and(|name| name.starts_with("mem")) {
                    &self.memories
                } else if hook.contains("addr") {
                    &self.addresses
                } else if hook.contains("const") {
                    &self.constants
                } else if hook.contains("unspec") {
                    &self.unspecs
                } else if hook.contains("reload") && dice.one_in(2) {
                    &self.memories
                } else {
                    &self.expressions
                };
                HookArgument::Rtx(dice.try_pick(likely).unwrap_or(Rtx::ZERO))
            }
            _ => number(0),
        }
    }
}
