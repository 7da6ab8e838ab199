//! `targetm`, made from `target.def`. Each hook is a static member, so only those that are used are ever
//! compiled, and a call through one can be inlined.

use std::fmt::Write;

/// The text that defines `gcc_target`, to be read where the port's `TARGET_*` macros are all defined.
pub(super) fn target_structure(definitions: &str) -> String {
    let (mut text, mut prefix, mut rest) = (String::new(), "TARGET_", definitions);
    while let Some((line, next)) = rest.split_once('\n') {
        let word = line.split([' ', '(', '\r']).next().unwrap_or("");
        if let Some(quoted) = line.strip_prefix("#define HOOK_PREFIX ") {
            prefix = quoted.trim().trim_matches('"');
        } else if word.starts_with("DEFHOOK") || word.starts_with("HOOK_VECTOR") {
            match (word, &arguments(rest)[..]) {
                ("HOOK_VECTOR", [_, name]) => _ = writeln!(text, "struct {name} {{"),
                ("HOOK_VECTOR_END", [name]) if name == "C90_EMPTY_HACK" => text += "};\n",
                ("HOOK_VECTOR_END", [name]) => _ = writeln!(text, "}} static {name};"),
                ("DEFHOOKPOD", [name, _, ty, default]) => {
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

/// The arguments of the first macro call in `text`, without comments, each on one line.
fn arguments(text: &str) -> Vec<String> {
    let (mut arguments, mut current, mut depth) = (Vec::new(), String::new(), 0);
    let mut rest = text.split_once('(').map_or("", |(_, rest)| rest);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '/' if rest.starts_with("/*") => {
                rest = rest.split_once("*/").map_or("", |(_, rest)| rest);
                continue;
            }
            '"' => string_length(rest),
            _ => first.len_utf8(),
        };
        match first {
            ',' | ')' if depth == 0 => arguments.push(std::mem::take(&mut current).trim().to_owned()),
            '\n' | '\r' => current.push(' '),
            _ => current += &rest[..length],
        }
        depth += i32::from(first == '(') - i32::from(first == ')');
        rest = if depth < 0 { "" } else { &rest[length..] };
    }
    arguments
}

fn string_length(text: &str) -> usize {
    let mut escaped = false;
    let close = text.bytes().skip(1).position(|byte| {
        !std::mem::replace(&mut escaped, false) && {
            escaped = byte == b'\\';
            byte == b'"'
        }
    });
    close.map_or(text.len(), |at| at + 2)
}
