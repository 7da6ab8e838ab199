#pragma riscv intrinsic "vector"

void
f (unsigned a)
{
  __riscv_sf_vc_x_se_u32m2 (8, 4, 4, 4, a);
}
