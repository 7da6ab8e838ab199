//! Evaluates the port's C++.

use std::path::Path;

use insnfuzz_rtl::{Codes, Snapshot};

use crate::Engine;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error("{place}: unsupported: {what}")]
    Unsupported { what: String, place: String },
    #[error("{place}: {what}")]
    Invalid { what: String, place: String },
    #[error("{place}: {what}")]
    Abort { what: String, place: String },
    #[error("{0}")]
    Lossage(String),
}

impl Fault {
    pub fn unsupported(what: impl Into<String>) -> Self {
        Self::Unsupported { what: what.into(), place: String::new() }
    }
}

pub struct Generated {
    pub headers: Vec<(String, String)>,
    pub declare: Declare,
}

pub type Declare = Box<dyn Fn(&str) -> Option<Declaration>>;

pub struct Declaration {
    pub text: String,
    pub native: Option<Native>,
}

pub struct Native {
    pub run: fn(&mut Engine, u32, &[u64]) -> Result<u64, Fault>,
    pub data: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Body {
    Expression,
    Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fragment;

#[derive(Clone, Copy, Debug)]
pub struct Variable;

pub struct Sources;

impl Sources {
    pub fn open(_: &Path, _: &Snapshot, _: &Codes, _: Generated) -> Result<Self, Fault> {
        Ok(Self)
    }

    pub fn fragment(&self, _: &str, _: Body, _: &str, _: &Path, _: u32) -> Fragment {
        Fragment
    }
}

pub struct Runtime {
    pub text: Vec<u8>,
}

impl Runtime {
    pub fn new(_: &Sources, _: &Snapshot) -> Self {
        Self { text: Vec::new() }
    }

    pub fn steps(&self) -> u64 {
        0
    }

    pub fn assumed(&self) -> &[&'static str] {
        &[]
    }
}

fn missing<T>() -> Result<T, Fault> {
    Err(Fault::unsupported("the C++ evaluator"))
}

impl Engine {
    pub fn start_runtime(&mut self) -> Result<(), Fault> {
        missing()
    }

    pub fn branch_counters(&mut self) -> &mut [u8] {
        &mut []
    }

    pub fn begin_query(&mut self) {}

    pub fn run(&mut self, _: Fragment, _: &[u64]) -> Result<u64, Fault> {
        missing()
    }

    pub fn constant(&mut self, _: Fragment) -> Result<Option<u64>, Fault> {
        missing()
    }

    pub fn variable(&mut self, _: &str) -> Result<Variable, Fault> {
        missing()
    }

    pub fn get(&self, _: Variable, _: usize) -> u64 {
        0
    }

    pub fn set(&mut self, _: Variable, _: usize, _: u64) {}

    pub fn c_string(&self, _: u64) -> Result<String, Fault> {
        missing()
    }

    pub fn new_c_string(&mut self, _: &str) -> u64 {
        0
    }

    pub fn compared_constants(&mut self, _: Fragment) -> Vec<i64> {
        Vec::new()
    }
}
