//! Hard registers, their classes, and what the rest of the compiler assumes about them.

use std::collections::BTreeMap;

use anyhow::Result;
use insnfuzz_rtl::{Cell, Fact, Icode, Mode, Sheet};
use serde::Serialize;

use crate::Survey;
use crate::survey::Entries;

const POINTERS: [&str; 4] = ["stack", "frame", "hard_frame", "argument"];
const AUTO_INCREMENTS: [&str; 8] = [
    "pre_inc",
    "pre_dec",
    "post_inc",
    "post_dec",
    "pre_modify by a constant",
    "pre_modify by a register",
    "post_modify by a constant",
    "post_modify by a register",
];

pub struct Registers {
    pub registers: Vec<Register>,
    pub classes: Vec<Class>,
    pub pointers: Vec<Pointer>,
    /// In the port's order of preference.
    pub eliminations: Vec<Elimination>,
    pub auto_increments: Vec<&'static str>,
    pub reloads: Vec<Reload>,
}

#[derive(Serialize)]
pub struct Register {
    pub regno: u32,
    /// Its number, if the port gives it no name.
    pub name: String,
    /// The smallest that has it.
    pub class: String,
    pub fixed: bool,
    pub call_used: bool,
    pub argument: bool,
    pub return_value: bool,
    pub base_value: Option<BaseValue>,
    pub modes: Vec<Held>,
}

/// What alias analysis takes a register to point into when a function starts.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum BaseValue {
    /// Whatever arguments point to.
    Argument,
    /// An area that no other base reaches.
    Unique,
}

#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Held {
    pub mode: String,
    /// How many registers the value takes.
    pub nregs: u64,
}

#[derive(Serialize)]
pub struct Class {
    pub name: String,
    pub members: Vec<String>,
    #[serde(skip)]
    pub regnos: Vec<u32>,
}

#[derive(Serialize)]
pub struct Pointer {
    pub pointer: &'static str,
    pub register: String,
    pub regno: u32,
}

#[derive(Serialize)]
pub struct Elimination {
    pub from: String,
    pub to: String,
    /// `TARGET_CAN_ELIMINATE`, in an empty function.
    pub allowed: bool,
}

/// What a move between a class and a stack slot needs beside the move itself.
#[derive(Serialize)]
pub struct Reload {
    pub class: String,
    pub mode: String,
    /// `load` or `store`.
    pub direction: &'static str,
    pub intermediate_class: Option<String>,
    pub pattern: Option<String>,
}

impl Registers {
    pub fn of(survey: &mut Survey) -> Result<Registers> {
        crate::set_up(survey.engine, "init_alias_target ()")?;
        let (modes, class_names) = (survey.engine.rtl.modes().clone(), survey.names(Fact::ClassName, 1)?);
        let mut names = survey.names(Fact::RegisterName, 0)?;
        names
            .iter_mut()
            .enumerate()
            .filter(|(_, name)| name.is_empty())
            .for_each(|(n, name)| *name = n.to_string());
        let count = names.len() as u32;
        let name = |regno: u32| names.get(regno as usize).cloned().unwrap_or_else(|| regno.to_string());
        let class_name =
            |class: u64| class_names.get(class as usize).cloned().unwrap_or_else(|| class.to_string());

        let [class_of, fixed, call_used, argument, returns, base] =
            [Fact::ClassOf, Fact::Fixed, Fact::CallUsed, Fact::Argument, Fact::Returns, Fact::BaseValue]
                .map(|fact| survey.table(fact, 1, count));
        let holds = survey.table(Fact::Holds, count, modes.len() as u32);
        let mut held: BTreeMap<u32, Vec<Held>> = BTreeMap::new();
        for Cell { row, column, value } in holds.cells().filter(|cell| cell.column > Mode::BLK.0.into()) {
            held.entry(row)
                .or_default()
                .push(Held { mode: modes.name(Mode(column as u16)).into(), nregs: value });
        }
        let register = |regno| Register {
            regno,
            name: name(regno),
            class: class_name(class_of.get(0, regno)),
            fixed: fixed.get(0, regno) != 0,
            call_used: call_used.get(0, regno) != 0,
            argument: argument.get(0, regno) != 0,
            return_value: returns.get(0, regno) != 0,
            base_value: [None, Some(BaseValue::Argument), Some(BaseValue::Unique)]
                [base.get(0, regno) as usize],
            modes: held.remove(&regno).unwrap_or_default(),
        };
        let registers = (0..count).map(register).collect();

        let members = survey.table(Fact::InClass, class_names.len() as u32, count);
        let class = |(class, class_name): (u32, &String)| {
            let regnos: Vec<u32> = (0..count).filter(|&regno| members.get(class, regno) != 0).collect();
            Class {
                name: class_name.clone(),
                members: regnos.iter().map(|&regno| name(regno)).collect(),
                regnos,
            }
        };
        let classes: Vec<Class> = (0..).zip(&class_names).map(class).collect();

        let regnos = survey.table(Fact::Pointer, 1, POINTERS.len() as u32);
        let pointer = |(column, pointer)| {
            let regno = regnos.get(0, column) as u32;
            Pointer { pointer, register: name(regno), regno }
        };
        let mut pairs: Vec<Cell> = survey.table(Fact::Elimination, count, count).cells().collect();
        pairs.sort_by_key(|cell| cell.value);
        let elimination = |cell: Cell| Elimination {
            from: name(cell.row),
            to: name(cell.column),
            allowed: cell.value % 2 == 1,
        };
        let forms = survey.table(Fact::AutoIncrement, 1, AUTO_INCREMENTS.len() as u32);
        Ok(Registers {
            registers,
            pointers: (0..).zip(POINTERS).map(pointer).collect(),
            eliminations: pairs.into_iter().map(elimination).collect(),
            auto_increments: forms.cells().map(|cell| AUTO_INCREMENTS[cell.column as usize]).collect(),
            reloads: reloads(survey, &classes, &holds)?,
            classes,
        })
    }
}

fn reloads(survey: &mut Survey, classes: &[Class], holds: &Entries) -> Result<Vec<Reload>> {
    let (port, modes) = (survey.engine.port.clone(), survey.engine.rtl.modes().clone());
    let (rows, columns) = (classes.len() as u32, modes.len() as u32);
    let fits = |&(class, mode): &(u32, u32)| {
        classes[class as usize].regnos.iter().any(|&regno| holds.get(regno, mode) != 0)
    };
    let positions: Vec<_> =
        (0..rows).flat_map(|class| (0..columns).map(move |mode| (class, mode))).filter(fits).collect();
    let mut reloads = Vec::new();
    for (subject, direction) in [(1, "load"), (0, "store")] {
        let sheet = Sheet { fact: Fact::SecondaryReload, subject, rows, columns };
        for Cell { row, column, value } in survey.sparse(sheet, positions.iter().copied()).cells() {
            let code = survey.entry(Fact::ReloadPattern, subject, (row, column))? as u32;
            reloads.push(Reload {
                class: classes[row as usize].name.clone(),
                mode: modes.name(Mode(column as u16)).into(),
                direction,
                intermediate_class: classes
                    .get(value as usize / 2)
                    .filter(|_| value > 1)
                    .map(|class| class.name.clone()),
                pattern: code.checked_sub(1).map(|icode| port.md.pattern_name(Icode(icode)).into()),
            });
        }
    }
    Ok(reloads)
}
