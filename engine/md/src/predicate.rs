//! Predicates and constraints.

use insnfuzz_rtl::{Code, Mode};

use crate::cursor::Literal;
use crate::iterators::Binding;
use crate::source::{Checked, Span};
use crate::syntax::{Form, Keyword};

/// A piece of C++ with its attributes substituted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cxx {
    pub text: String,
    /// Where the string starts, which for one alternative of a template is a few lines above it.
    pub span: Span,
}

impl Cxx {
    pub(crate) fn new(literal: &Literal, binding: &Binding) -> Checked<Self> {
        Ok(Self { text: binding.text(literal)?.into_owned(), span: literal.span })
    }

    pub(crate) fn unless_empty(literal: &Literal, binding: &Binding) -> Checked<Option<Self>> {
        Ok(Some(Self::new(literal, binding)?).filter(|cxx| !cxx.text.trim().is_empty()))
    }
}

/// A step from an rtx to one of its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// `XEXP (x, n)`
    Operand(u16),
    /// `XVECEXP (x, 0, n)`
    Element(u16),
}

/// What a predicate or a constraint asks of an rtx.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    /// `match_code`
    Code {
        codes: Vec<Code>,
        path: Vec<Step>,
        span: Span,
    },
    /// `match_operand`; without a mode it passes on the caller's.
    Predicate {
        name: String,
        mode: Mode,
        span: Span,
    },
    /// `match_test`
    Cxx(Cxx),
    Not(Box<Test>),
    And(Box<[Test; 2]>),
    Or(Box<[Test; 2]>),
    If(Box<[Test; 3]>),
}

impl Test {
    fn new(form: &Form, binding: &Binding) -> Checked<Self> {
        let mut operands: Vec<Self> =
            form.operands().map(|form| Self::new(form, binding)).collect::<Checked<_>>()?;
        let mut last = || operands.pop().expect("the code's format has this operand");
        Ok(match form.keyword() {
            Some(Keyword::MatchCode) => Self::match_code(form, binding)?,
            Some(Keyword::MatchTest) => Self::Cxx(Cxx::new(form.text(0), binding)?),
            Some(Keyword::MatchOperand) => Self::Predicate {
                name: binding.text(form.text(1))?.into_owned(),
                mode: binding.mode(form)?,
                span: form.span,
            },
            _ if form.is_code(Code::NOT) => Self::Not(Box::new(last())),
            _ if form.is_code(Code::IF_THEN_ELSE) => {
                let (otherwise, then) = (last(), last());
                Self::If(Box::new([last(), then, otherwise]))
            }
            _ if form.is_code(Code::AND) || form.is_code(Code::IOR) => {
                let join = if form.is_code(Code::AND) { Self::And } else { Self::Or };
                let right = last();
                operands.into_iter().rfold(right, |right, left| join(Box::new([left, right])))
            }
            _ => return form.span.refuse("this cannot be used in a predicate or a constraint"),
        })
    }

    fn match_code(form: &Form, binding: &Binding) -> Checked<Self> {
        let code = |name: &str| {
            let name = name.trim();
            binding
                .scope
                .vocabulary
                .codes
                .by_name(name)
                .ok_or_else(|| form.span.problem(format!("unknown RTL code `{name}`")))
        };
        let step = |letter: u8| match letter {
            b'0'..=b'9' => Ok(Step::Operand((letter - b'0').into())),
            b'a'..=b'z' => Ok(Step::Element((letter - b'a').into())),
            _ => form.span.refuse("the path of a match_code takes only digits and small letters"),
        };
        Ok(Self::Code {
            span: form.span,
            codes: binding.text(form.text(0))?.split_terminator(',').map(code).collect::<Checked<_>>()?,
            path: binding.text(form.text(1))?.bytes().map(step).collect::<Checked<_>>()?,
        })
    }

    pub fn children(&self) -> &[Self] {
        match self {
            Self::Code { .. } | Self::Predicate { .. } | Self::Cxx(_) => &[],
            Self::Not(test) => std::slice::from_ref(test),
            Self::And(tests) | Self::Or(tests) => &tests[..],
            Self::If(tests) => &tests[..],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Predicate {
    pub name: String,
    pub span: Span,
    /// A special predicate checks the mode itself, if at all.
    pub special: bool,
    pub test: Test,
    /// Statements that decide once `test` has passed.
    pub block: Option<Cxx>,
}

impl Predicate {
    pub(crate) fn new(form: &Form, binding: &Binding) -> Checked<Self> {
        Ok(Self {
            name: binding.text(form.text(0))?.into_owned(),
            span: form.span,
            special: form.keyword() == Some(Keyword::SpecialPredicate),
            test: Test::new(form.form(1), binding)?,
            block: Cxx::unless_empty(form.text(2), binding)?,
        })
    }
}

/// The predicates that GCC defines for every port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StandardPredicate {
    General,
    Address,
    Register,
    PmodeRegister,
    Scratch,
    Immediate,
    ConstInt,
    ConstScalarInt,
    ConstDouble,
    Nonimmediate,
    Nonmemory,
    Push,
    Pop,
    Memory,
    Indirect,
    OrderedComparison,
    Comparison,
}

impl StandardPredicate {
    pub const ALL: [(Self, &str); 17] = [
        (Self::General, "general_operand"),
        (Self::Address, "address_operand"),
        (Self::Register, "register_operand"),
        (Self::PmodeRegister, "pmode_register_operand"),
        (Self::Scratch, "scratch_operand"),
        (Self::Immediate, "immediate_operand"),
        (Self::ConstInt, "const_int_operand"),
        (Self::ConstScalarInt, "const_scalar_int_operand"),
        (Self::ConstDouble, "const_double_operand"),
        (Self::Nonimmediate, "nonimmediate_operand"),
        (Self::Nonmemory, "nonmemory_operand"),
        (Self::Push, "push_operand"),
        (Self::Pop, "pop_operand"),
        (Self::Memory, "memory_operand"),
        (Self::Indirect, "indirect_operand"),
        (Self::OrderedComparison, "ordered_comparison_operator"),
        (Self::Comparison, "comparison_operator"),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|(_, known)| *known == name).map(|(predicate, _)| predicate)
    }
}

/// How the register allocator may make an operand fit a constraint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstraintKind {
    FixedForm,
    Memory,
    SpecialMemory,
    RelaxedMemory,
    Address,
}

#[derive(Clone, Debug)]
pub enum ConstraintRule {
    /// `class` is a `reg_class`; `filter` tests `regno`.
    Register {
        class: Cxx,
        filter: Option<Cxx>,
    },
    Test {
        kind: ConstraintKind,
        test: Test,
    },
}

#[derive(Clone, Debug)]
pub struct Constraint {
    /// The general memory constraint is called `TARGET_MEM_CONSTRAINT`, after the macro that gives its letter.
    pub name: String,
    pub span: Span,
    pub rule: ConstraintRule,
}

impl Constraint {
    pub(crate) fn new(form: &Form, binding: &Binding) -> Checked<Self> {
        let tested = |kind| Ok(ConstraintRule::Test { kind, test: Test::new(form.form(2), binding)? });
        let rule = match form.keyword() {
            Some(Keyword::RegisterConstraint) => ConstraintRule::Register {
                class: Cxx::new(form.text(1), binding)?,
                filter: Cxx::unless_empty(form.text(3), binding)?,
            },
            Some(Keyword::MemoryConstraint) => tested(ConstraintKind::Memory)?,
            Some(Keyword::SpecialMemoryConstraint) => tested(ConstraintKind::SpecialMemory)?,
            Some(Keyword::RelaxedMemoryConstraint) => tested(ConstraintKind::RelaxedMemory)?,
            Some(Keyword::AddressConstraint) => tested(ConstraintKind::Address)?,
            _ => tested(ConstraintKind::FixedForm)?,
        };
        let name = binding.text(form.text(0))?.into_owned();
        if name.is_empty()
            || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"<>_:".contains(&byte))
        {
            return form.span.refuse("a constraint's name is made of letters, digits, `_`, `:`, `<` and `>`");
        }
        Ok(Self { name, span: form.span, rule })
    }
}
