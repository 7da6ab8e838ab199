/* unrecognizable insn: `add<mode>3` wants `set` where the insn has (asm_operands "/ * %I0 * /" [(reg:DI 15 a5)])  */
/* { dg-do compile } */
/* { dg-options " -w" } */

void
f (unsigned long a)
{
  __asm__ volatile ("/* %I0 */" : : "ZD" (a));
}
