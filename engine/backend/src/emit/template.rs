//! RTL from a template and its operands.

use insnfuzz_md::{Dup, Expr, ExprId, Field, ListId, Match, MatchKind, Pool};
use insnfuzz_rtl::{Code, Mode, Poly, Real, Rtx};
use smallvec::SmallVec;

use crate::helper::{Helper, Word};
use crate::paths::Slot;
use crate::{Engine, Fault};

/// The operands of a template, and which of them it has used: insns must not share RTL, so a second use
/// gets a copy.
struct Filling<'a> {
    operands: &'a [Rtx],
    /// A bit for each. `None` lets uses share.
    used: Option<u64>,
}

type Parts = SmallVec<[Rtx; 8]>;

/// What kind of insn a template is, as far as the template alone shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Insn,
    Jump,
    Call,
    /// An operand stands for the whole of it.
    Open,
}

fn first_fields(pool: &Pool, template: ExprId, code: Code) -> Option<[&Expr; 2]> {
    let &[Field::Expr(first), Field::Expr(second), ..] = pool[template].fields_of(code)? else { return None };
    Some([&pool[first], &pool[second]])
}

fn kind(pool: &Pool, template: ExprId) -> Kind {
    let is = |expr: &Expr, code| expr.fields_of(code).is_some();
    match (&pool[template], first_fields(pool, template, Code::SET)) {
        (Expr::Match(_) | Expr::Dup(_), _) => Kind::Open,
        (_, Some([destination, _])) if is(destination, Code::PC) => Kind::Jump,
        (_, Some([_, source])) if is(source, Code::CALL) => Kind::Call,
        (Expr::Rtx { code: Code::CALL, .. }, _) => Kind::Call,
        (Expr::Rtx { code: Code::RETURN | Code::SIMPLE_RETURN | Code::EH_RETURN, .. }, _) => Kind::Jump,
        (Expr::Rtx { code: Code::PARALLEL, .. }, _) => pool
            .children(template)
            .map(|part| kind(pool, part))
            .filter(|&kind| kind != Kind::Open)
            .max()
            .unwrap_or(Kind::Insn),
        _ => Kind::Insn,
    }
}

/// A template, with what to do with its RTL.
pub(super) struct Template {
    expr: ExprId,
    lets_uses_share: bool,
    emit: Helper,
    needs_barrier: bool,
}

impl Template {
    /// One that is only filled.
    pub fn whole(expr: ExprId, lets_uses_share: bool) -> Self {
        Self { expr, lets_uses_share, emit: Helper::EmitAny, needs_barrier: false }
    }

    pub fn insn(pool: &Pool, expr: ExprId, is_followed: bool) -> Self {
        let emit = match kind(pool, expr) {
            Kind::Insn => Helper::EmitInsn,
            Kind::Jump => Helper::EmitJump,
            Kind::Call => Helper::EmitCall,
            Kind::Open => Helper::EmitAny,
        };
        let jumps_away = first_fields(pool, expr, Code::SET)
            .is_some_and(|[_, to]| to.fields_of(Code::LABEL_REF).is_some());
        let needs_barrier = is_followed && (jumps_away || matches!(emit, Helper::EmitAny));
        Self { expr, lets_uses_share: false, emit, needs_barrier }
    }
}

impl Engine {
    /// Emits an insn for each template.
    pub(super) fn emit_templates(&mut self, templates: &[Template], operands: &[Rtx]) -> Result<(), Fault> {
        let (md, mut filling) = (self.port.md.clone(), Filling { operands, used: Some(0) });
        for template in templates {
            let pattern = self.fill(&md.pool, template.expr, &mut filling)?;
            self.call(template.emit, &[pattern.word(), template.needs_barrier.into()])?;
        }
        Ok(())
    }

    pub(super) fn fill_whole(&mut self, template: &Template, operands: &[Rtx]) -> Result<Rtx, Fault> {
        let filling = &mut Filling { operands, used: (!template.lets_uses_share).then_some(0) };
        self.fill(&self.port.md.clone().pool, template.expr, filling)
    }

    fn fill(&mut self, pool: &Pool, template: ExprId, filling: &mut Filling) -> Result<Rtx, Fault> {
        let (kind, number, mode, parts) = match pool[template] {
            Expr::Rtx { code, mode, ref fields } => return self.fill_rtx(pool, code, mode, fields, filling),
            Expr::Match(Match { kind: MatchKind::Scratch, mode, .. }) => {
                return Ok(self.rtl.alloc(Code::SCRATCH, mode));
            }
            Expr::Match(Match { kind, number, mode, parts, .. }) => (kind, number, Some(mode), parts),
            Expr::Dup(Dup { kind, number, mode, parts }) => {
                (kind, number, Some(mode).filter(|&mode| mode != Mode::VOID), parts)
            }
        };
        let unset = || Fault::Invalid {
            what: format!("a template uses operand {number}, which is not set"),
            place: String::new(),
        };
        let operand =
            filling.operands.get(usize::from(number)).copied().filter(|x| !x.is_null()).ok_or_else(unset)?;
        let operand = self.rtx_argument(operand.address())?;
        match (kind, &mut filling.used) {
            (MatchKind::Operator, _) => {
                let (code, parts) = (self.rtl.code(operand), self.fill_all(pool, parts, filling)?);
                if self.rtl.format(operand).len() != parts.len() {
                    return Err(Fault::Invalid {
                        what: format!("operand {number} is not such an operator"),
                        place: String::new(),
                    });
                }
                Ok(self.rtl.node(code, mode.unwrap_or(self.rtl.mode(operand)), &parts))
            }
            (MatchKind::Operand, Some(used)) if *used >> number & 1 != 0 => {
                self.call(Helper::CopyRtx, &[operand.word()]).map(Rtx::from_address)
            }
            (MatchKind::Operand, Some(used)) => {
                *used |= 1 << number;
                Ok(operand)
            }
            _ => Ok(operand),
        }
    }

    fn fill_all(&mut self, pool: &Pool, templates: ListId, filling: &mut Filling) -> Result<Parts, Fault> {
        pool[templates].iter().map(|&template| self.fill(pool, template, filling)).collect()
    }

    fn fill_rtx(
        &mut self,
        pool: &Pool,
        code: Code,
        mode: Mode,
        fields: &[Field],
        filling: &mut Filling,
    ) -> Result<Rtx, Fault> {
        match (code, fields) {
            (Code::PC | Code::RETURN | Code::SIMPLE_RETURN, _) => return Ok(self.rtl.node(code, mode, &[])),
            (Code::CONST_INT, &[Field::Int(value)]) => return Ok(self.rtl.const_int(value)),
            (Code::CONST_DOUBLE, []) => return Ok(self.rtl.const_double(mode, Real::from_f64(0.0))),
            (Code::REG, &[Field::Int(regno)]) => return Ok(self.rtl.reg(mode, regno as u32)),
            (Code::SYMBOL_REF, &[Field::Text(name)]) => return Ok(self.rtl.symbol_ref(mode, &pool[name], 0)),
            (Code::CONST_VECTOR, &[Field::Vector(list)]) => {
                let elements = self.fill_all(pool, list, filling)?;
                return Ok(self.rtl.const_vector(mode, &elements));
            }
            (Code::SUBREG, &[Field::Expr(inner), Field::Int(byte)]) => {
                let inner = self.fill(pool, inner, filling)?;
                self.call(Helper::CheckSubreg, &[mode.word(), inner.word(), byte as u64])?;
                return Ok(self.rtl.subreg(mode, inner, Poly(byte, 0)));
            }
            _ => {}
        }
        let x = self.rtl.alloc(code, if code == Code::SET { Mode::VOID } else { mode });
        for (index, field) in fields.iter().enumerate() {
            let word = match *field {
                Field::Expr(child) => self.fill(pool, child, filling)?.address(),
                Field::Vector(list) => {
                    let (elements, vector) = (&pool[list], Rtx(self.rtl.alloc_words(1 + pool[list].len())));
                    self.rtl.words_mut()[vector.word_index()] = elements.len() as u64;
                    for (index, &element) in elements.iter().enumerate() {
                        let element = self.fill(pool, element, filling)?;
                        Slot::of_field(vector, index).set(&mut self.rtl, element);
                    }
                    vector.address()
                }
                Field::Int(value) => (value as u32).into(),
                Field::Text(text) => self.rtl.intern(&pool[text]).0.into(),
                Field::Missing => 0,
            };
            self.rtl.set_field(x, index, word);
        }
        Ok(x)
    }
}
