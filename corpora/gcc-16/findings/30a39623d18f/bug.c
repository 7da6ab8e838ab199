#pragma riscv intrinsic "vector"

void
f (unsigned long long a)
{
  __riscv_sf_vc_i_se_u64m2 (0xa, 0xfffff80000000001, a, 0x100, 8);
}
