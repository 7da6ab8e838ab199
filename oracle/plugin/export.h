// Writes each function's GIMPLE to a file: as some pass is about to see it, or else as `expand` does, and then
// with the insns that each statement became.
//
// `expand` has no event for a statement, but it tells its dump of each.  So the plugin listens to that dump, and
// takes the same insns as -fdump-rtl-expand-details shows, with the labels and constants that text would lose.

#include "facts.h"
#include "image.h"
#include "gather-facts.h"
#include "simplify.h"

// The numbers of labels are sent from here on, and those below are the indexes of blocks.
const int FIRST_SENT_LABEL = 1 << 24;

static const char *export_pass;
static bool simplifies, stops_after_expand, is_function_open;

static void
write_statement_record (gimple *statement)
{
  tree result = gimple_get_lhs (statement);
  use_operand_p use;
  gimple *user = NULL;
  if (result && TREE_CODE (result) == SSA_NAME && names[SSA_NAME_VERSION (result)].is_folded)
    single_imm_use (result, &use, &user);
  put (id_of (statement, STATEMENT_OBJECT));
  put (id_of (user, STATEMENT_OBJECT));
  put (gimple_bb (statement)->index);
  put (gimple_lineno (statement));
  static FILE *text = fopencookie (NULL, "w", { NULL, append_text });
  begin_text ();
  print_gimple_stmt (text, statement, 0, TDF_SLIM);
  fflush (text);
  end_text ();
  end_record (STATEMENT_RECORD);
}

static void
begin_function (bool is_expanding)
{
  is_function_open = true;
  begin_facts (is_expanding);
  basic_block block;
  FOR_EACH_BB_FN (block, cfun)
    for (gimple *statement = bb_seq (block); statement; statement = statement->next)
      if (gimple_has_ops (statement) && !is_gimple_debug (statement) && !is_a<glabel *> (statement))
        write_statement_record (statement);
}

// `is_complete` says that all statements which make insns have been expanded.
static void
end_function (bool is_complete)
{
  is_function_open = false;
  put (end_facts ());
  put (is_complete);
  put (own_options (cfun->decl));
  put (facts.first_free_register);
  put_text (function_name (cfun));
  put_text (IDENTIFIER_POINTER (DECL_ASSEMBLER_NAME (cfun->decl)));
  put (members.length ());
  for (unsigned id : members)
    put (id);
  put (list_length (DECL_ATTRIBUTES (cfun->decl)) + list_length (TYPE_ATTRIBUTES (TREE_TYPE (cfun->decl))));
  for (tree list : { DECL_ATTRIBUTES (cfun->decl), TYPE_ATTRIBUTES (TREE_TYPE (cfun->decl)) })
    for (; list; list = TREE_CHAIN (list))
      put_text (IDENTIFIER_POINTER (get_attribute_name (list)));
  end_record (FUNCTION_RECORD);
  fflush (image_file);
  members.truncate (0), residents.truncate (0);
  function_number++;
}

// Listening to `expand`.

static struct
{
  FILE *own_dump;
  dump_flags_t own_flags;
  void (*port_hook) ();
  basic_block block;
  auto_vec<gimple *> statements;
  bool has_swapped_operands;
  // As they were after the last statement.
  rtx_insn *last_insn;
  poly_int64 frame, pending, delta;
} expansion;

static void
mark_progress ()
{
  expansion.last_insn = get_last_insn ();
  expansion.frame = frame_offset, expansion.pending = pending_stack_adjust, expansion.delta = stack_pointer_delta;
}

static void
write_label (rtx label, int block)
{
  put (CODE_LABEL_NUMBER (label) + FIRST_SENT_LABEL);
  put (block);
  end_record (LABEL_RECORD);
}

static void
on_block (int index)
{
  if (!is_function_open)
    {
      begin_function (true);
      write_label (return_label, EXIT_BLOCK);
    }
  expansion.block = BASIC_BLOCK_FOR_FN (cfun, index);
  expansion.statements.truncate (0);
  for (gimple *statement = bb_seq (expansion.block); statement; statement = statement->next)
    expansion.statements.safe_push (statement);
  mark_progress ();
}

static void
write_insns (gimple *statement)
{
  // A block that is behind us gets its label when the first jump to it is made.
  edge e;
  edge_iterator at;
  FOR_EACH_EDGE (e, at, gimple_bb (statement)->succs)
    for (basic_block to : { e->dest, single_succ_p (e->dest) ? single_succ (e->dest) : NULL })
      if (to && to->index >= NUM_FIXED_BLOCKS && (to->flags & BB_RTL) && BB_HEAD (to) && LABEL_P (BB_HEAD (to)))
        write_label (BB_HEAD (to), to->index);
  put (id_of (statement, STATEMENT_OBJECT));
  put_poly (expansion.frame);
  put (expansion.pending.coeffs[0]);
  put (expansion.delta.coeffs[0]);
  put (1);
  for (rtx_insn *insn = NEXT_INSN (expansion.last_insn); insn; insn = NEXT_INSN (insn))
    if (!NOTE_P (insn) && !DEBUG_INSN_P (insn) && insn != BB_HEAD (expansion.block))
      put_node (insn);
  end_record (INSNS_RECORD);
}

// The labels that start a block are reported like a statement.
static void
on_statement ()
{
  if (expansion.has_swapped_operands)
    for (gimple *statement : expansion.statements)
      if (is_gimple_assign (statement))
        write_statement (statement);
  expansion.has_swapped_operands = false;
  gimple *statement = currently_expanding_gimple_stmt;
  if (statement && gimple_bb (statement) == expansion.block && !is_a<glabel *> (statement))
    write_insns (statement);
  else
    for (rtx_insn *insn = NEXT_INSN (expansion.last_insn); insn; insn = NEXT_INSN (insn))
      if (LABEL_P (insn))
        write_label (insn, expansion.block->index);
  mark_progress ();
}

static ssize_t
on_dump_text (void *, const char *text, size_t length)
{
  auto starts = [&] (const char *start) { return length >= strlen (start) && !memcmp (text, start, strlen (start)); };
  const char block_start[] = "\n;; Generating RTL for gimple basic block ";
  if (expansion.own_dump)
    fwrite (text, 1, length, expansion.own_dump);
  if (starts (block_start))
    on_block (atoi (text + strlen (block_start)));
  else if (starts ("Swap operands"))
    expansion.has_swapped_operands = true;
  else if (length == 4 && starts ("\n;; ") && is_function_open && currently_expanding_to_rtl)
    on_statement ();
  else if (starts ("\n\n;;\n;; Full RTL"))
    {
      dump_file = expansion.own_dump, dump_flags = expansion.own_flags;
      if (is_function_open)
        end_function (true);
    }
  return length;
}

static void
on_expand ()
{
  static FILE *listener = fopencookie (NULL, "w", { NULL, on_dump_text });
  setvbuf (listener, NULL, _IONBF, 0);
  expansion.port_hook ();
  expansion.own_dump = dump_file, expansion.own_flags = dump_flags;
  dump_file = listener, dump_flags |= TDF_DETAILS;
}

static void
on_pass (void *pass, void *)
{
  const char *name = ((opt_pass *) pass)->name;
  if (!strcmp (name, "expand") && !export_pass && targetm.expand_to_rtl_hook != on_expand)
    expansion.port_hook = targetm.expand_to_rtl_hook, targetm.expand_to_rtl_hook = on_expand;
  // A pass that runs more than once is met the first time.
  static hash_set<unsigned, false, int_hash<unsigned, -1u>> *seen = new hash_set<unsigned, false, int_hash<unsigned, -1u>>;
  // `*` is any pass. By the first optimizations every function has met one in SSA form.
  bool is_any = export_pass && !strcmp (export_pass, "*");
  if (is_any && !strcmp (name, "opt_local_passes"))
    exit (0);
  if (export_pass && (is_any || !strcmp (name, export_pass)) && cfun && cfun->cfg && gimple_in_ssa_p (cfun) && !seen->add (DECL_UID (cfun->decl)))
    {
      if (simplifies)
        give_named_codes ();
      begin_function (false);
      if (simplifies)
        write_simplifications ();
      end_function (false);
    }
}

static void
on_gate (void *is_open, void *)
{
  if (!strcmp (current_pass->name, "*rest_of_compilation"))
    *(bool *) is_open = false, TREE_ASM_WRITTEN (current_function_decl) = true;
}

// An internal error in `expand` must not cost the function that shows it.
static void __attribute__ ((destructor))
on_exit_of_compiler ()
{
  if (is_function_open && cfun)
    shared->reply_at = 0, end_function (false);
}

static void
start_export (const char *plugin)
{
  map_batch ();
  askers_first_label = FIRST_SENT_LABEL;
  known_objects = new hash_map<const void *, known_object>;
  place_numbers = new hash_map<rtx, int>;
  put_codes ();
  put_unspecs ();
  end_record (HEADER_RECORD);
  register_callback (plugin, PLUGIN_PASS_EXECUTION, on_pass, NULL);
  if (stops_after_expand)
    register_callback (plugin, PLUGIN_OVERRIDE_GATE, on_gate, NULL);
}
