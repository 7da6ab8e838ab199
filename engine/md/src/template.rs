//! Output templates.

use crate::compact::Compact;
use crate::predicate::Cxx;
use crate::source::{Checked, Span};

/// How one alternative, or all of them, are printed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// The string as `output_asm_insn` gets it, with C's escapes resolved.
    Text(String),
    /// Statements that return such a string.
    Cxx(Cxx),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Template {
    Single(Output),
    /// An `@` template, or the compact syntax.
    PerAlternative(Vec<Output>),
}

impl Output {
    fn new(text: &str, span: Span) -> Self {
        match text.strip_prefix('*') {
            Some(statements) => Self::Cxx(Cxx { text: statements.to_owned(), span }),
            None => Self::Text(unescape(text)),
        }
    }
}

impl Template {
    pub(crate) fn new(text: &str, span: Span) -> Checked<Self> {
        if let Some(compact) = Compact::parse(text, span)? {
            return Ok(Self::of_lines(
                compact.lines.iter().map(|line| (line.as_str(), span)).filter(|(line, _)| !line.is_empty()),
            ));
        }
        let Some(lines) = text.strip_prefix('@') else { return Ok(Self::Single(Output::new(text, span))) };
        let located =
            lines.split('\n').zip(span.line..).map(|(text, line)| (text.trim(), Span { line, ..span }));
        // Blank lines are no alternatives, except that white space after the last newline is an empty one.
        let last = lines.rsplit_once('\n').filter(|(_, last)| last.trim().is_empty()).map(|_| ("", span));
        Ok(Self::of_lines(located.filter(|(text, _)| !text.is_empty()).chain(last)))
    }

    fn of_lines<'a>(lines: impl Iterator<Item = (&'a str, Span)>) -> Self {
        Self::PerAlternative(lines.map(|(text, span)| Output::new(text, span)).collect())
    }

    pub fn outputs(&self) -> &[Output] {
        match self {
            Self::Single(output) => std::slice::from_ref(output),
            Self::PerAlternative(outputs) => outputs,
        }
    }
}

/// The value of `"text"` as a C string literal.
fn unescape(text: &str) -> String {
    let mut value = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find(['\\', '"']) {
        value.push_str(&rest[..at]);
        let quote = rest.as_bytes()[at] == b'"';
        rest = &rest[at + 1..];
        if quote {
            // The text is pasted between quotes, so a bare `""` joins two literals.
            continue;
        }
        let (radix, skip, most) = if rest.starts_with('x') { (16, 1, 2) } else { (8, 0, 3) };
        let digits = rest[skip..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        if let Ok(number) = u8::from_str_radix(&rest[skip..skip + digits], radix) {
            if number == 0 {
                return value;
            }
            value.push(number.into());
            rest = &rest[skip + digits..];
        } else if let Some(letter) = rest.chars().next() {
            rest = &rest[letter.len_utf8()..];
            value.extend(match letter {
                '\n' => None,
                'a' => Some('\x07'),
                'b' => Some('\x08'),
                'f' => Some('\x0c'),
                'n' => Some('\n'),
                'r' => Some('\r'),
                't' => Some('\t'),
                'v' => Some('\x0b'),
                other => Some(other),
            });
        }
    }
    value + rest
}
