//! Results go to standard output, for people or as JSON. Progress, notes and errors go to standard error.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use clap::ColorChoice;
use indicatif::{ProgressBar, ProgressStyle};

use crate::options::Options;

pub struct Console {
    pub json: bool,
    pub colour: bool,
    is_terminal: bool,
    out: Mutex<BufWriter<Stdout>>,
    spinner: Mutex<Option<ProgressBar>>,
}

#[derive(Clone, Copy)]
pub enum Style {
    Good,
    Bad,
    Doubtful,
    Strong,
    Faint,
}

/// Whoever read our output has closed it, as `head` does. That ends the run and is no fault.
#[derive(Debug)]
pub struct ReaderLeft;

impl Display for ReaderLeft {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("standard output was closed")
    }
}

impl std::error::Error for ReaderLeft {}

impl Console {
    pub fn new(options: &Options) -> Console {
        let is_terminal = io::stdout().is_terminal();
        let colour = match options.color {
            ColorChoice::Auto => {
                is_terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            }
            choice => choice == ColorChoice::Always,
        };
        Console {
            json: options.json,
            colour,
            is_terminal,
            out: BufWriter::new(io::stdout()).into(),
            spinner: None.into(),
        }
    }

    pub fn paint(&self, style: Style, text: impl Display) -> String {
        let code = match style {
            Style::Good => "32",
            Style::Bad => "1;31",
            Style::Doubtful => "33",
            Style::Strong => "1",
            Style::Faint => "2",
        };
        if self.colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_string() }
    }

    /// Prints a result in the form that was asked for.
    pub fn result(
        &self,
        json: impl FnOnce() -> serde_json::Value,
        text: impl FnOnce() -> String,
    ) -> Result<()> {
        if self.json { self.line(json()) } else { self.line(text()) }
    }

    /// A line that has no counterpart in JSON.
    pub fn for_people(&self, text: impl FnOnce() -> String) -> Result<()> {
        if self.json { Ok(()) } else { self.line(text()) }
    }

    pub fn line(&self, line: impl Display) -> Result<()> {
        self.above_spinner(|| {
            let mut out = lock(&self.out);
            writeln!(out, "{line}").and_then(|()| if self.is_terminal { out.flush() } else { Ok(()) })
        })
        .map_err(write_failed)
    }

    pub fn flush(&self) -> Result<()> {
        self.end_progress();
        lock(&self.out).flush().map_err(write_failed)
    }

    /// A remark that is no part of the results.
    pub fn note(&self, note: impl Display) {
        // With nowhere to write it, a remark is simply lost.
        let _ = lock(&self.out).flush();
        let _ = self.above_spinner(|| writeln!(io::stderr(), "{note}"));
    }

    pub fn error(&self, error: &anyhow::Error) {
        self.end_progress();
        let label =
            if io::stderr().is_terminal() { self.paint(Style::Bad, "error:") } else { "error:".into() };
        self.note(format_args!("{label} {error:#}"));
    }

    /// Shows what is going on, beside a spinner, if standard error is a terminal.
    pub fn progress(&self, message: impl Into<String>) {
        let start = || {
            let style =
                ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("a valid template");
            let spinner = ProgressBar::new_spinner().with_style(style);
            spinner.enable_steady_tick(Duration::from_millis(120));
            spinner
        };
        if io::stderr().is_terminal() {
            lock(&self.spinner).get_or_insert_with(start).set_message(message.into());
        }
    }

    pub fn end_progress(&self) {
        if let Some(spinner) = lock(&self.spinner).take() {
            spinner.finish_and_clear();
        }
    }

    fn above_spinner<T>(&self, write: impl FnOnce() -> T) -> T {
        match &*lock(&self.spinner) {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn write_failed(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => ReaderLeft.into(),
        _ => anyhow::Error::new(error).context("cannot write the output"),
    }
}
