//! `insnfuzz toolchain`.

use anyhow::Result;
use clap::Subcommand;
use insnfuzz_oracle::Cache;
use insnfuzz_oracle::toolchain::{InstallOptions, Toolchain, ToolchainName};
use serde_json::json;

use super::Finished;
use crate::console::{Console, Style};

#[derive(Subcommand)]
pub enum Action {
    /// Install compilers, with their plugin headers and source, into the cache
    Add {
        /// TARGET-VERSION, such as riscv64-12, x86_64-16 or aarch64-16
        #[arg(required = true, value_name = "NAME")]
        names: Vec<ToolchainName>,
        /// A Debian mirror [default: the one that this machine's apt uses]
        #[arg(long, value_name = "URL")]
        mirror: Option<String>,
        /// A Debian suite [default: the oldest that has the compiler]
        #[arg(long)]
        suite: Option<String>,
    },
    /// List the installed toolchains
    List,
    /// Print the path of a toolchain's driver
    Path {
        name: ToolchainName,
        /// Print the source tree's path instead
        #[arg(long)]
        tree: bool,
    },
}

pub fn run(action: Action, console: &Console) -> Result<Finished> {
    let cache = Cache::of_user()?;
    match action {
        Action::Add { names, mirror, suite } => {
            let options = InstallOptions { mirror, suite };
            for name in names {
                let report = |step: &str| {
                    console.note(format_args!("{name}: {step}"));
                    console.progress(format!("installing {name}"));
                };
                let toolchain = Toolchain::add(&cache, &name, &options, &report)?;
                console.end_progress();
                describe(&toolchain, console)?;
            }
        }
        Action::List => {
            let installed = Toolchain::list(&cache);
            if installed.is_empty() {
                console.note("no toolchain is installed; `insnfuzz toolchain add riscv64-12` installs one");
            }
            installed.iter().try_for_each(|toolchain| describe(toolchain, console))?;
        }
        Action::Path { name, tree } => {
            let toolchain = Toolchain::find(&cache, &name)?;
            let path = if tree { toolchain.tree } else { toolchain.driver };
            console.result(|| json!({ "path": path.to_string_lossy() }), || path.display().to_string())?;
        }
    }
    Ok(Finished::Clean)
}

fn describe(toolchain: &Toolchain, console: &Console) -> Result<()> {
    let Toolchain { name, suite, compiler_package_version: compiler, source_package_version: source, .. } =
        toolchain;
    let name = console.paint(Style::Strong, format_args!("{name:12}"));
    console.result(|| json!(toolchain), || format!("{name} GCC {compiler} from {suite}, source {source}"))
}
