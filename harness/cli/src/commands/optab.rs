//! `insnfuzz optab`: which pattern serves an operation, and why one is off.

use anyhow::{Context, Result, bail, ensure};
use insnfuzz_backend::{Engine, OptabId, Optabs};
use insnfuzz_harness::session::Workspace;
use insnfuzz_rtl::{Mode, Modes, Outcome};
use serde::Serialize;
use serde_json::json;

use super::Finished;
use super::answer::failure;
use crate::console::{Console, Style};
use crate::options::{GccFlags, Options};

#[derive(clap::Args)]
pub struct Args {
    /// As optabs.def names it, such as mov, smul or sext [default: every entry that has a pattern]
    name: Option<String>,
    /// For a conversion, pairs of the mode to convert to and the mode to convert from [default: all that it has]
    modes: Vec<String>,
    #[command(flatten)]
    gcc_flags: GccFlags,
}

#[derive(Serialize)]
struct Row {
    optab: String,
    modes: Vec<String>,
    pattern: Option<String>,
    source: Option<String>,
    libcall: Option<String>,
    /// The pattern that has the name for this, and whose condition is false.
    disabled: Option<Disabled>,
    /// Where there is no pattern: the first wider mode that has one.
    widened: Option<Widened>,
    /// Why the engine has no answer.
    reason: Option<String>,
}

#[derive(Serialize)]
struct Disabled {
    pattern: String,
    condition: String,
    source: String,
}

#[derive(Serialize)]
struct Widened {
    mode: String,
    pattern: String,
}

/// Also takes the start of its patterns' names, such as `mul` for `smul`.
pub fn optab_named(optabs: &Optabs, name: &str) -> Result<OptabId> {
    let name = name.strip_suffix("_optab").unwrap_or(name);
    let has_stem = |&id: &OptabId| {
        let optab = optabs.get(id);
        optab.code.is_some()
            && optab.pattern.as_ref().is_some_and(|form| form.split('$').next() == Some(name))
    };
    let all = || (0..).map(OptabId).take(optabs.all().len());
    if let Some(id) = optabs.named(name).or_else(|| all().find(has_stem)) {
        return Ok(id);
    }
    let is_near = |known: &&str| !name.is_empty() && (known.contains(name) || name.starts_with(known));
    let near: Vec<&str> =
        optabs.all().iter().map(|optab| optab.name.as_str()).filter(is_near).take(8).collect();
    match near[..] {
        [] => bail!("there is no optab `{name}`; `insnfuzz optab` lists those that have patterns"),
        _ => bail!("there is no optab `{name}`; did you mean {}?", near.join(", ")),
    }
}

/// `SI`, `si` or `SImode`.
pub fn mode_named(modes: &Modes, name: &str) -> Result<Mode> {
    let bare = name.strip_suffix("mode").unwrap_or(name);
    let in_any_case =
        || modes.iter().find(|(_, info)| info.name.eq_ignore_ascii_case(bare)).map(|(mode, _)| mode);
    modes.by_name(bare).or_else(in_any_case).with_context(|| {
        format!("this compiler has no mode `{name}`; `insnfuzz show modes` lists them, and a new one needs a rebuilt cc1")
    })
}

pub fn run(args: Args, options: &Options, console: &Console) -> Result<Finished> {
    let setup = options.setup(args.gcc_flags);
    let engine = &mut Workspace::open(&setup)?.engine(&setup.flags)?;
    let (port, modes) = (engine.port.clone(), engine.rtl.modes().clone());
    let optabs = port.optabs();
    let chosen = args.name.as_deref().map(|name| optab_named(optabs, name)).transpose()?;
    let named = args.modes.iter().map(|name| mode_named(&modes, name)).collect::<Result<Vec<_>>>()?;
    let mut lookups: Vec<(OptabId, [Mode; 2])> = Vec::new();
    match chosen {
        Some(optab) if !named.is_empty() && optabs.get(optab).is_conversion => {
            let (pairs, rest) = named.as_chunks();
            ensure!(
                rest.is_empty(),
                "`{}` converts, so it takes two modes: to and from",
                optabs.get(optab).name
            );
            lookups.extend(pairs.iter().map(|&pair| (optab, pair)));
        }
        Some(optab) if !named.is_empty() => {
            lookups.extend(named.iter().map(|&mode| (optab, [mode, Mode::VOID])))
        }
        _ => {
            let entries =
                optabs.entries().iter().filter(|entry| chosen.is_none_or(|optab| optab == entry.optab));
            lookups.extend(entries.map(|entry| (entry.optab, entry.modes)));
            lookups.extend(chosen.into_iter().flat_map(|optab| scalar_lookups(optabs, &modes, optab)));
            lookups.sort_by_key(|&(optab, modes)| (&optabs.get(optab).name, modes));
            lookups.dedup();
        }
    }
    let (mut finished, mut shown) = (Finished::Clean, 0);
    for (optab, pair) in lookups {
        let row = Row::new(engine, optabs, optab, pair)?;
        let says_something = row.pattern.is_some() || row.reason.is_some();
        let is_of_interest = chosen.is_some() && (row.disabled.is_some() || row.libcall.is_some());
        if says_something || is_of_interest || !named.is_empty() {
            finished = if row.reason.is_some() { Finished::Found } else { finished };
            shown += 1;
            console.result(|| json!(row), || row.for_people(console))?;
        }
    }
    if shown == 0 {
        console.note("the port has no pattern and no library function for this, in any mode");
    }
    Ok(finished)
}

/// The entries that can have a library function.
fn scalar_lookups(optabs: &Optabs, modes: &Modes, optab: OptabId) -> Vec<(OptabId, [Mode; 2])> {
    let is_number = |mode: &Mode| modes.class(*mode).is_scalar_int() || modes.class(*mode).is_scalar_float();
    let firsts: Vec<Mode> = modes.iter().map(|(mode, _)| mode).filter(is_number).collect();
    let seconds = if optabs.get(optab).is_conversion { &firsts[..] } else { &[Mode::VOID] };
    firsts.iter().flat_map(|&first| seconds.iter().map(move |&second| (optab, [first, second]))).collect()
}

/// For an entry that has no pattern, why.
pub fn why_off(engine: &mut Engine, optabs: &Optabs, optab: OptabId, modes: [Mode; 2]) -> Result<String> {
    let row = Row::new(engine, optabs, optab, modes)?;
    let reason = row
        .disabled
        .as_ref()
        .map(|off| format!(": {} needs `{}` ({})", off.pattern, off.condition, off.source));
    Ok(format!("no pattern serves {} {}{}", row.optab, row.modes.join(" "), reason.unwrap_or_default()))
}

impl Row {
    fn new(engine: &mut Engine, optabs: &Optabs, id: OptabId, pair: [Mode; 2]) -> Result<Row> {
        let (port, modes, optab) = (engine.port.clone(), engine.rtl.modes().clone(), optabs.get(id));
        let mut row = Row {
            optab: optab.name.clone(),
            modes: pair[..1 + usize::from(optab.is_conversion)]
                .iter()
                .map(|&mode| modes.name(mode).into())
                .collect(),
            pattern: None,
            source: None,
            libcall: None,
            disabled: None,
            widened: None,
            reason: None,
        };
        let handler = match engine.optab(id, pair).outcome {
            Outcome::Done(handler) => handler,
            other => return Ok(Row { reason: failure(&other).map(|(_, reason)| reason), ..row }),
        };
        row.libcall = handler.libcall;
        if let Some(icode) = handler.icode {
            row.pattern = Some(port.md.pattern_name(icode).into());
            row.source = Some(port.place(port.md.pattern(icode).span));
            return Ok(row);
        }
        if let Some(icode) = optabs.pattern(id, pair) {
            row.disabled = engine.false_clause(icode)?.map(|clause| Disabled {
                pattern: port.md.pattern_name(icode).into(),
                condition: port.md.pool[clause.text].split_whitespace().collect::<Vec<_>>().join(" "),
                source: port.place(clause.span),
            });
        }
        // Only arithmetic on scalars is done in a wider mode.
        let is_arithmetic = optab.code.is_some_and(|code| super::expand::arity(engine, code).is_some());
        if is_arithmetic && !optab.is_conversion && !modes.class(pair[0]).is_vector() {
            let describe = |(mode, icode)| Widened {
                mode: modes.name(mode).into(),
                pattern: port.md.pattern_name(icode).into(),
            };
            row.widened = engine.widened(id, pair[0])?.map(describe);
        }
        Ok(row)
    }

    fn for_people(&self, console: &Console) -> String {
        let head = format!("{:24}", format!("{} {} ", self.optab, self.modes.join(" ")));
        let mut text = match (&self.pattern, &self.source, &self.reason) {
            (Some(pattern), Some(source), _) => {
                return format!("{head}{pattern}  {}", console.paint(Style::Faint, source));
            }
            (.., Some(reason)) => {
                return format!("{head}{}: {reason}", console.paint(Style::Doubtful, "no answer"));
            }
            _ => format!("{head}{}", console.paint(Style::Doubtful, "no pattern")),
        };
        if let Some(Disabled { pattern, condition, source }) = &self.disabled {
            text += &format!(
                "\n    {pattern} is off: `{condition}` is false  {}",
                console.paint(Style::Faint, source)
            );
        }
        text.extend(
            self.widened
                .as_ref()
                .map(|Widened { mode, pattern }| format!("\n    in the wider mode {mode}: {pattern}")),
        );
        text.extend(self.libcall.as_ref().map(|name| format!("\n    library function: {name}")));
        text
    }
}
