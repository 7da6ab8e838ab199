/* the register allocator gives up in `lra_constraints` during the RTL pass `reload`  */
/* { dg-do compile } */
/* { dg-options "-march=rv32gc_zfa_xtheadvector -mabi=ilp32d -w" } */

typedef _Float16 v16Float16 __attribute__ ((vector_size (32)));

v16Float16
f (_Float16 a)
{
  return (v16Float16) { a, 1 };
}
