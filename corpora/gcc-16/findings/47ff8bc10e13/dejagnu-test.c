/* no alternative of `@sf_vc_x_se<mode>` takes (const_int 8) as operand 1 beside the others  */
/* { dg-do compile } */
/* { dg-options "-march=rv32gc_xsfvcp -mabi=ilp32d -w" } */

#pragma riscv intrinsic "vector"

void
f (unsigned a)
{
  __riscv_sf_vc_x_se_u32m2 (8, 4, 4, 4, a);
}
