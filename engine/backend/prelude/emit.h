/* What the tree's code for making insns needs of the compiler's state and of its generated files.  */

/* Patterns.  */

struct insn_gen_fn
{
  template <class T> static rtx_insn *call (int code, const T &x) { return (rtx_insn *) __generate (code, x, ARRAY_SIZE (x)); }
  rtx_insn *
  operator() (rtx a = 0, rtx b = 0, rtx c = 0, rtx d = 0, rtx e = 0, rtx f = 0, rtx g = 0, rtx h = 0, rtx i = 0,
	      rtx j = 0, rtx k = 0, rtx l = 0, rtx m = 0, rtx n = 0, rtx o = 0, rtx p = 0) const
  {
    const rtx all[] = { a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p };
    return call (code, all);
  }
  insn_gen_fn operator* () const { return *this; }
  int code;
};

struct insn_operand_data
{
  insn_operand_predicate_fn predicate;
  const char *constraint;
  machine_mode mode;
  char strict_low, is_operator, eliminable, allows_mem;
};

struct insn_data_d
{
  const char *name;
  insn_gen_fn genfun;
  insn_operand_data *operand;
  char n_generator_args, n_operands, n_dups, n_alternatives;
};

struct __patterns { const insn_data_d &operator[] (int code) const { return __insn_data (code); } };
const __patterns insn_data = {};

template <class T> T __required (T made) { gcc_assert (made); return made; }

inline rtx_insn *
__end_sequence ()
{
  rtx_insn *first = get_insns ();
  end_sequence ();
  return first;
}

/* What a generator returned, as a chain of insns.  */
inline rtx_insn *
__as_insns (rtx made)
{
  if (!made || is_a<rtx_insn *> (made))
    return (rtx_insn *) made;
  start_sequence ();
  emit (made, false);
  return __end_sequence ();
}

inline void
add_clobbers (rtx pattern, int code)
{
  int given = 0;
  while (given < XVECLEN (pattern, 0) && XVECEXP (pattern, 0, given))
    given++;
  rtx_insn *insn = (rtx_insn *) rtx_alloc (INSN);
  PATTERN (insn) = given == 1 ? XVECEXP (pattern, 0, 0) : gen_rtx_PARALLEL (VOIDmode, gen_rtvec_v (given, &XVECEXP (pattern, 0, 0)));
  XVEC (pattern, 0) = XVEC (__with_clobbers (insn, code, XVECLEN (pattern, 0) - given), 0);
}

/* Pseudos and labels.  */

struct __register_nodes
{
  __register_nodes ()
  {
    for (int regno = 0; regno <= LAST_VIRTUAL_REGISTER; regno++)
      of[regno] = HARD_REGISTER_NUM_P (regno) ? gen_raw_REG (reg_raw_mode[regno], regno) : gen_rtx_REG (Pmode, regno);
  }
  rtx &operator[] (unsigned int regno) { return of[regno]; }
  rtx of[__MAX_REGISTERS];
};
__register_nodes regno_reg_rtx;
int __next_label;

void
emit_status::ensure_regno_capacity ()
{
  if (reg_rtx_no >= __MAX_REGISTERS)
    __unsupported ("this many pseudos");
}

inline rtx_code_label *
gen_label_rtx ()
{
  rtx label = rtx_alloc (CODE_LABEL);
  CODE_LABEL_NUMBER (label) = __next_label++;
  return (rtx_code_label *) label;
}

/* The constant pool.  A symbol that was not made here has an assumed entry.  */

struct __pool_entry { const char *name; machine_mode mode; rtx constant, mem; };
vec<__pool_entry> __pool;

inline const __pool_entry *
__in_pool (const_rtx symbol)
{
  for (const __pool_entry &entry : __pool)
    if (entry.name == XSTR (symbol, 0))
      return &entry;
  return NULL;
}

inline rtx
get_pool_constant (const_rtx symbol)
{
  const __pool_entry *entry = __in_pool (symbol);
  return entry ? entry->constant : (__assume (__ASSUMED_POOL_ENTRY), GEN_INT (0x12345678));
}

inline fixed_size_mode
get_pool_mode (const_rtx symbol)
{
  const __pool_entry *entry = __in_pool (symbol);
  return as_a<fixed_size_mode> (entry ? entry->mode : (__assume (__ASSUMED_POOL_ENTRY), (machine_mode) word_mode));
}

inline rtx
force_const_mem (machine_mode mode, rtx x)
{
  if (!is_a<fixed_size_mode> (mode) || targetm.cannot_force_const_mem (mode, x))
    return NULL_RTX;
  for (const __pool_entry &entry : __pool)
    if (entry.mode == mode && rtx_equal_p (entry.constant, x))
      return copy_rtx (entry.mem);
  char name[256];
  ASM_GENERATE_INTERNAL_LABEL (name, "LC", __next_label + __pool.length ());
  rtx symbol = gen_rtx_SYMBOL_REF (Pmode, name), mem = gen_const_mem (mode, symbol);
  SYMBOL_REF_FLAGS (symbol) = SYMBOL_FLAG_LOCAL;
  if (flag_section_anchors && targetm.use_blocks_for_constant_p (mode, x))
    SYMBOL_REF_FLAGS (symbol) |= SYMBOL_FLAG_HAS_BLOCK_INFO;
  CONSTANT_POOL_ADDRESS_P (symbol) = 1;
  set_mem_align (mem, targetm.static_rtx_alignment (mode == E_VOIDmode ? word_mode : mode));
  __pool.safe_push ({ XSTR (symbol, 0), mode, copy_rtx (x), mem });
  return copy_rtx (mem);
}

/* Stands for the block of a symbol from a dump, and suits any access.  */
object_block __any_block = { NULL, BIGGEST_ALIGNMENT };

/* A constant in a section that the linker merges is in no block.  Other blocks depend on the whole file.  */
inline object_block *
__symbol_block (const_rtx symbol)
{
  if (const insnfuzz_place *place = __symbol_place (symbol))
    return place->block ? &__object_blocks[place->block] : NULL;
  if (!__facts && !CONSTANT_POOL_ADDRESS_P (symbol))
    return __assume (__ASSUMED_SYMBOL_DECL), &__any_block;
  const __pool_entry *entry = __in_pool (symbol);
  if (!entry || !flag_merge_constants || contains_symbolic_reference_p (entry->constant)
      || maybe_gt (GET_MODE_BITSIZE (entry->mode), MIN (MEM_ALIGN (entry->mem), 256)))
    __unsupported ("the object block of a symbol");
  return NULL;
}

/* Library functions have symbols but no decls.  */

target_libfuncs default_target_libfuncs;

inline rtx
init_one_libfunc (const char *name)
{
  rtx symbol = gen_rtx_SYMBOL_REF (Pmode, name);
  SYMBOL_REF_FLAGS (symbol) = SYMBOL_FLAG_FUNCTION | SYMBOL_FLAG_EXTERNAL;
  return symbol;
}

inline const char *__name_of (rtx symbol) { return symbol ? XSTR (symbol, 0) : NULL; }

/* There is no dataflow information to keep up to date.  */
inline void df_notes_rescan (rtx_insn *) {}

inline void add_reg_br_prob_note (rtx_insn *insn, profile_probability taken) { add_int_reg_note (insn, REG_BR_PROB, taken.to_reg_br_prob_note ()); }

inline alias_set_type get_alias_set (tree) { return 0; }
int __alias_sets;
inline alias_set_type new_alias_set () { return flag_strict_aliasing ? ++__alias_sets : 0; }

/* Tables are searched from end to end, so any hash will do.  */
inline unsigned int hash_rtx (const_rtx, machine_mode, int *, int *, bool) { return 0; }

/* The tree declares this only if its headers come in a certain order.  */
extern rtx expand_divmod (int, tree_code, machine_mode, rtx, rtx, rtx, int, optab_methods = OPTAB_LIB_WIDEN);

/* Peepholes.  */

inline bool peep2_regno_dead_p (int offset, int regno) { return !__is_busy (offset, offset, regno); }

inline bool
peep2_reg_dead_p (int offset, rtx reg)
{
  for (unsigned int regno = REGNO (reg); regno < END_REGNO (reg); regno++)
    if (!peep2_regno_dead_p (offset, regno))
      return false;
  return true;
}

inline bool
__is_free_scratch (unsigned int regno, int from, int to, reg_class wanted)
{
  return (regno < FIRST_PSEUDO_REGISTER && !fixed_regs[regno] && TEST_HARD_REG_BIT (reg_class_contents[wanted], regno)
	  && (call_used_regs[regno] || __is_ever_live (regno)) && targetm.hard_regno_scratch_ok (regno)
	  && !(frame_pointer_needed && (regno == FRAME_POINTER_REGNUM || regno == HARD_FRAME_POINTER_REGNUM))
	  && !__is_busy (from, to, regno));
}

/* Each search starts after the register that the last one found.  */
int __next_scratch;

inline rtx
peep2_find_free_register (int from, int to, const char *letter, machine_mode mode, HARD_REG_SET *taken)
{
  reg_class wanted = reg_class_for_constraint (lookup_constraint (letter));
  for (int tried = 0; tried < FIRST_PSEUDO_REGISTER; tried++)
    {
      unsigned int position = (__next_scratch + tried) % FIRST_PSEUDO_REGISTER, first = reg_alloc_order[position], regno = first;
      if (!targetm.hard_regno_mode_ok (first, mode))
	continue;
      while (regno < end_hard_regno (mode, first) && __is_free_scratch (regno, from, to, wanted) && !TEST_HARD_REG_BIT (*taken, regno))
	regno++;
      if (regno == end_hard_regno (mode, first))
	{
	  add_to_hard_reg_set (taken, mode, first);
	  __next_scratch = position + 1;
	  return gen_rtx_REG (mode, first);
	}
    }
  __next_scratch = 0;
  return NULL_RTX;
}

/* Setting up.  */

target_expmed default_target_expmed;
target_regs default_target_regs;

inline void
__begin_request (bool expanding, int first_pseudo, int first_label)
{
  currently_expanding_to_rtl = expanding;
  virtuals_instantiated = !expanding;
  reg_rtx_no = first_pseudo;
  __next_label = first_label;
  start_sequence ();
}

/* `init_expmed` asks for the cost of zero in the mode after the last vector of integers.  A port can lack one; GCC
   then reads past its table of sizes, to no effect.  */
inline int
set_src_cost (rtx x, machine_mode mode, bool speed)
{
  return rtx_cost (x, mode == NUM_MACHINE_MODES ? E_VOIDmode : mode, SET, 1, speed);
}

inline void
__prepare_to_emit ()
{
  crtl->emit.x_cur_insn_uid = 1 << 20;
  reg_rtx_no = LAST_VIRTUAL_REGISTER + 1;
  __start_types ();
  init_optabs ();
  init_temp_slots ();
  init_expmed ();
  init_expr_target ();
}
