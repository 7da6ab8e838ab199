/* The rules of match.pd, which `fold` tries first.  Expansion folds little but the sums and products of offsets and
   conversions of the operands of statements, and rules for GENERIC do not look into an SSA name.  So a few
   identities serve, and any other shape is refused.  */

inline bool __is_leaf (tree t) { return TREE_CODE (t) == SSA_NAME || DECL_P (t) || CONSTANT_CLASS_P (t) || REFERENCE_CLASS_P (t); }
inline tree __no_rule () { __unsupported ("folding by the rules of match.pd"); }

inline tree
generic_simplify (location_t place, tree_code code, tree type, tree a)
{
  if ((CONVERT_EXPR_CODE_P (code) || code == VIEW_CONVERT_EXPR) && type == TREE_TYPE (a))
    return a;
  return NULL;
}

inline tree
generic_simplify (location_t place, tree_code code, tree type, tree a, tree b)
{
  switch (code)
    {
    case PLUS_EXPR: case MINUS_EXPR: case POINTER_PLUS_EXPR: case BIT_IOR_EXPR: case BIT_XOR_EXPR: case LSHIFT_EXPR: case RSHIFT_EXPR:
      if (integer_zerop (b))
	return a;
      break;
    case MULT_EXPR: case TRUNC_DIV_EXPR: case EXACT_DIV_EXPR: case CEIL_DIV_EXPR: case FLOOR_DIV_EXPR:
      if (integer_onep (b))
	return a;
      if (code == MULT_EXPR && integer_zerop (b))
	return b;
      break;
    }
  if ((code == PLUS_EXPR || code == MULT_EXPR) && TREE_CODE (a) == code && __is_integer (b) && __is_integer (TREE_OPERAND (a, 1)) && TYPE_OVERFLOW_WRAPS (type))
    return fold_build2_loc (place, code, type, TREE_OPERAND (a, 0), int_const_binop (code, fold_convert_loc (place, type, TREE_OPERAND (a, 1)), fold_convert_loc (place, type, b), 0));
  return NULL;
}

inline tree
generic_simplify (location_t place, tree_code code, tree type, tree a, tree b, tree c)
{
  return NULL;
}
