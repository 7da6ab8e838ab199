//! Batches of records on the server's socket. `plugin/wire.h` describes the format.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::LazyLock;

use insnfuzz_rtl::{Crash, CrashKind, Icode, Poly};

/// The size of the plugin's buffers.
pub(super) const BATCH_WORDS: usize = 1 << 24;
const REPLY_WORDS: usize = BATCH_WORDS + (1 << 22);

#[derive(Clone, Copy)]
pub(super) enum Request {
    Query,
    TimeStage,
    Codes,
    Modes,
    OptionLayout,
    Memory,
    InsnData,
    Registers,
    OptionsAddress,
    Unspecs,
    OptabNames,
    OptabEntries,
    TimeLookups,
    Emit,
    TimeEmitting,
    Sheet,
    Hook,
    MoveOn,
}

/// Requests that are being gathered. Word 0 is kept for the batch's length.
pub(super) struct Requests {
    pub words: Vec<u64>,
}

impl Requests {
    pub fn new() -> Requests {
        Requests { words: vec![0] }
    }

    pub fn is_empty(&self) -> bool {
        self.words.len() == 1
    }

    /// Adds a record with what `fill` appends, unless that fails.
    #[inline]
    pub fn add<E>(
        &mut self,
        request: Request,
        fill: impl FnOnce(&mut Vec<u64>) -> Result<(), E>,
    ) -> Result<(), E> {
        let start = self.words.len();
        self.words.push(0);
        let filled = fill(&mut self.words);
        self.words[start] = (self.words.len() - start - 1) as u64 | (request as u64) << 32;
        filled.inspect_err(|_| self.words.truncate(start))
    }

    pub fn add_words(&mut self, request: Request, words: &[u64]) {
        self.words.push(words.len() as u64 | (request as u64) << 32);
        self.words.extend_from_slice(words);
    }

    pub fn send(&mut self, mut socket: &UnixStream) -> std::io::Result<()> {
        self.words[0] = self.words.len() as u64 - 1;
        let sent = socket.write_all(bytemuck::cast_slice(&self.words));
        self.words.truncate(1);
        sent
    }
}

pub(super) fn push_text(words: &mut Vec<u64>, text: &[u8]) {
    words.push(text.len() as u64);
    let start = words.len();
    words.resize(start + text.len().div_ceil(8), 0);
    bytemuck::cast_slice_mut(&mut words[start..])[..text.len()].copy_from_slice(text);
}

pub(super) fn receive(mut socket: &UnixStream, words: &mut Vec<u64>) -> std::io::Result<()> {
    let mut length = [0; 8];
    socket.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length) as usize;
    if length > REPLY_WORDS {
        return Err(std::io::Error::other("something else writes to its standard output"));
    }
    words.resize(length, 0);
    socket.read_exact(bytemuck::cast_slice_mut(words))
}

/// Reads words in order. Past the end there are zeros, so a reply that a wild write damaged cannot panic.
pub(super) struct Reader<'a>(pub &'a [u64]);

impl<'a> Reader<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    fn take(&mut self, count: usize) -> &'a [u64] {
        let (taken, rest) = self.0.split_at(count.min(self.0.len()));
        self.0 = rest;
        taken
    }

    #[inline]
    pub fn word(&mut self) -> u64 {
        self.take(1).first().copied().unwrap_or(0)
    }

    pub fn flag(&mut self) -> bool {
        self.word() != 0
    }

    pub fn poly(&mut self) -> Poly {
        Poly(self.word() as i64, self.word() as i64)
    }

    pub fn bytes(&mut self) -> &'a [u8] {
        let length = self.word() as usize;
        let padded: &[u8] = bytemuck::cast_slice(self.take(length.div_ceil(8)));
        &padded[..length.min(padded.len())]
    }

    pub fn text(&mut self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    /// A count, and then as many items.
    #[inline]
    pub fn list<T, C: FromIterator<T>>(&mut self, mut item: impl FnMut(&mut Self) -> T) -> C {
        let count = (self.word() as usize).min(self.0.len());
        (0..count).map(|_| item(self)).collect()
    }

    /// The content of the next record, or how its request failed.
    #[inline]
    pub fn reply(&mut self) -> Result<Reader<'a>, Box<Crash>> {
        match self.record() {
            (0, content) => Ok(content),
            (tag, content) => Err(Box::new(content.failure(tag))),
        }
    }

    /// The tag and the content of the next record.
    #[inline]
    pub fn record(&mut self) -> (u64, Reader<'a>) {
        let header = self.word();
        (header >> 32, Reader(self.take(header as u32 as usize)))
    }

    fn failure(mut self, tag: u64) -> Crash {
        let icode = u32::try_from(self.word()).ok().map(Icode);
        let (kind, message) = match tag {
            1 => return internal_error(&self.text(), icode),
            2 => (CrashKind::Lossage, "an error was reported".to_owned()),
            3 => (CrashKind::Signal, format!("signal {}", self.word())),
            4 => (CrashKind::Exhausted, "out of time".to_owned()),
            _ => (
                CrashKind::Exhausted,
                format!("cc1 gave up with status {}, as when out of memory", self.word()),
            ),
        };
        Crash { kind, message, place: String::new(), icode }
    }
}

/// The crash that GCC describes with `message` after "internal compiler error: ".
pub(crate) fn internal_error(message: &str, icode: Option<Icode>) -> Crash {
    static PLACE: LazyLock<regex::Regex> =
        LazyLock::new(|| regex::Regex::new(r"^(in .*), at (\S+:\d+)$").expect("a valid expression"));
    let (kind, message, place) = match (message.strip_prefix("output_operand: "), PLACE.captures(message)) {
        (Some(lossage), _) => (CrashKind::Lossage, lossage.to_owned(), String::new()),
        (_, Some(parts)) => (CrashKind::Abort, parts[1].to_owned(), format!("gcc/{}", &parts[2])),
        _ if ["Segmentation fault", "Floating point exception"].contains(&message) => {
            (CrashKind::Signal, message.to_owned(), String::new())
        }
        _ => (CrashKind::Abort, message.to_owned(), String::new()),
    };
    Crash { kind, message, place, icode }
}
