/* the assembler refuses what `th_asm_output_opcode` prints: illegal operands `th.vsetvli zero,a5,e32,mf2'  */
/* { dg-do assemble } */
/* { dg-options "-march=rv64gc_xtheadvector -w" } */

#pragma riscv intrinsic "xtheadvector"

__rvv_float64m1_t
f (__rvv_float64m1_t a, __rvv_float64m1_t b, float c, unsigned long d)
{
  return __riscv_vfwsub_wf_f64m1_rm_tu (a, b, c, 4, d);
}
