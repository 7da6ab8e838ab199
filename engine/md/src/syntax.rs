//! Definitions as they are written, before iterators are expanded.

use insnfuzz_rtl::Code;

use crate::cursor::Literal;
use crate::iterators::{IteratorId, Reference};
use crate::source::Span;

/// A code, mode or integer, which may differ between the instances of a definition.
#[derive(Clone, Debug)]
pub(crate) enum Slot {
    Fixed(i64),
    Iterator(IteratorId),
    Attribute(Box<Reference>),
}

#[derive(Clone, Debug)]
pub(crate) enum Head {
    Rtx(Slot),
    Keyword(Keyword),
    Nil,
}

#[derive(Clone, Debug)]
pub(crate) enum Item {
    Form(Form),
    Vector(Vec<Form>),
    Number(Slot),
    Text(Literal),
}

/// A parenthesized expression. Its items follow the format of its head, with omitted ones empty.
#[derive(Clone, Debug)]
pub(crate) struct Form {
    pub head: Head,
    pub mode: Slot,
    pub items: Vec<Item>,
    pub span: Span,
}

impl Form {
    pub fn keyword(&self) -> Option<Keyword> {
        if let Head::Keyword(keyword) = self.head { Some(keyword) } else { None }
    }

    pub fn is_code(&self, code: Code) -> bool {
        matches!(self.head, Head::Rtx(Slot::Fixed(number)) if number == i64::from(code.0))
    }

    pub fn text(&self, index: usize) -> &Literal {
        let Item::Text(literal) = &self.items[index] else { unreachable!("the format has a string here") };
        literal
    }

    pub fn number(&self, index: usize) -> &Slot {
        let Item::Number(slot) = &self.items[index] else { unreachable!("the format has a number here") };
        slot
    }

    pub fn vector(&self, index: usize) -> &[Form] {
        let Item::Vector(forms) = &self.items[index] else { unreachable!("the format has a vector here") };
        forms
    }

    pub fn form(&self, index: usize) -> &Form {
        let Item::Form(form) = &self.items[index] else { unreachable!("the format has an expression here") };
        form
    }

    pub fn operands(&self) -> impl Iterator<Item = &Form> {
        self.items.iter().filter_map(|item| if let Item::Form(form) = item { Some(form) } else { None })
    }

    /// The attribute settings that end a pattern's definition.
    pub fn settings(&self) -> &[Form] {
        if let Some(Item::Vector(forms)) = self.items.last() { forms } else { &[] }
    }
}

/// The heads that exist only in machine descriptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    MatchOperand,
    MatchScratch,
    MatchOperator,
    MatchParallel,
    MatchDup,
    MatchOpDup,
    MatchParDup,
    MatchCode,
    MatchTest,
    Attr,
    SetAttr,
    SetAttrAlternative,
    EqAttr,
    AttrFlag,
    Cond,
    ConstDoubleZero,
    Insn,
    InsnAndSplit,
    InsnAndRewrite,
    Expand,
    Split,
    Peephole,
    Peephole2,
    CondExec,
    Subst,
    Predicate,
    SpecialPredicate,
    RegisterConstraint,
    Constraint,
    MemoryConstraint,
    SpecialMemoryConstraint,
    RelaxedMemoryConstraint,
    AddressConstraint,
    DefineAttr,
    EnumAttr,
    AsmAttributes,
    Delay,
    InsnReservation,
    /// The rest of a pipeline description, which is checked for form and dropped.
    Pipeline,
}

impl Keyword {
    /// The keyword with its format, in the letters of `rtl.def`.
    pub fn named(name: &str) -> Option<(Self, &'static str)> {
        Some(match name {
            "match_operand" => (Self::MatchOperand, "iss"),
            "match_scratch" => (Self::MatchScratch, "is"),
            "match_operator" => (Self::MatchOperator, "isE"),
            "match_parallel" => (Self::MatchParallel, "isE"),
            "match_dup" => (Self::MatchDup, "i"),
            "match_op_dup" => (Self::MatchOpDup, "iE"),
            "match_par_dup" => (Self::MatchParDup, "iE"),
            "match_code" => (Self::MatchCode, "ss"),
            "match_test" => (Self::MatchTest, "s"),
            "attr" => (Self::Attr, "s"),
            "set_attr" => (Self::SetAttr, "ss"),
            "set_attr_alternative" => (Self::SetAttrAlternative, "sE"),
            "eq_attr" => (Self::EqAttr, "ss"),
            "attr_flag" => (Self::AttrFlag, "s"),
            "cond" => (Self::Cond, "Ee"),
            "const_double_zero" => (Self::ConstDoubleZero, ""),
            "define_insn" => (Self::Insn, "sEsTV"),
            "define_insn_and_split" => (Self::InsnAndSplit, "sEsTsEsV"),
            "define_insn_and_rewrite" => (Self::InsnAndRewrite, "sEsTssV"),
            "define_expand" => (Self::Expand, "sEssV"),
            "define_split" => (Self::Split, "EsEs"),
            "define_peephole" => (Self::Peephole, "EsTV"),
            "define_peephole2" => (Self::Peephole2, "EsEs"),
            "define_cond_exec" => (Self::CondExec, "EssV"),
            "define_subst" => (Self::Subst, "sEsE"),
            "define_predicate" => (Self::Predicate, "ses"),
            "define_special_predicate" => (Self::SpecialPredicate, "ses"),
            "define_register_constraint" => (Self::RegisterConstraint, "ssss"),
            "define_constraint" => (Self::Constraint, "sse"),
            "define_memory_constraint" => (Self::MemoryConstraint, "sse"),
            "define_special_memory_constraint" => (Self::SpecialMemoryConstraint, "sse"),
            "define_relaxed_memory_constraint" => (Self::RelaxedMemoryConstraint, "sse"),
            "define_address_constraint" => (Self::AddressConstraint, "sse"),
            "define_attr" => (Self::DefineAttr, "sse"),
            "define_enum_attr" => (Self::EnumAttr, "sse"),
            "define_asm_attributes" => (Self::AsmAttributes, "V"),
            "define_delay" => (Self::Delay, "eE"),
            "define_insn_reservation" => (Self::InsnReservation, "sies"),
            "define_bypass" => (Self::Pipeline, "isss"),
            "define_automaton" | "automata_option" => (Self::Pipeline, "s"),
            "define_cpu_unit"
            | "define_query_cpu_unit"
            | "define_reservation"
            | "exclusion_set"
            | "presence_set"
            | "final_presence_set"
            | "absence_set"
            | "final_absence_set" => (Self::Pipeline, "ss"),
            _ => return None,
        })
    }
}
