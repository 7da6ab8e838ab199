//! Which generated insns a program could well lead to.

use std::path::Path;

use insnfuzz_backend::Engine;
use insnfuzz_backend::runtime::Body;
use insnfuzz_rtl::{Answer, Arena, Code, ModeClass, Query, Rtx, Stage};

/// A pass of its own gives insns on a stack of registers a form that their constraints do not tell.
const IS_RESERVED: &str = "{
#ifdef STACK_REGS
  if (regno >= FIRST_STACK_REG && regno <= LAST_STACK_REG)
    return true;
#endif
  return fixed_regs[regno];
}";

pub struct Plausibility {
    /// By hard register: whether the allocator never gives it to a pseudo.
    is_reserved: Vec<bool>,
}

impl Plausibility {
    pub fn new(engine: &mut Engine) -> Plausibility {
        let test = engine.port.cxx.fragment(
            "bool (unsigned regno)",
            Body::Block,
            IS_RESERVED,
            Path::new("<hunt>"),
            1,
        );
        let hard = 0..engine.rtl.registers().first_pseudo;
        let is_reserved = |regno: u32| {
            engine.begin_query();
            engine.run(test, &[regno.into()]).is_ok_and(|result| result != 0)
        };
        Plausibility { is_reserved: hard.map(is_reserved).collect() }
    }

    /// The engine's answer, if the operands are free registers, numbers, and memory at a sum of those. Symbols and
    /// labels come in forms that only a port's own expanders know, and generated C covers them.
    pub fn check(&self, engine: &mut Engine, query: Query) -> Option<Answer> {
        let answer = engine.answer(&Query { stage: Stage::Constrain, ..query });
        let (arena, operands) = (&engine.rtl, answer.matched().map_or(&[][..], |matched| &matched.operands));
        let is_plausible =
            operands.iter().all(|&operand| operand.is_null() || self.is_operand(arena, operand));
        (is_plausible && !is_symbolic(arena, arena.pattern(query.insn))).then_some(answer)
    }

    /// Before reload, passes keep hard registers out of all but moves. So those that are free become pseudos.
    pub fn with_pseudos(&self, arena: &mut Arena, x: Rtx) -> Rtx {
        match arena.regno(x) {
            Some(regno) if regno < arena.registers().first_pseudo && self.is_free(arena, x) => {
                arena.reg(arena.mode(x), arena.registers().first_real_pseudo() + regno)
            }
            _ => arena.map_children(x, |arena, child| self.with_pseudos(arena, child)),
        }
    }

    fn is_operand(&self, arena: &Arena, x: Rtx) -> bool {
        match arena.code(x) {
            Code::REG => arena.modes().class(arena.mode(x)) == ModeClass::Cc || self.is_free(arena, x),
            Code::MEM => self.is_address(arena, arena.xexp(x, 0)) && arena.int(arena.xexp(x, 0)).is_none(),
            Code::SUBREG if arena.code(arena.xexp(x, 0)) == Code::MEM => false,
            // It stands for a value, such as "undefined".
            Code::UNSPEC => true,
            _ => arena.children(x).all(|child| self.is_operand(arena, child)),
        }
    }

    fn is_free(&self, arena: &Arena, x: Rtx) -> bool {
        let (first, count) = (arena.regno(x).unwrap_or(0) as usize, arena.nregs(x).unwrap_or(1) as usize);
        !self.is_reserved.iter().skip(first).take(count).any(|&is_reserved| is_reserved)
    }

    fn is_address(&self, arena: &Arena, x: Rtx) -> bool {
        let registers = arena.registers();
        match arena.code(x) {
            Code::REG => {
                arena.mode(x) == registers.pointer_mode
                    && (self.is_free(arena, x) || arena.regno(x) == Some(registers.stack_pointer))
            }
            Code::CONST_INT | Code::SCRATCH => true,
            Code::PLUS | Code::MULT => arena.children(x).all(|part| self.is_address(arena, part)),
            _ => false,
        }
    }
}

fn is_symbolic(arena: &Arena, x: Rtx) -> bool {
    use Code as C;
    matches!(
        arena.code(x),
        C::SYMBOL_REF
            | C::LABEL_REF
            | C::CONST
            | C::HIGH
            | C::LO_SUM
            | C::CALL
            | C::RETURN
            | C::SIMPLE_RETURN
    ) || arena.children(x).any(|child| is_symbolic(arena, child))
}
