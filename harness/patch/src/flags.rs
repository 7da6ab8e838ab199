//! The sets of flags under which a patch is likely to show.

use insnfuzz_backend::Engine;
use insnfuzz_explain::flags::{behind_macros, enabling};
use insnfuzz_harness::session::Workspace;
use insnfuzz_oracle::Compiler;

use crate::{Change, Touched};

/// Each guess costs a start of the compiler, and each set a round.
const MAX_MACROS: usize = 4;
const MAX_CONDITIONS: usize = 3;
const MAX_OWN_SETS: usize = 8;
/// The flags behind a macro are added to this many of the target's commonest sets.
const BASE_SETS: usize = 2;

/// The target's sets, optimizing as most builds do. Later turns vary that.
pub fn usual(compiler: &Compiler) -> Vec<Vec<String>> {
    compiler.flag_sets().into_iter().map(|set| [vec!["-O2".into()], set].concat()).collect()
}

/// `sets`, after those that turn on the nearest patterns and switch the macros that the changed text names. `engine`
/// has the first of `sets`.
pub fn for_patch(
    workspace: &Workspace,
    engine: &mut Engine,
    sets: Vec<Vec<String>>,
    changes: &[Change],
    touched: &Touched,
) -> Vec<Vec<String>> {
    let md = engine.port.md.clone();
    let mut own = Vec::new();
    let is_switch = |word: &&String| word.starts_with("TARGET_") || word.starts_with("flag_");
    let macros = distinct(changes.iter().flat_map(|change| &change.words).filter(is_switch), MAX_MACROS);
    for name in macros {
        for set in sets.iter().take(BASE_SETS) {
            let flags = behind_macros(workspace, engine, set, std::slice::from_ref(name));
            own.extend(flags.into_iter().map(|flag| with(set, vec![flag])));
        }
    }
    let is_taken = |set: &Vec<String>| workspace.compiler().is_ok_and(|compiler| compiler.takes(set));
    let mut own = distinct(own.into_iter().filter(is_taken), MAX_OWN_SETS);

    let nearest = touched.nearest().chunk_by(|&a, &b| md.pattern(a).span == md.pattern(b).span);
    let off: Vec<_> =
        nearest.filter(|instances| !instances.iter().any(|&icode| engine.is_enabled(icode))).collect();
    for condition in distinct(off.iter().map(|instances| &md.pattern(instances[0]).condition), MAX_CONDITIONS)
    {
        own.extend(enabling(workspace, engine, &sets[0], condition).map(|flags| with(&sets[0], flags)));
    }
    distinct(own.into_iter().chain(sets), usize::MAX)
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>, most: usize) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        kept.extend((!kept.contains(&item)).then_some(item));
        if kept.len() == most {
            break;
        }
    }
    kept
}

/// An option that the set has already gets the new value.
fn with(set: &[String], added: Vec<String>) -> Vec<String> {
    let mut set = set.to_vec();
    for flag in added {
        let option = flag.split_inclusive('=').next().unwrap_or_default();
        match set.iter_mut().find(|old| old.split_inclusive('=').next() == Some(option)) {
            Some(old) => *old = flag,
            None => set.push(flag),
        }
    }
    set
}
