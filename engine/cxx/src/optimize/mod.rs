//! Optimization of a function for one machine's frozen variables. It never removes a check that can fail,
//! so the result, or the error, is that of the plain code.

mod boundaries;
mod control;
mod facts;
mod inline;
mod promote;
mod propagate;

pub(crate) use boundaries::compared_constants;
#[cfg(feature = "jit")]
pub(crate) use inline::inline_chosen;

use crate::ir::{Body, FunctionId};
use crate::scalar::Scalar;
use std::rc::Rc;

const MAX_ROUNDS: u32 = 8;

/// Longer functions, such as the initializers of tables, are left as they are.
const MAX_LENGTH: usize = 50_000;

pub(crate) trait Context {
    fn frozen_value(&mut self, address: u64, ty: Scalar) -> Option<u64>;

    /// The callee's optimized code, if it is at hand.
    fn optimized(&mut self, function: FunctionId) -> Option<Rc<Body>>;
}

pub(crate) fn optimize(plain: &Body, context: &mut impl Context) -> Body {
    let mut body = plain.clone();
    let mut inlined = Vec::new();
    for round in 0..if plain.code.len() > MAX_LENGTH { 0 } else { MAX_ROUNDS } {
        let before = body.code.len();
        let mut changed = promote::promote_slots(&mut body);
        propagate::propagate(&mut body, context);
        changed |= control::thread_jumps(&mut body);
        control::remove_dead_code(&mut body);
        changed |= body.code.len() != before;
        // Constants come first, so that a call which the flags rule out is not inlined.
        if round + 3 < MAX_ROUNDS {
            changed |= inline::inline_calls(&mut body, context, &mut inlined);
        }
        if !changed {
            break;
        }
    }
    body
}
