//! `targetm`, made from `target.def`. Each hook is a static member, so only those that are used are ever
//! compiled, and a call through one can be inlined.

use std::fmt::Write;

use super::macro_calls::{arguments, macro_calls};

/// The text that defines `gcc_target`, to be read where the port's `TARGET_*` macros are all defined.
pub(super) fn target_structure(definitions: &str, insns: &str) -> String {
    let (mut text, mut prefix, mut rest) = (String::new(), "TARGET_", definitions);
    while let Some((line, next)) = rest.split_once('\n') {
        let word = line.split([' ', '(', '\r']).next().unwrap_or("");
        if let Some(quoted) = line.strip_prefix("#define HOOK_PREFIX ") {
            prefix = quoted.trim().trim_matches('"');
        } else if word.starts_with("DEFHOOK") || word.starts_with("HOOK_VECTOR") {
            match (word, &arguments(rest)[..]) {
                ("HOOK_VECTOR", [_, name]) => _ = writeln!(text, "struct {name} {{"),
                ("HOOK_VECTOR_END", [name]) if name == "C90_EMPTY_HACK" => {
                    text += &(pattern_hooks(insns) + "};\n")
                }
                ("HOOK_VECTOR_END", [name]) => _ = writeln!(text, "}} static {name};"),
                ("DEFHOOKPOD", [name, _, ty, default]) | ("DEFHOOKPODX", [name, ty, default]) => {
                    hook(&mut text, &format!("{ty} const {name}"), prefix, name, default)
                }
                (_, [name, _, ty, parameters, default]) => {
                    hook(&mut text, &format!("{ty} (*const {name}) {parameters}"), prefix, name, default);
                }
                _ => {}
            }
        }
        rest = next;
    }
    text
}

fn hook(text: &mut String, declaration: &str, prefix: &str, name: &str, default: &str) {
    let chosen = format!("{prefix}{}", name.to_ascii_uppercase());
    _ = writeln!(text, "static {declaration} =\n#ifdef {chosen}\n{chosen};\n#else\n{default};\n#endif");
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
