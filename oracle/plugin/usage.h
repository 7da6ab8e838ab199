// Lists the alternatives that a compilation prints or splits, as lines `printed|split ICODE ALTERNATIVE`.

namespace usage {

struct candidate
{
  rtx_insn *insn;
  int icode, alternative;
};

static int file;
// The insns as they were before the splitting pass that is running.
static vec<candidate> candidates;
static alternative_mask listed[2][NUM_INSN_CODES];

static void
list (bool is_split, const candidate &used)
{
  if (listed[is_split][used.icode] & ALTERNATIVE_BIT (used.alternative))
    return;
  listed[is_split][used.icode] |= ALTERNATIVE_BIT (used.alternative);
  dprintf (file, "%s %d %d\n", is_split ? "split" : "printed", used.icode, used.alternative);
}

static void
before_pass (void *next, void *)
{
  for (const candidate &earlier : candidates)
    if (earlier.insn->deleted () || NOTE_P (earlier.insn))
      list (true, earlier);
  candidates.truncate (0);
  opt_pass *pass = (opt_pass *) next;
  bool is_final = !strcmp (pass->name, "final");
  if (pass->type != RTL_PASS || !(is_final || !strncmp (pass->name, "split", 5)))
    return;
  for (rtx_insn *insn = get_insns (); insn; insn = NEXT_INSN (insn))
    if (NONDEBUG_INSN_P (insn) && recog_memoized (insn) >= 0)
      {
        extract_insn (insn);
        if (!constrain_operands (reload_completed, get_enabled_alternatives (insn)))
          continue;
        candidate used = { insn, INSN_CODE (insn), which_alternative };
        if (is_final)
          list (false, used);
        else
          candidates.safe_push (used);
      }
  recog_data.insn = NULL;
}

// The collector runs between passes, and would free the insns that were split.
static void
keep_candidates (void *, void *)
{
  for (const candidate &earlier : candidates)
    gt_ggc_mx_rtx_def (earlier.insn);
}

static bool
start (const char *plugin, const char *path)
{
  register_callback (plugin, PLUGIN_PASS_EXECUTION, before_pass, NULL);
  register_callback (plugin, PLUGIN_GGC_MARKING, keep_candidates, NULL);
  return (file = open (path, O_WRONLY | O_CREAT | O_APPEND, 0600)) >= 0;
}

}
