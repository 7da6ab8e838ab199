/* the assembler refuses what `aarch64_simd_fmlal<f16quad>_high<mode>` prints: selected processor does not support `fmlal2 v31.2s,v29.2h,v30.2h'  */
/* { dg-do assemble } */
/* { dg-options "-march=armv8-a+sme2p1 -w" } */

typedef float v2float __attribute__ ((vector_size (8)));
typedef __fp16 v4fp16 __attribute__ ((vector_size (8)));

v2float
f (v2float a, v4fp16 b, v4fp16 c)
{
  return __builtin_aarch64_fmlal_highv2sf (a, b, c);
}
