//! The C++ of the machine description, handed to the evaluator with the variables that GCC gives it.

use std::cell::RefCell;

use insnfuzz_md::{Clause, Span};
use rustc_hash::FxHashMap;

use crate::Port;
use crate::helper::Helper;
use crate::runtime::{Body, Fragment, Sources};

/// Where a piece of C++ stands, which decides its parameters and its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// An insn's condition, or a `match_test` in an attribute.
    Condition,
    AttributeValue,
    /// A `match_test` in a predicate or a constraint.
    OperandTest,
    /// The statements of a predicate.
    OperandBlock,
    RegisterClass,
    RegisterFilter,
    Output,
}

impl Role {
    fn form(self) -> (&'static str, Body) {
        const OPERAND: &str = "bool (rtx op, machine_mode mode, HOST_WIDE_INT ival)";
        match self {
            Self::Condition => ("bool (rtx_insn *insn)", Body::Expression),
            Self::AttributeValue => ("long (rtx_insn *insn)", Body::Expression),
            Self::OperandTest => (OPERAND, Body::Expression),
            Self::OperandBlock => (OPERAND, Body::Block),
            Self::RegisterClass => ("int ()", Body::Expression),
            Self::RegisterFilter => ("bool (unsigned int regno)", Body::Expression),
            Self::Output => ("const char * (rtx_insn *insn)", Body::Block),
        }
    }
}

pub(crate) struct Fragments {
    /// The instances of a definition often have the same text, and share one compiled form.
    made: RefCell<FxHashMap<(Role, Span, String), Fragment>>,
    helpers: Vec<Fragment>,
}

impl Fragments {
    pub fn new(cxx: &Sources) -> Self {
        Self { made: RefCell::default(), helpers: Helper::fragments(cxx) }
    }
}

impl Port {
    pub(crate) fn fragment(&self, role: Role, text: &str, span: Span) -> Fragment {
        *self.fragments.made.borrow_mut().entry((role, span, text.to_owned())).or_insert_with(|| {
            let (signature, body) = role.form();
            let text = if body == Body::Block { format!("{{ {text}\n}}") } else { text.to_owned() };
            self.cxx.fragment(signature, body, &text, self.md.files.path(span), span.line)
        })
    }

    pub(crate) fn clause_fragment(&self, clause: Clause) -> Fragment {
        self.fragment(Role::Condition, &self.md.pool[clause.text], clause.span)
    }

    #[inline]
    pub(crate) fn helper_fragment(&self, helper: Helper) -> Fragment {
        self.fragments.helpers[helper as usize]
    }
}
