//! Instances of one pattern: a recipe for each operand, put into the pattern's template.

use super::dice::{Dice, Stream};
use super::operand::{Builder, Form, Recipe};
use super::palette::{Palette, is_operation};
use super::pools::{Place, Pool, Pools};
use super::probe::{self, Goal};
use insnfuzz_backend::{Alternative, Engine, Letter, PredicateId};
use insnfuzz_md::{Description, Dup, Expr, ExprId, Field, ListId, Match, MatchKind, Operands};
use insnfuzz_rtl::{Code, Flags, Icode, Mode, Phase, Rtx};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::rc::Rc;

type Nodes = SmallVec<[Rtx; 8]>;

/// The choices that make one instance of a pattern.
#[derive(Clone, Debug, Default)]
pub struct Instance {
    /// By operand number. An operator's has its code and mode, a parallel's the seed of its further elements.
    pub operands: SmallVec<[Recipe; 12]>,
    /// For the registers and comparisons to which the template gives no mode: the condition codes, as a rule.
    pub open_mode: Mode,
    pub is_sibling_call: bool,
}

enum Source {
    Pool(Rc<Pool>),
    /// A matching constraint.
    SameAs(usize),
}

enum Role {
    Value {
        mode: Mode,
        before_reload: Rc<Pool>,
        by_alternative: Vec<Source>,
    },
    Operator {
        codes: Vec<Code>,
        modes: Vec<Mode>,
        /// For the operands that the template leaves to the predicate.
        constants: Vec<i64>,
    },
    /// A parallel, the inside of a `label_ref`, or a number that the pattern skips.
    Seed,
}

pub struct Plan {
    pub goal: Goal,
    pub alternatives: usize,
    body: ExprId,
    roles: Vec<Role>,
    /// The choices for [`Instance::open_mode`].
    open_modes: Vec<Mode>,
}

impl Plan {
    pub fn new(
        engine: &mut Engine,
        md: &Description,
        palette: &Palette,
        pools: &mut Pools,
        goal: Goal,
    ) -> Plan {
        let body = goal.body(md);
        let operands = Operands::of(&md.pool, body);
        let alternatives = operands.alternatives.max(1);
        let (mut matches, mut own_modes, mut open_modes) = (Vec::new(), vec![Mode::VOID], Vec::new());
        md.pool.walk(body, &mut |expr| {
            own_modes.push(expr.mode());
            if let Some(&[Field::Int(regno)]) =
                expr.fields_of(Code::REG).filter(|_| expr.mode() == Mode::VOID)
            {
                open_modes.extend(
                    palette
                        .modes
                        .iter()
                        .filter(|&&mode| palette.hard_registers(mode).contains(&(regno as u32))),
                );
            }
            if let Expr::Match(operand) = expr {
                matches.push(*operand);
            }
        });
        let mut roles: Vec<Role> = operands.operands.iter().map(|_| Role::Seed).collect();
        for Match { kind, number, mode, predicate, constraint, parts } in matches {
            let predicate = engine.port.predicate(&md.pool[predicate]);
            let place = |phase| Place { predicate, mode, phase };
            roles[usize::from(number)] = match kind {
                MatchKind::Parallel => Role::Seed,
                MatchKind::Operator => {
                    let codes = operator_codes(engine, predicate, md.pool[parts].len());
                    let has_more = codes
                        .iter()
                        .any(|&code| code != Code::MEM && palette.arity(code) > md.pool[parts].len());
                    let mut constants = Vec::new();
                    if let Some(id) = predicate.filter(|_| has_more) {
                        // It may leave the numbers to other predicates, so the small ones are tried too.
                        constants.extend(
                            engine.predicate_constants(id).into_iter().chain([0, 1, 2, 4, 8, 16, 32]),
                        );
                    }
                    Role::Operator {
                        codes,
                        modes: if mode == Mode::VOID { own_modes.clone() } else { vec![mode] },
                        constants,
                    }
                }
                MatchKind::Operand | MatchKind::Scratch => {
                    let before_reload = pools.of_predicate(engine, palette, place(Phase::BeforeReload));
                    let parsed = engine.alternatives(constraint).ok().filter(|parsed| !parsed.is_empty());
                    let source = |alternative: &Alternative| match alternative.letters[..] {
                        [Letter::Same(other), ..] if other < number => Source::SameAs(other.into()),
                        ref letters => Source::Pool(pools.of_constraint(
                            engine,
                            palette,
                            place(Phase::AfterReload),
                            letters,
                        )),
                    };
                    let by_alternative =
                        parsed.as_deref().unwrap_or(&[Alternative::default()]).iter().map(source).collect();
                    Role::Value { mode, before_reload, by_alternative }
                }
            };
        }
        Plan { goal, alternatives, body, roles, open_modes }
    }

    /// Operands that their predicates accept, and after reload the constraints of `alternative` too.
    pub fn roll(&self, dice: &mut Dice, phase: Phase, alternative: usize) -> Instance {
        let mut instance = Instance {
            operands: SmallVec::new(),
            open_mode: self.roll_open_mode(dice),
            is_sibling_call: dice.one_in(2),
        };
        for number in 0..self.roles.len() {
            let recipe = self.roll_operand(dice, phase, alternative, &instance, number, Pool::pick);
            instance.operands.push(recipe);
        }
        instance
    }

    pub fn roll_open_mode(&self, dice: &mut Dice) -> Mode {
        dice.try_pick(&self.open_modes).unwrap_or_default()
    }

    /// `instance` must have the operands before `number`.
    #[inline]
    pub fn roll_operand(
        &self,
        dice: &mut Dice,
        phase: Phase,
        alternative: usize,
        instance: &Instance,
        number: usize,
        draw: impl FnOnce(&Pool, &mut Dice) -> Recipe,
    ) -> Recipe {
        match &self.roles[number] {
            Role::Value { before_reload, .. } if phase == Phase::BeforeReload => draw(before_reload, dice),
            Role::Value { by_alternative, .. } => {
                match by_alternative.get(alternative).unwrap_or(&by_alternative[0]) {
                    Source::Pool(pool) => draw(pool, dice),
                    Source::SameAs(other) => self.adapted(instance.operands[*other], number),
                }
            }
            Role::Operator { codes, modes, constants } => {
                let code = dice.try_pick(codes).unwrap_or(Code::UNKNOWN);
                Recipe {
                    form: Form::Compound(code),
                    mode: dice.pick(modes),
                    value: dice.try_pick(constants).unwrap_or(0) as u64,
                }
            }
            Role::Seed => Recipe { form: Form::Constant, mode: Mode::VOID, value: dice.below(4096) as u64 },
        }
    }

    /// Another operand's recipe, in the mode of operand `number`.
    pub fn adapted(&self, recipe: Recipe, number: usize) -> Recipe {
        match self.roles[number] {
            Role::Value { mode, .. } if mode != Mode::VOID => Recipe { mode, ..recipe },
            _ => recipe,
        }
    }

    pub fn is_value(&self, number: usize) -> bool {
        matches!(self.roles[number], Role::Value { .. })
    }

    pub fn pattern(&self, builder: &mut Builder, md: &Description, instance: &Instance) -> Rtx {
        Filler { builder, md, body: self.body, roles: &self.roles, instance }
            .expression(self.body, Mode::VOID)
    }
}

/// The insn for a pattern.
pub fn wrap(builder: &mut Builder, pattern: Rtx, is_sibling_call: bool) -> Rtx {
    let insn = builder.arena.insn_for(pattern);
    if is_sibling_call && builder.arena.code(insn) == Code::CALL_INSN {
        builder.arena.set_flags(insn, Flags::JUMP);
    }
    insn
}

/// The unspecs that templates spell out in full, each in one mode. Some stand for a value, such as "undefined",
/// that predicates take as an operand.
pub fn closed_unspecs(builder: &mut Builder, md: &Description, enabled: &[Icode]) -> Vec<Rtx> {
    fn is_closed(md: &Description, id: ExprId) -> bool {
        matches!(md.pool[id], Expr::Rtx { .. }) && md.pool.children(id).all(|child| is_closed(md, child))
    }
    let mut found = BTreeMap::new();
    let mut pending: Vec<ExprId> = enabled.iter().map(|&icode| md.pattern(icode).body).collect();
    while let Some(id) = pending.pop() {
        match md.pool[id].fields_of(Code::UNSPEC) {
            Some(&[_, Field::Int(number)]) if is_closed(md, id) => drop(found.insert(number, id)),
            _ => pending.extend(md.pool.children(id)),
        }
    }
    let instance = &Instance::default();
    let build = |body| Filler { builder, md, body, roles: &[], instance }.expression(body, Mode::VOID);
    let mut unspecs: Vec<Rtx> = found.into_values().map(build).collect();
    // A port's C++ may give the registers inside another mode than its templates do.
    let (pointer_mode, arena) = (builder.arena.registers().pointer_mode, &mut *builder.arena);
    for unspec in unspecs.clone() {
        let widened = arena.map_children(unspec, |arena, x| {
            arena.regno(x).map_or(x, |regno| arena.reg(pointer_mode, regno))
        });
        unspecs.extend(Some(widened).filter(|&widened| widened != unspec));
    }
    unspecs
}

fn operator_codes(engine: &Engine, predicate: Option<PredicateId>, arity: usize) -> Vec<Code> {
    let all = engine.rtl.codes();
    let fits = |code: &Code, arity| match *code {
        Code::MEM => arity == 1,
        code => all.format(code).len() == arity && all.format(code).iter().all(|&letter| letter == b'e'),
    };
    let named = probe::named_codes(engine, predicate);
    let with = |arities: &[usize]| {
        named
            .iter()
            .copied()
            .filter(|code| arities.iter().any(|&arity| fits(code, arity)))
            .collect::<Vec<_>>()
    };
    // A template may name only the first operands.
    let named = Some(with(&[arity]))
        .filter(|exact| !exact.is_empty())
        .unwrap_or_else(|| with(&[arity + 1, arity + 2]));
    let operations = all.in_tree_order().iter().copied().filter(|&code| is_operation(all.class(code)));
    if named.is_empty() { operations.filter(|code| fits(code, arity)).collect() } else { named }
}

struct Filler<'a, 'b> {
    builder: &'a mut Builder<'b>,
    md: &'a Description,
    body: ExprId,
    roles: &'a [Role],
    instance: &'a Instance,
}

impl Filler<'_, '_> {
    /// `outer` is the mode of the expression around this one.
    fn expression(&mut self, id: ExprId, outer: Mode) -> Rtx {
        match &self.md.pool[id] {
            &Expr::Match(Match { kind, number, parts, .. }) => self.operand(kind, number, parts, outer),
            &Expr::Dup(Dup { kind: MatchKind::Operand, number, .. })
                if !matches!(self.roles.get(usize::from(number)), Some(Role::Value { .. })) =>
            {
                self.copy_of_operator(number, outer)
            }
            &Expr::Dup(Dup { kind, number, parts, .. }) => self.operand(kind, number, parts, outer),
            Expr::Rtx { code: code @ (Code::REG | Code::COMPARE), mode: Mode::VOID, fields } => {
                self.rtx(*code, self.instance.open_mode, fields)
            }
            Expr::Rtx { code, mode, fields } => self.rtx(*code, *mode, fields),
        }
    }

    /// A `match_dup` of a whole `match_operator` or `match_parallel`.
    fn copy_of_operator(&mut self, number: u8, outer: Mode) -> Rtx {
        let mut original = None;
        self.md.pool.walk(self.body, &mut |expr| match *expr {
            Expr::Match(operand) if operand.number == number => original = Some(operand),
            _ => {}
        });
        original.map_or(Rtx::ZERO, |Match { kind, parts, .. }| self.operand(kind, number, parts, outer))
    }

    fn list(&mut self, list: ListId, outer: Mode) -> Nodes {
        self.md.pool[list].iter().map(|&id| self.expression(id, outer)).collect()
    }

    fn recipe(&self, number: u8) -> Recipe {
        self.instance.operands.get(usize::from(number)).copied().unwrap_or(Recipe::integer(0))
    }

    #[inline]
    fn operand(&mut self, kind: MatchKind, number: u8, parts: ListId, outer: Mode) -> Rtx {
        let recipe = self.recipe(number);
        match (kind, recipe.form) {
            (MatchKind::Operator, Form::Compound(Code::MEM)) => {
                let address = self.list(parts, recipe.mode).first().copied().unwrap_or(Rtx::ZERO);
                self.builder.arena.mem(recipe.mode, address)
            }
            (MatchKind::Operator, Form::Compound(code)) => {
                let mut operands = self.list(parts, recipe.mode);
                while operands.len() < self.builder.palette.arity(code) {
                    operands.push(self.builder.arena.const_int(recipe.value as i64));
                }
                let fits = self.builder.palette.arity(code) == operands.len() && code != Code::UNKNOWN;
                if fits { self.builder.arena.node(code, recipe.mode, &operands) } else { Rtx::ZERO }
            }
            (MatchKind::Parallel, _) => {
                let mut elements = self.list(parts, Mode::VOID);
                if let Some(first) = elements.first().and_then(|&first| self.builder.arena.int(first)) {
                    let length = self.builder.arena.modes().info(outer).nunits.0.max(1) as usize;
                    let bytes = Stream::new(recipe.value).bytes::<8>();
                    let dice = &mut Dice::new(&bytes);
                    // A first element that was drawn on its own is seldom the number of a lane.
                    if dice.one_in(2) {
                        elements.clear();
                    }
                    let lanes =
                        self.builder.lanes(dice, length, Some(first).filter(|_| !elements.is_empty()));
                    elements.extend(lanes.into_iter().skip(elements.len()));
                }
                self.builder.arena.parallel(Mode::VOID, &elements)
            }
            _ => self.builder.build(recipe),
        }
    }

    fn rtx(&mut self, code: Code, mode: Mode, fields: &[Field]) -> Rtx {
        match (code, fields) {
            (Code::CONST_INT, &[Field::Int(value)]) => self.builder.arena.const_int(value),
            (Code::REG, &[Field::Int(regno)]) => self.builder.arena.reg(mode, regno as u32),
            (Code::CONST_DOUBLE, _) => self.builder.arena.small_constant(mode, 0),
            (Code::PC | Code::RETURN | Code::SIMPLE_RETURN, _) => self.builder.arena.node(code, mode, &[]),
            (Code::LABEL_REF, _) => {
                let label = self.builder.label(&mut Dice::new(&[]));
                self.builder.arena.label_ref(mode, label)
            }
            (Code::CONST_VECTOR, &[Field::Vector(list)]) if !self.md.pool[list].is_empty() => {
                let elements = self.list(list, mode);
                self.builder.arena.const_vector(mode, &elements)
            }
            _ => {
                let x = self.builder.arena.alloc(code, mode);
                // Only the last field of a code that templates use can be a `0`, which they leave out.
                for (index, field) in fields.iter().enumerate() {
                    let word = match *field {
                        Field::Expr(id) => self.expression(id, mode).address(),
                        Field::Vector(list) => {
                            let elements = self.list(list, mode);
                            self.builder.arena.rtvec(&elements).0.into()
                        }
                        Field::Int(value) => (value as u32).into(),
                        Field::Text(text) => self.builder.arena.intern(&self.md.pool[text]).0.into(),
                        Field::Missing => Rtx::ZERO.address(),
                    };
                    self.builder.arena.set_field(x, index, word);
                }
                x
            }
        }
    }
}
