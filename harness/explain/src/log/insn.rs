//! Cuts an insn out of a log, without knowing any port.

/// The largest real ones, constant vectors in a `parallel`, take a few thousand bytes.
pub const MAX_INSN_BYTES: usize = 256 << 10;

/// An insn as a log shows it. Its notes are left out, since old releases print them in other ways.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoggedInsn {
    /// `insn`, or for example `call_insn/j`.
    pub head: String,
    pub uid: Option<u32>,
    /// On one line.
    pub pattern: String,
    /// What the pattern would be if the log was wrapped in another way than it seems.
    pub other_reading: Option<String>,
    /// The pattern that the log names in braces.
    pub name: Option<String>,
}

impl LoggedInsn {
    /// For RTL that is a pattern alone.
    pub fn bare(pattern: &str) -> LoggedInsn {
        LoggedInsn { pattern: one_line(pattern), ..LoggedInsn::default() }
    }

    /// Reads the insn that `text` starts with, and says where its pattern ends. `None` if the text ends first.
    pub fn cut(text: &str) -> Option<(LoggedInsn, usize)> {
        let header = regex!(r"^\(\s*([a-z_]+(?:/[a-z])*)(?::\w+)?\s*(\d+|#)[\d\s#]*(?:[^\s()]+:\d+\s*)?\(")
            .captures(text)?;
        let start = header[0].len() - 1;
        let end = start + expression_length(&text[start..])?;
        let trailer = &text[end..text.floor_char_boundary(end + 400)];
        let name = regex!(r"^[^(){]*\{([^{}]+)\}")
            .captures(trailer)
            .map(|name| name[1].split_whitespace().collect());
        let (head, uid) = (header[1].to_owned(), header[2].parse().ok());
        Some((LoggedInsn { head, uid, name, ..LoggedInsn::bare(&text[start..end]) }, end))
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The length of the bracketed expression that `text` starts with.
pub(super) fn expression_length(text: &str) -> Option<usize> {
    let (bytes, mut depth, mut at) = (&text.as_bytes()[..text.len().min(MAX_INSN_BYTES)], 0_usize, 0);
    while let Some(found) = memchr::memchr2(b'(', b')', &bytes[at..]) {
        at += found + 1;
        match &bytes[at - 1..] {
            [b'(', b'"', rest @ ..] => at += memchr::memmem::find(rest, b"\")")? + 3,
            // The next insn starts, so this one was cut off.
            rest if depth > 0 && rest.starts_with(b"(insn ") => return None,
            [b'(', ..] => depth += 1,
            _ if depth <= 1 => return Some(at),
            _ => depth -= 1,
        }
    }
    None
}
