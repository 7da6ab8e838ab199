//! Child processes, capped in time and memory, that cannot outlive this one.
//!
//! Each program runs in a process group of its own, under a shell that watches a pipe from us. When the
//! pipe closes, because we dropped it or were killed, the shell kills the group. That reaches the cc1
//! behind a driver, which a parent-death signal would not.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, PipeWriter, Read, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fmt};

use crate::error::{At, Error, Result};

/// Takes the cap on memory in KiB, the cap on a file's size in blocks, then the command.
const SUPERVISOR: &str = r#"
exec 3<&0 </dev/null
{ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 &
watcher=$!
( ulimit -c 0; ulimit -v "$1"; ulimit -f "$2"; shift 2; exec "$@" 2>&4 3<&- 4>&- ) 4>&2 2>/dev/null
status=$?
kill "$watcher"; wait "$watcher" 2>/dev/null
exit "$status"
"#;

const MAX_FILE_BYTES: u64 = 4 << 30;
/// What is kept of a program's standard output and of its standard error.
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    pub memory_bytes: u64,
}

impl Limits {
    pub const COMPILE: Limits = Limits { time: Duration::from_secs(300), memory_bytes: 4 << 30 };
    pub const INSTALL: Limits = Limits { time: Duration::from_secs(3600), memory_bytes: 8 << 30 };
}

#[derive(Clone, Debug)]
pub struct Command {
    program: OsString,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    directory: Option<PathBuf>,
    limits: Limits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit(i32),
    Signal(i32),
    TimedOut,
}

#[derive(Debug)]
pub struct Output<T = String> {
    pub ending: Ending,
    pub stdout: T,
    pub stderr: String,
}

/// A running program. Dropping it kills the program and all that it started.
pub struct Child {
    handle: duct::Handle,
    lifeline: Option<PipeWriter>,
    stderr: File,
}

/// A program that works while its caller does something else.
pub struct Running {
    child: Child,
    stdout: File,
    deadline: Instant,
}

impl Running {
    /// Whether the program has ended or run out of time, after a wait of at most `time`.
    pub fn is_over_within(&mut self, time: Duration) -> bool {
        let handle = &self.child.handle;
        let status = if time.is_zero() { handle.try_wait() } else { handle.wait_timeout(time) };
        !matches!(status, Ok(None)) || Instant::now() > self.deadline
    }

    /// Waits for the program's end, whatever that is.
    pub fn output(self) -> Output {
        let Output { ending, stdout, stderr } = self.binary_output();
        Output { ending, stdout: String::from_utf8_lossy(&stdout).into_owned(), stderr }
    }

    pub fn binary_output(mut self) -> Output<Vec<u8>> {
        let ending = self.child.wait(self.deadline.saturating_duration_since(Instant::now()));
        Output { ending, stdout: written(&mut self.stdout), stderr: self.child.stderr() }
    }
}

impl Command {
    pub fn new(program: impl Into<OsString>) -> Command {
        let (args, env) = (Vec::new(), Vec::new());
        // Messages are parsed, so they must not be translated.
        Command { program: program.into(), args, env, directory: None, limits: Limits::COMPILE }
            .env("LC_ALL", "C")
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Command {
        self.args.push(arg.as_ref().to_owned());
        self
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        args.into_iter().fold(self, Command::arg)
    }

    /// Adds one argument such as `-I/some/path`.
    pub fn joined(self, option: &str, value: impl AsRef<OsStr>) -> Command {
        let mut arg = OsString::from(option);
        arg.push(value);
        self.arg(arg)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Command {
        self.env.push((name.into(), value.as_ref().to_owned()));
        self
    }

    pub fn directory(mut self, directory: impl Into<PathBuf>) -> Command {
        self.directory = Some(directory.into());
        self
    }

    pub fn limits(mut self, limits: Limits) -> Command {
        self.limits = limits;
        self
    }

    /// Runs the program to its end, whatever that is.
    pub fn output(&self) -> Result<Output> {
        Ok(self.start()?.output())
    }

    /// Starts the program, and its clock.
    pub fn start(&self) -> Result<Running> {
        let stdout = scratch_file()?;
        let child = self.spawn(stdout.try_clone().at(env::temp_dir())?.into())?;
        Ok(Running { child, stdout, deadline: Instant::now() + self.limits.time })
    }

    /// Runs a program that must succeed, and returns its standard output.
    pub fn read(&self) -> Result<String> {
        Ok(self.succeeding()?.stdout)
    }

    pub fn succeeding(&self) -> Result<Output> {
        let output = self.output()?;
        if output.succeeded() {
            return Ok(output);
        }
        Err(Error::Failed {
            program: self.name(),
            ending: output.ending.to_string(),
            output: output.complaint(),
        })
    }

    /// Starts the program under the cap on memory. The caller keeps the time.
    pub fn spawn(&self, stdout: OwnedFd) -> Result<Child> {
        let cannot_run = |reason: String| Error::CannotRun { program: self.name(), reason };
        let program = find_program(&self.program).ok_or_else(|| cannot_run("no such program".into()))?;
        let caps = [self.limits.memory_bytes / 1024, MAX_FILE_BYTES / 512].map(|cap| cap.to_string().into());
        let shell_args = ["-c", SUPERVISOR, "sh"].map(OsString::from).into_iter().chain(caps);
        let stderr = scratch_file()?;
        let start = || -> io::Result<_> {
            let (watched, lifeline) = io::pipe()?;
            let mut shell = duct::cmd("/bin/sh", shell_args.chain([program.into()]).chain(self.args.clone()))
                .stdin_file(watched)
                .stdout_file(stdout)
                .stderr_file(stderr.try_clone()?)
                .unchecked()
                .before_spawn(|command| {
                    command.process_group(0);
                    Ok(())
                });
            for (name, value) in &self.env {
                shell = shell.env(name, value);
            }
            if let Some(directory) = &self.directory {
                shell = shell.dir(directory);
            }
            Ok((shell.start()?, lifeline))
        };
        let (handle, lifeline) = start().map_err(|error| cannot_run(error.to_string()))?;
        Ok(Child { handle, lifeline: Some(lifeline), stderr })
    }

    fn name(&self) -> String {
        self.program.to_string_lossy().into_owned()
    }
}

impl Child {
    /// Waits for the program to end, and kills it after `time`.
    pub fn wait(&mut self, time: Duration) -> Ending {
        let status = self.handle.wait_timeout(time).ok().flatten().map(|output| output.status);
        self.kill();
        match status.map(|status| status.code()) {
            None => Ending::TimedOut,
            // The shell reports a death by signal N as 128 + N.
            Some(Some(code @ 129..=192)) => Ending::Signal(code - 128),
            Some(Some(code)) => Ending::Exit(code),
            Some(None) => Ending::Signal(9),
        }
    }

    pub fn stderr(&mut self) -> String {
        String::from_utf8_lossy(&written(&mut self.stderr)).into_owned()
    }

    fn kill(&mut self) {
        self.lifeline = None;
        // Fails only if the shell is already reaped.
        let _ = self.handle.wait();
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.ending.is_success()
    }

    /// The part of the output that is worth showing after a failure.
    pub fn complaint(&self) -> String {
        excerpt(if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr })
    }
}

impl Ending {
    pub fn is_success(self) -> bool {
        self == Ending::Exit(0)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ending::Exit(code) => write!(f, "exit status {code}"),
            Ending::Signal(signal) => write!(f, "killed by signal {signal}"),
            Ending::TimedOut => f.write_str("out of time"),
        }
    }
}

/// The first lines of a program's messages, cut to a width that a terminal can show.
pub(crate) fn excerpt(messages: &str) -> String {
    // An internal error comes after the insn that caused it, which may be long.
    let lines = messages
        .lines()
        .enumerate()
        .filter(|(index, line)| *index < 12 || line.contains("internal compiler error"));
    let lines = lines.map(|(_, line)| line).map(|line| line.chars().take(400).collect::<String>());
    lines.collect::<Vec<_>>().join("\n")
}

/// The absolute path of an executable, looked up in `PATH` unless it has a slash.
pub fn find_program(program: impl AsRef<OsStr>) -> Option<PathBuf> {
    let program = Path::new(program.as_ref());
    let runs =
        |path: &PathBuf| path.metadata().is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0);
    let found = if program.components().count() > 1 {
        Some(program.to_owned()).filter(runs)
    } else {
        env::split_paths(&env::var_os("PATH")?).map(|directory| directory.join(program)).find(runs)
    };
    std::path::absolute(found?).ok()
}

fn scratch_file() -> Result<File> {
    tempfile::tempfile().at(env::temp_dir())
}

fn written(file: &mut File) -> Vec<u8> {
    let mut bytes = Vec::new();
    // What could be read is still the best account of what the program said.
    let _ = file.rewind().and_then(|()| file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes));
    bytes
}
