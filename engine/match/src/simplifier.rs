//! Finds the rule that fits an operation, and runs its conditions.

use std::cell::{Cell, RefCell};
use std::fmt::Write;
use std::ops::Deref;
use std::path::Path;
use std::rc::Rc;

use insnfuzz_backend::runtime::{Body, Fragment};
use insnfuzz_backend::{Engine, Fault};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::decision::{Decision, End, Node, Test};
use crate::model::{Form, Helper, Model, Operation, Tree};
use crate::why::Misses;
use crate::{FILE, Operator, PredicateId, RuleId, Rules, Variant, Vocabulary};

/// How deep GCC simplifies the results of results, for each number of operands.
const MAX_ROUNDS: u8 = 11;
/// How deep one `match` may call others.
const MAX_MATCH_DEPTH: u32 = 64;

/// The rules of a tree, ready to be applied in one engine.
#[derive(Clone)]
pub struct Simplifier(Rc<Matcher>);

/// A rule whose pattern and conditions held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Applied {
    pub rule: RuleId,
    /// Of the result that was chosen, which is what dumps name.
    pub line: u32,
    /// 0 for the statement itself, and more for a part of another rule's result.
    pub depth: u32,
    /// False if its result could not be built after all.
    pub has_succeeded: bool,
}

pub struct Matcher {
    pub rules: Rc<Rules>,
    pub(crate) model: Model,
    pub(crate) version: u32,
    /// By the operator at the top, or by the predicate that they define.
    decisions: RefCell<FxHashMap<Operator, Rc<Decision>>>,
    /// By rule, and by which of its variables are functions.
    bodies: RefCell<FxHashMap<(RuleId, Vec<bool>), Fragment>>,
    predicates: RefCell<FxHashMap<PredicateId, Fragment>>,
    rounds: RefCell<[u8; 8]>,
    match_depth: Cell<u32>,
    /// In the order of a `-folding` dump.
    pub(crate) applied: RefCell<Vec<Applied>>,
    pub(crate) depth: Cell<u32>,
}

/// One way down a decision tree.
pub(crate) struct Walk<'a> {
    pub decision: &'a Decision,
    /// For a `simplify`; a `match` starts from the tree in slot 0.
    pub top: Option<&'a Operation>,
    pub slots: Vec<Tree>,
    /// New statements may be made.
    pub may_add: bool,
    pub misses: Option<Misses>,
}

/// What the end of a walk gives.
pub(crate) enum Found {
    Result(Form),
    /// Those of a `match`.
    Operands(SmallVec<[Tree; 3]>),
}

/// The leaf that a rule's conditions chose, with what its result needs.
pub(crate) struct Chosen {
    pub leaf: usize,
    pub captures: Vec<Tree>,
    pub values: Vec<u64>,
}

impl Deref for Simplifier {
    type Target = Matcher;

    fn deref(&self) -> &Matcher {
        &self.0
    }
}

impl Simplifier {
    /// The rules of the engine's tree.
    pub fn read_rules(engine: &Engine) -> Result<Rules, crate::ReadError> {
        let read = |path: &str| engine.port.cxx.text(path);
        let missing = || crate::ReadError { file: FILE.into(), line: 0, message: "it cannot be read".into() };
        Rules::read(&read(FILE).ok_or_else(missing)?, Rc::new(Vocabulary::read(&read)?))
    }

    /// The engine's port must not have expanded statements, and will not be able to.
    pub fn new(engine: &mut Engine, rules: Rc<Rules>) -> Result<Simplifier, Fault> {
        let matcher = Rc::new(Matcher {
            model: Model::new(engine, &rules)?,
            rules,
            version: engine.port.major_version,
            decisions: RefCell::default(),
            bodies: RefCell::default(),
            predicates: RefCell::default(),
            rounds: RefCell::default(),
            match_depth: Cell::new(0),
            applied: RefCell::default(),
            depth: Cell::new(0),
        });
        let callee = matcher.clone();
        engine.runtime.callback = Some(Rc::new(move |engine, words| {
            let Some(operands) = callee.holds(engine, PredicateId(words[0] as usize), Tree(words[1]))? else {
                return Ok(0);
            };
            for (index, operand) in (0..).zip(operands) {
                callee.model.call(engine, Helper::Store, &[words[2], index, operand.0])?;
            }
            Ok(1)
        }));
        Ok(Simplifier(matcher))
    }
}

impl Matcher {
    fn decision(&self, top: Operator) -> Rc<Decision> {
        let rules = &*self.rules;
        let make = || {
            Rc::new(match top {
                Operator::Predicate(id) => Decision::new(
                    rules,
                    rules.predicates[id.0].definitions.iter().flat_map(|&rule| rules.variants(rule)),
                ),
                _ => {
                    let candidates = rules.simplifications().filter(|&rule| rules.may_start_with(rule, top));
                    Decision::new(
                        rules,
                        candidates
                            .flat_map(|rule| rules.variants(rule))
                            .filter(|variant| variant.top() == Some(top)),
                    )
                }
            })
        };
        self.decisions.borrow_mut().entry(top).or_insert_with(make).clone()
    }

    /// Folds an operation on constants, or puts its operands in order. True if that changed it.
    pub(crate) fn prepare(&self, engine: &mut Engine, operation: Operation) -> Result<(Form, bool), Fault> {
        let address = self.model.store(engine, &operation)?;
        Ok(match self.model.call(engine, Helper::FoldConstants, &[address])? {
            0 if self.model.ask(engine, Helper::Canonicalize, &[address])? => {
                (Form::Operation(self.model.load(engine, address)?.unwrap_or(operation)), true)
            }
            0 => (Form::Operation(operation), false),
            constant => (Form::Value(Tree(constant)), true),
        })
    }

    /// The simplest form of an operation, and whether that is another.
    pub(crate) fn simplify(
        &self,
        engine: &mut Engine,
        operation: Operation,
        may_add: bool,
    ) -> Result<(Form, bool), Fault> {
        let (operation, has_changed) = match self.prepare(engine, operation)? {
            (Form::Operation(operation), has_changed) => (operation, has_changed),
            folded => return Ok(folded),
        };
        let (arity, decision) = (operation.operands.len(), self.decision(operation.operator));
        if self.rounds.borrow()[arity] == MAX_ROUNDS {
            return Ok((Form::Operation(operation), false));
        }
        self.rounds.borrow_mut()[arity] += 1;
        let mut walk = Walk {
            decision: &decision,
            top: Some(&operation),
            slots: vec![Tree::default()],
            may_add,
            misses: None,
        };
        let found = self.walk(engine, &mut walk, &decision.first, 0);
        self.rounds.borrow_mut()[arity] -= 1;
        Ok(match found? {
            Some(Found::Result(form)) => (form, true),
            _ => (Form::Operation(operation), has_changed),
        })
    }

    /// The operands that a predicate gives, if it holds.
    fn holds(
        &self,
        engine: &mut Engine,
        id: PredicateId,
        tree: Tree,
    ) -> Result<Option<SmallVec<[Tree; 3]>>, Fault> {
        let predicate = self.rules.predicates.get(id.0).ok_or_else(|| Fault::unsupported("a call back"))?;
        if predicate.definitions.is_empty() {
            let text = || format!("{} (t) ? true : false", predicate.name);
            let make = || {
                engine.port.cxx.fragment("bool (tree t)", Body::Expression, &text(), Path::new("<engine>"), 1)
            };
            let fragment = *self.predicates.borrow_mut().entry(id).or_insert_with(make);
            return Ok((engine.run(fragment, &[tree.0])? != 0).then(SmallVec::new));
        }
        if self.match_depth.get() == MAX_MATCH_DEPTH {
            return Err(Fault::unsupported(format!(
                "`match`es that call each other more than {MAX_MATCH_DEPTH} deep"
            )));
        }
        let decision = self.decision(Operator::Predicate(id));
        let mut walk =
            Walk { decision: &decision, top: None, slots: vec![tree], may_add: false, misses: None };
        self.match_depth.set(self.match_depth.get() + 1);
        let found = self.walk(engine, &mut walk, &decision.first, 0);
        self.match_depth.set(self.match_depth.get() - 1);
        Ok(if let Some(Found::Operands(operands)) = found? { Some(operands) } else { None })
    }

    /// Tries `nodes` in turn. `passed` tests lie behind them.
    pub(crate) fn walk(
        &self,
        engine: &mut Engine,
        walk: &mut Walk,
        nodes: &[Node],
        passed: usize,
    ) -> Result<Option<Found>, Fault> {
        for node in nodes {
            let count = walk.slots.len();
            let found = match node.test {
                Test::End(end) => self.finish(engine, walk, &walk.decision.ends[end])?,
                _ if self.passes(engine, walk, node)? => self.walk(engine, walk, &node.next, passed + 1)?,
                _ => self.note_miss(engine, walk, node, passed).map(|()| None)?,
            };
            if found.is_some() {
                return Ok(found);
            }
            walk.slots.truncate(count);
        }
        Ok(None)
    }

    /// An operation that fits adds its operands to the slots.
    fn passes(&self, engine: &mut Engine, walk: &mut Walk, node: &Node) -> Result<bool, Fault> {
        let (model, tree) = (&self.model, walk.slots[node.slot]);
        let fits = |operation: &Operation| matches!(node.test, Test::Operation { operator, arity, .. } if operation.operator == operator && operation.operands.len() == arity);
        let operands = match (node.test, walk.top) {
            (_, Some(top)) if node.slot == 0 => fits(top).then(|| top.operands.clone()),
            (Test::Anything | Test::End(_), _) => return Ok(true),
            (Test::Same { other, .. }, _) if walk.slots[other] == tree => return Ok(true),
            (Test::Same { other, by_value }, _) => {
                return model.ask(engine, Helper::IsSame, &[tree.0, walk.slots[other].0, by_value.into()]);
            }
            (Test::Predicate(id), _) => return Ok(self.holds(engine, id, tree)?.is_some()),
            (Test::Operation { operator: Operator::Predicate(id), arity, .. }, _) => {
                self.holds(engine, id, tree)?.filter(|operands| operands.len() == arity)
            }
            (Test::Operation { operator, arity: 0, .. }, _) => {
                let through_definition = match self.rules.vocabulary.name(operator) {
                    "CONSTRUCTOR" => true,
                    name => name == "ADDR_EXPR" && self.version >= 13,
                };
                let is_defined_so = through_definition
                    && model
                        .definition(engine, tree, false)?
                        .is_some_and(|definition| definition.operator == operator);
                return Ok(is_defined_so || model.code(engine, tree)? == operator);
            }
            (Test::Operation { is_condition, .. }, _) => model
                .definition(engine, tree, is_condition)?
                .filter(fits)
                .map(|definition| definition.operands),
        };
        Ok(operands.map(|operands| walk.slots.extend(operands)).is_some())
    }

    /// The pattern fits, so the conditions decide.
    fn finish(&self, engine: &mut Engine, walk: &mut Walk, end: &End) -> Result<Option<Found>, Fault> {
        let rule = self.rules.get(end.variant.rule);
        let Some(chosen) = self.choose(engine, walk, end)? else { return Ok(None) };
        match (&rule.defines, walk.top) {
            (Some((_, operands)), _) => {
                Ok(Some(Found::Operands(operands.iter().map(|&index| chosen.captures[index]).collect())))
            }
            (None, Some(top)) => Ok(self.apply(engine, walk, end, top.ty, chosen)?.map(Found::Result)),
            (None, None) => Ok(None),
        }
    }

    fn choose(&self, engine: &mut Engine, walk: &mut Walk, end: &End) -> Result<Option<Chosen>, Fault> {
        let body = &self.rules.get(end.variant.rule).body;
        let ty = match walk.top {
            Some(top) => top.ty,
            None => self.model.type_of(engine, walk.slots[0])?,
        };
        // One block holds the captures, the values, the operators, and the log with its length first.
        let mut frame: Vec<u64> =
            end.slots.iter().map(|slot| slot.map_or(0, |slot| walk.slots[slot].0)).collect();
        let (values_at, operators_at) = (frame.len(), frame.len() + body.most_values);
        frame.resize(operators_at, 0);
        frame.extend(
            end.variant
                .operators
                .iter()
                .map(|operator| operator.map_or(0, |operator| self.model.number(operator).unsigned_abs())),
        );
        let log_at = frame.len();
        frame.resize(log_at + 1 + if walk.misses.is_some() { body.clauses.len() } else { 0 }, 0);
        let start = engine.new_words(&frame)?;
        let at = |index: usize| start + 8 * index as u64;
        let log = if walk.misses.is_some() { at(log_at) } else { 0 };
        let fragment = self.body(engine, &end.variant);
        let leaf = engine
            .run(fragment, &[ty.0, walk.slots[0].0, start, at(values_at), at(operators_at), log])?
            as usize;
        if leaf == 0 && walk.misses.is_none() {
            return Ok(None);
        }
        let frame = engine.words(start, frame.len() as u64)?;
        let captures: Vec<Tree> = frame[..values_at].iter().map(|&word| Tree(word)).collect();
        self.note_conditions(engine, walk, end, &captures, &frame[log_at + 1..][..frame[log_at] as usize])?;
        Ok((1..=body.leaves.len()).contains(&leaf).then(|| Chosen {
            leaf: leaf - 1,
            captures,
            values: frame[values_at..operators_at].to_vec(),
        }))
    }

    fn body(&self, engine: &Engine, variant: &Variant) -> Fragment {
        let is_function = |operator: &Option<Operator>| {
            matches!(operator, None | Some(Operator::BuiltIn(_) | Operator::Internal(_)))
        };
        let key = (variant.rule, variant.operators.iter().map(is_function).collect());
        let make = |(_, functions): &(RuleId, Vec<bool>)| {
            let (body, mut text) = (&self.rules.get(variant.rule).body, String::new());
            for (index, &is_function) in functions.iter().enumerate() {
                let ty = if is_function { "combined_fn" } else { "tree_code" };
                _ = write!(text, "const {ty} __operator_{index} = ({ty}) __operators[{index}]; ");
            }
            let signature =
                "int (tree type, tree t, tree *captures, tree *__values, long *__operators, long *__log)";
            engine.port.cxx.fragment(
                signature,
                Body::Block,
                &format!("{text}{{{}}}", body.code),
                Path::new(FILE),
                body.first_line,
            )
        };
        *self.bodies.borrow_mut().entry(key).or_insert_with_key(make)
    }
}
