//! A source tree, read for one target. Nothing here depends on flags.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use insnfuzz_md::{Description, Span, Vocabulary};
use insnfuzz_rtl::{Codes, NameTable, Names, Snapshot};

use crate::attribute::Attributes;
use crate::fragments::Fragments;
use crate::generated::{self, PatternNames};
use crate::optab::Optabs;
use crate::output::Templates;
use crate::recog::{Rules, Subjects};
use crate::runtime::{Fault, Sources};

/// Why a port or an engine could not be set up.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {message}", path.display())]
    File { path: PathBuf, message: String },
    #[error(transparent)]
    Description(#[from] insnfuzz_md::Error),
    #[error("cannot set up the port from its C++: {0}")]
    Cxx(Fault),
}

pub struct Port {
    /// The folder that holds `gcc/`.
    pub root: PathBuf,
    /// An `Icode` is an index into its patterns.
    pub md: Rc<Description>,
    pub codes: Arc<Codes>,
    pub cxx: Sources,
    pub(crate) optabs: Rc<Optabs>,
    pub(crate) names_of_patterns: Rc<PatternNames>,
    pub major_version: u32,
    /// All but the registers, whose names can depend on flags.
    pub(crate) names: Names,
    pub(crate) fragments: Fragments,
    pub(crate) attributes: Attributes,
    pub(crate) templates: Templates,
    rules: [OnceCell<Rules>; 2],
}

fn read_text(path: &Path) -> Result<String, Error> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) => Err(Error::File { path: path.to_owned(), message: error.to_string() }),
    }
}

/// The names of a `define_c_enum`, by value.
fn enum_names(md: &Description, name: &str) -> Option<NameTable> {
    let enumerators = md.constants().enumerators(name)?;
    let mut names = vec![String::new(); enumerators.len()];
    for enumerator in enumerators {
        if let Some(slot) = usize::try_from(enumerator.value).ok().and_then(|value| names.get_mut(value)) {
            slot.clone_from(&enumerator.cxx_name);
        }
    }
    Some(NameTable::new(names))
}

impl Port {
    /// Reads the port that `snapshot` names. It then serves every set of flags of that compiler.
    pub fn open(root: &Path, snapshot: &Snapshot) -> Result<Rc<Self>, Error> {
        let gcc = root.join("gcc");
        let definitions = gcc.join("rtl.def");
        let codes = Codes::parse(&read_text(&definitions)?)
            .map_err(|error| Error::File { path: definitions, message: error.to_string() })?;
        let codes = Arc::new(codes);
        let vocabulary = Vocabulary { codes: codes.clone(), modes: snapshot.modes.clone() };
        let md = Rc::new(Description::read(
            &[&gcc.join("common.md"), &root.join(&snapshot.port.md_file)],
            vocabulary,
        )?);
        let unspecs = enum_names(&md, "unspec").unwrap_or_default();
        let names = Names {
            registers: NameTable::default(),
            volatile_unspecs: enum_names(&md, "unspecv").unwrap_or_else(|| unspecs.clone()),
            unspecs,
            reg_notes: NameTable::of_reg_notes(&read_text(&gcc.join("reg-notes.def"))?),
            insn_notes: NameTable::of_insn_notes(&read_text(&gcc.join("insn-notes.def"))?),
        };
        let major_version = snapshot.major_version();
        let optabs = Rc::new(Optabs::new(&read_text(&gcc.join("optabs.def"))?, &codes, md.clone()));
        let names_of_patterns = Rc::new(PatternNames::new(md.clone()));
        let cxx = Sources::open(
            root,
            snapshot,
            &codes,
            generated::for_description(&md, &optabs, &names_of_patterns),
        )?;
        Ok(Rc::new(Self {
            root: root.to_owned(),
            fragments: Fragments::new(&cxx),
            attributes: Attributes::new(&md),
            templates: Templates::new(&md),
            rules: Default::default(),
            optabs,
            names_of_patterns,
            md,
            codes,
            cxx,
            major_version,
            names,
        }))
    }

    pub fn optabs(&self) -> &Optabs {
        &self.optabs
    }

    pub(crate) fn rules(&self, subjects: Subjects) -> &Rules {
        self.rules[subjects as usize].get_or_init(|| Rules::new(self, subjects))
    }

    /// `file:line`, with the file's path from the root of the tree.
    pub fn place(&self, span: Span) -> String {
        let path = self.md.files.path(span);
        format!("{}:{}", path.strip_prefix(&self.root).unwrap_or(path).display(), span.line)
    }

    /// The answer for something in the description that GCC could not have built.
    pub(crate) fn refuse(&self, what: impl Into<String>, span: Span) -> Fault {
        Fault::Unsupported { what: what.into(), place: self.place(span) }
    }
}

impl From<insnfuzz_md::Error> for Fault {
    fn from(error: insnfuzz_md::Error) -> Self {
        let line = error.position.map_or(0, |(line, _)| line);
        Fault::Unsupported { what: error.message, place: format!("{}:{line}", error.path.display()) }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Cxx(fault)
    }
}
