//! GCC's `.opt` files, as far as they say which options there are and what each sets.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use crate::stored;

/// Tried for an option that takes any number.
const NUMBERS: [i64; 7] = [0, 1, 2, 3, 4, 8, 16];
/// Options with these properties are not for users, or are other names for others.
const UNUSABLE: [&str; 6] = ["Alias", "Driver", "Ignore", "Undocumented", "Warn", "WarnRemoved"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OptionRecord {
    /// As in `-mtune=`.
    pub name: String,
    /// The names in `Var`, `Mask` and `InverseMask`.
    pub variables: Vec<String>,
    /// Each way to write it: on and off, or with each value. None if its value is free text.
    pub spellings: Vec<String>,
}

/// The documented options of the `.opt` files in a folder.
pub fn read_folder(folder: &Path) -> Result<Vec<OptionRecord>> {
    let is_opt = |path: &&std::path::PathBuf| path.extension().is_some_and(|extension| extension == "opt");
    let texts: Result<Vec<_>> =
        stored::entries(folder)?.iter().filter(is_opt).map(|path| stored::read_text(path)).collect();
    Ok(parse(&texts?.join("\n\n")))
}

/// Records that are not understood are left out.
pub fn parse(text: &str) -> Vec<OptionRecord> {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.starts_with(';')).collect();
    let records =
        lines.split(|line| line.is_empty()).filter_map(|record| Some((*record.first()?, *record.get(1)?)));
    let records: Vec<(&str, &str)> = records.collect();
    let mut values = HashMap::<&str, Vec<&str>>::new();
    for (_, properties) in records.iter().filter(|(name, _)| *name == "EnumValue") {
        if let Some((name, value)) = argument(properties, "Enum").zip(argument(properties, "String")) {
            values.entry(name).or_default().push(value);
        }
    }
    records.iter().filter_map(|&(name, properties)| option(name, properties, &values)).collect()
}

fn option(name: &str, properties: &str, values: &HashMap<&str, Vec<&str>>) -> Option<OptionRecord> {
    let has = |wanted: &str| properties.split(' ').any(|word| word.split('(').next() == Some(wanted));
    if !name.starts_with(|c: char| c.is_ascii_lowercase() || c == '-') || UNUSABLE.into_iter().any(has) {
        return None;
    }
    let with = |value: &dyn std::fmt::Display| format!("-{name}{value}");
    let spellings = if let Some(name) = argument(properties, "Enum") {
        values.get(name).into_iter().flatten().map(|value| with(value)).collect()
    } else if has("UInteger") || has("Host_Wide_Int") {
        let ends = argument(properties, "IntegerRange").into_iter().flat_map(|range| range.split(','));
        let ends: Vec<i64> = ends.filter_map(|end| end.trim().parse().ok()).collect();
        let is_inside = |number: &i64| ends.len() != 2 || ends[0] < *number && *number < ends[1];
        ends.iter()
            .copied()
            .chain(NUMBERS.into_iter().filter(is_inside))
            .map(|number| with(&number))
            .collect()
    } else if has("Joined") || has("JoinedOrMissing") || has("Separate") {
        Vec::new()
    } else {
        let negated = name.strip_prefix(['m', 'f']).filter(|_| !has("RejectNegative"));
        [with(&"")].into_iter().chain(negated.map(|rest| format!("-{}no-{rest}", &name[..1]))).collect()
    };
    let variables = ["Var", "Mask", "InverseMask"].into_iter().filter_map(|name| argument(properties, name));
    let variables = variables.filter_map(|names| names.split(',').next()).map(String::from).collect();
    Some(OptionRecord { name: with(&""), variables, spellings })
}

/// What is in the brackets of a property such as `Var(x)`.
fn argument<'a>(properties: &'a str, name: &str) -> Option<&'a str> {
    let starts_word = |&(at, _): &(usize, &str)| at == 0 || properties[..at].ends_with(' ');
    let mut rests =
        properties.match_indices(name).filter(starts_word).map(|(at, _)| &properties[at + name.len()..]);
    rests.find_map(|rest| rest.strip_prefix('('))?.split(')').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_has_a_spelling_for_each_value() {
        let text = "; A comment.\n\nmfast\nTarget Mask(FAST)\nHelp.\n\nmsecret\nTarget Undocumented\n\n\
                    mmodel=\nTarget Joined Enum(model) Var(model)\n\nEnumValue\nEnum(model) String(tiny) Value(0)\n\n\
                    mcost=\r\nTarget Joined UInteger IntegerRange(1, 3)\r\n\r\nmcpu=\nTarget Joined Var(cpu)\n";
        let options = parse(text);
        let spellings: Vec<_> = options.iter().map(|option| option.spellings.join(" ")).collect();
        assert_eq!(spellings, ["-mfast -mno-fast", "-mmodel=tiny", "-mcost=1 -mcost=3 -mcost=2", ""]);
        assert_eq!(options[0].variables, ["FAST"]);
    }
}
