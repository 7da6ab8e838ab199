//! The generated headers.

use std::fmt::Write;

use insnfuzz_md::{Description, Expr, ExprId, PatternKind};
use insnfuzz_rtl::Code;

use super::{MAX_DUP_OPERANDS, MAX_RECOG_OPERANDS, mangle};

pub(super) fn all(md: &Description, optabs: &crate::Optabs) -> Vec<(String, String)> {
    let headers = [
        ("insn-constants.h", constants(md)),
        ("insn-config.h", config(md)),
        ("insn-codes.h", insn_codes(md)),
        ("insn-flags.h", String::new()),
        ("insn-attr-common.h", attribute_enums(md)),
        ("insn-attr.h", attribute_macros(md)),
        ("tm-preds.h", constraint_enums(md)),
        ("insn-opinit.h", super::emitting::optab_header(optabs, &md.vocabulary().codes)),
        ("tm-constrs.h", String::new()),
    ];
    let guarded = |(name, text): (&str, String)| {
        let guard = format!("GCC_{}", name.to_ascii_uppercase().replace(['-', '.'], "_"));
        (name.to_owned(), format!("#ifndef {guard}\n#define {guard}\n{text}#endif\n"))
    };
    headers.into_iter().map(guarded).collect()
}

fn enumeration(name: &str, enumerators: impl Iterator<Item = String>) -> String {
    format!("enum {name} {{ {} }};\n", enumerators.collect::<Vec<_>>().join(", "))
}

fn constants(md: &Description) -> String {
    let mut text: String =
        md.constants().macros().map(|(name, value)| format!("#define {name} {value}\n")).collect();
    for (name, values) in md.constants().enums() {
        text +=
            &enumeration(name, values.iter().map(|value| format!("{} = {}", value.cxx_name, value.value)));
        _ = writeln!(text, "#define NUM_{}_VALUES {}", name.to_ascii_uppercase(), values.len());
    }
    text
}

/// The codes that occur in the patterns of insns.
fn insn_rtx_codes(md: &Description) -> [bool; 256] {
    let (mut found, mut visited) = ([false; 256], vec![false; md.pool.expr_count()]);
    let mut pending: Vec<ExprId> = md.insns().map(|(_, pattern)| pattern.body).collect();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut visited[id.index()], true) {
            if let Expr::Rtx { code, .. } = md.pool[id] {
                found[code.index()] = true;
            }
            pending.extend(md.pool.children(id));
        }
    }
    found
}

/// Whether some insn sets a register to one of two plain operands.
fn has_conditional_move(md: &Description) -> bool {
    let pool = &md.pool;
    let is_move = |set: ExprId| {
        let mut sides = pool.children(set);
        pool[set].fields_of(Code::SET).is_some()
            && sides.next().is_some_and(|destination| pool[destination].fields_of(Code::PC).is_none())
            && sides.next().is_some_and(|source| {
                pool[source].fields_of(Code::IF_THEN_ELSE).is_some()
                    && pool.children(source).skip(1).all(|arm| matches!(pool[arm], Expr::Match(_)))
            })
    };
    md.insns().any(|(_, pattern)| pool[pattern.rtl].iter().copied().any(is_move))
}

fn config(md: &Description) -> String {
    let has = insn_rtx_codes(md);
    let longest = |splits: &[insnfuzz_md::Split], list: fn(&insnfuzz_md::Split) -> insnfuzz_md::ListId| {
        splits.iter().map(|split| md.pool[list(split)].len()).max().unwrap_or(0)
    };
    let values = [
        ("MAX_RECOG_OPERANDS", MAX_RECOG_OPERANDS),
        ("MAX_DUP_OPERANDS", MAX_DUP_OPERANDS),
        ("MAX_INSNS_PER_SPLIT", longest(&md.splits, |split| split.replacement).max(1)),
        ("MAX_INSNS_PER_PEEP2", longest(&md.peephole2s, |split| split.rtl)),
        // Filters are applied in Rust, so C++ is shown none.
        ("NUM_REGISTER_FILTERS", 0),
        ("HAVE_conditional_move", has_conditional_move(md).into()),
        ("HAVE_conditional_execution", has[Code::COND_EXEC.index()].into()),
        ("HAVE_lo_sum", has[Code::LO_SUM.index()].into()),
        ("HAVE_peephole", md.patterns.iter().any(|pattern| pattern.kind == PatternKind::Peephole).into()),
        ("HAVE_peephole2", (!md.peephole2s.is_empty()).into()),
    ];
    let rotates = [("HAVE_rotate", Code::ROTATE), ("HAVE_rotatert", Code::ROTATERT)];
    let rotates = rotates.into_iter().filter(|(_, code)| has[code.index()]).map(|(name, _)| (name, 1));
    values.into_iter().chain(rotates).map(|(name, value)| format!("#define {name} {value}\n")).collect()
}

fn insn_codes(md: &Description) -> String {
    format!(
        "enum insn_code : int {{ CODE_FOR_nothing }};\nconst unsigned int NUM_INSN_CODES = {};\n",
        md.patterns.len() + 1
    )
}

fn attribute_enums(md: &Description) -> String {
    let mut text = format!("#define DELAY_SLOTS {}\n", u8::from(md.has_delay_slots));
    if md.has_scheduling {
        text += "#define INSN_SCHEDULING\n";
    }
    for attribute in md
        .attributes
        .values()
        .filter(|attribute| attribute.enum_name.is_none() && !attribute.values.is_empty())
    {
        let enumerators =
            attribute.values.iter().map(|value| format!("{}_{value}", attribute.name).to_ascii_uppercase());
        text += &enumeration(&format!("attr_{}", attribute.name), enumerators);
    }
    text
}

fn attribute_macros(md: &Description) -> String {
    let always_defined = ["length", "enabled", "preferred_for_size", "preferred_for_speed"];
    let absent =
        always_defined.into_iter().filter(|name| !md.attributes.contains_key(*name)).map(|name| (name, 0));
    let macros = md.attributes.keys().map(|name| (name.as_str(), 1)).chain(absent);
    let macros: String = macros.map(|(name, value)| format!("#define HAVE_ATTR_{name} {value}\n")).collect();
    format!("#include \"insn-attr-common.h\"\n#include \"insn-addr.h\"\n{macros}typedef void *state_t;\n")
}

fn constraint_enums(md: &Description) -> String {
    let names = ["_UNKNOWN".to_owned()]
        .into_iter()
        .chain(md.constraints.keys().map(|name| mangle(name)))
        .chain(["_LIMIT".to_owned()]);
    // After the first, these are in the order of `ConstraintKind`.
    let types = "REGISTER FIXED_FORM MEMORY SPECIAL_MEMORY RELAXED_MEMORY ADDRESS CONST_INT".split(' ');
    enumeration("constraint_num", names.map(|name| format!("CONSTRAINT_{name}")))
        + &enumeration("constraint_type", types.map(|name| format!("CT_{name}")))
}
