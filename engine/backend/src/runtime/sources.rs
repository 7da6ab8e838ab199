//! A port's C++, which all its engines share.

use std::cell::{OnceCell, RefCell};
use std::path::Path;
use std::rc::Rc;

use insnfuzz_cxx::{self as cxx, FunctionId, Program, Source};
use insnfuzz_rtl::{Codes, Snapshot};
use rustc_hash::FxHashSet;

use super::library::{Library, first_sources, is_essential};
use super::tree::Tree;
use super::{Body, Fault, Fragment, Generated, Hook, Native};

pub struct Sources {
    pub(super) program: Rc<RefCell<Program>>,
    pub(super) tree: Rc<Tree>,
    pub(super) natives: Rc<RefCell<Vec<Native>>>,
    fragments: RefCell<Vec<Piece>>,
    option_code: OnceCell<Fragment>,
    extensions: RefCell<FxHashSet<&'static str>>,
}

enum Piece {
    Written(String, Source),
    Compiled(cxx::Result<FunctionId>),
}

fn add(program: &mut Program, source: Source) -> Result<(), Fault> {
    program.add(source).map_err(|error| {
        let place = program.place(error.loc);
        Fault::of_error(*error, place, None)
    })
}

impl Sources {
    pub fn open(
        root: &Path,
        snapshot: &Snapshot,
        codes: &Codes,
        generated: Generated,
    ) -> Result<Self, Fault> {
        let (tree, natives) = (Rc::new(Tree::new(root, snapshot)), Rc::default());
        let mut program = Program::new(Library::new(tree.clone(), codes, generated, Rc::clone(&natives)));
        let missing = || Fault::unsupported(format!("a tree without {}", tree.main_source.display()));
        for source in first_sources(&tree).ok_or_else(missing)? {
            add(&mut program, source)?;
        }
        if let Some(header) = tree.missing.borrow().iter().find(|header| is_essential(header)) {
            return Err(Fault::unsupported(format!("a tree without gcc/{header}")));
        }
        let program = Rc::new(RefCell::new(program));
        Ok(Self {
            program,
            tree,
            natives,
            fragments: RefCell::default(),
            option_code: OnceCell::new(),
            extensions: RefCell::default(),
        })
    }

    /// Adds C++ that works as the prelude does, once for each `name`, and lets evaluation go on into more files
    /// of `gcc/`, such as `alias`. It cannot replace what has been used already.
    pub fn extend(&self, name: &'static str, text: &str, files: &[&'static str]) -> Result<(), Fault> {
        if !self.extensions.borrow_mut().insert(name) {
            return Ok(());
        }
        self.tree.more_sources.borrow_mut().extend(files);
        add(&mut self.program.borrow_mut(), Source::library(Path::new("<library>").join(name), text))
    }

    /// A file, by its path from the root of the tree.
    pub fn text(&self, path: &str) -> Option<Rc<str>> {
        self.tree.text(Path::new(path))
    }

    /// Where the port or a generic file defines a function, as `file:line`.
    pub fn definition(&self, function: &str) -> Option<String> {
        self.tree.definition(function)
    }

    /// The hooks of `target.def`, in its order. The C++ array `__chosen_hooks` has, for each, what its macro
    /// expands to.
    pub fn hooks(&self) -> Vec<Hook> {
        super::hooks::hooks(&self.text("gcc/target.def").unwrap_or_default())
    }

    /// A function with a `signature` such as `bool (rtx op)`, whose `text` stands at `line` of `path`. It
    /// is compiled when it first runs.
    pub fn fragment(&self, signature: &str, body: Body, text: &str, path: &Path, line: u32) -> Fragment {
        let text = if body == Body::Expression { format!("return ({text}\n);") } else { text.to_owned() };
        // The engine's own fragments are library code: a fault in one belongs to its caller.
        let library = path.to_string_lossy().starts_with('<');
        let source = Source {
            first_line: line,
            library,
            blames_caller: library,
            ..Source::new(self.tree.relative(path), text)
        };
        let mut fragments = self.fragments.borrow_mut();
        fragments.push(Piece::Written(signature.to_owned(), source));
        Fragment(fragments.len() as u32 - 1)
    }

    /// A function of the tree, even a static one, whose parameters have these types.
    pub fn function_fragment(&self, name: &str, parameters: &[String]) -> Fragment {
        let global = Some(name)
            .filter(|name| !name.contains("::"))
            .map(|name| self.program.borrow_mut().function_anywhere(name));
        if let Some(function @ Ok(_)) = global {
            let mut fragments = self.fragments.borrow_mut();
            fragments.push(Piece::Compiled(function));
            return Fragment(fragments.len() as u32 - 1);
        }
        let names: Vec<String> = (0..parameters.len()).map(|number| format!("a{number}")).collect();
        let declared: Vec<String> =
            parameters.iter().zip(&names).map(|(ty, name)| format!("{ty} {name}")).collect();
        self.own_fragment(
            &format!("void ({})", declared.join(", ")),
            Body::Block,
            &format!("{{ {name} ({}); }}", names.join(", ")),
        )
    }

    pub(super) fn own_fragment(&self, signature: &str, body: Body, text: &str) -> Fragment {
        self.fragment(signature, body, text, Path::new("<engine>"), 1)
    }

    pub(super) fn function(&self, fragment: Fragment) -> cxx::Result<FunctionId> {
        let piece = &mut self.fragments.borrow_mut()[fragment.0 as usize];
        let compiled = match piece {
            Piece::Written(signature, source) => {
                self.program.borrow_mut().add_function(signature, source.clone())
            }
            Piece::Compiled(compiled) => return compiled.clone(),
        };
        *piece = Piece::Compiled(compiled.clone());
        compiled
    }

    /// A function that runs the port's processing of options.
    pub(super) fn option_code(&self) -> cxx::Result<FunctionId> {
        let make = || self.own_fragment("void ()", Body::Expression, "targetm.target_option.override ()");
        self.function(*self.option_code.get_or_init(make))
    }
}
