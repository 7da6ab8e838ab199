/* As much of MPFR as the tree needs to read a decimal number.  The digits are added up in GCC's own 192-bit
   reals, so the last few of those bits may differ from MPFR's.  No machine mode has them.  */

typedef real_value mpfr_t[1];
enum mpfr_rnd_t { MPFR_RNDZ, GMP_RNDZ = MPFR_RNDZ };

struct auto_mpfr
{
  auto_mpfr (int) {}
  operator real_value * () { return &value; }
  real_value value;
};

inline void mpfr_init2 (real_value *, int) {}
inline void mpfr_clear (real_value *) {}
inline bool mpfr_nan_p (const real_value *x) { return real_isnan (x); }
inline bool mpfr_inf_p (const real_value *x) { return real_isinf (x); }
inline bool mpfr_zero_p (const real_value *x) { return x->cl == rvc_zero; }
inline long mpfr_get_exp (const real_value *x) { return REAL_EXP (x); }
inline void real_from_mpfr (real_value *to, const real_value *from, tree, mpfr_rnd_t) { *to = *from; }

inline real_value
__real_of (int n)
{
  real_value x = dconst0;
  while (n--)
    real_arithmetic (&x, PLUS_EXPR, &x, &dconst1);
  return x;
}

/* Says whether the result is inexact.  */
inline int
mpfr_strtofr (real_value *x, const char *text, char **, int, mpfr_rnd_t)
{
  real_value ten = __real_of (10), scale = dconst1;
  int exponent = 0;
  bool inexact = false, after_point = false;
  for (*x = dconst0; ISDIGIT (*text) || *text == '.'; text++)
    if (*text == '.')
      after_point = true;
    else
      {
	real_value shifted, digit = __real_of (*text - '0');
	inexact |= real_arithmetic (&shifted, MULT_EXPR, x, &ten);
	inexact |= real_arithmetic (x, PLUS_EXPR, &shifted, &digit);
	exponent -= after_point;
      }
  if (TOLOWER (*text) == 'e')
    exponent += atoi (text + 1 + (text[1] == '+'));
  for (int i = 0; i < abs (exponent); i++)
    inexact |= real_arithmetic (&scale, MULT_EXPR, &scale, &ten);
  return inexact | real_arithmetic (x, exponent < 0 ? RDIV_EXPR : MULT_EXPR, x, &scale);
}
