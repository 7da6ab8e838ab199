/* an assertion fails in `simplify_subreg` during the RTL pass `expand`  */
/* { dg-do compile } */
/* { dg-options "-Ofast -march=armv8.2-a+sve -mstrict-align -w" } */

#pragma GCC aarch64 "arm_sve.h"
#pragma GCC aarch64 "arm_sme.h"

bool
f (void)
{
  return svptest_any (*((__SVBool_t *) 0x1b), *((__SVBool_t *) 0x1b));
}
