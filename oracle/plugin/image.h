// Copies trees, statements and blocks into the records that src/server/export.rs reads.
//
// An object is its bytes and a list of its pointers.  Each pointer either names another object or is hidden, so that
// the engine refuses to follow it.  An object is written again only if it has changed since the last function.

enum record_tag { HEADER_RECORD, OBJECT_RECORD, STATEMENT_RECORD, INSNS_RECORD, LABEL_RECORD, SIMPLIFICATION_RECORD, FUNCTION_RECORD };
enum object_kind { PLAIN_OBJECT, TREE_OBJECT, STATEMENT_OBJECT, USE_OBJECT, BLOCK_OBJECT, EDGE_OBJECT };

// The initializer of a larger constant array is hidden.
const unsigned MAX_INITIALIZER_ELEMENTS = 4096;

static FILE *image_file;

// Writes what has been `put` as one record.
static void
end_record (record_tag tag)
{
  word header = shared->reply_at | (word) tag << 32;
  fwrite (&header, sizeof header, 1, image_file);
  fwrite (shared->replies, sizeof (word), shared->reply_at, image_file);
  shared->reply_at = 0;
}

struct known_object { unsigned id, function; word hash; };
struct pending_object { const void *address; object_kind kind; };

static hash_map<const void *, known_object> *known_objects;
static unsigned function_number = 1, next_object_id = 1;
static vec<pending_object> pending_objects;
// The objects of this function, and those of its trees that may have a place in memory or in a register.
static vec<unsigned> members;
static vec<tree> residents;

// 0 for a null pointer.  Any but a plain object is written by `write_pending`.
static unsigned
id_of (const void *address, object_kind kind)
{
  if (!address)
    return 0;
  bool existed;
  known_object &known = known_objects->get_or_insert (address, &existed);
  if (!existed)
    known = { next_object_id++, 0, 0 };
  if (known.function != function_number)
    {
      known.function = function_number;
      members.safe_push (known.id);
      if (kind != PLAIN_OBJECT)
        pending_objects.safe_push ({ address, kind });
    }
  return known.id;
}

static bool
is_exported (tree t)
{
  switch (TREE_CODE (t))
    {
    case ERROR_MARK: case IDENTIFIER_NODE: case TREE_LIST: case TREE_VEC: case SSA_NAME: case CONSTRUCTOR:
    case INTEGER_CST: case POLY_INT_CST: case REAL_CST: case COMPLEX_CST: case VECTOR_CST: case STRING_CST:
      return true;
    default:
      return TREE_CODE (t) < LAST_AND_UNUSED_TREE_CODE && (TYPE_P (t) || DECL_P (t) || EXPR_P (t));
    }
}

static unsigned
id_of (tree t)
{
  return t && is_exported (t) ? id_of (t, TREE_OBJECT) : 0;
}

struct image
{
  // `key` is the address that others know the object by.
  image (const void *start, size_t size, const void *key = NULL) : start ((const char *) start), size (size), key (key ? key : start)
  {
    bytes.safe_grow_cleared (CEIL (size, sizeof (word)));
    memcpy (bytes.address (), start, size);
  }

  word &copy_of (const void *field) { return bytes[((const char *) field - start) / sizeof (word)]; }
  template <typename T> void clear (T &field) { copy_of (&field) = 0; }

  void
  point (const void *field, unsigned id, size_t addend = 0)
  {
    copy_of (field) = 0;
    pointers.safe_push (((const char *) field - start) | (word) id << 32);
    pointers.safe_push (addend);
  }

  template <typename T> void hide (T *const &field) { if (field) point (&field, 0); }
  void link (const tree &field) { if (field) point (&field, id_of (field)); }
  void link_if (bool wanted, const tree &field) { wanted ? link (field) : hide (field); }
  void link (gimple *const &field) { if (field) point (&field, id_of (field, STATEMENT_OBJECT)); }
  void link (const basic_block &field) { if (field) point (&field, id_of (field, BLOCK_OBJECT)); }
  void link (const edge &field) { point (&field, id_of (field, EDGE_OBJECT)); }
  void link (const constructor_elt &element) { link (element.index), link (element.value); }
  void link_text (const char *const &field) { if (field) point (&field, image (field, strlen (field) + 1).write ()); }

  // The list of an SSA name's uses is a ring, whose head is inside the name.
  void
  link (ssa_use_operand_t *const &field)
  {
    if (field && !field->use)
      point (&field, id_of (field->loc.ssa_name), offsetof (tree_ssa_name, imm_uses));
    else if (field)
      point (&field, id_of (field, USE_OBJECT));
  }

  // The engine's `vec` is a pointer to a block, which has a pointer to the elements and then two counts.
  template <typename T>
  void
  link (vec<T, va_gc> *const &field)
  {
    if (!field)
      return;
    struct header { void *block, *elements; unsigned length, room; };
    size_t bytes = sizeof (header) + field->length () * sizeof (T);
    header *made = (header *) xmalloc (bytes);
    *made = { NULL, NULL, field->length (), field->length () };
    T *elements = (T *) memcpy (made + 1, field->address (), field->length () * sizeof (T));
    image copy (made, bytes, field);
    copy.point (&made->block, id_of (field, PLAIN_OBJECT), offsetof (header, elements));
    copy.point (&made->elements, id_of (field, PLAIN_OBJECT), sizeof (header));
    for (unsigned i = 0; i < made->length; i++)
      copy.link (elements[i]);
    point (&field, copy.write ());
    free (made);
  }

  unsigned
  write ()
  {
    unsigned id = id_of (key, PLAIN_OBJECT);
    word hash = size;
    for (vec<word> *words : { (vec<word> *) &bytes, (vec<word> *) &pointers })
      for (word part : *words)
        hash = (hash ^ part) * 0x9e3779b97f4a7c15, hash ^= hash >> 29;
    word &last = known_objects->get (key)->hash;
    if (last == hash)
      return id;
    last = hash;
    put (id);
    put_text (code);
    put_text (operation);
    put (type);
    put (operands.length ());
    for (unsigned operand : operands)
      put (operand);
    put_bytes (bytes.address (), bytes.length () * sizeof (word));
    put (pointers.length () / 2);
    for (word part : pointers)
      put (part);
    end_record (OBJECT_RECORD);
    return id;
  }

  const char *start;
  size_t size;
  const void *key;
  auto_vec<word, 32> bytes, pointers;
  const char *code = "", *operation = "";
  unsigned type = 0;
  auto_vec<unsigned, 8> operands;
};

static void
link_type (image &copy, tree t)
{
  tree_type_common &common = t->type_common;
  for (tree *field : { &common.size, &common.size_unit, &common.attributes, &common.pointer_to, &common.canonical,
                       &common.main_variant, &t->type_non_common.minval })
    copy.link (*field);
  copy.link_if (!RECORD_OR_UNION_TYPE_P (t), t->type_non_common.maxval);
  for (tree *field : { &common.common.chain, &common.context, &common.name, &t->type_non_common.lang_1 })
    copy.hide (*field);
  copy.hide (t->type_with_lang_specific.lang_specific);
  // The engine makes again what these would let it find.
  copy.clear (common.reference_to), copy.clear (common.next_variant), copy.clear (common.symtab);
  if (RECORD_OR_UNION_TYPE_P (t) || TREE_CODE (t) == ARRAY_TYPE || FUNC_OR_METHOD_TYPE_P (t))
    copy.link (t->type_non_common.values);
  else
    copy.hide (t->type_non_common.values);
}

static bool
has_small_initializer (tree decl)
{
  tree value = DECL_INITIAL (decl);
  return (value && (TREE_CODE (decl) == CONST_DECL || (VAR_P (decl) && TREE_READONLY (decl)) || value == error_mark_node)
          && (TREE_CODE (value) != CONSTRUCTOR || CONSTRUCTOR_NELTS (value) <= MAX_INITIALIZER_ELEMENTS));
}

static void
link_declaration (image &copy, tree t)
{
  tree_code code = TREE_CODE (t);
  tree_decl_common &common = t->decl_common;
  for (tree *field : { &t->decl_minimal.name, &t->decl_minimal.context, &common.size, &common.size_unit, &common.attributes })
    copy.link (*field);
  copy.link_if (code == FIELD_DECL || code == PARM_DECL, t->common.chain);
  copy.link_if (has_small_initializer (t), common.initial);
  copy.hide (common.abstract_origin);
  copy.clear (common.lang_specific);
  if (CODE_CONTAINS_STRUCT (code, TS_DECL_WRTL))
    copy.clear (t->decl_with_rtl.rtl);
  if (CODE_CONTAINS_STRUCT (code, TS_DECL_WITH_VIS))
    copy.link (t->decl_with_vis.assembler_name), copy.hide (t->decl_with_vis.symtab_node);
  if (CODE_CONTAINS_STRUCT (code, TS_DECL_NON_COMMON))
    copy.link_if (t == current_function_decl, t->decl_non_common.result);
  if (code == FIELD_DECL)
    {
      tree_field_decl &field = t->field_decl;
      copy.link (field.offset), copy.link (field.bit_field_type), copy.link (field.qualifier), copy.link (field.bit_offset);
      copy.hide (field.fcontext);
    }
  else if (code == PARM_DECL)
    copy.hide (t->parm_decl.incoming_rtl);
  else if (code == TRANSLATION_UNIT_DECL)
    copy.hide (t->translation_unit_decl.language);
  else if (code == FUNCTION_DECL)
    {
      tree_function_decl &function = t->function_decl;
      copy.link_if (t == current_function_decl, function.arguments);
      copy.hide (function.f), copy.hide (function.personality), copy.hide (function.saved_tree), copy.hide (function.vindex);
      // The engine has one set of options.
      copy.clear (function.function_specific_target), copy.clear (function.function_specific_optimization);
    }
  if (VAR_OR_FUNCTION_DECL_P (t) || code == PARM_DECL || code == RESULT_DECL || code == LABEL_DECL)
    residents.safe_push (t);
}

static void
link_name (image &copy, tree t)
{
  tree_ssa_name &name = t->ssa_name;
  copy.link (name.var), copy.link (name.def_stmt);
  copy.operands.safe_push (id_of (name.def_stmt, STATEMENT_OBJECT));
  copy.link (name.imm_uses.prev), copy.link (name.imm_uses.next), copy.link (name.imm_uses.loc.ssa_name);
  if (name.info.ptr_info && TREE_TYPE (t) && POINTER_TYPE_P (TREE_TYPE (t)))
    {
      image pointer (name.info.ptr_info, sizeof (ptr_info_def));
      pointer.hide (name.info.ptr_info->pt.vars);
      copy.point (&name.info, pointer.write ());
    }
  else
    copy.hide (name.info.ptr_info);
}

static void
write_tree (tree t)
{
  tree_code code = TREE_CODE (t);
  image copy (t, code == IDENTIFIER_NODE ? sizeof (tree_identifier) : tree_size (t));
  copy.code = get_tree_code_name (code);
  if (code == IDENTIFIER_NODE)
    copy.clear (t->typed.type), copy.clear (t->common.chain), copy.link_text ((const char *&) t->identifier.id.str);
  else if (CODE_CONTAINS_STRUCT (code, TS_TYPED))
    copy.link (t->typed.type), copy.type = id_of (t->typed.type);
  if (TYPE_P (t))
    link_type (copy, t);
  else if (DECL_P (t))
    link_declaration (copy, t);
  else if (EXPR_P (t))
    for (int i = 0; i < TREE_OPERAND_LENGTH (t); i++)
      copy.link (t->exp.operands[i]), copy.operands.safe_push (id_of (t->exp.operands[i]));
  else if (code == SSA_NAME)
    link_name (copy, t);
  else if (code == CONSTRUCTOR)
    copy.link (t->constructor.elts);
  else if (code == TREE_LIST)
    copy.link (t->common.chain), copy.link (t->list.purpose), copy.link (t->list.value);
  else if (code == TREE_VEC)
    for (int i = 0; i < TREE_VEC_LENGTH (t); i++)
      copy.link (t->vec.a[i]);
  else if (code == COMPLEX_CST)
    copy.link (t->complex.real), copy.link (t->complex.imag);
  else if (code == VECTOR_CST)
    for (unsigned i = 0; i < vector_cst_encoded_nelts (t); i++)
      copy.link (t->vector.elts[i]);
  else if (code == POLY_INT_CST)
    for (tree &coefficient : t->poly_int_cst.coeffs)
      copy.link (coefficient);
#if GCCPLUGIN_VERSION_MAJOR < 13
  else if (code == REAL_CST)
    copy.point (&t->real_cst.real_cst_ptr, image (t->real_cst.real_cst_ptr, sizeof (real_value)).write ());
#endif
  if (code == STRING_CST || code == CONSTRUCTOR || code == COMPLEX_CST)
    residents.safe_push (t);
  copy.write ();
}

static void
link_operands (image &copy, gimple *statement)
{
  copy.hide (((gimple_statement_with_ops_base *) statement)->use_ops);
  if (gimple_has_mem_ops (statement))
    {
      auto *memory = (gimple_statement_with_memory_ops_base *) statement;
      copy.link (memory->vdef), copy.link (memory->vuse);
    }
  for (unsigned i = 0; i < gimple_num_ops (statement); i++)
    copy.link (*gimple_op_ptr (statement, i)), copy.operands.safe_push (id_of (gimple_op (statement, i)));
}

static void
write_statement (gimple *statement)
{
  gphi *phi = dyn_cast<gphi *> (statement);
  // A PHI that has left its block is still what defines its result, but its arguments are gone.
  unsigned arguments = phi && phi->bb ? phi->nargs : 0;
  size_t size = gimple_size (gimple_code (statement), gimple_num_ops (statement));
  image copy (statement, phi ? (char *) &phi->args[arguments] - (char *) phi : gimple_has_ops (statement) ? size : sizeof (gimple));
  copy.code = gimple_code_name[gimple_code (statement)];
  copy.link (statement->bb);
  if (statement->bb)
    copy.link (statement->next), copy.link (statement->prev);
  else
    copy.hide (statement->next), copy.hide (statement->prev);
  if (gimple_has_ops (statement))
    link_operands (copy, statement);
  if (phi && phi->bb)
    copy.link (phi->result), copy.operands.safe_push (id_of (phi->result));
  else if (phi)
    copy.hide (phi->result);
  for (unsigned i = 0; i < arguments; i++)
    {
      ssa_use_operand_t &use = phi->args[i].imm_use;
      copy.hide (use.prev), copy.hide (use.next), copy.hide (use.loc.stmt), copy.hide (use.use);
      copy.link (phi->args[i].def), copy.operands.safe_push (id_of (phi->args[i].def));
    }
  if (is_gimple_assign (statement))
    copy.operation = get_tree_code_name (gimple_assign_rhs_code (statement));
  else if (is_a<gcond *> (statement))
    copy.operation = get_tree_code_name (gimple_cond_code (statement));
  else if (gasm *assembly = dyn_cast<gasm *> (statement))
    copy.link_text (assembly->string);
  else if (gcall *call = dyn_cast<gcall *> (statement))
    {
      copy.hide (call->call_used.vars), copy.hide (call->call_clobbered.vars);
      if (gimple_call_internal_p (call))
        copy.operation = internal_fn_name (gimple_call_internal_fn (call));
      else
        copy.link (call->u.fntype);
    }
  copy.write ();
}

static void
write_use (ssa_use_operand_t *use)
{
  image copy (use, sizeof *use);
  copy.link (use->prev), copy.link (use->next), copy.link (use->loc.stmt), copy.hide (use->use);
  copy.write ();
}

static void
write_block (basic_block block)
{
  image copy (block, sizeof *block);
  copy.link (block->preds), copy.link (block->succs), copy.link (block->prev_bb), copy.link (block->next_bb);
  copy.hide (block->aux), copy.hide (block->loop_father), copy.hide (block->dom[0]), copy.hide (block->dom[1]);
  if (block->flags & BB_RTL)
    copy.clear (block->il.gimple.seq), copy.clear (block->il.gimple.phi_nodes);
  else
    copy.link (block->il.gimple.seq), copy.link (block->il.gimple.phi_nodes);
  copy.write ();
}

static void
write_edge (edge e)
{
  image copy (e, sizeof *e);
  copy.link (e->src), copy.link (e->dest), copy.hide (e->aux), copy.hide (e->insns.g);
  copy.write ();
}

// Writes all that has been pointed to, and all that this points to.
static void
write_pending ()
{
  while (!pending_objects.is_empty ())
    {
      pending_object next = pending_objects.pop ();
      void *address = (void *) next.address;
      switch (next.kind)
        {
        case TREE_OBJECT: write_tree ((tree) address); break;
        case STATEMENT_OBJECT: write_statement ((gimple *) address); break;
        case USE_OBJECT: write_use ((ssa_use_operand_t *) address); break;
        case BLOCK_OBJECT: write_block ((basic_block) address); break;
        case EDGE_OBJECT: write_edge ((edge) address); break;
        }
    }
}
