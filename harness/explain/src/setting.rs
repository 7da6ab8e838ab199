//! All the failures of a log: under which compiler and flags each happened, and which have one cause.

use anyhow::{Context, Result};
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_oracle::targets::{Target, targets};
use insnfuzz_oracle::toolchain::Toolchain;
use insnfuzz_oracle::{Cache, Compiler};
use rustc_hash::FxHashMap;

use crate::case::{Explainer, Reproducer};
use crate::explanation::Explanation;
use crate::kind::crash::raises_at;
use crate::log::{Failure, Invocation, Kind};
use crate::near::{self, Test};
use crate::sources::{identifiers, mentions, read};
use crate::{flags, listed};

/// Failures that differ in more than register numbers, beyond which a log's rest is only counted.
const MAX_DISTINCT: usize = 400;
/// How many of the target's usual sets of flags are tried for a log that shows none.
const MAX_FLAG_SETS: usize = 5;

/// The failures that have one cause.
pub struct Entry {
    pub explanation: Explanation,
    /// The first of them.
    pub failure: Failure,
    pub count: usize,
    /// The user's files that they happened in, each once, at most ten.
    pub files: Vec<String>,
    pub compiler: String,
    pub flags: Vec<String>,
}

#[derive(Default)]
pub struct Survey {
    /// The commonest first.
    pub entries: Vec<Entry>,
    /// Why some failures could not be explained, each with how many those are.
    pub unexplained: Vec<(anyhow::Error, usize)>,
}

/// What `setup` leaves open is taken from the log, or else guessed.
pub fn explain_all(setup: &Setup, failures: Vec<Failure>, reproducer: Option<&Reproducer>) -> Result<Survey> {
    let (mut survey, mut distinct) = (Survey::default(), Vec::<(Failure, usize, Vec<String>)>::new());
    let (mut known, mut beyond) = (FxHashMap::default(), 0);
    for failure in failures {
        let key = likeness(&failure);
        let index = known.get(&key).copied().or((distinct.len() < MAX_DISTINCT).then_some(distinct.len()));
        let Some(index) = index else {
            beyond += 1;
            continue;
        };
        if known.insert(key, index).is_none() {
            distinct.push((failure.clone(), 0, Vec::new()));
        }
        distinct[index].1 += 1;
        add_files(&mut distinct[index].2, failure.file);
    }
    survey.unexplained.extend(
        (beyond > 0).then(|| {
            (anyhow::anyhow!("only the first {MAX_DISTINCT} different failures are examined"), beyond)
        }),
    );

    // One build has one compiler, unless its commands say otherwise.
    let mut by_compiler: Vec<(Invocation, Vec<_>)> = Vec::new();
    for failure in distinct {
        let invocation = Invocation { flags: None, ..failure.0.invocation.clone() };
        match by_compiler.iter_mut().find(|(own, _)| *own == invocation || setup.gcc.is_some()) {
            Some((_, group)) => group.push(failure),
            None => by_compiler.push((invocation, vec![failure])),
        }
    }
    for (_, mut group) in by_compiler {
        let telling = group
            .iter()
            .map(|(failure, ..)| failure)
            .max_by_key(|failure| failure.insn.as_ref().map_or(0, |insn| insn.pattern.len()));
        let (workspace, compiler_note) =
            choose_compiler(setup, telling.context("a group has a failure")?, reproducer.is_some())?;
        let (mut explainer, is_alone) = (Explainer::new(&workspace), group.len() == 1);
        group.sort_by(|a, b| a.0.invocation.flags.cmp(&b.0.invocation.flags));
        for (failure, count, files) in group {
            let mut add = || -> Result<()> {
                let (flags, flags_note) =
                    choose_flags(&workspace, &mut explainer, &failure, reproducer.is_some())?;
                let cause = if is_alone {
                    Vec::new()
                } else {
                    explainer.identify(&failure, &flags, reproducer)?.cause
                };
                if let Some(entry) = survey.entries.iter_mut().find(|entry| entry.explanation.cause == cause)
                {
                    entry.count += count;
                    add_files(&mut entry.files, files.iter().cloned());
                    return Ok(());
                }
                let mut explanation = explainer.explain(&failure, &flags, reproducer)?;
                explanation.assumed.splice(0..0, compiler_note.iter().cloned().chain(flags_note));
                let compiler =
                    workspace.compiler().map_or("a snapshot".into(), |compiler| compiler.name.clone());
                survey.entries.push(Entry {
                    explanation,
                    failure: failure.clone(),
                    count,
                    files: files.clone(),
                    compiler,
                    flags,
                });
                Ok(())
            };
            if let Err(error) = add() {
                match survey.unexplained.iter_mut().find(|(known, _)| known.to_string() == error.to_string())
                {
                    Some((_, total)) => *total += count,
                    None => survey.unexplained.push((error, count)),
                }
            }
        }
    }
    survey.entries.sort_by_key(|entry| std::cmp::Reverse(entry.count));
    Ok(survey)
}

fn add_files(files: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    for file in more {
        files.extend((files.len() < 10 && !files.contains(&file)).then_some(file));
    }
}

/// Failures that agree in this have one cause for sure.
fn likeness(failure: &Failure) -> (String, Vec<String>, Invocation) {
    let pattern = failure.insn.as_ref().map_or("", |insn| &insn.pattern);
    let plain = regex!(r"(\(reg[a-zA-Z0-9/:]*) [0-9]+(?: \[[^()]*\])?\)|<[a-z]+_decl [^>]*>")
        .replace_all(pattern, "$1)");
    let frames = failure
        .backtrace
        .iter()
        .take(6)
        .map(|frame| frame.function.clone())
        .filter(|_| failure.insn.is_none());
    (
        format!("{:?} {:?} {} {plain}", failure.kind, failure.pass, failure.message),
        frames.collect(),
        failure.invocation.clone(),
    )
}

pub(crate) fn choose_compiler(
    setup: &Setup,
    failure: &Failure,
    is_repeatable: bool,
) -> Result<(Workspace, Option<String>)> {
    if setup.gcc.is_some() || setup.snapshot.is_some() || is_repeatable {
        return Ok((Workspace::open(setup)?, None));
    }
    let (cache, told) = (Cache::of_user()?, &failure.invocation);
    let mut toolchains = Toolchain::list(&cache);
    let cpu_of = |toolchain: &Toolchain| {
        toolchain.name.rsplit_once('-').map_or(String::new(), |(cpu, _)| cpu.to_owned())
    };
    let major_of =
        |toolchain: &Toolchain| toolchain.name.rsplit('-').next().and_then(|major| major.parse::<u32>().ok());
    if let Some(cpu) = &told.cpu {
        let is_same_port = |own: &str| {
            own == cpu
                || std::ptr::eq(Target::of_triple(own), Target::of_triple(cpu))
                    && !Target::of_triple(cpu).debian_arch.is_empty()
        };
        toolchains.retain(|toolchain| is_same_port(&cpu_of(toolchain)));
        anyhow::ensure!(
            !toolchains.is_empty(),
            "the log is from a compiler for {cpu}, and none is installed: run `insnfuzz toolchain add {cpu}-{}`, or name one with --gcc",
            told.major_version.unwrap_or(14).max(12)
        );
    }
    if let Some(tree) = &setup.source {
        let version = insnfuzz_oracle::SourceTree::open(tree)?;
        toolchains.retain(|toolchain| {
            major_of(toolchain).is_some_and(|major| version.version.starts_with(&format!("{major}.")))
        });
    }
    let (words, mut ports) = (telling_words(failure), FxHashMap::default());
    let mut ranked: Vec<(i32, &Toolchain)> = toolchains
        .iter()
        .map(|toolchain| {
            let port = ports.entry(cpu_of(toolchain)).or_insert_with(|| port_directory(&cache, toolchain));
            let distance = told
                .major_version
                .zip(major_of(toolchain))
                .map_or(0, |(told, own)| told.abs_diff(own) as i32);
            (
                evidence(toolchain, port.as_deref().unwrap_or_default(), failure, &words) - 40 * distance
                    + i32::from(toolchain.name == targets().default_toolchain),
                toolchain,
            )
        })
        .collect();
    ranked.sort_by_key(|&(score, _)| -score);
    let open = |toolchain: &Toolchain| {
        Workspace::open(&Setup { gcc: Some(toolchain.name.clone()), ..setup.clone() })
    };
    let Some(&(best, first)) = ranked.first() else { return Ok((Workspace::open(setup)?, None)) };
    let equals: Vec<&Toolchain> =
        ranked.iter().take_while(|(score, _)| score + 1 >= best).map(|&(_, toolchain)| toolchain).collect();
    // Among equals, the one wins that numbers its registers as the log does.
    let reads_it = |toolchain: &Toolchain| {
        let workspace = open(toolchain).ok()?;
        let is_native = matches!(
            Explainer::new(&workspace).case(failure, &[], None, false).ok()?.subject(),
            Ok(Some((_, false)))
        );
        is_native.then_some(workspace)
    };
    let chosen = equals
        .iter()
        .take(3)
        .filter(|_| equals.len() > 1 && failure.insn.is_some())
        .find_map(|toolchain| reads_it(toolchain));
    let workspace = chosen.map_or_else(|| open(first), Ok)?;
    let compiler = workspace.compiler()?;
    let others: Vec<&str> = equals
        .iter()
        .map(|toolchain| toolchain.name.as_str())
        .filter(|name| *name != compiler.name)
        .collect();
    let why = match (&told.cpu, told.major_version) {
        (Some(_), Some(major)) if major == compiler.major_version() => return Ok((workspace, None)),
        (_, Some(major)) if major != compiler.major_version() => {
            format!("the log is from GCC {major}, so the answer may not hold for it")
        }
        _ if others.is_empty() => "of those installed it fits the log's names and line numbers best".into(),
        _ => format!("the log fits {} as well, so the answer may depend on it", listed(&others)),
    };
    let note = format!("the compiler is {}: {why}; name another with --gcc", compiler.name);
    Ok((workspace, Some(note)))
}

/// The name of the port's directory, which is the only one among the compiler's installed headers.
fn port_directory(cache: &Cache, toolchain: &Toolchain) -> Option<String> {
    let headers = Compiler::open(cache, &toolchain.name).ok()?.header_directories().ok()?;
    let prototypes = read(&headers.first()?.join("tm_p.h"))?;
    Some(regex!(r#""config/(\w+)/"#).captures(&prototypes)?[1].to_owned())
}

/// The names in a failure that only some ports have.
fn telling_words(failure: &Failure) -> Vec<String> {
    let pattern = failure.insn.as_ref().map_or("", |insn| &insn.pattern);
    let in_insn =
        regex!(r"\] (UNSPEC\w+)|\(reg\S* \d+ ([a-z]\w*)[ )]|:(V\w+|RVV\w+|CC\w+)").captures_iter(pattern);
    let in_insn =
        in_insn.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()));
    let options = failure
        .invocation
        .flags
        .iter()
        .flatten()
        .filter_map(|flag| flag.strip_prefix('-').filter(|name| name.starts_with('m')));
    let options = options.map(|option| {
        option
            .strip_prefix("march=")
            .map_or(option.replacen("mno-", "m", 1), |cpu| cpu.chars().take(4).collect())
    });
    let quoted = failure.message.split(['`', '‘']).nth(1).filter(|_| failure.kind == Kind::Assembler);
    let mnemonic = quoted
        .and_then(|quoted| identifiers(quoted).max_by_key(|word| word.len()))
        .map(|word| word[..word.len().min(4).max(word.len() - 1)].to_owned());
    let mut words: Vec<String> = in_insn.chain(options).chain(mnemonic).collect();
    words.sort();
    words.dedup();
    words.truncate(24);
    words
}

fn evidence(toolchain: &Toolchain, port: &str, failure: &Failure, words: &[String]) -> i32 {
    let gcc = toolchain.tree.join("gcc");
    let mut score = 0;
    if let Some((frame, place)) =
        failure.raised_in.as_ref().and_then(|frame| Some((frame, frame.location.as_ref()?)))
    {
        let text = read(&gcc.join(&place.file))
            .filter(|_| !place.file.contains("..") && !place.file.starts_with('/'));
        score += 25 * i32::from(text.is_some_and(|text| raises_at(&text, &frame.function, place.line)));
        score += 200 * i32::from(place.file.contains(&format!("config/{port}/")));
    }
    let frames: Vec<&str> = failure
        .backtrace
        .iter()
        .take(8)
        .map(|frame| frame.function.as_str())
        .filter(|_| failure.insn.is_none())
        .collect();
    if !words.is_empty() || !frames.is_empty() {
        let files = insnfuzz_harness::stored::entries(&gcc.join("config").join(port)).unwrap_or_default();
        let is_telling = |name: &str| {
            [".md", ".opt", "-modes.def", "-protos.h", &format!("/{port}.h"), "-cores.def"]
                .iter()
                .any(|end| name.ends_with(end))
        };
        let texts: Vec<String> = files
            .iter()
            .filter(|path| is_telling(&path.to_string_lossy()))
            .filter_map(|path| read(path))
            .collect();
        let is_register = |word: &str| {
            word.len() <= 5
                && word.starts_with(char::is_lowercase)
                && failure.insn.is_some()
                && !word.starts_with('m')
        };
        let has = |word: &String| {
            texts.iter().any(|text| {
                text.contains(&if is_register(word) { format!("\"{word}\"") } else { word.clone() })
            })
        };
        score += 30 * words.iter().filter(|word| has(word)).count() as i32;
        let is_declared = |name: &&&str| {
            texts.iter().any(|text| {
                mentions(text, name)
                    .any(|at| text[..at].rsplit('\n').next().is_some_and(|line| line.starts_with("extern")))
            })
        };
        score += 60 * frames.iter().filter(is_declared).count() as i32;
    }
    score
}

/// The flags for a failure, and what was assumed about them.
fn choose_flags(
    workspace: &Workspace,
    explainer: &mut Explainer,
    failure: &Failure,
    is_repeatable: bool,
) -> Result<(Vec<String>, Option<String>)> {
    let (given, told) = (&workspace.setup.flags, &failure.invocation);
    let Some(compiler) = workspace
        .compiler()
        .ok()
        .filter(|_| given.is_empty() && !is_repeatable && workspace.setup.snapshot.is_none())
    else {
        return Ok((given.clone(), None));
    };
    let mut flags = told.flags.clone().unwrap_or(vec!["-O2".into()]);
    let is_native = flags.iter().any(|flag| flag.ends_with("=native"));
    flags.retain(|flag| !flag.ends_with("=native"));
    let is_overridden =
        |default: &String| flags.iter().any(|flag| flag.split('=').next() == default.split('=').next());
    flags.splice(
        0..0,
        told.configured.iter().filter(|default| !is_overridden(default)).cloned().collect::<Vec<_>>(),
    );
    let mut dropped = Vec::new();
    while let Err(error) = explainer.case(failure, &flags, None, false) {
        let message = format!("{error:#}");
        let complaint = message.split_once('\n').map_or("", |(_, complaint)| complaint);
        let named = flags
            .iter()
            .position(|flag| complaint.contains(flag.as_str()))
            .or(flags.iter().rposition(|flag| flag.starts_with("-m") && !complaint.is_empty()));
        dropped.push(flags.remove(named.ok_or(error)?));
    }
    let dropped = if dropped.is_empty() {
        String::new()
    } else {
        format!("; {} refuses the log's {}", compiler.name, listed(&dropped))
    };
    let names_isa = flags.iter().any(|flag| flag.starts_with("-march=")) || told.flags.is_some();
    if names_isa && !is_native && dropped.is_empty() {
        return Ok((
            flags.clone(),
            told.flags
                .is_none()
                .then(|| format!("the flags are `{}`, from how GCC was configured", flags.join(" "))),
        ));
    }
    let unknown = if is_native {
        "the log's `-march=native` does not say which CPU it was"
    } else if told.flags.is_none() {
        "the log shows none"
    } else {
        "not all of the log's can be used"
    };
    let (flags, dependence) = if failure.insn.is_some() {
        guess_flags(workspace, explainer, failure, flags)?
    } else {
        (flags, String::new())
    };
    Ok((
        flags.clone(),
        Some(format!(
            "the flags are `{}`, as {unknown}{dropped}{dependence}; give them after `--`",
            flags.join(" ")
        )),
    ))
}

/// Tries the target's usual flags for the set under which the insn fails by the least.
fn guess_flags(
    workspace: &Workspace,
    explainer: &mut Explainer,
    failure: &Failure,
    base: Vec<String>,
) -> Result<(Vec<String>, String)> {
    let mut sets = vec![base.clone()];
    sets.extend(
        workspace
            .compiler()?
            .flag_sets()
            .into_iter()
            .skip(1)
            .take(MAX_FLAG_SETS - 1)
            .map(|set| [set, base.clone()].concat()),
    );
    let mut tried: Vec<(u32, Vec<String>, Explanation)> = Vec::new();
    while let Some(flags) = sets.get(tried.len()).cloned() {
        let Ok(explanation) = explainer.identify(failure, &flags, None) else {
            if tried.is_empty() {
                return Ok((base, String::new()));
            }
            sets.remove(tried.len());
            continue;
        };
        let mut case = explainer.case(failure, &flags, None, false)?;
        let (md, mut cost) =
            (case.engine.port.md.clone(), if explanation.matches.is_some() { u32::MAX } else { 0 });
        if let Some((subject, _)) =
            case.subject()?.filter(|_| explanation.kind == Kind::Unrecognizable && cost == 0)
        {
            let near = near::nearest(case.engine, &subject, near::insn_shapes(&md));
            let best = near.first();
            let is_off = best.is_some_and(|best| {
                best.overlay
                    .misses
                    .iter()
                    .any(|miss| matches!(miss.test, Test::Condition { is_flags: true, .. }))
            });
            cost = best.map_or(1000, |best| best.overlay.cost()) + 100 * u32::from(is_off);
            // The flags that turn the nearest pattern on are a better guess than any usual set.
            if let Some(best) = best.filter(|_| is_off && tried.is_empty()) {
                sets.splice(
                    1..1,
                    flags::enabling(workspace, case.engine, &flags, best.shape.condition)
                        .map(|added| [flags.clone(), added].concat()),
                );
                sets.truncate(MAX_FLAG_SETS);
            }
        }
        tried.push((cost, flags, explanation));
    }
    let (_, flags, chosen) =
        tried.iter().min_by_key(|(cost, ..)| *cost).context("no set of flags was tried")?;
    let differing = tried
        .iter()
        .filter(|(.., other)| other.cause != chosen.cause)
        .min_by_key(|(.., other)| other.matches.is_none());
    let dependence = match differing {
        Some((_, other, explanation)) if explanation.matches.is_some() => {
            format!("; the answer depends on them, since the insn matches under `{}`", other.join(" "))
        }
        Some((_, other, _)) => {
            format!("; the answer depends on them, and is another under `{}`", other.join(" "))
        }
        None => format!("; the answer is the same under {} other usual sets", tried.len() - 1),
    };
    Ok((flags.clone(), dependence))
}
