/* Statements whose expansion depends on more than their trees.  */
typedef signed char bytes __attribute__ ((vector_size (16)));
typedef int ints __attribute__ ((vector_size (16)));
struct fields { int small : 3; unsigned wide : 20; long rest[12]; };
extern int other (int);
static int counts[64];
static volatile unsigned char flag;

/* Symbols behind a section anchor, a constant in the pool, and a string.  */
const char *symbols (int i, double *d) { counts[i] += flag; *d *= 1.1; return "text"; }

/* The alignment of an argument on the stack is better than its type's.  */
struct many { int i[40]; };
int from_the_stack (struct many m) { return m.i[0] + counts[0]; }

void bit_fields (struct fields *to, struct fields *from, int n) { to->small = n; to->wide += from->small; to[1] = *from; }

/* Each lane goes through a slot of its own.  */
bytes lanes (bytes v) { return v % -128; }
ints select (ints a, ints b) { return (a < b) & __builtin_shuffle (a, b, (ints) { 0, 5, 2, 7 }); }

/* GCC remembers how it last multiplied by this.  */
void steps (unsigned char *p, unsigned char start, int n) { for (int i = 0; i < n; i++) p[i] = start += 254; }

unsigned long atomics (unsigned long *p, unsigned long x)
{
  __atomic_store_n (p, x, __ATOMIC_RELEASE);
  __asm__ volatile ("" : "+r" (x) : : "memory");
  return __atomic_load_n (p, __ATOMIC_SEQ_CST) + x;
}

int overflows (int a, unsigned b) { int r; return __builtin_mul_overflow (a, b, &r) ? -1 : r / 7; }

int table (int x)
{
  switch (x)
    {
    case 1: other (3); break;
    case 2: other (9);
    case 3: return 4;
    case 5: other (1); break;
    case 6: other (8); break;
    case 7: return x * x;
    case 8: flag = 1; break;
    }
  /* What follows a sibling call is dropped.  */
  return other (x);
}

__attribute__ ((cold)) long seldom (long x) { while (flag); return x / 10; }

/* This makes a complex type, whose mode decides between two ways.  */
unsigned __int128 wide_remainder (unsigned __int128 x) { return x % 10; }

/* Variables that share a slot get SSA names that are in no partition.  */
void shared_slots (int n)
{
  if (n) { int a[20]; other ((long) a); }
  else { long b[20]; other ((long) b); }
}
