//! The targets for the parsers. None may panic or hang, whatever the bytes.

use crate::campaign::Baseline;
use crate::session::{Setup, Workspace};
use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_md::Description;
use insnfuzz_rtl::{Arena, Code, Codes, Reader, Rtx, field};
use std::io;
use std::path::Path;

/// Returns whether the text was accepted, as do the other targets here.
pub fn rtl_def(bytes: &[u8]) -> bool {
    let Ok(codes) = Codes::parse(&String::from_utf8_lossy(bytes)) else { return false };
    assert!(codes.in_tree_order().iter().all(|&code| codes.info(code).present));
    true
}

pub fn opt_file(bytes: &[u8]) -> bool {
    let options = crate::opt_file::parse(&String::from_utf8_lossy(bytes));
    assert!(options.iter().flat_map(|option| &option.spellings).all(|flag| flag.starts_with('-')));
    !options.is_empty()
}

/// A list of known findings must read back as it is written.
pub fn baseline(bytes: &[u8]) -> bool {
    let Ok(baseline) = Baseline::parse(&String::from_utf8_lossy(bytes)) else { return false };
    assert_eq!(Baseline::parse(&baseline.to_string()).ok(), Some(baseline));
    true
}

/// Whatever is damaged, a function that is read has the objects of its statements.
pub fn gimple_export(bytes: &[u8]) -> bool {
    let export = insnfuzz_oracle::Export::parse(bytes);
    for function in export.functions.iter().map(|exported| &exported.function) {
        assert_eq!(function.folded().len(), function.statements.len());
        assert!(function.statements.iter().all(|statement| function.objects.contains_key(&statement.object)));
    }
    !export.functions.is_empty()
}

pub fn cxx(bytes: &[u8]) -> bool {
    insnfuzz_cxx::check_text(&String::from_utf8_lossy(bytes)).is_ok()
}

/// For the parsers that need a port's modes and names.
pub struct ParserFuzzer(Engine);

impl ParserFuzzer {
    pub fn new(setup: &Setup) -> Result<ParserFuzzer> {
        Ok(ParserFuzzer(Workspace::open(setup)?.engine(&setup.flags)?))
    }

    /// An insn without free text in it must print as text that reads back and prints the same.
    pub fn rtl_reader(&mut self, bytes: &[u8]) -> bool {
        let Engine { rtl, names, .. } = &mut self.0;
        let mut reader = Reader::new(bytes);
        loop {
            let mark = rtl.mark();
            let function = reader.next_function(rtl, names);
            for read in function.iter().flatten().flat_map(|function| &function.insns) {
                let printed = format!("{:#}", rtl.display(read.insn, names));
                // GCC escapes nothing in the text that it quotes, so a bracket or a quote there can be ambiguous.
                let again = Reader::new(printed.as_bytes()).next_function(rtl, names);
                if has_no_free_text(rtl, read.insn) {
                    let again = again
                        .unwrap_or_else(|error| panic!("{error} in\n{printed}"))
                        .expect("it has an insn");
                    let pattern = |insn| rtl.display(rtl.pattern(insn), names).to_string();
                    assert_eq!(pattern(again.insns[0].insn), pattern(read.insn));
                }
            }
            rtl.release(mark);
            if !matches!(function, Ok(Some(_))) {
                return function.is_ok();
            }
        }
    }

    /// Reads the bytes as a whole machine description, and works out what is otherwise left until it is needed.
    pub fn md_reader(&self, bytes: &[u8]) -> bool {
        let path = Path::new("fuzz.md");
        let load = |wanted: &Path| {
            if wanted == path { Ok(bytes.to_vec()) } else { Err(io::ErrorKind::NotFound.into()) }
        };
        let Ok(md) = Description::read_with(&[path], self.0.port.md.vocabulary().clone(), &load) else {
            return false;
        };
        md.patterns.iter().take(MAX_PATTERNS).all(|pattern| {
            assert!(md.display(pattern.body).to_string().starts_with('('));
            md.operands(pattern);
            md.template(pattern).is_ok() && md.attributes.keys().all(|name| md.setting(pattern, name).is_ok())
        })
    }
}

/// Iterators can make many patterns of a few bytes.
const MAX_PATTERNS: usize = 256;

/// Whether this is an insn of nothing but codes, modes and numbers.
fn has_no_free_text(arena: &Arena, insn: Rtx) -> bool {
    fn is_plain(arena: &Arena, x: Rtx) -> bool {
        let own = match arena.code(x) {
            Code::REG => arena.field(x, 1) == 0,
            Code::MEM => arena.mem_attrs(x).is_none_or(|attrs| attrs.expr.0 == 0),
            _ => arena.format(x).iter().all(|letter| b"eEiwp".contains(letter)),
        };
        own && arena.children(x).all(|child| is_plain(arena, child))
    }
    arena.code(insn) == Code::INSN
        && arena.field(insn, field::LOCATION) == 0
        && arena.children(insn).all(|child| child.is_null() || is_plain(arena, child))
}

/// Assembly with `-dp` comments.
pub fn dp_assembly(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let listing = insnfuzz_oracle::assembly::Listing::parse(&text);
    for line in listing.function("f").unwrap_or_default() {
        assert!(text.contains(line.text) && crate::compare::same_assembly(line.text, line.text));
    }
}

/// A saved snapshot, both as it is and behind a valid checksum.
pub fn snapshot(bytes: &[u8]) {
    use insnfuzz_oracle::{parse_snapshot, seal_snapshot};
    assert!(parse_snapshot(bytes).is_err() || bytes.starts_with(b"insnfuzz"));
    _ = parse_snapshot(&seal_snapshot(bytes));
}
