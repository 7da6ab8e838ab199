/* unrecognizable insn: `@aarch64_rsqrte<mode>` refuses (mem:DF ...) as operand 1, which must satisfy `register_operand`  */
/* { dg-do compile } */
/* { dg-options "-ffast-math -mlow-precision-recip-sqrt -w" } */

double
f (double a)
{
  return __builtin_aarch64_rsqrt_df (a);
}
