/* Stands in for GCC's system.h, and so for the C and C++ libraries.  The functions that are only declared
   here are written in Rust.  */
#ifndef GCC_SYSTEM_H
#define GCC_SYSTEM_H

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long int64_t, ssize_t, ptrdiff_t, intptr_t, intmax_t, time_t, off_t;
typedef unsigned long uint64_t, size_t, uintptr_t, uintmax_t;
typedef unsigned int hashval_t;
struct FILE;
struct obstack { char unused; };

#define NULL nullptr
#define TRUE true
#define FALSE false
#define EOF (-1)
#define CHAR_BIT 8
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#define LONG_MAX 9223372036854775807l
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX (~0ul)
#define INT8_MAX 127
#define INT8_MIN (-128)
#define UINT8_MAX UCHAR_MAX
#define INT16_MAX SHRT_MAX
#define INT16_MIN (-32768)
#define UINT16_MAX USHRT_MAX
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX LONG_MAX
#define INT64_MIN LONG_MIN
#define UINT64_MAX ULONG_MAX
#define SIZE_MAX ULONG_MAX
#define INT64_C(N) N##l
#define UINT64_C(N) N##ul
#define PRId64 "ld"
#define PRIi64 "li"
#define PRIu64 "lu"
#define PRIx64 "lx"
#define PRIX64 "lX"

#define ALWAYS_INLINE inline
#define WARN_UNUSED_RESULT
#define DEBUG_FUNCTION
#define DEBUG_VARIABLE
#define BOOL_BITFIELD unsigned int
#define GCC_DIAGNOSTIC_PUSH_IGNORED(WARNING)
#define GCC_DIAGNOSTIC_POP
#define STATIC_ASSERT(X) static_assert (X, "")
#define STATIC_CONSTANT_P(X) false
#define LIKELY(X) (X)
#define UNLIKELY(X) (X)
#define gcc_fallthrough()
#define _(TEXT) TEXT
#define N_(TEXT) TEXT
#define G_(TEXT) TEXT

#define MIN(A, B) ((A) < (B) ? (A) : (B))
#define MAX(A, B) ((A) > (B) ? (A) : (B))
#define CEIL(A, B) (((A) + (B) - 1) / (B))
#define ROUND_DOWN(A, B) ((A) & ~((B) - 1))
#define ROUND_UP(A, B) ROUND_DOWN ((A) + (B) - 1, B)
#define IN_RANGE(X, LOW, HIGH) ((uint64_t) (X) - (uint64_t) (LOW) <= (uint64_t) (HIGH) - (uint64_t) (LOW))
#define TEST_BIT(WORD, BIT) (((WORD) >> (BIT)) & 1)
#define ARRAY_SIZE(ARRAY) (sizeof (ARRAY) / sizeof ((ARRAY)[0]))
#define INTTYPE_SIGNED(T) ((T) -1 < (T) 0)
#define INTTYPE_MINIMUM(T) ((T) (INTTYPE_SIGNED (T) ? 1ul << (8 * sizeof (T) - 1) : 0))
#define INTTYPE_MAXIMUM(T) ((T) ~INTTYPE_MINIMUM (T))
#define offsetof(T, MEMBER) ((size_t) &((T *) 0)->MEMBER)
#define CONST_CAST2(TO, FROM, X) ((TO) (X))
#define CONST_CAST(T, X) ((T) (X))
#define CONST_CAST_TREE(X) ((tree) (X))
#define CONST_CAST_GIMPLE(X) ((gimple *) (X))
#define CONST_CAST_BB(X) ((basic_block) (X))
#define CONST_CAST_RTX(X) ((rtx) (X))
#define CONST_CAST_RTX_INSN(X) ((rtx_insn *) (X))

/* The loop tells the optimizer that the call does not return.  */
inline void __fail (const char *why) { for (;;) __abort (why); }
#define gcc_assert(X) ((X) ? (void) 0 : __fail ("the assertion `" #X "` fails"))
#define gcc_unreachable() __fail ("gcc_unreachable is reached")
#define abort() __fail ("abort is called")
#if CHECKING_P
#define gcc_checking_assert(X) gcc_assert (X)
#else
#define gcc_checking_assert(X) ((void) 0)
#endif

/* What `...` takes is an array of words.  */
typedef long *va_list;
#define va_start(LIST, LAST) ((LIST) = __variadic_arguments)
#define va_arg(LIST, T) ((T) *(LIST)++)
#define va_copy(TO, FROM) ((TO) = (FROM))
#define va_end(LIST) ((void) 0)

#define ISDIGIT(C) IN_RANGE ((char) (C), '0', '9')
#define ISUPPER(C) IN_RANGE ((char) (C), 'A', 'Z')
#define ISLOWER(C) IN_RANGE ((char) (C), 'a', 'z')
inline bool ISALPHA (char c) { return ISUPPER (c) || ISLOWER (c); }
inline bool ISALNUM (char c) { return ISALPHA (c) || ISDIGIT (c); }
inline bool ISSPACE (char c) { return c == ' ' || IN_RANGE (c, '\t', '\r'); }
inline char TOUPPER (char c) { return ISLOWER (c) ? c - 'a' + 'A' : c; }
inline char TOLOWER (char c) { return ISUPPER (c) ? c - 'A' + 'a' : c; }

/* Memory is zeroed, and is freed when the query ends.  */
inline void *xmalloc (size_t size) { return __allocate (size); }
inline void *xcalloc (size_t count, size_t size) { return __allocate (count * size); }
inline void free (void *) {}
inline void ggc_free (void *) {}
#define alloca(SIZE) __allocate (SIZE)
#define XNEWVEC(T, COUNT) ((T *) __allocate (sizeof (T) * (COUNT)))
#define XCNEWVEC XNEWVEC
#define XALLOCAVEC XNEWVEC
#define XNEW(T) XNEWVEC (T, 1)
#define XCNEW XNEW
#define XALLOCA XNEW
#define XDELETE(P) ((void) (P))
#define XDELETEVEC XDELETE
template <class T> T *ggc_alloc () { return XNEW (T); }
template <class T> T *ggc_vec_alloc (size_t count) { return XNEWVEC (T, count); }
template <class T> T *ggc_cleared_alloc () { return XNEW (T); }

inline void *memmove (void *to, const void *from, size_t size) { return memcpy (to, from, size); }
inline char *strcpy (char *to, const char *from) { return (char *) memcpy (to, from, strlen (from) + 1); }
inline char *stpcpy (char *to, const char *from) { return strcpy (to, from) + strlen (from); }
inline char *strcat (char *to, const char *from) { strcpy (to + strlen (to), from); return to; }
inline char *xstrdup (const char *text) { return strcpy (XNEWVEC (char, strlen (text) + 1), text); }
inline const char *ggc_strdup (const char *text) { return xstrdup (text); }
inline const char *ggc_alloc_string (const char *text, int length) { return length < 0 ? xstrdup (text) : (char *) memcpy (XNEWVEC (char, length + 1), text, length); }
#define ASTRDUP xstrdup

inline int
memcmp (const void *a, const void *b, size_t size)
{
  for (size_t i = 0; i < size; i++)
    if (int difference = ((const uint8_t *) a)[i] - ((const uint8_t *) b)[i])
      return difference;
  return 0;
}

inline int
strncmp (const char *a, const char *b, size_t size)
{
  for (; size && *a && *a == *b; size--)
    a++, b++;
  return size ? (uint8_t) *a - (uint8_t) *b : 0;
}

inline int strcmp (const char *a, const char *b) { return strncmp (a, b, SIZE_MAX); }
inline size_t strnlen (const char *text, size_t most) { size_t n = 0; while (n < most && text[n]) n++; return n; }
inline bool startswith (const char *text, const char *start) { return !strncmp (text, start, strlen (start)); }

inline char *
strchr (const char *text, int c)
{
  for (; *text != (char) c; text++)
    if (!*text)
      return NULL;
  return (char *) text;
}

inline char *
strstr (const char *text, const char *part)
{
  for (; !startswith (text, part); text++)
    if (!*text)
      return NULL;
  return (char *) text;
}

inline unsigned long
strtoul (const char *text, char **end, int base)
{
  if (base != 10)
    __unsupported ("strtoul in another base than 10");
  unsigned long value = 0;
  for (; ISDIGIT (*text); text++)
    value = value * 10 + (*text - '0');
  if (end)
    *end = (char *) text;
  return value;
}

inline int atoi (const char *text) { return *text == '-' ? -strtoul (text + 1, NULL, 10) : strtoul (text, NULL, 10); }

inline int snprintf (char *to, size_t room, const char *format, ...) { return vsnprintf (to, room, format, __variadic_arguments); }
inline int sprintf (char *to, const char *format, ...) { return vsnprintf (to, SIZE_MAX, format, __variadic_arguments); }
inline int fprintf (FILE *file, const char *format, ...) { return vfprintf (file, format, __variadic_arguments); }
inline int putc (int c, FILE *file) { return fputc (c, file); }

inline char *
xasprintf (const char *format, ...)
{
  char *text = XNEWVEC (char, vsnprintf (NULL, 0, format, __variadic_arguments) + 1);
  vsnprintf (text, SIZE_MAX, format, __variadic_arguments);
  return text;
}

inline size_t
fwrite (const void *bytes, size_t size, size_t count, FILE *file)
{
  for (size_t i = 0; i < size * count; i++)
    fputc (((const char *) bytes)[i], file);
  return count;
}

inline void *
bsearch (const void *key, const void *base, size_t count, size_t size, int (*compare) (const void *, const void *))
{
  for (size_t low = 0; low < count;)
    {
      size_t middle = (low + count) / 2;
      int order = compare (key, (const char *) base + middle * size);
      if (order == 0)
	return (char *) base + middle * size;
      (order < 0 ? count : low) = middle + (order > 0);
    }
  return NULL;
}

inline int abs (int x) { return x < 0 ? -x : x; }
inline long abs (long x) { return x < 0 ? -x : x; }
inline long labs (long x) { return abs (x); }

namespace std
{
  using ::abs;
  template <class T> T &&move (T &x) { return static_cast<T &&> (x); }
  template <class T> void swap (T &a, T &b) { T old = a; a = b; b = old; }
  template <class T> void reverse (T first, T end) { while (first != end && first != --end) swap (*first++, *end); }
  template <class T> T min (const T &a, const T &b) { return b < a ? b : a; }
  template <class T> T max (const T &a, const T &b) { return a < b ? b : a; }

  template <bool, class T = void> struct enable_if {};
  template <class T> struct enable_if<true, T> { typedef T type; };
  template <class A, class B> struct is_same { static const bool value = false; };
  template <class A> struct is_same<A, A> { static const bool value = true; };

  template <class A, class B>
  struct pair
  {
    pair () {}
    pair (const A &a, const B &b) : first (a), second (b) {}
    template <class C, class D> pair (const pair<C, D> &other) : first (other.first), second (other.second) {}
    A first;
    B second;
  };
  template <class A, class B> pair<A, B> make_pair (A a, B b) { return pair<A, B> (a, b); }

  template <class T>
  struct initializer_list
  {
    initializer_list (const T *first, size_t count) : m_first (first), m_count (count) {}
    const T *begin () const { return m_first; }
    const T *end () const { return m_first + m_count; }
    size_t size () const { return m_count; }
    const T *m_first;
    size_t m_count;
  };
}

#include "hwint.h"

inline int clz_hwi (unsigned HOST_WIDE_INT x) { return __leading_zeros (x); }
inline int ctz_hwi (unsigned HOST_WIDE_INT x) { return __trailing_zeros (x); }
/* Not a native function, so that conditions which count the bits of an option can be folded.  */
inline int
popcount_hwi (unsigned HOST_WIDE_INT x)
{
  x -= x >> 1 & 0x5555555555555555ul;
  x = (x & 0x3333333333333333ul) + (x >> 2 & 0x3333333333333333ul);
  return ((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0ful) * 0x0101010101010101ul >> 56;
}
inline int ffs_hwi (unsigned HOST_WIDE_INT x) { return x ? ctz_hwi (x) + 1 : 0; }
inline int floor_log2 (unsigned HOST_WIDE_INT x) { return 63 - clz_hwi (x); }
inline int ceil_log2 (unsigned HOST_WIDE_INT x) { return x ? floor_log2 (x - 1) + 1 : 0; }
inline int exact_log2 (unsigned HOST_WIDE_INT x) { return x && !(x & (x - 1)) ? ctz_hwi (x) : -1; }

/* The tree has two forms of this, and the one for a host compiler other than GCC overflows.  */
inline HOST_WIDE_INT
sext_hwi (HOST_WIDE_INT x, unsigned int bits)
{
  return (HOST_WIDE_INT) ((unsigned HOST_WIDE_INT) x << (64 - bits)) >> (64 - bits);
}

#define __builtin_popcount(X) popcount_hwi ((unsigned int) (X))
#define __builtin_popcountll popcount_hwi
#define __builtin_clz(X) (clz_hwi ((unsigned int) (X)) - 32)
#define __builtin_clzll clz_hwi
#define __builtin_ctz(X) ctz_hwi ((unsigned int) (X))
#define __builtin_ctzll ctz_hwi

#endif
