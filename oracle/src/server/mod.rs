//! The fast route: a plugin inside cc1 that answers batches of queries.

mod decode;
mod encode;
pub(crate) mod export;
mod facts;
mod requests;
mod tables;
mod wire;

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use insnfuzz_rtl::{
    Answer, Arena, Assembly, Constrained, Icode, Match, Names, Outcome, Output, Phase, Query, Rtx,
};

use self::encode::{CodeMap, Encoder, Unsendable, UnspecMap};
pub use self::requests::{History, OptabKey};
pub use self::tables::{HardRegister, InsnData, OperandData, RegisterTables, TemplateData};
pub(crate) use self::tables::{OptionField, OptionKind};
pub(crate) use self::wire::internal_error;
use self::wire::{BATCH_WORDS, Reader, Request, Requests};
use crate::Oracle;
use crate::cache::key;
use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::plugin;
use crate::process::{Child, Limits, excerpt};
use crate::symbols::Symbols;

/// The plugin stops a single request that loops. This is for a server that is silent for another reason.
const LIMITS: Limits = Limits { time: Duration::from_secs(600), memory_bytes: 2 << 30 };

pub struct Server {
    process: Child,
    socket: UnixStream,
    cc1: PathBuf,
    /// The name and the format of each of cc1's codes.
    real_codes: Vec<(String, String)>,
    symbols: Option<Arc<Symbols>>,
    code_map: Option<CodeMap>,
    unspecs: UnspecMap,
    /// Without `_optab`. Empty until a request needs them.
    optab_names: Vec<String>,
    requests: Requests,
    replies: Vec<u64>,
    awaits_replies: bool,
    /// Whether each insn that is printed is also shown to the port's hook for issuing it in the scheduler.
    pub issues_insns: bool,
    /// The nodes of the queries in flight, as the server numbers them.
    nodes: Vec<Rtx>,
    /// For each query in flight, where its nodes start.
    sent: Vec<std::result::Result<usize, Unsendable>>,
}

impl Server {
    pub fn start(compiler: &Compiler, flags: &[String]) -> Result<Server> {
        Server::start_in(compiler, flags, None)
    }

    /// `host` is a C file and the assembler name of a function in it; by default an empty one.
    pub(crate) fn start_in(
        compiler: &Compiler,
        flags: &[String],
        host: Option<(&Path, &str)>,
    ) -> Result<Server> {
        let cc1 = compiler.cc1(flags)?;
        let plugin = plugin::get(compiler, &cc1)?;
        let connect = || {
            let (ours, theirs) = UnixStream::pair()?;
            ours.set_read_timeout(Some(LIMITS.time))?;
            ours.set_write_timeout(Some(LIMITS.time))?;
            Ok((ours, theirs))
        };
        let (socket, theirs) = connect().map_err(|error: std::io::Error| Error::Server(error.to_string()))?;
        let command = plugin.load(compiler.command(flags)).limits(LIMITS);
        let command = command.args(["-w", "-fno-lto", "-S", "-o", "/dev/null", "-x", "c"]);
        let command = match host {
            Some((source, function)) => {
                command.arg(source).joined("-fplugin-arg-insnfuzz-function=", function)
            }
            None => command.arg(&plugin.host_function),
        };
        let mut server = Server {
            process: command.spawn(theirs.into())?,
            socket,
            cc1: cc1.path,
            real_codes: Vec::new(),
            symbols: None,
            code_map: None,
            unspecs: UnspecMap::default(),
            optab_names: Vec::new(),
            requests: Requests::new(),
            replies: Vec::new(),
            awaits_replies: false,
            issues_insns: false,
            nodes: Vec::new(),
            sent: Vec::new(),
        };
        match server.ask(Request::Codes, |reply| reply.list(|code| (code.text(), code.text()))) {
            Ok(codes) => server.real_codes = codes,
            Err(error) => return Err(server.why_it_did_not_start(flags).unwrap_or(error)),
        }
        Ok(server)
    }

    fn why_it_did_not_start(&mut self, flags: &[String]) -> Option<Error> {
        let succeeded = self.process.wait(Duration::from_secs(5)) == crate::process::Ending::Exit(0);
        let output =
            if succeeded { "with them it generates no code".into() } else { excerpt(&self.process.stderr()) };
        if output.contains("plugin") || output.contains("internal compiler error") {
            return Some(Error::Server(output));
        }
        (!output.is_empty()).then(|| Error::Flags { flags: flags.join(" "), output })
    }

    /// Lets a server that is inside a function of a file compile on, up to a later one. It is of no use after a failure.
    pub(crate) fn move_on(&mut self, assembler_name: &str) -> Result<()> {
        let mut words = Vec::new();
        wire::push_text(&mut words, assembler_name.as_bytes());
        self.requests.add_words(Request::MoveOn, &words);
        self.only_reply(|_| ())?;
        self.ask(Request::Codes, |_| ())
    }

    /// From now on, the number in an `unspec` stands for its name in `names`.
    pub fn match_unspecs_by_name(&mut self, names: &Names) -> Result<()> {
        let real = self.ask(Request::Unspecs, |reply| [(); 2].map(|()| reply.list(Reader::text)))?;
        self.unspecs = UnspecMap::new(names, real);
        Ok(())
    }

    /// The time that cc1 takes for one stage of each of `insns`, `rounds` times over, by its own clock. The stages
    /// after recog start from the insn's code, and output includes constraining.
    pub fn time_stage(
        &mut self,
        arena: &Arena,
        insns: &[Rtx],
        (phase, stage): (Phase, insnfuzz_rtl::Stage),
        rounds: u64,
    ) -> Result<Duration> {
        let codes = self.code_map.get_or_insert_with(|| CodeMap::new(arena.codes(), &self.real_codes));
        let added = self.requests.add(Request::TimeStage, |words| {
            words.extend([rounds, insns.len() as u64, stage as u64, (phase == Phase::AfterReload).into()]);
            let mut encode = |&insn| {
                Encoder {
                    arena,
                    codes,
                    unspecs: &self.unspecs,
                    words,
                    nodes: &mut Vec::new(),
                    first_node: 0,
                    met: [0; 8],
                }
                .node(insn)
            };
            insns.iter().try_for_each(&mut encode)
        });
        added.map_err(|Unsendable(code)| Error::Server(format!("it cannot build a {code:?}")))?;
        self.only_reply(|reply| Duration::from_nanos(reply.word()))
    }

    fn ask<T>(&mut self, request: Request, read: impl FnOnce(&mut Reader) -> T) -> Result<T> {
        self.requests.add_words(request, &[]);
        self.only_reply(read)
    }

    fn only_reply<T>(&mut self, read: impl FnOnce(&mut Reader) -> T) -> Result<T> {
        self.send()?;
        let reply = self.receive()?.reply();
        Ok(read(&mut reply.map_err(|crash| Error::Server(format!("{} {}", crash.message, crash.place)))?))
    }

    fn send(&mut self) -> Result<()> {
        // The caller of a batch that was never collected has lost interest in it.
        self.receive()?;
        if self.requests.words.len() > BATCH_WORDS {
            self.requests = Requests::new();
            return Err(Error::Server(format!("a batch may hold {} MB at most", BATCH_WORDS >> 17)));
        }
        self.awaits_replies = !self.requests.is_empty();
        if self.awaits_replies {
            self.requests.send(&self.socket).map_err(lost)?;
        }
        Ok(())
    }

    fn receive(&mut self) -> Result<Reader<'_>> {
        if std::mem::take(&mut self.awaits_replies) {
            wire::receive(&self.socket, &mut self.replies).map_err(lost)?;
        } else {
            self.replies.clear();
        }
        Ok(Reader(&self.replies))
    }
}

impl Oracle for Server {
    fn submit(&mut self, arena: &Arena, queries: &[Query]) -> Result<()> {
        let codes = self.code_map.get_or_insert_with(|| CodeMap::new(arena.codes(), &self.real_codes));
        let nodes = &mut self.nodes;
        nodes.clear();
        self.sent.clear();
        for query in queries {
            let first_node = nodes.len();
            let added = self.requests.add(Request::Query, |words| {
                let how = u64::from(query.phase == Phase::AfterReload) | u64::from(self.issues_insns) << 1;
                words.push(how | (query.stage as u64) << 8);
                Encoder { arena, codes, unspecs: &self.unspecs, words, nodes, first_node, met: [0; 8] }
                    .node(query.insn)
            });
            self.sent.push(added.map(|()| first_node));
        }
        self.send()
    }

    fn collect(&mut self, arena: &Arena, _: &[Query], answers: &mut Vec<Answer>) -> Result<()> {
        self.receive()?;
        let mut replies = Reader(&self.replies);
        answers.clear();
        answers.extend(self.sent.drain(..).map(|sent| {
            Answer::from(match sent {
                Ok(first_node) => match replies.reply() {
                    Ok(reply) => Outcome::Done(read_match(reply, &self.nodes[first_node..])),
                    Err(crash) => Outcome::Crash(crash),
                },
                Err(unsendable) => unsendable.outcome(arena),
            })
        }));
        Ok(())
    }

    fn server(&mut self) -> Option<&mut Server> {
        Some(self)
    }
}

impl Compiler {
    /// cc1's `insn_data`, which no flag changes.
    pub fn insn_data(&self) -> Result<Vec<InsnData>> {
        self.cache.value("insn-data", &self.identity()?, || Server::start(self, &[])?.insn_data())
    }

    /// A key for the cache that changes whenever cc1, or the way of asking it, does.
    pub fn identity(&self) -> Result<String> {
        Ok(key([&plugin::identity(self, &self.cc1(&[])?), env!("CARGO_PKG_VERSION")]))
    }
}

fn lost(error: std::io::Error) -> Error {
    Error::Server(format!("the connection broke: {error}"))
}

#[inline]
fn read_match(mut reply: Reader, nodes: &[Rtx]) -> Option<Match> {
    if reply.is_empty() {
        return None;
    }
    let first = reply.word();
    let operands = reply.list(|operand| nodes.get(operand.word() as usize).copied().unwrap_or(Rtx::NULL));
    let constrained = (!reply.is_empty())
        .then(|| Constrained { enabled: reply.word(), alternative: u8::try_from(reply.word()).ok() });
    let output = (!reply.is_empty()).then(|| {
        let (has_length, length, text) = (reply.flag(), reply.word() as i32, reply.text());
        let text = if reply.flag() { Assembly::MustSplit } else { Assembly::Text(text) };
        Output { length: has_length.then_some(length), text }
    });
    Some(Match {
        icode: Icode(first as u32),
        clobbers_to_add: (first >> 32) as u8,
        operands,
        constrained,
        output,
    })
}
