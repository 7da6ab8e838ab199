/* What is hard to read in a dump: brackets and quotes in strings, wide and floating constants, vectors, tables.  */
extern int g, h (int, ...);
static double table[4];
__thread int local;
struct { int bits : 3; char name[9]; } s;
typedef int v4 __attribute__ ((vector_size (16)));

v4 vectors (v4 a) { return a + (v4) { 1, 2, 3, 4 } * (a ^ (v4) { 7, 7, 7, 7 }); }
__int128 wide (__int128 a) { return a ^ ((__int128) 0x8000000000000001ULL << 40); }
void series (int *restrict a, int *restrict b, int n) { for (int i = 0; i < n; i++) a[i] = b[i] > 3 ? i : 2; }

int
f (int x, double d, float e)
{
  static void *targets[] = { &&first, &&second };
  switch (x)
    {
    case 0: g++;
    case 1: g *= 3;
    case 2: g -= h (1, "a(\"]b");
    case 3: g ^= local;
    case 4: g |= s.bits;
    case 7: s.name[x] = "x)[y"[x];
    }
  asm volatile ("nop # \"(%0\")\n\tnop" : "=r" (x) : "r" (g) : "memory");
  asm ("nop");
  asm goto ("" : : : : second);
  for (int i = 0; i < g; i++)
    table[i & 3] += d * 0.1 + e * __builtin_inff ();
  goto *targets[x & 1];
first:
  return d > __builtin_nan ("");
second:
  return h (x, 1e300L);
}
