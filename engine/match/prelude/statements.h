/* Reading statements as operations, and making new ones.  src/model.rs is the other end.  */

struct __operation
{
  /* A tree code, or a `combined_fn` negated.  */
  long code;
  tree type;
  long count;
  tree operands[7];

  bool is_code () const { return code > 0; }
  tree_code tree_code_of () const { return (tree_code) code; }
  combined_fn function () const { return (combined_fn) -code; }
};

/* The versions from the first to the next are those of the names that results have made.  */
unsigned int __first_new_name, __next_name, __room_for_names;
bool __was_valueized;

const void *const __VALUE = (void *) 16;

inline void
__enter_matching ()
{
  __first_new_name = __next_name = __room_for_names = __facts->name_count;
}

/* The copy or constant that an earlier statement has turned out to be.  */
inline tree
valueize (tree t)
{
  tree value = TREE_CODE (t) == SSA_NAME ? (tree) __recall (__VALUE, (long) t) : NULL;
  return value ? (__was_valueized = true, value) : t;
}

inline tree do_valueize (tree (*) (tree), tree t) { return valueize (t); }

inline bool
__is_same (tree a, tree b, bool by_value)
{
  if (TREE_CODE (a) == SSA_NAME && TREE_CODE (b) == SSA_NAME)
    return a == b;
  return operand_equal_p (a, b, 0) && (by_value || types_match (a, b));
}

/* A call that a result made has no declaration, and keeps its function in its uid.  */
inline combined_fn
gimple_call_combined_fn (const gimple *statement)
{
  const gcall *call = is_gimple_call (statement) ? (const gcall *) statement : NULL;
  if (!call)
    return CFN_LAST;
  if (gimple_call_internal_p (call))
    return as_combined_fn (gimple_call_internal_fn (call));
  if (!gimple_call_fn (call))
    return (combined_fn) call->uid;
  tree callee = gimple_call_fndecl (call);
  bool is_built_in = callee && fndecl_built_in_p (callee, BUILT_IN_NORMAL) && gimple_builtin_call_types_compatible_p (call, callee);
  return is_built_in ? as_combined_fn (DECL_FUNCTION_CODE (callee)) : CFN_LAST;
}

/* Reading.  */

inline __operation *
__operation_of (long code, tree type, int count, tree const *operands)
{
  if (count > 7)
    return NULL;
  __operation *op = XNEW (__operation);
  op->code = code == CONVERT_EXPR ? (long) NOP_EXPR : code, op->type = type, op->count = count;
  for (int i = 0; i < count; i++)
    op->operands[i] = valueize (operands[i]);
  return op;
}

inline __operation *
__of_expression (tree t)
{
  return __operation_of (TREE_CODE (t), TREE_TYPE (t), TREE_OPERAND_LENGTH (t), &TREE_OPERAND (t, 0));
}

inline bool
__is_reference (long code)
{
  return code == REALPART_EXPR || code == IMAGPART_EXPR || code == VIEW_CONVERT_EXPR || code == BIT_FIELD_REF;
}

/* Null for a statement that no rule is about.  Patterns look through a definition only if it reads no memory.  */
inline __operation *
__of_statement (gimple *statement, bool is_definition)
{
  __was_valueized = false;
  if (gcond *condition = dyn_cast<gcond *> (statement))
    return __operation_of (gimple_cond_code (condition), boolean_type_node, 2, gimple_op_ptr (condition, 0));
  if (gcall *call = dyn_cast<gcall *> (statement))
    {
      combined_fn function = gimple_call_lhs (call) && gimple_call_num_args (call) ? gimple_call_combined_fn (call) : CFN_LAST;
      if (function == CFN_LAST || (!is_definition && gimple_call_num_args (call) > 5))
	return NULL;
      return __operation_of (-(long) function, TREE_TYPE (gimple_call_lhs (call)), gimple_call_num_args (call), gimple_op_ptr (call, 3));
    }
  if (!is_gimple_assign (statement))
    return NULL;
  tree result = gimple_assign_lhs (statement), first = gimple_assign_rhs1 (statement), type = result ? TREE_TYPE (result) : boolean_type_node;
  tree_code code = gimple_assign_rhs_code (statement);
  if (!gimple_assign_single_p (statement))
    return __operation_of (code, type, gimple_num_ops (statement) - 1, gimple_op_ptr (statement, 1));
  if (code == CONSTRUCTOR || code == ADDR_EXPR)
    return is_definition ? __operation_of (code, type, 0, NULL) : NULL;
  if (!__is_reference (code) || REF_REVERSE_STORAGE_ORDER (first))
    return NULL;
  tree whole = TREE_OPERAND (first, 0);
  if (is_definition && TREE_CODE (whole) != SSA_NAME && !is_gimple_min_invariant (whole))
    return NULL;
  return __operation_of (code, type, TREE_OPERAND_LENGTH (first), &TREE_OPERAND (first, 0));
}

/* The first of the two operands that may change places, or -1.  */
inline int
__first_commutative (const __operation &op)
{
  if (op.is_code ())
    return commutative_tree_code (op.tree_code_of ()) || commutative_ternary_tree_code (op.tree_code_of ()) ? 0 : -1;
  return op.count < 2 ? -1 : first_commutative_argument (associated_internal_fn (op.function (), op.type));
}

inline bool
__put_in_order (__operation &op, int first)
{
  if (first < 0 || first + 1 >= op.count || !tree_swap_operands_p (op.operands[first], op.operands[first + 1]))
    return false;
  std::swap (op.operands[first], op.operands[first + 1]);
  return true;
}

inline __operation *
__definition (tree t, bool is_condition, bool only_new)
{
  __operation *op = NULL;
  if (TREE_CODE (t) == SSA_NAME && (!only_new || SSA_NAME_VERSION (t) >= __first_new_name))
    op = __of_statement (SSA_NAME_DEF_STMT (t), true);
  else if (is_condition && COMPARISON_CLASS_P (t))
    op = __of_expression (t);
  if (op)
    __put_in_order (*op, __first_commutative (*op));
  return op;
}

/* Before any rule.  */

inline bool
__canonicalize (__operation &op)
{
  bool compares = op.is_code () && TREE_CODE_CLASS (op.tree_code_of ()) == tcc_comparison;
  if (!__put_in_order (op, compares ? 0 : __first_commutative (op)))
    return false;
  if (compares)
    op.code = swap_tree_comparison (op.tree_code_of ());
  return true;
}

inline tree
__fold_constants (__operation &op)
{
  tree *x = op.operands, value = NULL;
  if (!op.is_code () && internal_fn_p (op.function ()) && startswith (internal_fn_name (as_internal_fn (op.function ())), "COND_"))
    __unsupported ("a conditional internal function");
  for (int i = 0; i < op.count; i++)
    if (!CONSTANT_CLASS_P (x[i]) && !(TREE_CODE (x[i]) == ADDR_EXPR && TREE_CODE (TREE_OPERAND (x[i], 0)) == STRING_CST))
      return NULL;
  tree_code code = op.tree_code_of ();
  if (op.count == 1)
    value = op.is_code () ? const_unop (code, op.type, x[0]) : fold_const_call (op.function (), op.type, x[0]);
  else if (op.count == 2)
    value = op.is_code () ? const_binop (code, op.type, x[0], x[1]) : fold_const_call (op.function (), op.type, x[0], x[1]);
  else if (op.count == 3 && op.code == COND_EXPR)
    value = x[integer_zerop (x[0]) ? 2 : 1];
  else if (op.count == 3)
    value = op.is_code () ? fold_ternary (code, op.type, x[0], x[1], x[2]) : fold_const_call (op.function (), op.type, x[0], x[1], x[2]);
  if (!value || !CONSTANT_CLASS_P (value))
    return NULL;
  return TREE_OVERFLOW_P (value) ? drop_tree_overflow (value) : value;
}

/* Making.  */

inline tree
__expression_for (const __operation &op)
{
  tree t = __new_tree (op.tree_code_of ());
  TREE_TYPE (t) = op.type;
  for (int i = 0; i < op.count; i++)
    TREE_OPERAND (t, i) = op.operands[i];
  return t;
}

inline bool
__can_call (__operation &op)
{
  if (!internal_fn_p (op.function ()))
    {
      /* Those on integers are always there, and have no side effects.  */
      if (!INTEGRAL_TYPE_P (op.type) || !INTEGRAL_TYPE_P (TREE_TYPE (op.operands[0])))
	__unsupported ("a new call of a library function");
      return true;
    }
  internal_fn function = as_internal_fn (op.function ());
  return (!direct_internal_fn_p (function)
	  || direct_internal_fn_supported_p (function, direct_internal_fn_types (function, op.type, op.operands), OPTIMIZE_FOR_BOTH));
}

inline gimple *
__statement_for (__operation &op, tree result)
{
  gimple *made = (gimple *) __allocate (sizeof (gcall) + sizeof op);
  int first = op.is_code () ? 1 : 3, count = __is_reference (op.code) ? 1 : op.count;
  made->code = op.is_code () ? GIMPLE_ASSIGN : GIMPLE_CALL;
  made->num_ops = first + count;
  if (op.is_code ())
    made->subcode = op.code;
  else if (internal_fn_p (op.function ()))
    made->subcode = GF_CALL_INTERNAL, ((gcall *) made)->u.internal_fn = as_internal_fn (op.function ());
  else
    made->uid = op.function ();
  *gimple_op_ptr (made, 0) = result;
  for (int i = 0; i < count; i++)
    *gimple_op_ptr (made, first + i) = __is_reference (op.code) ? __expression_for (op) : op.operands[i];
  if (result && TREE_CODE (result) == SSA_NAME)
    SSA_NAME_DEF_STMT (result) = made;
  return made;
}

/* A new SSA name with its statement, which is in no block and counts as no use yet.  */
inline tree
__name_for (__operation &op)
{
  for (int i = 0; i < op.count; i++)
    if (TREE_CODE (op.operands[i]) == SSA_NAME && SSA_NAME_OCCURS_IN_ABNORMAL_PHI (op.operands[i]))
      return NULL;
  if (!op.is_code () && !__can_call (op))
    return NULL;
  tree name = __new_tree (SSA_NAME, sizeof (tree_ssa_name));
  TREE_TYPE (name) = TYPE_MAIN_VARIANT (op.type);
  __statement_for (op, name);
  if (__next_name == __room_for_names)
    {
      __room_for_names = 2 * __next_name + 16;
      __facts->names = (insnfuzz_name *) memcpy (XNEWVEC (insnfuzz_name, __room_for_names), __facts->names, __next_name * sizeof (insnfuzz_name));
    }
  SSA_NAME_VERSION (name) = __next_name;
  __facts->names[__next_name++].signs = 3;
  ssa_use_operand_t &uses = SSA_NAME_IMM_USE_NODE (name);
  uses.prev = uses.next = &uses, uses.loc.ssa_name = name;
  return name;
}

/* Replacing.  The lists of uses are kept, since `:s` and many conditions ask for them.  As in one pass of GCC, a
   statement that has become dead still counts.  */

inline void
__add_use (tree t, gimple *user)
{
  if (t && EXPR_P (t))
    for (int i = 0; i < TREE_OPERAND_LENGTH (t); i++)
      __add_use (TREE_OPERAND (t, i), user);
  if (!t || TREE_CODE (t) != SSA_NAME)
    return;
  ssa_use_operand_t *head = &SSA_NAME_IMM_USE_NODE (t), *use = XNEW (ssa_use_operand_t);
  /* The statement of a new name joins the function with its first use.  */
  if (SSA_NAME_VERSION (t) >= __first_new_name && !TREE_VISITED (t))
    {
      TREE_VISITED (t) = true;
      for (unsigned int i = 1; i < gimple_num_ops (SSA_NAME_DEF_STMT (t)); i++)
	__add_use (gimple_op (SSA_NAME_DEF_STMT (t), i), SSA_NAME_DEF_STMT (t));
    }
  use->loc.stmt = user, use->prev = head, use->next = head->next;
  head->next = head->next->prev = use;
}

inline void
__drop_use (tree t, gimple *user)
{
  if (t && EXPR_P (t))
    for (int i = 0; i < TREE_OPERAND_LENGTH (t); i++)
      __drop_use (TREE_OPERAND (t, i), user);
  if (!t || TREE_CODE (t) != SSA_NAME)
    return;
  ssa_use_operand_t *head = &SSA_NAME_IMM_USE_NODE (t), *use = head->next;
  while (use != head && use->loc.stmt != user)
    use = use->next;
  if (use != head)
    use->prev->next = use->next, use->next->prev = use->prev;
}

inline void
__drop_uses (gimple *statement)
{
  for (unsigned int i = !is_a<gcond *> (statement); i < gimple_num_ops (statement); i++)
    __drop_use (gimple_op (statement, i), statement);
}

/* Gives the new statement, if it can be simplified further.  A branch becomes an assignment to nothing.  */
inline gimple *
__replace (gimple *old, __operation &op)
{
  if (!op.is_code () && internal_fn_p (op.function ()) && !__can_call (op))
    return NULL;
  tree result = gimple_get_lhs (old);
  gimple *made = __statement_for (op, result);
  for (int i = 0; i < op.count; i++)
    __add_use (op.operands[i], made);
  __drop_uses (old);
  return result || (op.is_code () && TREE_CODE_CLASS (op.tree_code_of ()) == tcc_comparison) ? made : NULL;
}

/* The statement's result is VALUE, or without one what it copies.  */
inline void
__propagate (gimple *old, tree value)
{
  tree result = gimple_get_lhs (old);
  if (!value && gimple_assign_single_p (old) && is_gimple_val (gimple_assign_rhs1 (old)))
    value = valueize (gimple_assign_rhs1 (old));
  if (!value)
    return;
  __drop_uses (old);
  __add_use (value, old);
  if (result && TREE_CODE (result) == SSA_NAME && !SSA_NAME_OCCURS_IN_ABNORMAL_PHI (result))
    __remember (__VALUE, (long) result, value);
}

/* After the rules, GCC writes an assignment that compares a truth value with a constant without the comparison.
   Where that negates the value, later rules see the difference.  */
inline bool
__negate_in_place_of_comparison (gimple *statement, __operation &op)
{
  bool negates = (op.code == EQ_EXPR && integer_zerop (op.operands[1])) || (op.code == NE_EXPR && integer_onep (op.operands[1]));
  if (!negates || !gimple_get_lhs (statement) || TYPE_PRECISION (op.type) != 1
      || !useless_type_conversion_p (op.type, TREE_TYPE (op.operands[0])))
    return false;
  op.code = BIT_NOT_EXPR, op.count = 1;
  return true;
}

inline void
__print (__operation *op, tree value, bool is_exact)
{
  insnfuzz_printer printer = { asm_out_file, __first_new_name, is_exact };
  if (op)
    printer.operation (op->code, op->type, op->count, op->operands, false);
  else if (TYPE_P (value))
    printer.type (value);
  else
    printer.value (value, false);
}
