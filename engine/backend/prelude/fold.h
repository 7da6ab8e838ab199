/* The rules of match.pd, which `fold` tries first.  Expansion folds little but the sums and products of offsets and
   the conversions of operands, and rules for GENERIC do not look into an SSA name.  So a few identities serve.  */

inline tree
generic_simplify (location_t, tree_code code, tree type, tree a)
{
  return (CONVERT_EXPR_CODE_P (code) || code == VIEW_CONVERT_EXPR) && type == TREE_TYPE (a) ? a : NULL;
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
  if ((code != PLUS_EXPR && code != MULT_EXPR) || TREE_CODE (a) != code || !TYPE_OVERFLOW_WRAPS (type)
      || !__is_integer (b) || !__is_integer (TREE_OPERAND (a, 1)))
    return NULL;
  tree both = int_const_binop (code, fold_convert_loc (place, type, TREE_OPERAND (a, 1)), fold_convert_loc (place, type, b), 0);
  return fold_build2_loc (place, code, type, TREE_OPERAND (a, 0), both);
}

inline tree generic_simplify (location_t, tree_code, tree, tree, tree, tree) { return NULL; }
