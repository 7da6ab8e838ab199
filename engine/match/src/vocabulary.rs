//! The operators that rules can name: tree codes, built-in functions and internal functions.

use std::rc::Rc;

use insnfuzz_backend::runtime::{Functions, ReadFile, listed};
use rustc_hash::FxHashMap;

use crate::ReadError;
use crate::rule::PredicateId;

/// The first three count as GCC's enums do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Code(u16),
    BuiltIn(u16),
    Internal(u16),
    Predicate(PredicateId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeClass {
    Comparison,
    Constant,
    Other,
}

struct CodeInfo {
    name: Rc<str>,
    class: CodeClass,
    arity: usize,
}

pub struct Vocabulary {
    codes: Vec<CodeInfo>,
    functions: Functions,
    /// By `PLUS_EXPR`, `BUILT_IN_SQRT` or `IFN_SQRT`.
    by_name: FxHashMap<Rc<str>, Operator>,
}

impl Vocabulary {
    pub fn read(read: ReadFile) -> Result<Vocabulary, ReadError> {
        let code = |[name, class, arity]: &[Rc<str>; 3]| CodeInfo {
            name: name.clone(),
            class: match &**class {
                "tcc_comparison" => CodeClass::Comparison,
                "tcc_constant" => CodeClass::Constant,
                _ => CodeClass::Other,
            },
            // An address is one operand of GIMPLE, which no pattern looks into.
            arity: if &**name == "ADDR_EXPR" { 0 } else { arity.parse().unwrap_or(0) },
        };
        let codes = listed(read, "tree.def", "DEFTREECODE(NAME, TEXT, CLASS, ARITY) NAME CLASS ARITY")?;
        let mut vocabulary = Vocabulary {
            codes: codes.as_chunks().0.iter().map(code).collect(),
            functions: Functions::read(read)?,
            by_name: FxHashMap::default(),
        };
        let Vocabulary { codes, functions: Functions { built_ins, internals, .. }, by_name } =
            &mut vocabulary;
        by_name.extend(codes.iter().map(|code| code.name.clone()).zip((0..=u16::MAX).map(Operator::Code)));
        by_name.extend(built_ins.iter().cloned().zip((0..=u16::MAX).map(Operator::BuiltIn)));
        by_name.extend(internals.iter().cloned().zip((0..=u16::MAX).map(Operator::Internal)));
        // Rules do not tell the two conversions apart, and make the first.
        if let Some(&conversion) = by_name.get("NOP_EXPR") {
            by_name.insert("CONVERT_EXPR".into(), conversion);
        }
        Ok(vocabulary)
    }

    /// As a rule may spell it: `plus`, `PLUS_EXPR`, `BUILT_IN_SQRT`, `IFN_SQRT`, or either function after `CFN_`.
    pub fn operator(&self, name: &str) -> Option<Operator> {
        let find = |name: &str| self.by_name.get(name).copied();
        match name.strip_prefix("CFN_") {
            Some(function) if function.starts_with("BUILT_IN_") => find(function),
            Some(function) => find(&format!("IFN_{function}")),
            None if name.contains(char::is_uppercase) => find(name),
            None => find(&format!("{}_EXPR", name.to_ascii_uppercase())),
        }
    }

    /// The list that GCC's build makes for a family of functions, such as `SQRT`.
    pub(crate) fn family(&self, name: &str) -> Option<Vec<Option<Operator>>> {
        Some(self.functions.family(name)?.into_iter().map(|member| self.operator(&member?)).collect())
    }

    /// As GCC's enums spell it. Empty for a predicate, or for a code of the front end.
    pub fn name(&self, operator: Operator) -> &str {
        match operator {
            Operator::Code(code) => self.codes.get(usize::from(code)).map(|code| &code.name),
            Operator::BuiltIn(function) => self.functions.built_ins.get(usize::from(function)),
            Operator::Internal(function) => self.functions.internals.get(usize::from(function)),
            Operator::Predicate(_) => None,
        }
        .map_or("", |name| name)
    }

    fn code(&self, operator: Operator) -> Option<&CodeInfo> {
        if let Operator::Code(code) = operator { self.codes.get(usize::from(code)) } else { None }
    }

    pub fn class(&self, operator: Operator) -> CodeClass {
        self.code(operator).map_or(CodeClass::Other, |code| code.class)
    }

    /// `None` for a function, which takes any number.
    pub fn arity(&self, operator: Operator) -> Option<usize> {
        self.code(operator).map(|code| code.arity)
    }

    /// The operator that gives the same result when the operands change places.
    pub(crate) fn swapped(&self, operator: Operator) -> Operator {
        let mirror = [
            ("LT_EXPR", "GT_EXPR"),
            ("LE_EXPR", "GE_EXPR"),
            ("UNLT_EXPR", "UNGT_EXPR"),
            ("UNLE_EXPR", "UNGE_EXPR"),
        ];
        let name = self.name(operator);
        let other = mirror.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).find(|&(from, _)| from == name);
        other.and_then(|(_, to)| self.operator(to)).unwrap_or(operator)
    }
}
