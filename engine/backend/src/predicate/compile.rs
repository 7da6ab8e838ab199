//! From a predicate's definition to its [`Check`], with the mode test that GCC adds and the set of codes
//! that it derives.

use insnfuzz_md::{Cxx, StandardPredicate, Test};
use insnfuzz_rtl::{Code, CodeClass, Mode};

use super::{Check, Predicate, PredicateId, Predicates};
use crate::fragments::Role;
use crate::{CodeSet, Port};

impl Predicates {
    pub fn new(port: &Port, wide_int: bool) -> Self {
        let mut all: Vec<Predicate> =
            StandardPredicate::ALL.map(|(which, _)| standard(port, which, wide_int)).into();
        for definition in port.md.predicates.values() {
            let mut check = compile_test(port, &definition.test);
            let possible = |&code: &Code| accepts(&check, code, &all) != Some(false);
            let codes: CodeSet = port.codes.in_tree_order().iter().copied().filter(possible).collect();
            if let Some(block) = &definition.block {
                check = Check::And(Box::new([
                    check,
                    Check::Cxx(port.fragment(Role::OperandBlock, &block.text, block.span)),
                ]));
            }
            let always_modeless =
                |code| matches!(code, Code::CONST_INT | Code::CONST_WIDE_INT | Code::LABEL_REF);
            if !definition.special && !codes.iter().all(always_modeless) {
                let or_modeless =
                    codes.iter().any(always_modeless) || !wide_int && codes.contains(Code::CONST_DOUBLE);
                check = with_mode_test(port, check, or_modeless);
            }
            all.push(Predicate { check, codes });
        }
        Self(all.into())
    }
}

fn standard(port: &Port, which: StandardPredicate, wide_int: bool) -> Predicate {
    use Code as C;
    use StandardPredicate::*;
    const ORDERED: [Code; 10] = [C::EQ, C::NE, C::LE, C::LT, C::GE, C::GT, C::LEU, C::LTU, C::GEU, C::GTU];
    let listed: &[Code] = match which {
        General | Nonimmediate => &[C::SUBREG, C::REG, C::MEM],
        Address => {
            &[C::SUBREG, C::REG, C::MEM, C::PLUS, C::MINUS, C::MULT, C::ZERO_EXTEND, C::SIGN_EXTEND, C::AND]
        }
        Register | PmodeRegister | Nonmemory => &[C::SUBREG, C::REG],
        Scratch => &[C::SCRATCH, C::REG],
        Immediate | Comparison => &[],
        ConstInt => &[C::CONST_INT],
        ConstScalarInt => &[C::CONST_INT, C::CONST_WIDE_INT],
        ConstDouble if wide_int => &[C::CONST_DOUBLE],
        ConstDouble => &[C::CONST_INT, C::CONST_DOUBLE],
        Push | Pop => &[C::MEM],
        Memory | Indirect => &[C::SUBREG, C::MEM],
        OrderedComparison => &ORDERED,
    };
    let by_class = port.codes.in_tree_order().iter().filter(|&&code| match which {
        General | Address | Immediate | Nonmemory => port.codes.class(code) == CodeClass::Constant,
        Comparison => port.codes.class(code).is_comparison(),
        _ => false,
    });
    let codes = listed.iter().chain(by_class).copied().collect();
    Predicate { check: Check::Standard(which), codes }
}

pub(crate) fn compile_test(port: &Port, test: &Test) -> Check {
    let compile = |test| compile_test(port, test);
    match test {
        Test::Code { codes, path, .. } if path.is_empty() => Check::Code(codes.iter().copied().collect()),
        Test::Code { codes, path, span } => {
            Check::InnerCode(codes.iter().copied().collect(), path[..].into(), *span)
        }
        Test::Predicate { name, mode, .. } => Check::Call(
            port.predicate(name).expect("the reader has checked the predicates that tests name"),
            *mode,
        ),
        Test::Cxx(cxx) => leaf(port, cxx),
        Test::Not(inner) => Check::Not(Box::new(compile(inner))),
        Test::And(both) => Check::And(Box::new(both.each_ref().map(compile))),
        Test::Or(both) => Check::Or(Box::new(both.each_ref().map(compile))),
        Test::If(all) => Check::If(Box::new(all.each_ref().map(compile))),
    }
}

/// Constraints can use three more variables. Few do, so those get their own declarations.
fn leaf(port: &Port, Cxx { text, span }: &Cxx) -> Check {
    const VARIABLES: [(&str, &str); 3] = [
        (
            "rval",
            "const REAL_VALUE_TYPE *rval = CONST_DOUBLE_AS_FLOAT_P (op) ? CONST_DOUBLE_REAL_VALUE (op) : 0;",
        ),
        ("hval", "HOST_WIDE_INT hval = CONST_DOUBLE_AS_INT_P (op) ? CONST_DOUBLE_HIGH (op) : 0;"),
        ("lval", "unsigned HOST_WIDE_INT lval = CONST_DOUBLE_AS_INT_P (op) ? CONST_DOUBLE_LOW (op) : 0;"),
    ];
    let uses = |name| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == name);
    let declarations: String =
        VARIABLES.iter().filter(|(name, _)| uses(*name)).map(|(_, text)| *text).collect();
    Check::Cxx(match declarations.is_empty() {
        true => port.fragment(Role::OperandTest, text, *span),
        false => port.fragment(Role::OperandBlock, &format!("{declarations} return ({text});"), *span),
    })
}

/// Whether a check accepts an rtx, going by its code alone; `None` if that depends on more.
fn accepts(check: &Check, code: Code, earlier: &[Predicate]) -> Option<bool> {
    let of = |check| accepts(check, code, earlier);
    let and = |a: Option<bool>, b| if a == Some(false) || b == Some(false) { Some(false) } else { a.and(b) };
    let or = |a: Option<bool>, b| if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) };
    match check {
        Check::Code(codes) => Some(codes.contains(code)),
        // GCC counts a test of an inner code as passed.
        Check::InnerCode(..) => Some(true),
        Check::Call(id, _) => (!earlier.get(usize::from(id.0))?.codes.contains(code)).then_some(false),
        Check::Standard(_) | Check::Mode { .. } | Check::Cxx(_) => None,
        Check::Not(inner) => of(inner).map(|yes| !yes),
        Check::And(both) => and(of(&both[0]), of(&both[1])),
        Check::Or(both) => or(of(&both[0]), of(&both[1])),
        Check::If(all) => or(and(of(&all[0]), of(&all[1])), and(of(&all[0]).map(|yes| !yes), of(&all[2]))),
    }
}

fn is_special(port: &Port, id: PredicateId) -> bool {
    matches!(id.standard(), Some(StandardPredicate::Address | StandardPredicate::PmodeRegister))
        || id.definition(&port.md).is_some_and(|predicate| predicate.special)
}

/// Whether every way to pass goes through a predicate that is given the caller's mode and is not special.
fn tests_mode(port: &Port, check: &Check) -> bool {
    let of = |check| tests_mode(port, check);
    match check {
        Check::Call(id, mode) => *mode == Mode::VOID && !is_special(port, *id),
        Check::And(both) => of(&both[0]) || of(&both[1]),
        Check::Or(both) => of(&both[0]) && of(&both[1]),
        Check::If(all) => (of(&all[0]) || of(&all[1])) && of(&all[2]),
        _ => false,
    }
}

/// The test goes only into the branch that lacks one. That shows when the other branch calls a predicate
/// that accepts nothing but integers, since such a predicate ignores the mode.
fn with_mode_test(port: &Port, check: Check, or_modeless: bool) -> Check {
    let (has, add) =
        (|check: &Check| tests_mode(port, check), |check| with_mode_test(port, check, or_modeless));
    match check {
        check if has(&check) => check,
        Check::Or(both) if both.iter().any(has) => Check::Or(Box::new(both.map(add))),
        Check::If(all) if all.iter().any(has) => {
            let [test, then, otherwise] = *all;
            let branches =
                if has(&test) || has(&then) { (then, add(otherwise)) } else { (add(then), otherwise) };
            Check::If(Box::new([test, branches.0, branches.1]))
        }
        check => Check::And(Box::new([check, Check::Mode { or_modeless }])),
    }
}
