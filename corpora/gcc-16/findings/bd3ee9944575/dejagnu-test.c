/* an assertion fails in `vsetvl_info` during the RTL pass `vsetvl`  */
/* { dg-do compile } */
/* { dg-options "-march=rv32gcv_xandesvpackfph -mabi=ilp32d -w" } */

#pragma riscv intrinsic "vector"

__rvv_float16m8_t
f (__rvv_float16m8_t a, _Float32 b, unsigned c)
{
  return __riscv_nds_vfpmadt_vf_f16m8_rm (a, b, 1, c);
}
