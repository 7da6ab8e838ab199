use expect_test::expect;
use insnfuzz_backend::{AttributeValue, Letter, Reason};
use insnfuzz_rtl::Phase::{AfterReload, BeforeReload};
use insnfuzz_rtl::{Code, Icode, Outcome, Query, Reader, Stage};

use crate::support::Pair;

const RV64: &str = "-O2 -march=rv64gc -mabi=lp64d -fno-pic -mexplicit-relocs";

fn named(pair: &Pair, name: &str) -> Icode {
    let md = &pair.engine.port.md;
    md.insns().find(|&(icode, _)| md.pattern_name(icode) == name).unwrap().0
}

#[test]
fn standard_predicates_before_reload() {
    let insns = [
        "(set (reg:DI 80) (plus:DI (reg:DI 81) (const_int 2047)))",
        "(set (reg:DI 80) (plus:DI (reg:DI 81) (const_int 2048)))",
        "(set (reg:DI 80) (plus:DI (reg:SI 81) (const_int 1)))",
        "(set (reg:QI 80) (const_int -1))",
        "(set (reg:QI 80) (const_int 255))",
        "(set (reg:SI 80) (neg:SI (subreg:SI (mem:DI (reg:DI 81)) 0)))",
        "(set (reg:SI 80) (neg:SI (subreg:SI (mem:DI (reg:DI 81)) 4)))",
        "(set (reg:DF 80) (neg:DF (subreg:DF (reg:SI 81) 0)))",
        "(set (reg:DI 80) (mem/v:DI (plus:DI (reg:DI 81) (const_int 8))))",
        "(set (reg:DI 80) (mem:DI (plus:DI (reg:DI 81) (reg:DI 82))))",
        "(set (mem:DI (reg:DI 80)) (mem:DI (reg:DI 81)))",
    ];
    expect![[r#"
        adddi3/1
        no match
        no match
        *movqi_internal/1
        no match
        negsi2/0
        no match
        no match
        *movdi_64bit/2
        no match
        no match
    "#]]
    .assert_eq(&Pair::new("riscv64-12", RV64).answers(BeforeReload, &insns));
}

#[test]
fn alternatives_lengths_and_text_after_reload() {
    let insns = [
        "(set (reg:DI 10 a0) (plus:DI (reg:DI 11 a1) (const_int -5)))",
        "(set (reg:DI 10 a0) (plus:DI (reg:DI 42 fa0) (const_int 1)))",
        "(set (reg:DF 42 fa0) (reg:DF 10 a0))",
        "(set (reg:SI 10 a0) (subreg:SI (reg:DI 11 a1) 0))",
        "(set (reg:DI 10 a0) (zero_extend:DI (reg:SI 11 a1)))",
        "(set (reg:DI 10 a0) (high:DI (const:DI (plus:DI (symbol_ref:DI (\"x\") [flags 0x2]) (const_int -4)))))",
        "(set (reg:DI 10 a0) (geu:DI (reg:DI 11 a1) (const_int 1)))",
    ];
    expect![[r#"
        adddi3/1 l=4 addi a0,a1,-5
        adddi3, no alternative
        *movdf_hardfloat_rv64/5 l=4 fmv.d.x fa0,a0
        *movsi_internal/0 l=4 mv a0,a1
        *zero_extendsidi2_internal/0 l=8 #
        *movdi_64bit/1 l=4 lui a0,%hi(x-4)
        *sgeu_didi: the template prints operand 2, which is not set at gcc/config/riscv/riscv.md:2363
    "#]]
    .assert_eq(&Pair::new("riscv64-12", RV64).answers(AfterReload, &insns));
}

#[test]
fn a_predicate_that_aborts_counts_only_if_the_rest_of_its_pattern_matches() {
    let bad = "(mem:SI (lo_sum:DI (reg:DI 81) (unspec:DI [(reg:DI 81)] UNSPEC_TLS_IE)))";
    let atomic = |read: &str| {
        format!(
            "(set {bad} (unspec_volatile:SI [(xor:SI {read} (reg:SI 82)) (const_int 0)] UNSPEC_SYNC_OLD_OP))"
        )
    };
    let answers =
        Pair::new("riscv64-12", RV64).answers(BeforeReload, &[&atomic(bad), &atomic("(reg:SI 83)")]);
    assert_eq!(answers, "recog: Abort\nno match\n");
}

#[test]
fn the_plain_matcher_says_which_test_fails() {
    let mut pair = Pair::new("riscv64-12", RV64);
    let mut why = |name: &str, text: &str| {
        let (icode, insn) = (named(&pair, name), pair.insn(text));
        let failure = pair.engine.match_pattern(icode, insn, BeforeReload).unwrap().unwrap_err();
        let port = &pair.engine.port;
        let reason = match failure.reason {
            Reason::Predicate { operand, predicate, .. } => {
                format!("{} of {operand}", port.predicate_name(predicate))
            }
            Reason::Condition(clause) => port.md.pool[clause.text].to_owned(),
            reason => format!("{reason:?}"),
        };
        format!("{reason}: {}\n", pair.engine.rtl.display(failure.found, &pair.engine.names))
    };
    let reasons = [
        why("adddi3", "(set (reg:DI 80) (minus:DI (reg:DI 81) (reg:DI 82)))"),
        why("adddi3", "(set (reg:DI 80) (plus:DI (reg:DI 81) (const_int 4096)))"),
        why("clzdi2", "(set (reg:DI 80) (clz:DI (reg:DI 81)))"),
    ];
    expect![[r#"
        Code(PLUS): (minus:DI (reg:DI 81) (reg:DI 82))
        arith_operand of 2: (const_int 4096 [0x1000])
        TARGET_64BIT && TARGET_ZBB: (set (reg:DI 80) (clz:DI (reg:DI 81)))
    "#]]
    .assert_eq(&reasons.concat());
}

#[test]
fn the_port_can_be_asked_about_its_parts() {
    let mut pair = Pair::new("riscv64-12", RV64);
    let (add, count) = (named(&pair, "adddi3"), named(&pair, "clzdi2"));
    let load = pair.insn("(set (reg:DI 10 a0) (mem:DI (reg:DI 11 a1)))");
    let (port, engine) = (pair.engine.port.clone(), &mut pair.engine);
    assert_eq!((engine.is_enabled(add), engine.is_enabled(count)), (true, false));
    assert_eq!(
        engine.attribute(load, "type", AfterReload).unwrap(),
        Some(AttributeValue::Name("load".into()))
    );
    let codes: Vec<Code> = engine.predicate_codes(port.predicate("arith_operand").unwrap()).iter().collect();
    assert_eq!(codes, [Code::CONST_INT, Code::REG, Code::SUBREG]);
    let (float, _) = engine.constraint_at("f").unwrap();
    assert!(engine.constraint_registers(float).unwrap().unwrap().iter().eq(32..64));
    let constraint = port.md.operands(port.md.pattern(add)).operands[2].constraint;
    assert_eq!(
        engine.alternatives(constraint).unwrap()[1].letters[..],
        [Letter::Named(engine.constraint_at("I").unwrap().0)]
    );
    expect![[r#"
        x is set
          x.1 is plus:DI
            x.0 is register_operand:DI
              x.1.0 is register_operand:DI
                x.1.1 is arith_operand:DI
                  => adddi3  gcc/config/riscv/riscv.md:463
          x.1 is minus:DI
            x.0 is register_operand:DI
              x.1.0 is reg_or_0_operand:DI
                x.1.1 is register_operand:DI
                  => subdi3  gcc/config/riscv/riscv.md:585
    "#]]
    .assert_eq(&engine.decision_tree(|icode| icode == add || port.md.pattern_name(icode) == "subdi3"));
}

#[test]
fn a_branch_is_as_long_as_its_distance_needs() {
    let mut engine = Pair::new("riscv64-12", RV64).engine;
    let mut branch_length = |fillers: u32| {
        let (label, mut text) = (fillers + 2, String::new());
        text += &format!(
            "(jump_insn 1 0 2 (set (pc) (if_then_else (eq (reg:DI 10 a0) (const_int 0)) (label_ref {label}) (pc))) -1 (nil) -> {label})\n"
        );
        text.extend(
            (2..label).map(|uid| format!("(insn {uid} {} {} (const_int 0) -1 (nil))\n", uid - 1, uid + 1)),
        );
        text += &format!("(code_label {label} {} 0 2 (nil) [1 uses])\n", label - 1);
        let mut reader = Reader::new(text.as_bytes());
        let function = reader.next_function(&mut engine.rtl, &engine.names).unwrap().unwrap();
        let chain: Vec<_> = function.insns.iter().map(|read| read.insn).collect();
        engine.lay_out(&chain).unwrap();
        let answer = engine.answer(&Query { insn: chain[0], phase: AfterReload, stage: Stage::Output });
        answer.matched().unwrap().output.as_ref().unwrap().length
    };
    // The limit is 4088 bytes from the end of the branch.
    assert_eq!((branch_length(1022), branch_length(1023)), (Some(4), Some(8)));
}

#[test]
fn vector_insns_with_register_groups() {
    let control =
        "(unspec:RVVMF16BI [(reg:RVVMF16BI 96 v0) (reg:DI 10 a0) (const_int 2) (const_int 2) (const_int 0)
        (reg:SI 66 vl) (reg:SI 67 vtype)] UNSPEC_VPREDICATE)";
    let add = |to: u32| {
        format!(
            "(set (reg:RVVM2SI {to}) (if_then_else:RVVM2SI {control} (plus:RVVM2SI (reg:RVVM2SI 100) (reg:RVVM2SI 102))
                (reg:RVVM2SI {to})))"
        )
    };
    let mut pair = Pair::new("riscv64-14", "-O2 -march=rv64gcv -mabi=lp64d");
    expect![[r#"
        pred_addrvvm2si/1 l=4 vadd.vv v2,v4,v6,v0.t
        pred_addrvvm2si, no alternative
    "#]]
    .assert_eq(&pair.answers(AfterReload, &[&add(98), &add(96)]));
    // GCC counts the registers of this mode in a byte, and gets 0.
    let huge = "(set (reg:V4DI 140) (subreg:V4DI (reg:V512DI 0 zero) 0))";
    assert_eq!(pair.answers(BeforeReload, &[huge]), "no match\n");
    // This condition counts the bits of an option.
    let too_long = named(&pair, "addv512di3");
    assert!(!pair.engine.is_enabled(too_long));
}

#[test]
fn a_predicate_may_abort_for_a_pattern_that_fails_its_dup() {
    let mut pair = Pair::new("riscv64-12", "-march=rv32gc -mabi=ilp32d -mexplicit-relocs");
    let mut aborts = |address: &str| {
        let source =
            "(unspec_volatile:SI [(xor:SI (reg:SI sp) (reg:SI s4)) (const_int 0)] UNSPEC_SYNC_OLD_OP)";
        let insn = pair.insn(&format!("(set (mem:SI {address}) {source})"));
        let query = Query { insn, phase: AfterReload, stage: Stage::Recog };
        assert_eq!(pair.engine.answer(&query).outcome, Outcome::Done(None));
        pair.engine.crash_in_another_order(&query, None).is_some()
    };
    assert!(aborts("(lo_sum:SI (reg:SI s5) (unspec:SI [(reg:SI s5)] UNSPEC_TLS_IE))"));
    assert!(!aborts("(reg:SI s5)"));
}
