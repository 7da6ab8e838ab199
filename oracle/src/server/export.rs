//! GIMPLE from the real compiler. `plugin/export.h` writes the records that are read here.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use insnfuzz_gimple::{Function, Object, ObjectId, Pointer, Role, StackState, Statement};
use insnfuzz_rtl::{Arena, Code, Names, Outcome, Sequence};

use super::decode::Decoder;
use super::encode::{CodeMap, UnspecMap};
use super::wire::Reader;
use crate::compiler::Compiler;
use crate::error::{At, Error, Result};
use crate::plugin;
use crate::process::{Command, Running};
use crate::targets::targets;

/// How much of a growing export is read at a time, and how long to wait for more.
const PIECE_BYTES: u64 = 512 << 10;
const PAUSE: Duration = Duration::from_millis(3);

/// Stands for whichever pass a function meets first in SSA form.
pub const FIRST_IN_SSA: &str = "*";

/// When a function's GIMPLE is taken.
#[derive(Clone, Copy, Debug)]
pub enum Moment<'a> {
    /// As the first pass of this name, such as `ccp`, is about to see it. With [`FIRST_IN_SSA`] for the
    /// name it is taken as soon as it is in SSA form, and no optimization runs.
    Before(&'a str),
    /// The same, with what `match.pd` makes of each statement.
    Simplification(&'a str),
    /// As `expand` sees it, with the insns that the compiler makes of each statement. No later pass runs.
    Expansion,
}

/// The functions of one file.
#[derive(Default)]
pub struct Export {
    pub functions: Vec<Exported>,
    /// If the compiler failed after it had exported some function.
    pub failure: Option<Error>,
    codes: Vec<(String, String)>,
    unspecs: [Vec<String>; 2],
}

pub struct Exported {
    pub function: Function,
    /// The functions of a file that have the same options have the same number; 0 is for the command line's.
    pub options: u64,
    /// Pseudos below this were there before the first statement.
    pub first_new_pseudo: u32,
    /// By the statement's object, at [`Moment::Simplification`].
    pub simplifications: HashMap<ObjectId, Simplification>,
    /// By the statement's object.
    insns: HashMap<ObjectId, Vec<u64>>,
    /// The block that each label starts.
    labels: HashMap<u32, u32>,
}

/// What `gimple_simplify` makes of one statement, with all the others as they are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Simplification {
    /// The lines of `match.pd` that a `-folding` dump names, in its order. Rules for GENERIC are left out.
    pub rules: Vec<u32>,
    /// As [`insnfuzz_gimple::RESULT_PRINTER`] prints it exactly; `None` if the statement stays.
    pub result: Option<String>,
}

fn read_simplification(record: &mut Reader) -> (ObjectId, Simplification) {
    let (statement, log, result) = (ObjectId(record.word() as u32), record.text(), record.text());
    let rule = |line: &str| {
        let (rule, generated) = line.strip_prefix("Applying pattern ")?.split_once(", ")?;
        rule.rsplit(':').next().filter(|_| generated.contains("gimple-match"))?.parse().ok()
    };
    let rules = log.lines().filter_map(rule).collect();
    (statement, Simplification { rules, result: Some(result).filter(|text| !text.is_empty()) })
}

/// Builds the compiler's insns in the terms of one source tree.
pub struct InsnReader {
    /// The name and the format of each of the compiler's codes.
    real_codes: Vec<(String, String)>,
    codes: [Option<Code>; 256],
    unspecs: UnspecMap,
}

impl InsnReader {
    /// What the compiler made of a statement, if it got that far. A label that starts a block has the block's
    /// index for its number, and any other a number from [`insnfuzz_gimple::FIRST_NEW_LABEL`] on.
    pub fn insns(
        &self,
        arena: &mut Arena,
        of: &Exported,
        statement: &Statement,
    ) -> Option<Outcome<Sequence>> {
        let reply = Reader(of.insns.get(&statement.object)?);
        let (codes, unspecs, labels) = (&self.codes, &self.unspecs, &of.labels);
        Some(match (Decoder { arena, codes, unspecs, labels, reply, pool: Vec::new() }).sequence() {
            Ok(sequence) => Outcome::Done(sequence?),
            Err(unreadable) => unreadable.outcome(&self.real_codes),
        })
    }
}

/// The records of the function that is being read.
#[derive(Default)]
struct Draft {
    /// Each with the statement that it is folded into.
    statements: Vec<(Statement, Option<ObjectId>)>,
    states: HashMap<ObjectId, StackState>,
    simplifications: HashMap<ObjectId, Simplification>,
    insns: HashMap<ObjectId, Vec<u64>>,
    labels: HashMap<u32, u32>,
}

fn id(word: u64) -> Option<ObjectId> {
    (word as u32 != 0).then_some(ObjectId(word as u32))
}

impl Export {
    pub fn insn_reader(&self, arena: &Arena, names: &Names) -> InsnReader {
        let codes = CodeMap::new(arena.codes(), &self.codes).inverse();
        InsnReader {
            real_codes: self.codes.clone(),
            codes,
            unspecs: UnspecMap::new(names, self.unspecs.clone()),
        }
    }

    /// For one who needs all of the file.
    pub fn or_failure(mut self) -> Result<Export> {
        self.failure.take().map_or(Ok(self), Err)
    }

    /// A function whose records are cut short or damaged is left out.
    pub fn parse(bytes: &[u8]) -> Export {
        let mut parser = Parser::default();
        parser.take(bytes);
        parser.export
    }
}

/// Reads an export in pieces, as the compiler writes it.
#[derive(Default)]
pub(crate) struct Parser {
    pub export: Export,
    draft: Draft,
    /// The latest form of each.
    objects: HashMap<ObjectId, Arc<Object>>,
}

impl Parser {
    /// Reads the whole records that `bytes` start with, and returns how many bytes they have.
    pub fn take(&mut self, bytes: &[u8]) -> usize {
        let words: Vec<u64> = bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).collect();
        let mut records = Reader(&words);
        while records.0.first().is_some_and(|&header| (header as u32 as usize) < records.0.len()) {
            let (tag, record) = records.record();
            self.record(tag, record);
        }
        size_of::<u64>() * (words.len() - records.0.len())
    }

    fn record(&mut self, tag: u64, mut record: Reader) {
        let Parser { export, draft, objects } = self;
        match tag {
            0 => {
                export.codes = record.list(|code| (code.text(), code.text()));
                export.unspecs = [(); 2].map(|()| record.list(Reader::text));
            }
            1 => _ = objects.insert(ObjectId(record.word() as u32), Arc::new(read_object(&mut record))),
            2 => draft.statements.push(read_statement(&mut record)),
            3 => {
                let (statement, frame) = (ObjectId(record.word() as u32), record.poly());
                let state = StackState {
                    frame_offset: [frame.0, frame.1],
                    pending_adjustment: record.word() as i64,
                    pointer_delta: record.word() as i64,
                };
                draft.states.insert(statement, state);
                draft.insns.insert(statement, record.0.to_vec());
            }
            4 => _ = draft.labels.insert(record.word() as u32, record.word() as u32),
            5 => draft.simplifications.extend([read_simplification(&mut record)]),
            _ => export.functions.extend(std::mem::take(draft).finish(&mut record, objects)),
        }
    }
}

fn read_object(record: &mut Reader) -> Object {
    Object {
        code: record.text(),
        operation: record.text(),
        ty: id(record.word()),
        operands: record.list(|operand| id(operand.word())),
        bytes: record.bytes().to_vec(),
        pointers: record.list(|pointer| {
            let place = pointer.word();
            Pointer { offset: place as u32, target: id(place >> 32), addend: pointer.word() as u32 }
        }),
    }
}

fn read_statement(record: &mut Reader) -> (Statement, Option<ObjectId>) {
    let (object, user) = (ObjectId(record.word() as u32), id(record.word()));
    let (block, line) = (record.word() as u32, record.word() as u32);
    (
        Statement { object, text: record.text().trim_end().into(), line, block, role: Role::Expanded(None) },
        user,
    )
}

impl Draft {
    fn finish(self, record: &mut Reader, known: &HashMap<ObjectId, Arc<Object>>) -> Option<Exported> {
        let (facts, is_complete, options) = (id(record.word())?, record.flag(), record.word());
        let has_own_options = options != 0;
        let (first_new_pseudo, name, assembler_name) = (record.word() as u32, record.text(), record.text());
        let member = |member: &mut Reader| known.get_key_value(&id(member.word())?);
        let members: Vec<_> = record.list(member);
        let attributes: Vec<String> = record.list(Reader::text);
        // Unlike a dump, an export says how hot each block is.
        let is_plain = |name: &String| {
            targets().plain_function_attributes.contains(name) || name == "cold" || name == "hot"
        };
        let attribute = attributes.into_iter().find(|name| !is_plain(name));
        let objects: HashMap<_, _> =
            members.into_iter().flatten().map(|(&id, object)| (id, object.clone())).collect();

        // A statement is folded into a later one, whose own role is known if they are taken from the end.
        let (mut statements, users): (Vec<Statement>, Vec<_>) = self.statements.into_iter().unzip();
        let mut roots = HashMap::new();
        for (index, (statement, user)) in statements.iter_mut().zip(users).enumerate().rev() {
            objects.get(&statement.object)?;
            let (root, state) =
                (user.and_then(|user| roots.get(&user).copied()), self.states.get(&statement.object));
            statement.role = match root {
                Some(root) => Role::FoldedInto(root),
                None if state.is_none() && is_complete => Role::Dropped,
                None => Role::Expanded(state.copied()),
            };
            roots.insert(statement.object, root.unwrap_or(index));
        }
        objects.get(&facts)?;
        let function =
            Function { name, assembler_name, has_own_options, attribute, objects, facts, statements };
        Some(Exported {
            function,
            options,
            first_new_pseudo,
            simplifications: self.simplifications,
            insns: self.insns,
            labels: self.labels,
        })
    }
}

/// Until `compiler` has ended, calls `each` with the functions that it has added to `file` since the last call. The
/// first call is at once, so that the caller can get ready.
pub(crate) fn follow(compiler: &mut Running, file: &Path, each: &mut dyn FnMut(&mut Export)) -> Result<()> {
    let (mut reader, mut parser, mut unread) = (File::open(file).at(file)?, Parser::default(), Vec::new());
    each(&mut parser.export);
    loop {
        let is_over = compiler.is_over_within(Duration::ZERO);
        match reader.by_ref().take(PIECE_BYTES).read_to_end(&mut unread).at(file)? {
            0 if is_over => return Ok(()),
            0 => _ = compiler.is_over_within(PAUSE),
            _ => drop(unread.drain(..parser.take(&unread))),
        }
        if !parser.export.functions.is_empty() {
            each(&mut parser.export);
            parser.export.functions.clear();
        }
    }
}

/// Has a driver's command, which loads the plugin, export to `file`.
pub(crate) fn exporting(command: Command, file: &Path) -> Command {
    command.joined("-fplugin-arg-insnfuzz-gimple=", file)
}

impl Compiler {
    /// Fails with the compiler's messages if `source` does not compile as far as one function.
    pub fn gimple(&self, flags: &[String], source: &Path, moment: Moment) -> Result<Export> {
        let file = tempfile::NamedTempFile::new().at(std::env::temp_dir())?;
        let command = plugin::get(self, &self.cc1(flags)?)?.load(self.command(flags));
        let command = match moment {
            Moment::Before(pass) => command.joined("-fplugin-arg-insnfuzz-before=", pass),
            Moment::Simplification(pass) => {
                command.joined("-fplugin-arg-insnfuzz-before=", pass).arg("-fplugin-arg-insnfuzz-simplify")
            }
            Moment::Expansion => command,
        };
        let output = exporting(command, file.path())
            .args(["-fplugin-arg-insnfuzz-stop", "-w", "-g0", "-fdiagnostics-plain-output", "-fno-lto"])
            .args(["-S", "-o", "/dev/null", "-x", "c"])
            // An absolute path cannot be taken for an option.
            .arg(std::path::absolute(source).at(source)?)
            .output()?;
        let mut export = Export::parse(&std::fs::read(file.path()).at(file.path())?);
        export.failure = (!output.succeeded()).then(|| Error::Failed {
            program: self.name.clone(),
            ending: output.ending.to_string(),
            output: output.complaint(),
        });
        if export.functions.is_empty() { export.or_failure() } else { Ok(export) }
    }
}
