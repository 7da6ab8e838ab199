/* wrong result of ashift in V2HImode  */
/* { dg-do run } */
/* { dg-options "-O3 -march=rv64gc_zvbb_zve64x -w" } */

typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef unsigned u32;
typedef u16 v2u16 __attribute__ ((vector_size (4)));
typedef u8 v2u8 __attribute__ ((vector_size (2)));
typedef u32 v2u32 __attribute__ ((vector_size (8)));

__attribute__ ((noipa)) v2u16
f (v2u8 a, u32 b)
{
  v2u32 t1;
  for (int k = 0; k < 2; k++)
    t1[k] = a[k];
  v2u32 t4 = t1 << (u8) b;
  v2u16 t5;
  for (int k = 0; k < 2; k++)
    t5[k] = t4[k];
  return t5;
}

v2u8 as[] = { { 0, 12 } };
u32 bs[] = { 16 };
v2u16 expected[] = { { 0, 0 } };

int
main (void)
{
  static v2u16 got[1];
  for (int i = 0; i < 1; i++)
    got[i] = f (as[i], bs[i]);
  for (unsigned i = 0; i < sizeof got; i++)
    if (((char *) got)[i] != ((char *) expected)[i])
      return 1;
  return 0;
}
