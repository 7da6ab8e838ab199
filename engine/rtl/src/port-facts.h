/* One entry of a table of facts about the port.  FACT counts as `Fact` does, which says what the other
   arguments and the result mean.  */

#include "internal-fn.h"

/* Support for an internal function depends only on the modes and signs of two types.  Loads and stores of
   lanes want the first to be an array of the second.  */
static tree_pair
insnfuzz_types (int first_mode, int second_mode, bool is_unsigned)
{
  static long nodes[2][64];
  tree first = (tree) nodes[0], second = (tree) nodes[1];
  TREE_SET_CODE (first, ARRAY_TYPE);
  TREE_SET_CODE (second, INTEGER_TYPE);
  TREE_TYPE (first) = second;
  SET_TYPE_MODE (first, (machine_mode) first_mode);
  SET_TYPE_MODE (second, (machine_mode) second_mode);
  TYPE_UNSIGNED (first) = TYPE_UNSIGNED (second) = is_unsigned;
  return tree_pair (first, second);
}

static bool
insnfuzz_class_holds (int rclass, machine_mode mode)
{
  if (mode == VOIDmode || mode == BLKmode)
    return false;
  for (int regno = 0; regno < FIRST_PSEUDO_REGISTER; regno++)
    if (TEST_HARD_REG_BIT (reg_class_contents[rclass], regno) && !fixed_regs[regno] && targetm.hard_regno_mode_ok (regno, mode))
      return true;
  return false;
}

/* What it takes to move a value between a class and the top of the stack.  */
static long
insnfuzz_reload (bool is_load, int rclass, machine_mode mode, bool wants_pattern)
{
  secondary_reload_info info = {};
  if (!insnfuzz_class_holds (rclass, mode))
    return 0;
  int through = targetm.secondary_reload (is_load, gen_rtx_MEM (mode, stack_pointer_rtx), rclass, mode, &info);
  return wants_pattern ? info.icode : 2 * through + (info.icode != CODE_FOR_nothing);
}

static long
insnfuzz_fact (int fact, int subject, int row, int column)
{
  enum
  {
    COUNT, REGISTER_NAME, CLASS_NAME, IN_CLASS, CLASS_OF, FIXED, CALL_USED, HOLDS, ARGUMENT, RETURNS, BASE_VALUE, POINTER,
    ELIMINATION, AUTO_INCREMENT, SECONDARY_RELOAD, RELOAD_PATTERN, HAS_MOVE, FUNCTION_NAME, IS_DIRECT, FUNCTION_WORKS
  };
  machine_mode mode = (machine_mode) column;
  switch (fact)
    {
    case COUNT:
      return column == 0 ? FIRST_PSEUDO_REGISTER : column == 1 ? (int) N_REG_CLASSES : (int) IFN_LAST;
    case REGISTER_NAME:
      return (long) reg_names[column];
    case CLASS_NAME:
      return (long) reg_class_names[column];
    case IN_CLASS:
      return TEST_HARD_REG_BIT (reg_class_contents[row], column);
    case CLASS_OF:
      return REGNO_REG_CLASS (column);
    case FIXED:
      return fixed_regs[column] != 0;
    case CALL_USED:
      return this_target_hard_regs->x_call_used_regs[column] != 0;
    case HOLDS:
      return targetm.hard_regno_mode_ok (row, mode) ? hard_regno_nregs (row, mode) : 0;
    case ARGUMENT:
      return (bool) FUNCTION_ARG_REGNO_P (column);
    case RETURNS:
      return targetm.calls.function_value_regno_p (column);
    case BASE_VALUE:
      {
	rtx base = this_target_rtl->x_static_reg_base_value[column];
	return !base ? 0 : GET_MODE (base) == VOIDmode ? 1 : 2;
      }
    case POINTER:
      {
	const unsigned int regnos[]
	  = { STACK_POINTER_REGNUM, FRAME_POINTER_REGNUM, HARD_FRAME_POINTER_REGNUM, ARG_POINTER_REGNUM };
	return regnos[column];
      }
    case ELIMINATION:
      {
	static const int pairs[][2] = ELIMINABLE_REGS;
	for (unsigned int i = 0; i < ARRAY_SIZE (pairs); i++)
	  if (pairs[i][0] == row && pairs[i][1] == column)
	    return 2 * (i + 1) + targetm.can_eliminate (row, column);
	return 0;
      }
    case AUTO_INCREMENT:
      {
	const bool has[] = { HAVE_PRE_INCREMENT, HAVE_PRE_DECREMENT, HAVE_POST_INCREMENT, HAVE_POST_DECREMENT,
			     HAVE_PRE_MODIFY_DISP, HAVE_PRE_MODIFY_REG, HAVE_POST_MODIFY_DISP, HAVE_POST_MODIFY_REG };
	return has[column];
      }
    case SECONDARY_RELOAD:
    case RELOAD_PATTERN:
      return insnfuzz_reload (subject, row, mode, fact == RELOAD_PATTERN);
    case HAS_MOVE:
      return optab_handler (mov_optab, mode) != CODE_FOR_nothing;
    case FUNCTION_NAME:
      return (long) internal_fn_name ((internal_fn) column);
    case IS_DIRECT:
      return direct_internal_fn_p ((internal_fn) (subject / 4));
    case FUNCTION_WORKS:
      return ((row == column || (subject & 2)) && direct_internal_fn_p ((internal_fn) (subject / 4))
	      && direct_internal_fn_supported_p ((internal_fn) (subject / 4), insnfuzz_types (row, column, subject & 1),
						 OPTIMIZE_FOR_SPEED));
    }
  return 0;
}
