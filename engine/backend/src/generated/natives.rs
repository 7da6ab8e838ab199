//! The functions that port code calls and that the engine implements in Rust.

use insnfuzz_cxx::{Evaluate, Text};
use insnfuzz_md::{Attribute, Description};
use insnfuzz_rtl::Rtx;

use crate::attribute::LengthKind;
use crate::constraint::{Meaning, Strictness};
use crate::engine::abort;
use crate::extract::insn_code;
use crate::helper::Helper;
use crate::output::Operands;
use crate::recog::Request;
use crate::runtime::{Declaration, Native};
use crate::{ConstraintId, Engine, Fault, PredicateId, Preference};

pub(super) type Run = fn(&mut Engine, u32, &[u64]) -> Result<u64, Fault>;

pub(super) fn native(text: String, data: u32, run: Run) -> Declaration {
    Declaration { text, native: Some(Native { run, data }) }
}

fn int(value: i32) -> u64 {
    i64::from(value) as u64
}

fn void((): ()) -> u64 {
    0
}

pub(super) fn predicate(name: &str, id: PredicateId) -> Declaration {
    native(format!("extern bool {name} (rtx, machine_mode);"), id.0.into(), |engine, id, arguments| {
        let (x, mode) = (engine.rtx_argument(arguments[0])?, engine.mode_argument(arguments[1])?);
        engine.count_predicate_call(PredicateId(id as u16));
        engine.holds(PredicateId(id as u16), x, mode).map(u64::from)
    })
}

pub(super) fn constraint(name: &str, index: usize) -> Declaration {
    native(format!("extern bool {name} (rtx);"), index as u32, |engine, id, arguments| {
        engine.satisfies(ConstraintId(id as u16), engine.rtx_argument(arguments[0])?).map(u64::from)
    })
}

pub(super) fn attribute(name: &str, id: usize, attribute: &Attribute) -> Declaration {
    let result = match &attribute.enum_name {
        Some(enum_name) => format!("enum {enum_name}"),
        None if attribute.values.is_empty() => "int".to_owned(),
        None => format!("enum attr_{}", attribute.name),
    };
    let parameter = if attribute.constant { "void" } else { "rtx_insn *" };
    native(format!("extern {result} {name} ({parameter});"), id as u32, |engine, id, arguments| {
        let insn = arguments.first().map_or(Ok(Rtx::NULL), |&insn| engine.rtx_argument(insn))?;
        Ok(engine.attribute_of(insn, id as usize)? as u64)
    })
}

/// An `enum constraint_num`, in which 0 is the unknown constraint.
fn constraint_id(md: &Description, number: u64) -> Option<ConstraintId> {
    number
        .checked_sub(1)
        .filter(|&index| index < md.constraints.len() as u64)
        .map(|index| ConstraintId(index as u16))
}

fn strictness(strict: u64) -> Strictness {
    match strict as i32 {
        ..0 => Strictness::Reloadable,
        0 => Strictness::Loose,
        1.. => Strictness::Strict,
    }
}

fn mask(engine: &mut Engine, insn: u64, preference: Preference) -> Result<u64, Fault> {
    engine
        .recognized(engine.rtx_argument(insn)?)?
        .map_or(Ok(u64::MAX), |icode| engine.mask(icode, preference))
}

fn length(engine: &mut Engine, insn: u64, kind: LengthKind) -> Result<u64, Fault> {
    engine.pattern_length(engine.rtx_argument(insn)?, kind).map(int)
}

fn recog(engine: &mut Engine, _: u32, arguments: &[u64]) -> Result<u64, Fault> {
    let (pattern, insn, clobbers) =
        (engine.rtx_argument(arguments[0])?, Rtx::from_address(arguments[1]), arguments[2]);
    let Some(recognized) = engine.search_tree(Request { pattern, insn, allows_clobbers: clobbers != 0 })?
    else {
        return Ok(int(-1));
    };
    if recognized.clobbers_to_add > 0 {
        engine.call(Helper::StoreInt, &[clobbers, recognized.clobbers_to_add.into()])?;
    }
    Ok(insn_code(recognized.icode))
}

fn constrain_cached(engine: &mut Engine, _: u32, arguments: &[u64]) -> Result<u64, Fault> {
    if engine.current_alternative().is_some() {
        return Ok(1);
    }
    let enabled = mask(engine, arguments[0], Preference::Enabled)?;
    engine.constrain_current(strictness(arguments[1]), enabled).map(u64::from)
}

fn satisfies(engine: &mut Engine, x: Rtx, number: u64) -> Result<u64, Fault> {
    constraint_id(&engine.port.md, number).map_or(Ok(0), |id| engine.satisfies(id, x).map(u64::from))
}

/// The functions with the same name in every port. Those that the tree's own headers declare come
/// without a prototype.
pub(super) fn fixed(name: &str) -> Option<Declaration> {
    let (prototype, run): (&str, Run) = match name {
        "__holds" => ("bool __holds (int, rtx, machine_mode);", |engine, _, a| {
            let (x, mode) = (engine.rtx_argument(a[1])?, engine.mode_argument(a[2])?);
            engine.holds(PredicateId(a[0] as u16), x, mode).map(u64::from)
        }),
        "__is_equal" => ("bool __is_equal (rtx, rtx);", |engine, _, a| {
            Ok(engine.rtl.equal(engine.rtx_argument(a[0])?, engine.rtx_argument(a[1])?).into())
        }),
        "__limit_operands" => ("void __limit_operands (int);", |engine, _, a| {
            engine.limit_operands(a[0] as usize);
            Ok(0)
        }),
        "recog" => ("", recog),
        "recog_memoized" => {
            ("", |engine, _, a| Ok(engine.recognized(engine.rtx_argument(a[0])?)?.map_or(int(-1), insn_code)))
        }
        "extract_insn" => ("", |engine, _, a| engine.extract_insn(engine.rtx_argument(a[0])?).map(void)),
        "extract_insn_cached" => {
            ("", |engine, _, a| engine.extract_insn_cached(engine.rtx_argument(a[0])?).map(void))
        }
        "extract_constrain_insn_cached" => {
            ("", |engine, _, a| engine.extract_and_constrain(engine.rtx_argument(a[0])?).map(|_| 0))
        }
        "constrain_operands" => {
            ("", |engine, _, a| engine.constrain_current(strictness(a[0]), a[1]).map(u64::from))
        }
        "constrain_operands_cached" => ("", constrain_cached),
        "get_enabled_alternatives" => ("", |engine, _, a| mask(engine, a[0], Preference::Enabled)),
        "get_preferred_alternatives" => ("", |engine, _, a| {
            engine.assume("block hotness");
            let preference =
                if engine.ask(Helper::OptimizesForSize, &[])? { Preference::Size } else { Preference::Speed };
            mask(engine, a[0], preference)
        }),

        "lookup_constraint" => {
            ("extern enum constraint_num lookup_constraint (const char *);", |engine, _, a| {
                let text = engine.c_string(a[0])?;
                Ok(engine.constraint_at(&text).map_or(0, |(id, _)| u64::from(id.0) + 1))
            })
        }
        "CONSTRAINT_LEN" => ("size_t CONSTRAINT_LEN (char, const char *);", |engine, _, a| {
            let text = engine.c_string(a[1])?;
            Ok(engine.constraint_at(&text).map_or(1, |(_, length)| length as u64))
        }),
        "get_constraint_type" => {
            ("extern enum constraint_type get_constraint_type (enum constraint_num);", |engine, _, a| {
                let meaning =
                    constraint_id(&engine.port.md, a[0]).map(|id| engine.meaning(id)).transpose()?;
                Ok(if let Some(&Meaning::Test(kind, _)) = meaning.as_deref() { kind as u64 + 1 } else { 0 })
            })
        }
        "constraint_satisfied_p" => {
            ("extern bool constraint_satisfied_p (rtx, enum constraint_num);", |engine, _, a| {
                satisfies(engine, engine.rtx_argument(a[0])?, a[1])
            })
        }
        "insn_const_int_ok_for_constraint" => (
            "extern bool insn_const_int_ok_for_constraint (HOST_WIDE_INT, enum constraint_num);",
            |engine, _, a| {
                let x = engine.rtl.const_int(a[0] as i64);
                satisfies(engine, x, a[1])
            },
        ),
        "reg_class_for_constraint" => {
            ("extern enum reg_class reg_class_for_constraint (enum constraint_num);", |engine, _, a| {
                let meaning =
                    constraint_id(&engine.port.md, a[0]).map(|id| engine.meaning(id)).transpose()?;
                Ok(if let Some(&Meaning::Registers { class, .. }) = meaning.as_deref() { class } else { 0 })
            })
        }

        "get_attr_length" => ("extern int get_attr_length (rtx_insn *);", |engine, _, a| {
            engine.insn_length(engine.rtx_argument(a[0])?).map(int)
        }),
        "get_attr_min_length" => ("", |engine, _, a| {
            engine.fresh_length(engine.rtx_argument(a[0])?, LengthKind::Shortest).map(int)
        }),
        "insn_default_length" => ("extern int insn_default_length (rtx_insn *);", |engine, _, a| {
            length(engine, a[0], LengthKind::Longest)
        }),
        "insn_min_length" => ("extern int insn_min_length (rtx_insn *);", |engine, _, a| {
            length(engine, a[0], LengthKind::Shortest)
        }),
        "insn_current_reference_address" => {
            ("", |engine, _, a| Ok(engine.reference_address(engine.rtx_argument(a[0])?) as u64))
        }

        "get_insn_template" => ("", |engine, _, a| {
            let icode = engine.icode_of(a[0]).ok_or_else(|| abort("unrecognizable insn"))?;
            let (port, mut made) = (engine.port.clone(), Text::new());
            let text = engine.template_text(&port, icode, Rtx::from_address(a[1]), &mut made)?;
            engine.checked(|engine| engine.new_string(text))
        }),
        "output_asm_insn" => ("", |engine, _, a| {
            let mut text = Text::new();
            engine.read_string(a[0], &mut text)?;
            engine.print_template(&text, Operands::Array(a[1])).map(void)
        }),
        "output_operand" => {
            ("", |engine, _, a| engine.print_operand(Rtx::from_address(a[0]), a[1]).map(void))
        }
        "output_address" => ("", |engine, _, a| {
            engine.print_address(engine.mode_argument(a[0])?, engine.rtx_argument(a[1])?).map(void)
        }),
        "output_addr_const" => {
            ("", |engine, _, a| engine.print_constant(engine.rtx_argument(a[1])?).map(void))
        }
        "output_asm_label" => ("", |engine, _, a| engine.print_label(engine.rtx_argument(a[0])?).map(void)),
        // There are no identifiers to mark as used, and no aliases to follow.
        "assemble_name" => ("", |engine, _, a| engine.call(Helper::PrintName, &a[1..])),
        _ => return None,
    };
    Some(native(prototype.to_owned(), 0, run))
}
