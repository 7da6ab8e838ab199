// What match.pd makes of each statement, taken alone: the lines that a -folding dump gets, and the result.
// The function stays as it is.

#include "gimple-match.h"
#include "result.h"

// __GIMPLE has no syntax for rotations and for most divisions. A statement whose result is named `as__CODE__...`
// gets that tree code.
static void
give_named_codes ()
{
  unsigned version;
  tree name;
  FOR_EACH_SSA_NAME (version, name, cfun)
    if (tree word = SSA_NAME_IDENTIFIER (name); word && !strncmp (IDENTIFIER_POINTER (word), "as__", 4))
      for (int code = 0; code < LAST_AND_UNUSED_TREE_CODE; code++)
        if (const char *spelled = get_tree_code_name ((tree_code) code), *rest = IDENTIFIER_POINTER (word) + 4;
            !strncmp (rest, spelled, strlen (spelled)) && !strncmp (rest + strlen (spelled), "__", 2) && is_gimple_assign (SSA_NAME_DEF_STMT (name)))
          gimple_assign_set_rhs_code (SSA_NAME_DEF_STMT (name), (tree_code) code);
}

static void
write_simplification (gimple *statement)
{
  static FILE *text = fopencookie (NULL, "w", { NULL, append_text });
  auto follow_all = [] (tree name) { return name; };
  insnfuzz_printer printer = { text, num_ssa_names, true };
  gimple_match_op result;
  gimple_seq made = NULL;
  put (id_of (statement, STATEMENT_OBJECT));

  FILE *own_dump = dump_file;
  dump_flags_t own_flags = dump_flags;
  dump_file = text, dump_flags = TDF_FOLDING;
  begin_text ();
  bool has_changed = gimple_simplify (statement, &result, &made, follow_all, follow_all);
  fflush (text);
  end_text ();
  dump_file = own_dump, dump_flags = own_flags;

  begin_text ();
  if (has_changed && gimple_simplified_result_is_gimple_val (&result))
    printer.value (result.ops[0], false);
  else if (has_changed)
    printer.operation (result.code.get_rep (), result.type, result.num_ops, result.ops, false);
  fflush (text);
  end_text ();
  end_record (SIMPLIFICATION_RECORD);
  gimple_seq_discard (made);
}

static void
write_simplifications ()
{
  // Versions order the operands of a new statement, so a new name must not take that of a freed one.
  vec_safe_truncate (cfun->gimple_df->free_ssanames, 0);
  basic_block block;
  FOR_EACH_BB_FN (block, cfun)
    for (gimple *statement = bb_seq (block); statement; statement = statement->next)
      if (is_gimple_assign (statement) || is_gimple_call (statement) || is_a<gcond *> (statement))
        write_simplification (statement);
}
