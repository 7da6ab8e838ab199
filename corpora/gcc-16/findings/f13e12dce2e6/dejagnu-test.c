/* an assertion fails in `emit_move_multi_word` during the RTL pass `expand`  */
/* { dg-do compile } */
/* { dg-options "-O1 -march=rv32imac_zvfh -mabi=ilp32 -w" } */

#pragma riscv intrinsic "vector"

void
f (__bf16 *a, __rvv_uint16m1_t b, __rvv_bfloat16m1x6_t c, unsigned d)
{
  __riscv_vsoxseg6ei16_v_bf16m1x6 (a, b, c, d);
}
