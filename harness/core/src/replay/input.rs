//! The files that a user can name: dumps, bare RTL, saved cases, C, and folders of these.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, ensure};
use insnfuzz_backend::Engine;
use insnfuzz_rtl::read::MAX_INSN_BYTES;
use insnfuzz_rtl::{Code, Function, Phase, ReadInsn, Reader};

use crate::case::CaseHeader;
use crate::session::Setup;

/// A file of this name in a folder holds the flags that the folder's dumps were made with.
const FLAGS_FILE: &str = "flags";
/// A saved case's header lies within so many bytes.
const HEADER_BYTES: u64 = 64 << 10;
/// The passes that run between register allocation and the making of the prologue, and the last one.
const LATE_PASSES: &[&str] =
    &["reload", "postreload", "late_combine2", "gcse2", "split2", "ree", "cmpelim", "final"];

type Stream = Box<dyn Read + Send>;

pub struct Input {
    /// `-` for standard input.
    pub path: PathBuf,
    /// If the file is a saved case.
    pub case: Option<CaseHeader>,
    /// The user named a folder above it.
    pub is_in_folder: bool,
    folder_flags: Option<CaseHeader>,
    /// A pipe, which cannot be opened twice, with what was read in search of a header put back.
    stream: Mutex<Option<Stream>>,
}

impl Input {
    /// A folder stands for the dumps, cases and C files anywhere below it.
    pub fn expand(paths: &[PathBuf]) -> Result<Vec<Input>> {
        let mut inputs = Vec::new();
        for path in paths {
            if !path.is_dir() {
                inputs.push(Input::open(path)?);
                continue;
            }
            let before = inputs.len();
            for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
                let entry = entry?;
                let is_wanted = ["c", "i", "rtl", "vregs", "final"].contains(&extension(entry.path()));
                if is_wanted && entry.file_type().is_file() {
                    inputs.push(Input { is_in_folder: true, ..Input::open(entry.path())? });
                }
            }
            ensure!(inputs.len() > before, "{} holds no .c, .i, .rtl, .vregs or .final file", path.display());
        }
        Ok(inputs)
    }

    pub fn open(path: &Path) -> Result<Input> {
        let read = || -> Result<Input> {
            let mut start = Vec::new();
            let mut stream = open(path)?;
            stream.by_ref().take(HEADER_BYTES).read_to_end(&mut start)?;
            if (start.len() as u64) < HEADER_BYTES {
                // A terminal would wait for a second end of input.
                stream = Box::new(io::empty());
            }
            let is_file = path != Path::new("-") && path.is_file();
            let flags_file = Some(path.with_file_name(FLAGS_FILE)).filter(|file| is_file && file.is_file());
            Ok(Input {
                path: path.to_owned(),
                case: CaseHeader::parse(&String::from_utf8_lossy(&start))?,
                is_in_folder: false,
                folder_flags: flags_file.as_deref().map(read_flags).transpose()?,
                stream: Mutex::new((!is_file).then(|| Box::new(Cursor::new(start).chain(stream)) as Stream)),
            })
        };
        read().with_context(|| name(path))
    }

    pub fn name(&self) -> String {
        name(&self.path)
    }

    pub fn is_c(&self) -> bool {
        ["c", "i"].contains(&extension(&self.path))
    }

    pub fn is_final_dump(&self) -> bool {
        extension(&self.path) == "final"
    }

    /// `chosen`, with what the file says of its compiler and flags wherever the user said nothing.
    pub fn setup(&self, chosen: &Setup) -> Result<Setup> {
        let mut setup = chosen.clone();
        if let Some(header) =
            self.case.as_ref().or(self.folder_flags.as_ref()).filter(|_| setup.snapshot.is_none())
        {
            setup.gcc = setup.gcc.or(header.toolchain.clone());
            if setup.flags.is_empty() {
                setup.flags = header.trusted_flags().with_context(|| self.name())?.to_vec();
            }
        }
        Ok(setup)
    }

    fn content(&self) -> Result<Stream> {
        let pipe = self.stream.lock().ok().and_then(|mut stream| stream.take());
        pipe.map_or_else(|| open(&self.path), Ok).with_context(|| self.name())
    }

    /// For a file that holds no more than a few insns.
    pub fn text(&self) -> Result<String> {
        let mut bytes = Vec::new();
        self.content()?
            .take(MAX_INSN_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .with_context(|| self.name())?;
        ensure!(bytes.len() <= MAX_INSN_BYTES, "{} is longer than {} MB", self.name(), MAX_INSN_BYTES >> 20);
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Calls `visit` with each function, or each part of bare RTL, and then frees it.
    pub fn for_each_function<T>(
        &self,
        owner: &mut T,
        engine: fn(&mut T) -> &mut Engine,
        mut visit: impl FnMut(&mut T, &Function) -> Result<()>,
    ) -> Result<()> {
        ensure!(!self.is_c(), "{} is C, not RTL; `insnfuzz diff` takes C", self.name());
        let mut reader = Reader::new(self.content()?);
        loop {
            let Engine { rtl: arena, names, .. } = engine(owner);
            let mark = arena.mark();
            let next =
                reader.next_function(arena, names).map_err(|error| anyhow!("{}:{error}", self.name()))?;
            let Some(function) = next else { return Ok(()) };
            let visited = visit(owner, &function);
            engine(owner).forget_layout();
            engine(owner).rtl.release(mark);
            visited?;
        }
    }

    /// The phase that a saved case names, or that a dump was made in. `None` for other bare RTL.
    pub fn phase(&self, engine: &Engine, function: &Function) -> Option<Phase> {
        if let Some(case) = &self.case {
            return Some(case.phase);
        }
        let prologue_end = engine.names.insn_notes.number("NOTE_INSN_PROLOGUE_END");
        let is_prologue_end = |read: &ReadInsn| {
            let is_note = engine.rtl.code(read.insn) == Code::NOTE;
            is_note && engine.rtl.try_xint(read.insn, NOTE_KIND).map(|kind| kind as u32) == prologue_end
        };
        if LATE_PASSES.contains(&extension(&self.path)) || function.insns.iter().any(is_prologue_end) {
            return Some(Phase::AfterReload);
        }
        function.name.is_some().then_some(Phase::BeforeReload)
    }

    /// What `gcc -S` calls the assembly that goes with this dump: `t.s` for `t.c.317r.final` or `t.final`.
    pub fn assembly_path(&self) -> Option<PathBuf> {
        let stems = std::iter::successors(Some(self.path.clone()), |path| {
            path.extension().map(|_| path.with_extension(""))
        });
        stems.take(3).map(|stem| stem.with_extension("s")).find(|path| self.is_final_dump() && path.is_file())
    }
}

/// The field of a `note` that says which kind it is.
const NOTE_KIND: usize = 4;

fn read_flags(path: &Path) -> Result<CaseHeader> {
    let mut bytes = Vec::new();
    File::open(path)?.take(HEADER_BYTES).read_to_end(&mut bytes)?;
    let flags = String::from_utf8_lossy(&bytes)
        .trim_start_matches('\u{feff}')
        .split_whitespace()
        .map(String::from)
        .collect();
    Ok(CaseHeader { flags, ..CaseHeader::default() })
}

fn open(path: &Path) -> io::Result<Stream> {
    Ok(if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

fn name(path: &Path) -> String {
    if path == Path::new("-") { "<stdin>".into() } else { path.display().to_string() }
}

fn extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}
