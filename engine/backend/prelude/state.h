/* The state of the compiler that port code reads: the registers, and an empty function in the middle of
   its compilation.  */

int reload_completed, epilogue_completed, regstack_completed, reload_in_progress, currently_expanding_to_rtl;
bool lra_in_progress, ira_in_progress, raw_constraint_p;
int volatile_ok, which_alternative, generating_concat_p = 1;
const int virtuals_instantiated = 1, cse_not_expected = 0;
recog_data_d recog_data;
rtx (&operands)[MAX_RECOG_OPERANDS] = recog_data.operand;

FILE *const asm_out_file = (FILE *) __ASSEMBLY_FILE, *const dump_file = NULL;
rtx_insn *current_output_insn;
rtx current_insn_predicate;
rtx_sequence *const final_sequence = NULL;
const rtx_insn *const this_is_asm_operands = NULL;

/* No pseudo has a hard register.  */
struct __no_registers
{
  operator bool () const { return reload_completed; }
  short operator[] (unsigned int) const { return reload_completed ? -1 : *(short *) 0; }
};
const __no_registers reg_renumber = {};

/* Registers.  */

target_hard_regs default_target_hard_regs;
const char global_regs[FIRST_PSEUDO_REGISTER] = {};
const char *const reg_class_names[] = REG_CLASS_NAMES;
rtx __pic_register;

inline unsigned char
hard_regno_nregs (unsigned int regno, machine_mode mode)
{
  if (regno >= FIRST_PSEUDO_REGISTER)
    __invalid ("hard_regno_nregs of the pseudo %u", regno);
  return targetm.hard_regno_nregs (regno, mode);
}

inline void
__start_registers ()
{
  static const unsigned int classes[N_REG_CLASSES][CEIL (FIRST_PSEUDO_REGISTER, 32)] = REG_CLASS_CONTENTS;
  static const char *const names[FIRST_PSEUDO_REGISTER] = REGISTER_NAMES;
  static const char fixed[FIRST_PSEUDO_REGISTER] = FIXED_REGISTERS;
#ifdef CALL_REALLY_USED_REGISTERS
  static const char call_used[FIRST_PSEUDO_REGISTER] = CALL_REALLY_USED_REGISTERS;
#else
  static const char call_used[FIRST_PSEUDO_REGISTER] = CALL_USED_REGISTERS;
#endif
  for (int regno = 0; regno < FIRST_PSEUDO_REGISTER; regno++)
    {
      for (int c = 0; c < N_REG_CLASSES; c++)
	if (classes[c][regno / 32] >> regno % 32 & 1)
	  SET_HARD_REG_BIT (reg_class_contents[c], regno);
      reg_names[regno] = names[regno];
      fixed_regs[regno] = fixed[regno];
      call_used_regs[regno] = call_used[regno];
    }
  SET_HARD_REG_SET (accessible_reg_set);
  SET_HARD_REG_SET (operand_reg_set);

  targetm.conditional_register_usage ();

  operand_reg_set &= accessible_reg_set;
  for (int regno = 0; regno < FIRST_PSEUDO_REGISTER; regno++)
    {
      if (REGNO_REG_CLASS (regno) == NO_REGS)
	CLEAR_HARD_REG_BIT (operand_reg_set, regno);
      if (!TEST_HARD_REG_BIT (operand_reg_set, regno))
	fixed_regs[regno] = 1;
      if (fixed_regs[regno])
	SET_HARD_REG_BIT (fixed_reg_set, regno);
      for (int c = 0; c < N_REG_CLASSES; c++)
	reg_class_size[c] += TEST_HARD_REG_BIT (reg_class_contents[c], regno);
    }
  fixed_nonglobal_reg_set = fixed_reg_set;

  if (targetm.use_pseudo_pic_reg ())
    __pic_register = gen_raw_REG (Pmode, LAST_VIRTUAL_REGISTER + 1);
  else if ((unsigned int) PIC_OFFSET_TABLE_REGNUM != INVALID_REGNUM)
    __pic_register = gen_raw_REG (Pmode, PIC_OFFSET_TABLE_REGNUM);
}

struct __shared
{
  __shared ()
  {
    rtl[GR_STACK_POINTER] = gen_rtx_REG (Pmode, STACK_POINTER_REGNUM);
    rtl[GR_FRAME_POINTER] = gen_rtx_REG (Pmode, FRAME_POINTER_REGNUM);
    rtl[GR_HARD_FRAME_POINTER] = gen_rtx_REG (Pmode, HARD_FRAME_POINTER_REGNUM);
    rtl[GR_ARG_POINTER] = gen_rtx_REG (Pmode, ARG_POINTER_REGNUM);
    for (int i = GR_VIRTUAL_INCOMING_ARGS; i < GR_MAX; i++)
      rtl[i] = gen_rtx_REG (Pmode, FIRST_VIRTUAL_REGISTER + i - GR_VIRTUAL_INCOMING_ARGS);
  }
  rtx rtl[GR_MAX];
};
const __shared __the_shared_registers;
inline const __shared &__shared_registers () { return __the_shared_registers; }

/* The function: `void f (void)` with no attributes, all of whose blocks are hot.  */

struct __zeroed { HOST_WIDE_INT words[256]; };
__zeroed __function_bytes, __function_rtl_bytes[8], __decl_bytes, __type_bytes;
function &__function = (function &) __function_bytes;
rtl_data &__function_rtl = (rtl_data &) __function_rtl_bytes;
const tree current_function_decl = (tree) &__decl_bytes;
const tree global_trees[TI_MAX] = {};

inline void
__start_function ()
{
  TREE_SET_CODE (current_function_decl, FUNCTION_DECL);
  TREE_TYPE (current_function_decl) = (tree) &__type_bytes;
  TREE_SET_CODE (TREE_TYPE (current_function_decl), FUNCTION_TYPE);
  __function.decl = current_function_decl;
  __function.machine = (machine_function *) __UNKNOWN_POINTER;
  __function_rtl.stack_alignment_needed = __function_rtl.max_used_stack_slot_alignment = STACK_BOUNDARY;
  __function_rtl.preferred_stack_boundary = STACK_BOUNDARY;
}

inline optimize_size_level
__size_level ()
{
  __assume (__ASSUMED_HOTNESS);
  return optimize_size ? OPTIMIZE_SIZE_MAX : OPTIMIZE_SIZE_NO;
}

inline optimize_size_level optimize_function_for_size_p (function *) { return __size_level (); }
inline optimize_size_level optimize_bb_for_size_p (const_basic_block) { return __size_level (); }
inline optimize_size_level optimize_insn_for_size_p () { return __size_level (); }
inline bool optimize_function_for_speed_p (function *) { return !__size_level (); }
inline bool optimize_bb_for_speed_p (const_basic_block) { return !__size_level (); }
inline bool optimize_insn_for_speed_p () { return !__size_level (); }

/* Diagnostics.  */

inline void fancy_abort (const char *, int, const char *) { abort (); }
inline void internal_error (const char *why, ...) { __fail (why); }
inline void fatal_error (location_t, const char *why, ...) { __fail (why); }
inline void _fatal_insn (const char *why, const_rtx, const char *, int, const char *) { __fail (why); }
inline void _fatal_insn_not_found (const_rtx, const char *, int, const char *) { __fail ("unrecognizable insn"); }
inline void error (const char *why, ...) { output_operand_lossage ("%s", why); }
inline void sorry (const char *why, ...) { output_operand_lossage ("%s", why); }

/* The size of a scalar, or of an array's elements; negative if they are signed.  */
template <class T> long __scalar_size (const T &) { return INTTYPE_SIGNED (T) ? -sizeof (T) : sizeof (T); }
template <class T, size_t N> long __scalar_size (const T (&array)[N]) { return __scalar_size (array[0]); }
