//! Questions about optabs, expansion and splitting. `plugin/optabs-table.h` and `plugin/requests.h` answer them.

use std::time::Duration;

use insnfuzz_rtl::{Answer, Arena, Code, Handler, Icode, Mode, Outcome, Phase, Request, Rtx, Sequence};

use super::Server;
use super::decode::Decoder;
use super::encode::{CodeMap, Encoder, Unsendable};
use super::wire::{Reader, Request as Tag};
use crate::error::Result;

/// What the compiler has done before a request. Some ports number their labels with a static counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum History {
    /// Earlier requests.
    Any,
    /// Nothing, which costs a fork for each request.
    Fresh,
}

/// An entry of an optab.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OptabKey {
    /// A place in [`Server::optab_names`].
    pub optab: usize,
    /// The second is `VOID` unless the optab converts.
    pub modes: [Mode; 2],
}

impl OptabKey {
    fn from_word(word: u64) -> OptabKey {
        OptabKey {
            optab: usize::from(word as u16),
            modes: [16, 32].map(|shift| Mode((word >> shift) as u16)),
        }
    }

    fn word(self) -> u64 {
        self.optab as u64 | u64::from(self.modes[0].0) << 16 | u64::from(self.modes[1].0) << 32
    }
}

impl Server {
    /// Without `_optab`, in the order of `optabs.def`.
    pub fn optab_names(&mut self) -> Result<&[String]> {
        if self.optab_names.is_empty() {
            let name = |row: &mut Reader| row.text().trim_end_matches("_optab").to_owned();
            self.optab_names = self.ask(Tag::OptabNames, |reply| reply.list(name))?;
        }
        Ok(&self.optab_names)
    }

    /// Each entry that has a pattern or a library function. cc1 is asked about every mode and pair of modes.
    pub fn optab_entries(&mut self) -> Result<Vec<(OptabKey, Handler)>> {
        self.optab_names()?;
        let entry = |row: &mut Reader| {
            let (key, icode, libcall) = (OptabKey::from_word(row.word()), row.word() as u32, row.text());
            let libcall = Some(libcall).filter(|name| !name.is_empty());
            (key, Handler { icode: (icode != 0).then_some(Icode(icode)), libcall })
        };
        self.ask(Tag::OptabEntries, |reply| {
            std::iter::from_fn(|| (!reply.is_empty()).then(|| entry(reply))).collect()
        })
    }

    /// Starts on a batch. `real_icode` gives cc1's number for a pattern that a request names.
    pub fn submit_requests(
        &mut self,
        arena: &Arena,
        requests: &[Request],
        history: History,
        real_icode: impl Fn(Icode) -> Icode,
    ) -> Result<()> {
        self.optab_names()?;
        let codes = self.code_map.get_or_insert_with(|| CodeMap::new(arena.codes(), &self.real_codes));
        let (nodes, optab_names) = (&mut self.nodes, &self.optab_names);
        self.sent.clear();
        for request in requests {
            nodes.clear();
            let added = self.requests.add(Tag::Emit, |words| {
                encode(
                    Encoder {
                        arena,
                        codes,
                        unspecs: &self.unspecs,
                        words,
                        nodes,
                        first_node: 0,
                        met: [0; 8],
                    },
                    (request, history),
                    optab_names,
                    &real_icode,
                )
            });
            self.sent.push(added.map(|()| 0));
        }
        self.send()
    }

    /// The answers to the batch in flight. What was emitted is built in `arena`.
    pub fn collect_requests(&mut self, arena: &mut Arena) -> Result<Vec<Answer<Option<Sequence>>>> {
        self.receive()?;
        let codes = self.code_map.get_or_insert_with(|| CodeMap::new(arena.codes(), &self.real_codes));
        let (codes, mut replies) = (&codes.inverse(), Reader(&self.replies));
        let answer = |sent: std::result::Result<usize, Unsendable>| match sent.map(|_| replies.reply()) {
            Err(unsendable) => unsendable.outcome(arena),
            Ok(Err(crash)) => Outcome::Crash(crash),
            Ok(Ok(reply)) => {
                let (unspecs, labels) = (&self.unspecs, &Default::default());
                match (Decoder { arena, codes, unspecs, labels, reply, pool: Vec::new() }).sequence() {
                    Ok(sequence) => Outcome::Done(sequence),
                    Err(unreadable) => unreadable.outcome(&self.real_codes),
                }
            }
        };
        Ok(self.sent.drain(..).map(answer).map(Answer::from).collect())
    }

    /// The time that cc1 takes to look `keys` up `rounds` times, by its own clock.
    pub fn time_lookups(&mut self, keys: &[OptabKey], rounds: u64) -> Result<Duration> {
        let words: Vec<u64> =
            [rounds, keys.len() as u64].into_iter().chain(keys.iter().map(|key| key.word())).collect();
        self.requests.add_words(Tag::TimeLookups, &words);
        self.only_reply(|reply| Duration::from_nanos(reply.word()))
    }

    /// The time that cc1 spends on the expansions and splits that `ask` submits, without that of their transport.
    pub fn time_requests(&mut self, ask: impl FnOnce(&mut Server) -> Result<()>) -> Result<Duration> {
        let switch_clock = |server: &mut Server, on: bool| {
            server.requests.add_words(Tag::TimeEmitting, &[on.into()]);
            server.only_reply(|reply| Duration::from_nanos(reply.word()))
        };
        switch_clock(self, true)?;
        ask(self)?;
        switch_clock(self, false)
    }
}

fn encode(
    mut encoder: Encoder,
    (request, history): (&Request, History),
    optab_names: &[String],
    real_icode: impl Fn(Icode) -> Icode,
) -> std::result::Result<(), Unsendable> {
    let (kind, phase) = match request {
        Request::Generate { .. } => (0, Phase::BeforeReload),
        Request::Operation(_) => (1, Phase::BeforeReload),
        Request::Split { phase, .. } => (2, *phase),
        Request::Peephole2 { .. } => (3, Phase::AfterReload),
    };
    let first_new_pseudo = encoder.arena.registers().first_real_pseudo() + Request::GIVEN_PSEUDOS;
    encoder.words.push(
        u64::from(phase == Phase::AfterReload)
            | u64::from(history == History::Fresh) << 1
            | kind << 8
            | u64::from(first_new_pseudo) << 16
            | u64::from(Request::FIRST_LABEL) << 48,
    );
    let list = |encoder: &mut Encoder, nodes: &[Rtx]| {
        encoder.words.push(nodes.len() as u64);
        nodes.iter().try_for_each(|&x| encoder.node(x))
    };
    match request {
        Request::Generate { icode, operands } => {
            encoder.words.push(real_icode(*icode).0.into());
            list(&mut encoder, operands)
        }
        Request::Operation(operation) => {
            let optab =
                operation.optab.as_ref().and_then(|name| optab_names.iter().position(|known| known == name));
            let code = operation.code.unwrap_or(Code::UNKNOWN);
            encoder.words.extend([
                operation.entry as u64,
                optab.unwrap_or(usize::MAX) as u64,
                operation
                    .code
                    .map_or(Some(0), |code| encoder.codes.real_number(code))
                    .ok_or(Unsendable(code))?
                    .into(),
                operation.mode.0.into(),
                operation.unsigned.into(),
            ]);
            list(&mut encoder, &operation.operands)
        }
        Request::Split { insn, .. } => encoder.node(*insn),
        Request::Peephole2 { insns, live_out } => {
            let patterns: Vec<Rtx> = insns.iter().map(|&insn| encoder.arena.pattern(insn)).collect();
            list(&mut encoder, &patterns)?;
            encoder.words.push(live_out.len() as u64);
            encoder.words.extend(live_out.iter().map(|&regno| u64::from(regno)));
            Ok(())
        }
    }
}
