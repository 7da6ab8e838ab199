//! Which of the installed compilers a log is from.

use crate::case::Explainer;
use crate::kind::crash::raises_at;
use crate::listed;
use crate::log::{Failure, Kind};
use crate::near;
use crate::sources::{identifiers, mentions, read};
use anyhow::Result;
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_oracle::targets::{Target, targets};
use insnfuzz_oracle::toolchain::Toolchain;
use insnfuzz_oracle::{Cache, Compiler};
use rustc_hash::FxHashMap;

/// How many compilers that fit a log's words equally are asked to read its insn.
const MAX_OPENED: usize = 5;
/// The cost of a pattern that misses in two small ways.
const NEAR_ENOUGH: u32 = 60;

/// How far the insn is from a compiler's patterns; `None` if the compiler cannot have printed it.
fn distance(workspace: &Workspace, failure: &Failure) -> Option<u32> {
    let mut explainer = Explainer::new(workspace);
    let mut case = explainer.case(failure, &[], None, false).ok()?;
    let ((subject, is_foreign), md) = (case.subject().ok()??, case.engine.port.md.clone());
    let nearest = near::nearest(case.engine, &subject, near::insn_shapes(&md));
    Some(nearest.first().map_or(500, |best| best.overlay.cost()) + 100 * u32::from(is_foreign))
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
                    + if toolchain.name == targets().default_toolchain {
                        2
                    } else {
                        i32::from(cpu_of(toolchain) == std::env::consts::ARCH)
                    },
                toolchain,
            )
        })
        .collect();
    ranked.sort_by_key(|&(score, _)| -score);
    let open = |toolchain: &Toolchain| {
        Workspace::open(&Setup { gcc: Some(toolchain.name.clone()), ..setup.clone() })
    };
    let Some(&(best, first)) = ranked.first() else { return Ok((Workspace::open(setup)?, None)) };
    let mut equals: Vec<&Toolchain> =
        ranked.iter().take_while(|(score, _)| score + 2 >= best).map(|&(_, toolchain)| toolchain).collect();
    // Among equals, the one wins that numbers its registers as the log does and has a pattern near the insn.
    let mut nearest = None::<(u32, Workspace)>;
    for toolchain in equals.clone().into_iter().take(if failure.insn.is_some() && equals.len() > 1 {
        MAX_OPENED
    } else {
        0
    }) {
        let workspace = open(toolchain)?;
        match distance(&workspace, failure) {
            None => equals.retain(|other| other.name != toolchain.name),
            Some(cost) if nearest.as_ref().is_none_or(|(least, _)| cost < *least) => {
                nearest = Some((cost, workspace))
            }
            Some(_) => {}
        }
        if equals.len() == 1 || nearest.as_ref().is_some_and(|(least, _)| *least <= NEAR_ENOUGH) {
            break;
        }
    }
    let workspace =
        nearest.map_or_else(|| open(equals.first().unwrap_or(&first)), |(_, workspace)| Ok(workspace))?;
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
        _ => format!("the log's words fit {} as well, so the answer may depend on it", listed(&others)),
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
