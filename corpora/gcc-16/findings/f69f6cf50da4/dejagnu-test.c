/* unrecognizable insn: `*movdi_internal` refuses (const:DI ...) as operand 1, which must satisfy `general_operand`  */
/* { dg-do compile } */
/* { dg-options " -w" } */

__thread unsigned __int128 a[16][2];

unsigned __int128
f (void)
{
  return a[0][4294967294];
}
