/* Expanding one statement.  The work is done by the tree's cfgexpand.cc and expr.cc; this stands in for the pass
   around them, which walks the blocks, and for the partitions that leaving SSA form has made.  */

ssaexpand SA;
gimple *currently_expanding_gimple_stmt;

inline rtx
get_rtx_for_ssa_name (tree name)
{
  gcc_assert (__name (name).place);
  return __places[__name (name).place];
}

/* The sets that expansion looks into are that of the names whose statements are folded into their users, and
   small ones of its own.  */
inline vec<int> &__members (const_bitmap set) { return *(vec<int> *) set; }
inline bitmap bitmap_alloc (bitmap_obstack *) { return (bitmap) XNEW (vec<int>); }
inline void bitmap_obstack_free (bitmap) {}
inline bool bitmap_set_bit (bitmap set, int bit) { return !__members (set).contains (bit) && __members (set).safe_push (bit); }
inline void bitmap_clear (bitmap set) { __members (set).release (); }
inline bool bitmap_empty_p (const_bitmap set) { return __members (set).is_empty (); }
inline bool bitmap_bit_p (const_bitmap set, int bit) { return __facts && set == SA.values ? __facts->names[bit].is_folded : __members (set).contains (bit); }

inline bool dbg_cnt (debug_counter) { return true; }
inline bool exp_equiv_p (const_rtx a, const_rtx b, int, bool) { return rtx_equal_p (a, b); }

inline rtx_code_label *label_rtx_for_bb (basic_block block) { return __block_label (block->index); }
inline void maybe_cleanup_end_of_block (edge, rtx_insn *) {}
inline basic_block label_to_block (function *, tree label) { return __facts->blocks[__home (label).place].block; }
inline void remove_edge (edge) {}

inline edge
find_edge (basic_block from, basic_block to)
{
  for (edge way : *from->succs)
    if (way->dest == to)
      return way;
  return NULL;
}

inline int lookup_stmt_eh_lp (const gimple *) { return 0; }

inline void
extract_true_false_edges_from_block (basic_block block, edge *if_true, edge *if_false)
{
  for (edge way : *block->succs)
    *(way->flags & EDGE_TRUE_VALUE ? if_true : if_false) = way;
}

const unsigned long __multiplication_costs = insnfuzz_multiplication_costs ();

inline void
__begin_statements (int first_label)
{
  if (__facts->first_free_register >= __MAX_REGISTERS)
    __unsupported ("this many pseudos");
  __begin_request (true, __facts->first_free_register, first_label);
  volatile_ok = false;
  __make_places ();
  /* A tree with other costs would have chosen otherwise.  */
  if (__facts->multiplications && __facts->multiplication_costs == __multiplication_costs)
    memcpy (alg_hash_entry_ptr (0), __facts->multiplications, NUM_ALG_HASH_ENTRIES * sizeof (alg_hash_entry));
  SA.values = __facts->folds_statements ? (bitmap) __UNKNOWN_POINTER : NULL;
  return_label = __block_label (EXIT_BLOCK);
  __pic_register = __places[__facts->pic_register];
  crtl->args.internal_arg_pointer = __places[__facts->argument_pointer];
  crtl->return_rtx = __places[__facts->result];
  crtl->args.size = __facts->argument_bytes;
  __assign (&crtl->args.pretend_args_size, __facts->pretend_argument_bytes);
  __assign (&crtl->args.pops_args, __facts->popped_argument_bytes);
  crtl->preferred_stack_boundary = __facts->preferred_stack_boundary;
  crtl->stack_protect_guard = __facts->stack_guard ? (tree) __UNKNOWN_POINTER : NULL;
}

/* Temporaries are given the free slots of earlier ones.  Those are known as long as the engine's frame has kept
   step with the compiler's.  */
bool __has_lost_temporaries, __has_frame;

inline void
__set_stack (poly_int64 frame, poly_int64 pending, poly_int64 delta)
{
  __has_lost_temporaries |= __has_frame && maybe_ne (frame_offset, frame);
  __has_frame = true;
  if (__has_lost_temporaries)
    init_temp_slots ();
  frame_offset = frame;
  pending_stack_adjust = pending;
  stack_pointer_delta = delta;
}

/* A slot is used again only for what may alias its last content.  Alias sets are known of the types for which the
   optimizers have asked.  */
inline alias_set_type
__alias_set (tree type)
{
  while (type && (VECTOR_TYPE_P (type) || TREE_CODE (type) == ARRAY_TYPE))
    type = TREE_TYPE (type);
  if (!__facts || !type || !flag_strict_aliasing)
    return 0;
  if (!TYPE_ALIAS_SET_KNOWN_P (TYPE_MAIN_VARIANT (type)))
    __unsupported ("the alias set of a type");
  return TYPE_ALIAS_SET (TYPE_MAIN_VARIANT (type));
}

inline bool
objects_must_conflict_p (tree a, tree b)
{
  /* Slots without a type may hold anything.  */
  if (!a && !b)
    return false;
  return a == b || (a && b && TYPE_VOLATILE (a) && TYPE_VOLATILE (b)) || !__alias_set (a) || !__alias_set (b) || __alias_set (a) == __alias_set (b);
}

/* A branch with no block to fall into ends in a jump, and GCC makes a block for that.  */
inline void
__expand_branch (gcond *branch, basic_block (*expand) (basic_block, gcond *))
{
  basic_block block = gimple_bb (branch);
  edge if_true, if_false;
  extract_true_false_edges_from_block (block, &if_true, &if_false);
  bool falls_through = block->next_bb == if_true->dest || block->next_bb == if_false->dest;
  if (!falls_through)
    block->next_bb = if_false->dest;
  expand (block, branch);
  if (!falls_through)
    emit_jump (label_rtx_for_bb (if_false->dest));
}

/* END_BUILTINS if there is none.  */
inline built_in_function
__builtin_called (gimple *statement)
{
  tree callee = is_gimple_call (statement) ? gimple_call_fndecl (statement) : NULL;
  return callee && DECL_BUILT_IN_CLASS (callee) == BUILT_IN_NORMAL ? DECL_FUNCTION_CODE (callee) : END_BUILTINS;
}

/* These built-in functions work with what the prologue has laid out, which the engine is not told.  */
inline bool
__needs_the_frame (built_in_function called)
{
  for (built_in_function code : { BUILT_IN_VA_START, BUILT_IN_NEXT_ARG, BUILT_IN_SAVEREGS, BUILT_IN_APPLY, BUILT_IN_APPLY_ARGS, BUILT_IN_RETURN,
				  BUILT_IN_EH_RETURN, BUILT_IN_SETJMP_SETUP, BUILT_IN_SETJMP_RECEIVER, BUILT_IN_INIT_TRAMPOLINE })
    if (called == code)
      return true;
  return false;
}

/* The constraints of an `asm`.  */
inline bool insn_extra_memory_constraint (constraint_num c) { return get_constraint_type (c) == CT_MEMORY; }
inline bool insn_extra_special_memory_constraint (constraint_num c) { return get_constraint_type (c) == CT_SPECIAL_MEMORY; }
inline bool insn_extra_relaxed_memory_constraint (constraint_num c) { return get_constraint_type (c) == CT_RELAXED_MEMORY; }
inline bool insn_extra_address_constraint (constraint_num c) { return get_constraint_type (c) == CT_ADDRESS; }

/* The strings of RTL must be the arena's own.  */
inline void
__keep_strings (rtx_insn *insn)
{
  for (; insn; insn = NEXT_INSN (insn))
    if (INSN_P (insn))
      FOR_EACH_SUBRTX_VAR (part, unused, PATTERN (insn), ALL)
	if (*part && (GET_CODE (*part) == ASM_OPERANDS || GET_CODE (*part) == ASM_INPUT))
	  for (int i = 0; GET_RTX_FORMAT (GET_CODE (*part))[i] == 's'; i++)
	    XSTR (*part, i) = XSTR (gen_rtx_SYMBOL_REF (Pmode, XSTR (*part, i)), 0);
}

/* Nothing is reached between a sibling call's barrier and the next label.  */
inline void
__drop_after_sibling_call (rtx_insn *insn)
{
  while (insn && !(CALL_P (insn) && SIBLING_CALL_P (insn)))
    insn = NEXT_INSN (insn);
  if (!insn || !(insn = NEXT_INSN (insn)))
    return;
  while (NEXT_INSN (insn) && !LABEL_P (NEXT_INSN (insn)))
    SET_NEXT_INSN (insn) = NEXT_INSN (NEXT_INSN (insn));
}

/* The two functions are static in cfgexpand.cc.  */
inline rtx_insn *
__expand_statement (gimple *statement, rtx_insn *(*expand) (gimple *), basic_block (*expand_branch) (basic_block, gcond *))
{
  built_in_function called = __builtin_called (statement);
  if (called != END_BUILTINS && __needs_the_frame (called))
    __unsupported ("a built-in function for variable arguments or the frame");
  poly_int64 frame = frame_offset;
  /* The last statement may have been given up at any depth.  */
  crtl->emit.seq = {};
  inhibit_defer_pop = 0;
  emit_note (NOTE_INSN_DELETED);
  crtl->maybe_hot_insn_p = __facts->blocks[gimple_bb (statement)->index].is_hot;
  currently_expanding_gimple_stmt = statement;
  if (gcond *branch = dyn_cast<gcond *> (statement))
    __expand_branch (branch, expand_branch);
  else
    expand (statement);
  if (gimple_code (statement) == GIMPLE_ASM || called != END_BUILTINS)
    __keep_strings (get_insns ());
  if (is_gimple_call (statement))
    __drop_after_sibling_call (get_insns ());
  if (__has_lost_temporaries && maybe_ne (frame, frame_offset))
    __unsupported ("a temporary on the stack, after a statement that was not expanded has made one");
  return get_insns ();
}

inline void __give_up_statement () { __has_lost_temporaries |= crtl->x_used_temp_slots || crtl->x_avail_temp_slots; }

/* For `expand` to say which optab a statement asks for first.  The optab and its two modes are the result's parts.  */

inline long __entry (optab op, tree type, tree from = NULL) { return op | (long) TYPE_MODE (type) << 16 | (from ? (long) TYPE_MODE (from) << 32 : 0); }

inline long
__conversion_entry (tree to, tree from)
{
  if (TYPE_MODE (to) == TYPE_MODE (from) || (!FLOAT_TYPE_P (to) && !VECTOR_TYPE_P (to) && TYPE_PRECISION (to) < TYPE_PRECISION (from)))
    return 0;
  if (element_precision (to) < element_precision (from))
    return __entry (trunc_optab, to, from);
  return __entry (TYPE_UNSIGNED (from) ? zext_optab : sext_optab, to, from);
}

inline long
__wanted_entry (gimple *statement)
{
  if (gimple_code (statement) == GIMPLE_COND)
    return __entry (cbranch_optab, TREE_TYPE (gimple_cond_lhs (statement)));
  if (!is_gimple_assign (statement) || gimple_clobber_p (statement))
    return 0;
  tree_code code = gimple_assign_rhs_code (statement);
  tree type = TREE_TYPE (gimple_assign_lhs (statement)), from = TREE_TYPE (gimple_assign_rhs1 (statement));
  if (gimple_assign_single_p (statement))
    return TYPE_MODE (type) == E_BLKmode ? 0 : __entry (mov_optab, type);
  if (TREE_CODE_CLASS (code) == tcc_comparison)
    return VECTOR_TYPE_P (type) ? 0 : __entry (cstore_optab, from);
  switch (code)
    {
    CASE_CONVERT: return __conversion_entry (type, from);
    case FLOAT_EXPR: return __entry (TYPE_UNSIGNED (from) ? ufloat_optab : sfloat_optab, type, from);
    case FIX_TRUNC_EXPR: return __entry (TYPE_UNSIGNED (type) ? ufix_optab : sfix_optab, type, from);
    case COND_EXPR: return __entry (movcc_optab, type);
    case POINTER_DIFF_EXPR: return __entry (sub_optab, type);
    }
  /* The optabs of the operations that widen or narrow are indexed each in its own way.  */
  if (TYPE_MODE (type) != TYPE_MODE (from) || gimple_num_ops (statement) > 3)
    return 0;
  bool has_vector_count = gimple_num_ops (statement) == 3 && VECTOR_TYPE_P (TREE_TYPE (gimple_assign_rhs2 (statement)));
  return __entry (optab_for_tree_code (code, type, has_vector_count ? optab_vector : optab_scalar), type);
}
