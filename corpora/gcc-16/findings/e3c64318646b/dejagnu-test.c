/* unrecognizable insn: `@pred_<optab><mode>` is off, since `TARGET_ZVFH` is false under these flags  */
/* { dg-do compile } */
/* { dg-options "-march=rv32gc_zvksg_xandesvpackfph -mabi=ilp32d -w" } */

#pragma riscv intrinsic "vector"

__rvv_float16m8_t
f (__rvv_float16m8_t a, __rvv_float16m8_t b)
{
  return __riscv_vfabs_v_f16m8_tu (a, b, 0);
}
