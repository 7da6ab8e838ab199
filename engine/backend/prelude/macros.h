/* Read before any file of the tree.  A macro defined here keeps its meaning, whatever the tree says.  */

#define __cplusplus 201103L
#define IN_GCC 1
#define IN_TARGET_CODE 1
#define SWITCHABLE_TARGET 0
#define __attribute__(X)
#define __extension__
#define __restrict
#define __restrict__
#define __inline inline
#define __inline__ inline
#define __typeof__ __typeof
#define alignas(X)
#define _Pragma(X)
#define __FUNCTION__ ""
#define __func__ ""
#define __builtin_expect(X, EXPECTED) (X)
#define __builtin_constant_p(X) false

/* Accessors check what they are applied to, as in a compiler built with RTL checking.  */
#define RTL_CHECK1(X, N, LETTER) __rtl_field (X, N, LETTER)
#define RTL_CHECK2(X, N, LETTER, OTHER) __rtl_field (X, N, LETTER)
#define __RTL_OF(X, TEST, WANTED) ({ rtx __x = (rtx) (X); int __code = __x->code; if (!(TEST)) __wrong_code (__x, WANTED); __x; })
#define __RTL_OF1(X, A) __rtl_of (X, A)
#define __RTL_OF2(X, A, B) __RTL_OF (X, __code == (A) || __code == (B), A)
#define __RTL_OF3(X, A, B, C) __RTL_OF (X, __code == (A) || __code == (B) || __code == (C), A)
#define RTL_CHECKC1(X, N, A) (__RTL_OF1 (X, A)->u.fld[N])
#define RTL_CHECKC2(X, N, A, B) (__RTL_OF2 (X, A, B)->u.fld[N])
#define RTL_CHECKC3(X, N, A, B, C) (__RTL_OF3 (X, A, B, C)->u.fld[N])
#define RTL_FLAG_CHECK1(NAME, X, A) __RTL_OF1 (X, A)
#define RTL_FLAG_CHECK2(NAME, X, A, B) __RTL_OF2 (X, A, B)
#define RTL_FLAG_CHECK3(NAME, X, A, B, C) __RTL_OF3 (X, A, B, C)
#define RTVEC_ELT(V, I) __rtvec_element (V, I)
#define XWINT(X, N) (__rtl_field (X, N, 'w').rt_wide)
#define XCWINT(X, N, A) (__RTL_OF1 (X, A)->u.hwint[N])
#define XCMWINT(X, N, A, MODE) XCWINT (X, N, A)
#define XCNMPRV(X, A, MODE) (&__RTL_OF1 (X, A)->u.rv)
#define CWI_ELT(X, I) __wide_element (X, I)
#define REG_CHECK(X) (&__RTL_OF1 (X, REG)->u.reg)
#define BLOCK_SYMBOL_CHECK(X) __the_block_of_a_symbol
#define SYMBOL_REF_BLOCK(X) __symbol_block (X)
#define SYMBOL_REF_BLOCK_OFFSET(X) __symbol_offset (X)
#define CONST_POLY_INT_COEFFS(X) (__poly_coefficients (X).coeffs)

/* RTL is kept without its trees.  */
#define SYMBOL_REF_DECL(X) __symbol_decl (X)
#define SYMBOL_REF_CONSTANT(X) __the_pool_entry_of_a_symbol
#define MEM_ATTRS(X) (__attrs_of { X })
#define rtx_alloca(CODE) rtx_alloc (CODE)
#define MEM_ALIGN(X) __mem_alignment (X)
#define MEM_ADDR_SPACE(X) __mem_space (X)
#define REG_ATTRS(X) ((reg_attrs *) 0)
#define gen_rtx_SYMBOL_REF(MODE, NAME) __symbol_ref (MODE, NAME)

#define const0_rtx ((rtx) __ZERO)
#define const1_rtx ((rtx) __ONE)
#define const2_rtx ((rtx) __TWO_RTX)
#define constm1_rtx ((rtx) __MINUS_ONE)
#define CONST0_RTX(MODE) __small_constant (MODE, 0)
#define CONST1_RTX(MODE) __small_constant (MODE, 1)
#define CONST2_RTX(MODE) __small_constant (MODE, 2)
#define CONSTM1_RTX(MODE) __small_constant (MODE, -1)
#define global_rtl __shared_registers ().rtl
#define pic_offset_table_rtx __pic_register
#define return_address_pointer_rtx __return_address_pointer
#define CONST_OK_FOR_CONSTRAINT_P(VALUE, LETTER, NAME) insn_const_int_ok_for_constraint (VALUE, lookup_constraint (NAME))
#define mode_mem_attrs __attrs_by_mode ()
#define gen_lowpart gen_lowpart_general

/* The `0,` keeps the tree's declarations of these from being taken for declarations of ours.  */
#define cfun (0, __assume (__ASSUMED_FUNCTION), &__function)
#define crtl (0, __assume (__ASSUMED_FUNCTION), &__function_rtl)

#define reg_raw_mode __the_raw_modes.of
#define contains_reg_of_mode __class_holds_mode ()

#define have_regs_of_mode __modes_in_registers ()
#define CODE_CONTAINS_STRUCT(CODE, PART) (__tree_structures[CODE][PART])

#define build_function_type(RESULT, ...) (0, __function_type (RESULT))
#define get_identifier(NAME) NULL_TREE

/* There is one set of options, and it is in force.  */
#define opt_for_fn(DECL, OPTION) (OPTION)
#define restore_target_globals(GLOBALS) ((void) 0)
#define cl_target_option_restore(...) ((void) 0)

/* Register tables that nothing here computes.  */
#define regs_invalidated_by_call __regs_invalidated_by_call
#define reg_class_subclasses __reg_class_subclasses
#define reg_class_subunion __reg_class_subunion
#define reg_class_superunion __reg_class_superunion
#define fixed_nonglobal_reg_set __fixed_nonglobal_reg_set

#define LOCATION_LOCUS(PLACE) (PLACE)
#define linemap_unwind_to_first_non_reserved_loc(TABLE, PLACE, MAP) (PLACE)
#define LOCATION_BLOCK(PLACE) NULL_TREE

/* A warning changes no answer.  */
#define warning(...) false
#define warning_at(...) false
#define inform(...) ((void) 0)
