/* the assembler refuses what `<FCVT_F2FIXED:fcvt_fixed_insn><VHSDF:mode>3` prints: immediate value out of range 1 to 64 at operand 3 -- `fcvtzu v31.2s,v31.2s,#0'  */
/* { dg-do assemble } */
/* { dg-options " -w" } */

typedef float v2float __attribute__ ((vector_size (8)));
typedef unsigned v2unsigned __attribute__ ((vector_size (8)));

v2unsigned
f (v2float a)
{
  return __builtin_aarch64_fcvtzuv2sf_uss (a, 0);
}
