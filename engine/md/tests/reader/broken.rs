//! Every mistake gets one message with its place.

use std::path::Path;

use expect_test::expect;
use insnfuzz_md::Description;

use crate::fixture::{read_files, refusal, vocabulary};

#[test]
fn mistakes_are_named_with_their_place() {
    let cases = [
        "(define_insn \"a\" [(pc)]",
        "(define_insn \"a\" [(pc)] \"never closed)",
        "(define_insn \"a\" [(pc)] \"\" { if (x) { )",
        "/* never closed",
        "\n\n  (define_isn \"a\")",
        "(define_insn \"a\" [(plsu (pc) (pc))])",
        "(define_insn \"a\" [(use:TI (pc))])",
        "(define_insn \"a\" [(reg NOWHERE)])",
        "(define_insn \"a\" [(use:<half> (pc))])",
        "(define_insn \"a\" [(match_operand 64)])",
        "(define_insn \"a\" [(match_operand 0 \"nice_operand\")])",
        "(define_insn \"a\" [(set (match_operand 0) (match_operand 0))])",
        "(define_insn \"a\" [(use (match_dup 1))])",
        "(define_insn \"a\" [(set (match_operand 0 \"\" \"r,r\") (match_operand 1 \"\" \"r\"))])",
        "(define_insn \"a\" [(match_operand 0 \"\" \"r,r\")] \"\" \"@\n one\")",
        "(define_insn \"a\" [(pc)] \"\" \"\" [(set_attr \"colour\" \"red\")])",
        "(define_insn \"a\" [(match_operand 0)] \"\" {@ [cons: 0]\n [r, m] x\n})",
        "(define_code_iterator c [plus neg]) (define_insn \"a\" [(c (pc) (pc))])",
        "(define_mode_iterator A [SI]) (define_mode_iterator B [DI]) (define_insn \"<mode>\" [(use:A (use:B (pc)))])",
        "(define_mode_iterator A [SI]) (define_mode_iterator A [DI])",
        "(define_constants [(A 1) (A 2)])",
        "(define_constants [(A B) (B A)]) (define_insn \"a\" [(reg A)])",
        "(define_predicate \"p\" (match_operand 0 \"q\")) (define_predicate \"q\" (match_operand 0 \"p\"))",
        "(include \"gone.md\")",
        "(include \"port.md\")",
        "\u{7f}ELF\0\0",
    ];
    expect![[r#"
        port.md:1:24: expected a string, found the end of the file
        port.md:1:25: this string is never closed
        port.md:1:28: this string is never closed
        port.md:1:1: this comment is never closed
        port.md:3:3: unknown directive `define_isn`
        port.md:1:19: unknown RTL code `plsu`
        port.md:1:24: unknown mode `TI`; a mode that is new in the source needs a rebuilt cc1
        port.md:1:24: `NOWHERE` is neither a number nor a constant
        port.md:1:24: `<half>` has no value for this definition's iterators
        port.md:1:19: operand numbers run from 0 to 63
        port.md:1:1: unknown predicate `nice_operand`
        port.md:1:1: operand 0 is matched twice; repeat it with match_dup
        port.md:1:1: match_dup repeats operand 1, which nothing matches
        port.md:1:1: operand 1 has 1 alternatives, and another has 2
        port.md:1:1: the template has 1 alternatives, and the operands have 2
        port.md:1:32: unknown attribute `colour`
        port.md:1:41: alternative 0 does not have the 1 entries of its heading
        port.md:1:55: the codes of `c` take different operands
        port.md:1:74: `<mode>` is ambiguous: `<A:mode>` is "si" and `<B:mode>` is "di"
        port.md:1:53: the iterator `A` is already defined
        port.md:1:27: `A` is already defined as 1
        port.md:1:57: the constant `A` is defined in terms of itself
        port.md:1:68: `p` calls itself, or predicates are nested more than 200 deep
        port.md:1:10: cannot include `gone.md`: entity not found
        port.md:1:10: `port.md` includes itself
        port.md:1:1: expected `(`, found `\u{7f}`
    "#]]
    .assert_eq(&cases.map(|text| refusal(text) + "\n").concat());
}

#[test]
fn blow_ups_are_refused_before_they_happen() {
    let list = |count, item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<String>();
    let mode = "(define_mode_iterator M [SI])";
    let cases = [
        format!("(define_insn \"a\" [{}", "(neg ".repeat(100_000)),
        format!("(define_predicate \"p\" (ior {}))", "(match_test \"1\")".repeat(100_000)),
        format!("(define_insn \"a\" [{}])", "(pc)".repeat(100_000)),
        list(70, &|n| format!("(define_int_iterator I{n} [0 1])\n"))
            + &format!("(define_insn \"a\" [{}])", list(70, &|n| format!("(const_int I{n})"))),
        "(define_int_iterator I0 [0])\n".to_owned()
            + &list(70, &|n| format!("(define_int_iterator I{} [I{n} I{n}])\n", n + 1)),
        format!("{mode} (define_mode_attr a [(SI \"<a>\")]) (define_insn \"<a>\" [(use:M (pc))])"),
        format!("{mode} (define_mode_attr a [(SI \"<a><a><a><a>\")]) (define_insn \"<a>\" [(use:M (pc))])"),
    ];
    expect![[r#"
        port.md:1:1019: expressions are nested more than 200 deep
        port.md:1:3228: expressions are nested more than 200 deep
        port.md:1:1: this pattern has more than 2048 expressions
        port.md:71:1: with this, iterators expand the description to more than 1000000 definitions or 1024 MiB
        port.md:14:31: this list has more than 4096 values
        port.md:1:78: an iterator attribute in this string is defined in terms of itself
        port.md:1:87: iterator attributes make this string longer than 1048576 bytes
    "#]]
    .assert_eq(&cases.map(|text| refusal(text) + "\n").concat());
}

#[test]
fn an_include_cycle_is_found_however_its_paths_are_spelled() {
    let folder = tempfile::tempdir().unwrap();
    let port = folder.path().join("port.md");
    std::fs::create_dir(folder.path().join("sub")).unwrap();
    std::fs::write(&port, "(include \"sub/../port.md\")").unwrap();
    let error = Description::read(&[&port], vocabulary()).unwrap_err();
    assert_eq!((&*error.message, error.position), ("`sub/../port.md` includes itself", Some((1, 10))));
}

#[test]
fn includes_that_multiply_are_cut_short() {
    let texts: Vec<(String, String)> =
        (0..30).map(|n| (format!("{n}.md"), format!("(include \"{}.md\")", n + 1).repeat(2))).collect();
    let mut files: Vec<(&str, &[u8])> =
        texts.iter().map(|(name, text)| (name.as_str(), text.as_bytes())).collect();
    files.push(("30.md", b""));
    assert!(
        read_files(&files).unwrap_err().message.ends_with("the description exceeds 32 MiB or 1024 files")
    );
}

#[test]
fn a_folder_is_not_a_description() {
    let error = Description::read(&[Path::new(".")], vocabulary()).unwrap_err();
    assert_eq!(error.to_string(), ".: not a regular file");
}

#[test]
fn no_truncation_panics_and_each_inside_a_form_is_refused() {
    let text =
        "(define_insn \"é\" [(set (match_operand:SI 0 \"\" \"=r\") (mem/v:SI (reg 1)))] \"\\\"\" { \\é } [])";
    assert!(read_files(&[("port.md", text.as_bytes())]).is_ok());
    for length in 1..text.len() {
        assert!(refusal(&text.as_bytes()[..length]).starts_with("port.md:1:"));
    }
}
