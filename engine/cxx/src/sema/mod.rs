//! The parser, which checks types and lowers as it reads. Nothing is parsed before it is needed: looking
//! up a name parses its declarations, and a template is instantiated by reading its tokens again with its
//! parameters bound. The program is taken to be valid C++, so little is diagnosed; what cannot be
//! understood becomes an error at the smallest enclosing statement or operand, raised only if it runs.

mod call;
mod class;
mod constant;
mod convert;
mod cursor;
mod declaration;
mod declarator;
mod deduce;
mod enumeration;
mod expression;
mod frame;
mod function;
mod global;
mod initialize;
mod lambda;
mod layout;
mod local;
mod name;
mod operators;
mod overload;
mod postfix;
mod primary;
mod probe;
mod scope;
mod specifiers;
mod statement;
mod template;
pub(crate) mod types;
mod unit;
mod value;
mod vtable;

pub(crate) use function::Compiled;
pub use global::{Definition, Variable};
pub use layout::FieldLayout;

use crate::Environment;
use crate::preprocess::Preprocessor;
use crate::source::Loc;
use crate::symbol::Symbol;
use rustc_hash::FxHashMap;

/// Declarations from any number of files, shared by all machines that run them.
pub struct Program {
    pub(crate) text: Preprocessor,
    types: types::Types,
    scopes: scope::Scopes,
    declarations: Vec<unit::Declaration>,
    /// Definitions of the form `owner::name`, by those two names.
    outside: FxHashMap<(Symbol, Symbol), Vec<unit::DeclarationId>>,
    classes: Vec<class::Class>,
    fields: Vec<layout::Field>,
    enums: Vec<enumeration::Enum>,
    templates: Vec<template::Template>,
    functions: Vec<function::Function>,
    /// The host's numbers for the global functions that it implements.
    natives: FxHashMap<Symbol, u32>,
    globals: Vec<global::Global>,
    strings: FxHashMap<Vec<u8>, crate::ir::GlobalId>,
    locals: Vec<frame::Local>,
    cursor: cursor::Cursor,
    frame: frame::Frame,
    /// The place given to the instructions that are made next.
    here: Loc,
    depth: u32,
    work: u64,
    fragments: u32,
    frames: u32,
    probes: probe::Probes,
    /// Each machine gives these to its own routines, in order.
    routines: Vec<crate::FunctionId>,
}

impl Program {
    pub fn new(environment: impl Environment + 'static) -> Program {
        Program {
            text: Preprocessor::new(Box::new(environment)),
            types: types::Types::new(),
            scopes: scope::Scopes::new(),
            declarations: Vec::new(),
            outside: FxHashMap::default(),
            classes: Vec::new(),
            fields: Vec::new(),
            enums: Vec::new(),
            templates: Vec::new(),
            functions: Vec::new(),
            natives: FxHashMap::default(),
            globals: Vec::new(),
            strings: FxHashMap::default(),
            locals: Vec::new(),
            cursor: cursor::Cursor::default(),
            frame: frame::Frame::default(),
            here: Loc::NONE,
            depth: 0,
            work: 0,
            fragments: 0,
            frames: 0,
            probes: Default::default(),
            routines: Vec::new(),
        }
    }

    pub fn place(&self, loc: Loc) -> Option<crate::Place> {
        self.text.sources.place(loc)
    }

    pub(crate) fn routine(&mut self, index: usize) -> crate::FunctionId {
        while self.routines.len() <= index {
            let function = self.failed_function(crate::Details::unsupported("a routine that is not defined"));
            self.routines.push(function);
        }
        self.routines[index]
    }

    fn spelling(&self, symbol: Symbol) -> &str {
        self.text.names.text(symbol)
    }
}
