//! A failure as GCC's maintainers want it: a test for the test suite, and the text of a report.

use insnfuzz_oracle::Compiler;

use crate::explanation::Explanation;
use crate::log::Kind;

/// What a report says of a failure.
pub struct Filing {
    pub title: String,
    pub stage: Failing,
    pub back_end: bool,
    pub analysis: String,
}

/// What fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failing {
    Compiler,
    Assembler,
    Program,
}

impl Explanation {
    pub fn filing(&self) -> Filing {
        let stage = if self.kind == Kind::Assembler { Failing::Assembler } else { Failing::Compiler };
        Filing { title: self.title.clone(), stage, back_end: self.back_end, analysis: self.text() }
    }
}

/// A test for `gcc.target`, which fails until the bug is fixed.
pub fn dejagnu_test(filing: &Filing, flags: &[String], source: &str) -> String {
    // The text goes in a C comment that Tcl reads.
    let in_comment = |text: &str| text.replace("*/", "* /").replace("/*", "/ *").replace("dg-", "dg -");
    let quoted = |flag: &String| {
        flag.chars()
            .flat_map(|c| "\\\"$[]{}".contains(c).then_some('\\').into_iter().chain([c]))
            .collect::<String>()
    };
    let action = ["compile", "assemble", "run"][filing.stage as usize];
    let options = in_comment(&flags.iter().map(quoted).collect::<Vec<_>>().join(" "));
    format!(
        "/* {}  */\n/* {{ dg-do {action} }} */\n/* {{ dg-options \"{options} -w\" }} */\n\n{}\n",
        in_comment(&filing.title),
        source.trim_end()
    )
}

/// `file` is the name under which `source` gave `log`.
pub fn bug_report(
    filing: &Filing,
    compiler: &Compiler,
    flags: &[String],
    file: &str,
    source: &str,
    log: &str,
) -> String {
    let (stop, then) = if filing.stage == Failing::Program { ("-static", " && ./a.out") } else { ("-c", "") };
    let driver = format!("{}-gcc", compiler.triple);
    let words = [&driver].into_iter().chain(flags).map(String::as_str).chain([stop, file]);
    let command = words
        .map(|word| {
            if word.contains([' ', '\'', '"', '$', ';', '*', '(', '<', '>', '|', '&', '`']) {
                shlex::try_quote(word).unwrap_or_default()
            } else {
                word.into()
            }
        })
        .collect::<Vec<_>>()
        .join(" ");
    let log: Vec<&str> = log.lines().take_while(|line| !line.starts_with("Please ")).take(80).collect();
    let keywords = ["ice-on-valid-code (if the program is valid)", "assemble-failure", "wrong-code"]
        [filing.stage as usize];
    format!(
        "Summary: {}\nComponent: {}\nVersion: {} ({})\nTarget: {}\nKeywords: {keywords}\n\n$ cat {file}\n{}\n\n$ {command}{then}\n{}\n\nAnalysis by insnfuzz:\n\n{}\n",
        filing.title,
        if filing.back_end { "target" } else { "middle-end" },
        compiler.version,
        compiler.package_version,
        compiler.triple,
        source.trim_end(),
        log.join("\n"),
        filing.analysis,
    )
}
