//! The integers at which a function's behaviour may change, for a generator to aim at.

use super::{Context, optimize};
use crate::ir::{Body, FunctionId, Op, Operand, Pure, Test};
use crate::operator::Arithmetic;
use crate::scalar::Scalar;
use crate::sema::{Compiled, Program};
use crate::source::Loc;
use crate::vm::pointer;
use rustc_hash::FxHashMap;
use std::rc::Rc;

const MAX_FUNCTIONS: usize = 24;

/// Knows nothing, so that no flag hides a comparison.
struct Blind;

impl Context for Blind {
    fn frozen_value(&mut self, _: u64, _: Scalar) -> Option<u64> {
        None
    }

    fn optimized(&mut self, _: FunctionId) -> Option<Rc<Body>> {
        None
    }
}

pub(crate) fn compared_constants(program: &mut Program, function: FunctionId) -> Vec<i64> {
    let (mut functions, mut constants) = (vec![function], Vec::new());
    for next in 0..MAX_FUNCTIONS {
        let Some(&function) = functions.get(next) else { break };
        let Ok(Compiled::Body(body)) = program.compiled(function) else { continue };
        let mut sources = FxHashMap::default();
        for insn in optimize(&body, &mut Blind).code.iter().filter(|insn| insn.loc != Loc::NONE) {
            match insn.op {
                Op::Branch(test, _) | Op::Set(_, Pure::Compare(test)) => {
                    constants.extend(boundaries(test, &sources))
                }
                Op::Set(result, pure) => drop(sources.insert(Operand::Reg(result), pure)),
                Op::Switch { value, ref cases, .. } if !is_field(sources.get(&value)) => {
                    constants.extend(cases.iter().flat_map(|case| [case.low, case.high]));
                }
                Op::Call { callee: Operand::Const(address), .. } => {
                    let callee = pointer::function(address)
                        .filter(|&f| !functions.contains(&f) && !program.is_library_function(f));
                    functions.extend(callee);
                }
                _ => {}
            }
        }
    }
    constants.sort_unstable();
    constants.dedup();
    constants
}

/// Whether a value is a narrow member of some object, such as a tag, and so no integer of the input's.
fn is_field(source: Option<&Pure>) -> bool {
    matches!(source, Some(Pure::Load { ty, .. }) if ty.size() < 8)
}

fn boundaries(test: Test, sources: &FxHashMap<Operand, Pure>) -> Vec<i64> {
    let (value, limit) = match (test.a, test.b) {
        (value, Operand::Const(limit)) | (Operand::Const(limit), value) => (value, limit as i64),
        _ => return Vec::new(),
    };
    match sources.get(&value) {
        source if is_field(source) => Vec::new(),
        // A range is tested by moving it to start at zero.
        Some(&Pure::Arithmetic { operation, b: Operand::Const(other), .. }) => {
            match (operation, other as i64) {
                (Arithmetic::Add, added) => vec![added.wrapping_neg(), limit.wrapping_sub(added)],
                (Arithmetic::Subtract, taken) => vec![taken, limit.wrapping_add(taken)],
                (_, other) => vec![limit, other, !other],
            }
        }
        _ => vec![limit],
    }
}
