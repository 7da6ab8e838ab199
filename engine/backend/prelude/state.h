/* The state of the compiler that port code reads: the registers, and an empty function in the middle of
   its compilation.  */

#include "port-phase.h"

/* A bit for each fact whose default this query has read.  */
unsigned int __assumed;
inline void __assume (int fact) { if (!(__assumed >> fact & 1)) __assumed |= 1 << fact; }

int reload_completed, epilogue_completed, regstack_completed, reload_in_progress, currently_expanding_to_rtl;
bool currently_expanding_function_start, lra_in_progress, ira_in_progress, raw_constraint_p;
int volatile_ok, which_alternative, generating_concat_p = 1;
int virtuals_instantiated = 1;
const int cse_not_expected = !optimize;
recog_data_d recog_data;
/* The insn whose operands are there and may be used again, and how many operands the engine has filled.  */
rtx __cached_insn;
long __operands_in_use;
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
char global_regs[FIRST_PSEUDO_REGISTER];
const char *const reg_class_names[] = REG_CLASS_NAMES;
rtx __pic_register;
#ifdef RETURN_ADDRESS_POINTER_REGNUM
const rtx __return_address_pointer = gen_rtx_REG (Pmode, RETURN_ADDRESS_POINTER_REGNUM);
inline bool __is_return_address (unsigned int regno) { return regno == RETURN_ADDRESS_POINTER_REGNUM; }
#else
inline bool __is_return_address (unsigned int) { return false; }
#endif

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
#ifdef REG_ALLOC_ORDER
      static const int order[FIRST_PSEUDO_REGISTER] = REG_ALLOC_ORDER;
      reg_alloc_order[regno] = order[regno];
#else
      reg_alloc_order[regno] = regno;
#endif
      reg_names[regno] = names[regno];
      fixed_regs[regno] = fixed[regno];
      call_used_regs[regno] = call_used[regno];
    }
  SET_HARD_REG_SET (accessible_reg_set);
  SET_HARD_REG_SET (operand_reg_set);
}

/* A calling convention, without what it keeps of a register in each mode.  */
struct predefined_function_abi
{
  void initialize (unsigned int id, const HARD_REG_SET &clobbers) { m_id = id, m_clobbers = clobbers, m_is_initialized = true; }
  bool initialized_p () const { return m_is_initialized; }
  unsigned int id () const { return m_id; }
  HARD_REG_SET full_reg_clobbers () const { return m_clobbers; }

  /* Few ask for this, so it is worked out on first use.  */
  HARD_REG_SET
  full_and_partial_reg_clobbers () const
  {
    predefined_function_abi &self = *(predefined_function_abi *) this;
    for (int regno = 0; regno < FIRST_PSEUDO_REGISTER && !m_knows_parts; regno++)
      for (int mode = 0; mode < NUM_MACHINE_MODES; mode++)
	if (targetm.hard_regno_mode_ok (regno, (machine_mode) mode) && hard_regno_nregs (regno, (machine_mode) mode) == 1
	    && targetm.hard_regno_call_part_clobbered (m_id, regno, (machine_mode) mode))
	  SET_HARD_REG_BIT (self.m_parts, regno);
    self.m_knows_parts = true;
    return m_clobbers | m_parts;
  }

  unsigned int m_id;
  bool m_is_initialized, m_knows_parts;
  HARD_REG_SET m_clobbers, m_parts;
};

struct target_function_abi_info
{
  target_function_abi_info ()
  {
    HARD_REG_SET clobbers = {};
    for (int regno = 0; regno < FIRST_PSEUDO_REGISTER; regno++)
      if (global_regs[regno] || (call_used_regs[regno] && !REGNO_PTR_FRAME_P (regno)))
	SET_HARD_REG_BIT (clobbers, regno);
    x_function_abis[0].initialize (0, clobbers);
  }
  predefined_function_abi x_function_abis[16];
};
target_function_abi_info default_target_function_abi_info;

inline void
__finish_registers ()
{
  targetm.conditional_register_usage ();

  operand_reg_set &= accessible_reg_set;
  for (int regno = 0; regno < FIRST_PSEUDO_REGISTER; regno++)
    {
      if (REGNO_REG_CLASS (regno) == NO_REGS)
	CLEAR_HARD_REG_BIT (operand_reg_set, regno);
      if (!TEST_HARD_REG_BIT (operand_reg_set, regno) || global_regs[regno])
	fixed_regs[regno] = 1;
      if (global_regs[regno])
	call_used_regs[regno] = 1;
      if (fixed_regs[regno])
	SET_HARD_REG_BIT (fixed_reg_set, regno);
      for (int c = 0; c < N_REG_CLASSES; c++)
	reg_class_size[c] += TEST_HARD_REG_BIT (reg_class_contents[c], regno);
    }

#ifdef ADJUST_REG_ALLOC_ORDER
  ADJUST_REG_ALLOC_ORDER;
#endif

  if (targetm.use_pseudo_pic_reg ())
    __pic_register = gen_raw_REG (Pmode, LAST_VIRTUAL_REGISTER + 1);
  else if ((unsigned int) PIC_OFFSET_TABLE_REGNUM != INVALID_REGNUM)
    __pic_register = gen_raw_REG (Pmode, PIC_OFFSET_TABLE_REGNUM);
}

struct __raw_modes
{
  __raw_modes ()
  {
    for (int regno = 0; regno < FIRST_PSEUDO_REGISTER; regno++)
      if ((of[regno] = choose_hard_reg_mode (regno, 1, NULL)) == E_VOIDmode)
	of[regno] = regno && hard_regno_nregs (regno, of[regno - 1]) == 1 ? of[regno - 1] : (machine_mode) word_mode;
  }
  machine_mode of[FIRST_PSEUDO_REGISTER];
};
const __raw_modes __the_raw_modes;

/* Indexed by a class and then by a mode.  */
struct __class_holds_mode
{
  struct row
  {
    bool
    operator[] (machine_mode mode) const
    {
      for (int regno = 0; regno < FIRST_PSEUDO_REGISTER; regno++)
	if (TEST_HARD_REG_BIT (reg_class_contents[of], regno) && targetm.hard_regno_mode_ok (regno, mode))
	  return targetm.class_max_nregs (of, mode) <= reg_class_size[of];
      return false;
    }
    int of;
  };
  row operator[] (int of) const { return { of }; }
};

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
__zeroed __function_bytes, __function_rtl_bytes[8], __decl_bytes, __type_bytes, __options_bytes;
function &__function = (function &) __function_bytes;
rtl_data &__function_rtl = (rtl_data &) __function_rtl_bytes;
tree current_function_decl = (tree) &__decl_bytes;
/* If it is one that the real compiler exported.  */
const insnfuzz_function *__facts;
extern cl_target_option __target_options;

#define __MAX_REGISTERS (1 << 17)
unsigned char __pointer_alignments[__MAX_REGISTERS];

inline void
__start_function ()
{
  TREE_SET_CODE (current_function_decl, FUNCTION_DECL);
  TREE_TYPE (current_function_decl) = (tree) &__type_bytes;
  TREE_SET_CODE (TREE_TYPE (current_function_decl), FUNCTION_TYPE);
  target_option_default_node = target_option_current_node = (tree) &__options_bytes;
  TREE_SET_CODE (target_option_default_node, TARGET_OPTION_NODE);
  TREE_TARGET_OPTION (target_option_default_node) = &__target_options;
  __function_rtl.maybe_hot_insn_p = true;
  __function_rtl.emit.regno_pointer_align = __pointer_alignments;
  __function_rtl.emit.regno_pointer_align_length = __MAX_REGISTERS;
  __function.decl = current_function_decl;
  __function.machine = (machine_function *) __UNKNOWN_POINTER;
}

inline tree build_target_option_node (gcc_options *, gcc_options *) { return target_option_default_node; }

inline void
__enter_function ()
{
  targetm.set_current_function (current_function_decl);
  __function_rtl.stack_alignment_needed = __function_rtl.max_used_stack_slot_alignment = STACK_BOUNDARY;
  __function_rtl.preferred_stack_boundary = STACK_BOUNDARY;
  for (int regno = 0; regno <= LAST_VIRTUAL_REGISTER; regno++)
    if (REGNO_PTR_FRAME_P (regno))
      __pointer_alignments[regno] = regno == VIRTUAL_CFA_REGNUM ? BITS_PER_WORD : STACK_BOUNDARY;
}

/* The function is the chain that the insn being printed is in; an insn that is given alone is in none.  */
inline const char *
get_some_local_dynamic_name ()
{
  rtx_insn *insn = current_output_insn;
  if (!PREV_INSN (insn) && !NEXT_INSN (insn))
    return NULL;
  while (PREV_INSN (insn))
    insn = PREV_INSN (insn);
  for (; insn; insn = NEXT_INSN (insn))
    if (NONDEBUG_INSN_P (insn))
      FOR_EACH_SUBRTX (part, unused, PATTERN (insn), ALL)
	if (*part && SYMBOL_REF_P (*part) && SYMBOL_REF_TLS_MODEL (*part) == TLS_MODEL_LOCAL_DYNAMIC)
	  return XSTR (*part, 0);
  return NULL;
}

inline optimize_size_level
__size_level ()
{
  if (__facts)
    return (optimize_size_level) __facts->size_level;
  __assume (__ASSUMED_HOTNESS);
  return optimize_size ? OPTIMIZE_SIZE_MAX : OPTIMIZE_SIZE_NO;
}

inline void default_rtl_profile () { __function_rtl.maybe_hot_insn_p = true; }

inline optimize_size_level optimize_function_for_size_p (function *) { return __size_level (); }
inline optimize_size_level optimize_bb_for_size_p (const_basic_block block) { return __facts && block ? (optimize_size_level) __facts->blocks[block->index].size_level : __size_level (); }
inline optimize_size_level optimize_insn_for_size_p () { return __size_level () || __function_rtl.maybe_hot_insn_p ? __size_level () : OPTIMIZE_SIZE_BALANCED; }
inline bool optimize_function_for_speed_p (function *) { return !__size_level (); }
inline bool optimize_bb_for_speed_p (const_basic_block block) { return !optimize_bb_for_size_p (block); }
inline bool optimize_insn_for_speed_p () { return !optimize_insn_for_size_p (); }

inline optimization_type bb_optimization_type (const_basic_block block) { return optimize_bb_for_size_p (block) ? OPTIMIZE_FOR_SIZE : OPTIMIZE_FOR_SPEED; }
inline optimization_type insn_optimization_type () { return optimize_insn_for_size_p () ? OPTIMIZE_FOR_SIZE : OPTIMIZE_FOR_SPEED; }

/* No pass that a port would know by name.  */
const pass_data __no_pass = { RTL_PASS, "" };
const pass_data *const current_pass = &__no_pass;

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
