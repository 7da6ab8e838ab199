//! Which flags turn a condition on, and which flags a failure needs.
//!
//! The candidates come from the tree's `.opt` files and its tables of extensions, by the macros that the
//! condition names. They are only guesses until an engine has been opened with them.

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_backend::runtime::Body;
use insnfuzz_harness::finding::Location;
use insnfuzz_harness::opt_file::{self, OptionRecord};
use insnfuzz_harness::session::Workspace;
use insnfuzz_md::Clause;

use crate::explanation::Mark;
use crate::sources::{identifiers, mentions, read};
use crate::traces::expression;

/// Each costs a run of the driver and a new engine.
pub(crate) const MAX_ATTEMPTS: usize = 6;

/// The flags that, added to `flags`, let a condition hold. `None` if none were found.
pub fn enabling(
    workspace: &Workspace,
    engine: &mut Engine,
    flags: &[String],
    condition: &[Clause],
) -> Option<Vec<String>> {
    let works = |added: &Vec<String>| {
        workspace.engine(&[flags, added].concat()).is_ok_and(|mut engine| engine.may_hold(condition))
    };
    to_enable(workspace, engine, flags, condition).into_iter().take(MAX_ATTEMPTS).find(works)
}

/// The operands of a clause's `&&` that the flags make false.
pub(crate) fn false_parts(engine: &mut Engine, clause: Clause) -> Vec<Mark> {
    let port = engine.port.clone();
    let (text, start) = (&port.md.pool[clause.text], Location::of_span(&port, clause.span));
    let mut parts = Vec::new();
    conjuncts(text.trim(), &mut parts);
    parts.retain(|part| {
        let fragment = port.cxx.fragment(
            "bool (rtx_insn *insn)",
            Body::Expression,
            part,
            port.md.files.path(clause.span),
            clause.span.line,
        );
        matches!(engine.constant(fragment), Ok(Some(0)))
    });
    parts.extend(parts.is_empty().then_some(text.trim()));
    let mark = |part: &str| {
        let line = start.line + text[..text.find(part).unwrap_or(0)].matches('\n').count() as u32;
        let is_written = port.md.files.excerpt(clause.span).contains(part);
        Mark::new(
            Location { line, ..start.clone() },
            part,
            if is_written {
                "false under these flags".into()
            } else {
                format!("`{part}` is false under these flags")
            },
        )
    };
    parts.into_iter().map(mark).collect()
}

fn conjuncts<'a>(text: &'a str, parts: &mut Vec<&'a str>) {
    let first = expression(text, &["&&", "||", "?"]);
    let inner = text.strip_prefix('(').map(|inner| expression(inner, &[]));
    match (text[first.len()..].trim_start().strip_prefix("&&"), inner) {
        (Some(rest), _) if expression(text, &["||", "?"]) == text => {
            conjuncts(first, parts);
            conjuncts(rest.trim(), parts);
        }
        (None, Some(inner)) if text[1..].trim_start()[inner.len()..].trim() == ")" => conjuncts(inner, parts),
        _ => parts.push(text),
    }
}

/// Sets of flags to add that might turn a condition on, the likeliest first.
pub(crate) fn to_enable(
    workspace: &Workspace,
    engine: &mut Engine,
    flags: &[String],
    condition: &[Clause],
) -> Vec<Vec<String>> {
    let off: Vec<Clause> = condition.iter().copied().filter(|&clause| !engine.may_hold(&[clause])).collect();
    let parts: Vec<Mark> = off.into_iter().flat_map(|clause| false_parts(engine, clause)).collect();
    let options = Options::read(workspace, engine, flags);
    let for_part = |part: &Mark| -> Vec<Switch> {
        let is_on = |name| !part.text.contains(&format!("!{name}"));
        identifiers(&part.text).flat_map(|name| options.switches(name, is_on(name), 2)).collect()
    };
    let choices: Vec<Vec<Switch>> = parts.iter().map(for_part).collect();
    let nth =
        |n: usize| options.spelled(choices.iter().filter_map(|choices| choices.get(n).or(choices.first())));
    let mut attempts: Vec<Vec<String>> =
        (0..choices.iter().map(Vec::len).max().unwrap_or(0)).map(nth).collect();
    attempts.dedup();
    attempts
}

/// Single flags that change what some macros stand for, either way.
pub fn behind_macros(
    workspace: &Workspace,
    engine: &Engine,
    flags: &[String],
    macros: &[String],
) -> Vec<String> {
    if macros.is_empty() {
        return Vec::new();
    }
    let options = Options::read(workspace, engine, flags);
    let switches = macros
        .iter()
        .rev()
        .flat_map(|name| [false, true].into_iter().flat_map(|is_on| options.switches(name, is_on, 0)));
    let mut all: Vec<String> = switches.flat_map(|switch| options.spelled([&switch].into_iter())).collect();
    all.retain(|flag| !flags.contains(flag) && *flag != options.march);
    let mut seen = rustc_hash::FxHashSet::default();
    all.retain(|flag| seen.insert(flag.clone()));
    all
}

#[derive(Clone, PartialEq)]
enum Switch {
    Flag(String),
    /// A part of `-march=` to add or to remove.
    Extension(String, bool),
}

struct Options {
    /// Of the port's `.opt` files and `common.opt`.
    records: Vec<OptionRecord>,
    /// The port's headers, and its tables of extensions.
    code: String,
    march: String,
}

impl Options {
    fn read(workspace: &Workspace, engine: &Engine, flags: &[String]) -> Options {
        let root = &engine.port.root;
        let directory =
            engine.port.md.files.iter().nth(1).and_then(|main| main.path.parent()).unwrap_or(root);
        let name = directory.file_name().unwrap_or_default().to_string_lossy();
        let mut records = opt_file::read_folder(directory).unwrap_or_default();
        records.extend(opt_file::parse(&read(&root.join("gcc/common.opt")).unwrap_or_default()));
        let code = [
            directory.join(format!("{name}.h")),
            directory.join(format!("{name}-opts.h")),
            root.join(format!("gcc/common/config/{name}/{name}-common.cc")),
        ];
        // The driver knows the default.
        let default = || {
            workspace
                .compiler()
                .ok()?
                .command(flags)
                .args(["-###", "-S", "-xc", "/dev/null"])
                .output()
                .ok()
                .map(|plan| plan.stderr)
        };
        let given = flags.iter().rfind(|flag| flag.starts_with("-march=")).cloned();
        Options {
            records,
            code: code.iter().filter_map(|path| read(path)).collect(),
            march: given
                .or_else(|| Some(regex!(r"-march=[\w.+-]+").find(&default()?)?.as_str().to_owned()))
                .unwrap_or_default(),
        }
    }

    /// What might make a macro or a variable true or false. Macros are looked into, `depth` deep.
    fn switches(&self, name: &str, is_on: bool, depth: u32) -> Vec<Switch> {
        let stem = name.strip_prefix("TARGET_").unwrap_or(name);
        let variables = [name.to_owned(), stem.to_owned(), format!("ISA_{stem}"), format!("ISA2_{stem}")];
        let records =
            self.records.iter().filter(|record| record.variables.iter().any(|own| variables.contains(own)));
        let mut spellings: Vec<&String> = records.flat_map(|record| &record.spellings).collect();
        // An option may set the inverse of its name, so the other spellings stay, last.
        spellings.sort_by_key(|flag| is_on == (flag.contains("no-") || flag.ends_with("=none")));
        let mut switches: Vec<Switch> = spellings.into_iter().take(3).cloned().map(Switch::Flag).collect();
        if switches.is_empty() && stem != name {
            let mask = format!("MASK_{stem}");
            let tabled = mentions(&self.code, &mask)
                .filter_map(|at| self.code[..at].rsplit('\n').next()?.split('"').nth(1));
            let names = tabled.map(String::from).take(2).chain([stem.to_lowercase()]);
            let definition =
                mentions(&self.code, name).find(|&at| self.code[..at].ends_with("#define ") && depth > 0);
            let body =
                definition.and_then(|at| regex!(r"^(?:.*\\\n)*.*").find(&self.code[at + name.len()..]));
            let inner = identifiers(body.map_or("", |body| body.as_str()))
                .flat_map(|inner| self.switches(inner, is_on, depth - 1));
            // A macro that is defined by an option's variable is no extension, whatever its name.
            let (flags, extensions): (Vec<Switch>, Vec<Switch>) =
                inner.take(3).partition(|switch| matches!(switch, Switch::Flag(_)));
            switches.extend(
                flags.into_iter().chain(names.map(|name| Switch::Extension(name, is_on))).chain(extensions),
            );
            switches.dedup();
        }
        switches
    }

    /// Extensions are joined to `-march=` in the way that it already shows, and else with `_`.
    fn spelled<'a>(&self, switches: impl Iterator<Item = &'a Switch>) -> Vec<String> {
        let (mut flags, mut march) = (Vec::new(), self.march.clone());
        let joint = if march.contains('+') || march.ends_with("-a") { '+' } else { '_' };
        for switch in switches {
            match switch {
                Switch::Flag(flag) => flags.extend((!flags.contains(flag)).then(|| flag.clone())),
                Switch::Extension(name, is_on) => {
                    let others =
                        march.split(joint).filter(|part| part != name).chain(is_on.then_some(name.as_str()));
                    march = others.collect::<Vec<_>>().join(&joint.to_string());
                }
            }
        }
        flags.extend((march != self.march && !self.march.is_empty()).then_some(march));
        flags
    }
}

/// The fewest flags, and the fewest extensions in `-march=`, with which something `still_fails`.
pub fn shrink(
    flags: &[String],
    mut still_fails: impl FnMut(&[String]) -> Result<bool>,
) -> Result<Vec<String>> {
    let (mut flags, mut index) = (flags.to_vec(), 0);
    // Most of a long list has no part in a failure, so groups go first.
    for size in [64, 16, 4] {
        let mut end = flags.len();
        while end > size / 2 {
            let start = end.saturating_sub(size).max(1);
            let is_kept = |(at, flag): &(usize, &String)| {
                !(start..end).contains(at) || size > 4 && !flag.starts_with("-f")
            };
            let fewer: Vec<String> =
                flags.iter().enumerate().filter(is_kept).map(|(_, flag)| flag.clone()).collect();
            if fewer.len() + 1 < flags.len() && still_fails(&fewer)? {
                flags = fewer;
            }
            end = start;
        }
    }
    while index < flags.len() {
        // Some flags only make sense in pairs, as `-march=` and `-mabi=` do, or `-I` and its folder.
        let without = |count| [&flags[..index], flags.get(index + count..).unwrap_or_default()].concat();
        let stands_alone = ["-f", "-m", "-O"].iter().any(|start| flags[index].starts_with(start));
        let is_paired = !stands_alone
            || ["-march=", "-mabi=", "-mcpu="].iter().any(|start| flags[index].starts_with(start));
        let mut smaller: Vec<_> = (1..=1 + usize::from(is_paired)).map(without).collect();
        let parts: Vec<&str> = flags[index]
            .split_inclusive(['_', '+'])
            .filter(|_| flags[index].starts_with("-march="))
            .collect();
        smaller.extend((1..parts.len()).map(|dropped| {
            let march = [&parts[..dropped], &parts[dropped + 1..]].concat().concat();
            [&flags[..index], &[march.trim_end_matches(['_', '+']).to_owned()], &flags[index + 1..]].concat()
        }));
        smaller.dedup();
        match smaller
            .into_iter()
            .find_map(|fewer| still_fails(&fewer).map(|fails| fails.then_some(fewer)).transpose())
        {
            Some(fewer) => flags = fewer?,
            None => index += 1,
        }
    }
    Ok(flags)
}
