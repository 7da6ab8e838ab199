/* Integers of any precision that a mode can have.  One class serves for all of GCC's: it keeps its value
   sign-extended to all its words.  A plain integer converts to it with precision 0, which adapts to the
   other operand's.  */
#ifndef WIDE_INT_H
#define WIDE_INT_H

#define __WORDS (MAX (MAX_BITSIZE_MODE_ANY_INT, 128) / 64 + 2)
#define WIDE_INT_MAX_ELTS __WORDS
#define WIDE_INT_MAX_INL_ELTS __WORDS
#define WIDE_INT_MAX_PRECISION (64 * __WORDS)
/* The four words that most ports have are written out, so that the evaluator can keep them in registers.  */
#define __FOR_WORD(N, ...) { const unsigned int i = N; __VA_ARGS__; }
#define __EACH_WORD(...) \
  __FOR_WORD (0, __VA_ARGS__) __FOR_WORD (1, __VA_ARGS__) __FOR_WORD (2, __VA_ARGS__) __FOR_WORD (3, __VA_ARGS__) \
  if (__WORDS > 4) for (unsigned int i = 4; i < __WORDS; i++) { __VA_ARGS__; }

struct wide_int
{
  wide_int () {}
  wide_int (int n) : wide_int ((HOST_WIDE_INT) n) {}
  wide_int (unsigned int n) : wide_int ((HOST_WIDE_INT) n) { is_from_unsigned = true; }
  wide_int (unsigned HOST_WIDE_INT n) { words[0] = n; }
  wide_int (HOST_WIDE_INT n) { __EACH_WORD (words[i] = i ? n >> 63 : n) }
  wide_int (const std::pair<rtx, machine_mode> &constant);

  static wide_int from (const wide_int &n, unsigned int bits, signop sign) { return n.seen_as (sign).cut (bits); }
  static wide_int create (unsigned int bits) { return wide_int (0).cut (bits); }
  static wide_int
  from_array (const HOST_WIDE_INT *from, unsigned int count, unsigned int bits, bool = true)
  {
    wide_int n;
    __EACH_WORD (n.words[i] = i < count ? from[i] : from[count - 1] >> 63)
    return n.cut (bits);
  }

  unsigned int get_precision () const { return precision; }
  const HOST_WIDE_INT *get_val () const { return words; }
  unsigned int get_len () const
  {
    unsigned int n = 1;
    HOST_WIDE_INT below = 0;
    __EACH_WORD (if (words[i] != below >> 63) n = i + 1; below = words[i])
    return n;
  }
  HOST_WIDE_INT sign_mask () const { return words[__WORDS - 1] >> 63; }
  HOST_WIDE_INT elt (unsigned int index) const
  {
    __EACH_WORD (if (i == index) return words[i])
    return sign_mask ();
  }
  HOST_WIDE_INT slow () const { return words[0]; }
  unsigned HOST_WIDE_INT ulow () const { return words[0]; }
  HOST_WIDE_INT to_shwi () const { return words[0]; }
  unsigned HOST_WIDE_INT to_uhwi () const { return seen_as (UNSIGNED).words[0]; }
  wide_int bswap () const { return wi::bswap (*this); }
  bool bit (unsigned int n) const { return elt (n / 64) >> n % 64 & 1; }

  /* All bits from BITS up become FILL, which is 0 or -1.  */
  wide_int
  filled (unsigned int bits, HOST_WIDE_INT fill) const
  {
    wide_int n = *this;
    unsigned HOST_WIDE_INT kept = (1ul << bits % 64) - 1;
    __EACH_WORD (n.words[i] = i > bits / 64 ? fill : i < bits / 64 ? words[i] : (words[i] & kept) | (fill & ~kept))
    return n;
  }

  wide_int
  cut (unsigned int bits) const
  {
    wide_int n = *this;
    if (bits - 1 < 64)
      {
	HOST_WIDE_INT low = (HOST_WIDE_INT) (ulow () << (64 - bits)) >> (64 - bits);
	__EACH_WORD (n.words[i] = i ? low >> 63 : low)
      }
    else if (bits > WIDE_INT_MAX_PRECISION)
      __unsupported ("an integer wider than any integer mode");
    else if (bits)
      n = filled (bits, -bit (bits - 1));
    n.precision = bits;
    return n;
  }

  wide_int seen_as (signop sign) const { return sign == UNSIGNED && precision ? filled (precision, 0) : *this; }

  wide_int operator~ () const { wide_int n = *this; __EACH_WORD (n.words[i] = ~words[i]) return n; }
  wide_int operator- () const { return ~*this + 1; }
#define __ASSIGNS(OP) wide_int &operator OP##= (const wide_int &n) { return *this = *this OP n; }
  __ASSIGNS (+) __ASSIGNS (-) __ASSIGNS (*) __ASSIGNS (&) __ASSIGNS (|) __ASSIGNS (^) __ASSIGNS (<<)

  HOST_WIDE_INT words[__WORDS];
  unsigned int precision;
  bool is_from_unsigned;
};
typedef wide_int wide_int_ref;

/* So wide that nothing overflows it.  */
struct widest_int : wide_int
{
  widest_int () {}
  template <class T> widest_int (const T &n) : wide_int (wide_int (n).cut (WIDE_INT_MAX_PRECISION)) {}
  static widest_int from (const wide_int &n, signop sign) { return n.seen_as (sign); }
};
typedef widest_int offset_int;

template <int N> struct trailing_wide_ints { HOST_WIDE_INT words[N]; };

namespace wi
{
  typedef const wide_int &ref;
  enum overflow_type { OVF_NONE, OVF_UNDERFLOW = -1, OVF_OVERFLOW = 1, OVF_UNKNOWN = 2 };

  inline unsigned int get_precision (ref n) { return n.precision; }
  inline unsigned int common (ref a, ref b) { return a.precision ? a.precision : b.precision; }

  inline wide_int shwi (HOST_WIDE_INT n, unsigned int bits) { return wide_int (n).cut (bits); }
  inline wide_int uhwi (unsigned HOST_WIDE_INT n, unsigned int bits) { return wide_int (n).cut (bits); }
  inline wide_int zero (unsigned int bits) { return shwi (0, bits); }
  inline wide_int one (unsigned int bits) { return shwi (1, bits); }
  inline wide_int minus_one (unsigned int bits) { return shwi (-1, bits); }
  inline wide_int mask (unsigned int width, bool negated, unsigned int bits) { return wide_int (negated - 1).filled (width, -negated).cut (bits); }
  inline wide_int set_bit_in_zero (unsigned int n, unsigned int bits) { return lshift (one (bits), n); }
  inline wide_int set_bit (ref n, unsigned int bit) { return bit_or (n, set_bit_in_zero (bit, n.precision)); }
  inline wide_int min_value (unsigned int bits, signop sign) { return sign == SIGNED ? set_bit_in_zero (bits - 1, bits) : zero (bits); }
  inline wide_int max_value (unsigned int bits, signop sign) { return ~min_value (bits, sign); }
  inline wide_int
  shifted_mask (unsigned int start, unsigned int width, bool negated, unsigned int bits)
  {
    return bit_xor (lshift (mask (width, false, bits), start), -negated);
  }

#define __BITWISE(NAME, OP) \
  inline wide_int NAME (ref a, ref b) { wide_int n; __EACH_WORD (n.words[i] = a.words[i] OP b.words[i]) return n.cut (common (a, b)); }
  __BITWISE (bit_and, &) __BITWISE (bit_or, |) __BITWISE (bit_xor, ^) __BITWISE (bit_and_not, & ~)
  inline wide_int bit_not (ref n) { return ~n; }
  inline wide_int neg (ref n) { return -n; }
  inline bool neg_p (ref n, signop sign = SIGNED) { return sign == SIGNED && n.sign_mask (); }
  inline wide_int abs (ref n) { return neg_p (n) ? -n : n; }
  inline wide_int sext (ref n, unsigned int bits) { return n.cut (bits).cut (n.precision); }
  inline wide_int zext (ref n, unsigned int bits) { return n.filled (bits, 0).cut (n.precision); }
  inline wide_int ext (ref n, unsigned int bits, signop sign) { return sign == SIGNED ? sext (n, bits) : zext (n, bits); }
  inline bool fits_shwi_p (ref n) { return n.get_len () == 1; }
  inline bool fits_uhwi_p (ref n) { return eq_p (n.seen_as (UNSIGNED).cut (0), n.to_uhwi ()); }

  inline wide_int
  add (ref a, ref b)
  {
    wide_int n;
    bool carry = false;
    __EACH_WORD (unsigned HOST_WIDE_INT first = a.words[i], sum = first + b.words[i] + carry;
		 carry = (sum < first) | (carry & (sum == first));
		 n.words[i] = sum)
    return n.cut (common (a, b));
  }
  inline wide_int sub (ref a, ref b) { return ~add (~a, b); }

  inline wide_int
  mul (ref a, ref b)
  {
    if (common (a, b) - 1 < 64)
      return uhwi (a.ulow () * b.ulow (), common (a, b));
    wide_int n;
    unsigned int *to = (unsigned int *) n.words;
    const unsigned int *x = (const unsigned int *) a.words, *y = (const unsigned int *) b.words;
    for (int i = 0; i < 2 * __WORDS; i++)
      for (unsigned HOST_WIDE_INT j = 0, carry = 0; x[i] && i + j < 2 * __WORDS; j++, carry >>= 32)
	to[i + j] = carry += to[i + j] + (unsigned HOST_WIDE_INT) x[i] * y[j];
    return n.cut (common (a, b));
  }

  /* An operand as a number, with no precision to limit what is computed from it.  */
  inline wide_int exact (ref n, unsigned int bits, signop sign) { return n.cut (bits).seen_as (sign).cut (0); }
  inline wide_int
  noting_overflow (ref value, unsigned int bits, signop sign, overflow_type *overflow)
  {
    if (overflow)
      *overflow = eq_p (exact (value, bits, sign), value) ? OVF_NONE : neg_p (value) ? OVF_UNDERFLOW : OVF_OVERFLOW;
    return value.cut (bits);
  }
#define __CHECKED(NAME) \
  inline wide_int NAME (ref a, ref b, signop sign, overflow_type *overflow) \
  { int bits = common (a, b); return noting_overflow (NAME (exact (a, bits, sign), exact (b, bits, sign)), bits, sign, overflow); }
  __CHECKED (add) __CHECKED (sub) __CHECKED (mul)
  inline wide_int
  mul_high (ref a, ref b, signop sign)
  {
    int bits = common (a, b);
    return arshift (mul (exact (a, bits, sign), exact (b, bits, sign)), bits).cut (bits);
  }

  inline wide_int
  div_trunc (ref a, ref b, signop sign, overflow_type *overflow = NULL)
  {
    int bits = common (a, b);
    wide_int x = exact (a, bits, sign), y = exact (b, bits, sign), quotient;
    if (eq_p (y, 0))
      return overflow && (*overflow = OVF_OVERFLOW), a.cut (bits);
    wide_int rest = abs (x), divisor = abs (y);
    if (eq_p (lrshift (bit_or (rest, divisor), 128), 0))
      __divide (rest.words, divisor.words, quotient.words);
    else
      for (int by = clz (divisor.cut (bits + 1)) - clz (rest.cut (bits + 1)); by >= 0; by--)
	if (ges_p (rest, lshift (divisor, by)))
	  {
	    rest = sub (rest, lshift (divisor, by));
	    quotient.words[by / 64] |= 1ul << by % 64;
	  }
    return noting_overflow (neg_p (x) != neg_p (y) ? -quotient : quotient, bits, sign, overflow);
  }
  inline wide_int
  mod_trunc (ref a, ref b, signop sign, overflow_type *overflow = NULL)
  {
    wide_int quotient = div_trunc (a, b, sign, overflow);
    return eq_p (b, 0) ? zero (quotient.precision) : sub (a, mul (quotient, b));
  }
  inline wide_int
  div_floor (ref a, ref b, signop sign, overflow_type *overflow = NULL)
  {
    return sub (div_trunc (a, b, sign, overflow), ne_p (mod_trunc (a, b, sign), 0) && neg_p (a, sign) != neg_p (b, sign));
  }
  inline wide_int
  div_ceil (ref a, ref b, signop sign, overflow_type *overflow = NULL)
  {
    return add (div_floor (a, b, sign, overflow), ne_p (mod_trunc (a, b, sign), 0));
  }
  inline wide_int mod_floor (ref a, ref b, signop sign, overflow_type *overflow = NULL) { return sub (a, mul (div_floor (a, b, sign, overflow), b)); }
  inline wide_int mod_ceil (ref a, ref b, signop sign, overflow_type *overflow = NULL) { return sub (a, mul (div_ceil (a, b, sign, overflow), b)); }
  /* A half goes away from zero.  */
  inline wide_int
  div_round (ref a, ref b, signop sign, overflow_type *overflow = NULL)
  {
    int bits = common (a, b);
    wide_int quotient = div_trunc (a, b, sign, overflow), rest = abs (exact (mod_trunc (a, b, sign), bits, sign));
    bool goes_on = ne_p (rest, 0) && ges_p (add (rest, rest), abs (exact (b, bits, sign)));
    return goes_on ? add (quotient, neg_p (a, sign) != neg_p (b, sign) ? -1 : 1) : quotient;
  }
  inline wide_int mod_round (ref a, ref b, signop sign, overflow_type *overflow = NULL) { return sub (a, mul (div_round (a, b, sign, overflow), b)); }
  inline wide_int divmod_trunc (ref a, ref b, signop sign, wide_int *rest) { return *rest = mod_trunc (a, b, sign), div_trunc (a, b, sign); }
  inline bool multiple_of_p (ref a, ref b, signop sign) { return eq_p (mod_trunc (a, b, sign), 0); }
  inline bool multiple_of_p (ref a, ref b, signop sign, wide_int *factor) { return multiple_of_p (a, b, sign) && (*factor = div_trunc (a, b, sign), true); }
  inline wide_int neg (ref n, overflow_type *overflow) { return sub (zero (n.precision), n, SIGNED, overflow); }
  inline wide_int udiv_trunc (ref a, ref b) { return div_trunc (a, b, UNSIGNED); }
  inline wide_int sdiv_trunc (ref a, ref b) { return div_trunc (a, b, SIGNED); }
  inline wide_int umod_trunc (ref a, ref b) { return mod_trunc (a, b, UNSIGNED); }
  inline wide_int smod_trunc (ref a, ref b) { return mod_trunc (a, b, SIGNED); }

  /* The inverse of A modulo B.  */
  inline wide_int
  mod_inv (ref a, ref b)
  {
    wide_int r0 = b, r1 = umod_trunc (a, b), t0 = zero (b.precision), t1 = one (b.precision);
    while (ne_p (r1, 0))
      {
	wide_int quotient = udiv_trunc (r0, r1);
	std::swap (r0 = sub (r0, mul (quotient, r1)), r1);
	std::swap (t0 = sub (t0, mul (quotient, t1)), t1);
      }
    return neg_p (t0) ? add (t0, b) : t0;
  }

  /* The 64 bits from START on, which may be negative.  */
  inline unsigned HOST_WIDE_INT
  window (ref n, HOST_WIDE_INT start)
  {
    unsigned HOST_WIDE_INT low = start < 0 ? 0 : n.elt (start >> 6), high = start < -64 ? 0 : n.elt ((start >> 6) + 1);
    return start & 63 ? low >> (start & 63) | high << (-start & 63) : low;
  }
  inline wide_int
  moved (ref n, ref count, int direction, signop sign)
  {
    HOST_WIDE_INT by = fits_uhwi_p (count) ? MIN (count.to_uhwi (), WIDE_INT_MAX_PRECISION) : WIDE_INT_MAX_PRECISION;
    wide_int from = n.seen_as (sign), to;
    if (n.precision - 1 < 64 && by < 64)
      return uhwi (direction < 0 ? from.ulow () << by : window (from, by), n.precision);
    __EACH_WORD (to.words[i] = window (from, 64 * (int) i + direction * by))
    return to.cut (n.precision);
  }
  inline wide_int lshift (ref n, ref count) { return moved (n, count, -1, SIGNED); }
  inline wide_int rshift (ref n, ref count, signop sign) { return moved (n, count, 1, sign); }
  inline wide_int lrshift (ref n, ref count) { return rshift (n, count, UNSIGNED); }
  inline wide_int arshift (ref n, ref count) { return rshift (n, count, SIGNED); }
  inline wide_int
  insert (ref n, ref part, unsigned int start, unsigned int width)
  {
    wide_int field = shifted_mask (start, width, false, n.precision);
    return bit_or (bit_and_not (n, field), bit_and (lshift (wide_int::from (part, n.precision, UNSIGNED), start), field));
  }
  inline unsigned HOST_WIDE_INT extract_uhwi (ref n, unsigned int start, unsigned int width) { return zext_hwi (window (n, start), width); }

  inline int
  cmp (ref a, ref b, signop sign)
  {
    unsigned int spare = 64 - common (a, b);
    if (spare < 64)
      {
	/* The top bit is turned over so that one comparison serves for either sign.  */
	unsigned HOST_WIDE_INT top = sign == SIGNED ? 1ul << 63 : 0, first = a.ulow () << spare ^ top, second = b.ulow () << spare ^ top;
	return first < second ? -1 : first > second;
      }
    wide_int x = a.cut (common (a, b)).seen_as (sign), y = b.cut (common (a, b)).seen_as (sign);
    if (x.sign_mask () != y.sign_mask ())
      return x.sign_mask () ? -1 : 1;
    __EACH_WORD (unsigned HOST_WIDE_INT first = x.words[__WORDS - 1 - i], second = y.words[__WORDS - 1 - i];
		 if (first != second) return first < second ? -1 : 1)
    return 0;
  }
  inline int cmps (ref a, ref b) { return cmp (a, b, SIGNED); }
  inline int cmpu (ref a, ref b) { return cmp (a, b, UNSIGNED); }
  inline bool eq_p (ref a, ref b) { return cmp (a, b, SIGNED) == 0; }
  inline bool ne_p (ref a, ref b) { return !eq_p (a, b); }
  /* A plain integer keeps its size beside an operand that is too narrow for it, such as the count of a shift.
     In an unsigned comparison an optimized GCC grants that only to one that cannot be negative.  */
  inline int
  order (ref a, ref b, signop sign)
  {
    bool is_plain = !b.precision && a.precision < 32 && (sign == SIGNED ? !b.sign_mask () : b.is_from_unsigned);
    return is_plain ? cmp (a.seen_as (sign).cut (0), b, SIGNED) : cmp (a, b, sign);
  }
#define __ORDER(NAME, OP) \
  inline bool NAME##_p (ref a, ref b, signop sign) { return order (a, b, sign) OP 0; } \
  inline bool NAME##s_p (ref a, ref b) { return order (a, b, SIGNED) OP 0; } \
  inline bool NAME##u_p (ref a, ref b) { return order (a, b, UNSIGNED) OP 0; }
  __ORDER (lt, <) __ORDER (le, <=) __ORDER (gt, >) __ORDER (ge, >=)
  inline wide_int min (ref a, ref b, signop sign) { return (lt_p (a, b, sign) ? a : b).cut (common (a, b)); }
  inline wide_int max (ref a, ref b, signop sign) { return (gt_p (a, b, sign) ? a : b).cut (common (a, b)); }
  inline wide_int smin (ref a, ref b) { return (lts_p (a, b) ? a : b).cut (common (a, b)); }
  inline wide_int smax (ref a, ref b) { return (gts_p (a, b) ? a : b).cut (common (a, b)); }
  inline wide_int umin (ref a, ref b) { return (ltu_p (a, b) ? a : b).cut (common (a, b)); }
  inline wide_int umax (ref a, ref b) { return (gtu_p (a, b) ? a : b).cut (common (a, b)); }

  inline int popcount (ref n) { wide_int u = n.seen_as (UNSIGNED); int count = 0; __EACH_WORD (count += popcount_hwi (u.words[i])) return count; }
  inline int ctz (ref n) { __EACH_WORD (if (n.words[i]) return 64 * i + ctz_hwi (n.words[i])) return n.precision; }
  inline int
  clz (ref n)
  {
    wide_int bits = n.seen_as (UNSIGNED);
    for (int i = __WORDS - 1; i >= 0; i--)
      if (bits.words[i])
	return (int) n.precision - 64 * i - 64 + clz_hwi (bits.words[i]);
    return n.precision;
  }
  inline int clrsb (ref n) { return clz (neg_p (n) ? ~n : n) - 1; }
  inline int parity (ref n) { return popcount (n) & 1; }
  inline wide_int lrotate (ref n, ref count) { int by = count.to_uhwi () % n.precision; return bit_or (lshift (n, by), lrshift (n, n.precision - by)); }
  inline wide_int rrotate (ref n, ref count) { return lrotate (n, n.precision - (unsigned int) (count.to_uhwi () % n.precision)); }
  inline wide_int
  bswap (ref n)
  {
    wide_int swapped = n;
    std::reverse ((char *) swapped.words, (char *) swapped.words + n.precision / 8);
    return swapped.cut (n.precision);
  }
  inline wide_int
  from_buffer (const unsigned char *bytes, unsigned int count)
  {
    wide_int n;
    for (unsigned int i = 0; i < count; i++)
      ((unsigned char *) n.words)[i] = bytes[__is_big_endian () ? count - 1 - i : i];
    return n.cut (8 * count);
  }
  inline int ffs (ref n) { return eq_p (n, 0) ? 0 : ctz (n) + 1; }
  inline int floor_log2 (ref n) { return (int) n.precision - 1 - clz (n); }
  inline int exact_log2 (ref n) { return popcount (n) == 1 ? ctz (n) : -1; }
  inline bool only_sign_bit_p (ref n, unsigned int bits) { return ctz (n) + 1 == (int) bits; }
  inline bool only_sign_bit_p (ref n) { return exact_log2 (n) == (int) n.precision - 1; }
  inline bool only_sign_bit_p (ref n, unsigned int bits) { return only_sign_bit_p (n.cut (bits)); }
  inline unsigned int min_precision (ref n, signop sign) { return floor_log2 (neg_p (n, sign) ? ~n : n) + 1 + (sign == SIGNED); }
}

#define __WIDE_OPERATOR(OP, NAME) inline auto operator OP (const wide_int &a, const wide_int &b) { return wi::NAME (a, b); }
__WIDE_OPERATOR (+, add) __WIDE_OPERATOR (-, sub) __WIDE_OPERATOR (*, mul) __WIDE_OPERATOR (&, bit_and)
__WIDE_OPERATOR (|, bit_or) __WIDE_OPERATOR (^, bit_xor) __WIDE_OPERATOR (<<, lshift) __WIDE_OPERATOR (>>, arshift)
__WIDE_OPERATOR (==, eq_p) __WIDE_OPERATOR (!=, ne_p) __WIDE_OPERATOR (<, lts_p) __WIDE_OPERATOR (<=, les_p)
__WIDE_OPERATOR (>, gts_p) __WIDE_OPERATOR (>=, ges_p)

/* GCC prints in hexadecimal what does not fit a word.  */
inline void
print_decs (const wide_int &n, FILE *file)
{
  wide_int bits = n.seen_as (UNSIGNED);
  int i = bits.get_len () - 1;
  if (wi::fits_shwi_p (n))
    return (void) fprintf (file, "%ld", n.to_shwi ());
  i -= bits.words[i] == 0;
  fprintf (file, "0x%lx", bits.words[i]);
  while (i--)
    fprintf (file, "%016lx", bits.words[i]);
}

#endif
