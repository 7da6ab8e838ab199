//! The faults, as edits of one definition's text.

use std::ops::Range;

use insnfuzz_harness::generate::Dice;
use regex::Regex;

/// A line of a template: its mnemonic, and its operands.
const LINE: &str = r#"(?:"|\s|;)([a-z<][\w.<>%~:]*)\\t([^"\n;\\]+)"#;
const OPPOSITES: [(&str, &str); 8] = [
    ("sign_extend", "zero_extend"),
    ("sign_extract", "zero_extract"),
    ("ashiftrt", "lshiftrt"),
    ("sra", "srl"),
    ("sext", "zext"),
    ("w\\t", "\\t"),
    ("u\\t", "\\t"),
    ("<u>", ""),
];

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Swap,
    Mnemonic,
    Extension,
    Mask,
}

fn groups(pattern: &str, text: &str, within: Range<usize>, group: usize) -> Vec<Range<usize>> {
    let (pattern, start) = (Regex::new(pattern).expect("it is valid"), within.start);
    pattern
        .captures_iter(&text[within])
        .filter_map(|found| found.get(group))
        .map(|found| start + found.start()..start + found.end())
        .collect()
}

fn one<T: Clone>(choices: &[T], dice: &mut Dice) -> Option<T> {
    choices.get(dice.below(choices.len())).cloned()
}

/// What follows a split's condition, up to any attributes.
fn replacement(text: &str) -> Option<Range<usize>> {
    let end = groups(r"\[\(set[_ ]\(?attr", text, 0..text.len(), 0)
        .first()
        .map_or(text.len(), |attributes| attributes.start);
    Some(groups(r"\n {1,3}(\[\()", text, 0..end, 1).get(1)?.start..end)
}

impl Fault {
    pub const ALL: [Fault; 4] = [Fault::Swap, Fault::Mnemonic, Fault::Extension, Fault::Mask];

    /// The definition with the fault. `port` is the text of all definitions, for other mnemonics.
    pub fn alter(self, text: &str, port: &str, dice: &mut Dice) -> Option<String> {
        let (split, line) = (replacement(text), one(&groups(LINE, text, 0..text.len(), 0), dice));
        let (is_split, part) = (split.is_some(), split.or(line)?);
        let edits = match self {
            Fault::Swap => {
                let numbers =
                    groups(if is_split { r"match_dup (\d)" } else { r"%[a-zA-Z]?(\d)" }, text, part, 1);
                let [a, b] = one(&numbers.windows(2).collect::<Vec<_>>(), dice)? else { return None };
                vec![(b.clone(), text[a.clone()].to_owned()), (a.clone(), text[b.clone()].to_owned())]
            }
            Fault::Mnemonic if is_split => {
                let codes = ["plus", "minus", "and", "ior", "xor", "ashift"];
                vec![(
                    one(&groups(&format!(r"\(({}):", codes.join("|")), text, part, 1), dice)?,
                    dice.pick(&codes).into(),
                )]
            }
            Fault::Mnemonic => {
                let [mnemonic, operands] = [1, 2].map(|group| groups(LINE, text, part.clone(), group).pop());
                let (own, operands) = (&text[mnemonic.clone()?], &text[operands?]);
                // One that the assembler would refuse is too easy, so it has the same operands and registers.
                let is_like = |other: &&str| {
                    other.starts_with('f') == own.starts_with('f') && other.matches('<').count() == 0
                };
                let (pattern, float) = (Regex::new(LINE).ok()?, Regex::new(r"^f\w+\.<fmt>$").ok()?);
                let others = pattern
                    .captures_iter(port)
                    .filter(|found| &found[2] == operands)
                    .filter_map(|found| found.get(1));
                let others: Vec<&str> = others
                    .map(|other| other.as_str())
                    .filter(|other| if float.is_match(own) { float.is_match(other) } else { is_like(other) })
                    .collect();
                vec![(mnemonic?, one(&others, dice)?.into())]
            }
            Fault::Extension => {
                let both_ways = OPPOSITES
                    .into_iter()
                    .flat_map(|(a, b)| [(a, b), (b, a)])
                    .filter(|(old, _)| old.len() > 2);
                let found = both_ways.flat_map(|(old, new)| {
                    groups(&regex::escape(old), text, part.clone(), 0)
                        .into_iter()
                        .map(move |range| (range, new.to_owned()))
                });
                vec![one(&found.collect::<Vec<_>>(), dice)?]
            }
            Fault::Mask => {
                let number = one(
                    &groups(r"(?:const_int |GEN_INT \(|[,<>&-] ?)(0x[0-9a-f]+|\d+)\b", text, part, 1),
                    dice,
                )?;
                // A split that does all its work in C++ has a number in place of a replacement.
                let digits = Some(&text[number.clone()])
                    .filter(|_| !text[..number.start].ends_with("[(const_int "))?;
                let value = digits
                    .strip_prefix("0x")
                    .map_or(digits.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok())?;
                vec![(number, (value ^ 1 << dice.below(value.max(1).ilog2() as usize + 1)).to_string())]
            }
        };
        let mut altered = text.to_owned();
        edits.into_iter().for_each(|(range, new)| altered.replace_range(range, &new));
        (altered != text).then_some(altered)
    }
}
