//! Reads `match.pd`, as GCC's build does for GIMPLE.

mod body;
mod cursor;
mod pattern;

use std::rc::Rc;

use insnfuzz_cxx::{Source, Word, words};
use rustc_hash::FxHashMap;

use self::cursor::Cursor;
use crate::rule::{Body, Name, Variable};
use crate::{FILE, Operator, Predicate, PredicateId, ReadError, Rule, RuleId, Rules, Shape, Vocabulary};

/// GCC's own has under 500 KiB.
const MAX_BYTES: usize = 8 << 20;
/// How many patterns one rule, and all, may stand for.
const MAX_VARIANTS: u64 = 50_000;
const MAX_ALL_VARIANTS: u64 = 1_000_000;
/// Of the operators of one list or `for`, and of the tokens in the conditions around one rule.
const MAX_ITEMS: usize = 2_000;

type Result<T> = std::result::Result<T, ReadError>;

enum Meaning {
    Operator(Operator),
    /// Of a `for` that is open.
    Variable(Rc<Variable>),
    List(Rc<Variable>),
}

struct Reader<'a> {
    at: Cursor<'a>,
    rules: Rules,
    predicates: FxHashMap<Rc<str>, PredicateId>,
    lists: FxHashMap<Rc<str>, Option<Rc<Variable>>>,
    loops: Vec<Vec<Rc<Variable>>>,
    conditions: Vec<&'a [Word]>,
    variants: u64,
    code_bytes: usize,
    draft: Draft,
}

/// What is gathered while one rule is read.
#[derive(Default)]
struct Draft {
    captures: Vec<Rc<str>>,
    variables: Vec<Rc<Variable>>,
    /// Those of `variables` that are lists.
    lists: Vec<usize>,
    body: Body,
    /// The line that `body.code` has reached.
    line: u32,
    is_match: bool,
}

impl Rules {
    pub fn read(text: &str, vocabulary: Rc<Vocabulary>) -> Result<Rules> {
        let error = |(line, message)| ReadError { file: FILE.into(), line, message };
        if text.len() > MAX_BYTES {
            return Err(error((0, format!("it is larger than {} MiB", MAX_BYTES >> 20))));
        }
        // The lists that cfn-operators.pd would define come from the vocabulary.
        let includes = vec![Source::library("flavour", "#define GIMPLE 1\n#define GENERIC 0\n")];
        let words = words(Source::new(FILE, text), includes).map_err(error)?;
        let mut reader = Reader {
            at: Cursor::new(&words),
            rules: Rules { vocabulary, all: Vec::new(), predicates: Vec::new() },
            predicates: FxHashMap::default(),
            lists: FxHashMap::default(),
            loops: Vec::new(),
            conditions: Vec::new(),
            variants: 0,
            code_bytes: 0,
            draft: Draft::default(),
        };
        while !reader.at.is_at_end() {
            reader.definition()?;
        }
        Ok(reader.rules)
    }
}

impl Reader<'_> {
    /// `(` a keyword and what it takes `)`
    fn definition(&mut self) -> Result<()> {
        let first_line = self.at.open()?;
        match &*self.at.name()? {
            "simplify" => self.rule(first_line, false)?,
            "match" => self.rule(first_line, true)?,
            "for" => {
                let mut variables = Vec::new();
                while self.at.is_at_name() {
                    let name = self.new_name()?;
                    self.at.open()?;
                    variables.push(self.operators(name)?);
                    self.at.close()?;
                }
                self.at.require(!variables.is_empty(), "a `for` needs an operator")?;
                self.loops.push(variables);
                self.require_few_variables()?;
                self.definitions()?;
                self.loops.pop();
            }
            "if" => {
                self.conditions.push(self.at.bracketed("(", ")")?);
                let size: usize = self.conditions.iter().map(|words| words.len()).sum();
                self.at.require(size <= MAX_ITEMS, "the conditions around a rule are too long")?;
                self.definitions()?;
                self.conditions.pop();
            }
            "define_predicates" => {
                while self.at.is_at_name() {
                    let name = self.new_name()?;
                    self.add_predicate(name, 0);
                }
            }
            "define_operator_list" => {
                let name = self.new_name()?;
                let list = self.operators(name.clone())?;
                self.lists.insert(name, Some(list));
            }
            other => {
                return Err(self
                    .at
                    .behind(format!("expected `simplify`, `match`, `for` or `if`, not `{other}`")));
            }
        }
        self.at.close()
    }

    fn require_few_variables(&self) -> Result<()> {
        self.at.require(
            self.loops.iter().map(Vec::len).sum::<usize>() <= 64,
            "more than 64 operators of `for`s are open",
        )
    }

    fn definitions(&mut self) -> Result<()> {
        self.definition()?;
        while !self.at.is_at(")") {
            self.definition()?;
        }
        Ok(())
    }

    fn new_name(&mut self) -> Result<Rc<str>> {
        let name = self.at.name()?;
        match self.meaning(&name) {
            Some(_) => Err(self.at.behind(format!("`{name}` is defined already"))),
            None => Ok(name),
        }
    }

    fn operators(&mut self, name: Rc<str>) -> Result<Rc<Variable>> {
        let mut values = Vec::new();
        while self.at.is_at_name() {
            let member = self.at.name()?;
            match self.meaning(&member) {
                _ if &*member == "null" => values.push(None),
                Some(Meaning::Operator(operator)) => values.push(Some(operator)),
                Some(Meaning::List(list)) => values.extend(&list.values),
                Some(Meaning::Variable(_)) => {
                    return Err(self.at.behind(format!("`{member}` belongs to a `for`, and is no list")));
                }
                None => return Err(self.at.behind(format!("there is no operator `{member}`"))),
            }
            self.at.require(values.len() <= MAX_ITEMS, "the list is too long")?;
        }
        self.at.require(!values.is_empty(), "a list needs an operator")?;
        Ok(Rc::new(Variable { name, values }))
    }

    fn add_predicate(&mut self, name: Rc<str>, arity: usize) -> PredicateId {
        let id = PredicateId(self.rules.predicates.len());
        self.predicates.insert(name.clone(), id);
        self.rules.predicates.push(Predicate { name, arity, definitions: Vec::new() });
        id
    }

    fn list(&mut self, name: &Rc<str>) -> Option<Rc<Variable>> {
        let family =
            || Some(Rc::new(Variable { name: name.clone(), values: self.rules.vocabulary.family(name)? }));
        self.lists.entry(name.clone()).or_insert_with(family).clone()
    }

    fn meaning(&mut self, name: &Rc<str>) -> Option<Meaning> {
        if let Some(variable) = self.loops.iter().flatten().find(|variable| variable.name == *name) {
            return Some(Meaning::Variable(variable.clone()));
        }
        let predicate = self.predicates.get(name).map(|&id| Meaning::Operator(Operator::Predicate(id)));
        predicate
            .or_else(|| self.list(name).map(Meaning::List))
            .or_else(|| self.rules.vocabulary.operator(name).map(Meaning::Operator))
    }

    /// The rule's number for an operator of a `for`, or for a list.
    fn variable(&mut self, variable: Rc<Variable>) -> usize {
        let draft = &mut self.draft;
        draft.variables.iter().position(|known| Rc::ptr_eq(known, &variable)).unwrap_or_else(|| {
            draft.lists.push(draft.variables.len());
            draft.variables.push(variable);
            draft.variables.len() - 1
        })
    }

    /// What a name stands for where an operator is due, and how many operands it takes if that is fixed.
    fn operator(&mut self, name: &Rc<str>) -> Result<(Name, Option<usize>)> {
        let (name, example) = match self.meaning(name) {
            Some(Meaning::Operator(operator)) => (Name::Fixed(operator), Some(operator)),
            Some(Meaning::Variable(variable) | Meaning::List(variable)) => {
                let example = variable.values.iter().flatten().next().copied();
                (Name::Variable { index: self.variable(variable), is_swapped: false }, example)
            }
            None => return Err(self.at.behind(format!("there is no operator `{name}`"))),
        };
        Ok((
            name,
            example.and_then(|operator| match operator {
                Operator::Predicate(id) => Some(self.rules.predicates[id.0].arity),
                _ => self.rules.vocabulary.arity(operator),
            }),
        ))
    }

    /// `match` NAME or `(` NAME captures `)`
    fn match_head(&mut self) -> Result<(PredicateId, Vec<usize>)> {
        let has_operands = self.at.is_at("(") && self.at.open().is_ok();
        let (name, mut operands) = (self.at.name()?, Vec::new());
        if has_operands {
            while self.at.eat("@") {
                operands.push(self.capture(true)?);
            }
            self.at.close()?;
        }
        let id = match self.meaning(&name) {
            None => self.add_predicate(name, operands.len()),
            Some(Meaning::Operator(Operator::Predicate(id))) => id,
            Some(_) => return Err(self.at.behind(format!("`{name}` is no predicate"))),
        };
        let arity = self.rules.predicates[id.0].arity;
        self.at.require(
            arity == operands.len(),
            &format!("an earlier `match` of this name has {arity} operands"),
        )?;
        Ok((id, operands))
    }

    fn rule(&mut self, first_line: u32, is_match: bool) -> Result<()> {
        self.draft = Draft { variables: self.loops.concat(), is_match, ..Draft::default() };
        let defines = is_match.then(|| self.match_head()).transpose()?;
        let pattern = self.whole_pattern()?;
        let is_operation = matches!(&pattern.shape, Shape::Operation { name, .. } if !matches!(name, Name::Fixed(Operator::Predicate(_))));
        self.at.require(
            is_match || (is_operation && pattern.captures.is_empty()),
            "a `simplify` must match an operation, without a capture",
        )?;
        self.whole_body(pattern.line)?;

        let Draft { captures, variables, lists, body, .. } = std::mem::take(&mut self.draft);
        let lengths: Vec<usize> = lists.iter().map(|&index| variables[index].values.len()).collect();
        self.at.require(
            lengths.is_sorted() && lengths.first() == lengths.last(),
            "the rule's operator lists differ in length",
        )?;
        let mut next = 0..;
        let mut loops: Vec<Vec<usize>> =
            self.loops.iter().map(|group| next.by_ref().take(group.len()).collect()).collect();
        loops.extend((!lists.is_empty()).then_some(lists));
        let rule =
            Rule { lines: first_line..=self.at.line(), defines, pattern, captures, loops, variables, body };

        self.code_bytes += rule.body.code.len();
        self.at.require(
            self.code_bytes <= 8 * MAX_BYTES,
            "the conditions around the rules come to more than 64 MiB",
        )?;
        let count = rule.most_variants();
        self.variants = self.variants.saturating_add(count);
        self.at.require(
            count <= MAX_VARIANTS,
            &format!("the rule stands for more than {MAX_VARIANTS} patterns"),
        )?;
        self.at.require(
            self.variants <= MAX_ALL_VARIANTS,
            &format!("the rules stand for more than {MAX_ALL_VARIANTS} patterns"),
        )?;
        if let Some((id, _)) = rule.defines {
            self.rules.predicates[id.0].definitions.push(RuleId(self.rules.all.len()));
        }
        self.rules.all.push(rule);
        Ok(())
    }
}
