//! What GCC generates for making insns: `insn-opinit.h`, `gen_*`, `code_for_*` and `HAVE_*`.

use std::fmt::Write;

use insnfuzz_md::{Description, IteratorKind, Overload};
use insnfuzz_rtl::{Codes, Icode, Mode, Rtx};

use super::natives::{Run, native};
use crate::extract::insn_code;
use crate::optab::{Group, OptabId, Optabs};
use crate::paths::NO_NODES;
use crate::runtime::Declaration;
use crate::{Engine, Fault, Recognized};

pub(super) fn optab_header(optabs: &Optabs, codes: &Codes) -> String {
    let all = optabs.all();
    let names: String = all.iter().map(|optab| format!("{}_optab, ", optab.name)).collect();
    let last = |group| all.partition_point(|optab| optab.group <= group);
    let [conversion_libcalls, conversions, libcalls] =
        [Group::ConversionWithLibcall, Group::Conversion, Group::WithLibcall].map(last);
    let mut text = format!(
        "enum optab_tag {{ unknown_optab, {names} FIRST_CONV_OPTAB = 1, LAST_CONVLIB_OPTAB = {conversion_libcalls}, \
         LAST_CONV_OPTAB = {conversions}, FIRST_NORM_OPTAB, LAST_NORMLIB_OPTAB = {libcalls}, LAST_NORM_OPTAB = {0} }};\n\
         #define NUM_OPTABS ({0} + 1)\n#include \"<optabs>\"\n",
        all.len()
    );
    let mut table = |declaration: &str, rows: Vec<String>| {
        _ = writeln!(text, "const {declaration}[] = {{ {} }};", rows.join(", "))
    };
    let libcall_rows = |range: std::ops::Range<usize>| {
        all[range].iter().map(|optab| format!("{{ {} }}", optab.libcall.join(", "))).collect()
    };
    table("convert_optab_libcall_d convlib_def", libcall_rows(0..conversion_libcalls));
    table("optab_libcall_d normlib_def", libcall_rows(conversions..libcalls));
    let codes_of = [0].into_iter().chain(all.iter().map(|optab| optab.code.map_or(0, |code| code.0)));
    table("unsigned char __optab_codes", codes_of.map(|code| code.to_string()).collect());
    let serving = |code| {
        all.iter().position(|optab| optab.serves_code && optab.code.is_some_and(|own| own.index() == code))
    };
    table(
        "unsigned short __code_optabs",
        (0..codes.table().len()).map(|code| serving(code).map_or(0, |index| index + 1).to_string()).collect(),
    );
    text
}

fn parameters(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("rtx x{number}")).collect()
}

fn generate(engine: &mut Engine, icode: Icode, arguments: &[u64]) -> Result<u64, Fault> {
    let mut operands = NO_NODES;
    operands.iter_mut().zip(arguments).for_each(|(x, &word)| *x = Rtx::from_address(word));
    engine.generate(icode, &operands[..arguments.len()]).map(Rtx::address)
}

pub(super) fn generator(md: &Description, name: &str, icode: Icode) -> Declaration {
    let count = md.operands(md.pattern(icode)).generator_arguments;
    native(format!("extern rtx {name} ({});", parameters(count).join(", ")), icode.0, |engine, icode, a| {
        generate(engine, Icode(icode), a)
    })
}

pub(super) fn plain_overload(md: &Description, name: &str, icode: Icode) -> String {
    let parameters = parameters(md.operands(md.pattern(icode)).generator_arguments).join(", ");
    let passed = parameters.replace("rtx ", "");
    format!(
        "inline rtx {name} ({parameters}) {{ return insn_data[{}].genfun ({passed}); }}",
        insn_code(icode)
    )
}

/// One of the four functions of an `@` name. `counts` are the numbers of operands that its patterns take.
pub(super) fn overloaded(
    prefix: &str,
    index: usize,
    overload: &Overload,
    counts: impl FnOnce() -> Vec<usize>,
) -> String {
    let name = &overload.name;
    let selectors = overload.parameters.iter().enumerate().map(|(number, kind)| match kind {
        IteratorKind::Mode => format!("machine_mode a{number}"),
        IteratorKind::Code => format!("rtx_code a{number}"),
        IteratorKind::Int | IteratorKind::Subst => format!("int a{number}"),
    });
    let selectors: Vec<String> = selectors.collect();
    let names = |parameters: &[String]| {
        parameters.iter().filter_map(|p| p.rsplit(' ').next()).collect::<Vec<_>>().join(", ")
    };
    let (declared, passed) = (selectors.join(", "), names(&selectors));
    match prefix {
        "maybe_code_for_" => {
            format!("inline insn_code {prefix}{name} ({declared}) {{ return __select ({index}, {passed}); }}")
        }
        "code_for_" => format!(
            "inline insn_code {prefix}{name} ({declared}) {{ return __required (maybe_code_for_{name} ({passed})); }}"
        ),
        _ => {
            let definition = |count| {
                let (all, operands) =
                    ([selectors.clone(), parameters(count)].concat().join(", "), names(&parameters(count)));
                let call = format!("insn_data[code].genfun ({operands})");
                let result = if prefix == "gen_" {
                    format!("__required (code ? {call} : NULL)")
                } else {
                    format!("code ? {call} : NULL")
                };
                format!(
                    "inline rtx {prefix}{name} ({all}) {{ insn_code code = maybe_code_for_{name} ({passed}); return {result}; }}\n"
                )
            };
            counts().into_iter().map(definition).collect()
        }
    }
}

fn select(engine: &mut Engine, _: u32, call: &[u64]) -> Result<u64, Fault> {
    let port = engine.port.clone();
    let overload = &port.md.overloads[call[0] as usize];
    let (arguments, instances) =
        (engine.words(call[1], overload.parameters.len() as u64)?, &overload.instances);
    let instance = instances
        .iter()
        .find(|instance| instance.arguments.iter().map(|&value| value as u64).eq(arguments.iter().copied()));
    Ok(instance
        .and_then(|instance| engine.port.names_of_patterns.get(instance.pattern_name))
        .map_or(0, insn_code))
}

fn required_icode(engine: &Engine, code: u64) -> Result<Icode, Fault> {
    engine.icode_of(code).ok_or_else(|| Fault::Invalid {
        what: "CODE_FOR_nothing is used as a pattern".into(),
        place: String::new(),
    })
}

pub(super) fn fixed(name: &str) -> Option<Declaration> {
    let (prototype, run): (&str, Run) = match name {
        "__optab_handler" => {
            ("insn_code __optab_handler (int, machine_mode, machine_mode);", |engine, _, a| {
                let optab = OptabId((a[0] as u16).wrapping_sub(1));
                let modes = [engine.mode_argument(a[1])?, engine.mode_argument(a[2])?];
                Ok(engine.enabled_handler(optab, modes)?.map_or(0, insn_code))
            })
        }
        "swap_optab_enable" => ("bool swap_optab_enable (optab, machine_mode, bool);", |engine, _, a| {
            let (optab, mode) = (OptabId((a[0] as u16).wrapping_sub(1)), engine.mode_argument(a[1])?);
            let was_on = engine.enabled_handler(optab, [mode, Mode::VOID])?.is_some();
            engine.emitter.disabled.retain(|&other| other != (optab, mode));
            engine.emitter.disabled.extend((a[2] == 0).then_some((optab, mode)));
            Ok(was_on.into())
        }),
        "__select" => ("insn_code __select (int, ...);", select),
        "__code_for" => ("insn_code __code_for (const char *);", |engine, _, a| {
            let name = engine.c_string(a[0])?;
            Ok(engine.port.names_of_patterns.find(&name).map_or(0, insn_code))
        }),
        "__have" => ("bool __have (int);", |engine, _, a| {
            engine.icode_of(a[0]).map_or(Ok(0), |icode| Ok(engine.is_available(icode)?.into()))
        }),
        "__insn_data" => {
            ("const insn_data_d &__insn_data (int);", |engine, _, a| engine.insn_data(engine.icode_of(a[0])))
        }
        "__generate" => ("rtx __generate (int, const rtx *, int);", |engine, _, a| {
            let mut operands = NO_NODES;
            let operands =
                operands.get_mut(..a[2] as usize).ok_or_else(|| Fault::unsupported("this many operands"))?;
            engine.read_rtxes(a[1], operands)?;
            engine.generate(required_icode(engine, a[0])?, operands).map(Rtx::address)
        }),
        "split_insns" => ("", |engine, _, a| {
            engine.split_insn(engine.rtx_argument(a[0])?, Rtx::from_address(a[1])).map(Rtx::address)
        }),
        "__with_clobbers" => ("rtx __with_clobbers (rtx_insn *, int, int);", |engine, _, a| {
            let recognized = Recognized { icode: required_icode(engine, a[1])?, clobbers_to_add: a[2] as u8 };
            Ok(engine.add_clobbers(engine.rtx_argument(a[0])?, recognized).address())
        }),
        "peep2_next_insn" => ("", |engine, _, a| engine.window_insn(a[0]).map(Rtx::address)),
        "__is_busy" => ("bool __is_busy (int, int, unsigned int);", |engine, _, a| {
            engine.is_busy(a[0], a[1], a[2] as u32).map(u64::from)
        }),
        "__is_ever_live" => ("bool __is_ever_live (unsigned int);", |engine, _, a| {
            Ok(engine.emitter.ever_live.contains(a[0] as u32).into())
        }),
        _ => return None,
    };
    Some(native(prototype.to_owned(), 0, run))
}
