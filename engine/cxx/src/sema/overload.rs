//! Overload resolution. A valid program has one best candidate, so ranks are summed, not compared in pairs.

use super::Program;
use super::class::ClassId;
use super::convert::{Conversions, Rank};
use super::scope::{Entities, Entity, Space};
use super::types::Type;
use super::value::{Overloads, Value};
use crate::error::Result;
use crate::ir::FunctionId;
use crate::symbol::sym;
use crate::vm::pointer;
use smallvec::SmallVec;
use std::cmp::Reverse;

pub(super) struct Choice {
    pub function: FunctionId,
    pub ranks: SmallVec<[Rank; 4]>,
    /// `None` if this is no template's instance.
    template_weight: Option<Reverse<u32>>,
}

impl Choice {
    pub fn cost(&self) -> impl Ord + use<> {
        // Finer differences between conversion functions only count between otherwise equal candidates.
        let coarse = self
            .ranks
            .iter()
            .map(|&rank| if rank < Rank::ELLIPSIS { rank.min(Rank::USER) } else { rank }.0 >> 4);
        (coarse.sum::<u32>(), self.ranks.iter().map(|rank| rank.0).sum::<u32>(), self.template_weight)
    }
}

impl Program {
    pub(super) fn constructors(&mut self, class: ClassId) -> Entities {
        self.lookup_in(self.class(class).scope, sym::CONSTRUCTOR, Space::Ordinary)
    }

    pub(super) fn choose(
        &mut self,
        entities: &[Entity],
        written: &[Type],
        object: Option<&Value>,
        arguments: &[&Value],
        allowed: Conversions,
    ) -> Option<Choice> {
        let choices = entities.iter().filter_map(|&entity| {
            let (function, weight) = match entity {
                Entity::Function(function) if written.is_empty() => (function, None),
                Entity::FunctionTemplate(id) => {
                    self.instance_for(id, written, arguments).map(|(f, weight)| (f, Some(weight)))?
                }
                _ => return None,
            };
            let ranks = self.ranks(function, object, arguments, allowed)?;
            Some(Choice { function, ranks, template_weight: weight.map(Reverse) })
        });
        choices.min_by_key(Choice::cost)
    }

    fn ranks(
        &mut self,
        id: FunctionId,
        object: Option<&Value>,
        arguments: &[&Value],
        allowed: Conversions,
    ) -> Option<SmallVec<[Rank; 4]>> {
        let function = self.function(id);
        let signature = function.signature.clone();
        let missing = function.defaults.get(arguments.len()..).unwrap_or(&[]);
        if (arguments.len() > signature.parameters.len() && !signature.variadic)
            || missing.iter().any(Option::is_none)
        {
            return None;
        }
        let mut ranks = SmallVec::new();
        if let Some(object) = object {
            // A `mutable` member of a const object is seen as const, so that case is only the worst.
            ranks.push(Rank(match (object.ty.is_const(), signature.constant || function.class.is_none()) {
                (true, false) => 0xf,
                (false, true) => 1,
                _ => 0,
            }));
        }
        for (index, argument) in arguments.iter().enumerate() {
            ranks.push(match signature.parameters.get(index) {
                Some(&parameter) => self.rank(argument, parameter, allowed)?,
                None => Rank::ELLIPSIS,
            });
        }
        Some(ranks)
    }

    /// The address of a named function; `wanted` picks among several.
    pub(super) fn function_pointer(&mut self, overloads: Overloads, wanted: Option<Type>) -> Result<Value> {
        let wanted = wanted.and_then(|ty| self.types.signature(ty));
        let parameters = wanted.iter().flat_map(|signature| &signature.parameters);
        let samples: Vec<Value> = parameters
            .map(|&ty| {
                Value::object(self.types.referent(ty).unwrap_or(ty), Vec::new(), crate::ir::Operand::ZERO)
            })
            .collect();
        let written = overloads.arguments.as_deref().unwrap_or(&[]);
        let function = match (&overloads.entities[..], wanted) {
            (&[Entity::Function(only)], _) => Some(only),
            (&[Entity::FunctionTemplate(only)], None) => {
                self.instance_for(only, written, &[]).map(|(function, _)| function)
            }
            (_, None) => None,
            (entities, Some(_)) => {
                let arguments: Vec<&Value> = samples.iter().collect();
                self.choose(entities, written, None, &arguments, Conversions::Standard)
                    .map(|choice| choice.function)
            }
        };
        let function = function
            .ok_or_else(|| self.error(format!("the address of `{}`", self.spelling(overloads.name))))?;
        let ty = self.types.pointer(self.function(function).ty);
        Ok(Value::constant(ty, pointer::to_function(function)))
    }
}
