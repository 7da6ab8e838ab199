/* an assertion fails in `riscv_expand_strcmp_scalar` during the RTL pass `expand`  */
/* { dg-do compile } */
/* { dg-options "-march=rv32imac_zbb -mabi=ilp32 --param=riscv-strcmp-inline-limit=2 -w" } */

int
f (char *a, char *b)
{
  return __builtin_strcmp (a, b);
}
