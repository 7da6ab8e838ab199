/* an assertion fails in `riscv_print_operand_address` during the RTL pass `final`  */
/* { dg-do compile } */
/* { dg-options " -w" } */

void
f (void)
{
  __asm__ volatile ("/* %a0 */" : : "i" ((double) 3.0));
}
