//! Simpler variants of an insn. Whoever has a failing insn tries them, and starts again from the first that fails too.

use insnfuzz_rtl::{Arena, Code, Mode, Rtx};

/// Above this, an insn is hardly worth reading and its variants would fill a batch.
const MAX_NODES: usize = 400;

/// Patterns that are strictly simpler than `pattern`, the simplest first, so shrinking comes to an end.
pub fn simpler_patterns(arena: &mut Arena, pattern: Rtx) -> Vec<Rtx> {
    let mut nodes = Vec::new();
    arena.preorder(pattern, &mut nodes);
    if nodes.len() > MAX_NODES {
        return Vec::new();
    }
    let mut variants = Vec::new();
    for (position, &node) in nodes.iter().enumerate() {
        for simpler in replacements(arena, node, &nodes) {
            variants.push(arena.replace_at(pattern, position, simpler));
        }
    }
    let limit = weight(arena, pattern);
    variants.retain(|&variant| weight(arena, variant) < limit);
    variants.sort_by_cached_key(|&variant| weight(arena, variant));
    variants
}

fn replacements(arena: &mut Arena, x: Rtx, all: &[Rtx]) -> Vec<Rtx> {
    let (code, mode) = (arena.code(x), arena.mode(x));
    if let Some(value) = arena.int(x) {
        let without_lowest_bit = value & value.wrapping_sub(1);
        let nearer = [0, 1, -1, value / 2, without_lowest_bit, value - value.signum()];
        return nearer.map(|value| arena.const_int(value)).to_vec();
    }
    if code == Code::PARALLEL {
        let parts: Vec<Rtx> = arena.elements(x, 0).collect();
        let is_list_of_statements = parts.iter().all(|&part| arena.int(part).is_none());
        let without = |index: usize| match [&parts[..index], &parts[index + 1..]].concat()[..] {
            [only] => only,
            ref rest => arena.parallel(mode, rest),
        };
        return (0..parts.len()).filter(|_| is_list_of_statements && parts.len() > 1).map(without).collect();
    }
    // Taking a symbolic constant apart would make RTL that GCC never sees.
    if mode == Mode::VOID || is_constant(arena, x) {
        return Vec::new();
    }
    // The insn's own registers are known to suit its phase.
    let mut simpler: Vec<Rtx> = arena.children(x).filter(|&child| arena.mode(child) == mode).collect();
    let regnos: Vec<u32> = all.iter().filter_map(|&node| arena.regno(node)).take(4).collect();
    simpler.extend(regnos.into_iter().filter(|_| mode != Mode::BLK).map(|regno| arena.reg(mode, regno)));
    if code == Code::MEM {
        simpler.push(arena.mem(mode, arena.xexp(x, 0)));
    }
    simpler
}

fn is_constant(arena: &Arena, x: Rtx) -> bool {
    !matches!(arena.code(x), Code::REG | Code::MEM | Code::SCRATCH)
        && arena.children(x).all(|child| is_constant(arena, child))
}

/// Nodes count most, then annotations, then the digits of numbers.
fn weight(arena: &Arena, x: Rtx) -> u64 {
    let own = match arena.int(x) {
        Some(value) => {
            u64::from(64 - value.unsigned_abs().leading_zeros() + value.unsigned_abs().count_ones())
        }
        None if arena.code(x) == Code::REG => u64::from(arena.field(x, 1) != 0),
        None => 200 + u64::from(arena.mem_attrs(x).is_some()),
    };
    1000 + own + arena.children(x).map(|child| weight(arena, child)).sum::<u64>()
}
