//! The port's source as text: its C++ functions and `.md` definitions, and who mentions whom.
//!
//! This is for what cannot be run. It leans on GCC's style, in which only the braces of a function or a
//! class stand in the first column.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use insnfuzz_backend::Port;
use insnfuzz_harness::finding::Location;
use insnfuzz_md::Span;
use rustc_hash::FxHashSet;

use crate::explanation::without_tabs;

pub(crate) fn read(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitKind {
    Function,
    /// Something of the `.md` files.
    Definition,
    /// A macro, or an entry of a `.def` file.
    Entry,
}

struct File {
    path: String,
    text: String,
}

#[derive(Clone)]
pub struct Unit {
    pub kind: UnitKind,
    pub name: String,
    file: Rc<File>,
    /// It is in a namespace or a class, so the compiler's symbol for it has a `::`.
    is_scoped: bool,
    /// From the line of its name on.
    range: Range<usize>,
    line: u32,
}

pub struct Sources {
    pub units: Vec<Unit>,
    files: Vec<Rc<File>>,
}

/// Where `word` stands in `text` as a whole identifier.
pub(crate) fn mentions<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    memchr::memmem::find_iter(text.as_bytes(), word.as_bytes()).filter(move |&at| {
        !word.is_empty() && !text[..at].ends_with(in_word) && !text[at + word.len()..].starts_with(in_word)
    })
}

pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
}

/// The text with its comments blanked, so that offsets stay.
fn without_comments(text: &str) -> String {
    let comments = regex!(r#"(?ms)/\*.*?\*/|//[^\n]*|^[ \t]*;;[^\n]*|'"'|"(?:[^"\\\n]|\\.)*""#);
    let blank = |found: &regex::Captures| match found[0].starts_with(['"', '\'']) {
        true => found[0].to_owned(),
        false => found[0].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect(),
    };
    comments.replace_all(text, blank).into_owned()
}

impl Unit {
    /// Without comments.
    pub fn text(&self) -> &str {
        &self.file.text[self.range.clone()]
    }

    pub fn is_class(&self) -> bool {
        self.text().starts_with("class ") || self.text().starts_with("struct ")
    }

    pub fn location(&self) -> Location {
        self.location_of(0)
    }

    pub fn location_of(&self, offset: usize) -> Location {
        let lines = memchr::memchr_iter(b'\n', &self.text().as_bytes()[..offset]).count() as u32;
        Location { file: self.file.path.clone(), line: self.line + lines }
    }

    pub fn holds(&self, location: &Location) -> bool {
        self.file.path == location.file
            && (self.line..=self.location_of(self.range.len().saturating_sub(1)).line)
                .contains(&location.line)
    }

    /// The statement around an offset.
    pub fn statement_at(&self, offset: usize) -> &str {
        let start = self.text()[..offset].rfind([';', '{', '}']).map_or(0, |end| end + 1);
        self.text()[start..].split(';').next().unwrap_or_default()
    }

    /// The `if` and `case` lines that a line stands under, the innermost first, each with its whole condition.
    pub fn guards_of(&self, line: u32) -> Vec<(Location, String)> {
        let lines: Vec<String> = self
            .text()
            .lines()
            .take((line.saturating_sub(self.line) + 1) as usize)
            .map(without_tabs)
            .collect();
        let indent = |line: &str| line.len() - line.trim_start().len();
        let (mut depth, mut guards) = (lines.last().map_or(0, |line| indent(line)), Vec::new());
        for (index, text) in lines.iter().enumerate().rev().filter(|(_, text)| !text.trim().is_empty()) {
            if indent(text) < depth && !text.starts_with('#') {
                depth = indent(text);
                if regex!(r"^\s*(?:(?:else )?if \(|case |default:|switch \()").is_match(text) {
                    let rest = lines[index + 1..]
                        .iter()
                        .take_while(|line| line.trim_start().starts_with(['&', '|']));
                    let location = Location { file: self.file.path.clone(), line: self.line + index as u32 };
                    guards.push((location, rest.fold(text.trim().to_owned(), |all, line| all + "\n" + line)));
                }
            }
        }
        guards
    }
}

impl Sources {
    pub fn of(port: &Port) -> Sources {
        let mut sources = Sources { units: Vec::new(), files: Vec::new() };
        let mut add = |path: &Path, text: &str| {
            let path = path.strip_prefix(&port.root).unwrap_or(path).display().to_string();
            sources.add(Rc::new(File { path, text: without_comments(text) }));
        };
        port.md.files.iter().for_each(|file| add(&file.path, &file.text));
        let directory = port.md.files.iter().nth(1).and_then(|main| main.path.parent());
        let entries = directory.and_then(|directory| insnfuzz_harness::stored::entries(directory).ok());
        for path in entries.unwrap_or_default() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_code = [".cc", ".def", ".h"].iter().any(|end| name.ends_with(end));
            // Headers of intrinsics are for the user's programs.
            let is_users = |text: &String| {
                name.ends_with(".h")
                    && (text.contains("__inline")
                        || text.contains("#pragma")
                        || text.contains("__extension__"))
            };
            if let Some(text) = (is_code && !name.contains("intrin"))
                .then(|| read(&path))
                .flatten()
                .filter(|text| !is_users(text))
            {
                add(&path, &text);
            }
        }
        sources
    }

    fn add(&mut self, file: Rc<File>) {
        let (is_md, is_table) = (file.path.ends_with(".md"), file.path.ends_with(".def"));
        let (mut open, mut at, mut in_namespace) = (None::<Unit>, 0, false);
        for (line, text) in (1..).zip(file.text.split_inclusive('\n')) {
            // The brace that ends a namespace has a comment after it, which is blank here.
            in_namespace = text.starts_with("namespace ")
                || in_namespace && !(open.is_none() && text.starts_with("} ") && text.trim() == "}");
            let is_scoped = in_namespace || text.split('(').next().is_some_and(|name| name.contains("::"));
            let unit = |kind, name: &str| {
                Some(Unit { kind, name: name.to_owned(), is_scoped, file: file.clone(), range: at..at, line })
            };
            let started = if is_md {
                let short = || format!("{}:{line}", file.path.rsplit('/').next().unwrap_or_default());
                let name = || {
                    text.split('"').nth(1).filter(|name| !name.is_empty()).map_or_else(short, String::from)
                };
                text.starts_with("(define_").then(|| unit(UnitKind::Definition, &name())).flatten()
            } else if let Some(name) = text.strip_prefix("#define ").and_then(|rest| identifiers(rest).next())
            {
                unit(UnitKind::Entry, name)
                    .filter(|_| open.as_ref().is_none_or(|open| open.kind == UnitKind::Entry))
            } else if !text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
                None
            } else if is_table {
                let name =
                    identifiers(text).find(|word| word.contains("BUILTIN_")).or(identifiers(text).nth(1));
                unit(UnitKind::Entry, name.unwrap_or_default())
            } else {
                let name = regex!(r"^(?:(?:class|struct) (\w+)[^;]*$|[^=(]*?(\w+) ?(?:\(|\[\w*\] =))")
                    .captures(text);
                name.and_then(|name| unit(UnitKind::Function, name.get(1).or(name.get(2))?.as_str()))
            };
            at += text.len();
            if started.is_some() {
                self.units.extend(
                    std::mem::replace(&mut open, started).filter(|unit| unit.kind != UnitKind::Function),
                );
            }
            let Some(unit) = &mut open else { continue };
            unit.range.end = at;
            match unit.kind {
                UnitKind::Function if text.starts_with('}') => self.units.extend(open.take()),
                // A declaration has no body.
                UnitKind::Function
                    if text.trim_end().ends_with(';')
                        && unit.range.len() < 1000
                        && !unit.text().contains('{') =>
                {
                    open = None
                }
                UnitKind::Entry if !is_table && !text.trim_end().ends_with('\\') => {
                    self.units.extend(open.take())
                }
                _ => {}
            }
        }
        self.units.extend(open);
        self.files.push(file);
    }

    pub fn function(&self, name: &str) -> Option<&Unit> {
        let name = name.rsplit("::").next().unwrap_or(name);
        self.units.iter().find(|unit| unit.kind == UnitKind::Function && unit.name == name)
    }

    /// The function that has this symbol in the compiler. Generic code may have another of the same plain name.
    pub fn symbol(&self, symbol: &str) -> Option<&Unit> {
        let (scope, name) = symbol.rsplit_once("::").unwrap_or(("", symbol));
        let owner = scope.rsplit("::").next().unwrap_or(scope);
        let is_in_scope = |unit: &Unit| {
            if scope.is_empty() {
                !unit.is_scoped
            } else {
                unit.is_scoped && mentions(&unit.file.text, owner).next().is_some()
            }
        };
        let named = self.units.iter().filter(|unit| {
            unit.kind == UnitKind::Function && unit.name == name && name != "main" && is_in_scope(unit)
        });
        // A method that is defined inside its class goes by the class.
        named
            .min_by_key(|unit| !unit.text().starts_with(owner))
            .filter(|unit| self.class(owner).is_none() || unit.text().starts_with(owner))
            .or_else(|| self.class(owner))
    }

    fn class(&self, name: &str) -> Option<&Unit> {
        self.units.iter().find(|unit| unit.name == name && unit.is_class())
    }

    pub fn at(&self, location: &Location) -> Option<&Unit> {
        self.units.iter().find(|unit| unit.holds(location))
    }

    pub fn of_span(&self, port: &Port, span: Span) -> Option<&Unit> {
        self.at(&Location::of_span(port, span))
    }

    /// The port's file that a log spells `path`, in which an old release's `.c` is today's `.cc`.
    pub fn file_named(&self, path: &str) -> Option<&str> {
        let name = path.rsplit('/').next()?;
        let is_named = |file: &&Rc<File>| {
            [name, &format!("{name}c")].contains(&file.path.rsplit('/').next().unwrap_or_default())
        };
        self.files
            .iter()
            .find(is_named)
            .map(|file| file.path.as_str())
            .filter(|_| path.contains("config/") || name.ends_with(".md"))
    }

    /// Each unit that mentions `word`, other than the one of that name, with the offset of the first mention.
    pub fn users<'a>(&'a self, word: &'a str) -> impl Iterator<Item = (&'a Unit, usize)> {
        let others = self.units.iter().filter(move |unit| unit.name != word);
        others.filter_map(move |unit| Some((unit, mentions(unit.text(), word).next()?)))
    }

    /// The function that a hook's macro, such as `TARGET_PRINT_OPERAND`, is defined as.
    pub fn hook(&self, name: &str) -> Option<&Unit> {
        let definitions = self.units.iter().filter(|unit| unit.kind == UnitKind::Entry && unit.name == name);
        definitions.filter_map(|unit| self.function(identifiers(unit.text()).last()?)).next_back()
    }

    /// The macro of the hook that a function serves as.
    pub fn hook_of<'a>(&'a self, function: &'a str) -> Option<&'a str> {
        let is_hook = |unit: &&Unit| {
            unit.kind == UnitKind::Entry && unit.name.starts_with("TARGET_") && !unit.text().contains('(')
        };
        self.users(function).map(|(unit, _)| unit).find(is_hook).map(|unit| unit.name.as_str())
    }

    /// The port's functions that `text` calls, each once.
    pub fn called_in(&self, text: &str) -> Vec<&Unit> {
        let calls: FxHashSet<&str> = regex!(r"\w+ ?\(")
            .find_iter(text)
            .map(|call| call.as_str().trim_end_matches([' ', '(']))
            .collect();
        self.units
            .iter()
            .filter(|unit| unit.kind == UnitKind::Function && calls.contains(unit.name.as_str()))
            .collect()
    }
}
