//! Fits the pseudos of any RTL to what a request may hold.

use insnfuzz_backend::Engine;
use insnfuzz_rtl::{Arena, Code, Outcome, Request, Rtx, Unsupported, field};
use smallvec::SmallVec;

use super::{Expansion, emit, parts, with_parts};

fn map_pseudos(arena: &mut Arena, x: Rtx, map: &mut impl FnMut(&mut Arena, Rtx, u32) -> Rtx) -> Rtx {
    match arena.regno(x) {
        Some(regno) if regno >= arena.registers().first_real_pseudo() => map(arena, x, regno),
        Some(_) => x,
        None if arena.code(x) == Code::CODE_LABEL => x,
        None => arena.map_children(x, |arena, child| map_pseudos(arena, child, map)),
    }
}

fn map_request(
    arena: &mut Arena,
    request: &Request,
    mut map: impl FnMut(&mut Arena, Rtx, u32) -> Rtx,
) -> Request {
    let parts = parts(arena, request).into_iter().map(|part| map_pseudos(arena, part, &mut map)).collect();
    with_parts(arena, request, parts)
}

fn with_number(arena: &mut Arena, pseudo: Rtx, regno: u32) -> Rtx {
    let copy = arena.unshared_reg(arena.mode(pseudo), regno);
    arena.set_flags(copy, arena.flags(pseudo));
    copy
}

/// GCC has one node for each pseudo, and compares pseudos by address.
pub fn share_pseudos(arena: &mut Arena, request: &Request) -> Request {
    let mut seen = SmallVec::<[Rtx; 16]>::new();
    map_request(arena, request, |arena, pseudo, _| {
        seen.iter().copied().find(|&earlier| arena.equal(earlier, pseudo)).unwrap_or_else(|| {
            seen.push(pseudo);
            pseudo
        })
    })
}

/// Gives a pseudo that is used in several modes a number for each, and shares its nodes.
pub fn with_distinct_pseudos(arena: &mut Arena, request: &Request) -> Request {
    /// A function may have made this many for itself, such as one for the address of the GOT.
    const RESERVED: u32 = 8;
    let (first, mut seen) =
        (arena.registers().first_real_pseudo() + RESERVED, SmallVec::<[(Rtx, Rtx); 16]>::new());
    map_request(arena, request, |arena, pseudo, _| {
        seen.iter().find(|(old, _)| arena.equal(*old, pseudo)).map(|&(_, new)| new).unwrap_or_else(|| {
            let new = with_number(arena, pseudo, first + seen.len() as u32);
            seen.push((pseudo, new));
            new
        })
    })
}

/// The request with its pseudos numbered from the first, and their old numbers. `None` if they are too many.
pub(crate) fn renumbered(arena: &mut Arena, request: &Request) -> Option<(Request, Vec<u32>)> {
    let (first, mut old) = (arena.registers().first_real_pseudo(), Vec::new());
    let request = map_request(arena, request, |arena, pseudo, regno| {
        let index = old.iter().position(|&known| known == regno).unwrap_or(old.len());
        if index == old.len() && index <= Request::GIVEN_PSEUDOS as usize {
            old.push(regno);
        }
        with_number(arena, pseudo, first + index as u32)
    });
    (old.len() <= Request::GIVEN_PSEUDOS as usize).then(|| (share_pseudos(arena, &request), old))
}

/// The engine's answer to a request with pseudos of any number. New ones are numbered from `next_pseudo`, which
/// is first moved past those of the request.
pub fn emit_renumbered(engine: &mut Engine, request: &Request, next_pseudo: &mut u32) -> Expansion {
    let Some((request, old)) = renumbered(&mut engine.rtl, request) else {
        let what = format!("more than {} pseudos in one request", Request::GIVEN_PSEUDOS);
        return Outcome::Unsupported(Box::new(Unsupported { what, place: String::new() })).into();
    };
    let answer = emit(engine, &request);
    let Outcome::Done(Some(sequence)) = &answer.outcome else { return answer };
    let arena = &mut engine.rtl;
    let first = arena.registers().first_real_pseudo();
    let first_new = old.iter().map(|regno| regno.saturating_add(1)).fold(first.max(*next_pseudo), u32::max);
    *next_pseudo = first_new;
    let mut restore = |arena: &mut Arena, pseudo, regno: u32| {
        let regno = match (regno - first).checked_sub(Request::GIVEN_PSEUDOS) {
            Some(made) => first_new.saturating_add(made),
            None => old.get((regno - first) as usize).copied().unwrap_or(regno),
        };
        *next_pseudo = (*next_pseudo).max(regno.saturating_add(1));
        with_number(arena, pseudo, regno)
    };
    for &insn in &sequence.insns {
        if arena.code(insn).is_real_insn() {
            let pattern = map_pseudos(arena, arena.pattern(insn), &mut restore);
            arena.set_field(insn, field::PATTERN, pattern.address());
        }
    }
    answer
}
