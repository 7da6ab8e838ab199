//! The compiler and the flags that a log shows.

use insnfuzz_harness::case::is_harmless;
use rustc_hash::FxHashMap;

const MAX_WORDS: usize = 2000;

/// What a log says of the compiler that failed. None of it is ever run: a log is somebody else's text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Invocation {
    /// The first word of the target's triple.
    pub cpu: Option<String>,
    pub major_version: Option<u32>,
    /// Those that bear on code generation; `None` if no command is shown.
    pub flags: Option<Vec<String>>,
    /// The defaults that GCC was configured with, as flags.
    pub configured: Vec<String>,
}

/// Whether a flag can change the code, and does nothing else: it names no file and loads nothing.
pub fn shapes_code(flag: &str) -> bool {
    let wanted = regex!(r"^(?:-[mfO][\w=+.,:-]*|--param=[\w=-]+)$");
    let other = regex!(
        r"^-f(?:no-)?(?:save-|stack-usage|callgraph|profile|auto-profile|branch-prob|test-cov|lto|wpa|fat-lto|linker|use-l|syntax|report-bug|message|preprocessed|directives|pch|self-test|offload|\w+-prefix-map|time-report|mem-report|random-seed)|^-mtune=native|^-main"
    );
    is_harmless(flag) && wanted.is_match(flag) && !other.is_match(flag)
}

impl Invocation {
    /// What holds for a whole log: the lines of `gcc -v` and of `-freport-bug`.
    pub(super) fn of_banner(text: &str) -> Invocation {
        let first = |regex: &regex::Regex| regex.captures(text).map(|found| found[1].to_owned());
        let configured = regex!(r"--with-(arch|abi|cpu|tune|fpmath)=([\w.+-]+)").captures_iter(text).take(5);
        Invocation {
            cpu: first(regex!(r"(?:Target: |--target=)(\w+)-")),
            major_version: first(regex!(
                r"(?:gcc version |gcc[- ]Version |GNU C\S* \([^)\n]*\) version )(\d+)\."
            ))
            .and_then(|version| version.parse().ok()),
            flags: None,
            configured: configured.map(|with| format!("-m{}={}", &with[1], &with[2])).collect(),
        }
    }

    /// Adds what a command says, from the name of its program on.
    pub(super) fn with_command(&self, command: &str) -> Invocation {
        let words: Vec<&str> = words(command).collect();
        let program = words.first().copied().unwrap_or_default();
        let mut flags: Vec<String> = Vec::new();
        for (before, &word) in words.iter().zip(&words[1.min(words.len())..]) {
            let flag = if *before == "--param" { format!("--param={word}") } else { word.to_owned() };
            flags.extend(Some(flag).filter(|flag| shapes_code(flag) && !before.starts_with("-X")));
        }
        let cpu = regex!(r"(?:^|/)(\w+)-(?:\w+-)?(?:linux|elf|none|eabi|w64|rtems|freebsd)")
            .captures_iter(program)
            .last();
        let version =
            regex!(r"(?:(?:gcc|g\+\+|gfortran)-(\d+)[\d.]*$|/(\d+)[\d.]*/(?:cc1|lto1))").captures(program);
        let version = version.and_then(|found| found.get(1).or(found.get(2))?.as_str().parse().ok());
        Invocation {
            cpu: cpu.map(|cpu| cpu[1].to_owned()).or(self.cpu.clone()),
            major_version: self.major_version.or(version),
            flags: Some(flags),
            configured: self.configured.clone(),
        }
    }
}

/// The words of a command, up to the first that belongs to a message or to the next command.
fn words(command: &str) -> impl Iterator<Item = &str> {
    let all = command
        .split([' ', '\t', '\r', '\n', '\''])
        .filter(|word| !word.is_empty())
        .map(|word| word.trim_matches(['\'', '"', '`']))
        .take(MAX_WORDS);
    let ends = |word: &str| {
        !word.starts_with('-') && (word.ends_with(':') || program().is_match(&format!(" {word} -")))
    };
    all.enumerate()
        .take_while(move |&(index, word)| index == 0 || !ends(word) && word != "&&")
        .map(|(_, word)| word)
}

fn program() -> &'static regex::Regex {
    regex!(
        r#"(?m)(?:^|[\s"'`])((?:[\w./+~-]*[/-])?(?:x?gcc|x?g\+\+|cc|c\+\+|gfortran|cc1|cc1plus|lto1)(?:-[\d.]+)?(?:\.exe)?|COLLECT_GCC_OPTIONS=)(?:['"]?\s+[-\w./'"]|')"#
    )
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn is_source(word: &str) -> bool {
    let extension = word.rsplit_once('.').map_or("", |(_, extension)| extension);
    !word.starts_with('-')
        && ["c", "cc", "cpp", "cxx", "C", "i", "ii", "f", "f90", "F90"].contains(&extension)
}

/// The commands of a text, by the name of the file that they compile.
#[derive(Default)]
pub(super) struct Commands<'a> {
    text: &'a str,
    by_source: FxHashMap<&'a str, Vec<usize>>,
    /// Where every command with flags starts.
    all: Vec<usize>,
}

impl<'a> Commands<'a> {
    /// In an unwrapped text a command may go on over several lines; in a raw log it has one.
    pub fn of(text: &'a str, is_one_line_each: bool) -> Commands<'a> {
        let mut commands = Commands { text, ..Commands::default() };
        for found in program().find_iter(text) {
            let start = found.start()
                + found.as_str().find(|c: char| !c.is_whitespace() && !"\"'`".contains(c)).unwrap_or(0);
            let rest = &text[start..text.floor_char_boundary(start + 40 * MAX_WORDS)];
            let (line, mut has_flags) = (rest.lines().next().unwrap_or(rest), false);
            let mut note = |word: &'a str| {
                has_flags |= word.starts_with('-');
                if is_source(word) {
                    commands.by_source.entry(file_name(word)).or_default().push(start);
                }
            };
            match is_one_line_each {
                true => line.split_ascii_whitespace().for_each(&mut note),
                false => words(rest).for_each(&mut note),
            }
            commands.all.extend(has_flags.then_some(start));
        }
        commands
    }

    /// The command that compiles `source`: the last before `at`, or else the first after it.
    pub fn compiling(&self, source: &str, at: usize) -> Option<&'a str> {
        self.nearest(self.by_source.get(file_name(source))?, at)
    }

    /// For a failure in a header or in a link. With parallel jobs it would be a guess, so those give none.
    pub fn only(&self, at: usize) -> Option<&'a str> {
        self.nearest(&self.all, at).filter(|_| self.by_source.len() <= 1)
    }

    fn nearest(&self, starts: &[usize], at: usize) -> Option<&'a str> {
        let start = *starts.get(starts.partition_point(|&start| start < at).saturating_sub(1))?;
        let rest = &self.text[start..self.text.floor_char_boundary(start + 40 * MAX_WORDS)];
        Some(rest)
    }
}
