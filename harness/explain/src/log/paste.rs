//! Undoes what mail, terminals and build systems do to a log.

use std::borrow::Cow;

use regex::Regex;
use rustc_hash::FxHashMap;

/// No terminal is narrower.
const NARROWEST: usize = 30;
const LONGEST_PREFIX: usize = 100;
/// How many jobs with prefixes of their own are told apart.
const MAX_PREFIXES: usize = 16;

/// Prefixes as regular expressions, which are slow to compile and the same all through a log.
#[derive(Default)]
pub(super) struct Cleaner(FxHashMap<String, Option<Regex>>);

struct Line<'a> {
    text: &'a str,
    /// In characters and in bytes, with the prefix.
    widths: [usize; 2],
    /// It ended in a backslash.
    is_continued: bool,
    job: usize,
}

/// The text with its wraps undone. Where a line of the terminal's width ends between two words cannot always
/// be told, so there may be a second reading.
pub(super) struct Readings(pub String, pub Option<String>);

impl Cleaner {
    pub fn clean(&mut self, text: &str) -> Readings {
        let text = without_escapes(text);
        let lines = self.lines(&text);
        let (width, is_likely) = wrap_width(&lines);
        let (joined, apart) = (join(&lines, width), join(&lines, None));
        match (joined == apart, is_likely) {
            (true, _) => Readings(joined, None),
            (false, true) => Readings(joined, Some(apart)),
            (false, false) => Readings(apart, Some(joined)),
        }
    }

    fn lines<'a>(&mut self, text: &'a str) -> Vec<Line<'a>> {
        let raw: Vec<&str> = text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')).collect();
        let (prefixes, mut job) = (self.prefixes(&raw), 0);
        let mut lines = Vec::with_capacity(raw.len());
        for line in raw {
            let found =
                prefixes.iter().enumerate().filter_map(|(job, prefix)| Some((prefix.find(line)?.end(), job)));
            let start;
            (start, job) = found.max().unwrap_or((0, job));
            let rest = &line[start..];
            if !rest.trim_start().starts_with("```") || rest.len() > 20 {
                let (text, widths) =
                    (rest.strip_suffix('\\').unwrap_or(rest), [line.chars().count(), line.len()]);
                lines.push(Line { text, widths, is_continued: text.len() < rest.len(), job });
            }
        }
        lines.sort_by_key(|line| line.job);
        lines
    }

    /// What stands before the lines that GCC starts in the first column, if other lines have it too.
    fn prefixes(&mut self, lines: &[&str]) -> Vec<Regex> {
        let start = regex!(
            r"\((?:jump_|call_)?insn[ /:]|during [A-Z]+ pass|\{standard input\}:|[^\s\]>|]+: Assembler m"
        );
        let mut found: Vec<Regex> = Vec::new();
        for line in lines {
            let Some(prefix) = start.find(line).map(|at| &line[..at.start()]) else { continue };
            let is_known =
                || found.iter().any(|known| known.find(line).is_some_and(|at| at.end() + 1 >= prefix.len()));
            let is_prose =
                || prefix.contains("error") || prefix.contains(['^', '(']) && !prefix.contains('[');
            if prefix.trim().is_empty() || prefix.len() > LONGEST_PREFIX || is_known() || is_prose() {
                continue;
            }
            let shape =
                regex!(r"(?:\s*\d)+").replace_all(&regex::escape(prefix.trim_end()), r"[\s\d]+").into_owned();
            if found.len() == MAX_PREFIXES || self.0.len() > 64 * MAX_PREFIXES {
                break;
            }
            let compiled =
                self.0.entry(shape).or_insert_with_key(|shape| Regex::new(&format!("^{shape}[ \t]?")).ok());
            found.extend(
                compiled
                    .clone()
                    .filter(|prefix| lines.iter().filter(|line| prefix.is_match(line)).nth(1).is_some()),
            );
        }
        found
    }
}

fn without_escapes(text: &str) -> Cow<'_, str> {
    // Colours and links; a log that went through a web form has `^[` for the escape character.
    regex!(r"(?:\x1b|\^\[|␛)(?:\[[0-9;]*[mK]|\]8;[^\x07\x1b\n]*(?:\x07|\x1b\\))|\u{feff}")
        .replace_all(text, "")
}

/// Whether GCC or make would start a line so.
fn starts_afresh(line: &str) -> bool {
    regex!(r#"^(?:[^\s"()]+:\d+(?::\d+)?: |[^\s"()]+: In |\{standard input\}|0x[0-9a-f]{5,} [A-Za-z_?]|during |In (?:file|function|member) |Please |See <|\s*\d* ?\|(?: |$)|\s*$|\t|\((?:jump_|call_)?insn|make\S*: )"#)
        .is_match(line)
}

/// The width at which most lines break in mid-sentence, and whether that looks more like a terminal's work
/// than like that of a mailer, which breaks at spaces and so at many widths.
fn wrap_width(lines: &[Line]) -> (Option<usize>, bool) {
    let mut breaks: FxHashMap<usize, usize> = FxHashMap::default();
    for pair in lines.windows(2).filter(|pair| pair[0].widths[0] >= NARROWEST) {
        let is_next_part =
            pair[0].text.ends_with([')', '[']) && pair[1].text.trim_start().starts_with(['(', ']']);
        if !is_next_part && !starts_afresh(pair[1].text) {
            *breaks.entry(pair[0].widths[0]).or_default() += 1;
        }
    }
    let Some((&width, &count)) = breaks.iter().max_by_key(|&(width, count)| (count, width)) else {
        return (None, false);
    };
    let nearby: usize =
        breaks.iter().filter(|(other, _)| other.abs_diff(width) <= 15).map(|(_, count)| count).sum();
    let is_longest = lines.iter().all(|line| line.widths[0] <= width);
    (Some(width), count * 2 > nearby && (count > 1 || is_longest))
}

fn join(lines: &[Line], width: Option<usize>) -> String {
    let (mut text, mut depth, mut last) = (String::new(), 0, None::<&Line>);
    for line in lines {
        let is_cut =
            |last: &Line| last.is_continued || width.is_some_and(|width| last.widths.contains(&width));
        let is_rest = last.is_some_and(is_cut) && !starts_afresh(line.text);
        if depth > 0
            && is_noise(line.text.trim(), last.filter(|_| !is_rest).map_or("", |last| last.text.trim_end()))
        {
            continue;
        }
        if !is_rest {
            text.push('\n');
        }
        text.push_str(line.text);
        last = Some(line);
        // Only the inside of an insn is kept free of other lines, so brackets are counted from its start.
        let start = regex!(r"\((?:jump_|call_|debug_)?insn[ /:]").find(line.text).map(|at| at.start());
        depth = if start.is_some() { 0 } else { depth };
        if let Some(start) = start.or((depth > 0).then_some(0)) {
            depth += balance(&line.text[start..], b'(', b')');
        }
    }
    text
}

fn balance(text: &str, open: u8, close: u8) -> isize {
    text.bytes().map(|byte| isize::from(byte == open) - isize::from(byte == close)).sum()
}

/// Whether a line in the middle of an insn comes from another job.
fn is_noise(line: &str, before: &str) -> bool {
    if super::mentions_internal_error(line) {
        return false;
    }
    let is_known = regex!(
        r#"^(?:\[\s*\d+%\]|\[\d+/\d+\]|g?make\S*: |[^\s"()]+:\d+(?::\d+)?: |[^\s"()]+: In |\d*\s*\| |[A-Z]{2,8}\s+(?:\[M\]\s+)?\S+\.\w+$)| -[co] "#
    );
    let goes_on =
        regex!(r#"^(?:\([a-z_]+[ :/)]|[\])"<{]|\[(?:flags|\d|\[)|-?\d+(?:\)|$| [({])|repeated|discrim)"#);
    let is_whole = balance(line, b'(', b')') == 0 && balance(line, b'[', b']') == 0;
    is_known.is_match(line) && !line.starts_with('(')
        || (before.ends_with([')', '[']) || before.contains(") repeated x"))
            && is_whole
            && !goes_on.is_match(line)
}
