//! Functions in GIMPLE, as plain data.
//!
//! GCC's dumps drop types, flags and alignments, so a function is kept as a copy of the compiler's own objects:
//! trees, statements, blocks and edges, each with its bytes and its pointers. The engine's evaluator lays out
//! GCC's structures as the host compiler did, so the tree's accessors work on the copy.

use std::collections::HashMap;
use std::sync::Arc;

/// The C++ structures that hold what is known about a function beside its trees. Both sides include it.
pub const FACTS: &str = include_str!("facts.h");

/// C++ that prints what a statement simplifies to. Both sides include it.
pub const RESULT_PRINTER: &str = include_str!("result.h");

/// A label with a lower number starts the block with that index. That of the exit block is where `return` goes.
pub const FIRST_NEW_LABEL: u32 = 1 << 24;

/// Names an object within one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(pub u32);

#[derive(Debug)]
pub struct Object {
    /// A tree's code as dumps spell it (`plus_expr`), a statement's (`gimple_assign`), or empty.
    pub code: String,
    /// What an assignment computes or a condition tests, as a tree code; the name of an internal function.
    pub operation: String,
    /// `TREE_TYPE`.
    pub ty: Option<ObjectId>,
    /// Those of an expression or a statement, in GCC's order; for an SSA name, its defining statement.
    pub operands: Vec<Option<ObjectId>>,
    /// With zeros in place of pointers.
    pub bytes: Vec<u8>,
    pub pointers: Vec<Pointer>,
}

#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    /// Where it is among the object's bytes.
    pub offset: u32,
    /// `None` if what it points to was not exported.
    pub target: Option<ObjectId>,
    /// The byte of the target that it points to.
    pub addend: u32,
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub assembler_name: String,
    /// Attributes or pragmas give it other options than the command line's.
    pub has_own_options: bool,
    /// One of its attributes that a back end may look at.
    pub attribute: Option<String>,
    /// Functions of one file share the objects that are the same in both.
    pub objects: HashMap<ObjectId, Arc<Object>>,
    /// Its `insnfuzz_function`, which [`FACTS`] defines.
    pub facts: ObjectId,
    /// Block by block. PHIs, labels, debug statements and branch hints are left out.
    pub statements: Vec<Statement>,
}

#[derive(Debug)]
pub struct Statement {
    pub object: ObjectId,
    /// As dumps print it.
    pub text: String,
    /// 0 if it has no place.
    pub line: u32,
    pub block: u32,
    pub role: Role,
}

/// What the `expand` pass does with a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is expanded in its place. The state is missing if the compiler never got that far.
    Expanded(Option<StackState>),
    /// It is expanded as an operand of the statement with this index, which is not itself folded.
    FoldedInto(usize),
    /// It makes no insns: a last `return` without a value, or what follows a sibling call.
    Dropped,
}

/// What the calls and the frame layout of earlier statements have left behind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StackState {
    /// The two coefficients of a `poly_int`.
    pub frame_offset: [i64; 2],
    pub pending_adjustment: i64,
    pub pointer_delta: i64,
}

impl Function {
    pub fn object(&self, statement: &Statement) -> &Object {
        &self.objects[&statement.object]
    }

    pub fn is_call(&self, statement: &Statement) -> bool {
        self.object(statement).code == "gimple_call"
    }

    /// For each statement, the indexes of those that are folded into it.
    pub fn folded(&self) -> Vec<Vec<usize>> {
        let mut folded = vec![Vec::new(); self.statements.len()];
        for (index, statement) in self.statements.iter().enumerate() {
            if let Role::FoldedInto(user) = statement.role {
                folded[user].push(index);
            }
        }
        folded
    }
}
