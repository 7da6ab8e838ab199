// Requests that emit insns: generators, operations of the middle end, splits and peepholes.

enum request_kind { GENERATE, OPERATION, SPLIT, PEEPHOLE2 };

// More than any generator takes. Under the host's calling convention the extra ones do no harm.
const int MAX_ARGUMENTS = 24;

// From ggc-internal.h, which is not installed.
extern size_t ggc_get_size (const void *);

// The function as it was before any request. Each request ends by putting it back.
static rtl_data idle_rtl;
static char idle_function[sizeof (function)];
static vec<char> idle_machine;
static rtx_constant_pool *empty_pool;
static bool is_emitting;
// Set by a request that changes more than can be put back. The next one gets a new worker.
static bool is_spoiled;

static void
retire ()
{
  shared->retired = true;
  _exit (0);
}

static void
renew_pool ()
{
  rtx_constant_pool *current = crtl->varasm.pool;
  init_varasm_status ();
  empty_pool = crtl->varasm.pool;
  crtl->varasm.pool = current;
}

static void
prepare_requests ()
{
  renew_pool ();
  idle_rtl = *crtl;
  memcpy (idle_function, (void *) cfun, sizeof idle_function);
  if (cfun->machine)
    {
      idle_machine.safe_grow (ggc_get_size (cfun->machine));
      memcpy (idle_machine.address (), cfun->machine, idle_machine.length ());
    }
}

static void
begin_emitting (request_kind kind, bool after_reload, unsigned first_new_pseudo)
{
  is_emitting = true;
  enter_phase (after_reload);
  currently_expanding_to_rtl = generating_concat_p = kind <= OPERATION;
  virtuals_instantiated = kind > OPERATION;
  cse_not_expected = !optimize;
  split_branch_probability = profile_probability::uninitialized ();
  recog_data.insn = NULL;
  crtl->varasm.pool = empty_pool;
  crtl->uses_const_pool = crtl->stack_realign_processed = false;
  crtl->init_stack_alignment ();
  reg_rtx_no = first_new_pseudo;
  crtl->emit.ensure_regno_capacity ();
  first_new_label = max_label_num ();
  nodes.truncate (0);
}

static void
end_emitting ()
{
  if (!is_emitting)
    return;
  is_emitting = false;
  if (crtl->uses_const_pool)
    renew_pool ();
  bool used_frame = maybe_ne (frame_offset, idle_rtl.x_frame_offset);
  unsigned first = idle_rtl.emit.x_reg_rtx_no, count = reg_rtx_no - first;
  memset (regno_reg_rtx + first, 0, count * sizeof (rtx));
  memset (crtl->emit.regno_pointer_align + first, 0, count);
  // The tables may have moved as they grew.
  idle_rtl.emit.regno_pointer_align = crtl->emit.regno_pointer_align;
  idle_rtl.emit.regno_pointer_align_length = crtl->emit.regno_pointer_align_length;
  *crtl = idle_rtl;
  if (used_frame)
    {
      init_temp_slots ();
      idle_rtl = *crtl;
    }
  memcpy ((void *) cfun, idle_function, sizeof idle_function);
  memcpy (cfun->machine, idle_machine.address (), idle_machine.length ());
  currently_expanding_to_rtl = generating_concat_p = 0;
  virtuals_instantiated = 1;
  recog_data.insn = NULL;
  init_recog ();
}

// Makes the pseudos and labels among the nodes from FIRST on a part of the function.
static void
adopt_nodes (unsigned first)
{
  for (unsigned i = first; i < nodes.length (); i++)
    if (LABEL_P (nodes[i]))
      nodes[i]->used = 1;
    else if (REG_P (nodes[i]) && REGNO (nodes[i]) < (unsigned) reg_rtx_no && !regno_reg_rtx[REGNO (nodes[i])])
      regno_reg_rtx[REGNO (nodes[i])] = nodes[i];
}

static unsigned
read_operands (rtx *x)
{
  word count = take ();
  gcc_assert (count <= MAX_ARGUMENTS);
  for (unsigned i = 0; i < count; i++)
    x[i] = read_node ();
  adopt_nodes (0);
  return count;
}

// The time that cc1 itself has spent on requests, without building and sending their RTL.
static bool is_timing;
static word emitting_nanoseconds;

// The clock of CPU time would take longer to read than most requests do.
struct stopwatch
{
  word start = is_timing ? nanoseconds (CLOCK_MONOTONIC) : 0;
  ~stopwatch () { emitting_nanoseconds += is_timing ? nanoseconds (CLOCK_MONOTONIC) - start : 0; }
};

static bool
run_generator ()
{
  word icode = take ();
  rtx x[MAX_ARGUMENTS] = {};
  read_operands (x);
  stopwatch watch;
  rtx result = insn_data[icode].genfun (x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], x[8], x[9], x[10], x[11], x[12],
                                        x[13], x[14], x[15], x[16], x[17], x[18], x[19], x[20], x[21], x[22], x[23]);
  if (result && is_a<rtx_insn *> (result))
    emit_insn (result);
  else if (result)
    emit (result, false);
  return result;
}

static bool
run_operation ()
{
  word entry = take (), index = take (), code = take (), mode = take (), is_unsigned = take ();
  optab tag = index < ARRAY_SIZE (known_optabs) ? known_optabs[index].tag : unknown_optab;
  rtx x[MAX_ARGUMENTS] = {};
  read_operands (x);
  stopwatch watch;
  return insnfuzz_operation (entry, tag, (rtx_code) code, (machine_mode) mode, is_unsigned, x);
}

static bool
run_split ()
{
  rtx_insn *insn = read_insn ();
  adopt_nodes (0);
  stopwatch watch;
  rtx_insn *result = split_insns (PATTERN (insn), insn);
  emit_insn (result);
  return result;
}

// The insns go into the function's only block. It loses its way out, so that only the uses after them keep
// registers alive.
static void
run_peephole2 ()
{
  is_spoiled = true;
  basic_block block = EXIT_BLOCK_PTR_FOR_FN (cfun)->prev_bb;
  for (rtx_insn *insn = get_insns (); insn; insn = NEXT_INSN (insn))
    if (INSN_P (insn))
      SET_INSN_DELETED (insn);
  while (EDGE_COUNT (block->succs))
    remove_edge (EDGE_SUCC (block, 0));
  auto append = [&] (rtx pattern) { return emit_insn_after_noloc (pattern, BB_END (block), block); };

  rtx_insn *before = BB_END (block);
  auto_vec<rtx_insn *> given;
  for (word count = take (); count--;)
    given.safe_push (append (read_node ()));
  adopt_nodes (0);
  rtx_insn *end = append (gen_rtx_USE (VOIDmode, stack_pointer_rtx));
  for (word count = take (); count--;)
    append (gen_rtx_USE (VOIDmode, regno_reg_rtx[take ()]));

  // In the same block, the uses would take up room in the pass's window of insns.
  split_block (block, PREV_INSN (end));

  flag_dce = 0;
  make_pass_df_initialize_opt (g)->execute (cfun);
  make_pass_peephole2 (g)->execute (cfun);
  for (rtx_insn *insn : given)
    if (insn->deleted ())
      return put_insns (NEXT_INSN (before), end);
}

static void
answer_emitting ()
{
  word how = take ();
  // A port's static variables remember earlier requests. The next worker starts on this one again.
  if (how & 2 && progress > 1)
    retire ();
  request_kind kind = (request_kind) (how >> 8 & 0xff);
  askers_first_label = how >> 48;
  begin_emitting (kind, how & 1, how >> 16 & 0xffffffff);
  if (kind == PEEPHOLE2)
    return run_peephole2 ();
  start_sequence ();
  bool succeeded = kind == GENERATE ? run_generator () : kind == OPERATION ? run_operation () : run_split ();
  rtx_insn *insns = get_insns ();
  end_sequence ();
  if (succeeded)
    put_insns (insns);
}

// Starts or stops the clock, and replies with what it has gathered.
static void
time_emitting ()
{
  is_timing = take ();
  put (emitting_nanoseconds);
  emitting_nanoseconds = 0;
}
