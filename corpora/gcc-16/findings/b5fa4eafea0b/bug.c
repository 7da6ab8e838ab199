#pragma GCC aarch64 "arm_sve.h"
#pragma GCC aarch64 "arm_sme.h"

bool
f (void)
{
  return svptest_any (*((__SVBool_t *) 0x1b), *((__SVBool_t *) 0x1b));
}
