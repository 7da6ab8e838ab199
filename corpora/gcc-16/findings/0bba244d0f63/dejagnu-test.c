/* unrecognizable insn: `*and<mode>3` refuses (neg:SI ...) as operand 1, which must satisfy `register_operand`  */
/* { dg-do compile } */
/* { dg-options "-march=rv32gc_zvbc -mabi=ilp32d -w" } */

typedef unsigned long long v4ulonglong __attribute__ ((vector_size (32)));

v4ulonglong
f (v4ulonglong a, int b)
{
  return a << b | a >> (-b & (64 - 1));
}
