//! What the real assembler says about many insns at once.

use std::collections::BTreeMap;

use anyhow::Result;
use insnfuzz_oracle::Stock;
use insnfuzz_oracle::assembly::Line;

/// An error without its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Complaint(pub String);

impl Complaint {
    /// The assembler knows no such instruction, under any extension.
    pub fn is_unknown_mnemonic(&self) -> bool {
        ["unrecognized opcode", "no such instruction", "unknown mnemonic", "bad instruction"]
            .iter()
            .any(|words| self.0.contains(words))
            && self.missing_extension().is_none()
    }

    /// Without the instruction and the numbers.
    pub fn sort(&self) -> String {
        let is_number = |word: &&str| {
            word.contains(|c: char| c.is_ascii_digit())
                || word.len() > 5 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let words = self.0.split(['`', '\'', '(']).next().unwrap_or_default().split_whitespace();
        words.filter(|word| !is_number(word)).collect::<Vec<_>>().join(" ")
    }

    /// It is about an address or a number, which many instructions could have had.
    pub fn is_about_operand(&self) -> bool {
        let quoted = self.0.split(['`', '\'']).nth(1);
        self.0.contains("out of range")
            || !quoted.is_some_and(|quoted| quoted.starts_with(|c: char| c.is_ascii_alphabetic()))
    }

    /// It quotes an instruction whose last operand is a number.
    pub fn quotes_immediate(&self) -> bool {
        let quoted = self.0.split(['`', '\'']).nth(1).unwrap_or_default();
        quoted.rsplit([',', ' ']).next().is_some_and(|last| last.parse::<i128>().is_ok())
    }

    /// The start of an unknown mnemonic that has a dot, such as a vendor's prefix.
    pub fn unknown_family(&self) -> Option<&str> {
        let mnemonic = self.0.split(['`', '\'']).nth(1)?.split(' ').next()?;
        mnemonic.split_once('.').filter(|_| self.is_unknown_mnemonic()).map(|(start, _)| start)
    }

    /// The assembler knows the instruction, but not for this processor.
    pub fn is_about_availability(&self) -> bool {
        ["does not support", "not supported", "only supported"].iter().any(|words| self.0.contains(words))
    }

    /// What the assembler says that the instruction needs.
    pub fn missing_extension(&self) -> Option<&str> {
        self.0.split_once(", extension ").map(|(_, rest)| rest.trim_end_matches(" required"))
    }
}

/// By the index of the text.
pub fn complaints_about_insns(stock: Stock, texts: &[&str]) -> Result<BTreeMap<usize, Complaint>> {
    let refusals = stock.refusals(&stock.directives()?, texts)?;
    Ok(refusals.into_iter().map(|(index, message)| (index, Complaint(message))).collect())
}

/// For `-dp` assembly: by the function, its first complaint and the pattern that printed the line.
pub fn complaints_about_functions(
    stock: Stock,
    assembly: &str,
) -> Result<BTreeMap<String, (Complaint, String)>> {
    let (mut complaints, mut found) = (stock.complaints(assembly)?, BTreeMap::new());
    let (mut function, mut pattern) = ("", "");
    for (index, line) in
        assembly.lines().enumerate().take(complaints.keys().next_back().map_or(0, |last| last + 1))
    {
        if let Some(label) = line.strip_suffix(':').filter(|label| label.starts_with('f')) {
            (function, pattern) = (label.split('.').next().unwrap_or(label), "");
        }
        pattern = Line::parse(line).annotation.map_or(pattern, |annotation| annotation.pattern);
        if let Some(complaint) = complaints.remove(&index) {
            found.entry(function.to_owned()).or_insert((Complaint(complaint), pattern.to_owned()));
        }
    }
    Ok(found)
}
