//! A saved case: RTL text under comments that say how to ask about it. It outlives changes to the generators.
//!
//! ```text
//! ;; insnfuzz case 1
//! ;; gcc: riscv64-12
//! ;; flags: ["-march=rv64gc","-O2"]
//! ;; phase: after-reload
//! ;; stage: output
//! (insn 1 0 0 (set (reg:DI 10 a0) (const_int 1 [0x1])) -1 (nil))
//! ```

use anyhow::{Context, Result, bail, ensure};
use insnfuzz_rtl::{Phase, Stage};
use serde::de::DeserializeOwned;
use serde_json::json;
use std::fmt;

const MAGIC: &str = ";; insnfuzz case";
const FORMAT_VERSION: &str = "1";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CaseHeader {
    /// A toolchain's name. It is never a path, since a file must not choose a program to run.
    pub toolchain: Option<String>,
    pub flags: Vec<String>,
    pub phase: Phase,
    pub stage: Stage,
    /// For a case of an optab, an expansion or a split: the words of its [`Question`](crate::expansion::Question).
    pub request: Option<String>,
}

/// Whether a flag from somebody else's file cannot make GCC run a program or write a file.
pub fn is_harmless(flag: &str) -> bool {
    let starts_with_any = |prefixes: &[&str]| prefixes.iter().any(|prefix| flag.starts_with(prefix));
    starts_with_any(&["-m", "-O", "-f", "-g", "-std=", "--param="])
        && !starts_with_any(&["-fplugin", "-fdump", "-fopt-info", "-fcompare-debug", "-fmodule"])
        && !starts_with_any(&["-fdiagnostics", "-fprofile-note", "-fltrans", "-fresolution", "-fdeps"])
        && !flag.contains('/')
}

impl CaseHeader {
    /// `None` if `text` is not a saved case.
    pub fn parse(text: &str) -> Result<Option<CaseHeader>> {
        let Some(text) = text.trim_start_matches('\u{feff}').trim_start().strip_prefix(MAGIC) else {
            return Ok(None);
        };
        let mut lines = text.lines().map(str::trim);
        let version = lines.next().unwrap_or_default();
        ensure!(
            version == FORMAT_VERSION,
            "this case has format `{version}`, and insnfuzz reads format {FORMAT_VERSION}"
        );
        let mut header = CaseHeader::default();
        for line in lines.filter(|line| !line.is_empty()).map_while(|line| line.strip_prefix(";;")) {
            let Some((key, value)) = line.split_once(':') else { continue };
            header.set(key.trim(), value.trim()).with_context(|| format!("in the line `;;{line}`"))?;
        }
        Ok(Some(header))
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        fn word<T: DeserializeOwned>(value: &str) -> Result<T> {
            Ok(serde_json::from_value(json!(value))?)
        }
        match key {
            "gcc" if value.contains('/') => bail!("expected a toolchain's name; give a path with --gcc"),
            "gcc" => self.toolchain = Some(value.into()),
            "flags" => {
                self.flags = serde_json::from_str(value).context("expected a JSON list on one line")?
            }
            "phase" => self.phase = word(value)?,
            "stage" => self.stage = word(value)?,
            "request" => self.request = Some(value.into()),
            _ => {}
        }
        Ok(())
    }

    /// The flags, unless one could make GCC run a program or write a file. Cases get passed around.
    pub fn trusted_flags(&self) -> Result<&[String]> {
        match self.flags.iter().find(|flag| !is_harmless(flag)) {
            Some(flag) => {
                bail!("the case asks for `{flag}`; if you trust it, give its flags yourself after `--`")
            }
            None => Ok(&self.flags),
        }
    }
}

impl fmt::Display for CaseHeader {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{MAGIC} {FORMAT_VERSION}")?;
        if let Some(toolchain) = &self.toolchain {
            writeln!(f, ";; gcc: {toolchain}")?;
        }
        writeln!(f, ";; flags: {}", json!(self.flags))?;
        writeln!(f, ";; phase: {}", self.phase)?;
        match &self.request {
            Some(words) => writeln!(f, ";; request: {words}"),
            None => writeln!(f, ";; stage: {}", json!(self.stage).as_str().unwrap_or_default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_reads_back_however_it_was_saved() {
        let header = CaseHeader {
            toolchain: Some("riscv64-12".into()),
            flags: vec!["-O2".into(), "-mcpu=a b\n".into()],
            phase: Phase::AfterReload,
            stage: Stage::Output,
            request: None,
        };
        let saved = format!("\u{feff}{header}(pc)\n").replace('\n', "\r\n");
        assert_eq!(CaseHeader::parse(&saved).unwrap(), Some(header));
        assert_eq!(CaseHeader::parse("(pc)").unwrap(), None);
        assert!(CaseHeader::parse(";; insnfuzz case 2").unwrap_err().to_string().contains("format `2`"));
    }

    #[test]
    fn a_case_cannot_choose_a_program_to_run() {
        assert!(CaseHeader::parse(";; insnfuzz case 1\n;; gcc: ./cc").is_err());
        for flag in ["-fplugin=x.so", "-wrapper", "-Bdir", "@more", "-specs=x"] {
            let header = CaseHeader { flags: vec!["-O2".into(), flag.into()], ..CaseHeader::default() };
            assert!(header.trusted_flags().unwrap_err().to_string().contains(flag));
        }
    }
}
