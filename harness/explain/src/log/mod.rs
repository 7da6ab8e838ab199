//! Finds the compiler's failures in a log, however it was pasted. Nothing here knows a port.
//!
//! GCC translates its messages but not its RTL or the names of its functions, so those decide where they can.

mod command;
mod insn;
mod paste;

use std::ops::Range;

pub use command::{Invocation, shapes_code};
pub use insn::{LoggedInsn, MAX_INSN_BYTES};
use insnfuzz_harness::finding::Location;
use serde::Serialize;

use command::Commands;
use paste::{Cleaner, Readings};

/// A log up to this size is read whole, since a wrap may have cut the very words that are looked for.
const PASTE_BYTES: usize = 256 << 10;
/// How much of a longer log is read before and after each sign of a failure.
const CONTEXT_BYTES: [usize; 2] = [2 << 10, 8 << 10];
/// How far the parts of one failure's message can be apart.
const REACH_BYTES: usize = 4 << 10;
const MAX_FRAMES: usize = 64;

const INTERNAL_ERROR: &str = r"internal\s+compiler\s+error|interner\s+Compiler-?\s*[fF]ehler|[内內]部[错錯][误誤]|内部(?:コンパイラ)?エラー|erreur\s+interne\s+du\s+compilateur|error\s+interno\s+del\s+compilador|внутренняя\s+ошибка\s+компилятора|internt\s+kompilatorfel";
const ASSEMBLER_ERROR: &str = r"(?:Error|Fatal\s+error|Fehler|Erreur|错误|錯誤|エラー)\s*[:：]";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Unrecognizable,
    Constraints,
    /// "could not split insn"
    Split,
    /// The register allocator gave up.
    Spill,
    /// An operand could not be printed.
    Output,
    Assertion,
    /// A signal.
    Crash,
    RtlCheck,
    Assembler,
    #[default]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Frame {
    /// With its namespace in a backtrace.
    pub function: String,
    pub location: Option<Location>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Failure {
    pub kind: Kind,
    /// What follows "internal compiler error:", or the assembler's "Error:".
    pub message: String,
    /// What an assembler's message would be if the log was wrapped in another way than it seems.
    pub other_message: Option<String>,
    /// `RTL`, `GIMPLE` or `IPA`, and the pass.
    pub pass: Option<(String, String)>,
    /// The function of GCC that raised the error, with its file as the log spells it.
    pub raised_in: Option<Frame>,
    /// The innermost first.
    pub backtrace: Vec<Frame>,
    /// The user's file; for the assembler, the file that it names.
    pub file: Option<String>,
    /// The user's function.
    pub function: Option<String>,
    pub insn: Option<LoggedInsn>,
    /// The log ends before the insn does.
    pub is_cut_short: bool,
    pub invocation: Invocation,
}

impl Failure {
    pub fn pass_name(&self) -> Option<&str> {
        self.pass.as_ref().map(|(_, name)| name.as_str())
    }
}

fn mentions_internal_error(text: &str) -> bool {
    regex!(INTERNAL_ERROR).is_match(text)
}

/// Every failure, in order. It takes time and memory in proportion to the log.
pub fn failures(log: &str) -> Vec<Failure> {
    let (mut cleaner, mut all, is_paste) = (Cleaner::default(), Vec::new(), log.len() <= PASTE_BYTES);
    let regions = if is_paste { std::iter::once(0..log.len()).collect() } else { regions(log) };
    let (mut banner, mut whole) = (None, None);
    for region in regions {
        let Readings(text, other) = cleaner.clean(&log[region.clone()]);
        let found = best_reading(&text, other.as_deref());
        let banner = banner.get_or_insert_with(|| Invocation::of_banner(if is_paste { &text } else { log }));
        let nearby = is_paste.then(|| Commands::of(&text, false));
        for (at, mut failure) in found {
            let (commands, at) = match &nearby {
                Some(nearby) => (nearby, at),
                None => (&*whole.get_or_insert_with(|| Commands::of(log, true)), region.start + at),
            };
            let command = failure
                .file
                .as_ref()
                .and_then(|file| commands.compiling(file, at))
                .or_else(|| commands.only(at));
            let command = command
                .map(|command| if is_paste { command } else { command.lines().next().unwrap_or(command) });
            failure.invocation =
                command.map_or_else(|| banner.clone(), |command| banner.with_command(command));
            all.push(failure);
        }
    }
    if all.is_empty() && is_paste { bare_rtl(log).into_iter().collect() } else { all }
}

/// The first ordinary error, for saying what a log holds in place of a failure.
pub fn first_error(log: &str) -> Option<&str> {
    let start = log[..log.find("error: ")?].rfind('\n').map_or(0, |end| end + 1);
    log[start..].lines().next().map(|line| line[..line.floor_char_boundary(200)].trim())
}

fn regions(log: &str) -> Vec<Range<usize>> {
    let signs = regex!(&format!(
        r"\((?:jump_|call_)?insn[ /:]|insn:|{INTERNAL_ERROR}|{ASSEMBLER_ERROR}|invalid .asm|Killed signal"
    ));
    let line_start = |at: usize| {
        memchr::memrchr(b'\n', &log.as_bytes()[at.saturating_sub(REACH_BYTES)..at])
            .map_or(log.floor_char_boundary(at), |end| at.saturating_sub(REACH_BYTES) + end + 1)
    };
    let mut regions: Vec<Range<usize>> = Vec::new();
    for sign in signs.find_iter(log) {
        let [start, end] =
            [sign.start().saturating_sub(CONTEXT_BYTES[0]), log.len().min(sign.end() + CONTEXT_BYTES[1])];
        let end = if end == log.len() { end } else { line_start(end) };
        match regions.last_mut() {
            Some(last) if start <= last.end => last.end = last.end.max(end),
            _ => regions.push(line_start(start)..end),
        }
    }
    regions
}

fn bare_rtl(log: &str) -> Option<Failure> {
    let text = log.trim_start_matches('\u{feff}').trim_start();
    regex!(r"^\((?:set|parallel|unspec|unspec_volatile|prefetch|call|trap_if|cond_exec)[\s:]").find(text)?;
    let insn = insn::expression_length(text).map(|length| LoggedInsn::bare(&text[..length]));
    Some(Failure { kind: Kind::Unrecognizable, is_cut_short: insn.is_none(), insn, ..Failure::default() })
}

/// The failures of the reading that makes more sense, with the other's insns to fall back on.
fn best_reading(text: &str, other: Option<&str>) -> Vec<(usize, Failure)> {
    let (mut first, mut second) = (scan(text), other.map(scan).unwrap_or_default());
    let sense = |found: &[(usize, Failure)]| -> usize {
        let known = |failure: &Failure| {
            [failure.raised_in.is_some(), failure.pass.is_some(), failure.insn.is_some(), true]
        };
        found.iter().flat_map(|(_, failure)| known(failure)).filter(|&is_known| is_known).count()
    };
    if sense(&second) > sense(&first) {
        std::mem::swap(&mut first, &mut second);
    }
    for ((_, failure), (_, other)) in first.iter_mut().zip(second) {
        failure.other_message = Some(other.message)
            .filter(|message| failure.kind == Kind::Assembler && *message != failure.message);
        if let (Some(insn), Some(other)) = (&mut failure.insn, other.insn) {
            insn.other_reading = Some(other.pattern).filter(|pattern| *pattern != insn.pattern);
        }
    }
    first
}

fn window(text: &str, range: Range<usize>) -> &str {
    &text[text.ceil_char_boundary(range.start)
        ..text.floor_char_boundary(range.end).max(text.ceil_char_boundary(range.start))]
}

/// The failures of an unwrapped text, each with its offset.
fn scan(text: &str) -> Vec<(usize, Failure)> {
    let signs = regex!(&format!(
        r"\((?:jump_|call_|debug_)?insn(?:/[a-z])*(?::\w+)?\s+[\d#]|(?:{INTERNAL_ERROR})\s*[:：]|:\d+:\s+{ASSEMBLER_ERROR}|invalid\s+.asm.:|Killed\s+signal\s+terminated"
    ));
    // In other languages the compiler's errors read like the assembler's, which have no column and name no C file.
    let is_compilers = |sign: &regex::Match| {
        let is_translated = sign.as_str().starts_with(':') && !sign.as_str().contains("rror");
        is_translated && !text[..sign.start()].ends_with(['s', '}'])
    };
    let signs: Vec<_> = signs.find_iter(text).filter(|sign| !is_compilers(sign)).collect();
    let (mut found, mut done) = (Vec::<(usize, Failure)>::new(), 0);
    let (mut open, mut loose) = (None::<(usize, Failure)>, Vec::new());
    for (index, sign) in signs.iter().enumerate() {
        let before = window(text, done.max(sign.start().saturating_sub(REACH_BYTES))..sign.start());
        let next = signs.get(index + 1).map_or(text.len(), |next| next.start());
        let after = window(text, sign.end()..next.min(sign.end() + 4 * REACH_BYTES));
        // An insn that no internal error follows counts if the message before it says what it is.
        let is_error = !sign.as_str().starts_with(['(', ':', 'K']) && !sign.as_str().starts_with("invalid");
        if let Some(ended) = open.take_if(|_| !is_error || sign.start() > done + REACH_BYTES) {
            if ended.1.kind == Kind::Other { &mut loose } else { &mut found }.push(ended);
        }
        done = sign.end();
        if sign.as_str().starts_with('(') {
            let cut = LoggedInsn::cut(&text[sign.start()..next]);
            done = cut.as_ref().map_or(done, |(_, length)| sign.start() + length);
            let (kind, insn) = (announced(before).unwrap_or_default(), cut.map(|(insn, _)| insn));
            open = Some((
                sign.start(),
                Failure { kind, is_cut_short: insn.is_none(), insn, ..in_context(before) },
            ));
        } else if sign.as_str().starts_with(':') {
            let file = before
                .rsplit(char::is_whitespace)
                .next()
                .map(|file| file.replace("input}", "{standard input}"));
            found.push((
                sign.start(),
                Failure {
                    kind: Kind::Assembler,
                    message: assembler_message(after),
                    file,
                    ..Failure::default()
                },
            ));
        } else if is_error {
            let (at, earlier) = open.take().unwrap_or_else(|| (sign.start(), in_context(before)));
            found.push((at, internal_error(earlier, before, after)));
        } else {
            let (kind, message) =
                (if sign.as_str().starts_with('K') { Kind::Other } else { Kind::Output }, first_line(after));
            found.push((
                sign.start(),
                Failure { kind, message: format!("{} {message}", sign.as_str()), ..in_context(before) },
            ));
        }
    }
    if let Some(ended) = open {
        if ended.1.kind == Kind::Other { &mut loose } else { &mut found }.push(ended);
    }
    let tail = window(text, done.max(text.len().saturating_sub(REACH_BYTES))..text.len());
    if let Some(kind) = announced(tail).filter(|_| found.is_empty() && loose.is_empty()) {
        found.push((done, Failure { kind, is_cut_short: true, ..Failure::default() }));
    }
    // One insn alone was pasted to be explained; many are a dump.
    if found.is_empty() && loose.len() == 1 {
        found
            .extend(loose.pop().map(|(at, failure)| (at, Failure { kind: Kind::Unrecognizable, ..failure })));
    }
    found
}

/// What the last message of `text` says of the insn that follows it.
fn announced(text: &str) -> Option<Kind> {
    let messages = regex!(
        r"(unrecognizable\s+insn|unerkennbarer|无法识别|無法辨識|認識できない)|(not\s+satisfy\s+its|erfüllt\s+nicht|不[满滿]足|制約を満た)|(not\s+split\s+insn|nicht\s+aufgeteilt|[无無]法分[离離]|分割できま)|(to\s+spill|this\s+is\s+the\s+insn|generate\s+reloads|dies\s+ist\s+der\s+Befehl|[这這]是指令)"
    );
    let last = messages.captures_at(text, messages.find_iter(text).last()?.start())?;
    let kinds = [Kind::Unrecognizable, Kind::Constraints, Kind::Split, Kind::Spill];
    kinds.into_iter().zip(last.iter().skip(1)).find_map(|(kind, group)| group.map(|_| kind))
}

/// The user's file and function, from the text before a failure.
fn in_context(before: &str) -> Failure {
    let last = |regex: &regex::Regex| {
        let found = regex.captures_at(before, regex.find_iter(before).last()?.start())?;
        Some(found[1].split_whitespace().collect::<Vec<_>>().join(" "))
    };
    Failure {
        file: last(regex!(r#"([^\s:"]+\.[A-Za-z0-9+]+):[0-9]+(?::[0-9]+)?:\s"#)),
        function: last(regex!(
            r#"(?:function|structor|inlined\s+from|Funktion|fonction|函[数式]|関数)\s*[‘'`»“«"]\s*([^’'«”»"]{1,400})[’'«”»"]"#
        )),
        ..Failure::default()
    }
}

/// Up to the end of the line, or to whatever starts another in a log that has lost its line ends.
fn first_line(text: &str) -> String {
    let text = text.trim_start();
    let end = regex!(r"\n|\s+\d+\s+\||\s0x[0-9a-f]{5,}\s|\sPlease\s|\s(?:\{standard|\S+:\d*:?(?:\s|$)(?:Err|err|\*\*\*|Assem|Warn|$))|\s\S+\.[sS]$").find(text);
    text[..text.floor_char_boundary(end.map_or(text.len(), |end| end.start()).min(400))].trim_end().to_owned()
}

/// The assembler quotes the instruction last, so a message goes on to the end of a quotation that follows it.
fn assembler_message(after: &str) -> String {
    let line = first_line(after);
    let is_closed = line.contains(['`', '‘', '»', '“']) && line.ends_with(['\'', '’', '«', '”']);
    let quoted =
        regex!(r"^[^`‘\n]*\n?[^`‘\n:]*[`‘][^'’\n]*\n?[^'’\n]*['’]").find(after).filter(|_| !is_closed);
    let whole = quoted.map(|whole| whole.as_str().split_whitespace().collect::<Vec<_>>().join(" "));
    whole.filter(|whole| whole.len() > line.len()).unwrap_or(line)
}

fn internal_error(earlier: Failure, before: &str, after: &str) -> Failure {
    let passes = regex!(r"(RTL|GIMPLE|IPA)[^:：()]{0,20}[:：]\s*(\*?[a-z][\w-]*)");
    let pass = passes.captures_iter(before).last().map(|pass| (pass[1].to_owned(), pass[2].to_owned()));
    let place = regex!(
        r"([A-Za-z_][A-Za-z0-9_]*)(?:<[^\n]{0,80}>|\(\)|\[\])?(?:,\s+\p{L}{1,4}\s|\s*[^\x00-\x7f]{1,12})\s*([\w./+-]+\.(?:cc|c|h|md|def|inc|C)):([0-9]+)"
    );
    let head = window(
        after,
        0..regex!(r"\s0x[0-9a-f]{5,}\s|Please\s|\s\|\s").find(after).map_or(400, |end| end.start().min(400)),
    );
    let place = place.captures(head);
    let raised_in = place.as_ref().map(|place| Frame {
        function: place[1].to_owned(),
        location: place[3].parse().ok().map(|line| Location { file: place[2].to_owned(), line }),
    });
    let message = match place.and_then(|place| place.get(0)) {
        Some(place) => head[..place.end()].split_whitespace().collect::<Vec<_>>().join(" "),
        None => first_line(after),
    };
    let mut failure = Failure { pass, raised_in, message, backtrace: backtrace(after), ..earlier };
    if failure.kind == Kind::Other {
        let announced = announced(before).filter(|_| failure.insn.is_none());
        failure.is_cut_short |= announced.is_some_and(|kind| kind != Kind::Spill);
        failure.kind = announced.unwrap_or_else(|| kind_of(&failure));
    }
    failure
}

fn kind_of(failure: &Failure) -> Kind {
    let (message, has_insn) = (failure.message.as_str(), failure.insn.is_some() || failure.is_cut_short);
    match failure.raised_in.as_ref().map_or("", |frame| frame.function.as_str()) {
        "extract_insn" => Kind::Unrecognizable,
        "extract_constrain_insn" | "extract_constrain_insn_cached" | "reload_cse_simplify_operands"
            if has_insn =>
        {
            Kind::Constraints
        }
        "final_scan_insn" | "final_scan_insn_1" if has_insn => Kind::Split,
        "lra_split_hard_reg_for"
        | "spill_failure"
        | "assign_by_spills"
        | "curr_insn_transform"
        | "find_reloads"
            if has_insn =>
        {
            Kind::Spill
        }
        _ if regex!(r"^RTL(?: flag)? check|^RTL-").is_match(message) => Kind::RtlCheck,
        _ if message.starts_with("output_operand") => Kind::Output,
        _ if regex!(r"(?i)max(?:imum|\.) number of (?:generated reload|LRA)").is_match(message) => {
            Kind::Spill
        }
        _ if regex!(
            r"Segmentation|Bus error|Floating point|Illegal instr|Aborted|Speicherzugriff|段错误|segmentation"
        )
        .is_match(message) =>
        {
            Kind::Crash
        }
        "" => Kind::Other,
        _ => Kind::Assertion,
    }
}

fn backtrace(after: &str) -> Vec<Frame> {
    let after = after.split("Please ").next().unwrap_or(after);
    let frame = |text: &str| {
        let name = text
            .split(|c: char| !c.is_ascii_alphanumeric() && !"_:".contains(c))
            .next()?
            .trim_end_matches(':');
        let place = regex!(r"[\w./+-]+\.(?:cc|c|h|md):[0-9]+(?:\s|$)")
            .find(text)
            .and_then(|place| Location::parse(place.as_str().trim_end()));
        (!name.is_empty()).then(|| Frame { function: name.to_owned(), location: place })
    };
    regex!(r"\s0x[0-9a-f]{5,}\s+").split(after).skip(1).filter_map(frame).take(MAX_FRAMES).collect()
}
