//! Reads files from top to bottom: includes, and the directives that define names.

use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::build::Builder;
use crate::cursor::{Cursor, Literal};
use crate::iterators::{Choice, IteratorAttribute, IteratorKind};
use crate::pattern::Clause;
use crate::source::{Checked, Error, Span};
use crate::syntax::Keyword;
use crate::vocabulary::Vocabulary;
use crate::{Description, limits, parser};

pub(crate) type Load<'a> = &'a dyn Fn(&Path) -> io::Result<Vec<u8>>;

pub(crate) fn read(paths: &[&Path], vocabulary: Vocabulary, load: Load) -> Result<Description, Error> {
    let mut reader = Reader { builder: Builder::new(vocabulary), load, open: Vec::new(), bytes: 0 };
    for &path in paths {
        let refused = |message| Error { path: path.to_owned(), position: None, message };
        let bytes = reader.load(path).map_err(refused)?;
        reader.file(path.to_owned(), &bytes).map_err(|problem| reader.builder.md.files.locate(problem))?;
    }
    reader.builder.finish()
}

struct Reader<'a> {
    builder: Builder,
    load: Load<'a>,
    /// The chain of includes, from the top-level file.
    open: Vec<PathBuf>,
    bytes: usize,
}

impl Reader<'_> {
    fn load(&mut self, path: &Path) -> Result<Vec<u8>, String> {
        let bytes = (self.load)(path).map_err(|error| error.to_string())?;
        self.bytes += bytes.len();
        if self.bytes > limits::SOURCE_BYTES || self.builder.md.files.iter().len() >= limits::FILES {
            return Err(format!(
                "the description exceeds {} MiB or {} files",
                limits::SOURCE_BYTES >> 20,
                limits::FILES
            ));
        }
        Ok(bytes)
    }

    fn file(&mut self, path: PathBuf, bytes: &[u8]) -> Checked<()> {
        let file = self.builder.md.files.add(path.clone(), bytes);
        let text = self.builder.md.files.get(file).text.clone();
        let cursor = &mut Cursor::new(&text, file);
        self.open.push(path);
        while cursor.peek()?.is_some() {
            self.directive(cursor)?;
        }
        self.open.pop();
        Ok(())
    }

    fn directive(&mut self, cursor: &mut Cursor) -> Checked<()> {
        let start = cursor.here();
        cursor.expect(b'(')?;
        let scope = &mut self.builder.md.scope;
        match cursor.name()?.0 {
            "include" => self.include(&cursor.string("")?)?,
            "define_constants" => scope.constants.read_constants(cursor)?,
            "define_enum" => scope.constants.read_enum(cursor, true)?,
            "define_c_enum" => scope.constants.read_enum(cursor, false)?,
            "define_mode_iterator" => self.iterator(cursor, IteratorKind::Mode)?,
            "define_code_iterator" => self.iterator(cursor, IteratorKind::Code)?,
            "define_int_iterator" => self.iterator(cursor, IteratorKind::Int)?,
            "define_mode_attr" => self.attribute(cursor, IteratorKind::Mode)?,
            "define_code_attr" => self.attribute(cursor, IteratorKind::Code)?,
            "define_int_attr" => self.attribute(cursor, IteratorKind::Int)?,
            "define_subst_attr" => self.subst_attribute(cursor)?,
            name if Keyword::named(name).is_some() => {
                let definition = parser::definition(cursor, scope, name, start)?;
                return self.builder.add(definition);
            }
            name => return start.refuse(format!("unknown directive `{}`", name.escape_debug())),
        }
        cursor.expect(b')')
    }

    /// Names are relative to the top-level file, whichever file includes them.
    fn include(&mut self, name: &Literal) -> Checked<()> {
        let path = self.open[0].parent().unwrap_or(Path::new("")).join(&*name.text);
        if self.open.contains(&path) {
            return name.span.refuse(format!("`{}` includes itself", name.text));
        }
        if self.open.len() >= limits::INCLUDE_DEPTH {
            return name.span.refuse(format!("includes are nested more than {} deep", limits::INCLUDE_DEPTH));
        }
        let bytes = self
            .load(&path)
            .map_err(|why| name.span.problem(format!("cannot include `{}`: {why}", name.text)))?;
        self.file(path, &bytes)
    }

    /// `[NAME | (NAME "text")...]`, in which an earlier iterator stands for all its values.
    fn entries(&self, cursor: &mut Cursor, kind: IteratorKind) -> Checked<Vec<(Choice, Literal)>> {
        let scope = &self.builder.md.scope;
        let mut entries = Vec::new();
        cursor.expect(b'[')?;
        while entries.is_empty() || !cursor.accept(b']')? {
            let parenthesized = cursor.accept(b'(')?;
            let (name, span) = cursor.name()?;
            let name = scope.constants.resolve(name, span)?;
            let mut text = Literal::default();
            if parenthesized {
                text = cursor.string("")?;
                cursor.expect(b')')?;
            }
            match scope.iterator_named(kind, name) {
                Some(id) => entries
                    .extend(scope.iterator(id).choices.iter().map(|choice| (choice.clone(), text.clone()))),
                None => entries
                    .push((Choice { value: scope.value(kind, name, span)?, condition: Vec::new() }, text)),
            }
            if entries.len() > limits::ITERATOR_VALUES {
                return span.refuse(format!("this list has more than {} values", limits::ITERATOR_VALUES));
            }
        }
        Ok(entries)
    }

    fn iterator(&mut self, cursor: &mut Cursor, kind: IteratorKind) -> Checked<()> {
        let (name, span) = cursor.name()?;
        let mut choices = Vec::new();
        for (mut choice, condition) in self.entries(cursor, kind)? {
            choice.condition.extend(Clause::new(&mut self.builder.md.pool, &condition.text, condition.span));
            choices.push(choice);
        }
        self.builder.charge(choices.len() as u64, 64, span)?;
        self.builder.md.scope.define_iterator(kind, name, choices, span).map(drop)
    }

    fn attribute(&mut self, cursor: &mut Cursor, kind: IteratorKind) -> Checked<()> {
        let (name, span) = cursor.name()?;
        let mut values = FxHashMap::default();
        for (choice, text) in self.entries(cursor, kind)? {
            self.builder.charge(0, text.text.len() as u64 + 64, span)?;
            values.entry(choice.value).or_insert(text.text);
        }
        self.builder.md.scope.define_attribute(name, IteratorAttribute { kind, owner: None, values }, span)
    }

    /// `"attribute" "subst" "text without" "text with"`
    fn subst_attribute(&mut self, cursor: &mut Cursor) -> Checked<()> {
        let kind = IteratorKind::Subst;
        let (name, subst) = (cursor.string("")?, cursor.string("")?);
        let values = [(0, cursor.string("")?.text), (1, cursor.string("")?.text)].into_iter().collect();
        let owner = match self.builder.md.scope.iterator_named(kind, &subst.text) {
            Some(id) => id,
            None => self.subst_iterator(&subst.text, subst.span)?,
        };
        let attribute = IteratorAttribute { kind, owner: Some(owner), values };
        self.builder.md.scope.define_attribute(&name.text, attribute, name.span)
    }

    fn subst_iterator(&mut self, name: &str, span: Span) -> Checked<crate::iterators::IteratorId> {
        self.builder.md.define_attribute(crate::Attribute::for_subst(name, span))?;
        let choices = [0, 1].map(|value| Choice { value, condition: Vec::new() });
        self.builder.md.scope.define_iterator(IteratorKind::Subst, name, choices.into(), span)
    }
}
