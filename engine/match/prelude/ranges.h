/* Value ranges and known bits.  What earlier passes have found out comes with the function.  Nothing is known of
   a name that a result has made.  */

inline const insnfuzz_name &
__known_of (const_tree name)
{
  __has_asked_passes = true;
  return __name (name);
}

struct __interval
{
  bool undefined_p () const { return !m_type; }
  bool varying_p () const { return m_type && !m_has_holes && m_low == wi::min_value (m_type) && m_high == wi::max_value (m_type); }
  value_range_kind kind () const { return undefined_p () ? VR_UNDEFINED : varying_p () ? VR_VARYING : __whole ().m_type ? VR_RANGE : VR_UNDEFINED; }
  const __interval &__whole () const { if (m_has_holes) __unsupported ("a range with holes"); return *this; }
  tree type () const { return m_type; }
  wide_int lower_bound () const { return m_low; }
  wide_int upper_bound () const { return m_high; }
  wide_int get_nonzero_bits () const { return m_low == m_high ? m_low : wi::minus_one (TYPE_PRECISION (m_type)); }
  bool nonnegative_p () const { return wi::ge_p (m_low, 0, TYPE_SIGN (m_type)); }
  bool nonpositive_p () const { return wi::le_p (m_high, 0, TYPE_SIGN (m_type)); }
  bool contains_p (const wide_int &n) const
  {
    return m_type && wi::ge_p (n, m_low, TYPE_SIGN (m_type)) && wi::le_p (n, m_high, TYPE_SIGN (m_type)) && __whole ().m_type;
  }
  void set_varying (tree type) { m_type = type, m_has_holes = false, m_low = wi::min_value (type), m_high = wi::max_value (type); }

  tree m_type = NULL;
  wide_int m_low, m_high;
  bool m_has_holes;
};

struct __interval_query
{
  bool
  range_of_expr (__interval &range, tree t, gimple * = NULL) const
  {
    if (!INTEGRAL_TYPE_P (TREE_TYPE (t)) && !POINTER_TYPE_P (TREE_TYPE (t)))
      __unsupported ("the range of something that is no integer");
    range.set_varying (TREE_TYPE (t));
    if (TREE_CODE (t) == INTEGER_CST)
      range.m_low = range.m_high = wi::to_wide (t);
    else if (TREE_CODE (t) != SSA_NAME)
      __unsupported ("the range of an expression");
    else if (SSA_NAME_IS_DEFAULT_DEF (t) && VAR_P (SSA_NAME_VAR (t)))
      range.m_type = NULL;
    else if (__known_of (t).lower_bound)
      {
	const insnfuzz_name &known = __known_of (t);
	range.m_low = wi::to_wide (known.lower_bound), range.m_high = wi::to_wide (known.upper_bound);
	range.m_has_holes = known.range_has_holes;
      }
    return true;
  }
};
const __interval_query __the_query = {};

/* Whether an operation can overflow for operands in two ranges.  */
struct __range_operation
{
  __range_operation (int code) : m_code (code) {}

  bool
  overflow_free_p (const __interval &a, const __interval &b) const
  {
    if (a.undefined_p () || b.undefined_p ())
      return false;
    if (TYPE_OVERFLOW_UNDEFINED (a.m_type))
      return true;
    for (wide_int x : { a.m_low, a.m_high })
      for (wide_int y : { b.m_low, b.m_high })
	{
	  wi::overflow_type overflow;
	  signop sign = TYPE_SIGN (a.m_type);
	  m_code == PLUS_EXPR ? wi::add (x, y, sign, &overflow) : m_code == MINUS_EXPR ? wi::sub (x, y, sign, &overflow) : wi::mul (x, y, sign, &overflow);
	  if (overflow)
	    return false;
	}
    return true;
  }

  int m_code;
};

/* From GCC 15 on the mask of an `and` counts too.  */
inline wide_int
get_nonzero_bits (const_tree t)
{
  if (TREE_CODE (t) == INTEGER_CST)
    return wi::to_wide (t);
  wide_int bits = wi::minus_one (element_precision (TREE_TYPE (t)));
  if (TREE_CODE (t) == SSA_NAME && __known_of (t).nonzero_bits)
    bits = wide_int::from (wi::to_wide (__known_of (t).nonzero_bits), bits.precision, UNSIGNED);
  gimple *definition = __GCC_RELEASE >= 15 && TREE_CODE (t) == SSA_NAME ? SSA_NAME_DEF_STMT (t) : NULL;
  if (definition && is_gimple_assign (definition) && gimple_assign_rhs_code (definition) == BIT_AND_EXPR)
    for (int i = 1; i <= 2; i++)
      if (TREE_CODE (gimple_op (definition, i)) == INTEGER_CST)
	bits &= wi::to_wide (gimple_op (definition, i));
  return bits;
}

inline tree gimple_range_type (const gimple *statement) { return gimple_get_lhs (statement) ? TREE_TYPE (gimple_get_lhs (statement)) : NULL; }

inline bool
__cannot_be (tree t, const wide_int &n)
{
  if (TREE_CODE (t) == INTEGER_CST)
    return wi::to_wide (t) != n;
  __interval range;
  return (TREE_CODE (t) == SSA_NAME && INTEGRAL_TYPE_P (TREE_TYPE (t)) && __the_query.range_of_expr (range, t)
	  && (wi::bit_and_not (n, get_nonzero_bits (t)) != 0 || (!range.undefined_p () && !range.contains_p (n))));
}

inline bool
__has_boolean_range (tree name)
{
  tree type = TREE_TYPE (name);
  if (!INTEGRAL_TYPE_P (type) || TYPE_PRECISION (type) == 1)
    return INTEGRAL_TYPE_P (type) && TYPE_UNSIGNED (type);
  __interval range;
  __the_query.range_of_expr (range, name);
  return get_nonzero_bits (name) == 1 || (!range.undefined_p () && range.m_low == 0 && range.m_high == 1);
}

inline bool
__range_of (__interval &range, tree t, tree = NULL)
{
  return __the_query.range_of_expr (range, t) && !range.undefined_p ();
}

#define expr_not_equal_to(T, N, ...) __cannot_be (T, N)
#define ssa_name_has_boolean_range(NAME, ...) __has_boolean_range (NAME)
#define value_range __interval
#define int_range_max __interval
#define range_op_handler __range_operation
#define gimple_match_range_of_expr __range_of
#define gimple_match_ctx(T) NULL
#define get_range_query(FUNCTION) (&__the_query)
#define get_global_range_query() (&__the_query)
