//! Assembly that GCC wrote with `-dp`, which names the pattern on the first line of each insn.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// The comment that `-dp` adds: `# 12 [c=4 l=4]  *movdi_64bit/1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Annotation<'a> {
    pub uid: u32,
    pub length: Option<i32>,
    pub pattern: &'a str,
    pub alternative: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    /// Without the annotation and the line's end.
    pub text: &'a str,
    pub annotation: Option<Annotation<'a>>,
}

pub struct Listing<'a> {
    lines: Vec<Line<'a>>,
    functions: HashMap<&'a str, Range<usize>>,
}

impl<'a> Line<'a> {
    pub fn parse(line: &'a str) -> Line<'a> {
        static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^\t\S+ +([0-9]+)\t\[c=-?[0-9]+(?: l=(-?[0-9]+))?\]  (\S+?)(?:/([0-9]+))?$")
                .expect("a valid expression")
        });
        let annotated = || {
            let start = line[..line.rfind("\t[c=")?].rfind('\t')?;
            let parts = COMMENT.captures(&line[start..])?;
            let annotation = Annotation {
                uid: parts[1].parse().ok()?,
                length: parts.get(2).and_then(|length| length.as_str().parse().ok()),
                pattern: parts.get(3)?.as_str(),
                alternative: parts.get(4).map_or(Some(0), |number| number.as_str().parse().ok())?,
            };
            Some(Line { text: &line[..start], annotation: Some(annotation) })
        };
        let line = annotated().unwrap_or(Line { text: line, annotation: None });
        // `-dp` pads a short template with a tab.
        Line { text: line.text.strip_suffix('\t').unwrap_or(line.text), ..line }
    }

    /// Neither a label, a directive nor a comment.
    pub fn is_instruction(&self) -> bool {
        self.text.strip_prefix('\t').is_some_and(|text| text.starts_with(|c: char| c.is_ascii_alphabetic()))
    }
}

impl<'a> Listing<'a> {
    pub fn parse(text: &'a str) -> Listing<'a> {
        let lines: Vec<_> = text.lines().map(Line::parse).collect();
        let (mut labels, mut functions) = (HashMap::new(), HashMap::new());
        for (index, line) in lines.iter().enumerate() {
            if let Some(label) = line.text.strip_suffix(':') {
                labels.insert(label, index);
            } else if let Some((name, _)) =
                line.text.strip_prefix("\t.size\t").and_then(|size| size.split_once(','))
                && let Some(&start) = labels.get(name)
            {
                functions.insert(name, start + 1..index);
            }
        }
        Listing { lines, functions }
    }

    pub fn has_annotations(&self) -> bool {
        self.lines.iter().any(|line| line.annotation.is_some())
    }

    /// The lines between a function's label and its `.size`.
    pub fn function(&self, assembler_name: &str) -> Option<&[Line<'a>]> {
        // A star marks a name that the program chose with `asm`.
        Some(&self.lines[self.functions.get(assembler_name.trim_start_matches('*'))?.clone()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn annotations_are_split_from_the_text() {
        let text = "f:\r\n\tli\ta0,1\t\t# 9\t[c=4 l=4]  *movdi_64bit/1\r\n\tret\t// 17\t[c=0]  *a.md:7\r\n\t.size\tf, .-f\r\n";
        let listing = Listing::parse(text);
        let [first, second] = listing.function("*f").unwrap() else { panic!("expected two lines") };
        assert_eq!(first.text, "\tli\ta0,1");
        assert_eq!(
            first.annotation,
            Some(Annotation { uid: 9, length: Some(4), pattern: "*movdi_64bit", alternative: 1 })
        );
        assert_eq!(
            second.annotation,
            Some(Annotation { uid: 17, length: None, pattern: "*a.md:7", alternative: 0 })
        );
        assert!(listing.function("g").is_none());
    }
}
