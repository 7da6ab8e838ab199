#pragma riscv intrinsic "vector"

void
f (__bf16 *a, __rvv_uint16m1_t b, __rvv_bfloat16m1x6_t c, unsigned d)
{
  __riscv_vsoxseg6ei16_v_bf16m1x6 (a, b, c, d);
}
