//! Sets of flags, made of what the port itself offers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use insnfuzz_harness::generate::{Dice, varied_flags};
use insnfuzz_harness::{opt_file, stored};
use insnfuzz_md::{Clause, Description};
use insnfuzz_oracle::Compiler;
use insnfuzz_rtl::Icode;
use regex::Regex;

use crate::port_text::PortText;

/// The commonest are repeated.
pub const LEVELS: [&str; 11] =
    ["-O2", "-O2", "-O2", "-O3", "-O3", "-O0", "-O0", "-O1", "-Os", "-Os", "-Ofast"];
/// With it, the vectorizer uses every pattern that it can.
pub const EAGER_VECTORIZER: &str = "-fno-vect-cost-model";
/// These stop the compiler from making an object file, or make it depend on the host.
const UNWANTED: [&str; 6] = ["native", "help", "syntax-only", "lto", "dump", "-fcompare-debug"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Addition {
    Flag(String),
    /// The option whose value it extends, and the extension after its separator.
    Extension(String, String),
}

impl Addition {
    pub fn apply(&self, flags: &mut Vec<String>) {
        match self {
            Addition::Flag(flag) => {
                flags.retain(|earlier| earlier != flag);
                flags.push(flag.clone());
            }
            Addition::Extension(option, extension) => {
                let last = flags.iter_mut().rfind(|flag| flag.starts_with(option));
                last.into_iter()
                    .filter(|flag| !flag.contains(extension))
                    .for_each(|flag| flag.push_str(extension));
            }
        }
    }
}

pub struct Menu {
    /// To start from, the commonest first.
    pub sets: Vec<Vec<String>>,
    /// Each list is the spellings of one option.
    port_options: Vec<Vec<Addition>>,
    /// The common options whose variables the port reads.
    common_options: Vec<Vec<Addition>>,
    extensions: Vec<Addition>,
    /// By level: flags that turn on what only other levels do, or turn off what it does.
    flips: BTreeMap<&'static str, Vec<Addition>>,
    /// What turns on a macro such as `TARGET_X`, by the letters and digits of `X`.
    by_macro: BTreeMap<String, Addition>,
    /// For each definition that is aimed at, what its condition asks for.
    aims: Vec<Vec<Addition>>,
}

fn key(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

fn usable(spellings: impl IntoIterator<Item = String>) -> Option<Vec<Addition>> {
    let wanted = spellings.into_iter().filter(|flag| !UNWANTED.iter().any(|part| flag.contains(part)));
    Some(wanted.map(Addition::Flag).collect::<Vec<_>>()).filter(|spellings| !spellings.is_empty())
}

impl Menu {
    pub fn new(compiler: &Compiler, root: &Path, directory: &str, text: &PortText) -> Result<Menu> {
        let (mut extensions, mut by_macro, mut listed) =
            (Vec::new(), BTreeMap::new(), BTreeSet::from_iter(compiler.completions("-m")?));
        for table in &compiler.target().tables {
            for value in text.matches(&Regex::new(&table.entry)?) {
                let Some(separator) = &table.separator else {
                    listed.insert(format!("{}{value}", table.option));
                    continue;
                };
                let extension = Addition::Extension(table.option.clone(), format!("{separator}{value}"));
                by_macro.insert(key(&value), extension.clone());
                extensions.push(extension);
            }
        }
        let mut port_options = Vec::new();
        for option in opt_file::read_folder(&root.join(directory))? {
            let is_text = option.spellings.is_empty() && option.name.ends_with('=');
            let values = listed.iter().filter(|flag| is_text && flag.starts_with(&option.name)).cloned();
            let Some(spellings) = usable(option.spellings.iter().cloned().chain(values)) else { continue };
            if !option.name.ends_with('=') {
                by_macro.insert(key(&option.name[2..]), spellings[0].clone());
            }
            // An option that selects among many processors changes more than one that flips a switch.
            port_options.extend(std::iter::repeat_n(spellings.clone(), spellings.len().div_ceil(4).min(8)));
        }
        let common = opt_file::parse(&stored::read_text(&root.join("gcc/common.opt"))?).into_iter();
        let common = common.filter(|option| {
            option.name.starts_with("-f") && option.variables.iter().any(|name| text.reads_flag(name))
        });
        let common_options = common.filter_map(|option| usable(option.spellings)).collect();
        Ok(Menu {
            sets: compiler.flag_sets(),
            port_options,
            common_options,
            extensions,
            flips: flips(compiler)?,
            by_macro,
            aims: Vec::new(),
        })
    }

    /// From now on, flags are chosen to enable these patterns, or else any definition of the port.
    pub fn aim_at(&mut self, md: &Description, patterns: Option<&[Icode]>) {
        let is_wanted = |icode| patterns.is_none_or(|wanted| wanted.binary_search(&icode).is_ok());
        let of_patterns = md
            .numbered_patterns()
            .filter(|&(icode, _)| is_wanted(icode))
            .map(|(_, pattern)| (pattern.span, &pattern.condition));
        let rewrites = md.splits.iter().chain(&md.peephole2s).filter(|_| patterns.is_none());
        let conditions: BTreeSet<_> = of_patterns
            .chain(rewrites.map(|split| (split.span, &split.condition)))
            .map(|(span, condition)| (span, condition.iter().map(|clause| clause.text).collect::<Vec<_>>()))
            .collect();
        let aims: BTreeSet<_> = conditions
            .iter()
            .map(|(span, texts)| {
                (span, self.asked_for(md, texts.iter().map(|&text| Clause { text, span: *span })))
            })
            .collect();
        self.aims = aims
            .into_iter()
            .map(|(_, additions)| additions)
            .filter(|additions| !additions.is_empty())
            .collect();
    }

    fn asked_for(&self, md: &Description, condition: impl Iterator<Item = Clause>) -> Vec<Addition> {
        let words = condition.flat_map(|clause| {
            md.pool[clause.text].split(|c: char| !c.is_ascii_alphanumeric() && !"_!".contains(c))
        });
        let additions = words.filter_map(|word| self.by_macro.get(&key(word.strip_prefix("TARGET_")?)));
        additions.cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// One of the sets, with variations. The first rounds go through them in order, so a short run sees the commonest.
    pub fn set(&self, dice: &mut Dice, compiler: &Compiler, round: u64) -> Vec<Addition> {
        let set = self.sets.get(round as usize).unwrap_or(&self.sets[dice.below(self.sets.len())]);
        varied_flags(dice, compiler.target(), set).into_iter().map(Addition::Flag).collect()
    }

    /// What some definitions ask for, and any extensions. The compiler may refuse some.
    pub fn extensions(&self, dice: &mut Dice) -> Vec<Addition> {
        let mut additions = Vec::new();
        for _ in 0..dice.pick(&[0, 1, 1, 2, 4]) {
            additions.extend(self.aims.get(dice.below(self.aims.len())).into_iter().flatten().cloned());
        }
        for _ in 0..dice.pick(&[0, 0, 1, 2, 4, 8]) {
            additions.extend(self.extensions.get(dice.below(self.extensions.len())).cloned());
        }
        additions
    }

    pub fn is_optimizer_switch(&self, flag: &str) -> bool {
        flag == EAGER_VECTORIZER
            || self.flips.values().flatten().any(|flip| matches!(flip, Addition::Flag(own) if own == flag))
    }

    /// The same, but for those that `-Ofast` alone turns on or off, which change what a program means.
    pub fn is_strict_switch(&self, flag: &str) -> bool {
        let others = self.flips.iter().filter(|(level, _)| **level != "-Ofast");
        let flips = |level: &str| self.flips[level].contains(&Addition::Flag(flag.into()));
        let is_only_fast =
            others.map(|(level, _)| flips(level)).all(|flips_here| flips_here != flips("-Ofast"));
        flag == EAGER_VECTORIZER || self.is_optimizer_switch(flag) && !is_only_fast
    }

    /// Options of the port, of code generation and of the optimizers. The compiler may refuse some.
    pub fn options(&self, dice: &mut Dice, level: &str) -> Vec<Addition> {
        let mut additions = if dice.one_in(2) { self.extensions(dice) } else { Vec::new() };
        for (options, counts) in
            [(&self.port_options, [0, 1, 2, 3, 4, 6]), (&self.common_options, [0, 0, 1, 1, 2, 4])]
        {
            for _ in 0..dice.pick(&counts).min(options.len()) {
                let spellings = &options[dice.below(options.len())];
                additions.push(spellings[dice.below(spellings.len())].clone());
            }
        }
        additions.extend(dice.one_in(2).then(|| Addition::Flag(EAGER_VECTORIZER.into())));
        // Expanders get other operands when the passes before them are off.
        if let Some(rarity) = dice.pick(&[None, None, None, Some(24), Some(3)]) {
            additions.extend(self.flips[level].iter().filter(|_| dice.one_in(rarity)).cloned());
        }
        additions
    }
}

fn flips(compiler: &Compiler) -> Result<BTreeMap<&'static str, Vec<Addition>>> {
    let levels =
        BTreeSet::from(LEVELS).into_iter().map(|level| Ok((level, compiler.optimizer_switches(level)?)));
    let levels: BTreeMap<_, _> = levels.collect::<Result<_>>()?;
    let differs =
        |name: &String, is_on: bool| levels.values().any(|switches| switches.get(name) == Some(&!is_on));
    let flip = |(name, &is_on): (&String, &bool)| {
        differs(name, is_on)
            .then(|| Addition::Flag(if is_on { name.replacen("-f", "-fno-", 1) } else { name.clone() }))
    };
    Ok(levels.iter().map(|(&level, switches)| (level, switches.iter().filter_map(flip).collect())).collect())
}

/// Adds all additions that `accepts` takes together, trying large groups first.
pub fn add_accepted(
    flags: &mut Vec<String>,
    additions: &[Addition],
    accepts: &mut impl FnMut(&[String]) -> Result<bool>,
) -> Result<()> {
    let mut extended = flags.clone();
    additions.iter().for_each(|addition| addition.apply(&mut extended));
    if extended == *flags || accepts(&extended)? {
        *flags = extended;
    } else if additions.len() > 1 {
        for half in additions.chunks(additions.len().div_ceil(2)) {
            add_accepted(flags, half, accepts)?;
        }
    }
    Ok(())
}
