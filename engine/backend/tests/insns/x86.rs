use expect_test::expect;
use insnfuzz_rtl::Phase::{AfterReload, BeforeReload};

use crate::support::Pair;

const FLAGS_CLOBBER: &str = "(clobber (reg:CC 17 flags))";

#[test]
fn a_pattern_matches_without_its_clobbers_which_can_then_be_added() {
    let mut pair = Pair::new("x86_64-12", "-O2");
    let negate = "(set (reg:SI 90) (neg:SI (reg:SI 91)))";
    let whole = format!("(parallel [{negate} {FLAGS_CLOBBER}])");
    expect![[r#"
        *negsi_1, clobbers to add: 1
        *negsi_1/0
    "#]]
    .assert_eq(&pair.answers(BeforeReload, &[negate, &whole]));
    let (bare, whole) = (pair.insn(negate), pair.insn(&whole));
    let recognized = pair.engine.recog(bare, BeforeReload).unwrap().unwrap();
    let completed = pair.engine.add_clobbers(bare, recognized);
    assert!(pair.engine.rtl.equal(completed, pair.engine.rtl.pattern(whole)));
}

#[test]
fn both_dialects_with_masks_ties_and_pushes() {
    let insns = [
        &format!(
            "(parallel [(set (reg:SI 0 ax) (minus:SI (reg:SI 0 ax) (mem:SI (reg:DI 5 di)))) {FLAGS_CLOBBER}])"
        ),
        &format!("(parallel [(set (reg:SI 0 ax) (minus:SI (reg:SI 1 dx) (reg:SI 2 cx))) {FLAGS_CLOBBER}])"),
        "(set (mem:DI (pre_dec:DI (reg/f:DI 7 sp))) (const_int 3))",
        "(set (mem:SI (pre_modify:DI (reg/f:DI 7 sp) (plus:DI (reg/f:DI 7 sp) (const_int -8)))) (reg:SI 0 ax))",
        "(set (reg:V16SF 20 xmm0) (vec_merge:V16SF (minus:V16SF (reg:V16SF 21 xmm1) (reg:V16SF 22 xmm2))
            (reg:V16SF 20 xmm0) (reg:HI 69 k1)))",
        "(set (reg:DF 20 xmm0) (reg:DF 21 xmm1))",
    ];
    let in_dialect = |dialect| {
        Pair::new("x86_64-12", &format!("-O2 -mavx512f -masm={dialect}")).answers(AfterReload, &insns)
    };
    expect![[r#"
        *subsi_1/1 l=2 subl (%rdi), %eax
        *subsi_1, no alternative
        *pushdi2_rex64/0 l=2 pushq $3
        *pushsi2_rex64/0 l=1 pushq %rax
        *subv16sf3_mask/1 l=6 vsubps %zmm2, %zmm1, %zmm0{%k1}
        *movdf_internal/13 l=6 vmovsd %xmm1, %xmm1, %xmm0
        *subsi_1/1 l=2 sub eax, DWORD PTR [rdi]
        *subsi_1, no alternative
        *pushdi2_rex64/0 l=2 push 3
        *pushsi2_rex64/0 l=1 push rax
        *subv16sf3_mask/1 l=6 vsubps zmm0{k1}, zmm1, zmm2
        *movdf_internal/13 l=6 vmovsd xmm0, xmm1, xmm1
    "#]]
    .assert_eq(&(in_dialect("att") + &in_dialect("intel")));
}

#[test]
fn an_early_clobber_must_not_be_read() {
    let divide = |divisor: &str| {
        format!(
            "(parallel [(set (reg:SI 0 ax) (div:SI (reg:SI 0 ax) {divisor}))
                        (set (reg:SI 1 dx) (mod:SI (reg:SI 0 ax) {divisor})) {FLAGS_CLOBBER}])"
        )
    };
    let insns =
        ["(reg:SI 2 cx)", "(reg:SI 1 dx)", "(mem:SI (reg:DI 2 cx))", "(mem:SI (reg:DI 1 dx))"].map(divide);
    expect![[r#"
        *divmodsi4/0 l=16 #
        *divmodsi4, no alternative
        *divmodsi4/0 l=16 #
        *divmodsi4, no alternative
    "#]]
    .assert_eq(&Pair::new("x86_64-12", "-O2").answers(AfterReload, &insns.each_ref().map(String::as_str)));
}

#[test]
fn gcc_aborts_are_met_where_gcc_meets_them() {
    let insns = [
        // The constraint `o` adds to this address, in its absurd mode.
        "(set (reg:HI 5 di) (vec_select:HI (mem:V8HI (plus:DF (reg:DI 3 bx) (const_int 0))) (parallel [(const_int 0)])))",
        // `%&` looks for a symbol in the function, and a lone insn has none.
        "(parallel [(set (reg:DI 0 ax) (call:DI (mem:QI (symbol_ref:DI (\"b\") [flags 0x18])) (const_int 0)))
                    (unspec:DI [(reg/f:DI 7 sp)] UNSPEC_TLS_LD_BASE)])",
    ];
    expect![[r#"
        *vec_extractv8hi_mem: Abort
        *tls_local_dynamic_base_64_di: Lossage
    "#]]
    .assert_eq(&Pair::new("x86_64-12", "-O2 -fPIC").answers(AfterReload, &insns));
}

#[test]
fn a_register_that_the_flags_remove_is_no_operand() {
    let copy = ["(set (reg:SF 52 xmm16) (reg:SF 20 xmm0))"];
    assert_eq!(Pair::new("x86_64-12", "-O2").answers(BeforeReload, &copy), "no match\n");
    assert!(
        Pair::new("x86_64-12", "-O2 -mavx512f").answers(BeforeReload, &copy).starts_with("*movsf_internal/")
    );
}
