//! `insnfuzz show regs`.

use anyhow::Result;
use insnfuzz_inspect::registers::{BaseValue, Held, Register, Registers, Reload};
use serde::Serialize;
use serde_json::json;

use super::{unknown, wrapped};
use crate::console::{Console, Style};

/// `name` narrows it to a register or a class.
pub fn print(all: &Registers, name: Option<&str>, console: &Console) -> Result<()> {
    let is = |known: &str| name.is_none_or(|name| name.trim_start_matches('%').eq_ignore_ascii_case(known));
    let named_classes: Vec<_> = all.classes.iter().filter(|class| is(&class.name)).collect();
    let in_named_class = |regno| named_classes.iter().any(|class| class.regnos.contains(&regno));
    let is_named = |register: &Register| is(&register.name) || is(&register.regno.to_string());
    let registers: Vec<_> = all
        .registers
        .iter()
        .filter(|register| is_named(register) || in_named_class(register.regno))
        .collect();
    if let (Some(name), [], []) = (name, &registers[..], &named_classes[..]) {
        let known = all
            .registers
            .iter()
            .map(|register| &register.name)
            .chain(all.classes.iter().map(|class| &class.name));
        return Err(unknown("register or class", name, known.map(String::as_str), "regs"));
    }
    let has_named = |regnos: &[u32]| regnos.iter().any(|&regno| is_named(&all.registers[regno as usize]));
    let classes: Vec<_> =
        all.classes.iter().filter(|class| is(&class.name) || has_named(&class.regnos)).collect();
    let is_shown = |name: &String| registers.iter().any(|register| register.name == *name);
    let pointers: Vec<_> = all.pointers.iter().filter(|pointer| is_shown(&pointer.register)).collect();
    let eliminations: Vec<_> =
        all.eliminations.iter().filter(|pair| is_shown(&pair.from) || is_shown(&pair.to)).collect();
    let reloads: Vec<_> =
        all.reloads.iter().filter(|reload| classes.iter().any(|class| class.name == reload.class)).collect();

    if console.json {
        rows("class", &classes, console)?;
        rows("register", &registers, console)?;
        rows("pointer", &pointers, console)?;
        rows("elimination", &eliminations, console)?;
        rows("addressing", &[json!({ "auto_increment": all.auto_increments })], console)?;
        return rows("secondary-reload", &reloads, console);
    }
    let section = |title: &str, lines: Vec<String>| {
        let lines = if lines.is_empty() { "  none".into() } else { lines.join("\n") };
        console.line(format_args!("{}\n{lines}\n", console.paint(Style::Strong, title)))
    };
    section(
        "Classes",
        classes
            .iter()
            .map(|class| wrapped(format!("  {:22}{:4} ", class.name, class.members.len()), &class.members))
            .collect(),
    )?;
    section("Registers", registers.iter().map(|register| line(register)).collect())?;
    let held = |held: &Held| {
        if held.nregs == 1 { held.mode.clone() } else { format!("{}({})", held.mode, held.nregs) }
    };
    let by_modes = grouped(registers.iter().map(|register| (&register.modes, &register.name)));
    let group = |(modes, names): (&Vec<Held>, Vec<&String>)| {
        let modes = if modes.is_empty() {
            "      none".into()
        } else {
            wrapped("     ".into(), modes.iter().map(held))
        };
        format!("{}\n{modes}", wrapped(" ".into(), names))
    };
    section(
        "Modes that a register holds, with the number of registers where it takes several",
        by_modes.into_iter().map(group).collect(),
    )?;
    let pointers = pointers.iter().map(|pointer| {
        format!("  {:11} {} ({})", pointer.pointer.replace('_', " "), pointer.register, pointer.regno)
    });
    section("Pointers", pointers.collect())?;
    let refused = |allowed| if allowed { "" } else { "  (not in an empty function)" };
    section(
        "Eliminations",
        eliminations
            .iter()
            .map(|pair| format!("  {} -> {}{}", pair.from, pair.to, refused(pair.allowed)))
            .collect(),
    )?;
    section(
        "Auto-increment addressing",
        all.auto_increments.iter().map(|form| format!("  {form}")).collect(),
    )?;
    let needs = grouped(reloads.iter().map(|reload| (need(reload), &reload.mode)));
    section(
        "Secondary reloads to reach a stack slot",
        needs.into_iter().map(|(need, modes)| wrapped(need, modes)).collect(),
    )
}

fn rows<T: Serialize>(kind: &str, rows: &[T], console: &Console) -> Result<()> {
    rows.iter().try_for_each(|row| {
        let mut object = json!(row);
        object["kind"] = kind.into();
        console.line(object)
    })
}

fn line(register: &Register) -> String {
    let traits = [
        (register.fixed, "fixed"),
        (register.call_used, "call-used"),
        (!register.fixed && !register.call_used, "call-saved"),
        (register.argument, "argument"),
        (register.return_value, "return value"),
        (register.base_value == Some(BaseValue::Argument), "alias base: arguments"),
        (register.base_value == Some(BaseValue::Unique), "alias base: its own"),
    ];
    let traits: Vec<_> = traits.iter().filter(|(holds, _)| *holds).map(|(_, word)| *word).collect();
    format!("  {:3} {:8} {:22} {}", register.regno, register.name, register.class, traits.join(", "))
}

fn need(reload: &Reload) -> String {
    let through = reload.intermediate_class.iter().map(|class| format!(" through {class}"));
    let with = reload.pattern.iter().map(|pattern| format!(" with {pattern}"));
    format!("  {} {}{}:", reload.direction, reload.class, through.chain(with).collect::<String>())
}

/// In the order in which the keys first come.
fn grouped<K: PartialEq, V>(pairs: impl Iterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut groups: Vec<(K, Vec<V>)> = Vec::new();
    for (key, value) in pairs {
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, values)) => values.push(value),
            None => groups.push((key, vec![value])),
        }
    }
    groups
}
