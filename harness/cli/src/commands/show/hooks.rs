//! `insnfuzz show hooks`.

use anyhow::{Result, bail};
use insnfuzz_backend::Engine;
use insnfuzz_backend::runtime::Hook;
use insnfuzz_inspect::hooks::{Callable, Called, Choice, Kind, choices, is_named};
use insnfuzz_rtl::{Outcome, Phase};
use serde_json::{Value, json};

use super::unknown;
use crate::commands::Finished;
use crate::commands::answer::failure;
use crate::commands::optab::mode_named;
use crate::console::{Console, Style};

/// All hooks, or those that `name` can mean. The macro's name is the most exact.
pub fn named(engine: &Engine, name: Option<&str>) -> Result<Vec<Hook>> {
    let all = engine.port.cxx.hooks();
    let Some(name) = name else { return Ok(all) };
    let those =
        |test: &dyn Fn(&Hook) -> bool| all.iter().filter(|hook| test(hook)).cloned().collect::<Vec<_>>();
    let found =
        [those(&|hook| hook.macro_name == name || hook.path == name), those(&|hook| is_named(hook, name))];
    found.into_iter().find(|found| !found.is_empty()).ok_or_else(|| {
        let known = all.iter().flat_map(|hook| [hook.macro_name.as_str(), hook.path.as_str()]);
        unknown("hook", name, known, "hooks")
    })
}

pub fn list(engine: &mut Engine, name: Option<&str>, console: &Console) -> Result<()> {
    let chosen = named(engine, name)?;
    for choice in choices(engine, |hook| name.is_none() || chosen.iter().any(|one| one.path == hook.path))? {
        let Choice { hook, signature, default, declared, .. } = &choice;
        let details = || {
            format!(
                "\n    targetm.{hook}: {signature}\n    default: {default}  {}",
                console.paint(Style::Faint, declared)
            )
        };
        console.result(
            || json!(choice),
            || summary(&choice, console) + &name.map(|_| details()).unwrap_or_default(),
        )?;
    }
    Ok(())
}

fn summary(choice: &Choice, console: &Console) -> String {
    let function = choice.function.as_deref().unwrap_or("NULL");
    let function = if choice.is_default {
        format!("default: {function}")
    } else {
        console.paint(Style::Strong, function)
    };
    let source = choice.source.as_ref().map(|source| format!("  {}", console.paint(Style::Faint, source)));
    format!("{:48} {function}{}", choice.r#macro, source.unwrap_or_default())
}

pub fn call(
    engine: &mut Engine,
    name: Option<&str>,
    texts: &[String],
    phase: Phase,
    console: &Console,
) -> Result<Finished> {
    let hook = match &named(engine, name)?[..] {
        [hook] => hook.clone(),
        several => bail!(
            "say which: {}",
            several.iter().map(|hook| hook.macro_name.as_str()).collect::<Vec<_>>().join(", ")
        ),
    };
    let choice = choices(engine, |other| other.path == hook.path)?.remove(0);
    if choice.function.is_none() {
        bail!("{} is null in this port", hook.macro_name);
    }
    let callable = Callable::new(engine, &hook)?;
    let arguments =
        callable.read_arguments(engine, texts, |engine, name| mode_named(engine.rtl.modes(), name))?;
    callable.prepare(engine, phase)?;
    let (result, events) = engine.traced(|engine| callable.run(engine, &arguments));
    let called = result.and_then(|result| callable.describe(engine, &result));
    let answer = engine.answer_of(called.map_or_else(|fault| fault.into_outcome(None), Outcome::Done));
    let trace = insnfuzz_explain::trace_text(engine, &events, console.colour && !console.json);
    let failed = failure(&answer.outcome);
    let undefined = answer.undefined.map(|crash| format!("{}: {}", crash.place, crash.message));
    let called = if let Outcome::Done(called) = answer.outcome { called } else { Called::default() };
    let row = || {
        json!({
            "hook": hook.path, "macro": hook.macro_name, "function": choice.function, "source": choice.source,
            "status": failed.as_ref().map_or(json!("done"), |(status, _)| json!(status)),
            "reason": failed.as_ref().map(|(_, reason)| reason),
            "result": result_value(&called),
            "stored": called.stored.iter().cloned().collect::<std::collections::BTreeMap<_, _>>(),
            "emitted": called.emitted, "printed": called.printed, "trace": trace,
            "assumed": answer.assumed, "undefined": undefined,
        })
    };
    let text = || {
        let mut lines = vec![summary(&choice, console)];
        lines.extend((!trace.is_empty()).then(|| format!("\n{trace}\n")));
        lines.extend(called.emitted.iter().map(|insn| format!("emits {insn}")));
        lines.extend((!called.printed.is_empty()).then(|| format!("prints {:?}", called.printed)));
        lines.extend(called.stored.iter().map(|(name, value)| format!("sets {name} to {value}")));
        lines.extend((!answer.assumed.is_empty()).then(|| format!("assumes: {}", answer.assumed.join(", "))));
        lines.extend(undefined.iter().map(|what| format!("undefined behaviour: {what}")));
        lines.push(match &failed {
            Some((_, reason)) => format!("{}: {reason}", console.paint(Style::Bad, "no answer")),
            None => format!("returns {}", console.paint(Style::Strong, &called.result)),
        });
        lines.join("\n")
    };
    console.result(row, text)?;
    Ok(if failed.is_some() { Finished::Found } else { Finished::Clean })
}

fn result_value(called: &Called) -> Value {
    match called.kind {
        None | Some(Kind::Void) => Value::Null,
        Some(Kind::Truth) => json!(called.number != 0),
        Some(Kind::Integer { signed: false, .. }) => json!(called.number as u64),
        Some(Kind::Integer { .. } | Kind::Enumerator | Kind::Poly) => json!(called.number),
        Some(_) => json!(called.result),
    }
}
