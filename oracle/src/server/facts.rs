//! Tables of facts and calls of target hooks, as `plugin/hooks.h` answers them.

use insnfuzz_rtl::{Arena, Cell, Fact, HookArgument, HookResult, Outcome, Phase, Sheet, Unsupported};

use super::Server;
use super::encode::{CodeMap, Encoder, Unsendable};
use super::wire::{Request, push_text};
use crate::error::Result;

impl Server {
    pub fn sheet(&mut self, Sheet { fact, subject, rows, columns }: Sheet) -> Result<Vec<Cell>> {
        self.requests.add_words(Request::Sheet, &[fact as u32, subject, rows, columns].map(u64::from));
        self.only_reply(|reply| {
            let cell = || {
                (!reply.is_empty()).then(|| Cell {
                    row: reply.word() as u32,
                    column: reply.word() as u32,
                    value: reply.word(),
                })
            };
            std::iter::from_fn(cell).collect()
        })
    }

    /// The first `count` strings of a fact that has one in each column.
    pub fn names(&mut self, fact: Fact, count: u32) -> Result<Vec<String>> {
        let cells = self.sheet(Sheet { fact, subject: 0, rows: 1, columns: count })?;
        let mut names = vec![String::new(); count as usize];
        for (cell, bytes) in cells.iter().zip(self.read_memory(cells.iter().map(|cell| (cell.value, 0)))?) {
            names[cell.column as usize] = String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned();
        }
        Ok(names)
    }

    /// Calls the hook that the macro `name`, such as `TARGET_RTX_COSTS`, chooses. The result is the host's whole
    /// register, of which only as many bits count as the hook's type has.
    pub fn call_hook(
        &mut self,
        arena: &Arena,
        name: &str,
        phase: Phase,
        arguments: &[HookArgument],
    ) -> Result<Outcome<HookResult>> {
        let codes = &*self.code_map.get_or_insert_with(|| CodeMap::new(arena.codes(), &self.real_codes));
        let added = self.requests.add(Request::Hook, |words| {
            push_text(words, name.as_bytes());
            words.extend([(phase == Phase::AfterReload).into(), arguments.len() as u64]);
            for &argument in arguments {
                match argument {
                    HookArgument::Number(number) => words.extend([0, number as u64]),
                    HookArgument::Code(code) => {
                        words.extend([0, codes.real_number(code).ok_or(Unsendable(code))?.into()])
                    }
                    HookArgument::Poly(number) => words.extend([1, number as u64]),
                    HookArgument::Rtx(x) => {
                        words.push(2);
                        let nodes = &mut Vec::new();
                        Encoder {
                            arena,
                            codes,
                            unspecs: &self.unspecs,
                            words,
                            nodes,
                            first_node: 0,
                            met: [0; 8],
                        }
                        .node(x)?
                    }
                    HookArgument::Place => words.push(3),
                }
            }
            Ok::<_, Unsendable>(())
        });
        if let Err(unsendable) = added {
            return Ok(unsendable.outcome(arena));
        }
        self.send()?;
        Ok(match self.receive()?.reply() {
            Err(crash) => Outcome::Crash(crash),
            Ok(reply) if reply.is_empty() => {
                let what = format!("{name}, which the compiler lacks");
                Outcome::Unsupported(Box::new(Unsupported { what, place: String::new() }))
            }
            Ok(mut reply) => {
                let value = reply.word();
                let stored = std::iter::from_fn(|| (!reply.is_empty()).then(|| reply.word())).collect();
                Outcome::Done(HookResult { value, stored })
            }
        })
    }
}
