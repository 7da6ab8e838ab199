//! Target hooks: which function serves each, and what it answers.

mod call;
mod check;
mod signature;

use std::path::Path;

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_backend::runtime::{Body, Hook};
use serde::Serialize;

pub use call::{Callable, Called};
pub use check::check;
pub use signature::Kind;

#[derive(Serialize)]
pub struct Choice {
    /// As a member of `targetm`.
    pub hook: String,
    pub r#macro: String,
    pub signature: String,
    /// The function's name, or the text of the value for a hook that is no function; `None` for a null pointer.
    pub function: Option<String>,
    pub is_default: bool,
    pub default: String,
    /// Of the function.
    pub source: Option<String>,
    /// Of the entry in `target.def`.
    pub declared: String,
}

/// Whether `name` is the hook's macro, its member of `targetm` or the last part of that, in any case.
pub fn is_named(hook: &Hook, name: &str) -> bool {
    let name = name.strip_prefix("targetm.").unwrap_or(name);
    let (short, member) = (hook.macro_name.trim_start_matches("TARGET_"), hook.path.rsplit('.').next());
    [&hook.macro_name, short, &hook.path, member.unwrap_or("")]
        .iter()
        .any(|known| known.eq_ignore_ascii_case(name))
}

/// What the port chooses for each hook that is `wanted`.
pub fn choices(engine: &mut Engine, wanted: impl Fn(&Hook) -> bool) -> Result<Vec<Choice>> {
    let port = engine.port.clone();
    let expansion = port.cxx.fragment(
        "const char * (int i)",
        Body::Expression,
        "__chosen_hooks[i]",
        Path::new("<engine>"),
        1,
    );
    let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut choices = Vec::new();
    for (index, hook) in (0..).zip(port.cxx.hooks()).filter(|(_, hook)| wanted(hook)) {
        engine.begin_query();
        let chosen = engine.run(expansion, &[index]).and_then(|address| engine.c_string(address))?;
        let default = one_line(&hook.default);
        let chosen = if chosen == hook.macro_name { default.clone() } else { chosen };
        let is_null =
            |text: &str| matches!(text, "NULL" | "nullptr") || (hook.parameters.is_some() && text == "0");
        let function = (!is_null(&chosen)).then(|| chosen.trim_start_matches(['&', ' ']).to_owned());
        choices.push(Choice {
            signature: one_line(&match &hook.parameters {
                Some(parameters) => format!("{} ({})", hook.result, parameters.join(", ")),
                None => hook.result.clone(),
            }),
            is_default: chosen == default || (is_null(&chosen) && is_null(&default)),
            source: function
                .as_ref()
                .filter(|_| hook.parameters.is_some())
                .and_then(|name| port.cxx.definition(name)),
            function,
            default,
            declared: format!("gcc/target.def:{}", hook.line),
            hook: hook.path,
            r#macro: hook.macro_name,
        });
    }
    Ok(choices)
}
