//! The per-target data of `targets.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Targets {
    pub default_toolchain: String,
    pub suites: Vec<String>,
    pub oldest_qemu_suite: String,
    pub foreign_sources: String,
    pub plain_function_attributes: Vec<String>,
    pub symbol_attributes: Vec<String>,
    pub targets: BTreeMap<String, Target>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    cpus: Vec<String>,
    pub debian_arch: String,
    /// What to install beside the compiler: the C library.
    pub packages: Vec<String>,
    flags: Vec<FlagSet>,
    /// Groups of flags. Any one of each group, or none, can be added to any set.
    pub variations: Vec<Vec<String>>,
    #[serde(default)]
    pub tables: Vec<ValueTable>,
    #[serde(default)]
    set_after_reload: Vec<String>,
    pub machine: Option<Machine>,
}

/// How to run the target's code. `targets.toml` explains each part.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Machine {
    pub simulators: Vec<SimulatorChoice>,
    #[serde(default)]
    pub cpu: Vec<CpuOption>,
    pub needs_cpu: Option<Expression>,
    pub start: String,
    #[serde(default)]
    pub enter: String,
    pub dispatch: String,
    pub leave: String,
    pub jump: String,
    pub unlinkable: Option<Expression>,
    pub banks: Vec<Bank>,
    #[serde(default)]
    pub conditions: BTreeMap<String, String>,
    pub lax_flags: Option<Expression>,
}

/// A regular expression that must match a whole line.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Expression(String);

impl From<String> for Expression {
    fn from(text: String) -> Expression {
        Expression(format!("(?m)^(?:{text})$"))
    }
}

impl Expression {
    pub fn compiled(&self) -> regex::Regex {
        regex::Regex::new(&self.0).expect("the expressions of targets.toml are valid")
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SimulatorChoice {
    pub when: Option<Expression>,
    pub command: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CpuOption {
    pub when: Expression,
    pub text: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bank {
    pub when: Option<Expression>,
    pub registers: Expression,
    pub bytes: u32,
    pub load: String,
    pub store: String,
    pub sign_extends: Option<u32>,
    #[serde(default)]
    pub boxes: bool,
}

/// Where a port lists the values of an option that its `.opt` files declare as text.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ValueTable {
    pub option: String,
    /// If there is one, the values are extensions, which it joins to the option's value.
    pub separator: Option<String>,
    /// An expression whose first group is a value, wherever it matches in the port's files.
    pub entry: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct FlagSet {
    set: String,
    #[serde(default)]
    since: u32,
}

pub fn targets() -> &'static Targets {
    static TARGETS: LazyLock<Targets> = LazyLock::new(|| {
        toml::from_str(include_str!("../targets.toml")).expect("targets.toml is well formed")
    });
    &TARGETS
}

impl Target {
    /// The entry for a triple such as `riscv64-unknown-elf`; an empty one if there is none.
    pub fn of_triple(triple: &str) -> &'static Target {
        static UNKNOWN: LazyLock<Target> = LazyLock::new(Target::default);
        let cpu = triple.split('-').next().unwrap_or(triple);
        targets().targets.values().find(|target| target.cpus.iter().any(|c| c == cpu)).unwrap_or(&UNKNOWN)
    }

    /// The name and the text of a header for the plugin and the engine, which put the port in the same state with it.
    pub(crate) fn phase_header(&self) -> (&'static str, String) {
        let statements: String =
            self.set_after_reload.iter().map(|flag| format!(" {flag} = (AFTER);")).collect();
        ("port-phase.h", format!("#define ENTER_PORT_PHASE(AFTER){statements}\n"))
    }

    /// The sets of flags that GCC `major` takes, the commonest first. Never empty.
    pub fn flag_sets(&self, major: u32) -> Vec<Vec<String>> {
        let taken = self.flags.iter().filter(|flags| flags.since <= major);
        let sets: Vec<_> = taken.map(|flags| flags.set.split(' ').map(String::from).collect()).collect();
        if sets.is_empty() { vec![Vec::new()] } else { sets }
    }
}
