//! The compact syntax, `{@ [cons: =0, 1; attrs: type] [r, m; load] text ... }`, which lists each
//! alternative's constraints, attributes and template on one line.

use crate::limits;
use crate::source::{Checked, Span};

/// A compact template, taken apart into what the classic syntax would say.
pub(crate) struct Compact {
    pub constraints: Vec<(u8, String)>,
    /// Names with their comma-separated values.
    pub attributes: Vec<(String, String)>,
    /// One for each alternative; `*` starts C++.
    pub lines: Vec<String>,
}

/// A braced template reaches us behind a `*`.
pub(crate) const PREFIX: &str = "*{@";

/// Splits `[a, b; c] rest` into its sections and the rest.
fn bracket(text: &str, span: Span) -> Checked<(std::str::Split<'_, char>, &str)> {
    match text.trim_start().strip_prefix('[').and_then(|text| text.split_once(']')) {
        Some((inside, rest)) if !inside.contains('\n') => Ok((inside.split(';'), rest)),
        _ => span.refuse("each line of a compact template starts with a list in square brackets"),
    }
}

fn skip_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let closing = match text.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return text,
        };
        text = text[2..].split_once(closing).map_or("", |(_, rest)| rest);
    }
}

/// Adds one alternative to each column.
fn append<Key>(
    columns: &mut [(Key, String)],
    section: Option<&str>,
    number: usize,
    span: Span,
) -> Checked<()> {
    let cells: Vec<&str> = section.unwrap_or_default().split(',').collect();
    if section.is_none() || cells.len() != columns.len() {
        return span.refuse(format!(
            "alternative {number} does not have the {} entries of its heading",
            columns.len()
        ));
    }
    for ((_, column), cell) in columns.iter_mut().zip(cells) {
        column.extend(
            (number > 0).then_some(',').into_iter().chain(cell.chars().filter(|c| !c.is_whitespace())),
        );
    }
    Ok(())
}

impl Compact {
    pub fn parse(template: &str, span: Span) -> Checked<Option<Self>> {
        let Some(text) = template.strip_prefix(PREFIX) else { return Ok(None) };
        let (headings, mut text) = bracket(text.strip_suffix('}').unwrap_or(text), span)?;
        let mut compact = Self { constraints: Vec::new(), attributes: Vec::new(), lines: Vec::new() };
        for heading in headings.map(str::trim).filter(|heading| !heading.is_empty()) {
            compact.heading(heading, span)?;
        }
        loop {
            text = skip_comments(text);
            if text.is_empty() {
                return Ok(Some(compact));
            }
            let number = compact.lines.len();
            let (mut sections, rest) = bracket(text, span)?;
            if !compact.constraints.is_empty() {
                append(&mut compact.constraints, sections.next(), number, span)?;
            }
            if !compact.attributes.is_empty() {
                append(&mut compact.attributes, sections.next(), number, span)?;
            }
            let line;
            (line, text) = rest.split_once('\n').unwrap_or((rest, ""));
            let line = match (line.trim(), compact.lines.last()) {
                _ if number == limits::ALTERNATIVES => {
                    return span.refuse(format!("more than {number} alternatives"));
                }
                ("^", Some(previous)) => previous.clone(),
                ("^", None) => return span.refuse("`^` in the first alternative has nothing to repeat"),
                (line, _) => {
                    line.strip_prefix("<<").map_or(line.to_owned(), |cxx| format!("* return {}", cxx.trim()))
                }
            };
            compact.lines.push(line);
        }
    }

    fn heading(&mut self, heading: &str, span: Span) -> Checked<()> {
        if let Some(names) = heading.strip_prefix("attrs:") {
            self.attributes.extend(names.split(',').map(|name| (name.trim().to_owned(), String::new())));
            return Ok(());
        }
        let Some(operands) = heading.strip_prefix("cons:") else {
            return span.refuse("a compact template's heading has `cons:` and `attrs:`");
        };
        for operand in operands.split(',').map(str::trim) {
            let digits = operand.trim_start_matches(['=', '+', '%']);
            let Ok(number) = digits.parse() else {
                return span.refuse(format!("`{operand}` is not an operand number"));
            };
            self.constraints.push((number, operand[..operand.len() - digits.len()].to_owned()));
        }
        Ok(())
    }
}
