/* an assertion fails in `reverse_condition`, below the port's `riscv_print_operand` during the RTL pass `final`  */
/* { dg-do compile } */
/* { dg-options "-march=rv32imac_zvfh -mabi=ilp32 -w" } */

typedef float v2float __attribute__ ((vector_size (8)));

void
f (void)
{
  __asm__ volatile ("/* %r0 */" : : "i" ((v2float) { 0, 0 }));
}
