//! Reading, printing and building RTL.

mod fixture;

use fixture::port;
use insnfuzz_rtl::{Code, Codes, Mode, Poly, Reader, Real, Rtx, field, read_insns};

fn reprinted(text: &str) -> String {
    let (mut arena, names) = port();
    let function = Reader::new(text.as_bytes()).next_function(&mut arena, &names).unwrap().unwrap();
    let print = |read: &insnfuzz_rtl::ReadInsn| {
        let x = if read.uid.is_some() { read.insn } else { arena.pattern(read.insn) };
        arena.display(x, &names).to_string()
    };
    function.insns.iter().map(print).collect::<Vec<_>>().join("\n")
}

fn refusal(text: impl AsRef<[u8]>) -> String {
    let (mut arena, names) = port();
    read_insns(text, &mut arena, &names).unwrap_err().to_string()
}

#[test]
fn what_is_printed_reads_back_the_same() {
    for text in [
        "(set (reg/v:DI 0 a0 [orig:140 x[1]+[4, 4] ] [140]) (subreg:QI (reg:DF 3 st(1)) [4, 4]))",
        r#"(mem/v/c:QI (reg/f:DI 1 sp) [3 "a]\")"[i_1]+-4 S[16, 16] A8 AS2])"#,
        "(mem:BLK (scratch) [0  A8])",
        r#"(symbol_ref:DI ("_Zgt") [flags 0x41] <function_decl 0x7f00 operator>>)"#,
        "(unspec_volatile:DI [ (const_int -1 [0xffffffffffffffff]) repeated x2 (pc) ] UNSPECV_A)",
        "(unspec [ (const_wide_int 0x0ffffffffffffffff) (const_poly_int:DI [16, -16]) ] 77)",
        "(const_vector:VNx4QI repeat [ (const_int 1 [0x1]) (const_int 2 [0x2]) ])",
        "(const_vector:VNx4QI [ (const_int 1 [0x1]) repeat [ (const_int 2 [0x2]) ] ])",
        "(const_vector:VNx4QI [ (const_int 9 [0x9]) stepped [ (const_int 2 [0x2]) (const_int 4 [0x4]) ] ])",
        "(const_vector:VNx4QI repeat [ (const_int 0 [0]) (const_int -128 [0xffffffffffffff80]) ])",
        "(const_double:DF -1.5e+0 [-0x0.cp+1])",
        "(const_double:SF +SNaN [+SNaN])",
        "(const_double:DD 15E-1 [N/A])",
        "(asm_operands/v:DI (\"a \")\n\t(\"b\") ;\") (\"=r\") 0 [] [ (asm_input:DI (\"r\") a (1).c:6) ] [] t.c:6)",
        "(asm_input (\".ascii \"x\")\"))",
        "(debug_insn 3 0 0 (var_location:DI x (entry_value:DI (debug_expr:DI D#1)) [uninit]) -1 (nil))",
        "(jump_insn 1 0 2 (set (pc) (label_ref 2)) \"a b.c\":1:2 discrim 1 -1 (int_list:REG_DEAD 5 (nil)) -> 2)\n\
         (code_label 2 1 3 7 (nil) [1 uses])\n(barrier 3 2 4)\n(note 4 3 0 (\"l\") NOTE_INSN_DELETED_LABEL 8)",
        "(call_insn/j 1 0 0 (use (label_ref [9 deleted])) -1 (nil) (expr_list:DI (use (reg:DI 2 fp)) (nil)))",
        "(novelty:DI (reg/f:DI 5 virtual-stack-vars))",
    ] {
        assert_eq!(reprinted(text), text);
    }
}

#[test]
fn bare_rtl_may_leave_annotations_out() {
    let full = "(set (mem:DI (reg/f:DI 1 sp)) (plus:DI (reg:DI 0 a0) (const_int 16 [0x10])))";
    assert_eq!(
        reprinted("(set (mem:DI (reg:DI sp)) ; a comment\n(plus:DI (reg:DI 0) (const_int 0x10)))"),
        full
    );
    assert_eq!(reprinted(&format!("\u{feff}{}\r\n", full.replace(' ', "\r\n  "))), full);
    assert_eq!(
        reprinted(&format!("t.c:3:1: error: unrecognizable insn (use -v):\n{full}\nduring RTL pass")),
        full
    );
    assert_eq!(reprinted("(insn 7 (use (reg:DI <1>)))"), "(insn 7 0 0 (use (reg:DI 11)) -1 (nil))");
    assert_eq!(
        reprinted("(insn # 0 # 2 (use (pc)) \"t.c\":1:2# {x} (nil))"),
        "(insn 1 0 0 (use (pc)) \"t.c\":1:2 -1 (nil))"
    );
}

#[test]
fn decimal_numbers_are_rounded_to_their_mode() {
    for (mode, decimal, exact) in [
        ("HF", "0.1", "0x0.cccp-3"),
        ("SF", "0.1", "0x0.cccccdp-3"),
        ("DF", "1e-1", "0x0.ccccccccccccdp-3"),
        ("TF", "0.1", "0x0.cccccccccccccccccccccccccccdp-3"),
        ("DF", "4.9406564584124654e-324", "0x0.8p-1073"),
        ("DF", "-0", "-0x0.0p+0"),
        ("SF", "1e39", "+Inf"),
        ("DF", "0x1.8p1", "0x0.cp+2"),
    ] {
        let text = reprinted(&format!("(const_double:{mode} {decimal})"));
        assert!(text.ends_with(&format!("[{exact}])")), "{text}");
        assert_eq!(reprinted(&text), text);
    }
    for value in [1.0, -0.1, 5e-324, f64::MAX, f64::NEG_INFINITY] {
        let real = Real::from_f64(value);
        assert_eq!((real.to_f64(), Real::from_words(real.to_words())), (value, real));
    }
}

#[test]
fn vectors_get_the_shortest_encoding() {
    let (mut arena, _) = port();
    let mode = arena.modes().by_name("V8QI").unwrap();
    for (values, expected) in [
        ([5, 5, 5, 5, 5, 5, 5, 5], (1, 1)),
        ([1, 0, 0, 0, 0, 0, 0, 0], (1, 2)),
        ([0, 2, 3, 4, 5, 6, 7, 8], (1, 3)),
        ([0, 64, -128, -64, 0, 64, -128, -64], (1, 3)),
        ([0, 0, 3, 4, 5, 6, 7, 8], (2, 3)),
        ([0, -128, 0, -128, 0, -128, 0, -128], (2, 1)),
        ([1, 2, 1, 2, 1, 2, 1, 2], (2, 1)),
        ([3, 1, 4, 1, 5, 9, 2, 6], (4, 2)),
    ] {
        let elements = values.map(|value| arena.const_int(value));
        let vector = arena.const_vector(mode, &elements);
        let encoding = arena.vector_encoding(vector).unwrap();
        assert_eq!((encoding.patterns, encoding.elements_per_pattern), expected, "{values:?}");
    }
    assert_eq!(arena.const_vector(mode, &[Rtx::ZERO; 8]), arena.small_constant(mode, 0));
}

#[test]
fn constants_are_shared_until_they_are_released() {
    let (mut arena, _) = port();
    let (kept, name) = (arena.const_int(1 << 40), arena.intern("f"));
    let mark = arena.mark();
    let many: Vec<Rtx> = (10_000..20_000).map(|value| arena.const_int(value)).collect();
    assert_eq!(arena.const_wide_int(&[10_000, 0]), many[0]);
    arena.release(mark);
    arena.subreg(Mode(2), kept, Poly(0, 0));
    let again = arena.const_int(10_000);
    assert_eq!((arena.int(again), arena.const_int(1 << 40), arena.intern("f")), (Some(10_000), kept, name));
    assert_eq!((arena.regno(again), arena.try_xexp(again, 0)), (None, None));
}

const DUMP: &str = "
;; Function f (f.part.0, funcdef_no=0, decl_uid=1) (hot)
( 0 )->[2]->( 1 )
Failed to match this instruction:
(set (reg:DI 20) (broken
Stores : {(insn 9 8 7 2 (use (reg:XX 20)) -1 (nil))}
(insn 5 0 0 (use (const_int 0 [0])) -1 (nil))
(note 1 0 5 NOTE_INSN_DELETED)
(jump_insn 5 1 6 2 (set (pc) (label_ref 6)) \"t.c\":1:2 12 {*jump} (nil) -> 6)
;; succ: 3 (FALLTHRU)
(code_label 6 5 0 3 42 (nil) [1 uses])
";

#[test]
fn a_dump_gives_the_last_listing_of_each_function() {
    let (mut arena, names) = port();
    let text = DUMP.repeat(2000);
    let (mut reader, mark, mut count) = (Reader::new(text.as_bytes()), arena.mark(), 0);
    while let Some(function) = reader.next_function(&mut arena, &names).unwrap() {
        assert_eq!(
            (function.name.as_deref(), function.assembler_name.as_deref()),
            (Some("f"), Some("f.part.0"))
        );
        let [_, jump, label] = function.insns[..] else { panic!("{function:?}") };
        assert_eq!(
            (jump.line, jump.block, arena.bytes(jump.dumped_name)),
            (9 + count * 11, Some(2), &b"*jump"[..])
        );
        assert_eq!(arena.xexp(arena.xexp(arena.pattern(jump.insn), 1), 0), label.insn);
        assert_eq!(arena.xexp(jump.insn, field::NEXT), label.insn);
        assert_eq!(arena.xint(label.insn, field::LABEL_NUMBER), 42);
        arena.release(mark);
        count += 1;
    }
    assert_eq!(count, 2000);
}

#[test]
fn a_dump_cut_anywhere_in_its_listing_is_refused() {
    for end in DUMP.find("(note").unwrap() + "(note 1".len()..DUMP.len() - 1 {
        let message = refusal(&DUMP[..end]);
        assert!(message.contains("truncated"), "{message} for {:?}", &DUMP[..end]);
    }
}

#[test]
fn bad_input_is_refused_with_its_place() {
    for (text, message) in [
        ("\n (sett (pc) (pc))", "2:3: `sett` is not an RTL code of this compiler"),
        ("(reg:XI 1)", "1:6: `XI` is not a mode of this compiler"),
        ("(reg:DI 0 ax)", "1:11: register 0 is a0 here, not `ax`: is this RTL from another compiler?"),
        ("(set (pc))", "1:10: expected `(`, found `)`"),
        ("(use (pc)))", "1:11: this bracket closes nothing"),
        ("(use (nil))", "1:11: `(nil)` cannot be an operand"),
        ("(use (pc)", "1:1: the input ends inside this RTL: is it truncated?"),
        ("(const_vector:V8QI [(const_int 0)])", "1:19: 1 elements do not make a vector of mode V8QI"),
        ("(const_double:DF 2.0 [0x0.8p+1])", "1:18: the number in brackets has another value"),
        ("(const_int 18446744073709551616)", "1:12: expected an integer of at most 64 bits"),
        ("hello", "1:6: no RTL found"),
        ("\x7fELF\0", "1:5: this is binary data"),
        (&"(neg ".repeat(100_000), "1:5002: RTL is nested more than 1000 deep"),
        (&"(".repeat(100_000), "1:2: expected the name of an RTL code"),
        ("(parallel [(parallel [(pc) repeated x60000]) repeated x60000])", "1:61: an insn has more than"),
    ] {
        let found = refusal(text);
        assert!(found.starts_with(message), "{found}");
    }
    let (mut arena, names) = port();
    let endless = Reader::new(std::io::repeat(b'x')).next_function(&mut arena, &names);
    assert_eq!(endless.unwrap_err().message, "this insn or line does not end within 16 MB");
}

#[test]
fn rtl_def_gives_stable_numbers_and_appends_new_codes() {
    let generator_part =
        "#ifdef GENERATOR_FILE\nDEF_RTL_EXPR (MATCH_DUP, \"match_dup\", \"i\", RTX_MATCH)\n#endif\n";
    let codes = Codes::parse(&(fixture::rtl_def() + generator_part)).unwrap();
    assert_eq!(
        (codes.by_name("plus"), codes.by_name("minus"), codes.by_name("match_dup")),
        (Some(Code::PLUS), None, None)
    );
    assert!(codes.by_name("novelty").unwrap() > Code::DEBUG_MARKER);
    assert_eq!(Codes::parse("\nDEF_RTL_EXPR(A)").unwrap_err().line, 2);
    assert!(Codes::parse("").unwrap_err().message.contains("INSN must be defined"));
}
