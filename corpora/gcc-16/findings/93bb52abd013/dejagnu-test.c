/* the assembler refuses what `@pred_sf_vfnrclip<v_su><mode>_x_f_qf` prints: illegal operands `sf.vfnrclip.xu.f.qf v1,v4,fa5,v0.t'  */
/* { dg-do assemble } */
/* { dg-options "-march=rv64gc_zve32f_xsfvfnrclipxfqf -w" } */

#pragma riscv intrinsic "vector"

__rvv_uint8m1_t
f (__rvv_bool8_t a, __rvv_float32m4_t b, float c, unsigned long d)
{
  return __riscv_sf_vfnrclip_xu_f_qf_u8m1_m (a, b, c, d);
}
