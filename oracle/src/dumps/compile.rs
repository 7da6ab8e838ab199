//! Compiling C with the dumps that a replay needs, and with the facts about its functions that dumps lack.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::cache::{read_text, write_text};
use crate::compiler::Compiler;
use crate::error::{At, Error, Result};
use crate::plugin;
use crate::process::Running;
use crate::server::export::{Export, exporting, follow};
use crate::targets::targets;

const PASSES: [&str; 2] = ["vregs", "final"];
const GIMPLE: &str = "gimple";
const FUNCTION_HEADER: &str = "\n;; Function ";

/// What one compilation wrote. The files go away with it.
pub struct Compilation {
    directory: TempDir,
}

/// The functions of a file that were compiled under the same options.
#[derive(Default)]
pub struct Part {
    /// One of the functions, if attributes or pragmas give them other options than the command line's.
    pub with_own_options: Option<String>,
    /// By the function's assembler name.
    pub attributes: HashMap<String, Attributes>,
    /// Their `vregs` and `final` dumps, with the assembly beside them.
    pub dumps: Vec<PathBuf>,
}

/// An attribute that a back end may look at, on a function and on some symbol that it uses.
pub struct Attributes {
    pub own: Option<String>,
    pub of_symbol: Option<String>,
}

impl Compilation {
    /// The `vregs` and `final` dumps of all functions; none if the file defines none.
    pub fn dumps(&self) -> Vec<PathBuf> {
        self.dumps_named("out")
    }

    pub fn parts(&self) -> Result<Vec<Part>> {
        let survey = read_text(&self.path("survey"))?;
        let (mut parts, mut by_options, mut by_function) =
            (Vec::<Part>::new(), HashMap::new(), HashMap::new());
        for mut fields in survey.lines().map(|line| line.split('\t')) {
            let (Some(name), Some(options)) = (fields.next(), fields.next()) else { continue };
            let index = *by_options.entry(options).or_insert_with(|| {
                parts.push(Part {
                    with_own_options: (!options.is_empty()).then(|| name.into()),
                    ..Part::default()
                });
                parts.len() - 1
            });
            by_function.insert(name, index);
            let (of_symbols, own): (Vec<_>, Vec<_>) =
                fields.partition(|attribute| attribute.starts_with('&'));
            let is_in = |list: &[String], attribute: &str| list.iter().any(|listed| listed == attribute);
            let own =
                own.into_iter().find(|attribute| !is_in(&targets().plain_function_attributes, attribute));
            let mut of_symbols = of_symbols.into_iter().map(|attribute| &attribute[1..]);
            let of_symbol = of_symbols.find(|attribute| is_in(&targets().symbol_attributes, attribute));
            let attributes =
                Attributes { own: own.map(String::from), of_symbol: of_symbol.map(String::from) };
            parts[index].attributes.insert(name.into(), attributes);
        }
        if let [only] = &mut parts[..] {
            only.dumps = self.dumps();
        } else if !parts.is_empty() {
            self.split_dumps(&by_function, parts.len())?;
            for (index, part) in parts.iter_mut().enumerate() {
                part.dumps = self.dumps_named(&format!("out.{index}"));
            }
        }
        Ok(parts)
    }

    /// Options change the sizes of modes, so even reading a function takes the right ones.
    fn split_dumps(&self, part_of: &HashMap<&str, usize>, parts: usize) -> Result<()> {
        for pass in PASSES {
            let mut texts = vec![String::new(); parts];
            for function in read_text(&self.path(&format!("out.{pass}")))?.split(FUNCTION_HEADER).skip(1) {
                let names = function.split(", funcdef_no").next().unwrap_or_default();
                let assembler_name = names.rsplit(" (").next().unwrap_or_default();
                texts[part_of.get(assembler_name).copied().unwrap_or(0)].extend([FUNCTION_HEADER, function]);
            }
            for (index, text) in texts.iter().enumerate() {
                write_text(&self.path(&format!("out.{index}.{pass}")), text)?;
            }
        }
        Ok(())
    }

    fn dumps_named(&self, stem: &str) -> Vec<PathBuf> {
        let is_written = |path: &PathBuf| path.metadata().is_ok_and(|metadata| metadata.len() > 0);
        PASSES.iter().map(|pass| self.path(&format!("{stem}.{pass}"))).filter(is_written).collect()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }
}

/// A compilation that is under way.
pub struct Compiling {
    compiler: Running,
    name: String,
    out: Compilation,
}

impl Compiling {
    /// While the compiler runs, `each` gets what `expand` saw and made, a few functions at a time.
    pub fn follow_gimple(&mut self, each: &mut dyn FnMut(&mut Export)) -> Result<()> {
        follow(&mut self.compiler, &self.out.path(GIMPLE), each)
    }

    /// Fails with the compiler's messages if the source does not compile.
    pub fn finish(self) -> Result<Compilation> {
        let output = self.compiler.output();
        if output.succeeded() {
            return Ok(self.out);
        }
        Err(Error::Failed {
            program: self.name,
            ending: output.ending.to_string(),
            output: output.complaint(),
        })
    }
}

impl Compiler {
    /// Fails with the compiler's messages if `source` does not compile.
    pub fn compile_with_dumps(&self, flags: &[String], source: &Path) -> Result<Compilation> {
        self.start_compiling(flags, source, false)?.finish()
    }

    pub fn start_compiling(
        &self,
        flags: &[String],
        source: &Path,
        exports_gimple: bool,
    ) -> Result<Compiling> {
        let out = Compilation { directory: tempfile::tempdir().at(std::env::temp_dir())? };
        let mut command = plugin::get(self, &self.cc1(flags)?)?
            .load(self.command(flags))
            .joined("-fplugin-arg-insnfuzz-survey=", out.path("survey"))
            .args([
                "-w",
                "-fdiagnostics-plain-output",
                "-fno-lto",
                "-fno-verbose-asm",
                "-S",
                "-dp",
                "-x",
                "c",
            ])
            // An absolute path cannot be taken for an option.
            .arg(std::path::absolute(source).at(source)?);
        for pass in PASSES {
            command = command.joined(&format!("-fdump-rtl-{pass}="), out.path(&format!("out.{pass}")));
        }
        write_text(&out.path(GIMPLE), "")?;
        let command = if exports_gimple { exporting(command, &out.path(GIMPLE)) } else { command };
        Ok(Compiling {
            compiler: command.arg("-o").arg(out.path("out.s")).start()?,
            name: self.name.clone(),
            out,
        })
    }
}
