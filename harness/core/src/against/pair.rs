//! Puts the same insns to two compilers. They travel as text, since versions number their modes, codes and unspecs
//! otherwise.

use std::collections::HashMap;

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_oracle::{Compiler, Oracle};
use insnfuzz_rtl::{Answer, Arena, Assembly, Icode, Outcome, Query, Rtx, field, read_insns};

use super::{describe, without_line};
use crate::case::CaseHeader;
use crate::check::Checker;
use crate::compare::{Difference, same_assembly};
use crate::finding::{Finding, FindingId, FindingKind, Location};
use crate::report::{excerpt, line_diff};
use crate::session::Workspace;
use crate::shrink::simpler_patterns;

/// A port can differ in thousands of patterns, so each finding gets only a few steps.
const SHRINKING_STEPS: usize = 8;
const VARIANTS_PER_STEP: usize = 32;

struct Side {
    engine: Engine,
    compiler: Compiler,
    oracle: Box<dyn Oracle>,
    /// By the compiler's insn code: the name, and the tree's pattern of that name.
    patterns: Vec<(String, Option<Icode>)>,
}

/// What one compiler made of an insn, in terms that hold for any.
#[derive(PartialEq)]
enum View {
    Unanswered(String),
    Seen { pattern: String, crash: String, assembly: String },
}

/// How the compilers differed on one insn.
struct Differing {
    id: FindingId,
    difference: Difference,
    views: [View; 2],
    /// In each side's tree.
    icodes: [Option<Icode>; 2],
}

pub struct Pair {
    sides: [Side; 2],
    pub flags: Vec<String>,
}

impl Side {
    fn open(workspace: &Workspace, flags: &[String]) -> Result<Side> {
        let (engine, compiler) = (workspace.engine(flags)?, workspace.compiler()?.clone());
        let md = engine.port.md.clone();
        let by_name: HashMap<&str, Icode> =
            md.insns().map(|(icode, _)| (md.pattern_name(icode), icode)).collect();
        let rows = compiler.insn_data()?.into_iter();
        let patterns =
            rows.map(|row| (without_line(&row.name).into(), by_name.get(&*row.name).copied())).collect();
        Ok(Side { oracle: workspace.oracle(flags, &engine)?, engine, compiler, patterns })
    }

    fn pattern(&self, answer: &Answer) -> Option<&(String, Option<Icode>)> {
        self.patterns.get(answer.icode()?.index())
    }

    /// Reads an insn of a compiler whose pseudos start at `first_pseudo`.
    fn read(&mut self, text: &str, first_pseudo: u32) -> Option<Rtx> {
        let Engine { rtl: arena, names, .. } = &mut self.engine;
        let insn = *read_insns(text, arena, names).ok()?.first()?;
        let mut has_all_registers = true;
        let pattern = with_own_pseudos(arena, arena.pattern(insn), first_pseudo, &mut has_all_registers);
        arena.set_field(insn, field::PATTERN, Rtx::address(pattern));
        has_all_registers.then_some(insn)
    }

    fn view(&self, answer: Option<&Answer>) -> View {
        let Some(answer) = answer else {
            return View::Unanswered(format!("{} lacks a mode, an unspec or a register", self.compiler.name));
        };
        let mut pattern = self.pattern(answer).map_or("none", |(name, _)| name).to_owned();
        let (mut crash, mut assembly) = (String::new(), String::new());
        match &answer.outcome {
            Outcome::Unsupported(missing) => return View::Unanswered(missing.what.clone()),
            Outcome::Crash(stop) => crash = format!("crash: {:?}\n", stop.kind),
            Outcome::Done(None) => {}
            Outcome::Done(Some(matched)) => {
                pattern.extend((matched.clobbers_to_add > 0).then_some(", with more clobbers"));
                assembly = match matched.output.as_ref().map(|output| &output.text) {
                    Some(Assembly::Text(text)) => text.clone(),
                    Some(Assembly::MustSplit) => "# (must be split)\n".into(),
                    None if matched.constrained.is_some_and(|fit| fit.alternative.is_none()) => {
                        "no alternative fits\n".into()
                    }
                    None => String::new(),
                };
            }
        }
        View::Seen { pattern, crash, assembly }
    }

    fn spelled_name(&self, icode: Icode) -> &str {
        let md = &self.engine.port.md;
        &md.pool[md.pattern(icode).spelled_name]
    }
}

fn with_own_pseudos(arena: &mut Arena, x: Rtx, first_pseudo: u32, has_all_registers: &mut bool) -> Rtx {
    let own_first = arena.registers().first_pseudo;
    match arena.regno(x) {
        _ if own_first == first_pseudo => x,
        Some(regno) if regno >= first_pseudo => {
            let moved = arena.unshared_reg(arena.mode(x), (regno - first_pseudo).saturating_add(own_first));
            arena.set_flags(moved, arena.flags(x));
            moved
        }
        Some(regno) => {
            *has_all_registers &= regno < own_first;
            x
        }
        None => arena
            .map_children(x, |arena, child| with_own_pseudos(arena, child, first_pseudo, has_all_registers)),
    }
}

impl Pair {
    pub fn open([own, other]: &[Workspace; 2], flags: &[String]) -> Result<Pair> {
        Ok(Pair { sides: [Side::open(own, flags)?, Side::open(other, flags)?], flags: flags.to_vec() })
    }

    pub fn engine(&mut self, side: usize) -> &mut Engine {
        &mut self.sides[side].engine
    }

    /// The insns are in the arena of side `from`, and `observe` sees that side's answers.
    pub fn check(
        &mut self,
        from: usize,
        queries: &[Query],
        checker: &mut Checker,
        mut observe: impl FnMut(&Answer),
    ) -> Result<()> {
        for (&query, answers) in queries.iter().zip(self.ask(from, queries)?) {
            if let Some(Answer { outcome: Outcome::Crash(crash), .. }) = &answers[from] {
                let mut crash = crash.clone();
                crash.icode = crash.icode.and_then(|code| self.sides[from].patterns.get(code.index())?.1);
                observe(&Outcome::Crash(crash).into());
            }
            let tally = &mut checker.tally;
            tally.checked += 1;
            tally.accepted += u64::from(answers.iter().flatten().any(|answer| answer.icode().is_some()));
            match self.compare(&answers) {
                Ok(None) => tally.agreed += 1,
                Err(reason) => {
                    tally.unsupported += 1;
                    tally.unsupported_reasons.add(&reason, 1);
                }
                Ok(Some(differing)) => {
                    tally.mismatched += 1;
                    if checker.is_new(&differing.id) {
                        checker.save(self.shrunk_finding(from, query, differing))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// A side has no answer if it cannot read the insn.
    fn ask(&mut self, from: usize, queries: &[Query]) -> Result<Vec<[Option<Answer>; 2]>> {
        let Engine { rtl, names, .. } = &self.sides[from].engine;
        let first_pseudo = rtl.registers().first_pseudo;
        let texts: Vec<String> =
            queries.iter().map(|query| rtl.display(query.insn, names).to_string()).collect();
        let (mut in_flight, mut answers) = (Vec::new(), vec![[None, None]; queries.len()]);
        for side in &mut self.sides {
            let mark = side.engine.rtl.mark();
            let read = |(index, text): (usize, &String)| {
                Some((index, Query { insn: side.read(text, first_pseudo)?, ..queries[index] }))
            };
            let (indices, own): (Vec<usize>, Vec<Query>) = texts.iter().enumerate().filter_map(read).unzip();
            side.oracle.submit(&side.engine.rtl, &own)?;
            in_flight.push((mark, indices, own));
        }
        for (number, (side, (mark, indices, own))) in self.sides.iter_mut().zip(in_flight).enumerate() {
            let mut collected = Vec::new();
            side.oracle.collect(&side.engine.rtl, &own, &mut collected)?;
            indices
                .into_iter()
                .zip(collected)
                .for_each(|(index, answer)| answers[index][number] = Some(answer));
            side.engine.rtl.release(mark);
        }
        Ok(answers)
    }

    /// Fails with the reason if a side did not answer.
    fn compare(&self, answers: &[Option<Answer>; 2]) -> Result<Option<Differing>, String> {
        let views = [0, 1].map(|side| self.sides[side].view(answers[side].as_ref()));
        let difference = match &views {
            [View::Unanswered(reason), _] | [_, View::Unanswered(reason)] => return Err(reason.clone()),
            [View::Seen { pattern: a, .. }, View::Seen { pattern: b, .. }] if a != b => Difference::Pattern,
            [View::Seen { crash: a, .. }, View::Seen { crash: b, .. }] if a != b => Difference::Crash,
            [View::Seen { assembly: a, .. }, View::Seen { assembly: b, .. }] if !same_assembly(a, b) => {
                Difference::Text
            }
            _ => return Ok(None),
        };
        let patterns = [0, 1].map(|side| self.sides[side].pattern(answers[side].as_ref()?));
        let names = [0, 1].map(|side| match patterns[side] {
            Some(&(_, Some(icode))) => without_line(self.sides[side].spelled_name(icode)),
            pattern => pattern.map_or("", |(name, _)| name),
        });
        let id = FindingId::in_compiler(
            &self.sides[0].compiler,
            &["against", &difference.to_string(), names[0], names[1]],
        );
        Ok(Some(Differing { id, difference, views, icodes: patterns.map(|pattern| pattern?.1) }))
    }

    fn shrunk_finding(&mut self, from: usize, mut query: Query, mut differing: Differing) -> Finding {
        for _ in 0..SHRINKING_STEPS {
            let arena = &mut self.sides[from].engine.rtl;
            let mut variants = Vec::new();
            for pattern in
                simpler_patterns(arena, arena.pattern(query.insn)).into_iter().take(VARIANTS_PER_STEP)
            {
                let insn = arena.shallow_copy(query.insn);
                arena.set_field(insn, field::PATTERN, Rtx::address(pattern));
                variants.push(Query { insn, ..query });
            }
            // A failure of a compiler while shrinking must not lose the finding. The next batch will show it.
            let answers = self.ask(from, &variants).unwrap_or_default();
            let compared = answers.iter().map(|answers| self.compare(answers).ok().flatten());
            let mut alike =
                variants.into_iter().zip(compared).filter_map(|(query, other)| Some((query, other?)));
            let Some(simpler) = alike.find(|(_, other)| other.id == differing.id) else { break };
            (query, differing) = simpler;
        }
        self.finding(from, query, differing)
    }

    fn finding(&mut self, from: usize, query: Query, differing: Differing) -> Finding {
        // A replay reads the case as the first compiler's.
        let Engine { rtl, names, .. } = &self.sides[from].engine;
        let (text, first_pseudo) =
            (format!("{:#}", rtl.display(query.insn, names)), rtl.registers().first_pseudo);
        let mark = self.engine(0).rtl.mark();
        let insn = self.sides[0].read(&text, first_pseudo);
        let Engine { rtl, names, .. } = self.engine(0);
        let text = insn.map_or(text, |insn| format!("{:#}", rtl.display(insn, names)));
        rtl.release(mark);

        let Differing { id, difference, views, icodes } = differing;
        let [(own, old), (other, new)] = views.map(|view| match view {
            View::Seen { pattern, crash, assembly } => {
                (pattern.clone(), format!("pattern: {pattern}\n{crash}{assembly}"))
            }
            View::Unanswered(reason) => (String::new(), reason),
        });
        let subject = if own == other { own } else { format!("{own} against {other}") };
        let title = format!("the compilers differ in {difference}: {subject}");
        let (head, command) = describe([&self.sides[0].compiler, &self.sides[1].compiler]);
        let (flags, phase) = (self.flags.clone(), query.phase);
        let report = format!(
            "{title}\nflags: {}\nphase: {phase}\n\n{text}\n\n{head}{}",
            flags.join(" "),
            line_diff(&old, &new)
        );
        let mut finding = Finding {
            report,
            command,
            ..Finding::new(id, FindingKind::Mismatch, title, &self.sides[0].compiler, &flags)
        };
        let header = CaseHeader { flags, phase, stage: query.stage, ..CaseHeader::default() };
        (finding.reproducer, finding.reproducer_text) = ("case.rtl".into(), format!("{header}{text}\n"));
        finding.command.push(finding.reproducer.clone());
        for (side, icode) in self.sides.iter().zip(icodes) {
            let Some(icode) = icode else { continue };
            let span = side.engine.port.md.pattern(icode).span;
            let definition = excerpt(&side.engine, span);
            finding.report.extend((!finding.report.ends_with(&definition)).then_some(definition));
            finding.locations.push(Location::of_span(&side.engine.port, span));
            finding.add_blame([side.spelled_name(icode).to_owned()]);
        }
        finding.locations.dedup();
        finding
    }
}
