//! Source files, places in them, and errors about those places.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);

/// A range of bytes in [`SourceFile::text`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
    /// The line of `start`, from 1.
    pub line: u32,
}

#[derive(Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    /// The contents with Unix line ends and no byte-order mark.
    pub text: std::sync::Arc<str>,
}

/// Why a machine description was refused, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}: {message}", path.display(), position.map(|(line, column)| format!(":{line}:{column}")).unwrap_or_default())]
pub struct Error {
    pub path: PathBuf,
    /// Line and column, from 1. A file that could not be opened has none.
    pub position: Option<(u32, u32)>,
    pub message: String,
}

/// An [`Error`] whose span has not been looked up yet.
#[derive(Debug)]
pub(crate) struct Problem {
    span: Span,
    message: String,
}

pub(crate) type Checked<T> = Result<T, Problem>;

impl Span {
    pub(crate) fn problem(self, message: impl Into<String>) -> Problem {
        Problem { span: self, message: message.into() }
    }

    pub(crate) fn refuse<T>(self, message: impl Into<String>) -> Checked<T> {
        Err(self.problem(message))
    }
}

/// Every file of a description, in the order of first reading.
#[derive(Debug, Default)]
pub struct Files(Vec<SourceFile>);

impl Files {
    pub(crate) fn add(&mut self, path: PathBuf, bytes: &[u8]) -> FileId {
        let text = bytes.to_str_lossy();
        let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
        let text =
            if bytes.find_byte(b'\r').is_some() { text.replace("\r\n", "\n").into() } else { text.into() };
        self.0.push(SourceFile { path, text });
        FileId(self.0.len() as u32 - 1)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &SourceFile> {
        self.0.iter()
    }

    pub fn get(&self, file: FileId) -> &SourceFile {
        &self.0[file.0 as usize]
    }

    pub fn path(&self, span: Span) -> &Path {
        &self.get(span.file).path
    }

    pub fn excerpt(&self, span: Span) -> &str {
        self.get(span.file).text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    /// `riscv.md:123`.
    pub fn place(&self, span: Span) -> String {
        format!("{}:{}", self.path(span).file_name().unwrap_or_default().to_string_lossy(), span.line)
    }

    pub(crate) fn locate(&self, Problem { span, message }: Problem) -> Error {
        let file = self.get(span.file);
        let before = &file.text.as_bytes()[..span.start as usize];
        let column = before.iter().rev().take_while(|&&byte| byte != b'\n').count() as u32 + 1;
        Error { path: file.path.clone(), position: Some((span.line, column)), message }
    }
}
