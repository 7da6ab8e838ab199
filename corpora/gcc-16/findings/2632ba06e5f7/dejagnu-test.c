/* an assertion fails in `immed_wide_int_const` during the RTL pass `expand`  */
/* { dg-do compile } */
/* { dg-options "-O1 -march=armv8.6-a+sve2 -w" } */

#pragma GCC aarch64 "arm_sve.h"

struct S0 { unsigned long m0 : 1; unsigned long m1 : 40; };

void
f (struct S0 *a)
{
  a->m1 = svcntd ();
}
