/* A function from the real compiler, and what that compiler knew about it.  `__facts` is null outside one.  */

bool (*__tree_structures)[64];

/* The keys of `__remember` that are not types.  */
const void *const __HOME = (void *) 1, *const __SYMBOL = (void *) 2;

/* The RTL of each place, the label of each block, and the object blocks.  */
rtx *__places;
rtx_code_label **__block_labels;
object_block *__object_blocks;

inline void
__enter_facts (insnfuzz_function *facts)
{
  if (facts->layout != INSNFUZZ_LAYOUT)
    __unsupported ("trees of another layout than the source tree's");
  __facts = facts;
  __tree_structures = facts->structures;
  /* The engine has its own nodes for the options.  */
  tree options = target_option_default_node;
  memcpy (global_trees, facts->global_trees, sizeof global_trees);
  target_option_default_node = target_option_current_node = options;
  memcpy (integer_types, facts->integer_types, sizeof integer_types);
  memcpy (sizetype_tab, facts->size_types, sizeof sizetype_tab);
  __function.decl = current_function_decl = facts->decl;
  __function.cfg = XNEW (control_flow_graph);
  __function.gimple_df = (gimple_df *) XNEW (__zeroed);
  __function.curr_properties = facts->properties;
  __function.can_throw_non_call_exceptions = facts->can_throw_non_call_exceptions;
  __function.calls_alloca = facts->calls_alloca;
  __function.calls_setjmp = facts->calls_setjmp;
  __function.has_nonlocal_label = facts->has_nonlocal_label;
  __function.stdarg = facts->stdarg;
  __function.returns_struct = facts->returns_struct;
  __function.returns_pcc_struct = facts->returns_pcc_struct;
  for (int i = 0; i < facts->home_count; i++)
    __remember (__HOME, (long) facts->homes[i].owner, &facts->homes[i]);
}

/* What the optimizers found out.  */

inline const insnfuzz_name &__name (const_tree name) { return __facts->names[SSA_NAME_VERSION (name)]; }

inline int
get_range_pos_neg (tree value)
{
  if (TREE_CODE (value) == INTEGER_CST)
    return wi::neg_p (wi::to_wide (value)) ? 2 : 1;
  if (CONVERT_EXPR_P (value) && INTEGRAL_TYPE_P (TREE_TYPE (TREE_OPERAND (value, 0))))
    {
      tree from = TREE_TYPE (TREE_OPERAND (value, 0));
      int growth = TYPE_PRECISION (TREE_TYPE (value)) - TYPE_PRECISION (from);
      return growth < 0 ? 3 : growth > 0 && TYPE_UNSIGNED (from) ? 1 : get_range_pos_neg (TREE_OPERAND (value, 0));
    }
  return TREE_CODE (value) == SSA_NAME ? __name (value).signs : 3;
}

inline wide_int
get_nonzero_bits (const_tree value)
{
  tree bits = TREE_CODE (value) == SSA_NAME ? __name (value).nonzero_bits : (tree) value;
  return wi::to_wide (bits);
}

inline bool
gimple_zero_one_valued_p (tree value, tree (*) (tree))
{
  return TREE_CODE (value) == SSA_NAME ? __name (value).is_zero_or_one : integer_zerop (value) || integer_onep (value);
}

/* The bounds of an integer, without the holes between them.  */
struct __range
{
  bool varying_p () const { return !m_lower; }
  bool undefined_p () const { return false; }
  value_range_kind kind () const { return m_lower ? VR_RANGE : VR_VARYING; }
  wide_int lower_bound () const { return wi::to_wide (m_lower); }
  wide_int upper_bound () const { return wi::to_wide (m_upper); }
  tree min () const { return m_has_holes ? (tree) __UNKNOWN_POINTER : m_lower ? m_lower : TYPE_MIN_VALUE (m_type); }
  tree max () const { return m_has_holes ? (tree) __UNKNOWN_POINTER : m_upper ? m_upper : TYPE_MAX_VALUE (m_type); }
  tree m_type, m_lower, m_upper;
  bool m_has_holes;
};
inline value_range_kind get_legacy_range (const __range &range, tree &min, tree &max) { return min = range.min (), max = range.max (), range.kind (); }
typedef __range value_range;

struct __ranges
{
  static bool
  range_of_expr (__range &range, tree value, gimple * = NULL)
  {
    if (TREE_CODE (value) != SSA_NAME && !__is_integer (value))
      __unsupported ("the range of an expression");
    if (__is_integer (value))
      range = { TREE_TYPE (value), value, value };
    else
      range = { TREE_TYPE (value), __name (value).lower_bound, __name (value).upper_bound, __name (value).range_has_holes };
    return true;
  }
};
inline __ranges *get_global_range_query () { return (__ranges *) __UNKNOWN_POINTER; }

inline __ranges *get_range_query (const function *) { return get_global_range_query (); }

/* There is no profile of values.  */
inline void stringop_block_profile (gimple *, unsigned int *alignment, HOST_WIDE_INT *size) { *alignment = 0, *size = -1; }

/* What the symbol table knows.  */

inline const insnfuzz_home &
__home (const_tree owner)
{
  const insnfuzz_home *home = __facts ? (insnfuzz_home *) __recall (__HOME, (long) owner) : NULL;
  if (!home)
    __unsupported ("a declaration or a constant that the compiler did not export");
  return *home;
}

inline rtx
__home_rtl (const_tree owner)
{
  if (!__home (owner).place)
    __unsupported ("a declaration or a constant that the compiler gave no place");
  return __places[__home (owner).place];
}

inline bool default_binds_local_p_3 (const_tree decl, bool, bool, bool, bool) { return !DECL_P (decl) || __home (decl).binds_locally; }
inline bool decl_binds_to_current_def_p (const_tree decl) { return !TREE_PUBLIC (decl) || __home (decl).binds_to_this_definition; }
inline void make_decl_rtl (tree decl) { decl->decl_with_rtl.rtl = __home_rtl (decl); }
inline rtx output_constant_def (tree constant, int) { return __home_rtl (constant); }
inline void assemble_external (tree) {}
inline tls_model decl_tls_model (const_tree decl) { return __home (decl).tls; }
inline const char *decl_section_name (const_tree decl) { return __home (decl).section; }

inline const insnfuzz_home &
__builtin_home (built_in_function code)
{
  for (int i = 0; __facts && i < __facts->home_count; i++)
    if (__facts->homes[i].builtin && DECL_FUNCTION_CODE (__facts->homes[i].builtin) == code)
      return __facts->homes[i];
  __unsupported ("a built-in function that the source does not call");
}

inline tree builtin_decl_explicit (built_in_function code) { return __builtin_home (code).builtin; }
inline tree builtin_decl_implicit (built_in_function code) { return __builtin_home (code).is_implicit_builtin ? __builtin_home (code).builtin : NULL; }

struct cgraph_node
{
  static cgraph_rtl_info *
  rtl_info (const_tree decl)
  {
    cgraph_rtl_info *compiled = XNEW (cgraph_rtl_info);
    compiled->preferred_incoming_stack_boundary = __home (decl).incoming_boundary;
    return compiled;
  }
  static cgraph_node *
  get (const_tree decl)
  {
    bool is_indirect = lookup_attribute ("ifunc", DECL_ATTRIBUTES (decl));
    return new cgraph_node { (tree) decl, __home (decl).is_local, __home (decl).can_change_signature, is_indirect };
  }
  static cgraph_node *local_info_node (tree decl) { return get (decl); }
  cgraph_node *function_symbol () { return this; }

  tree decl;
  bool local, can_change_signature, ifunc_resolver;
};

inline tree
ctor_for_folding (tree decl)
{
  bool is_known = TREE_CODE (decl) == CONST_DECL || (VAR_P (decl) && is_global_var (decl) && __home (decl).has_known_value);
  return is_known ? DECL_INITIAL (decl) : error_mark_node;
}

/* Symbols and section anchors.  */

inline const insnfuzz_place *
__symbol_place (const_rtx symbol)
{
  return __facts ? (insnfuzz_place *) __recall (__SYMBOL, (long) XSTR (symbol, 0)) : NULL;
}

inline HOST_WIDE_INT
__symbol_offset (const_rtx symbol)
{
  if (!__symbol_place (symbol) || __a (__symbol_place (symbol)->number) < 0 && !SYMBOL_REF_ANCHOR_P (symbol))
    __unsupported ("the object block of a symbol");
  return __a (__symbol_place (symbol)->number);
}

inline void place_block_symbol (rtx) {}

/* Their numbers among the places.  */
vec<int> __anchors;

inline rtx
get_section_anchor (object_block *block, HOST_WIDE_INT offset, tls_model model)
{
  for (int i : __anchors)
    {
      const insnfuzz_place &place = __facts->places[i];
      if (place.block == block - __object_blocks && SYMBOL_REF_TLS_MODEL (__places[i]) == model
	  && IN_RANGE (offset - __a (place.number), targetm.min_anchor_offset, targetm.max_anchor_offset))
	return __places[i];
    }
  __unsupported ("a section anchor that the compiler did not make");
}

/* Places.  */

inline rtx
__make_symbol (const insnfuzz_place &place)
{
  rtx symbol = gen_rtx_SYMBOL_REF ((machine_mode) place.mode, place.name);
  SYMBOL_REF_FLAGS (symbol) = place.symbol_flags;
  __remember (__SYMBOL, (long) XSTR (symbol, 0), &place);
  if (SYMBOL_REF_ANCHOR_P (symbol))
    __anchors.safe_push (&place - __facts->places);
  object_block &block = __object_blocks[place.block];
  if (place.block && !block.sect)
    {
      block.sect = XNEW (section);
      block.sect->common.flags = place.section_flags;
      block.size = __a (place.size);
    }
  return symbol;
}

inline rtx
__make_memory (const insnfuzz_place &place, rtx address)
{
  rtx mem = gen_rtx_MEM ((machine_mode) place.mode, address);
  mem_attrs *attrs = XNEW (mem_attrs);
  attrs->expr = place.about;
  attrs->offset_known_p = place.has_offset;
  attrs->offset = place.number;
  attrs->size_known_p = place.has_size;
  attrs->size = place.size;
  attrs->alias = place.alias_set;
  attrs->align = place.alignment;
  attrs->addrspace = place.address_space;
  set_mem_attrs (mem, attrs);
  return mem;
}

inline rtx
__make_register (const insnfuzz_place &place)
{
  unsigned int regno = __a (place.number);
  if (regno <= LAST_VIRTUAL_REGISTER)
    return gen_rtx_REG ((machine_mode) place.mode, regno);
  __pointer_alignments[regno] = place.alignment;
  return regno_reg_rtx[regno] = gen_raw_REG ((machine_mode) place.mode, regno);
}

inline rtx
__make_place (const insnfuzz_place &place)
{
  machine_mode mode = (machine_mode) place.mode;
  rtx x, first = __places[place.operands[0]], second = __places[place.operands[1]];
  switch (place.kind)
    {
    case PLACE_PC: return pc_rtx;
    case PLACE_INT: return mode == E_VOIDmode ? GEN_INT (__a (place.number)) : gen_int_mode (place.number, mode);
    case PLACE_REG:
      x = __make_register (place);
      if (REGNO (x) <= LAST_VIRTUAL_REGISTER && REGNO_PTR_FRAME_P (REGNO (x)))
	return x;
      break;
    case PLACE_SYMBOL: x = __make_symbol (place); break;
    case PLACE_MEM: x = __make_memory (place, first); break;
    case PLACE_SUBREG: x = gen_rtx_raw_SUBREG (mode, first, place.number); break;
    case PLACE_CONST: x = gen_rtx_CONST (mode, first); break;
    case PLACE_PLUS: x = gen_rtx_PLUS (mode, first, second); break;
    case PLACE_CONCAT: x = gen_rtx_CONCAT (mode, first, second); break;
    case PLACE_PIECE: x = gen_rtx_EXPR_LIST (mode, first, second); break;
    case PLACE_GROUP: x = gen_rtx_PARALLEL (mode, second ? gen_rtvec (2, first, second) : gen_rtvec (1, first)); break;
    default: return (rtx) __UNKNOWN_POINTER;
    }
  x->jump = place.jump, x->call = place.call, x->unchanging = place.unchanging, x->volatil = place.volatil;
  x->in_struct = place.in_struct, x->frame_related = place.frame_related, x->return_val = place.return_val;
  return x;
}

/* A label that no statement emits.  */
inline rtx_code_label *
__unplaced_label (int number)
{
  rtx_code_label *label = gen_label_rtx ();
  INSN_UID (label) = CODE_LABEL_NUMBER (label) = number;
  return label;
}

/* The label that starts a block has the block's index for its number.  */
inline rtx_code_label *
__block_label (int index)
{
  return __block_labels[index] ? __block_labels[index] : __block_labels[index] = __unplaced_label (index);
}

inline void
__make_places ()
{
  __places = XNEWVEC (rtx, __facts->place_count);
  __object_blocks = XNEWVEC (object_block, __facts->place_count);
  __block_labels = XNEWVEC (rtx_code_label *, __facts->block_count);
  for (int i = 1; i < __facts->place_count; i++)
    __places[i] = __make_place (__facts->places[i]);
  for (const insnfuzz_home &home : array_slice<insnfuzz_home> (__facts->homes, __facts->home_count))
    if (TREE_CODE (home.owner) == LABEL_DECL)
      home.owner->decl_with_rtl.rtl = home.place ? __block_label (home.place) : __unplaced_label (__next_label);
    else if (DECL_P (home.owner))
      home.owner->decl_with_rtl.rtl = __places[home.place];
}
