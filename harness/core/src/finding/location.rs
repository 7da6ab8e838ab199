//! Places in a GCC tree.

use std::fmt;

use insnfuzz_backend::Port;
use insnfuzz_md::Span;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    /// From the root of the tree, as in `gcc/config/riscv/riscv.md`.
    pub file: String,
    pub line: u32,
}

impl Location {
    /// Reads `file:line`.
    pub fn parse(place: &str) -> Option<Location> {
        let (file, line) = place.rsplit_once(':')?;
        Some(Location { file: file.into(), line: line.parse().ok()? })
    }

    pub fn of_span(port: &Port, span: Span) -> Location {
        let path = port.md.files.path(span);
        Location {
            file: path.strip_prefix(&port.root).unwrap_or(path).display().to_string(),
            line: span.line,
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Words for a `file:line` that stay the same when lines are added above it. Any other name is returned as it is,
/// so this also serves for the name of a pattern, which is its place if it has no other.
pub fn anchor(port: &Port, place: &str) -> String {
    let Some(Location { file, line }) = Location::parse(place) else { return place.into() };
    let described = port.md.files.iter().find(|source| source.path.ends_with(&file));
    let path = described.map_or_else(|| port.root.join(&file), |source| source.path.clone());
    let words = crate::stored::read_text(&path).ok().and_then(|text| words_of_line(&text, line));
    words.unwrap_or_else(|| place.into())
}

/// The name of the definition around a line, and the line's text.
fn words_of_line(text: &str, line: u32) -> Option<String> {
    let lines: Vec<&str> = text.lines().collect();
    let index = (line as usize).checked_sub(1).filter(|&index| index < lines.len())?;
    let opens_definition = |line: &&str| {
        line.starts_with("(define_") || line.starts_with(|c: char| c.is_alphabetic()) && line.contains('(')
    };
    let start = lines[..=index].iter().rposition(opens_definition).unwrap_or(index);
    let heading = match lines[start].strip_prefix("(define_").map(|rest| rest.split('"').nth(1)) {
        Some(Some(name)) if !name.is_empty() => name.into(),
        // A definition without a name is known by its text.
        Some(_) => lines[start..].iter().take_while(|line| !line.trim().is_empty()).copied().collect(),
        None => lines[start].split('(').next().unwrap_or_default().to_owned(),
    };
    Some(format!("{heading}:{}", lines[index]).split_whitespace().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_known_by_its_text_and_its_definition() {
        let text = "int\nf (rtx x)\n{\n  return INTVAL (x);\n}\nint\ng (rtx x)\n{\n  return INTVAL (x);\n}\n";
        assert_eq!(words_of_line(text, 4).unwrap(), "f:returnINTVAL(x);");
        assert_eq!(words_of_line(text, 9).unwrap(), "g:returnINTVAL(x);");
        assert_eq!(words_of_line(&format!("/* New.  */\n\n{text}"), 6), words_of_line(text, 4));
        let splits = "(define_split\n  [(a)])\n\n(define_split\n  [(b)])\n";
        assert_ne!(words_of_line(splits, 1), words_of_line(splits, 4));
        assert_eq!(words_of_line(text, 0).or(words_of_line(text, 99)), None);
    }
}
