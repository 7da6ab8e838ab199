//! The direct internal functions, which are those that expand through an optab.

use std::path::Path;

use anyhow::Result;
use insnfuzz_backend::runtime::Body;
use insnfuzz_backend::{OptabEntry, OptabId};
use insnfuzz_rtl::{Fact, Mode, Sheet};
use serde::Serialize;

use crate::Survey;
use crate::modes::NamedPattern;

const DEFINITIONS: &str = "gcc/internal-fn.def";

const OPTAB_OF: &str = r#"
#define DEF_INTERNAL_FN(...)
#define DEF_INTERNAL_OPTAB_FN(NAME, FLAGS, OPTAB, KIND) if (function == IFN_##NAME) return OPTAB##_optab;
#define DEF_INTERNAL_SIGNED_OPTAB_FN(NAME, FLAGS, WHICH, SIGNED, UNSIGNED, KIND) \
  if (function == IFN_##NAME) return is_unsigned ? UNSIGNED##_optab : SIGNED##_optab;
#include "internal-fn.def"
  return 0;"#;

/// One that has an optab for each sign comes twice.
#[derive(Serialize)]
pub struct InternalFunction {
    /// Without `IFN_`.
    pub ifn: String,
    /// `signed` or `unsigned`, if the optab depends on it.
    pub sign: Option<&'static str>,
    pub optab: String,
    /// The form of its patterns' names.
    pub pattern_name: Option<String>,
    pub source: Option<String>,
    pub supported: Vec<Support>,
    /// The modes that have a pattern and still no support. Any other mode has no pattern.
    pub unsupported: Vec<Support>,
}

#[derive(Serialize)]
pub struct Support {
    /// Two for a conversion optab.
    pub modes: Vec<String>,
    #[serde(flatten)]
    pub pattern: NamedPattern,
}

/// `wanted` chooses by name.
pub fn direct(survey: &mut Survey, wanted: impl Fn(&str) -> bool) -> Result<Vec<InternalFunction>> {
    let (port, modes) = (survey.engine.port.clone(), survey.engine.rtl.modes().clone());
    let definitions = port.cxx.text(DEFINITIONS).unwrap_or_default();
    let optab_of = port.cxx.fragment(
        "int (int function, bool is_unsigned)",
        Body::Block,
        OPTAB_OF,
        Path::new(DEFINITIONS),
        1,
    );
    let mut functions = Vec::new();
    for (number, name) in (0..).zip(survey.names(Fact::FunctionName, 2)?).filter(|(_, name)| wanted(name)) {
        let is_direct = Sheet { fact: Fact::IsDirect, subject: 4 * number, rows: 1, columns: 1 };
        if survey.sparse(is_direct, [(0, 0)]).get(0, 0) == 0 {
            continue;
        }
        let mut optab_for = |unsigned| survey.engine.run(optab_of, &[number.into(), unsigned]);
        let optabs = [optab_for(0)?, optab_for(1)?];
        let signs: &[_] = if optabs[0] == optabs[1] { &[None] } else { &[Some("signed"), Some("unsigned")] };
        for (unsigned, &sign) in (0..).zip(signs) {
            let Some(id) = (optabs[unsigned as usize] as u16).checked_sub(1).map(OptabId) else { continue };
            let optab = port.optabs().get(id);
            let entries: Vec<&OptabEntry> =
                port.optabs().entries().iter().filter(|entry| entry.optab == id).collect();
            let position = |entry: &OptabEntry| {
                let [Mode(first), Mode(second)] = entry.modes;
                (first.into(), if optab.is_conversion { second } else { first }.into())
            };
            let size = modes.len() as u32;
            let sheet = Sheet {
                fact: Fact::FunctionWorks,
                subject: 4 * number + 2 * u32::from(optab.is_conversion) + unsigned,
                rows: size,
                columns: size,
            };
            let works = survey.sparse(sheet, entries.iter().map(|entry| position(entry)));
            let (mut supported, mut unsupported) = (Vec::new(), Vec::new());
            for entry in entries {
                let (row, column) = position(entry);
                let named = &entry.modes[..1 + usize::from(optab.is_conversion)];
                if works.get(row, column) != 0 { &mut supported } else { &mut unsupported }.push(Support {
                    modes: named.iter().map(|&mode| modes.name(mode).into()).collect(),
                    pattern: NamedPattern::of(survey.engine, entry.icode)?,
                });
            }
            functions.push(InternalFunction {
                source: line_of(&definitions, &name).map(|line| format!("{DEFINITIONS}:{line}")),
                ifn: name.clone(),
                sign,
                optab: optab.name.clone(),
                pattern_name: optab.pattern.clone(),
                supported,
                unsupported,
            });
        }
    }
    Ok(functions)
}

/// One line may define a family, whose members have its name with a prefix or a suffix.
fn line_of(definitions: &str, name: &str) -> Option<usize> {
    let defined = definitions.lines().zip(1..).filter_map(|(line, number)| {
        let (kind, arguments) = line.strip_prefix("DEF_INTERNAL_")?.split_once('(')?;
        Some((kind, arguments.split(',').next()?.trim(), number))
    });
    let is_member = |kind: &str, stem: &str| {
        let unconditional = name.strip_prefix("COND_").map(|rest| rest.strip_prefix("LEN_").unwrap_or(rest));
        if kind.contains("COND") {
            unconditional == Some(stem)
        } else {
            stem == name || (kind.contains("WIDENING") && name.starts_with(stem))
        }
    };
    defined.into_iter().find(|&(kind, stem, _)| is_member(kind, stem)).map(|(.., number)| number)
}
