//! Compares what two compilers make of a C file, a function or an object at a time.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use insnfuzz_oracle::Compiler;
use insnfuzz_oracle::assembly::Line;
use regex::{Captures, Regex};
use similar::TextDiff;

use super::{describe, without_line};
use crate::check::Checker;
use crate::finding::{Confirmed, Finding, FindingId, FindingKind};
use crate::replay::Input;

/// Directives that describe the compiler or the source, and make no code or data.
const IGNORED: [&str; 5] = [".ident", ".file", ".loc", ".attribute", ".cfi_"];
const OUTSIDE_SYMBOLS: &str = "constants and directives";
const FAILURE: &str = "it does not compile";

/// A line of assembly, and the pattern that printed it if there is one.
type Statement = (String, String);

pub fn check(
    compilers: &[Compiler; 2],
    flags: &[String],
    input: &Input,
    checker: &mut Checker,
) -> Result<()> {
    let compile = |compiler: &Compiler| compiler.stock(flags).assembly(&input.path);
    let outputs = [compile(&compilers[0])?, compile(&compilers[1])?];
    let compiled = outputs.each_ref().map(|output| output.succeeded());
    ensure!(compiled != [false; 2], "neither compiler takes {}: {}", input.name(), outputs[0].complaint());
    let sides = outputs.each_ref().map(|output| match output.succeeded() {
        true if compiled == [true; 2] => by_symbol(&output.stdout),
        true => BTreeMap::new(),
        false => [("the file", vec![(output.complaint(), FAILURE.into())])].into(),
    });
    for symbol in sides.iter().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>() {
        let [own, other] = sides.each_ref().map(|side| side.get(symbol).map_or(&[][..], Vec::as_slice));
        checker.tally.checked += 1;
        checker.tally.accepted += 1;
        if own == other {
            checker.tally.agreed += 1;
            continue;
        }
        checker.tally.mismatched += 1;
        let same = own.iter().zip(other).take_while(|(own, other)| own == other).count();
        let patterns = [own, other].map(|side| {
            side[same..]
                .iter()
                .map(|(_, pattern)| pattern.as_str())
                .find(|name| !name.is_empty())
                .unwrap_or("none")
        });
        let id = FindingId::in_compiler(&compilers[0], &["against", "program", patterns[0], patterns[1]]);
        if !checker.is_new(&id) {
            continue;
        }
        let title = format!("the compilers differ in {symbol}: {} against {}", patterns[0], patterns[1]);
        let [old, new] = [own, other].map(|side| {
            side.iter()
                .map(|(text, pattern)| format!("{text}\t{pattern}").trim_end().to_owned() + "\n")
                .collect::<String>()
        });
        let (head, command) = describe(compilers.each_ref());
        let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(&old, &new);
        let mut finding = Finding {
            report: format!(
                "{title}\nfrom: {}\nflags: {}\n\n{head}{}",
                input.name(),
                flags.join(" "),
                diff.unified_diff()
            ),
            confirmed: Confirmed::C,
            reproducer: "reproducer.c".into(),
            reproducer_text: compilers[usize::from(!compiled[0])].stock(flags).preprocess(&input.path)?,
            command: [&command[..], &["reproducer.c".into(), "--".into()], flags].concat(),
            ..Finding::new(id, FindingKind::Mismatch, title, &compilers[0], flags)
        };
        finding.add_blame(
            patterns.into_iter().filter(|name| !["none", FAILURE].contains(name)).map(String::from),
        );
        checker.save(finding)?;
    }
    Ok(())
}

/// Local labels are numbered afresh for each symbol, so that a difference in one does not spread to the rest. Those
/// that nothing uses are left out.
fn by_symbol(assembly: &str) -> BTreeMap<&str, Vec<Statement>> {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)(\.L[A-Za-z_]*)[0-9]+\b").expect("a valid expression"));
    let is_ignored = |line: &Line| IGNORED.iter().any(|word| line.text.trim_start().starts_with(word));
    let lines: Vec<Line> = assembly.lines().map(Line::parse).filter(|line| !is_ignored(line)).collect();
    let uses =
        lines.iter().filter(|line| !line.text.ends_with(':')).flat_map(|line| LABEL.find_iter(line.text));
    let used: HashSet<&str> = uses.map(|label| label.as_str()).collect();
    let (mut symbols, mut symbol) = (BTreeMap::<_, (Vec<_>, HashMap<_, _>)>::new(), OUTSIDE_SYMBOLS);
    for line in &lines {
        let text = line.text.trim_end();
        match text.strip_suffix(':') {
            Some(label) if label.starts_with(".L") && !used.contains(label) => continue,
            Some(name) if !name.starts_with(['.', '\t', ' ']) => symbol = name,
            _ if text.trim_start().starts_with(".size") => symbol = OUTSIDE_SYMBOLS,
            _ => {}
        }
        let (statements, numbers) = symbols.entry(symbol).or_default();
        let renumber = |label: &Captures| {
            let next = numbers.len();
            format!("{}{}", &label[1], numbers.entry(label[0].to_owned()).or_insert(next))
        };
        let pattern = line.annotation.map_or("", |annotation| without_line(annotation.pattern));
        statements.push((LABEL.replace_all(text, renumber).into_owned(), pattern.into()));
    }
    symbols.into_iter().map(|(symbol, (statements, _))| (symbol, statements)).collect()
}
