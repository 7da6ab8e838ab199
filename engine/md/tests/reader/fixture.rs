//! Small descriptions for a made-up port. The harness compares real ports with their compilers.

use std::fmt::Write;
use std::io;
use std::path::Path;
use std::sync::Arc;

use insnfuzz_md::{Clause, Description, Error, Output, Vocabulary};
use insnfuzz_rtl::{Codes, ModeInfo};

const FORMATS: &str = "debug_insn:uuBeiie insn:uuBeiie jump_insn:uuBeiie0 call_insn:uuBeiiee barrier:uu00000 \
    jump_table_data:uuBe0000 code_label:uuB00is note:uuB0ni cond_exec:ee parallel:E unspec:Ei unspec_volatile:Ei \
    set:ee use:e clobber:e const_int:w const_vector:E const_string:s const:e pc: reg:r subreg:ep mem:e0 \
    strict_low_part:e label_ref:u symbol_ref:s0 if_then_else:eee plus:ee minus:ee neg:e and:ee ior:ee not:e ne:ee \
    vec_merge:eee";

pub fn vocabulary() -> Vocabulary {
    let entry = |(name, format): (&str, &str)| {
        format!("DEF_RTL_EXPR({}, \"{name}\", \"{format}\", RTX_EXTRA)\n", name.to_uppercase())
    };
    let codes: String =
        FORMATS.split_whitespace().filter_map(|pair| pair.split_once(':')).map(entry).collect();
    let modes =
        ["VOID", "BLK", "QI", "SI", "DI"].map(|name| ModeInfo { name: name.into(), ..ModeInfo::default() });
    Vocabulary { codes: Arc::new(Codes::parse(&codes).unwrap()), modes: Arc::new(Vec::from(modes).into()) }
}

/// Reads the first of the files.
pub fn read_files(files: &[(&str, &[u8])]) -> Result<Description, Error> {
    let load = |path: &Path| {
        let file = files.iter().find(|(name, _)| Path::new(name) == path);
        file.map(|(_, bytes)| bytes.to_vec()).ok_or(io::ErrorKind::NotFound.into())
    };
    Description::read_with(&[Path::new(files[0].0)], vocabulary(), &load)
}

pub fn read(text: &str) -> Description {
    read_files(&[("port.md", text.as_bytes())]).unwrap_or_else(|error| panic!("{error}"))
}

pub fn refusal(text: impl AsRef<[u8]>) -> String {
    read_files(&[("port.md", text.as_ref())]).expect_err("the description is broken").to_string()
}

fn condition(md: &Description, clauses: &[Clause]) -> String {
    clauses.iter().map(|clause| format!("  if {}\n", md.pool[clause.text].trim())).collect()
}

/// Every pattern and split, with its RTL, condition and template.
pub fn listing(md: &Description) -> String {
    let mut text = String::new();
    for pattern in &md.patterns {
        _ = writeln!(text, "{:?} {}: {}", pattern.kind, &md.pool[pattern.name], md.display(pattern.body));
        text += &condition(md, &pattern.condition);
        for output in md.template(pattern).unwrap().iter().flat_map(|template| template.outputs()) {
            _ = match output {
                Output::Text(line) => writeln!(text, "  {line:?}"),
                Output::Cxx(cxx) => writeln!(text, "  line {}: {}", cxx.span.line, cxx.text.trim()),
            };
        }
    }
    for split in md.splits.iter().chain(&md.peephole2s) {
        let insns: Vec<String> =
            md.pool[split.replacement].iter().map(|&insn| md.display(insn).to_string()).collect();
        _ = writeln!(text, "Split {}: {}", &md.pool[split.spelled_name], insns.join(" "));
        text += &condition(md, &split.condition);
        text.extend(md.split_preparation(split).unwrap().map(|cxx| format!("  {}\n", cxx.text)));
    }
    text
}

pub fn names(md: &Description) -> String {
    md.patterns.iter().map(|pattern| &md.pool[pattern.name]).collect::<Vec<_>>().join(" ")
}
