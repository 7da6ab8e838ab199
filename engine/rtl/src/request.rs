//! The questions about optabs, expansion and splitting that the engine and the real compiler both answer.

use crate::{Code, Icode, Mode, Phase, Rtx};

/// C++ that turns an [`Operation`] into a call of GCC's middle end. It is part of the question, so both
/// sides use the same text: the real compiler compiles it, and the engine evaluates it.
pub const OPERATIONS: &str = include_str!("operations.h");

/// What serves one optab in one mode, or one pair of modes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Handler {
    pub icode: Option<Icode>,
    /// The library function to call where there is no pattern.
    pub libcall: Option<String>,
}

/// A middle-end entry point. Operand 0 is the destination, or for a branch its `code_label`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    /// `emit_move_insn`: a source.
    Move,
    /// `expand_unop` on the optab: a source.
    Unary,
    /// `expand_binop` on the optab: two sources.
    Binary,
    /// `expand_abs`: a source.
    Absolute,
    /// `convert_move`, `expand_float` or `expand_fix`, as the modes' classes call for: a source.
    Convert,
    /// `expand_shift` for the code: a source and a `const_int`.
    Shift,
    /// `expand_mult`: two sources.
    Multiply,
    /// `expand_divmod` for `DIV`, `UDIV`, `MOD` or `UMOD`: two sources.
    Divide,
    /// `do_compare_rtx_and_jump` for the code: two values to compare.
    Branch,
    /// `emit_store_flag_force` for the code: two values to compare.
    StoreFlag,
    /// `emit_conditional_move` for the code: two values to compare, and two to choose from.
    ConditionalMove,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation {
    pub entry: Entry,
    /// For `Unary` and `Binary`, as `optabs.def` names it but without `_optab`.
    pub optab: Option<String>,
    pub code: Option<Code>,
    /// The mode of the sources, or of the values that are compared.
    pub mode: Mode,
    pub unsigned: bool,
    pub operands: Vec<Rtx>,
}

/// Something to emit insns for. Answering leaves its RTL unchanged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    /// The generator of a named pattern, with operands that its predicates accept.
    Generate {
        icode: Icode,
        operands: Vec<Rtx>,
    },
    Operation(Operation),
    /// One step of `split_insns`.
    Split {
        insn: Rtx,
        phase: Phase,
    },
    /// The peephole2 pass over one block, after which only these hard registers are live.
    Peephole2 {
        insns: Vec<Rtx>,
        live_out: Vec<u32>,
    },
}

impl Request {
    /// Operands may use the pseudos from the first real one up to this many; new ones are numbered on from
    /// there.
    pub const GIVEN_PSEUDOS: u32 = 512;
    /// The labels that a request makes are numbered from here.
    pub const FIRST_LABEL: u32 = 1000;
}

/// The insns, labels and barriers that a [`Request`] gives, in order. `None` says that the expander
/// failed, that the middle end found no way, or that nothing splits the insn.
pub type Emitted = Option<Vec<Rtx>>;

/// What a symbol of the constant pool stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolConstant {
    /// Each mention of an entry may be a node of its own.
    pub symbol: Rtx,
    pub mode: Mode,
    pub value: Rtx,
}

/// Emitted insns with the pool constants that they mention, so that they mean the same after later requests.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sequence {
    pub insns: Vec<Rtx>,
    pub pool: Vec<PoolConstant>,
}

impl Sequence {
    pub fn pool_constant(&self, symbol: Rtx) -> Option<&PoolConstant> {
        self.pool.iter().find(|constant| constant.symbol == symbol)
    }
}
