/* an assertion fails in `code_for_sf_vc_i_se`, below the port's `sf_vc` during the RTL pass `expand`  */
/* { dg-do compile } */
/* { dg-options "-Os -march=rv32gc_zvfh_xcvmac_xsfvcp_zknh -mabi=ilp32d -ffast-math -mcmodel=medany -mexplicit-relocs -mstrict-align -mno-strict-align --param=gpr2vr-cost=16 -frounding-math -falign-functions -falign-labels -fassociative-math -fno-bit-tests -fno-branch-count-reg -fno-caller-saves -fno-code-hoisting -fno-cse-follow-jumps -fno-expensive-optimizations -fno-ext-dce -fno-guess-branch-probability -fno-hoist-adjacent-loads -fno-if-conversion -fno-inline-functions-called-once -fno-inline-small-functions -fno-ipa-modref -fno-ipa-profile -fno-ipa-ra -fno-ipa-reference -fno-ipa-sra -fno-ipa-vrp -fno-late-combine-instructions -floop-interchange -fno-lra-remat -fno-omit-frame-pointer -freciprocal-math -fno-reorder-functions -fno-rerun-cse-after-loop -fschedule-insns -fno-schedule-insns2 -fno-signed-zeros -fno-strict-aliasing -fno-toplevel-reorder -fno-tree-builtin-call-dce -fno-tree-ccp -fno-tree-ch -fno-tree-dominator-opts -ftree-loop-vectorize -ftree-partial-pre -fno-tree-pta -ftree-slp-vectorize -funreachable-traps -w" } */

#pragma riscv intrinsic "vector"

void
f (unsigned long long a)
{
  __riscv_sf_vc_i_se_u64m2 (0xa, 0xfffff80000000001, a, 0x100, 8);
}
