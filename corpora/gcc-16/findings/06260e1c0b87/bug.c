typedef unsigned u32;
typedef unsigned long long u64;

u32 cells[] = { 0x5a, 0x5a, 0x5a, 0x5a, 0x5a, 0x5a }, *volatile where = cells + 1;

__attribute__ ((noipa)) u32
f (u32 a, u32 b, u64 c)
{
  u32 t1 = c;
  u32 *cell = where;
  *cell = a;
  u32 old = t1;
  u32 given = __atomic_compare_exchange_n (cell, &old, b, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  return *cell + (cell[-1] != 0x5a) + (cell[1] != 0x5a);
}

u32 as[] = { 0xeb2f523f };
u32 bs[] = { 0xe5479be };
u64 cs[] = { 0x9e7f93e9eb2f523f };
u32 expected[] = { 0xe5479be };

int
main (void)
{
  static u32 got[1];
  for (int i = 0; i < 1; i++)
    got[i] = f (as[i], bs[i], cs[i]);
  for (unsigned i = 0; i < sizeof got; i++)
    if (((char *) got)[i] != ((char *) expected)[i])
      return 1;
  return 0;
}
