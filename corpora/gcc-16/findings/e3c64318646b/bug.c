#pragma riscv intrinsic "vector"

__rvv_float16m8_t
f (__rvv_float16m8_t a, __rvv_float16m8_t b)
{
  return __riscv_vfabs_v_f16m8_tu (a, b, 0);
}
