/* unrecognizable insn: `aarch64_<frintnzs_op><mode>` is off, since `TARGET_FRINT` is false under these flags  */
/* { dg-do compile } */
/* { dg-options " -w" } */

double
f (double a)
{
  return __builtin_aarch64_frint32xdf (a);
}
