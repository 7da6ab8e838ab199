/* What the compiler knows about a function beside its trees.  The plugin fills these structures, and the
   engine's prelude reads a copy of them.  They hold the input of the expansion of statements: what the
   optimizers found out, and where variables and constants live.  */
#ifndef INSNFUZZ_FACTS_H
#define INSNFUZZ_FACTS_H

/* The layouts that a copy is of use with.  */
#define INSNFUZZ_LAYOUT \
  (sizeof (tree_type_non_common) + 1000 * (sizeof (tree_function_decl) + 1000 * (sizeof (tree_ssa_name) \
   + 1000 * (sizeof (gcall) + 1000 * (MAX_TREE_CODES + 1000ul * TI_MAX)))))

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
  int place;
  bool binds_locally, binds_to_this_definition, has_known_value;
};

struct insnfuzz_name
{
  int place;
  /* 1 if its sign bit is known to be clear, 2 if it is known to be set, else 3.  */
  int signs;
  bool is_folded;
  tree nonzero_bits;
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
  int size_level, first_free_register, pic_register, argument_pointer, stack_guard;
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

  /* From here on, all is trees.  */
  tree decl, global_trees[TI_MAX], integer_types[itk_none], size_types[stk_type_kind_last];
  /* The front end's signed and unsigned integer types of 8, 16, ... bits.  */
  tree integers[5][2];
  /* `memcpy`, `memmove` and `memset`.  */
  tree block_functions[3];
};

#endif
