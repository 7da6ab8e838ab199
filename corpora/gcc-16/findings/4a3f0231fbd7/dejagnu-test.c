/* an assertion fails in `copy_to_mode_reg` during the RTL pass `expand`  */
/* { dg-do compile } */
/* { dg-options "-mgeneral-regs-only -w" } */

typedef unsigned v2unsigned __attribute__ ((vector_size (8)));
v2unsigned a;
typedef float v2float __attribute__ ((vector_size (8)));
v2float b;

void
f (void)
{
  a |= __builtin_aarch64_lflooruv2sfv2si_us (b);
}
