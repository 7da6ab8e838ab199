//! Reading `.def` files, which are lists of macro calls.

/// Each call that starts a line with `prefix`: the rest of the macro's name, and its arguments.
pub(crate) fn macro_calls<'a>(
    text: &'a str,
    prefix: &'a str,
) -> impl Iterator<Item = (&'a str, Vec<String>)> {
    let line_starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1));
    line_starts.filter_map(move |start| {
        let call = text[start..].strip_prefix(prefix)?;
        Some((call.split([' ', '(', '\r', '\n']).next()?, arguments(call)))
    })
}

/// The arguments of the first macro call in `text`, without comments, each on one line.
pub(super) fn arguments(text: &str) -> Vec<String> {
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
