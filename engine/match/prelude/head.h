/* What the conditions of match.pd call.  GCC's own header for them brings in the rest.  */

#include "gimple-match-head.cc"

/* Operands are simple in GIMPLE, so conditions fold nothing but constants, which never gets this far.  */
inline tree __no_generic () { __unsupported ("folding by the rules of match.pd for GENERIC"); }
inline tree generic_simplify (location_t, tree_code, tree, tree) { return __no_generic (); }
inline tree generic_simplify (location_t, tree_code, tree, tree, tree) { return __no_generic (); }
inline tree generic_simplify (location_t, tree_code, tree, tree, tree, tree) { return __no_generic (); }

/* The clause that is being evaluated has read a range or known bits.  */
bool __has_asked_passes;

/* Adds to LOG, which starts with its length, how a clause of a condition went.  */
inline bool
__note (long *log, int clause, bool holds)
{
  if (log)
    log[++log[0]] = 4 * clause + 2 * __has_asked_passes + holds;
  return holds;
}

/* The table of built-in functions was not exported.  A call has its own declaration.  */
inline tree builtin_decl_explicit (built_in_function) { return NULL; }

inline tree unshare_expr (tree t) { return t; }
inline bool gimple_in_ssa_p (const function *) { return true; }
inline bool name_registered_for_update_p (tree) { return false; }

/* A `wide_int` equals a plain integer only if that fits its precision as a signed number, so a set bit of
   precision 1 is not 1.  The value of a tree is compared in its low bits alone.  */
struct __wide_of_tree : wide_int
{
  __wide_of_tree () {}
  __wide_of_tree (const wide_int &n) : wide_int (n) {}
};
namespace wi
{
  typedef __wide_of_tree tree_to_wide_ref;
  typedef widest_int tree_to_widest_ref;
  inline __wide_of_tree to_wide (const_tree t) { return wide_int::from_array (t->int_cst.val, TREE_INT_CST_NUNITS (t), TYPE_PRECISION (TREE_TYPE (t))); }
  inline bool eq_p (ref a, int b) { return cmp (a.cut (0), b, SIGNED) == 0; }
  inline bool eq_p (const __wide_of_tree &a, int b) { return cmp (a, b, SIGNED) == 0; }
  template <class T> bool fits_to_boolean_p (const T &n, const_tree type) { return !cmps (__a (n), 0) || !cmps (__a (n), TYPE_UNSIGNED (type) ? 1 : -1); }
  inline bool
  fits_to_tree_p (ref n, const_tree type)
  {
    return TREE_CODE (type) == BOOLEAN_TYPE ? fits_to_boolean_p (n, type) : !cmps (n, ext (n, TYPE_PRECISION (type), TYPE_SIGN (type)));
  }
}
inline bool operator== (const wide_int &a, int b) { return wi::eq_p (a, b); }
inline bool operator!= (const wide_int &a, int b) { return !wi::eq_p (a, b); }
inline bool operator== (const __wide_of_tree &a, int b) { return wi::eq_p (a, b); }
inline bool operator!= (const __wide_of_tree &a, int b) { return !wi::eq_p (a, b); }
