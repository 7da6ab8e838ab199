/* The types of library calls and of stack slots: a scalar, complex or vector type for each mode.  */

tree integer_types[itk_none];

inline tree
__new_tree (tree_code code)
{
  tree node = (tree) XNEW (__zeroed);
  TREE_SET_CODE (node, code);
  return node;
}

inline tree
__size_tree (poly_int64 size)
{
  tree number = __new_tree (size.is_constant () ? INTEGER_CST : POLY_INT_CST);
  TREE_INT_CST_NUNITS (number) = TREE_INT_CST_EXT_NUNITS (number) = 1;
  TREE_INT_CST_ELT (number, 0) = __a (size);
  return number;
}

inline tree size_int_kind (poly_int64 size, size_type_kind) { return __size_tree (size); }
inline bool tree_fits_shwi_p (const_tree size) { return size && TREE_CODE (size) == INTEGER_CST; }
inline bool tree_fits_uhwi_p (const_tree size) { return tree_fits_shwi_p (size) && TREE_INT_CST_ELT (size, 0) >= 0; }
inline bool tree_fits_poly_int64_p (const_tree size) { return tree_fits_shwi_p (size); }
inline poly_int64 tree_to_poly_int64 (const_tree size) { return tree_to_shwi (size); }

inline tree
__type_for_mode (machine_mode mode, int is_unsigned)
{
  if (mode == E_BLKmode)
    return NULL;
  tree type = __new_tree (mode == E_VOIDmode ? VOID_TYPE : VECTOR_MODE_P (mode) ? VECTOR_TYPE : COMPLEX_MODE_P (mode) ? COMPLEX_TYPE
			  : FLOAT_MODE_P (mode) ? REAL_TYPE : INTEGER_TYPE);
  if (GET_MODE_INNER (mode) != mode)
    TREE_TYPE (type) = __type_for_mode (GET_MODE_INNER (mode), is_unsigned);
  else
    TYPE_PRECISION (type) = GET_MODE_UNIT_PRECISION (mode);
  SET_TYPE_MODE (type, mode);
  SET_TYPE_ALIGN (type, GET_MODE_ALIGNMENT (mode));
  TYPE_SIZE (type) = __size_tree (GET_MODE_BITSIZE (mode));
  TYPE_SIZE_UNIT (type) = __size_tree (GET_MODE_SIZE (mode));
  TYPE_UNSIGNED (type) = is_unsigned;
  TYPE_MAIN_VARIANT (type) = type;
  return type;
}

struct __language
{
  struct { static tree type_for_mode (machine_mode mode, int is_unsigned) { return __type_for_mode (mode, is_unsigned); } } types;
};
const __language lang_hooks = {};

inline bool stdarg_p (const_tree) { return false; }
inline machine_mode vector_type_mode (const_tree type) { return TYPE_MODE_RAW (type); }
inline HOST_WIDE_INT int_size_in_bytes (const_tree type) { return poly_int64 (GET_MODE_SIZE (TYPE_MODE (type))).to_constant (); }
inline HOST_WIDE_INT arg_int_size_in_bytes (const_tree type) { return int_size_in_bytes (type); }
inline int aggregate_value_p (const_tree type, const_tree) { return !VOID_TYPE_P (type) && targetm.calls.return_in_memory (type, NULL); }

inline tree make_node (tree_code) { __unsupported ("making trees"); }

inline tree
__function_type (tree result)
{
  tree type = __new_tree (FUNCTION_TYPE);
  TREE_TYPE (type) = result;
  return type;
}
