//! The trees and statements in the evaluator's memory, as the matcher needs them. `prelude/` has the C++.

use std::cell::{Cell, RefCell};
use std::path::Path;

use insnfuzz_backend::runtime::{Body, Fragment};
use insnfuzz_backend::{Engine, Fault};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Operator, Rules};

pub(crate) const MAX_OPERANDS: usize = 7;
/// The size of the prelude's `__operation`.
const OPERATION_WORDS: usize = 3 + MAX_OPERANDS;

/// The files of `gcc/` that conditions reach and expansion does not.
const FILES: [&str; 2] = ["tree-ssa", "tree-ssa-alias"];

/// The address of a tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Tree(pub u64);

#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub operator: Operator,
    pub ty: Tree,
    pub operands: SmallVec<[Tree; 3]>,
}

/// What something simplifies to.
#[derive(Clone, Debug)]
pub(crate) enum Form {
    Value(Tree),
    Operation(Operation),
}

macro_rules! helpers {
    ($($name:ident $signature:literal $text:literal)*) => {
        #[derive(Clone, Copy)]
        pub(crate) enum Helper { $($name),* }
        const HELPERS: &[(&str, &str)] = &[$(($signature, $text)),*];
    };
}

helpers! {
    FirstInternal "int ()" "END_BUILTINS"
    Enter "void ()" "__enter_matching ()"
    Code "int (tree t)" "TREE_CODE (t)"
    Type "tree (tree t)" "TREE_TYPE (t)"
    BooleanType "tree ()" "boolean_type_node"
    IsUseless "bool (tree to, tree from)" "to == from || useless_type_conversion_p (to, from)"
    IsSame "bool (tree a, tree b, bool by_value)" "__is_same (a, b, by_value)"
    IsSingleUse "bool (tree t)" "single_use (t)"
    IsExpression "bool (tree t)" "EXPR_P (t) && !REFERENCE_CLASS_P (t) && TREE_CODE (t) != ADDR_EXPR"
    Definition "__operation * (tree t, bool is_condition, bool only_new)" "__definition (t, is_condition, only_new)"
    OfStatement "__operation * (gimple *statement)" "__of_statement (statement, false)"
    OfExpression "__operation * (tree t)" "__of_expression (t)"
    WasValueized "bool ()" "__was_valueized"
    FoldConstants "tree (__operation *op)" "__fold_constants (*op)"
    Canonicalize "bool (__operation *op)" "__canonicalize (*op)"
    Name "tree (__operation *op)" "__name_for (*op)"
    InPlace "tree (__operation *op)" "__expression_for (*op)"
    Replace "gimple * (gimple *old, __operation *op)" "__replace (old, *op)"
    Negate "bool (gimple *statement, __operation *op)" "__negate_in_place_of_comparison (statement, *op)"
    Propagate "void (gimple *old, tree value)" "__propagate (old, value)"
    Print "void (__operation *op, tree value, bool is_exact)" "__print (op, value, is_exact)"
    Store "void (tree *array, int index, tree value)" "(void) (array[index] = value)"
}

pub(crate) struct Model {
    helpers: Vec<Fragment>,
    first_internal: i64,
    definitions: RefCell<FxHashMap<(Tree, bool), Option<Operation>>>,
    /// Only the definitions of new names may be looked at.
    pub sees_only_new: Cell<bool>,
}

impl Model {
    pub fn new(engine: &mut Engine, rules: &Rules) -> Result<Model, Fault> {
        // C++ calls a `match` by this name.
        let caller = |(index, predicate): (usize, &crate::Predicate)| {
            let operands = if predicate.arity == 0 { ("", "0") } else { ("tree *operands, ", "operands") };
            format!(
                "inline bool gimple_{} (tree t, {}tree (*) (tree)) {{ return __call_back ({index}, (long) t, (long) {}, 0); }}\n",
                predicate.name, operands.0, operands.1
            )
        };
        let callers: String = rules
            .predicates
            .iter()
            .enumerate()
            .filter(|(_, predicate)| !predicate.definitions.is_empty())
            .map(caller)
            .collect();
        let cxx = &engine.port.cxx;
        cxx.extend("release.h", &format!("#define __GCC_RELEASE {}\n", engine.port.major_version), &[])?;
        cxx.extend("match-head.h", include_str!("../prelude/head.h"), &FILES)?;
        cxx.extend("ranges.h", include_str!("../prelude/ranges.h"), &[])?;
        cxx.extend("result.h", insnfuzz_gimple::RESULT_PRINTER, &[])?;
        cxx.extend("statements.h", include_str!("../prelude/statements.h"), &[])?;
        cxx.extend("matches.h", &callers, &[])?;
        let helper = |&(signature, text): &(&str, &str)| {
            cxx.fragment(signature, Body::Expression, text, Path::new("<engine>"), 1)
        };
        let helpers: Vec<Fragment> = HELPERS.iter().map(helper).collect();
        engine.begin_query();
        let first_internal = engine.run(helpers[Helper::FirstInternal as usize], &[])? as i64;
        Ok(Model {
            helpers,
            first_internal,
            definitions: RefCell::default(),
            sees_only_new: Cell::new(false),
        })
    }

    pub fn call(&self, engine: &mut Engine, helper: Helper, arguments: &[u64]) -> Result<u64, Fault> {
        engine.run(self.helpers[helper as usize], arguments)
    }

    pub fn ask(&self, engine: &mut Engine, helper: Helper, arguments: &[u64]) -> Result<bool, Fault> {
        Ok(self.call(engine, helper, arguments)? != 0)
    }

    /// To be called when a function was loaded, or a definition has changed.
    pub fn forget(&self) {
        self.definitions.borrow_mut().clear();
        self.sees_only_new.set(false);
    }

    /// A tree code as it is, and a `combined_fn` negated.
    pub fn number(&self, operator: Operator) -> i64 {
        match operator {
            Operator::Code(code) => code.into(),
            Operator::BuiltIn(function) => -i64::from(function),
            Operator::Internal(function) => -self.first_internal - i64::from(function),
            Operator::Predicate(_) => 0,
        }
    }

    fn operator(&self, number: i64) -> Operator {
        match number {
            0.. => Operator::Code(number as u16),
            _ if -number < self.first_internal => Operator::BuiltIn(-number as u16),
            _ => Operator::Internal((-number - self.first_internal) as u16),
        }
    }

    /// Copies an operation to the evaluator's memory.
    pub fn store(&self, engine: &mut Engine, operation: &Operation) -> Result<u64, Fault> {
        let mut words = [0; OPERATION_WORDS];
        words[..3].copy_from_slice(&[
            self.number(operation.operator) as u64,
            operation.ty.0,
            operation.operands.len() as u64,
        ]);
        words[3..].iter_mut().zip(&operation.operands).for_each(|(word, operand)| *word = operand.0);
        engine.new_words(&words)
    }

    pub fn load(&self, engine: &mut Engine, address: u64) -> Result<Option<Operation>, Fault> {
        if address == 0 {
            return Ok(None);
        }
        let words = engine.words(address, OPERATION_WORDS as u64)?;
        let operands = words[3..].iter().take(words[2] as usize).map(|&word| Tree(word)).collect();
        Ok(Some(Operation { operator: self.operator(words[0] as i64), ty: Tree(words[1]), operands }))
    }

    /// A helper's result for an operation, which is null if it has none.
    pub fn tree_for(
        &self,
        engine: &mut Engine,
        helper: Helper,
        operation: &Operation,
    ) -> Result<Option<Tree>, Fault> {
        let address = self.store(engine, operation)?;
        Ok(Some(Tree(self.call(engine, helper, &[address])?)).filter(|tree| tree.0 != 0))
    }

    pub fn type_of(&self, engine: &mut Engine, tree: Tree) -> Result<Tree, Fault> {
        self.call(engine, Helper::Type, &[tree.0]).map(Tree)
    }

    pub fn code(&self, engine: &mut Engine, tree: Tree) -> Result<Operator, Fault> {
        Ok(Operator::Code(self.call(engine, Helper::Code, &[tree.0])? as u16))
    }

    /// What computes an SSA name, with commutative operands in their canonical order.
    pub fn definition(
        &self,
        engine: &mut Engine,
        tree: Tree,
        is_condition: bool,
    ) -> Result<Option<Operation>, Fault> {
        let only_new = self.sees_only_new.get();
        if let Some(known) = self.definitions.borrow().get(&(tree, is_condition)).filter(|_| !only_new) {
            return Ok(known.clone());
        }
        let address =
            self.call(engine, Helper::Definition, &[tree.0, is_condition.into(), only_new.into()])?;
        let definition = self.load(engine, address)?;
        if !only_new {
            self.definitions.borrow_mut().insert((tree, is_condition), definition.clone());
        }
        Ok(definition)
    }

    pub fn text(&self, engine: &mut Engine, form: &Form, is_exact: bool) -> Result<String, Fault> {
        let arguments = match form {
            Form::Value(tree) => [0, tree.0, is_exact.into()],
            Form::Operation(operation) => [self.store(engine, operation)?, 0, is_exact.into()],
        };
        engine.runtime.text.clear();
        self.call(engine, Helper::Print, &arguments)?;
        Ok(String::from_utf8_lossy(&engine.runtime.text).into_owned())
    }
}
