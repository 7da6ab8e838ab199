//! Other integers for an insn's operands.
//!
//! A condition often ties counts, widths and masks together, and the generator is content with the first that it admits,
//! which may be out of any range where the insn means something.

use insnfuzz_backend::Engine;
use insnfuzz_harness::generate::Dice;
use insnfuzz_md::{Description, Expr, ExprId};
use insnfuzz_meaning::low_bits;
use insnfuzz_rtl::{Arena, Icode, Phase, Rtx, field};

const TRIES: usize = 48;

/// Gives the operands that are integers small numbers and masks made of those, if the pattern still takes the insn.
pub fn vary_constants(engine: &mut Engine, dice: &mut Dice, insn: Rtx, phase: Phase, icode: Icode) {
    let (md, old) = (engine.port.md.clone(), engine.rtl.pattern(insn));
    for _ in 0..TRIES {
        let mut chosen = Vec::new();
        let new = varied(&md, &mut engine.rtl, dice, (md.pattern(icode).body, old), &mut chosen);
        engine.rtl.set_field(insn, field::PATTERN, new.address());
        if chosen.is_empty() || matches!(engine.recog(insn, phase), Ok(Some(found)) if found.icode == icode) {
            return;
        }
    }
    engine.rtl.set_field(insn, field::PATTERN, old.address());
}

/// `chosen` has the new values by operand number.
fn varied(
    md: &Description,
    arena: &mut Arena,
    dice: &mut Dice,
    (template, x): (ExprId, Rtx),
    chosen: &mut Vec<(u8, i64)>,
) -> Rtx {
    let value = match (&md.pool[template], arena.int(x)) {
        (Expr::Match(operand), Some(old)) => {
            let limit = dice.pick(&[33, 33, 64, 8]);
            let small = dice.below(limit) as u32;
            let other = dice.try_pick(chosen).map_or(0, |(_, other)| other as u32 % 64);
            let value = match dice.below(8) {
                _ if (0..64).contains(&old) && !dice.one_in(4) => small.into(),
                0 => old,
                1..=2 => small.into(),
                3..=5 => (low_bits(small) << other) as i64,
                6 => (low_bits(small) << dice.below(64)) as i64,
                _ => !(1 << small | 1 << dice.below(64)),
            };
            chosen.push((operand.number, value));
            value
        }
        (Expr::Dup(dup), Some(old)) => {
            chosen.iter().find(|(number, _)| *number == dup.number).map_or(old, |&(_, value)| value)
        }
        _ => {
            let mut templates = md.pool.children(template);
            return arena.map_children(x, |arena, part| {
                templates.next().map_or(part, |own| varied(md, arena, dice, (own, part), chosen))
            });
        }
    };
    arena.const_int(value)
}
