//! `define_constants`, `define_enum` and `define_c_enum`.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::cursor::Cursor;
use crate::limits;
use crate::source::{Checked, Span};

#[derive(Debug)]
struct Constant {
    value: String,
    in_enum: bool,
}

#[derive(Debug)]
pub struct Enumerator {
    /// The name in the list, which is how attributes spell it.
    pub name: String,
    pub cxx_name: String,
    pub value: i64,
}

#[derive(Debug, Default)]
pub struct Constants {
    by_name: IndexMap<String, Constant, FxBuildHasher>,
    enums: IndexMap<String, Vec<Enumerator>, FxBuildHasher>,
}

/// A decimal integer. Like the `atol` of GCC's reader, it saturates.
pub(crate) fn integer(text: &str) -> Option<i64> {
    use std::num::IntErrorKind::{NegOverflow, PosOverflow};
    match text.trim_start().parse() {
        Ok(value) => Some(value),
        Err(error) if *error.kind() == PosOverflow => Some(i64::MAX),
        Err(error) if *error.kind() == NegOverflow => Some(i64::MIN),
        Err(_) => None,
    }
}

impl Constants {
    /// The names and values of `define_constants`, which C++ sees as macros.
    pub fn macros(&self) -> impl Iterator<Item = (&str, &str)> {
        let plain = self.by_name.iter().filter(|(_, constant)| !constant.in_enum);
        plain.map(|(name, constant)| (name.as_str(), constant.value.as_str()))
    }

    pub fn enums(&self) -> impl Iterator<Item = (&str, &[Enumerator])> {
        self.enums.iter().map(|(name, values)| (name.as_str(), values.as_slice()))
    }

    pub fn enumerators(&self, name: &str) -> Option<&[Enumerator]> {
        self.enums.get(name).map(Vec::as_slice)
    }

    /// What `name` stands for; a name that is no constant stands for itself.
    pub(crate) fn resolve<'a>(&'a self, mut name: &'a str, span: Span) -> Checked<&'a str> {
        for _ in 0..limits::INDIRECTIONS {
            match self.by_name.get(name) {
                Some(constant) => name = &constant.value,
                None => return Ok(name),
            }
        }
        span.refuse(format!("the constant `{name}` is defined in terms of itself"))
    }

    fn define(&mut self, name: &str, constant: Constant, span: Span) -> Checked<()> {
        match self.by_name.get(name) {
            Some(old) if old.value != constant.value || old.in_enum || constant.in_enum => {
                span.refuse(format!("`{name}` is already defined as {}", old.value))
            }
            _ => {
                self.by_name.insert(name.to_owned(), constant);
                Ok(())
            }
        }
    }

    /// `[(NAME VALUE)...]`
    pub(crate) fn read_constants(&mut self, cursor: &mut Cursor) -> Checked<()> {
        cursor.expect(b'[')?;
        while !cursor.accept(b']')? {
            cursor.expect(b'(')?;
            let (name, span) = cursor.name()?;
            let value = cursor.name()?.0.to_owned();
            self.define(name, Constant { value, in_enum: false }, span)?;
            cursor.expect(b')')?;
        }
        Ok(())
    }

    /// `"name" [NAME | (NAME VALUE)...]`. A later list of the same name continues the earlier one.
    pub(crate) fn read_enum(&mut self, cursor: &mut Cursor, prefixed: bool) -> Checked<()> {
        let enum_name = String::from(cursor.string("")?.text);
        let mut value = self.enums.entry(enum_name.clone()).or_default().len() as i64;
        cursor.expect(b'[')?;
        while !cursor.accept(b']')? {
            let valued = cursor.accept(b'(')?;
            let (name, span) = cursor.name()?;
            if valued {
                let (text, span) = cursor.name()?;
                value =
                    integer(self.resolve(text, span)?).ok_or_else(|| span.problem("expected a number"))?;
                cursor.expect(b')')?;
            }
            let cxx_name =
                if prefixed { format!("{enum_name}_{name}").to_ascii_uppercase() } else { name.to_owned() };
            self.define(&cxx_name, Constant { value: value.to_string(), in_enum: true }, span)?;
            self.enums[&enum_name].push(Enumerator { name: name.to_owned(), cxx_name, value });
            value = value.saturating_add(1);
        }
        Ok(())
    }
}
