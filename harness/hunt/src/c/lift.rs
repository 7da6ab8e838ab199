//! C that computes what some RTL does, in the hope that the compiler makes that RTL of it.
//!
//! The translation is loose on purpose. What C cannot say is left out, and each try chooses anew where operands
//! live and whether a vector is a whole or the lanes of a loop.

use insnfuzz_rtl::{Arena, Code, Mode, ModeClass, Rtx};

use super::function::Expr;
use super::maker::Maker;
use super::operand::Holder;
use super::operation::{arithmetic, shuffle, splat};
use super::types::Type;

/// A code, the optab whose C says the same, and whether its operands are signed if that matters.
const OPERATIONS: &[(Code, &str, Option<bool>)] = &[
    (Code::PLUS, "add", None),
    (Code::MINUS, "sub", None),
    (Code::MULT, "smul", None),
    (Code::NEG, "neg", None),
    (Code::AND, "and", None),
    (Code::IOR, "ior", None),
    (Code::XOR, "xor", None),
    (Code::NOT, "one_cmpl", None),
    (Code::FMA, "fma", None),
    (Code::ASHIFT, "ashl", None),
    (Code::ABS, "abs", Some(true)),
    (Code::DIV, "sdiv", Some(true)),
    (Code::UDIV, "udiv", Some(false)),
    (Code::MOD, "smod", Some(true)),
    (Code::UMOD, "umod", Some(false)),
    (Code::ASHIFTRT, "ashr", Some(true)),
    (Code::LSHIFTRT, "lshr", Some(false)),
    (Code::ROTATE, "rotl", Some(false)),
    (Code::ROTATERT, "rotr", Some(false)),
    (Code::SMIN, "smin", Some(true)),
    (Code::UMIN, "umin", Some(false)),
    (Code::SMAX, "smax", Some(true)),
    (Code::UMAX, "umax", Some(false)),
    (Code::SS_PLUS, "ssadd", Some(true)),
    (Code::US_PLUS, "usadd", Some(false)),
    (Code::SS_MINUS, "sssub", Some(true)),
    (Code::US_MINUS, "ussub", Some(false)),
    (Code::SMUL_HIGHPART, "smul_highpart", Some(true)),
    (Code::UMUL_HIGHPART, "umul_highpart", Some(false)),
];
/// A code, its C, and whether it compares signed integers.
const RELATIONS: &[(Code, &str, bool)] = &[
    (Code::EQ, "$0 == $1", true),
    (Code::NE, "$0 != $1", true),
    (Code::LT, "$0 < $1", true),
    (Code::LE, "$0 <= $1", true),
    (Code::GT, "$0 > $1", true),
    (Code::GE, "$0 >= $1", true),
    (Code::LTU, "$0 < $1", false),
    (Code::LEU, "$0 <= $1", false),
    (Code::GTU, "$0 > $1", false),
    (Code::GEU, "$0 >= $1", false),
    (Code::UNORDERED, "($0 != $0) | ($1 != $1)", true),
    (Code::ORDERED, "($0 == $0) & ($1 == $1)", true),
    (Code::LTGT, "($0 < $1) | ($0 > $1)", true),
    (Code::UNEQ, "(($0 < $1) | ($0 > $1)) == 0", true),
    (Code::UNLT, "($0 >= $1) == 0", true),
    (Code::UNLE, "($0 > $1) == 0", true),
    (Code::UNGT, "($0 <= $1) == 0", true),
    (Code::UNGE, "($0 < $1) == 0", true),
];

pub struct Lifter<'a, 'b> {
    pub maker: &'a mut Maker<'b>,
    arena: &'a Arena,
    /// What each register holds.
    registers: Vec<(u32, Expr)>,
}

impl<'a, 'b> Lifter<'a, 'b> {
    /// `parts` are all that will be lifted.
    pub fn new(maker: &'a mut Maker<'b>, arena: &'a Arena, parts: &[Rtx]) -> Self {
        let mut nodes = Vec::new();
        parts.iter().for_each(|&part| arena.preorder(part, &mut nodes));
        maker.favoured = nodes.iter().filter_map(|&node| arena.int(node)).collect();
        let lanes = nodes.iter().find_map(|&node| maker.words.of_mode(arena.mode(node), true)?.lanes());
        if lanes.is_some() && maker.dice.one_in(2) {
            maker.repeat(lanes);
        }
        Lifter { maker, arena, registers: Vec::new() }
    }

    /// In a loop, a vector stands for one of its lanes.
    pub fn type_of(&self, mode: Mode, is_signed: bool) -> Option<Type> {
        let ty = self.maker.words.of_mode(mode, is_signed)?;
        Some(if self.maker.function.repeat.is_some() { ty.element().clone() } else { ty })
    }

    /// Adds the effects of an insn's pattern to the function.
    pub fn pattern(&mut self, x: Rtx) {
        let arena = self.arena;
        match arena.code(x) {
            Code::PARALLEL => arena.children(x).for_each(|part| self.pattern(part)),
            Code::SET => self.set(arena.xexp(x, 0), arena.xexp(x, 1)),
            Code::PREFETCH => {
                let pointer = self.maker.words.int().pointer();
                let address = self.address(arena.xexp(x, 0), &pointer);
                let hints = [(1, 2), (2, 4)].map(|(index, limit)| {
                    self.maker.int(arena.int(arena.xexp(x, index)).unwrap_or(0).rem_euclid(limit))
                });
                self.maker.consume(Expr::call(
                    &Type::Void,
                    "__builtin_prefetch",
                    [&[address][..], &hints].concat(),
                ));
            }
            _ => {}
        }
    }

    fn set(&mut self, destination: Rtx, source: Rtx) {
        let (arena, is_signed) = (self.arena, self.maker.dice.one_in(2));
        let tested = match arena.code(source) {
            Code::COMPARE => Some(source),
            Code::IF_THEN_ELSE if arena.code(destination) == Code::PC => Some(arena.xexp(source, 0)),
            _ => None,
        };
        let ty = self.type_of(arena.mode(destination), is_signed).filter(|_| tested.is_none());
        let Some(ty) = ty else {
            // A mask or the condition codes are set.
            let condition = self.condition(tested.unwrap_or(source));
            return if condition.ty.is_scalar()
                && self.maker.function.repeat.is_none()
                && self.maker.dice.one_in(2)
            {
                self.maker.branch(condition)
            } else {
                self.maker.consume(condition)
            };
        };
        let value = self.value(source, &ty);
        if let Some(regno) = arena.regno(destination) {
            self.registers.push((regno, value.clone()));
        }
        let place = match (arena.code(destination), self.field(destination)) {
            (Code::MEM, _) if self.maker.function.repeat.is_none() => self.memory(destination, &ty),
            (_, Some((position, width))) => self.maker.bit_field(&ty, position, width),
            _ => return self.maker.consume(value),
        };
        self.maker.function.statements.push(Expr::statement("$0 = $1", [place, value]));
    }

    /// The position and the width of an extraction.
    fn field(&self, x: Rtx) -> Option<(u32, u32)> {
        let number = |index| {
            u32::try_from(self.arena.int(self.arena.xexp(x, index))?).ok().filter(|&bits| bits <= 128)
        };
        matches!(self.arena.code(x), Code::ZERO_EXTRACT | Code::SIGN_EXTRACT)
            .then(|| number(2).zip(number(1)))?
    }

    fn condition(&mut self, x: Rtx) -> Expr {
        let arena = self.arena;
        let relation = RELATIONS.iter().find(|(code, ..)| *code == arena.code(x));
        let is_comparison = relation.is_some() || arena.code(x) == Code::COMPARE;
        let &(_, form, is_signed) = relation.unwrap_or(&RELATIONS[self.maker.dice.below(10)]);
        let Some(ty) = arena
            .children(x)
            .find_map(|side| self.type_of(arena.mode(side), is_signed))
            .filter(|_| is_comparison)
        else {
            let inner = arena.children(x).find(|&part| arena.codes().class(arena.code(part)).is_comparison());
            return match inner {
                Some(inner) => self.condition(inner),
                None => self.maker.condition(0),
            };
        };
        let truth =
            if ty.is_scalar() { self.maker.words.int() } else { self.maker.words.integer_like(&ty, true) };
        Expr::form(&truth, form, [0, 1].map(|index| self.value(arena.xexp(x, index), &ty)))
    }

    fn address(&mut self, x: Rtx, pointer: &Type) -> Expr {
        let word =
            self.type_of(self.arena.registers().pointer_mode, true).unwrap_or_else(|| self.maker.words.int());
        self.value(x, &word).converted(pointer)
    }

    fn memory(&mut self, mem: Rtx, ty: &Type) -> Expr {
        match self.maker.dice.below(2) {
            0 if self.maker.function.repeat.is_some() && ty.is_scalar() => {
                self.maker.lane_in(ty, Holder::Stack)
            }
            _ if self.maker.function.repeat.is_some() && ty.is_scalar() => self.maker.lane(ty),
            0 => self.maker.memory(ty),
            _ => Expr::form(ty, "*$0", [self.address(self.arena.xexp(mem, 0), &ty.pointer())]),
        }
    }

    /// `x` in the type of its own mode, or as `otherwise` if it has none.
    pub fn own_value(&mut self, x: Rtx, is_signed: bool, otherwise: &Type) -> Expr {
        let ty = self.type_of(self.arena.mode(x), is_signed).unwrap_or_else(|| otherwise.clone());
        self.value(x, &ty)
    }

    pub fn value(&mut self, x: Rtx, ty: &Type) -> Expr {
        let own = self.type_of(self.arena.mode(x), ty.is_signed()).unwrap_or_else(|| ty.clone());
        match self.try_value(x, &own) {
            Some(value) if value.ty.lanes() == ty.lanes() => value.converted(ty),
            Some(value) if value.ty.is_scalar() => splat(ty, value),
            Some(value) => value.punned(ty),
            None => self.maker.variable(ty),
        }
    }

    fn try_value(&mut self, x: Rtx, ty: &Type) -> Option<Expr> {
        let (arena, words, code) = (self.arena, self.maker.words, self.arena.code(x));
        let signed =
            |is_signed| if ty.element().is_float() { ty.clone() } else { words.integer_like(ty, is_signed) };
        if let Some(&(_, optab, sign)) = OPERATIONS.iter().find(|(known, ..)| *known == code) {
            let ty = signed(sign.unwrap_or(ty.is_signed()));
            let mut operands = arena.children(x).map(|operand| self.value(operand, &ty)).collect();
            return self.maker.operation(optab, &ty, &mut operands, 0);
        }
        let first = || arena.xexp(x, 0);
        Some(match code {
            Code::CONST_INT => {
                let literal =
                    self.maker.integer(&words.integer_like(ty.element(), ty.is_signed()), arena.int(x)?);
                self.maker.perhaps_hidden(literal)
            }
            Code::CONST_WIDE_INT => Expr::form(
                ty,
                "($T) $1 << 64 | $0",
                [0, 1].map(|word| {
                    self.maker
                        .integer(&words.integer(64, false), arena.wide_int(x).map_or(0, |all| all[word]))
                }),
            ),
            Code::CONST_DOUBLE => match arena.real(x)?.to_f64() {
                number if number.is_finite() && ty.is_float() => {
                    Expr::form(ty, format!("($T) {number:?}"), [])
                }
                _ => self.maker.constant(ty),
            },
            Code::CONST_VECTOR => {
                let elements = arena.elements(x, 0).take(ty.lanes().unwrap_or(1) as usize);
                let mut lanes: Vec<Expr> =
                    elements.map(|element| self.value(element, ty.element())).collect();
                if lanes.len() > 1 { Expr::list(ty, ["($T) { ", " }"], lanes) } else { lanes.pop()? }
            }
            Code::REG => self.register(arena.regno(x)?, ty),
            Code::MEM => self.memory(x, ty),
            Code::SYMBOL_REF => Expr::form(ty, "($T) &$0", [self.maker.memory(&words.int())]),
            Code::SUBREG if self.maker.function.repeat.is_some() => self.maker.lane_in(ty, Holder::Structure),
            Code::SUBREG => {
                let whole = self.own_value(first(), true, ty);
                match arena.subreg_byte(x)?.0 {
                    byte if byte > 0 && whole.ty.is_integer() => {
                        arithmetic(&whole.ty.clone(), "$0 >> $1", vec![whole, self.maker.int(8 * byte)])
                            .punned(ty)
                    }
                    _ => whole.punned(ty),
                }
            }
            Code::ZERO_EXTEND | Code::UNSIGNED_FLOAT => self.own_value(first(), false, ty),
            Code::FIX | Code::UNSIGNED_FIX => {
                self.own_value(first(), true, ty).converted(&signed(code == Code::FIX))
            }
            Code::ZERO_EXTRACT | Code::SIGN_EXTRACT => {
                let [whole, width, position] =
                    [0, 1, 2].map(|index| self.value(arena.xexp(x, index), &signed(false)));
                match code {
                    Code::ZERO_EXTRACT => {
                        arithmetic(ty, "$0 >> $2 & ((($T) 1 << $1) - 1)", vec![whole, width, position])
                    }
                    _ => arithmetic(
                        &signed(true),
                        "($T) ($0 << (# - $1 - $2)) >> (# - $1)",
                        vec![whole, width, position],
                    ),
                }
            }
            Code::IF_THEN_ELSE | Code::VEC_MERGE => self.choice(x, ty),
            Code::VEC_SELECT | Code::VEC_CONCAT if self.maker.function.repeat.is_none() => {
                self.permutation(x, ty)?
            }
            _ if arena.codes().class(code).is_comparison() => self.condition(x),
            Code::SQRT
            | Code::BSWAP
            | Code::FFS
            | Code::CLRSB
            | Code::CLZ
            | Code::CTZ
            | Code::POPCOUNT
            | Code::PARITY
            | Code::COPYSIGN => {
                let mut operands =
                    arena.children(x).map(|operand| self.own_value(operand, false, ty)).collect();
                self.maker.operation(arena.codes().name(code), ty, &mut operands, 0)?
            }
            // The rest convert their operand, or have no C. Their largest operand is kept.
            _ => {
                let has_type =
                    |&part: &Rtx| self.type_of(arena.mode(part), true).is_some() || arena.int(part).is_some();
                let parts: Vec<Rtx> = arena.children(x).filter(has_type).collect();
                let part = parts.into_iter().rev().max_by_key(|&part| arena.children(part).count())?;
                self.own_value(part, true, ty)
            }
        })
    }

    fn register(&mut self, regno: u32, ty: &Type) -> Expr {
        if let Some((_, value)) = self.registers.iter().rev().find(|(known, _)| *known == regno) {
            return value.clone().punned(ty);
        }
        let is_plain = self.maker.function.repeat.is_none() && !self.maker.dice.one_in(4);
        let value = if is_plain { self.maker.parameter(ty) } else { self.maker.variable(ty) };
        self.registers.push((regno, value.clone()));
        value
    }

    fn choice(&mut self, x: Rtx, ty: &Type) -> Expr {
        let arena = self.arena;
        let [selector, then, otherwise] =
            if arena.code(x) == Code::VEC_MERGE { [2, 0, 1] } else { [0, 1, 2] }
                .map(|index| arena.xexp(x, index));
        // Such a selector may stand for "all lanes".
        if arena.code(selector) == Code::UNSPEC && !self.maker.dice.one_in(3) {
            return self.value(then, ty);
        }
        let choices = [then, otherwise].map(|choice| self.value(choice, ty));
        let is_mask = arena.code(x) == Code::VEC_MERGE
            || arena.modes().class(arena.mode(selector)) == ModeClass::VectorBool;
        match (arena.int(selector), ty.lanes().map(i64::from)) {
            (Some(bits), Some(lanes)) => {
                shuffle(ty, choices, (0..lanes).map(|lane| lane + lanes * (!bits >> (lane % 64) & 1)))
            }
            _ if is_mask => self
                .maker
                .operation("movcc", ty, &mut choices.to_vec(), 0)
                .unwrap_or_else(|| self.maker.variable(ty)),
            _ => {
                let condition = self.condition(selector);
                self.maker.select(condition, choices)
            }
        }
    }

    fn permutation(&mut self, x: Rtx, ty: &Type) -> Option<Expr> {
        let arena = self.arena;
        let (mut whole, mut lanes): (_, Vec<i64>) = (x, (0..ty.lanes().unwrap_or(1).into()).collect());
        if arena.code(x) == Code::VEC_SELECT {
            whole = arena.xexp(x, 0);
            lanes = arena.children(arena.xexp(x, 1)).map(|lane| arena.int(lane)).collect::<Option<_>>()?;
        }
        let halves = if arena.code(whole) == Code::VEC_CONCAT {
            [0, 1].map(|index| arena.xexp(whole, index))
        } else {
            [whole; 2]
        };
        let sources = halves.map(|half| self.own_value(half, ty.is_signed(), ty.element()));
        Some(match sources[0].ty.lanes() {
            None => Expr::list(ty, ["($T) { ", " }"], sources.to_vec()),
            Some(_) if ty.is_scalar() => {
                Expr::form(ty, format!("$0[{}]", lanes.first()?), [sources[0].clone()])
            }
            Some(_) => shuffle(ty, sources, lanes.into_iter()),
        })
    }
}
