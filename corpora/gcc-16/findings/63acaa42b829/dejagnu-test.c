/* the assembler refuses what `rotrsi3_sext` prints: improper shift amount (49)  */
/* { dg-do assemble } */
/* { dg-options "-Os -march=rv64gcv_zbb -w" } */

unsigned
f (unsigned a)
{
  unsigned b = 0x31;
  return a >> b | a << (-b & (32 - 1));
}
