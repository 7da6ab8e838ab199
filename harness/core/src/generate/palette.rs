//! The modes, codes and registers that a port uses under one set of flags.

use super::dice::Dice;
use super::probe;
use insnfuzz_backend::Engine;
use insnfuzz_md::{Description, Expr};
use insnfuzz_rtl::{Code, CodeClass, Icode, Mode, ModeClass, Modes, Phase, Rtx};
use std::cell::OnceCell;
use std::collections::BTreeSet;

/// Ports number some unspecs by adding to the last named one.
const UNNAMED_UNSPECS: i32 = 8;
/// A vector mode that the flags switch off has a nonsensical length.
const MAX_LANES: i64 = 4096;

pub struct Palette {
    /// Those of the enabled patterns, and the condition codes. Never empty.
    pub modes: Vec<Mode>,
    /// Never empty.
    pub scalar_modes: Vec<Mode>,
    /// The arithmetic and comparison codes of the enabled patterns.
    pub operations: Vec<Code>,
    /// The hard registers that can be an address.
    pub base_registers: Vec<u32>,
    /// The numbers that an unspec around a symbol can have, with the likely ones repeated.
    pub unspecs: Vec<i32>,
    /// Nodes that the arena keeps.
    pub closed_unspecs: Vec<Rtx>,
    pub has_wide_ints: bool,
    pub has_scalable_modes: bool,
    /// By mode.
    hard_registers: Vec<Vec<u32>>,
    /// By mode.
    related_modes: Vec<OnceCell<Vec<Mode>>>,
    /// By code: its arity, and the operations that could stand in its place.
    codes: Vec<(usize, Vec<Code>)>,
}

/// Whether the code computes a value from its operands, all of which are expressions.
pub fn is_operation(class: CodeClass) -> bool {
    use CodeClass::*;
    matches!(class, Compare | CommutativeCompare | Binary | Commutative | Unary | Ternary | Bitfield)
}

impl Palette {
    pub fn new(engine: &mut Engine, md: &Description, enabled: &[Icode]) -> Palette {
        let (codes, all_modes) = (engine.rtl.codes().clone(), engine.rtl.modes().clone());
        let pointer_mode = engine.rtl.registers().pointer_mode;
        let (mut used_modes, mut used_codes) = (vec![false; all_modes.len()], BTreeSet::new());
        used_modes[pointer_mode.index()] = true;
        for &icode in enabled {
            md.pool.walk(md.pattern(icode).body, &mut |expr| {
                used_modes[expr.mode().index()] = true;
                if let Expr::Rtx { code, .. } = *expr {
                    used_codes.insert(code);
                }
            });
        }
        let is_usable = |&mode: &Mode| {
            let info = all_modes.info(mode);
            (used_modes[mode.index()] || info.class == ModeClass::Cc)
                && info.size.0 > 0
                && (1..=MAX_LANES).contains(&info.nunits.0)
        };
        let modes: Vec<Mode> = all_modes.iter().map(|(mode, _)| mode).filter(is_usable).collect();

        let mut hard_registers = vec![Vec::new(); all_modes.len()];
        for &mode in &modes {
            hard_registers[mode.index()] = probe::registers_for(engine, mode);
        }
        let mut base_registers = hard_registers[pointer_mode.index()].clone();
        let mark = engine.rtl.mark();
        base_registers.retain(|&regno| {
            let register = engine.rtl.reg(pointer_mode, regno);
            probe::predicate_accepts(
                engine,
                engine.port.predicate("address_operand"),
                register,
                pointer_mode,
                Phase::AfterReload,
            )
        });
        engine.rtl.release(mark);

        let all_operations =
            || codes.in_tree_order().iter().copied().filter(|&code| is_operation(codes.class(code)));
        let describe = |code: Code| {
            let is_like = |other: &Code| {
                is_operation(codes.class(code))
                    && codes.format(code) == codes.format(*other)
                    && codes.class(code).is_comparison() == codes.class(*other).is_comparison()
                    && (used_codes.contains(other) || codes.class(code).is_comparison())
                    && has_free_operands(*other)
            };
            (codes.format(code).len(), all_operations().filter(is_like).collect())
        };
        Palette {
            scalar_modes: modes.iter().copied().filter(|&mode| !all_modes.class(mode).is_vector()).collect(),
            operations: all_operations()
                .filter(|&code| used_codes.contains(&code) && has_free_operands(code))
                .collect(),
            base_registers,
            unspecs: address_unspecs(engine),
            closed_unspecs: Vec::new(),
            has_wide_ints: engine.supports_wide_int(),
            has_scalable_modes: modes.iter().any(|&mode| all_modes.info(mode).size.constant().is_none()),
            hard_registers,
            related_modes: vec![OnceCell::new(); all_modes.len()],
            codes: (0..=u8::MAX).take(codes.table().len()).map(Code).map(describe).collect(),
            modes,
        }
    }

    /// Empty if no register can hold the mode.
    pub fn hard_registers(&self, mode: Mode) -> &[u32] {
        &self.hard_registers[mode.index()]
    }

    pub fn arity(&self, code: Code) -> usize {
        self.codes[code.index()].0
    }

    /// Empty unless `code` is an operation.
    pub fn codes_like(&self, code: Code) -> &[Code] {
        &self.codes[code.index()].1
    }

    /// Another mode that could be taken for `mode`: one of its size, its class or its elements.
    pub fn related_mode(&self, dice: &mut Dice, modes: &Modes, mode: Mode) -> Mode {
        let related = self.related_modes[mode.index()].get_or_init(|| {
            let info = modes.info(mode);
            let is_related = |&other: &Mode| {
                let theirs = modes.info(other);
                let is_alike = match info.class.is_vector() {
                    true => theirs.inner == info.inner || theirs.size == info.size,
                    false => {
                        theirs.class == info.class
                            || theirs.size == info.size && theirs.class != ModeClass::Cc
                    }
                };
                other != mode && is_alike
            };
            self.modes.iter().copied().filter(is_related).collect()
        });
        dice.try_pick(related).unwrap_or(self.modes[0])
    }
}

/// Whether any operands make sense. A `vec_select` needs a `parallel`.
fn has_free_operands(code: Code) -> bool {
    code != Code::VEC_SELECT
}

/// A port takes for granted that an unspec in an address is one that it made itself. So the numbers on which it
/// aborts are left out, and those that it accepts in some address count many times.
fn address_unspecs(engine: &mut Engine) -> Vec<i32> {
    let Some(predicate) = engine.port.predicate("address_operand") else { return Vec::new() };
    let (mode, pseudo) = (engine.rtl.registers().pointer_mode, engine.rtl.registers().first_real_pseudo());
    let named = (0..).take_while(|&number| engine.names.unspecs.name(number).is_some()).count();
    let (mark, mut numbers) = (engine.rtl.mark(), Vec::new());
    for number in 0..named as i32 + UNNAMED_UNSPECS {
        let arena = &mut engine.rtl;
        let (symbol, base) = (arena.symbol_ref(mode, "a", 0), arena.reg(mode, pseudo));
        let unspec = arena.unspec(Code::UNSPEC, mode, &[symbol], number);
        let constant = arena.node(Code::CONST, mode, &[unspec]);
        let [sum, low_part] =
            [Code::PLUS, Code::LO_SUM].map(|code| arena.node(code, mode, &[base, constant]));
        let test = |address| engine.test_predicate(predicate, address, mode, Phase::BeforeReload);
        if let Ok(verdicts) = [constant, sum, low_part].into_iter().map(test).collect::<Result<Vec<_>, _>>() {
            numbers.extend(std::iter::repeat_n(
                number,
                if verdicts.contains(&true) { 1 + named / 8 } else { 1 },
            ));
        }
    }
    engine.rtl.release(mark);
    numbers
}
