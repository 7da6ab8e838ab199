/* an assertion fails in `expand_fn_using_insn` during the RTL pass `expand`  */
/* { dg-do compile } */
/* { dg-options "-mgeneral-regs-only -w" } */

typedef int v4int __attribute__ ((vector_size (16)));
v4int a;
v4int b;
v4int c;

void
f (void)
{
  a = __builtin_aarch64_ssaddv4si (b, c);
}
