/* Prints what a statement simplifies to, as one expression.  The real compiler compiles this text and the engine
   evaluates it, so equal results read the same.  */

struct insnfuzz_printer
{
  FILE *out;
  /* An SSA name from this version on was made for the result, and is printed as its definition.  */
  unsigned int first_new_name;
  /* Gives every constant and every operation its type.  */
  bool is_exact;

  void
  type (tree t)
  {
    if (TREE_CODE (t) == BOOLEAN_TYPE && TYPE_PRECISION (t) == 1 && TYPE_UNSIGNED (t))
      fputs ("bool", out);
    else if (INTEGRAL_TYPE_P (t) || SCALAR_FLOAT_TYPE_P (t))
      fprintf (out, "%s%d_t", !INTEGRAL_TYPE_P (t) ? "float" : TYPE_UNSIGNED (t) ? "uint" : "int", (int) TYPE_PRECISION (t));
    else
      fputs (POINTER_TYPE_P (t) ? "pointer" : get_tree_code_name (TREE_CODE (t)), out);
  }

  void
  constant (tree t)
  {
    char digits[64];
    if (TREE_CODE (t) == REAL_CST)
      {
	(is_exact ? real_to_hexadecimal : real_to_decimal) (digits, TREE_REAL_CST_PTR (t), sizeof digits, is_exact ? 0 : 17, 1);
	fputs (digits, out);
      }
    else if (tree_fits_shwi_p (t))
      fprintf (out, "%ld", (long) TREE_INT_CST_LOW (t));
    else if (tree_fits_uhwi_p (t))
      fprintf (out, "%lu", (unsigned long) TREE_INT_CST_LOW (t));
    else
      fprintf (out, "0x%lx%016lx", (long) wi::to_wide (t).elt (1), (long) TREE_INT_CST_LOW (t));
  }

  void
  value (tree t, bool is_inner)
  {
    tree operands[8];
    int count = 0;
    tree_code code = TREE_CODE (t);
    if (code == SSA_NAME && SSA_NAME_VERSION (t) >= first_new_name)
      {
	gimple *made = SSA_NAME_DEF_STMT (t);
	if (is_gimple_assign (made) && gimple_assign_single_p (made))
	  return value (gimple_assign_rhs1 (made), is_inner);
	for (unsigned int i = is_gimple_call (made) ? 3 : 1; i < gimple_num_ops (made) && count < 8; i++)
	  operands[count++] = gimple_op (made, i);
	int how = is_gimple_call (made) ? -(int) gimple_call_combined_fn (made) : (int) gimple_assign_rhs_code (made);
	return operation (how, TREE_TYPE (t), count, operands, is_inner);
      }
    if (code == SSA_NAME)
      fprintf (out, "%s_%u%s", SSA_NAME_IDENTIFIER (t) ? IDENTIFIER_POINTER (SSA_NAME_IDENTIFIER (t)) : "", SSA_NAME_VERSION (t),
	       SSA_NAME_IS_DEFAULT_DEF (t) ? "(D)" : "");
    else if (code == INTEGER_CST || code == REAL_CST)
      {
	constant (t);
	if (is_exact)
	  fputc (':', out), type (TREE_TYPE (t));
      }
    else if (DECL_P (t) && DECL_NAME (t))
      fputs (IDENTIFIER_POINTER (DECL_NAME (t)), out);
    else if (EXPR_P (t))
      {
	for (; count < MIN (TREE_OPERAND_LENGTH (t), 8) && TREE_OPERAND (t, count); count++)
	  operands[count] = TREE_OPERAND (t, count);
	operation (code, TREE_TYPE (t), count, operands, is_inner);
      }
    else
      fprintf (out, "<%s>", get_tree_code_name (code));
  }

  static const char *
  symbol (int code)
  {
    static const struct { tree_code code; const char *text; } symbols[]
      = { { PLUS_EXPR, "+" }, { MINUS_EXPR, "-" }, { MULT_EXPR, "*" }, { TRUNC_DIV_EXPR, "/" }, { RDIV_EXPR, "/" },
	  { TRUNC_MOD_EXPR, "%" }, { LSHIFT_EXPR, "<<" }, { RSHIFT_EXPR, ">>" }, { BIT_AND_EXPR, "&" }, { BIT_IOR_EXPR, "|" },
	  { BIT_XOR_EXPR, "^" }, { LT_EXPR, "<" }, { LE_EXPR, "<=" }, { GT_EXPR, ">" }, { GE_EXPR, ">=" }, { EQ_EXPR, "==" },
	  { NE_EXPR, "!=" }, { POINTER_PLUS_EXPR, "p+" }, { NEGATE_EXPR, "-" }, { BIT_NOT_EXPR, "~" }, { ADDR_EXPR, "&" },
	  { COND_EXPR, "?" } };
    for (unsigned int i = 0; i < ARRAY_SIZE (symbols); i++)
      if (symbols[i].code == code)
	return symbols[i].text;
    return NULL;
  }

  /* CODE is a tree code, or a `combined_fn` negated.  */
  void
  operation (int code, tree result_type, int count, tree *operands, bool is_inner)
  {
    const char *sign = symbol (code);
    bool has_parentheses = is_exact || (is_inner && sign && count > 1);
    if (has_parentheses)
      fputc ('(', out);
    if (code == NOP_EXPR || code == CONVERT_EXPR || code == FLOAT_EXPR || code == FIX_TRUNC_EXPR)
      fputc ('(', out), type (result_type), fputs (") ", out);
    else if (sign && count == 1)
      fputs (sign, out);
    else if (!sign)
      {
	fputs (code > 0 ? get_tree_code_name ((tree_code) code) : -code < END_BUILTINS ? built_in_names[-code]
	       : internal_fn_name ((internal_fn) (-code - END_BUILTINS)), out);
	fputs (" (", out);
	for (int i = 0; i < count; i++)
	  fputs (i ? ", " : "", out), value (operands[i], false);
	fputc (')', out);
	count = 0;
      }
    for (int i = 0; i < count; i++)
      {
	if (i)
	  fprintf (out, " %s ", i == 1 ? sign : ":");
	value (operands[i], true);
      }
    if (has_parentheses)
      fputc (')', out);
    if (is_exact)
      fputc (':', out), type (result_type);
  }
};
