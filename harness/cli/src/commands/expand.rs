//! `insnfuzz expand`: what GCC emits for one operation.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use insnfuzz_backend::{Engine, OptabId, Optabs};
use insnfuzz_harness::expansion::{as_operand, emit_renumbered, read_expressions};
use insnfuzz_harness::replay::Input;
use insnfuzz_harness::session::Workspace;
use insnfuzz_rtl::{Code, CodeClass, Entry, Mode, Operation, Outcome, Phase, Request, Rtx};

use super::emitted::{Origin, Printer};
use super::optab::{mode_named, optab_named, why_off};
use super::{Finished, expand_file};
use crate::console::Console;
use crate::options::{GccFlags, Options};

#[derive(clap::Args)]
pub struct Args {
    /// An optab, such as mov, add, sext or cbranch; or a C file, and then nothing follows
    #[arg(value_name = "OP|FILE.c")]
    optab: String,
    /// For an optab with two modes, the first, or both as in DI,SI
    #[arg(requires = "operands", conflicts_with_all = ["function", "only_changed"])]
    mode: Option<String>,
    /// RTL, the destination first
    #[arg(value_name = "OPERAND")]
    operands: Vec<String>,
    /// Treat the values as unsigned, where the optab does not say
    #[arg(long, requires = "mode")]
    unsigned: bool,
    /// Call the pattern's generator with these operands, without the middle end
    #[arg(long, requires = "mode")]
    direct: bool,
    #[command(flatten)]
    selection: expand_file::Selection,
    #[command(flatten)]
    gcc_flags: GccFlags,
}

pub fn run(args: Args, options: &Options, console: &Console) -> Result<Finished> {
    let setup = options.setup(args.gcc_flags);
    let Some(mode) = &args.mode else {
        let file = Path::new(&args.optab);
        ensure!(
            file.extension().is_some(),
            "`{}` is no C file; an optab takes a mode and operands",
            args.optab
        );
        let input = Input::open(file)?;
        ensure!(input.is_c(), "{} is no C file: its name must end in .c or .i", input.name());
        return expand_file::run(file, &args.selection, &input.setup(&setup)?, console);
    };
    let engine = &mut Workspace::open(&setup)?.engine(&setup.flags)?;
    let port = engine.port.clone();
    let optabs = port.optabs();
    let optab = optab_named(optabs, &args.optab)?;
    let mut operands = Vec::new();
    for (number, text) in args.operands.iter().enumerate() {
        match read_expressions(engine, text).with_context(|| format!("operand {number}"))?[..] {
            [x] => operands.push(as_operand(&engine.rtl, x)),
            _ => bail!("operand {number} must be one expression"),
        }
    }
    let named = mode.split(',').map(|name| mode_named(engine.rtl.modes(), name));
    let modes = match (&named.collect::<Result<Vec<_>>>()?[..], optabs.get(optab).is_conversion) {
        (&[mode], false) => [mode, Mode::VOID],
        (&[first, second], true) => [first, second],
        (&[first], true) => [first, second_mode(engine, optabs, optab, first, &operands)?],
        _ => bail!("`{mode}` is more modes than `{}` has", args.optab),
    };
    let call = Call { optabs, optab, modes, operands, unsigned: args.unsigned };
    let operation = if args.direct { None } else { call.operation(engine)? };
    let request =
        operation.map_or_else(|| call.generator(engine), |operation| Ok(Request::Operation(operation)))?;

    let (answer, mut printer) = (emit_renumbered(engine, &request, &mut 0), Printer::new(console));
    let origin = Origin::default();
    printer.warn(&answer);
    match &answer.outcome {
        Outcome::Done(Some(sequence)) => {
            for &insn in &sequence.insns {
                printer.insn(engine, insn, Phase::BeforeReload, &sequence.pool, &origin)?;
            }
        }
        Outcome::Done(None) => {
            let why = match request {
                Request::Generate { .. } => "the expander fails on these operands".to_owned(),
                _ => format!("the middle end finds no way, and {}", served(engine, &call)?),
            };
            printer.nothing(&why)?;
        }
        other => printer.failure(other, &origin)?,
    }
    Ok(printer.finish())
}

fn served(engine: &mut Engine, call: &Call) -> Result<String> {
    match engine.enabled_handler(call.optab, call.modes)? {
        Some(icode) => Ok(format!("{} does not take these operands", engine.port.md.pattern_name(icode))),
        None => why_off(engine, call.optabs, call.optab, call.modes),
    }
}

/// The mode of a source, or of the only operand that has another mode for which there is a pattern.
fn second_mode(
    engine: &Engine,
    optabs: &Optabs,
    optab: OptabId,
    first: Mode,
    operands: &[Rtx],
) -> Result<Mode> {
    let mut modes =
        operands.iter().map(|&x| engine.rtl.mode(x)).filter(|&mode| mode != Mode::VOID && mode != first);
    let with_pattern = modes.clone().find(|&mode| optabs.pattern(optab, [first, mode]).is_some());
    let name = &optabs.get(optab).name;
    with_pattern.or(modes.next()).with_context(|| format!("`{name}` has two modes; give both, as in DI,SI"))
}

/// How many sources an arithmetic code takes.
pub fn arity(engine: &Engine, code: Code) -> Option<usize> {
    match engine.rtl.codes().class(code) {
        _ if matches!(code, Code::COMPARE | Code::VEC_DUPLICATE | Code::VEC_SERIES) => None,
        CodeClass::Unary => Some(1),
        CodeClass::Binary | CodeClass::Commutative => Some(2),
        _ => None,
    }
}

/// What the user asked for.
struct Call<'a> {
    optabs: &'a Optabs,
    optab: OptabId,
    modes: [Mode; 2],
    operands: Vec<Rtx>,
    unsigned: bool,
}

impl Call<'_> {
    /// The middle end's way to the optab, where it has one with more to it than calling the pattern.
    fn operation(&self, engine: &Engine) -> Result<Option<Operation>> {
        let (arena, optab) = (&engine.rtl, self.optabs.get(self.optab));
        let (name, [mode, from]) = (optab.name.as_str(), self.modes);
        let has_count = self.operands.get(2).is_some_and(|&count| arena.int(count).is_some());
        let is_integer = arena.modes().class(mode).is_scalar_int();
        let (entry, count) = match (name, optab.code.and_then(|code| arity(engine, code))) {
            ("mov", _) => (Entry::Move, 2),
            ("cbranch" | "cstore" | "movcc", _) => return self.on_comparison(engine, name).map(Some),
            (
                "sext" | "zext" | "trunc" | "sfix" | "ufix" | "sfixtrunc" | "ufixtrunc" | "sfloat" | "ufloat",
                _,
            ) => (Entry::Convert, 2),
            _ if optab.is_conversion => return Ok(None),
            ("abs", _) => (Entry::Absolute, 2),
            ("smul", _) if is_integer => (Entry::Multiply, 3),
            ("sdiv" | "udiv" | "smod" | "umod", _) if is_integer => (Entry::Divide, 3),
            ("ashl" | "ashr" | "lshr" | "rotl" | "rotr", _) if has_count => (Entry::Shift, 3),
            (_, Some(1)) => (Entry::Unary, 2),
            (_, Some(_)) => (Entry::Binary, 3),
            _ => return Ok(None),
        };
        self.expect_operands(count, "a destination and its sources")?;
        let source_mode = if entry == Entry::Convert { from } else { mode };
        self.expect_destination(engine, mode)?;
        let is_shift = ["shl", "shr", "rot"].iter().any(|part| name.contains(part));
        (1..if is_shift { 2 } else { count })
            .try_for_each(|number| self.expect_mode(engine, number, source_mode))?;
        Ok(Some(Operation {
            entry,
            optab: matches!(entry, Entry::Unary | Entry::Binary).then(|| name.to_owned()),
            code: optab.code.filter(|_| matches!(entry, Entry::Shift | Entry::Divide)),
            mode: source_mode,
            unsigned: self.unsigned || name.starts_with('u') || matches!(name, "zext" | "lshr"),
            operands: self.operands.clone(),
        }))
    }

    fn on_comparison(&self, engine: &Engine, name: &str) -> Result<Operation> {
        let arena = &engine.rtl;
        let (entry, count, usage) = match name {
            "cbranch" => (Entry::Branch, 2, "a label as in `(label_ref 5)`, and a comparison"),
            "cstore" => (Entry::StoreFlag, 2, "a destination and a comparison"),
            _ => (Entry::ConditionalMove, 4, "a destination, a comparison and two values"),
        };
        self.expect_operands(count, usage)?;
        let (first, comparison) = (self.operands[0], self.operands[1]);
        let code = arena.code(comparison);
        let is_label = arena.code(first) == Code::CODE_LABEL;
        ensure!(
            arena.codes().class(code).is_comparison() && is_label == (entry == Entry::Branch),
            "`{name}` takes {usage}"
        );
        let compared = [0, 1].map(|index| arena.xexp(comparison, index));
        let own_mode = compared.into_iter().map(|x| arena.mode(x)).find(|&mode| mode != Mode::VOID);
        let mode = own_mode.filter(|_| entry == Entry::ConditionalMove).unwrap_or(self.modes[0]);
        let fits = |x| [mode, Mode::VOID].contains(&arena.mode(x));
        ensure!(
            compared.into_iter().all(fits),
            "the values that are compared must have mode {}",
            arena.modes().name(mode)
        );
        match entry {
            Entry::Branch => {}
            Entry::StoreFlag => self.expect_destination(engine, arena.mode(first))?,
            _ => self.expect_destination(engine, self.modes[0])?,
        }
        (2..count).try_for_each(|number| self.expect_mode(engine, number, self.modes[0]))?;
        Ok(Operation {
            entry,
            optab: None,
            code: Some(code),
            mode,
            unsigned: self.unsigned || matches!(code, Code::LTU | Code::LEU | Code::GTU | Code::GEU),
            operands: [&[first], &compared[..], &self.operands[2..]].concat(),
        })
    }

    fn generator(&self, engine: &mut Engine) -> Result<Request> {
        let Some(icode) = engine.enabled_handler(self.optab, self.modes)? else {
            bail!("{}", why_off(engine, self.optabs, self.optab, self.modes)?);
        };
        let port = engine.port.clone();
        let (name, expected) = (port.md.pattern_name(icode), port.md.operands(port.md.pattern(icode)));
        self.expect_operands(expected.generator_arguments, &format!("those of {name}"))?;
        for (number, (&x, operand)) in self.operands.iter().zip(&expected.operands).enumerate() {
            let predicate = &port.md.pool[operand.predicate];
            let test = |id| engine.test_predicate(id, x, operand.mode, Phase::BeforeReload);
            let fits = port.predicate(predicate).map_or(Ok(true), test)?;
            let mode = engine.rtl.modes().name(operand.mode);
            ensure!(fits, "operand {number} of {name} must satisfy {predicate} in mode {mode}");
        }
        Ok(Request::Generate { icode, operands: self.operands.clone() })
    }

    fn expect_operands(&self, count: usize, which: &str) -> Result<()> {
        let (name, given) = (&self.optabs.get(self.optab).name, self.operands.len());
        ensure!(given == count, "`{name}` takes {count} operands, not {given}: {which}");
        Ok(())
    }

    fn expect_destination(&self, engine: &Engine, mode: Mode) -> Result<()> {
        let is_place =
            matches!(engine.rtl.code(self.operands[0]), Code::REG | Code::SUBREG | Code::MEM | Code::CONCAT);
        ensure!(is_place, "operand 0 is the destination, so it must be a register or memory");
        self.expect_mode(engine, 0, mode)
    }

    fn expect_mode(&self, engine: &Engine, number: usize, mode: Mode) -> Result<()> {
        let (modes, x) = (engine.rtl.modes(), self.operands[number]);
        let is_integer =
            matches!(engine.rtl.code(x), Code::CONST_INT | Code::CONST_WIDE_INT | Code::CONST_DOUBLE);
        let found = engine.rtl.mode(x);
        let fits = found == mode || found == Mode::VOID && is_integer && modes.class(mode).is_scalar_int();
        ensure!(fits, "operand {number} has mode {}, and must have {}", modes.name(found), modes.name(mode));
        if let Some(value) = engine.rtl.int(x).filter(|&value| modes.truncate(value, mode) != value) {
            bail!(
                "RTL writes {value} in mode {} as (const_int {})",
                modes.name(mode),
                modes.truncate(value, mode)
            );
        }
        Ok(())
    }
}
