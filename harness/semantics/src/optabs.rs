//! What each optab and each entry point of the middle end means, as RTL.

use insnfuzz_backend::Engine;
use insnfuzz_harness::expansion::parts;
use insnfuzz_rtl::{Arena, Code, CodeClass, Entry, Mode, ModeClass, Operation, Request, Rtx};

/// The patterns that a request's insns must be equal to.
pub fn meant(engine: &mut Engine, request: &Request) -> Option<Vec<Rtx>> {
    let port = engine.port.clone();
    let (optabs, arena) = (port.optabs(), &mut engine.rtl);
    let pattern = match request {
        Request::Split { .. } | Request::Peephole2 { .. } => return Some(parts(arena, request)),
        Request::Generate { icode, operands } => {
            let entry = optabs.entry_of(*icode)?;
            let optab = optabs.get(entry.optab);
            Writer { arena, x: operands }.optab(&optab.name, optab.code, entry.modes[0])?
        }
        Request::Operation(operation) => {
            let code = operation.optab.as_ref().and_then(|name| optabs.get(optabs.named(name)?).code);
            Writer { arena, x: &operation.operands }.operation(operation, code.or(operation.code))?
        }
    };
    Some(vec![pattern])
}

/// The code that makes `to` of `from`.
pub fn conversion(arena: &Arena, from: Mode, to: Mode, is_unsigned: bool) -> Code {
    let modes = arena.modes();
    let [from, to] = [from, to].map(|mode| modes.info(modes.info(mode).inner));
    match (from.class == ModeClass::Float, to.class == ModeClass::Float, from.precision.0 < to.precision.0) {
        (true, true, true) => Code::FLOAT_EXTEND,
        (true, true, false) => Code::FLOAT_TRUNCATE,
        (true, false, _) => [Code::FIX, Code::UNSIGNED_FIX][usize::from(is_unsigned)],
        (false, true, _) => [Code::FLOAT, Code::UNSIGNED_FLOAT][usize::from(is_unsigned)],
        (false, false, true) => [Code::SIGN_EXTEND, Code::ZERO_EXTEND][usize::from(is_unsigned)],
        (false, false, false) => Code::TRUNCATE,
    }
}

pub fn integer_mode(arena: &Arena, bytes: i64) -> Option<Mode> {
    let is_it = |(_, info): &(_, &insnfuzz_rtl::ModeInfo)| {
        info.class == ModeClass::Int && info.precision.0 == 8 * bytes
    };
    arena.modes().iter().find(is_it).map(|(mode, _)| mode)
}

/// `x` are the operands, the destination first.
struct Writer<'a> {
    arena: &'a mut Arena,
    x: &'a [Rtx],
}

impl Writer<'_> {
    fn node(&mut self, code: Code, mode: Mode, operands: &[Rtx]) -> Option<Rtx> {
        let fits = self.arena.codes().format(code).len() == operands.len();
        fits.then(|| self.arena.node(code, mode, operands))
    }

    /// In the mode of the destination.
    fn result(&mut self, code: Code, operands: &[Rtx]) -> Option<Rtx> {
        self.node(code, self.arena.mode(self.x[0]), operands)
    }

    fn set(&mut self, place: Rtx, value: Rtx) -> Option<Rtx> {
        self.node(Code::SET, Mode::VOID, &[place, value])
    }

    fn branch(&mut self, code: Code, compared: &[Rtx], label: Rtx) -> Option<Rtx> {
        let (condition, target) =
            (self.node(code, Mode::VOID, compared)?, self.arena.label_ref(Mode::VOID, label));
        let choice = self.node(Code::IF_THEN_ELSE, Mode::VOID, &[condition, target, Rtx::PC])?;
        self.set(Rtx::PC, choice)
    }

    fn extended(&mut self, x: Rtx, mode: Mode, is_unsigned: bool) -> Option<Rtx> {
        self.node(if is_unsigned { Code::ZERO_EXTEND } else { Code::SIGN_EXTEND }, mode, &[x])
    }

    fn operation(&mut self, operation: &Operation, code: Option<Code>) -> Option<Rtx> {
        let x = self.x;
        let value = match operation.entry {
            Entry::Move => x[1],
            // Widening would spoil a rotation, so GCC asks for one as a shift.
            Entry::Binary if matches!(code?, Code::ROTATE | Code::ROTATERT) => return None,
            Entry::Unary | Entry::Binary | Entry::Shift | Entry::Divide | Entry::StoreFlag => {
                self.result(code?, &x[1..])?
            }
            Entry::Absolute => self.result(Code::ABS, &x[1..])?,
            Entry::Multiply => self.result(Code::MULT, &x[1..])?,
            Entry::Convert => self.result(
                conversion(self.arena, operation.mode, self.arena.mode(x[0]), operation.unsigned),
                &x[1..],
            )?,
            Entry::Branch => return self.branch(code?, &x[1..], x[0]),
            Entry::ConditionalMove => {
                let condition = self.node(code?, Mode::VOID, &x[1..3])?;
                self.result(Code::IF_THEN_ELSE, &[condition, x[3], x[4]])?
            }
        };
        self.set(x[0], value)
    }

    fn optab(&mut self, name: &str, code: Option<Code>, mode: Mode) -> Option<Rtx> {
        let (x, is_unsigned) = (self.x, name.starts_with(['u', 'z']));
        let own = self.arena.mode(*x.first()?);
        let value = match (name, x) {
            ("mov" | "movmisalign", &[_, value]) => value,
            (
                "sext" | "zext" | "trunc" | "sfix" | "ufix" | "sfixtrunc" | "ufixtrunc" | "sfloat" | "ufloat",
                &[_, value],
            ) => self.result(conversion(self.arena, self.arena.mode(value), own, is_unsigned), &[value])?,
            ("andn" | "iorn", &[_, a, b]) => {
                let inverse = self.result(Code::NOT, &[b])?;
                self.result(if name == "andn" { Code::AND } else { Code::IOR }, &[a, inverse])?
            }
            ("fma" | "fms" | "fnma" | "fnms", &[_, a, b, c]) => {
                let a = if name.starts_with("fn") { self.result(Code::NEG, &[a])? } else { a };
                let c = if name.ends_with('s') { self.result(Code::NEG, &[c])? } else { c };
                self.result(Code::FMA, &[a, b, c])?
            }
            ("copysign", _) => self.result(Code::COPYSIGN, &x[1..])?,
            ("smul_highpart", _) => self.result(Code::SMUL_HIGHPART, &x[1..])?,
            ("umul_highpart", _) => self.result(Code::UMUL_HIGHPART, &x[1..])?,
            ("smul_widen" | "umul_widen" | "usmul_widen", &[_, a, b]) => {
                let factors =
                    [self.extended(a, own, is_unsigned)?, self.extended(b, own, name == "umul_widen")?];
                self.result(Code::MULT, &factors)?
            }
            ("cstore" | "vec_cmp" | "vec_cmpu" | "vec_cmpeq", &[_, relation, a, b]) => {
                self.result(self.arena.code(relation), &[a, b])?
            }
            ("cbranch", &[relation, a, b, label]) => {
                return self.branch(self.arena.code(relation), &[a, b], label);
            }
            ("movcc", _) => self.result(Code::IF_THEN_ELSE, &x[1..])?,
            ("addcc", &[_, condition, a, b]) => {
                let sum = self.result(Code::PLUS, &[a, b])?;
                self.result(Code::IF_THEN_ELSE, &[condition, sum, a])?
            }
            ("extv" | "extzv", _) => {
                self.result(if name == "extv" { Code::SIGN_EXTRACT } else { Code::ZERO_EXTRACT }, &x[1..])?
            }
            ("insv", &[.., value]) => {
                return self.result(Code::ZERO_EXTRACT, x.get(..3)?).and_then(|field| self.set(field, value));
            }
            ("sdivmod" | "udivmod", &[quotient, a, b, rest]) if !self.arena.equal(quotient, rest) => {
                let codes = if is_unsigned { [Code::UDIV, Code::UMOD] } else { [Code::DIV, Code::MOD] };
                let values = [self.result(codes[0], &[a, b])?, self.result(codes[1], &[a, b])?];
                let sets = [self.set(quotient, values[0])?, self.set(rest, values[1])?];
                return Some(self.arena.parallel(Mode::VOID, &sets));
            }
            ("addv4" | "subv4" | "mulv4" | "uaddv4" | "usubv4" | "umulv4", &[result, a, b, label]) => {
                let code = [("add", Code::PLUS), ("sub", Code::MINUS), ("mul", Code::MULT)]
                    .into_iter()
                    .find(|(part, _)| name.contains(part))?
                    .1;
                // The middle end gives these a new register for the result.
                if crate::inputs::nodes(self.arena, &[a, b]).into_iter().any(|x| self.arena.equal(x, result))
                    || self.arena.regno(result).is_none()
                {
                    return None;
                }
                let (wide, value) = (
                    integer_mode(self.arena, 2 * self.arena.modes().info(mode).size.0)?,
                    self.result(code, &[a, b])?,
                );
                let [a, b] = [a, b].map(|x| {
                    self.result(Code::PLUS, &[x, Rtx::ZERO]).and_then(|x| self.extended(x, wide, is_unsigned))
                });
                let compared = [self.node(code, wide, &[a?, b?])?, self.extended(value, wide, is_unsigned)?];
                let effects = [self.set(result, value)?, self.branch(Code::NE, &compared, label)?];
                return Some(self.arena.parallel(Mode::VOID, &effects));
            }
            ("vec_duplicate", _) => self.result(Code::VEC_DUPLICATE, &x[1..])?,
            ("vec_extract", &[_, whole, index]) => {
                let (lanes, index) =
                    (self.arena.modes().info(own).nunits.constant()?, self.arena.int(index)?);
                let chosen: Vec<Rtx> =
                    (0..lanes).map(|lane| self.arena.const_int(index * lanes + lane)).collect();
                let selector = self.arena.parallel(Mode::VOID, &chosen);
                self.result(Code::VEC_SELECT, &[whole, selector])?
            }
            ("vec_set", &[whole, lane, index]) => {
                let mask = 1i64.checked_shl(self.arena.int(index)?.try_into().ok()?)?;
                let (all, mask) = (self.result(Code::VEC_DUPLICATE, &[lane])?, self.arena.const_int(mask));
                self.result(Code::VEC_MERGE, &[all, whole, mask])?
            }
            _ => {
                let is_plain = |&code: &Code| {
                    matches!(
                        self.arena.codes().class(code),
                        CodeClass::Unary | CodeClass::Binary | CodeClass::Commutative
                    )
                };
                self.result(code.filter(is_plain)?, &x[1..])?
            }
        };
        self.set(x[0], value)
    }
}
