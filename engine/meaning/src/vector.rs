//! Expressions that move lanes about.

use insnfuzz_rtl::{Code, Mode, Rtx};

use crate::value::{Bits, Value};
use crate::{Interpreter, Result, State, Stop};

impl Interpreter<'_> {
    pub(crate) fn vector(&self, state: &mut State, x: Rtx, mode: Mode) -> Result<Value> {
        let (arena, layout) = (self.arena, self.layout(mode)?);
        let (element, bits) = (arena.modes().info(mode).inner, layout.bits);
        let operand = |state: &mut State, index, otherwise| -> Result<(Value, u32)> {
            let own = self.mode_or(arena.xexp(x, index), otherwise);
            Ok((self.value(state, arena.xexp(x, index), own)?, self.layout(own)?.bytes()))
        };
        let from_lanes = |lane: &mut dyn FnMut(u32) -> Result<Bits>| {
            Ok(Value::of_lanes(bits, (0..layout.lanes).map(lane).collect::<Result<Vec<_>>>()?))
        };
        match arena.code(x) {
            _ if !(8..=u128::BITS).contains(&bits) => Err(Stop::Mode),
            Code::CONST_VECTOR if arena.xveclen(x, 0) == layout.lanes as usize => from_lanes(&mut |index| {
                Ok(self.value(state, arena.xvecexp(x, 0, index as usize), element)?.scalar())
            }),
            Code::VEC_DUPLICATE => {
                let (part, bytes) = operand(state, 0, element)?;
                from_lanes(&mut |index| Ok(part.lane(index % (8 * bytes / bits).max(1), bits)))
            }
            Code::VEC_CONCAT => {
                let ((mut whole, low), (high, bytes)) =
                    (operand(state, 0, element)?, operand(state, 1, element)?);
                whole.copy(low, &high, 0, bytes);
                if low + bytes == layout.bytes() { Ok(whole) } else { Err(Stop::Mode) }
            }
            Code::VEC_SERIES => {
                let [start, step] = [operand(state, 0, element)?, operand(state, 1, element)?]
                    .map(|(value, _)| value.scalar().unsigned(bits));
                let term = |index: u32| Some(start?.wrapping_add(step?.wrapping_mul(index.into())));
                from_lanes(&mut |index| Ok(term(index).map_or(Bits::UNKNOWN, |term| Bits::exact(term, bits))))
            }
            Code::VEC_MERGE => {
                let ((set, _), (clear, _)) = (operand(state, 0, mode)?, operand(state, 1, mode)?);
                let mask = match arena.int(arena.xexp(x, 2)) {
                    Some(mask) => Value::from(Bits::exact(mask as u128, 64)),
                    None if self.layout(arena.mode(arena.xexp(x, 2)))?.lanes == 1 => {
                        operand(state, 2, mode)?.0
                    }
                    None => Value::UNKNOWN,
                };
                from_lanes(&mut |index| {
                    let (set, clear) = (set.lane(index, bits), clear.lane(index, bits));
                    Ok(mask
                        .lane(index, 1)
                        .unsigned(1)
                        .map_or(set.either(clear), |bit| if bit == 1 { set } else { clear }))
                })
            }
            Code::VEC_SELECT => {
                let (source, selector) = (arena.xexp(x, 0), arena.xexp(x, 1));
                // Two vectors of the widest kind are joined only to be selected from.
                let halves: Vec<Rtx> = if arena.code(source) == Code::VEC_CONCAT {
                    arena.children(source).collect()
                } else {
                    vec![source]
                };
                let half = self.layout(self.mode_or(halves[0], element))?;
                if arena.code(selector) != Code::PARALLEL
                    || arena.xveclen(selector, 0) != layout.lanes as usize
                    || half.bits != bits
                {
                    return Err(Stop::Mode);
                }
                let halves = halves
                    .iter()
                    .map(|&half| self.value(state, half, element))
                    .collect::<Result<Vec<_>>>()?;
                from_lanes(&mut |index| {
                    let chosen = self
                        .number(state, arena.xvecexp(selector, 0, index as usize))?
                        .and_then(|chosen| u32::try_from(chosen).ok());
                    let lane = chosen.and_then(|chosen| {
                        Some(halves.get((chosen / half.lanes) as usize)?.lane(chosen % half.lanes, bits))
                    });
                    state.is_undefined |= lane.is_none() && chosen.is_some();
                    Ok(lane.unwrap_or_default())
                })
            }
            code => Err(Stop::Code(code)),
        }
    }
}
