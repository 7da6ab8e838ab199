#pragma GCC aarch64 "arm_sve.h"

struct S0 { unsigned long m0 : 1; unsigned long m1 : 40; };

void
f (struct S0 *a)
{
  a->m1 = svcntd ();
}
