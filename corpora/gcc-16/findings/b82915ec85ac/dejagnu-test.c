/* an assertion fails in `aarch64_emit_approx_sqrt` during the RTL pass `expand`  */
/* { dg-do compile } */
/* { dg-options " -w" } */

float
f (float a)
{
  return __builtin_aarch64_rsqrt_sf (a);
}
