//! Source texts, and positions in them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A byte position in the concatenation of all texts that were read.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Loc(pub(crate) u32);

impl Loc {
    /// The place of code whose faults belong to its caller.
    pub const NONE: Loc = Loc(0);

    pub(crate) fn or(self, other: Loc) -> Loc {
        if self == Loc::NONE { other } else { self }
    }
}

/// A file, or a piece of one that starts at `first_line`.
#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    pub text: Rc<str>,
    pub first_line: u32,
    /// Library text replaces the program's own definitions and macros of the same names.
    pub library: bool,
    /// A fault in a function of this text is reported at its caller.
    pub blames_caller: bool,
}

impl Source {
    pub fn new(path: impl AsRef<Path>, text: impl Into<Rc<str>>) -> Self {
        Source {
            path: path.as_ref().to_owned(),
            text: text.into(),
            first_line: 1,
            library: false,
            blames_caller: false,
        }
    }

    pub fn library(path: impl AsRef<Path>, text: impl Into<Rc<str>>) -> Self {
        Source { library: true, blames_caller: true, ..Source::new(path, text) }
    }
}

/// A position as people write it.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Place {
    pub path: PathBuf,
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path.display(), self.line)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct FileId(u32);

struct File {
    source: Source,
    base: u32,
    line_starts: std::cell::OnceCell<Vec<u32>>,
}

#[derive(Default)]
pub(crate) struct SourceMap {
    files: Vec<File>,
}

impl SourceMap {
    pub fn add(&mut self, source: Source) -> FileId {
        let base = self.files.last().map_or(1, |last| last.base + last.source.text.len() as u32 + 1);
        self.files.push(File { source, base, line_starts: Default::default() });
        FileId(self.files.len() as u32 - 1)
    }

    pub fn source(&self, file: FileId) -> &Source {
        &self.files[file.0 as usize].source
    }

    pub fn base(&self, file: FileId) -> u32 {
        self.files[file.0 as usize].base
    }

    pub fn file_of(&self, loc: Loc) -> Option<FileId> {
        let after = self.files.partition_point(|file| file.base <= loc.0);
        after.checked_sub(1).map(|index| FileId(index as u32))
    }

    /// The rest of the text that holds `loc`.
    pub fn text_from(&self, loc: Loc) -> &str {
        let rest = |file| self.source(file).text.get((loc.0 - self.base(file)) as usize..);
        self.file_of(loc).and_then(rest).unwrap_or_default()
    }

    pub fn is_library(&self, loc: Loc) -> bool {
        self.file_of(loc).is_none_or(|file| self.source(file).library)
    }

    pub fn blames_caller(&self, loc: Loc) -> bool {
        self.file_of(loc).is_none_or(|file| self.source(file).blames_caller)
    }

    pub fn place(&self, loc: Loc) -> Option<Place> {
        let file = &self.files[self.file_of(loc)?.0 as usize];
        let starts = file.line_starts.get_or_init(|| {
            memchr::memchr_iter(b'\n', file.source.text.as_bytes()).map(|at| at as u32 + 1).collect()
        });
        let line = starts.partition_point(|&start| start <= loc.0 - file.base) as u32;
        Some(Place { path: file.source.path.clone(), line: file.source.first_line + line })
    }
}
