// Questions about one insn.

enum stage { RECOG, CONSTRAIN, OUTPUT };

// Strict address checks look up every pseudo here. None has a hard register.
static short no_hard_registers[1 << 20];
// Ports look for an insn's neighbours through its block. This one holds the insn alone.
static basic_block lone_block;
// Expanders write assembly too, such as the `.globl` of a libcall. That belongs to no insn's text.
static bool is_printing;

static ssize_t
append_assembly (void *, const char *bytes, size_t count)
{
  return is_printing ? append_text (NULL, bytes, count) : count;
}

static void
set_printing (bool on)
{
  __fpurge (asm_out_file);
  is_printing = on;
}

static void
prepare_queries ()
{
  memset (no_hard_registers, -1, sizeof no_hard_registers);
  lone_block = ggc_cleared_alloc<basic_block_def> ();
  lone_block->il.x.rtl = ggc_cleared_alloc<rtl_bb_info> ();
  lone_block->flags = BB_RTL;
  lone_block->index = NUM_FIXED_BLOCKS;
  lone_block->count = profile_count::uninitialized ();

  if (rtx mem = force_const_mem (word_mode, GEN_INT (0x12345678)))
    pool_symbol = XEXP (mem, 0);
  cookie_io_functions_t into_reply = { NULL, append_assembly, NULL, NULL };
  asm_out_file = fopencookie (NULL, "w", into_reply);
  flag_verbose_asm = flag_print_asm_name = 0;
  virtuals_instantiated = 1;
  default_rtl_profile ();
  init_recog ();
}

static void
enter_phase (bool after_reload)
{
  reload_completed = epilogue_completed = after_reload;
#ifdef STACK_REGS
  regstack_completed = after_reload;
#endif
  ENTER_PORT_PHASE (after_reload)
  reg_renumber = after_reload ? no_hard_registers : NULL;
  cfun->curr_properties &= ~PROP_rtl_split_insns;
  cfun->curr_properties |= after_reload ? PROP_rtl_split_insns : 0;
}

static rtx_insn *
read_insn ()
{
  nodes.truncate (0);
  rtx_insn *insn = as_a<rtx_insn *> (read_node ());
  BB_HEAD (lone_block) = BB_END (lone_block) = insn;
  BLOCK_FOR_INSN (insn) = lone_block;
  return insn;
}

static void
put_operands ()
{
  put (recog_data.n_operands);
  for (int i = 0; i < recog_data.n_operands; i++)
    {
      // For a number that the pattern skips, the place does not hold the operand.
      bool skipped = *recog_data.operand_loc[i] != recog_data.operand[i];
      unsigned index = skipped ? nodes.length () : 0;
      while (index < nodes.length () && nodes[index] != recog_data.operand[i])
        index++;
      put (index < nodes.length () ? index : (word) -1);
    }
}

static bool
put_alternative (rtx_insn *insn, alternative_mask *enabled)
{
  // GCC remembers the first answer for each pattern, which would tie this query to earlier ones.
  this_target_recog->x_bool_attr_masks[INSN_CODE (insn)][BA_ENABLED] = 0;
  *enabled = get_enabled_alternatives (insn);
  extract_insn (insn);
  int count = recog_data.n_alternatives;
  put (count ? *enabled & (~(word) 0 >> (64 - count)) : 1);
  bool fits = constrain_operands (reload_completed, *enabled);
  put (fits ? which_alternative : -1);
  return fits;
}

// For the insn in `recog_data`. False if it must be split.
static bool
print_insn (rtx_insn *insn)
{
  recog_data.insn = current_output_insn = insn;
  current_insn_predicate = GET_CODE (PATTERN (insn)) == COND_EXEC ? COND_EXEC_TEST (PATTERN (insn)) : NULL_RTX;
  const char *text = get_insn_template (INSN_CODE (insn), insn);
  gcc_assert (text);
  bool must_split = !strcmp (text, "#");
  if (!must_split)
    output_asm_insn (text, recog_data.operand);
  return !must_split;
}

// False if the insn must be split.
static bool
put_output (rtx_insn *insn, alternative_mask enabled)
{
  put (HAVE_ATTR_length);
  put (get_attr_length (insn));

  recog_data.insn = NULL;
  cleanup_subreg_operands (insn);
  extract_insn (insn);
  if (!constrain_operands (reload_completed, enabled))
    fatal_insn_not_found (insn);
  begin_text ();
  set_printing (true);
  bool must_split = !print_insn (insn);
  fflush (asm_out_file);
  set_printing (false);
  end_text ();
  put (must_split);
  return !must_split;
}

// The reply stops where the answer does: after no match, missing clobbers or unmet constraints.
static void
answer_query ()
{
  word how = take ();
  stage last = (stage) (how >> 8);
  enter_phase (how & 1);
  // Printing may put a constant in the pool.
  reused_left = last < OUTPUT ? ARRAY_SIZE (reused_words) : 0;
  rtx_insn *insn = read_insn ();
  reused_left = 0;
  // The last query's insn had the same address.
  recog_data.insn = NULL;

  int clobbers = 0;
  int icode = recog (PATTERN (insn), insn, &clobbers);
  // A later pattern may take the insn as it is, and that is the one that GCC compiles it with.
  int exact = clobbers ? recog (PATTERN (insn), insn, NULL) : -1;
  if (exact >= 0)
    icode = exact, clobbers = 0;
  if ((shared->icode = icode) < 0)
    return;
  put (icode | (word) clobbers << 32);
  if (clobbers)
    return;
  INSN_CODE (insn) = icode;
  extract_insn (insn);
  put_operands ();
  alternative_mask enabled;
  if (last >= CONSTRAIN && put_alternative (insn, &enabled) && last >= OUTPUT)
    {
      bool is_printed = put_output (insn, enabled);
      // Ports assert here that an insn has a type and a reservation.
      if (how & 2 && is_printed && targetm.sched.variable_issue)
        targetm.sched.variable_issue (NULL, 0, insn, 1);
    }
}

static word
nanoseconds (clockid_t clock)
{
  timespec now;
  clock_gettime (clock, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

// Replies with the nanoseconds that some rounds of one stage over some insns take.
static void
time_stage ()
{
  word rounds = take (), count = take (), timed = take ();
  enter_phase (take ());
  auto_vec<rtx_insn *> insns;
  while (count--)
    {
      insns.safe_push (read_insn ());
      if (timed != RECOG)
        INSN_CODE (insns.last ()) = recog (PATTERN (insns.last ()), insns.last (), NULL);
    }
  word start = nanoseconds (CLOCK_THREAD_CPUTIME_ID);
  for (; rounds--; progress++)
    for (rtx_insn *insn : insns)
      {
        int clobbers = 0;
        if (timed == RECOG)
          recog (PATTERN (insn), insn, &clobbers);
        else if (timed == CONSTRAIN)
          {
            extract_insn (insn);
            constrain_operands (reload_completed, get_enabled_alternatives (insn));
          }
        else
          {
            // As in `final`, the operands are extracted once, by the first of these.
            BB_HEAD (lone_block) = BB_END (lone_block) = insn;
            recog_data.insn = NULL;
            cleanup_subreg_operands (insn);
            constrain_operands_cached (insn, 1);
            print_insn (insn);
          }
      }
  put (nanoseconds (CLOCK_THREAD_CPUTIME_ID) - start);
}
