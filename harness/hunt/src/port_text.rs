//! The files of a port as plain text, for what can be read off them without the engine.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use insnfuzz_harness::stored;
use regex::Regex;

pub struct PortText {
    /// As in `riscv`.
    name: String,
    /// By the file's name.
    files: BTreeMap<String, String>,
    functions: HashSet<String>,
    words: HashSet<String>,
}

impl PortText {
    /// `directory` is as in `gcc/config/riscv`.
    pub fn read(root: &Path, directory: &str) -> Result<PortText> {
        let name = directory.rsplit('/').next().unwrap_or(directory).to_owned();
        let common = stored::entries(&root.join("gcc/common/config").join(&name)).unwrap_or_default();
        let mut files = BTreeMap::new();
        for path in
            stored::entries(&root.join(directory))?.into_iter().chain(common).filter(|path| path.is_file())
        {
            files.insert(
                path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                stored::read_text(&path)?,
            );
        }
        let (mut functions, mut words) = (HashSet::new(), HashSet::new());
        let (definition, variable) = (Regex::new(r"(?m)^(?:\w+::)*(\w+) \(")?, Regex::new(r"\b\w*flag\w*")?);
        for (_, text) in files.iter().filter(|(name, _)| name.ends_with(".cc") || name.ends_with(".md")) {
            functions.extend(definition.captures_iter(text).map(|found| found[1].to_owned()));
            words.extend(variable.find_iter(text).map(|found| found.as_str().to_owned()));
        }
        Ok(PortText { name, files, functions, words })
    }

    pub fn defines_function(&self, name: &str) -> bool {
        self.functions.contains(name)
    }

    /// For the variable of one of GCC's common options.
    pub fn reads_flag(&self, variable: &str) -> bool {
        self.words.contains(variable)
    }

    /// The first group of each match.
    pub fn matches(&self, expression: &Regex) -> Vec<String> {
        let found = self.files.values().flat_map(|text| expression.captures_iter(text));
        let mut values: Vec<String> = found.map(|found| found[1].to_owned()).collect();
        values.sort();
        values.dedup();
        values
    }

    /// The headers that declare intrinsics by a pragma.
    pub fn intrinsic_headers(&self) -> Vec<&str> {
        let declares =
            |(name, text): &(&String, &String)| name.ends_with(".h") && !self.pragmas(text).is_empty();
        self.files.iter().filter(declares).map(|(name, _)| name.as_str()).collect()
    }

    /// The lines of some C that are pragmas of the port.
    pub fn pragmas(&self, text: &str) -> String {
        let is_own = |line: &&str| {
            line.starts_with("#pragma ") && line.split(' ').take(3).any(|word| word == self.name)
        };
        text.lines().filter(is_own).flat_map(|line| [line, "\n"]).collect()
    }
}
