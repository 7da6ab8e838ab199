//! The values of expressions.

use insnfuzz_rtl::{Code, Mode, ModeClass, Rtx};

use crate::state::made_up_address;
use crate::value::{Bits, Value, low_bits};
use crate::{Access, Interpreter, Layout, Result, State, Stop, condition, integer};

/// Any cut will do, as long as `high` and `lo_sum` agree on it.
const LOW_PART: u32 = 11;

impl Interpreter<'_> {
    pub(crate) fn layout(&self, mode: Mode) -> Result<Layout> {
        Layout::of(self.arena, mode)
    }

    /// The mode of `x`, or `otherwise` if it has none.
    pub fn mode_or(&self, x: Rtx, otherwise: Mode) -> Mode {
        Some(self.arena.mode(x)).filter(|&mode| mode != Mode::VOID).unwrap_or(otherwise)
    }

    /// `mode` is for a constant, which has none of its own.
    pub fn value(&self, state: &mut State, x: Rtx, mode: Mode) -> Result<Value> {
        let (arena, code, mode) = (self.arena, self.arena.code(x), self.mode_or(x, mode));
        let layout = self.layout(mode)?;
        let scalar = |value: u128| Ok(Bits::exact(value, layout.bits).into());
        let first = || arena.xexp(x, 0);
        match code {
            Code::REG => Ok(state.read(arena, x)),
            Code::SCRATCH | Code::UNSPEC | Code::CONST_POLY_INT => Ok(Value::UNKNOWN),
            Code::MEM => Ok(match self.access(state, x)? {
                Some(access) => state.load(access),
                None => Value::UNKNOWN,
            }),
            Code::SUBREG => {
                let start = arena.subreg_byte(x).and_then(|byte| byte.constant()).ok_or(Stop::Mode)?;
                Ok(self.value(state, first(), Mode::VOID)?.slice(start as u32, layout.bytes()))
            }
            Code::CONST_INT
                if arena.int(x).is_some_and(|value| arena.modes().truncate(value, mode) != value) =>
            {
                Err(Stop::Invalid)
            }
            Code::CONST_INT | Code::CONST_WIDE_INT => {
                let words = arena.wide_int(x).unwrap_or_default();
                let word =
                    |index: usize| words.get(index).copied().unwrap_or(words[words.len() - 1] >> 63) as u64;
                let whole = Value::of_lanes(64, (0..8).map(|index| Bits::exact(word(index).into(), 64)));
                Ok(whole.slice(0, layout.bytes()))
            }
            Code::CONST_DOUBLE => Ok(layout
                .float
                .zip(arena.real(x))
                .ok_or(Stop::Mode)
                .map(|(format, real)| {
                    let bits = format.constant(real);
                    if self.conventions.has_lax_floats { format.relaxed(bits) } else { bits }
                })?
                .into()),
            Code::SYMBOL_REF => scalar(
                self.conventions.symbols_at.unwrap_or_else(|| made_up_address(arena.symbol_name(x))).into(),
            ),
            Code::CONST => self.value(state, first(), mode),
            Code::HIGH => {
                Ok(self.value(state, first(), mode)?.scalar().moved(|bits| bits & !low_bits(LOW_PART)).into())
            }
            Code::LO_SUM => {
                let low = self
                    .value(state, arena.xexp(x, 1), mode)?
                    .scalar()
                    .moved(|bits| bits & low_bits(LOW_PART));
                let sum =
                    integer::binary(Code::PLUS, self.value(state, first(), mode)?.scalar(), low, layout.bits);
                Ok(sum.unwrap_or_default().cut(layout.bits).into())
            }
            Code::IF_THEN_ELSE => {
                let choice = self.condition(state, first())?;
                let (then, otherwise) =
                    (self.value(state, arena.xexp(x, 1), mode)?, self.value(state, arena.xexp(x, 2), mode)?);
                Ok(choice
                    .map_or_else(|| then.either(&otherwise), |holds| if holds { then } else { otherwise }))
            }
            Code::ZERO_EXTRACT | Code::SIGN_EXTRACT => {
                let whole = self.value(state, first(), mode)?;
                let field = self.field(state, x, self.mode_or(first(), mode))?.map(|(position, width)| {
                    whole.field(position, width).extended(width, code == Code::SIGN_EXTRACT).cut(layout.bits)
                });
                Ok(field.unwrap_or_default().into())
            }
            Code::COMPARE => Ok(self.relation(state, x)?.into()),
            // Any other expression in such a mode has a meaning that only the port knows.
            _ if arena.modes().class(mode) == ModeClass::Cc => Ok(Value::UNKNOWN),
            _ if arena.codes().class(code).is_comparison() => self.comparison(state, x, mode),
            Code::CONST_VECTOR
            | Code::VEC_MERGE
            | Code::VEC_SELECT
            | Code::VEC_CONCAT
            | Code::VEC_DUPLICATE
            | Code::VEC_SERIES => self.vector(state, x, mode),
            _ if layout.bits > u128::BITS => Err(Stop::Mode),
            _ => self.arithmetic(state, x, mode),
        }
    }

    /// An integer in its own mode, such as a count or a position.
    pub fn number(&self, state: &mut State, x: Rtx) -> Result<Option<u128>> {
        let mode = self.mode_or(x, self.arena.registers().pointer_mode);
        Ok(self.value(state, x, mode)?.scalar().unsigned(self.layout(mode)?.bits))
    }

    /// The position and the width of an extraction, if it lies within `whole`.
    pub(crate) fn field(&self, state: &mut State, x: Rtx, whole: Mode) -> Result<Option<(u32, u32)>> {
        let (width, position) =
            (self.number(state, self.arena.xexp(x, 1))?, self.number(state, self.arena.xexp(x, 2))?);
        let room = u128::from(8 * self.layout(whole)?.bytes()).min(128);
        let inside = position
            .zip(width)
            .filter(|&(position, width)| width > 0 && position.saturating_add(width) <= room);
        state.is_undefined |= inside.is_none() && position.and(width).is_some();
        Ok(inside.map(|(position, width)| (position as u32, width as u32)))
    }

    /// Where a `mem` is. Side effects of its address are left to the end of the insn.
    pub fn access(&self, state: &mut State, mem: Rtx) -> Result<Option<Access>> {
        let (arena, bytes) = (self.arena, self.layout(self.arena.mode(mem))?.bytes());
        let x = arena.xexp(mem, 0);
        let address = match arena.code(x) {
            _ if arena.mem_attrs(mem).is_some_and(|attrs| attrs.address_space != 0) => {
                return Err(Stop::Code(Code::MEM));
            }
            Code::POST_DEC | Code::POST_INC | Code::POST_MODIFY => self.number(state, arena.xexp(x, 0))?,
            _ => match self.stepped(state, mem)? {
                Some(address) => address.unsigned(self.layout(arena.mode(x))?.bits),
                None => self.number(state, x)?,
            },
        };
        let access = address.map(|address| Access { address: address as u64, bytes });
        state.accesses.push(access);
        Ok(access)
    }

    /// The new value of the register that the address of a `mem` changes.
    pub(crate) fn stepped(&self, state: &mut State, mem: Rtx) -> Result<Option<Bits>> {
        let (arena, x) = (self.arena, self.arena.xexp(mem, 0));
        let operation = match arena.code(x) {
            Code::PRE_MODIFY | Code::POST_MODIFY => {
                return Ok(Some(self.value(state, arena.xexp(x, 1), arena.mode(x))?.scalar()));
            }
            Code::PRE_INC | Code::POST_INC => Code::PLUS,
            Code::PRE_DEC | Code::POST_DEC => Code::MINUS,
            _ => return Ok(None),
        };
        let (size, bits) = (self.layout(arena.mode(mem))?.bytes(), self.layout(arena.mode(x))?.bits);
        let old = self.value(state, arena.xexp(x, 0), arena.mode(x))?.scalar();
        Ok(integer::binary(operation, old, Bits::exact(size.into(), bits), bits).map(|new| new.cut(bits)))
    }

    fn compared(&self, state: &mut State, x: Rtx) -> Result<(Value, Value, Mode)> {
        let [a, b] = [0, 1].map(|index| self.arena.xexp(x, index));
        let mode = self.mode_or(a, self.mode_or(b, self.arena.registers().pointer_mode));
        Ok((self.value(state, a, mode)?, self.value(state, b, mode)?, mode))
    }

    fn relation(&self, state: &mut State, x: Rtx) -> Result<Bits> {
        let (a, b, mode) = self.compared(state, x)?;
        let layout = self.layout(mode)?;
        let is_number =
            layout.lanes == 1 && layout.bits <= u128::BITS && self.arena.modes().class(mode) != ModeClass::Cc;
        Ok(if is_number { condition::relate(a.scalar(), b.scalar(), layout) } else { Bits::UNKNOWN })
    }

    pub fn condition(&self, state: &mut State, x: Rtx) -> Result<Option<bool>> {
        let (arena, code) = (self.arena, self.arena.code(x));
        if !arena.codes().class(code).is_comparison() {
            // A mask, whose meaning is the port's own.
            return Ok(None);
        }
        let (tested, mode) = (arena.xexp(x, 0), arena.mode(arena.xexp(x, 0)));
        let related = match arena.modes().class(mode) {
            ModeClass::Cc
                if self.conventions.conditions.contains(&(mode, code)) && arena.xexp(x, 1) == Rtx::ZERO =>
            {
                self.value(state, tested, mode)?.scalar()
            }
            _ => self.relation(state, x)?,
        };
        Ok(condition::holds(code, related))
    }

    fn comparison(&self, state: &mut State, x: Rtx, mode: Mode) -> Result<Value> {
        let layout = self.layout(mode)?;
        let truth = |holds: Option<bool>, yes: i64| {
            holds.map_or(Bits::UNKNOWN, |holds| Bits::exact(if holds { yes as u128 } else { 0 }, layout.bits))
        };
        if layout.float.is_some() {
            return Ok(Value::UNKNOWN);
        } else if !self.arena.modes().class(mode).is_vector() {
            return Ok(truth(self.condition(state, x)?, self.conventions.truth).into());
        }
        let (a, b, compared) = self.compared(state, x)?;
        let compared = Some(self.layout(compared)?)
            .filter(|compared| compared.lanes == layout.lanes)
            .ok_or(Stop::Mode)?;
        let lane = |index| {
            let related =
                condition::relate(a.lane(index, compared.bits), b.lane(index, compared.bits), compared);
            truth(condition::holds(self.arena.code(x), related), -1)
        };
        Ok(Value::of_lanes(layout.bits, (0..layout.lanes).map(lane)))
    }

    /// Lane by lane. An operand that is a scalar serves every lane.
    fn arithmetic(&self, state: &mut State, x: Rtx, mode: Mode) -> Result<Value> {
        let (arena, code, layout) = (self.arena, self.arena.code(x), self.layout(mode)?);
        let mut operands = smallvec::SmallVec::<[(Value, Layout); 3]>::new();
        if !(1..=3).contains(&arena.format(x).len()) || arena.format(x).iter().any(|&letter| letter != b'e') {
            return Err(Stop::Code(code));
        }
        for operand in arena.children(x) {
            let is_count = integer::is_shift(code) && !operands.is_empty();
            let fitting =
                if is_count { arena.registers().pointer_mode } else { arena.modes().info(mode).inner };
            let own = self.layout(self.mode_or(operand, fitting))?;
            if own.bits > u128::BITS || own.lanes != 1 && own.lanes != layout.lanes {
                return Err(Stop::Mode);
            }
            operands.push((self.value(state, operand, fitting)?, own));
        }
        // The width of a constant that is converted is anyone's guess.
        let is_conversion = (Code::SIGN_EXTEND..=Code::UNSIGNED_FIX).contains(&code)
            || operands.len() == 1 && code > Code::SQRT;
        if is_conversion && arena.mode(arena.xexp(x, 0)) == Mode::VOID {
            return Ok(Value::UNKNOWN);
        }
        if matches!(code, Code::SIGN_EXTEND | Code::ZERO_EXTEND) && operands[0].1.bits >= layout.bits {
            return Err(Stop::Invalid);
        }
        let mut result = Value::UNKNOWN;
        for index in 0..layout.lanes {
            let lanes = operands.iter().map(|(value, own)| (value.lane(index % own.lanes, own.bits), *own));
            let lane = self
                .operate(code, layout, &lanes.collect::<smallvec::SmallVec<[_; 3]>>())
                .ok_or(Stop::Code(code))?;
            // An oversized count spoils only its own lane.
            state.is_undefined |= layout.float.is_none()
                && (layout.lanes == 1 || integer::is_division(code))
                && lane.unsigned(layout.bits).is_none()
                && operands
                    .iter()
                    .all(|(value, own)| value.lane(index % own.lanes, own.bits).unsigned(own.bits).is_some());
            result.set_field(index * layout.bits, layout.bits, lane);
        }
        Ok(result)
    }

    fn operate(&self, code: Code, to: Layout, operands: &[(Bits, Layout)]) -> Option<Bits> {
        let (a, from) = operands[0];
        let is_bitwise = matches!(code, Code::AND | Code::IOR | Code::XOR | Code::NOT);
        let Some(format) = to.float.filter(|_| !is_bitwise) else {
            return match (code, from.float.filter(|_| !is_bitwise), &operands[1..]) {
                (Code::FIX | Code::UNSIGNED_FIX, Some(format), []) => {
                    Some(format.to_integer(a, to.bits, code == Code::FIX))
                }
                (_, Some(_), _) => None,
                (_, _, []) => integer::unary(code, a, from.bits, to.bits),
                (_, _, [(count, own)]) if integer::is_shift(code) => {
                    Some(integer::shift(code, a, count.unsigned(own.bits), to.bits))
                }
                (_, _, [(b, _)]) => integer::binary(code, a, *b, to.bits),
                _ => None,
            };
        };
        let result = match (code, from.float, &operands[1..]) {
            (Code::FLOAT | Code::UNSIGNED_FLOAT, None, []) => {
                format.of_integer(a, from.bits, code == Code::FLOAT)
            }
            (Code::FLOAT_EXTEND | Code::FLOAT_TRUNCATE, Some(from), []) => format.convert(a, from),
            _ if operands.iter().any(|(_, own)| own.float != to.float) => return None,
            (_, _, []) => format.unary(code, a)?,
            (_, _, [(b, _)]) => format.binary(code, a, *b)?,
            (Code::FMA, _, [(b, _), (c, _)]) => format.fused([a, *b, *c]),
            _ => return None,
        };
        Some(if self.conventions.has_lax_floats { format.relaxed(result) } else { result })
    }
}
