/* Emits the insns for an `Operation`, as the expansion of a statement would ask for them.  ENTRY counts
   as `Entry` does.  Returns false if the middle end finds no way.  */

static bool
insnfuzz_operation (int entry, optab op, rtx_code code, machine_mode mode, bool is_unsigned, rtx *x)
{
  enum { MOVE, UNARY, BINARY, ABSOLUTE, CONVERT, SHIFT, MULTIPLY, DIVIDE, BRANCH, STORE_FLAG, CONDITIONAL_MOVE };
  rtx result = NULL_RTX;
  switch (entry)
    {
    case MOVE:
      emit_move_insn (x[0], x[1]);
      return true;
    case UNARY:
      result = expand_unop (mode, op, x[1], x[0], is_unsigned);
      break;
    case BINARY:
      result = expand_binop (mode, op, x[1], x[2], x[0], is_unsigned, OPTAB_LIB_WIDEN);
      break;
    case ABSOLUTE:
      result = expand_abs (mode, x[1], x[0], true, false);
      break;
    case CONVERT:
      {
	rtx source = GET_MODE (x[1]) == VOIDmode ? force_reg (mode, x[1]) : x[1];
	if (FLOAT_MODE_P (mode) == FLOAT_MODE_P (GET_MODE (x[0])))
	  convert_move (x[0], source, is_unsigned);
	else if (FLOAT_MODE_P (mode))
	  expand_fix (x[0], source, is_unsigned);
	else
	  expand_float (x[0], source, is_unsigned);
	return true;
      }
    case SHIFT:
      {
	tree_code kind = code == ASHIFT ? LSHIFT_EXPR : code == ROTATE ? LROTATE_EXPR : code == ROTATERT ? RROTATE_EXPR : RSHIFT_EXPR;
	result = expand_shift (kind, mode, x[1], INTVAL (x[2]), x[0], code == ASHIFT ? is_unsigned : code != ASHIFTRT);
	break;
      }
    case MULTIPLY:
      result = expand_mult (mode, x[1], x[2], x[0], is_unsigned);
      break;
    case DIVIDE:
      result = expand_divmod (code == MOD || code == UMOD, TRUNC_DIV_EXPR, mode, x[1], x[2], x[0], code == UDIV || code == UMOD);
      break;
    case BRANCH:
      do_compare_rtx_and_jump (x[1], x[2], code, is_unsigned, mode, NULL_RTX, NULL, (rtx_code_label *) x[0],
			       profile_probability::uninitialized ());
      return true;
    case STORE_FLAG:
      result = emit_store_flag_force (x[0], code, x[1], x[2], mode, is_unsigned, 1);
      break;
    case CONDITIONAL_MOVE:
      {
	rtx_comparison comparison = { code, x[1], x[2], mode };
	result = emit_conditional_move (x[0], comparison, x[3], x[4], GET_MODE (x[0]), is_unsigned);
	break;
      }
    }
  if (!result)
    return false;
  /* Counting bits can give a wider mode than was asked for.  */
  if (GET_MODE (result) != VOIDmode && GET_MODE (result) != GET_MODE (x[0]))
    convert_move (x[0], result, is_unsigned);
  else if (result != x[0])
    emit_move_insn (x[0], result);
  return true;
}
