/* What GCC may call in any program.  `volatile' keeps it from making these loops calls again.  */

typedef __SIZE_TYPE__ size;

void *
memmove (void *to, const void *from, size count)
{
  volatile char *a = to;
  const char *b = from;
  for (size i = 0; i < count; i++)
    if (a < b)
      a[i] = b[i];
    else
      a[count - 1 - i] = b[count - 1 - i];
  return to;
}

void *memcpy (void *, const void *, size) __attribute__ ((alias ("memmove")));

void *
memset (void *to, int byte, size count)
{
  for (volatile char *a = to; count > 0; count--)
    *a++ = byte;
  return to;
}

/* The integer functions of libgcc, for flags that the compiler has no libgcc for.  They go bit by bit, and `volatile'
   keeps GCC from seeing what the loops compute.  */

#define EACH_BIT(U) for (volatile int i = 0; i < 8 * (int) sizeof (U); i++)
#define TOP(U, x) ((x) >> (8 * sizeof (U) - 1))

#define DEFINE(M, U, S) \
  U __mul##M##3 (U a, U b) { U p = 0; EACH_BIT (U) p += b & 1 ? a : 0, a += a, b >>= 1; return p; } \
  U __udivmod##M##4 (U a, U b, U *rest) \
  { \
    U r = 0; \
    EACH_BIT (U) \
      { \
	int carry = TOP (U, r); \
	r = r + r + TOP (U, a), a += a; \
	if (carry || r >= b) r -= b, a++; \
      } \
    if (rest) *rest = r; \
    return a; \
  } \
  U __udiv##M##3 (U a, U b) { return __udivmod##M##4 (a, b, 0); } \
  U __umod##M##3 (U a, U b) { U r; __udivmod##M##4 (a, b, &r); return r; } \
  S __div##M##3 (S a, S b) { U q = __udiv##M##3 (a < 0 ? -(U) a : a, b < 0 ? -(U) b : b); return (a ^ b) < 0 ? -q : q; } \
  S __mod##M##3 (S a, S b) { U r = __umod##M##3 (a < 0 ? -(U) a : a, b < 0 ? -(U) b : b); return a < 0 ? -r : r; } \
  U __ashl##M##3 (U a, volatile int n) { while (n-- > 0) a += a; return a; } \
  U __lshr##M##3 (U a, volatile int n) { while (n-- > 0) a >>= 1; return a; } \
  S __ashr##M##3 (S a, volatile int n) { while (n-- > 0) a >>= 1; return a; } \
  int __popcount##M##2 (U a) { int n = 0; EACH_BIT (U) n += a & 1, a >>= 1; return n; } \
  int __parity##M##2 (U a) { return __popcount##M##2 (a) & 1; } \
  int __ctz##M##2 (U a) { return __popcount##M##2 (~a & (a - 1)); } \
  int __ffs##M##2 (U a) { return a ? __ctz##M##2 (a) + 1 : 0; } \
  int __clz##M##2 (U a) { int n = 0; EACH_BIT (U) n += !a, a >>= 1; return n; } \
  int __clrsb##M##2 (S a) { return __clz##M##2 (a < 0 ? ~a : a) - 1; } \
  U __bswap##M##2 (U a) { U b = 0; for (volatile unsigned i = 0; i < sizeof a; i++) b = b << 8 | (a & 255), a >>= 8; return b; }

DEFINE (si, unsigned, int)
DEFINE (di, unsigned long long, long long)
#ifdef __SIZEOF_INT128__
DEFINE (ti, unsigned __int128, __int128)
#endif
