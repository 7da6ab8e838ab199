//! The operators that rules can name: tree codes, built-in functions and internal functions.

use std::rc::Rc;

use insnfuzz_cxx::{Source, words};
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
    built_ins: Vec<Rc<str>>,
    internals: Vec<Rc<str>>,
    /// By `PLUS_EXPR`, `BUILT_IN_SQRT` or `IFN_SQRT`.
    by_name: FxHashMap<Rc<str>, Operator>,
}

const FLOAT_SUFFIXES: [&str; 10] = ["F", "", "L", "F16", "F32", "F64", "F128", "F32X", "F64X", "F128X"];
const INTEGER_SUFFIXES: [&str; 4] = ["", "L", "LL", "IMAX"];

/// The tokens that a `.def` file of `gcc/` leaves under one macro's `definition`.
fn listed(
    read: &dyn Fn(&str) -> Option<Rc<str>>,
    file: &str,
    definition: &str,
) -> Result<Vec<Rc<str>>, ReadError> {
    let error = |line, message| ReadError { file: format!("gcc/{file}"), line, message };
    let text = read(&format!("gcc/{file}")).ok_or_else(|| error(0, "it cannot be read".into()))?;
    let included = text.lines().filter_map(|line| line.strip_prefix("#include \"")?.split('"').next());
    let mut includes: Vec<Source> =
        included.filter_map(|name| Some(Source::new(name, read(&format!("gcc/{name}"))?))).collect();
    includes.push(Source::new(file, text));
    let main = Source::new("list", format!("#define {definition}\n#include \"{file}\"\n"));
    let words = words(main, includes).map_err(|(line, message)| error(line, message))?;
    Ok(words.into_iter().map(|word| word.text).collect())
}

impl Vocabulary {
    /// `read` gives a file by its path from the root of the tree.
    pub fn read(read: &dyn Fn(&str) -> Option<Rc<str>>) -> Result<Vocabulary, ReadError> {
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
            built_ins: listed(read, "builtins.def", "DEF_BUILTIN(NAME, ...) NAME")?,
            internals: listed(read, "internal-fn.def", "DEF_INTERNAL_FN(NAME, ...) IFN_##NAME")?,
            by_name: FxHashMap::default(),
        };
        let Vocabulary { codes, built_ins, internals, by_name } = &mut vocabulary;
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

    /// The lists that GCC's build makes for a family of built-in functions, such as `SQRT` or `SQRT_ALL`. The last
    /// member is the internal function, if there is one.
    pub(crate) fn family(&self, name: &str) -> Option<Vec<Option<Operator>>> {
        let members = |stem: &str, suffixes: &[&str], has_internal: bool| {
            let each =
                suffixes.iter().map(|suffix| self.operator(&format!("BUILT_IN_{stem}{suffix}")).map(Some));
            let internal = self.operator(&format!("IFN_{stem}")).filter(|_| has_internal);
            each.chain([Some(internal)]).collect::<Option<Vec<_>>>()
        };
        members(name, &FLOAT_SUFFIXES[..3], true)
            .or_else(|| members(name, &INTEGER_SUFFIXES, true))
            .or_else(|| members(name.strip_suffix("_FN")?, &FLOAT_SUFFIXES[3..], false))
            .or_else(|| members(name.strip_suffix("_ALL")?, &FLOAT_SUFFIXES, true))
    }

    /// What GCC's build puts in `case-cfn-macros.h`: for each family, a macro with its members as `case` labels.
    pub(crate) fn case_macros(&self) -> String {
        let stems = self.built_ins.iter().filter_map(|name| name.strip_prefix("BUILT_IN_"));
        let families = stems
            .filter(|stem| self.family(stem).is_some())
            .flat_map(|stem| ["", "_FN", "_ALL"].map(|suffix| format!("{stem}{suffix}")));
        let define = |name: String| {
            let label = |member| format!("case CFN_{}", self.name(member).trim_start_matches("IFN_"));
            let labels: Vec<String> = self.family(&name)?.into_iter().flatten().map(label).collect();
            Some(format!("#define CASE_CFN_{name} {}\n", labels.join(": ")))
        };
        families.filter_map(define).collect()
    }

    /// As GCC's enums spell it. Empty for a predicate, or for a code of the front end.
    pub fn name(&self, operator: Operator) -> &str {
        match operator {
            Operator::Code(code) => self.codes.get(usize::from(code)).map(|code| &code.name),
            Operator::BuiltIn(function) => self.built_ins.get(usize::from(function)),
            Operator::Internal(function) => self.internals.get(usize::from(function)),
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
