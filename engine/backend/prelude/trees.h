/* Trees.  The accessors and most functions are the tree's own.  These stand in for what is about memory, hash
   tables, the front end, or the classes of wide-int.h.  */

tree global_trees[TI_MAX], integer_types[itk_none], sizetype_tab[stk_type_kind_last];

/* Making nodes.  */

inline tree
ggc_alloc_cleared_tree_node_stat (size_t size)
{
  if (!__facts)
    __unsupported ("making trees");
  return (tree) __allocate (size);
}
inline tree ggc_alloc_tree_node_stat (size_t size) { return ggc_alloc_cleared_tree_node_stat (size); }
inline void *ggc_internal_alloc (size_t size) { return __allocate (size); }
inline void record_node_allocation_statistics (tree_code, size_t) {}
inline void free_node (tree) {}

inline tree
__new_tree (tree_code code, size_t size = sizeof (tree_function_decl))
{
  tree node = (tree) __allocate (size);
  TREE_SET_CODE (node, code);
  return node;
}

/* Nothing changes a constant, so it may stay shared.  */
inline tree
unshare_expr (tree t)
{
  if (EXPR_P (t) && !TREE_CONSTANT (t))
    __unsupported ("copying an expression");
  return t;
}

/* A type that is made twice has two nodes, which nothing in expansion tells apart.  */
inline hashval_t type_hash_canon_hash (tree) { return 0; }
inline tree
type_hash_canon (unsigned int, tree type)
{
  if (!COMPLETE_TYPE_P (type))
    layout_type (type);
  return type;
}

/* Places in the source change no insn.  */
location_t input_location;
inline void set_curr_insn_location (location_t) {}
inline void protected_set_expr_location (tree, location_t) {}
inline tree tree_block (tree) { return NULL; }
inline void copy_warning (tree, const_tree) {}
inline void copy_warning (tree, const gimple *) {}
inline bool warning_suppressed_p (const_tree, opt_code = all_warnings) { return true; }
inline void suppress_warning (tree, opt_code = all_warnings, bool = true) {}
inline void fold_overflow_warning (const char *, warn_strict_overflow_code) {}

/* Integers.  */

inline bool __is_big_endian () { return BYTES_BIG_ENDIAN; }

namespace wi
{
  typedef const wide_int tree_to_wide_ref;
  typedef const widest_int tree_to_widest_ref, tree_to_offset_ref;

  inline wide_int to_wide (const_tree t) { return wide_int::from_array (t->int_cst.val, TREE_INT_CST_NUNITS (t), TYPE_PRECISION (TREE_TYPE (t))); }
  inline wide_int to_wide (const_tree t, unsigned int bits) { return wide_int::from_array (t->int_cst.val, TREE_INT_CST_EXT_NUNITS (t), bits); }
  inline widest_int to_widest (const_tree t) { return to_wide (t, 0); }
  inline offset_int to_offset (const_tree t) { return to_widest (t); }
  inline wide_int min_value (const_tree type) { return min_value (TYPE_PRECISION (type), TYPE_SIGN (type)); }
  inline wide_int max_value (const_tree type) { return max_value (TYPE_PRECISION (type), TYPE_SIGN (type)); }

#define __POLY_OF_TREE(NAME, PART, SECOND) \
  inline auto NAME (const_tree t) \
  { \
    typedef __poly<decltype (PART (t))> poly; \
    return POLY_INT_CST_P (t) ? poly (PART (POLY_INT_CST_COEFF (t, 0)), PART (POLY_INT_CST_COEFF (t, 1))) : poly (PART (t), SECOND); \
  }
  __POLY_OF_TREE (to_poly_wide, to_wide, zero (TYPE_PRECISION (TREE_TYPE (t))))
  __POLY_OF_TREE (to_poly_widest, to_widest, 0)
  __POLY_OF_TREE (to_poly_offset, to_offset, 0)

  inline bool
  fits_to_tree_p (ref n, const_tree type)
  {
    if (TREE_CODE (type) == BOOLEAN_TYPE)
      return eq_p (n, 0) || eq_p (n, TYPE_UNSIGNED (type) ? 1 : -1);
    return eq_p (n, ext (n, TYPE_PRECISION (type), TYPE_SIGN (type)));
  }
}

inline poly_wide_int poly_int_cst_value (const_tree t) { return wi::to_poly_wide (t); }

inline bool __is_integer (const_tree t) { return t && TREE_CODE (t) == INTEGER_CST; }
inline bool tree_fits_shwi_p (const_tree t) { return __is_integer (t) && TREE_INT_CST_EXT_NUNITS (t) == 1; }
inline bool
tree_fits_uhwi_p (const_tree t)
{
  return __is_integer (t) && (TREE_INT_CST_EXT_NUNITS (t) == 1 ? t->int_cst.val[0] >= 0 : TREE_INT_CST_EXT_NUNITS (t) == 2 && !t->int_cst.val[1]);
}

/* The words of a constant are those of its value as an integer of unlimited precision.  */
inline tree
build_new_int_cst (tree type, const wide_int &value)
{
  wide_int exact = value.seen_as (TYPE_SIGN (type));
  unsigned int extended = TYPE_UNSIGNED (type) && value.sign_mask () ? value.precision / 64 + 1 : value.get_len ();
  tree t = __new_tree (INTEGER_CST, sizeof (tree_int_cst) + 8 * (extended - 1));
  TREE_TYPE (t) = type;
  TREE_CONSTANT (t) = true;
  TREE_INT_CST_NUNITS (t) = value.get_len ();
  TREE_INT_CST_EXT_NUNITS (t) = extended;
  memcpy (t->int_cst.val, exact.words, 8 * extended);
  return t;
}

/* GCC has one node for each value of a type, and compares some by address.  */
inline tree
__integer_tree (tree type, const wide_int &n)
{
  wide_int value = n.cut (TYPE_PRECISION (type));
  tree known = __facts ? (tree) __recall (type, TYPE_UNSIGNED (type) ? value.to_uhwi () : value.to_shwi ()) : NULL;
  if (known && !TREE_OVERFLOW (known) && (value.precision <= 64 || wi::to_wide (known) == value))
    return known;
  tree made = build_new_int_cst (type, value);
  if (__facts)
    __remember (type, made->int_cst.val[0], made);
  return made;
}

inline tree
wide_int_to_tree (tree type, const poly_wide_int_ref &value)
{
  if (value.is_constant ())
    return __integer_tree (type, __a (value));
  tree t = __new_tree (POLY_INT_CST);
  TREE_TYPE (t) = type;
  TREE_CONSTANT (t) = true;
  for (int i = 0; i < NUM_POLY_INT_COEFFS; i++)
    POLY_INT_CST_COEFF (t, i) = __integer_tree (type, value.coeffs[i]);
  return t;
}

inline tree wide_int_to_tree (tree type, const std::pair<rtx, machine_mode> &constant) { return __integer_tree (type, constant); }
inline tree build_int_cst (tree type, poly_int64 n) { return wide_int_to_tree (type ? type : integer_type_node, n); }
inline tree build_int_cst_type (tree type, poly_int64 n) { return wide_int_to_tree (type, n); }
inline tree build_int_cstu (tree type, poly_uint64 n) { return wide_int_to_tree (type, n); }

inline tree
force_fit_type (tree type, const poly_wide_int_ref &value, int overflowable, bool has_overflowed)
{
  bool fits = wi::fits_to_tree_p (__a (value), type) && wi::fits_to_tree_p (__b (value), type);
  if (!has_overflowed && (fits || overflowable == 0 || (overflowable > 0 && TYPE_UNSIGNED (type))))
    return wide_int_to_tree (type, value);
  if (!value.is_constant ())
    __unsupported ("a poly_int_cst that overflows");
  tree t = build_new_int_cst (type, wide_int::from (__a (value), TYPE_PRECISION (type), TYPE_SIGN (type)));
  TREE_OVERFLOW (t) = true;
  return t;
}

/* Types.  */

inline tree
__new_type (tree_code code, machine_mode mode, bool is_unsigned)
{
  tree type = __new_tree (code);
  TYPE_PRECISION (type) = GET_MODE_INNER (mode) == mode ? GET_MODE_UNIT_PRECISION (mode) : 0;
  SET_TYPE_MODE (type, mode);
  SET_TYPE_ALIGN (type, GET_MODE_ALIGNMENT (mode));
  TYPE_UNSIGNED (type) = is_unsigned;
  TYPE_MAIN_VARIANT (type) = TYPE_CANONICAL (type) = type;
  return type;
}

inline tree
__type_for_size (unsigned int bits, int is_unsigned)
{
  if (!__facts)
    __unsupported ("the front end's types");
  int index = MAX (ceil_log2 (bits) - 3, 0);
  return index < ARRAY_SIZE (__facts->integers) ? __facts->integers[index][is_unsigned != 0] : NULL;
}

/* Outside a function from C, as for a library call, a type is no more than its mode.  */
inline tree
__type_for_mode (machine_mode mode, int is_unsigned)
{
  if (mode == E_BLKmode)
    return NULL;
  if (__facts)
    {
      for (tree type : { void_type_node, float_type_node, double_type_node, long_double_type_node })
	if (TYPE_MODE (type) == mode)
	  return type;
      if (SCALAR_INT_MODE_P (mode) && __type_for_size (GET_MODE_UNIT_BITSIZE (mode), is_unsigned))
	return __type_for_size (GET_MODE_UNIT_BITSIZE (mode), is_unsigned);
      if (VECTOR_MODE_P (mode) && GET_MODE_CLASS (mode) != MODE_VECTOR_BOOL)
	return build_vector_type_for_mode (__type_for_mode (GET_MODE_INNER (mode), is_unsigned), mode);
    }
  tree type = __new_type (mode == E_VOIDmode ? VOID_TYPE : VECTOR_MODE_P (mode) ? VECTOR_TYPE : COMPLEX_MODE_P (mode) ? COMPLEX_TYPE
			  : FLOAT_MODE_P (mode) ? REAL_TYPE : INTEGER_TYPE, mode, is_unsigned);
  if (GET_MODE_INNER (mode) != mode)
    TREE_TYPE (type) = __type_for_mode (GET_MODE_INNER (mode), is_unsigned);
  TYPE_SIZE (type) = wide_int_to_tree (bitsizetype, GET_MODE_BITSIZE (mode));
  TYPE_SIZE_UNIT (type) = wide_int_to_tree (sizetype, GET_MODE_SIZE (mode));
  return type;
}

inline void
__start_types ()
{
  for (tree &type : sizetype_tab)
    type = __new_type (INTEGER_TYPE, DImode, false);
  void_type_node = __type_for_mode (E_VOIDmode, false);
  integer_type_node = __type_for_mode (int_mode_for_size (INT_TYPE_SIZE, 0).require (), false);
  complex_double_type_node = __type_for_mode (GET_MODE_COMPLEX_MODE (DFmode), false);
}

struct __language
{
  struct
  {
    static tree type_for_mode (machine_mode mode, int is_unsigned) { return __type_for_mode (mode, is_unsigned); }
    static tree type_for_size (unsigned int bits, int is_unsigned) { return __type_for_size (bits, is_unsigned); }
    static tree max_size (const_tree) { return NULL; }
    static constexpr bool (*type_hash_eq) (const_tree, const_tree) = NULL;
  } types;
  struct
  {
    static bool ok_for_sibcall (const_tree) { return true; }
    static bool global_bindings_p () { return false; }
  } decls;
  static const bool custom_function_descriptors = false;
  static tree expr_to_decl (tree t, bool *, bool *) { return t; }
};
const __language lang_hooks = {};

/* Whether some register that is not fixed can hold a mode.  */
struct __modes_in_registers
{
  bool
  operator[] (machine_mode mode) const
  {
    static unsigned char known[NUM_MACHINE_MODES];
    for (int regno = 0; !known[mode]; regno++)
      if (regno == FIRST_PSEUDO_REGISTER)
	known[mode] = 1;
      else if (!fixed_regs[regno] && targetm.hard_regno_mode_ok (regno, mode))
	known[mode] = 2;
    return known[mode] == 2;
  }
};

inline HOST_WIDE_INT
int_size_in_bytes (const_tree type)
{
  tree size = TYPE_SIZE_UNIT (TYPE_MAIN_VARIANT (type));
  return tree_fits_uhwi_p (size) ? size->int_cst.val[0] : -1;
}
inline HOST_WIDE_INT arg_int_size_in_bytes (const_tree type) { return TYPE_EMPTY_P (type) ? 0 : int_size_in_bytes (type); }

inline bool
stdarg_p (const_tree type)
{
  tree last = type ? TYPE_ARG_TYPES (type) : NULL;
  while (last && TREE_CHAIN (last))
    last = TREE_CHAIN (last);
#ifdef TYPE_NO_NAMED_ARGS_STDARG_P
  if (type && TYPE_NO_NAMED_ARGS_STDARG_P (type))
    return true;
#endif
  return last && TREE_VALUE (last) != void_type_node;
}

inline int
aggregate_value_p (const_tree value, const_tree callee)
{
  const_tree type = TYPE_P (value) ? value : TREE_TYPE (value);
  if (callee && TREE_CODE (callee) == CALL_EXPR)
    callee = get_callee_fndecl (callee) ? get_callee_fndecl (callee) : TREE_TYPE (TREE_TYPE (CALL_EXPR_FN (callee)));
  if (callee && DECL_P (callee))
    callee = TREE_TYPE (callee);
  if (VOID_TYPE_P (type) || TYPE_EMPTY_P (type))
    return false;
  return (flag_pcc_struct_return && AGGREGATE_TYPE_P (type)) || targetm.calls.return_in_memory (type, callee);
}

inline tree
__function_type (tree result)
{
  tree type = __new_tree (FUNCTION_TYPE);
  TREE_TYPE (type) = result;
  return type;
}
