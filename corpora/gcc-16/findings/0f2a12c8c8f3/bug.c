#pragma riscv intrinsic "xtheadvector"

__rvv_float64m1_t
f (__rvv_float64m1_t a, __rvv_float64m1_t b, float c, unsigned long d)
{
  return __riscv_vfwsub_wf_f64m1_rm_tu (a, b, c, 4, d);
}
