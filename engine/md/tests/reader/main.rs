mod broken;
mod fixture;

use expect_test::expect;
use fixture::{listing, names, read, read_files};
use insnfuzz_md::{Formula, IteratorKind};
use insnfuzz_rtl::Code;

#[test]
fn iterators_expand_with_their_attributes_and_conditions() {
    let md = read(
        r#"(define_mode_iterator GPR [SI (DI "TARGET_64BIT")])
        (define_code_iterator addsub [plus minus])
        (define_mode_attr w [(SI "w") (DI "")])
        (define_code_attr op [(plus "add<w>") (minus "sub<w>")])
        (define_insn "<code><GPR:mode>3"
          [(set (match_operand:GPR 0 " register_operand" "=r, r") (addsub:<MODE> (match_dup 0) (const_int -1)))]
          "1 < 2 && ok (<CODE>, <MODE>mode)"
          "@
           <op>\t%0\;nop
           * return print (\"<unknown>\");")"#,
    );
    expect![[r#"
        Insn plussi3: (set (match_operand:SI 0 "register_operand" "=r,r") (plus:SI (match_dup 0) (const_int -1)))
          if 1 < 2 && ok (PLUS, SImode)
          "addw\t%0\n\tnop"
          line 10: return print ("<unknown>");
        Insn minussi3: (set (match_operand:SI 0 "register_operand" "=r,r") (minus:SI (match_dup 0) (const_int -1)))
          if 1 < 2 && ok (MINUS, SImode)
          "subw\t%0\n\tnop"
          line 10: return print ("<unknown>");
        Insn plusdi3: (set (match_operand:DI 0 "register_operand" "=r,r") (plus:DI (match_dup 0) (const_int -1)))
          if 1 < 2 && ok (PLUS, DImode)
          if TARGET_64BIT
          "add\t%0\n\tnop"
          line 10: return print ("<unknown>");
        Insn minusdi3: (set (match_operand:DI 0 "register_operand" "=r,r") (minus:DI (match_dup 0) (const_int -1)))
          if 1 < 2 && ok (MINUS, DImode)
          if TARGET_64BIT
          "sub\t%0\n\tnop"
          line 10: return print ("<unknown>");
    "#]].assert_eq(&listing(&md));
    assert_eq!(&md.pool[md.patterns[3].spelled_name], "<code><GPR:mode>3");
    assert_eq!(md.files.place(md.patterns[3].span), "port.md:5");
}

#[test]
fn a_part_can_depend_on_an_iterator_in_some_instances_only() {
    let md = read(
        r#"(define_mode_iterator M [QI SI DI]) (define_code_iterator C [neg not]) (define_int_iterator N [1 2])
        (define_mode_attr p [(QI "plain") (SI "<code>_operand") (DI "plain")])
        (define_expand "e" [(use (match_operand 0 "<p>")) (C:M (const_int N))])"#,
    );
    let predicates = md.patterns.iter().map(|pattern| &md.pool[md.operands(pattern).operands[0].predicate]);
    let mut predicates: Vec<_> = predicates.collect();
    assert_eq!(predicates.len(), 12);
    predicates.dedup();
    assert_eq!(predicates, ["plain", "neg_operand", "not_operand", "plain"]);
}

#[test]
fn iterators_of_one_kind_nest_in_the_order_of_gccs_hash_table() {
    // Of the 13 slots, `A` hashes to the first, `B` to the second, and `N` to the first again and on to the fourth.
    let md = read(
        r#"(define_mode_iterator B [QI SI]) (define_mode_iterator A [QI SI]) (define_mode_iterator N [QI SI])
        (define_expand "<N:mode><B:mode>" [(use:N (use:B (pc)))])
        (define_expand "<B:mode>_<A:mode>" [(use:B (use:A (pc)))])"#,
    );
    expect!["qiqi siqi qisi sisi qi_qi si_qi qi_si si_si"].assert_eq(&names(&md));
}

#[test]
fn insns_come_before_expanders_and_unnamed_ones_are_named_by_line() {
    let md = read(
        "(define_expand \"e\" [(pc)])\n(define_insn\n \"\" [(pc)] \"\" \"\")\n(define_insn \"i\" [(pc)])",
    );
    assert_eq!(names(&md), "*port.md:3 i e");
    assert_eq!(&md.pool[md.patterns[0].spelled_name], "port.md:2");
}

#[test]
fn constants_enums_and_nested_int_iterators_give_numbers() {
    let md = read(
        r#"(define_constants [(SP 2) (STACK SP)])
        (define_c_enum "unspec" [U_A (U_B 7) U_C]) (define_c_enum "unspec" [U_D])
        (define_enum "cpu" [small big])
        (define_int_iterator SOME [(U_B "b") U_D]) (define_int_iterator ALL [CPU_BIG (SOME "some")])
        (define_expand "u<ALL>" [(unspec [(reg:SI STACK)] ALL)])"#,
    );
    expect![[r#"
        Expand u1: (unspec [(reg:SI 2)] 1)
        Expand u7: (unspec [(reg:SI 2)] 7)
          if b
          if some
        Expand u3: (unspec [(reg:SI 2)] 3)
          if some
    "#]]
    .assert_eq(&listing(&md));
}

#[test]
fn an_attribute_is_not_substituted_above_its_definition() {
    let md = read(
        r#"(define_mode_iterator M [SI]) (define_insn "a" [(use:M (pc))] "" "<late>")
        (define_mode_attr late [(SI "x")]) (define_insn "b" [(use:M (pc))] "" "<late>")"#,
    );
    expect![[r#"
        Insn a: (use:SI (pc))
          "<late>"
        Insn b: (use:SI (pc))
          "x"
    "#]]
    .assert_eq(&listing(&md));
}

#[test]
fn a_subst_adds_operands_and_multiplies_alternatives() {
    let md = read(
        r#"(define_attr "type" "a,b" (const_string "a"))
        (define_subst_attr "name" "mask" "" "_mask")
        (define_subst "mask" [(set (match_operand:SI 0) (match_operand:SI 1))] "MASKS"
          [(set (match_dup 0) (vec_merge:SI (match_dup 1) (match_operand:SI 2 "" "0,C") (match_operand:QI 3 "" "k,k")))
           (use (match_dup 0))])
        (define_mode_iterator M [SI DI])
        (define_insn "neg<mode><name>" [(set (match_operand:M 0 "" "=r,m") (neg:M (match_operand:M 1 "" "m,r")))] "ON"
          "@
           load<name>
           store<name>"
          [(set_attr "type" "a,b")])"#,
    );
    expect![[r#"
        Insn negsi: (set (match_operand:SI 0 "" "=r,m") (neg:SI (match_operand:SI 1 "" "m,r")))
          if ON
          "load"
          "store"
        Insn negsi_mask: (parallel [(set (match_operand:SI 0 "" "=r,m,r,m") (vec_merge:SI (neg:SI (match_operand:SI 1 "" "m,r,m,r")) (match_operand:SI 2 "" "0,0,C,C") (match_operand:QI 3 "" "k,k,k,k"))) (use (match_dup 0))])
          if MASKS
          if ON
          "load_mask"
          "store_mask"
          "load_mask"
          "store_mask"
        Insn negdi: (set (match_operand:DI 0 "" "=r,m") (neg:DI (match_operand:DI 1 "" "m,r")))
          if ON
          "load"
          "store"
    "#]].assert_eq(&listing(&md));
    let values = ["a", "b", "a", "b"].map(|name| Formula::Name(name.into()));
    assert_eq!(md.setting(&md.patterns[1], "type").unwrap(), Some(Formula::PerAlternative(values.into())));
}

#[test]
fn the_compact_syntax_gives_constraints_attributes_and_templates() {
    let md = read(
        r#"(define_attr "length" "" (const_int 4))
        (define_insn "mov" [(set (match_operand:SI 0) (match_operand:SI 1))] ""
          {@ [cons: =0, 1; attrs: length]
             [r, r; 2] mov\t%0, %1
             // a comment
             [r, m; *] ^
             /* another */
             [m, r; 8] << store (operands);
          })"#,
    );
    expect![[r#"
        Insn mov: (set (match_operand:SI 0 "" "=r,r,m") (match_operand:SI 1 "" "r,m,r"))
          "mov\t%0, %1"
          "mov\t%0, %1"
          line 3: return store (operands);
    "#]]
    .assert_eq(&listing(&md));
    let lengths = Formula::PerAlternative(vec![Formula::Int(2), Formula::Default, Formula::Int(8)]);
    assert_eq!(md.setting(&md.patterns[0], "length").unwrap(), Some(lengths));
}

#[test]
fn splits_rewrites_and_peepholes() {
    let md = read(
        r##"(define_insn_and_split "both" [(use (match_operand 0))] "A" "#" "&& B" [(pc) (match_dup 0)] { go (); })
        (define_insn_and_rewrite "again" [(use (match_operator 0 "" [(match_operand 1)]))] "A" "#" "&& 1" "edit ();")
        (define_split [(pc)] "C" [(const_int 0)])
        (define_peephole2 [(match_scratch:SI 0 "r") (pc)] "D" [(use (match_dup 0))] "")
        (define_peephole [(pc) (pc)] "E" "old")"##,
    );
    expect![[r##"
        Insn both: (use (match_operand 0 ""))
          if A
          "#"
        Insn again: (use (match_operator 0 "" [(match_operand 1 "")]))
          if A
          "#"
        Peephole : (parallel [(pc) (pc)])
          if E
          "old"
        Split both: (pc) (match_dup 0)
          if A
          if B
          { go (); }
        Split again: (use (match_op_dup 0 [(match_dup 1)]))
          if A
          if 1
          edit ();
        Split port.md:3: (const_int 0)
          if C
        Split port.md:4: (use (match_dup 0))
          if D
    "##]]
    .assert_eq(&listing(&md));
    assert_eq!(md.patterns[1].split, Some(1));
}

#[test]
fn cond_exec_copies_the_predicable_insns() {
    let md = read(
        r#"(define_attr "predicable" "no,yes" (const_string "no"))
        (define_cond_exec [(ne (match_operand:QI 0 "" "c") (const_int 0))] "P" "(%J0)")
        (define_insn "plain" [(pc)] "" "a")
        (define_insn "guarded" [(use (match_operand 0 "" "r,m"))] "G" "b %0" [(set_attr "predicable" "yes,no")])"#,
    );
    expect![[r#"
        Insn plain: (pc)
          "a"
        Insn guarded: (use (match_operand 0 "" "r,m"))
          if G
          "b %0"
        Insn *p guarded: (cond_exec (ne (match_operand:QI 1 "" "c,c") (const_int 0)) (use (match_operand 0 "" "r,m")))
          if P
          if G
          "(%J1) b %0"
    "#]].assert_eq(&listing(&md));
    let enabled = Formula::PerAlternative(vec![Formula::Default, Formula::Name("no".into())]);
    assert_eq!(md.setting(&md.patterns[2], "enabled").unwrap(), Some(enabled));
}

#[test]
fn at_names_become_overloads() {
    let md = read(
        r#"(define_mode_iterator M [SI DI]) (define_code_iterator op [plus])
        (define_expand "@do_<code><mode>_now" [(op:M (pc) (pc))])"#,
    );
    assert_eq!(names(&md), "do_plussi_now do_plusdi_now");
    let overload = &md.overloads[0];
    assert_eq!(
        (&*overload.name, &*overload.parameters),
        ("do_now", &[IteratorKind::Code, IteratorKind::Mode][..])
    );
    assert_eq!(overload.instances[1].arguments, [i64::from(Code::PLUS.0), 4]);
}

#[test]
fn operand_data_is_that_of_insn_data() {
    let md = read(
        r#"(define_insn "a" [(set (strict_low_part (match_operand:QI 0 "" "+r,r")) (match_operator 2 "" [(match_dup 0)]))
                             (clobber (match_scratch:SI 3 "=X,r"))])
        (define_insn "b" [(use (match_operand 0))])"#,
    );
    let found = md.operands(&md.patterns[0]);
    assert_eq!(
        (found.operands.len(), found.generator_arguments, found.dups, found.alternatives),
        (4, 3, 1, 2)
    );
    assert!(found.operands[0].strict_low && found.operands[2].is_operator());
    assert_eq!(&md.pool[found.operands[3].predicate], "scratch_operand");
    assert_eq!(md.operands(&md.patterns[1]).alternatives, 0);
}

#[test]
fn includes_are_relative_to_the_top_file_and_may_have_crlf_and_a_bom() {
    let inner = b"\xef\xbb\xbf;; \xff\r\n(define_insn \"\" [(pc)] \"\" \"@\r\n  one\\\r\n line\")\r\n";
    let files: [(&str, &[u8]); 3] =
        [("d/port.md", b"(include \"sub/a.md\")"), ("d/sub/a.md", b"(include \"b.md\")"), ("d/b.md", inner)];
    assert_eq!(listing(&read_files(&files).unwrap()), "Insn *b.md:2: (pc)\n  \"one line\"\n");
}
