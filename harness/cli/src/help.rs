//! The examples of `--help`, and shell completions.

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;

use crate::commands::Finished;
use crate::console::Console;

/// A command line on each line. Those that start with `*` also go on the first page.
const EXAMPLES: &str = include_str!("examples.txt");

/// The examples of one command, or those of the first page.
fn examples(command: Option<&str>) -> impl Iterator<Item = &'static str> {
    let is_wanted = move |line: &&str| match command {
        Some(name) => {
            line.split_once("insnfuzz ").is_some_and(|(_, rest)| rest.split(' ').next() == Some(name))
        }
        None => line.starts_with('*'),
    };
    EXAMPLES.lines().filter(is_wanted).map(|line| line.trim_start_matches(['*', ' ']))
}

pub fn with_examples(cli: Command) -> Command {
    let add = |command: Command, name: Option<&str>| {
        let lines: String = examples(name).map(|line| format!("  {line}\n")).collect();
        let rest = command.get_after_help().map(|text| format!("\n{text}")).unwrap_or_default();
        command.after_help(format!("Examples:\n{lines}{rest}"))
    };
    add(cli, None).mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        add(command, Some(&name))
    })
}

pub fn completions(shell: Shell, mut cli: Command, console: &Console) -> Result<Finished> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "insnfuzz", &mut script);
    console.line(String::from_utf8_lossy(&script).trim_end())?;
    Ok(Finished::Clean)
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::Cli;

    #[test]
    fn every_command_has_examples_that_parse() {
        for command in Cli::command().get_subcommands() {
            let lines: Vec<_> = examples(Some(command.get_name())).collect();
            assert!(!lines.is_empty(), "examples.txt has none for `{}`", command.get_name());
            for line in lines {
                let words = shlex::split(&line[line.find("insnfuzz ").unwrap()..]).unwrap();
                let parsed = Cli::try_parse_from(words.into_iter().take_while(|word| word != ">"));
                parsed.unwrap_or_else(|error| panic!("{line}: {error}"));
            }
        }
    }
}
