//! Which generated insns a program could well lead to.

use insnfuzz_rtl::{Arena, Code, Rtx};

/// Its operands are registers, numbers and memory at a sum of those. Symbols and labels come in forms that only a
/// port's own expanders know, and generated C covers them.
pub fn is_plausible(arena: &Arena, x: Rtx) -> bool {
    match arena.code(x) {
        Code::SYMBOL_REF | Code::LABEL_REF | Code::CONST | Code::HIGH | Code::LO_SUM | Code::CALL => false,
        Code::MEM => is_plain_address(arena, arena.xexp(x, 0)) && arena.int(arena.xexp(x, 0)).is_none(),
        Code::SUBREG if arena.code(arena.xexp(x, 0)) == Code::MEM => false,
        _ => arena.children(x).all(|child| is_plausible(arena, child)),
    }
}

fn is_plain_address(arena: &Arena, x: Rtx) -> bool {
    match arena.code(x) {
        Code::REG => arena.mode(x) == arena.registers().pointer_mode,
        Code::CONST_INT | Code::SCRATCH => true,
        Code::PLUS | Code::MULT => arena.children(x).all(|part| is_plain_address(arena, part)),
        _ => false,
    }
}
