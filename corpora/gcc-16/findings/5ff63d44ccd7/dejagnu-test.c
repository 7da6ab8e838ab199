/* unrecognizable insn: `aarch64_read_sysregdi` wants `set` where the insn has (asm_operands "/ * %0 * /" [(mem:HI (reg:DI 0 x0))])  */
/* { dg-do compile } */
/* { dg-options "-Ofast -w" } */

void
f (short a)
{
  __asm__ volatile ("/* %0 */" : : "Umn" (a));
}
