#pragma riscv intrinsic "vector"

__rvv_uint8m1_t
f (__rvv_bool8_t a, __rvv_float32m4_t b, float c, unsigned long d)
{
  return __riscv_sf_vfnrclip_xu_f_qf_u8m1_m (a, b, c, d);
}
