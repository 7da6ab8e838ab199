/* What the compiler knows about a function beside its trees.  The plugin fills these structures, and the
   engine's prelude reads a copy of them.  They hold the input of the expansion of statements: what the
   optimizers found out, and where variables and constants live.  */
#ifndef INSNFUZZ_FACTS_H
#define INSNFUZZ_FACTS_H

/* The layouts that a copy is of use with.  */
#define INSNFUZZ_LAYOUT \
  (sizeof (tree_type_non_common) + 1000 * (sizeof (tree_function_decl) + 1000 * (sizeof (tree_ssa_name) \
   + 1000 * (sizeof (tree_exp) + 1000 * (LAST_AND_UNUSED_TREE_CODE + 1000ul * TI_MAX)))))

enum insnfuzz_place_kind
{
  PLACE_UNKNOWN, PLACE_PC, PLACE_INT, PLACE_REG, PLACE_SYMBOL, PLACE_MEM, PLACE_SUBREG, PLACE_PLUS, PLACE_CONST,
  PLACE_CONCAT, PLACE_PIECE, PLACE_GROUP
};

/* A node of the RTL that says where something lives.  Places are named by their index, and 0 is none.  */
struct insnfuzz_place
{
  int kind, mode, operands[2];
  bool jump, call, unchanging, volatil, in_struct, frame_related, return_val, has_offset, has_size;
  /* An integer's value, a register's number, a subreg's byte, or an offset in MEM_EXPR or in an object block.  */
  poly_int64 number, size;
  /* Of memory, or of what a register points to.  */
  unsigned int alignment;
  int alias_set, address_space;
  /* A symbol's.  Object blocks are numbered from 1.  */
  unsigned int symbol_flags, block, section_flags;
  const char *name;
  /* MEM_EXPR or SYMBOL_REF_DECL.  */
  tree about;
};

/* A declaration or a constant in memory.  */
struct insnfuzz_home
{
  tree owner;
  /* For a built-in function, the declaration that `builtin_decl_explicit` gives.  */
  tree builtin;
  const char *section;
  int place;
  /* What a function that has been compiled needs of the stack's alignment, or 0.  */
  unsigned int incoming_boundary;
  tls_model tls;
  bool binds_locally, binds_to_this_definition, has_known_value, is_implicit_builtin, is_local, can_change_signature;
};

struct insnfuzz_name
{
  int place;
  /* 1 if its sign bit is known to be clear, 2 if it is known to be set, else 3.  */
  int signs;
  bool is_folded, is_zero_or_one, range_has_holes;
  /* The bounds are null if no range is known.  */
  tree nonzero_bits, lower_bound, upper_bound;
};

struct insnfuzz_block
{
  basic_block block;
  bool is_hot;
  int size_level;
};

struct insnfuzz_function
{
  unsigned long layout;
  int size_level, first_free_register, pic_register, argument_pointer, result, stack_guard;
  int place_count, home_count, name_count, block_count;
  bool folds_statements, can_throw_non_call_exceptions, calls_alloca, calls_setjmp, has_nonlocal_label, stdarg;
  bool returns_struct, returns_pcc_struct;
  unsigned int properties, preferred_stack_boundary;
  poly_int64 argument_bytes, pretend_argument_bytes, popped_argument_bytes;

  insnfuzz_place *places;
  insnfuzz_home *homes;
  /* By SSA version.  */
  insnfuzz_name *names;
  /* By index.  */
  insnfuzz_block *blocks;
  /* `tree_contains_struct`.  */
  bool (*structures)[64];

  /* How to multiply by constants.  GCC remembers that from earlier functions and passes, and settles a tie in favour of
     what it remembers.  This is null if it remembers nothing.  */
  const alg_hash_entry *multiplications;
  unsigned long multiplication_costs;

  /* From here on, all is trees.  */
  tree decl, global_trees[TI_MAX], integer_types[itk_none], size_types[stk_type_kind_last];
  /* The front end's signed and unsigned integer types of 8, 16, ... bits.  */
  tree integers[5][2];
  /* `memcpy` and its like, which expansion may call by itself.  */
  tree block_functions[4];
};

/* A checksum of the costs that those choices rest on.  */
inline unsigned long
insnfuzz_multiplication_costs ()
{
  unsigned long sum = 0;
  opt_scalar_int_mode next;
  FOR_EACH_MODE_IN_CLASS (next, MODE_INT)
    for (int speed = 0; speed < 2; speed++)
      {
	scalar_int_mode mode = next.require ();
	sum = sum * 31 + zero_cost (speed) + 37 * add_cost (speed, mode) + 1009 * neg_cost (speed, mode) + 30011 * mul_cost (speed, mode);
	for (int bits = 1; bits < BITS_PER_WORD && bits < GET_MODE_BITSIZE (mode); bits++)
	  sum = (sum * 31 + shift_cost (speed, mode, bits) + 37 * shiftadd_cost (speed, mode, bits)
		 + 1009 * shiftsub0_cost (speed, mode, bits) + 30011 * shiftsub1_cost (speed, mode, bits));
      }
  return sum;
}

#endif
