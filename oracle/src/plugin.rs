//! Builds the embedded plugin for a cc1, once.

use std::path::{Path, PathBuf};

use crate::cache::{key, read_text, write_text};
use crate::compiler::{Cc1, Compiler};
use crate::error::{Error, Result};
use crate::process::Command;

const FILES: &[(&str, &str)] = &[
    ("server.cc", include_str!("../plugin/server.cc")),
    ("batch.h", include_str!("../plugin/batch.h")),
    ("builtins.h", include_str!("../plugin/builtins.h")),
    ("internal-error.h", include_str!("../plugin/internal-error.h")),
    ("usage.h", include_str!("../plugin/usage.h")),
    ("wire.h", include_str!("../plugin/wire.h")),
    ("build-rtl.h", include_str!("../plugin/build-rtl.h")),
    ("queries.h", include_str!("../plugin/queries.h")),
    ("tables.h", include_str!("../plugin/tables.h")),
    ("insn-opinit.h", include_str!("../plugin/insn-opinit.h")),
    ("optabs-table.h", include_str!("../plugin/optabs-table.h")),
    ("send-rtl.h", include_str!("../plugin/send-rtl.h")),
    ("requests.h", include_str!("../plugin/requests.h")),
    ("image.h", include_str!("../plugin/image.h")),
    ("gather-facts.h", include_str!("../plugin/gather-facts.h")),
    ("export.h", include_str!("../plugin/export.h")),
    ("simplify.h", include_str!("../plugin/simplify.h")),
    ("result.h", insnfuzz_gimple::RESULT_PRINTER),
    ("partition.h", include_str!("../plugin/partition.h")),
    ("facts.h", insnfuzz_gimple::FACTS),
    ("hooks.h", include_str!("../plugin/hooks.h")),
    ("port-facts.h", insnfuzz_rtl::FACTS),
    ("operations.h", insnfuzz_rtl::OPERATIONS),
    (HOST_FUNCTION, "__attribute__ ((used)) void insnfuzz (void) {}\n"),
];
const HOST_FUNCTION: &str = "function.c";
const LIBRARY: &str = "insnfuzz.so";

pub(crate) struct Plugin {
    library: PathBuf,
    /// The C file in whose only function the server runs.
    pub host_function: PathBuf,
}

impl Plugin {
    /// Adds to a driver's command what loads the plugin.
    pub fn load(&self, command: Command) -> Command {
        // The driver would name the plugin directory itself, and break its path at any space.
        command.joined("-fplugin=", &self.library).arg("-iplugindir=.")
    }
}

/// Changes with the cc1 and with the plugin's source, and so with all that the server can say.
pub(crate) fn identity(compiler: &Compiler, cc1: &Cc1) -> String {
    let (_, phases) = compiler.target().phase_header();
    key(FILES.iter().map(|(_, text)| *text).chain([cc1.content_hash.as_str(), &phases]))
}

pub(crate) fn get(compiler: &Compiler, cc1: &Cc1) -> Result<Plugin> {
    let usable = |directory: &Path| directory.join(LIBRARY).exists();
    let directory =
        compiler.cache.directory("plugins", &identity(compiler, cc1), usable, |at| build(compiler, at))?;
    Ok(Plugin { library: directory.join(LIBRARY), host_function: directory.join(HOST_FUNCTION) })
}

fn build(compiler: &Compiler, directory: &Path) -> Result<()> {
    let headers = compiler.header_directories()?;
    for (name, text) in FILES {
        write_text(&directory.join(name), text)?;
    }
    let (name, phases) = compiler.target().phase_header();
    write_text(&directory.join(name), &phases)?;
    write_text(&directory.join("option-names.h"), &option_names(&read_text(&headers[0].join("options.h"))?))?;

    compile(compiler, directory, "server.cc", LIBRARY)
}

/// Builds `source` in `directory` into a plugin for the compiler.
pub(crate) fn compile(compiler: &Compiler, directory: &Path, source: &str, library: &str) -> Result<()> {
    let headers = compiler.header_directories()?;
    let host_compiler = std::env::var_os("CXX").filter(|name| !name.is_empty()).unwrap_or("g++".into());
    let command = Command::new(host_compiler)
        .args([
            "-std=gnu++17",
            "-O1",
            "-w",
            "-shared",
            "-fPIC",
            "-fno-rtti",
            "-fno-exceptions",
            "-fno-access-control",
        ])
        // cc1 may run on an older C library than the host's, so no symbol may be bound to a version.
        .args(["-nodefaultlibs", "-U_FORTIFY_SOURCE", "-fno-threadsafe-statics"])
        // A header of GCC's own wins over our stand-in for it.
        .args(["-idirafter", "."])
        .args([source, "-o", library])
        .directory(directory);
    let command = headers.iter().fold(command, |command, directory| command.joined("-I", directory));
    command.read().map(drop).map_err(|error| {
        Error::Setup(format!(
            "cannot build the plugin for {}, which needs g++ and libgmp-dev: {error}",
            compiler.name
        ))
    })
}

/// `options.h` has a macro for each field of `gcc_options`.
fn option_names(options_h: &str) -> String {
    let names = options_h.lines().filter_map(|line| {
        let (name, value) = line.strip_prefix("#define ")?.split_once(' ')?;
        (value.strip_prefix("global_options.x_")? == name).then(|| format!("OPTION ({name})\n"))
    });
    names.collect()
}
