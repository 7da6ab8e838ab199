/* the compiler crashes in `emit_move_insn`, below the port's `aarch64-simd.md:8716` during the RTL pass `split2`  */
/* { dg-do compile } */
/* { dg-options "-O2 -march=armv8-a+sve2 -fPIC -mstrict-align -msve-vector-bits=1024 -fschedule-insns -fno-split-wide-types -w" } */

typedef __bf16 v32bf16 __attribute__ ((vector_size (64)));
__thread v32bf16 a;

v32bf16
f (v32bf16 b, v32bf16 c, v32bf16 d)
{
  a = b;
  return (v32bf16) (c > d);
}
