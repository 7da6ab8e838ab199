/* unrecognizable insn: `*aarch64_sve_mov<mode>_ldr_str` refuses (subreg:VNx16QI (mem/v:VNx32QI (reg:DI 0 x0)) 0) as operand 0, which must satisfy `aarch64_sve_nonimmediate_operand`  */
/* { dg-do compile } */
/* { dg-options "-march=armv8.2-a+sve -w" } */

#pragma GCC aarch64 "arm_neon.h"
#pragma GCC aarch64 "arm_sve.h"
#pragma GCC aarch64 "arm_neon_sve_bridge.h"

void
f (svmfloat8x2_t volatile *a, svmfloat8x2_t b)
{
  *a = b;
}
