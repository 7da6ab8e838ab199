//! `insnfuzz split`: what splits and peepholes make of insns.

use std::path::PathBuf;

use anyhow::{Context, Result};
use insnfuzz_backend::Engine;
use insnfuzz_harness::expansion::emit_renumbered;
use insnfuzz_harness::replay::{Input, first_pseudo, is_recognizable};
use insnfuzz_harness::session::Workspace;
use insnfuzz_rtl::{Code, Function, Outcome, Phase, PoolConstant, Request, Rtx, field};

use super::Finished;
use super::answer::PhaseName;
use super::emitted::{Origin, Printer};
use crate::console::{Console, Style};
use crate::options::{GccFlags, Options};

/// GCC splits what a split gives for as long as it can, so a port can make it loop.
const MAX_SPLITS_PER_INSN: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// A dump or bare RTL; - for standard input
    file: PathBuf,
    /// [default: the one that the dump was made in; for bare RTL, after-reload unless it has pseudos]
    #[arg(long)]
    phase: Option<PhaseName>,
    /// Hard registers that are dead at the end, besides those that notes say are
    #[arg(long, value_delimiter = ',', value_name = "REGISTER")]
    dead: Vec<String>,
    /// Only split
    #[arg(long)]
    no_peepholes: bool,
    #[command(flatten)]
    gcc_flags: GccFlags,
}

pub fn run(args: Args, options: &Options, console: &Console) -> Result<Finished> {
    let input = Input::open(&args.file)?;
    let setup = input.setup(&options.setup(args.gcc_flags))?;
    let mut engine = Workspace::open(&setup)?.engine(&setup.flags)?;
    let regno = |name: &String| {
        engine
            .names
            .registers
            .number(name)
            .with_context(|| format!("there is no register `{name}`; `insnfuzz show regs` lists them"))
    };
    let dead = args.dead.iter().map(regno).collect::<Result<Vec<u32>>>()?;
    let mut printer = Printer::new(console);
    let each = |engine: &mut Engine, function: &Function| {
        if let Some(name) = function.name.as_ref().filter(|_| !console.json) {
            console.line(console.paint(Style::Strong, format_args!("{name}:")))?;
        }
        let arena = &engine.rtl;
        let mut insns =
            function.insns.iter().map(|read| read.insn).filter(|&insn| is_recognizable(arena, insn));
        let has_pseudos = insns.any(|insn| first_pseudo(arena, insn).is_some());
        let guess = if has_pseudos { Phase::BeforeReload } else { Phase::AfterReload };
        let phase = args.phase.map(Phase::from).or(input.phase(engine, function)).unwrap_or(guess);
        let mut pass = Pass {
            next_pseudo: highest_register(engine, function).saturating_add(1),
            engine,
            printer: &mut printer,
            phase,
            with_peepholes: phase == Phase::AfterReload && !args.no_peepholes,
            block: Vec::new(),
            dead: Vec::new(),
            pool: Vec::new(),
        };
        pass.function(function, &dead)
    };
    input.for_each_function(&mut engine, |engine| engine, each)?;
    Ok(printer.finish())
}

fn registers_in(engine: &Engine, x: Rtx) -> Vec<u32> {
    let mut nodes = Vec::new();
    engine.rtl.preorder(x, &mut nodes);
    let numbers = |x| Some(engine.rtl.regno(x)?..engine.rtl.regno(x)?.saturating_add(engine.rtl.nregs(x)?));
    nodes.into_iter().filter_map(numbers).flatten().collect()
}

fn highest_register(engine: &Engine, function: &Function) -> u32 {
    let insns =
        function.insns.iter().map(|read| read.insn).filter(|&insn| engine.rtl.code(insn).is_real_insn());
    insns.flat_map(|insn| registers_in(engine, engine.rtl.pattern(insn))).max().unwrap_or(0)
}

struct Pass<'a, 'b> {
    engine: &'a mut Engine,
    printer: &'a mut Printer<'b>,
    phase: Phase,
    with_peepholes: bool,
    next_pseudo: u32,
    /// The plain insns since the last label, jump or call, which peepholes have yet to see.
    block: Vec<(Rtx, Origin)>,
    /// The registers that notes show to be dead after them.
    dead: Vec<u32>,
    pool: Vec<PoolConstant>,
}

impl Pass<'_, '_> {
    fn function(&mut self, function: &Function, dead_at_end: &[u32]) -> Result<()> {
        for read in &function.insns {
            let code = self.engine.rtl.code(read.insn);
            if matches!(
                code,
                Code::INSN | Code::JUMP_INSN | Code::CALL_INSN | Code::CODE_LABEL | Code::BARRIER
            ) {
                let origin = Origin {
                    about: None,
                    function: function.name.clone(),
                    uid: read.uid,
                    line: Some(read.line),
                    made_by: None,
                };
                self.split(read.insn, origin)?;
            }
            if code == Code::INSN {
                self.note_deaths(read.insn);
            }
        }
        self.dead.extend(dead_at_end);
        self.end_block()
    }

    fn note_deaths(&mut self, insn: Rtx) {
        let Engine { rtl: arena, names, .. } = &*self.engine;
        let mentioned = registers_in(self.engine, arena.pattern(insn));
        self.dead.retain(|regno| !mentioned.contains(regno));
        let mut note = arena.xexp(insn, field::NOTES);
        while arena.code(note).is_list() {
            if matches!(names.reg_notes.name(arena.mode(note).0.into()), Some("REG_DEAD" | "REG_UNUSED")) {
                self.dead
                    .extend(arena.try_xexp(note, 0).into_iter().flat_map(|x| registers_in(self.engine, x)));
            }
            note = arena.xexp(note, 1);
        }
    }

    /// Splits the insn, and then each insn that it gives.
    fn split(&mut self, insn: Rtx, origin: Origin) -> Result<()> {
        let (mut pending, mut splits) = (vec![(insn, origin)], 0);
        while let Some((insn, origin)) = pending.pop() {
            if !is_recognizable(&self.engine.rtl, insn) {
                self.keep(insn, origin)?;
                continue;
            }
            let answer = emit_renumbered(
                self.engine,
                &Request::Split { insn, phase: self.phase },
                &mut self.next_pseudo,
            );
            self.printer.warn(&answer);
            let arena = &self.engine.rtl;
            // GCC drops a split that gives the insn back.
            let is_same = |&new: &Rtx| {
                arena.code(new).is_real_insn() && arena.equal(arena.pattern(new), arena.pattern(insn))
            };
            match answer.outcome {
                Outcome::Done(Some(sequence)) if !sequence.insns.iter().any(is_same) => {
                    let made_by = self.engine.last_split().map(|split| self.engine.port.place(split.span));
                    splits += 1;
                    if splits > MAX_SPLITS_PER_INSN {
                        self.end_block()?;
                        let place = made_by.unwrap_or_default();
                        return self
                            .printer
                            .nothing(&format!("splitting does not end: {place} applies again and again"));
                    }
                    let origin = Origin { made_by, ..origin };
                    pending.extend(sequence.insns.iter().rev().map(|&new| (new, origin.clone())));
                    self.pool.extend(sequence.pool);
                }
                Outcome::Done(_) => self.keep(insn, origin)?,
                other => {
                    self.end_block()?;
                    self.printer.failure(&other, &origin)?;
                }
            }
        }
        Ok(())
    }

    fn keep(&mut self, insn: Rtx, origin: Origin) -> Result<()> {
        if self.with_peepholes && self.engine.rtl.code(insn) == Code::INSN {
            self.block.push((insn, origin));
            return Ok(());
        }
        self.end_block()?;
        self.printer.insn(self.engine, insn, self.phase, &self.pool, &origin)
    }

    fn end_block(&mut self) -> Result<()> {
        let (mut block, dead) = (std::mem::take(&mut self.block), std::mem::take(&mut self.dead));
        let Some((_, first)) = block.first() else { return Ok(()) };
        let live_out =
            (0..self.engine.rtl.registers().first_pseudo).filter(|regno| !dead.contains(regno)).collect();
        let request = Request::Peephole2 { insns: block.iter().map(|&(insn, _)| insn).collect(), live_out };
        let answer = emit_renumbered(self.engine, &request, &mut self.next_pseudo);
        self.printer.warn(&answer);
        self.printer.failure(&answer.outcome, first)?;
        if let Outcome::Done(Some(sequence)) = answer.outcome {
            block = self.with_origins(&block, &sequence.insns);
            self.pool.extend(sequence.pool);
        }
        block.iter().try_for_each(|(insn, origin)| {
            self.printer.insn(self.engine, *insn, self.phase, &self.pool, origin)
        })
    }

    /// An insn that a peephole made comes from the first that it replaced.
    fn with_origins(&self, old: &[(Rtx, Origin)], new: &[Rtx]) -> Vec<(Rtx, Origin)> {
        /// More insns than a peephole replaces.
        const WINDOW: usize = 16;
        let (arena, mut next) = (&self.engine.rtl, 0);
        let origin = |&insn: &Rtx| {
            let is_same = |(earlier, _): &(Rtx, Origin)| {
                arena.code(insn).is_real_insn() && arena.equal(arena.pattern(*earlier), arena.pattern(insn))
            };
            match old[next..].iter().take(WINDOW).position(is_same) {
                Some(skipped) => {
                    next += skipped + 1;
                    (insn, old[next - 1].1.clone())
                }
                None => (
                    insn,
                    Origin { made_by: Some("peephole2".into()), ..old[next.min(old.len() - 1)].1.clone() },
                ),
            }
        };
        new.iter().map(origin).collect()
    }
}
