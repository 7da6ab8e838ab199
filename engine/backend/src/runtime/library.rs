//! What the evaluator reads in place of, or beside, the tree's own headers.

use std::cell::RefCell;
use std::fmt::Write;
use std::path::Path;
use std::rc::Rc;

use insnfuzz_cxx::{Environment, Needed, Source, Supplied, UNKNOWN_POINTER};
use insnfuzz_rtl::{Codes, Rtx};
use rustc_hash::FxHashMap;

use super::natives::{self, ASSEMBLY_FILE, ASSUMPTIONS};
use super::tree::Tree;
use super::{Functions, Generated, Native, hooks};

macro_rules! prelude {
    ($name:literal) => {
        include_str!(concat!("../../prelude/", $name))
    };
}

/// Headers that are replaced. An empty one holds nothing that evaluated code could use.
const REPLACED: &[(&str, &str)] = &[
    ("system.h", prelude!("system.h")),
    ("poly-int.h", prelude!("poly-int.h")),
    ("wide-int.h", prelude!("wide-int.h")),
    ("vec.h", prelude!("vec.h")),
    ("hash-set.h", prelude!("hash-set.h")),
    ("hash-map.h", prelude!("hash-map.h")),
    ("realmpfr.h", prelude!("mpfr.h")),
    ("bbitmap.h", prelude!("bbitmap.h")),
    ("rtl-iter.h", prelude!("rtl-iter.h")),
    ("hash-table.h", prelude!("hash-table.h")),
    ("<optabs>", prelude!("optabs.h")),
    ("wide-int-print.h", ""),
    ("insn-modes-inline.h", ""),
    ("target.def", ""),
    ("intl.h", ""),
    ("ggc.h", ""),
    ("plugin-api.h", ""),
];

/// The headers that GCC's generated files include for the C++ of a description.
const DESCRIPTION_HEADERS: &str = "backend.h predict.h tree.h rtl.h memmodel.h tm_p.h flags.h insn-config.h insn-attr.h \
    expmed.h dojump.h explow.h calls.h emit-rtl.h varasm.h expr.h optabs.h regs.h recog.h output.h reload.h except.h \
    diagnostic-core.h target.h tree-pass.h addresses.h rtl-iter.h tm-constrs.h opts.h libfuncs.h";

/// Whether a header is part of every tree, so that to go on without it would give wrong answers.
pub(super) fn is_essential(header: &str) -> bool {
    header.starts_with("config/")
        || DESCRIPTION_HEADERS
            .split_whitespace()
            .chain(["coretypes.h", "defaults.h"])
            .any(|name| name == header)
}

const HOOKS: &str = "<hooks>";

pub(super) struct Library {
    tree: Rc<Tree>,
    headers: FxHashMap<String, Source>,
    declare: super::Declare,
    /// A native's number is its position here.
    natives: Rc<RefCell<Vec<Native>>>,
}

fn library(name: &str, text: impl Into<Rc<str>>) -> Source {
    Source::library(Path::new("<library>").join(name), text)
}

impl Library {
    pub fn new(
        tree: Rc<Tree>,
        codes: &Codes,
        generated: Generated,
        natives: Rc<RefCell<Vec<Native>>>,
    ) -> Self {
        let definitions = |name| tree.text(&Path::new("gcc").join(name)).unwrap_or_default();
        let structure = hooks::target_structure(&definitions("target.def"), &definitions("target-insns.def"));
        let replaced = REPLACED.iter().map(|&(name, text)| (name.to_owned(), library(name, text)));
        let from_description =
            generated.headers.into_iter().chain([("rtl.def".to_owned(), code_definitions(codes))]);
        let from_description = from_description
            .map(|(name, text)| (name.clone(), Source::new(Path::new("<generated>").join(name), text)));
        let headers =
            replaced.chain(from_description).chain([(HOOKS.to_owned(), library(HOOKS, structure))]).collect();
        Self { tree, headers, declare: generated.declare, natives }
    }
}

/// The main files that every evaluation needs, in order; `None` if the port's own is missing.
pub(super) fn first_sources(tree: &Tree) -> Option<[Source; 13]> {
    let port = format!("{}\n#include \"{HOOKS}\"\n", tree.text(&tree.main_source)?);
    let includes: String =
        DESCRIPTION_HEADERS.split_whitespace().map(|name| format!("#include \"{name}\"\n")).collect();
    Some([
        library("constants.h", constants()),
        library("macros.h", prelude!("macros.h")),
        Source::new(&tree.main_source, port),
        Source::new("<description>", includes),
        library("rtl.h", prelude!("rtl.h")),
        library("state.h", prelude!("state.h")),
        library("trees.h", prelude!("trees.h")),
        library("fold.h", prelude!("fold.h")),
        library("given.h", insnfuzz_gimple::FACTS),
        library("facts.h", prelude!("facts.h")),
        library("statement.h", prelude!("statement.h")),
        library("emit.h", prelude!("emit.h")),
        library("operations.h", insnfuzz_rtl::OPERATIONS),
    ])
}

fn constants() -> String {
    let nodes = [
        ("ZERO", Rtx::ZERO),
        ("ONE", Rtx::ONE),
        ("TWO_RTX", Rtx::small_int(2).unwrap_or_default()),
        ("MINUS_ONE", Rtx::MINUS_ONE),
        ("PC", Rtx::PC),
        ("RETURN", Rtx::RETURN),
        ("SIMPLE_RETURN", Rtx::SIMPLE_RETURN),
    ];
    let others = [("ASSEMBLY_FILE", ASSEMBLY_FILE), ("UNKNOWN_POINTER", UNKNOWN_POINTER)];
    let assumptions = ASSUMPTIONS.iter().map(|&(name, _)| name).zip(0..);
    let values =
        nodes.map(|(name, node)| (name, node.address())).into_iter().chain(others).chain(assumptions);
    values.map(|(name, value)| format!("#define __{name} {value}ul\n")).collect()
}

/// `rtl.def` in the engine's order, so that an `rtx_code` is a `Code`.
fn code_definitions(codes: &Codes) -> String {
    let mut text = String::new();
    for (number, code) in codes.table().iter().enumerate() {
        let enumerator = if code.present { code.enum_name.clone() } else { format!("__absent_{number}") };
        _ = writeln!(
            text,
            "DEF_RTL_EXPR ({enumerator}, {:?}, {:?}, (enum rtx_class) {})",
            code.name, code.format, code.class as u8
        );
    }
    text
}

impl Environment for Library {
    fn include(&mut self, name: &str, from: &Path) -> Option<Source> {
        // Few files need it, so it is made when the first does.
        if name == "case-cfn-macros.h" && !self.headers.contains_key(name) {
            let text = Functions::read(&|path| self.tree.text(Path::new(path))).ok()?.case_macros();
            self.headers.insert(name.into(), Source::new(Path::new("<generated>").join(name), text));
        }
        self.headers.get(name).cloned().or_else(|| self.tree.include(name, from))
    }

    fn declare(&mut self, name: &str) -> Option<Supplied> {
        let declaration = natives::declare(name).or_else(|| (self.declare)(name))?;
        let mut natives = self.natives.borrow_mut();
        let native = declaration.native.map(|native| {
            natives.push(native);
            natives.len() as u32 - 1
        });
        Some(Supplied { text: declaration.text, native })
    }

    /// `insn-flags.h` has a `HAVE_*` for each named pattern. Other such macros are in capitals.
    fn stands_for_macro(&self, name: &str) -> bool {
        name.strip_prefix("HAVE_")
            .is_some_and(|pattern| pattern.starts_with(|c: char| c.is_ascii_lowercase()))
            && (self.declare)(name).is_some()
    }

    fn definer(&mut self, name: &str, needed: Needed) -> Option<Source> {
        self.tree.definer(name, needed)
    }
}
