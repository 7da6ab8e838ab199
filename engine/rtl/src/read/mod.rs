//! Reads `-fdump-rtl-*` dumps and bare RTL, a function at a time.
//!
//! A pass may print any insn while it works, and the function as it left it comes last. So within a function,
//! each insn that has no predecessor starts the listing afresh. Text that has no `;; Function` line is bare
//! RTL: every expression in it counts, whether a whole insn or only a pattern.

mod chain;
mod cursor;
mod expression;
mod object;
mod source;

use crate::{Arena, Code, Mark, Names, Rtx, Str, field};
use cursor::{Cursor, Problem, is_word_byte};
use expression::{Listing, Parser};
use rustc_hash::FxHashMap;
use source::Source;
use std::io::Read;

/// How deep expressions may nest.
pub const MAX_DEPTH: usize = 1000;
/// How many expressions one insn may hold.
pub const MAX_NODES: usize = 1 << 20;
/// How long the text of one insn, or one line, may be.
pub const MAX_INSN_BYTES: usize = 16 << 20;
/// How much memory the RTL of one function may take.
pub const MAX_FUNCTION_BYTES: usize = 512 << 20;
/// Bare RTL is handed out in parts of this many insns, which keeps memory constant.
const BARE_BATCH: usize = 4096;
const FUNCTION_HEADER: &[u8] = b";; Function ";

#[derive(Clone, Debug, thiserror::Error, PartialEq, Eq)]
#[error("{line}:{column}: {message}")]
pub struct ReadError {
    pub line: u64,
    pub column: usize,
    pub message: String,
}

/// An insn, label, note or barrier. A bare pattern is wrapped in the kind of insn that it calls for.
#[derive(Clone, Copy, Debug)]
pub struct ReadInsn {
    pub insn: Rtx,
    /// `None` for a bare pattern.
    pub uid: Option<u32>,
    pub line: u64,
    pub block: Option<u32>,
    /// The pattern that the dump names in braces; null if it names none. The insn's own code is always -1.
    pub dumped_name: Str,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// As the source spells it; `None` for bare RTL.
    pub name: Option<String>,
    /// As assembly spells it; `None` for bare RTL.
    pub assembler_name: Option<String>,
    /// The `;; Function` line, which also says whether the function is hot or cold.
    pub header: String,
    /// In order. Neighbours are linked by their previous and next fields.
    pub insns: Vec<ReadInsn>,
}

impl Function {
    /// GCC optimizes such a function for size.
    pub fn is_cold(&self) -> bool {
        self.header.contains("(unlikely executed)")
    }

    /// `;; Function f (f.part.0, funcdef_no=2, decl_uid=1508) (hot)`
    fn from_header(line: &[u8]) -> Function {
        let header = String::from_utf8_lossy(line).trim_end().to_string();
        let names = &header[FUNCTION_HEADER.len().min(header.len())..];
        let names = names.split_once(", funcdef_no").map_or(names, |(names, _)| names);
        let (name, assembler_name) = names.rsplit_once(" (").unwrap_or((names, names));
        let assembler_name = Some(assembler_name.trim_end_matches(')').to_string());
        Function { name: Some(name.to_string()), assembler_name, header, insns: Vec::new() }
    }
}

/// A function while it is being read.
struct Partial {
    function: Function,
    mark: Mark,
    words_before: usize,
    /// Whether the listing began with an insn that has no predecessor.
    is_from_start: bool,
    /// The uid that the last insn names as its successor.
    next_uid: u32,
    /// What a pass prints before the listing need not be well formed, so a fault counts only if no listing follows.
    fault: Option<ReadError>,
}

pub struct Reader<R> {
    source: Source<R>,
    labels: FxHashMap<u32, Rtx>,
    found_rtl: bool,
    /// Whether nothing but white space and RTL comes before this place in its line.
    at_line_start: bool,
}

impl<R: Read> Reader<R> {
    pub fn new(input: R) -> Reader<R> {
        Reader {
            source: Source::new(input),
            labels: FxHashMap::default(),
            found_rtl: false,
            at_line_start: true,
        }
    }

    /// The next function, or the next part of bare RTL. Release the arena between calls to keep memory constant.
    pub fn next_function(&mut self, arena: &mut Arena, names: &Names) -> Result<Option<Function>, ReadError> {
        self.labels.clear();
        let mut partial = Partial {
            function: Function::default(),
            mark: arena.mark(),
            words_before: arena.words.len(),
            is_from_start: false,
            next_uid: 0,
            fault: None,
        };
        while !self.source.window().is_empty() || self.source.extend()? {
            let window = self.source.window();
            let is_bare = partial.function.name.is_none();
            let line = || &window[..memchr::memchr(b'\n', window).unwrap_or(window.len())];
            let skipped = match window[0] {
                b';' if window.starts_with(FUNCTION_HEADER) => {
                    if !is_bare || !partial.function.insns.is_empty() {
                        break;
                    }
                    partial.function = Function::from_header(line());
                    line().len()
                }
                b';' => line().len(),
                b'(' => match self.what_starts_here(arena, is_bare) {
                    Start::Nothing => 1,
                    _ if is_bare && partial.function.insns.len() == BARE_BATCH => break,
                    start => {
                        self.read_insn(arena, names, &mut partial, start)?;
                        continue;
                    }
                },
                b')' | b']' if is_bare && self.at_line_start && self.found_rtl => {
                    return Err(self.source.error(0, "this bracket closes nothing"));
                }
                byte if byte.is_ascii_whitespace() => {
                    self.at_line_start |= byte == b'\n';
                    self.source.advance(1);
                    continue;
                }
                _ if window.starts_with("\u{feff}".as_bytes()) => {
                    self.source.advance('\u{feff}'.len_utf8());
                    continue;
                }
                _ => memchr::memchr3(b'\n', b'(', b';', window).unwrap_or(window.len()),
            };
            self.at_line_start = false;
            self.source.advance(skipped);
        }
        self.finish(partial)
    }

    fn what_starts_here(&self, arena: &Arena, is_bare: bool) -> Start {
        let mut input = Cursor { text: self.source.window(), at: 1 };
        let name = input.take_while(is_word_byte);
        let code = arena.codes.by_name(name);
        if is_bare {
            let goes_on = matches!(input.rest().first(), Some(b':' | b'/')) || input.peek() == Some(b'(');
            let is_rtl = code.is_some_and(|code| goes_on || code.is_in_chain() && input.at_digit());
            // In a pasted log, `(use -v for more)` is prose. At the start of a line, it is RTL with a mistake.
            let opens_line = self.at_line_start && (!name.is_empty() || !input.at_digit());
            return if is_rtl || opens_line && name != b"nil" { Start::Insn } else { Start::Nothing };
        }
        input.take_while(|byte| is_word_byte(byte) || byte == b'/' || byte == b':');
        if !code.is_some_and(Code::is_in_chain) || input.uid().is_err() {
            return Start::Nothing;
        }
        match input.uid() {
            Ok(0) => Start::Listing,
            Err(_) if input.peek().is_some() => Start::Nothing,
            _ => Start::Insn,
        }
    }

    fn read_insn(
        &mut self,
        arena: &mut Arena,
        names: &Names,
        partial: &mut Partial,
        start: Start,
    ) -> Result<(), ReadError> {
        if start == Start::Listing {
            arena.release(partial.mark);
            self.labels.clear();
            partial.function.insns.clear();
            (partial.is_from_start, partial.fault) = (true, None);
        }
        loop {
            let mut parser = Parser {
                input: Cursor::new(self.source.window()),
                arena,
                names,
                labels: &mut self.labels,
                listing: Listing::default(),
                in_whole_insn: false,
                depth: 0,
                nodes: 0,
                any_address: None,
            };
            let failure = match parser.operand() {
                Ok(x) => {
                    let (length, listing) = (parser.input.at, parser.listing);
                    partial.add(arena, x, listing, self.source.line);
                    if (arena.words.len() - partial.words_before) * 8 > MAX_FUNCTION_BYTES {
                        let message =
                            format!("this function takes more than {} MB", MAX_FUNCTION_BYTES >> 20);
                        return Err(self.source.error(0, message));
                    }
                    self.source.advance(length);
                    (self.found_rtl, self.at_line_start) = (true, true);
                    return Ok(());
                }
                Err(failure) => failure,
            };
            match failure.problem {
                Problem::Unfinished if self.source.extend()? => {}
                Problem::Unfinished => {
                    return Err(self.source.error(0, "the input ends inside this RTL: is it truncated?"));
                }
                Problem::Malformed(message) if partial.function.name.is_some() => {
                    partial.fault.get_or_insert_with(|| self.source.error(failure.at, message));
                    self.source.advance(failure.at.max(1));
                    return Ok(());
                }
                Problem::Malformed(message) | Problem::OverLimit(message) => {
                    return Err(self.source.error(failure.at, message));
                }
            }
        }
    }

    fn finish(&self, partial: Partial) -> Result<Option<Function>, ReadError> {
        let Partial { function, is_from_start, next_uid, fault, .. } = partial;
        let at_end = self.source.window().is_empty();
        let message = match (&function.name, fault) {
            (_, Some(fault)) if at_end && fault.line == self.source.line => {
                return Err(ReadError {
                    message: format!("{}: is the dump truncated?", fault.message),
                    ..fault
                });
            }
            (_, Some(fault)) => return Err(fault),
            (Some(name), _) if function.insns.is_empty() => {
                format!("function {name} has no insns: is the dump truncated, `-slim` or not of an RTL pass?")
            }
            (Some(name), _) if is_from_start && next_uid != 0 => {
                format!("function {name} stops before insn {next_uid}: is the dump truncated?")
            }
            _ if !self.found_rtl => "no RTL found: expected a dump from `-fdump-rtl-*`, or bare RTL".into(),
            _ => return Ok(Some(function).filter(|function| !function.insns.is_empty())),
        };
        Err(self.source.error(0, message))
    }
}

#[derive(PartialEq)]
enum Start {
    Nothing,
    Insn,
    Listing,
}

impl Partial {
    fn add(&mut self, arena: &mut Arena, x: Rtx, listing: Listing, line: u64) {
        let uid = arena.code(x).is_in_chain().then(|| arena.u2(x));
        let (insn, listing) =
            if uid.is_some() { (x, listing) } else { (arena.insn_for(x), Listing::default()) };
        // A label that is listed twice is one node, and linking it again would close a loop.
        if let Some(last) = self.function.insns.last()
            && last.uid == Some(listing.previous)
            && uid == Some(self.next_uid)
            && last.insn != insn
            && arena.xexp(insn, field::NEXT).is_null()
        {
            arena.set_field(last.insn, field::NEXT, insn.address());
            arena.set_field(insn, field::PREVIOUS, last.insn.address());
        }
        self.next_uid = listing.next;
        self.function.insns.push(ReadInsn {
            insn,
            uid,
            line,
            block: listing.block,
            dumped_name: listing.pattern_name,
        });
    }
}

/// All the insns of `text`, without its labels, notes and barriers.
pub fn read_insns(text: impl AsRef<[u8]>, arena: &mut Arena, names: &Names) -> Result<Vec<Rtx>, ReadError> {
    let mut reader = Reader::new(text.as_ref());
    let mut insns = Vec::new();
    while let Some(function) = reader.next_function(arena, names)? {
        insns.extend(
            function.insns.iter().map(|read| read.insn).filter(|&insn| arena.code(insn).is_real_insn()),
        );
    }
    Ok(insns)
}
