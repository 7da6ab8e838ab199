//! What the commands need to know about the insns of a function that was read.

use insnfuzz_backend::Engine;
use insnfuzz_rtl::{Answer, Arena, Code, Flags, Function, Outcome, Query, ReadInsn, Rtx, Unsupported};

/// Gives the engine the addresses of a whole function's insns, which some templates choose by.
pub fn lay_out(engine: &mut Engine, function: &Function) {
    let insns: Vec<_> = function.insns.iter().map(|read| read.insn).collect();
    // An insn that cannot be measured fails again when it is asked about, and the others then say that they
    // assumed their addresses.
    if engine.lay_out(&insns).is_err() {
        engine.forget_layout();
    }
}

/// The engine's answer about an insn that was read from a file.
pub fn answer(engine: &mut Engine, query: &Query) -> Answer {
    let answer = engine.answer(query);
    let arena = &engine.rtl;
    // A dump shows the uid of such a label, which means nothing in this function, and not its number.
    let is_nonlocal = |x| arena.code(x) == Code::LABEL_REF && arena.flags(x).contains(Flags::VOLATILE);
    let is_printed = answer.matched().is_some_and(|matched| matched.output.is_some());
    if is_printed && find_in_pattern(arena, query.insn, is_nonlocal).is_some() {
        return unsupported("the number of another function's label".into());
    }
    answer
}

pub(super) fn unsupported(what: String) -> Answer {
    Outcome::Unsupported(Box::new(Unsupported { what, place: String::new() })).into()
}

/// The insns that recog is for. GCC passes `use`, `clobber`, `asm` and debug insns by.
pub fn recognizable<'a>(arena: &'a Arena, function: &'a Function) -> impl Iterator<Item = &'a ReadInsn> {
    function.insns.iter().filter(|read| is_recognizable(arena, read.insn))
}

pub fn is_recognizable(arena: &Arena, insn: Rtx) -> bool {
    matches!(arena.code(insn), Code::INSN | Code::JUMP_INSN | Code::CALL_INSN) && {
        let pattern = arena.pattern(insn);
        !matches!(arena.code(pattern), Code::USE | Code::CLOBBER) && !is_asm(arena, pattern)
    }
}

fn is_asm(arena: &Arena, x: Rtx) -> bool {
    match arena.code(x) {
        Code::ASM_INPUT | Code::ASM_OPERANDS => true,
        Code::SET => arena.code(arena.xexp(x, 1)) == Code::ASM_OPERANDS,
        Code::PARALLEL => arena.elements(x, 0).next().is_some_and(|first| is_asm(arena, first)),
        _ => false,
    }
}

/// The first pseudo or virtual register in an insn's pattern. After reload there are none.
pub fn first_pseudo(arena: &Arena, insn: Rtx) -> Option<Rtx> {
    find_in_pattern(arena, insn, |x| {
        arena.regno(x).is_some_and(|regno| regno >= arena.registers().first_pseudo)
    })
}

fn find_in_pattern(arena: &Arena, insn: Rtx, is_wanted: impl Fn(Rtx) -> bool) -> Option<Rtx> {
    let mut nodes = Vec::new();
    arena.preorder(arena.pattern(insn), &mut nodes);
    nodes.into_iter().find(|&x| is_wanted(x))
}

/// Whether an address holds a pseudo that got the frame pointer's register. GCC then forgets that register's
/// alignment, and a dump does not say so.
pub fn reuses_frame_register(arena: &Arena, x: Rtx, is_address: bool) -> bool {
    match arena.regno(x) {
        Some(regno) => {
            is_address && arena.shared_reg(arena.mode(x), regno).is_some() && !arena.is_shared_reg(x)
        }
        None => arena
            .children(x)
            .any(|part| reuses_frame_register(arena, part, is_address || arena.code(x) == Code::MEM)),
    }
}
