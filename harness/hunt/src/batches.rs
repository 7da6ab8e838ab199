//! The C of one round: what is generated, and under which flags it is compiled.

use std::collections::BTreeMap;

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_explain::log::Kind;
use insnfuzz_harness::generate::Stream;
use insnfuzz_harness::session::Session;

use crate::c::{Function, Vocabulary};
use crate::cause::Cause;
use crate::compile::{Symptom, Verdict, compile, with_file};
use crate::lifting::Lifting;
use crate::round::{Leads, Round};
use crate::rtl::{Covered, Suspects};
use crate::triage::Case;

/// Flags cost C little, since it needs no engine. So it is compiled in this many parts, each under its own.
const PARTS: usize = 8;
/// A round tries to lift this many suspects at most, the rarest, each in this many ways.
const LIFTED_CAUSES: usize = 16;
const LIFTS_PER_CAUSE: usize = 9;

struct Batch<'a> {
    flags: Vec<String>,
    preamble: &'a str,
    functions: Vec<Function>,
}

impl Round<'_, '_> {
    pub fn check_c(
        &mut self,
        mut session: Option<&mut Session>,
        count: usize,
        leads: &mut Leads,
    ) -> Result<()> {
        let (compiler, engine) =
            (self.job.workspace.compiler()?, session.as_mut().map(|session| &mut session.engine));
        let words = Vocabulary::new(compiler, &self.flags, engine);
        let Ok(words) = words.inspect_err(|error| self.lacks("C generator", error)) else { return Ok(()) };
        let (job, stream) = (self.job, &mut Stream::new(self.stream.word()));
        // Such intrinsics are about vectors, and take a good part of a second to declare.
        let mut headers =
            if words.vectors.is_empty() { Vec::new() } else { self.job.text.intrinsic_headers() };
        headers.sort_by_cached_key(|_| stream.word());
        let intrinsics = headers
            .iter()
            .find_map(|header| words.with_intrinsics(compiler, &self.flags, &self.preamble(header)?));

        let mut rarest: Vec<(&Cause, &Suspects)> = leads.suspects.iter().collect();
        rarest.sort_by_cached_key(|(_, suspects)| suspects.count as u64 * (1 + stream.word() % 16));
        let engine = session.as_deref().map(|session| &session.engine);
        let lift = |words, stream: &mut Stream, by_name_only| -> Vec<(&Cause, Vec<Function>)> {
            let Some(lifting) = engine.map(|engine| Lifting { words, engine }) else { return Vec::new() };
            let chosen = rarest.iter().take(LIFTED_CAUSES.min(count.div_ceil(20)));
            chosen
                .map(|&(cause, suspects)| {
                    (cause, lifting.of_suspects(&suspects.examples, LIFTS_PER_CAUSE, by_name_only, stream))
                })
                .collect()
        };
        let functions_of = |lifts: &[(&Cause, Vec<Function>)]| {
            lifts.iter().flat_map(|(_, functions)| functions.clone()).collect::<Vec<_>>()
        };
        let mut lifts = lift(&words, stream, false);
        let mut batches =
            vec![Batch { flags: self.flags.clone(), preamble: "", functions: functions_of(&lifts) }];
        let calls = intrinsics.as_ref().map_or(0, |_| count * 2 / 5);
        if let Some(words) = &intrinsics {
            let mut functions = functions_of(&lift(words, stream, true));
            functions.extend((0..calls).filter_map(|_| words.builtin_calls(stream)));
            batches.push(Batch { flags: self.flags.clone(), preamble: &words.preamble, functions });
        }
        let functions: Vec<Function> =
            (0..count - calls).filter_map(|_| any_function(&words, engine, leads, stream)).collect();
        for (part, functions) in functions.chunks(functions.len().div_ceil(PARTS).max(32)).enumerate() {
            match part {
                0 => batches[0].functions.extend_from_slice(functions),
                _ => batches.push(Batch {
                    flags: self.varied_flags(&|flags| job.accepts(flags))?,
                    preamble: "",
                    functions: functions.to_vec(),
                }),
            }
        }

        let mut found = Vec::new();
        for batch in &batches {
            found.extend(self.compile(session.as_deref_mut(), batch, &mut leads.covered)?);
        }
        // The level decides which passes see the C, and has no part in most suspects.
        lifts.retain(|(cause, _)| !found.iter().any(|known| known.is_like(cause)));
        if let Some(flags) = self.at_another_level() {
            let again = Batch { flags, preamble: "", functions: functions_of(&lifts) };
            found.extend(self.compile(session.as_deref_mut(), &again, &mut leads.covered)?);
        }
        rarest.retain(|(cause, _)| !found.iter().any(|known| known.is_like(cause)));
        session.map_or(Ok(()), |session| self.report_suspects(session, &words, &rarest))
    }

    /// The pragmas that a header comes to, unless it refuses the flags. The header itself may need a C library.
    fn preamble(&self, header: &str) -> Option<String> {
        let flags = [&self.flags[..], &["-ffreestanding".into()]].concat();
        let text = with_file(&format!("#include <{header}>\n"), |source| {
            Ok(self.job.stock(&flags)?.preprocess(source)?)
        });
        Some(self.job.text.pragmas(&text.ok()?)).filter(|pragmas| !pragmas.is_empty())
    }

    /// Returns the causes of the failures, each of which is saved by then.
    fn compile(
        &mut self,
        session: Option<&mut Session>,
        batch: &Batch,
        covered: &mut Covered,
    ) -> Result<Vec<Cause>> {
        let (job, Batch { flags, preamble, functions }) = (self.job, batch);
        // However short the time, a hunt compiles something.
        if functions.is_empty()
            || job.hunt.campaign.is_over() && (self.unit.number > 0 || self.counts.get("functions") > 0)
        {
            return Ok(Vec::new());
        }
        let compiled = compile(job.stock(flags)?, preamble, functions)?;
        session.as_deref().inspect(|session| covered.add_usage(session, &compiled.usage));
        let is_rejection = |verdict: &Verdict| matches!(verdict, Verdict::Failed(Symptom::Crash(failure, _)) if matches!(failure.kind, Kind::Unrecognizable | Kind::Constraints));
        // Only why an insn is rejected depends on the flags.
        let needs_own = *flags != self.flags && compiled.verdicts.iter().any(is_rejection);
        let mut own = needs_own.then(|| job.workspace.engine(flags).ok()).flatten();
        let mut engine = own.as_mut().or(session.map(|session| &mut session.engine));

        let mut failures = BTreeMap::<Cause, (&Function, &Symptom)>::new();
        self.counts.add("functions", functions.len() as u64);
        self.counts.add("flag_sets", 1);
        for (function, verdict) in functions.iter().zip(&compiled.verdicts) {
            let name = match verdict {
                Verdict::Compiled => continue,
                Verdict::Refused => "functions_refused",
                Verdict::Unknown => "functions_unfinished",
                Verdict::Failed(symptom) => {
                    let lightest = failures
                        .entry(Cause::of_function(function, symptom, job, engine.as_deref_mut()))
                        .or_insert((function, symptom));
                    *lightest = std::cmp::min_by_key(*lightest, (function, symptom), |(function, _)| {
                        function.weight()
                    });
                    "functions_failed"
                }
            };
            self.counts.add(name, 1);
        }
        for (cause, &(function, symptom)) in &failures {
            let case =
                Case { flags: flags.clone(), preamble, function: function.clone(), symptom: symptom.clone() };
            self.report_function(engine.as_deref_mut(), cause, case)?;
        }
        Ok(failures.into_keys().collect())
    }
}

fn any_function(
    words: &Vocabulary,
    engine: Option<&Engine>,
    leads: &Leads,
    stream: &mut Stream,
) -> Option<Function> {
    // Fewer calls do for a port with few builtins.
    let calls = (2 + words.target_builtins.len() / 40).min(8);
    match (stream.word() as usize % 20, engine) {
        (0, _) => words.inline_assembly(stream),
        (19, _) => words.construct(stream),
        (choice, _) if choice <= calls => words.builtin_calls(stream),
        (choice, Some(engine)) if choice % 5 < 2 && !leads.novel.is_empty() => Lifting { words, engine }
            .of_input(&leads.novel[stream.word() as usize % leads.novel.len()], stream),
        _ => words.operations(stream),
    }
}
