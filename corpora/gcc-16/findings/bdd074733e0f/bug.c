#pragma GCC aarch64 "arm_neon.h"
#pragma GCC aarch64 "arm_sve.h"
#pragma GCC aarch64 "arm_neon_sve_bridge.h"

void
f (svmfloat8x2_t volatile *a, svmfloat8x2_t b)
{
  *a = b;
}
