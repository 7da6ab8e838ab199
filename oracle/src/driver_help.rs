//! What the driver says of its own options.

use std::collections::BTreeMap;

use crate::compiler::Compiler;
use crate::error::Result;

impl Compiler {
    /// The options that start with `prefix`, with each value that the driver knows for them.
    pub fn completions(&self, prefix: &str) -> Result<Vec<String>> {
        let listed = self.command(&[]).joined("--completion=", prefix).output()?.stdout;
        Ok(listed.lines().filter(|option| !option.ends_with('=')).map(String::from).collect())
    }

    /// Whether each of the optimizers' switches, such as `-fgcse`, is on at a level such as `-O2`.
    pub fn optimizer_switches(&self, level: &str) -> Result<BTreeMap<String, bool>> {
        let listed = self.command(&[]).args(["-Q", "--help=optimizers", level]).read()?;
        let switch = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [name, state @ ("[enabled]" | "[disabled]")] if name.starts_with("-f") && !name.contains('=') => {
                Some((name.into(), state == "[enabled]"))
            }
            _ => None,
        };
        Ok(listed.lines().filter_map(switch).collect())
    }
}
