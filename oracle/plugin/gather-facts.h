// Fills the structures of facts.h for the current function.

static insnfuzz_function facts;
static vec<insnfuzz_place> places;
static vec<insnfuzz_home> homes;
static vec<insnfuzz_name> names;
static vec<insnfuzz_block> blocks;
static vec<object_block *> object_blocks;
static hash_map<rtx, int> *place_numbers;
static unsigned multiplications;

static int place_of (rtx x);

static void
describe_symbol (insnfuzz_place &place, rtx x)
{
  place.name = XSTR (x, 0);
  place.symbol_flags = SYMBOL_REF_FLAGS (x);
  place.about = SYMBOL_REF_DECL (x);
  object_block *block = SYMBOL_REF_HAS_BLOCK_INFO_P (x) ? SYMBOL_REF_BLOCK (x) : NULL;
  if (!block)
    return;
  place.number = SYMBOL_REF_BLOCK_OFFSET (x);
  place.size = block->size;
  place.section_flags = block->sect->common.flags;
  while (place.block < object_blocks.length () && object_blocks[place.block] != block)
    place.block++;
  if (place.block++ < object_blocks.length ())
    return;
  object_blocks.safe_push (block);
  for (unsigned i = 0; i < vec_safe_length (block->anchors); i++)
    if ((*block->anchors)[i] != x)
      place_of ((*block->anchors)[i]);
}

static void
describe_memory (insnfuzz_place &place, rtx x)
{
  const mem_attrs *attrs = get_mem_attrs (x);
  place.about = attrs->expr;
  place.has_offset = attrs->offset_known_p, place.number = attrs->offset;
  place.has_size = attrs->size_known_p, place.size = attrs->size;
  place.alignment = attrs->align, place.alias_set = attrs->alias, place.address_space = attrs->addrspace;
}

// The operands of a place come before it.
static int
place_of (rtx x)
{
  if (!x)
    return 0;
  if (int *known = place_numbers->get (x))
    return *known;
  insnfuzz_place place;
  memset (&place, 0, sizeof place);
  place.mode = GET_MODE (x);
  place.jump = x->jump, place.call = x->call, place.unchanging = x->unchanging, place.volatil = x->volatil;
  place.in_struct = x->in_struct, place.frame_related = x->frame_related, place.return_val = x->return_val;
  int operands = 0;
  switch (GET_CODE (x))
    {
    case PC: place.kind = PLACE_PC; break;
    case CONST_INT: case CONST_POLY_INT: place.kind = PLACE_INT, place.number = rtx_to_poly_int64 (x); break;
    case REG: place.kind = PLACE_REG, place.number = REGNO (x), place.alignment = REGNO_POINTER_ALIGN (REGNO (x)); break;
    case SYMBOL_REF: place.kind = PLACE_SYMBOL, describe_symbol (place, x); break;
    case MEM: place.kind = PLACE_MEM, describe_memory (place, x), operands = 1; break;
    case SUBREG: place.kind = PLACE_SUBREG, place.number = SUBREG_BYTE (x), operands = 1; break;
    case CONST: place.kind = PLACE_CONST, operands = 1; break;
    case PLUS: place.kind = PLACE_PLUS, operands = 2; break;
    case CONCAT: place.kind = PLACE_CONCAT, operands = 2; break;
    case EXPR_LIST: place.kind = PLACE_PIECE, operands = 2; break;
    case PARALLEL:
      if (XVECLEN (x, 0) <= 2)
        for (int i = 0; i < XVECLEN (x, 0); i++)
          place.kind = PLACE_GROUP, place.operands[i] = place_of (XVECEXP (x, 0, i));
      break;
    }
  for (int i = 0; i < operands; i++)
    place.operands[i] = place_of (XEXP (x, i));
  places.safe_push (place);
  place_numbers->put (x, places.length () - 1);
  return places.length () - 1;
}

static bool
is_symbol (tree t)
{
  return TREE_CODE (t) == FUNCTION_DECL || (VAR_P (t) && is_global_var (t));
}

static void
add_home (tree owner)
{
  insnfuzz_home home;
  memset (&home, 0, sizeof home);
  home.owner = owner;
  if (TREE_CODE (owner) == LABEL_DECL)
    {
      // A label's place is the index of its block.
      basic_block block = DECL_CONTEXT (owner) == cfun->decl && LABEL_DECL_UID (owner) >= 0 ? label_to_block (cfun, owner) : NULL;
      home.place = block ? block->index : 0;
    }
  else if (DECL_P (owner))
    home.place = is_symbol (owner) || DECL_CONTEXT (owner) == cfun->decl ? place_of (DECL_RTL_IF_SET (owner)) : 0;
  else if (TREE_CODE (owner) != CONSTRUCTOR || (TREE_STATIC (owner) && !TREE_CLOBBER_P (owner)))
    home.place = place_of (lookup_constant_def (owner));
  if (is_symbol (owner))
    {
      if (cgraph_rtl_info *compiled = VAR_P (owner) ? NULL : cgraph_node::rtl_info (owner))
        home.incoming_boundary = compiled->preferred_incoming_stack_boundary;
      if (!VAR_P (owner) && fndecl_built_in_p (owner, BUILT_IN_NORMAL))
        {
          home.builtin = builtin_decl_explicit (DECL_FUNCTION_CODE (owner));
          home.is_implicit_builtin = builtin_decl_implicit_p (DECL_FUNCTION_CODE (owner));
          id_of (home.builtin);
        }
      if (cgraph_node *node = VAR_P (owner) ? NULL : cgraph_node::get (owner))
        home.is_local = node->local, home.can_change_signature = node->can_change_signature;
      home.tls = VAR_P (owner) ? DECL_TLS_MODEL (owner) : TLS_MODEL_NONE;
      home.section = DECL_SECTION_NAME (owner);
      home.binds_locally = targetm.binds_local_p (owner);
      home.binds_to_this_definition = decl_binds_to_current_def_p (owner);
      home.has_known_value = VAR_P (owner) && TREE_READONLY (owner) && ctor_for_folding (owner) != error_mark_node;
    }
  homes.safe_push (home);
}

// Symbols and constants get their places when a statement first uses them, so those are looked up last.
static void
add_homes (bool of_symbols)
{
  for (unsigned i = 0; i < residents.length (); i++)
    if (tree owner = residents[i]; of_symbols == (!DECL_P (owner) || is_symbol (owner)))
      {
        unsigned first = places.length ();
        add_home (owner);
        for (; first < places.length (); first++)
          id_of (places[first].about);
        write_pending ();
      }
}

static tree
exported_integer (tree name, const wide_int &value)
{
  tree constant = wide_int_to_tree (TREE_TYPE (name), value);
  id_of (constant);
  return constant;
}

// A predicate of match.pd, from GCC 13 on.
bool gimple_zero_one_valued_p (tree, tree (*) (tree)) __attribute__ ((weak));

static void
describe_integer (insnfuzz_name &known, tree name)
{
  known.signs = get_range_pos_neg (name);
  known.nonzero_bits = exported_integer (name, get_nonzero_bits (name));
  known.is_zero_or_one = gimple_zero_one_valued_p && gimple_zero_one_valued_p (name, NULL);
  int_range<2> range;
  if (!get_global_range_query ()->range_of_expr (range, name) || range.varying_p () || range.undefined_p ())
    return;
  known.range_has_holes = range.num_pairs () > 1;
#if GCCPLUGIN_VERSION_MAJOR < 14
  // Expansion then took a range with a hole for none.
  if (known.range_has_holes)
    return;
#endif
  known.lower_bound = exported_integer (name, range.lower_bound ());
  known.upper_bound = exported_integer (name, range.upper_bound ());
}

static void
gather_names (bool is_expanding)
{
  names.safe_grow_cleared (num_ssa_names);
  unsigned version;
  tree name;
  FOR_EACH_SSA_NAME (version, name, cfun)
    {
      names[version].signs = 3;
      if (virtual_operand_p (name))
        continue;
      if (INTEGRAL_TYPE_P (TREE_TYPE (name)))
        describe_integer (names[version], name);
      else if (POINTER_TYPE_P (TREE_TYPE (name)))
        names[version].nonzero_bits = exported_integer (name, get_nonzero_bits (name));
      if (!is_expanding)
        continue;
      names[version].is_folded = SA.values && bitmap_bit_p (SA.values, version);
      // Sharing stack slots makes names after the partitions are formed.
      if (version < SA.map->partition_size && var_to_partition (SA.map, name) != NO_PARTITION)
        names[version].place = place_of (get_rtx_for_ssa_name (name));
    }
}

static void
gather_blocks ()
{
  blocks.safe_grow_cleared (last_basic_block_for_fn (cfun));
  basic_block block;
  FOR_ALL_BB_FN (block, cfun)
    {
      blocks[block->index].block = block;
      blocks[block->index].is_hot = maybe_hot_bb_p (cfun, block);
      blocks[block->index].size_level = optimize_bb_for_size_p (block);
      id_of (block, BLOCK_OBJECT);
    }
}

static void
gather_common_trees ()
{
  facts.decl = cfun->decl;
  memcpy (facts.global_trees, global_trees, sizeof facts.global_trees);
  memcpy (facts.integer_types, integer_types, sizeof facts.integer_types);
  memcpy (facts.size_types, sizetype_tab, sizeof facts.size_types);
  for (unsigned i = 0; i < ARRAY_SIZE (facts.integers); i++)
    for (int is_unsigned : { 0, 1 })
      facts.integers[i][is_unsigned] = lang_hooks.types.type_for_size (8 << i, is_unsigned);
  tree *next = facts.block_functions;
  for (built_in_function which : { BUILT_IN_MEMCPY, BUILT_IN_MEMMOVE, BUILT_IN_MEMSET, BUILT_IN_MEMCMP })
    *next++ = builtin_decl_implicit (which);
  for (tree *field = &facts.decl; field < (tree *) (&facts + 1); field++)
    id_of (*field);
}

// What must be taken before any statement is expanded.
static void
begin_facts (bool is_expanding)
{
  memset (&facts, 0, sizeof facts);
  places.truncate (0), homes.truncate (0), names.truncate (0), blocks.truncate (0), object_blocks.truncate (0);
  places.safe_grow_cleared (1);
  place_numbers->empty ();
  facts.layout = INSNFUZZ_LAYOUT;
  facts.size_level = optimize_function_for_size_p (cfun);
  facts.properties = cfun->curr_properties;
  facts.can_throw_non_call_exceptions = cfun->can_throw_non_call_exceptions;
  facts.calls_alloca = cfun->calls_alloca, facts.calls_setjmp = cfun->calls_setjmp;
  facts.has_nonlocal_label = cfun->has_nonlocal_label, facts.stdarg = cfun->stdarg;
  facts.returns_struct = cfun->returns_struct, facts.returns_pcc_struct = cfun->returns_pcc_struct;
  if (is_expanding)
    {
      facts.folds_statements = SA.values;
      facts.first_free_register = max_reg_num ();
      facts.pic_register = place_of (pic_offset_table_rtx);
      facts.argument_pointer = place_of (crtl->args.internal_arg_pointer);
      facts.result = place_of (crtl->return_rtx);
      facts.stack_guard = crtl->stack_protect_guard != NULL;
      facts.preferred_stack_boundary = crtl->preferred_stack_boundary;
      facts.argument_bytes = crtl->args.size, facts.pretend_argument_bytes = crtl->args.pretend_args_size;
      facts.popped_argument_bytes = crtl->args.pops_args;
    }
  multiplications = 0;
  if (is_expanding && alg_hash_used_p ())
    {
      multiplications = image (alg_hash_entry_ptr (0), NUM_ALG_HASH_ENTRIES * sizeof (alg_hash_entry)).write ();
      facts.multiplication_costs = insnfuzz_multiplication_costs ();
    }
  gather_common_trees ();
  gather_names (is_expanding);
  gather_blocks ();
  for (insnfuzz_place &place : places)
    id_of (place.about);
  write_pending ();
  add_homes (false);
}

template <typename T, typename Link>
static void
link_array (image &owner, T *&field, int &count, vec<T> &elements, Link link)
{
  owner.copy_of (&count) |= (word) elements.length () << 8 * (((char *) &count - owner.start) % sizeof (word));
  image copy (elements.address (), elements.length () * sizeof (T), &elements);
  for (T &element : elements)
    link (copy, element);
  owner.point (&field, copy.write ());
}

// Returns the object that holds the facts.
static unsigned
end_facts ()
{
  add_homes (true);
  image copy (&facts, sizeof facts);
  link_array (copy, facts.places, facts.place_count, places, [] (image &copy, auto &place) { copy.link_text (place.name), copy.link (place.about); });
  link_array (copy, facts.homes, facts.home_count, homes, [] (image &copy, auto &home) { copy.link (home.owner), copy.link (home.builtin), copy.link_text (home.section); });
  link_array (copy, facts.names, facts.name_count, names, [] (image &copy, auto &name) { copy.link (name.nonzero_bits), copy.link (name.lower_bound), copy.link (name.upper_bound); });
  link_array (copy, facts.blocks, facts.block_count, blocks, [] (image &copy, auto &block) { copy.link (block.block); });
  if (multiplications)
    copy.point (&facts.multiplications, multiplications);
  copy.point (&facts.structures, image (tree_contains_struct, sizeof tree_contains_struct).write ());
  for (tree *field = &facts.decl; field < (tree *) (&facts + 1); field++)
    copy.link (*field);
  write_pending ();
  return copy.write ();
}
