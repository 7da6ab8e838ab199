//! Machine modes and their move patterns.

use anyhow::{Context, Result};
use insnfuzz_backend::{Engine, OptabId};
use insnfuzz_rtl::{Fact, Icode, Mode, ModeClass, Poly};
use serde::Serialize;
use serde::ser::Serializer;

use crate::Survey;

#[derive(Serialize)]
pub struct ModeRow {
    pub mode: String,
    pub class: ModeClass,
    /// In bytes.
    #[serde(serialize_with = "number_or_coefficients")]
    pub size: Poly,
    /// In bits.
    #[serde(serialize_with = "number_or_coefficients")]
    pub precision: Poly,
    #[serde(serialize_with = "number_or_coefficients")]
    pub units: Poly,
    pub inner: String,
    /// In bits.
    pub alignment: u32,
    pub format: Option<String>,
    pub has_move: bool,
    /// The pattern that is named for the move, even if it is off.
    pub move_pattern: Option<NamedPattern>,
}

/// The pattern that has the name for an entry of an optab.
#[derive(Serialize)]
pub struct NamedPattern {
    pub pattern: String,
    pub source: String,
    /// The part of its condition that is false under these flags.
    pub false_condition: Option<String>,
}

fn number_or_coefficients<S: Serializer>(poly: &Poly, serializer: S) -> Result<S::Ok, S::Error> {
    match poly.constant() {
        Some(number) => number.serialize(serializer),
        None => poly.serialize(serializer),
    }
}

impl NamedPattern {
    pub(crate) fn of(engine: &mut Engine, icode: Icode) -> Result<NamedPattern> {
        let port = engine.port.clone();
        engine.begin_query();
        let clause = engine.false_clause(icode)?;
        Ok(NamedPattern {
            pattern: port.md.pattern_name(icode).into(),
            source: port.place(port.md.pattern(icode).span),
            false_condition: clause
                .map(|clause| port.md.pool[clause.text].split_whitespace().collect::<Vec<_>>().join(" ")),
        })
    }
}

pub fn all(survey: &mut Survey) -> Result<Vec<ModeRow>> {
    let (port, modes) = (survey.engine.port.clone(), survey.engine.rtl.modes().clone());
    let optab: OptabId = port.optabs().named("mov").context("optabs.def has no mov_optab")?;
    let moves = survey.table(Fact::HasMove, 1, modes.len() as u32);
    let mut rows = Vec::new();
    for (mode, info) in modes.iter() {
        let icode = port.optabs().pattern(optab, [mode, Mode::VOID]);
        rows.push(ModeRow {
            mode: info.name.clone(),
            class: info.class,
            size: info.size,
            precision: info.precision,
            units: info.nunits,
            inner: modes.name(info.inner).into(),
            alignment: info.alignment,
            format: info.real_format.clone(),
            has_move: moves.get(0, mode.0.into()) != 0,
            move_pattern: icode.map(|icode| NamedPattern::of(survey.engine, icode)).transpose()?,
        });
    }
    Ok(rows)
}
