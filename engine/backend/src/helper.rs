//! The macros, hooks and variables of the tree that the engine's own Rust needs.

use std::path::Path;

use insnfuzz_rtl::{Mode, Rtx};

use crate::Engine;
use crate::runtime::{Body, Fault, Fragment, Sources, Variable};

macro_rules! helpers {
    ($($name:ident $signature:literal $text:literal)*) => {
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum Helper { $($name),* }
        const HELPERS: &[(&str, &str)] = &[$(($signature, $text)),*];
    };
}

// A text in braces is a block, and any other an expression.
helpers! {
    FirstPseudo "int ()" "FIRST_PSEUDO_REGISTER"
    PointerMode "machine_mode ()" "Pmode"
    StackPointer "int ()" "STACK_POINTER_REGNUM"
    IsSharedRegister "bool (unsigned int r)" "r == FRAME_POINTER_REGNUM || r == HARD_FRAME_POINTER_REGNUM
        || r == ARG_POINTER_REGNUM || __is_return_address (r) || (r == (unsigned) PIC_OFFSET_TABLE_REGNUM && fixed_regs[r])"
    RegisterName "const char * (int r)" "reg_names[r]"
    RegisterCount "int (unsigned int r, machine_mode m)" "hard_regno_nregs (r, m)"
    ModeFitsRegister "bool (unsigned int r, machine_mode m)" "targetm.hard_regno_mode_ok (r, m)"
    IsOperandRegister "bool (unsigned int r)" "TEST_HARD_REG_BIT (operand_reg_set, r)"
    HasClass "bool (unsigned int r)" "REGNO_REG_CLASS (r) != NO_REGS"
    IsInClass "bool (unsigned int r, int c)" "TEST_HARD_REG_BIT (reg_class_contents[c], r)"
    GeneralClass "int ()" "GENERAL_REGS"
    AllClass "int ()" "ALL_REGS"
    SupportsWideInt "bool ()" "TARGET_SUPPORTS_WIDE_INT"
    MemoryLetter "char ()" "TARGET_MEM_CONSTRAINT"
    UsesLra "bool ()" "targetm.lra_p ()"
    OptimizationLevel "int ()" "optimize"
    OptimizesForSize "bool ()" "optimize_size != 0"
    EnterPhase "void (bool after_reload)" "{
        reload_completed = epilogue_completed = after_reload;
#ifdef STACK_REGS
        regstack_completed = after_reload;
#endif
#ifdef ENTER_PORT_PHASE
        ENTER_PORT_PHASE (after_reload)
#endif
        cfun->curr_properties &= ~PROP_rtl_split_insns;
        if (after_reload) cfun->curr_properties |= PROP_rtl_split_insns;
    }"

    Truncate "HOST_WIDE_INT (HOST_WIDE_INT i, machine_mode m)" "trunc_int_for_mode (i, m)"
    IsLegitimateConstant "bool (machine_mode m, rtx x)"
        "(!flag_pic || LEGITIMATE_PIC_OPERAND_P (x)) && targetm.legitimate_constant_p (m, x)"
    IsAddress "bool (machine_mode m, rtx x, addr_space_t space)" "memory_address_addr_space_p (m, x, space)"
    IsStrictAddress "bool (machine_mode m, rtx x)" "strict_memory_address_p (m, x)"
    CanChangeMode "bool (unsigned int r, machine_mode from, machine_mode to)" "REG_CAN_CHANGE_MODE_P (r, from, to)"
    PushedBytes "HOST_WIDE_INT (machine_mode m)" "{
#ifdef PUSH_ROUNDING
        poly_int64 size = GET_MODE_SIZE (m);
        poly_int64 rounded = PUSH_ROUNDING (MACRO_INT (size));
        if (maybe_ne (rounded, size)) return (STACK_GROWS_DOWNWARD ? -1 : 1) * rounded.to_constant ();
#endif
        return 0;
    }"
    PushCode "rtx_code ()" "STACK_PUSH_CODE"
    PopCode "rtx_code ()" "STACK_GROWS_DOWNWARD ? POST_INC : POST_DEC"

    Holds "bool (int predicate, rtx x, machine_mode m)" "__holds (predicate, x, m)"
    IsEqual "bool (rtx a, rtx b)" "__is_equal (a, b)"
    LimitOperands "void (int count)" "__limit_operands (count)"

    SubregOffset "int (rtx x)"
        "subreg_regno_offset (REGNO (SUBREG_REG (x)), GET_MODE (SUBREG_REG (x)), SUBREG_BYTE (x), GET_MODE (x))"
    HasSubreg "bool (rtx x)" "__has_subreg (x)"
    OperandsMatch "int (rtx x, rtx y)" "operands_match_p (x, y)"
    IsSafeFromEarlyClobber "bool (rtx x, rtx clobbered)" "safe_from_earlyclobber (x, clobbered) != 0"
    NamedRegister "int (const char *name)" "decode_reg_name (name)"

    // `asm_noperands` wants the outputs of an asm to share one vector of inputs, which a dump cannot show.
    IsAsm "bool (rtx body)" "GET_CODE (body) == ASM_INPUT || extract_asm_operands (body) || asm_noperands (body) >= 0"
    AsmInsnCount "int (rtx body)" "asm_str_count (GET_CODE (body) == ASM_INPUT
        ? XSTR (body, 0) : decode_asm_operands (body, NULL, NULL, NULL, NULL, NULL))"
    JumpTablesAreText "bool ()" "JUMP_TABLES_IN_TEXT_SECTION"
    AdjustLength "int (rtx_insn *insn, int length)" "{
#ifdef ADJUST_INSN_LENGTH
        ADJUST_INSN_LENGTH (insn, length);
#endif
        return length;
    }"

    PrepareToEmit "void ()" "__prepare_to_emit ()"
    BeginRequest "void (bool expanding, int pseudo, int label)" "__begin_request (expanding, pseudo, label)"
    Operate "bool (int entry, optab op, rtx_code code, machine_mode m, bool is_unsigned, rtx *x)"
        "insnfuzz_operation (entry, op, code, m, is_unsigned, x)"
    Libcall "const char * (optab op, machine_mode m)" "__name_of (optab_libfunc (op, m))"
    ConversionLibcall "const char * (optab op, machine_mode to, machine_mode from)"
        "__name_of (convert_optab_libfunc (op, to, from))"
    StartSequence "void ()" "start_sequence ()"
    EndSequence "rtx ()" "__end_sequence ()"
    AsInsns "rtx (rtx made)" "__as_insns (made)"
    EmitInsn "void (rtx x)" "emit_insn (x)"
    EmitCall "void (rtx x)" "emit_call_insn (x)"
    EmitJump "void (rtx x, bool barrier)" "{ emit_jump_insn (x); if (barrier) emit_barrier (); }"
    EmitAny "void (rtx x, bool barrier)" "emit (x, barrier)"
    CopyRtx "rtx (rtx x)" "copy_rtx (x)"
    CheckSubreg "void (machine_mode m, rtx x, int byte)" "gcc_assert (validate_subreg (m, GET_MODE (x), x, byte))"
    PoolMode "machine_mode (rtx x)" "__in_pool (x) ? __in_pool (x)->mode : E_VOIDmode"
    PoolConstant "rtx (rtx x)" "__in_pool (x) ? __in_pool (x)->constant : NULL_RTX"
    NewInsnData "insn_data_d * (int code, const char *name, int arguments, int count, int dups, int alternatives)"
        "new insn_data_d { name, { code }, XNEWVEC (insn_operand_data, count), arguments, count, dups, alternatives }"
    SetOperandData "void (insn_data_d *data, int n, insn_operand_predicate_fn test, const char *constraint,
        machine_mode m, bool strict_low, bool is_operator, bool eliminable, bool allows_mem)"
        "data->operand[n] = { test, constraint, m, strict_low, is_operator, eliminable, allows_mem }"
    NoteDeath "void (rtx insn, rtx reg, bool is_written)" "add_reg_note (insn, is_written ? REG_UNUSED : REG_DEAD, reg)"
    IsCallClobbered "bool (unsigned int r)" "call_used_regs[r] && !fixed_regs[r]"
    NewRegisterSet "void * ()" "XNEW (HARD_REG_SET)"
    FindScratch "rtx (int from, int to, const char *letter, machine_mode m, HARD_REG_SET *taken)"
        "peep2_find_free_register (from, to, letter, m, taken)"

    EnterFacts "void (insnfuzz_function *facts)" "__enter_facts (facts)"
    BeginStatements "void (int label)" "__begin_statements (label)"
    SetStack "void (long frame, long factor, long pending, long delta)" "__set_stack (poly_int64 (frame, factor), pending, delta)"
    ExpandStatement "rtx (gimple *statement, rtx_insn *(*plain) (gimple *), basic_block (*branch) (basic_block, gcond *))"
        "__expand_statement (statement, plain, branch)"
    WantedEntry "long (gimple *statement)" "__wanted_entry (statement)"
    GiveUpStatement "void ()" "__give_up_statement ()"

    Dialect "int ()" "{
#ifdef ASSEMBLER_DIALECT
        return ASSEMBLER_DIALECT;
#else
        return -1;
#endif
    }"
    HasOpcodeHook "bool ()" "{
#ifdef ASM_OUTPUT_OPCODE
        return true;
#else
        return false;
#endif
    }"
    PrintOpcode "const char * (const char *p)" "{
#ifdef ASM_OUTPUT_OPCODE
        ASM_OUTPUT_OPCODE (asm_out_file, p);
#endif
        return p;
    }"
    StoreInt "void (int *place, int value)" "{ *place = value; }"
    Element "rtx (rtx *array, int i)" "array[i]"
    AlterSubreg "rtx (rtx x)" "{ return alter_subreg (&x, true); }"
    SimplifySubtraction "rtx (rtx x)" "simplify_subtraction (x)"
    IsConstantAddress "bool (rtx x)" "CONSTANT_ADDRESS_P (x)"
    IsPunctuation "bool (unsigned char c)" "targetm.asm_out.print_operand_punct_valid_p (c)"
    PrintOperand "void (rtx x, int letter)" "{ targetm.asm_out.print_operand (asm_out_file, x, letter); }"
    PrintAddress "void (machine_mode m, rtx x)" "{ targetm.asm_out.print_operand_address (asm_out_file, m, x); }"
    PrintOtherConstant "bool (rtx x)" "targetm.asm_out.output_addr_const_extra (asm_out_file, x)"
    PrintParenthesis "void (bool open)"
        "{ fputs (open ? targetm.asm_out.open_paren : targetm.asm_out.close_paren, asm_out_file); }"
    PrintWideInt "void (rtx x)" "{
        int words = CONST_WIDE_INT_NUNITS (x);
        print_decs (wide_int::from_array (&CONST_WIDE_INT_ELT (x, 0), words, words * 64, false), asm_out_file);
    }"
    PrintName "void (const char *name)" "{ assemble_name_raw (asm_out_file, name); }"
    PrintSymbol "void (rtx x)" "{
#ifdef ASM_OUTPUT_SYMBOL_REF
        ASM_OUTPUT_SYMBOL_REF (asm_out_file, x);
#else
        assemble_name (asm_out_file, XSTR (x, 0));
#endif
    }"
    PrintLabel "void (int number)" "{
        char name[256];
        ASM_GENERATE_INTERNAL_LABEL (name, \"L\", number);
        assemble_name (asm_out_file, name);
    }"
}

impl Helper {
    pub fn fragments(cxx: &Sources) -> Vec<Fragment> {
        let make = |&(signature, text): &(&str, &str)| {
            let body = if text.starts_with('{') { Body::Block } else { Body::Expression };
            cxx.fragment(signature, body, text, Path::new("<engine>"), 1)
        };
        HELPERS.iter().map(make).collect()
    }
}

macro_rules! globals {
    ($($name:ident $lvalue:literal)*) => {
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum Global { $($name),* }
        const GLOBALS: &[&str] = &[$($lvalue),*];
        pub(crate) type Globals = [Variable; GLOBALS.len()];
    };
}

globals! {
    Operand "recog_data.operand"
    OperandLocation "recog_data.operand_loc"
    OperandConstraint "recog_data.constraints"
    OperandIsOperator "recog_data.is_operator"
    OperandMode "recog_data.operand_mode"
    OperandType "recog_data.operand_type"
    OperandCount "recog_data.n_operands"
    DupLocation "recog_data.dup_loc"
    DupNumber "recog_data.dup_num"
    DupCount "recog_data.n_dups"
    AlternativeCount "recog_data.n_alternatives"
    CachedInsn "__cached_insn"
    OperandsInUse "__operands_in_use"
    Alternative "which_alternative"
    VolatileOk "volatile_ok"
    ReloadCompleted "reload_completed"
    EpilogueCompleted "epilogue_completed"
    Expanding "currently_expanding_to_rtl"
    OutputInsn "current_output_insn"
    OutputPredicate "current_insn_predicate"
}

/// Something that the evaluator takes as one word.
pub(crate) trait Word {
    fn word(self) -> u64;
}

impl Word for Rtx {
    #[inline]
    fn word(self) -> u64 {
        self.address()
    }
}

impl Word for Mode {
    #[inline]
    fn word(self) -> u64 {
        self.0.into()
    }
}

impl Engine {
    pub(crate) fn find_globals(&mut self) -> Result<(), Fault> {
        for (index, lvalue) in GLOBALS.iter().enumerate() {
            self.globals[index] = self.variable(lvalue)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn variable_for(&self, global: Global) -> Variable {
        use Global::*;
        let variable = self.globals[global as usize];
        match global {
            Operand | OperandLocation | OperandConstraint | DupLocation | CachedInsn | OperandsInUse
            | OutputInsn | OutputPredicate => variable.as_word(),
            _ => variable,
        }
    }

    #[inline(always)]
    pub(crate) fn global(&self, global: Global, index: usize) -> u64 {
        self.get(self.variable_for(global), index)
    }

    #[inline(always)]
    pub(crate) fn set_global(&mut self, global: Global, index: usize, value: u64) {
        self.set(self.variable_for(global), index, value);
    }

    pub(crate) fn helper_function(&mut self, helper: Helper) -> Result<insnfuzz_cxx::FunctionId, Fault> {
        self.function_of(self.port.helper_fragment(helper))
    }

    #[inline(always)]
    pub(crate) fn call(&mut self, helper: Helper, arguments: &[u64]) -> Result<u64, Fault> {
        self.run(self.port.helper_fragment(helper), arguments)
    }

    #[inline(always)]
    pub(crate) fn ask(&mut self, helper: Helper, arguments: &[u64]) -> Result<bool, Fault> {
        Ok(self.call(helper, arguments)? != 0)
    }
}
