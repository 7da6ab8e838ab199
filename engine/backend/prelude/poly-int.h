/* Integers of the form a + b * x, for an x >= 0 that is known only when the compiled program runs.  Every
   function takes plain integers too.  */
#ifndef HAVE_POLY_INT_H
#define HAVE_POLY_INT_H

#if NUM_POLY_INT_COEFFS > 2
#error a port with more than two coefficients in a poly_int is not supported
#endif

template <unsigned int N, class C> struct poly_int;
template <unsigned int N, class C> using poly_int_pod = poly_int<N, C>;
template <class C> using __poly = poly_int<NUM_POLY_INT_COEFFS, C>;
template <class C> using __integer_class = __poly<C>;

template <class T, class R = T> struct if_poly {};
template <unsigned int N, class C, class R> struct if_poly<poly_int<N, C>, R> { typedef R type; };
template <class T, class R = T> struct if_nonpoly { typedef R type; };
template <unsigned int N, class C, class R> struct if_nonpoly<poly_int<N, C>, R> {};

/* What a coefficient can be made from.  */
template <class T, class = decltype (T () * 1)> using __number = typename if_nonpoly<T>::type;

/* The constant part, and the factor of x.  */
template <class T> T __a (const T &n) { return n; }
template <class T> int __b (const T &) { return 0; }
template <unsigned int N, class C> C __a (const poly_int<N, C> &n) { return n.coeffs[0]; }
#if NUM_POLY_INT_COEFFS == 2
template <unsigned int N, class C> C __b (const poly_int<N, C> &n) { return n.coeffs[1]; }
#define __BOTH(FIRST, JOIN, SECOND) (FIRST) JOIN (SECOND)
#else
#define __BOTH(FIRST, JOIN, SECOND) (FIRST)
#endif
#define __THEN ,

template <unsigned int N, class C>
struct poly_int
{
  poly_int () {}
  template <class D> poly_int (const poly_int<N, D> &n) { __BOTH (coeffs[0] = n.coeffs[0], __THEN, coeffs[1] = n.coeffs[1]); }
  template <class A, class = __number<A>> poly_int (const A &a) { coeffs[0] = a; }
  template <class A, class B> poly_int (const A &a, const B &b) { __BOTH (coeffs[0] = a, __THEN, coeffs[1] = b); }

  template <class T> poly_int &operator+= (const T &n) { return *this = *this + n; }
  template <class T> poly_int &operator-= (const T &n) { return *this = *this - n; }
  template <class T> poly_int &operator*= (const T &n) { return *this = *this * n; }
  poly_int &operator<<= (unsigned int n) { return *this = *this << n; }

  bool is_constant () const { return __b (*this) == 0; }
  template <class T> bool is_constant (T *to) const { return is_constant () && (*to = coeffs[0], true); }
  C to_constant () const { gcc_checking_assert (is_constant ()); return coeffs[0]; }
#if NUM_POLY_INT_COEFFS == 1
  operator C () const { return coeffs[0]; }
#endif

  /* For wide coefficients.  */
  template <class D> static poly_int from (const poly_int<N, D> &n, unsigned int bits, signop sign)
  { return __BOTH (poly_int (C::from (__a (n), bits, sign)), +, poly_int (0, C::from (__b (n), bits, sign))); }
  template <class D> static poly_int from (const poly_int<N, D> &n, signop sign)
  { return __BOTH (poly_int (C::from (__a (n), sign)), +, poly_int (0, C::from (__b (n), sign))); }
  poly_int<N, HOST_WIDE_INT> force_shwi () const { return { __a (*this).to_shwi (), wide_int (__b (*this)).to_shwi () }; }
  poly_int<N, unsigned HOST_WIDE_INT> force_uhwi () const { return { __a (*this).to_uhwi (), wide_int (__b (*this)).to_uhwi () }; }
  bool to_shwi (poly_int<N, HOST_WIDE_INT> *to) const
  { return wi::fits_shwi_p (__a (*this)) && wi::fits_shwi_p (__b (*this)) && (*to = force_shwi (), true); }

  C coeffs[N];
};

/* Arithmetic is done in at least a HOST_WIDE_INT.  */
template <class A, class B> auto __poly_of (const A &a, const B &b) { return __poly<A> (a, b); }
#define __WIDE(X) ((X) + (HOST_WIDE_INT) 0)
#define __EACH(OP, P, Q) __poly_of (__WIDE (__a (P)) OP __a (Q), __WIDE (__b (P)) OP __b (Q))
#define __OPERATOR(OP) \
  template <unsigned int N, class C, class T> auto operator OP (const poly_int<N, C> &p, const T &q) { return __EACH (OP, p, q); } \
  template <unsigned int N, class C, class T, class = __number<T>> auto operator OP (const T &p, const poly_int<N, C> &q) { return __EACH (OP, p, q); }
__OPERATOR (+)
__OPERATOR (-)
template <unsigned int N, class C, class T, class = __number<T>>
auto operator* (const poly_int<N, C> &p, const T &n) { return __poly_of (__WIDE (__a (p)) * n, __WIDE (__b (p)) * n); }
template <unsigned int N, class C, class T, class = __number<T>> auto operator* (const T &n, const poly_int<N, C> &p) { return p * n; }
template <unsigned int N, class C> auto operator<< (const poly_int<N, C> &p, int n) { return __poly_of (__WIDE (__a (p)) << n, __WIDE (__b (p)) << n); }
template <unsigned int N, class C> auto operator- (const poly_int<N, C> &p) { return 0 - p; }
template <unsigned int N, class C> auto operator~ (const poly_int<N, C> &p) { return -1 - p; }

namespace wi
{
#define __POLY_ARITHMETIC(NAME) \
  template <unsigned int N, class C> __poly<wide_int> NAME (ref p, const poly_int<N, C> &q) { return { NAME (p, __a (q)), NAME (zero (p.precision), __b (q)) }; } \
  template <unsigned int N, class Q> __poly<wide_int> NAME (const poly_int<N, wide_int> &p, const Q &q) { return { NAME (__a (p), __a (q)), NAME (__b (p), __b (q)) }; }
  __POLY_ARITHMETIC (add)
  __POLY_ARITHMETIC (sub)
  template <class P, class Q, class Operation>
  __poly<wide_int>
  __both_checked (const P &p, const Q &q, ref second, signop sign, overflow_type *overflow, Operation operation)
  {
    overflow_type later;
    __poly<wide_int> result (operation (__a (p), __a (q), sign, overflow), operation (wide_int (__b (p)).cut (__a (p).precision), second, sign, &later));
    *overflow = *overflow ? *overflow : later;
    return result;
  }
#define __POLY_CHECKED(NAME, SECOND) \
  template <class Q> __poly<wide_int> NAME (const poly_int<NUM_POLY_INT_COEFFS, wide_int> &p, const Q &q, signop sign, overflow_type *overflow) \
  { return __both_checked (p, q, SECOND (q), sign, overflow, [] (ref a, ref b, signop sign, overflow_type *overflow) { return NAME (a, b, sign, overflow); }); }
  __POLY_CHECKED (add, __b)
  __POLY_CHECKED (sub, __b)
  __POLY_CHECKED (mul, __a)
  inline __poly<wide_int> neg (const __poly<wide_int> &p, overflow_type *overflow) { return mul (p, minus_one (__a (p).precision), SIGNED, overflow); }
  template <unsigned int N, class C> __poly<C> sext (const poly_int<N, C> &p, unsigned int bits) { return { sext (__a (p), bits), sext (__b (p), bits) }; }
  template <unsigned int N, class C> __poly<wide_int> shwi (const poly_int<N, C> &p, unsigned int bits) { return { shwi (__a (p), bits), shwi (__b (p), bits) }; }
}

#define __TWO template <class P, class Q>
#define __THREE template <class P, class Q, class R>
#define __FOUR template <class P, class Q, class R, class S>

/* "Maybe" holds for some x, and "known" for all.  */
__TWO bool maybe_ne (const P &p, const Q &q) { return __BOTH (__a (p) != __a (q), ||, __b (p) != __b (q)); }
__TWO bool maybe_lt (const P &p, const Q &q) { return __BOTH (__a (p) < __a (q), ||, __b (p) < __b (q)); }
__TWO bool maybe_le (const P &p, const Q &q) { return __BOTH (__a (p) <= __a (q), ||, __b (p) < __b (q)); }
__TWO bool
maybe_eq (const P &p, const Q &q)
{
  if (__b (p) == __b (q))
    return __a (p) == __a (q);
  if (__b (p) < __b (q))
    return maybe_eq (q, p);
  return __a (q) >= __a (p) && (__a (q) - __a (p)) % (__b (p) - __b (q)) == 0;
}
#define known_eq(P, Q) (!maybe_ne (P, Q))
#define known_ne(P, Q) (!maybe_eq (P, Q))
#define maybe_gt(P, Q) maybe_lt (Q, P)
#define maybe_ge(P, Q) maybe_le (Q, P)
#define known_lt(P, Q) (!maybe_le (Q, P))
#define known_le(P, Q) (!maybe_lt (Q, P))
#define known_gt(P, Q) (!maybe_le (P, Q))
#define known_ge(P, Q) (!maybe_lt (P, Q))

__TWO bool ordered_p (const P &p, const Q &q) { return known_le (p, q) || known_le (q, p); }
__TWO auto lower_bound (const P &p, const Q &q) { return __poly_of (MIN (__WIDE (__a (p)), __a (q)), MIN (__WIDE (__b (p)), __b (q))); }
__TWO auto upper_bound (const P &p, const Q &q) { return __poly_of (MAX (__WIDE (__a (p)), __a (q)), MAX (__WIDE (__b (p)), __b (q))); }
__TWO auto ordered_min (const P &p, const Q &q) { return known_le (p, q) ? __EACH (+, p, 0) : __EACH (+, q, 0); }
__TWO auto ordered_max (const P &p, const Q &q) { return known_le (p, q) ? __EACH (+, q, 0) : __EACH (+, p, 0); }
template <class P> auto constant_lower_bound (const P &p) { return __a (p); }
__THREE bool
coeffs_in_range_p (const P &p, const Q &low, const R &high)
{
  return __BOTH (__a (p) >= low && __a (p) <= high, &&, __b (p) >= low && __b (p) <= high);
}

__TWO bool
constant_multiple_p (const P &p, const Q &q)
{
  return __a (p) % __a (q) == 0 && __BOTH (true, &&, __b (p) == __b (q) * (__a (p) / __a (q)));
}
__THREE bool constant_multiple_p (const P &p, const Q &q, R *factor) { return constant_multiple_p (p, q) && (*factor = __a (p) / __a (q), true); }
__TWO bool multiple_p (const P &p, const Q &q) { return __b (q) != 0 ? constant_multiple_p (p, q) : __BOTH (__a (p) % __a (q) == 0, &&, __b (p) % __a (q) == 0); }
__TWO auto exact_div (const P &p, const Q &q) { return __poly_of (__WIDE (__a (p)) / __a (q), __b (q) != 0 ? 0 : __WIDE (__b (p)) / __a (q)); }

template <class T, class P> void __assign (T *to, const P &p) { *to = __a (p); }
template <unsigned int N, class C, class P> void __assign (poly_int<N, C> *to, const P &p) { *to = p; }
__THREE bool multiple_p (const P &p, const Q &q, R *factor) { return multiple_p (p, q) && (__assign (factor, exact_div (p, q)), true); }

/* Whether p / q, rounded towards zero, is the same integer for every x.  */
__THREE bool
__constant_quotient (const P &p, const Q &q, R *quotient)
{
  auto whole = __WIDE (__a (p)) / __a (q);
  if (__b (p) != 0 || __b (q) != 0)
    {
      auto magnitude = [] (HOST_WIDE_INT n) { return n < 0 ? -n : n; };
      HOST_WIDE_INT p0 = __a (p), p1 = __b (p), q0 = __a (q), q1 = __b (q);
      if (q1 == 0 || (p0 < 0 && p1 > 0) || (p0 > 0 && p1 < 0) || (q0 < 0) != (q1 < 0))
	return false;
      /* The quotient tends to p1 / q1, which it need not reach.  */
      HOST_WIDE_INT rest = magnitude (p1) - magnitude (whole) * magnitude (q1);
      if (rest < 0 || rest > magnitude (q1))
	return false;
    }
  *quotient = whole;
  return true;
}
__THREE bool can_div_trunc_p (const P &p, const Q &q, R *quotient) { return __constant_quotient (p, q, quotient); }
template <class P, class Q, unsigned int N, class C>
bool
can_div_trunc_p (const P &p, const Q &q, poly_int<N, C> *quotient)
{
  if (__b (q) != 0)
    return __constant_quotient (p, q, quotient);
  return __b (p) % __a (q) == 0 && (*quotient = exact_div (p, q), true);
}
__FOUR bool
can_div_trunc_p (const P &p, const Q &q, R *quotient, S *remainder)
{
  if (!can_div_trunc_p (p, q, quotient))
    return false;
  __assign (remainder, p - (__b (q) != 0 ? __EACH (+, q, 0) * __a (*quotient) : __EACH (+, *quotient, 0) * __a (q)));
  return true;
}
__THREE bool
can_div_away_from_zero_p (const P &p, const Q &q, R *quotient)
{
  if (!can_div_trunc_p (p, q, quotient))
    return false;
  if (maybe_ne (*quotient * q, p))
    *quotient += *quotient < 0 ? -1 : 1;
  return true;
}

/* Alignments are powers of two.  */
__TWO bool can_align_p (const P &p, Q alignment) { return (__b (p) & (alignment - 1)) == 0; }
__TWO auto force_get_misalignment (const P &p, Q alignment) { return __WIDE (__a (p)) & (alignment - 1); }
__TWO P force_align_down (const P &p, Q alignment) { return p - force_get_misalignment (p, alignment); }
__TWO P force_align_up (const P &p, Q alignment) { return p + (-__WIDE (__a (p)) & (alignment - 1)); }
__TWO P force_align_down_and_div (const P &p, Q alignment) { return exact_div (force_align_down (p, alignment), alignment); }
__TWO P force_align_up_and_div (const P &p, Q alignment) { return exact_div (force_align_up (p, alignment), alignment); }
__THREE bool can_align_down (const P &p, Q alignment, R *to) { return can_align_p (p, alignment) && (*to = force_align_down (p, alignment), true); }
__THREE bool can_align_up (const P &p, Q alignment, R *to) { return can_align_p (p, alignment) && (*to = force_align_up (p, alignment), true); }
__THREE bool known_misalignment (const P &p, Q alignment, R *to) { return can_align_p (p, alignment) && (*to = force_get_misalignment (p, alignment), true); }
__TWO P aligned_lower_bound (const P &p, Q alignment) { return __poly_of (__a (p) & -__WIDE (alignment), __b (p) & -__WIDE (alignment)); }
__TWO P aligned_upper_bound (const P &p, Q alignment) { return -aligned_lower_bound (P (-p), alignment); }
template <class P> auto known_alignment (const P &p) { auto bits = __WIDE (__a (p)) | __b (p); return bits & -bits; }

/* A size of -1 stands for one that is not known.  */
template <class P> bool known_size_p (const P &p) { return maybe_ne (p, decltype (__a (p)) (-1)); }
__THREE bool
maybe_in_range_p (const P &value, const Q &start, const R &size)
{
  return !known_lt (value, start) && (!known_size_p (size) || (maybe_lt (value, start + size) && maybe_ne (size, 0)));
}
__THREE bool
known_in_range_p (const P &value, const Q &start, const R &size)
{
  return known_size_p (size) && known_ge (value, start) && known_lt (value - start, size);
}
__FOUR bool
ranges_maybe_overlap_p (const P &start1, const Q &size1, const R &start2, const S &size2)
{
  if (maybe_in_range_p (start2, start1, size1))
    return maybe_ne (size2, 0);
  return maybe_in_range_p (start1, start2, size2) && maybe_ne (size1, 0);
}
__FOUR bool
known_subrange_p (const P &start1, const Q &size1, const R &start2, const S &size2)
{
  return (known_gt (size1, 0) && known_size_p (size1) && known_size_p (size2) && known_ge (start1, start2)
	  && known_le (size1, size2) && known_le (start1 - start2 + size1, size2));
}

#endif
