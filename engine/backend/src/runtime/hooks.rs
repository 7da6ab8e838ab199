//! `targetm`, made from `target.def`. Each hook is a static member, so only those that are used are ever
//! compiled, and a call through one can be inlined.

use std::fmt::Write;

use super::macro_calls::{arguments, macro_calls};

/// An entry of `target.def`.
#[derive(Clone, Debug)]
pub struct Hook {
    /// As a member of `targetm`, such as `calls.function_arg`.
    pub path: String,
    /// The macro with which a port chooses it, such as `TARGET_FUNCTION_ARG`.
    pub macro_name: String,
    /// The type of the result, or of the hook itself if it is no function.
    pub result: String,
    /// Their declarations; `None` if the hook is no function.
    pub parameters: Option<Vec<String>>,
    pub default: String,
    pub line: usize,
}

enum Item {
    Hook(Hook),
    Open(String),
    Close(String),
}

/// The name that closes the outermost structure.
const END: &str = "C90_EMPTY_HACK";

fn items(definitions: &str) -> Vec<Item> {
    let (mut items, mut prefix, mut rest, mut number) = (Vec::new(), "TARGET_", definitions, 0);
    while let Some((line, next)) = rest.split_once('\n') {
        number += 1;
        let word = line.split([' ', '(', '\r']).next().unwrap_or("");
        let hook = |name: &String, result: &String, parameters, default: &String| {
            Item::Hook(Hook {
                path: name.clone(),
                macro_name: format!("{prefix}{}", name.to_ascii_uppercase()),
                result: result.clone(),
                parameters,
                default: default.clone(),
                line: number,
            })
        };
        if word.starts_with("DEFHOOK") || word.starts_with("HOOK_VECTOR") {
            items.extend(match (word, &arguments(rest)[..]) {
                ("HOOK_VECTOR", [_, name]) => Some(Item::Open(name.clone())),
                ("HOOK_VECTOR_END", [name]) => Some(Item::Close(name.clone())),
                ("DEFHOOKPOD", [name, _, ty, default]) | ("DEFHOOKPODX", [name, ty, default]) => {
                    Some(hook(name, ty, None, default))
                }
                (_, [name, _, ty, parameters, default]) => {
                    let mut parameters = arguments(parameters);
                    parameters.retain(|parameter| !matches!(parameter.as_str(), "" | "void"));
                    Some(hook(name, ty, Some(parameters), default))
                }
                _ => None,
            });
        } else if let Some(quoted) = line.strip_prefix("#define HOOK_PREFIX ") {
            prefix = quoted.trim().trim_matches('"');
        }
        rest = next;
    }
    items
}

pub(super) fn hooks(definitions: &str) -> Vec<Hook> {
    let (mut hooks, mut starts) = (Vec::<Hook>::new(), Vec::new());
    for item in items(definitions) {
        match item {
            Item::Hook(hook) => hooks.push(hook),
            Item::Open(_) => starts.push(hooks.len()),
            Item::Close(name) if name == END => {}
            Item::Close(name) => {
                let members = hooks.iter_mut().skip(starts.pop().unwrap_or(0));
                members.for_each(|hook| hook.path = format!("{name}.{}", hook.path));
            }
        }
    }
    hooks
}

/// The text that defines `gcc_target`, to be read where the port's `TARGET_*` macros are all defined.
pub(super) fn target_structure(definitions: &str, insns: &str) -> String {
    let (mut text, mut choices) = (String::new(), String::new());
    for item in items(definitions) {
        match item {
            Item::Open(name) => _ = writeln!(text, "struct {name} {{"),
            Item::Close(name) if name == END => text += &(pattern_hooks(insns) + "};\n"),
            Item::Close(name) => _ = writeln!(text, "}} static {name};"),
            Item::Hook(Hook { path, macro_name: chosen, result, parameters, default, .. }) => {
                let declaration = match parameters {
                    Some(parameters) => format!("{result} (*const {path}) ({})", parameters.join(", ")),
                    None => format!("{result} const {path}"),
                };
                _ = writeln!(
                    text,
                    "static {declaration} =\n#ifdef {chosen}\n{chosen};\n#else\n{default};\n#endif"
                );
                _ = write!(choices, "__CHOICE ({chosen}), ");
            }
        }
    }
    // A macro that is not defined comes out as its own name.
    text + &format!(
        "#define __TEXT(...) #__VA_ARGS__\n#define __CHOICE(...) __TEXT (__VA_ARGS__)\n\
         const char *const __chosen_hooks[] = {{ {choices} }};\n"
    )
}

/// The hooks for the standard patterns of `target-insns.def`.
fn pattern_hooks(insns: &str) -> String {
    let mut text = String::new();
    for (_, arguments) in macro_calls(insns, "DEF_TARGET_INSN") {
        let [name, parameters] = &arguments[..] else { continue };
        let passed = parameters
            .trim_matches(['(', ')'])
            .split(',')
            .filter_map(|parameter| parameter.trim().strip_prefix("rtx "));
        let passed = passed.collect::<Vec<_>>().join(", ");
        _ = writeln!(
            text,
            "static const insn_code code_for_{name} = __code_for (\"{name}\");\n\
             static bool have_{name} () {{ return __have (code_for_{name}); }}\n\
             static rtx_insn *gen_{name} {parameters} {{ return __as_insns (insn_data[code_for_{name}].genfun ({passed})); }}"
        );
    }
    text
}
