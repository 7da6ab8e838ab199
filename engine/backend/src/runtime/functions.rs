//! The built-in and internal functions, and the families that GCC's build makes of them.

use std::rc::Rc;

use insnfuzz_cxx::{Source, words};
use rustc_hash::FxHashSet;

const FLOAT_SUFFIXES: [&str; 10] = ["F", "", "L", "F16", "F32", "F64", "F128", "F32X", "F64X", "F128X"];
const INTEGER_SUFFIXES: [&str; 4] = ["", "L", "LL", "IMAX"];

/// Gives a file by its path from the root of the tree.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Option<Rc<str>>;

/// A file of the tree is missing or cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{file}{}: {message}", if *line == 0 { String::new() } else { format!(":{line}") })]
pub struct ReadError {
    pub file: String,
    /// 0 if it is about the whole file.
    pub line: u32,
    pub message: String,
}

/// The tokens that a `.def` file of `gcc/` leaves under one macro's `definition`.
pub fn listed(read: ReadFile, file: &str, definition: &str) -> Result<Vec<Rc<str>>, ReadError> {
    let error = |line, message| ReadError { file: format!("gcc/{file}"), line, message };
    let text = read(&format!("gcc/{file}")).ok_or_else(|| error(0, "it cannot be read".into()))?;
    let included = text.lines().filter_map(|line| line.strip_prefix("#include \"")?.split('"').next());
    let mut includes: Vec<Source> =
        included.filter_map(|name| Some(Source::new(name, read(&format!("gcc/{name}"))?))).collect();
    includes.push(Source::new(file, text));
    let main = Source::new("list", format!("#define {definition}\n#include \"{file}\"\n"));
    let words = words(main, includes).map_err(|(line, message)| error(line, message))?;
    Ok(words.into_iter().map(|word| word.text).collect())
}

/// Both lists are in the order of GCC's enums, and have their names: `BUILT_IN_SQRT` and `IFN_SQRT`.
pub struct Functions {
    pub built_ins: Vec<Rc<str>>,
    pub internals: Vec<Rc<str>>,
    all: FxHashSet<Rc<str>>,
}

impl Functions {
    pub fn read(read: ReadFile) -> Result<Functions, ReadError> {
        let built_ins = listed(read, "builtins.def", "DEF_BUILTIN(NAME, ...) NAME")?;
        let internals = listed(read, "internal-fn.def", "DEF_INTERNAL_FN(NAME, ...) IFN_##NAME")?;
        Ok(Functions { all: built_ins.iter().chain(&internals).cloned().collect(), built_ins, internals })
    }

    /// The members of a family such as `SQRT`, `SQRT_FN` or `SQRT_ALL`. The last is the internal function, if
    /// there is one.
    pub fn family(&self, name: &str) -> Option<Vec<Option<Rc<str>>>> {
        let find = |name: String| self.all.get(name.as_str()).cloned();
        let members = |stem: &str, suffixes: &[&str], has_internal: bool| {
            let each = suffixes.iter().map(|suffix| find(format!("BUILT_IN_{stem}{suffix}")).map(Some));
            let internal =
                std::iter::once_with(|| Some(find(format!("IFN_{stem}")).filter(|_| has_internal)));
            each.chain(internal).collect::<Option<Vec<_>>>()
        };
        members(name, &FLOAT_SUFFIXES[..3], true)
            .or_else(|| members(name, &INTEGER_SUFFIXES, true))
            .or_else(|| members(name.strip_suffix("_FN")?, &FLOAT_SUFFIXES[3..], false))
            .or_else(|| members(name.strip_suffix("_ALL")?, &FLOAT_SUFFIXES, true))
    }

    /// `case-cfn-macros.h`: for each family, a macro with its members as `case` labels. Without it such a macro
    /// would be read as a label for `goto`, and its cases would be lost without a word.
    pub(super) fn case_macros(&self) -> String {
        let stems = self.built_ins.iter().filter_map(|name| name.strip_prefix("BUILT_IN_"));
        let stems = stems.filter(|stem| self.family(stem).is_some());
        let define = |name: String| {
            let label = |member: Rc<str>| format!("case CFN_{}", member.trim_start_matches("IFN_"));
            let labels: Vec<String> = self.family(&name)?.into_iter().flatten().map(label).collect();
            Some(format!("#define CASE_CFN_{name} {}\n", labels.join(": ")))
        };
        let macros = stems
            .flat_map(|stem| ["", "_FN", "_ALL"].map(|suffix| format!("{stem}{suffix}")))
            .filter_map(define);
        format!(
            "#ifndef CASE_CFN_MACROS_H\n#define CASE_CFN_MACROS_H\n{}#endif\n",
            macros.collect::<String>()
        )
    }
}
