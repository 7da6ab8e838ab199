//! The files of a source tree, as the evaluator asks for them. Paths are from the root of the tree.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use bstr::ByteSlice;
use insnfuzz_cxx::{Needed, Source};
use insnfuzz_rtl::Snapshot;
use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

/// The files of `gcc/` whose functions port code may call, the most used first. The rest of the compiler
/// works on dataflow or on the whole function, and a call into it is refused by name.
const GENERIC_SOURCES: &str = "recog rtlanal targhooks hooks explow stor-layout rtl emit-rtl varasm final jump \
    simplify-rtx reginfo reload real hwint rtlhooks expmed expr optabs rtx-vector-builder attribs dojump \
    optabs-query optabs-libfuncs function calls lists profile-count vec-perm-indices function-abi except stmt \
    opts tree cfgexpand fold-const gimple gimple-expr optabs-tree tree-ssa-address tree-dfa tree-ssanames internal-fn \
    builtins tree-vector-builder ccmp alias tree-eh sbitmap fold-const-call gimple-fold tree-cfg";

pub(super) struct Tree {
    root: PathBuf,
    /// What the compiler's build generated, by include name.
    built: Arc<BTreeMap<String, String>>,
    pub main_source: PathBuf,
    port_sources: Vec<PathBuf>,
    /// Files of `gcc/` beyond [`GENERIC_SOURCES`] that a library has asked for.
    pub more_sources: RefCell<Vec<&'static str>>,
    texts: RefCell<FxHashMap<PathBuf, Option<Rc<str>>>>,
    added: RefCell<FxHashSet<PathBuf>>,
    /// Includes that were not found. Most are files that a build makes and that nothing here needs.
    pub missing: RefCell<Vec<String>>,
}

impl Tree {
    pub fn new(root: &Path, snapshot: &Snapshot) -> Self {
        let main_source = PathBuf::from(&snapshot.port.main_source);
        let port_sources = [main_source.clone()]
            .into_iter()
            .chain(snapshot.port.other_sources.iter().map(PathBuf::from))
            .collect();
        let added = RefCell::new([main_source.clone()].into_iter().collect());
        Self {
            root: root.to_owned(),
            built: snapshot.headers.clone(),
            main_source,
            port_sources,
            more_sources: RefCell::default(),
            texts: RefCell::default(),
            missing: RefCell::default(),
            added,
        }
    }

    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    pub fn text(&self, path: &Path) -> Option<Rc<str>> {
        let read = || Some(std::fs::read(self.root.join(path)).ok()?.to_str_lossy().into());
        self.texts.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    pub fn source(&self, path: &Path) -> Option<Source> {
        // GCC's own headers hold accessors, and a wrong use of one is the caller's fault.
        let blames_caller =
            path.extension().is_some_and(|extension| extension == "h") && !self.is_port_file(path);
        Some(Source { blames_caller, ..Source::new(path, self.text(path)?) })
    }

    /// The tree's own file comes before the build's copy of it, so that an edit is seen.
    pub fn include(&self, name: &str, from: &Path) -> Option<Source> {
        let directories = [
            from.parent().unwrap_or(from),
            Path::new("gcc"),
            Path::new("include"),
            Path::new("libcpp/include"),
        ];
        let in_tree = directories.into_iter().find_map(|directory| self.source(&directory.join(name)));
        let found = in_tree
            .or_else(|| Some(Source::new(Path::new("<build>").join(name), self.built.get(name)?.as_str())));
        self.missing.borrow_mut().extend(found.is_none().then(|| name.to_owned()));
        found
    }

    pub fn is_port_file(&self, path: &Path) -> bool {
        path.starts_with("gcc/config") || path.starts_with("gcc/common/config")
    }

    /// The first file not yet handed out that seems to define `name`.
    pub fn definer(&self, name: &str, needed: Needed) -> Option<Source> {
        let is_new = |path: &PathBuf| !self.added.borrow().contains(path);
        let path = self
            .candidates(needed)
            .into_iter()
            .find(|path| is_new(path) && self.defines(path, name, needed))?;
        self.added.borrow_mut().insert(path.clone());
        self.source(&path)
    }

    pub fn port_defines_variable(&self, name: &str) -> bool {
        self.port_sources.iter().any(|path| self.defines(path, name, Needed::Variable))
    }

    /// The function that the port's option code assigns to the pointer `variable`.
    pub fn assigned_function(&self, variable: &str) -> Option<String> {
        self.port_sources.iter().find_map(|path| {
            let text = self.text(path)?;
            let value = text.split_once(&format!(" {variable} = "))?.1.split_once(';')?.0;
            Some(value.trim_start_matches('&').to_owned())
        })
    }

    fn candidates(&self, needed: Needed) -> Vec<PathBuf> {
        let more = self.more_sources.borrow();
        let stems = GENERIC_SOURCES.split_whitespace().chain(more.iter().copied());
        let generic = stems.filter(|_| needed != Needed::Class).map(|stem| format!("gcc/{stem}.cc").into());
        self.port_sources.iter().cloned().chain(generic).collect()
    }

    /// Where the function `name` seems to be defined, as `file:line`.
    pub fn definition(&self, name: &str) -> Option<String> {
        self.candidates(Needed::Function).iter().find_map(|path| {
            let text = self.text(path)?;
            let has_body = |&at: &usize| text[at..].chars().find(|c| matches!(c, ';' | '{')) == Some('{');
            let at = definitions(&text, name, Needed::Function).find(has_body)?;
            Some(format!(
                "{}:{}",
                path.display(),
                memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count() + 1
            ))
        })
    }

    fn defines(&self, path: &Path, name: &str, needed: Needed) -> bool {
        self.text(path).is_some_and(|text| definitions(&text, name, needed).next().is_some())
    }
}

/// The offsets at which `text` seems to define `name`.
fn definitions<'a>(text: &'a str, name: &'a str, needed: Needed) -> impl Iterator<Item = usize> {
    let name = name.rsplit("::").next().unwrap_or(name);
    memmem::find_iter(text.as_bytes(), name).filter(move |&at| {
        let line_start = memchr::memrchr(b'\n', &text.as_bytes()[..at]).map_or(0, |end| end + 1);
        is_definition(&text[line_start..at], &text[at + name.len()..], needed)
    })
}

/// Judges a name by the text around it: in GCC's style only a definition starts in the first column.
fn is_definition(before: &str, after: &str, needed: Needed) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    if before.starts_with([' ', '\t', '#', '/'])
        || before.starts_with("extern")
        || before.ends_with(in_word)
        || after.starts_with(in_word)
    {
        return false;
    }
    match needed {
        Needed::Function => after.trim_start().starts_with('(') && !before.contains(['(', '=']),
        Needed::Variable => {
            after.trim_start().starts_with(['[', '=', ';', ','])
                && !before.contains(['='])
                && !before.contains(" (")
        }
        Needed::Class => {
            ["class", "struct", "union"].iter().any(|key| before.starts_with(key))
                && after.trim_start().starts_with(['{', ':'])
        }
    }
}
