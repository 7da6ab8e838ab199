/* the assembler refuses what `@pred_vi<vi_ins1_name><mode>_nomaskedoff_scalar` prints: bad value for vector immediate field, value must be 0...31  */
/* { dg-do assemble } */
/* { dg-options "-O2 -march=rv64gc_zvknc -w" } */

#pragma riscv intrinsic "vector"

void
f (__rvv_uint32m4_t *a, __rvv_bool8_t b, __rvv_uint32m4_t c, __rvv_uint32m4_t *d, __rvv_uint32m4_t g, unsigned long h)
{
  unsigned long e = 0x800001;
  *a = __riscv_vminu_vv_u32m4_tum (b, __riscv_vaeskf2_vi_u32m4 (c, *d, e, 0x4b7ceb8d1a6), *((__rvv_uint32m4_t *) 0xfbfffffe), g, h);
}
