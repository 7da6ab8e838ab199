/* an assertion fails in `convert_mode_scalar`, below the port's `riscv_legitimize_move` during the RTL pass `expand`  */
/* { dg-do compile } */
/* { dg-options "-Os -march=rv64gc_zvfh -w" } */

typedef float v2float __attribute__ ((vector_size (8)));

double
f (v2float a)
{
  return ((union { v2float from; double to; }) { a }).to;
}
